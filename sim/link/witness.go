package link

import (
	"fmt"
	"reflect"
	"strings"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/internal/explain/answer"
)

// A witness remembers what an input gives the flows of a diagnosis, and says whether a changed diagnosis still gives them that.
// It looks at the input with the user's changes and without them, so that what is shared after a fix still has the fault.
type witness struct {
	strictness strictness
	states     []*answer.Network // with the changes, and then without
	// results has one for each flow in each state of the input, or nil where a flow cannot be traced.
	results []*sim.Result
	account string
	errors  int

	// The latest diagnosis that agreed is not read again.
	agreed       Diagnosis
	agreedStates []*answer.Network
}

type strictness int

const (
	// loosely compares verdicts, and the reasons and lines of stops. It suits a diagnosis whose names and addresses differ.
	loosely strictness = iota
	// strictly also compares paths, what is delivered, and the advice.
	strictly
)

func newWitness(network *answer.Network, d Diagnosis, s strictness) *witness {
	w := &witness{strictness: s, errors: countErrors(network)}
	w.states = []*answer.Network{network}
	if d.isChanged() {
		if before, err := answer.Read(answer.AsPasted(d.Input)); err == nil {
			w.states = append(w.states, before)
		}
	}
	var b strings.Builder
	for _, state := range w.states {
		traced := map[sim.Flow]*sim.Result{} // a bundle's query is also among its flows
		for i, f := range d.flows() {
			q := sim.Query{Flow: *f, Assume: d.Query.Assume, Brief: true}
			if i == 0 && s == strictly {
				q = d.Query
			}
			result := traced[*f]
			if result == nil {
				result, _ = state.Trace(q)
				traced[*f] = result
			}
			if w.results = append(w.results, result); result == nil {
				b.WriteString("fails\n") // and must go on failing
				continue
			}
			fmt.Fprintln(&b, result.Verdict)
			if tell(&b, result.Outcomes, s); s == strictly {
				tellAdvice(&b, result)
			}
		}
	}
	w.account, w.agreed, w.agreedStates = b.String(), d.clone(), w.states
	return w
}

func (d Diagnosis) isChanged() bool { return len(d.Input.Edits)+len(d.Input.LineEdits) > 0 }

func countErrors(network *answer.Network) (n int) {
	for _, d := range network.Receipt().Diagnostics {
		if d.Severity == sim.SeverityError {
			n++
		}
	}
	return n
}

// confirm returns the states of a diagnosis that agrees with the witness, or else nil.
func (w *witness) confirm(d Diagnosis) []*answer.Network {
	if d.Verdict, d.Masked = w.agreed.Verdict, w.agreed.Masked; reflect.DeepEqual(d, w.agreed) {
		return w.agreedStates
	}
	network, err := answer.Read(d.Input)
	if err != nil {
		return nil
	}
	return w.agreeing(network, d)
}

// agreeing is confirm for a diagnosis that has been read.
func (w *witness) agreeing(network *answer.Network, d Diagnosis) []*answer.Network {
	if countErrors(network) > w.errors {
		return nil
	}
	other := newWitness(network, d, w.strictness)
	// An edit of a line that no reader uses is gone, and with it the second state.
	if other.account == w.account || !d.isChanged() && other.account+other.account == w.account {
		w.agreed, w.agreedStates = other.agreed, other.states
		return other.states
	}
	return nil
}

// tellAdvice writes what a result tells the user to look at and to do.
func tellAdvice(b *strings.Builder, r *sim.Result) {
	fmt.Fprintln(b, len(r.Questions), len(r.Caveats))
	for _, f := range r.Findings {
		if f.OnPath {
			fmt.Fprintln(b, f.Kind, f.Place)
		}
	}
	for _, s := range r.Suspects[:min(2, len(r.Suspects))] {
		fmt.Fprintln(b, s.Kind)
	}
	for _, f := range r.Fixes[:min(1, len(r.Fixes))] {
		fmt.Fprintln(b, f.Edits, f.LineEdits, f.Verdict)
	}
}

func tell(b *strings.Builder, outcomes []sim.Outcome, s strictness) {
	for _, o := range outcomes {
		fmt.Fprintf(b, "%s %.4f\n", o.Verdict, o.Probability)
		for _, stop := range o.Stops {
			fmt.Fprintln(b, stop.Reason, stop.Line)
		}
		if s == loosely {
			continue
		}
		fmt.Fprintln(b, o.Delivered)
		for _, miss := range o.NearMisses {
			fmt.Fprintln(b, miss.Place)
		}
		for _, step := range o.Steps {
			if step.Kind == sim.StepConntrack || step.Kind == sim.StepRule { // a gap may need tracking, and a lookup in one is a step
				continue
			}
			fmt.Fprintln(b, step.Leg, step.Kind, step.Host, step.Chain, step.In, step.Out, step.Packet.Src, step.Packet.Dst, step.Place)
		}
		if o.Onward != nil {
			tell(b, o.Onward.Outcomes, s)
		}
	}
}
