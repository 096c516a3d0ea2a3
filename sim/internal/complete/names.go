package complete

import (
	"iter"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
)

// InterfaceNames returns a host's interfaces, or if the paste shows none, those that its rules name.
func InterfaceNames(h *model.Host) []string {
	var names []string
	for _, dev := range h.Interfaces {
		if dev.Name != route.Loopback {
			names = append(names, dev.Name)
		}
	}
	if len(names) == 0 {
		return append(findClues(h, model.IPv4).names, findClues(h, model.IPv6).names...)
	}
	return names
}

// UplinkByRules returns the interface on which a host masquerades, or "". The host may be nil.
func (n *Network) UplinkByRules(h *model.Host) string {
	if h == nil {
		return ""
	}
	return n.cluesOf(h, model.IPv4).uplink.device
}

// InterfacesByRules yields the interfaces that the rules of a host name, each with the subnets that they put behind it.
// The uplink comes first. The host may be nil.
func (n *Network) InterfacesByRules(h *model.Host, f model.Family) iter.Seq2[string, []netip.Prefix] {
	return func(yield func(string, []netip.Prefix) bool) {
		if h == nil {
			return
		}
		c := n.cluesOf(h, f)
		names := slices.Clone(c.names)
		if i := slices.Index(names, c.uplink.device); i > 0 {
			names = slices.Insert(slices.Delete(names, i, i+1), 0, c.uplink.device)
		}
		for _, name := range names {
			var behind []netip.Prefix
			for _, s := range c.subnets {
				if s.device == name {
					behind = append(behind, s.prefix)
				}
			}
			if !yield(name, behind) {
				return
			}
		}
	}
}
