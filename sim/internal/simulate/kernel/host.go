// Package kernel is one host's packet path: hooks in order, routing, bridges, neighbours, tunnels, IPVS and sockets.
//
// A packet is followed by plain calls, as the kernel follows it over a veth. What lies between hosts is the Wire's business.
package kernel

import (
	"net/netip"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/netfilter"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
)

// A Host is a host ready to take packets. It never changes, so traces may share it; what they do to it is kept in a Progress.
type Host struct {
	*model.Host
	Router *route.Router

	hooks  hookTable
	sets   netfilter.SetIndex
	below  map[string][]*model.Interface // a bridge's ports and a bond's slaves
	vlans  map[vlanID]*model.Interface
	pasted netfilter.PastedConnections
}

type vlanID struct {
	parent string
	id     uint16
}

// bareHooks are those of every machine with no dump.
var bareHooks = sync.OnceValue(func() hookTable { return hooksOf(&model.Host{}) })

// NewHost prepares a host that package complete has completed.
func NewHost(m *model.Host) *Host {
	h := &Host{
		Host: m, Router: route.New(m), hooks: bareHooks(), pasted: netfilter.IndexConnections(m.Connections),
		below: map[string][]*model.Interface{}, vlans: map[vlanID]*model.Interface{},
	}
	if !m.Undumped {
		h.hooks = hooksOf(m)
	}
	for _, dev := range m.Interfaces {
		if dev.Master != "" {
			h.below[dev.Master] = append(h.below[dev.Master], dev)
		}
		if dev.Kind == model.VLANLink {
			h.vlans[vlanID{dev.Parent, dev.VLAN}] = dev
		}
	}
	return h
}

// Ports returns a bridge's ports or a bond's slaves.
func (h *Host) Ports(master *model.Interface) []*model.Interface { return h.below[master.Name] }

// BridgeOf returns the bridge that dev is a port of, or nil.
func (h *Host) BridgeOf(dev *model.Interface) *model.Interface {
	if master := h.Interface(dev.Master); master != nil && master.Kind == model.BridgeLink {
		return master
	}
	return nil
}

// A Wire is everything between hosts.
type Wire interface {
	// Transmit takes a frame that leaves by dev to whoever hears it, and reports whether anyone does.
	Transmit(t *Trip, h *Host, dev *model.Interface, p packet.Packet) bool
	// Forward routes a packet for an undumped machine: its own, or one that it was handed.
	Forward(t *Trip, machine *Host, p packet.Packet)
	// Unwrap takes a tunnel's packet that has reached an undumped machine. Of a handshake it notes only where it came from.
	Unwrap(t *Trip, machine *Host, outer packet.Packet)
	// KeepAlive lets the dumped device that is dev's peer call dev, if it does so unasked.
	KeepAlive(t *Trip, dev *model.Interface, peer *model.Peer)
	// Lower returns the interface that carries the frames of a VLAN or a bond, or nil if the wire takes them directly.
	Lower(dev *model.Interface) *model.Interface
	// FarEnd returns the VXLAN device that has a next hop, and its outer address, for a tunnel whose tables were not pasted.
	FarEnd(dev *model.Interface, hop netip.Addr) (far *model.Interface, remote netip.Addr)
}
