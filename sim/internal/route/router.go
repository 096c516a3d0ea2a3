// Package route is a host's routing decisions: policy rules, tables, source addresses and source validation.
package route

import (
	"cmp"
	"iter"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// A Router answers lookups in one host's tables. It keeps no state, so traces may share it.
type Router struct {
	host   *model.Host
	rules  map[model.Family][]model.PolicyRule
	tables map[tableID]*table
	order  []tableID
}

type tableID struct {
	family model.Family
	name   string
}

// A table finds routes by trying each prefix length that it holds, the longest first.
type table struct {
	routes  map[netip.Prefix][]*model.Route // by rising metric
	lengths []int
}

// New indexes the routes of a host whose derived routes have been filled in.
func New(h *model.Host) *Router {
	r := &Router{host: h, rules: map[model.Family][]model.PolicyRule{}, tables: map[tableID]*table{}}
	for _, rule := range h.PolicyRules {
		r.rules[rule.Family] = append(r.rules[rule.Family], rule)
	}
	for _, f := range []model.Family{model.IPv4, model.IPv6} {
		if len(r.rules[f]) == 0 {
			r.rules[f] = model.DefaultPolicyRules(f)
		}
		slices.SortStableFunc(r.rules[f], func(a, b model.PolicyRule) int { return cmp.Compare(a.Priority, b.Priority) })
	}
	for i := range h.Routes {
		r.add(&h.Routes[i])
	}
	for _, t := range r.tables {
		slices.SortFunc(t.lengths, func(a, b int) int { return b - a })
	}
	return r
}

func (r *Router) add(route *model.Route) {
	id := tableID{model.FamilyOf(route.Dst.Addr()), route.Table}
	t := r.tables[id]
	if t == nil {
		t = &table{routes: map[netip.Prefix][]*model.Route{}}
		r.tables[id], r.order = t, append(r.order, id)
	}
	dst := route.Dst.Masked()
	same := t.routes[dst]
	at := len(same)
	for at > 0 && same[at-1].Metric > route.Metric {
		at--
	}
	t.routes[dst] = slices.Insert(same, at, route)
	if !slices.Contains(t.lengths, dst.Bits()) {
		t.lengths = append(t.lengths, dst.Bits())
	}
}

// covering yields the routes whose prefix holds addr, the best first.
func (t *table) covering(addr netip.Addr) iter.Seq[*model.Route] {
	return func(yield func(*model.Route) bool) {
		if t == nil {
			return
		}
		for _, bits := range t.lengths {
			prefix, _ := addr.Prefix(bits)
			for _, route := range t.routes[prefix] {
				if !yield(route) {
					return
				}
			}
		}
	}
}

// Covering returns the routes of every table whose prefix holds addr.
func (r *Router) Covering(addr netip.Addr) []*model.Route {
	var routes []*model.Route
	for _, id := range r.order {
		if id.family == model.FamilyOf(addr) {
			routes = slices.AppendSeq(routes, r.tables[id].covering(addr))
		}
	}
	return routes
}

// AddrType is inet_dev_addr_type: what the local table says of an address, on one interface if dev is not nil.
func (r *Router) AddrType(addr netip.Addr, dev *model.Interface) model.RouteType {
	switch {
	case addr.IsMulticast():
		return model.Multicast
	case addr.Is4() && (addr.IsUnspecified() || addr.As4() == [4]byte{255, 255, 255, 255}):
		return model.Broadcast
	}
	for route := range r.tables[tableID{model.FamilyOf(addr), model.LocalTable}].covering(addr) {
		if dev == nil || uses(route, dev.Name) {
			return route.Type
		}
	}
	return model.Unicast
}

// IsLocal reports whether the host takes packets for addr as its own.
func (r *Router) IsLocal(addr netip.Addr) bool { return r.AddrType(addr, nil) == model.Local }

func uses(route *model.Route, device string) bool {
	return slices.ContainsFunc(route.NextHops, func(hop model.NextHop) bool { return hop.Device == device })
}
