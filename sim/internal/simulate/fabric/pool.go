package fabric

import (
	"maps"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// mostParts bounds those of a pool that a survey tries.
const mostParts = 256

// edges are the addresses that something in a network tells from the ones before them.
type edges struct {
	sorted []model.Value
	// everywhere says that rules compute with addresses.
	everywhere bool
}

func appendEdges(edges []model.Value, r model.Range) []model.Value {
	return append(edges, r.Min, r.Max.Plus(model.Number(1)))
}

func (s *Surveyor) findEdges() *edges {
	ranges, computes := s.network.RuleRanges(s.Family)
	for _, p := range slices.AppendSeq(slices.Concat(complete.SpecialRanges...), maps.Keys(s.classes.known)) {
		ranges = append(ranges, model.PrefixRange(p))
	}
	found := &edges{everywhere: computes}
	for _, r := range ranges {
		found.sorted = appendEdges(found.sorted, r)
	}
	slices.SortFunc(found.sorted, model.Value.Compare)
	return found
}

// partsOf is a survey's Parts, for hosts that may have been placed.
func (s *Surveyor) partsOf(pool model.Range, placed *complete.Placement) (parts []model.Range) {
	if s.edges == nil {
		s.edges = s.findEdges()
	}
	first, _ := slices.BinarySearchFunc(s.edges.sorted, pool.Min, model.Value.Compare)
	last, _ := slices.BinarySearchFunc(s.edges.sorted, pool.Max.Plus(model.Number(1)), model.Value.Compare)
	cuts := appendEdges(slices.Clone(s.edges.sorted[first:max(first, last)]), pool)
	for i := uint64(0); s.edges.everywhere && i <= mostParts; i++ {
		cuts = append(cuts, pool.Min.Plus(model.Number(i)))
	}
	if placed != nil {
		for _, p := range placed.Prefixes() {
			cuts = appendEdges(cuts, model.PrefixRange(p))
		}
	}
	cuts = slices.DeleteFunc(cuts, func(v model.Value) bool { return !pool.Contains(v) })
	slices.SortFunc(cuts, model.Value.Compare)
	if cuts = append(slices.Compact(cuts), pool.Max.Plus(model.Number(1))); len(cuts) > mostParts+1 {
		return nil
	}
	for i, next := range cuts[1:] {
		parts = append(parts, model.Range{Min: cuts[i], Max: next.Minus(model.Number(1))})
	}
	return parts
}
