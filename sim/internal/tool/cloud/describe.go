package cloud

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// A decision is a step at one of the cloud's rules.
type decision struct {
	*trace.Step
	world   *model.World
	machine string
	egress  bool
}

func decisionAt(g *tool.Glossary, s *trace.Step) decision {
	return decision{s, g.World, s.Table.At.Source.Name, !strings.HasPrefix(s.Chain.Name, model.CloudIngress)}
}

// list returns the group, ACL or route table that a rule is from.
func (d decision) list(r *model.Rule) *model.CloudList {
	vpc := &d.world.VPC
	return &map[string][]model.CloudList{groupRule: vpc.Groups, aclRule: vpc.ACLs, routeRule: vpc.RouteTables}[r.Comment][r.Handle]
}

// instance returns what a listing shows of the machine, which may be nothing.
func (d decision) instance() model.Instance {
	if h := d.world.Host(d.machine); h != nil {
		for _, in := range d.world.VPC.Instances {
			if len(in.Addrs) > 0 && h.Owner(in.Addrs[0].Addr()) != nil {
				return in
			}
		}
	}
	return model.Instance{}
}

func (d decision) isReply() bool { return !d.Packet.Leg.FromClient() }

// traffic says what the packet is to a rule: "TCP port 443 from 198.51.100.7".
func (d decision) traffic() string {
	p := &d.Packet
	t := model.CloudTraffic{Proto: p.Proto}
	if p.HasPorts() {
		t.Ports = []model.Range{model.Const(uint64(p.DstPort))}
	}
	text := trafficText(t)
	switch {
	case p.Proto == model.IPIP:
		text = "IP protocol 4 (IPIP)"
	case p.Tunnel != nil:
		text += " (" + strings.Replace(string(p.Tunnel.Kind), "vxlan", "VXLAN", 1) + ")"
	case d.isReply() && p.HasPorts():
		text = "the reply, for the sender's " + text + ","
	}
	if d.egress {
		return text + " to " + p.Dst.String()
	}
	return text + " from " + p.Src.String()
}

func describe(g *tool.Glossary, s *trace.Step) (text string, dull bool) {
	d := decisionAt(g, s)
	cite, r, later := tool.Cite(s.At), s.Rule, s.Packet.Leg != packet.Request && s.Packet.Leg != packet.Reply
	way := map[bool]string{false: " into ", true: " out of "}[d.egress] + d.machine
	switch {
	case r.Comment == routeRule && r.Text == "":
		return fmt.Sprintf("%s%s has no route from %s to %s", title(routeRule, d.list(r)), cite, d.machine, s.Packet.Dst), false
	case r.Comment == routeRule:
		return title(routeRule, d.list(r)) + cite + " " +
				strings.Replace(r.Text, "it", "what "+d.machine+" has for "+s.Packet.Dst.String(), 1),
			s.Cause == 0
	case s.Cause == 0 && r.Comment == googleRule:
		return "the cloud's firewall rule " + g.World.Cloud[r.Handle].Name + cite + " allows " + d.traffic(), later
	case s.Cause == 0:
		return title(r.Comment, d.list(r)) + cite + " lets " + d.traffic() + way, later
	}
	switch r.Comment {
	case instanceRule:
		return r.Text + cite, false
	case sourceCheck:
		const text = "the cloud's source/destination check%s drops a packet of %s's that is %s %s, which is not the instance's own address"
		way := map[bool]string{false: "for", true: "from"}[d.egress]
		return fmt.Sprintf(text, cite, d.machine, way, peerEnd(d.egress).Other().Of(s.Packet.Tuple)), false
	case googleRule:
		return "the cloud's firewall rule " + g.World.Cloud[r.Handle].Name + cite + " denies " + d.traffic(), false
	case googleDenial:
		text = "the cloud firewall has no rule that lets " + d.traffic() + way + cite
	case aclRule:
		if text = title(aclRule, d.list(r)) + cite + " does not let " + d.traffic() + way + "'s subnet"; d.isReply() {
			text += "; an ACL keeps no state, so replies need a rule of their own"
		}
	case groupRule:
		text = title(groupRule, d.list(r)) + cite + " does not let " + d.traffic() + way + d.alternatives()
	}
	if near := misses(g, s); len(near) > 0 {
		text += ": " + near[0].Text
	}
	return text, false
}

func shows(g *tool.Glossary, s *trace.Step) string {
	if decisionAt(g, s).instance().Google && s.Rule.Comment != googleRule && s.Rule.Comment != googleDenial {
		return showInstances
	}
	return map[string]string{
		googleRule: showRules, googleDenial: showRules,
		groupRule: "aws ec2 describe-security-groups", aclRule: "aws ec2 describe-network-acls",
		routeRule: "aws ec2 describe-route-tables", sourceCheck: describeInstances, instanceRule: describeInstances,
	}[s.Rule.Comment]
}

// alternatives says what a machine's groups do allow, unless a near miss says more.
func (d decision) alternatives() string {
	var allowed []string
	for i := range d.Chain.Rules {
		if r := &d.Chain.Rules[i]; r.Text != "" && !slices.Contains(allowed, r.Text) {
			allowed = append(allowed, r.Text)
		}
	}
	if len(allowed) == 0 || len(d.misses()) > 0 {
		return ""
	}
	return ", only " + prose.Few(allowed, "and")
}

func misses(g *tool.Glossary, s *trace.Step) []tool.Miss { return decisionAt(g, s).misses() }

// The tests of a rule that allows, in their order.
const (
	trafficClause = iota
	peerClause
	targetClause
)

// misses returns the rules that are for the packet's port, but for another source or another machine, or that come too late.
func (d decision) misses() (near []tool.Miss) {
	const most = 3
	for i := 0; d.Probe != nil && i < len(d.Chain.Rules) && len(near) < most; i++ {
		r := &d.Chain.Rules[i]
		if r.Text == "" || r.Action() == tool.Drop || r.Comment == routeRule {
			continue
		}
		failed := slices.DeleteFunc(d.Probe(r), func(m trace.Miss) bool { return m.Unsure })
		name := "a rule" + tool.Cite(r.At)
		if r.Comment == googleRule {
			name = "the rule " + d.world.Cloud[r.Handle].Name + tool.Cite(r.At)
		}
		switch {
		case len(failed) == 0 && d.Rule.Text != "" && r.Comment != groupRule:
			near = append(near, tool.Miss{At: r.At, Text: name + " allows it, but comes after the one that denies"})
		case len(failed) != 1 || failed[0].Clause == trafficClause && !d.isOtherProtocol(r):
		case failed[0].Clause == targetClause && r.Comment == googleRule:
			near = append(near, tool.Miss{At: r.At, Text: name + " allows it, but " + d.whyNoTarget(&d.world.Cloud[r.Handle])})
		case failed[0].Clause <= peerClause && !strings.HasPrefix(r.Text, "all traffic") && !strings.Contains(r.Text, "ports 0 to"):
			near = append(near, tool.Miss{At: r.At, Text: name + " allows only " + r.Text + d.publicNote(r)})
		}
	}
	return near
}

// isOtherProtocol reports whether a rule has the packet's port, but for TCP in the place of UDP or the reverse.
func (d decision) isOtherProtocol(r *model.Rule) bool {
	m, ok := r.Clauses[trafficClause].Op.(*model.Match)
	return ok && d.Packet.HasPorts() && m.Left != model.L4Proto && m.Range == model.Const(uint64(d.Packet.DstPort))
}

func (d decision) publicNote(r *model.Rule) string {
	isInstances := func(in model.Instance) bool { return in.Public.Prefix.Addr() == peerEnd(d.egress).Of(d.Packet.Tuple) }
	if strings.Contains(r.Text, "sg-") && slices.ContainsFunc(d.world.VPC.Instances, isInstances) {
		return ", and a group matches its members only by their private addresses"
	}
	return ""
}

func (d decision) whyNoTarget(r *model.CloudRule) string {
	switch in := d.instance(); {
	case r.Disabled:
		return "is disabled"
	case in.Network != "" && r.Network != in.Network:
		return fmt.Sprintf("is for the network %s, and %s is in %s", r.Network, d.machine, in.Network)
	case len(r.TargetTags) == 0:
		return "is for machines with a tag that " + d.machine + " lacks"
	default:
		return fmt.Sprintf("is for machines tagged %s, and %s is not%s", prose.Few(r.TargetTags, "or"), d.machine, tool.Cite(in.TagsAt))
	}
}
