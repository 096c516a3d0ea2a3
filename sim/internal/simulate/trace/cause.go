package trace

// Cause is why a packet went no further.
type Cause uint8

// The causes.
const (
	ByRule         Cause = iota + 1
	ByPolicy             // of Chain
	Unshown              // NAT rules that the paste leaves out may rewrite it, so the trace cannot go on
	Unsimulated          // the step's Unsimulated drops it
	Diverted             // that thing takes it where the trace cannot follow
	NoWayBack            // nothing beyond Out can answer its source; Rule, if set, nearly translated it
	RPFilter             // the way back to its source is not by In
	Martian              // its source is the host's own, or no machine's
	Localnet             // a loopback address on another interface, without route_localnet
	NoRoute              // none, or a Route or PolicyRule that refuses
	ForwardingOff        // it is for another machine
	IPv6Off              // disable_ipv6
	NoListener           // on its port
	NoNeighbour          // Addr does not answer on Out
	LinkDown             // Out is down or leads nowhere
	NoHairpin            // it would leave by the bridge port that it came in by
	PortClosed           // the bridge port is blocked or isolated
	Macvlan              // a macvlan device and its parent never hear each other
	NotForUs             // the frame is for another link address, or an unknown VLAN
	TunnelDown           // Addr lies in the tunnel that At configures, which is not up
	NoTunnelPeer         // the tunnel Out does not know where to send it
	NoTunnel             // no device here unwraps it
	NotAllowed           // WireGuard's allowed IPs lack its source
	WrongKey             // a WireGuard handshake is from a key that is no peer's, or for a key that is not the device's
	NoHandshake          // At shows that this machine with no dump has answered none
	NoBackend            // the IPVS service has no server with a weight
	Clash                // its connection is taken
	OutputChanged        // it leaves by Out, and its connection was masqueraded on another interface
	CloudFirewall        // At is the rule, or the listing for the implied one
	LostAtGateway        // a gateway with no dump has no route to it
	TooBig               // for MTU
	Incomplete           // the rest of its fragments take another way
	Expired              // its TTL ran out, or it circles
	EchoIgnored          // icmp_echo_ignore_all
	ARPIgnored           // arp_ignore or arp_filter
	Stray                // no socket expects it
	StaleRoute           // a connection to one of the host's own addresses does not learn its path's MTU
	ErrorDisregard       // the socket takes an ICMP error as a hint only
)

// Reason returns the word for c in a result's stops.
func (c Cause) Reason() string {
	return [...]string{
		ByRule: "rule", ByPolicy: "policy", Unshown: "unshown", RPFilter: "rp-filter", Martian: "martian", Localnet: "martian",
		Unsimulated: "unsimulated", Diverted: "unsimulated", NoWayBack: "no-way-back",
		NoRoute: "no-route", ForwardingOff: "forwarding-off", NoListener: "no-listener", NoNeighbour: "no-neighbour",
		LinkDown: "link-down", NoHairpin: "bridge", PortClosed: "bridge", Macvlan: "macvlan", NotForUs: "stray",
		TunnelDown: "tunnel", NoTunnelPeer: "tunnel", NoTunnel: "tunnel", NotAllowed: "tunnel", WrongKey: "tunnel",
		NoHandshake: "tunnel", NoBackend: "no-backend", Clash: "conntrack", CloudFirewall: "fabric", LostAtGateway: "fabric",
		OutputChanged: "conntrack", TooBig: "mtu", Incomplete: "mtu", StaleRoute: "mtu",
		Expired: "ttl", EchoIgnored: "ignored", ARPIgnored: "ignored", Stray: "stray", ErrorDisregard: "ignored",
		IPv6Off: "ipv6-off",
	}[c]
}

// Verdict is what the sender's program sees, in the words of the public result.
type Verdict string

// The verdicts. An outcome has Depends only if the trace could not go on.
const (
	Connected   Verdict = "connected"
	Timeout     Verdict = "timeout"
	Refused     Verdict = "refused"
	Unreachable Verdict = "unreachable"
	Denied      Verdict = "denied"
	Depends     Verdict = "depends"
)
