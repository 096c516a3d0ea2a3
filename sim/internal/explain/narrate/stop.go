package narrate

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// Stop says, as a clause, why a packet went no further.
func (n *Narrator) Stop(s *trace.Step) string {
	if s.Table != nil && n.Glossary.Describer(s.Table) != nil {
		text, _ := n.Glossary.Describer(s.Table).Describes(n.Glossary, s)
		return text
	}
	host, p := s.Host.Name, &s.Packet
	drops := host + " drops " + Noun(p)
	switch s.Cause {
	case trace.ByRule:
		return n.ruleStop(s)
	case trace.ByPolicy:
		return drops + ", as no rule accepts it and the policy of " + n.Chain(s.Host, s.Table, s.Chain) + " is to drop" + tool.Cite(s.At) +
			n.meaning(s)
	case trace.Unshown:
		if s.Rule == nil {
			return "IPVS on " + host + " passes " + Noun(p) +
				" on by direct routing or a tunnel" + tool.Cite(s.At) + ", which is not simulated"
		}
		return "NAT rules of " + host + " that are not in the paste rewrite " + Noun(p) + tool.Cite(s.At)
	case trace.Unsimulated:
		return s.Unsimulated.What + " on " + host + tool.Cite(s.At) + " drops " + Noun(p)
	case trace.Diverted:
		return s.Unsimulated.What + " on " + host + tool.Cite(s.At) + " takes " + Noun(p) + ", and is not simulated"
	case trace.OutputChanged:
		return drops + " and forgets the connection, as it leaves by " + Device(s.Out) + tool.Cite(s.At) +
			" and the first packet was masqueraded on another interface"
	case trace.TunnelDown:
		return host + " sends " + Noun(p) + " out of " + Device(s.Out) + ", where it is lost: " + s.Addr.String() +
			" lies in a tunnel that is not up" + tool.Cite(s.At)
	case trace.NoWayBack:
		return noWayBack(s)
	case trace.RPFilter:
		return drops + " by reverse-path filtering, as it came in by " + Device(s.In) + " but " + wayBack(s)
	case trace.Martian:
		return drops + " as a martian, as its source " + p.Src.String() + " is one of " + host + "'s own addresses"
	case trace.Localnet:
		return drops + ", as " + loopbackFault(s)
	case trace.NoRoute:
		return n.noRoute(s)
	case trace.ForwardingOff:
		return drops + ", as " + p.Dst.String() + " is not its own address and forwarding is off" + tool.Cite(s.At)
	case trace.IPv6Off:
		return drops + ", as IPv6 is switched off there" + tool.Cite(s.At)
	case trace.NoListener:
		return noListener(s)
	case trace.NoNeighbour:
		return n.noNeighbour(s)
	case trace.LostAtGateway:
		return lostAtGateway(s)
	case trace.TooBig:
		return fmt.Sprintf("%s, as its %d bytes do not fit the MTU of %d on %s%s", drops, p.WireLength(), s.MTU,
			Device(cmp.Or(s.Out, s.In)), tool.Cite(s.At))
	case trace.StaleRoute:
		return host + " goes on sending segments of that size, as a connection to one of its own addresses (" + p.Inner.Dst.String() +
			") cannot learn a smaller MTU"
	case trace.Incomplete:
		return host + " waits in vain for the rest of " + Noun(p) + ", whose other fragments take another way"
	case trace.Stray:
		return n.stray(s)
	default:
		return linkStop(s)
	}
}

func linkStop(s *trace.Step) string {
	host, p, dev := s.Host.Name, &s.Packet, Device(cmp.Or(s.Out, s.In))
	drops := host + " drops " + Noun(p)
	switch s.Cause {
	case trace.LinkDown:
		if s.In != nil && s.In.NoCarrier {
			return Noun(p) + " never reaches " + host + ", as its " + dev + " has no carrier" + tool.Cite(s.At)
		}
		return drops + ", as " + dev + " is down or leads nowhere" + tool.Cite(s.At)
	case trace.NoHairpin:
		return drops + ", as it would have to leave by " + dev +
			", the bridge port it came in by, and hairpin mode is off" + tool.Cite(s.At)
	case trace.PortClosed:
		return drops + ", as the bridge port " + dev + " is blocked or isolated" + tool.Cite(s.At)
	case trace.Macvlan:
		return Noun(p) + " never reaches " + dev + " on " + host +
			", as a macvlan device and the card that it is on do not hear each other" + tool.Cite(s.At)
	case trace.NotForUs:
		if p.VLAN != 0 {
			return fmt.Sprintf("%s, as %s has no VLAN %d", drops, dev, p.VLAN)
		}
		if p.DstMAC.StandIn() {
			return Noun(p) + " is lost at " + host + ", as it is sent to another machine's link address" + tool.Cite(s.At)
		}
		return Noun(p) + " is lost at " + host + ", as nobody there has the link address " + p.DstMAC.String() + tool.Cite(s.At)
	case trace.NoTunnelPeer:
		if s.In != nil && s.Addr.IsValid() {
			return fmt.Sprintf("%s's tunnel %s sends %s to %s, which is its own address%s", host, dev, Noun(p), s.Addr, tool.Cite(s.At))
		}
		if s.Out != nil && s.Out.Kind == model.WireGuardLink && s.Addr.IsValid() && s.At == s.Out.At {
			return drops + ", as no WireGuard peer of " + dev + " has " + s.Addr.String() + " among its allowed IPs" + tool.Cite(s.At)
		}
		if s.Out != nil && s.Out.Kind == model.WireGuardLink && s.Addr.IsValid() {
			return drops + ", as the WireGuard peer for " + s.Addr.String() + " has no endpoint until it calls" + tool.Cite(s.At)
		}
		return host + "'s tunnel " + dev + " has no usable far end for " + Noun(p) + tool.Cite(s.At)
	case trace.NoTunnel:
		return drops + ", as it has no tunnel that takes it" + tool.Cite(s.At)
	case trace.NotAllowed:
		return drops + ", as " + p.Src.String() + " is not among the allowed IPs of the WireGuard peer that sent it" + tool.Cite(s.At)
	case trace.NoHandshake:
		return host + " has answered no WireGuard handshake" + tool.Cite(s.At) + ": UDP port " + strconv.Itoa(int(p.DstPort)) +
			" does not reach it, or one end has the wrong public key for the other"
	case trace.WrongKey:
		if s.At == s.In.At {
			return host + " ignores " + Noun(p) + ", as no peer of " + dev + " has the caller's public key" + tool.Cite(s.At)
		}
		return host + " ignores " + Noun(p) + ", as the caller has another public key for it than that of " + dev + tool.Cite(s.At)
	case trace.NoBackend:
		return "IPVS on " + host + " refuses " + Noun(p) + ", as the service " + destination(p) + " has no real server" + tool.Cite(s.At)
	case trace.Clash:
		return drops + ", as another tracked connection has its addresses and ports"
	case trace.Expired:
		return drops + ", as its time to live has run out"
	case trace.EchoIgnored:
		return host + " ignores all pings" + tool.Cite(s.At)
	case trace.ARPIgnored:
		return host + " does not answer " + Noun(p) + " on " + dev + ", because of arp_ignore or arp_filter" + tool.Cite(s.At)
	default:
		return Noun(p) + " reaches " + host + ", where it ends no connection"
	}
}

// meaning adds what a well-known rule or policy stands for.
func (n *Narrator) meaning(s *trace.Step) string {
	if s.Chain == nil {
		return ""
	}
	if meaning := n.Glossary.Rule(s.Host, s.Table, s.Chain, s.Rule); meaning != "" {
		return "; " + meaning
	}
	return ""
}

func (n *Narrator) ruleStop(s *trace.Step) string {
	what := " drops " + Noun(&s.Packet)
	switch op := s.Rule.Clauses[s.Clause].Op.(type) {
	case *model.Reject:
		what = " rejects " + Noun(&s.Packet) + " with " + rejection(op, &s.Packet)
	case *model.Verdict:
		if op.Chain != "" {
			return s.Host.Name + "'s chain " + op.Chain + ", which was not pasted," + what + tool.Cite(s.At)
		}
	case model.Gap:
		return "rules of " + s.Host.Name + " that are not in the paste drop " + Noun(&s.Packet) + " in " +
			n.Chain(s.Host, s.Table, s.Chain) + tool.Cite(s.At)
	}
	if s.Table.Witnessed != nil {
		return s.Host.Name + what + ", as its own log shows" + tool.Cite(s.At) + ", by " + n.Chain(s.Host, s.Table, s.Chain)
	}
	return s.Host.Name + what + " in " + n.Chain(s.Host, s.Table, s.Chain) + tool.Cite(s.At) + n.meaning(s)
}

func rejection(op *model.Reject, p *packet.Packet) string {
	switch {
	case op.Reset:
		return "a reset"
	case p.Dst.Is6():
		return `"` + unreachableName(op.Code6, true) + `"`
	default:
		return `"` + unreachableName(op.Code4, false) + `"`
	}
}

func loopbackFault(s *trace.Step) string {
	p, dev := &s.Packet, Device(cmp.Or(s.In, s.Out))
	end := "its destination " + p.Dst.String()
	if !p.Dst.IsLoopback() {
		end = "its source " + p.Src.String()
	}
	if p.Dst.Is6() {
		return end + " is the loopback address, which IPv6 never allows on " + dev
	}
	return end + " is a loopback address and route_localnet is off on " + dev + tool.Cite(s.At)
}

func wayBack(s *trace.Step) string {
	src := s.Packet.Src.String()
	if s.Route == nil || s.Route.Type != model.Unicast {
		return "there is no route back to " + src + tool.Cite(s.At)
	}
	way := "the way back to " + src + " is by " + s.Route.NextHops[0].Device
	if rule := byRule(s); rule != "" {
		return rule + ", where " + way
	}
	return way + tool.Cite(s.At)
}

func (n *Narrator) noRoute(s *trace.Step) string {
	host, dst, noun := s.Host.Name, s.Packet.Dst.String(), Noun(&s.Packet)
	switch {
	case s.Route != nil && s.Route.Type == model.Unicast:
		return host + " has no address from which to send " + noun + " to " + dst
	case s.Route != nil && s.Route.Protocol == model.StatedReason:
		return host + " has no route to " + dst + ", as " + s.Route.Text + tool.Cite(s.At)
	case s.Route != nil:
		text := fmt.Sprintf("%s's route to %s is of type %s%s, which stops %s", host, dst, s.Route.Type, tool.Cite(s.At), noun)
		if rule := byRule(s); rule != "" {
			text += " (" + rule + ")"
		}
		if why := n.Glossary.Route(s.Route); why != "" {
			text += "; " + why
		}
		return text
	case s.PolicyRule != nil:
		return fmt.Sprintf("%s's policy rule %d is of type %s%s, which stops %s to %s", host, s.PolicyRule.Priority, s.PolicyRule.Type,
			tool.Cite(s.At), noun, dst)
	default:
		return host + " has no route to " + dst + " for " + noun
	}
}

func lostAtGateway(s *trace.Step) string {
	lost := "the network beyond has no route to " + s.Packet.Dst.String()
	switch rule := byRule(s); {
	case s.Out == nil:
		return Noun(&s.Packet) + " is lost at " + s.Host.Name + ", as " + lost
	case rule != "":
		return s.Host.Name + " sends " + Noun(&s.Packet) + " out of " + Device(s.Out) + " because " + rule + ", and " + lost
	default:
		return s.Host.Name + " sends " + Noun(&s.Packet) + " out of " + Device(s.Out) + tool.Cite(s.At) + ", and " + lost
	}
}

func noListener(s *trace.Step) string {
	p := &s.Packet
	text := "nothing on " + s.Host.Name + " listens on " + p.Proto.String() + " " + destination(p)
	for _, k := range s.Host.Sockets {
		if k.Proto == p.Proto && k.Port == p.DstPort {
			return text + ", as the port is bound only " + tool.BoundTo(k) + tool.Cite(k.At)
		}
	}
	if e := s.Host.ExpectedAt(p.Proto, netip.AddrPortFrom(p.Dst, p.DstPort)); e != nil && e.Why != "" {
		return text + "; " + e.Why + tool.Cite(e.At)
	}
	return text
}

func (n *Narrator) noNeighbour(s *trace.Step) string {
	text := fmt.Sprintf("%s routes %s out of %s%s, where nobody answers for %s", s.Host.Name, Noun(&s.Packet), Device(s.Out),
		tool.Cite(s.At), s.Addr)
	if s.Out.NoCarrier {
		return text + ", as " + Device(s.Out) + " has no carrier"
	}
	for _, h := range n.Glossary.World.Hosts {
		if dev := s.DeadLink(h); dev != nil {
			return text + ", as " + h.Name + "'s " + dev.Name + " is down" + tool.Cite(dev.At)
		}
	}
	return text
}

func (n *Narrator) stray(s *trace.Step) string {
	p := &s.Packet
	isAnswer := p.Leg == packet.Reply || p.Leg == packet.DataReply
	if isAnswer && p.HasPorts() && (p.Src != n.Flow.To || p.SrcPort != n.Flow.DstPort) {
		return fmt.Sprintf("%s ignores %s, which comes from %s and not from %s, as no NAT on its way has translated it back",
			s.Host.Name, Noun(p), source(p), End(p.Proto, n.Flow.To, n.Flow.DstPort))
	}
	return Noun(p) + " ends up at " + s.Host.Name + ", which does not expect it"
}
