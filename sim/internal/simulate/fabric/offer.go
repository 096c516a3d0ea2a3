package fabric

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/simulate/kernel"
	"github.com/whydrop/whydrop/sim/internal/simulate/netfilter"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
)

// Offer hands one packet to an interface of a host, and follows it every way that it can go. Only the outcomes' logs mean anything.
// It has no outcome if there is no such interface.
func (n *Network) Offer(host, device string, p packet.Packet) *Result {
	h := n.host(host)
	if h == nil || h.Interface(device) == nil {
		return &Result{}
	}
	return n.everyWay(func(t *kernel.Trip, _ *wire) { t.Receive(h, h.Interface(device), p) })
}

// CloudStops reports whether a cloud's firewall keeps a packet from a host, however the missing facts go.
func (n *Network) CloudStops(host string, p packet.Packet) bool {
	h, passes := n.host(host), false
	n.everyWay(func(t *kernel.Trip, s *wire) { passes = passes || h == nil || s.cloudPasses(t, h, p, false) })
	return !passes
}

func (n *Network) host(name string) *kernel.Host {
	if i := slices.IndexFunc(n.Wiring.Hosts, func(h *kernel.Host) bool { return h.Name == name }); i >= 0 {
		return n.Wiring.Hosts[i]
	}
	return nil
}

func (n *Network) everyWay(run func(*kernel.Trip, *wire)) *Result {
	ends := &tally{space: choice.NewSpace(nil)}
	ends.space.Explore(choice.Certain(), func(path *choice.Path) {
		s := &wire{Topology: n.Wiring.Start(), world: n.World}
		t := kernel.Trip{Inquiry: &netfilter.Inquiry{}, Wire: s}.Resume(&kernel.Progress{}, path)
		run(t, s)
		ends.add(&t.Progress, path.Weight)
	})
	return ends.result()
}
