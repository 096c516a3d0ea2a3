package kernel

import (
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/netfilter"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// HasFrames reports whether an interface carries Ethernet frames, and so needs its neighbours' link addresses.
func HasFrames(dev *model.Interface) bool {
	return (dev.LinkType == "" || dev.LinkType == "ether") && !dev.PointToPoint && !dev.NoARP
}

// Fits is is_skb_forwardable, by which a veth and a bridge take a frame. It leaves room for a VLAN tag.
func Fits(p *packet.Packet, dev *model.Interface) bool { return p.WireLength() <= int32(dev.MTU)+4 }

// countHop stops a packet that circles without a TTL to end it: in a loop of bridges, or of tunnels.
func (s stack) countHop(b *skb) bool {
	s.trip.hops++
	if s.trip.hops == maxHops {
		s.note(b, trace.Step{Cause: trace.Expired})
	}
	return s.trip.hops < maxHops
}

// transmit is dev_queue_xmit.
func (s stack) transmit(b *skb, dev *model.Interface) {
	s.trip.Path.Rely(dev.StandIn)
	failure := b.failure
	goesOn := s.countHop(b) && s.hook(b, model.Netdev, model.Egress, nil, dev)
	b.failure = failure
	if !goesOn || !s.passesUnsimulated(b, trace.Step{Out: dev}) {
		return
	}
	switch lower := s.trip.Wire.Lower(dev); {
	case dev.Down, dev.NoCarrier && dev.Kind != model.BridgeLink, dev.Kind == model.DummyLink:
		s.lose(b, trace.Step{Cause: trace.LinkDown, Out: dev, At: dev.At})
	case dev.Kind == model.BridgeLink:
		s.bridgeOut(b, dev)
	case lower != nil:
		if dev.Kind == model.VLANLink {
			b.VLAN = dev.VLAN
		}
		s.transmit(b, lower)
	case IsTunnel(dev):
		s.tunnelOut(b, dev)
	default:
		s.toWire(b, dev)
	}
}

func (s stack) toWire(b *skb, dev *model.Interface) {
	before := s.trip.Log
	s.note(b, trace.Step{Event: trace.Transmitted, Out: dev})
	if s.trip.Wire.Transmit(s.trip, s.Host, dev, b.Packet) {
		return
	}
	if s.trip.flooding > 0 {
		s.trip.Log = before
	}
	s.lose(b, trace.Step{Cause: trace.NotForUs, Out: dev, At: s.neighbourAt(dev, b.Target)})
}

// lose logs a stop, unless the frame is one of many copies.
func (s stack) lose(b *skb, step trace.Step) {
	if s.trip.flooding == 0 && !b.DstMAC.Group() {
		s.note(b, step)
	}
}

// Receive gives a host a frame that has come in by dev. It arrives bare: a mark does not cross a link.
func (t *Trip) Receive(h *Host, dev *model.Interface, p packet.Packet) {
	s, b := stack{h, t}, &skb{}
	b.Packet = p
	if !p.DstMAC.Group() {
		t.Path.Rely(h.StandIn)
	}
	s.note(b, trace.Step{Event: trace.Received, In: dev})
	if dev.Kind != model.WireGuardLink || s.wireGuardIn(b, nil, dev) {
		s.receive(b, dev)
	}
}

// receive is __netif_receive_skb_core.
func (s stack) receive(b *skb, dev *model.Interface) {
	if dev.NoCarrier && dev.Kind != model.BridgeLink && dev.Has(b.Target) { // of all that hear a broadcast, it is the one asked
		s.note(b, trace.Step{Cause: trace.LinkDown, In: dev, At: dev.At})
		return
	}
	if dev.Down {
		s.lose(b, trace.Step{Cause: trace.LinkDown, In: dev, At: dev.At})
		return
	}
	b.Delivery = delivery(b.DstMAC, dev)
	if !s.passesUnsimulated(b, trace.Step{In: dev}) || !s.hook(b, model.Netdev, model.Ingress, dev, nil) {
		return
	}
	vlan, master := s.vlans[vlanID{dev.Name, b.VLAN}], s.Interface(dev.Master)
	switch {
	case b.VLAN != 0 && vlan != nil:
		b.VLAN = 0
		s.receive(b, vlan)
	case master != nil && master.Kind == model.BridgeLink:
		s.bridgeIn(b, dev, master)
	case master != nil && master.Kind == model.BondLink:
		s.receive(b, master)
	case b.VLAN != 0, b.Delivery == netfilter.ToOther:
		s.lose(b, trace.Step{Cause: trace.NotForUs, In: dev})
	case b.ARP:
		s.receiveARP(b, dev)
	default:
		s.receiveIP(b, dev)
	}
}

// delivery is eth_type_trans.
func delivery(dst model.MAC, dev *model.Interface) uint8 {
	switch {
	case dst == model.BroadcastMAC:
		return netfilter.ToBroadcast
	case dst.Group():
		return netfilter.ToMulticast
	case dst == 0, dst == dev.MAC, !HasFrames(dev):
		return netfilter.ToHost
	default:
		return netfilter.ToOther
	}
}
