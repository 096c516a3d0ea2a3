package cloud

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// What a rule stands for. It is the rule's Comment; Handle is the place of its list or of its Google rule, and Text words it.
const (
	googleRule   = "firewall rule"
	googleDenial = "implied rule"
	groupRule    = "security group"
	aclRule      = "network ACL"
	routeRule    = "route table"
	sourceCheck  = "source check"
	instanceRule = "instance"
)

// A port writes the rules at one machine's card.
type port struct {
	*site
	*machine
	model.CloudPort
}

var directions = [...]bool{false, true} // whether it is egress

func newPort(s *site, m *machine) *port {
	p := &port{site: s, machine: m}
	p.LacksIPv6 = m.instance.IPv6Shown && !slices.ContainsFunc(m.addrs, isIPv6Range)
	p.Filter = tool.NewTable(tableName, model.Span{Source: &model.Source{Origin: model.Inferred, Name: m.name}})
	tool.AddFilter(p.Filter, model.CloudIngress, model.Ingress, 0)
	tool.AddFilter(p.Filter, model.CloudEgress, model.Egress, 0)
	return p
}

func (p *port) base(egress bool) *model.Chain {
	if egress {
		return p.Filter.Chain(model.CloudEgress)
	}
	return p.Filter.Chain(model.CloudIngress)
}

// peerEnd returns the end of a packet that is not the machine.
func peerEnd(egress bool) tool.End {
	if egress {
		return tool.Destination
	}
	return tool.Source
}

// decide adds a rule that a trace tells of.
func decide(c *model.Chain, at model.Span, kind string, place int, text string, ops ...model.Op) {
	r := tool.AddRule(c, at, ops...)
	r.Comment, r.Handle, r.Text = kind, int32(place), text
}

var (
	isReply  = tool.HasBit(model.CTState, model.StateEstablished)
	isIPv4   = tool.Equals(model.NFProto, uint64(model.IPv4))
	internal = prefixes("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "100.64.0.0/10", "169.254.0.0/16", "fc00::/7")
)

func prefixes(texts ...string) (all []netip.Prefix) {
	for _, text := range texts {
		all = append(all, netip.MustParsePrefix(text))
	}
	return all
}

func isIPv6Range(p netip.Prefix) bool { return p.Addr().Is6() }

// noteFamily records whether a rule that may be for the machine names IPv6.
func (p *port) noteFamily(r *model.CloudRule) {
	if !p.LacksIPv6 {
		p.NamesIPv6 = p.NamesIPv6 || slices.ContainsFunc(r.Sources, isIPv6Range) || slices.ContainsFunc(r.Destinations, isIPv6Range)
	}
}

// isOutside tests for an address on the Internet. A VPC may use public ranges within.
func (p *port) isOutside(end tool.End) model.Op {
	return tool.None(end.In(slices.Concat(internal, p.subnets)...))
}

// ask returns the test that a clause is so.
func ask(clause string, at model.Span, command string, answers []string) model.Op {
	q := model.Question{Kind: choice.Policy, Subject: clause, Answers: answers, At: at, Command: command}
	return tool.Asks(model.Guess{Question: q}, "yes")
}

// which returns the test that a machine has one of several things, where nothing shows which. It is nil if there is only one.
func which(m *machine, noun string, all []string, wanted string, at model.Span, command string) model.Op {
	if len(all) < 2 {
		return nil
	}
	q := model.Question{Kind: choice.CloudMember, Subject: noun + " of " + m.name, Answers: all, At: at, Command: command}
	return tool.Asks(model.Guess{Question: q}, wanted)
}

// checkInstance adds what stops packets whatever the firewall says.
func (p *port) checkInstance() {
	in := &p.instance
	if in.StoppedAt.Source != nil {
		decide(p.base(false), in.StoppedAt, instanceRule, 0, p.name+" is not running", tool.Drop)
	}
	for _, egress := range directions {
		foreign := tool.None(peerEnd(egress).Other().In(p.addrs...))
		if !in.IPv6Shown && !slices.ContainsFunc(p.addrs, isIPv6Range) {
			foreign = all(isIPv4, foreign)
		}
		switch {
		case in.SourceCheck == model.On:
			decide(p.base(egress), in.SourceCheckAt, sourceCheck, 0, "", foreign, tool.Drop)
		case in.SourceCheck == model.NotShown && len(p.VPC.Groups) > 0 && len(p.addrs) > 0:
			const show = "aws ec2 describe-instances"
			decide(p.base(egress), model.Span{}, sourceCheck, 0, "", foreign,
				ask(p.name+"'s source/destination check is on", model.Span{}, show, choice.YesNo), tool.Drop)
		}
	}
	if in.PublicShown && !in.Public.Prefix.IsValid() && in.SourceCheck != model.Off {
		text := p.name + " has no public address, so nothing on the Internet can call it"
		decide(p.base(false), in.At, instanceRule, 0, text, isIPv4, tool.None(isReply), p.isOutside(tool.Source), tool.Drop)
	}
}

// traffic returns the test for a rule's protocols and ports.
func traffic(r *model.CloudRule) model.Op {
	var tests []model.Op
	for _, t := range r.Traffic {
		if t.Proto == 0 {
			return tool.None()
		}
		if len(t.Ports) == 0 {
			tests = append(tests, tool.Equals(model.L4Proto, uint64(t.Proto)))
		}
		for _, ports := range t.Ports {
			if field, isICMP := map[model.Proto]model.Field{model.ICMP: model.ICMPType, model.ICMPv6: model.ICMP6Type}[t.Proto]; isICMP {
				tests = append(tests, &model.Match{Left: field, Range: ports})
			} else {
				tests = append(tests, tool.Ports(t.Proto, ports))
			}
		}
	}
	return tool.Any(tests...)
}

// inRanges tests that an end is in one of a rule's ranges. A made-up address proves nothing of a private one.
func (s *site) inRanges(end tool.End, ranges []netip.Prefix, at model.Span) model.Op {
	if len(s.madeUp) == 0 || slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Bits() == 0 && p.Addr().Is4() }) {
		return end.In(ranges...)
	}
	isMadeUp := end.In(s.madeUp...)
	test := all(end.In(ranges...), tool.None(isMadeUp))
	isPrivate := func(p netip.Prefix) bool { return p.Addr().Is4() && slices.ContainsFunc(internal, p.Overlaps) }
	if i := slices.IndexFunc(ranges, isPrivate); i >= 0 {
		asked := ask("the other end's address is in "+ranges[i].String(), at, "aws ec2 describe-instances", choice.YesNo)
		test = tool.Any(test, all(isMadeUp, asked))
	}
	return test
}

// all holds if each of the tests does. Nil ones are left out.
func all(tests ...model.Op) model.Op {
	var failures []model.Op
	for _, t := range tests {
		if t != nil {
			failures = append(failures, tool.None(t))
		}
	}
	return tool.None(failures...)
}

// tagged tests that an end is a machine with a tag or in a group. For one that no listing shows it asks maybe.
func (s *site) tagged(end tool.End, tag string, maybe func(*machine) model.Op, otherwise model.Op) model.Op {
	var members, known []netip.Prefix
	var tests []model.Op
	for _, m := range s.machines {
		switch known = append(known, m.addrs...); {
		case slices.Contains(m.instance.Tags, tag):
			members = append(members, m.addrs...)
		case m.instance.TagsAt.Source == nil && len(m.addrs) > 0:
			tests = append(tests, all(end.In(m.addrs...), maybe(m)))
		}
	}
	inside := slices.Clone(internal) // a VPC's IPv6 ranges are public ones
	for _, subnet := range s.VPC.Subnets {
		inside = append(inside, subnet.Prefixes...)
	}
	stranger := all(end.In(inside...), tool.None(end.In(known...)), otherwise)
	return tool.Any(append([]model.Op{end.In(members...), stranger}, tests...)...)
}

// wording says what a rule is for: "TCP port 22 from 0.0.0.0/0".
func wording(r *model.CloudRule) string {
	var kinds, peers []string
	for _, t := range r.Traffic {
		kinds = append(kinds, trafficText(t))
	}
	way, ranges := " from ", r.Sources
	if r.Egress {
		way, ranges = " to ", r.Destinations
	}
	for _, p := range ranges {
		peers = append(peers, tool.Written(p))
	}
	if peers = append(peers, r.SourceTags...); len(peers) == 0 {
		return prose.Few(kinds, "and")
	}
	return prose.Few(kinds, "and") + way + prose.Few(peers, "or")
}

func trafficText(t model.CloudTraffic) string {
	name := cmp.Or(map[model.Proto]string{0: "all traffic"}[t.Proto], strings.ToUpper(t.Proto.String()))
	switch {
	case name[0] <= '9':
		return "protocol " + name
	case len(t.Ports) == 0:
		return name
	case t.Proto == model.ICMP || t.Proto == model.ICMPv6:
		return fmt.Sprintf("%s type %d", name, t.Ports[0].Min.Lo)
	case t.Ports[0].Single():
		return fmt.Sprintf("%s port %d", name, t.Ports[0].Min.Lo)
	}
	return fmt.Sprintf("%s ports %d to %d", name, t.Ports[0].Min.Lo, t.Ports[0].Max.Lo)
}
