package reach

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
)

// between returns the addresses of a route in one family.
func (q *inquiry) between(a *fabric.Atlas, r route) flowset.Set {
	// Most made-up addresses are of IPv4 alone, and a name calls a name in IPv4.
	if inAnyFamily := r.to.name == "" || (r.to.container || r.to.dualStack) && r.from.name == ""; !inAnyFamily && a.Family != model.IPv4 {
		return flowset.None
	}
	of := func(e *end, f flowset.Field) flowset.Set {
		if e.name != "" {
			return a.Exactly(f, model.Value{})
		}
		// A trace reads an IPv4-mapped address as one of IPv4.
		mapped := addresses{}.add(netip.MustParsePrefix("::ffff:0:0/96"))
		return a.Drop(e.addrs.flows(a.Store, f), mapped.join(e.except).flows(a.Store, f))
	}
	flows := a.Keep(of(r.from, flowset.Src), a.First([]flowset.Set{of(r.to, flowset.Dst), q.perhapsOwn(a, r.to), q.gateways(a, r)}))
	if q.scope.From == "" && r.from.name == "" && r.to.host != "" {
		// What a host sends to itself does not come from a network.
		own := addresses{}.join(r.to.addrs).addEach(q.sides[0].allAddresses(r.to.host)...)
		flows = a.Drop(flows, own.flows(a.Store, flowset.Src))
	}
	if r.to.self && r.from.name == "" {
		flows = a.Drop(flows, standIns.flows(a.Store, flowset.Src))
	}
	if q.scope.To == "" && r.from.label == model.Internet && !r.to.self {
		flows = a.Drop(flows, q.sides[0].inward(r.to.host).flows(a.Store, flowset.Dst))
	}
	return flows
}

// gateways returns the flows to those of a host's inner addresses that an origin calls: a bridge's own, or all from a container or a host.
func (q *inquiry) gateways(a *fabric.Atlas, r route) flowset.Set {
	inner := r.to.inner[a.Family]
	if len(inner) == 0 {
		return flowset.None
	}
	if r.from.guests && q.scope.From == "" {
		if cmp.Or(r.from.of, r.to.host) != r.to.host {
			return flowset.None
		}
		return a.Keep(a.Ranges(flowset.Dst, inner), r.from.addrs.flows(a.Store, flowset.Dst))
	}
	if r.from.name == "" && (q.scope.From == "" || q.scope.To != "" || !r.from.addrs.meet(q.sides[0].guestSubnets())) {
		return flowset.None
	}
	// One that several hosts have leads to whichever is nearest.
	isShared := func(own model.Range) bool {
		return r.from.name != r.to.host && len(q.sides[0].Fabric.Owners(own.Min.Addr(a.Family))) > 1
	}
	return a.Ranges(flowset.Dst, slices.DeleteFunc(slices.Clone(inner[:min(len(inner), mostNetworks)]), isShared))
}

// perhapsOwn returns the flows to those of a callee's mayOwn that a host can have.
func (q *inquiry) perhapsOwn(a *fabric.Atlas, to *end) flowset.Set {
	if len(to.mayOwn[a.Family]) == 0 || q.atLikelyAddresses || q.scope.Self != "" {
		return flowset.None
	}
	others := addresses{}.join(to.except)
	for _, s := range q.sides {
		others.join(s.guestsOf(s.host(to.host), a.Family)).add(slices.Collect(maps.Keys(s.Fabric.World.MadeUp))...)
	}
	possible := a.Drop(public().join(private()).flows(a.Store, flowset.Dst), others.flows(a.Store, flowset.Dst))
	return a.Keep(to.mayOwn.flows(a.Store, flowset.Dst), possible)
}

// inward returns a host's private addresses that are on no uplink. Nothing on the Internet leads to them.
func (n *Network) inward(host string) addresses {
	inner := addresses{}
	for _, addr := range n.allAddresses(host) {
		uplinks := n.Fabric.Wiring.UplinksFor(addr)
		isOuter := slices.ContainsFunc(uplinks, func(up wiring.Site) bool { return up.Egress.Has(addr) })
		if wiring.IsPrivate(addr) && len(uplinks) > 0 && !isOuter {
			inner.addEach(addr)
		}
	}
	return inner
}
