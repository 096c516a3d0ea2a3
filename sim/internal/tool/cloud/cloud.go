// Package cloud stands in for what AWS and Google Cloud do between machines. It writes their firewalls, network ACLs and
// route tables as rules at each machine's card, and adds a host for each instance that has no dump.
package cloud

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

const tableName = "cloud"

// Tool is the cloud. Its stand-in comes last, as it is for the other stand-ins' hosts too.
var Tool = &tool.Tool{
	Name: "the cloud", OwnsTable: tool.Names(tableName), StandIn: standIn, Targets: targets,
	Describes: describe, Misses: misses, Repairs: repairs, Shows: shows, Final: func(string) bool { return true },
}

// A machine is a host in the cloud.
type machine struct {
	host int
	name string
	// instance is what a listing shows of it, which may be nothing.
	instance model.Instance
	addrs    []netip.Prefix // its card's
	subnets  []netip.Prefix
}

// A site is the machines of a world, as the stand-in writes their rules.
type site struct {
	*tool.Draft
	machines []*machine
	madeUp   []netip.Prefix // the addresses of those that stand for a group's members
	chains   map[string]*model.Chain
}

// mostMembers bounds the groups that get a machine of their own.
const mostMembers = 50

func standIn(d *tool.Draft) {
	vpc := &d.VPC
	inAWS := len(vpc.Groups)+len(vpc.ACLs)+len(vpc.RouteTables) > 0
	inGoogle := len(d.Cloud) > 0 || d.CloudShown.Source != nil
	if !inAWS && !inGoogle && len(vpc.Instances) == 0 {
		return
	}
	d.Own()
	s := &site{Draft: d, chains: map[string]*model.Chain{}}
	s.addInstances()
	s.addOtherHosts(inAWS && !inGoogle)
	if len(d.Hosts) == 0 {
		s.addMembers()
	}
	for _, m := range s.machines {
		p := newPort(s, m)
		if p.checkInstance(); m.instance.Google || inGoogle && m.instance.ID == "" {
			p.googleFirewall()
		} else {
			p.amazonVPC()
		}
		d.Edit(m.host).Cloud = p.CloudPort
	}
	if d.CloudShown.Source != nil {
		others := newPort(s, &machine{name: "the machine called"})
		others.googleFirewall()
		d.CloudOthers = others.Filter
	}
}

// addInstances finds the host of each listed instance, or adds one.
func (s *site) addInstances() {
	owners := map[netip.Addr]int{}
	for i, h := range s.Hosts {
		for _, subnet := range layout.Of(h).Subnets {
			owners[subnet.Own] = i + 1
		}
	}
	for _, in := range s.VPC.Instances {
		if len(in.Addrs) == 0 {
			continue
		}
		own := model.Address{At: in.At, Prefix: in.Addrs[0]}
		i := owners[own.Prefix.Addr()] - 1
		if i < 0 {
			i = s.hostWithoutAddress(in)
		}
		if i < 0 {
			name := cmp.Or(in.Name, in.ID)
			if s.Host(name) != nil {
				name = in.ID
			}
			at := model.Assumed.Because("instance:"+name,
				"Instance "+name+" has no dump, so it is taken to be a healthy machine with no firewall.")
			i = s.AddHost(name, at)
			s.GiveRoutedUplink(i, at, own)
			s.addOtherAddresses(i, in)
		} else {
			s.GiveUplink(i, own)
		}
		if dev := s.Edit(i).Owner(own.Prefix.Addr()); dev != nil {
			dev.Public = in.Public
		}
		s.machines = append(s.machines, s.newMachine(i, in))
	}
}

func (s *site) addOtherAddresses(i int, in model.Instance) {
	h := s.Hosts[i]
	for _, p := range in.Addrs[1:] {
		if card := h.Interfaces[0]; !p.IsSingleIP() {
			h.Routed = append(h.Routed, p)
		} else if card.Addrs = append(card.Addrs, model.Address{At: in.At, Prefix: p}); p.Addr().Is6() {
			tool.RouteIPv6(h, h.StandIn)
		}
	}
}

// hostWithoutAddress returns the pasted host that an instance must be, although its dumps show no address, or -1.
func (s *site) hostWithoutAddress(in model.Instance) int {
	for i, h := range s.Given.Hosts {
		named := h.Name == in.Name || h.Name == in.ID || h.Name == "ip-"+strings.ReplaceAll(in.Addrs[0].Addr().String(), ".", "-")
		if len(cardAddresses(s.Given.Hosts[i])) == 0 && (named || len(s.Given.Hosts) == 1 && len(s.VPC.Instances) == 1) {
			return i
		}
	}
	return -1
}

// cardAddresses returns a host's addresses, with their subnets' lengths, on the interface of its default route or else on any card.
func cardAddresses(h *model.Host) (addrs []netip.Prefix) {
	l := layout.Of(h)
	uplink := l.Uplink().Device
	for _, s := range l.Subnets {
		isCard := s.Device == uplink || uplink == "" && !ifname.ForGuests(s.Device)
		if dev := h.Interface(s.Device); s.Own.IsGlobalUnicast() && isCard && (dev == nil || !dev.Provisional) {
			addrs = append(addrs, netip.PrefixFrom(s.Own, s.Prefix.Bits()))
		}
	}
	return addrs
}

func (s *site) newMachine(i int, in model.Instance) *machine {
	h := s.Hosts[i]
	m := &machine{host: i, name: h.Name, instance: in, addrs: slices.Concat(in.Addrs, h.Routed)}
	for _, p := range cardAddresses(h) {
		if m.addrs = append(m.addrs, model.Only(p.Addr())); !p.IsSingleIP() {
			m.subnets = append(m.subnets, p.Masked())
		}
	}
	for _, subnet := range s.VPC.Subnets {
		holds := func(p netip.Prefix) bool { return slices.ContainsFunc(m.addrs[:min(1, len(m.addrs))], p.Overlaps) }
		if subnet.ID == in.Subnet || in.Subnet == "" && slices.ContainsFunc(subnet.Prefixes, holds) {
			m.subnets, m.instance.Subnet, m.instance.Network = subnet.Prefixes, subnet.ID, subnet.Network
		}
	}
	return m
}

// addOtherHosts takes the hosts that no listing shows to be in the cloud, unless others are plainly there and they are not.
func (s *site) addOtherHosts(inAWS bool) {
	listed := map[int]bool{}
	for _, m := range s.machines {
		listed[m.host] = true
	}
	somePlainly := inAWS && (len(s.machines) > 0 || slices.ContainsFunc(s.Hosts, s.looksLikeEC2))
	for i, h := range s.Hosts {
		// A host that shows only its firewall needs a card for the cloud's rules to be at.
		if !listed[i] && (!somePlainly || s.looksLikeEC2(h)) {
			s.GiveUplink(i, model.Address{})
			s.machines = append(s.machines, s.newMachine(i, model.Instance{}))
		}
	}
}

// looksLikeEC2 knows an instance by its usual name, its jumbo frames or its subnet.
func (s *site) looksLikeEC2(h *model.Host) bool {
	const jumboFrames = 9001
	ranges := []netip.Prefix{netip.MustParsePrefix("172.31.0.0/16")}
	for _, subnet := range s.VPC.Subnets {
		ranges = append(ranges, subnet.Prefixes...)
	}
	return strings.HasPrefix(h.Name, "ip-") || slices.ContainsFunc(h.Interfaces,
		func(dev *model.Interface) bool { return dev.MTU == jumboFrames }) ||
		slices.ContainsFunc(cardAddresses(h), func(p netip.Prefix) bool { return slices.ContainsFunc(ranges, p.Overlaps) })
}

// addMembers adds machines to a paste that has rules alone: one that takes the address called, and one for each of several groups.
func (s *site) addMembers() {
	groups, source := s.VPC.Groups, anyMemberSource
	if len(groups) < 2 && !s.VPC.ByGroup {
		groups, source = nil, "instance"
	}
	at := model.Assumed.Because(source, "No instance was pasted, so the rules are taken to be for a healthy machine with no firewall.")
	i := s.AddHost("instance", at)
	s.GiveUplink(i, model.Address{})
	s.machines = append(s.machines, s.newMachine(i, model.Instance{}))
	at = model.Assumed.Because(memberSource, "No instance was pasted, so each group is taken to have one member, "+
		"a healthy machine with no firewall and no other group.")
	for n, g := range groups[:min(len(groups), mostMembers)] {
		i := s.AddHost(cmp.Or(g.Name, g.ID), at)
		own := model.Only(netip.AddrFrom4([4]byte{10, 215, 1, byte(n + 1)}))
		s.MakeUp(own, s.Hosts[i].Name)
		s.GiveRoutedUplink(i, at, model.Address{At: at, Prefix: own})
		s.madeUp = append(s.madeUp, own)
		own6 := model.Only(netip.AddrFrom16([16]byte{0xfd, 0, 0x02, 0x15, 15: byte(n + 1)}))
		s.MakeUp(own6, s.Hosts[i].Name)
		s.addOtherAddresses(i, model.Instance{At: at, Addrs: []netip.Prefix{own, own6}})
		s.machines = append(s.machines, s.newMachine(i, model.Instance{Tags: []string{g.ID}, TagsAt: g.At}))
	}
}

// Beside returns a world as it is to be compared with another: its lone group has a member if the other's several groups do.
func Beside(w, other *model.World) *model.World {
	if len(w.VPC.Groups) != 1 || len(other.VPC.Groups) < 2 {
		return w
	}
	w = w.Clone()
	w.VPC.ByGroup = true
	return w
}

// IsInstance reports whether a host stands in for an instance.
func IsInstance(h *model.Host) bool {
	return h.StandIn.Source != nil && strings.HasPrefix(h.StandIn.Source.Name, "instance")
}

// The names of the guesses that stand-ins for groups rest on.
const memberSource, anyMemberSource = "instance of a group", "instance of any group"

// IsMember reports whether a host stands for the members of one of several groups. Its addresses, one in each family, are made up.
func IsMember(h *model.Host) bool {
	return h.StandIn.Source != nil && h.StandIn.Source.Name == memberSource
}

// IsAnyMember reports whether a host stands for a member of whichever of several groups, for a flow that calls it by an address.
func IsAnyMember(h *model.Host) bool {
	return h.StandIn.Source != nil && h.StandIn.Source.Name == anyMemberSource
}

func targets(g *tool.Glossary) (all []tool.Target) {
	for _, in := range g.World.VPC.Instances {
		for _, name := range slices.Compact([]string{in.ID, in.Name}) {
			if name != "" && len(in.Addrs) > 0 {
				addrs := []netip.Addr{in.Addrs[0].Addr()}
				if i := slices.IndexFunc(in.Addrs, func(p netip.Prefix) bool { return isIPv6Range(p) && p.IsSingleIP() }); i > 0 {
					addrs = append(addrs, in.Addrs[i].Addr())
				}
				all = append(all, tool.Target{Kind: tool.InstanceTarget, Name: name, Addrs: addrs})
			}
		}
	}
	for _, group := range g.World.VPC.Groups {
		if h := g.World.Host(cmp.Or(group.Name, group.ID)); h != nil && IsMember(h) {
			own := h.Interface(tool.RoutedUplink).Addrs
			all = append(all, tool.Target{Kind: tool.InstanceTarget, Name: group.ID,
				Addrs: []netip.Addr{own[0].Prefix.Addr(), own[1].Prefix.Addr()}})
		}
	}
	return all
}

// title names a list for a sentence.
func title(noun string, l *model.CloudList) string {
	switch {
	case l.Unnamed:
		return "the " + noun
	case l.Name != "":
		return fmt.Sprintf("%s %s", noun, l.Name)
	}
	return noun + " " + l.ID
}
