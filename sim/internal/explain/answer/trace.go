package answer

import (
	"errors"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/complete/guess"
	"github.com/whydrop/whydrop/sim/internal/explain/diagnose"
	"github.com/whydrop/whydrop/sim/internal/explain/narrate"
	"github.com/whydrop/whydrop/sim/internal/explain/suspect"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/flowtext"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// Trace says what Linux does with a flow.
func (n *Network) Trace(q api.Query) (*api.Result, error) {
	if seen := []api.Verdict{"", api.Connected, api.Timeout, api.Refused, api.Unreachable, api.Denied, api.Intermittent,
		api.Stall}; !slices.Contains(seen, q.Saw) {
		err := fieldError("saw", "%q is not something that a user can see", q.Saw)
		for _, v := range seen[1:] {
			err.Choices = append(err.Choices, string(v))
		}
		return nil, err
	}
	n = n.withPodsOf(q.Flow)
	if len(n.started().fabric.Hosts) == 0 {
		return n.triage(q)
	}
	t, err := n.follow(q.Flow, q.Assume, nil)
	if err != nil {
		return nil, err
	}
	if t.traced.Verdict == trace.Connected && n.hasOnlyEvidence() {
		return n.triage(q)
	}
	if t.saw = trace.Verdict(q.Saw); t.saw == "" {
		t.saw, _ = diagnose.Symptom(t.seen)
	}
	suspect.Order(t.Flow, t.traced, t.saw)
	r := t.result()
	if !q.Brief {
		if err := t.advise(q, r); err != nil {
			return nil, err
		}
	}
	t.putWorkingFirst(r)
	t.showMasked(r)
	t.hideGuessedGateways(r)
	return r, nil
}

// A tracedFlow is a flow on its way to becoming a Result.
type tracedFlow struct {
	*Network
	narrate.Narrator
	flow   api.Flow
	traced *fabric.Result
	onward []*tracedFlow // the connections that proxies make for it

	saw     trace.Verdict
	seen    []model.Sighting
	settled []string      // the IDs of the questions that those answer
	ofEnds  []model.Guess // what its ends were taken to mean
	guesses guess.List
	wanted  wanted
}

func (n *Network) follow(f api.Flow, assume map[string]string, watch *model.Rule) (*tracedFlow, error) {
	t, err := n.followUnseen(f, assume, watch)
	if err == nil {
		t.heedSightings(assume)
	}
	return t, err
}

// followUnseen is follow without logs and captures.
func (n *Network) followUnseen(f api.Flow, assume map[string]string, watch *model.Rule) (*tracedFlow, error) {
	if len(n.started().fabric.Hosts) == 0 {
		return nil, &api.Error{Message: "no host was pasted, only listings of a cluster or a cloud; add a host's `ip addr`, " +
			"`ip route` and `iptables-save`"}
	}
	ends, err := n.spellOut(f)
	if err != nil {
		return nil, err
	}
	n = n.knowing(ends).withPodsOf(ends.Flow).withAddressesFor(ends.Flow)
	flow, err := n.resolve(ends.Flow)
	if err != nil {
		return nil, err
	}
	flow.Assume, flow.Watch = n.withStandIns(assume), watch
	t, err := n.traceResolved(api.Normalised(f), flow)
	if err != nil {
		return nil, err
	}
	t.ofEnds = ends.taken
	if _, _, isURL := flowtext.SplitURL(f.To); isURL || strings.HasPrefix(t.To, ":") {
		t.To = ends.called
	}
	return t, nil
}

func (n *Network) traceResolved(f api.Flow, flow fabric.Flow) (*tracedFlow, error) {
	var err error
	t := &tracedFlow{Network: n, flow: f, Narrator: narrate.Narrator{Glossary: n.started().glossary, Flow: flow, From: f.From, To: f.To}}
	t.traced, err = n.started().fabric.Trace(flow)
	if e, ok := errors.AsType[*fabric.Error](err); ok {
		return nil, &api.Error{Place: pastedAt(e.At), Field: e.Field, Message: n.asTyped(n.madeUp().Named(e.Message)), Choices: e.Choices}
	} else if err != nil {
		return nil, &api.Error{Message: err.Error()}
	}
	return t, nil
}

func (t *tracedFlow) result() *api.Result {
	r := &api.Result{
		Version: api.Version, Flow: t.flow, Verdict: api.Verdict(t.traced.Verdict), Incomplete: t.traced.Exhausted,
		Outcomes: t.outcomes(),
		Findings: []api.Finding{}, Suspects: []api.Suspect{}, Fixes: []api.Fix{}, Diagnostics: slices.Clone(t.receipt.Diagnostics),
	}
	r.Saw, r.Evidence, r.Headline = api.Verdict(t.saw), t.evidence(t.seen), t.withWrongPort(t.Headline(t.traced, t.goOnward(r)))
	for _, c := range t.Cases(t.traced) {
		r.Cases = append(r.Cases, api.Case{Verdict: api.Verdict(c.Verdict), When: c.When, Why: c.Why, Outcome: c.Outcome})
	}
	t.guesses = append(t.listGuesses(), t.guesses...) // those of proxies come last
	r.Caveats = t.caveats()
	t.ask(r)
	t.sumUp(r)
	r.Map = t.drawMap()
	return r
}

func (t *tracedFlow) summary(headline string, doubts []string) string {
	return narrate.Summary(headline, t.Alternatives(t.traced, t.Cases(t.traced)), doubts)
}

// putWorkingFirst leads with the connected outcomes if the user saw the flow work. Until then, diagnosis needs the blocked ones first.
func (t *tracedFlow) putWorkingFirst(r *api.Result) {
	blocked := slices.IndexFunc(r.Outcomes, func(o api.Outcome) bool { return o.Verdict == api.Connected })
	if t.saw != trace.Connected || blocked <= 0 {
		return
	}
	r.Outcomes = slices.Concat(r.Outcomes[blocked:], r.Outcomes[:blocked])
	for i := range r.Cases {
		r.Cases[i].Outcome = (r.Cases[i].Outcome + len(r.Outcomes) - blocked) % len(r.Outcomes)
	}
}

// addOnce appends the items that are neither zero nor in the list.
func addOnce[T comparable](list *[]T, items ...T) {
	var none T
	for _, item := range items {
		if item != none && !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
}
