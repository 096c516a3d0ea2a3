package sim

import (
	"sync"

	"github.com/whydrop/whydrop/sim/internal/cni"
	"github.com/whydrop/whydrop/sim/internal/fabric"
	"github.com/whydrop/whydrop/sim/internal/findings"
)

// An engine is what a Network works out when it is first traced, and keeps for the next flow.
type engine struct {
	started  sync.Once
	fabric   *fabric.Network // with stand-ins for what was not pasted
	glossary *cni.Glossary
	findings func() []findings.Finding
}

func (n *Network) started() *engine {
	e := &n.engine
	e.started.Do(func() {
		world := cni.StandIn(n.world)
		e.fabric, e.glossary = fabric.New(world), cni.NewGlossary(world)
		e.findings = sync.OnceValue(func() []findings.Finding { return findings.Find(world, e.glossary) })
	})
	return e
}
