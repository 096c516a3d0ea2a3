// Package trace is the record of what happened to the packets of an exchange: typed steps, with no sentences.
package trace

import (
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
)

// Event is what a step records.
type Event uint8

// The events.
const (
	Sent        Event = iota + 1 // a socket or the kernel made the packet
	Matched                      // Rule matched; Clause is its action
	Missed                       // the watched Rule did not; see Probe
	Policy                       // Chain ended
	Tracked                      // conntrack looked it up; At is set for a pasted entry
	Translated                   // NAT rewrote it
	Routed                       // Route, found by PolicyRule, leads to Out and Addr; In is set on input
	Rerouted                     // the same, after NAT or a mark on output
	Resolved                     // the neighbour Addr has a link address
	Bridged                      // from the port In to the port Out
	Wrapped                      // by the tunnel Out
	Unwrapped                    // by the tunnel In
	Balanced                     // IPVS rewrote it; At is the real server's line
	Cut                          // into fragments of at most MTU, of which this is the first, or a later one that was stopped
	Joined                       // from its fragments
	Transmitted                  // by Out
	Received                     // by In
	Delivered                    // to a socket, whose line is At, or to the kernel
	Stopped                      // for Cause, which is not a rule or a policy
)

// A Step is one thing that happened to a packet on a host.
type Step struct {
	Event Event
	Cause Cause // set if the packet went no further
	Hook  model.Hook
	Doubt bool // chance or a missing fact decided
	Again bool // TCP has Sent it before
	Host  *model.Host
	// In and Out are the interfaces, where the step has them.
	In, Out *model.Interface
	// At is the text that decided: the rule, the policy, the route, the sysctl, the socket.
	At model.Span

	// The packet after the step, and what the kernel keeps beside it.
	Packet   packet.Packet
	Mark     uint32
	ConnMark uint32
	State    uint8 // a model.State bit; zero before conntrack has seen it

	Table  *model.Table
	Chain  *model.Chain
	Rule   *model.Rule
	Clause int
	// Verdict is the one that Rule gave, itself or from a map.
	Verdict *model.Verdict
	Passed  int // rules that missed since the step before
	// Probe tests any rule of Table against the packet as it was here.
	// Misses of the watched rule have one, stops at a rule or a policy, and the end of a nat chain.
	Probe func(*model.Rule) []Miss

	// Route and PolicyRule are the lookup's result. For RPFilter they are those of the way back.
	Route      *model.Route
	PolicyRule *model.PolicyRule
	Addr       netip.Addr // the next hop, or the neighbour or tunnel end in question
	MTU        int32      // that a packet did not fit
	// Unsimulated is what took the packet, for the causes Unsimulated and Diverted.
	Unsimulated *model.Unsimulated
}

// Forwards reports whether the step routes on a packet that has come in.
func (s *Step) Forwards() bool {
	return s.Event == Routed && s.In != nil && s.Route != nil && s.Route.Type == model.Unicast
}

// A Miss is a clause that does not hold.
type Miss struct {
	Clause int
	// Field is what it tests, if that is one field, and Seen is the packet's value as a user would write it, if it has one.
	Field model.Field
	Seen  string
	// Unsure is set when chance or a missing fact decides.
	Unsure bool
}

// A Log is steps, the latest first. Forks share their past. The nil Log is empty.
type Log struct {
	step    Step
	earlier *Log
	joined  *Log // in place of step: a whole log that follows earlier
	// keyStep is the latest part of the log, itself included, that is joined or whose step is one of the KeySteps.
	keyStep *Log
}

// With returns the log with one more step.
func (l *Log) With(s Step) *Log {
	longer := &Log{step: s, earlier: l, keyStep: l.lastKeyStep()}
	if s.Cause != 0 || s.Event == Translated {
		longer.keyStep = longer
	}
	return longer
}

func (l *Log) lastKeyStep() *Log {
	if l == nil {
		return nil
	}
	return l.keyStep
}

// Join returns l followed by more.
func (l *Log) Join(more *Log) *Log {
	if more == nil {
		return l
	}
	longer := &Log{earlier: l, joined: more}
	longer.keyStep = longer
	return longer
}

// Steps returns the steps in the order that they happened. They must not be changed.
func (l *Log) Steps() []*Step { return l.collect(func(l *Log) *Log { return l }) }

// KeySteps returns those of the Steps that stop or translate a packet, in a time that does not grow with the rules passed.
func (l *Log) KeySteps() []*Step { return l.collect((*Log).lastKeyStep) }

// collect takes the steps of the parts that skip leads to.
func (l *Log) collect(skip func(*Log) *Log) []*Step {
	steps := l.appendBackward(nil, skip)
	slices.Reverse(steps)
	return steps
}

func (l *Log) appendBackward(steps []*Step, skip func(*Log) *Log) []*Step {
	for l = skip(l); l != nil; l = skip(l.earlier) {
		if l.joined != nil {
			steps = l.joined.appendBackward(steps, skip)
		} else {
			steps = append(steps, &l.step)
		}
	}
	return steps
}

// Last returns the latest step of a log that With made.
func (l *Log) Last() *Step { return &l.step }

// DeadLink returns the link of a host that has the address which nobody answered for at this step, if it is down or has no carrier.
func (s *Step) DeadLink(h *model.Host) *model.Interface {
	if dev := h.Owner(s.Addr); s.Cause == NoNeighbour && dev != nil && (dev.Down || dev.NoCarrier) {
		return dev
	}
	return nil
}
