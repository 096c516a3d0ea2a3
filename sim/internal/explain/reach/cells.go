package reach

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
)

// A cell is the flows of one protocol and family from an origin to a callee. The address of an end that is a name is zero.
type cell struct {
	*fabric.Atlas
	from, to *end
	proto    string
	flows    flowset.Set
	// sketched are flows that rows speak of, and regions do not: a trace takes any address that is called on a node port for a node,
	// which the networks of the obvious scope are not.
	sketched flowset.Set
	// inMatrix marks the flows between two workloads.
	inMatrix bool
	// With a tie, the cell stands for those of its flows that have it.
	tie tie
	// byHash is that of its surveyors.
	byHash bool
	// hairpins are those that its surveys have met.
	hairpins []choice.Turn
}

// flow returns one of a cell's flows, from a source port of the kernel's choice.
func (q *inquiry) flow(c *cell, src, dst netip.Addr, port uint16) api.Flow {
	f := api.Flow{
		Proto: c.proto, From: c.from.name, To: c.to.name, User: cmp.Or(c.from.user, q.scope.User), Self: q.scope.Self,
		In: cmp.Or(c.from.device, c.from.seat, q.scope.In), Out: cmp.Or(c.to.device, q.scope.Out),
	}
	if c.tie == toItself {
		f.From = dst.String()
	} else if f.From == "" {
		f.From = src.String()
	}
	switch {
	case c.to.name != "" && c.proto != ping:
		f.To += ":" + flowset.FormatPorts(model.Const(uint64(port)))
	case c.proto != ping:
		f.To = netip.AddrPortFrom(dst, port).String()
	case c.to.name == "":
		f.To = dst.String()
	}
	switch isOneOfSeveral := q.hasSeveralHosts(); {
	case c.to.self && c.to.inner.has(dst):
	case c.to.self && isOneOfSeveral:
		f.Self = c.to.host + "=" + dst.String()
	case c.to.self:
		f.Self = dst.String()
	case f.Self != "":
	case c.from.pinned:
		f.Self = q.ownAddressOf(c.from.of, c.Family)
	case c.to.pinned:
		f.Self = q.ownAddressOf(c.to.of, c.Family)
	case c.to.past != "" && isOneOfSeveral:
		f.Self = c.to.past + "=" + standIns[c.Family][0].Min.Addr(c.Family).String()
	case c.to.beyond && c.Family == model.IPv4, isOneOfSeveral && q.sendsWithoutAddress(c):
		f.Self = standIns[c.Family][0].Min.Addr(c.Family).String()
		if c.from.name != "" {
			f.Self = c.from.name + "=" + f.Self
		}
	}
	return f
}

// ownAddressOf returns a flow's Self that names a host, or "" if that has no address in the family.
func (q *inquiry) ownAddressOf(host string, f model.Family) string {
	for _, addr := range q.sides[0].allAddresses(host) {
		if model.FamilyOf(addr) == f && addr.IsGlobalUnicast() {
			return host + "=" + addr.String()
		}
	}
	return ""
}

// hasSeveralHosts reports whether a flow must say which host a made-up address is of.
func (q *inquiry) hasSeveralHosts() bool {
	if q.hostCount == 0 {
		for _, s := range q.sides {
			q.hostCount = max(q.hostCount, len(s.pastedHosts()), 1)
		}
	}
	return q.hostCount > 1
}

func (q *inquiry) sendsWithoutAddress(c *cell) bool {
	if c.from.name == "" {
		return false
	}
	h := q.sides[0].host(c.from.name)
	return h != nil && h.StandIn.Source == nil && complete.Addressless(h, c.Family) && q.sides[0].lacksAddress(h, c.Family)
}

// ErrNoHost is the error for a paste that no flow can be followed through.
var ErrNoHost error = &api.Error{
	Message: "the paste has no host and no workload; add a host's `iptables-save` or `nft list ruleset`, or manifests",
}

// layOut makes the scope's cells.
func (q *inquiry) layOut() error {
	if s := q.sides[0]; s.HasNoDump && !q.namesBothEnds() || !s.HasNoDump && len(s.Fabric.Hosts) == 0 && s.Unlisted == nil {
		return ErrNoHost
	}
	traffic, err := parseTraffic(q.scope)
	if err != nil {
		return err
	}
	routes, err := q.routes()
	if err != nil {
		return err
	}
	for _, r := range routes {
		for _, f := range families {
			atlas := q.atlases[f]
			ends := q.between(atlas, r)
			for _, proto := range traffic.protos {
				c := &cell{Atlas: atlas, from: r.from, to: r.to, proto: proto, inMatrix: r.inMatrix}
				if c.flows = atlas.Keep(ends, traffic.flows(atlas.Store, proto)); r.to.ports != nil {
					c.flows = atlas.Keep(c.flows, atlas.Ranges(flowset.DstPort, r.to.ports[proto]))
				}
				if r.to.label == model.Internet || r.to.label == otherPrivate {
					c.sketched = q.toNodePorts(c)
				}
				if err := q.leaveOut(c); err != nil {
					return err
				}
				if c.flows != flowset.None {
					q.cells = append(q.cells, c)
				}
			}
		}
	}
	if len(q.cells) == 0 && q.namesBothEnds() && len(q.scope.Except) == 0 {
		return fieldError("from", "%s and %s have no address family in common", q.scope.From, q.scope.To)
	}
	return nil
}

func (q *inquiry) toNodePorts(c *cell) (flows flowset.Set) {
	for _, s := range q.sides {
		if s.Unlisted != nil && q.scope.To == "" {
			flows = c.Or(flows, c.Ranges(flowset.DstPort, slices.Concat(s.Unlisted.NodePorts(c.proto, c.from.name)...)))
		}
	}
	return flows
}

func (q *inquiry) hasManySenders(c *cell) bool {
	return q.scope.From != "" && size(c.from.addrs[c.Family]) > 1
}

// real returns a cell's map less the flows that come from no network: those in which one of many senders calls itself,
// and those of an address that was made up and happens to lie in a range.
func (q *inquiry) real(c *cell, m flowset.Map) flowset.Map {
	m = c.Drop(m, q.unreal(c))
	if own := c.to.addrs[c.Family]; len(own) > 0 { // an inner address that ends as the others do needs no word
		for _, inner := range c.to.inner[c.Family][:min(len(c.to.inner[c.Family]), mostNetworks)] {
			if !c.to.addrs.has(inner.Min.Addr(c.Family)) && c.Toward(m, inner.Min) == c.Toward(m, own[0].Min) {
				m = c.Drop(m, c.Range(flowset.Dst, inner))
			}
		}
	}
	if !q.hasManySenders(c) || !c.Listable(m) {
		return m
	}
	return c.Drop(m, c.loneSelfCalls(m))
}

// unreal returns those of them that are known before a survey.
func (q *inquiry) unreal(c *cell) (flows flowset.Set) {
	if q.scope.To != "" && c.to.isRange(c.Family) {
		flows = q.sides[0].madeUpAddresses().flows(c.Store, flowset.Dst)
	}
	if !q.hasManySenders(c) {
		return flows
	}
	if to := c.Hull(c.flows)[flowset.Dst]; c.to.name == "" && len(to) == 1 && to[0].Single() {
		flows = c.Or(flows, c.pairsOf(to, model.Value{}))
	}
	for _, h := range q.sides[0].pastedHosts() {
		own := addresses{}.addEach(q.sides[0].allAddresses(h.Name)...)
		flows = c.Or(flows, c.Keep(own.flows(c.Store, flowset.Src), own.flows(c.Store, flowset.Dst)))
	}
	return c.Or(flows, q.sides[0].madeUpAddresses().flows(c.Store, flowset.Src))
}
