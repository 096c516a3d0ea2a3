package reach

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/kernel"
)

// mostExamples is how many flows are traced singly, for the questions and assumptions that an answer rests on.
const mostExamples = 12

// cover says what an answer leaves out, and what it rests on. The examples are those of its rows that depend, and of the others.
func (q *inquiry) cover(c *api.Coverage, unfinished []*cell, doubtful, sure []string) {
	examples := slices.Concat(doubtful, sure)
	for _, whole := range unfinished {
		for _, b := range whole.Boxes(whole.flows) {
			c.Unfinished = append(c.Unfinished, q.writer(whole, whole.flows).region(b))
		}
	}
	c.Incomplete = len(c.Unfinished) > 0 || q.cutShort
	c.Omits, c.Assumptions, c.Diagnostics = q.omissions(), []api.Assumption{}, []api.Diagnostic{}
	if len(examples) == 0 && len(q.cells) > 0 {
		first := q.cells[0]
		examples = []string{q.writer(first, first.flows).exampleOf(first.flows).String()}
	}
	for _, s := range q.sides {
		for _, d := range s.Diagnostics() {
			if !slices.Contains(c.Diagnostics, d) {
				c.Diagnostics = append(c.Diagnostics, d)
			}
		}
		for i, example := range examples[:min(len(examples), mostExamples)] {
			q.addGuesses(c, s, example, i < len(doubtful))
		}
	}
}

// sample notes a flow that connects, one for each callee. Where nothing changes, they show what that answer rests on.
func (q *inquiry) sample(c chart) {
	if c.proto != "tcp" || c.tie != 0 || len(q.connecting) == mostExamples/2 || q.sampled[c.to.label] {
		return
	}
	if open := c.where(connects); open != flowset.None {
		one := c.apart(open)
		f := q.flow(c.cell, one[flowset.Src].Addr(c.Family), one[flowset.Dst].Addr(c.Family), uint16(one[flowset.DstPort].Lo))
		q.connecting, q.sampled[c.to.label] = append(q.connecting, f.String()), true
	}
}

func (q *inquiry) addGuesses(c *api.Coverage, s *side, example string, depends bool) {
	flow, err := api.ParseFlow(example)
	if err != nil {
		return
	}
	r, err := s.Trace(api.Query{Flow: flow, Assume: q.scope.Assume, Brief: true})
	if err != nil {
		return
	}
	for _, question := range r.Questions {
		// Any other row takes a listener for granted.
		isMoot := !depends && strings.HasPrefix(question.ID, string(choice.Listener)+":")
		if !isMoot && !slices.ContainsFunc(c.Questions, func(old api.Question) bool { return old.ID == question.ID }) {
			c.Questions = append(c.Questions, question)
		}
	}
	to := flow.To
	if end, err := netip.ParseAddrPort(to); err == nil {
		to = end.Addr().String()
	}
	_, fromAddress := s.Address(flow.From)
	_, toAddress := s.Address(to)
	for _, a := range r.Assumptions {
		// What is taken of the example's own ends says nothing of the others.
		ofCallee := toAddress && (strings.HasPrefix(a.Text, to+" ") || strings.HasSuffix(a.Text, " to "+to+"."))
		ofExample := a.OfFlow || ofCallee || fromAddress && strings.Contains(a.Text, flow.From)
		if (a.Stated || !ofExample) && !slices.ContainsFunc(c.Assumptions, func(old api.Assumption) bool { return old.Text == a.Text }) {
			c.Assumptions = append(c.Assumptions, a)
		}
	}
}

func (q *inquiry) omissions() []string {
	omits := []string{
		"Only new connections are looked at: TCP, UDP and ping, with a few bytes of data. " +
			"Established connections, other protocols, broadcast and multicast are not.",
	}
	if slices.ContainsFunc(q.sides[0].pastedHosts(), func(h *model.Host) bool { return !h.Shown.Has(model.ShownTCPSockets) }) {
		omits = append(omits, "Where sockets were not pasted (`ss -lntup`), a port that the rules let through counts as open.")
	}
	var hasFamily [2]bool
	for _, c := range q.cells {
		hasFamily[slices.Index(families, c.Family)] = true
	}
	if q.namesNoEnd() && slices.ContainsFunc(q.cells, func(c *cell) bool { return c.from.device == "" && c.overlaps(c.Bits()) }) {
		omits = append(omits, "Between two networks, a flow from an address to itself is left out.")
	}
	if q.namesNoEnd() && hasFamily[0] && !hasFamily[1] {
		omits = append(omits, "IPv6 is not looked at, as the paste shows no IPv6 address or rule.")
	}
	for _, h := range q.sides[0].pastedHosts() {
		if q.scope.To == "" && q.scope.Out == "" && !q.everywhere && q.sides[0].Fabric.RoutesByRules(h) {
			omits = append(omits, "What "+h.Name+" only routes to other machines is not looked at; name them as the destination.")
		}
		if len(h.Connections) > kernel.MostConnections {
			const text = "The %d connections that %s's conntrack table lists are not told from new ones."
			omits = append(omits, fmt.Sprintf(text, len(h.Connections), h.Name))
		}
	}
	return append(omits, q.omits...)
}

// setAside takes out of a map the flows that have no answer, and the parts that have too many ranges to write out.
func (w *writer) setAside(c *api.Coverage, m flowset.Map, unfinished flowset.Set) flowset.Map {
	if m = w.Drop(m, unfinished); !w.Listable(m) {
		for _, part := range w.Split(m) {
			if !w.Listable(part.Flows) {
				unfinished = w.Or(unfinished, part.Flows)
			}
		}
		m = w.Drop(m, unfinished)
	}
	boxes := []flowset.Box{w.Hull(unfinished)}
	if w.Listable(unfinished) {
		boxes = w.Boxes(unfinished)
	}
	for _, b := range boxes {
		c.Unfinished = append(c.Unfinished, w.region(b))
	}
	return m
}
