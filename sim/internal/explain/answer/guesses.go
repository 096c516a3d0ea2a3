package answer

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/complete/guess"
	"github.com/whydrop/whydrop/sim/internal/explain/diagnose"
	"github.com/whydrop/whydrop/sim/internal/explain/narrate"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// listGuesses gathers all that the result rests on, first what the paste itself speaks against.
func (t *tracedFlow) listGuesses() (all guess.List) {
	n, connects := t.started().fabric, t.traced.Verdict == trace.Connected
	// Against a sighting, the dumps are taken to be whole and up to date.
	if s, found := t.diagnosis().Contradiction(); found {
		all.Add(doubting(s.At, narrate.Sighting(s)+", which the dumps do not explain"))
	} else if i := slices.IndexFunc(t.seen, t.showsSilence); i >= 0 && connects {
		all.Add(doubting(t.seen[i].At, seenText(t.seen[i], t.seen)))
	}
	if connects {
		for _, f := range t.faults() {
			all.Add(doubting(f.At, f.Doubt))
		}
		all.Add(guess.Unheeded(n.Hosts, n.World.Cluster.Sockets, t.allSteps())...)
	}
	all.Add(t.ofEnds...)
	all = append(all, guess.Of(n, t.Flow, t.traced)...)
	if connects {
		all.Add(guess.Unmet(n.Hosts, model.FamilyOf(t.Flow.To), t.allSteps())...)
	}
	for _, owner := range t.Glossary.Set {
		if owner.Guesses != nil {
			all.Add(owner.Guesses(t.forTools())...)
		}
	}
	return all
}

// doubting returns the guess that a line which speaks against the verdict does not overturn it.
func doubting(at model.Span, clause string) model.Guess {
	return model.Guess{Question: model.Question{At: at}, Doubt: clause}
}

// sumUp makes a result's first line, from its headline and the guesses that could well change the verdict.
func (t *tracedFlow) sumUp(r *api.Result) {
	r.Doubts = nil
	for _, g := range t.guesses {
		// The headline of a depends names its first question.
		if leads := g.Open && g.ID() == t.traced.Questions[0].ID(); !leads {
			addOnce(&r.Doubts, g.Doubt)
		}
	}
	r.Summary = t.summary(r.Headline, r.Doubts)
}

// showsSilence reports whether a capture lacks the request, or its answer.
func (t *tracedFlow) showsSilence(s model.Sighting) bool {
	return s.Witness == model.Capture && s.Seen == model.SeenNothing || diagnose.Unanswered(s, t.seen)
}
