package fabric

import (
	"encoding/binary"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/netfilter"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// A Fate is one way that some flows can end. It does not name their own addresses and ports, so that they can share it.
type Fate struct {
	Verdict trace.Verdict
	// Cause and Stopped are those of the first stop. Allowed is the line that let the request in, unless a rule stopped it later.
	Cause            trace.Cause
	Stopped, Allowed choice.Line
	// Marks are those of Remarks.
	Marks [2]choice.Marks
	// Reached says that the request came to a socket. Server is its host, unless that has no dump.
	Reached          bool
	Server, Listener string
	// Target, Port and Source are what the server saw, where that is not what the sender used, and else zero.
	// Each is one value, or the block in which NAT has given each flow a counterpart.
	Target, Port, Source model.Range
	// TargetPool and SourcePool are those two, with the pool in place of an address that was picked from one.
	// Tried says that the pick only stands for those that the flows get, and Picked is that if it is one of several.
	TargetPool, SourcePool model.Range
	Tried                  bool
	Picked                 model.Value
	// Down is that of Remarks.
	Down bool
	// Chosen is the source that a named sender chose.
	Chosen netip.Addr
	// Known marks connections that a pasted conntrack table lists.
	Known bool
	// Apart says that those of the flows whose ends share a subnet may end in fewer ways.
	Apart bool
	// Unfinished marks the flows for which a bound was reached.
	Unfinished bool

	inexact bool
	picks   choice.Picks
}

// An Atlas holds the maps of surveys in one family. Their labels stand for lists of fates, so maps of several networks compare.
type Atlas struct {
	*flowset.Store
	tests netfilter.Tests

	fates      []*Fate
	numbers    map[Fate]uint32
	outcomes   [][]uint32 // by label, sorted
	labels     map[string]flowset.Label
	union      *flowset.Op
	hasInexact bool
}

// NewAtlas returns an empty atlas.
func NewAtlas(family model.Family) *Atlas {
	a := &Atlas{Store: flowset.NewStore(family), numbers: map[Fate]uint32{}, outcomes: [][]uint32{nil}, labels: map[string]flowset.Label{}}
	a.union = a.Union(func(x, y flowset.Label) flowset.Label {
		both := slices.Concat(a.outcomes[x], a.outcomes[y])
		slices.Sort(both)
		return a.labelOfAll(slices.Compact(both))
	})
	return a
}

// Compact is the store's. The atlas's surveyors must not be used again.
func (a *Atlas) Compact(kept ...*flowset.Map) {
	a.Store.Compact(kept...)
	a.tests = netfilter.Tests{}
}

// Fates returns all the ways that the flows with a label can end.
func (a *Atlas) Fates(l flowset.Label) []*Fate {
	fates := make([]*Fate, len(a.outcomes[l]))
	for i, n := range a.outcomes[l] {
		fates[i] = a.fates[n]
	}
	return fates
}

// Verdict returns the verdict that a trace gives the flows with a label.
func (a *Atlas) Verdict(l flowset.Label) trace.Verdict { return a.verdictWith(l, ^choice.Picks(0)) }

// verdictWith is Verdict for those that get one of some addresses from a pool.
func (a *Atlas) verdictWith(l flowset.Label, picks choice.Picks) (v trace.Verdict) {
	for _, n := range a.outcomes[l] {
		switch f := a.fates[n]; {
		case f.picks != 0 && f.picks&picks == 0:
		case v != "" && v != f.Verdict:
			return trace.Depends
		default:
			v = f.Verdict
		}
	}
	return v
}

var unanswered = Fate{Verdict: trace.Depends, Unfinished: true}

// GiveUp returns the map of flows for which a bound was reached.
func (a *Atlas) GiveUp(flows flowset.Set) flowset.Map {
	return a.Keep(flowset.Everywhere(a.labelOf(unanswered)), flows)
}

// giveUpOn returns the label for flows that were tried with several picks or answers, and are too many to follow one by one.
// If only the picks were open, it keeps their fates, by which two states can still be found alike.
func (a *Atlas) giveUpOn(l flowset.Label) flowset.Label {
	if !a.doubtful(l) {
		return l
	}
	var fates []uint32
	for _, f := range a.Fates(l) {
		if f.inexact {
			return a.labelOf(unanswered)
		}
		open := *f
		open.Unfinished = true
		fates = append(fates, a.outcomes[a.labelOf(open)][0])
	}
	slices.Sort(fates)
	return a.labelOfAll(fates)
}

// doubtful reports whether a test that was tried both ways may have brought a verdict which the flows cannot have.
func (a *Atlas) doubtful(l flowset.Label) bool {
	return a.Verdict(l) == trace.Depends && slices.ContainsFunc(a.Fates(l), func(f *Fate) bool {
		return f.inexact || f.picks != 0 && a.verdictWith(l, f.picks) != trace.Depends
	})
}

func (a *Atlas) labelOf(f Fate) flowset.Label {
	n, ok := a.numbers[f]
	if !ok {
		n, a.hasInexact = uint32(len(a.fates)), a.hasInexact || f.inexact || f.Tried
		a.fates, a.numbers[f] = append(a.fates, new(f)), n
	}
	return a.labelOfAll([]uint32{n})
}

func (a *Atlas) labelOfAll(fates []uint32) flowset.Label {
	key := make([]byte, 0, 64)
	for _, n := range fates {
		key = binary.BigEndian.AppendUint32(key, n)
	}
	label, ok := a.labels[string(key)]
	if !ok {
		label = flowset.Label(len(a.outcomes))
		a.outcomes, a.labels[string(key)] = append(a.outcomes, fates), label
	}
	return label
}
