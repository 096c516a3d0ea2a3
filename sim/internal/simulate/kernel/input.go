package kernel

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/usual"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/netfilter"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// receiveIP is ip_rcv and ipv6_rcv. A packet that came through lo keeps the route that it was sent by.
func (s stack) receiveIP(b *skb, in *model.Interface) {
	b.in = in
	if b.IsDiscovery() && b.Type == packet.Solicitation6 && !s.answersFor(in, b.Target) {
		return
	}
	if at, off := s.disablesIPv6(b, in); off {
		s.note(b, trace.Step{Cause: trace.IPv6Off, In: in, At: at})
		return
	}
	if !b.prerouted && !s.hook(b, b.Family(), model.Prerouting, in, nil) {
		return
	}
	s.attachSocket(b)
	// NAT may have changed what touches it.
	if !s.passesUnsimulated(b, trace.Step{In: in}) || b.way.dev == nil && !s.routeInput(b, in) {
		return
	}
	if b.way.Type != model.Unicast {
		s.localIn(b, in)
		return
	}
	s.forward(b, in)
}

// localIn is ip_local_deliver and ip6_input. IPv4 puts fragments together before the input hook, and IPv6 after it.
func (s stack) localIn(b *skb, in *model.Interface) {
	at := trace.Step{In: in}
	if (b.Dst.Is6() || s.reassemble(b, at)) && s.hook(b, b.Family(), model.Input, in, nil) && s.reassemble(b, at) {
		s.deliver(b, in)
	}
}

// routeInput routes a packet that has come in, and answers it as ip_error does if there is no way.
func (s stack) routeInput(b *skb, in *model.Interface) bool {
	step := s.lookupInput(b, in)
	if !s.Undumped || step.Cause != 0 {
		s.note(b, step)
	}
	if step.Cause == trace.NoRoute {
		switch b.way.Type {
		case 0:
			s.sendError(b, packet.NetUnreachable, 0)
		case model.Unreachable:
			if b.way.Route == nil {
				s.sendError(b, packet.NetUnreachable, 0)
			} else {
				s.sendError(b, packet.RouteUnreachable, 0)
			}
		case model.Prohibit:
			s.sendError(b, packet.Prohibited, 0)
		}
	}
	return step.Cause == 0
}

// lookupInput is ip_route_input_slow and ip6_route_input. It sets the packet's way and returns the step, which has a Cause on failure.
func (s stack) lookupInput(b *skb, in *model.Interface) trace.Step {
	step, key := trace.Step{Event: trace.Routed, In: in}, b.RouteKey(in.Name)
	fail := func(cause trace.Cause, at model.Span) trace.Step {
		step.Event, step.Cause, step.At = trace.Stopped, cause, at
		return step
	}
	if b.Dst.IsMulticast() || b.IsDiscovery() && b.Dst.IsLinkLocalUnicast() {
		b.way = way{Result: route.Result{Type: model.Multicast}, dev: s.Interface(route.Loopback)}
		return step
	}
	if b.Dst.IsLoopback() || b.Src.IsLoopback() {
		if allowed, at := s.routesLocalnet(in); !allowed || b.Dst.Is6() {
			return fail(trace.Localnet, at)
		}
	}
	key.UID = model.Value{}
	result := s.Router.Lookup(key)
	b.way = way{Result: result}
	step.Route, step.PolicyRule, step.At = result.Route, result.Rule, resultAt(result)
	local := result.Found() && result.Type != model.Unicast
	if !local && (result.Found() || b.Dst.Is4()) {
		if on, at := s.forwards(in, model.FamilyOf(b.Dst)); !on {
			return fail(trace.ForwardingOff, at)
		}
	}
	if !result.Found() {
		return fail(trace.NoRoute, step.At)
	}
	w, out := s.follow(result, key), (*model.Interface)(nil)
	if !local {
		out = w.dev
	}
	if cause, back, at := s.validate(key, in, out); cause != 0 {
		step.Route, step.PolicyRule = back.Route, back.Rule
		return fail(cause, at)
	}
	b.way, step.Out, step.Addr = w, out, w.hop
	return step
}

func resultAt(r route.Result) model.Span {
	switch {
	case r.Route != nil:
		return r.Route.At
	case r.Rule != nil:
		return r.Rule.At
	default:
		return model.Span{}
	}
}

// validate checks a packet's source. It returns the way back, and the line to blame: the policy rule that chose it, else the sysctl.
func (s stack) validate(key route.Key, in, out *model.Interface) (trace.Cause, route.Result, model.Span) {
	if s.Undumped && key.Dst.Is4() && key.Src == key.Dst {
		return trace.Martian, route.Result{}, model.Span{}
	} else if s.Undumped || key.Dst.Is6() {
		return 0, route.Result{}, model.Span{}
	}
	filter := s.conf(in, "rp_filter")
	v := route.Validation{RPFilter: filter.value}
	v.AcceptLocal, v.ValidMark = s.conf(in, "accept_local").value != 0, s.conf(in, "src_valid_mark").value != 0
	if strict := v; !filter.shown {
		strict.RPFilter = 1
		if fault, _ := s.Router.Validate(key, in, out, strict); fault == route.ReversePath {
			g := usual.RPFilter(s.Host.Host, in)
			v.RPFilter = slices.Index(g.Answers, s.trip.Path.Take(g))
		}
	}
	fault, back := s.Router.Validate(key, in, out, v)
	switch {
	case fault == 0:
		return 0, back, model.Span{}
	case fault == route.MartianSource:
		return trace.Martian, back, resultAt(back)
	case back.Rule != nil && back.Rule.Table != model.MainTable && back.Rule.At.Source != nil:
		return trace.RPFilter, back, back.Rule.At
	default:
		return trace.RPFilter, back, filter.at
	}
}

// forward is ip_forward and ip6_forward.
func (s stack) forward(b *skb, in *model.Interface) {
	switch mtu := s.wayMTU(b.way); {
	case b.Proxy.IsValid(), b.Delivery != netfilter.ToHost:
		s.note(b, trace.Step{Cause: trace.Stray, In: in})
	case b.TTL <= 1:
		s.note(b, trace.Step{Cause: trace.Expired, In: in})
		s.sendError(b, packet.TimeExceeded, 0)
	case s.Undumped:
		b.TTL--
		s.trip.Wire.Forward(s.trip, s.Host, b.Packet)
	case b.exceeds(mtu):
		s.tooBig(b, mtu)
	default:
		b.TTL--
		if s.hook(b, b.Family(), model.Forward, in, b.way.dev) {
			s.postroute(b, in)
		}
	}
}
