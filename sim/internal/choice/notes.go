package choice

import (
	"fmt"
	"hash/crc32"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// A Line is a rule or a policy that decided about some flows.
type Line struct {
	Host string
	Rule *model.Rule // nil for a policy
	At   model.Span
	Mark Marks
}

// Marks stand for some rules, each by two bits that its text chooses. They tell whether two states have the same rules at work.
type Marks uint64

// MarkOf returns the mark of a rule, which may be nil.
func MarkOf(r *model.Rule) Marks {
	if r == nil {
		return 0
	}
	text := []byte(strings.TrimSpace(r.Text))
	for i := 0; r.Text == "" && i < len(r.Clauses); i++ {
		text = appendFacts(text, r.Clauses[i].Op)
	}
	sum := crc32.ChecksumIEEE(text)
	return 1<<(sum%64) | 1<<(sum/64%64)
}

// appendFacts adds what a stand-in's test asks, which tells such rules apart for want of a text. Places differ between two states.
func appendFacts(text []byte, op model.Op) []byte {
	switch op := op.(type) {
	case *model.AnyOf:
		for _, test := range op.Tests {
			text = appendFacts(text, test)
		}
	case *model.Undecided:
		if op.Fact != nil {
			subject, _, _ := strings.Cut(op.Fact.Subject, " at ")
			return fmt.Append(text, subject, op.Fact.Holds, op.Not)
		}
	}
	return text
}

// Remarks are what is kept of the way that some flows went, when ways that came to the same state are merged.
type Remarks struct {
	Allowed, Stopped *Line
	// ByCloud says that Allowed is the rule by which a cloud let the request into a machine.
	ByCloud bool
	// Merged has the marks of the lines that let in, and that stopped, the ways which were merged into this one.
	Merged [2]Marks
	// Inexact says that a test which no set follows was tried both ways, so that the flows may not go this way after all.
	Inexact bool
	Picks   Picks
	// Down says that a message of the paste gives cause to think that nothing listens.
	Down bool
	// Known says that the flows are connections which a pasted conntrack table lists.
	Known bool
}

// Marks returns those of all the lines that let the flows in, and of all that stop them.
func (r Remarks) Marks() [2]Marks {
	if r.Stopped != nil {
		r.Merged[1] |= r.Stopped.Mark
	} else if r.Allowed != nil {
		r.Merged[0] |= r.Allowed.Mark
	}
	return r.Merged
}

// A note is what a weight in a survey says of one flow: under which answers it goes this way. Chance is not counted.
type note struct {
	when ref
	Remarks
}

// Start makes a space the survey's, and returns the weight of all its flows.
func (s *Space) Start(v *Survey) Weight {
	s.Survey = v
	if v.Narrow {
		return Certain()
	}
	v.notes, v.labels = []note{{}, {when: one}}, map[note]flowset.Label{{when: one}: 1}
	v.add = v.Union(func(a, b flowset.Label) flowset.Label {
		sum, other := v.notes[a], v.notes[b]
		sum.when, sum.Inexact = s.apply(either, sum.when, other.when), sum.Inexact || other.Inexact
		sum.Picks, sum.Inexact = sum.Picks|other.Picks, sum.Inexact || sum.Picks.Choices() != other.Picks.Choices()
		if marks := other.Marks(); other.when != zero && marks != sum.Marks() {
			sum.Merged = [2]Marks{sum.Merged[0] | marks[0], sum.Merged[1] | marks[1]}
		}
		return s.label(sum)
	})
	if v.Bounds(flowset.Dst).Single() { // no rule will test it, and each would make its nodes anew
		return weightOf(v.Toward(v.Rest, v.Example[flowset.Dst]))
	}
	return weightOf(v.Rest)
}

// Surveying reports whether the weights carry flows.
func (s *Space) Surveying() bool { return s.Survey != nil && !s.Survey.Narrow }

func weightOf(flows flowset.Map) Weight {
	if flows == flowset.None {
		return Weight{}
	}
	return Weight{scale: 1, past: one, recent: one, flows: flows}
}

// maxNotes bounds the different notes of one survey.
const maxNotes = 500_000

func (s *Space) label(n note) flowset.Label {
	v := s.Survey
	label, ok := v.labels[n]
	if !ok && n.when != zero {
		label = flowset.Label(len(v.notes))
		v.notes, v.labels[n] = append(v.notes, n), label
		s.exhausted = s.exhausted || len(v.notes) > maxNotes
	}
	return label
}

// Divide returns the parts of a survey's weight that lie in a set, and outside it.
func (s *Space) Divide(w Weight, set flowset.Set) (in, out Weight) {
	inside := s.Survey.Keep(w.flows, set)
	if inside == w.flows {
		return w, Weight{}
	}
	return weightOf(inside), weightOf(s.Survey.Drop(w.flows, set))
}

// Remarked returns a weight with the remarks on all its flows changed.
func (s *Space) Remarked(w Weight, change func(*Remarks)) Weight {
	if w.flows == flowset.None {
		return w
	}
	return s.renote(w, func(n *note) { change(&n.Remarks) })
}

func (s *Space) renote(w Weight, change func(*note)) Weight {
	return weightOf(s.Survey.Relabel(w.flows, func(l flowset.Label) flowset.Label {
		n := s.Survey.notes[l]
		change(&n)
		return s.label(n)
	}))
}

// Remarks returns those on the flows that have a label in a weight.
func (v *Survey) Remarks(l flowset.Label) Remarks { return v.notes[l].Remarks }

// Either tries n answers to a test which no set follows.
func (p *Path) Either(n int) int {
	p.Remark(func(r *Remarks) { r.Inexact = true })
	return p.Draw(n, Evenly)
}

// Remark changes the remarks on the flows that go this way. Outside a survey it does nothing.
func (p *Path) Remark(change func(*Remarks)) { p.Weight = p.Remarked(p.Weight, change) }
