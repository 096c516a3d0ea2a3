// Package netfilter judges a packet by a chain of rules, tracks connections and translates addresses, as the kernel does.
//
// It knows one chain at a time. Package kernel decides which chains see a packet, and in what order.
package netfilter

import (
	"net/netip"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// A Buffer is a packet with what the kernel keeps beside it on one host: an sk_buff. Equal buffers meet the same fate.
type Buffer struct {
	packet.Packet
	Mark     uint32
	Delivery uint8 // PACKET_*
	Owner    Owner

	State   uint8 // a model.State bit, or zero before conntrack
	Conn    Conn  // a copy of its entry, if Tracked
	IsReply bool
	Zone    [2]uint16 // by direction
	// Zoned says that a rule has chosen the zone, after which no other can change it or exempt the packet.
	Zoned bool

	// PhysIn and PhysOut are the bridge ports, once br_netfilter has shown the packet to the IP hooks.
	PhysIn, PhysOut *model.Interface
	// Proxy is the local socket that TPROXY chose.
	Proxy netip.AddrPort
	// Balanced says that IPVS has dealt with it.
	Balanced bool
}

// The values of Buffer.Delivery.
const (
	ToHost = iota
	ToBroadcast
	ToMulticast
	ToOther
)

// Owner is the program whose socket sent a packet.
type Owner struct {
	Exists             bool
	UID, GID           model.Value
	KnownUID, KnownGID bool
}

// Tracked reports whether the packet belongs to a connection.
func (b *Buffer) Tracked() bool {
	return b.State&(model.StateNew|model.StateEstablished|model.StateRelated) != 0
}

// Untrack exempts the packet from conntrack.
func (b *Buffer) Untrack() { b.State, b.Conn, b.IsReply = model.StateUntracked, Conn{}, false }

// RouteKey returns what a route lookup knows of the packet. The flow dissector reads no ports from a fragment, even the first.
func (b *Buffer) RouteKey(in string) route.Key {
	key := route.Key{Tuple: b.Tuple, In: in, Mark: b.Mark, TOS: b.DSCP << 2, UID: b.Owner.UID}
	if b.IsFragment() {
		key.SrcPort, key.DstPort = 0, 0
	}
	return key
}

// Stamp fills in a step's view of the packet.
func (b *Buffer) Stamp(s trace.Step) trace.Step {
	s.Packet, s.Mark, s.ConnMark, s.State = b.Packet, b.Mark, b.Conn.Mark, b.State
	return s
}

// An Env is the place where a packet is judged.
type Env struct {
	*Inquiry
	Host    *model.Host
	Router  *route.Router
	Sets    *SetIndex // may be nil
	Stack   Stack
	Conns   Conntrack
	Hook    model.Hook
	In, Out *model.Interface
	NextHop netip.Addr
	// Blamed says that a packet of the exchange has been stopped already, so that a drop here is not the cause.
	Blamed bool
	// InCloud says that the table is a model.CloudPort's.
	InCloud bool
}

// A Stack is what rules may ask of the rest of the kernel.
type Stack interface {
	// Socket returns the socket that would take a packet: its connection's, else a listener at the given address.
	Socket(t model.Tuple, listener netip.AddrPort) (Socket, bool)
	// PathMSS returns the largest TCP segment that fits the ways to and from the packet's ends.
	PathMSS(b *Buffer, out *model.Interface) uint16
	// VirtualService returns the IPVS service of the packet's connection.
	VirtualService(t model.Tuple) (service netip.AddrPort, reply, ok bool)
}

// A Socket is what rules can see of one.
type Socket struct{ Transparent, Wildcard bool }

// An Inquiry is what one trace wants to learn from the rules, besides their verdicts.
type Inquiry struct {
	// Watch is a rule whose misses are logged too.
	Watch *model.Rule
	// Waived, if set, is a rule or a policy that is taken not to drop, to find what lies behind it.
	Waived model.Span
	// Tests must be set in a survey.
	Tests *Tests
	// Loop is set to a rule that jumps round in a circle.
	Loop *model.Rule
}
