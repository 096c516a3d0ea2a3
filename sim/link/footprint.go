package link

import (
	"slices"

	"github.com/whydrop/whydrop/sim"
)

// A footprint is what the diagnosis touches.
type footprint struct {
	lines      map[lineID]bool
	hosts      map[string]bool
	interfaces map[onHost]bool
	// chains are those that a step names or a matching rule jumps to. In one that stops a packet every rule is kept,
	// since a fix may count them.
	chains, stopChains map[onHost]bool
}

// onHost is the name of something on a host.
type onHost struct{ host, name string }

func (w *witness) footprint(d *draft) footprint {
	f := footprint{map[lineID]bool{}, map[string]bool{}, map[onHost]bool{}, map[onHost]bool{}, map[onHost]bool{}}
	for _, at := range d.places() {
		f.lines[d.id(*at)] = true
	}
	for _, e := range d.Input.Edits {
		f.hosts[e.Host] = true
	}
	for _, fix := range w.full.Fixes[:min(1, len(w.full.Fixes))] {
		for _, e := range fix.Edits {
			f.hosts[e.Host] = true
		}
	}
	for _, r := range append(slices.Clone(w.results), w.full, w.mended) {
		if r == nil {
			continue
		}
		f.addOutcomes(d, r.Outcomes)
		for _, q := range r.Questions {
			f.lines[d.id(q.Place)] = true
		}
		for _, c := range r.Caveats {
			f.lines[d.id(c.Place)] = true
		}
		for _, finding := range r.Findings {
			if finding.OnPath {
				f.lines[d.id(finding.Place)], f.hosts[finding.Host] = true, true
			}
		}
	}
	return f
}

func (f footprint) addOutcomes(d *draft, outcomes []sim.Outcome) {
	for _, o := range outcomes {
		for _, s := range o.Steps {
			f.lines[d.id(s.Place)], f.hosts[s.Host] = true, true
			f.interfaces[onHost{s.Host, s.In}], f.interfaces[onHost{s.Host, s.Out}] = true, true
			f.chains[onHost{s.Host, s.Chain}] = true
		}
		for _, s := range o.Stops {
			f.lines[d.id(s.Place)], f.hosts[s.Host] = true, true
			if s.Step >= 0 && s.Step < len(o.Steps) {
				f.stopChains[onHost{s.Host, o.Steps[s.Step].Chain}] = true
			}
		}
		for _, miss := range o.NearMisses {
			f.lines[d.id(miss.Place)] = true
		}
		if o.Behind != nil {
			f.lines[d.id(o.Behind.Place)], f.hosts[o.Behind.Host] = true, true
		}
		if o.Onward != nil {
			f.addOutcomes(d, o.Onward.Outcomes)
		}
	}
}
