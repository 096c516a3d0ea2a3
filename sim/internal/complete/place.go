package complete

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
)

// Hints are a flow's ends, and what the user says of a host whose addresses are not in the paste.
type Hints struct {
	Sender   string // a host's name, if the flow names one
	From, To netip.Addr
	Self     netip.Addr
	Owner    string // the host that Self is of, where several lack an address
	In, Out  string
}

// place finds room in the flow for completed hosts whose addresses or routes were not pasted. It returns nil if all are placed already.
func (n *Network) place(p *choice.Path, hints Hints) *Placement {
	hosts, adopted := n.Hosts, false
	if with := adopt(hosts, hints); with != nil {
		hosts, adopted = with, true
	} else if leased := n.adoptLease(p, hints); leased != nil {
		return n.placements.of(plan{hints: hints}, func() ([]*model.Host, []model.Span) { return leased, nil })
	}
	placers, planned := n.decide(p, hosts, hints, adopted)
	if len(placers) == 0 && !adopted {
		return nil
	}
	return n.placements.of(planned, func() (placed []*model.Host, relied []model.Span) {
		placed = slices.Clone(hosts)
		for _, pl := range placers {
			pl.host = pl.host.Clone()
			pl.build()
			placed[pl.index], relied = pl.host, append(relied, pl.relied...)
		}
		return placed, relied
	})
}

// decide asks what is needed to place each host. Where one has adopted an end of the flow, the others get only default routes.
func (n *Network) decide(p *choice.Path, hosts []*model.Host, hints Hints, adopted bool) (placers []*placer, planned plan) {
	f := model.FamilyOf(hints.To)
	owned := func(addr netip.Addr) bool {
		return addr.IsLoopback() || slices.ContainsFunc(hosts, func(h *model.Host) bool { return h.Owner(addr) != nil })
	}
	// Only one host can take an end that nobody owns, and only if the flow has no better use for the paste.
	lacksSender := hints.Sender == "" && !owned(hints.From) && len(hosts) == 1
	passesThrough := hints.In != "" && hints.Out != ""
	vacant := !owned(hints.To) || lacksSender || passesThrough
	taker := likeliestTaker(hosts, hints)
	if planned.decisions = f.String(); adopted {
		planned.hints = hints
	}
	for i, h := range hosts {
		sends, decision := h.Name == hints.Sender, ""
		pl := &placer{path: p, Hints: hints, family: f, others: hosts, host: h, index: i}
		switch {
		case h != n.Hosts[i]:
			continue
		case !adopted && Addressless(h, f) && (sends || vacant && h == taker):
			pl.clues, pl.gateway = n.cluesOf(h, f), sendersGateway(hosts, hints)
			decision, planned.hints = pl.role(sends, owned), hints
			pl.build = func() { pl.giveAddresses(decision) }
		case !adopted && h == taker && pl.mayBeTarget(owned):
			planned.hints = hints
		case hasAddress(h, f) && lacksDefault(h, f):
			pl.clues = n.cluesOf(h, f)
			decision = pl.chooseUplink()
			pl.build = func() { pl.assumeDefault(decision) }
		default:
			continue
		}
		placers, planned.decisions = append(placers, pl), planned.decisions+"\n"+strconv.Itoa(i)+" "+decision
	}
	return placers, planned
}

// likeliestTaker returns the host without addresses that has most to say about a flow which it does not send, or nil.
func likeliestTaker(hosts []*model.Host, hints Hints) (taker *model.Host) {
	// Sockets alone say nothing of a flow that only passes by, as one to the Internet may.
	mayBeCalled := hints.Self == hints.To || !wiring.IsPublic(hints.To)
	most := -1
	for _, h := range hosts {
		listens := mayBeCalled && h.StandIn.Source == nil && len(h.Sockets)+len(h.Searched)+len(h.Unsimulated) > 0
		// A machine in a cloud that takes any IPv4 address which is called from outside does so in IPv6 too.
		takesAny := hints.Sender == "" && slices.ContainsFunc(h.Interfaces, isProvisional) && !isAccountedFor(hosts, hints.From)
		guarded := h.Cloud.Filter != nil && (hints.Self == hints.To || takesAny)
		hasSay := len(hosts) == 1 || len(h.Tables) > 0 || listens || guarded
		if hints.Owner != "" {
			hasSay = h.Name == hints.Owner
		}
		if !hasSay || h.Name == hints.Sender || !Addressless(h, model.FamilyOf(hints.To)) {
			continue
		}
		lines := len(h.Sockets)
		for range h.Rules {
			lines++
		}
		if lines > most {
			taker, most = h, lines
		}
	}
	return taker
}

// Addressless reports whether the paste shows no address of a completed host in a family, although it may have one.
func Addressless(h *model.Host, f model.Family) bool {
	return !hasAddress(h, f) && !h.Shown.Has(model.ShownAddrs4.Of(f))
}

func hasAddress(h *model.Host, f model.Family) bool {
	return slices.ContainsFunc(h.Interfaces, func(dev *model.Interface) bool { return globalAddress(dev, f).Prefix.IsValid() })
}

func globalAddress(dev *model.Interface, f model.Family) model.Address {
	for _, a := range dev.Addrs {
		if addr := a.Prefix.Addr(); model.FamilyOf(addr) == f && addr.IsGlobalUnicast() {
			return a
		}
	}
	return model.Address{}
}

func lacksDefault(h *model.Host, f model.Family) bool {
	return h.Shown&(model.ShownRoutes4|model.ShownAllRoutes4|model.ShownDefault4).Of(f) == 0 &&
		!slices.ContainsFunc(h.Routes, func(r *model.Route) bool { return r.Dst == model.Everywhere(f) && r.Table == model.MainTable })
}

// A placer decides about one host by way of the path. It then builds on a copy, with no path, as other traces share what it makes.
type placer struct {
	Hints
	path   *choice.Path
	host   *model.Host
	index  int // of the host among the others
	build  func()
	relied []model.Span
	family model.Family
	clues  *clues
	others []*model.Host
	// gateway is the address, with its subnet, of the router with no dump that a dumped sender hands the request to.
	gateway netip.Prefix
}

// chooseUplink returns the likeliest one of a host whose routes were not pasted, or "".
func (pl *placer) chooseUplink() string {
	h, masquerades := pl.host, pl.clues.uplink.device
	var names []string
	rank := func(dev *model.Interface) int {
		addr := globalAddress(dev, pl.family).Prefix.Addr()
		return model.Rank(dev.Name == pl.Out, dev.Name == masquerades, !ifname.ForGuests(dev.Name) && !dev.NoARP, !addr.IsPrivate())
	}
	var best *model.Interface
	for _, dev := range h.Interfaces {
		if dev.Down || dev.Kind == model.DummyLink || dev.Name == route.Loopback || !globalAddress(dev, pl.family).Prefix.IsValid() {
			continue
		}
		if !ifname.ForGuests(dev.Name) {
			names = append(names, dev.Name)
		}
		if best == nil || rank(dev) > rank(best) {
			best = dev
		}
	}
	if best == nil {
		return ""
	}
	if q := (choice.Question{Kind: choice.Uplink, Host: h.Name, Answers: names}); len(names) > 1 && pl.Out == "" {
		return pl.path.Assume(q, best.Name)
	}
	return best.Name
}

// assumeDefault gives the host a default route, by an uplink and that subnet's first address.
func (pl *placer) assumeDefault(uplink string) {
	h := pl.host
	best := h.Interface(uplink)
	if best == nil {
		return
	}
	own := globalAddress(best, pl.family)
	hop := model.NextHop{Device: best.Name, Via: usualGateway(own)}
	if own.Prefix.IsSingleIP() || best.Has(hop.Via) || best.NoARP {
		hop.Via = netip.Addr{}
	}
	at := model.Assumed.Because("default route", fmt.Sprintf(
		"%s's routes were not pasted, so it is taken to have those of its addresses and a default route by %s.", h.Name, best.Name))
	pl.addRoute(model.Everywhere(pl.family), hop, at)
}

func (pl *placer) addRoute(dst netip.Prefix, hop model.NextHop, at model.Span) {
	r := model.Route{At: at, Table: model.MainTable, Type: model.Unicast, Dst: dst, NextHops: []model.NextHop{hop}}
	pl.host.Routes = append(pl.host.Routes, &r)
}

func usualGateway(own model.Address) netip.Addr { return own.Subnet().Addr().Next() }
