package tool

import (
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// GiveUplink gives the i-th host a way to the outside, if it is known only by its configuration. Its address there is own,
// or if that is not valid a made-up one, which gives way to the address that a flow from outside calls.
func (d *Draft) GiveUplink(i int, own model.Address) {
	if !complete.LacksUplink(d.Hosts[i]) {
		return
	}
	h, madeUp := d.Edit(i), !own.Prefix.IsValid()
	if madeUp {
		own = complete.MadeUpAddress(h, d.MakeUpPublic(h.Name+"'s address"))
	}
	dev := complete.GiveUplink(h, own)
	if dev.Provisional = madeUp; dev.At.Source == nil && !h.Shown.Has(model.ShownRoutes4) {
		d.MakeUp(model.Only(wiring.UnnamedGateway(own.Prefix.Addr())), "its gateway")
	}
}

// RoutedUplink is the card of a stand-in host of which only the address is known.
const RoutedUplink = "eth0"

// The gateways are link-local, as no pod and no machine is.
var routedGateway4, routedGateway6 = netip.MustParseAddr("169.254.1.1"), netip.MustParseAddr("fe80::1")

// GiveRoutedUplink gives a stand-in host its address, and sends all else to a network that knows where each machine is.
func (d *Draft) GiveRoutedUplink(i int, at model.Span, own model.Address) {
	h := d.Edit(i)
	dev := h.EnsureInterface(RoutedUplink, at)
	dev.Addrs = append(dev.Addrs, own)
	AddRoute(h, at, model.Everywhere(model.IPv4), model.NextHop{Via: routedGateway4, Device: dev.Name, OnLink: true})
	d.MakeUp(model.Only(routedGateway4), "the network")
}

// RouteIPv6 lets a host with a routed uplink send IPv6 too.
func RouteIPv6(h *model.Host, at model.Span) {
	if !slices.ContainsFunc(h.Routes, func(r *model.Route) bool { return r.Dst.Addr().Is6() }) {
		AddRoute(h, at, model.Everywhere(model.IPv6), model.NextHop{Via: routedGateway6, Device: RoutedUplink})
	}
}

// MakeUpPublic returns a new made-up address on the Internet, from the range for benchmarks.
func (d *Draft) MakeUpPublic(name string) netip.Addr {
	addr := netip.AddrFrom4([4]byte{198, 19, 200, 1})
	for d.MadeUp.Has(addr) {
		addr = addr.Next()
	}
	d.MakeUp(model.Only(addr), name)
	return addr
}

// Mismatch records that a line of the i-th host's configuration is not in force. The text is that of a model.Mismatch.
func (d *Draft) Mismatch(i int, at model.Span, text string) {
	d.Own()
	d.AddMismatch(d.Hosts[i], at, text)
}
