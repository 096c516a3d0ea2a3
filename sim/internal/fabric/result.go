package fabric

import (
	"cmp"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/kernel"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/trace"
)

// A Result is every way that a flow can end.
type Result struct {
	Verdict trace.Verdict
	// Outcomes has one entry for each distinct end: the blocked ones first, and of those the likeliest.
	Outcomes []*Outcome
	// Questions are the missing facts that change the verdict, the most decisive first.
	Questions   []choice.Question
	Assumptions []choice.Assumption
	// Sources are the inferences and stand-ins that mattered.
	Sources []*model.Source
	// Exhausted says that there were too many ways to follow them all.
	Exhausted bool
}

// An Outcome is one end of a flow.
type Outcome struct {
	Verdict trace.Verdict
	// Probability is its share by chance, or zero if it rests on a missing fact. Conditions are then answers that lead to it.
	Probability float64
	Conditions  []choice.Condition
	// Likeliest says that it can happen if every missing fact has its likeliest answer.
	Likeliest bool
	// Delivered is the request as Server's socket saw it. Server is nil if it reached none.
	Delivered model.Tuple
	Server    *model.Host
	Log       *trace.Log

	weight choice.Weight
}

// Stops returns the steps at which packets were stopped, the cause first.
func (o *Outcome) Stops() []*trace.Step {
	return slices.DeleteFunc(o.Log.Steps(), func(s *trace.Step) bool { return s.Cause == 0 })
}

// An ending tells outcomes apart.
type ending struct {
	verdict   trace.Verdict
	delivered model.Tuple
	server    string
	stop      kernel.Stop
}

// A tally collects the ends of a trace.
type tally struct {
	space    *choice.Space
	outcomes []*Outcome
	index    map[ending]*Outcome
}

func (t *tally) add(p *kernel.Progress, weight choice.Weight) {
	if t.space.Exhausted() {
		return
	}
	o := &Outcome{Verdict: cmp.Or(p.Verdict, trace.Timeout), Delivered: p.Delivered, Log: p.Log, weight: weight, Likeliest: t.space.Likeliest(weight)}
	key := ending{verdict: o.Verdict, delivered: p.Delivered}
	key.delivered.SrcPort = 0
	if p.Server != nil {
		o.Server, key.server = p.Server.Host, p.Server.Name
	}
	if o.Verdict != trace.Connected {
		key.stop = p.FirstStop
	}
	old := t.index[key]
	if old == nil {
		if t.index == nil {
			t.index = map[ending]*Outcome{}
		}
		t.index[key], t.outcomes = o, append(t.outcomes, o)
		return
	}
	o.weight = t.space.Add(old.weight, weight)
	if o.Likeliest && !old.Likeliest {
		*old = *o
	}
	old.weight = o.weight
}

func (t *tally) result() *Result {
	r := &Result{Outcomes: t.outcomes, Assumptions: t.space.Assumptions(), Sources: t.space.Sources(), Exhausted: t.space.Exhausted()}
	var verdicts []trace.Verdict
	var weights []choice.Weight
	for _, o := range r.Outcomes {
		if p, plain := t.space.Probability(o.weight); plain {
			o.Probability = p
		} else {
			o.Conditions = t.space.Conditions(o.weight)
		}
		if i := slices.Index(verdicts, o.Verdict); i >= 0 {
			weights[i] = t.space.Add(weights[i], o.weight)
		} else {
			verdicts, weights = append(verdicts, o.Verdict), append(weights, o.weight)
		}
	}
	r.Verdict, r.Questions = trace.Depends, t.space.Deciding(weights)
	if len(verdicts) == 1 && !r.Exhausted {
		r.Verdict = verdicts[0]
	}
	if r.Exhausted {
		r.Outcomes = append(r.Outcomes, &Outcome{Verdict: trace.Depends})
	}
	rank := func(o *Outcome) int {
		n := 0
		for _, later := range []bool{o.Verdict == trace.Connected, !o.Likeliest} {
			n *= 2
			if later {
				n++
			}
		}
		return n
	}
	slices.SortStableFunc(r.Outcomes, func(a, b *Outcome) int { return rank(a) - rank(b) })
	return r
}
