package complete

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/implied"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
)

// mayBeTarget reports whether the host is to be put behind the router that is called,
// as that forwards ports to just one address which no host owns.
func (pl *placer) mayBeTarget(owned func(netip.Addr) bool) bool {
	if pl.Self.IsValid() || !pl.To.Is4() || slices.ContainsFunc(pl.host.Routes, isPasted) {
		return false
	}
	called := pl.others[max(0, slices.IndexFunc(pl.others, func(other *model.Host) bool { return other.Owner(pl.To) != nil }))]
	targets := slices.DeleteFunc(forwardedTo(called), owned)
	if len(targets) != 1 || called.Owner(pl.To) == nil {
		return false
	}
	router, subnet := neighbourOf(pl.others, targets[0])
	pl.build = func() { pl.becomeTarget(router, netip.PrefixFrom(targets[0], subnet.Bits())) }
	return router == called
}

func (pl *placer) becomeTarget(router *model.Host, target netip.Prefix) {
	why := fmt.Sprintf("%s's addresses were not pasted; it is taken to be %s, to which %s forwards, and to answer by way of it.",
		pl.host.Name, target.Addr(), router.Name)
	own := model.Address{At: model.Assumed.Because("own address", why), Prefix: target}
	dev := GiveUplink(pl.host, own)
	implied.Interface(pl.host, dev)
	for i, r := range pl.host.Routes {
		if r.Dst == model.Everywhere(pl.family) && !r.NextHops[0].Via.IsValid() {
			pl.host.EditRoute(i).NextHops = []model.NextHop{{Device: dev.Name, Via: addressIn(router, target)}}
		}
	}
	pl.host.Routes = append(pl.host.Routes, implied.KernelRoutes(dev, own, true)...)
}

// forwardedTo returns the addresses that a host's rules translate destinations to, or the first few if there are many.
func forwardedTo(h *model.Host) (targets []netip.Addr) {
	const enough = 8
	for _, r := range h.Rules {
		if to, ok := summary.Of(r).Target(); ok && to.Addr().Is4() && len(targets) < enough && !slices.Contains(targets, to.Addr()) {
			targets = append(targets, to.Addr())
		}
	}
	return targets
}

func isPasted(r *model.Route) bool { return r.Text != "" }

func addressIn(h *model.Host, subnet netip.Prefix) netip.Addr {
	for _, dev := range h.Interfaces {
		if own := globalAddress(dev, model.FamilyOf(subnet.Addr())).Prefix.Addr(); subnet.Contains(own) {
			return own
		}
	}
	return netip.Addr{}
}

// sketchBeside puts a host that is no router on the subnet of another host's card, if that holds its address, and reports whether it has.
// Its one link is there, so what comes from afar passes that host, or the gateway that both use.
func (pl *placer) sketchBeside(own netip.Addr) bool {
	neighbour, subnet := neighbourOf(pl.others, own)
	_, isPlaced := pl.clues.subnetOf(own)
	standsAlone := pl.Owner != "" && pl.In != "" // as it does for a question about all that comes in by an interface
	if neighbour == nil || isPlaced || standsAlone || pl.clues.isRouter() || pl.mayUseAnotherLink(neighbour, own) {
		return false
	}
	name, candidates := cmp.Or(pl.In, pl.Out), []string(nil)
	if dev := soleLease(pl.host); name == "" && dev != nil {
		name = dev.Name
	} else if name == "" {
		name, candidates = "to "+subnet.String(), pl.candidates(false)
	}
	why := fmt.Sprintf("%s is taken to be on %s's subnet %s, and to reach other machines as that does or by way of it.",
		pl.host.Name, neighbour.Name, subnet)
	at := model.Inferred.Because("subnet", why)
	pl.linkSubnets()
	pl.link(subnet, name, candidates, at)
	implied.AddAddress(pl.host, pl.host.Interface(name), model.Address{Prefix: netip.PrefixFrom(own, subnet.Bits())})
	rest := model.NextHop{Device: name}
	for _, r := range neighbour.Routes {
		isRoute := r.Type == model.Unicast && r.Table == model.MainTable && len(r.NextHops) > 0 && model.FamilyOf(r.Dst.Addr()) == pl.family
		if !isRoute || r.Dst == subnet || r.Dst.Addr().IsLinkLocalUnicast() || ifname.ForGuests(r.NextHops[0].Device) {
			continue
		}
		hop := model.NextHop{Device: name, Via: r.NextHops[0].Via}
		if card := neighbour.Interface(r.NextHops[0].Device); card == nil || !card.Has(addressIn(neighbour, subnet)) {
			hop.Via = addressIn(neighbour, subnet)
			rest = hop
		}
		pl.addRoute(r.Dst, hop, at)
	}
	if !slices.ContainsFunc(pl.host.Routes, func(r *model.Route) bool { return r.Dst == model.Everywhere(pl.family) }) {
		pl.addRoute(model.Everywhere(pl.family), rest, at)
	}
	return true
}

// mayUseAnotherLink reports whether the flow's other end may lie behind a tunnel or a second card, and not by way of a neighbour.
func (pl *placer) mayUseAnotherLink(neighbour *model.Host, own netip.Addr) bool {
	peer, stated := pl.From, cmp.Or(pl.In, pl.Out)
	if own != pl.To {
		peer = pl.To
	}
	isStranger := wiring.IsPrivate(peer) && !isAccountedFor([]*model.Host{neighbour}, peer)
	return ifname.IsVPN(stated) || isStranger && len(pl.clues.cards()) > 0
}

// joinSubnet gives the host an end's address, on the subnet of another host's card if that holds it, so that the two share a link.
func (pl *placer) joinSubnet(dev *model.Interface, own netip.Addr) {
	a := model.Address{Prefix: model.Only(own)}
	if _, subnet := neighbourOf(pl.others, own); subnet.IsValid() && dev.Name != route.Loopback {
		a.Prefix = netip.PrefixFrom(own, subnet.Bits())
	}
	implied.AddAddress(pl.host, dev, a)
}

// neighbourOf returns a host that has an address on the subnet of one of its cards, and that subnet.
func neighbourOf(hosts []*model.Host, addr netip.Addr) (*model.Host, netip.Prefix) {
	for _, h := range hosts {
		for _, card := range h.Interfaces {
			if a := globalAddress(card, model.FamilyOf(addr)); !leadsInward(card) && a.Prefix.IsValid() && a.Subnet().Contains(addr) {
				return h, a.Subnet()
			}
		}
	}
	return nil, netip.Prefix{}
}
