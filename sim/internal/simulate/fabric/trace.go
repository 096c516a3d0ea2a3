package fabric

import (
	"cmp"
	"maps"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/kernel"
	"github.com/whydrop/whydrop/sim/internal/simulate/netfilter"
)

// A Flow is an exchange to trace, with its names resolved. It has a Sender, a From address or both.
type Flow struct {
	complete.Hints
	Proto            model.Proto // ICMP stands for ICMPv6 too
	SrcPort, DstPort uint16      // a zero SrcPort is the kernel's choice
	Size             int32
	TTL              uint8
	User, Group      string
	// Assume maps the IDs of questions and assumptions to the user's answers.
	Assume map[string]string
	// Watch is a rule whose misses are logged too.
	Watch *model.Rule
	// Waived is a rule or a policy that is taken not to drop.
	Waived model.Span
}

// Assuming returns the flow with an answer to one more question, unless the user has given one.
func (f Flow) Assuming(id, answer string) Flow {
	assume := map[string]string{id: answer}
	maps.Copy(assume, f.Assume)
	f.Assume = assume
	return f
}

// An Error is a flow that cannot be traced.
type Error = wiring.Error

// The bounds on one exchange: its packets, resent ones included, and the states that it may be in between two of them.
const (
	maxPackets = 64
	maxStates  = 50_000
)

// Trace follows a flow every way that it can go. Its error is an *Error.
func (n *Network) Trace(f Flow) (*Result, error) {
	if f.SrcPort == 0 && f.Proto != model.ICMP {
		return n.traceFreePorts(f)
	}
	return n.trace(f, nil, nil)
}

// trace takes the source port from the example of a survey, if it is given a way to choose one.
func (n *Network) trace(f Flow, tests *netfilter.Tests, choose func(*choice.Path) *choice.Survey) (*Result, error) {
	space, inquiry := choice.NewSpace(f.Assume), &netfilter.Inquiry{Watch: f.Watch, Waived: f.Waived, Tests: tests}
	ends := &tally{space: space}
	var failure error
	space.Explore(choice.Certain(), func(p *choice.Path) {
		if choose != nil {
			space.Start(choose(p))
			f.SrcPort = uint16(space.Survey.Example[flowset.SrcPort].Lo)
		}
		trip, sender, err := n.begin(p, f, inquiry)
		if err != nil {
			failure = err
			return
		}
		exchange(trip, sender, ends.add)
	})
	if inquiry.Loop != nil {
		return nil, loopError(inquiry.Loop)
	}
	if failure != nil {
		return nil, failure
	}
	return ends.result(), nil
}

func loopError(rule *model.Rule) error {
	return &Error{At: rule.At, Message: "this rule jumps round in a circle, and the kernel refuses to load such rules"}
}

// begin completes the network for a flow, and returns the trip that each of its packets starts from.
func (n *Network) begin(p *choice.Path, f Flow, inquiry *netfilter.Inquiry) (kernel.Trip, *kernel.Host, error) {
	topology, placed, sender, err := n.ForFlow(p, f.Hints)
	if err != nil {
		return kernel.Trip{}, nil, err
	}
	trip := kernel.Trip{Path: p, Inquiry: inquiry, Wire: &wire{topology, placed, n.World}, Request: requestOf(f, cmp.Or(f.SrcPort, usualFreePort))}
	trip.Request.Dst = topology.To
	if p.Survey != nil {
		for _, h := range topology.Hosts {
			trip.SurveyPolicyRules(h)
		}
	}
	return trip, sender, nil
}

func requestOf(f Flow, port uint16) kernel.Request {
	r := kernel.Request{Size: f.Size, TTL: f.TTL}
	r.Tuple = model.Tuple{Proto: f.Proto, Src: f.From, Dst: f.To, SrcPort: port, DstPort: f.DstPort}
	if f.Proto == model.ICMP {
		r.DstPort = port
		if f.To.Is6() {
			r.Proto = model.ICMPv6
		}
	}
	r.Owner = netfilter.Owner{
		Exists: true, KnownUID: f.User != "", KnownGID: f.User != "",
		UID: model.UserValue(cmp.Or(f.User, "0")), GID: model.UserValue(cmp.Or(f.Group, f.User, "0")),
	}
	return r
}
