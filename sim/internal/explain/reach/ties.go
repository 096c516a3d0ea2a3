package reach

import (
	"errors"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
)

// A tie relates the two addresses of a flow, which no set can. Where both ends are ranges, a survey stands for the flows that have none.
// Those with a tie take one of their own.
type tie uint8

const (
	toNeighbour tie = iota + 1 // the ends share a usual subnet, which tells what a host without addresses is to the flow
	toItself                   // in the sets, the source is zero
	toItsImage                 // NAT makes the ends equal
)

// mostSelfCalls bounds the addresses of a cell whose flows to themselves get regions. Each takes its own.
const mostSelfCalls = 256

// An exception is some flows with a tie that end otherwise than their region says. Its label may be zero.
type exception struct {
	flowset.Label
	api.Flows
}

// A retracer compares the flows of a cell that have a tie with the others.
type retracer struct {
	*writer
	survey func(*cell) (m flowset.Map, unfinished flowset.Set, err error)
	alike  func(a, b flowset.Label) bool
}

// exactFates is exact for a chart.
func (w *writer) exactFates(c chart) (flowset.Map, []exception, error) {
	survey := func(part *cell) (flowset.Map, flowset.Set, error) {
		found, err := w.survey(w.sides[0], part)
		if err != nil {
			return flowset.None, flowset.None, err
		}
		return found.fates, found.where(isUnfinished), nil
	}
	alike := func(a, b flowset.Label) bool { return c.table.list[a].verdict == c.table.list[b].verdict }
	return retracer{w, survey, alike}.exact(c.fates, c.where(func(f *fate) bool { return f.apart }))
}

// exactShifts is exact for a change.
func (w *writer) exactShifts(c change) (flowset.Map, []exception, error) {
	survey := func(part *cell) (flowset.Map, flowset.Set, error) {
		found, err := w.compare(part, c.shifts)
		if err != nil {
			return flowset.None, flowset.None, err
		}
		return found.shifted, found.unfinished(), nil
	}
	alike := func(a, b flowset.Label) bool {
		x, y := c.shifts.list[a], c.shifts.list[b]
		return x.Before == y.Before && x.After == y.After
	}
	return retracer{w, survey, alike}.exact(c.shifted, c.where(func(s *shift) bool { return s.apart }))
}

// exact returns a map with the labels of the flows that have a tie, and as exceptions those that it has no room for, the narrowest first.
// Apart are its flows that may end otherwise between neighbours.
func (r retracer) exact(m flowset.Map, apart flowset.Set) (flowset.Map, []exception, error) {
	if r.namesNoEnd() {
		return m, nil, nil
	}
	exact, err := r.withHairpins(m)
	var exceptions []exception
	if err == nil && r.overlaps(complete.UsualSubnetBits(r.Family)) {
		exact, exceptions, err = r.retrace(exact, apart)
	}
	if errors.Is(err, errTooLarge) {
		r.cutShort = true
		r.omit("Flows that come back to their sender, or stay within one subnet, may end otherwise than their regions say.")
		return m, nil, nil
	}
	return exact, exceptions, err
}

// withHairpins follows one by one the flows that NAT, in moving a block of addresses, turns back to their sender.
// If they are many, a sample of each range must end as the others do.
func (r retracer) withHairpins(m flowset.Map) (flowset.Map, error) {
	called, count := map[model.Value]flowset.Set{}, 0.0 // by gap
	for _, turn := range r.hairpins {
		if !r.Listable(turn.Flows) {
			return m, errTooLarge
		}
		moved := r.Values(turn.Flows, flowset.Src)
		for i, from := range moved {
			if moved[i] = (model.Range{Min: from.Min.Minus(turn.Gap), Max: from.Max.Minus(turn.Gap)}); moved[i].Min.Compare(moved[i].Max) > 0 {
				moved[i].Min = model.Value{}
			}
		}
		called[turn.Gap] = r.Or(called[turn.Gap], r.Keep(r.Project(turn.Flows, flowset.Dst), r.Ranges(flowset.Dst, moved)))
	}
	for _, to := range called {
		count += size(r.Values(to, flowset.Dst))
	}
	var flows flowset.Set
	for gap, to := range called {
		addrs := r.Values(to, flowset.Dst)
		if count > mostSelfCalls {
			addrs = r.samples(m, to)
		}
		flows = r.Or(flows, r.pairsOf(addrs, gap))
	}
	if flows = r.Keep(flows, r.flows); flows == flowset.None {
		return m, nil
	}
	found, err := r.follow(toItsImage, flows)
	differing := r.differing(m, found, flows)
	if err == nil && differing != flowset.None && count > mostSelfCalls {
		err = errTooLarge
	}
	return r.Or(r.Keep(found, differing), r.Drop(m, differing)), err
}

// samples returns the middle of each range of some destinations that a map tells from the others.
func (c *cell) samples(m flowset.Map, to flowset.Set) (addrs []model.Range) {
	for _, part := range append(c.Split(c.Keep(m, to)), flowset.Part{Flows: to}) {
		for _, r := range c.Values(part.Flows, flowset.Dst) {
			addrs = append(addrs, model.Exactly(r.Min.Plus(r.Max.Minus(r.Min).ShiftRight(1))))
		}
	}
	return addrs
}

func (r retracer) retrace(m flowset.Map, apart flowset.Set) (flowset.Map, []exception, error) {
	near, err := r.follow(toNeighbour, apart)
	if err != nil {
		return m, nil, err
	}
	exceptions := r.exceptions(toNeighbour, near, r.differing(m, near, apart))
	// A flow to itself comes in by no interface.
	if r.scope.In != "" || r.from.device != "" {
		return m, exceptions, nil
	}
	flows := r.Diagonal(r.flows)
	own, err := r.follow(toItself, r.Keep(flows, r.Exactly(flowset.Src, model.Value{})))
	if err != nil {
		return m, nil, err
	}
	own = r.From(own, model.Value{})
	listed := r.differing(r.Diagonal(r.Or(near, r.Drop(m, apart))), own, flows)
	differing := r.differing(r.Diagonal(m), own, flows)
	addrs := r.Values(differing, flowset.Dst)
	if size(addrs) > mostSelfCalls {
		// What has no region at all gets one for its first address, and so a row.
		addrs = nil
		for _, part := range r.Split(r.Drop(r.Keep(own, differing), r.Diagonal(m))) {
			addrs = append(addrs, model.Exactly(r.Pick(part.Flows, fabric.Unusual)[flowset.Dst]))
		}
	} else if exceptions == nil {
		listed = flowset.None
	}
	differing = r.Keep(differing, r.pairsOf(addrs, model.Value{}))
	return r.Or(r.Keep(own, differing), r.Drop(m, differing)), append(r.exceptions(toItself, own, listed), exceptions...), nil
}

// follow surveys some flows with a tie.
func (r retracer) follow(t tie, flows flowset.Set) (flowset.Map, error) {
	part := *r.cell
	part.tie, part.flows = t, flows
	m, unfinished, err := r.survey(&part)
	if err == nil && (unfinished != flowset.None || !r.Listable(m)) {
		err = errTooLarge
	}
	return m, err
}

// differing returns those of some flows that two maps do not give alike labels.
func (r retracer) differing(a, b flowset.Map, flows flowset.Set) flowset.Set {
	differs := func(x, y flowset.Label) flowset.Label { return map[bool]flowset.Label{false: 1}[r.alike(x, y)] }
	return r.Combine(r.Pairing(differs), r.Keep(a, flows), r.Keep(b, flows))
}

func (r retracer) exceptions(t tie, m flowset.Map, flows flowset.Set) (all []exception) {
	bits := map[tie]int{toNeighbour: complete.UsualSubnetBits(r.Family), toItself: r.Bits()}[t]
	for _, part := range append(r.Split(r.Keep(m, flows)), flowset.Part{Flows: r.Drop(flows, m)}) {
		for _, b := range r.Boxes(part.Flows) {
			if t == toItself {
				b[flowset.Src] = b[flowset.Dst]
			}
			if example, ok := r.tiedExample(b, bits); ok {
				flows := r.region(b)
				flows.Within, flows.Example = bits, example.String()
				all = append(all, exception{part.Label, flows})
			}
		}
	}
	if all != nil {
		r.omit(map[tie]string{
			toNeighbour: "A flow within one /24 or /64 may have a surer verdict than its row, as no router is taken to stand between its ends.",
			toItself:    "A flow from an address to itself may end otherwise than its row says.",
		}[t])
	}
	return all
}

// tiedExample returns a flow of a box whose ends share a prefix of a length, if it has one.
func (w *writer) tiedExample(b flowset.Box, bits int) (api.Flow, bool) {
	flows := w.Set(b)
	common, count := w.Common(flows, bits)
	if count == 0 {
		return api.Flow{}, false
	}
	dst := w.Pick(w.Keep(flows, common), fabric.Unusual)[flowset.Dst]
	around := model.PrefixRange(netip.PrefixFrom(dst.Addr(w.Family), bits))
	b[flowset.Dst], b[flowset.Src] = []model.Range{model.Exactly(dst)}, w.Values(w.Keep(flows, w.Range(flowset.Src, around)), flowset.Src)
	return w.example(b), true
}

// pairsOf returns the flows to each of a few addresses from the one that lies a gap above it.
func (c *cell) pairsOf(addrs []model.Range, gap model.Value) flowset.Set {
	var each []flowset.Set
	for _, r := range addrs {
		for i := range uint64(size([]model.Range{r})) {
			addr := r.Min.Plus(model.Number(i))
			each = append(each, c.Keep(c.Exactly(flowset.Dst, addr), c.Exactly(flowset.Src, addr.Plus(gap))))
		}
	}
	return c.First(each)
}

// overlaps reports whether a cell has several addresses at each end, and some prefix of a length at both.
func (c *cell) overlaps(bits int) bool {
	if c.from.name != "" || c.to.name != "" {
		return false
	}
	if _, count := c.Common(c.flows, bits); count == 0 {
		return false
	}
	hull := c.Hull(c.flows)
	return !hull[flowset.Src][0].Single() && !hull[flowset.Dst][0].Single()
}

// loneSelfCalls returns the flows from an address to itself that a map tells from those around them.
// A survey follows them with the rest where something names the address.
func (c *cell) loneSelfCalls(m flowset.Map) (flows flowset.Set) {
	if m == flowset.None || !c.overlaps(c.Bits()) {
		return flowset.None
	}
	for _, part := range c.Split(m) {
		for _, b := range c.Boxes(part.Flows) {
			if from := b[flowset.Src]; size(from) == 1 && slices.Equal(from, b[flowset.Dst]) {
				flows = c.Or(flows, c.Set(b))
			}
		}
	}
	return flows
}
