package choice

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// Kind is what a question or an assumption is about. Package explain has the sentence for each.
type Kind string

// Kinds of question: facts that are tried every way.
const (
	Match            Kind = "match"             // an undecidable test; Subject is the test
	SetMember        Kind = "set-member"        // Subject is "KEY in SET"
	HiddenInterfaces Kind = "hidden-interfaces" // a rule listed without -v
	MissingRules     Kind = "missing-rules"
	MissingChain     Kind = "missing-chain"
	MissingPolicy    Kind = "missing-policy"
	Action           Kind = "action"    // an opaque target
	Interface        Kind = "interface" // Subject describes it
	Hairpin          Kind = "hairpin"
	BackendOrder     Kind = "backend-order"
	OwnAddress       Kind = "own-address"
	CloudTag         Kind = "cloud-tag"
	User             Kind = "user"
)

// Kinds of assumption: defaults that are taken, and that the user may overrule if they have answers.
const (
	Listener        Kind = "listener" // Subject is "PROTO ADDR:PORT"
	Forwarding      Kind = "forwarding"
	RPFilter        Kind = "rp-filter" // noted only where strict filtering would stop a packet
	BridgeNetfilter Kind = "bridge-netfilter"
	RouteLocalnet   Kind = "route-localnet"
	IPVSConntrack   Kind = "ipvs-conntrack"
	RateLimit       Kind = "rate-limit"
	NoHistory       Kind = "no-history" // a recent list or dynamic set is empty
	UnshownRules    Kind = "unshown-rules"
	Uplink          Kind = "uplink"
	Machine         Kind = "machine"      // Subject is its address
	Gateway         Kind = "gateway"      // an undumped one carries packets
	ReturnRoute     Kind = "return-route" // the outside can answer a private address
	Entry           Kind = "entry"        // a caller from outside comes in by the uplink Subject, though it calls another interface
	Seat            Kind = "seat"         // a sender with no dump sits behind the interface Subject
	BlindTunnel     Kind = "blind-tunnel" // its outer packets are not simulated
	SourcePort      Kind = "source-port"
)

// The commonest lists of answers. The likelier answer comes first.
var (
	YesNo = []string{"yes", "no"}
	NoYes = []string{"no", "yes"}
	OnOff = []string{"on", "off"}
)

// A Question is a fact that the dumps do not show.
type Question struct {
	Kind    Kind
	Host    string
	Subject string
	Answers []string
	At      model.Span // where it first arose
}

// ID is the name by which the user states the answer.
func (q Question) ID() string {
	id := string(q.Kind)
	for _, part := range []string{q.Host, q.Subject} {
		if part != "" {
			id += ":" + part
		}
	}
	return id
}

// An Assumption is a question that was answered by default, or by the user.
type Assumption struct {
	Question
	Answer string
	Stated bool
}

// The bounds on one trace. They lie far above what real hosts need.
const (
	maxRuns  = 400_000
	maxNodes = 1_000_000
)

// A Space holds the questions, assumptions and weights of one trace.
type Space struct {
	stated      map[string]string
	questions   []Question
	asked       map[string]int32
	assumptions []Assumption
	assumed     map[string]bool
	sources     []*model.Source

	nodes    []node
	leaves   map[float32]ref
	edges    []ref
	branches map[branchKey]ref
	applied  map[uint64]ref

	runs      int
	exhausted bool
}

// NewSpace starts a trace. Stated maps the IDs of questions and assumptions to the user's answers.
func NewSpace(stated map[string]string) *Space {
	return &Space{
		stated: stated, asked: map[string]int32{}, assumed: map[string]bool{},
		nodes:  []node{zero: {question: leaf}, one: {question: leaf, value: 1}},
		leaves: map[float32]ref{0: zero, 1: one}, branches: map[branchKey]ref{}, applied: map[uint64]ref{},
	}
}

// Stated returns the user's answer to q, if there is one.
func (s *Space) Stated(q Question) (string, bool) {
	if len(s.stated) == 0 {
		return "", false
	}
	answer, ok := s.stated[q.ID()]
	return answer, ok && slices.Contains(q.Answers, answer)
}

// Assume returns the user's answer to q or else the default, and records that it mattered.
func (s *Space) Assume(q Question, fallback string) string {
	answer, stated := s.Stated(q)
	if !stated {
		answer = fallback
	}
	if id := q.ID(); !s.assumed[id] {
		s.assumed[id] = true
		s.assumptions = append(s.assumptions, Assumption{q, answer, stated})
	}
	return answer
}

// Note records a default that has no other answer.
func (s *Space) Note(kind Kind, host, subject string) {
	s.Assume(Question{Kind: kind, Host: host, Subject: subject}, "")
}

// Rely records that a fact mattered, if it was inferred or stands in for a dump.
func (s *Space) Rely(at model.Span) {
	if at.Origin() >= model.Inferred && at.Source.Why != "" && !slices.Contains(s.sources, at.Source) {
		s.sources = append(s.sources, at.Source)
	}
}

// Assumptions returns the defaults taken and the answers stated, in the order that they arose.
func (s *Space) Assumptions() []Assumption { return s.assumptions }

// Sources returns the inferences and stand-ins relied on.
func (s *Space) Sources() []*model.Source { return s.sources }

// Exhausted reports whether a bound was reached, so that some possibilities were not followed.
func (s *Space) Exhausted() bool { return s.exhausted }

// Exhaust records that the caller reached a bound of its own.
func (s *Space) Exhaust() { s.exhausted = true }

func (s *Space) ask(q Question) int32 {
	id := q.ID()
	i, ok := s.asked[id]
	if !ok {
		i = int32(len(s.questions))
		s.asked[id], s.questions = i, append(s.questions, q)
	}
	return i
}
