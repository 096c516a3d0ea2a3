// Package fabric carries the packets of an exchange between hosts: over links, gateways with no dump and cloud firewalls.
package fabric

import (
	"net/netip"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// A Network is a completed world that flows can be traced through.
type Network struct {
	*complete.Network
	knownPrefixes func() []netip.Prefix
}

// New completes a world.
func New(w *model.World) *Network {
	completed := complete.World(w)
	return &Network{completed, sync.OnceValue(completed.KnownPrefixes)}
}

// A wire is the kernel.Wire of one trace.
type wire struct {
	*wiring.Topology
	placed *complete.Placement
	world  *model.World
}
