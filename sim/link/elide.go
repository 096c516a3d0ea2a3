package link

import (
	"maps"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/explain/answer"
	"github.com/whydrop/whydrop/sim/internal/read/paste"
)

// Eliding tries at most this many drafts, of this many bytes in all. What it has not tried by then stays in.
const (
	maxTries      = 60
	maxBytesTried = 24 << 20
)

// A cut gives lines new texts, and is made whole or not at all.
type cut map[sim.Place]string

// An elider puts gaps in the place of what the flows of a diagnosis never meet. The witness has the last word on each.
type elider struct {
	Diagnosis
	lines   map[string][]string // by file
	witness *witness

	elided, tries, bytesTried int
}

// elide returns a diagnosis with gaps, and the number of lines that they stand for.
func elide(d Diagnosis, network *answer.Network) (Diagnosis, int) {
	strict, lines := newWitness(network, d, strictly), map[string][]string{}
	for _, f := range d.Input.Files {
		lines[f.Name] = paste.SplitLines(f.Text)
	}
	plan := newCutPlan(d, network, strict.results, lines)
	draft := func(w *witness) *elider {
		e := &elider{Diagnosis: d, lines: lines, witness: w}
		e.try(plan.chains())
		e.try(plan.sets())
		return e
	}
	// Advice takes far longer than a verdict, so it is asked of each cut only if all of them together change it.
	e := draft(newWitness(network, d, loosely))
	if strict.confirm(e.Diagnosis) == nil {
		e = draft(strict)
	}
	return e.Diagnosis, e.elided
}

// try makes all the cuts that it can. Where they change the diagnosis together, it tries each half.
func (e *elider) try(all []cut) {
	last := e.tries + maxTries/2
	for queue := [][]cut{all}; len(all) > 0 && len(queue) > 0 && e.tries < last && e.bytesTried < maxBytesTried; queue = queue[1:] {
		cuts := queue[0]
		next, lines, elided := e.with(cuts)
		if e.tries++; e.witness.confirm(next) != nil || answerMembers(&next) && e.witness.confirm(next) != nil {
			e.Diagnosis, e.lines, e.elided = next, lines, e.elided+elided
		} else if half := len(cuts) / 2; half > 0 {
			queue = append(queue, cuts[:half], cuts[half:])
		}
	}
}

func (e *elider) with(cuts []cut) (next Diagnosis, lines map[string][]string, elided int) {
	next, lines = e.clone(), maps.Clone(e.lines)
	next.Elided = true
	for name := range lines {
		lines[name] = slices.Clone(lines[name])
	}
	for _, c := range cuts {
		for at, text := range c {
			lines[at.File][at.Line-1] = text
		}
		elided += len(c)
	}
	for i, f := range next.Input.Files {
		next.Input.Files[i].Text = strings.Join(lines[f.Name], "\n") + "\n"
		e.bytesTried += len(next.Input.Files[i].Text)
	}
	return next, lines, elided
}

// answerMembers tells the query that its packets are not among the members that were cut from a set, and reports whether it had to.
// Each such answer names an address, so it holds for any other flow too.
func answerMembers(d *Diagnosis) (answered bool) {
	network, err := answer.Read(d.Input)
	if err != nil {
		return false
	}
	for _, r := range newWitness(network, *d, loosely).results {
		if r == nil {
			continue
		}
		for _, q := range r.Questions {
			for _, id := range append([]string{q.ID}, q.Alike...) {
				if strings.HasPrefix(id, string(choice.SetMember)) {
					if d.Query.Assume == nil {
						d.Query.Assume = map[string]string{}
					}
					d.Query.Assume[id], answered = "no", true
				}
			}
		}
	}
	return answered
}
