package session

import (
	"slices"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/link"
)

// Path is the state of the list of steps.
type Path struct {
	// Branches are the result's outcomes, with those of onward connections.
	Branches []Branch
	Branch   int
	// Step is the selected step of the branch, or -1.
	Step int
	// Everything unfolds the dull steps.
	Everything bool
	// Reveal is set when the selected step should be scrolled into view. The screen clears it.
	Reveal bool

	unfolded map[int]bool
	chosen   bool // by the user, since the result came
}

// A Branch is an outcome. Via is set if it is one of the connection that a proxy makes for the flow.
type Branch struct {
	*sim.Outcome
	Via *sim.Onward
}

// branches returns a result's outcomes, and after them those of their onward connections.
func branches(r *sim.Result) (all []Branch) {
	if r == nil {
		return nil
	}
	for i := range r.Outcomes {
		all = append(all, Branch{Outcome: &r.Outcomes[i]})
	}
	for _, o := range r.Outcomes {
		for i := 0; o.Onward != nil && i < len(o.Onward.Outcomes); i++ {
			all = append(all, Branch{&o.Onward.Outcomes[i], o.Onward})
		}
	}
	return all
}

// Outcome returns the selected branch's outcome, which is empty if there is no result.
func (p *Path) Outcome() *sim.Outcome {
	if p.Branch < len(p.Branches) {
		return p.Branches[p.Branch].Outcome
	}
	return &sim.Outcome{}
}

// Selected returns the selected step, or nil.
func (p *Path) Selected() *sim.Step {
	if steps := p.Outcome().Steps; p.Step >= 0 && p.Step < len(steps) {
		return &steps[p.Step]
	}
	return nil
}

// decisive returns the step to show first: the one that stopped the flow, or else the request's delivery.
func decisive(o *sim.Outcome) int {
	if len(o.Stops) > 0 && o.Stops[0].Step >= 0 && o.Stops[0].Step < len(o.Steps) {
		return o.Stops[0].Step
	}
	if i := slices.IndexFunc(o.Steps, func(s sim.Step) bool { return s.Kind == sim.StepDeliver && s.Leg == sim.LegRequest }); i >= 0 {
		return i
	}
	return len(o.Steps) - 1
}

// firstBranch is the first outcome, unless that only reaches a proxy which then fails.
func firstBranch(all []Branch) int {
	if len(all) == 0 || all[0].Verdict != sim.Connected {
		return 0
	}
	return max(0, slices.IndexFunc(all, func(b Branch) bool { return b.Verdict != sim.Connected }))
}

// Want asks for a selection to be made once the result is there.
func (s *Session) Want(sel link.Selection) { s.wanted = &sel }

func (s *Session) showResult(keepSelection bool) {
	p := &s.Path
	p.Branches = branches(s.Result)
	if keepSelection && p.Branch < len(p.Branches) {
		s.mark()
		return
	}
	sel := link.Selection{Outcome: firstBranch(p.Branches), Step: -1}
	if w := s.wanted; w != nil && w.Outcome >= 0 && w.Outcome < len(p.Branches) {
		sel = *w
	}
	s.enter(sel)
	p.chosen, s.wanted = s.wanted != nil, nil
	if s.Dumps.pinned {
		s.ask()
	} else {
		s.follow()
	}
}

func (s *Session) enter(sel link.Selection) {
	p := &s.Path
	p.Branch, p.Step, p.unfolded, p.Reveal = sel.Outcome, sel.Step, nil, true
	if p.Selected() == nil {
		p.Step = decisive(p.Outcome())
	}
	s.mark()
}

// SelectBranch shows another outcome.
func (s *Session) SelectBranch(i int) {
	if i >= 0 && i < len(s.Path.Branches) {
		s.enter(link.Selection{Outcome: i, Step: -1})
		s.SelectStep(s.Path.Step)
	}
}

// SelectStep selects a step of the branch, and the line that decided it.
func (s *Session) SelectStep(i int) {
	s.Path.Step, s.Path.chosen, s.Path.Reveal = i, true, true
	s.Dumps.pinned = false
	s.follow()
}

// MoveStep selects the next step that is not folded away, or with a negative direction the one before.
func (s *Session) MoveStep(direction int) {
	for i := s.Path.Step + direction; i >= 0 && i < len(s.Path.Outcome().Steps); i += direction {
		if s.Path.shown(i) {
			s.SelectStep(i)
			return
		}
	}
}

func (p *Path) shown(i int) bool {
	step := &p.Outcome().Steps[i]
	// The rest of an exchange repeats its first two packets, so it is of interest only where it fails.
	repeats := step.Leg == sim.LegAck || step.Leg == sim.LegData || step.Leg == sim.LegDataReply
	folds := step.Dull || repeats && step.Tone != sim.ToneDrop && step.Tone != sim.ToneDoubt
	return !folds || p.Everything || i == p.Step || p.unfolded[i]
}

// A Row is a line of the list: the step at Index, or Folded steps from there on.
type Row struct {
	Index, Folded int
	// Leg and Host are set where they differ from the step shown before.
	Leg  sim.Leg
	Host string
}

// Rows returns the list of the selected branch's steps.
func (p *Path) Rows() (rows []Row) {
	var leg sim.Leg
	var host string
	for i, step := range p.Outcome().Steps {
		last := len(rows) - 1
		switch {
		case p.shown(i):
			row := Row{Index: i}
			if step.Leg != leg {
				row.Leg = step.Leg
			}
			if step.Leg != leg || step.Host != host {
				row.Host = step.Host
			}
			rows, leg, host = append(rows, row), step.Leg, step.Host
		case last >= 0 && rows[last].Folded > 0:
			rows[last].Folded++
		default:
			rows = append(rows, Row{Index: i, Folded: 1})
		}
	}
	return rows
}

// Unfold shows the steps of a folded row.
func (p *Path) Unfold(row Row) {
	if p.unfolded == nil {
		p.unfolded = map[int]bool{}
	}
	for i := range row.Folded {
		p.unfolded[row.Index+i] = true
	}
}
