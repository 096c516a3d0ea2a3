package complete

import (
	"cmp"
	"maps"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/implied"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
)

// LacksUplink reports whether the paste shows no IPv4 address of a host but on its guests' bridges and its tunnels.
func LacksUplink(h *model.Host) bool {
	return !h.Shown.Has(model.ShownAddrs4) && !slices.ContainsFunc(implied.Host(h).Interfaces, func(dev *model.Interface) bool {
		isInner := leadsInward(dev) || leadsToNamespaces(h, dev.Name)
		return !isInner && (dev.Lease.Source != nil || globalAddress(dev, model.IPv4).Prefix.IsValid())
	})
}

func leadsInward(dev *model.Interface) bool {
	return ifname.ForGuests(dev.Name) || dev.Kind == model.WireGuardLink || dev.Name == route.Loopback
}

// leadsToNamespaces reports whether a machine's interface is a cable to one of its namespaces, or a bridge of such cables alone.
func leadsToNamespaces(h *model.Host, name string) bool {
	cabled := false
	for _, dev := range h.Interfaces {
		if isEnd := dev.Master == name || dev.Name == name && dev.Kind != model.BridgeLink; isEnd {
			if cabled = dev.Cable != ""; !cabled {
				break
			}
		}
	}
	return cabled && h.Within == ""
}

// GiveUplink gives an address to a host that LacksUplink, on the interface of its default route, which it adds if need be.
func GiveUplink(h *model.Host, a model.Address) *model.Interface {
	i := slices.IndexFunc(h.Routes, func(r *model.Route) bool {
		return r.Dst == model.Everywhere(model.IPv4) && r.Table == model.MainTable && len(r.NextHops) > 0 && r.NextHops[0].Device != ""
	})
	if i < 0 {
		hop, at := model.NextHop{Device: UnnamedUplink}, model.Span{}
		if c := findClues(h, model.IPv4); c.uplink.device != "" && !slices.ContainsFunc(h.Interfaces, c.uplink.isInward) {
			hop.Device = c.uplink.device
			at = model.Inferred.Guessing("uplink", model.Guess{
				Question: model.Question{Host: h.Name, Command: "ip route"},
				Text:     c.whyUplink(h),
				Doubt:    "nothing pasted shows that " + h.Name + "'s uplink is called " + hop.Device,
			})
		} else if names := slices.DeleteFunc(c.names, func(name string) bool { return isInward(h, name) }); len(names) > 0 {
			h.EnsureInterface(hop.Device, at).Candidates = slices.Concat(names, []string{model.AnotherInterface})
		}
		i = len(h.Routes)
		h.Routes = append(h.Routes, &model.Route{
			At: at, Table: model.MainTable, Type: model.Unicast, Dst: model.Everywhere(model.IPv4), NextHops: []model.NextHop{hop},
		})
	}
	dev := h.EnsureInterface(h.Routes[i].NextHops[0].Device, model.Span{})
	dev.Addrs = append(dev.Addrs, a)
	return dev
}

func (s subnet) isInward(dev *model.Interface) bool { return dev.Name == s.device && leadsInward(dev) }

func isInward(h *model.Host, name string) bool {
	return ifname.ForGuests(name) || h.Interface(name) != nil && leadsInward(h.Interface(name)) || leadsToNamespaces(h, name)
}

func isProvisional(dev *model.Interface) bool { return dev.Provisional }

// adopt returns the hosts with the flow's own address in the place of a provisional one, or nil if there is none to put there.
// That is the address which the user gives for the host, or which another machine calls and nobody else has.
func adopt(hosts []*model.Host, hints Hints) []*model.Host {
	i := slices.IndexFunc(hosts, func(h *model.Host) bool {
		return cmp.Or(hints.Owner, h.Name) == h.Name && slices.ContainsFunc(h.Interfaces, isProvisional)
	})
	own := hints.Self
	fromOutside := hints.Sender == "" && !own.IsValid() && !isAccountedFor(hosts, hints.From)
	if i < 0 || hints.To.Is6() && Addressless(hosts[i], model.IPv6) { // it is then sketched, like any host without addresses
		return nil
	}
	if fromOutside && !isAccountedFor(hosts, hints.To) || !own.IsValid() && isCalledByAnother(hosts, hosts[i], hints) {
		own = hints.To
	}
	name := ""
	for _, stated := range []string{hints.Out, hints.In} {
		if stated != "" && hosts[i].Interface(stated) == nil && hosts[i].Interface(UnnamedUplink) != nil {
			name = stated
		}
	}
	if !own.Is4() && name == "" {
		return nil
	}
	hosts = slices.Clone(hosts)
	h := hosts[i].Clone()
	if hosts[i] = h; name != "" {
		nameUplink(h, name)
	}
	if !own.Is4() {
		return hosts
	}
	dev := h.Interfaces[slices.IndexFunc(h.Interfaces, isProvisional)]
	madeUp := &dev.Addrs[len(dev.Addrs)-1]
	h.Routes = slices.DeleteFunc(h.Routes, func(r *model.Route) bool { return r.Type == model.Local && r.Dst == madeUp.Prefix })
	*madeUp = model.Address{Prefix: model.Only(own)}
	if _, subnet := neighbourOf(slices.Delete(slices.Clone(hosts), i, i+1), own); subnet.IsValid() {
		madeUp.Prefix = netip.PrefixFrom(own, subnet.Bits())
	}
	if !hints.Self.IsValid() {
		madeUp.At = model.Assumed.Because("own address", h.Name+"'s addresses were not pasted, so "+own.String()+" is taken to be its own.")
	}
	h.Routes = append(h.Routes, implied.KernelRoutes(dev, *madeUp, false)...)
	return hosts
}

// isCalledByAnother reports whether a pasted machine calls a private address that can only be h's, if it is any pasted host's.
func isCalledByAnother(hosts []*model.Host, h *model.Host, hints Hints) bool {
	i := slices.IndexFunc(hosts, func(other *model.Host) bool { return other.Name == hints.Sender || other.Owner(hints.From) != nil })
	if i < 0 || hosts[i] == h || hosts[i].StandIn.Source != nil || !wiring.IsPrivate(hints.To) {
		return false
	}
	only := []*model.Host{h}
	isGuest := slices.ContainsFunc(hosts[i].Interfaces, func(dev *model.Interface) bool {
		return isAccountedFor(only, globalAddress(dev, model.IPv4).Prefix.Addr())
	})
	isTaken := slices.ContainsFunc(hosts, func(other *model.Host) bool {
		return other.Owner(hints.To) != nil || slices.ContainsFunc(other.Routes, func(r *model.Route) bool { return goesVia(r, hints.To) })
	})
	return !isGuest && !isTaken && !isAccountedFor(only, hints.To) && likeliestTaker(hosts, hints) == nil
}

func goesVia(r *model.Route, gateway netip.Addr) bool {
	return slices.ContainsFunc(r.NextHops, func(hop model.NextHop) bool { return hop.Via == gateway })
}

// UnnamedUplink stands for the name of an uplink that nothing in the paste has.
const UnnamedUplink = "uplink"

// nameUplink gives that uplink the name by which the user says that the flow comes in or leaves.
func nameUplink(h *model.Host, name string) {
	old := *h.Interface(UnnamedUplink)
	h.RemoveInterface(UnnamedUplink)
	old.Name, old.Candidates = name, nil
	*h.EnsureInterface(name, old.At) = old
	for i, r := range h.Routes {
		if len(r.NextHops) == 1 && r.NextHops[0].Device == UnnamedUplink {
			h.EditRoute(i).NextHops = []model.NextHop{{Device: name}}
		}
	}
}

// isAccountedFor reports whether a host has an address, or leads to it by an interface other than its uplink.
func isAccountedFor(hosts []*model.Host, addr netip.Addr) bool {
	return slices.ContainsFunc(hosts, func(h *model.Host) bool {
		return slices.ContainsFunc(h.Routes, func(r *model.Route) bool {
			const widest = 8 // a VPN's halves of the default route say nothing of where an address is
			if r.Dst.Bits() < widest || !r.Dst.Contains(addr) || len(r.NextHops) == 0 {
				return false
			}
			dev := h.Interface(r.NextHops[0].Device)
			return r.Type == model.Local || dev != nil && !dev.Provisional
		})
	})
}

// WithUplinks returns w with an uplink and a made-up address for each of the named hosts. It is w itself where a rule tests addresses,
// as the real ones then decide.
func WithUplinks(w *model.World, names []string, makeUp func(taken model.MadeUp) netip.Addr) *model.World {
	if len(names) == 0 || slices.ContainsFunc(w.Hosts, testsAddresses) {
		return w
	}
	madeUp := model.MadeUp{}
	maps.Copy(madeUp, w.MadeUp)
	w = w.Clone()
	w.Hosts, w.MadeUp = slices.Clone(w.Hosts), madeUp
	for i, h := range w.Hosts {
		if slices.Contains(names, h.Name) {
			own := MadeUpAddress(h, makeUp(madeUp))
			w.Hosts[i], madeUp[own.Prefix] = h.Clone(), h.Name
			madeUp[model.Only(wiring.UnnamedGateway(own.Prefix.Addr()))] = "its gateway"
			GiveUplink(w.Hosts[i], own)
		}
	}
	return w
}

// MadeUpAddress returns one for the uplink of a host whose own were not pasted.
func MadeUpAddress(h *model.Host, addr netip.Addr) model.Address {
	at := model.Assumed.Because("own address", h.Name+"'s addresses were not pasted, so it is taken to have one uplink.")
	return model.Address{At: at, Prefix: model.Only(addr)}
}

func testsAddresses(h *model.Host) bool {
	return h.HasRule(func(r *model.Rule) bool { return r.At.Origin() == model.Pasted && summary.TestsAddress(r) })
}
