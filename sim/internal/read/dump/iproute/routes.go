package iproute

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/rtnl"
)

const allTables = "all"

func printsRoutes(command []string) bool {
	r := parseRequest(command)
	return r.program == "ip" && r.object == "route" && (r.verb == "show" || r.verb == "get")
}

// A routeView is the part of a host's routes that a listing shows.
type routeView struct {
	table  string
	family model.Family // zero is both
	whole  bool
	// selector is what `ip route show dev eth0 proto kernel` was asked for, and so leaves out of its rows.
	selector routeSpec
}

func viewOfCommand(r request) routeView {
	v := routeView{family: r.family, whole: true}
	for w := listing.NewWords(r.args); w.Peek() != ""; {
		key := w.Next()
		if listing.Abbreviated(key, "table") != "" && key != "to" || key == "vrf" { // a VRF's table goes by its name
			v.table = tableName(w.Next())
			continue
		}
		v.whole = false
		v.selector.readOption(key, w)
	}
	if v.table == "0" || v.table == "unspec" {
		v.table = allTables
	}
	if v.table = cmp.Or(v.table, model.MainTable); v.table != allTables {
		v.family = cmp.Or(v.family, model.IPv4)
	}
	return v
}

// viewOfRows judges a listing that has no command. It is whole if it has both a default route and a connected one.
func viewOfRows(fileName string, rows *routeRows) routeView {
	v := routeView{table: model.MainTable, family: familyInName(fileName)}
	words := nameWords(fileName)
	if i := slices.Index(words, "table"); i > 0 && i+1 < len(words) && slices.Contains(words[:i], "route") {
		v.table = tableName(words[i+1])
	}
	switch {
	case rows.has4 && rows.has6:
		v.family = 0
	case rows.has6:
		v.family = model.IPv6
	case rows.has4 || v.family == 0:
		v.family = model.IPv4
	}
	if rows.loopback && rows.connected && rows.listed[0].Table != model.LocalTable {
		v.table = allTables
	}
	v.whole = rows.connected && rows.hasDefault // the default route comes first, so a list without one may have lost its head
	return v
}

func (v routeView) covers(r *model.Route) bool {
	return (v.table == allTables || v.table == r.Table) && (v.family == 0 || v.family == rtnl.Family(r))
}

func (v routeView) shown(f model.Family) model.Shown {
	switch {
	case !v.whole || v.family != 0 && v.family != f:
		return 0
	case v.table == allTables:
		return model.ShownRoutes4.Of(f) | model.ShownAllRoutes4.Of(f)
	case v.table == model.MainTable:
		return model.ShownRoutes4.Of(f)
	}
	return 0
}

func readRoutes(b *dump.Block, command []string, into *dump.Target) {
	const mostAnswers = 64 // each goes through all routes, and an old kernel's cache has thousands that say the same
	request := parseRequest(command)
	view := viewOfCommand(request)
	rows := routeRows{selector: view.selector, listed: make([]listedRoute, 0, len(b.Lines)), hops: map[model.NextHop][]model.NextHop{}}
	l := listing.Stream(b, command, routeGrammar, into, func(row listing.Row[routeSpec]) { rows.add(&row, into) })
	rows.finishRoute()
	if command == nil {
		view = viewOfRows(b.Name, &rows)
	}
	// With more than a destination, a lookup also fails for a source or an interface that the host lacks.
	if rows.failed && len(request.args) == 1 {
		none := model.Everywhere(cmp.Or(familyAsked(request), model.IPv4))
		rtnl.MergeRoutes(into.Host, nil, true, func(r *model.Route) bool { return r.Dst == none && r.Table == model.MainTable })
		into.Host.Shown |= model.ShownDefault4.Of(familyAsked(request))
	} else if request.verb == "show" && !l.Damaged() {
		into.Host.Shown |= partAskedFor(request, view, l).Of(view.family)
	}
	view.whole = view.whole && !l.Partial && request.verb != "get"
	routes := make([]*model.Route, 0, len(rows.listed))
	family, has6, answers := cmp.Or(view.family, model.IPv4), false, 0
	for _, r := range rows.listed {
		family = cmp.Or(r.family, family) // IPv6 comes after IPv4
		if r.Table = cmp.Or(r.Table, view.defaultTable()); r.family == 0 {
			r.Dst = model.Everywhere(family)
		}
		switch {
		case r.answer || request.verb == "get":
			if answers++; answers <= mostAnswers {
				learnFromAnswer(into.Host, r.Route)
			}
		case len(r.NextHops) == 0 && !leadsNowhere(r.Type):
			into.Warnf(r.At, "This route has no next hop in the paste, so it is left out.%s", r.hopAdvice())
			view.whole, into.Cut = false, true
		default:
			routes, has6 = append(routes, r.Route), has6 || family == model.IPv6
		}
	}
	if view.whole && view.family == 0 && !has6 && hasIPv6(into.Host) { // BusyBox lists one family
		view.family = model.IPv4
	}
	rtnl.MergeRoutes(into.Host, routes, view.whole, view.covers)
	into.Host.Shown |= view.shown(model.IPv4) | view.shown(model.IPv6)
}

// partAskedFor returns the part of the main table that a narrowed listing would have all of, or zero.
func partAskedFor(r request, v routeView, l *listing.Listing[routeSpec]) model.Shown {
	switch {
	case !l.Partial && slices.Equal(r.args, []string{"default"}):
	case len(l.Block.Sought) == 0 || !v.whole || v.table != model.MainTable:
		return 0
	case slices.Equal(l.Block.Sought, []string{Via}):
		return model.ShownGateways4
	}
	return model.ShownDefault4
}

func familyAsked(r request) model.Family {
	if slices.ContainsFunc(r.args, func(word string) bool { return strings.Contains(word, ":") }) {
		return model.IPv6
	}
	return r.family
}

// hopAdvice says how to see the next hop that a route lacks. With nexthop_compat_mode off, a route names only its object.
func (r listedRoute) hopAdvice() string {
	if !r.byObject {
		return ""
	}
	return " `sysctl -w net.ipv4.nexthop_compat_mode=1` makes ip route print it."
}

func hasIPv6(h *model.Host) bool {
	return slices.ContainsFunc(h.Interfaces, func(dev *model.Interface) bool {
		return slices.ContainsFunc(dev.Addrs, func(a model.Address) bool { return a.Prefix.Addr().Is6() })
	})
}

// learnFromAnswer keeps what `ip route get` tells of the host's own addresses. The answer is not a route of any table.
func learnFromAnswer(h *model.Host, answer *model.Route) {
	own := answer.Src
	if answer.Type == model.Local {
		own = answer.Dst.Addr()
	}
	if !own.IsValid() || len(answer.NextHops) == 0 || h.Owner(own) != nil {
		return
	}
	match := -1
	for i, r := range h.Routes {
		if r.Src == own || r.Type == model.Local && r.Dst.Contains(own) {
			return
		}
		sameWay := len(r.NextHops) == 1 && r.NextHops[0].Device == answer.NextHops[0].Device && r.NextHops[0].Via == answer.NextHops[0].Via
		isLonger := match < 0 || r.Dst.Bits() > h.Routes[match].Dst.Bits()
		if sameWay && r.Type == model.Unicast && r.Dst.Contains(answer.Dst.Addr()) && isLonger {
			match = i
		}
	}
	if match >= 0 && !h.Routes[match].Src.IsValid() {
		h.EditRoute(match).Src = own
		return
	}
	h.Routes = append(h.Routes, &model.Route{
		At: answer.At, Text: answer.Text, Table: model.LocalTable, Type: model.Local, Scope: model.ScopeHost,
		Dst: netip.PrefixFrom(own, own.BitLen()), Src: own, NextHops: []model.NextHop{{Device: answer.NextHops[0].Device}},
	})
}

// defaultTable returns the table of the rows that name none.
func (v routeView) defaultTable() string {
	if v.table == allTables {
		return model.MainTable
	}
	return v.table
}
