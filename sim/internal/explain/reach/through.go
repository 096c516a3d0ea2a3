package reach

import (
	"maps"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool/cloud"
)

// unnamed stands for a second interface that no rule names.
const unnamed = "other0"

// throughHosts returns the routes from each interface to each, for a host that is known by its rules alone.
func (q *inquiry) throughHosts(from *end) (routes []route) {
	for _, callee := range q.hostCallees() {
		if h := q.sides[0].host(callee.host); !callee.self || from.name != "" || h != nil && cloud.IsInstance(h) {
			continue
		}
		own := addresses{}.addEach(q.sides[0].allAddresses(callee.host)...).join(callee.addrs)
		for _, in := range q.waysIn(from, callee.host) {
			in.except = addresses{}.join(in.except).join(own)
			for _, out := range q.waysOut(in, callee) {
				out.except.join(own).join(q.sourcePools())
				out.past, out.beyond = callee.host, hasProvisionalUplink(q.sides[0].host(callee.host))
				maps.DeleteFunc(out.addrs, func(f model.Family, _ []model.Range) bool { return callee.addrs[f] == nil })
				routes = append(routes, route{from: in, to: out})
			}
		}
	}
	return routes
}

// waysOut returns where a host that is known by its rules alone may forward what comes in by one interface.
func (q *inquiry) waysOut(in, host *end) []*end {
	outs := q.interfaces(host.host, q.scope.Out)
	for _, out := range outs {
		if out.device == model.AnotherInterface && in.device == out.device {
			out.label, out.device = "another interface", unnamed
		}
		if out.label != outside {
			out.label = "behind " + out.label
		}
		if q.hasSeveralHosts() {
			out.label += " of " + host.host
		}
		if hasProvisionalUplink(q.sides[0].host(host.host)) {
			q.keepToRoutes(host.host, out)
		}
	}
	if in.guests && q.scope.Out == "" {
		local := linkLocal()
		local.device, outs = model.AnotherInterface, append(outs, local)
	}
	return outs
}

// hasProvisionalUplink reports whether a host, which may be nil, takes any address that is called there for its own.
func hasProvisionalUplink(h *model.Host) bool {
	return h != nil && slices.ContainsFunc(h.Interfaces, func(dev *model.Interface) bool { return dev.Provisional })
}

// keepToRoutes narrows a way out of a host that has IPv4 routes, though its uplink's address is made up, to what they lead there.
func (q *inquiry) keepToRoutes(host string, out *end) {
	own, others, isDefault := addresses{}, addresses{}, false
	for _, s := range q.sides {
		for _, r := range s.routesOf(host) {
			if r.Type != model.Unicast || !r.Dst.Addr().Is4() || len(r.NextHops) == 0 || r.Dst.Addr().IsLinkLocalUnicast() {
				continue
			}
			switch name := r.NextHops[0].Device; {
			case !leadsToNetwork(r):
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
