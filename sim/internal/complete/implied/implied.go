// Package implied fills in what follows from the rest of a host's dumps: interfaces and their kinds, addresses and the kernel's routes.
package implied

import (
	"cmp"
	"hash/crc32"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
)

// Host returns a copy of a host with the interfaces, addresses and routes that its dumps imply.
func Host(pasted *model.Host) *model.Host {
	h := pasted.Clone()
	addLoopback(h)
	RouteDevices(h)
	for _, dev := range h.Interfaces {
		if dev.Master != "" {
			h.EnsureInterface(dev.Master, dev.At)
		}
	}
	breakCircles(h)
	addRouteSources(h)
	for _, dev := range h.Interfaces {
		Interface(h, dev)
	}
	for _, f := range [...]model.Family{model.IPv4, model.IPv6} {
		addKernelRoutes(h, f)
		if h.Shown.Has(model.ShownGateways4.Of(f)) && !slices.ContainsFunc(h.Interfaces, needsNoGateway) {
			h.Shown |= model.ShownDefault4.Of(f)
		}
	}
	findDevices(h)
	return h
}

func needsNoGateway(dev *model.Interface) bool {
	return !dev.Down && (dev.PointToPoint || dev.NoARP && dev.Kind != model.DummyLink)
}

// RouteDevices adds the interfaces that only routes name, in their order.
func RouteDevices(h *model.Host) {
	for _, r := range h.Routes {
		for _, hop := range r.NextHops {
			if hop.Device != "" && h.Interface(hop.Device) == nil {
				h.EnsureInterface(hop.Device, r.At).NoCarrier = hop.LinkDown
			}
		}
	}
}

// breakCircles frees the interfaces that are, through their masters, ports of themselves.
// The kernel allows none, but a paste may be garbled.
func breakCircles(h *model.Host) {
	reachedFrom := map[*model.Interface]*model.Interface{}
	for _, first := range h.Interfaces {
		dev := first
		for dev.Master != "" && reachedFrom[dev] == nil {
			reachedFrom[dev] = first
			dev = h.Interface(dev.Master)
		}
		// A walk that comes back to its own trail has entered a circle.
		for reachedFrom[dev] == first && dev.Master != "" {
			master := h.Interface(dev.Master)
			dev.Master = ""
			dev = master
		}
	}
}

func addLoopback(h *model.Host) {
	lo := h.EnsureInterface(route.Loopback, model.Span{})
	lo.LinkType, lo.MTU = "loopback", cmp.Or(lo.MTU, 65536)
	if lo.Down && h.Within != "" { // it gets its addresses when it first comes up
		return
	}
	for _, p := range []netip.Prefix{netip.MustParsePrefix("127.0.0.1/8"), model.Only(netip.IPv6Loopback())} {
		if !lo.Has(p.Addr()) && !h.Shown.Has(model.ShownAddrs4.Of(model.FamilyOf(p.Addr()))) {
			lo.Addrs = append(lo.Addrs, model.Address{Prefix: p})
		}
	}
}

// addRouteSources gives the host the addresses that its routes name as sources or as local.
func addRouteSources(h *model.Host) {
	var known map[netip.Addr]bool
	// Connected routes go first, as they give the subnet and the interface too.
	for _, connected := range []bool{true, false} {
		for _, r := range h.Routes {
			addr := ownAddress(r)
			if !addr.IsValid() || len(r.NextHops) == 0 || h.Shown.Has(model.ShownAddrs4.Of(model.FamilyOf(addr))) {
				continue
			}
			if connected != (r.Type == model.Unicast && !r.NextHops[0].Via.IsValid() && r.Dst.Contains(addr)) {
				continue
			}
			if known == nil {
				known = ownAddresses(h)
			}
			if dev := h.Interface(r.NextHops[0].Device); !known[addr] && dev != nil {
				a := model.Address{At: r.At, Prefix: model.Only(addr), NoPrefixRoute: true}
				if connected {
					a.Prefix = netip.PrefixFrom(addr, r.Dst.Bits())
				}
				dev.Addrs, known[addr] = append(dev.Addrs, a), true
			}
		}
	}
}

func ownAddress(r *model.Route) netip.Addr {
	if r.Type == model.Local && r.Dst.IsSingleIP() {
		return r.Dst.Addr()
	}
	return r.Src
}

func ownAddresses(h *model.Host) map[netip.Addr]bool {
	own := map[netip.Addr]bool{}
	for _, dev := range h.Interfaces {
		for _, a := range dev.Addrs {
			own[a.Prefix.Addr()] = true
		}
	}
	return own
}

// Interface gives an interface the kind, MTU and link address that the paste does not show.
func Interface(h *model.Host, dev *model.Interface) {
	if dev.Kind == "" && !dev.Detailed && dev.Candidates == nil {
		guessKind(h, dev)
	}
	switch dev.Kind {
	case model.IPIPLink, model.WireGuardLink:
		dev.NoARP = true
	case model.VXLANLink:
		dev.MTU = cmp.Or(dev.MTU, 1450)
	}
	dev.MTU = cmp.Or(dev.MTU, 1500)
	if dev.MAC == 0 && dev.Name != route.Loopback {
		dev.MAC = MAC(h.Name + " " + dev.Name)
	}
	for i, a := range dev.Addrs {
		if a.Prefix.Addr().IsLoopback() {
			dev.Addrs[i].Scope = model.ScopeHost
		}
	}
}

// MAC returns a link address for something that has none in the paste, the same one each time.
func MAC(name string) model.MAC { return model.StandInMAC(crc32.ChecksumIEEE([]byte(name))) }

// Kind tells what an interface is from its name and its place, for a dump made without -d. It is empty if neither tells.
func Kind(h *model.Host, dev *model.Interface) model.LinkKind {
	named := ifname.Of(dev.Name)
	_, _, isVLAN := vlanOf(h, dev)
	switch {
	case named.Kind == model.BridgeLink, named.Kind == model.VethLink && !isVLAN, named.Kind == model.DummyLink:
		return named.Kind
	case dev.PeerIndex != 0 && !isVLAN:
		return ""
	case dev.LinkType == "ipip":
		return model.IPIPLink
	case dev.WireGuard.Shown || named.Kind == model.WireGuardLink:
		return model.WireGuardLink
	case isVLAN:
		return model.VLANLink
	case named.Kind == model.BondLink:
		return named.Kind
	case named.Role == ifname.VRF || named.Role == ifname.OpenVSwitch || dev.Master != "":
		return ""
	case slices.ContainsFunc(h.Interfaces, func(port *model.Interface) bool { return port.Master == dev.Name }):
		return model.BridgeLink
	}
	return ""
}

// vlanOf reads a name such as eth0.20.
func vlanOf(h *model.Host, dev *model.Interface) (parent string, id uint16, ok bool) {
	parent, suffix, _ := strings.Cut(dev.Name, ".")
	number, err := strconv.ParseUint(suffix, 10, 12)
	hasParent := dev.Parent != "" || h.Interface(parent) != nil || ifname.IsCard(parent)
	return cmp.Or(dev.Parent, parent), uint16(number), err == nil && hasParent
}

func guessKind(h *model.Host, dev *model.Interface) {
	switch dev.Kind = Kind(h, dev); dev.Kind {
	case model.VLANLink:
		dev.Parent, dev.VLAN, _ = vlanOf(h, dev)
	case "":
		role := ifname.Of(dev.Name).Role
		dev.NoARP = dev.NoARP || (role == ifname.VPN || role == ifname.Dialup) && dev.LinkType != "ether"
	}
}

// addKernelRoutes is fib_add_ifaddr, for the tables that were not pasted.
func addKernelRoutes(h *model.Host, f model.Family) {
	// A listing of all tables with no local route has been trimmed.
	isLocal := func(r *model.Route) bool { return r.Table == model.LocalTable && model.FamilyOf(r.Dst.Addr()) == f }
	if h.Shown.Has(model.ShownAllRoutes4.Of(f)) && slices.ContainsFunc(h.Routes, isLocal) {
		return
	}
	connected := !h.Shown.Has(model.ShownRoutes4.Of(f))
	for _, dev := range h.Interfaces {
		for _, a := range dev.Addrs {
			if addr := a.Prefix.Addr(); model.FamilyOf(addr) == f && !a.Unusable {
				h.Routes = append(h.Routes, KernelRoutes(dev, a, connected)...)
			}
		}
	}
}

// AddAddress gives an interface an address, with its local route.
func AddAddress(h *model.Host, dev *model.Interface, a model.Address) {
	dev.Addrs, h.Routes = append(dev.Addrs, a), append(h.Routes, KernelRoutes(dev, a, false)...)
}

// KernelRoutes returns the local route of an address, and if asked its connected route.
func KernelRoutes(dev *model.Interface, a model.Address, connected bool) []*model.Route {
	addr := a.Prefix.Addr()
	r := model.Route{At: a.At, Table: model.LocalTable, Type: model.Local, Dst: model.Only(addr), Scope: model.ScopeHost}
	r.NextHops, r.Protocol = []model.NextHop{{Device: dev.Name}}, "kernel"
	if addr.Is4() {
		r.Src = addr
	}
	routes := []*model.Route{new(r)}
	r.Dst = a.Subnet()
	if r.Dst.IsSingleIP() && !a.Peer.IsValid() || a.Secondary || dev.Down {
		return routes
	}
	if dev.Name == route.Loopback && addr.Is4() {
		return append(routes, &r)
	}
	if connected {
		r.Table, r.Type, r.Scope, r.Metric = model.MainTable, model.Unicast, model.ScopeLink, a.Metric
		routes = append(routes, &r)
	}
	return routes
}

// findDevices gives an interface to next hops that were written without one, and drops the hops and routes that then lead nowhere.
func findDevices(h *model.Host) {
	nowhere := func(hop model.NextHop) bool { return hop.Device == "" }
	for i, r := range h.Routes {
		if !slices.ContainsFunc(r.NextHops, nowhere) {
			continue
		}
		hops := slices.Clone(r.NextHops)
		for j, hop := range hops {
			if nowhere(hop) {
				hops[j].Device = deviceToward(h, hop.Via)
			}
		}
		if r.Type == model.Unicast {
			hops = slices.DeleteFunc(hops, nowhere)
		}
		h.EditRoute(i).NextHops = hops
	}
	h.Routes = slices.DeleteFunc(h.Routes, func(r *model.Route) bool { return r.Type == model.Unicast && len(r.NextHops) == 0 })
}

// deviceToward names the last interface that has a gateway on one of its subnets, or none.
func deviceToward(h *model.Host, gateway netip.Addr) string {
	for _, dev := range slices.Backward(h.Interfaces) {
		if slices.ContainsFunc(dev.Addrs, func(a model.Address) bool { return a.Subnet().Contains(gateway) }) {
			return dev.Name
		}
	}
	return ""
}
