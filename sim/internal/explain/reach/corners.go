package reach

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// These are the ends that few think of, and that "no difference" must hold for all the same.

// The bounds on them.
const (
	mostUsers = 16
	mostLinks = 256
)

// linkLocal returns the IPv4 addresses that are, among them a cloud's metadata service.
func linkLocal() *end {
	return &end{label: "link-local addresses", addrs: known("169.254.0.1-169.254.255.254"), except: addresses{}, rare: true}
}

func loopbacks() []*end {
	return []*end{
		{label: "localhost", addrs: known("127.0.0.1", "::1")},
		{label: "other loopback addresses", addrs: known("127.0.0.2-127.255.255.254"), rare: true},
	}
}

// twins returns the guests' networks that have the addresses of another host's, as every docker0 has.
func (q *inquiry) twins() (ends []*end) {
	for _, first := range q.networks() {
		for _, h := range q.sides[0].pastedHosts() {
			for _, dev := range h.Interfaces {
				isTwin := func(a model.Address) bool { return first.label == fmt.Sprintf("%s (%s)", a.Subnet(), dev.Name) }
				if first.guests && h.Name != first.of && slices.ContainsFunc(dev.Addrs, isTwin) {
					twin := *first
					twin.label, twin.of, twin.seat, twin.pinned = strings.TrimSuffix(first.label, ")")+" of "+h.Name+")", h.Name, dev.Name, true
					ends = append(ends, &twin)
				}
			}
		}
	}
	return ends
}

// toLease returns the routes from the attached networks to a host's leased address, which its name does not lead them to.
func (q *inquiry) toLease(host string) (routes []route) {
	to := &end{label: host, host: host, addrs: addresses{model.IPv4: standIns[model.IPv4]}, self: true, rare: true}
	for _, from := range q.networks() {
		if from.label != model.Internet && from.label != otherPrivate {
			routes = append(routes, route{from: from, to: to})
		}
	}
	return routes
}

// onLinks returns the routes to each host's link-local IPv6 addresses, from its neighbours there.
func (q *inquiry) onLinks() (routes []route) {
	for _, h := range q.sides[0].pastedHosts() {
		own := addresses{}.addEach(q.sides[0].allAddresses(h.Name)...)
		for _, dev := range h.Interfaces {
			for _, a := range dev.Addrs {
				if addr := a.Prefix.Addr(); addr.Is6() && addr.IsLinkLocalUnicast() && !ifname.ForGuests(dev.Name) {
					from := &end{label: "link-local neighbours (" + dev.Name + ")", addrs: known("fe80::/64"), except: own, seat: dev.Name}
					to := &end{label: h.Name, host: h.Name, addrs: addresses{}.addEach(addr), rare: true}
					routes = append(routes, route{from: from, to: to})
				}
			}
		}
	}
	return limited(q, routes, mostLinks, "link-local addresses")
}

// asUsers returns a host as a sender for each user that its rules name, and for one that they do not. It returns none if they name none.
func (q *inquiry) asUsers(host string) (ends []*end) {
	var users []string
	for _, s := range q.sides {
		if h := s.host(host); h != nil && q.scope.User == "" {
			users = append(users, ownersIn(h)...)
		}
	}
	if users = distinct(users); len(users) > 0 {
		const nobody = "65534"
		users = append(limited(q, users, mostUsers, "users that rules name"), nobody, "0")
	}
	for _, user := range distinct(users) {
		ends = append(ends, &end{label: fmt.Sprintf("%s (user %s)", host, user), name: host, user: user, rare: true})
	}
	return ends
}

// ownersIn returns the users and groups that a host's rules name. A user's group is taken to have its number.
func ownersIn(h *model.Host) (owners []string) {
	add := func(x model.Expr, r model.Range) {
		switch {
		case x != model.UID && x != model.GID:
		case r.Min.Hi != 0:
			owners = append(owners, r.Min.Name())
		default:
			owners = append(owners, strconv.FormatUint(r.Min.Lo, 10))
		}
	}
	var look func(*model.Table, model.Op)
	look = func(t *model.Table, op model.Op) {
		switch op := op.(type) {
		case *model.Match:
			add(op.Left, op.Range)
		case *model.AnyOf:
			for _, test := range op.Tests {
				look(t, test)
			}
		case *model.Lookup:
			if set := t.Set(op.Set); set != nil && (op.Key == model.UID || op.Key == model.GID) {
				for _, el := range set.Elements {
					for _, r := range el.Key {
						add(op.Key, r)
					}
				}
			}
		}
	}
	for t, rule := range h.Rules {
		for _, c := range rule.Clauses {
			look(t, c.Op)
		}
	}
	return owners
}

// routedPublic returns the public addresses that hosts route inward, which the Internet may call, or nil.
func (q *inquiry) routedPublic() []netip.Prefix {
	var routed []netip.Prefix
	all := public()
	for _, s := range q.sides {
		for _, h := range s.pastedHosts() {
			var uplinks []model.NextHop
			for _, r := range h.Routes {
				if r.Dst.Bits() == 0 && len(r.NextHops) > 0 {
					uplinks = append(uplinks, r.NextHops...)
				}
			}
			for _, r := range h.Routes {
				if leadsToNetwork(r) && all.has(r.Dst.Addr()) && !slices.Contains(uplinks, r.NextHops[0]) && !isDirect(r) {
					if routed = append(routed, r.Dst); len(routed) > len(q.sides)*mostNetworks {
						q.omit("So many public networks are routed that they count as the Internet, whose flows to itself are left out.")
						return nil
					}
				}
			}
		}
	}
	return routed
}

// moved returns the networks that a change takes the route from, each with the interface that it had. Their machines stay there,
// though a single trace would take them to be wherever the routes now lead. It stops once they are too many for networks.
func (q *inquiry) moved() (all []attachment) {
	if len(q.sides) < 2 || q.scope.From != "" || q.scope.In != "" {
		return nil
	}
	type way struct {
		dst    netip.Prefix
		device string
	}
	for _, h := range q.sides[0].pastedHosts() {
		kept := map[way]bool{}
		lacks := q.sides[0].familiesLacking(h)
		for _, r := range q.sides[1].routesOf(h.Name) {
			for _, hop := range r.NextHops {
				kept[way{r.Dst, hop.Device}] = !hop.Dead
			}
		}
		for _, r := range h.Routes {
			if !leadsToNetwork(r) || len(all) > mostNetworks || lacks[model.FamilyOf(r.Dst.Addr())] {
				continue
			}
			hop, later := r.NextHops[0], q.sides[1].host(h.Name)
			stays := later != nil && later.Interface(hop.Device) != nil && !ifname.ForGuests(hop.Device)
			if stays && !hop.Dead && !kept[way{r.Dst, hop.Device}] && q.sides[0].Fabric.World.MadeUp[r.Dst] == "" {
				all = append(all, attachment{subnet: r.Dst, host: h.Name, device: hop.Device})
			}
		}
	}
	return all
}
