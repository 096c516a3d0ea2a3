package choice

import (
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// A Survey makes one trace stand for a set of flows.
//
// The packets are those of one of them, the Example. Where the flows differ, its field is a variable: no other address or port in a
// packet has that value, which Writes sees to. Code that tests a variable asks Within, which forks the path by the answer,
// or Agree, which leaves the flows that differ from the example to another survey.
type Survey struct {
	*flowset.Store
	Example flowset.Flow
	// Narrow says that the weights carry no flows, so that the trace is the example's alone. Within is then Agree.
	Narrow bool
	// OneByOne says that a test which no set follows is made for each value alone, and not tried both ways.
	OneByOne bool
	// Class returns the addresses around one that the code outside rules does not tell from it.
	Class func(model.Value) model.Range
	// Parts divides a pool into the ranges that nothing tells apart, not even a rule. It returns nil if they are too many.
	Parts func(model.Range) []model.Range
	// Deferred are the flows that it turned out not to stand for, in sets that do not overlap. Rest are the others.
	Deferred []flowset.Set
	Rest     flowset.Set
	// TookApart says that it may not stand for those of the Rest whose ends are Near. With AsNear, it stands for those alone.
	TookApart, AsNear bool

	hull      flowset.Box
	variables []Variable
	written   map[model.Value]bool
	shifted   map[Variable]flowset.Set // the flows that have each
	pools     map[model.Value]model.Range
	picked    []model.Value // the candidates that Picks number
	notes     []note        // by label
	labels    map[note]flowset.Label
	add       *flowset.Op
}

// A Variable is a value in a packet that stands for a field of the flows, plus Offset.
type Variable struct {
	Field         flowset.Field
	Value, Offset model.Value
	// Pool is the block that NAT has moved it into, if it has.
	Pool model.Range
}

// NewSurvey starts a survey of some flows. The example is as near to the liked one as they allow.
func NewSurvey(store *flowset.Store, flows flowset.Set, hasPorts bool, liked flowset.Flow) *Survey {
	v := &Survey{Store: store, Example: store.Pick(flows, liked), Rest: flows}
	pairs := [][2]flowset.Field{
		{flowset.Src, flowset.Dst}, {flowset.Dst, flowset.Src}, {flowset.DstPort, flowset.SrcPort}, {flowset.SrcPort, flowset.DstPort},
	}
	for _, pair := range pairs {
		if same := v.Example[pair[0]]; same == v.Example[pair[1]] {
			other := store.Drop(store.Keep(flows, store.Exactly(pair[0], same)), store.Exactly(pair[1], same))
			if other != flowset.None {
				v.Example = store.Pick(other, v.Example)
			}
		}
	}
	for _, pair := range pairs {
		if v.Example[pair[0]] == v.Example[pair[1]] {
			v.agree(v.Rest, store.Exactly(pair[0], v.Example[pair[0]]))
		}
	}
	v.hull = store.Hull(v.Rest)
	for f, value := range v.Example {
		if field := flowset.Field(f); (hasPorts || !field.IsPort()) && !v.hull[f][0].Single() {
			v.variables = append(v.variables, Variable{Field: field, Value: value})
		}
	}
	// A machine that calls itself is a case of its own.
	for _, pair := range pairs[:2] {
		if _, free := v.Variable(false, v.Example[pair[0]]); !free {
			v.agree(v.Rest, store.Exactly(pair[1], v.Example[pair[0]]))
		}
	}
	return v
}

// Variable returns what a port or an address in a packet stands for, unless it is the same for all the flows. The survey may be nil.
func (v *Survey) Variable(isPort bool, value model.Value) (Variable, bool) {
	if v != nil {
		for _, x := range v.variables {
			if x.Value == value && x.Field.IsPort() == isPort {
				return x, true
			}
		}
	}
	return Variable{}, false
}

// Shifted returns the values of the field for which the variable lies in a range. Ok is false if there are none.
func (x Variable) Shifted(r model.Range) (values model.Range, ok bool) {
	if x.Offset == (model.Value{}) {
		return r, true
	}
	values = model.Range{Min: r.Min.Minus(x.Offset), Max: r.Max.Minus(x.Offset)}
	if x.Value.Compare(x.Value.Minus(x.Offset)) < 0 { // the offset is negative
		if values.Max.Compare(r.Max) < 0 {
			values.Max = model.Everything().Max
		}
		return values, values.Min.Compare(r.Min) > 0
	}
	if r.Min.Compare(x.Offset) < 0 {
		values.Min = model.Value{}
	}
	return values, r.Max.Compare(x.Offset) >= 0
}

// Bounds returns a range that holds a field's values in all the flows.
func (v *Survey) Bounds(f flowset.Field) model.Range { return v.hull[f][0] }

// Between returns the flows for which a variable lies in a range.
func (v *Survey) Between(x Variable, r model.Range) flowset.Set {
	if values, ok := x.Shifted(r); ok && values.Meets(v.Bounds(x.Field)) {
		return v.Range(x.Field, values)
	}
	return flowset.None
}

func (v *Survey) agree(flows flowset.Map, set flowset.Set) bool {
	if set == flowset.None {
		return false
	}
	inside, others := v.At(set, v.Example) != 0, set
	if inside {
		others = v.Not(set)
	}
	if v.Meets(flows, others) {
		if others = v.Keep(v.Rest, v.Keep(flows, others)); others != flowset.None {
			v.Deferred, v.Rest = append(v.Deferred, others), v.Drop(v.Rest, others)
		}
	}
	return inside
}

// Flows returns the flows that go the way of a weight. It may have others too, which are not among the Rest.
func (v *Survey) Flows(w Weight) flowset.Map {
	if v.Narrow {
		return v.Rest
	}
	return w.flows
}

// Agree reports whether the example is in a set, and defers the flows on this path for which that is otherwise.
func (p *Path) Agree(set flowset.Set) bool { return p.Survey.agree(p.Survey.Flows(p.Weight), set) }

// Compares says that code outside rules tests whether a port lies in a range.
func (p *Path) Compares(port uint16, r model.Range) {
	if x, free := p.Survey.Variable(true, model.Number(uint64(port))); free {
		p.Agree(p.Survey.Between(x, r))
	}
}

// Names says that code outside rules tells one port from the others.
func (p *Path) Names(port, named uint16) { p.Compares(port, model.Const(uint64(named))) }

// Locates says that code outside rules tests whether an address lies in any of some prefixes.
func (p *Path) Locates(addr netip.Addr, prefixes []netip.Prefix) {
	x, free := p.Survey.Variable(false, model.AddrValue(addr))
	if !free || !addr.IsValid() {
		return
	}
	var ranges []model.Range
	for _, prefix := range prefixes {
		if !prefix.IsValid() || prefix.Addr().Is4() != addr.Is4() {
			continue
		}
		if r, ok := x.Shifted(model.PrefixRange(prefix)); ok && r.Meets(p.Survey.Bounds(x.Field)) {
			ranges = append(ranges, r)
		}
	}
	p.Agree(p.Survey.Ranges(x.Field, ranges))
}

// mostSubnets bounds those that Near takes one by one.
const mostSubnets = 128

// Near reports whether a flow's ends share a prefix of a length. Where the flows have more than mostSubnets such prefixes
// at both ends, it says that they do not, and sets TookApart.
func (p *Path) Near(src, dst netip.Addr, bits int) bool {
	v, around := p.Survey, []netip.Prefix{netip.PrefixFrom(dst, bits)}
	_, srcVaries := v.Variable(false, model.AddrValue(src))
	_, dstVaries := v.Variable(false, model.AddrValue(dst))
	switch {
	case src == dst:
	case !srcVaries:
		p.Locates(dst, []netip.Prefix{netip.PrefixFrom(src, bits)})
	case dstVaries && v.AsNear:
		return true
	case dstVaries:
		common, count := v.Common(v.Rest, bits)
		if v.TookApart = v.TookApart || count > mostSubnets; v.TookApart || !p.Agree(common) {
			return false
		}
		p.Locates(dst, around)
		fallthrough
	default:
		p.Locates(src, around)
	}
	return around[0].Contains(src)
}

// Pin says that something is worked out from a port or an address in a way that no set follows, so each of its values goes alone.
func (p *Path) Pin(isPort bool, value model.Value) {
	if x, free := p.Survey.Variable(isPort, value); free {
		p.Agree(p.Survey.Exactly(x.Field, p.Survey.Example[x.Field]))
	}
}

// Writes says that a constant is put in a packet. Flows that have the same address are a case of their own, as a hairpin is.
func (p *Path) Writes(isPort bool, value model.Value) {
	v := p.Survey
	if v == nil {
		return
	}
	if v.written == nil {
		v.written = map[model.Value]bool{}
	}
	v.written[value] = true
	for _, x := range v.variables {
		if x.Field.IsPort() == isPort && (!isPort || x.Value == value) {
			p.Agree(v.Between(x, model.Exactly(value)))
		}
	}
}

// Shifts says that a value is put in a packet in place of an old one, and that all old ones in a range move by the same amount.
func (p *Path) Shifts(isPort bool, old, value model.Value, within model.Range) {
	v := p.Survey
	x, free := v.Variable(isPort, old)
	if !free {
		p.Writes(isPort, value)
		return
	}
	p.Agree(v.Between(x, within))
	by := value.Minus(old)
	moved := Variable{x.Field, value, x.Offset.Plus(by), model.Range{Min: within.Min.Plus(by), Max: within.Max.Plus(by)}}
	_, taken := v.Variable(isPort, value)
	switch {
	case slices.Contains(v.variables, moved):
	case taken || v.written[value] || slices.Contains(v.Example[:], value):
		p.Pin(isPort, old)
		p.Writes(isPort, value)
		return
	default:
		v.variables = append(v.variables, moved)
	}
	if !isPort {
		if v.shifted == nil {
			v.shifted = map[Variable]flowset.Set{}
		}
		v.shifted[moved] = v.Or(v.shifted[moved], v.Domain(v.Flows(p.Weight)))
		p.Agree(v.Between(moved, v.Class(value)))
		if other := flowset.Src + flowset.Dst - x.Field; v.Bounds(other).Single() { // else they are Hairpins
			p.Agree(v.Between(moved, v.Bounds(other)))
		}
	}
}

// Within forks the path by whether a flow is in a set.
func (p *Path) Within(set flowset.Set) bool {
	v := p.Survey
	if v.Narrow {
		return p.Agree(set)
	}
	inside, _ := Fork(p, func() []Branch[bool] {
		in, out := p.Divide(p.Weight, set)
		return []Branch[bool]{{true, in}, {false, out}}
	})
	return inside
}

// Among forks the path by the label that a map gives a flow.
func (p *Path) Among(m flowset.Map) flowset.Label {
	v := p.Survey
	if v.Narrow {
		label := v.At(m, v.Example)
		for _, part := range v.Split(v.Keep(m, v.Rest)) {
			p.Agree(part.Flows)
		}
		return label
	}
	label, _ := Fork(p, func() []Branch[flowset.Label] {
		flows := p.Weight.flows
		branches := []Branch[flowset.Label]{{0, weightOf(v.Drop(flows, m))}}
		for _, part := range v.Split(v.Keep(m, flows)) {
			branches = append(branches, Branch[flowset.Label]{part.Label, weightOf(v.Keep(flows, part.Flows))})
		}
		return branches
	})
	return label
}

// A Turn is flows of which NAT makes the ends equal if the source lies a gap above the destination.
type Turn struct {
	Flows flowset.Set
	Gap   model.Value
}

// Hairpins returns those of the Rest. The survey does not stand for the flows whose ends become equal.
func (v *Survey) Hairpins() (turns []Turn) {
	moved := func(x Variable) flowset.Set {
		if x.Offset == (model.Value{}) {
			return v.Rest
		}
		return v.Keep(v.Rest, v.shifted[x])
	}
	for _, src := range v.variables {
		for _, dst := range v.variables {
			if src.Field == flowset.Src && dst.Field == flowset.Dst && src.Offset != dst.Offset {
				turns = append(turns, Turn{v.Keep(moved(src), moved(dst)), dst.Offset.Minus(src.Offset)})
			}
		}
	}
	return turns
}
