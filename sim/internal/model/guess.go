package model

import (
	"net/netip"
	"slices"
)

// A Topic is what a question or a guess is about. Package choice lists those of a trace, and package guess words them.
type Topic string

// A Question is a fact that the paste does not show.
type Question struct {
	Kind    Topic
	Host    string
	Subject string
	// Answers are all that could be so, the likeliest first. With none, only a paste can overrule what is taken.
	Answers []string
	// At is the evidence: the line that raised the question, or that suggests its answer.
	At Span
	// Command prints the answer. It may be left empty for a topic that has a usual one.
	Command string
	// Unknown is what it asks, as a noun clause. It may be left empty for a topic that has a usual one.
	Unknown string
	// Global says that one answer holds for every host and subject.
	Global bool
}

// ID is the name by which the user states the answer.
func (q Question) ID() string {
	id := string(q.Kind)
	for _, part := range []string{q.Host, q.Subject} {
		if part != "" && !q.Global {
			id += ":" + part
		}
	}
	return id
}

// AlikeID is the name under which one answer goes for all questions of q's kind about its host.
func (q Question) AlikeID() string { return Question{Kind: q.Kind, Host: q.Host, Subject: "*"}.ID() }

// A Guess is what is taken for a fact that the paste does not show.
type Guess struct {
	Question
	Answer string // the one taken, if there are Answers
	Stated bool   // the user gave it
	Sure   bool   // other facts all but prove it, so it raises no Doubt
	Open   bool   // none is taken: all were tried, and they change the verdict
	Dump   Shown  // the kind that was not pasted, if that is all the guess is about
	// Text is a sentence that says what is taken, and why. A topic may have a usual one, or go without saying.
	Text string
	// Doubt is set if a wrong guess could well change the verdict: a short clause, such as "no firewall rules were pasted for web".
	Doubt string
}

// A Fact is a question that a rule asks. Every answer is tried, unless the Guess has one to take.
type Fact struct {
	Guess
	Holds []string // the answers for which the rule goes on
	// With Names, the question is about the packet's destination or its source: "of" and that one's name end its Subject.
	Names    map[netip.Addr]string
	OfSource bool
}

// Guessing returns the place of a fact that is Inferred or Assumed. A trace that touches the fact lists the guess.
func (o Origin) Guessing(name string, g Guess) Span {
	return Span{Source: &Source{Origin: o, Name: name, Guess: &g}}
}

// Because is Guessing, for a guess that is only a sentence.
func (o Origin) Because(name, why string) Span { return o.Guessing(name, Guess{Text: why}) }

// Guess returns the guess that the fact at s rests on, or nil.
func (s Span) Guess() *Guess {
	if s.Source == nil {
		return nil
	}
	return s.Source.Guess
}

// Unsimulated is something on a host that can decide a packet's fate, and that a trace cannot follow: a firewall in a format
// that is not read, an eBPF program, a VRF. Where it touches a packet it is a question, which gives `depends` if it matters.
type Unsimulated struct {
	At      Span
	What    string // a noun phrase: "Shorewall's firewall"
	Command string // prints what it really does
	List    string // of a ban: the jail that it is in
	// Unless holds the kinds of dump of which any one shows what it does, and so takes its place.
	Unless Shown
	// Diverts says that it may also deliver or redirect a packet, and not only drop one.
	Diverts bool
	// Taken is the answer that holds without a question: LetsPass for what seldom stops a packet, or Diverted where no trace can go on.
	Taken string
	// Doubt is a Guess's. It may be left empty to say that What is not simulated.
	Doubt string

	// It touches only packets that fit all of these that are set: of the family, by one of the interfaces, from or to one of the prefixes.
	Family   Family
	Devices  []string
	Prefixes []netip.Prefix
}

// What something Unsimulated may do with a packet.
const (
	LetsPass = "pass"
	Dropped  = "drop"
	Diverted = "divert"
)

// Touches reports whether u can act on a packet at an interface.
func (u *Unsimulated) Touches(dev *Interface, src, dst netip.Addr) bool {
	holdsAnEnd := func(p netip.Prefix) bool { return p.Contains(src) || p.Contains(dst) }
	ofFamily := u.Family == 0 || u.Family == FamilyOf(dst)
	// Firewalls let a host talk to itself, but a balancer may take what it sends to its own address, and so may any netfilter rule.
	seesLoopback := u.Diverts && (len(u.Prefixes) > 0 || u.Unless != 0)
	anywhere := len(u.Devices) == 0 && (dev.LinkType != "loopback" || seesLoopback)
	atDevice := anywhere || slices.Contains(u.Devices, dev.Name)
	return ofFamily && atDevice && (len(u.Prefixes) == 0 || slices.ContainsFunc(u.Prefixes, holdsAnEnd))
}
