// Package suspect ranks the causes that the dumps cannot show, for a user who saw something other than the verdict.
//
// Each is a guess of the result that may be wrong.
// A suspect's score is how likely it is on this path, from the evidence in the paste, times how well it would give the symptom.
// Those that rest on a default are tried: the flow is traced again with the default overruled.
package suspect

import (
	"cmp"
	"maps"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/guess"
	"github.com/whydrop/whydrop/sim/internal/explain/diagnose"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// The kinds of suspect.
const (
	IPTables        = "iptables"
	IPTablesLegacy  = "iptables-legacy"
	NFTables        = "nftables"
	PolicyRouting   = "policy-routing"
	RPFilter        = "rp-filter"
	Forwarding      = "forwarding"
	BridgeNetfilter = "bridge-netfilter"
	Listener        = "listener"
	TunnelEndpoint  = "tunnel-endpoint"
	RemoteHost      = "remote-host"
	Fabric          = "fabric"
	MTU             = "mtu"
	ChecksumOffload = "checksum-offload"
	Conntrack       = "conntrack"
	EBPF            = "ebpf"
	Routes          = "routes"
	Sysctl          = "sysctl"
	NetworkPlugin   = "network-plugin"
	RateLimit       = "rate-limit"
)

// What a user may see besides a verdict.
const (
	Intermittent trace.Verdict = "intermittent"
	Stall        trace.Verdict = "stall"
)

// A Suspect is a cause that the dumps cannot show, with the command that settles it.
type Suspect struct {
	Kind, Text, Host, Command, LookFor string

	score float64
	// offset is where on the path it lies, from its host: see between.
	offset float64
}

// symptoms says how readily a cause gives each symptom, from 0 to 1.
type symptoms struct{ timeout, refused, unreachable, denied, intermittent, stall, connected float64 }

func (g symptoms) of(saw trace.Verdict) float64 {
	return map[trace.Verdict]float64{
		trace.Timeout: g.timeout, trace.Refused: g.refused, trace.Unreachable: g.unreachable, trace.Denied: g.denied,
		Intermittent: g.intermittent, Stall: g.stall, trace.Connected: g.connected,
	}[saw]
}

const (
	mostSuspects = 6
	leastScore   = 0.02
)

type inquiry struct {
	*diagnose.Case
	saw   trace.Verdict
	path  *guess.Path
	tries int // of other answers
	works []*guess.Path
	found []Suspect
}

// Find returns the suspects for what the user saw, the likeliest first.
func Find(c *diagnose.Case, guesses guess.List, saw trace.Verdict) []Suspect {
	q := &inquiry{Case: c, saw: saw, path: guess.PathOf(c.Result)}
	for _, flow := range c.Works {
		if r, err := c.Network.Trace(flow); err == nil {
			q.works = append(q.works, guess.PathOf(r))
		}
	}
	for _, g := range guesses {
		q.weigh(g)
	}
	return q.ranked()
}

// weigh adds the suspects that a guess gives, if it is wrong.
func (q *inquiry) weigh(g guess.Placed) {
	switch g.Kind {
	case choice.Unpasted:
		if v := q.path.Visit(g.Host); v != nil {
			q.firewall(g.Guess, v)
			q.routing(g.Guess, v)
			q.conntrack(g.Guess, v)
		}
	case guess.NoEBPF:
		q.ebpf(g.Guess)
	case choice.SenderPort, choice.Entry:
		q.otherWayIn(g.Guess)
	case choice.BlindTunnel, guess.TunnelEnd:
		q.tunnelEnd(g)
	case guess.Checksum:
		q.checksum(g)
	case guess.Unfiltered:
		q.fabric(g)
	case guess.FullMTU:
		q.mtu(g.Guess)
	case guess.NextHop:
		q.gateway(g)
	case guess.Healthy:
		q.undumped(g)
	case choice.Enforced:
		q.unenforced(g.Guess)
	default:
		q.overrule(g.Guess)
	}
}

func (q *inquiry) add(likelihood float64, g symptoms, s Suspect) {
	s.score = likelihood * g.of(q.saw)
	if s.score >= leastScore {
		q.found = append(q.found, s)
	}
}

// ranked keeps the best suspect of each kind, and names the other hosts on which it is as likely.
func (q *inquiry) ranked() []Suspect {
	left := q.narrowed()
	q.found = slices.DeleteFunc(q.found, func(s Suspect) bool { return q.rulesOut(left, s) })
	slices.SortStableFunc(q.found, func(a, b Suspect) int { return cmp.Compare(b.score, a.score) })
	var best []Suspect
	for _, s := range q.found {
		if len(best) == mostSuspects || slices.ContainsFunc(best, func(old Suspect) bool { return old.Kind == s.Kind }) {
			continue
		}
		others := map[string]bool{}
		for _, other := range q.found {
			if other.Kind == s.Kind && other.Host != s.Host && other.Host != "" && other.score > s.score/2 {
				others[other.Host] = true
			}
		}
		if len(others) > 0 {
			s.Text += " The same goes for " + prose.Few(slices.Sorted(maps.Keys(others)), "and") + "."
		}
		best = append(best, q.beyondCapture(left, s))
	}
	return best
}

func afterHandshake(s *trace.Step) bool {
	leg := s.Packet.Leg
	return leg == packet.Ack || leg == packet.Data || leg == packet.DataReply
}

// cleared returns the factor by which a flow that works makes a cause less likely, if alike holds for its path.
func (q *inquiry) cleared(factor float64, alike func(*guess.Path) bool) float64 {
	if slices.ContainsFunc(q.works, alike) {
		return factor
	}
	return 1
}
