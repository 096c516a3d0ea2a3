package reach

import (
	"errors"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
)

// mostBreaches bounds the flows that are offered as breaking a requirement.
const mostBreaches = 24

// Breaches says which flows of a scope may lack a verdict.
type Breaches struct {
	// Suspects has a flow for each way that they end otherwise, those that surely do first.
	Suspects []api.Flow
	// Others has one flow for each callee and origin that is as expected.
	Others     []api.Flow
	Incomplete bool
}

// Breaches holds every flow of a scope to a verdict, which may be Blocked.
func (n *Network) Breaches(scope api.Scope, expect api.Verdict) (Breaches, error) {
	var found Breaches
	q := newInquiry(scope, nil, n)
	q.atLikelyAddresses = expect != api.Blocked // a rule against addresses that it cannot have breaks nothing
	q.asAnyUser = expect == api.Blocked
	if err := q.layOut(); err != nil {
		return found, err
	}
	var unsure []api.Flow
	for _, c := range q.cells {
		if c.flows = c.Drop(c.flows, q.unreal(c)); c.flows == flowset.None {
			continue
		}
		answered, err := q.survey(q.sides[0], c)
		if errors.Is(err, errTooLarge) {
			found.Incomplete = true
			continue
		} else if err != nil {
			return found, err
		}
		answered.fates = q.real(c, answered.fates)
		w, hasOther := q.writer(c, answered.fates), false
		if answered.fates == flowset.None && expect == api.Connected && c.from.device == "" { // the trace of one says why there is none
			unsure = append(unsure, w.exampleOf(c.flows))
		}
		for _, part := range c.Split(answered.fates) {
			switch f := answered.table.list[part.Label]; {
			case f.unfinished:
				found.Incomplete = true
			case f.known:
			case f.verdict == expect || expect == api.Blocked && !f.mayConnect:
				if !hasOther {
					found.Others, hasOther = append(found.Others, w.exampleOf(part.Flows)), true
				}
			case f.verdict == api.Depends && len(unsure) < mostBreaches:
				unsure = append(unsure, w.exampleOf(part.Flows))
			case f.verdict != api.Depends && len(found.Suspects) < mostBreaches:
				found.Suspects = append(found.Suspects, w.exampleOf(part.Flows))
			}
		}
	}
	found.Suspects = append(found.Suspects, unsure...)
	return found, nil
}
