package engine

import (
	"fmt"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/link"
	"github.com/whydrop/whydrop/sim/pcap"
	"github.com/whydrop/whydrop/sim/report"
	"github.com/whydrop/whydrop/wasm/internal/work"
)

// An Export is a form in which to take work or its result away.
type Export struct {
	Format Format `json:"format"`
	// Outcome is the index of the one to capture.
	Outcome int `json:"outcome,omitempty"`
}

// A Format is a kind of Export.
type Format string

// The formats.
const (
	FormatMarkdown Format = "markdown" // the result, for a ticket
	FormatCapture  Format = "capture"  // an outcome's packets
	FormatBundle   Format = "bundle"   // all of the work
	FormatCommands Format = "commands" // the what-if changes
	FormatDiff     Format = "diff"     // the edited lines
)

func (e *Engine) export(w work.Work, x Export) ([]byte, error) {
	switch x.Format {
	case FormatBundle:
		return []byte(w.Bundle().Format()), nil
	case FormatDiff:
		return []byte(report.Diff(w.Input())), nil
	}
	n, err := e.networks.of(w)
	if err != nil {
		return nil, err
	}
	if x.Format == FormatCommands {
		return []byte(report.Commands(n.Network)), nil
	}
	r, err := n.Trace(query(w))
	if err != nil {
		return nil, err
	}
	if x.Format == FormatMarkdown {
		return []byte(report.Markdown(r)), nil
	}
	all := Branches(r)
	if x.Outcome < 0 || x.Outcome >= len(all) {
		return nil, fmt.Errorf("there is no outcome %d", x.Outcome+1)
	}
	return pcap.Capture(*all[x.Outcome].Outcome)
}

// A Branch is an outcome. Via is set if it is one of the connection that a proxy makes for the flow.
type Branch struct {
	*sim.Outcome
	Via *sim.Onward
}

// Branches returns a result's outcomes, and after them those of their onward connections.
func Branches(r *sim.Result) (all []Branch) {
	if r == nil {
		return nil
	}
	for i := range r.Outcomes {
		all = append(all, Branch{Outcome: &r.Outcomes[i]})
	}
	for _, o := range r.Outcomes {
		for i := 0; o.Onward != nil && i < len(o.Onward.Outcomes); i++ {
			all = append(all, Branch{&o.Onward.Outcomes[i], o.Onward})
		}
	}
	return all
}

// Share says how to make a permalink.
type Share struct {
	Options  link.Options    `json:"options"`
	Selected *link.Selection `json:"selected,omitempty"`
}

// Shared is a permalink, and what it reveals.
type Shared struct {
	// Fragment is empty if the diagnosis is too long for a link. Bundle then holds it as a file.
	Fragment  string   `json:"fragment"`
	Bundle    []byte   `json:"bundle,omitempty"`
	Reveals   []string `json:"reveals"`
	Withholds []string `json:"withholds"`
	// Preview is the start of the texts that a reader gets.
	Preview string `json:"preview"`
}

func share(w work.Work, s Share) (*Shared, error) {
	made, err := link.Make(link.Diagnosis{Input: w.Input(), Query: w.Query, Flows: w.Flows, Selected: s.Selected}, s.Options)
	if err != nil {
		return nil, err
	}
	shared := &Shared{Fragment: made.Fragment, Reveals: made.Reveals, Withholds: made.Withholds, Preview: preview(made.Diagnosis.Input.Files)}
	if made.Fragment == "" {
		shared.Bundle = []byte(work.FromLink(&made.Diagnosis).Bundle().Format())
	}
	return shared, nil
}

func preview(files []sim.File) (shown string) {
	const longest = 40_000
	for _, f := range files {
		if shown += "==> " + f.Name + " <==\n" + f.Text[:min(len(f.Text), longest)] + "\n"; len(shown) > longest {
			return shown[:longest] + "…"
		}
	}
	return shown
}
