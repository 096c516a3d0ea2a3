package reach

import (
	"cmp"
	"maps"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool/cloud"
)

// hostCallees returns each host. An address that several have is called once.
func (q *inquiry) hostCallees() (ends []*end) {
	for _, s := range q.sides {
		for _, h := range limited(q, s.pastedHosts(), mostHosts, "hosts") {
			ends = merge(ends, s.callees(h)...)
		}
	}
	taken := addresses{}
	for _, e := range ends {
		if !e.self {
			e.except = addresses{}.join(taken)
			taken.join(e.addrs)
		}
	}
	for _, e := range ends {
		for _, f := range families {
			if next := standIns[f][0].Min.Addr(f); e.self && e.addrs[f] != nil && taken.has(next) {
				for taken.has(next) {
					next = next.Next()
				}
				e.addrs.addEach(next)
			}
		}
		if e.self {
			e.except = addresses{}.join(taken)
		}
	}
	return ends
}

// obviousCallees returns each host and what a cluster exposes, and for a sender that was named, the workloads and services.
// For such a sender, or if the inquiry looks everywhere, it has the networks too.
func (q *inquiry) obviousCallees(from *end) []*end {
	ends, taken, shown, unshown := q.hostCallees(), addresses{}, addresses{}, addresses{}
	for _, e := range ends {
		if taken.join(e.addrs); e.self {
			unshown.join(e.addrs)
		} else if slices.ContainsFunc(ends, func(other *end) bool { return other.self && other.host != e.host }) {
			shown.join(e.addrs)
		}
	}
	ends = slices.DeleteFunc(ends, func(e *end) bool { return e.self && from.name == e.host })
	if from.name == "" {
		ends = append(ends, q.exposed()...)
	} else {
		ends = slices.Concat(ends, q.workloadCallees(from.name, taken), q.serviceCallees(taken))
	}
	// Of groups alone, any address that is called from afar is taken for a member, and those are called by name.
	if from.name == "" && (!q.everywhere || slices.ContainsFunc(q.sides[0].Fabric.Hosts, cloud.IsAnyMember)) {
		return ends
	}
	for _, e := range q.networks() {
		if e.label == model.Internet && from.label == model.Internet {
			continue
		}
		if from.name == "" { // throughHosts has what a host forwards in a family of which none shows an address
			maps.DeleteFunc(e.addrs, func(f model.Family, _ []model.Range) bool { return unshown[f] != nil && shown[f] == nil })
		}
		e.except.join(taken).join(q.sourcePools())
		ends = append(ends, e)
	}
	return ends
}

// sourcePools returns those that SNAT picks from. No machine is there, and a hash would decide each flow to them.
func (q *inquiry) sourcePools() addresses {
	if q.pools != nil {
		return q.pools
	}
	q.pools = addresses{}
	for _, s := range q.sides {
		for _, h := range s.pastedHosts() {
			for t, r := range h.Rules {
				if n, _ := r.Action().(*model.NAT); n != nil && n.Kind == model.SNAT && !n.Prefix {
					if pool, _ := n.Addr.(model.Range); !pool.Single() {
						family := cmp.Or(n.Family, t.Family)
						q.pools[family] = append(q.pools[family], pool)
					}
				}
			}
		}
	}
	if len(q.pools) > 0 {
		q.omit("Flows to the addresses of an SNAT pool are left out, unless a host has them.")
	}
	return q.pools
}

// unnamed stands for a second interface that no rule names.
const unnamed = "other0"

// throughHosts returns the routes from each interface to each, for a host that is known by its rules alone.
func (q *inquiry) throughHosts(from *end) (routes []route) {
	for _, callee := range q.hostCallees() {
		if h := q.sides[0].host(callee.host); !callee.self || from.name != "" || h != nil && cloud.IsInstance(h) {
			continue
		}
		own := addresses{}.addEach(q.sides[0].allAddresses(callee.host)...)
		takesAnyAddress := hasProvisionalUplink(q.sides[0].host(callee.host))
		for _, in := range q.waysIn(from, callee.host) {
			in.except = addresses{}.join(in.except).join(own).join(callee.addrs)
			outs := q.interfaces(callee.host, q.scope.Out)
			if in.device == model.AnotherInterface && q.scope.Out == "" {
				second := q.interfaces(callee.host, unnamed)[0]
				second.label, outs = "another interface", append(outs, second)
			}
			for _, out := range outs {
				if out.except.join(callee.addrs).join(own).join(q.sourcePools()); out.device == model.AnotherInterface && in.device == out.device {
					continue
				}
				if out.past, out.beyond = callee.host, takesAnyAddress; out.label != outside {
					out.label = "behind " + out.label
				}
				if q.hasSeveralHosts() {
					out.label += " of " + callee.host
				}
				if takesAnyAddress {
					q.keepToRoutes(callee.host, out)
				}
				for _, f := range families {
					if callee.addrs[f] == nil {
						delete(out.addrs, f)
					}
				}
				routes = append(routes, route{from: in, to: out})
			}
		}
	}
	return routes
}

// hasProvisionalUplink reports whether a host, which may be nil, takes any address that is called there for its own.
func hasProvisionalUplink(h *model.Host) bool {
	return h != nil && slices.ContainsFunc(h.Interfaces, func(dev *model.Interface) bool { return dev.Provisional })
}

// keepToRoutes narrows a way out of a host that has IPv4 routes, though its uplink's address is made up, to what they lead there.
func (q *inquiry) keepToRoutes(host string, out *end) {
	const widest = 8 // a VPN's halves of the default route are as good as that
	own, others, isDefault := addresses{}, addresses{}, false
	for _, s := range q.sides {
		for _, r := range s.routesOf(host) {
			if r.Type != model.Unicast || !r.Dst.Addr().Is4() || len(r.NextHops) == 0 {
				continue
			}
			switch name := r.NextHops[0].Device; {
			case r.Dst.Bits() < widest:
				isDefault = isDefault || name == out.device || name == complete.UnnamedUplink && s.host(host).Interface(out.device) == nil
			case name == out.device:
				own.add(r.Dst)
			default:
				others.add(r.Dst)
			}
		}
	}
	switch {
	case out.guests:
	case isDefault && len(own) == 0:
		out.except.join(others)
	case !isDefault:
		out.addrs[model.IPv4] = own[model.IPv4]
	}
}

// fromHosts returns the routes of what hosts send: to the networks, to each other and to themselves.
func (q *inquiry) fromHosts() (routes []route) {
	loopback := &end{label: "localhost", addrs: known("127.0.0.1", "::1")}
	for _, h := range limited(q, q.sides[0].pastedHosts(), mostHosts, "hosts") {
		from := &end{label: h.Name, name: h.Name}
		for _, to := range append(q.obviousCallees(from), loopback) {
			routes = append(routes, route{from: from, to: to})
		}
	}
	return routes
}
