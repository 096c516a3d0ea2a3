package api

import "slices"

// A Result is the answer to a Query. It is what `whydrop trace --json` prints.
type Result struct {
	Version int     `json:"version"`
	Flow    Flow    `json:"flow"`
	Verdict Verdict `json:"verdict"`
	// Summary stands alone in a chat message: the Headline, then any Cases and Doubts.
	Summary string `json:"summary"`
	// Headline is the Summary's first sentence, for a display that lists the rest.
	Headline string `json:"headline"`
	// Cases says, for the verdict Depends, when each verdict comes about.
	Cases []Case `json:"cases,omitempty"`
	// Doubts are clauses for what was not pasted, not simulated or never met, and could well change the verdict.
	Doubts []string `json:"doubts,omitempty"`
	// Saw is what the user observed: that of the Query, or else what an error message in the paste says.
	Saw Verdict `json:"saw,omitempty"`
	// Evidence is what logs, captures and error messages in the paste saw of this flow.
	Evidence []Evidence `json:"evidence,omitempty"`
	// Next has, for each host, one short command that settles the open questions and the leading suspects.
	Next []NextCommand `json:"next,omitempty"`
	// Outcomes has one entry for each distinct end. Blocked ones come first.
	Outcomes []Outcome `json:"outcomes"`
	// Incomplete says that there were too many ways to follow them all, so Outcomes may lack some. The Verdict is then Depends.
	Incomplete bool `json:"incomplete,omitempty"`
	// Questions are the missing facts that change the verdict, the most decisive first.
	Questions   []Question   `json:"questions,omitempty"`
	Assumptions []Assumption `json:"assumptions"`
	// Caveats are things on the path that are not simulated. Show them beside the verdict.
	Caveats []Caveat `json:"caveats,omitempty"`
	// Unexplained is set, to a sentence, when what the user saw differs from the verdict.
	Unexplained string       `json:"unexplained,omitempty"`
	Findings    []Finding    `json:"findings"`
	Suspects    []Suspect    `json:"suspects"`
	Fixes       []Fix        `json:"fixes"`
	Diagnostics []Diagnostic `json:"diagnostics"`
	Map         Map          `json:"map"`
}

// Meets reports whether the flow has the verdict expected of it, which may also be Blocked, or empty for any.
func (r *Result) Meets(expect Verdict) bool {
	if expect == Blocked {
		return !r.Incomplete && !slices.ContainsFunc(r.Outcomes, func(o Outcome) bool { return o.Verdict == Connected })
	}
	return expect == "" || expect == r.Verdict
}

// A Case is one verdict of a flow that depends.
type Case struct {
	Verdict Verdict `json:"verdict"`
	When    string  `json:"when"`          // "if 10.0.0.5 is in trusted", "1 time in 3" or "otherwise"
	Why     string  `json:"why,omitempty"` // a clause, for a blocked one
	Outcome int     `json:"outcome"`       // the index of the first outcome that shows it
}

// Evidence is a line of a log, a capture or an error message that is about the flow.
type Evidence struct {
	Host string `json:"host,omitempty"`
	Quote
	Text string `json:"text"`
}

// A NextCommand prints what is needed to go on. It changes nothing, and its output can be pasted.
type NextCommand struct {
	Host    string `json:"host"`
	Command string `json:"command"`
	// Text says when to run it, and what it settles.
	Text string `json:"text"`
}

// An Outcome is one way that the exchange can end.
type Outcome struct {
	Verdict Verdict `json:"verdict"`
	// Probability is the outcome's share by chance. It is left out when the outcome rests on a missing fact.
	Probability float64 `json:"probability,omitempty"`
	// When lists answers to the Questions that lead here.
	When    []Condition `json:"when,omitempty"`
	Summary string      `json:"summary"`
	// Delivered is the request as the server's socket sees it.
	Delivered *Delivery `json:"delivered,omitempty"`
	// AcceptedBy is the rule that let the request in, for a connected outcome.
	AcceptedBy *Quote `json:"acceptedBy,omitempty"`
	// Stops lists the packets that were stopped, the cause first.
	Stops []Stop `json:"stops,omitempty"`
	// NearMisses are rules that would have let the stopped packet pass but for one clause.
	NearMisses []NearMiss `json:"nearMisses,omitempty"`
	// Behind is the next blocker, which would stop the flow if the first were gone.
	Behind *Stop `json:"behind,omitempty"`
	// Proof confirms a blocked verdict on the real host.
	Proof *Proof `json:"proof,omitempty"`
	// Steps is the path. Of very many outcomes that are alike, only the first have one.
	Steps []Step `json:"steps"`
	// Onward is the second connection, when the request was delivered to a proxy whose back ends are known.
	Onward *Onward `json:"onward,omitempty"`
}

// Onward is a connection that a proxy makes for the flow. It does not change the flow's verdict.
type Onward struct {
	Proxy    string    `json:"proxy"`
	Flow     Flow      `json:"flow"`
	Verdict  Verdict   `json:"verdict"`
	Summary  string    `json:"summary"`
	Outcomes []Outcome `json:"outcomes"`
}

// A Delivery is a request as a socket sees it.
type Delivery struct {
	Host string `json:"host,omitempty"`
	Src  string `json:"src"` // an address
	Dst  string `json:"dst"` // ADDR:PORT, or an address for ICMP
}

// A Quote is the text that decided something, with the part of it that matters.
type Quote struct {
	Place
	// Text is the line, or the rule or route that stands in for one when Place is zero.
	Text string `json:"quote,omitempty"`
	// From and To bound the bytes of Text to underline. Both are zero for none.
	From int `json:"from,omitempty"`
	To   int `json:"to,omitempty"`
}

// A Stop is a packet of the exchange that got no further.
type Stop struct {
	Host string `json:"host"`
	// Reason is one of: rule, policy, unshown, rp-filter, martian, no-route, forwarding-off, no-listener, no-neighbour, link-down, bridge,
	// tunnel, no-backend, conntrack, fabric, mtu, ttl, ignored, stray, ipv6-off. Later releases may add more.
	Reason string `json:"reason"`
	Quote
	Leg  Leg    `json:"leg"`
	Text string `json:"text"`
	// Step is its index in the outcome's Steps, or -1.
	Step int `json:"step"`
}

// A NearMiss is a rule that was meant to match, and the clause that failed.
type NearMiss struct {
	Host string `json:"host"`
	Quote
	Text string `json:"text"`
}

// A Proof is a read-only command that confirms a verdict.
type Proof struct {
	Host    string `json:"host,omitempty"`
	Command string `json:"command"`
	Expect  string `json:"expect"` // what to look for
	// Evidence is what pasted counters already say.
	Evidence string `json:"evidence,omitempty"`
}

// A Question is a fact that the dumps do not show.
type Question struct {
	ID      string   `json:"id"`
	Text    string   `json:"text"`
	Answers []string `json:"answers"`
	Host    string   `json:"host,omitempty"`
	Command string   `json:"command,omitempty"` // prints the answer
	Place
	// Labels words each of the Answers for a button, and Quote is the pasted line that the question is about.
	Labels []string `json:"labels,omitempty"`
	Quote  string   `json:"quote,omitempty"`
	// Alike has the IDs of further questions of this kind, which the same Command settles. An answer under AllID goes for them all.
	Alike []string `json:"alike,omitempty"`
	AllID string   `json:"allId,omitempty"`
}

// A Condition is the answers to a Question that an outcome needs.
type Condition struct {
	ID      string   `json:"id"`
	Answers []string `json:"answers"`
	Text    string   `json:"text"`
}

// An Assumption is a default that mattered. If it has Answers, Query.Assume can overrule it by ID; pasting Command's output always does.
type Assumption struct {
	ID      string   `json:"id,omitempty"`
	Text    string   `json:"text"`
	Answer  string   `json:"answer,omitempty"` // the one in force
	Answers []string `json:"answers,omitempty"`
	Stated  bool     `json:"stated,omitempty"` // the user gave the answer
	Host    string   `json:"host,omitempty"`
	Command string   `json:"command,omitempty"`
	// OfFlow marks one that holds for this flow's own ends, and says nothing of other flows.
	OfFlow bool `json:"-"`
}

// A Caveat is something on the path that is not simulated.
type Caveat struct {
	Host string `json:"host,omitempty"`
	Text string `json:"text"`
	Place
}

// A Finding is a fault that the dumps show.
type Finding struct {
	Kind string `json:"kind"`
	Text string `json:"text"`
	Host string `json:"host,omitempty"`
	Place
	OnPath bool `json:"onPath,omitempty"` // it touches the flow
}

// A Suspect is a cause that the dumps cannot show.
type Suspect struct {
	Kind    string `json:"kind"`
	Text    string `json:"text"`
	Host    string `json:"host,omitempty"`
	Command string `json:"command"`
	LookFor string `json:"lookFor,omitempty"`
}

// A Fix is commands applied to the hosts, or a change to a pasted configuration file, after which the flow was traced again.
type Fix struct {
	Text string `json:"text"`
	// Host and Command are the first host's part of Edits, with several commands joined by " && ".
	Host    string  `json:"host"`
	Command string  `json:"command"`
	Verdict Verdict `json:"verdict"`
	// LineEdits is the change to files, ready for Input.LineEdits. Diff shows it, as a unified diff without context.
	LineEdits []LineEdit `json:"lineEdits,omitempty"`
	Diff      string     `json:"diff,omitempty"`
	// Edits is all its commands, ready for Input.Edits. Undo takes it back.
	Edits []Edit `json:"edits"`
	Undo  []Edit `json:"undo,omitempty"`
	// Lasting says whether it survives a reboot or its owner's next resync, and names the change that does.
	// Of a change to a file, it says how to load it.
	Lasting string `json:"lasting,omitempty"`
	// Besides says what else it opens or closes, of the flows to the same destination and those from the same sender.
	// It is empty where there are too many rules to work that out at once; Diff tells.
	Besides string `json:"besides,omitempty"`
	// Changes lists the user's other flows whose verdict it changes.
	Changes []Expectation `json:"changes,omitempty"`
}
