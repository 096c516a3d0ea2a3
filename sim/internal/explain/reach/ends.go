package reach

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/complete/guess"
	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
	"github.com/whydrop/whydrop/sim/internal/tool/cloud"
)

// An end is where some flows come from, or what they call.
type end struct {
	label string
	// Name is a sender that chooses its own address, or a callee whose address is made up. Any other end is addrs less except.
	name          string
	addrs, except addresses
	// A container's name leads to another place by who calls it, in either family, and on which of the namedPorts.
	container  bool
	namedPorts []model.Range
	// dualStack says that a name has a made-up IPv6 address too, and that rules name that family.
	dualStack bool
	// ports, by protocol, are the only ones that are called. Nil means all.
	ports map[string][]model.Range
	// device is the interface that they come in or leave by, for a host that is known by its rules alone.
	device string
	// host is the one that is called. With self, the paste shows no address of it, and it is taken to have whichever is called.
	host string
	self bool
	// mayOwn are more that it is called at, as its rules tell them from the others. They are not taken to be its own.
	mayOwn addresses
	// past is the host without addresses that it lies behind. With beyond, that would take any address that is called for its own.
	past   string
	beyond bool
	// guests marks the network of a host's own containers or virtual machines.
	guests bool
	// seat is the interface that senders are on, where the routes may not tell. User is the one that a host sends as.
	seat, user string
	// of is a host with addresses that has the network. With pinned, a flow says so, which keeps any host without addresses out of it.
	of     string
	pinned bool
	// inner are a host's addresses on its guests' bridges, which only those call.
	inner addresses
	// rare marks an end whose flows get rows only if no others show the same.
	rare bool
	// uplink marks the device on which the host masquerades.
	uplink bool
}

// isRange reports whether a callee is several machines.
func (e *end) isRange(f model.Family) bool { return e.host == "" && size(e.addrs[f]) > 1 }

// The bounds on the obvious scope. Past them an answer is incomplete, and its Omits say so.
const (
	mostNetworks   = 64
	mostHosts      = 40
	mostInterfaces = 48
	mostWorkloads  = 50
	mostServices   = 100
)

// standIns are the addresses at which a host is called if the paste shows none of its own.
var standIns = known("203.0.113.10", "2001:db8:0:113::10")

// merge adds ends to a list. Those with one label are one.
func merge(list []*end, more ...*end) []*end {
	for _, e := range more {
		isSame := func(old *end) bool { return old.label == e.label && old.self == e.self && old.name == e.name }
		if i := slices.IndexFunc(list, isSame); i < 0 {
			list = append(list, e)
		} else if e.name == "" {
			list[i].addrs.join(e.addrs)
			list[i].mayOwn.join(e.mayOwn)
			list[i].inner.join(e.inner)
		} else {
			list[i].dualStack = list[i].dualStack || e.dualStack
		}
	}
	return list
}

func limited[T any](q *inquiry, list []T, most int, what string) []T {
	if len(list) > most {
		q.cutShort = true
		q.omit(fmt.Sprintf("Only the first %d of the %d %s are looked at; name the others in the scope.", most, len(list), what))
	}
	return list[:min(len(list), most)]
}

func (q *inquiry) omit(sentence string) {
	if !slices.Contains(q.omits, sentence) {
		q.omits = append(q.omits, sentence)
	}
}

// isShown reports whether an address of a host is a real one, and one that other machines can call.
func (n *Network) isShown(a model.Address) bool {
	return a.Prefix.Addr().IsGlobalUnicast() && !n.Fabric.World.MadeUp.Has(a.Prefix.Addr())
}

// ownAddresses returns those of a host, less the ones by which it serves its guests, unless it has no others.
func (n *Network) ownAddresses(h *model.Host) addresses {
	own, forGuests := n.shownAddresses(h)
	if len(own) == 0 && !n.lacksAddress(h, model.IPv4) {
		return forGuests
	}
	return own
}

func (n *Network) shownAddresses(h *model.Host) (own, forGuests addresses) {
	own, forGuests = addresses{}, addresses{}
	for _, dev := range h.Interfaces {
		for _, a := range dev.Addrs {
			switch {
			case !n.isShown(a) || ifname.HoldsServiceAddrs(dev.Name):
			case ifname.ForGuests(dev.Name):
				forGuests.addEach(a.Prefix.Addr())
			default:
				own.addEach(a.Prefix.Addr())
			}
		}
	}
	return own, forGuests
}

// lacksAddress reports whether a host is to be judged by interface in a family: it has rules, and the paste shows no address.
func (n *Network) lacksAddress(h *model.Host, f model.Family) bool {
	hasRules := slices.ContainsFunc(h.Tables, func(t *model.Table) bool { return t.Family == f || t.Family == model.Inet })
	isGuarded := h.Cloud.Filter != nil || len(h.Tables) == 0 && guess.ShowsFirewall(h)
	if !hasRules && (!isGuarded || f != model.IPv4 && !h.Cloud.NamesIPv6) {
		return false
	}
	madeUp := func(dev *model.Interface) bool { return n.hasMadeUpAddress(dev, f) }
	return complete.Addressless(h, f) || slices.ContainsFunc(h.Interfaces, madeUp) && !n.leasesUplink(h)
}

// familiesLacking is lacksAddress for each family, to be asked of many routes.
func (n *Network) familiesLacking(h *model.Host) map[model.Family]bool {
	return map[model.Family]bool{model.IPv4: n.lacksAddress(h, model.IPv4), model.IPv6: n.lacksAddress(h, model.IPv6)}
}

func (n *Network) hasMadeUpAddress(dev *model.Interface, f model.Family) bool {
	return !ifname.ForGuests(dev.Name) && slices.ContainsFunc(dev.Addrs, func(a model.Address) bool {
		return model.FamilyOf(a.Prefix.Addr()) == f && n.Fabric.World.MadeUp.Has(a.Prefix.Addr())
	})
}

// leasesUplink reports whether a host's configuration leaves its uplink's address to DHCP or PPP. The Internet then calls it by name.
func (n *Network) leasesUplink(h *model.Host) bool {
	return h.StandIn.Source == nil && slices.ContainsFunc(h.Interfaces, func(dev *model.Interface) bool {
		return !dev.Provisional && n.hasMadeUpAddress(dev, model.IPv4)
	})
}

// callees returns a host as a callee: at its addresses and those that it forwards, and where it has none, at those that its rules suggest.
func (n *Network) callees(h *model.Host) (ends []*end) {
	if cloud.IsMember(h) {
		return []*end{{label: h.Name, name: h.Name, dualStack: h.Cloud.NamesIPv6}}
	}
	if own := n.ownAddresses(h); len(own) > 0 {
		ends = append(ends, &end{label: h.Name, host: h.Name, addrs: own.addEach(n.forwardedAddresses(h)...)})
	}
	if n.leasesUplink(h) {
		ends = append(ends, &end{label: h.Name, host: h.Name, name: h.Name})
	}
	guessed, mayOwn := addresses{}, addresses{}
	for _, f := range families {
		if n.lacksAddress(h, f) {
			guessed[f], mayOwn[f] = slices.Clone(standIns[f]), slices.Clone(n.Fabric.CalledRanges(h, f))
			if mayOwn.overlap(addresses{f: standIns[f]}) { // then that does not stand for the others
				mayOwn.add(model.Everywhere(f))
			}
			guessed.addEach(complete.AddressesInRules(h, f)...)
			guessed.addEach(slices.DeleteFunc(n.forwardedAddresses(h), func(a netip.Addr) bool { return model.FamilyOf(a) != f })...)
		}
	}
	if len(guessed) > 0 {
		ends = append(ends, &end{label: h.Name, host: h.Name, addrs: guessed, self: true, mayOwn: mayOwn})
	}
	_, inner := n.shownAddresses(h)
	for _, e := range ends {
		if e.name == "" {
			e.inner, inner = inner, addresses{}
		}
	}
	return ends
}

// guestsOf returns the addresses on the bridges for a host's containers and virtual machines, but for the first, which is the host's.
func (n *Network) guestsOf(h *model.Host, f model.Family) addresses {
	guests := n.guestSubnets()
	for name, behind := range n.Fabric.InterfacesByRules(h, f) {
		if ifname.ForGuests(name) {
			guests.add(behind...)
		}
	}
	for i, subnet := range guests[f] {
		if size(guests[f][i:i+1]) > 2 {
			guests[f][i].Min = subnet.Min.Plus(model.Number(2))
		}
	}
	return guests
}

// forwardedAddresses returns the destinations that a host's rules translate, as they do a floating address.
func (n *Network) forwardedAddresses(h *model.Host) (addrs []netip.Addr) {
	for _, t := range h.Tables {
		for _, c := range t.Chains {
			for i := range c.Rules {
				if _, translates := c.Rules[i].Action().(*model.NAT); !translates {
					continue
				}
				rule := summary.Of(&c.Rules[i])
				isForwarded := rule.Redirects() && rule.Dst.IsGlobalUnicast()
				if isForwarded && !slices.Contains(addrs, rule.Dst) && len(n.Fabric.Owners(rule.Dst)) == 0 {
					addrs = append(addrs, rule.Dst)
				}
			}
		}
	}
	return addrs
}

// named returns what a name stands for as a callee, for a sender that may be a name too.
func (q *inquiry) named(name, sender string) (ends []*end, err error) {
	byName := &end{label: name, name: name}
	for _, s := range q.sides {
		ports, isContainer := s.NamedPorts(name)
		byName.container, byName.namedPorts = byName.container || isContainer, append(byName.namedPorts, ports...)
	}
	if byName.container {
		return []*end{byName}, nil
	}
	for _, s := range q.sides {
		if h := s.host(name); h != nil && (h.StandIn.Source == nil || cloud.IsInstance(h) && !cloud.IsMember(h)) {
			isUnshown := func(e *end) bool { return e.self || e.name != "" }
			if found := s.callees(h); slices.ContainsFunc(found, isUnshown) && sender == "" {
				ends = merge(ends, found...)
				continue
			}
		}
		flow, refusal := s.Resolve(api.Flow{From: cmp.Or(sender, "192.0.2.1"), To: name, Proto: ping, Self: q.scope.Self}, nil)
		addrs := s.Addresses(name)
		if refusal == nil && !slices.Contains(addrs, flow.To) {
			addrs = []netip.Addr{flow.To}
		}
		switch {
		case len(addrs) == 0:
			err = refusal
		case slices.ContainsFunc(addrs, s.Fabric.World.MadeUp.Has):
			byName.dualStack = slices.ContainsFunc(addrs, netip.Addr.Is6)
			return []*end{byName}, nil
		default:
			ends = merge(ends, &end{label: name, host: name, addrs: addresses{}.addEach(addrs...)})
		}
	}
	if len(ends) > 0 {
		return ends, nil
	}
	return nil, err
}
