package nettools

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/names"
	"github.com/whydrop/whydrop/sim/internal/read/dump/rtnl"
)

const routeColumns = "Genmask Flags Flag Metric Met Ref Re Use Iface If MSS Window irtt"

func printsRoutes(command []string) bool {
	if args, ok := listing.Args(command, "route"); ok {
		return len(listing.ParseOptions(args, "A").Operands) == 0
	}
	args, ok := listing.Args(command, "netstat")
	return ok && listing.ParseOptions(args, "A").Has("r route")
}

// A routeRow is a line of `route` or `netstat -r`.
type routeRow struct {
	family  model.Family
	heading bool
	// hasMetric is carried down from the heading. netstat -r has no such column.
	hasMetric    bool
	dst, gateway string // addresses or names
	length       int
	flags        string
	metric       uint32
	device       string
}

func routeGrammar(w *listing.Words, above *routeRow) (r routeRow, ok bool) {
	switch {
	case w.Heading("Kernel IP routing table", ""), w.Heading("Destination Gateway Genmask", routeColumns):
		return routeRow{heading: true, family: model.IPv4, hasMetric: strings.Contains(w.Text, "Metric")}, true
	case w.Heading("Kernel IPv6 routing table", ""), w.Heading("Destination Next Hop", routeColumns):
		return routeRow{heading: true, family: model.IPv6}, true
	case (above == nil || above.heading) && w.ForeignHeading(): // whose family the rows tell
		return routeRow{heading: true, hasMetric: !strings.Contains(w.Text, "MSS")}, true
	}
	r.dst, r.gateway = w.Next(), w.Next()
	if length, isMask := listing.Netmask(w.Peek()); isMask {
		w.Next()
		r.family, r.length = model.IPv4, int(length)
		return r, r.readIPv4(w, above)
	}
	if above != nil && above.family == model.IPv4 { // a row cut short, or with a broken mask
		_, numbered := listing.Addr(r.dst)
		_, hasGateway := listing.Addr(r.gateway)
		w.Lacks("a netmask")
		return r, numbered && hasGateway
	}
	r.family = model.IPv6
	return r, r.readIPv6(w, above)
}

func isRouteFlags(word string) bool { return listing.Only(word, "UGHRDMAC!FNenaf") && len(word) < 8 }

func (r *routeRow) readIPv4(w *listing.Words, above *routeRow) bool {
	if r.flags = w.Next(); !isRouteFlags(r.flags) {
		w.Want("a route's flags")
		return above != nil
	}
	first := w.Next()
	if first != "-" && !listing.Digits(first) {
		w.Want("a number")
	}
	// Without a heading, the first number is a metric or an MSS, and an MSS is nearly always 0.
	if r.hasMetric = above == nil || above.hasMetric; r.hasMetric {
		r.metric, _ = listing.Uint(first, 32)
	}
	for range 2 {
		if !w.Take("-") {
			w.Count()
		}
	}
	if !w.Take("-") && !w.Take("*") {
		r.device = w.Device()
	}
	for n := 0; w.More(); n++ { // -ee adds three columns
		if word := w.Next(); word != "-" && !listing.Digits(word) || !w.Clean() || n == 0 && !w.More() || n >= 3 {
			w.Stray()
		}
	}
	return true
}

func (r *routeRow) readIPv6(w *listing.Words, above *routeRow) bool {
	dst, length, _ := strings.Cut(r.dst, "/")
	bits, sized := listing.Uint(length, 8)
	opensAsIPv4 := above == nil && !strings.Contains(dst, ":")
	if r.flags = w.Next(); !sized || bits > 128 || !isRouteFlags(r.flags) || opensAsIPv4 {
		return false
	}
	r.dst, r.length, r.hasMetric = strings.Trim(dst, "[]"), int(bits), true
	if r.gateway = strings.Trim(r.gateway, "[]"); w.Take("-1") {
		r.metric = math.MaxUint32
	} else {
		r.metric = w.Uint(32)
	}
	if w.Count(); listing.Digits(w.Peek()) { // Ref and Use run together when they are large
		w.Next()
	}
	r.device = w.Device()
	w.Only("")
	return true
}

func (r *routeRow) destination() (netip.Prefix, bool) {
	addr, ok := names.Addr(r.dst, r.family)
	if r.family == model.IPv6 && addr.Is4() { // route prints ::ffff:0:0/96 so
		addr = netip.AddrFrom16(addr.As16())
	}
	prefix := netip.PrefixFrom(addr, r.length)
	return prefix, ok && prefix.IsValid()
}

// route returns the route that the row shows, less any gateway that has a name.
func (r *routeRow) route(dst netip.Prefix, h *model.Host) model.Route {
	const nameWidth = 6 // with -ee
	route := model.Route{Table: model.MainTable, Type: model.Unicast, Dst: dst, Metric: r.metric}
	hop := model.NextHop{Device: fullName(h, r.device, nameWidth)}
	switch has := func(flag string) bool { return strings.Contains(r.flags, flag) }; {
	case has("!") && r.metric == math.MaxUint32: // ip6_null_entry, which ends each table and stands for no route
		route.Type = model.Throw
		return route
	case has("!"):
		route.Type = model.Unreachable
		return route
	case r.device == "":
		route.Type = model.Blackhole
		return route
	case has("G"):
		hop.Via, _ = listing.Addr(r.gateway)
	case r.family == model.IPv4:
		route.Scope = model.ScopeLink
	case dst.Addr().IsMulticast():
		route.Table, route.Type = model.LocalTable, model.Multicast
	case has("n") && dst.IsSingleIP(): // the IPv6 listing has every table in it
		if route.Table, route.Type = model.LocalTable, model.Local; dst.Addr() == netip.PrefixFrom(dst.Addr(), 64).Masked().Addr() {
			route.Type = model.Anycast
		}
	}
	route.NextHops = []model.NextHop{hop}
	return route
}

func readRoutes(l *listing.Listing[routeRow], into *dump.Target) {
	h := into.Host
	whole, spoilt := map[model.Family]bool{}, l.Partial
	var routes []*model.Route
	var named []int // the routes whose gateway has a name
	hasMetrics := true
	for _, row := range l.Rows {
		r := row.Value
		if r.heading {
			whole[r.family] = true
			continue
		}
		dst, ok := r.destination()
		if !ok {
			into.Warnf(row.At, "The address of %.60q is not shown, so this route is left out. Run the command with -n.", r.dst)
			spoilt = true
			continue
		}
		route := r.route(dst, h)
		if strings.Contains(r.flags, "G") && len(route.NextHops) > 0 && !route.NextHops[0].Via.IsValid() {
			named = append(named, len(routes))
		}
		route.At, route.Text = row.At, strings.Join(strings.Fields(row.Text), " ")
		routes, hasMetrics = append(routes, &route), hasMetrics && r.hasMetric
		if l.Command != nil {
			whole[r.family] = true
		}
	}
	if spoilt = spoilt || len(routes) == 0 && l.Command == nil; len(whole) > 0 {
		keepDetails(h, routes, hasMetrics)
	}
	guessGateways(routes, named, into)
	rtnl.MergeRoutes(h, routes, !spoilt && len(whole) > 0, func(r *model.Route) bool {
		return whole[rtnl.Family(r)] && r.Table == model.MainTable
	})
	for family := range whole {
		if !spoilt && family != 0 {
			h.Shown |= model.ShownRoutes4.Of(family)
		}
	}
	if len(l.Block.Sought) == 0 || l.Damaged() || len(routes) < len(l.Rows) {
		return
	}
	if o := listing.ParseOptions(l.Command, ""); o.Other("r route n numeric e v 4") == "" {
		for _, text := range l.Block.Sought {
			h.Shown |= soughtRoutes(text, o.Has("n numeric"))
		}
	}
}

// soughtRoutes returns the routes that a grep for a text finds all of, or zero. Only without -n is a route called "default".
func soughtRoutes(text string, numeric bool) model.Shown {
	text = strings.ReplaceAll(strings.TrimSpace(text), `\.`, ".")
	switch start := strings.TrimPrefix(text, "^"); {
	case text == "UG":
		return model.ShownGateways4
	case numeric && start == "0.0.0.0", !numeric && start == "default":
		return model.ShownDefault4
	}
	return 0
}

// keepDetails puts in place of each route the host's own copy, if it has one, since `ip route` shows more of a route than route does.
func keepDetails(h *model.Host, routes []*model.Route, hasMetrics bool) {
	type key struct {
		table, device string
		dst           netip.Prefix
		metric        uint32
	}
	keyOf := func(r *model.Route) key {
		k := key{table: r.Table, dst: r.Dst}
		if hasMetrics {
			k.metric = r.Metric
		}
		if len(r.NextHops) > 0 {
			k.device = r.NextHops[0].Device
		}
		return k
	}
	known := map[key]*model.Route{}
	for _, r := range slices.Backward(h.Routes) {
		known[keyOf(r)] = r
	}
	for _, r := range routes {
		if old := known[keyOf(r)]; old != nil &&
			(len(r.NextHops) == 0 || !r.NextHops[0].Via.IsValid() || r.NextHops[0].Via == old.NextHops[0].Via) {
			delete(known, keyOf(r))
			*r = *old
		}
	}
}

// guessGateways gives each gateway that has only a name the first free address on its link.
func guessGateways(routes []*model.Route, named []int, into *dump.Target) {
	type link struct {
		device string
		family model.Family
	}
	subnets := map[link]netip.Prefix{}
	for _, r := range slices.Backward(routes) {
		if r.Type == model.Unicast && len(r.NextHops) > 0 && r.Scope == model.ScopeLink {
			if key := (link{r.NextHops[0].Device, model.IPv4}); !subnets[key].IsValid() ||
				!r.Dst.Addr().IsLinkLocalUnicast() && !r.Dst.IsSingleIP() {
				subnets[key] = r.Dst
			}
		}
	}
	for _, i := range named {
		r := routes[i]
		hop := r.NextHops[0]
		if hop.Via.IsValid() {
			continue
		}
		fallback := map[model.Family]string{model.IPv4: "169.254.0.0/16", model.IPv6: "fe80::/64"}[rtnl.Family(r)]
		subnet := cmp.Or(subnets[link{hop.Device, rtnl.Family(r)}], netip.MustParsePrefix(fallback))
		if hop.Via = subnet.Addr(); !subnet.IsSingleIP() {
			hop.Via = hop.Via.Next()
		}
		if dev := into.Host.Interface(hop.Device); dev != nil && dev.Has(hop.Via) {
			hop.Via = hop.Via.Next()
		}
		r.NextHops = []model.NextHop{hop}
		into.Notef(r.At, "This gateway is shown by name, and is taken to be %s. Run the command with -n to see its address.", hop.Via)
	}
}
