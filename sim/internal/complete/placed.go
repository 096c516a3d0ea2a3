package complete

import (
	"net/netip"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// A plan is all that the completion of hosts for a flow follows from.
type plan struct {
	hints     Hints // zero if the flow's ends play no part
	decisions string
}

// A Placement is the hosts as they were completed for a flow, wired together.
type Placement struct {
	*wiring.Wiring
	// Prefixes returns their KnownPrefixes, less divergences: the link alone decides among addresses that are made up.
	Prefixes func() []netip.Prefix
	// relied are the guesses that any trace through them rests on.
	relied []model.Span
}

// placements are the latest few. A survey asks for each once for every protocol, and for some thousands of times.
type placements struct {
	sync.Mutex
	byPlan map[plan]*Placement
}

const mostPlacements = 256

// of returns the placement of a plan. Build is called if there is none yet.
func (all *placements) of(p plan, build func() ([]*model.Host, []model.Span)) *Placement {
	all.Lock()
	defer all.Unlock()
	if placed := all.byPlan[p]; placed != nil {
		return placed
	}
	if all.byPlan == nil || len(all.byPlan) == mostPlacements {
		all.byPlan = map[plan]*Placement{}
	}
	hosts, relied := build()
	w := wire(hosts)
	all.byPlan[p] = &Placement{w, sync.OnceValue(func() []netip.Prefix { return prefixesOf(w) }), relied}
	return all.byPlan[p]
}
