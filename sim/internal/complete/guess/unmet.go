package guess

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// Unmet lists the pasted rules that are taken to have no say, although the user most likely pasted them for the flow of these steps.
func Unmet(hosts []*model.Host, f model.Family, steps []*trace.Step) (all []model.Guess) {
	doubt := func(clause string) { all = append(all, model.Guess{Doubt: clause}) }
	passed, met, runs := map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, s := range steps {
		passed[s.Host.Name], runs[s.Host.Within] = !s.Host.Undumped, true
		if s.Table != nil {
			met[s.Host.Name], met[s.Host.Name+" "+s.Table.Name] = true, true
		}
	}
	var bypassed, unplaced []string
	onPath := false
	for _, h := range hosts {
		onPath = onPath || passed[h.Name] || slices.ContainsFunc(steps, func(s *trace.Step) bool { return s.DeadLink(h) != nil })
		tables := slices.DeleteFunc(slices.Clone(h.Tables), func(table *model.Table) bool {
			return met[h.Name+" "+table.Name] || !couldStop(table, f)
		})
		switch {
		case len(tables) == 0, runs[h.Name]: // containers on one bridge are meant to pass their host's rules by
		case !passed[h.Name] && complete.Addressless(h, f):
			unplaced = append(unplaced, h.Name)
		case passed[h.Name] && !met[h.Name]:
			bypassed = append(bypassed, h.Name)
		case passed[h.Name]:
			for _, table := range tables {
				if !isHooked(table) {
					doubt("no hook leads to the rules of " + h.Name + "'s table " + table.Name + " (" + table.At.String() + ")")
				}
			}
		}
	}
	if !onPath {
		return []model.Guess{{Doubt: "the flow passes none of the pasted hosts"}}
	}
	if len(bypassed) > 0 {
		doubt("the flow meets none of the rules pasted for " + prose.Few(bypassed, "and"))
	}
	if len(unplaced) > 0 {
		doubt("the rules of " + prose.Few(unplaced, "and") + " were never met, as no address shows where they are")
	}
	return all
}

// couldStop reports whether a table was pasted, is for the flow's family, and has a rule that drops or rejects.
func couldStop(table *model.Table, f model.Family) bool {
	// A summary such as ufw's shows what is allowed, and implies the policy.
	showsRules := slices.ContainsFunc(table.Chains, func(c *model.Chain) bool {
		return slices.ContainsFunc(c.Rules, func(r model.Rule) bool { return r.At.Given() })
	})
	return table.Sees(f) && table.Witnessed == nil && slices.ContainsFunc(table.Chains, func(c *model.Chain) bool {
		dropsByPolicy := c.Base != nil && c.Base.Policy == model.Drop &&
			(c.Base.PolicyAt.Given() || showsRules && c.Base.Hook == model.Input)
		return dropsByPolicy || slices.ContainsFunc(c.Rules, func(r model.Rule) bool { return r.At.Given() && summary.Of(&r).Stops() })
	})
}

func isHooked(t *model.Table) bool {
	return !t.Dormant && slices.ContainsFunc(t.Chains, func(c *model.Chain) bool { return c.Base != nil })
}
