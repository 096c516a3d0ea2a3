package cloud

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

const describeInstances = "aws ec2 describe-instances"

// amazonVPC adds what a packet meets on its way in, ACL and groups, and on its way out: groups, ACL and route table.
func (p *port) amazonVPC() {
	p.acls(false)
	for _, egress := range directions {
		p.groups(egress)
	}
	p.acls(true)
	for i, attached := range p.ofSubnet("route table", p.VPC.RouteTables) {
		if attached.applies {
			p.routes(i, attached.test)
		}
	}
}

func (p *port) call(from *model.Chain, name string, tests ...model.Op) *model.Chain {
	c := p.Filter.AddChain(&model.Chain{At: p.Filter.At, Name: name})
	tool.AddRule(from, model.Span{}, append(tests, tool.Jump(c))...)
	return c
}

// An attachment says whether a list may be the machine's, and if that is unsure, has the test.
type attachment struct {
	applies bool
	test    model.Op
}

// ofSubnet returns the attachment of each list of a kind, of which a subnet has one: its own, or else its network's default.
func (p *port) ofSubnet(noun string, lists []model.CloudList) []attachment {
	in, attachments := &p.instance, make([]attachment, len(lists))
	for _, fits := range []func(*model.CloudList) bool{
		func(l *model.CloudList) bool { return slices.Contains(l.Subnets, in.Subnet) },
		func(l *model.CloudList) bool {
			return in.Subnet != "" && l.Default && cmp.Or(in.Network, l.Network) == l.Network
		},
		func(l *model.CloudList) bool { return in.Subnet == "" || l.Unnamed },
	} {
		var ids []string
		for i := range lists {
			if attachments[i].applies = fits(&lists[i]); attachments[i].applies {
				ids = append(ids, lists[i].ID)
			}
		}
		for i, l := range lists {
			attachments[i].test = which(p.machine, noun, ids, l.ID, l.At, describeInstances+"; aws ec2 describe-subnets")
		}
		if len(ids) > 0 {
			break
		}
	}
	return attachments
}

// neighbours returns the addresses on the machine's subnet, whose packets pass no ACL and no route table.
func (p *port) neighbours() []netip.Prefix {
	near := slices.Clone(p.subnets)
	for i := 0; len(p.subnets) == 0 && p.instance.Subnet != "" && i < len(p.machines); i++ {
		if p.machines[i].instance.Subnet == p.instance.Subnet {
			near = append(near, p.machines[i].addrs...)
		}
	}
	return near
}

// acls adds the subnet's ACL, which keeps no state: a reply needs a rule of its own.
func (p *port) acls(egress bool) {
	end := peerEnd(egress)
	for i, attached := range p.ofSubnet("network ACL", p.VPC.ACLs) {
		acl := &p.VPC.ACLs[i]
		if !attached.applies || acl.Shown(egress).Source == nil {
			continue
		}
		c := p.call(p.base(egress), fmt.Sprint(p.base(egress).Name, " ACL ", i), tool.None(end.In(p.neighbours()...)), attached.test)
		rules := slices.DeleteFunc(slices.Clone(acl.Rules), func(r model.CloudRule) bool { return r.Egress != egress })
		slices.SortStableFunc(rules, func(a, b model.CloudRule) int { return a.Priority - b.Priority })
		if acl.Partial {
			fact := "a rule of " + title(aclRule, acl) + " that was not pasted allows it"
			tool.AddRule(c, acl.At, ask(fact, acl.At, "", choice.NoYes), tool.Return)
		}
		for _, r := range rules {
			verdict := tool.Return
			if p.noteFamily(&r); r.Deny {
				verdict = tool.Drop
			}
			decide(c, r.At, aclRule, i, wording(&r), traffic(&r), p.inRanges(end, slices.Concat(r.Sources, r.Destinations), r.At), verdict)
		}
		decide(c, *acl.Shown(egress), aclRule, i, "", tool.Drop)
	}
}

// groupIDs returns the groups that a machine may have, if no listing shows its own.
func (s *site) groupIDs(m *machine) (ids []string) {
	for _, g := range s.VPC.Groups {
		if m.instance.Network == "" || cmp.Or(g.Network, m.instance.Network) == m.instance.Network {
			ids = append(ids, g.ID)
		}
	}
	return ids
}

// groups adds the machine's security groups, of which any may allow a connection, and none deny it.
// Where no listing shows which it has, asking for one gives the same verdicts as asking for each.
func (p *port) groups(egress bool) {
	var own []int
	listed, possible := p.instance.TagsAt.Source != nil, p.groupIDs(p.machine)
	for i, g := range p.VPC.Groups {
		isUnknown := !listed || g.Unnamed && len(p.madeUp) == 0
		if slices.Contains(p.instance.Tags, g.ID) || isUnknown && slices.Contains(possible, g.ID) {
			own = append(own, i)
		}
	}
	if len(own) == 0 {
		return
	}
	c := p.call(p.base(egress), p.base(egress).Name+" groups", tool.None(isReply))
	for _, i := range own {
		var has model.Op
		if g := &p.VPC.Groups[i]; !listed {
			has = which(p.machine, groupRule, possible, g.ID, g.At, describeInstances)
		}
		p.group(c, i, egress, has)
	}
	for _, id := range p.instance.Tags {
		isPasted := func(g model.CloudList) bool { return g.ID == id || g.Unnamed }
		if !slices.ContainsFunc(p.VPC.Groups, isPasted) {
			fact := "security group " + id + ", which was not pasted, allows it"
			allows := ask(fact, p.instance.TagsAt, "aws ec2 describe-security-groups", choice.NoYes)
			tool.AddRule(c, p.instance.TagsAt, allows, tool.Return)
		}
	}
	for _, i := range own {
		var has model.Op
		if g := &p.VPC.Groups[i]; !listed {
			has = which(p.machine, groupRule, possible, g.ID, g.At, describeInstances)
		}
		decide(c, *p.VPC.Groups[i].Shown(egress), groupRule, i, "", has, tool.Drop)
	}
}

func (p *port) group(c *model.Chain, i int, egress bool, has model.Op) {
	g := &p.VPC.Groups[i]
	if g.Shown(egress).Source == nil { // a new group lets everything out
		tool.AddRule(c, model.Span{}, has, tool.Return)
		return
	}
	for n := range g.Rules {
		p.noteFamily(&g.Rules[n])
	}
	key := fmt.Sprint(i, egress)
	if p.chains[key] == nil {
		p.chains[key] = p.groupRules(i, egress)
	}
	for _, r := range p.chains[key].Rules {
		if has != nil {
			r.Clauses = slices.Insert(slices.Clone(r.Clauses), len(r.Clauses)-1, model.Clause{Op: has})
		}
		c.Rules = append(c.Rules, r)
	}
}

// groupRules returns a group's rules, which all its members share.
func (s *site) groupRules(i int, egress bool) *model.Chain {
	g, c, end := &s.VPC.Groups[i], &model.Chain{}, peerEnd(egress)
	for _, r := range g.Rules {
		if r.Egress != egress {
			continue
		}
		peers := []model.Op{s.inRanges(end, slices.Concat(r.Sources, r.Destinations), r.At)}
		for _, id := range r.SourceTags {
			peers = append(peers, s.inGroup(end, id, r.At))
		}
		decide(c, r.At, groupRule, i, wording(&r), traffic(&r), tool.Any(peers...), tool.Return)
	}
	if g.Partial {
		const show = "aws ec2 describe-security-groups"
		tool.AddRule(c, g.At, ask("a rule of "+title(groupRule, g)+" that was not pasted allows it", g.At, show, choice.NoYes),
			tool.Return)
	}
	return c
}

// inGroup tests that an end is a member of a group, by its private address, or in a prefix list.
func (s *site) inGroup(end tool.End, id string, at model.Span) model.Op {
	if strings.HasPrefix(id, "pl-") {
		command := "aws ec2 get-managed-prefix-list-entries --prefix-list-id " + id
		return ask("the other end is in the prefix list "+id, at, command, choice.NoYes)
	}
	isMember := func(name string) model.Op {
		return ask(name+" is in security group "+id, at, describeInstances, choice.YesNo)
	}
	maybe := func(m *machine) model.Op {
		if ids := s.groupIDs(m); len(ids) == 1 && ids[0] == id {
			return nil
		}
		return isMember(m.name)
	}
	return s.tagged(end, id, maybe, isMember("the other end"))
}

// routes adds a route table. Only its dead ends need rules; Hops has the routes that lead to another instance.
func (p *port) routes(i int, attached model.Op) {
	table := &p.VPC.RouteTables[i]
	leavesSubnet := tool.None(tool.Destination.In(slices.Concat(p.neighbours(), linkLocal)...))
	c := p.call(p.base(true), fmt.Sprint("routes ", i), leavesSubnet, attached)
	routes := slices.Clone(table.Routes)
	slices.SortStableFunc(routes, func(a, b model.CloudRoute) int { return b.Dst.Bits() - a.Dst.Bits() })
	for _, r := range routes {
		fits := tool.Destination.In(r.Dst)
		if !r.Dst.IsValid() {
			fits = all(p.isOutside(tool.Destination), ask("the destination is in the prefix list of "+r.Target, r.At, "", choice.NoYes))
		} else if attached == nil {
			p.Hops = append(p.Hops, model.CloudHop{Dst: r.Dst, Via: p.addressOf(r.Target)})
		}
		if why, when := p.deadEnd(r); why != "" {
			decide(c, r.At, routeRule, i, "sends it to "+r.Target+why, fits, when, tool.Drop)
		}
		decide(c, r.At, routeRule, i, "sends it to "+r.Target, fits, tool.Return)
	}
	var lost model.Op
	if !slices.ContainsFunc(routes, func(r model.CloudRoute) bool { return r.Target == "local" }) || len(p.madeUp) > 0 {
		lost = p.isOutside(tool.Destination) // every table has the route for its own network, pasted or not
	}
	if !table.Partial {
		decide(c, table.At, routeRule, i, "", lost, tool.Drop)
	}
}

var linkLocal = prefixes("169.254.0.0/16")

// deadEnd says why a route's target loses packets, and which.
func (p *port) deadEnd(r model.CloudRoute) (why string, when model.Op) {
	switch kind, _, _ := strings.Cut(r.Target, "-"); {
	case r.Blackhole:
		return ", which is gone", nil
	case kind == "igw" && p.instance.PublicShown && !p.instance.Public.Prefix.IsValid():
		return ", an Internet gateway, which serves only instances with a public address, and " + p.name + " has none", isIPv4
	case kind == "nat" || kind == "eigw":
		return ", a gateway for connections that start inside, and this one came from outside", all(isReply, p.isOutside(tool.Destination))
	}
	return "", nil
}

// addressOf returns the address of the instance that a route names, by itself or by its card.
func (s *site) addressOf(target string) netip.Addr {
	for _, in := range s.VPC.Instances {
		if (in.ID == target || slices.Contains(in.Cards, target)) && len(in.Addrs) > 0 {
			return in.Addrs[0].Addr()
		}
	}
	return netip.Addr{}
}
