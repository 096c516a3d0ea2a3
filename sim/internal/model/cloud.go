package model

import (
	"net/netip"
	"slices"
)

// A CloudRule is a rule of a Google Cloud firewall, or of an AWS security group or network ACL.
type CloudRule struct {
	At           Span
	Name         string
	Network      string
	Egress       bool
	Deny         bool
	Disabled     bool
	Priority     int
	Traffic      []CloudTraffic
	Sources      []netip.Prefix // with no SourceTags either, every machine in IPv4
	Destinations []netip.Prefix
	SourceTags   []string // and service accounts; in AWS, the groups and prefix lists of the other end
	TargetTags   []string
	// Hidden says that the listing has no columns for ranges and tags.
	Hidden bool
}

// CloudTraffic is one entry of a CloudRule's list of protocols.
type CloudTraffic struct {
	Proto Proto   // zero is all
	Ports []Range // none is all; for ICMP they are types
}

// A VPC is what a cloud's listings show of its machines and, in AWS, of all that lies between them. Replace its slices; never change them.
type VPC struct {
	Instances   []Instance
	Subnets     []CloudSubnet
	Groups      []CloudList
	ACLs        []CloudList
	RouteTables []CloudList
	// ByGroup says that even a lone group goes by its name, as it does among several.
	ByGroup bool
}

// later returns the VPC with each kind of listing that a later state shows in the place of its own. A group, an ACL or a route table
// that the later one lacks stays as long as something has it.
func (v VPC) later(shown VPC) VPC {
	merged := v
	overlay(&merged, &shown)
	merged.Groups = laterLists(v.Groups, shown.Groups, func(g CloudList) bool {
		return slices.ContainsFunc(merged.Instances, func(in Instance) bool { return slices.Contains(in.Tags, g.ID) })
	})
	hasSubnets := func(l CloudList) bool { return len(merged.Instances) > 0 && (l.Default || len(l.Subnets) > 0) }
	merged.ACLs = laterLists(v.ACLs, shown.ACLs, hasSubnets)
	merged.RouteTables = laterLists(v.RouteTables, shown.RouteTables, hasSubnets)
	return merged
}

func laterLists(earlier, shown []CloudList, inUse func(CloudList) bool) []CloudList {
	if len(shown) == 0 {
		return earlier
	}
	lists := slices.Clone(shown)
	for _, old := range earlier {
		old.Subnets = slices.DeleteFunc(slices.Clone(old.Subnets), func(subnet string) bool {
			return slices.ContainsFunc(shown, func(l CloudList) bool { return slices.Contains(l.Subnets, subnet) })
		})
		if inUse(old) && !slices.ContainsFunc(shown, func(l CloudList) bool { return l.ID == old.ID || l.Unnamed }) {
			lists = append(lists, old)
		}
	}
	return lists
}

// An Instance is a virtual machine.
type Instance struct {
	At              Span
	Google          bool
	ID, Name        string
	Zone            string
	Cards           []string // the IDs of its network interfaces
	Network, Subnet string
	Addrs           []netip.Prefix // its own first, then any that it is given besides
	IPv6Shown       bool           // so that it has no such address if Addrs has none
	Public          Address
	PublicShown     bool     // so that it has none if Public is zero
	Tags            []string // its security groups, or its network tags and service accounts
	TagsAt          Span     // zero if they are not shown
	SourceCheck     Tristate // that it sends and takes only packets with its own addresses
	SourceCheckAt   Span
	StoppedAt       Span // set if it is shown not to run
}

// A CloudSubnet is a subnet of an AWS VPC.
type CloudSubnet struct {
	At          Span
	ID, Network string
	Prefixes    []netip.Prefix
}

// A CloudList is a security group, a network ACL or a route table.
type CloudList struct {
	At       Span
	ID, Name string
	Unnamed  bool // rows from the console do not show the ID, so it is a blank to fill in
	Network  string
	Subnets  []string // that it is associated with
	Default  bool     // it is for the network's subnets that have no other
	Ingress  Span     // where the rules of each direction are shown; zero if they are not
	Egress   Span
	Partial  bool
	Rules    []CloudRule
	Routes   []CloudRoute
}

// Shown returns where the list's rules of one direction are shown.
func (l *CloudList) Shown(egress bool) *Span {
	if egress {
		return &l.Egress
	}
	return &l.Ingress
}

// A CloudRoute is an entry of a route table.
type CloudRoute struct {
	At        Span
	Dst       netip.Prefix // not valid for a prefix list
	Target    string       // "local", or an ID such as igw-0a1b
	Blackhole bool
}

// A CloudPort is what a cloud does at a machine's card.
type CloudPort struct {
	// Filter has the chains CloudIngress and CloudEgress. To their rules only a reply is established.
	Filter *Table
	// Hops are the routes by which the cloud sends on what the machine hands it, the longest first.
	Hops []CloudHop
	// LacksIPv6 says that a listing shows the machine to have no such address. Else NamesIPv6 says that a rule for it has such a range.
	LacksIPv6, NamesIPv6 bool
}

// A CloudHop leads to the instance with the address Via or, if that is not valid, wherever the destination is.
type CloudHop struct {
	Dst netip.Prefix
	Via netip.Addr
}

// The base chains of a CloudPort.
const (
	CloudIngress = "ingress"
	CloudEgress  = "egress"
)

// Via returns the instance to which the cloud routes a packet for dst. It is not valid if there is none.
func (p CloudPort) Via(dst netip.Addr) netip.Addr {
	if i := slices.IndexFunc(p.Hops, func(hop CloudHop) bool { return hop.Dst.Contains(dst) }); i >= 0 {
		return p.Hops[i].Via
	}
	return netip.Addr{}
}

// ShowsCloudFirewall reports whether the paste has the rules of the network between the hosts.
func (w *World) ShowsCloudFirewall() bool { return w.CloudShown.Source != nil || len(w.VPC.Groups) > 0 }
