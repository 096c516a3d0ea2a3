package sim

import (
	"math"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/explain"
	"github.com/whydrop/whydrop/sim/internal/fabric"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/trace"
)

// mostPaths is how many outcomes of each verdict get their steps. mostConditions bounds an outcome's When.
const (
	mostPaths      = 12
	mostConditions = 4
)

// shown returns the outcomes that get their steps.
func (t *telling) shown() []*fabric.Outcome {
	count := map[trace.Verdict]int{}
	return slices.DeleteFunc(slices.Clone(t.traced.Outcomes), func(o *fabric.Outcome) bool {
		count[o.Verdict]++
		return count[o.Verdict] > mostPaths
	})
}

func (t *telling) outcomes() []Outcome {
	outcomes, shown := make([]Outcome, len(t.traced.Outcomes)), t.shown()
	for i, o := range t.traced.Outcomes {
		outcomes[i] = t.outcome(o, slices.Contains(shown, o))
	}
	t.explainBlocked(outcomes)
	return outcomes
}

func (t *telling) outcome(o *fabric.Outcome, withSteps bool) Outcome {
	out := Outcome{Verdict: Verdict(o.Verdict), Probability: math.Round(o.Probability*1e9) / 1e9, Summary: explain.Sentence(t.Outcome(o)), Steps: []Step{}}
	if d := o.Delivered; o.Server != nil {
		out.Delivered = &Delivery{Host: o.Server.Name, Src: d.Src.String(), Dst: explain.End(d.Proto, d.Dst, d.DstPort)}
	}
	out.When = t.conditions(o)
	steps := o.Log.Steps()
	if withSteps {
		out.Steps = t.steps(steps)
	}
	for i, s := range steps {
		if s.Cause == 0 || s.Cause == trace.ErrorDisregard && len(out.Stops) > 0 {
			continue
		}
		stop := t.stop(s)
		if withSteps {
			stop.Step = i
		}
		out.Stops = append(out.Stops, stop)
	}
	return out
}

func (t *telling) stop(s *trace.Step) Stop {
	return Stop{Host: s.Host.Name, Reason: s.Cause.Reason(), Quote: t.quoteStep(s), Leg: Leg(s.Packet.Leg), Text: explain.Sentence(t.Stop(s)), Step: -1}
}

// conditions keeps the answers to questions that change the verdict, or else to those that tell this outcome from the others.
func (t *telling) conditions(o *fabric.Outcome) []Condition {
	deciding := slices.DeleteFunc(slices.Clone(o.Conditions), func(c choice.Condition) bool {
		return !slices.ContainsFunc(t.traced.Questions, func(q choice.Question) bool { return q.Kind == c.Kind && q.Subject == c.Subject && q.Host == c.Host })
	})
	if len(deciding) == 0 {
		deciding = o.Conditions
	}
	var when []Condition
	for _, c := range slices.Backward(deciding[:min(len(deciding), mostConditions)]) {
		when = append(when, Condition{ID: c.ID(), Answers: c.Chosen, Text: explain.Condition(c.Question, c.Chosen)})
	}
	return when
}

// longestQuote is the longest pasted line that is quoted whole; JSON may be all on one.
const longestQuote = 1000

// quoteStep returns the line that decided a step, with the clause that acted.
func (n *Network) quoteStep(s *trace.Step) Quote {
	switch {
	case s.Rule != nil && len(s.Rule.Clauses) > 0 && s.Event != trace.Missed:
		return n.quoteClause(s.Rule, s.Clause)
	case s.Rule != nil:
		return n.quote(s.At, s.Rule.Text)
	case s.Route != nil && s.At == s.Route.At:
		return n.quote(s.At, explain.RouteText(s.Route))
	case s.PolicyRule != nil && s.At == s.PolicyRule.At:
		return n.quote(s.At, s.PolicyRule.Text)
	case s.At.Origin() == model.Edited:
		return Quote{Text: s.At.Source.Name}
	default:
		return n.quote(s.At, "")
	}
}

// quote returns a pasted line as it was given, or the text that stands for it.
func (n *Network) quote(at model.Span, text string) Quote {
	if line, pasted := n.line(at); pasted && len(line) <= longestQuote && (at.End <= at.Line || text == "") {
		text = line
	}
	return Quote{Place: pastedAt(at), Text: strings.TrimRight(text, "\r")}
}

func (n *Network) quoteClause(r *model.Rule, clause int) Quote {
	q, words := n.quote(r.At, r.Text), n.asTyped(r.Quote(clause))
	q.Text = n.asTyped(q.Text)
	at := strings.LastIndex(q.Text, words)
	if start := strings.Index(q.Text, r.Text); start >= 0 {
		at = start + int(r.Clauses[clause].From)
	}
	if at >= 0 && words != "" {
		q.From, q.To = at, at+len(words)
	}
	return q
}

func joinCommands(commands []string) string { return strings.Join(commands, "; ") }
