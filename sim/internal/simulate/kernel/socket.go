package kernel

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/usual"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/netfilter"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// A socket is one end of the exchange. Its tuple is that of the packets it sends.
type socket struct {
	model.Tuple
	client      bool
	phase       phase
	owner       netfilter.Owner
	mark        uint32
	peerMSS     uint16
	transparent bool
	// unsourced marks an IPv6 client that let the kernel choose its source: it keeps the route that was found without one.
	unsourced bool
}

type phase uint8

const (
	opening phase = iota + 1
	open
	answered
	shut
)

// findSocket returns the socket that sends with a tuple. Only where the two ends are alike does it matter which of them is wanted:
// the flow is between two programs, so it is not taken for a socket that connects to itself.
func (s stack) findSocket(t model.Tuple, client bool) (socket, bool) {
	sockets, alike := s.state().sockets, t == t.Reverse()
	fits := func(k socket) bool { return k.Tuple == t && k.phase != shut && (!alike || k.client == client) }
	if i := slices.IndexFunc(sockets, fits); i >= 0 {
		return sockets[i], true
	}
	return socket{}, false
}

func (s stack) saveSocket(k socket) {
	s.change(func(st *state) {
		st.sockets = put(st.sockets, k, func(old socket) bool { return old.Tuple == k.Tuple && old.client == k.client })
	})
}

// attachSocket is tcp_v4_early_demux and udp_v4_early_demux: a packet that is still to be routed gets its connected socket.
func (s stack) attachSocket(b *skb) {
	if b.way.dev != nil || !b.HasPorts() || b.IsFragment() {
		return
	}
	// A server's socket is only a request until the handshake ends, and with UDP is not connected at all.
	if k, found := s.findSocket(b.Reverse(), !b.Leg.FromClient()); found && (k.client || k.Proto == model.TCP && k.phase != opening) {
		b.Owner = k.owner
	}
}

// listener is __inet_lookup_listener: a socket bound to the address wins over one bound to all.
func (s stack) listener(proto model.Proto, at netip.AddrPort, in *model.Interface) (model.Socket, bool) {
	s.surveyListeners(proto, at.Port())
	var best *model.Socket
	for i := range s.Sockets {
		k := &s.Sockets[i]
		ofFamily := k.V4 && at.Addr().Is4() || k.V6 && at.Addr().Is6()
		fits := k.Addr == at.Addr() || !k.Addr.IsValid() && ofFamily
		bound := k.Device == "" || in == nil || s.comesBy(k.Device, in, at.Addr())
		takes := k.Proto == proto && k.Port == at.Port() && fits && bound
		if takes && (best == nil || k.Addr.IsValid()) {
			best = k
		}
	}
	switch dev := s.tunnelPort(at.Port()); {
	case best != nil:
		return *best, true
	case dev != nil && proto == model.UDP:
		return model.Socket{At: dev.At}, true
	case s.Undumped || s.Shown.Has(model.ShownSockets(proto)):
		return model.Socket{}, s.Undumped
	}
	// A listing that has the port on another address has shown what there is to know about it.
	if slices.ContainsFunc(s.Sockets, func(k model.Socket) bool { return k.Proto == proto && k.Port == at.Port() }) {
		return model.Socket{}, false
	}
	listens := s.trip.Path.Decide(usual.Listener(s.Host.Host, proto, at)) == "yes"
	if e := s.ExpectedAt(proto, at); !listens && e != nil && e.Told {
		s.trip.Path.Remark(func(r *choice.Remarks) { r.Down = true })
	}
	return model.Socket{}, listens
}

// comesBy reports whether a packet for addr counts as having come in by a device, as one through lo does for the device that has addr.
func (h *Host) comesBy(device string, in *model.Interface, addr netip.Addr) bool {
	return device == in.Name || in.Name == route.Loopback && h.Owner(addr) == h.Interface(device)
}

// Socket returns what the socket match and TPROXY find. No dump shows IP_TRANSPARENT, so a listener that TPROXY names is taken to have it.
func (s stack) Socket(t model.Tuple, at netip.AddrPort) (netfilter.Socket, bool) {
	if k, ok := s.findSocket(t.Reverse(), false); ok {
		return netfilter.Socket{Transparent: k.transparent}, true
	}
	asAddressed := at.Addr() == t.Dst && at.Port() == t.DstPort
	if !t.Proto.HasPorts() || asAddressed && len(s.Sockets) == 0 {
		return netfilter.Socket{}, false
	}
	k, ok := s.listener(t.Proto, at, nil)
	return netfilter.Socket{Wildcard: !k.Addr.IsValid()}, ok
}

// PathMSS is tcpmss_mangle_packet's clamp: the smaller MTU of the way on and the way back.
func (s stack) PathMSS(b *netfilter.Buffer, out *model.Interface) uint16 {
	mtu := int32(65535)
	if out != nil {
		mtu = min(mtu, int32(out.MTU))
	}
	for _, addr := range []netip.Addr{b.Dst, b.Src} {
		found := s.Router.Lookup(route.Key{Tuple: model.Tuple{Dst: addr}, In: route.Loopback})
		if found.Type != model.Unicast {
			continue
		}
		if dev := s.Interface(found.Route.NextHops[0].Device); dev != nil && (addr == b.Src || dev == out) {
			mtu = min(mtu, s.pathMTU(way{Result: found, dev: dev}, addr))
		}
	}
	return uint16(mtu - packet.HeaderLength(b.Dst) - 20)
}

// deliver is ip_local_deliver_finish.
func (s stack) deliver(b *skb, in *model.Interface) {
	switch {
	case b.IsDiscovery():
		s.receiveDiscovery(b, in)
	case b.IsError():
		s.receiveError(b, in)
	case b.Tunnel != nil:
		s.unwrap(b)
	case b.IsICMP():
		s.receiveEcho(b, in)
	default:
		k, found := s.findSocket(b.Reverse(), !b.Leg.FromClient())
		switch {
		case !found:
			s.receiveFirst(b, in)
		case b.Proto == model.TCP:
			s.receiveSegment(b, in, k)
		default:
			s.note(b, trace.Step{Event: trace.Delivered, In: in})
			if k.client && b.Leg == packet.Reply {
				s.trip.conclude(trace.Connected)
			}
		}
	}
}

// receiveFirst takes a TCP or UDP packet that belongs to no connection: a listener's, or one to refuse.
func (s stack) receiveFirst(b *skb, in *model.Interface) {
	stop := trace.Step{Cause: trace.Stray, In: in}
	if b.Leg == packet.Request {
		l, found := s.listener(b.Proto, cmp.Or(b.Proxy, netip.AddrPortFrom(b.Dst, b.DstPort)), in)
		if found {
			s.serve(b, in, l)
			return
		}
		stop.Cause, stop.At = trace.NoListener, s.nearSocket(b)
	}
	s.note(b, stop)
	if b.Proto == model.UDP {
		b.Untrack() // __udp4_lib_rcv lets go of the connection, so the error is related to it only once conntrack has seen it
		s.sendError(b, packet.PortUnreachable, 0)
	} else if reset, ok := resetFor(&b.Packet); ok {
		s.trip.enqueue(sending{Packet: reset, host: s.Host, mark: s.replyMark(b)})
	}
}

// nearSocket returns the line of a socket that has the packet's port but not its address.
func (h *Host) nearSocket(b *skb) model.Span {
	if i := slices.IndexFunc(h.Sockets, func(k model.Socket) bool { return k.Proto == b.Proto && k.Port == b.DstPort }); i >= 0 {
		return h.Sockets[i].At
	}
	if e := h.ExpectedAt(b.Proto, netip.AddrPortFrom(b.Dst, b.DstPort)); e != nil {
		return e.At
	}
	return model.Span{}
}

func (s stack) serve(b *skb, in *model.Interface, l model.Socket) {
	if s.trip.Server == nil && l.At.Source != nil {
		s.trip.Listener = cmp.Or(l.Process, "yes")
	}
	s.noteDelivery(b, in, l.At)
	k := socket{Tuple: b.Reverse(), phase: opening, peerMSS: b.MSS, transparent: b.Proxy.IsValid()}
	k.owner = netfilter.Owner{Exists: true, UID: model.UserValue(cmp.Or(l.User, "0")), KnownUID: l.User != ""}
	if b.Proto == model.TCP && s.sysctl("net.ipv4.tcp_fwmark_accept").value != 0 {
		k.mark = b.Mark
	}
	s.saveSocket(k)
	s.queueLeg(k, packet.Reply)
}

func (s stack) noteDelivery(b *skb, in *model.Interface, at model.Span) {
	s.note(b, trace.Step{Event: trace.Delivered, In: in, At: at})
	if s.trip.Server == nil {
		s.trip.Server, s.trip.Delivered = s.Host, b.Tuple
	}
}
