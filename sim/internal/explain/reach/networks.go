package reach

import (
	"fmt"
	"maps"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool/cloud"
)

// An attachment is a subnet on one of a host's links.
type attachment struct {
	subnet       netip.Prefix
	host, device string
	gateway      []netip.Addr // the host's own addresses
}

// attached returns the subnets of all sides, those of guests last.
func (q *inquiry) attached() []attachment {
	if q.attachments != nil {
		return q.attachments
	}
	all, seen := []attachment{}, map[netip.Prefix]bool{}
	for _, s := range q.sides {
		for _, h := range s.pastedHosts() {
			own, lacks := s.allAddresses(h.Name), s.familiesLacking(h)
			for _, r := range h.Routes {
				isReal := s.Fabric.World.MadeUp[r.Dst] == "" && !lacks[model.FamilyOf(r.Dst.Addr())]
				if leadsToNetwork(r) && isDirect(r) && isReal && !seen[r.Dst] {
					all, seen[r.Dst] = append(all, attachment{r.Dst, h.Name, r.NextHops[0].Device, own}), true
				}
			}
		}
	}
	slices.SortStableFunc(all, func(a, b attachment) int { return guestsLast(a.device) - guestsLast(b.device) })
	q.attachments = all
	return all
}

func leadsToNetwork(r *model.Route) bool {
	const widest = 8 // a VPN's halves of the default route say nothing of where an address is
	return r.Type == model.Unicast && len(r.NextHops) > 0 && r.Dst.Bits() >= widest && r.Dst.Addr().IsGlobalUnicast()
}

// isDirect reports whether a route is that of a subnet on a link.
func isDirect(r *model.Route) bool {
	return len(r.NextHops) == 1 && !r.NextHops[0].Via.IsValid() && isSubnet(r.Dst)
}

// routers returns the addresses of the hosts that have an attached network.
func (q *inquiry) routers() addresses {
	all := addresses{}
	for _, a := range q.attached() {
		all.addEach(a.gateway...)
	}
	return all
}

func guestsLast(device string) int {
	if ifname.ForGuests(device) {
		return 1
	}
	return 0
}

// otherPrivate is the label of the private addresses that are on no attached network.
const otherPrivate = "other private networks"

// networks returns the Internet, the attached networks, and if the inquiry looks everywhere, the other private ones. They do not overlap.
func (q *inquiry) networks() []*end {
	all, seats := slices.Clone(q.attached()), map[netip.Prefix]string{}
	for _, a := range q.movedNetworks() {
		if seats[a.subnet] = a.device; !slices.ContainsFunc(all, func(old attachment) bool { return old.subnet == a.subnet }) {
			all = append(all, a)
		}
	}
	internet := &end{label: model.Internet, addrs: public(), except: q.serviceAddresses()}
	ends := []*end{internet}
	for _, a := range all {
		internet.except.add(a.subnet)
	}
	for _, s := range q.sides {
		internet.except.add(slices.Collect(maps.Keys(s.Fabric.World.MadeUp))...)
	}
	for _, a := range limited(q, all, mostNetworks, "attached networks") {
		e := &end{label: fmt.Sprintf("%s (%s)", a.subnet, a.device), of: a.host, addrs: addresses{}.add(a.subnet), except: addresses{}}
		if e.seat, e.guests = seats[a.subnet], ifname.ForGuests(a.device); e.guests {
			e.except.addEach(a.gateway...)
		}
		for _, inner := range all {
			if inner.subnet.Bits() > a.subnet.Bits() && a.subnet.Overlaps(inner.subnet) {
				e.except.add(inner.subnet)
			}
		}
		if whole := model.PrefixRange(a.subnet); a.subnet.Addr().Is4() && a.subnet.Bits() < 31 {
			e.except.addEach(whole.Min.Addr(model.IPv4), whole.Max.Addr(model.IPv4))
		}
		ends = append(ends, e)
	}
	if q.everywhere && q.routedNetworks() != nil {
		routed := addresses{}.add(q.routedNetworks()...)
		ends = append(ends, &end{label: "routed public networks", addrs: routed, except: addresses{}.join(internet.except)})
		internet.except.join(routed)
	}
	// A VPC's ranges are on no link of an instance with no dump.
	if q.everywhere || slices.ContainsFunc(q.sides[0].pastedHosts(), cloud.IsInstance) {
		others := &end{label: otherPrivate, addrs: private(), except: addresses{}.join(internet.except)}
		for _, s := range q.sides {
			if others.except.join(s.guestSubnets()); s.Unlisted != nil {
				others.except.addEach(layout.NATGuest) // it alone is never taken for a pod
			}
		}
		if !slices.ContainsFunc(q.sides, (*side).showsIPv6) {
			delete(others.addrs, model.IPv6)
		}
		ends = append(ends, others)
	}
	return ends
}

// guestSubnets returns those of the bridges for containers and virtual machines, which are no attached network on a host without addresses.
func (n *Network) guestSubnets() addresses {
	subnets := addresses{}
	for _, h := range n.pastedHosts() {
		for _, dev := range h.Interfaces {
			for i := 0; i < len(dev.Addrs) && ifname.ForGuests(dev.Name) && !ifname.HoldsServiceAddrs(dev.Name); i++ {
				subnets.add(dev.Addrs[i].Subnet())
			}
		}
	}
	return subnets
}

func (n *Network) showsIPv6() bool {
	return slices.ContainsFunc(n.pastedHosts(), func(h *model.Host) bool {
		return n.lacksAddress(h, model.IPv6) || n.ownAddresses(h)[model.IPv6] != nil
	})
}

func isSubnet(p netip.Prefix) bool { return !p.IsSingleIP() }

func (n *Network) madeUpAddresses() addresses {
	return addresses{}.add(slices.DeleteFunc(slices.Collect(maps.Keys(n.Fabric.World.MadeUp)), isSubnet)...)
}

// The labels of the interfaces that no rule names: beside others, and where rules name none but guests'.
const otherInterfaces, outside = "any other interface", "outside"

// interfaces returns the ways in or out of a host that is known by its rules alone, each with all who may be behind it.
func (q *inquiry) interfaces(host, stated string) (ends []*end) {
	var names []string
	subnets := map[string]addresses{}
	for _, s := range q.sides {
		for _, f := range families {
			for name, behind := range s.Fabric.InterfacesByRules(s.host(host), f) {
				if subnets[name] == nil {
					names, subnets[name] = append(names, name), addresses{}
				}
				subnets[name].add(behind...)
			}
		}
	}
	// No sender is at an address that was made up. The matrix has the containers on such a network by name.
	madeUp, spare := addresses{}, map[string]bool{}
	for _, s := range q.sides {
		for _, dev := range s.interfacesOf(host) {
			for _, a := range dev.Addrs {
				if subnet := a.Prefix.Masked(); ifname.ForGuests(dev.Name) && s.Fabric.World.MadeUp[subnet] != "" {
					madeUp, spare[dev.Name] = madeUp.add(subnet), true
				}
			}
		}
	}
	names = slices.DeleteFunc(names, func(name string) bool { return spare[name] })
	slices.SortStableFunc(names, func(a, b string) int { return guestsLast(a) - guestsLast(b) })
	names = append(limited(q, names, mostInterfaces, "interfaces that rules name"), model.AnotherInterface)
	if stated != "" {
		names = []string{stated}
	}
	ofGuests := madeUp.add(complete.Spares()...)
	for _, s := range q.sides {
		ofGuests.join(s.madeUpAddresses())
	}
	for name, behind := range subnets {
		if ifname.ForGuests(name) {
			ofGuests.join(behind)
		}
	}
	for _, name := range names {
		e := &end{label: name, device: name, addrs: public().join(private()), except: addresses{}.join(ofGuests)}
		e.uplink = slices.ContainsFunc(q.sides, func(s *side) bool { return s.Fabric.UplinkByRules(s.host(host)) == name })
		if e.guests = ifname.ForGuests(name); e.guests {
			if e.addrs, e.except = private(), (addresses{}); len(subnets[name]) > 0 {
				e.addrs = subnets[name]
			}
		}
		ends = append(ends, e)
	}
	if last := ends[len(ends)-1]; stated == "" {
		if last.label = otherInterfaces; len(ends) == 1 || ends[0].guests {
			last.label = outside
		}
	}
	slices.SortStableFunc(ends, func(a, b *end) int { return guestsLast(a.device) - guestsLast(b.device) })
	return ends
}
