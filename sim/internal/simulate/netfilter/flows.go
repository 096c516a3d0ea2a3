package netfilter

import (
	"net/netip"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// Tests remembers for which flows the rules' tests hold. The surveys of one store may share it.
type Tests struct {
	matches  map[matchKey]flowset.Set
	members  map[membersKey]*members
	lines    map[choice.Line]*choice.Line
	programs map[programKey]flowset.Set
}

// line returns the one Line for a step's rule or policy.
func (t *Tests) line(h *model.Host, s *trace.Step) *choice.Line {
	line := choice.Line{Host: h.Name, Rule: s.Rule, At: s.At}
	one := t.lines[line]
	if one == nil {
		if t.lines == nil {
			t.lines = map[choice.Line]*choice.Line{}
		}
		one = new(line)
		one.Mark = choice.MarkOf(s.Rule)
		t.lines[line] = one
	}
	return one
}

type matchKey struct {
	match *model.Match
	field flowset.Field
}

// flowsOf returns the flows for which a test holds, if that depends on the flow and on nothing else that is open.
func (e *evaluator) flowsOf(op model.Op) (set flowset.Set, ok bool) {
	if e.survey == nil {
		return set, false
	}
	not := false
	switch op := op.(type) {
	case *model.Match:
		return e.matchFlows(op)
	case *model.AnyOf:
		set, ok = e.anyOfFlows(op.Tests)
		not = op.Not
	case *model.BPF:
		return e.programFlows(op)
	case *model.Lookup:
		if found := e.table.Set(op.Set); found != nil && !found.Partial && e.varies(op.Key) {
			m := e.membersOf(found, op.Key, op.Set)
			set, ok, not = m.included, m.exact, op.Not
		}
	case *model.IPSetMatch:
		if found := e.Host.IPSets[op.Name]; found != nil && !found.Partial && found.Members == nil {
			m := e.ipsetMembers(op, found)
			if set, ok, not = m.included, m.exact, op.Not; op.ReturnNoMatch {
				set = m.excepted
			}
		}
	}
	if ok && not {
		set = e.survey.Not(set)
	}
	return set, ok
}

func (e *evaluator) matchFlows(m *model.Match) (flowset.Set, bool) {
	t, how := e.termOf(m.Left)
	if how != direct {
		return flowset.None, false
	}
	// Most rules are about other addresses than a survey's, or about them all.
	if bounds := e.survey.Bounds(t.Field); t == whole(t.Variable) && t.Offset == (model.Value{}) {
		if covers := m.Range.Covers(bounds); covers || !m.Range.Meets(bounds) {
			if covers != m.Not {
				return flowset.All, true
			}
			return flowset.None, true
		}
	}
	key, store := matchKey{m, t.Field}, e.survey.Store
	set, ok := e.Tests.matches[key]
	if ok && t.Offset == (model.Value{}) {
		return set, true
	}
	if set, ok = t.flows(store, m.Range); m.Not {
		set = store.Not(set)
	}
	if ok && t.Offset == (model.Value{}) {
		if e.Tests.matches == nil {
			e.Tests.matches = map[matchKey]flowset.Set{}
		}
		e.Tests.matches[key] = set
	}
	return set, ok
}

// anyOfFlows takes a list such as multiport's, of tests of addresses and ports.
func (e *evaluator) anyOfFlows(tests []model.Op) (union flowset.Set, varies bool) {
	for _, test := range tests {
		m, isMatch := test.(*model.Match)
		if !isMatch {
			return union, false
		}
		f, _ := m.Left.(model.Field)
		set, ok := e.matchFlows(m)
		switch {
		case ok:
			union, varies = e.survey.Or(union, set), true
		case !isPort(f) && f.AddressFamily() == 0 || e.match(m):
			return union, false
		}
	}
	return union, varies
}

// within tests whether the flow is in a set.
func (e *evaluator) within(set flowset.Set) bool {
	if e.path != nil {
		return e.path.Within(set)
	}
	e.unsure = e.unsure || set != flowset.None
	return set != flowset.None
}

// addressIn and portIn test an address or a port that the packet has.
func (e *evaluator) addressIn(addr netip.Addr, r model.Range) bool {
	if t, how := e.addressTerm(addr); how == direct {
		return e.within(e.survey.Between(t.Variable, r))
	}
	return r.Contains(model.AddrValue(addr))
}

func (e *evaluator) portIn(port uint16, r model.Range) bool {
	if t, how := e.portTerm(port); how == direct {
		return e.within(e.survey.Between(t.Variable, r))
	}
	return r.Contains(number(port))
}

// either tries all n results of something that depends on the flow in a way that no set follows: on x, or if that is nil, on any
// of the headers. If tried is false, the example's own result is to be worked out.
func (e *evaluator) either(n int, x model.Expr) (result int, tried bool) {
	switch {
	case e.path == nil:
		e.unsure = true
		return 0, true
	case e.survey.OneByOne:
		e.pin(x)
		return 0, false
	case e.survey.Narrow:
		return 0, false
	default:
		return e.path.Either(n), true
	}
}

// stores tells a survey of a value that a rule takes from an expression, and puts in an address or a port.
func (e *evaluator) stores(x model.Expr, isPort bool, v model.Value) {
	if e.survey == nil || e.path == nil {
		return
	}
	if _, isCopy := x.(model.Field); e.varies(x) {
		if isCopy {
			return
		}
		e.pin(x)
	}
	e.path.Writes(isPort, v)
}

// pin has each value of the addresses and ports that an expression reads go alone. Nil reads all in the headers.
func (e *evaluator) pin(x model.Expr) {
	manyFlows := e.path != nil && e.survey != nil && !e.survey.Narrow
	if !manyFlows || x != nil && !e.varies(x) {
		return
	}
	switch x := x.(type) {
	case *model.Binary:
		e.pin(x.Left)
		e.pin(x.Right)
	case model.Concat:
		for _, part := range x {
			e.pin(part)
		}
	default:
		if t, how := e.termOf(x); how == direct {
			e.path.Pin(t.Field.IsPort(), t.Value)
			return
		}
		for _, f := range e.variableFields() {
			e.path.Pin(f.term.Field.IsPort(), f.term.Value)
		}
	}
}
