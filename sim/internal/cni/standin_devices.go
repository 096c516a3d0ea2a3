package cni

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
)

const (
	ipvsDevice  = "kube-ipvs0"
	ipipDevice  = "tunl0"
	calicoVXLAN = "vxlan.calico"
)

// An overlay is the kind of tunnel device that carries pod traffic between nodes. The zero overlay is plain routing.
type overlay struct {
	tool   ToolName
	device string
	kind   model.LinkKind
	vni    uint32
	port   uint16
}

// overlayNamed returns the overlay that a device of this name has by its tool's defaults.
func overlayNamed(device string) overlay {
	switch {
	case numbered(device, "flannel."):
		vni, _ := strconv.ParseUint(strings.TrimPrefix(device, "flannel."), 10, 24)
		return overlay{Flannel, device, model.VXLANLink, uint32(vni), 8472}
	case device == "flannel.ipip":
		return overlay{tool: Flannel, device: device, kind: model.IPIPLink}
	case device == calicoVXLAN:
		return overlay{Calico, device, model.VXLANLink, 4096, 4789}
	case device == ipipDevice:
		return overlay{tool: Calico, device: device, kind: model.IPIPLink}
	}
	return overlay{}
}

// IsOverlay reports whether a name is that of the tunnel by which flannel or Calico joins nodes.
func IsOverlay(device string) bool { return overlayNamed(device).device != "" }

// OverlayKind returns the kind of tunnel that flannel or Calico gives a device of this name, or "".
func OverlayKind(device string) model.LinkKind { return overlayNamed(device).kind }

// shape makes dev the overlay's device. Its local address stays unset, so that the route to each peer chooses it.
func (o overlay) shape(dev *model.Interface) {
	dev.Kind = o.kind
	if o.kind == model.IPIPLink {
		dev.NoARP, dev.LinkType = true, "ipip"
		dev.StandIn = assumed("device:"+o.device, fmt.Sprintf("%s is taken by its name to be an IPIP tunnel, which wraps each packet in IP protocol 4 for the route's gateway.", o.device))
		return
	}
	dev.Tunnel.VNI, dev.Tunnel.Port, dev.Tunnel.NoLearning = o.vni, o.port, true
	dev.StandIn = assumed("device:"+o.device, fmt.Sprintf("%s is taken by its name to be %s's VXLAN tunnel, on UDP port %d between the nodes' own addresses.", o.device, o.tool, o.port))
}

// knowDevices gives the i-th host's interfaces the kinds that their names tell, where `ip -d` did not.
func (d *draft) knowDevices(i int) {
	h := d.Hosts[i]
	var bridges []string
	devices(h, func(name string, at model.Span) {
		if IsPodLink(name) {
			d.turnOn(i, "net.ipv4.conf."+name+".proxy_arp",
				assumed("Calico:proxy-arp", "Calico is taken to have turned on proxy ARP on its cali* interfaces, so that the node answers for a pod's gateway."))
		}
		if BridgeTool(name) != "" {
			bridges = append(bridges, name)
		}
		if dev := h.Interface(name); dev != nil && (dev.Detailed || dev.Kind != "") {
			return
		}
		if o := overlayNamed(name); o.device != "" {
			o.shape(d.edit(i).EnsureInterface(name, at))
		} else if kind := kindByName(h, name); kind != "" {
			dev := d.edit(i).EnsureInterface(name, at)
			dev.Kind = kind
			if kind == model.BridgeLink {
				dev.StandIn = assumed("device:"+name, name+" is taken by its name to be a bridge.")
			}
		}
	})
	if !h.Shown.Has(model.ShownLinks) {
		d.attachVeths(i, bridges)
	}
}

func kindByName(h *model.Host, name string) model.LinkKind {
	switch {
	case BridgeTool(name) != "":
		return model.BridgeLink
	case IsPodLink(name), strings.HasPrefix(name, "veth"):
		return model.VethLink
	case HoldsServiceAddrs(name):
		return model.DummyLink
	}
	// A bridge reaches only what its ports lead to, so one that may hold the uplink is left a plain interface until a port is shown.
	if (hasAnyPrefix(name, "br-", "bridge") || numbered(name, "br") || numbered(name, "vmbr")) &&
		slices.ContainsFunc(h.Interfaces, func(port *model.Interface) bool { return port.Master == name }) {
		return model.BridgeLink
	}
	return ""
}

// attachVeths gives the veths that ifconfig lists without a master to the one container bridge that has a carrier.
func (d *draft) attachVeths(i int, bridges []string) {
	h := d.Hosts[i]
	bridges = slices.DeleteFunc(bridges, func(name string) bool {
		dev := h.Interface(name)
		return dev.Down || dev.NoCarrier || BridgeTool(name) == Libvirt
	})
	if len(bridges) != 1 {
		return
	}
	for _, dev := range h.Interfaces {
		if strings.HasPrefix(dev.Name, "veth") && dev.Master == "" && !dev.Detailed && !slices.ContainsFunc(dev.Addrs, func(a model.Address) bool { return a.Prefix.Addr().Is4() }) {
			port := d.edit(i).Interface(dev.Name)
			port.Master = bridges[0]
			port.StandIn = assumed("device:veth", fmt.Sprintf("The veth interfaces are taken to be ports of %s, the only container bridge in use.", bridges[0]))
		}
	}
}
