//go:build linux

package main

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/whydrop/whydrop/scenarios"
	"github.com/whydrop/whydrop/sim"
)

// A score is what came of some flows.
type score struct {
	flows, connected int
	grades           map[scenarios.Grade]int
	kernels          map[string]bool
}

// A tally has a score for each kind of network, and for "all".
type tally map[string]*score

func (t *tally) add(kind string, b *scenarios.Bundle, found []scenarios.Disagreement) {
	if *t == nil {
		*t = tally{}
	}
	for _, name := range []string{kind, "all"} {
		s := (*t)[name]
		if s == nil {
			s = &score{grades: map[scenarios.Grade]int{}, kernels: map[string]bool{}}
			(*t)[name] = s
		}
		s.flows += len(b.Flows)
		s.kernels[b.Kernel] = true
		for _, f := range b.Flows {
			if f.Expect == sim.Connected {
				s.connected++
			}
		}
		for _, d := range found {
			s.grades[d.Grade]++
		}
	}
}

func (t *tally) print(out io.Writer, kinds []string) {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "kind\tkernel\tflows\tconnected\tright\t\tmisplaced\thedged\twrong\tfailed")
	for _, kind := range append(slices.Clone(kinds), "all") {
		s := (*t)[kind]
		if s == nil || s.flows == 0 {
			continue
		}
		right, counts := s.flows, ""
		for _, grade := range []scenarios.Grade{scenarios.Misplaced, scenarios.Hedged, scenarios.Wrong, scenarios.Failed} {
			right -= s.grades[grade]
			counts += fmt.Sprint("\t", s.grades[grade])
		}
		fmt.Fprintf(table, "%s\t%s\t%d\t%d\t%d\t%.2f%%%s\n", kind, strings.Join(slices.Sorted(maps.Keys(s.kernels)), ","),
			s.flows, s.connected, right, 100*float64(right)/float64(s.flows), counts)
	}
	_ = table.Flush() // the output is a terminal's
}
