package reach

import (
	"cmp"
	"errors"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
)

// A chart is a cell with the fates of its flows.
type chart struct {
	*cell
	fates flowset.Map
	table *fates
}

// where returns the flows whose fate passes a test.
func (c chart) where(holds func(*fate) bool) flowset.Set {
	if !slices.ContainsFunc(c.table.list[1:], holds) {
		return flowset.None
	}
	return c.Where(c.fates, func(l flowset.Label) bool { return holds(c.table.list[l]) })
}

func connects(f *fate) bool { return f.verdict == api.Connected && !f.known }

func mayConnect(f *fate) bool { return f.mayConnect }

func isUnfinished(f *fate) bool { return f.unfinished }

// Reach gives the verdict of every flow in a scope.
func (n *Network) Reach(scope api.Scope, progress api.Progress) (*api.Reach, error) {
	q := newInquiry(scope, progress, n)
	if err := q.layOut(); err != nil {
		return nil, err
	}
	r := &api.Reach{Version: api.Version, Scope: scope, Openings: []api.Opening{}, Regions: []api.Region{}}
	var charts []chart
	var unfinished []*cell
	for _, c := range q.cells {
		reported, err := q.addCell(r, c)
		if errors.Is(err, errTooLarge) {
			unfinished = append(unfinished, c)
			continue
		} else if err != nil {
			return nil, err
		}
		charts = append(charts, reported)
	}
	r.Matrix, r.Surprises = q.matrix(charts), q.surprises(charts)
	r.Summary = q.sumUpReach(charts, r.Matrix)
	sortRows(r.Openings, func(o api.Opening) api.Label { return o.Label })
	examples := map[api.Verdict][]string{}
	for _, o := range r.Openings {
		examples[o.Verdict] = append(examples[o.Verdict], o.Example)
	}
	if q.cover(&r.Coverage, unfinished, examples[api.Depends], examples[api.Connected]); r.Incomplete {
		r.Summary += " The answer is incomplete."
	}
	return r, nil
}

// addCell adds the rows and the regions of a cell, and returns its chart as the rows have it.
func (q *inquiry) addCell(r *api.Reach, c *cell) (chart, error) {
	answered, err := q.survey(q.sides[0], c)
	if err != nil {
		return answered, err
	}
	w := q.writer(c, answered.fates)
	answered.fates = w.setAside(&r.Coverage, answered.fates, answered.where(isUnfinished))
	reported := chart{c, answered.table.asReported(q.real(c, answered.fates)), answered.table}
	var exceptions []exception
	if answered.fates, exceptions, err = w.exactFates(answered); err != nil {
		return reported, err
	}
	for i := 0; i < len(exceptions) && !q.scope.Brief; i++ {
		f := answered.table.list[exceptions[i].Label]
		r.Exceptions = append(r.Exceptions, api.Region{Verdict: f.verdict, Flows: exceptions[i].Flows, Fate: f.Fate})
		r.Unfinished = append(r.Unfinished, exceptions[i].Flows)
	}
	if reported.fates == answered.fates {
		w.addChart(r, answered, true, !q.scope.Brief)
	} else {
		q.writer(c, reported.fates).addChart(r, reported, true, false)
		w.addChart(r, answered, false, !q.scope.Brief)
	}
	return reported, nil
}

func (w *writer) addChart(r *api.Reach, c chart, rows, regions bool) {
	hasRows := rows && !c.inMatrix
	isRow := func(f *fate) bool { return hasRows && !f.known && (f.mayConnect || f.unheard) }
	shown := c.fates
	if !regions {
		shown = c.Keep(shown, c.where(isRow))
	}
	for _, part := range c.Split(shown) {
		f, boxes := c.table.list[part.Label], c.Boxes(part.Flows)
		if regions {
			for _, flows := range w.regions(part.Flows, boxes) {
				r.Regions = append(r.Regions, api.Region{Verdict: f.verdict, Flows: flows, Fate: f.Fate})
			}
		}
		if isRow(f) {
			for _, l := range w.labels(part.Flows, boxes) {
				r.Openings = append(r.Openings, api.Opening{Verdict: f.verdict, Label: l, Fate: f.Fate})
			}
		}
	}
}

// sortRows orders rows by callee and origin as they first appear, and then by family, protocol and port.
func sortRows[T any](rows []T, labelOf func(T) api.Label) {
	type keyed struct {
		key [5]int
		at  int
	}
	callees, origins, keys := map[string]int{}, map[string]int{}, make([]keyed, len(rows))
	for i, row := range rows {
		l := labelOf(row)
		callees[l.Callee], origins[l.Origin] = cmp.Or(callees[l.Callee], len(callees)+1), cmp.Or(origins[l.Origin], len(origins)+1)
		keys[i] = keyed{[5]int{callees[l.Callee], origins[l.Origin], 0, slices.Index(protocols, l.Proto)}, i}
		if l.IPv6 {
			keys[i].key[2] = 1
		}
		if len(l.Ports) > 0 {
			first, _, _ := strings.Cut(l.Ports[0], "-")
			keys[i].key[4], _ = strconv.Atoi(first)
		}
	}
	slices.SortFunc(keys, func(a, b keyed) int { return cmp.Or(slices.Compare(a.key[:], b.key[:]), a.at-b.at) })
	unsorted := slices.Clone(rows)
	for i, k := range keys {
		rows[i] = unsorted[k.at]
	}
}
