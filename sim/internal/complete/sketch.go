package complete

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/implied"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
)

// giveAddresses makes up the least network that a host without addresses needs to take part in the flow.
func (pl *placer) giveAddresses(role string) {
	h, own := pl.host, pl.Self
	switch {
	case role == Destination:
		own = pl.To
	case role == Source && pl.From.IsValid():
		own = pl.From
	}
	sketched := !pl.hasRoutes()
	if sketched && role != Router && pl.sketchBeside(own) {
		pl.addStandInAddresses()
		return
	}
	if sketched {
		pl.sketch(role)
	} else if lacksDefault(h, pl.family) {
		why := h.Name + "'s routes were pasted only in part, so it is taken to have a default route too."
		at := model.Assumed.Guessing("default route", model.Guess{
			Question: model.Question{Host: h.Name, Command: "ip route"}, Text: why,
			Doubt: "only some of " + h.Name + "'s routes were pasted",
		})
		pl.link(model.Everywhere(pl.family), "to other machines", pl.candidates(false), at)
	}
	router := route.New(h)
	toward := func(addr netip.Addr) *model.Interface {
		if found := router.Lookup(route.Key{Tuple: model.Tuple{Dst: addr}}); found.Type == model.Unicast {
			return h.Interface(found.Route.NextHops[0].Device)
		}
		return h.Interface(route.Loopback)
	}
	if own.IsValid() && !own.IsLoopback() {
		home := own
		if _, known := pl.clues.subnetOf(own); sketched && !known && role == Destination && pl.From.IsValid() {
			home = pl.From
		} else if sketched && !known {
			home = pl.To
		}
		pl.joinSubnet(toward(home), own)
	}
	pl.addStandInAddresses()
}

// spares are the addresses that stand in for a host's own, from the ranges for benchmarks.
var spares = map[model.Family]netip.Prefix{
	model.IPv4: netip.MustParsePrefix("198.18.0.0/24"), model.IPv6: netip.MustParsePrefix("2001:2::/64"),
}

// Spares returns those ranges.
func Spares() []netip.Prefix { return []netip.Prefix{spares[model.IPv4], spares[model.IPv6]} }

// IsSpare reports whether an address is one that may stand in for a host's own.
func IsSpare(addr netip.Addr) bool { return spares[model.FamilyOf(addr)].Contains(addr) }

// addStandInAddresses gives each link an address, for masquerading and for ICMP errors.
func (pl *placer) addStandInAddresses() {
	h, spare := pl.host, spares[pl.family].Addr()
	// Connected routes go first, so that a link gets an address on its subnet where that is known.
	routes := slices.DeleteFunc(slices.Clone(h.Routes), func(r *model.Route) bool {
		return r.Type != model.Unicast || model.FamilyOf(r.Dst.Addr()) != pl.family || r.Dst.Addr().IsLinkLocalUnicast()
	})
	slices.SortStableFunc(routes, func(a, b *model.Route) int { return a.NextHops[0].Via.BitLen() - b.NextHops[0].Via.BitLen() })
	for _, r := range routes {
		dev := h.Interface(r.NextHops[0].Device)
		if dev == nil || globalAddress(dev, pl.family).Prefix.IsValid() {
			continue
		}
		for spare = spare.Next(); spare == pl.From || spare == pl.To; {
			spare = spare.Next()
		}
		addr := spare
		if !r.NextHops[0].Via.IsValid() && r.Dst.Bits() > 0 && r.Dst.Bits() < r.Dst.Addr().BitLen()-1 {
			addr = pl.freeAddress(r.Dst)
		}
		why := fmt.Sprintf("%s's addresses were not pasted; %s stands in for its own on %s.", h.Name, addr, describe(dev))
		implied.AddAddress(h, dev, model.Address{At: model.Assumed.Because("own address", why), Prefix: model.Only(addr)})
	}
}

// freeAddress returns the first address of a subnet that is neither an end of the flow nor a gateway.
func (pl *placer) freeAddress(p netip.Prefix) netip.Addr {
	addr := p.Masked().Addr().Next()
	isGateway := func(r *model.Route) bool { return goesVia(r, addr) }
	for addr == pl.From || addr == pl.To || slices.ContainsFunc(pl.host.Routes, isGateway) {
		addr = addr.Next()
	}
	return addr
}

func describe(dev *model.Interface) string {
	if dev.Candidates != nil {
		return "the interface " + dev.Name
	}
	return dev.Name
}

// sketch draws the links and routes of a host of which only the rules are known.
func (pl *placer) sketch(role string) {
	h, c := pl.host, pl.clues
	pl.linkSubnets()
	if h.Shown.Has(model.ShownDefault4.Of(pl.family)) && role == Source && wiring.IsPublic(pl.To) {
		pl.link(usualSubnet(spares[pl.family].Addr()), "to its neighbours", pl.candidates(false), model.Span{})
		return // it has no default route, or hasRoutes would hold
	}
	if dev := soleLease(h); dev != nil && pl.In == "" && pl.Out == "" {
		why := fmt.Sprintf("%s's configuration sets up only %s, so other machines are taken to lie behind it.", h.Name, dev.Name)
		pl.link(model.Everywhere(pl.family), dev.Name, nil, model.Inferred.Because("uplink", why))
		return
	}
	if role == Router && pl.gateway.IsValid() {
		pl.becomeGateway()
	} else if role != Source && pl.From.IsValid() {
		pl.linkTo(pl.From, pl.In)
	}
	if role != Destination && !pl.To.IsLoopback() {
		pl.linkTo(pl.To, pl.Out)
	}
	rest, others := model.Everywhere(pl.family), "to other machines"
	if c.uplink.device == "" {
		pl.link(rest, others, pl.candidates(true), model.Span{})
		return
	}
	pl.link(rest, c.uplink.device, nil, model.Inferred.Because("uplink", c.whyUplink(h)))
	for _, private := range []string{"10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"} {
		if p := netip.MustParsePrefix(private); model.FamilyOf(p.Addr()) == pl.family {
			pl.link(p, others, pl.candidates(true), model.Span{})
		}
	}
}

func (pl *placer) linkSubnets() {
	for _, s := range pl.clues.subnets {
		why := fmt.Sprintf("%s is taken to lie behind %s, as the rule at %s suggests.", s.prefix, s.device, s.at)
		pl.link(s.prefix, s.device, nil, model.Inferred.Because("subnet", why))
	}
}

// soleLease returns the interface that gets its address by DHCP, if there is just one.
func soleLease(h *model.Host) *model.Interface {
	leased := slices.DeleteFunc(slices.Clone(h.Interfaces), func(dev *model.Interface) bool { return dev.Lease.Source == nil })
	if len(leased) != 1 {
		return nil
	}
	return leased[0]
}

// linkTo gives an end of the flow the interface that the user named, or one whose name is a question, unless the rules place it.
func (pl *placer) linkTo(addr netip.Addr, stated string) {
	_, placed := pl.clues.subnetOf(addr)
	switch {
	case stated != "":
		pl.link(model.Only(addr), stated, nil, model.Span{})
	case !placed && (wiring.IsPrivate(addr) || pl.clues.uplink.device == ""):
		pl.link(model.Only(addr), "to "+addr.String(), pl.candidatesFor(addr), model.Span{})
	}
}

// candidatesFor lists the names of the interfaces that may lead to an address. The uplink of a router leads to no private one.
func (pl *placer) candidatesFor(addr netip.Addr) []string {
	names := pl.candidates(wiring.IsPrivate(addr))
	if wiring.IsPrivate(addr) && (len(pl.clues.cards()) > 1 || wiring.IsPublic(pl.To)) {
		return slices.DeleteFunc(names, func(name string) bool { return name == pl.clues.uplink.device })
	}
	return names
}

// candidates lists the names that an interface may have: those that rules mention, less those known to lead elsewhere.
func (pl *placer) candidates(private bool) []string {
	var names, guests []string
	for _, name := range pl.clues.names {
		switch placed := slices.ContainsFunc(pl.clues.subnets, func(s subnet) bool { return s.device == name }); {
		case !ifname.ForGuests(name):
			names = append(names, name)
		case private && !placed:
			guests = append(guests, name)
		}
	}
	if pl.host.Shown.Has(model.ShownLinks) && len(names) > 0 {
		return append(names, guests...)
	}
	return slices.Concat(names, []string{model.AnotherInterface}, guests)
}

func (pl *placer) link(dst netip.Prefix, name string, candidates []string, at model.Span) {
	if pl.host.Interface(name) == nil {
		dev := pl.host.EnsureInterface(name, model.Span{})
		dev.Candidates = candidates
		implied.Interface(pl.host, dev)
	}
	pl.addRoute(dst, model.NextHop{Device: name}, at)
}
