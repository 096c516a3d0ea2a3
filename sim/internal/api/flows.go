package api

// A Scope is a set of flows. The zero Scope is the obvious question: from the Internet and from each attached network,
// to each host and what it publishes, in both families. For a Diff it also has what hosts forward and what they send.
type Scope struct {
	// From and To are each what a Flow takes, a prefix, a range or "internet". Addresses may be listed with commas between them.
	From string `json:"from,omitempty"`
	To   string `json:"to,omitempty"`
	// Proto is "tcp", "udp" or "icmp". Empty means all three.
	Proto string `json:"proto,omitempty"`
	// Ports and SourcePorts are lists such as "22,8000-8010". Empty and "*" mean all.
	Ports       string `json:"ports,omitempty"`
	SourcePorts string `json:"sports,omitempty"`
	// In, Out, Self and User are those of every Flow in it.
	In   string `json:"in,omitempty"`
	Out  string `json:"out,omitempty"`
	Self string `json:"self,omitempty"`
	User string `json:"user,omitempty"`
	// Assume is a Query's.
	Assume map[string]string `json:"assume,omitempty"`
	// Except lists flows to leave out, by their From, To, Proto, Ports, SourcePorts and In. An empty From or To means any.
	Except []Scope `json:"except,omitempty"`
	// Brief leaves out the Regions, which for a large set are most of the work.
	Brief bool `json:"brief,omitempty"`
}

// Progress is told now and then how many parts of the work are done. The total may grow.
type Progress func(done, total int)

// Flows is every combination of its lists. An entry is a value, a range or a prefix; a sender that was named is its name.
type Flows struct {
	Proto       string   `json:"proto"`
	From        []string `json:"from"`
	SourcePorts []string `json:"sport,omitempty"`
	To          []string `json:"to"`
	Ports       []string `json:"dport,omitempty"`
	// In and Out are set where a paste without addresses is judged by interface.
	In  string `json:"in,omitempty"`
	Out string `json:"out,omitempty"`
	// Within is set in an exception, which has only the flows whose two addresses share so many leading bits.
	Within int `json:"within,omitempty"`
	// Example is one of the flows, as ParseFlow reads it.
	Example string `json:"example"`
}

// A Fate is what becomes of some flows.
type Fate struct {
	// Quote is the line that lets them in, or that stops them.
	Quote
	// Host is where that line is, or where they are stopped. Reason is a Stop's.
	Host   string `json:"host,omitempty"`
	Reason string `json:"reason,omitempty"`
	// Server is the host, container or pod that the request reaches, and Target the address and port there if NAT changed them.
	Server string `json:"server,omitempty"`
	Target string `json:"target,omitempty"`
	// Source is the address that the server sees, if NAT changed it.
	Source string `json:"source,omitempty"`
	// Listener is the program that is known to listen, or "yes" if the paste does not name it. It is empty if that is only assumed.
	Listener string `json:"listener,omitempty"`
}

// A Region is flows that end alike.
type Region struct {
	Verdict Verdict `json:"verdict"`
	Flows
	Fate
}

// A Label says in a few words what some flows are, for a table or a drawing.
type Label struct {
	// Origin is the part of the scope that they come from: "internet", "10.0.0.0/24 (eth1)", "eth0", a host or a pod.
	Origin string `json:"origin"`
	// From says who of those: "anyone", "198.51.100.0/24", "all but the 4,210 members of banned".
	From string `json:"from"`
	// Callee is the host, pod or network that they call, and To its address or addresses.
	Callee string `json:"callee"`
	To     string `json:"to"`
	IPv6   bool   `json:"ipv6,omitempty"`
	// Proto and Ports are as in Flows. SourcePorts is empty unless only some will do.
	Proto       string   `json:"proto"`
	Ports       []string `json:"ports,omitempty"`
	SourcePorts []string `json:"sports,omitempty"`
	// Service and Who say the same in words: "tcp 22,80" or "ping", and "the Internet (all but 192.0.2.7)".
	Service string `json:"service"`
	Who     string `json:"who"`
	Example string `json:"example"`
}

// An Opening is a row of the short report: flows that connect, that may, or that pass every rule and find no listener.
type Opening struct {
	// Verdict is Connected, Depends, or Refused for those that find no listener.
	Verdict Verdict `json:"verdict"`
	Label
	Fate
}

// A Surprise is an opening that was probably not meant.
type Surprise struct {
	// Kind is "bypass" (a published port is not subject to the host's own firewall), "ipv6" or "source-port".
	Kind string `json:"kind"`
	Text string `json:"text"`
	Quote
	Example string `json:"example"`
}

// A Matrix says who may talk to whom among the pods or containers. Cells has a row for each of Names, and a column too.
type Matrix struct {
	Names []string `json:"names"`
	Cells [][]Cell `json:"cells"`
}

// A Cell is what one may reach of another.
type Cell struct {
	// Verdict is Connected if any flow connects, else Depends if any may, else Blocked. It is empty on the diagonal.
	Verdict Verdict `json:"verdict,omitempty"`
	// Open is "all", or the ports: "tcp 80,443; udp 53".
	Open    string `json:"open,omitempty"`
	Example string `json:"example,omitempty"`
}

// Coverage says what an answer about all flows rests on, and what it leaves out.
type Coverage struct {
	// Incomplete says that a bound was reached. Unfinished are then the flows that rows and regions do not answer for, or Omits name them.
	Incomplete bool    `json:"incomplete"`
	Unfinished []Flows `json:"unfinished,omitempty"`
	// Omits are sentences on what lies outside the scope.
	Omits []string `json:"omits"`
	// Questions are the missing facts on which some of the flows depend.
	Questions   []Question   `json:"questions,omitempty"`
	Assumptions []Assumption `json:"assumptions"`
	Diagnostics []Diagnostic `json:"diagnostics"`
}

// A Reach is the verdict of every flow in a scope. It is what `whydrop reach --json` prints.
type Reach struct {
	Version int   `json:"version"`
	Scope   Scope `json:"scope"`
	// Summary is one sentence that stands alone.
	Summary   string     `json:"summary"`
	Surprises []Surprise `json:"surprises,omitempty"`
	// Openings are in the order to show them: by host, origin and port.
	Openings []Opening `json:"openings"`
	Matrix   *Matrix   `json:"matrix,omitempty"`
	Coverage
	// Regions do not overlap, and hold each flow in scope that Trace accepts. They may be very long.
	Regions []Region `json:"regions"`
	// Exceptions are what no lists can set apart where wide ranges overlap. The first that has a flow goes before its region.
	// One with no verdict has flows that Trace refuses. They are Unfinished too, since Regions alone are not exact then.
	Exceptions []Region `json:"exceptions,omitempty"`
}

// An Effect is what a change does to some flows.
type Effect string

// The effects.
const (
	Opens      Effect = "opens"
	Closes     Effect = "closes"
	Redirects  Effect = "redirects"  // the request reaches another server, or comes from another address
	FailsOther Effect = "fails"      // they are still blocked, but the sender sees something else
	MayChange  Effect = "may-change" // it depends on a missing fact or on chance
)

// A Shift is what some flows met before a change, and what they meet after it.
type Shift struct {
	Effect Effect  `json:"effect"`
	Before Verdict `json:"before"`
	After  Verdict `json:"after"`
	Was    Fate    `json:"was"`
	Now    Fate    `json:"now"`
}

// A ChangedRegion is flows that change alike.
type ChangedRegion struct {
	Shift
	Flows
}

// A Difference is a row of the short report.
type Difference struct {
	Shift
	Label
}

// A Diff is the flows of a scope that a change affects. It is what `whydrop diff --json` prints.
type Diff struct {
	Version int   `json:"version"`
	Scope   Scope `json:"scope"`
	// Summary is one sentence that stands alone.
	Summary string `json:"summary"`
	// Lockouts are sentences, to show first, on who loses SSH.
	Lockouts []string `json:"lockouts,omitempty"`
	// Differences are in the order to show them: by effect, host, origin and port.
	Differences []Difference `json:"differences"`
	Coverage
	Regions []ChangedRegion `json:"regions"`
	// Exceptions are as in Reach. One with no effect has flows that do not change.
	Exceptions []ChangedRegion `json:"exceptions,omitempty"`
}
