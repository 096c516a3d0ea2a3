package reach

import (
	"errors"
	"maps"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
)

var errTooLarge = errors.New("the sets of flows have outgrown their bound")

// survey returns a cell's flows with their fates on one side.
func (q *inquiry) survey(s *side, c *cell) (chart, error) {
	if c.tie == 0 && !c.byHash {
		q.watch(q.surveyor(s, s.Network, c))
	}
	table := s.fatesIn(c.Atlas)
	found, rest, err := q.surveyUnlisted(s, c)
	if err != nil {
		return chart{}, err
	}
	for _, flows := range c.byNamedPort(rest) {
		fates, err := q.follow(s, s.Network, c, flows)
		if err != nil {
			return chart{}, err
		}
		found = c.Or(found, c.Relabel(fates, table.labelOf))
	}
	if c.Full() {
		return chart{}, errTooLarge
	}
	if s.HasNoDump {
		return q.onlyWitnessed(s, chart{c, found, table}), nil
	}
	return chart{c, found, table}, nil
}

// byNamedPort divides flows so that the callee's name leads to one place in each part.
func (c *cell) byNamedPort(flows flowset.Set) []flowset.Set {
	parts := []flowset.Set{flows}
	if c.proto == ping {
		return parts
	}
	for _, r := range c.to.namedPorts {
		ports := c.Range(flowset.DstPort, r)
		for i, part := range parts {
			if inside := c.Keep(part, ports); inside != flowset.None && inside != part {
				parts[i] = c.Drop(part, ports)
				parts = append(parts, inside)
			}
		}
	}
	return parts
}

// follow surveys some of a cell's flows in a side's network, or in one that was completed for them. Its labels are the atlas's.
func (q *inquiry) follow(s *side, n *Network, c *cell, flows flowset.Set) (flowset.Map, error) {
	if n.Evidence != nil {
		return q.surveySighted(s, n, c, flows)
	}
	return q.surveyBy(s, n, c, flows, n.Resolve)
}

type resolver func(f api.Flow, assume map[string]string) (fabric.Flow, error)

func (q *inquiry) surveyBy(s *side, n *Network, c *cell, flows flowset.Set, resolve resolver) (flowset.Map, error) {
	surveyor := q.surveyor(s, n, c)
	surveyor.AsNear, surveyor.ByHash = c.tie == toNeighbour, c.byHash
	found, err := surveyor.Survey(flows, c.proto != ping, func(src, dst netip.Addr, port uint16) (fabric.Flow, bool) {
		flow, err := resolve(q.flow(c, src, dst, port), q.scope.Assume)
		return flow, err == nil && len(n.Fabric.Hosts) > 0
	})
	if err != nil {
		return flowset.None, n.Refusal(err)
	}
	c.hairpins = slices.Concat(c.hairpins, surveyor.Hairpins)
	return found, nil
}

type surveyorKey struct {
	network *Network
	family  model.Family
}

func (q *inquiry) surveyor(s *side, n *Network, c *cell) *fabric.Surveyor {
	key := surveyorKey{n, c.Family}
	if s.surveyors[key] == nil {
		self, _ := n.Address(q.scope.Self[strings.IndexByte(q.scope.Self, '=')+1:])
		s.surveyors[key] = n.Fabric.Surveyor(c.Atlas, n.inPastesTerms(q.scope.Assume), self)
		s.surveyors[key].Limit = s.limit
	}
	return s.surveyors[key]
}

// inPastesTerms returns the user's answers as a trace is given them.
func (n *Network) inPastesTerms(assume map[string]string) map[string]string {
	all := maps.Clone(assume)
	if flow, err := n.Resolve(api.Flow{From: "192.0.2.1", To: "192.0.2.2", Proto: "icmp"}, assume); err == nil && all != nil {
		maps.Copy(all, flow.Assume)
	}
	return all
}

// stepsPerCell is how finely progress within one cell is told.
const stepsPerCell = 100

// watch tells of the progress of the next cell.
func (q *inquiry) watch(surveyor *fabric.Surveyor) {
	if q.progress == nil {
		return
	}
	total, done, traces := stepsPerCell*len(q.cells)*len(q.sides), stepsPerCell*q.done, 0
	q.done++
	q.progress(min(done, total), total)
	surveyor.Progress = func(_, left int) {
		if traces++; traces%64 == 0 {
			q.progress(min(done+stepsPerCell*traces/(traces+left+1), total), total)
		}
	}
}
