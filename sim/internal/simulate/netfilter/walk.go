package netfilter

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// The bounds on one walk. The kernel allows 16 nested nft jumps; iptables is limited only by its number of chains.
const (
	maxDepth = 500
	maxLanes = 4096
)

// fewLanes are quicker to compare than to hash.
const fewLanes = 8

// A Judgement is what a base chain made of a packet.
type Judgement struct {
	Buffer
	Memory Memory
	// Cause is zero if the packet may go on. Reject is set if it is to be answered.
	Cause  trace.Cause
	Reject *model.Reject
	Log    *trace.Log
}

// Judge walks a base chain. It follows all of the chain's choice points at once, merging the ways that meet again, and forks the
// path only by the distinct ends. Ok is false if a bound was reached.
func Judge(p *choice.Path, env Env, table *model.Table, chain *model.Chain, b *Buffer, memory Memory) (j *Judgement, ok bool) {
	return choice.Fork(p, func() []choice.Branch[*Judgement] {
		w := &walker{env: &env, table: table, base: chain, space: p.Space}
		w.eval = w.evaluator(nil)
		weight, place := p.Enter(choice.Walk{Chain: chain, In: env.In, Out: env.Out}, p.Weight)
		for _, l := range w.walk(chain, []lane{{state: state{*b, memory}, weight: weight}}, place) {
			w.policy(chain, append(place, len(chain.Rules)), l)
		}
		for i := range w.ends {
			w.ends[i].Weight = p.Total(&w.weights[i])
		}
		return w.ends
	})
}

type state struct {
	Buffer
	memory Memory
}

// A lane is one way through a chain.
type lane struct {
	state
	weight choice.Weight
	log    *trace.Log
	passed int
}

// An end tells the ends of a walk apart. Accepted packets in the same state are alike, whichever rule took them.
type end struct {
	state
	cause trace.Cause
	rule  *model.Rule
	// A survey has no rule here, as its weights remember the line. Each of 3,000 bans would else be followed on its own.
	rejects bool
	reject  model.Reject
}

type walker struct {
	env   *Env
	table *model.Table
	base  *model.Chain
	space *choice.Space

	ends    []choice.Branch[*Judgement]
	weights []choice.Sum
	index   map[end]int

	// The lane that is crossing a rule, and its evaluator. They are too large to make anew for each.
	lane     lane
	eval     evaluator
	foreseen ruleResult // by the latest preview
}

// ruleExits holds a rule, and where the lanes go from it.
type ruleExits struct {
	chain *model.Chain
	rule  *model.Rule
	place choice.Place

	next, returned []lane
	calls          []call
}

type call struct {
	verdict *model.Verdict
	lanes   []lane
}

// walk is ipt_do_table and nft_do_chain. It returns the lanes that come back from the chain without a verdict.
func (w *walker) walk(chain *model.Chain, lanes []lane, entry choice.Place) []lane {
	x := ruleExits{chain: chain, place: entry}
	for i := 0; i < len(chain.Rules) && len(lanes) > 0 && !w.space.Exhausted(); i++ {
		x.rule = &chain.Rules[i]
		if w.pass(x.rule, lanes) {
			continue
		}
		x.place, x.calls = append(x.place[:len(entry)], i), x.calls[:0]
		for l := range lanes {
			w.cross(&lanes[l], &x)
		}
		for n, c := range x.calls {
			if len(entry)/2 == maxDepth { // each jump adds its rule and its call
				w.env.Loop = x.rule
				w.space.Exhaust()
				return nil
			}
			back := w.walk(w.table.Chain(c.verdict.Chain), w.merge(c.lanes), append(x.place, n))
			if c.verdict.Kind == model.Goto {
				x.returned = append(x.returned, back...)
			} else {
				x.next = append(x.next, back...)
			}
		}
		lanes, x.next = w.merge(x.next), lanes[:0]
	}
	if len(x.returned) == 0 {
		return lanes
	}
	return w.merge(append(x.returned, lanes...))
}

// pass takes the lanes over a rule that misses them all, as nearly every rule does. It reports whether the rule is one.
func (w *walker) pass(rule *model.Rule, lanes []lane) bool {
	for i := range lanes {
		if w.preview(rule, &lanes[i]) != missed || rule == w.env.Watch {
			return false
		}
	}
	for i := range lanes {
		lanes[i].passed++
	}
	return true
}

func (w *walker) preview(rule *model.Rule, l *lane) ruleResult {
	e := &w.eval
	if e.state, e.asked, e.verdict, e.reject = &l.state, false, nil, nil; e.survey != nil {
		e.flows = e.survey.Flows(l.weight)
	}
	w.foreseen = e.preview(rule)
	return w.foreseen
}

// cross takes one lane over one rule, every way that it can go.
func (w *walker) cross(from *lane, x *ruleExits) {
	l, e, rule := &w.lane, &w.eval, x.rule
	foreseen, weight := w.foreseen, from.weight
	if e.state != &from.state || e.rule != rule { // else pass has just seen it
		foreseen = w.preview(rule, from)
	}
	if foreseen == undecided && e.matching != flowset.All && w.space.Surveying() {
		// The flows that miss are set aside at once, so that the clauses divide only the few that are left.
		others := *from
		if weight, others.weight = w.space.Divide(weight, e.matching); others.weight != (choice.Weight{}) {
			x.next = append(x.next, others)
		}
	}
	w.space.Explore(weight, func(p *choice.Path) {
		*l = *from
		fate := foreseen
		if fate == undecided {
			*e = w.evaluator(&l.state)
			e.path, p.Place = p, x.place
			fate = e.run(x.chain, rule)
			e.path = nil
		}
		if fate == dropped && w.waived(rule.At) {
			fate = missed
		}
		l.weight = p.Weight
		if fate == missed && !e.asked && rule != w.env.Watch {
			l.passed++
			x.next = append(x.next, *l)
			return
		}
		step := trace.Step{
			Event: trace.Matched, Chain: x.chain, Rule: rule, Clause: e.clause,
			Verdict: e.verdict, At: rule.At, Doubt: p.Doubts > 0, Cause: fate.cause(),
		}
		if fate == missed {
			step.Event = trace.Missed
		}
		if w.note(l, step); w.env.InCloud && w.space.Surveying() && step.Cause == 0 && step.Event == trace.Matched && fate != jumps {
			w.remarkInCloud(l)
		}
		switch fate {
		case missed, continued:
			x.next = append(x.next, *l)
		case returns:
			x.returned = append(x.returned, *l)
		case jumps:
			x.call(e.verdict, *l)
		default:
			w.finish(l, e.reject)
		}
	})
}

func (x *ruleExits) call(v *model.Verdict, l lane) {
	if last := len(x.calls) - 1; last >= 0 && *x.calls[last].verdict == *v {
		x.calls[last].lanes = append(x.calls[last].lanes, l)
	} else {
		x.calls = append(x.calls, call{v, []lane{l}})
	}
}

func (w *walker) policy(chain *model.Chain, place choice.Place, from lane) {
	w.space.Explore(from.weight, func(p *choice.Path) {
		p.Place = place
		l, step := from, trace.Step{Event: trace.Policy, Chain: chain, At: chain.Base.PolicyAt}
		drop := chain.Base.Policy == model.Drop
		if chain.Base.Policy == 0 && filters(w.table, chain) {
			q := choice.Question{
				Kind: choice.MissingPolicy, Host: w.env.Host.Name, Subject: chain.Name, Answers: []string{"accept", "drop"}, At: chain.At,
			}
			drop, step.Doubt = p.Ask(q) == "drop", true
		}
		if drop && !w.waived(step.At) {
			step.Cause = trace.ByPolicy
		}
		l.weight = p.Weight
		w.note(&l, step)
		w.finish(&l, nil)
	})
}

func (w *walker) waived(at model.Span) bool { return at.Source != nil && at == w.env.Waived }

func (w *walker) note(l *lane, s trace.Step) {
	s.Host, s.Hook, s.In, s.Out, s.Table, s.Passed = w.env.Host, w.env.Hook, w.env.In, w.env.Out, w.table, l.passed
	asked := s.Event == trace.Missed && s.Rule == w.env.Watch || s.Cause != 0 && !w.space.Surveying()
	if asked || s.Event == trace.Policy && w.base.Base.Type == model.NATChain {
		seen := l.state
		s.Probe = func(rule *model.Rule) []trace.Miss { return new(w.evaluator(&seen)).probe(rule) }
	}
	if s.Event != trace.Missed {
		w.space.Rely(s.At)
		w.space.Rely(s.Chain.StandIn)
	}
	l.log, l.passed = l.log.With(l.Stamp(s)), 0
}

// finish ends a lane at the step that it noted last.
func (w *walker) finish(l *lane, reject *model.Reject) {
	last := l.log.Last()
	key := end{state: l.state, cause: last.Cause}
	if key.rejects = reject != nil; key.rejects {
		key.reject = *reject
	}
	if w.space.Surveying() {
		w.remark(l, last)
	} else if last.Cause != 0 {
		key.rule = last.Rule
	}
	if i, ok := w.index[key]; ok {
		w.space.Gather(&w.weights[i], l.weight)
		return
	}
	if w.index == nil {
		w.index = map[end]int{}
	}
	w.index[key] = len(w.ends)
	j := &Judgement{Buffer: l.Buffer, Memory: l.memory, Cause: last.Cause, Reject: reject, Log: l.log}
	w.ends, w.weights = append(w.ends, choice.Branch[*Judgement]{Value: j}), append(w.weights, choice.Sum{})
	w.space.Gather(&w.weights[len(w.weights)-1], l.weight)
}

// remark has a survey remember the line that ended a lane, if it stops the flows or lets their request in.
func (w *walker) remark(l *lane, last *trace.Step) {
	line := func() *choice.Line { return w.env.Tests.line(w.env.Host, last) }
	isRequest := l.Leg == packet.Request && l.Tunnel == nil
	admits := last.Cause == 0 && isRequest && filters(w.table, w.base) && last.At.Source != nil && !w.env.InCloud
	switch atDoor := w.env.Hook == model.Input || w.env.Hook == model.Forward; {
	case last.Cause != 0 && !w.env.Blamed:
		l.weight = w.space.Remarked(l.weight, func(r *choice.Remarks) { r.Stopped = line() })
	case admits && last.Rule != nil:
		l.weight = w.space.Remarked(l.weight, func(r *choice.Remarks) {
			// A stand-in's rule that accepts whatever was translated says less than the user's line that translates or admits it.
			if last.At.Origin() != model.Assumed || !translates(r.Allowed) && !r.ByCloud {
				r.Allowed, r.ByCloud = w.env.Tests.line(w.env.Host, admitter(l.log)), false
			}
		})
	case l.Leg == packet.Request && w.env.Hook == model.Prerouting && w.table.At.Origin() == model.Assumed && translates(line()):
		l.weight = w.space.Remarked(l.weight, func(r *choice.Remarks) { r.Allowed, r.ByCloud = line(), false })
	case admits && atDoor:
		// A policy says less than a rule does, unless that is another host's.
		l.weight = w.space.Remarked(l.weight, func(r *choice.Remarks) {
			if r.Allowed == nil || r.Allowed.Rule == nil || r.Allowed.Host != w.env.Host.Name && !r.ByCloud && len(w.base.Rules) > 0 {
				r.Allowed = line()
			}
		})
	}
}

// remarkInCloud has a survey remember a cloud's rule that lets a request on, which need not end the lane. The one nearest the
// machine says most, and one on the way in more than one on the way out.
func (w *walker) remarkInCloud(l *lane) {
	if last := l.log.Last(); l.Leg == packet.Request && l.Tunnel == nil && last.At.Source != nil {
		l.weight = w.space.Remarked(l.weight, func(r *choice.Remarks) {
			if in := w.base.Name == model.CloudIngress; in || r.Allowed == nil {
				r.Allowed, r.ByCloud = w.env.Tests.line(w.env.Host, last), in
			}
		})
	}
}

func translates(l *choice.Line) bool {
	if l == nil || l.Rule == nil || l.At.Origin() == model.Assumed {
		return false
	}
	_, isNAT := l.Rule.Action().(*model.NAT)
	return isNAT
}

// merge joins lanes that are in the same state. The first one's steps stand for them all.
func (w *walker) merge(lanes []lane) []lane {
	if len(lanes) < 2 {
		return lanes
	}
	merged, index := lanes[:0], map[state]int{}
	for _, l := range lanes {
		i := slices.IndexFunc(merged[:min(len(merged), fewLanes)], func(m lane) bool { return m.state == l.state })
		found := i >= 0
		if !found && len(merged) >= fewLanes {
			if i, found = index[l.state]; !found {
				index[l.state] = len(merged)
			}
		}
		if found {
			merged[i].weight = w.space.Add(merged[i].weight, l.weight)
		} else {
			merged = append(merged, l)
		}
	}
	if len(merged) > maxLanes {
		w.space.Exhaust()
	}
	return merged
}

func (w *walker) evaluator(s *state) evaluator {
	return evaluator{Env: w.env, state: s, table: w.table, base: w.base, space: w.space, survey: w.space.Survey}
}

// admitter returns the step that let a packet in: the last, or the jump to a chain that does nothing but accept.
func admitter(log *trace.Log) *trace.Step {
	last := log.Last()
	if last.Chain.Base != nil || len(last.Chain.Rules) > 1 || last.Table.Backend == model.NFTables {
		return last
	}
	if tests := summary.ConditionsOf(last.Table, last.Rule); !tests.Unconditional() {
		return last
	}
	steps := log.Steps()
	if jump := steps[max(len(steps)-2, 0)]; jump.Rule != nil && jump.At.Origin() != model.Assumed {
		return jump
	}
	return last
}
