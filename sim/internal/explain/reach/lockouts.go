package reach

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
)

const sshPort = 22

// lockouts says, for each callee, who could reach its SSH server and no longer can, or may not.
func (q *inquiry) lockouts(changes []change) (sentences []string) {
	type loss struct{ callee, verb string }
	var order []loss
	losers := map[loss][]string{}
	for _, c := range changes {
		// A host may be the one that others are reached by way of.
		isJumpHost := c.from.user == "" && q.isPasted(c.from.name) && c.from.name != c.to.host
		fromInside := (c.from.name != "" && !isJumpHost || c.from.guests) && q.scope.From == ""
		toNetwork := c.to.host == "" && q.sides[0].host(c.to.name) == nil && q.scope.To == ""
		if c.proto != "tcp" || fromInside || c.to.rare && !c.to.self {
			continue
		}
		callee := c.to.label + inFamily(c.Family == model.IPv6)
		if toNetwork { // one that shows no address may be there
			i := slices.IndexFunc(c.shifts.list, func(s shift) bool { return q.isPasted(s.Was.Server) && s.Was.Target == "" })
			if i < 0 || c.shifts.list[i].Was.Server == c.from.name || c.to.device != "" {
				continue
			}
			callee = c.shifts.list[i].Was.Server + inFamily(c.Family == model.IPv6)
		}
		for _, l := range []loss{{callee, "closes"}, {callee, "diverts"}, {callee, "may close"}} {
			lost := func(s *shift) bool {
				switch l.verb {
				case "closes":
					return s.Before == api.Connected && s.After != api.Connected && (s.After != api.Depends || s.Effect == api.Closes)
				case "diverts":
					return s.Before == api.Connected && s.After == api.Connected && (s.Was.Server != s.Now.Server || s.Was.Target != s.Now.Target)
				}
				return s.narrows || s.Before == api.Connected && s.Effect == api.MayChange
			}
			toSSHD := c.where(func(s *shift) bool { return lost(s) && strings.HasPrefix(s.Was.Listener, "sshd") })
			flows := c.Or(toSSHD, c.Keep(c.where(lost), c.Exactly(flowset.DstPort, model.Number(sshPort))))
			if flows = c.Keep(c.Drop(flows, q.unreal(c.cell)), c.Range(flowset.SrcPort, freePorts)); flows == flowset.None {
				continue
			}
			b := c.Boxes(flows)[0]
			b[flowset.Src] = c.Values(flows, flowset.Src)
			if called := c.Values(flows, flowset.Dst); c.to.self && !holds(called, standIns[c.Family][0]) {
				l.callee += " (at " + q.writer(c.cell, c.before).enumerate(c.Ranges(flowset.Dst, called), flowset.Dst) + ")"
			}
			if losers[l] == nil {
				order = append(order, l)
			}
			// Two origins may have the same senders.
			who := q.writer(c.cell, c.Drop(c.before, q.unreal(c.cell))).label(b).Who
			if !slices.ContainsFunc(losers[l], func(old string) bool { return lists(old, who) }) {
				losers[l] = append(slices.DeleteFunc(losers[l], func(old string) bool { return lists(who, old) }), who)
			}
		}
	}
	for _, l := range order {
		if slices.ContainsFunc(losers[l], func(who string) bool { return !q.isPasted(who) }) {
			losers[l] = slices.DeleteFunc(losers[l], q.isPasted) // the networks hold them
		}
		if len(losers[l]) > 1 { // few hosts have any such sender
			losers[l] = slices.DeleteFunc(losers[l], func(who string) bool { return who == otherPrivate })
		}
		text := "This %s SSH on %s to %s."
		if l.verb == "diverts" {
			text = "This %s SSH on %s for %s: another server gets it."
		}
		sentences = append(sentences, fmt.Sprintf(text, l.verb, l.callee, prose.Few(losers[l], "and")))
	}
	return sentences
}

func (q *inquiry) isPasted(name string) bool {
	h := q.sides[0].host(name)
	return name != "" && h != nil && h.StandIn.Source == nil && h.Within == ""
}

func lists(senders, one string) bool {
	return senders == one || !strings.Contains(senders, "all but") && slices.Contains(strings.Split(senders, " and "), one)
}
