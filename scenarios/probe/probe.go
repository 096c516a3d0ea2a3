// Package probe picks single flows from the regions of an answer about all flows, and holds the answer to their traces.
// The tests and the lab use it.
package probe

import (
	"cmp"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
)

// A span is the numbers from low to high, or a name.
type span struct {
	low, high *big.Int
	name      string
}

func number(text string) (*big.Int, bool) {
	if addr, err := netip.ParseAddr(text); err == nil {
		return new(big.Int).SetBytes(addr.AsSlice()), true
	}
	return new(big.Int).SetString(text, 10)
}

func parseSpan(text string) span {
	if p, err := netip.ParsePrefix(text); err == nil {
		low, _ := number(p.Addr().String())
		size := new(big.Int).Lsh(big.NewInt(1), uint(p.Addr().BitLen()-p.Bits()))
		return span{low: low, high: size.Add(size, low).Sub(size, big.NewInt(1))}
	}
	first, last, _ := strings.Cut(text, "-")
	low, lowOK := number(first)
	high, highOK := number(cmp.Or(last, first))
	if !lowOK || !highOK {
		return span{name: text}
	}
	return span{low: low, high: high}
}

// A Box is a region's flows: its sources, source ports, destinations and ports.
type Box struct {
	proto  string
	ipv6   bool
	lists  [4][]span
	within int
}

// BoxOf reads a region.
func BoxOf(f sim.Flows) Box {
	b := Box{proto: f.Proto, ipv6: strings.Contains(f.To[0], ":"), within: f.Within}
	for i, list := range [][]string{f.From, f.SourcePorts, f.To, f.Ports} {
		for _, text := range list {
			b.lists[i] = append(b.lists[i], parseSpan(text))
		}
	}
	return b
}

// Callee returns a flow's destination without its port.
func Callee(f sim.Flow) string {
	if at := strings.LastIndexByte(f.To, ':'); at > 0 && f.Proto != "icmp" {
		return strings.Trim(f.To[:at], "[]")
	}
	return strings.Trim(f.To, "[]")
}

// Holds reports whether a flow is in the box. One with no source port is taken to have a usual one.
func (b Box) Holds(f sim.Flow) bool {
	if b.proto != cmp.Or(f.Proto, "tcp") || b.ipv6 != strings.Contains(Callee(f), ":") {
		return false
	}
	from, _ := netip.ParseAddr(f.From)
	if to, _ := netip.ParseAddr(Callee(f)); b.within > 0 && !netip.PrefixFrom(from, b.within).Contains(to) {
		return false
	}
	values := []string{f.From, fmt.Sprint(cmp.Or(f.SourcePort, 45678)), Callee(f), f.To[strings.LastIndexByte(f.To, ':')+1:]}
	for i, list := range b.lists {
		n, isNumber := number(values[i])
		has := func(s span) bool {
			inRange := isNumber && s.name == "" && s.low.Cmp(n) <= 0 && n.Cmp(s.high) <= 0
			return s.name == values[i] || inRange
		}
		if len(list) > 0 && !slices.ContainsFunc(list, has) {
			return false
		}
	}
	return true
}

// Corner returns a flow at the edge of the box in each field. With past, a field may lie just outside it, or anywhere within.
func (b Box) Corner(random *rand.Rand, past bool) sim.Flow {
	var values [4]string
	for i, list := range b.lists {
		if len(list) == 0 {
			continue
		}
		s := list[random.IntN(len(list))]
		if values[i] = s.name; s.name == "" {
			values[i] = b.format(s.pick(random, past), i%2 == 1)
		}
	}
	f := sim.Flow{Proto: b.proto, From: values[0], To: values[2]}
	if b.proto != "icmp" {
		if f.To = values[2] + ":" + values[3]; b.ipv6 {
			f.To = "[" + values[2] + "]:" + values[3]
		}
		_, _ = fmt.Sscan(values[1], &f.SourcePort) // it was formatted just now
	}
	return f
}

func (s span) pick(random *rand.Rand, past bool) *big.Int {
	switch choice := random.IntN(7); {
	case past && choice == 0:
		return new(big.Int).Sub(s.low, big.NewInt(1))
	case past && choice == 1:
		return new(big.Int).Add(s.high, big.NewInt(1))
	case past && choice == 2:
		n := new(big.Int).Sub(s.high, s.low)
		return n.Rsh(n.Mul(n, big.NewInt(random.Int64N(1<<40))), 40).Add(n, s.low)
	case random.IntN(2) == 0:
		return s.low
	default:
		return s.high
	}
}

// format keeps a number within its field.
func (b Box) format(n *big.Int, isPort bool) string {
	if isPort {
		return fmt.Sprint(min(max(n.Int64(), 1), 65535))
	}
	bytes := make([]byte, map[bool]int{false: 4, true: 16}[b.ipv6])
	if n.Sign() >= 0 && n.BitLen() <= 8*len(bytes) {
		n.FillBytes(bytes)
	}
	addr, _ := netip.AddrFromSlice(bytes)
	return addr.String()
}

// within returns the boxes of a scope whose ends are one name, address, prefix or range each.
func within(scope sim.Scope) (boxes []Box) {
	for _, proto := range []string{"tcp", "udp", "icmp"} {
		f := sim.Flows{Proto: proto, From: []string{scope.From}, To: []string{scope.To}}
		if proto != "icmp" {
			f.Ports, f.SourcePorts = []string{"1-65535"}, []string{"1-65535"}
		}
		boxes = append(boxes, BoxOf(f))
	}
	return boxes
}

// flows returns some examples of regions, and as many corners and random flows that lie in the scope, each also from its callee
// and from the next address.
func flows(scope sim.Scope, regions []sim.Flows, random *rand.Rand, count int) (all []sim.Flow, err error) {
	whole := within(scope)
	for i := range count {
		f := whole[i%len(whole)].Corner(random, true)
		if len(regions) > 0 && i%4 != 0 {
			region := regions[random.IntN(len(regions))]
			if f = BoxOf(region).Corner(random, true); i%4 == 1 {
				if f, err = sim.ParseFlow(region.Example); err != nil || !BoxOf(region).Holds(f) {
					return nil, errors.Join(fmt.Errorf("the example %q is not in its region", region.Example), err)
				}
			}
		}
		f.In, f.Out, f.Self, f.User = scope.In, scope.Out, scope.Self, scope.User
		toItself, toNeighbour := f, f
		if to, err := netip.ParseAddr(Callee(f)); err == nil && f.In == "" {
			toItself.From, toNeighbour.From = to.String(), to.Next().String()
		}
		if !strings.HasPrefix(Callee(f), "::ffff:") {
			all = append(all, slices.DeleteFunc(slices.Compact([]sim.Flow{f, toItself, toNeighbour}), func(f sim.Flow) bool {
				return !slices.ContainsFunc(whole, func(b Box) bool { return b.Holds(f) })
			})...)
		}
	}
	return all, nil
}

// verdict is "" for a flow that cannot be traced.
func verdict(n *sim.Network, f sim.Flow, assume map[string]string) sim.Verdict {
	r, err := n.Trace(sim.Query{Flow: f, Assume: assume, Brief: true})
	if err != nil {
		return ""
	}
	return r.Verdict
}

// hold checks that each flow lies in as many regions, with the verdicts, as its traces call for. Exceptions come first among them.
func hold(regions []sim.Flows, says []string, probes []sim.Flow, traced func(sim.Flow) string) error {
	boxes := make([]Box, len(regions))
	for i, region := range regions {
		boxes[i] = BoxOf(region)
	}
	for _, f := range probes {
		var found []string
		for i, b := range boxes {
			if b.within > 0 && b.Holds(f) {
				found = says[i : i+1]
				break
			} else if says[i] != "" && b.Holds(f) {
				found = append(found, says[i])
			}
		}
		if got, want := strings.Join(found, " and "), traced(f); got != want {
			return fmt.Errorf("%s: the regions say %q, and its trace %q", f, got, want)
		}
	}
	return nil
}

// ErrIncomplete is wrapped by the error for an answer that has reached a bound.
var ErrIncomplete = errors.New("there is no answer")

// unanswered returns an error if an answer is incomplete for more than its exceptions.
func unanswered(c sim.Coverage, exceptions int) error {
	if c.Incomplete && (exceptions == 0 || len(c.Unfinished) > exceptions) {
		return fmt.Errorf("%w for %v", ErrIncomplete, c.Unfinished)
	}
	return nil
}

// Reach asks what is open in a scope, and checks the answer on about count flows, and on any that are given.
func Reach(n *sim.Network, scope sim.Scope, random *rand.Rand, count int, given ...sim.Flow) error {
	r, err := n.Reach(scope, nil)
	if err != nil {
		return err
	}
	if err := unanswered(r.Coverage, len(r.Exceptions)); err != nil {
		return err
	}
	var regions []sim.Flows
	var says []string
	for _, region := range slices.Concat(r.Exceptions, r.Regions) {
		regions, says = append(regions, region.Flows), append(says, string(region.Verdict))
	}
	probes, err := flows(scope, regions, random, count)
	return errors.Join(err, hold(regions, says, append(probes, given...), func(f sim.Flow) string {
		return string(verdict(n, f, scope.Assume))
	}))
}

// Members checks about count examples and corners of any regions, such as those of the scope that names no end.
func Members(n *sim.Network, regions []sim.Region, random *rand.Rand, count int) error {
	for i := 0; i < count && len(regions) > 0; i++ {
		region := regions[random.IntN(len(regions))]
		f, err := sim.ParseFlow(region.Example)
		if err != nil {
			return err
		}
		if corner := BoxOf(region.Flows).Corner(random, false); i%2 == 1 && corner.From != Callee(corner) {
			corner.In, corner.Out, corner.Self = f.In, f.Out, f.Self
			if owner, isCalled := strings.CutSuffix(f.Self, Callee(f)); isCalled {
				corner.Self = owner + Callee(corner)
			}
			f = corner
		}
		if traced := verdict(n, f, nil); traced != region.Verdict {
			return fmt.Errorf("%s: its region says %q, and its trace %q", f, region.Verdict, traced)
		}
	}
	return nil
}

// Diff checks the answer about a change likewise, and returns it.
func Diff(before, after *sim.Network, scope sim.Scope, random *rand.Rand, count int) (*sim.Diff, error) {
	d, err := before.Diff(after, scope, nil)
	if err != nil {
		return nil, err
	}
	if err := unanswered(d.Coverage, len(d.Exceptions)); err != nil {
		return d, err
	}
	changed := func(was, now sim.Verdict) string {
		if was == now {
			return ""
		}
		return string(was) + " to " + string(now)
	}
	var regions []sim.Flows
	var says []string
	for _, region := range slices.Concat(d.Exceptions, d.Regions) {
		regions, says = append(regions, region.Flows), append(says, changed(region.Before, region.After))
	}
	// A change that was missed lies at an edge of what one of the two states has open.
	for _, n := range []*sim.Network{before, after} {
		r, err := n.Reach(scope, nil)
		if err != nil {
			return nil, err
		}
		for _, region := range r.Regions {
			regions, says = append(regions, region.Flows), append(says, "")
		}
	}
	probes, err := flows(scope, regions, random, count)
	return d, errors.Join(err, hold(regions, says, probes, func(f sim.Flow) string {
		return changed(verdict(before, f, scope.Assume), verdict(after, f, scope.Assume))
	}))
}
