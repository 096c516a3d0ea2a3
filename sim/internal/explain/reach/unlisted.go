package reach

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
)

// Unlisted knows when a trace takes an end of its flow for a pod or a node that the paste lacks.
//
// That address is then written into stand-ins and their rules, so no set of flows can be carried through them. One flow is surveyed
// for each pair of classes that nothing at all tells apart, and stands for the others.
type Unlisted interface {
	// MayBe says what an address is taken for in some flows. It is a node only where it is called on one of the NodePorts.
	MayBe(netip.Addr) (pod, node bool)
	// NodePorts has them in groups that are completed alike. A sender with no name is any.
	NodePorts(proto, sender string) [][]model.Range
	// With returns the network as it is completed for a flow, or nil if nothing is added.
	With(api.Flow) *Network
}

// mostPairs bounds the pairs of classes that one side is completed for.
const mostPairs = 20_000

// vacancies are the addresses that may be those of unlisted pods, by Src and Dst, and of unlisted nodes.
type vacancies struct {
	pods  [2]flowset.Set
	nodes flowset.Set
}

// classesIn returns the classes of all sides, so that each side takes the same flows to stand for the others.
func (q *inquiry) classesIn(a *fabric.Atlas) [2]flowset.Map {
	classes, ok := q.classes[a.Family]
	if !ok {
		var networks []*fabric.Network
		for _, s := range q.sides {
			networks = append(networks, s.Fabric)
		}
		classes = fabric.Classes(a.Store, q.scope.Assume, networks...)
		q.classes[a.Family] = classes
	}
	return classes
}

func (q *inquiry) vacanciesOf(s *side, a *fabric.Atlas) *vacancies {
	if v := s.vacancies[a.Family]; v != nil {
		return v
	}
	classes, isPod, isNode := q.classesIn(a), map[flowset.Label]bool{}, map[flowset.Label]bool{}
	for _, class := range a.Split(classes[flowset.Dst]) {
		isPod[class.Label], isNode[class.Label] = s.Unlisted.MayBe(a.Pick(class.Flows, fabric.Unusual)[flowset.Dst].Addr(a.Family))
	}
	v := &vacancies{nodes: a.Where(classes[flowset.Dst], func(l flowset.Label) bool { return isNode[l] })}
	for f, labels := range classes {
		v.pods[f] = a.Where(labels, func(l flowset.Label) bool { return isPod[l] })
	}
	s.vacancies[a.Family] = v
	return v
}

// surveyUnlisted returns the fates of the flows for which the network is completed anew, and the rest of the cell.
func (q *inquiry) surveyUnlisted(s *side, c *cell) (found flowset.Map, rest flowset.Set, err error) {
	if rest = c.flows; s.Unlisted == nil {
		return flowset.None, rest, nil
	}
	lacksPod := s.lacksPod(c.from.name) || s.lacksPod(c.to.name)
	if c.from.name != "" && c.to.name != "" && !lacksPod {
		return flowset.None, rest, nil
	}
	v, toNodes := q.vacanciesOf(s, c.Atlas), flowset.None
	var parts []flowset.Set
	for _, ports := range s.Unlisted.NodePorts(c.proto, c.from.name) {
		part := c.Drop(c.Keep(v.nodes, c.Ranges(flowset.DstPort, ports)), c.Or(c.sketched, toNodes))
		parts, toNodes = append(parts, c.Keep(c.flows, part)), c.Or(toNodes, part)
	}
	ofPods := c.Drop(c.Or(v.pods[flowset.Src], v.pods[flowset.Dst]), toNodes)
	if lacksPod {
		ofPods = c.Not(toNodes)
	}
	for _, flows := range append(parts, c.byNamedPort(c.Keep(c.flows, ofPods))...) {
		for _, to := range c.Split(c.Keep(q.classesIn(c.Atlas)[flowset.Dst], flows)) {
			if s.pairs >= mostPairs {
				found, rest = c.Or(found, c.Relabel(c.GiveUp(to.Flows), s.fatesIn(c.Atlas).labelOf)), c.Drop(rest, to.Flows)
				continue
			}
			for _, pair := range c.Split(c.Keep(q.classesIn(c.Atlas)[flowset.Src], to.Flows)) {
				fates, completed, err := q.surveyPair(s, c, pair.Flows)
				if s.pairs++; err != nil {
					return flowset.None, flowset.None, err
				} else if completed {
					found, rest = c.Or(found, fates), c.Drop(rest, pair.Flows)
				}
			}
		}
	}
	return found, rest, nil
}

// lacksPod reports whether a name is that of a pod which only the other side has.
func (s *side) lacksPod(name string) bool {
	if !s.compared || !strings.HasPrefix(name, "pod/") {
		return false
	}
	lacks, ok := s.lacking[name]
	if !ok {
		lacks = !s.Glossary.Knows(name)
		s.lacking[name] = lacks
	}
	return lacks
}

// surveyPair returns the fates of flows whose ends are of one class each, if the network is completed for them.
func (q *inquiry) surveyPair(s *side, c *cell, flows flowset.Set) (fates flowset.Map, completed bool, err error) {
	one := c.apart(cmp.Or(c.Drop(flows, c.sketched), flows))
	src, dst := one[flowset.Src].Addr(c.Family), one[flowset.Dst].Addr(c.Family)
	n := s.Unlisted.With(q.flow(c, src, dst, uint16(one[flowset.DstPort].Lo)))
	if n == nil {
		return flowset.None, false, nil
	}
	ends := c.Keep(c.Exactly(flowset.Src, one[flowset.Src]), c.Exactly(flowset.Dst, one[flowset.Dst]))
	ports := c.Keep(c.Project(flows, flowset.DstPort), c.Project(flows, flowset.SrcPort))
	if fates, err = q.follow(s, n, c, c.Keep(ends, ports)); err != nil {
		return flowset.None, false, err
	}
	standIns, hull := model.MadeUp{}, c.Hull(flows)
	if !hull[flowset.Src][0].Single() {
		standIns[model.Only(src)] = "the sender's address"
	}
	if !hull[flowset.Dst][0].Single() {
		standIns[model.Only(dst)] = "the called address"
	}
	shown := func(l flowset.Label) flowset.Label { return s.fatesIn(c.Atlas).labelIn(n, standIns, l) }
	return c.Relabel(c.Keep(c.Ports(fates, one), flows), shown), true, nil
}

// apart returns one of some flows, from one address to another if it can.
func (c *cell) apart(flows flowset.Set) flowset.Flow {
	one := c.Pick(flows, fabric.Unusual)
	if others := c.Drop(flows, c.Exactly(flowset.Src, one[flowset.Dst])); one[flowset.Src] == one[flowset.Dst] && others != flowset.None {
		return c.Pick(others, one)
	}
	return one
}
