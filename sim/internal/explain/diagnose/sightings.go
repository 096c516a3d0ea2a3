package diagnose

import (
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// An Exchange is a flow's ends as some host on its path has them. An end that is not valid stands for any.
type Exchange struct {
	Proto  model.Proto
	Client netip.Addr
	Server netip.AddrPort
}

// Saw reports whether a sighting is of the exchange.
func (e Exchange) Saw(s model.Sighting) bool {
	fits := func(seen, own netip.Addr) bool { return !seen.IsValid() || !own.IsValid() || seen == own }
	ends := fits(s.Client.Addr(), e.Client) && fits(s.Server.Addr(), e.Server.Addr())
	if s.Witness == model.Capture && s.Seen == model.SeenNothing { // a filter's "host" is either end
		ends = ends || fits(s.Client.Addr(), e.Server.Addr()) && fits(s.Server.Addr(), e.Client)
	}
	samePort := s.Server.Port() == 0 || s.Server.Port() == e.Server.Port()
	return ends && samePort && (s.Proto == 0 || s.Proto == e.Proto)
}

// Exchanges returns a traced flow's, before and after each NAT on its way.
func Exchanges(flow fabric.Flow, r *fabric.Result) (all []Exchange) {
	for _, o := range r.Outcomes[:min(len(r.Outcomes), mostOutcomes)] {
		for _, s := range o.Log.Steps() {
			if p := &s.Packet; p.Leg == packet.Request && p.Tunnel == nil {
				e := Exchange{flow.Proto, p.Src, netip.AddrPortFrom(p.Dst, p.DstPort)}
				if flow.Proto == model.ICMP {
					e.Server = netip.AddrPortFrom(p.Dst, 0)
				}
				if !slices.Contains(all, e) {
					all = append(all, e)
				}
			}
		}
	}
	return all
}

// SightingsOf returns the sightings that are of a traced flow.
func SightingsOf(all []model.Sighting, w *model.World, flow fabric.Flow, r *fabric.Result) (seen []model.Sighting) {
	if len(all) == 0 {
		return nil
	}
	exchanges, sender := Exchanges(flow, r), ""
	for _, o := range r.Outcomes[:min(len(r.Outcomes), mostOutcomes)] {
		if steps := o.Log.Steps(); len(steps) > 0 {
			sender = steps[0].Host.Name
		}
	}
	isOfFlow := func(s model.Sighting) bool {
		if s.Witness != model.Client {
			return slices.ContainsFunc(exchanges, func(e Exchange) bool { return e.Saw(s) })
		}
		// The same call from another machine is another flow.
		elsewhere := s.Host != "" && s.Host != sender && (w.Host(s.Host) != nil || w.Host(sender) != nil)
		return !elsewhere && Exchange{flow.Proto, flow.From, netip.AddrPortFrom(flow.To, flow.DstPort)}.Saw(s)
	}
	for _, s := range all {
		if isOfFlow(s) {
			seen = append(seen, s)
		}
	}
	return seen
}

// Symptom returns what the sightings say that the sender got, and the one that says so.
func Symptom(seen []model.Sighting) (trace.Verdict, model.Sighting) {
	for _, client := range []bool{true, false} {
		for _, s := range slices.Backward(seen) {
			if s.Symptom != "" && s.Seen != model.SeenLater && (s.Witness == model.Client) == client {
				return trace.Verdict(s.Symptom), s
			}
		}
	}
	for _, s := range seen {
		if s.Witness == model.Capture && Unanswered(s, seen) && s.Proto != model.UDP {
			return trace.Timeout, s
		}
	}
	return "", model.Sighting{}
}

// Unanswered reports whether a capture would have shown the answer to its request, and does not.
func Unanswered(request model.Sighting, seen []model.Sighting) bool {
	answers := func(s model.Sighting) bool {
		return s.Witness == model.Capture && s.Host == request.Host && s.Seen != model.SeenRequest && s.Seen != model.SeenNothing
	}
	return request.Witness == model.Capture && request.Seen == model.SeenRequest && !request.OneWay && !slices.ContainsFunc(seen, answers)
}

// Fits reports whether an outcome could have given a sighting. One on a host that the outcome's network lacks says nothing.
func Fits(w *model.World, o *fabric.Outcome, s model.Sighting) bool {
	h := w.Host(s.Host)
	if h == nil || o.Log == nil || s.Witness == model.Client {
		return true
	}
	leg := packet.Request
	switch s.Seen {
	case model.SeenRequest:
	case model.SeenReply:
		leg = packet.Reply
	default:
		return true
	}
	steps := slices.DeleteFunc(o.Log.Steps(), func(step *trace.Step) bool { return step.Host.Name != h.Name || step.Packet.Leg != leg })
	happens := func(test func(*trace.Step) bool) bool { return slices.ContainsFunc(steps, test) }
	inChain := func(step *trace.Step) bool {
		if step.Chain == nil {
			return false
		}
		named := step.Chain.Name == s.Chain && (step.Rule == nil) == s.Policy
		return named || s.Chain == "" || step.Table.Witnessed != nil
	}
	switch rule := decidingRule(h, s); {
	case s.Blocked:
		return happens(func(step *trace.Step) bool {
			return step.Cause != 0 && (inChain(step) || step.Cause == trace.Unsimulated)
		})
	case rule != nil:
		return happens(func(step *trace.Step) bool { return step.Event == trace.Matched && step.At == rule.At })
	case s.Policy && chainOf(h, s) != nil:
		return happens(inChain)
	case s.Witness == model.Capture && s.In == "":
		return happens(func(step *trace.Step) bool {
			return step.Event == trace.Transmitted || step.Event == trace.Received && s.Out == ""
		})
	default:
		return len(steps) > 0
	}
}

func chainOf(h *model.Host, s model.Sighting) *model.Chain {
	for _, t := range h.Tables {
		if c := t.Chain(s.Chain); c != nil && (s.Table == t.Name || s.Table == t.Family.String()+" "+t.Name) {
			return c
		}
	}
	return nil
}

// decidingRule returns the pasted rule that a trace shows to match, if it is one that the engine leaves a step for.
func decidingRule(h *model.Host, s model.Sighting) *model.Rule {
	c := chainOf(h, s)
	for i := 0; c != nil && i < len(c.Rules); i++ {
		if r := &c.Rules[i]; s.Number == i+1 && Position(c, r) == s.Number || s.Rule != "" && s.Rule == r.Text {
			if sum := summary.Of(r); sum.Verdict.Kind != 0 || sum.Stops() {
				return r
			}
		}
	}
	return nil
}

// Contradiction returns a sighting that no outcome could have given.
func (c *Case) Contradiction() (model.Sighting, bool) {
	for _, s := range c.Seen {
		met := func(o *fabric.Outcome) bool { return Fits(c.Network.World, o, s) }
		if !c.Result.Exhausted && !slices.ContainsFunc(c.Result.Outcomes, met) {
			return s, true
		}
	}
	return model.Sighting{}, false
}

// mostSettled bounds the questions that are put to the sightings.
const mostSettled = 8

// Settle answers the open questions that have only one answer under which the sightings could have been made.
// It changes the case's Flow and Result, and returns the IDs of those questions.
func (c *Case) Settle() (ids []string) {
	possible := func(r *fabric.Result) bool {
		return slices.ContainsFunc(r.Outcomes, func(o *fabric.Outcome) bool {
			return !slices.ContainsFunc(c.Seen, func(s model.Sighting) bool { return !Fits(c.Network.World, o, s) })
		})
	}
	if len(c.Seen) == 0 || c.TooUncertain() || !possible(c.Result) {
		return nil
	}
	for i, tried := 0, 0; i < len(c.Result.Questions) && tried < mostSettled; tried++ {
		q := c.Result.Questions[i]
		var left []*Case
		for _, answer := range q.Answers {
			flow := c.Flow.Assuming(q.ID(), answer)
			if r, err := c.Network.Trace(flow); err == nil && possible(r) {
				left = append(left, &Case{Flow: flow, Result: r})
			}
		}
		if i++; len(left) == 1 {
			c.Flow, c.Result, ids, i = left[0].Flow, left[0].Result, append(ids, q.ID()), 0
		}
	}
	return ids
}
