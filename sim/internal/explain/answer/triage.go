package answer

import (
	"cmp"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/explain/diagnose"
	"github.com/whydrop/whydrop/sim/internal/explain/narrate"
	"github.com/whydrop/whydrop/sim/internal/explain/suspect"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/evidence"
	"github.com/whydrop/whydrop/sim/internal/read/dump/sockets"
	"github.com/whydrop/whydrop/sim/internal/read/flowtext"
	"github.com/whydrop/whydrop/sim/internal/read/paste"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// Triage answers a flow and a symptom with no dump at all.
func Triage(q api.Query) (*api.Result, error) {
	w := &model.World{}
	return (&Network{found: &paste.Result{World: w}, world: w, receipt: api.Receipt{Diagnostics: []api.Diagnostic{}}}).Trace(q)
}

// hasOnlyEvidence reports whether logs, captures and messages are all that was read.
// They can show that a flow is blocked, but not that it connects.
func (n *Network) hasOnlyEvidence() bool {
	isDump := func(d api.Dump) bool {
		return !slices.ContainsFunc(append(evidence.Formats(), sockets.Messages()...), func(f dump.Format) bool { return f.Name == d.Format })
	}
	return len(n.receipt.Commands) == 0 && len(n.receipt.Dumps) > 0 && !slices.ContainsFunc(n.receipt.Dumps, isDump)
}

// triage says what a symptom usually means, and what to run, where there is no host to trace.
func (n *Network) triage(q api.Query) (*api.Result, error) {
	call, err := n.callOf(api.Normalised(q.Flow))
	if err != nil {
		return nil, err
	}
	seen := slices.DeleteFunc(slices.Clone(n.world.Sightings), func(s model.Sighting) bool { return !call.Saw(s) })
	saw, _ := diagnose.Symptom(seen)
	if saw = cmp.Or(trace.Verdict(q.Saw), saw); saw == "" {
		const advice = "say what you saw, or add a host's `ip addr`, `ip route` and `iptables-save`"
		return nil, &api.Error{Field: "saw", NoDump: true, Message: "no dump of a host was pasted; " + advice}
	}
	const doubt = "no dump of a host was pasted"
	r := &api.Result{
		Version: api.Version, Flow: api.Normalised(q.Flow), Verdict: api.Depends, Saw: api.Verdict(saw), Evidence: n.evidence(seen),
		Headline: narrate.Meaning(saw, call.Proto), Doubts: []string{doubt},
		Outcomes: []api.Outcome{{Verdict: api.Depends, Summary: prose.Sentence(doubt + ", so there is no path to show"),
			Steps: []api.Step{}}},
		Assumptions: []api.Assumption{}, Findings: []api.Finding{}, Fixes: []api.Fix{}, Diagnostics: slices.Clone(n.receipt.Diagnostics),
		Suspects: publicSuspects(suspect.WithoutDumps(call, saw, seen)), Map: api.Map{Nodes: []api.Node{}, Links: []api.Link{}},
	}
	var w wanted
	w.addSuspects(r.Suspects)
	r.Next = w.next(n.world)
	r.Summary = narrate.Summary(r.Headline, "", r.Doubts)
	n.showMasked(r)
	return r, nil
}

// callOf checks a flow whose ends may be any names.
func (n *Network) callOf(f api.Flow) (suspect.Call, error) {
	flow, err := checkNumbers(f)
	if err != nil {
		return suspect.Call{}, err
	}
	name, port, isURL := flowtext.SplitURL(f.To)
	if !isURL {
		name, port = splitPort(f.To)
	}
	number, _ := strconv.ParseUint(port, 10, 16)
	from, fromIsAddr := n.parseAddr(f.From)
	to, toIsAddr := n.parseAddr(name)
	switch needsPort := flow.Proto != model.ICMP; {
	case f.From != "" && !fromIsAddr && looksNumeric(f.From):
		return suspect.Call{}, fieldError("from", "the sender %s", whyNoAddress(f.From))
	case name != "" && !toIsAddr && looksNumeric(name):
		return suspect.Call{}, fieldError("to", "the destination %s", whyNoAddress(name))
	case needsPort && port == "":
		return suspect.Call{}, fieldError("to", "%s needs a port, as in %s:443", flow.Proto, name)
	case needsPort && number == 0:
		return suspect.Call{}, fieldError("to", "the port %q is not a number between 1 and 65535", port)
	case !needsPort:
		number = 0
	}
	call := suspect.Call{From: cmp.Or(f.From, "client"), To: cmp.Or(strings.Trim(name, "[]"), "server")}
	if strings.EqualFold(f.From, internet) {
		call.From = "client"
	}
	call.Exchange = diagnose.Exchange{Proto: flow.Proto, Client: from, Server: netip.AddrPortFrom(to, uint16(number))}
	return call, nil
}
