// Package diagnose says what a network engineer would add to a trace: the rule that nearly matched, the blocker behind the first,
// and how to confirm it. It finds these out by asking the engine again, as do packages suspect and fix below it.
package diagnose

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/cni"
	"github.com/whydrop/whydrop/sim/internal/fabric"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/packet"
	"github.com/whydrop/whydrop/sim/internal/trace"
)

// A Case is a traced flow, with all that the user has said about it.
type Case struct {
	// Pasted is the world before stand-ins, which is what commands are applied to.
	Pasted   *model.World
	Network  *fabric.Network
	Glossary *cni.Glossary
	Flow     fabric.Flow
	Result   *fabric.Result
	// Works are flows that the user says connect, and Keep the user's other flows.
	Works, Keep []fabric.Flow
}

// manyQuestions is more than a user would answer one by one.
const manyQuestions = 24

// Murky reports whether so much of the flow's fate is open that tracing it again is slow, and unlikely to tell more.
func (c *Case) Murky() bool { return c.Result.Exhausted || len(c.Result.Questions) > manyQuestions }

// Cause returns an outcome's steps up to the stop that caused it, which is the last of them. It returns nil if nothing was stopped.
func Cause(o *fabric.Outcome) []*trace.Step {
	steps := o.Log.Steps()
	if i := slices.IndexFunc(steps, func(s *trace.Step) bool { return s.Cause != 0 }); i >= 0 {
		return steps[:i+1]
	}
	return nil
}

// Stop returns the step at which an outcome's first packet was stopped, or nil.
func Stop(o *fabric.Outcome) *trace.Step {
	if steps := Cause(o); len(steps) > 0 {
		return steps[len(steps)-1]
	}
	return nil
}

// Behind returns the stop that the flow would meet if the rule or policy that blocks an outcome let it pass, or nil.
func (c *Case) Behind(o *fabric.Outcome) *trace.Step {
	stop, flow := Stop(o), c.Flow
	if stop == nil || stop.Chain == nil || c.Murky() {
		return nil
	}
	if c.Glossary.Owner(stop.Host, stop.Table, stop.Chain, stop.Rule).Name == cni.KubeProxy {
		return nil // it stops what has nowhere to go
	}
	flow.Waived = stop.At
	r, err := c.Network.Trace(flow)
	if err != nil {
		return nil
	}
	known := func(s *trace.Step) bool {
		return slices.ContainsFunc(c.Result.Outcomes, func(old *fabric.Outcome) bool {
			first := Stop(old)
			return first != nil && SameStop(first, s)
		})
	}
	for _, next := range r.Outcomes[:min(len(r.Outcomes), mostOutcomes)] {
		if behind := Stop(next); next.Verdict != trace.Connected && behind != nil && !known(behind) {
			return behind
		}
	}
	return nil
}

// mostOutcomes bounds the outcomes of a result that are looked into.
const mostOutcomes = 12

// SameStop reports whether two steps stop the same packet in the same place.
func SameStop(a, b *trace.Step) bool {
	return a.Host.Name == b.Host.Name && a.Cause == b.Cause && a.At == b.At && a.Packet.Leg == b.Packet.Leg
}

// Translations returns the steps at which a rule changed the request's destination.
func Translations(steps []*trace.Step) []*trace.Step {
	return slices.DeleteFunc(slices.Clone(steps), func(s *trace.Step) bool {
		return s.Event != trace.Matched || s.Rule == nil || s.Packet.Leg != packet.Request || !redirects(s.Rule)
	})
}

func redirects(r *model.Rule) bool {
	nat := cni.GistOf(r).NAT
	return nat != nil && nat.Kind != model.SNAT && nat.Kind != model.Masquerade
}

// BaseChain returns the base chain whose walk the last of the steps belongs to.
func BaseChain(steps []*trace.Step) *model.Chain {
	last := steps[len(steps)-1]
	for _, s := range slices.Backward(steps) {
		if s.Table == last.Table && s.Chain.Base != nil {
			return s.Chain
		}
	}
	return last.Chain
}

// Position returns a rule's number in its chain, from 1 as iptables counts, or 0 if the paste leaves out rules before it.
func Position(c *model.Chain, r *model.Rule) int {
	for i := range c.Rules {
		if &c.Rules[i] == r {
			return i + 1
		}
		if c.Rules[i].IsGap() {
			break
		}
	}
	return 0
}

// IPTables returns the words that start an iptables command for a table of a host.
func IPTables(h *model.Host, t *model.Table) []string {
	program := "iptables"
	if t.Family == model.IPv6 {
		program = "ip6tables"
	}
	switch {
	case t.Backend == model.IPTablesLegacy && h.IPTablesBackend != model.IPTablesLegacy:
		program += "-legacy"
	case t.Backend == model.IPTablesNFT && h.IPTablesBackend == model.IPTablesLegacy:
		program += "-nft"
	}
	if t.Name == "filter" {
		return []string{program}
	}
	return []string{program, "-t", t.Name}
}
