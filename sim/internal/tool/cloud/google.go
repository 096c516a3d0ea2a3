package cloud

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

const (
	showRules     = "gcloud compute firewall-rules list --format=json"
	showInstances = "gcloud compute instances list --format=json"
)

// googleFirewall adds the rules of the machine's network. The lowest priority decides, a deny before an allow,
// and with none everything may go out and nothing come in.
func (p *port) googleFirewall() {
	order, networks := make([]int, len(p.Cloud)), []string{}
	for i, r := range p.Cloud {
		if order[i] = i; r.Network != "" && !slices.Contains(networks, r.Network) {
			networks = append(networks, r.Network)
		}
	}
	rank := func(i int) int { return 2*p.Cloud[i].Priority - map[bool]int{true: 1}[p.Cloud[i].Deny] }
	slices.SortStableFunc(order, func(a, b int) int { return rank(a) - rank(b) })
	for _, egress := range directions {
		tool.AddRule(p.base(egress), model.Span{}, isReply, tool.Accept)
	}
	for _, i := range order {
		r, verdict := withDefaultRange(p.withStockRanges(p.Cloud[i])), tool.Accept
		if p.noteFamily(&r); r.Deny {
			verdict = tool.Drop
		}
		var inNetwork model.Op
		if own := p.instance.Network; r.Disabled || own != "" && cmp.Or(r.Network, own) != own {
			inNetwork = tool.Any()
		} else if own == "" && r.Network != "" {
			inNetwork = which(p.machine, "VPC network", networks, r.Network, r.At, showInstances)
		}
		decide(p.base(r.Egress), r.At, googleRule, i, wording(&r), traffic(&r), p.googlePeers(&r), all(p.isTarget(&r), inNetwork), verdict)
	}
	switch {
	case p.CloudShown.Source != nil:
		decide(p.base(false), p.CloudShown, googleDenial, 0, "", tool.Drop)
	case len(p.Cloud) > 0:
		others := ask("a firewall rule that was not pasted allows it", p.Cloud[0].At, showRules, choice.NoYes)
		decide(p.base(false), p.Cloud[0].At, googleDenial, 0, "", tool.None(others), tool.Drop)
	}
}

// withStockRanges gives the rules that Google makes for a new project what the table hides of them.
func (s *site) withStockRanges(r model.CloudRule) model.CloudRule {
	name, isStock := strings.CutPrefix(r.Name, r.Network+"-allow-")
	if !r.Hidden || !isStock || r.Egress || r.Deny {
		return r
	}
	automatic := netip.MustParsePrefix("10.128.0.0/9") // the subnets of a network in auto mode
	switch name {
	case "icmp", "rdp", "ssh":
		r.Hidden = false
	case "http", "https":
		r.Hidden, r.TargetTags = false, []string{name + "-server"}
	case "internal":
		r.Hidden, r.Sources = false, []netip.Prefix{automatic}
		if own := s.ownRanges(); !slices.ContainsFunc(own, automatic.Overlaps) {
			r.Sources = append(r.Sources, own...)
		}
	}
	return r
}

// withDefaultRange gives a rule that names no end the range that Google does, which leaves out IPv6.
func withDefaultRange(r model.CloudRule) model.CloudRule {
	switch everywhere := []netip.Prefix{model.Everywhere(model.IPv4)}; {
	case r.Hidden || len(r.Sources)+len(r.SourceTags)+len(r.Destinations) > 0:
	case r.Egress:
		r.Destinations = everywhere
	default:
		r.Sources = everywhere
	}
	return r
}

// ownRanges returns the machines' addresses and subnets. Google gives a card an address with no subnet, for which a /24 stands.
func (s *site) ownRanges() (ranges []netip.Prefix) {
	for _, m := range s.machines {
		for _, p := range slices.Concat(m.subnets, m.addrs) {
			if p.Addr().Is4() && len(m.subnets) == 0 {
				p = netip.PrefixFrom(p.Addr(), min(p.Bits(), 24)).Masked()
			}
			if !slices.ContainsFunc(ranges, func(wider netip.Prefix) bool { return wider.Overlaps(p) && wider.Bits() <= p.Bits() }) {
				ranges = append(ranges, p)
			}
		}
	}
	return ranges
}

func (p *port) googlePeers(r *model.CloudRule) model.Op {
	if r.Hidden {
		fact := "the firewall rule " + r.Name + ", whose ranges and targets the table hides, is for this flow"
		applies := ask(fact, r.At, showRules, choice.YesNo)
		return tool.Any(peerEnd(r.Egress).In(p.ownRanges()...), applies)
	}
	var sources, destinations model.Op
	if len(r.Sources)+len(r.SourceTags) > 0 {
		tests := []model.Op{tool.Source.In(r.Sources...)}
		for _, tag := range r.SourceTags {
			maybe := func(m *machine) model.Op { return hasTag(m.name, tag, r.At) }
			tests = append(tests, p.tagged(tool.Source, tag, maybe, hasTag("the sender", tag, r.At)))
		}
		sources = tool.Any(tests...)
	}
	if len(r.Destinations) > 0 {
		destinations = tool.Destination.In(r.Destinations...)
	}
	return all(sources, destinations)
}

func hasTag(machine, tag string, at model.Span) model.Op {
	q := model.Question{Kind: choice.CloudTag, Host: machine, Subject: tag, Answers: choice.YesNo, At: at}
	return tool.Asks(model.Guess{Question: q}, "yes")
}

// isTarget tests that a rule is for this machine. It is nil if the rule surely is.
func (p *port) isTarget(r *model.CloudRule) model.Op {
	switch has := func(tag string) bool { return slices.Contains(p.instance.Tags, tag) }; {
	case len(r.TargetTags) == 0 || slices.ContainsFunc(r.TargetTags, has):
		return nil
	case p.instance.TagsAt.Source != nil:
		return tool.Any()
	}
	return hasTag(p.name, strings.Join(r.TargetTags, " or "), r.At)
}
