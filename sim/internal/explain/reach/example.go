package reach

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
)

// The values that an example has if it may.
var (
	likedAddresses = map[model.Family]model.Value{
		model.IPv4: model.AddrValue(netip.MustParseAddr("198.51.100.7")),
		model.IPv6: model.AddrValue(netip.MustParseAddr("2001:db8:100::7")),
	}
	likedOutsiders = map[model.Family]model.Value{
		model.IPv4: model.AddrValue(netip.MustParseAddr("203.0.113.200")),
		model.IPv6: model.AddrValue(netip.MustParseAddr("2001:db8:200::7")),
	}
	freePorts = model.Between(fabric.FirstFreePort, fabric.LastFreePort)
)

func (w *writer) example(b flowset.Box) api.Flow {
	address := func(values []model.Range, liked model.Value) model.Value {
		if holds(values, model.Exactly(liked)) {
			return liked
		}
		// A network's own address is no machine's, so any other is taken before it.
		for _, r := range values[:min(len(values), 4)] {
			if r.Min.Lo&0xff != 0 {
				return r.Min
			} else if !r.Single() {
				return r.Min.Plus(model.Number(1))
			}
		}
		return values[0].Min
	}
	src := address(b[flowset.Src], likedAddresses[w.Family])
	if other := model.Exactly(likedOutsiders[w.Family]); src != likedAddresses[w.Family] && holds(b[flowset.Src], other) {
		src = other.Min
	}
	dst := address(b[flowset.Dst], likedAddresses[w.Family].Plus(model.Number(1)))
	src, dst = w.farApart(b, src, dst)
	port := b[flowset.DstPort][0].Min.Lo
	if common := model.Const(80); port == 1 && holds(b[flowset.DstPort], common) {
		port = common.Min.Lo
	}
	f := w.flow(w.cell, src.Addr(w.Family), dst.Addr(w.Family), uint16(port))
	if !holds(b[flowset.SrcPort], freePorts) {
		f.SourcePort = int(b[flowset.SrcPort][0].Min.Lo)
	}
	return f
}

// farApart moves an end of an example to another subnet, or else to another address, as an answer may leave the others out.
func (w *writer) farApart(b flowset.Box, src, dst model.Value) (model.Value, model.Value) {
	hostBits := map[model.Family]int{model.IPv4: 8, model.IPv6: 64}[w.Family]
	lastSrc, lastDst := b[flowset.Src][len(b[flowset.Src])-1].Max, b[flowset.Dst][len(b[flowset.Dst])-1].Max
	pairs := [][2]model.Value{{src, dst}}
	if other := likedOutsiders[w.Family]; holds(b[flowset.Dst], model.Exactly(other)) {
		pairs = append(pairs, [2]model.Value{src, other})
	}
	pairs = append(pairs, [2]model.Value{src, lastDst}, [2]model.Value{lastSrc, dst})
	for _, bits := range []int{hostBits, 0} {
		if bits > 0 && (size(b[flowset.Src]) == 1 || size(b[flowset.Dst]) == 1) {
			continue
		}
		for _, pair := range pairs {
			turnsBack := func(turn choice.Turn) bool { return pair[1].Plus(turn.Gap) == pair[0] }
			if pair[0].ShiftRight(bits) != pair[1].ShiftRight(bits) && !slices.ContainsFunc(w.hairpins, turnsBack) {
				return pair[0], pair[1]
			}
		}
	}
	return src, dst
}

// mostPlain is how many examples of an answer are tried without the hints that a host with no addresses may need.
const mostPlain = 40

// plainly leaves out of a flow the hints without which it ends the same on every side.
func (q *inquiry) plainly(f api.Flow) api.Flow {
	if f.Self == "" || q.scope.Self != "" || q.hasSeveralHosts() || q.plain == mostPlain {
		return f
	}
	q.plain++
	noSelf := f
	noSelf.Self = ""
	bare := noSelf
	if f.In == model.AnotherInterface {
		bare.In = ""
	}
	for _, plain := range []api.Flow{bare, noSelf} {
		if !slices.ContainsFunc(q.sides, func(s *side) bool { return s.ending(plain, q.scope.Assume) != s.ending(f, q.scope.Assume) }) {
			return plain
		}
	}
	return f
}

// ending sums up a flow's trace, to compare it with another's.
func (n *Network) ending(f api.Flow, assume map[string]string) string {
	flow, err := n.Resolve(f, assume)
	if err != nil {
		return ""
	}
	r, err := n.Fabric.Trace(flow)
	if err != nil {
		return ""
	}
	ending := fmt.Sprint(r.Verdict, len(r.Outcomes))
	for _, question := range r.Questions { // the user answers all flows by these
		ending += " " + question.ID()
	}
	if server := r.Outcomes[0].Server; server != nil {
		return ending + server.Name
	}
	return ending
}

func holds(values []model.Range, part model.Range) bool {
	i, _ := slices.BinarySearchFunc(values, part.Min, func(r model.Range, v model.Value) int { return r.Max.Compare(v) })
	return i < len(values) && values[i].Covers(part)
}

// exampleOf returns one of some flows.
func (w *writer) exampleOf(flows flowset.Set) api.Flow {
	if w.Listable(flows) {
		return w.example(w.Boxes(flows)[0])
	}
	var b flowset.Box
	for f, value := range w.Pick(flows, flowset.Flow{}) {
		b[f] = append(b[f], model.Exactly(value))
	}
	return w.example(b)
}
