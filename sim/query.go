package sim

// A Flow names an exchange: for TCP the handshake and a segment each way, for UDP a datagram and its answer, for ICMP an echo and its reply.
type Flow struct {
	// From is a host, a pod or an address.
	From string `json:"from"`
	// To is ADDR[:PORT], with IPv6 as [ADDR]:PORT. A host, a pod or namespace/service may stand for the address.
	To string `json:"to"`
	// Proto is "tcp", "udp" or "icmp". Empty means tcp.
	Proto string `json:"proto,omitempty"`
	// SourcePort is the sender's port. Zero lets its kernel choose.
	SourcePort int `json:"sport,omitempty"`
	// Size is the bytes of data sent each way. Zero means a few.
	Size int `json:"size,omitempty"`
	// TTL is that of the sender's packets. Zero means 64.
	TTL int `json:"ttl,omitempty"`
	// User is the sender's USER[:GROUP], by name or number, for rules that test the owner.
	User string `json:"user,omitempty"`

	// In, Out and Self state what a paste without addresses cannot: the interface that the request comes in by,
	// the one that it leaves by, and the host's own address.
	In   string `json:"in,omitempty"`
	Out  string `json:"out,omitempty"`
	Self string `json:"self,omitempty"`
}

// A Query is a flow, and what the user knows besides the dumps.
type Query struct {
	Flow
	// Saw is what the user observed: a verdict, Intermittent or Stall. It never changes the verdict; when they differ it brings suspects.
	Saw Verdict `json:"saw,omitempty"`
	// Works lists flows that do connect. They rank the suspects, and no fix may break them.
	Works []Flow `json:"works,omitempty"`
	// Keep lists the user's other flows. A fix says so if it changes the verdict of one.
	Keep []Flow `json:"keep,omitempty"`
	// Assume maps the ID of a Question or an Assumption to one of its Answers.
	Assume map[string]string `json:"assume,omitempty"`
	// Brief skips findings, suspects and fixes.
	Brief bool `json:"brief,omitempty"`
}

// An Expectation is a flow and the verdict that it should have, which may also be Blocked.
type Expectation struct {
	Flow
	Expect Verdict `json:"expect,omitempty"`
}

// A Verdict is what the sender's program sees.
type Verdict string

// The verdicts.
const (
	Connected   Verdict = "connected"   // the answer came back
	Timeout     Verdict = "timeout"     // nothing
	Refused     Verdict = "refused"     // a reset or "port unreachable"
	Unreachable Verdict = "unreachable" // no route, no neighbour, or any other ICMP error
	Denied      Verdict = "denied"      // its own kernel fails the call
	Depends     Verdict = "depends"     // the outcomes differ, by chance or on a fact that the dumps do not show
)

// What a user may see or expect, and a trace never gives.
const (
	Intermittent Verdict = "intermittent" // it works some of the time
	Stall        Verdict = "stall"        // it connects, then hangs
	Blocked      Verdict = "blocked"      // any verdict but Connected, in every outcome
)

// Suggestions are values for a Flow's fields, taken from the paste.
type Suggestions struct {
	From       []Suggestion `json:"from"`
	To         []Suggestion `json:"to"`
	Interfaces []string     `json:"interfaces"`
	// Flows are those that the paste itself shows, in tcpdump or kernel LOG lines.
	Flows []Flow `json:"flows,omitempty"`
}

// A Suggestion is a value for a field, with what it is.
type Suggestion struct {
	Value string `json:"value"`
	Label string `json:"label,omitempty"`
	Proto string `json:"proto,omitempty"`
}
