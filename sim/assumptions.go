package sim

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/explain"
)

// assumptions lists the defaults that the trace took, the stand-ins that it relied on, and the dumps that the hosts on its path lack.
func (t *telling) assumptions() []Assumption {
	all, machines := []Assumption{}, 0
	for _, a := range t.traced.Assumptions {
		if a.Kind == choice.Machine {
			machines++
			if machines > mostMachines {
				continue
			}
		}
		public := Assumption{Text: explain.Assumption(a), Host: a.Host, Command: explain.Command(a.Question)}
		if len(a.Answers) > 0 {
			public.ID, public.Answer, public.Answers, public.Stated = a.ID(), a.Answer, slices.Clone(a.Answers), a.Stated
		}
		all = append(all, public)
	}
	if machines > mostMachines {
		all = append(all, Assumption{Text: fmt.Sprintf("So are %d more machines with no dump.", machines-mostMachines)})
	}
	for _, source := range t.traced.Sources {
		if !slices.ContainsFunc(all, func(a Assumption) bool { return a.Text == source.Why }) {
			all = append(all, Assumption{Text: source.Why})
		}
	}
	return append(all, t.unpasted()...)
}

// mostMachines is how many machines with no dump get an assumption each.
const mostMachines = 4

func (t *telling) unpasted() []Assumption {
	var all []Assumption
	onPath := t.hostsOnPath()
	for _, h := range t.receipt.Hosts {
		var kinds []string
		commands := map[string]bool{}
		for _, m := range h.Missing {
			kinds, commands[m.Command] = append(kinds, m.What), true
		}
		if len(kinds) > 0 && onPath[h.Name] != nil {
			all = append(all, Assumption{
				Text: h.Name + "'s " + explain.List(kinds, "and") + " were not pasted, and are taken to hold nothing unusual.",
				Host: h.Name, Command: strings.Join(slices.Sorted(maps.Keys(commands)), "; "),
			})
		}
	}
	return all
}
