package aws

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/document"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

const (
	lists = "SecurityGroups SecurityGroupRules NetworkAcls RouteTables Subnets Reservations Instances NetworkInterfaces"
	// The keys that an object may start with, when a query or the user has taken it out of its list.
	firstKeys = lists + ` Description Group* IpPermissions* OwnerId VpcId Tags SecurityGroup* Associations Entries NetworkAclId RouteTableId
		Routes PropagatingVgws AmiLaunchIndex Architecture ImageId InstanceId ReservationId Availability* Subnet* CidrBlock`
	// mostInstances is how many a trace can wire together quickly.
	mostInstances = 1000
)

func objectsExtent(b *dump.Block) int {
	if !document.Opens(b, firstKeys) {
		return 0
	}
	head := document.Head(b)
	has := func(key string) bool { return head.Get(key).Kind() == document.List }
	if readerOf(head) == nil && !slices.ContainsFunc(strings.Fields(lists), has) {
		return 0
	}
	return document.Extent(b)
}

type reader struct {
	model.VPC
	into *dump.Target
}

func readObjects(b *dump.Block, into *dump.Target) {
	r := &reader{own(into.World.VPC), into}
	document.Read(b, into, r.read)
	if len(r.Instances) > mostInstances {
		into.Errorf(r.Instances[mostInstances].At, "Only the first %d instances are read; list fewer, with --instance-ids.", mostInstances)
		r.Instances = r.Instances[:mostInstances]
	}
	into.World.VPC = r.VPC
}

// readerOf knows an object by a key that only its kind has.
func readerOf(n *document.Node) func(*reader, *document.Node) {
	switch has := func(key string) bool { return n.Get(key) != nil }; {
	case has("IpPermissions") || has("IpPermissionsEgress"):
		return (*reader).group
	case has("IsEgress"):
		return (*reader).groupRule
	case has("Entries") && (has("NetworkAclId") || has("Associations")):
		return (*reader).acl
	case has("Routes") && (has("RouteTableId") || has("Associations")):
		return (*reader).routeTable
	case has("InstanceId") || has("NetworkInterfaceId") && has("PrivateIpAddress"):
		return (*reader).instance
	case has("SubnetId") && has("CidrBlock"):
		return (*reader).subnet
	}
	return nil
}

func (r *reader) read(n *document.Node) {
	if read := readerOf(n); read != nil {
		read(r, n)
		return
	}
	if n.Kind() == document.List {
		for _, item := range n.Items() {
			r.read(item)
		}
	}
	for key := range strings.FieldsSeq(lists) {
		for _, item := range n.Get(key).Items() {
			r.read(item)
		}
	}
}

func number(n *document.Node) int {
	if value, ok := n.Int(); ok {
		return value
	}
	return -1
}

// rule reads a protocol with its ports. It reports one that cannot be read.
func (r *reader) rule(n, protocol, first, last *document.Node, egress bool) (model.CloudRule, bool) {
	rule := model.CloudRule{At: cmp.Or(first.At(), protocol.At(), n.At()).First(), Egress: egress}
	proto, ok := protocolOf(protocol.Text())
	if ok {
		rule.Traffic, ok = trafficOf(proto, number(first), number(last))
	}
	if !ok && !n.Cut() {
		r.into.Errorf(rule.At, "The protocol %.20q or its ports cannot be read.", protocol.Text())
	}
	return rule, ok
}

func (r *reader) peers(rule *model.CloudRule, values ...*document.Node) (ok bool) {
	ok = true
	for _, n := range values {
		if n.Text() != "" && !addPeer(rule, n.Text()) {
			r.into.Errorf(n.At(), "%.60q is not a range of addresses, a group or a prefix list.", n.Text())
			ok = false
		}
	}
	return ok
}

func newList(n *document.Node, idKey, blank string) model.CloudList {
	l := model.CloudList{At: cmp.Or(n.Get(idKey).At(), n.At()).First(), ID: n.Get(idKey).Text(), Network: n.Get("VpcId").Text(),
		Partial: n.Cut()}
	if l.ID == "" {
		l.ID, l.Unnamed = blank, true
	}
	return l
}

func (r *reader) group(n *document.Node) {
	g := newList(n, "GroupId", blankGroup)
	if g.Name = n.Get("GroupName").Text(); g.Unnamed && g.Name != "" {
		g.ID += "-OF-" + g.Name
	}
	for i, key := range []string{"IpPermissions", "IpPermissionsEgress"} {
		*g.Shown(i == 1) = n.Get(key).At().First()
		for _, p := range n.Get(key).Items() {
			rule, ok := r.rule(p, p.Get("IpProtocol"), p.Get("FromPort"), p.Get("ToPort"), i == 1)
			ok = r.peers(&rule, slices.Concat(each(p.Get("IpRanges"), "CidrIp"), each(p.Get("Ipv6Ranges"), "CidrIpv6"),
				each(p.Get("UserIdGroupPairs"), "GroupId"), each(p.Get("PrefixListIds"), "PrefixListId"))...) && ok
			if g.Partial = g.Partial || !ok; len(rule.Traffic) > 0 {
				g.Rules = append(g.Rules, rule)
			}
		}
	}
	r.Groups = put(r.Groups, g, listID)
}

// groupRule reads an item of describe-security-group-rules.
func (r *reader) groupRule(n *document.Node) {
	g := newList(n, "GroupId", blankGroup)
	if i := slices.IndexFunc(r.Groups, func(old model.CloudList) bool { return old.ID == g.ID }); i >= 0 {
		g = r.Groups[i]
	}
	rule, ok := r.rule(n, n.Get("IpProtocol"), n.Get("FromPort"), n.Get("ToPort"), n.Get("IsEgress").Bool())
	ok = r.peers(&rule, n.Get("CidrIpv4"), n.Get("CidrIpv6"), n.Get("PrefixListId"), n.Get("ReferencedGroupInfo", "GroupId")) && ok
	if g.Partial = g.Partial || !ok || n.Cut(); ok {
		g.Rules = append(slices.Clip(g.Rules), rule)
	}
	g.Ingress, *g.Shown(rule.Egress) = cmp.Or(g.Ingress, g.At), cmp.Or(*g.Shown(rule.Egress), g.At)
	r.Groups = put(r.Groups, g, listID)
}

func associate(l *model.CloudList, n *document.Node) {
	for _, a := range n.Get("Associations").Items() {
		if subnet := a.Get("SubnetId").Text(); subnet != "" {
			l.Subnets = append(l.Subnets, subnet)
		}
		l.Default = a.Get("Main").Bool() || l.Default
	}
}

func (r *reader) acl(n *document.Node) {
	acl := newList(n, "NetworkAclId", blankACL)
	associate(&acl, n)
	acl.Ingress = n.Get("Entries").At().First()
	acl.Egress = acl.Ingress
	for _, e := range n.Get("Entries").Items() {
		first := cmp.Or(e.Get("PortRange", "From"), e.Get("IcmpTypeCode", "Type"))
		rule, ok := r.rule(e, e.Get("Protocol"), first, e.Get("PortRange", "To"), e.Get("Egress").Bool())
		rule.At, rule.Priority = cmp.Or(e.Get("RuleNumber").At(), rule.At), number(e.Get("RuleNumber"))
		rule.Deny = e.Get("RuleAction").Text() != "allow"
		if ok = r.peers(&rule, e.Get("CidrBlock"), e.Get("Ipv6CidrBlock")) && ok && !e.Cut(); ok {
			acl.Rules = append(acl.Rules, rule)
		}
		acl.Partial = acl.Partial || !ok
	}
	r.ACLs = put(r.ACLs, acl, listID)
}

const targetKeys = `InstanceId NetworkInterfaceId GatewayId NatGatewayId VpcPeeringConnectionId TransitGatewayId EgressOnlyInternetGatewayId
	LocalGatewayId CarrierGatewayId CoreNetworkArn`

func (r *reader) routeTable(n *document.Node) {
	table := newList(n, "RouteTableId", blankRouteTable)
	associate(&table, n)
	for _, e := range n.Get("Routes").Items() {
		dst := cmp.Or(e.Get("DestinationCidrBlock"), e.Get("DestinationIpv6CidrBlock"), e.Get("DestinationPrefixListId"))
		route := model.CloudRoute{At: cmp.Or(dst.At(), e.At()).First(), Blackhole: e.Get("State").Text() == "blackhole"}
		for key := range strings.FieldsSeq(targetKeys) {
			if route.Target == "" {
				route.Target = e.Get(key).Text()
			}
		}
		if prefix, ok := listing.Prefix(dst.Text()); ok {
			route.Dst = prefix.Masked()
		}
		table.Routes = append(table.Routes, route)
	}
	r.RouteTables = put(r.RouteTables, table, listID)
}

func prefixesOf(values ...*document.Node) (all []netip.Prefix) {
	for _, n := range values {
		if p, ok := listing.Prefix(n.Text()); ok && !slices.Contains(all, p) {
			all = append(all, p)
		}
	}
	return all
}

// each returns the values under a key in the items of a list.
func each(list *document.Node, key string) (values []*document.Node) {
	for _, item := range list.Items() {
		values = append(values, item.Get(key))
	}
	return values
}

func (r *reader) subnet(n *document.Node) {
	s := model.CloudSubnet{At: n.Get("SubnetId").At(), ID: n.Get("SubnetId").Text(), Network: n.Get("VpcId").Text()}
	s.Prefixes = prefixesOf(append(each(n.Get("Ipv6CidrBlockAssociationSet"), "Ipv6CidrBlock"), n.Get("CidrBlock"))...)
	r.Subnets = put(r.Subnets, s, func(s *model.CloudSubnet) string { return s.ID })
}

// instance reads an instance, or a network interface, which is all that shows of a database or a load balancer.
func (r *reader) instance(n *document.Node) {
	id := cmp.Or(n.Get("InstanceId"), n.Get("Attachment", "InstanceId"), n.Get("NetworkInterfaceId"))
	in := model.Instance{At: id.At(), ID: id.Text(), Network: n.Get("VpcId").Text(), Subnet: n.Get("SubnetId").Text()}
	addrs := []*document.Node{n.Get("PrivateIpAddress")}
	for _, card := range append(n.Get("NetworkInterfaces").Items(), n) {
		addrs = slices.Concat(addrs, each(card.Get("PrivateIpAddresses"), "PrivateIpAddress"),
			each(card.Get("Ipv6Addresses"), "Ipv6Address"),
			each(card.Get("Ipv4Prefixes"), "Ipv4Prefix"), each(card.Get("Ipv6Prefixes"), "Ipv6Prefix"))
		in.IPv6Shown = in.IPv6Shown || card.Get("Ipv6Addresses") != nil && !n.Cut()
		if id := card.Get("NetworkInterfaceId").Text(); id != "" {
			in.Cards = append(in.Cards, id)
		}
	}
	in.Addrs = prefixesOf(addrs...)
	public := cmp.Or(n.Get("PublicIpAddress"), n.Get("Association", "PublicIp"))
	if p := prefixesOf(public); len(p) > 0 {
		in.Public = model.Address{At: public.At(), Prefix: p[0]}
	}
	check, groups := n.Get("SourceDestCheck"), cmp.Or(n.Get("SecurityGroups"), n.Get("Groups"))
	// A query may have left the public address out, but then hardly keeps this.
	if in.PublicShown = public.Text() == "" && check != nil && !n.Cut(); check != nil {
		in.SourceCheck, in.SourceCheckAt = model.Switch(check.Bool()), check.At()
	}
	in.TagsAt = groups.At().First()
	for _, group := range each(groups, "GroupId") {
		in.Tags = append(in.Tags, group.Text())
	}
	for _, tag := range n.Get("Tags").Items() {
		if tag.Get("Key").Peek() == "Name" && tag.Get("Key").Text() != "" {
			in.Name = strings.Join(strings.Fields(tag.Get("Value").Text()), "-")
		}
	}
	if state := n.Get("State", "Name"); state != nil && state.Text() != "running" {
		in.StoppedAt = state.At()
	}
	isCard := func(other model.Instance) bool { return n.Get("InstanceId") == nil && other.ID == in.ID }
	if len(r.Instances) <= mostInstances && !slices.ContainsFunc(r.Instances, isCard) {
		r.Instances = put(r.Instances, in, func(in *model.Instance) string { return in.ID })
	}
}
