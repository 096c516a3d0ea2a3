package reach

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/complete/guess"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
)

// sumUpReach says what the Internet reaches, or else the first origin, and how many workloads may talk.
func (q *inquiry) sumUpReach(charts []chart, m *api.Matrix) string {
	if q.sides[0].HasNoDump {
		return "Logs and captures cannot show what is open; add the host's `iptables-save` or `nft list ruleset`."
	}
	var sentences []string
	if origins := byOrigin(charts); len(origins) > 0 {
		first := origins[max(slices.IndexFunc(origins, func(o []chart) bool { return o[0].from.label == model.Internet }), 0)]
		if sentences = openByAnyInterface(origins); sentences == nil {
			sentences = []string{openTo(inSentence(first[0].from.label), first)}
		}
		// A private network has nothing open to the Internet, and its own machines are then the ones that matter.
		if i := slices.IndexFunc(origins, reachesAny); i >= 0 && !reachesAny(first) && !origins[i][0].from.guests {
			first = origins[i]
			sentences = append(sentences, openTo(inSentence(first[0].from.label), first))
		}
		sentences = append(sentences, q.unguarded(first)...)
	}
	if m != nil {
		sentences = append(sentences, sumUpMatrix(m))
	}
	return cmp.Or(strings.Join(sentences, " "), "The paste shows nothing that could be called; name both ends.")
}

func reachesAny(charts []chart) bool {
	return slices.ContainsFunc(charts, func(c chart) bool { return c.where(mayConnect) != flowset.None })
}

func byOrigin(charts []chart) [][]chart {
	outside := slices.DeleteFunc(slices.Clone(charts), func(c chart) bool { return c.inMatrix })
	return groupBy(outside, func(c chart) string { return c.from.label })
}

// groupBy returns the items that have each key, in the order in which the keys first appear.
func groupBy[T any](items []T, keyOf func(T) string) (groups [][]T) {
	places := map[string]int{}
	for _, item := range items {
		key := keyOf(item)
		if _, ok := places[key]; !ok {
			places[key], groups = len(groups), append(groups, nil)
		}
		groups[places[key]] = append(groups[places[key]], item)
	}
	return groups
}

// openByAnyInterface sums up a host that is known by its rules alone, if some ports are open whatever the interface.
// Nothing shows which of those that its rules name faces the Internet.
func openByAnyInterface(origins [][]chart) []string {
	origins = slices.DeleteFunc(slices.Clone(origins), func(o []chart) bool { return o[0].from.guests })
	others := slices.IndexFunc(origins, func(o []chart) bool { return o[0].from.label == otherInterfaces })
	if others < 0 || slices.ContainsFunc(origins, func(o []chart) bool { return o[0].from.device == "" }) {
		return nil
	}
	common, sentences := tallyOf(origins[others]).open, []string{openTo("any interface", origins[others])}
	var unlisted []string
	for _, o := range origins {
		lacking, more := tallyOf(origins[others]).open, tallyOf(o).open
		if lacking.drop(more); lacking.phrase() != "" || common.phrase() == "" {
			return nil
		}
		if more.drop(common); more.phrase() != "" && len(sentences) <= mostListed {
			sentences = append(sentences, "From "+o[0].from.label+" also: "+more.phrase()+".")
		} else if more.phrase() != "" {
			unlisted = append(unlisted, o[0].from.label)
		}
	}
	if unlisted != nil {
		sentences = append(sentences, "More is open from "+prose.Few(unlisted, "and")+".")
	}
	return sentences
}

func sumUpMatrix(m *api.Matrix) string {
	count := map[api.Verdict]int{}
	for _, c := range slices.Concat(m.Cells...) {
		count[c.Verdict]++
	}
	var parts []string
	for i, verdict := range []api.Verdict{api.Connected, api.Blocked, api.Depends} {
		if n := count[verdict]; n > 0 {
			parts = append(parts, fmt.Sprintf("%d %s", n, []string{"open", "closed", "in doubt"}[i]))
		}
	}
	return fmt.Sprintf("Paths among %s: %s.", prose.Count(len(m.Names), "workload"), strings.Join(parts, ", "))
}

// unguarded says, for the hosts that seem wide open, that no firewall of theirs was pasted, and what they publish.
func (q *inquiry) unguarded(charts []chart) (sentences []string) {
	var hosts []string
	published := newServices()
	for _, c := range charts {
		h := q.sides[0].host(c.to.host)
		if h == nil || h.Cloud.Filter != nil || guess.ShowsFirewall(h) || c.where(connects) == flowset.None {
			continue
		}
		hosts = append(hosts, h.Name)
		published.add(c.cell, c.where(func(f *fate) bool { return connects(f) && f.Target != "" }))
	}
	if len(hosts) > 0 {
		sentences = append(sentences, "No firewall rules were pasted for "+prose.Few(distinct(hosts), "and")+".")
	}
	if ports := published.phrase(); ports != "" {
		sentences = append(sentences, "Published: "+ports+".")
	}
	return sentences
}

// A tally is the ports that some charts have open to an ordinary sender, open to any, and perhaps open.
type tally struct {
	open, toSome, maybe *services
	// atSome are open only at addresses that a host may not have.
	atSome       *services
	unsureOfIPv4 bool
}

func tallyOf(charts []chart) tally {
	t := tally{open: newServices(), toSome: newServices(), maybe: newServices(), atSome: newServices()}
	for _, c := range charts {
		connected, unsure := c.where(connects), c.where(func(f *fate) bool { return f.verdict == api.Depends && f.mayConnect })
		if len(c.to.mayOwn[c.Family]) > 0 {
			t.atSome.add(c.cell, connected)
			connected = c.Keep(connected, addresses{}.join(c.to.addrs).join(c.to.inner).flows(c.Store, flowset.Dst))
		}
		t.open.add(c.cell, c.typical(connected))
		t.toSome.add(c.cell, connected)
		t.maybe.add(c.cell, unsure)
		t.unsureOfIPv4 = t.unsureOfIPv4 || unsure != flowset.None && c.Family == model.IPv4
	}
	t.atSome.drop(t.toSome)
	if t.toSome.drop(t.open); t.unsureOfIPv4 {
		t.maybe.drop(t.open)
	}
	return t
}

// A calleeTally is that of one callee, with its open ports in words.
type calleeTally struct {
	tally
	label, phrase string
}

// openTo sums up the charts of one origin.
func openTo(from string, charts []chart) string {
	var called, reached []string
	var open []calleeTally
	for _, own := range groupBy(charts, func(c chart) string { return c.to.label }) {
		t := calleeTally{tally: tallyOf(own), label: inSentence(own[0].to.label)}
		if t.phrase = t.open.phrase(); t.phrase != "" {
			open = append(open, t)
		}
		if called = append(called, t.label); t.phrase+t.toSome.phrase()+t.maybe.phrase() != "" {
			reached = append(reached, t.label)
		}
	}
	if len(reached) > 0 {
		called = reached
	}
	all, some := tallyOf(charts), "to some senders only"
	if slices.ContainsFunc(charts, func(c chart) bool { return c.to.isRange(c.Family) }) {
		some = "between some addresses only"
	}
	text, toSome := fmt.Sprintf("From %s to %s, open", from, prose.Few(distinct(called), "and")), all.toSome.phrase()
	switch alike := groupBy(open, func(t calleeTally) string { return t.phrase }); {
	case len(alike) > 1 || len(alike) == 1 && len(open) < len(called):
		text = fmt.Sprintf("From %s, open: %s.", from, byCallee(alike))
	case len(open) == 0 && toSome != "":
		text, toSome = text+" "+some+": "+toSome+".", ""
	default:
		text += ": " + cmp.Or(all.open.phrase(), "nothing") + "."
	}
	if toSome != "" {
		text += " " + strings.ToUpper(some[:1]) + some[1:] + ": " + toSome + "."
	}
	if ports := all.atSome.phrase(); ports != "" {
		text += " Only at addresses that rules name: " + ports + "."
	}
	if ports := all.maybe.phrase(); ports != "" {
		text += " Perhaps open" + inFamily(!all.unsureOfIPv4) + ", by chance or by a missing fact: " + ports + "."
	}
	return text
}

// byCallee lists the open ports of the first few groups of callees that have the same.
func byCallee(groups [][]calleeTally) string {
	var clauses []string
	rest := 0
	for i, group := range groups {
		if i > mostListed {
			rest += len(group)
			continue
		}
		var labels []string
		for _, t := range group {
			labels = append(labels, t.label)
		}
		clauses = append(clauses, group[0].phrase+" on "+prose.Few(labels, "and"))
	}
	if rest > 0 {
		clauses = append(clauses, "and ports on "+prose.Count(rest, "other"))
	}
	return strings.Join(clauses, "; ")
}

// typical returns the ports of some flows that a sender whom no rule singles out can use, from a port that Linux chooses.
// So it is with the destination, where a range is called.
func (c *cell) typical(flows flowset.Set) flowset.Set {
	if flows == flowset.None {
		return flows
	}
	one := c.Commonest(c.Or(c.Keep(flowset.Everywhere(2), flows), c.flows))
	ends := c.Exactly(flowset.Src, one[flowset.Src])
	if c.to.isRange(c.Family) {
		ends = c.Keep(ends, c.Exactly(flowset.Dst, one[flowset.Dst]))
	}
	return c.Project(c.Keep(flows, c.Keep(ends, c.Range(flowset.SrcPort, freePorts))), flowset.DstPort)
}
