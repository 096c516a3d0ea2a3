package reach

import (
	"cmp"
	"errors"
	"slices"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
)

// effects are in the order that they are shown.
var effects = []api.Effect{api.Closes, api.Opens, api.Redirects, api.MayChange, api.FailsOther}

// effectOf says how two fates differ, or "" if they do not.
func effectOf(was, now *fate) api.Effect {
	passes := func(f *fate) bool { return f.verdict == api.Connected }
	// No other program can listen on a port that is published.
	publishes := func(f *fate) bool { return passes(f) && f.Target != "" }
	isShut := func(f *fate) bool {
		return !f.mayConnect && f.verdict != api.Depends && (f.filtered || f.verdict != api.Refused)
	}
	sameWay := was.deliveries == now.deliveries || (was.tried || now.tried) && was.pools == now.pools
	switch {
	case was.verdict == "" || now.verdict == "":
		return ""
	case was.hangsOnListener && publishes(now), now.hangsOnListener && isShut(was):
		return api.Opens
	case now.hangsOnListener && publishes(was), was.hangsOnListener && isShut(now):
		return api.Closes
	case was.verdict == api.Depends || now.verdict == api.Depends:
		sameRules := was.admitters == now.admitters && was.stoppers == now.stoppers
		if was.verdicts == now.verdicts && sameWay && sameRules {
			return ""
		}
		return api.MayChange
	case was.verdict == now.verdict && !sameWay && was.deliveries != "" && now.deliveries != "":
		return api.Redirects
	case was.verdict == now.verdict:
		return ""
	case passes(now), was.filtered && now.unheard:
		return api.Opens
	case passes(was), was.unheard && now.filtered:
		return api.Closes
	default:
		return api.FailsOther
	}
}

// A shift is a pair of fates that differ.
type shift struct {
	api.Shift
	unfinished bool
	// narrows says that flows which might connect have lost a rule that could let them in, or gained one that could stop them.
	narrows      bool
	apart, tried bool // as in either fate
	// ofListener says that they go the same way, and that only one side doubts that a program listens.
	ofListener bool
}

// shifts numbers those of a cell.
type shifts struct {
	list   []shift
	labels map[shift]flowset.Label
}

func (t *shifts) labelOf(s shift) flowset.Label {
	if t.labels[s] == 0 {
		t.labels[s], t.list = flowset.Label(len(t.list)), append(t.list, s)
	}
	return t.labels[s]
}

func narrows(was, now *fate) bool {
	if was.verdict != api.Depends || !was.mayConnect || now.verdict == api.Connected {
		return false
	}
	return !now.mayConnect || was.admitters&^now.admitters != 0 || now.stoppers&^was.stoppers != 0
}

func getsToAPort(f *fate) bool { return f.hangsOnListener || f.verdict == api.Connected }

// untraced returns what stands for the fate of a cell's flows that have no trace on one side and connect on the other, or nil.
func (s *side) untraced(c *cell) *fate {
	blocked := func(reason, text string) *fate {
		return &fate{verdict: api.Unreachable, Fate: api.Fate{Reason: reason, Quote: api.Quote{Text: text}}}
	}
	for _, name := range []string{c.from.name, c.to.name} {
		if name != "" && s.lacks(name) {
			return blocked("absent", "there is no "+name)
		}
	}
	h := s.host(c.to.host)
	takesAnyAddress := c.to.self || h != nil && complete.Addressless(h, c.Family)
	if c.to.host != "" && !takesAnyAddress && c.from.name == "" { // its link is down, or its address is gone
		return blocked("no-route", "no link leads to the host")
	}
	return nil
}

// lacks reports whether a name stands for no host, and for nothing with an address.
func (n *Network) lacks(name string) bool {
	_, isContainer := n.NamedPorts(name)
	return n.host(name) == nil && !isContainer && len(n.Addresses(name)) == 0
}

// A change is a cell with the shifts of its flows, by label.
type change struct {
	*cell
	before, shifted flowset.Map
	shifts          *shifts
}

func (c change) where(holds func(*shift) bool) flowset.Set {
	return c.Where(c.shifted, func(l flowset.Label) bool { return holds(&c.shifts.list[l]) })
}

func (c change) isOfMoreThanListeners() bool {
	return c.where(func(s *shift) bool { return !s.ofListener }) != flowset.None
}

func (c change) unfinished() flowset.Set { return c.where(func(s *shift) bool { return s.unfinished }) }

// compare surveys a cell on both sides.
func (q *inquiry) compare(c *cell, table *shifts) (change, error) {
	before, after := q.sides[0], q.sides[1]
	was, err := q.survey(before, c)
	if err != nil {
		return change{}, err
	}
	now, err := q.survey(after, c)
	if err != nil {
		return change{}, err
	}
	q.sample(now)
	shifted := pair(was, now, table, sync.OnceValues(func() (*fate, *fate) { return before.untraced(c), after.untraced(c) }))
	if c.Full() {
		return change{}, errTooLarge
	}
	return change{c, was.fates, shifted, table}, nil
}

func pair(before, after chart, table *shifts, untraced func() (was, now *fate)) flowset.Map {
	return before.Combine(before.Pairing(func(a, b flowset.Label) flowset.Label {
		was, now := before.table.list[a], after.table.list[b]
		if a == 0 && now.mayConnect && !now.known {
			standIn, _ := untraced()
			was = cmp.Or(standIn, was)
		} else if b == 0 && was.mayConnect && !was.known {
			_, standIn := untraced()
			now = cmp.Or(standIn, now)
		}
		effect, unfinished := effectOf(was, now), was.unfinished || now.unfinished
		// A hash gives each flow the same address of the same pool.
		if effect == "" && (!unfinished || was.picks != "" && was.picks == now.picks) {
			return 0
		}
		return table.labelOf(shift{
			Shift:      api.Shift{Effect: effect, Before: was.verdict, After: now.verdict, Was: was.Fate, Now: now.Fate},
			unfinished: unfinished, narrows: narrows(was, now), apart: was.apart || now.apart,
			ofListener: effect == api.MayChange && getsToAPort(was) && getsToAPort(now) && was.deliveries == now.deliveries,
			tried:      effect == api.Redirects && (was.tried || now.tried),
		})
	}), before.fates, after.fates)
}

// Diff lists the flows of a scope that end otherwise in a later state of the network.
func (n *Network) Diff(after *Network, scope api.Scope, progress api.Progress) (*api.Diff, error) {
	q := newInquiry(scope, progress, n, after)
	q.everywhere = true
	if err := q.layOut(); err != nil {
		return nil, err
	}
	d := &api.Diff{Version: api.Version, Scope: scope, Regions: []api.ChangedRegion{}}
	var changes []change
	var rows []diffRow
	var unfinished []*cell
	for _, c := range q.cells {
		changed, err := q.addChange(d, &rows, c)
		if errors.Is(err, errTooLarge) {
			unfinished = append(unfinished, c)
			continue
		} else if err != nil {
			return nil, err
		}
		if changes = append(changes, changed); c.Crowded() {
			q.compact(c.Atlas, changes)
		}
	}
	d.Differences = telling(rows)
	sortRows(d.Differences, func(row api.Difference) api.Label { return row.Label })
	slices.SortStableFunc(d.Differences, func(a, b api.Difference) int {
		return cmp.Compare(slices.Index(effects, a.Effect), slices.Index(effects, b.Effect))
	})
	examples := map[bool][]string{} // by whether they depend
	for _, row := range d.Differences {
		examples[row.Effect == api.MayChange] = append(examples[row.Effect == api.MayChange], row.Example)
	}
	if len(d.Differences) == 0 {
		examples[false] = q.connecting
	}
	q.omit("A flow that depends on a missing fact both before and after, at the same rules, is taken not to change.")
	q.noteLoneWorkloads()
	q.cover(&d.Coverage, unfinished, examples[true], examples[false])
	d.Lockouts, d.Summary = q.lockouts(changes), sumUpDiff(d, changes)
	return d, nil
}

// compact frees what the surveys so far have left in an atlas. Those between all interfaces of a large router would fill it.
func (q *inquiry) compact(a *fabric.Atlas, changes []change) {
	var kept []*flowset.Map
	for _, c := range q.cells {
		if c.Atlas == a {
			kept = append(kept, &c.flows, &c.sketched)
		}
	}
	for i := range changes {
		if c := &changes[i]; c.Atlas == a {
			c.before, kept = a.Domain(c.before), append(kept, &c.before, &c.shifted)
		}
	}
	a.Compact(kept...)
	for _, s := range q.sides {
		for key, surveyor := range s.surveyors {
			if key.family == a.Family {
				s.limit = min(s.limit, surveyor.Left())
				delete(s.surveyors, key)
			}
		}
		delete(s.vacancies, a.Family)
		delete(s.sightings, a.Family)
	}
	delete(q.classes, a.Family)
	clear(q.sets)
}

// byHash returns a change's map less the flows that keep their address when a pool changes, if they are few enough to tell.
func (q *inquiry) byHash(c change) (flowset.Map, error) {
	moved := *c.cell
	moved.byHash, moved.flows = true, c.where(func(s *shift) bool { return s.tried })
	if moved.flows != flowset.None && q.namesBothEnds() {
		again, err := q.compare(&moved, c.shifts)
		if err != nil {
			return flowset.None, err
		}
		c.shifted = c.Or(again.shifted, c.Drop(c.shifted, moved.flows))
	}
	if c.where(func(s *shift) bool { return s.tried }) != flowset.None {
		q.omit("Where a NAT pool changes, some of the flows that are listed keep their address, as a hash picks it.")
	}
	return c.shifted, nil
}

// addChange adds the rows and the regions of a cell.
func (q *inquiry) addChange(d *api.Diff, rows *[]diffRow, c *cell) (change, error) {
	changed, err := q.compare(c, &shifts{list: []shift{{}}, labels: map[shift]flowset.Label{}})
	if err != nil {
		return changed, err
	}
	if changed.shifted, err = q.byHash(changed); err != nil {
		return changed, err
	}
	w := q.writer(c, c.Or(changed.before, changed.shifted)) // a callee that is new had no flows before
	changed.shifted = w.setAside(&d.Coverage, changed.shifted, changed.unfinished())
	changed.shifted = c.Drop(changed.shifted, c.loneSelfCalls(changed.shifted))
	exact, exceptions, err := w.exactShifts(changed)
	if err != nil {
		return changed, err
	}
	for i := 0; i < len(exceptions) && !q.scope.Brief; i++ {
		d.Exceptions = append(d.Exceptions, api.ChangedRegion{Shift: changed.shifts.list[exceptions[i].Label].Shift, Flows: exceptions[i].Flows})
		d.Unfinished = append(d.Unfinished, exceptions[i].Flows)
	}
	// A row is not parted for those of its flows that go from an address to itself.
	changed.shifted = c.Or(changed.shifted, exact)
	*rows = append(*rows, w.diffRows(changed.shifts, changed.shifted)...)
	if !q.scope.Brief {
		for _, part := range w.Split(exact) {
			for _, flows := range w.regions(part.Flows, w.Boxes(part.Flows)) {
				d.Regions = append(d.Regions, api.ChangedRegion{Shift: changed.shifts.list[part.Label].Shift, Flows: flows})
			}
		}
	}
	return changed, nil
}
