package link

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
)

// A witness remembers the diagnosis of the input as it was given, and says whether a draft still has it.
type witness struct {
	verdict sim.Verdict
	// results has one for each flow of the diagnosis, or nil where a flow cannot be traced. After is the query's once fix is applied.
	results []*sim.Result
	fix     []sim.Edit
	after   *sim.Result

	accounts map[strictness][]string
	findings map[findingKey]bool // true for those on the query's path
	errors   int
}

type strictness int

const (
	// loosely compares verdicts, and the reasons and lines of stops. It suits a draft whose names and addresses differ.
	loosely strictness = iota
	// strictly also compares paths, what is delivered, near misses, findings and the effect of the first fix.
	strictly
)

type findingKey struct {
	kind, host string
	at         lineID
}

func newWitness(network *sim.Network, d Diagnosis) (*witness, error) {
	w := &witness{accounts: map[strictness][]string{}, findings: map[findingKey]bool{}, errors: countErrors(network)}
	given := newDraft(d)
	for _, f := range network.Findings() {
		w.findings[findingKey{f.Kind, f.Host, given.id(f.Place)}] = false
	}
	w.results = traceAll(network, d)
	if d.Query.From != "" || d.Query.To != "" {
		full, err := network.Trace(d.Query)
		if err != nil {
			return nil, err
		}
		w.verdict = full.Verdict
		for _, f := range full.Findings {
			key := findingKey{f.Kind, f.Host, given.id(f.Place)}
			if _, general := w.findings[key]; general && f.OnPath {
				w.findings[key] = true
			}
		}
		if len(full.Fixes) > 0 {
			w.fix = full.Fixes[0].Edits
			w.after = traceAfter(network, w.fix, d.Query)
		}
		defer func() { w.results = append(w.results, full) }() // for its lines alone: no draft is compared with it
	}
	for _, s := range []strictness{loosely, strictly} {
		w.accounts[s] = accounts(w.results, s, given.id)
	}
	return w, nil
}

func traceAll(network *sim.Network, d Diagnosis) []*sim.Result {
	var results []*sim.Result
	for _, f := range d.flows() {
		result, _ := network.Trace(sim.Query{Flow: *f, Assume: d.Query.Assume, Brief: true}) // one that fails must go on failing
		results = append(results, result)
	}
	return results
}

func traceAfter(network *sim.Network, fix []sim.Edit, q sim.Query) *sim.Result {
	mended, err := network.Apply(fix...)
	if err != nil {
		return nil
	}
	result, _ := mended.Trace(sim.Query{Flow: q.Flow, Assume: q.Assume, Brief: true}) // likewise
	return result
}

func countErrors(network *sim.Network) int {
	n := 0
	for _, d := range network.Receipt().Diagnostics {
		if d.Severity == sim.SeverityError {
			n++
		}
	}
	return n
}

func (w *witness) agrees(d *draft, s strictness) bool {
	diagnosis, kept := d.diagnosis(), d.kept()
	network, err := sim.Read(diagnosis.Input)
	if err != nil || countErrors(network) > w.errors {
		return false
	}
	original := func(at sim.Place) lineID {
		id := d.id(at)
		if id == nowhere || id.line >= len(kept[id.file]) {
			return nowhere
		}
		return lineID{id.file, kept[id.file][id.line]}
	}
	if !slices.Equal(w.accounts[s], accounts(traceAll(network, diagnosis), s, original)) {
		return false
	}
	if s == loosely {
		return true
	}
	if w.after != nil {
		if after := traceAfter(network, w.fix, diagnosis.Query); after == nil || after.Verdict != w.after.Verdict {
			return false
		}
	}
	return w.sameFindings(network.Findings(), original)
}

// sameFindings reports whether those on the path are still there, and leaving lines out has made up no new one.
func (w *witness) sameFindings(findings []sim.Finding, original func(sim.Place) lineID) bool {
	found := map[findingKey]bool{}
	for _, f := range findings {
		key := findingKey{f.Kind, f.Host, original(f.Place)}
		if _, known := w.findings[key]; !known {
			return false
		}
		found[key] = true
	}
	for key, onPath := range w.findings {
		if onPath && !found[key] {
			return false
		}
	}
	return true
}

// accounts tells each result in a form that can be compared, with its places as they were in the input as given.
func accounts(results []*sim.Result, s strictness, original func(sim.Place) lineID) []string {
	var all []string
	for _, r := range results {
		var b strings.Builder
		if r != nil {
			fmt.Fprintln(&b, r.Verdict)
			tell(&b, r.Outcomes, s, original)
		}
		if r != nil && s == strictly {
			fmt.Fprintln(&b, len(r.Questions), len(r.Caveats))
		}
		all = append(all, b.String())
	}
	return all
}

func tell(b *strings.Builder, outcomes []sim.Outcome, s strictness, original func(sim.Place) lineID) {
	for _, o := range outcomes {
		fmt.Fprintf(b, "%s %.4f\n", o.Verdict, o.Probability)
		for _, stop := range o.Stops {
			fmt.Fprintln(b, stop.Reason, original(stop.Place))
		}
		if s == loosely {
			continue
		}
		fmt.Fprintln(b, o.Delivered)
		for _, step := range o.Steps {
			fmt.Fprintln(b, step.Leg, step.Kind, step.Host, step.Chain, step.In, step.Out, step.Packet.Src, step.Packet.Dst, original(step.Place))
		}
		for _, miss := range o.NearMisses {
			fmt.Fprintln(b, original(miss.Place))
		}
		if o.Onward != nil {
			tell(b, o.Onward.Outcomes, s, original)
		}
	}
}

// A footprint is what the diagnosis touches.
type footprint struct {
	lines      map[lineID]bool
	hosts      map[string]bool
	interfaces map[onHost]bool
	// chains are those that a step names or a matching rule jumps to. In one that stops a packet every rule is kept,
	// since a fix may count them.
	chains, stopChains map[onHost]bool
}

// onHost is the name of something on a host.
type onHost struct{ host, name string }

func (w *witness) footprint(d *draft) footprint {
	f := footprint{map[lineID]bool{}, map[string]bool{}, map[onHost]bool{}, map[onHost]bool{}, map[onHost]bool{}}
	for _, at := range d.places() {
		f.lines[d.id(*at)] = true
	}
	for _, e := range d.Input.Edits {
		f.hosts[e.Host] = true
	}
	for _, r := range append(slices.Clone(w.results), w.after) {
		if r == nil {
			continue
		}
		f.addOutcomes(d, r.Outcomes)
		for _, q := range r.Questions {
			f.lines[d.id(q.Place)] = true
		}
		for _, c := range r.Caveats {
			f.lines[d.id(c.Place)] = true
		}
		for _, finding := range r.Findings {
			if finding.OnPath {
				f.lines[d.id(finding.Place)], f.hosts[finding.Host] = true, true
			}
		}
	}
	return f
}

func (f footprint) addOutcomes(d *draft, outcomes []sim.Outcome) {
	for _, o := range outcomes {
		for _, s := range o.Steps {
			f.lines[d.id(s.Place)], f.hosts[s.Host] = true, true
			f.interfaces[onHost{s.Host, s.In}], f.interfaces[onHost{s.Host, s.Out}] = true, true
			f.chains[onHost{s.Host, s.Chain}] = true
		}
		for _, s := range o.Stops {
			f.lines[d.id(s.Place)], f.hosts[s.Host] = true, true
			if s.Step >= 0 && s.Step < len(o.Steps) {
				f.stopChains[onHost{s.Host, o.Steps[s.Step].Chain}] = true
			}
		}
		for _, miss := range o.NearMisses {
			f.lines[d.id(miss.Place)] = true
		}
		if o.Behind != nil {
			f.lines[d.id(o.Behind.Place)], f.hosts[o.Behind.Host] = true, true
		}
		if o.Onward != nil {
			f.addOutcomes(d, o.Onward.Outcomes)
		}
	}
}
