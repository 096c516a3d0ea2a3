package reach

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
)

// A diffRow is a difference that others may make needless.
type diffRow struct {
	api.Difference
	ofListener bool
	// rare says that an end is, or that its flows leave by the interface that they came in by.
	rare bool
}

func (w *writer) diffRows(table *shifts, shifted flowset.Map) (rows []diffRow) {
	rare := w.from.rare || w.to.rare || w.from.device != "" && w.from.device == w.to.device
	for _, part := range w.Split(shifted) {
		s := &table.list[part.Label]
		for _, l := range w.labels(part.Flows, w.Boxes(part.Flows)) {
			rows = append(rows, diffRow{api.Difference{Shift: s.Shift, Label: l}, s.ofListener, rare})
		}
	}
	return rows
}

// telling returns the rows less those that add nothing: rare flows where others show the same lines to the same effect,
// and a doubt about a listener where more has changed. The regions have them all.
func telling(rows []diffRow) []api.Difference {
	type cause struct {
		effect   api.Effect
		was, now api.Quote
	}
	causeOf := func(r diffRow) cause { return cause{r.Effect, r.Was.Quote, r.Now.Quote} }
	told, hasMore := map[cause]bool{}, slices.ContainsFunc(rows, func(r diffRow) bool { return !r.ofListener })
	for _, r := range rows {
		told[causeOf(r)] = told[causeOf(r)] || !r.rare && !r.ofListener
	}
	kept := []api.Difference{}
	for _, r := range rows {
		if isNeedless := r.rare && told[causeOf(r)] || r.ofListener && hasMore; !isNeedless {
			kept = append(kept, r.Difference)
		}
	}
	return kept
}
