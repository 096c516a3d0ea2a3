package complete

import (
	"net/netip"
	"reflect"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// RuleRanges returns whatever the hosts' rules and sets may compare an address with, and whether they also compute with addresses.
// Ranges have no type, so those of ports and marks are among them. They only part some addresses needlessly.
func (n *Network) RuleRanges(f model.Family) (all []model.Range, computes bool) {
	found := &rangeCollector{ranges: map[model.Range]bool{}, seen: map[any]bool{}}
	for _, h := range n.Hosts {
		found.gather(reflect.ValueOf(h.Tables))
		found.gather(reflect.ValueOf(h.IPSets))
	}
	// No machine has one of the lowest addresses, where the other numbers lie.
	addresses := model.Range{Min: model.Number(1 << 24), Max: model.PrefixRange(model.Everywhere(f)).Max}
	for r := range found.ranges {
		if r.Max.Compare(addresses.Max) <= 0 && r.Meets(addresses) {
			all = append(all, r)
		}
	}
	return all, found.computes
}

// RulePrefixes returns prefixes that make up the RuleRanges.
func (n *Network) RulePrefixes(f model.Family) (all []netip.Prefix) {
	ranges, _ := n.RuleRanges(f)
	for _, r := range ranges {
		all = appendPrefixes(all, r, f)
	}
	slices.SortFunc(all, netip.Prefix.Compare)
	return all
}

type rangeCollector struct {
	ranges   map[model.Range]bool
	seen     map[any]bool // pointers, as hosts share tables
	computes bool
}

// computesWithAddress reports whether a part of a rule may read an address in another way than by comparing it.
func computesWithAddress(part any) bool {
	switch part := part.(type) {
	case *model.Payload, *model.Hash, *model.BPF:
		return true
	case *model.Binary:
		return slices.ContainsFunc([]model.Expr{part.Left, part.Right}, func(x model.Expr) bool {
			field, _ := x.(model.Field)
			return field.AddressFamily() != 0
		})
	}
	return false
}

func (m *rangeCollector) gather(v reflect.Value) {
	switch kind := v.Kind(); {
	case !v.IsValid() || !v.CanInterface() || v.Type() == reflect.TypeFor[model.Span]():
	case v.Type() == reflect.TypeFor[model.Range]():
		r, _ := reflect.TypeAssert[model.Range](v)
		m.ranges[r] = true
	case kind == reflect.Interface:
		m.gather(v.Elem())
	case kind == reflect.Pointer && !m.seen[v.Interface()]:
		m.seen[v.Interface()], m.computes = true, m.computes || computesWithAddress(v.Interface())
		m.gather(v.Elem())
	case kind == reflect.Slice || kind == reflect.Map:
		for _, item := range v.Seq2() {
			m.gather(item)
		}
	case kind == reflect.Struct:
		for i := range v.NumField() {
			m.gather(v.Field(i))
		}
	}
}

// appendPrefixes adds the fewest prefixes that make up a range.
func appendPrefixes(all []netip.Prefix, r model.Range, f model.Family) []netip.Prefix {
	for {
		p := model.Only(r.Min.Addr(f))
		for p.Bits() > 0 && r.Covers(model.PrefixRange(netip.PrefixFrom(p.Addr(), p.Bits()-1).Masked())) {
			p = netip.PrefixFrom(p.Addr(), p.Bits()-1)
		}
		last := model.PrefixRange(p).Max
		if all = append(all, p); last.Compare(r.Max) >= 0 {
			return all
		}
		r.Min = last.Plus(model.Number(1))
	}
}
