// Package complete is the stage between reading and tracing: it fills out a paste to whole hosts on a whole network.
//
//	stand-ins of tools -> what each host's dumps imply -> wiring -> settings    once for a paste
//	hosts without addresses or routes -> the sender's place                     once for a flow
//
// Each fact that it adds on a guess has a span with that model.Guess, so a trace that touches the fact lists it.
package complete

import (
	"net/netip"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/implied"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/kernel"
)

// A Network is a paste's hosts, completed and wired together. It never changes, so traces may share it.
type Network struct {
	World *model.World
	// Hosts are the world's, with what their dumps imply filled in. Steps refer to copies of these.
	Hosts []*model.Host
	// Wiring leaves out what depends on the flow.
	Wiring *wiring.Wiring

	leases     []lease
	placements placements
	clues      sync.Map // by cluesKey
}

// World completes a world, as far as that can be done without knowing the flow.
func World(w *model.World) *Network {
	n := &Network{World: w}
	for _, h := range w.Hosts {
		h = implied.Host(h)
		guessPolicyRules(h, model.IPv4)
		guessPolicyRules(h, model.IPv6)
		findUnsimulated(h)
		n.Hosts = append(n.Hosts, h)
	}
	n.Wiring, n.leases = wire(n.Hosts), n.findLeases()
	return n
}

func wire(hosts []*model.Host) *wiring.Wiring {
	w := wiring.New(hosts)
	for _, h := range w.Hosts {
		guessSettings(h.Host, w.IsGateway(h))
	}
	return w
}

// Host returns the named one of Hosts, or nil.
func (n *Network) Host(name string) *model.Host { return (&model.World{Hosts: n.Hosts}).Host(name) }

// Owners returns the hosts that take packets for an address as their own.
func (n *Network) Owners(addr netip.Addr) []*model.Host {
	var hosts []*model.Host
	for _, h := range n.Wiring.Owners(addr) {
		hosts = append(hosts, h.Host)
	}
	return hosts
}

// ForFlow completes the network for one flow, and returns it with the flow's sender. The placement is nil if there was nothing to add.
// Its error is a *wiring.Error.
func (n *Network) ForFlow(p *choice.Path, hints Hints) (*wiring.Topology, *Placement, *kernel.Host, error) {
	w, placed := n.Wiring, n.place(p, hints)
	if placed != nil {
		w = placed.Wiring
		for _, at := range placed.relied {
			p.Rely(at)
		}
	}
	n.doubtLeases(p, hints)
	topology, ends := w.Start(), wiring.Ends{Sender: hints.Sender, From: hints.From, To: hints.To, In: hints.In, Owner: hints.Owner}
	if hints.Out == "" {
		ends.To = topology.Called(p, ends)
	}
	topology.To = ends.To
	sender, err := topology.FindSender(p, ends)
	return topology, placed, sender, err
}
