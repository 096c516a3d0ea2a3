// Package summary says what a rule tests and does, whichever syntax it came in, without a packet to judge.
// It is for recognising and comparing rules; only package netfilter says whether one matches.
package summary

import (
	"iter"
	"net/netip"
	"reflect"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// An Effect is what a rule does with the packets that it matches.
type Effect uint8

// The effects.
const (
	Passes Effect = iota // it has no action, or only marks
	Logs
	Jumps
	GoesTo
	Returns
	Accepts
	Refuses
	Translates
	Unknowable // a verdict map, a queue, a gap
)

var verdictEffects = [...]Effect{
	model.Accept: Accepts, model.Drop: Refuses, model.Return: Returns, model.Continue: Passes, model.Jump: Jumps, model.Goto: GoesTo,
}

// A Rule is the destination that a rule tests, and what it does. Making one allocates nothing.
type Rule struct {
	Rule  *model.Rule
	Dst   netip.Addr // if it tests one address
	Proto model.Proto
	Port  uint16 // if it tests one destination port

	Effect  Effect
	Verdict model.Verdict
	Rejects bool
	NAT     *model.NAT
	Marks   bool // it changes a mark, a header or a set
}

// Of summarises r.
func Of(r *model.Rule) Rule {
	s := Rule{Rule: r}
	for _, c := range r.Clauses {
		switch op := c.Op.(type) {
		case *model.Match:
			if field, ok := op.Left.(model.Field); ok && !op.Not && op.Range.Single() {
				s.Note(field, op.Range.Min)
			}
		case *model.Verdict:
			s.Effect, s.Verdict = verdictEffects[op.Kind], *op
		case *model.Reject:
			s.Effect, s.Rejects = Refuses, true
		case *model.NAT:
			s.Effect, s.NAT = Translates, op
		case model.Inert:
			s.Effect = Logs
		case *model.Assign, *model.IPSetUpdate, model.NoTrack, *model.SetUpdate, *model.Recent:
			s.Marks = true
		case *model.VerdictMap, *model.Opaque, *model.TProxy, model.Gap:
			s.Effect = Unknowable
		}
	}
	return s
}

// Note adds that a field must have a value, as one part of a map's key says.
func (s *Rule) Note(field model.Field, v model.Value) {
	switch field {
	case model.IPDst, model.IP6Dst:
		s.Dst = v.Addr(field.Family())
	case model.L4Proto, model.IPProtocol, model.IP6NextHeader:
		s.Proto = model.Proto(v.Lo)
	case model.TCPDstPort, model.UDPDstPort:
		s.Proto, s.Port = field.Proto(), uint16(v.Lo)
	case model.DstPort:
		s.Port = uint16(v.Lo)
	}
}

// Stops reports whether the rule drops or rejects.
func (s Rule) Stops() bool { return s.Effect == Refuses }

// Ends reports whether a packet that the rule matches goes no further in its chain.
func (s Rule) Ends() bool { return s.Effect >= GoesTo && s.Effect != Unknowable }

// Redirects reports whether the rule changes the destination.
func (s Rule) Redirects() bool {
	return s.NAT != nil && s.NAT.Kind != model.SNAT && s.NAT.Kind != model.Masquerade
}

// Target returns where a DNAT or a redirect leads. The address is not valid for a redirect, and the port is zero if it is kept.
// It reports false for any other rule, and for one that picks its target from a range or a map.
func (s Rule) Target() (netip.AddrPort, bool) {
	if s.NAT == nil || s.NAT.Kind != model.DNAT && s.NAT.Kind != model.Redirect {
		return netip.AddrPort{}, false
	}
	var addr netip.Addr
	if s.NAT.Addr != nil {
		r, ok := s.NAT.Addr.(model.Range)
		if !ok || !r.Single() {
			return netip.AddrPort{}, false
		}
		addr = r.Min.Addr(s.NAT.Family)
	}
	if s.NAT.Port == nil {
		return netip.AddrPortFrom(addr, s.Port), true
	}
	r, ok := s.NAT.Port.(model.Range)
	return netip.AddrPortFrom(addr, uint16(r.Min.Lo)), ok && r.Single()
}

// Match returns the rule's last plain test of one of the fields, or nil.
func (s Rule) Match(fields ...model.Field) (last *model.Match) {
	for _, c := range s.Rule.Clauses {
		m, ok := c.Op.(*model.Match)
		for i := 0; ok && i < len(fields); i++ {
			if m.Left == fields[i] {
				last = m
			}
		}
	}
	return last
}

// Prefix returns the prefix in which the rule wants an address field, if it names one.
func (s Rule) Prefix(field model.Field) (p netip.Prefix) {
	if m := s.Match(field); m != nil && !m.Not {
		p, _ = m.Range.Prefix(field.Family())
	}
	return p
}

// Interface returns the one name that the rule wants InName or OutName to be or, with not, not to be.
func (s Rule) Interface(field model.Field, not bool) string {
	if m := s.Match(field); m != nil && m.Not == not && m.Range.Single() {
		return m.Range.Min.Name()
	}
	return ""
}

// Interfaces yields the names and wildcards of interfaces that a rule of t mentions, itself or in a set.
func Interfaces(t *model.Table, r *model.Rule) iter.Seq[model.Range] {
	isName := func(e model.Expr) bool { return e == model.InName || e == model.OutName }
	return func(yield func(model.Range) bool) {
		for _, c := range r.Clauses {
			var key model.Expr
			var set *model.Set
			switch op := c.Op.(type) {
			case *model.Match:
				if isName(op.Left) && !yield(op.Range) {
					return
				}
			case *model.Lookup:
				key, set = op.Key, t.Set(op.Set)
			case *model.VerdictMap:
				key, set = op.Key, t.Set(op.Map)
			}
			if set == nil {
				continue
			}
			parts, ok := key.(model.Concat)
			if !ok {
				parts = model.Concat{key}
			}
			for i, part := range parts {
				for e := 0; isName(part) && e < len(set.Elements); e++ {
					if key := set.Elements[e].Key; i < len(key) && !yield(key[i]) {
						return
					}
				}
			}
		}
	}
}

// Callees yields the chains that a rule leads to, directly or by a map.
func Callees(t *model.Table, r *model.Rule, yield func(chain string)) {
	for _, c := range r.Clauses {
		switch op := c.Op.(type) {
		case *model.Verdict:
			if op.Chain != "" {
				yield(op.Chain)
			}
		case *model.VerdictMap:
			verdicts := t.Set(op.Map)
			if verdicts == nil {
				continue
			}
			for _, e := range verdicts.Elements {
				if e.Verdict != nil && e.Verdict.Chain != "" {
					yield(e.Verdict.Chain)
				}
			}
		}
	}
}

// SameEffect reports whether it is all one to a packet which of two rules takes it.
func (s Rule) SameEffect(o Rule) bool {
	if s.Effect != o.Effect || s.Verdict.Chain != o.Verdict.Chain {
		return false
	}
	if s.NAT == nil {
		return true
	}
	samePort := s.NAT.Kind == model.Masquerade || reflect.DeepEqual(s.NAT.Port, o.NAT.Port)
	return s.NAT.Kind == o.NAT.Kind && reflect.DeepEqual(s.NAT.Addr, o.NAT.Addr) && samePort
}

// CatchesAll reports whether a rule tells packets apart by no more than their interfaces, protocol and state.
func CatchesAll(r *model.Rule) bool {
	return !slices.ContainsFunc(r.Clauses, func(c model.Clause) bool {
		switch op := c.Op.(type) {
		case *model.Verdict, *model.Reject, model.Inert, model.HiddenInterfaces:
			return false
		case *model.Match:
			return !isBroad(op.Left)
		case *model.Lookup:
			return !isBroad(op.Key)
		case *model.VerdictMap:
			return !isBroad(op.Key)
		default:
			return true
		}
	})
}

func isBroad(x model.Expr) bool {
	switch x := x.(type) {
	case *model.Binary:
		return isBroad(x.Left)
	case model.Field:
		return slices.Contains([]model.Field{model.InName, model.OutName, model.NFProto, model.L4Proto, model.IPProtocol, model.CTState}, x)
	default:
		return false
	}
}

// MarkBits returns the bits of the packet mark that a rule can set to one, and those that it tests.
func MarkBits(r *model.Rule) (sets, tests uint64) {
	constant := func(x model.Expr) uint64 {
		if b, ok := x.(*model.Binary); ok && b.Op != model.And {
			x = b.Right
		}
		value, _ := x.(model.Range)
		return value.Min.Lo
	}
	for _, c := range r.Clauses {
		switch op := c.Op.(type) {
		case *model.Assign:
			if op.Field == model.Mark {
				sets |= constant(op.Value)
			}
		case *model.Match:
			if b, masked := op.Left.(*model.Binary); masked && b.Left == model.Mark {
				tests |= constant(b.Right)
			} else if op.Left == model.Mark {
				tests |= op.Range.Max.Lo
			}
		}
	}
	return sets, tests
}

// TestsAddress reports whether a rule may treat one machine's IPv4 address otherwise than another's.
func TestsAddress(r *model.Rule) bool {
	return slices.ContainsFunc(r.Clauses, func(c model.Clause) bool { return testsAddress(c.Op) })
}

func testsAddress(op model.Op) bool {
	mayBeAddress := func(x model.Expr) bool {
		field, isField := x.(model.Field)
		return !isField || field == model.IPSrc || field == model.IPDst
	}
	switch op := op.(type) {
	case *model.Match:
		isLoopback := op.Range.Min.Addr(model.IPv4).IsLoopback() && op.Range.Max.Addr(model.IPv4).IsLoopback()
		return (op.Left == model.IPSrc || op.Left == model.IPDst) && !isLoopback
	case *model.Lookup:
		return mayBeAddress(op.Key)
	case *model.VerdictMap:
		return mayBeAddress(op.Key)
	case *model.AnyOf:
		return slices.ContainsFunc(op.Tests, testsAddress)
	case *model.IPSetMatch, *model.NAT:
		return true
	}
	return false
}
