package kernel

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// follow picks the next hop of a route that was found; see fib_select_path.
func (s stack) follow(result route.Result, key route.Key) way {
	w := way{Result: result, dev: s.Interface(route.Loopback), hop: key.Dst}
	s.trip.Path.Rely(result.Rule.At)
	s.trip.Path.Rely(result.Route.At)
	if result.Type != model.Unicast {
		return w
	}
	hop := s.pickHop(result.Route, key)
	w.dev = s.Interface(hop.Device)
	if hop.Via.IsValid() {
		w.hop = hop.Via
	}
	return w
}

// pickHop is fib_select_multipath. Its hash has a secret seed, but is the same for all packets between two addresses.
func (s stack) pickHop(r *model.Route, key route.Key) model.NextHop {
	hops := s.Router.Hops(r, key.Out)
	if i := slices.IndexFunc(hops, func(hop model.NextHop) bool { return hop.Device == key.Prefers }); i >= 0 {
		return hops[i]
	}
	if len(hops) > 1 && key.In == route.Loopback && key.Src.Is4() {
		elsewhere := func(hop model.NextHop) bool {
			return s.Router.Select(s.Interface(hop.Device), hop.Via, r.Scope).Prefix.Addr() != key.Src
		}
		if own := slices.DeleteFunc(slices.Clone(hops), elsewhere); len(own) > 0 {
			hops = own
		}
	}
	if len(hops) == 1 {
		return hops[0]
	}
	var picked uint64
	s.change(func(st *state) {
		picked = st.memory.Recall("multipath "+r.Text, []model.Value{model.AddrValue(key.Src), model.AddrValue(key.Dst)}, func() uint64 {
			return uint64(s.trip.Path.Draw(len(hops), func(i int) float64 { return float64(max(hops[i].Weight, 1)) }))
		})
	})
	return hops[int(picked)%len(hops)]
}

// lookupOutput is ip_route_output_key and ip6_route_output. It sets the packet's way, and its source if it has none.
// On failure the step has a Cause, and the packet the error of the call.
func (s stack) lookupOutput(b *skb, key route.Key) trace.Step {
	result := s.Router.Lookup(key)
	if !result.Found() && key.Dst.Is6() && !key.Src.IsValid() {
		// ip6_dst_lookup_tail chooses a source all the same, and tries again with it.
		key.Src = cmp.Or(b.Src, s.Router.Select(nil, key.Dst, 0).Prefix.Addr())
		result = s.Router.Lookup(key)
		if result.Found() {
			b.Src = key.Src
		}
	}
	step := trace.Step{Event: trace.Routed, Route: result.Route, PolicyRule: result.Rule, At: resultAt(result)}
	fail := func(cause trace.Cause, failure trace.Verdict) trace.Step {
		step.Event, step.Cause, b.failure = trace.Stopped, cause, failure
		return step
	}
	switch {
	case result.Type == model.Blackhole, result.Type == model.Prohibit:
		return fail(trace.NoRoute, trace.Denied)
	case !result.Found():
		return fail(trace.NoRoute, trace.Unreachable)
	}
	b.way = s.follow(result, key)
	step.Out, step.Addr = b.way.dev, b.way.hop
	if at, off := s.disablesIPv6(b, b.way.dev); off {
		step.At = at
		return fail(trace.IPv6Off, trace.Unreachable)
	}
	if !b.Src.IsValid() {
		source := s.Router.Source(result.Route, model.NextHop{Device: b.way.dev.Name, Via: gateway(b.way, b.Dst)}, b.Dst)
		s.trip.Path.Rely(source.At)
		b.Src = source.Prefix.Addr()
		if !b.Src.IsValid() {
			return fail(trace.NoRoute, trace.Unreachable)
		}
	}
	if b.Src.Is4() && b.Src.IsLoopback() && b.way.dev.Name != route.Loopback {
		if allowed, at := s.routesLocalnet(b.way.dev); !allowed {
			step.At = at
			return fail(trace.Localnet, trace.Denied)
		}
	}
	return step
}

// gateway returns the next hop of a way, unless that is the destination itself.
func gateway(w way, dst netip.Addr) netip.Addr {
	if w.hop == dst {
		return netip.Addr{}
	}
	return w.hop
}

// reroute is ip_route_me_harder and ip6_route_me_harder.
func (s stack) reroute(b *skb) bool {
	if b.Dst.IsMulticast() || b.Dst.Is6() && b.Dst.IsLinkLocalUnicast() {
		return true
	}
	key, old := b.RouteKey(route.Loopback), b.way
	if b.Dst.Is4() {
		key.UID = model.Value{}
	}
	step := s.lookupOutput(b, key)
	if step.Cause == 0 {
		step.Event = trace.Rerouted
	}
	if step.Cause != 0 || b.way != old {
		s.note(b, step)
	}
	return step.Cause == 0
}

// launch logs a packet that was made here, with the lookup of its way, and sends it if it has one.
func (s stack) launch(b *skb, lookup trace.Step, again bool) {
	s.note(b, trace.Step{Event: trace.Sent, Again: again})
	if lookup.Cause != 0 && !s.lacksRouteForSure(b) {
		return
	}
	if !s.Undumped {
		s.note(b, lookup)
	}
	if lookup.Cause == 0 {
		s.localOut(b)
	}
}

// localOut is ip_local_out, for a packet that has its way.
func (s stack) localOut(b *skb) {
	if s.hook(b, b.Family(), model.Output, nil, b.way.dev) {
		s.postroute(b, nil)
	}
}

// postroute is ip_output. In is the interface that a forwarded packet came in by.
func (s stack) postroute(b *skb, in *model.Interface) {
	if !s.passesUnsimulated(b, trace.Step{Out: b.way.dev}) || !s.hook(b, b.Family(), model.Postrouting, in, b.way.dev) {
		return
	}
	if mtu := s.pathMTU(b.way, b.Dst); b.exceeds(mtu) && (!b.local || b.Proto == model.TCP) {
		s.tooBig(b, mtu)
	} else {
		s.fragment(b, mtu, s.finishOutput)
	}
}

func (s stack) finishOutput(b *skb) {
	switch {
	case b.way.dev.Name == route.Loopback:
		s.loopBack(b)
	case s.Undumped && !b.IsDiscovery():
		s.trip.Wire.Forward(s.trip, s.Host, b.Packet)
	default:
		s.emit(b)
	}
}

// Emit sends a packet from an undumped machine to a neighbour on its link.
func (t *Trip) Emit(machine *Host, dev *model.Interface, hop netip.Addr, p packet.Packet) {
	b := &skb{way: way{Result: route.Result{Type: model.Unicast}, dev: dev, hop: hop}}
	b.Packet = p
	stack{machine, t}.emit(b)
}

// emit is ip_finish_output2: it finds the next hop's link address and transmits.
func (s stack) emit(b *skb) {
	if s.address(b) {
		b.SrcMAC = 0
		if HasFrames(b.way.dev) {
			b.SrcMAC = b.way.dev.MAC
		}
		b.VLAN, b.PhysOut = 0, nil
		s.transmit(b, b.way.dev)
	}
}

// loopBack is loopback_xmit. The packet keeps its mark, its connection and its route.
func (s stack) loopBack(sent *skb) {
	b, lo := &skb{Buffer: sent.Buffer, way: sent.way}, sent.way.dev
	b.Owner.Exists, b.SrcMAC, b.DstMAC = false, 0, 0
	if !s.countHop(b) {
		return
	}
	if lo.Down {
		s.note(b, trace.Step{Cause: trace.LinkDown, Out: lo, At: lo.At})
		return
	}
	s.note(b, trace.Step{Event: trace.Transmitted, Out: lo})
	s.note(b, trace.Step{Event: trace.Received, In: lo})
	if b.way.Type == model.Unicast {
		b.way = way{}
	}
	if s.hook(b, model.Netdev, model.Ingress, lo, nil) {
		s.receiveIP(b, lo)
	}
}

// wayMTU is ip_dst_mtu_maybe_forward.
func (s stack) wayMTU(w way) int32 {
	if w.Route != nil && w.Route.MTU > 0 {
		return w.Route.MTU
	}
	return int32(w.dev.MTU)
}

// pathMTU is the MTU of a way, less what "too big" errors have taught.
func (s stack) pathMTU(w way, dst netip.Addr) int32 {
	if mtu, ok := s.caches().pathMTUs.get(dst); ok {
		return min(mtu, s.wayMTU(w))
	}
	return s.wayMTU(w)
}

func (s stack) tooBig(b *skb, mtu int32) {
	s.noteTooBig(b, mtu)
	s.sendError(b, packet.TooBig, mtu)
}

func (s stack) noteTooBig(b *skb, mtu int32) {
	at := b.way.dev.At
	if b.way.Route != nil && b.way.Route.MTU > 0 {
		at = b.way.Route.At
	}
	s.note(b, trace.Step{Cause: trace.TooBig, Out: b.way.dev, MTU: mtu, At: at})
}
