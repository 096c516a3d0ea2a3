package reach

import (
	"cmp"
	"maps"
	"slices"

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
	router := ""
	for _, e := range ends {
		if taken.join(e.addrs); e.self {
			unshown.join(e.addrs)
		} else if slices.ContainsFunc(ends, func(other *end) bool { return other.self && other.host != e.host }) {
			shown.join(e.addrs)
			router = cmp.Or(router, e.host)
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
	networks := q.networks()
	if q.everywhere {
		networks = append(networks, linkLocal())
	}
	for _, e := range networks {
		if e.label == model.Internet && from.label == model.Internet {
			continue
		}
		if from.name == "" { // throughHosts has what a host forwards in a family of which none shows an address
			maps.DeleteFunc(e.addrs, func(f model.Family, _ []model.Range) bool { return unshown[f] != nil && shown[f] == nil })
			e.of, e.pinned = cmp.Or(e.of, router), router != ""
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

// fromHosts returns the routes of what hosts send: to the networks, to each other and to themselves.
func (q *inquiry) fromHosts() (routes []route) {
	for _, h := range limited(q, q.sides[0].pastedHosts(), mostHosts, "hosts") {
		for _, from := range append([]*end{{label: h.Name, name: h.Name}}, q.asUsers(h.Name)...) {
			for _, to := range append(q.obviousCallees(from), loopbacks()...) {
				routes = append(routes, route{from: from, to: to})
			}
		}
	}
	return routes
}
