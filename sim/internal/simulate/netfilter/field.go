package netfilter

import (
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
)

// field loads one of the packet's fields; see value.
func (e *evaluator) field(f model.Field) (model.Value, bool) {
	switch {
	case f < model.EtherSrc:
		return e.meta(f)
	case f < model.IPSrc:
		return e.link(f)
	case f < model.SrcPort:
		return e.network(f)
	case f < model.CTState:
		return e.transport(f)
	default:
		return e.connection(f)
	}
}

func number[T ~uint8 | ~uint16 | ~uint32 | ~int32 | ~int | ~uint64](n T) model.Value {
	return model.Number(uint64(n))
}

func truth(holds bool) model.Value {
	if holds {
		return model.Number(1)
	}
	return model.Value{}
}

// meta is nft_meta_get_eval, with the socket and rt expressions.
func (e *evaluator) meta(f model.Field) (model.Value, bool) {
	switch f {
	case model.NFProto:
		return number(e.Family()), true
	case model.MetaProtocol:
		return number(e.EtherType()), true
	case model.L4Proto:
		return number(e.Proto), !e.ARP
	case model.Length:
		return number(e.WireLength()), true
	case model.Mark:
		return number(e.Mark), true
	case model.InName, model.InIndex, model.InType, model.InKind, model.InGroup, model.InBridge:
		return e.device(e.In, e.SrcMAC, f)
	case model.OutName, model.OutIndex, model.OutType, model.OutKind, model.OutGroup, model.OutBridge:
		return e.device(e.Out, e.DstMAC, f-1)
	case model.PacketType:
		return number(e.Delivery), true
	case model.HasOwner:
		return truth(e.Owner.Exists), true
	case model.UID:
		e.hidden = e.hidden || !e.Owner.KnownUID
		return e.Owner.UID, e.Owner.Exists
	case model.GID:
		e.hidden = e.hidden || !e.Owner.KnownGID
		return e.Owner.GID, e.Owner.Exists
	case model.SocketTransparent, model.SocketWildcard, model.SocketMark:
		s, found := e.ownSocket()
		return truth(f == model.SocketTransparent && s.Transparent || f == model.SocketWildcard && s.Wildcard), found
	case model.RouteMSS:
		return number(e.Stack.PathMSS(&e.Buffer, e.Out)), e.Out != nil
	default:
		return model.AddrValue(e.NextHop), e.NextHop.IsValid() && e.NextHop.Is4() == (f == model.RouteNextHop4)
	}
}

// linkTypes are ARPHRD_*, by the names that ip gives them.
var linkTypes = map[string]int{
	"": 1, "ether": 1, "infiniband": 32, "ppp": 512, "ipip": 768, "loopback": 772, "sit": 776, "gre": 778, "none": 0xfffe,
}

// device loads a property of an interface, named by its In field.
func (e *evaluator) device(dev *model.Interface, machine model.MAC, f model.Field) (model.Value, bool) {
	if dev == nil {
		return model.Value{}, f == model.InName || f == model.InIndex
	}
	switch f {
	case model.InName:
		if dev.Candidates != nil {
			return model.NameValue(e.ask(e.whichInterface(dev, machine))), true
		}
		return model.NameValue(dev.Name), true
	case model.InIndex:
		e.hidden = e.hidden || dev.Index == 0
		return number(dev.Index), true
	case model.InType:
		return number(linkTypes[dev.LinkType]), true
	case model.InKind:
		e.hidden = e.hidden || dev.Kind == "" && !dev.Detailed
		return model.NameValue(string(dev.Kind)), dev.Kind != "" || !dev.Detailed
	case model.InGroup:
		return number(dev.Group), true
	default:
		return model.NameValue(dev.Master), dev.Master != ""
	}
}

func (e *evaluator) link(f model.Field) (model.Value, bool) {
	framed := e.SrcMAC != 0
	switch f {
	case model.EtherSrc, model.ARPSenderMAC:
		e.hidden = e.hidden || e.SrcMAC.StandIn()
		return number(e.SrcMAC), framed && (f == model.EtherSrc || e.ARP)
	case model.EtherDst, model.ARPTargetMAC:
		e.hidden = e.hidden || e.DstMAC.StandIn()
		return number(e.DstMAC), framed && (f == model.EtherDst || e.ARP)
	case model.EtherType:
		if e.VLAN != 0 {
			return number(0x8100), framed
		}
		return number(e.EtherType()), framed
	case model.VLANID:
		return number(e.VLAN), e.VLAN != 0
	case model.ARPOperation:
		return number(e.Type), e.ARP
	case model.ARPSenderIP:
		return model.AddrValue(e.Src), e.ARP
	default:
		return model.AddrValue(e.Dst), e.ARP
	}
}

func (e *evaluator) network(f model.Field) (model.Value, bool) {
	if e.ARP || e.Dst.Is6() != (f.Family() == model.IPv6) {
		return model.Value{}, false
	}
	switch f {
	case model.IPSrc, model.IP6Src:
		return model.AddrValue(e.Src), true
	case model.IPDst, model.IP6Dst:
		return model.AddrValue(e.Dst), true
	case model.IPProtocol, model.IP6NextHeader:
		return number(e.NextHeader()), true
	case model.IPTTL, model.IP6HopLimit:
		return number(e.TTL), true
	case model.IPDSCP, model.IP6DSCP:
		return number(e.DSCP), true
	case model.IPLength:
		return number(e.WireLength()), true
	case model.IP6Length:
		return number(e.WireLength() - packet.HeaderLength(e.Dst)), true
	case model.IP6Fragmented:
		return truth(e.IsFragment()), true
	default:
		return number(e.FragmentField()), true
	}
}

func (e *evaluator) transport(f model.Field) (model.Value, bool) {
	if proto := f.Proto(); e.IsLaterFragment() || proto != 0 && proto != e.Proto {
		return model.Value{}, false
	}
	switch f {
	case model.SrcPort:
		if e.IsICMP() {
			return number(int(e.Type)<<8 | int(e.Code)), true
		}
		return number(e.SrcPort), !e.ARP
	case model.DstPort:
		if e.IsICMP() {
			return number(0xffff), true // its checksum, which no rule means
		}
		return number(e.DstPort), !e.ARP
	case model.TCPSrcPort, model.UDPSrcPort:
		return number(e.SrcPort), true
	case model.TCPDstPort, model.UDPDstPort:
		return number(e.DstPort), true
	case model.TCPFlags:
		return number(e.Flags), true
	case model.TCPMSS:
		return number(e.MSS), e.MSS != 0
	case model.UDPLength:
		return number(e.Payload()), true
	case model.ICMPType, model.ICMP6Type:
		return number(e.Type), true
	default:
		return number(e.Code), true
	}
}

// connection is nft_ct_get_eval.
func (e *evaluator) connection(f model.Field) (model.Value, bool) {
	if f == model.CTState {
		return number(max(e.State, model.StateInvalid)), true
	}
	c := &e.Conn
	if family := f.AddressFamily(); !e.Tracked() || family != 0 && family != e.Family() {
		return model.Value{}, false
	}
	switch f {
	case model.CTStatus:
		return number(c.Status), true
	case model.CTDirection:
		return truth(e.IsReply), true
	case model.CTMark:
		return number(c.Mark), true
	case model.CTProto:
		return number(c.Original.Proto), true
	case model.CTFamily:
		return number(e.Family()), true
	case model.CTCount:
		return number(1), true
	case model.CTOrigSrc4, model.CTOrigSrc6:
		return model.AddrValue(c.Original.Src), true
	case model.CTOrigDst4, model.CTOrigDst6:
		return model.AddrValue(c.Original.Dst), true
	case model.CTReplySrc4, model.CTReplySrc6:
		return model.AddrValue(c.Reply.Src), true
	case model.CTReplyDst4, model.CTReplyDst6:
		return model.AddrValue(c.Reply.Dst), true
	case model.CTOrigSrcPort:
		return number(c.Original.SrcPort), true
	case model.CTOrigDstPort:
		return destinationPort(c.Original, packet.Echo), true
	case model.CTReplySrcPort:
		return number(c.Reply.SrcPort), true
	case model.CTReplyDstPort:
		return destinationPort(c.Reply, packet.EchoReply), true
	case model.CTReplyZone:
		return number(c.zone[1]), true
	default:
		return number(c.zone[0]), true
	}
}

// destinationPort is where a conntrack tuple keeps an echo's type.
func destinationPort(t model.Tuple, echo packet.Message) model.Value {
	switch t.Proto {
	case model.ICMP:
		return number(int(echo.Type4) << 8)
	case model.ICMPv6:
		return number(int(echo.Type6) << 8)
	default:
		return number(t.DstPort)
	}
}

func isPort(f model.Field) bool {
	switch f {
	case model.SrcPort, model.DstPort, model.TCPSrcPort, model.TCPDstPort, model.UDPSrcPort, model.UDPDstPort,
		model.CTOrigSrcPort, model.CTOrigDstPort, model.CTReplySrcPort, model.CTReplyDstPort:
		return true
	default:
		return false
	}
}
