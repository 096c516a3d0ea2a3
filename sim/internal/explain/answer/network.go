// Package answer holds a network that was read, and makes the public results of the questions put to it.
package answer

import (
	"slices"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/audit"
	"github.com/whydrop/whydrop/sim/internal/explain/findings"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/paste"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/registry"
)

// A Network is the hosts that a paste describes. It is never changed once read, so goroutines may share it.
type Network struct {
	input     api.Input
	found     *paste.Result // before any edit
	world     *model.World
	unknown   []dump.Unknown // of the edits
	receipt   api.Receipt
	originals originals
	// logged returns the network that the logs and captures are of, if this is a later one and there are any.
	logged func() *Network
	engine engine
}

// World returns the hosts as they were read.
func (n *Network) World() *model.World { return n.world }

// Receipt says what was read.
func (n *Network) Receipt() api.Receipt { return n.receipt }

// Input returns what the network was read from, with any edits applied since.
func (n *Network) Input() api.Input { return cloneInput(n.input) }

func cloneInput(in api.Input) api.Input {
	in.Files, in.Attributions, in.Switches = slices.Clone(in.Files), slices.Clone(in.Attributions), slices.Clone(in.Switches)
	in.LineEdits, in.Edits = slices.Clone(in.LineEdits), slices.Clone(in.Edits)
	return in
}

// An engine is what a Network works out when it is first traced, and keeps for the next flow.
type engine struct {
	started  sync.Once
	fabric   *fabric.Network // with stand-ins for what was not pasted
	glossary *tool.Glossary
	findings func() []audit.Finding
}

func (n *Network) started() *engine {
	e := &n.engine
	e.started.Do(func() {
		e.fabric, e.glossary = registry.Tools.Complete(n.world)
		e.findings = sync.OnceValue(func() []audit.Finding { return findings.Find(e.fabric, e.glossary) })
	})
	return e
}
