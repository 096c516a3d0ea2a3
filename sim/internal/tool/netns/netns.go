// Package netns knows the namespaces that a script makes with `ip netns`.
package netns

import (
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/iproute"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// Tool is ip netns.
var Tool = &tool.Tool{Name: "ip netns", StandIn: standIn, Guesses: guesses}

// standIn gives the machine its way to the outside, which such a script takes for granted.
func standIn(d *tool.Draft) {
	runs := map[string]bool{}
	for _, h := range d.Given.Hosts {
		runs[h.Within] = true
	}
	for i, h := range d.Given.Hosts {
		if runs[h.Name] && h.Within == "" {
			d.GiveUplink(i, model.Address{})
		}
	}
}

// guesses points a failed flow to the deletion of a namespace, as a script may end by cleaning up after the flow was tried.
func guesses(t tool.Traced) []model.Guess {
	for _, h := range t.Glossary.World.Hosts {
		if at := iproute.Deleted(h); at.Origin() == model.Pasted && t.Result.Verdict != trace.Connected {
			return []model.Guess{{Doubt: "the flow may have been tried before " + h.Name + " was deleted" + tool.Cite(at)}}
		}
	}
	return nil
}
