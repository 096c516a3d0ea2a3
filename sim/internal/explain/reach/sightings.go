package reach

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// Evidence is what a paste's logs and captures tell the trace of a flow that they show. Each method is Resolve with more.
type Evidence interface {
	// Directed has the interfaces that they name.
	Directed(f api.Flow, assume map[string]string) (fabric.Flow, error)
	// Settled also has the answers without which they could not have been made.
	Settled(f api.Flow, assume map[string]string) (fabric.Flow, error)
}

// surveySighted is surveyBy, with what logs and captures tell of the flows that they show.
// Flows go together if the same is seen of each, so a long log takes few traces.
func (q *inquiry) surveySighted(s *side, n *Network, c *cell, flows flowset.Set) (flowset.Map, error) {
	sighted, surveyor, seen := s.sightingsIn(c.Atlas), q.surveyor(s, n, c), flowset.None
	surveyor.Watch = func(view fabric.View, flows flowset.Set) {
		seen = c.Combine(sighted.refine, seen, c.Keep(sighted.shown(view, c.proto), flows))
	}
	found, err := q.surveyBy(s, n, c, flows, n.Resolve)
	surveyor.Watch = nil
	again := func(parts flowset.Map, resolve resolver) {
		for _, part := range c.Split(parts) {
			if err != nil {
				return
			}
			var fates flowset.Map
			fates, err = q.surveyBy(s, n, c, part.Flows, func(f api.Flow, assume map[string]string) (fabric.Flow, error) {
				if c.proto != ping {
					f.SourcePort = int(c.Pick(part.Flows, fabric.Unusual)[flowset.SrcPort].Lo)
				}
				return resolve(f, assume)
			})
			found = c.Or(fates, found)
		}
	}
	again(c.Keep(seen, found), n.Evidence.Directed)
	open := c.Keep(seen, c.Where(found, func(l flowset.Label) bool { return c.Verdict(l) == trace.Depends }))
	again(c.Combine(sighted.refine, open, c.Keep(found, open)), n.Evidence.Settled)
	return found, err
}

// sightings label the flows of one family by all that is seen of them.
type sightings struct {
	*flowset.Store
	all []model.Sighting
	// refine gives each pair of labels one of its own.
	refine *flowset.Op
	kinds  map[sightingKind]flowset.Label
	maps   map[viewKey]flowset.Map
}

// A sightingKind is a sighting without its place and its ends, in a view.
type sightingKind struct {
	model.Sighting
	view fabric.View
}

type viewKey struct {
	fabric.View
	proto string
}

func (s *side) sightingsIn(a *fabric.Atlas) *sightings {
	if s.sightings[a.Family] == nil {
		isOfOtherFamily := func(seen model.Sighting) bool {
			return slices.ContainsFunc([]netip.Addr{seen.Client.Addr(), seen.Server.Addr()}, func(addr netip.Addr) bool {
				return addr.IsValid() && model.FamilyOf(addr) != a.Family
			})
		}
		pairs := map[[2]flowset.Label]flowset.Label{}
		s.sightings[a.Family] = &sightings{
			Store: a.Store, all: slices.DeleteFunc(slices.Clone(s.Fabric.World.Sightings), isOfOtherFamily),
			kinds: map[sightingKind]flowset.Label{}, maps: map[viewKey]flowset.Map{},
			refine: a.Union(func(x, y flowset.Label) flowset.Label {
				if pairs[[2]flowset.Label{x, y}] == 0 { // from the top, as kinds and fates count from the bottom
					pairs[[2]flowset.Label{x, y}] = flowset.MaxLabel - flowset.Label(len(pairs))
				}
				return pairs[[2]flowset.Label{x, y}]
			}),
		}
	}
	return s.sightings[a.Family]
}

// shown returns the map of the flows that are seen in a view.
func (s *sightings) shown(view fabric.View, proto string) flowset.Map {
	m, ok := s.maps[viewKey{view, proto}]
	if ok {
		return m
	}
	var sum flowset.Sum
	for _, seen := range s.all {
		if seen.Proto != 0 && seen.Proto.String() != proto {
			continue
		}
		flows := view.Showing(s.Store, seen.Client.Addr(), seen.Server)
		if flows == flowset.None {
			continue
		}
		seen.At, seen.Client, seen.Server = model.Span{}, netip.AddrPort{}, netip.AddrPort{}
		kind := sightingKind{seen, view}
		s.kinds[kind] = cmp.Or(s.kinds[kind], flowset.Label(len(s.kinds)+1))
		s.Add(&sum, s.refine, s.Keep(flowset.Everywhere(s.kinds[kind]), flows))
	}
	s.maps[viewKey{view, proto}] = s.Total(&sum, s.refine)
	return s.maps[viewKey{view, proto}]
}

// onlyWitnessed returns a chart of a paste that has no dump. Logs can show that a flow is blocked, but not that it connects:
// a trace refuses the others, unless a symptom of theirs was seen.
func (q *inquiry) onlyWitnessed(s *side, c chart) chart {
	c.fates = c.Drop(c.fates, c.where(connects))
	for _, part := range c.Split(c.Drop(c.Keep(s.sightingsIn(c.Atlas).shown(fabric.AsSent, c.proto), c.flows), c.fates)) {
		example := q.writer(c.cell, part.Flows).exampleOf(part.Flows)
		if r, err := s.Trace(api.Query{Flow: example, Assume: q.scope.Assume, Brief: true}); err == nil {
			c.fates = c.Or(c.fates, c.Keep(flowset.Everywhere(c.table.add(fate{verdict: r.Verdict})), part.Flows))
		}
	}
	return c
}
