package complete

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/implied"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
)

// What a host without addresses is to a flow: the answers to a choice.OwnAddress question.
const (
	Destination = "destination"
	Router      = "router"
	Source      = "source"
)

// role decides whether the host is the flow's destination, its source, or a router between them. It asks only if the paste allows several.
func (pl *placer) role(sends bool, owned func(netip.Addr) bool) string {
	switch {
	case sends, pl.Self.IsValid() && pl.Self == pl.From:
		return Source
	case pl.Self.IsValid() && pl.Self == pl.To:
		return Destination
	case pl.Self.IsValid(), pl.In != "" && pl.Out != "":
		return Router
	}
	mayBeSource := pl.In == "" && pl.From.IsValid() && !owned(pl.From)
	mayBeDestination := pl.Out == "" && !owned(pl.To)
	roles := slices.DeleteFunc(pl.likelyRoles(), func(role string) bool {
		return role == Source && !mayBeSource || role == Destination && !mayBeDestination
	})
	q := choice.Question{Kind: choice.OwnAddress, Host: pl.host.Name, Answers: []string{Destination, Router, Source}}
	if _, stated := pl.path.Stated(q); stated || len(roles) < 2 {
		g := model.Guess{Question: q, Answer: append(roles, Router)[0]}
		isProven := slices.Contains(pl.clues.own, pl.To) || usualSubnet(pl.To).Contains(pl.From)
		if g.Answer == Destination && pl.clues.isRouter() && !isProven {
			g.Doubt = fmt.Sprintf("%s also routes, and is only taken to own %s", pl.host.Name, pl.To)
		}
		return pl.path.Take(g)
	}
	q.Answers = roles
	return pl.path.Ask(q)
}

// likelyRoles returns what the host may be to the flow, by its routes and rules, the likeliest first.
func (pl *placer) likelyRoles() []string {
	c := pl.clues
	guests, _ := c.subnetOf(pl.To)
	pl.surveyRoles(guests)
	isGuestsGateway := ifname.ForGuests(guests.device) && guests.prefix.Addr().Next() == pl.To
	routesOn := pl.hasRoutes() && !pl.onLink(pl.To)
	toInternet := wiring.IsPublic(pl.To) && !wiring.IsPublic(pl.From)
	neighbour, _ := neighbourOf(pl.others, pl.To)
	onSendersLink := neighbour != nil && (neighbour.Name == pl.Sender || neighbour.Owner(pl.From) != nil)
	standsForInstance := pl.host.StandIn.Source != nil && pl.host.Cloud.Filter != nil && len(pl.host.Tables) == 0
	switch {
	case slices.Contains(c.own, pl.To), isGuestsGateway, onSendersLink, standsForInstance:
		return []string{Destination}
	case slices.Contains(c.own, pl.From):
		return []string{Source}
	case routesOn && pl.onLink(pl.From) && !c.isInside(pl.From):
		return []string{Source, Router}
	case routesOn && wiring.IsPublic(pl.To) && wiring.IsPublic(pl.From) && !pl.onLink(pl.From):
		return []string{Destination} // by its cloud address, as no router is on the way from outside to outside
	case routesOn, ifname.ForGuests(guests.device), slices.Contains(c.inside, model.Only(pl.To)):
		return []string{Router}
	case toInternet && (c.isInside(pl.From) || c.uplink.device != "" && c.isRouter()):
		return []string{Router}
	case toInternet && (c.isRouter() || c.uplink.device != ""):
		return []string{Router, Source}
	case toInternet:
		return []string{Source, Router, Destination}
	case c.forwards(pl.To) && !pl.areNeighbours():
		return []string{Router, Destination}
	case c.isRouter() && (!wiring.IsPublic(pl.To) || pl.To.Is6() && len(c.forwardsTo) == 0) && !pl.areNeighbours():
		return []string{Destination, Router}
	default:
		return []string{Destination}
	}
}

// surveyRoles has a survey defer the flows whose addresses likelyRoles would tell from those of its example.
func (pl *placer) surveyRoles(guests subnet) {
	if !pl.path.Surveying() {
		return
	}
	var own, forwarded []netip.Prefix
	for _, addr := range append(slices.Clip(pl.clues.own), guests.prefix.Addr().Next()) {
		own = append(own, model.Only(addr))
	}
	for _, p := range pl.clues.inside {
		if p.IsSingleIP() {
			forwarded = append(forwarded, p)
		}
	}
	pl.path.Locates(pl.From, own[:len(own)-1])
	pl.path.Locates(pl.From, pl.clues.inside)
	for _, prefixes := range [][]netip.Prefix{own, forwarded, pl.clues.forwardsTo} {
		pl.path.Locates(pl.To, prefixes)
	}
}

// areNeighbours reports whether the flow's ends would share a subnet of the usual size, so that no router stands between them.
func (pl *placer) areNeighbours() bool {
	return pl.From.IsValid() && pl.path.Near(pl.From, pl.To, UsualSubnetBits(pl.family))
}

// UsualSubnetBits returns the length of such a subnet's prefix.
func UsualSubnetBits(f model.Family) int {
	if f == model.IPv6 {
		return 64
	}
	return 24
}

func usualSubnet(addr netip.Addr) netip.Prefix {
	return netip.PrefixFrom(addr, UsualSubnetBits(model.FamilyOf(addr)))
}

func (pl *placer) hasRoutes() bool {
	return slices.ContainsFunc(pl.host.Routes, func(r *model.Route) bool {
		ofFamily := model.FamilyOf(r.Dst.Addr()) == pl.family && !r.Dst.Addr().IsLinkLocalUnicast()
		return ofFamily && r.Type == model.Unicast && r.Table == model.MainTable
	})
}

// onLink reports whether a pasted route puts an address on one of the host's links, other than as a gateway.
func (pl *placer) onLink(addr netip.Addr) bool {
	found := false
	for _, r := range pl.host.Routes {
		for _, hop := range r.NextHops {
			if hop.Via == addr {
				return false
			}
			isSubnet := r.Type == model.Unicast && !hop.Via.IsValid() && !r.Dst.IsSingleIP()
			found = found || isSubnet && r.Dst.Contains(addr)
		}
	}
	return found
}

// sendersGateway returns the gateway by which a dumped sender reaches the destination, if no dumped host owns it.
func sendersGateway(hosts []*model.Host, hints Hints) netip.Prefix {
	for _, h := range hosts {
		if h.Name != hints.Sender && (hints.Sender != "" || h.Owner(hints.From) == nil) {
			continue
		}
		found := route.New(h).Lookup(route.Key{Tuple: model.Tuple{Src: hints.From, Dst: hints.To}, In: route.Loopback})
		if found.Type != model.Unicast {
			break
		}
		hop := found.Route.NextHops[0]
		isDumped := slices.ContainsFunc(hosts, func(other *model.Host) bool { return other.Owner(hop.Via) != nil })
		for _, a := range h.Interface(hop.Device).Addrs {
			if !isDumped && a.Subnet().Contains(hop.Via) {
				return netip.PrefixFrom(hop.Via, a.Subnet().Bits())
			}
		}
	}
	return netip.Prefix{}
}

// becomeGateway puts a sketched router where the sender's routes expect one.
func (pl *placer) becomeGateway() {
	subnet, name, candidates := pl.gateway.Masked(), pl.In, []string(nil)
	if known, ok := pl.clues.subnetOf(pl.gateway.Addr()); ok && name == "" {
		name = known.device
	} else if name == "" {
		name, candidates = "to "+subnet.String(), pl.candidatesFor(subnet.Addr())
	}
	why := fmt.Sprintf("%s's addresses were not pasted; it is taken to be the sender's gateway, %s.", pl.host.Name, pl.gateway.Addr())
	at := model.Inferred.Because("own address", why)
	pl.relied = append(pl.relied, at)
	pl.link(subnet, name, candidates, at)
	implied.AddAddress(pl.host, pl.host.Interface(name), model.Address{At: at, Prefix: pl.gateway})
}
