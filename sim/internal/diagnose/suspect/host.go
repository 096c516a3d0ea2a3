package suspect

import (
	"maps"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/cni"
	"github.com/whydrop/whydrop/sim/internal/explain"
	"github.com/whydrop/whydrop/sim/internal/fabric"
	"github.com/whydrop/whydrop/sim/internal/infer"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/trace"
)

// mostTries bounds the defaults that are overruled and traced again.
const mostTries = 16

// overrule tries the other answers to each default, and suspects those that give what the user saw and leave the working flows alone.
func (q *inquest) overrule() {
	tries := 0
	for _, a := range q.Result.Assumptions {
		kind, likelihood, lookFor := q.weigh(a)
		for _, answer := range a.Answers {
			if kind == "" || a.Stated || answer == a.Answer || tries == mostTries {
				continue
			}
			tries++
			other := choice.Assumption{Question: a.Question, Answer: answer, Stated: true}
			if q.givesWith(other, q.Flow, q.saw) && !slices.ContainsFunc(q.Works, func(f fabric.Flow) bool { return !q.givesWith(other, f, trace.Connected) }) {
				q.found = append(q.found, Suspect{
					Kind: kind, Host: a.Host, Command: explain.Command(a.Question), LookFor: lookFor, score: likelihood,
					Text: "This was tried, and gives what you saw: " + explain.Assumption(other),
				})
				break
			}
		}
	}
}

func (q *inquest) givesWith(a choice.Assumption, flow fabric.Flow, saw trace.Verdict) bool {
	assume := map[string]string{a.ID(): a.Answer}
	maps.Copy(assume, flow.Assume)
	flow.Assume = assume
	r, err := q.Network.Trace(flow)
	return err == nil && Explains(flow, r, saw)
}

// weigh returns the kind of suspect that a wrong default is, how likely that is, and how the user can tell.
func (q *inquest) weigh(a choice.Assumption) (kind string, likelihood float64, lookFor string) {
	switch a.Kind {
	case choice.Listener:
		return Listener, 0.8, "No socket on the port, or one that is bound to another address, such as 127.0.0.1."
	case choice.RPFilter:
		return RPFilter, 0.85, `A value of 1 for "all" or for ` + a.Subject + ", and no 2 for either."
	case choice.Forwarding:
		likelihood = 0.3
		if v := q.path.visit(a.Host); v != nil && v.bounces && !v.translates {
			likelihood = 0.7
		} else if v != nil && (v.translates || len(q.Glossary.Tools(v.host)) > 0) {
			likelihood = 0.12 // whoever set up NAT, or the tool that did, will have turned it on
		}
		return Forwarding, likelihood, "A value other than the one taken here."
	case choice.BridgeNetfilter:
		return BridgeNetfilter, 0.5, "The value of bridge-nf-call-iptables; no output means that the module is not loaded, which is off."
	case choice.RouteLocalnet, choice.IPVSConntrack:
		return Sysctl, 0.4, "A value other than the one taken here."
	case choice.Uplink:
		return Routes, 0.3, "The interface of the default route."
	default:
		return "", 0, ""
	}
}

// firewalls suspects the firewalls of a host that were not pasted.
func (q *inquest) firewalls(v *visit) {
	h, f := v.host, model.FamilyOf(q.Flow.To)
	g := gives{timeout: 1, refused: 0.45, unreachable: 1, intermittent: 0.15, stall: 0.1}
	if v.sends {
		g.denied = 1
	}
	// Few hosts filter what they send, and a firewall that lets a like flow through is less likely to stop this one.
	role := q.cleared(0.6, func(p *path) bool {
		other := p.visit(h.Name)
		return other != nil && other.forwards == v.forwards && other.serves == v.serves
	})
	if !v.forwards && !v.serves && len(q.path.wraps) == 0 && q.saw != trace.Denied {
		role *= 0.3
	}
	if v.guest {
		role *= 0.3
	}
	// Where the rules that must exist are nowhere in the paste, the path traced is itself in doubt.
	if hidesItsRules(h) {
		role, g.refused = 1, 0.75
	}
	save, rejects := "iptables", "A DROP or REJECT rule, or a DROP policy, that the flow meets. Paste the output to have it traced."
	if f == model.IPv6 {
		save = "ip6tables"
	}
	if !h.Shown.Has(model.ShownIPTables.Of(f)) && !(h.Shown.Has(model.ShownNFTables) && h.IPTablesBackend == model.IPTablesNFT) {
		likelihood, text := 0.5, h.Name+"'s "+save+" rules were not pasted."
		if hasTable(h, f, "filter") {
			likelihood, text = 0.15, "Only some of "+h.Name+"'s "+save+" tables were pasted; raw, mangle and nat can stop or divert a packet too."
		} else if h.Shown.Has(model.ShownNFTables) {
			likelihood = 0.2
		}
		q.add(role*likelihood, g, Suspect{Kind: IPTables, Host: h.Name, Text: text + q.managers(h), Command: save + "-save -c", LookFor: rejects})
	}
	if h.IPTablesBackend == model.IPTablesNFT && !h.Shown.Has(model.ShownIPTablesLegacy.Of(f)) {
		likelihood, text := 0.1, h.Name+" may also have legacy iptables rules, which its iptables command does not show."
		if h.Shown.Has(model.ShownIPTables.Of(f)) {
			likelihood, text = 0.9, save+"-save on "+h.Name+" warns that legacy tables are present. The kernel runs those too, and they were not pasted."
		}
		q.add(role*likelihood, g, Suspect{Kind: IPTablesLegacy, Host: h.Name, Text: text, Command: save + "-legacy-save -c", LookFor: rejects})
	}
	if !h.Shown.Has(model.ShownNFTables) {
		likelihood, text := q.nftEvidence(h)
		q.add(role*likelihood, g, Suspect{
			Kind: NFTables, Host: h.Name, Text: text + q.managers(h), Command: "nft list ruleset",
			LookFor: "A table that iptables does not show, such as `inet firewalld` or `inet filter`, with a reject, a drop or a drop policy. Paste the output to have it traced.",
		})
	}
}

// hidesItsRules reports whether a host's whole iptables-save lacks what it must have: NAT for its guests, or on a node kube-proxy's rules.
func hidesItsRules(h *model.Host) bool {
	has := func(named func(string) bool) bool {
		return slices.ContainsFunc(h.Interfaces, func(dev *model.Interface) bool { return named(dev.Name) && len(dev.Addrs) > 0 && !dev.Down })
	}
	services := slices.ContainsFunc(h.Tables, func(t *model.Table) bool {
		return t.Chain("KUBE-SERVICES") != nil || t.Chain("KUBE-PORTALS-HOST") != nil
	})
	return h.Shown.Has(model.ShownIPTables) && (!hasTable(h, model.IPv4, "nat") && has(infer.ForGuests) || !services && has(cni.IsOverlay))
}

func hasTable(h *model.Host, f model.Family, name string) bool {
	return slices.ContainsFunc(h.Tables, func(t *model.Table) bool {
		return t.Backend != model.NFTables && t.Family == f && t.Name == name && t.At.Origin() != model.Assumed
	})
}

func (q *inquest) nftEvidence(h *model.Host) (likelihood float64, text string) {
	text = h.Name + "'s nftables rules were not pasted. A packet must pass those as well as iptables', which do not show them."
	_, firewalld := q.Glossary.Tool(h, cni.Firewalld)
	switch {
	case hidesItsRules(h) && h.Shown.Has(model.ShownIPTables|model.ShownIPTablesLegacy):
		return 0.9, h.Name + " runs containers or pods, yet iptables lacks the rules that they need, so those are probably in nftables, which was not pasted."
	case firewalld && !hasTable(h, model.IPv4, "filter"):
		return 0.7, text
	case h.IPTablesBackend == model.IPTablesLegacy:
		return 0.12, text
	case h.IPTablesBackend == model.IPTablesNFT, h.Shown.Has(model.ShownIPTables) && len(h.Tables) == 0:
		return 0.55, text
	default:
		return 0.3, text
	}
}

func (q *inquest) managers(h *model.Host) string {
	for _, name := range []cni.ToolName{cni.Firewalld, cni.UFW} {
		if _, runs := q.Glossary.Tool(h, name); runs {
			return " It runs " + string(name) + ", whose real rules may differ from what its settings suggest."
		}
	}
	return ""
}

// policyRouting suspects policy rules, the more so if the paste has traces of them.
func (q *inquest) policyRouting(v *visit) {
	h, f := v.host, model.FamilyOf(q.Flow.To)
	ip := "ip"
	if f == model.IPv6 {
		ip = "ip -6"
	}
	g := gives{timeout: 1, unreachable: 0.35, refused: 0.05, denied: 0.3, intermittent: 0.1, connected: 0.5}
	custom := slices.ContainsFunc(h.PolicyRules, func(r model.PolicyRule) bool { return r.Family == f && r.Priority > 0 && r.Priority < 32766 })
	if !h.Shown.Has(model.ShownRoutes4.Of(f)) && len(h.Interfaces) > 2 {
		q.add(0.15, g, Suspect{Kind: Routes, Host: h.Name, Text: h.Name + "'s routes were not pasted.", Command: ip + " route show table all", LookFor: "Which interface leads to each end of the flow."})
	}
	if h.Shown.Has(model.ShownPolicyRules4.Of(f)) && (!custom || h.Shown.Has(model.ShownAllRoutes4.Of(f))) {
		return
	}
	likelihood, why := 0.1, ""
	// A flow to the host itself that fails where one through it works points at a rule for the host's own address.
	through := slices.ContainsFunc(q.works, func(p *path) bool { other := p.visit(h.Name); return other != nil && other.forwards })
	switch marks := unreadMark(h); {
	case custom:
		likelihood, why = 0.9, " Its rules name tables that were not pasted."
	case slices.ContainsFunc(h.Routes, func(r model.Route) bool { return r.Table != model.MainTable && r.Table != model.LocalTable }):
		likelihood, why = 0.8, " It has routes in other tables, which only such rules use."
	case marks != nil:
		likelihood, why = 0.7, " The rule at "+marks.At.String()+" sets a mark that no pasted rule acts on, as VPNs and multi-uplink routers do for policy rules."
	case through && v.serves:
		likelihood, why = 0.6, " Flows through it work while this one to its own address does not, which a `from` rule for that address would explain."
	case countUplinks(h) > 1:
		likelihood, why = 0.3, " It has several ways out, which is what such rules are for."
	}
	q.add(likelihood, g, Suspect{
		Kind: PolicyRouting, Host: h.Name, Command: ip + " rule; " + ip + " route show table all",
		Text:    "Policy routing on " + h.Name + " may send the reply the wrong way, or make reverse-path filtering drop the request." + why,
		LookFor: "A rule besides local, main and default that matches either end of the flow, and whose table lacks the route back.",
	})
}

func countUplinks(h *model.Host) int {
	devices := map[string]bool{}
	for _, r := range h.Routes {
		for _, hop := range r.NextHops {
			if r.Dst.Bits() == 0 && r.Dst.Addr().Is4() {
				devices[hop.Device] = true
			}
		}
	}
	return len(devices)
}

// unreadMark returns a mangle rule that sets a packet mark on which no verdict of the host's rules depends.
func unreadMark(h *model.Host) *model.Rule {
	var setters []*model.Rule
	var read uint64
	for _, t := range h.Tables {
		if t.Name == "nat" && len(t.Chains) > 1000 {
			continue // a large node's service chains, whose marks are kube-proxy's own
		}
		for _, c := range t.Chains {
			for i := range c.Rules {
				r := &c.Rules[i]
				sets, tests := markBits(r)
				if gist := cni.GistOf(r); gist.Verdict.Chain == "" && sets == 0 {
					read |= tests
				}
				if sets != 0 && t.Name != "nat" && !strings.HasPrefix(c.Name, "cali-") {
					setters = append(setters, r)
				}
			}
		}
	}
	for _, r := range setters {
		if sets, _ := markBits(r); sets&read == 0 {
			return r
		}
	}
	return nil
}

// markBits returns the bits of the packet mark that a rule can set to one, and those that it tests.
func markBits(r *model.Rule) (sets, tests uint64) {
	constant := func(x model.Expr) uint64 {
		if b, ok := x.(*model.Binary); ok && b.Op != model.And {
			x = b.Right
		}
		value, _ := x.(model.Range)
		return value.Min.Lo
	}
	for _, c := range r.Clauses {
		switch op := c.Op.(type) {
		case *model.Assign:
			if op.Field == model.Mark {
				sets |= constant(op.Value)
			}
		case *model.Match:
			if b, masked := op.Left.(*model.Binary); masked && b.Left == model.Mark {
				tests |= constant(b.Right)
			} else if op.Left == model.Mark {
				tests |= op.Range.Max.Lo
			}
		}
	}
	return sets, tests
}

// hostState suspects what no listing of rules shows: old connections and eBPF programs.
func (q *inquest) hostState(v *visit) {
	h := v.host
	if len(h.Tables) > 0 && !h.Shown.Has(model.ShownConntrack) {
		g := gives{timeout: 0.08, intermittent: 1, stall: 0.4, connected: 1}
		if v.translates && q.Flow.Proto == model.UDP {
			g.timeout, g.refused = 0.4, 0.3
		}
		q.add(0.5, g, Suspect{
			Kind: Conntrack, Host: h.Name, Command: "conntrack -L -d " + q.Flow.To.String() + "; conntrack -S; sysctl net.netfilter.nf_conntrack_count net.netfilter.nf_conntrack_max",
			Text:    "An entry that " + h.Name + "'s connection tracking made under earlier rules may still decide this flow, or its table may be full.",
			LookFor: "An entry for this flow whose reply address is out of date, a count near the maximum, or rising insert_failed and drop figures.",
		})
	}
	likelihood, text := 0.03, "An eBPF program on one of "+h.Name+"'s interfaces could stop the packet, and no dump of rules shows those."
	for _, u := range q.Glossary.Unsimulated(h) {
		if u.EBPF {
			likelihood, text = 0.9, u.Text
		}
	}
	g := gives{timeout: 1, refused: 0.4, unreachable: 0.3, denied: 0.8, intermittent: 0.4, stall: 0.2, connected: 1}
	q.add(likelihood, g, Suspect{Kind: EBPF, Host: h.Name, Text: text, Command: "bpftool net show", LookFor: "A program on an interface of this path."})
}
