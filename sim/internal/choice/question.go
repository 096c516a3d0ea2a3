package choice

import "github.com/whydrop/whydrop/sim/internal/model"

// A Question is a fact that the paste does not show.
type Question = model.Question

// Kind is what a question is about. Package guess has the sentences for each.
type Kind = model.Topic

// Kinds of question: facts that are tried every way.
const (
	Match            Kind = "match"             // an undecidable test; Subject is the test
	SetMember        Kind = "set-member"        // Subject is "KEY in SET"
	HiddenInterfaces Kind = "hidden-interfaces" // a rule listed without -v
	MissingRules     Kind = "missing-rules"
	RestOfFile       Kind = "rest-of-file" // Subject is a configuration file of which the paste has a part
	MissingChain     Kind = "missing-chain"
	MissingPolicy    Kind = "missing-policy"
	Action           Kind = "action"         // an opaque target
	LoadedVersion    Kind = "loaded-version" // Subject is a table, and the answers are the places of its versions
	Interface        Kind = "interface"      // Subject describes it
	Hairpin          Kind = "hairpin"
	BackendOrder     Kind = "backend-order"
	OwnAddress       Kind = "own-address"
	CloudMember      Kind = "cloud-member" // Subject is "security group of HOST", or the like
	CloudTag         Kind = "cloud-tag"
	Label            Kind = "label" // Subject is "KEY of OBJECT"
	PortName         Kind = "port-name"
	Plugin           Kind = "plugin" // Subject is what a network plugin may do
	Policy           Kind = "policy" // Subject is a clause, like PodListens'
	PodListens       Kind = "pod-listens"
	User             Kind = "user"
	Engine           Kind = "engine"       // of containers; its Unknown begins with "whether"
	MacvlanHost      Kind = "macvlan-host" // the machine whose card a container's macvlan device is on
	Unsimulated      Kind = "unsimulated"  // Subject is a model.Unsimulated's What
	WayBack          Kind = "way-back"     // machines with no dump have a route back to the address Subject
)

// Kinds of assumption: defaults that are taken, and that the user may overrule if they have answers.
const (
	Listener        Kind = "listener" // Subject is "PROTO ADDR:PORT"
	Forwarding      Kind = "forwarding"
	RPFilter        Kind = "rp-filter" // noted only where strict filtering would stop a packet
	BridgeNetfilter Kind = "bridge-netfilter"
	RouteLocalnet   Kind = "route-localnet"
	IPVSConntrack   Kind = "ipvs-conntrack"
	RateLimit       Kind = "rate-limit"
	NoHistory       Kind = "no-history" // a recent list or dynamic set is empty
	UnshownRules    Kind = "unshown-rules"
	Uplink          Kind = "uplink"
	Machine         Kind = "machine"       // Subject is its address
	Gateway         Kind = "gateway"       // an undumped one carries packets
	ReturnRoute     Kind = "return-route"  // the uplink's router translates Subject, a private address of its own subnet
	CloudAddress    Kind = "cloud-address" // the public address Subject is translated to the host's private one
	Entry           Kind = "entry"         // a caller from outside comes in by the uplink Subject, though it calls another interface
	SenderPort      Kind = "seat"          // a sender with no dump sits behind the interface Subject
	BlindTunnel     Kind = "blind-tunnel"  // its outer packets are not simulated
	SourcePort      Kind = "source-port"
	Unpasted        Kind = "unpasted" // Subject is a kind of dump that a host on the path lacks
	Enforced        Kind = "enforced" // something acts on the policy that stops the flow; only a symptom makes a suspect of it
)

// The commonest lists of answers. The likelier answer comes first.
var (
	YesNo = []string{"yes", "no"}
	NoYes = []string{"no", "yes"}
	OnOff = []string{"on", "off"}
)
