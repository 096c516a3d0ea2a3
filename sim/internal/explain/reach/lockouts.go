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

const (
	sshPort  = 22
	mayClose = "This may close SSH on %s to %s."
)

// losses are the ways in which SSH may go, each as a sentence about a callee and some senders.
var losses = []struct {
	sentence string
	befalls  func(*shift) bool
}{
	{"This closes SSH on %s to %s.", func(s *shift) bool {
		return s.Before == api.Connected && s.After != api.Connected && s.Effect != api.MayChange
	}},
	{"This diverts SSH on %s for %s: another server gets it.", func(s *shift) bool {
		wasKnown, isSSHD := s.Was.Server+s.Was.Target != "", strings.HasPrefix(s.Now.Listener, "sshd")
		isAnother := s.Was.Server != s.Now.Server || s.Was.Target != s.Now.Target && !isSSHD
		return s.Before == api.Connected && s.After == api.Connected && wasKnown && isAnother
	}},
	{mayClose, func(s *shift) bool { return s.narrows || s.Before == api.Connected && s.Effect == api.MayChange }},
}

// lockouts says, for each callee, who could reach its SSH server and no longer can, or may not.
func (q *inquiry) lockouts(changes []change) (sentences []string) {
	type lockout struct{ sentence, callee string }
	var order []lockout
	losers := map[lockout][]string{}
	for _, c := range changes {
		callee, isServed := q.sshServerOf(c)
		if callee == "" {
			continue
		}
		for _, loss := range losses {
			who, at := q.losersOf(c, func(s *shift) bool { return isServed(s) && loss.befalls(s) })
			if who == "" {
				continue
			}
			l := lockout{loss.sentence, callee + inFamily(c.Family == model.IPv6) + at}
			if at != "" { // nothing shows that the host has such an address
				l.sentence = mayClose
			}
			if losers[l] == nil {
				order = append(order, l)
			}
			// Two origins may have the same senders.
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
		sentences = append(sentences, fmt.Sprintf(l.sentence, l.callee, prose.Few(losers[l], "and")))
	}
	return sentences
}

// sshServerOf returns the machine that an administrator may call by a change's flows, or "", and which of its shifts are of that.
func (q *inquiry) sshServerOf(c change) (name string, isServed func(*shift) bool) {
	isJumpHost := c.from.user == "" && q.isPasted(c.from.name) && c.from.name != c.to.host
	fromInside := (c.from.name != "" && !isJumpHost || c.from.guests) && q.scope.From == ""
	switch toNetwork := c.to.host == "" && q.sides[0].host(c.to.name) == nil && q.scope.To == ""; {
	case c.proto != "tcp" || fromInside || c.to.rare && !c.to.self:
		return "", nil
	case !toNetwork:
		return c.to.label, func(*shift) bool { return true }
	}
	for _, found := range c.shifts.list { // one that shows no address may be on that network
		if name = found.Was.Server; q.isPasted(name) && found.Was.Target == "" && isJumpHost && name != c.from.name {
			return name, func(s *shift) bool { return s.Was.Server == name }
		}
	}
	return "", nil
}

// losersOf names the senders whose SSH has some shifts, if there are any, and the addresses if only some of a host's have them.
func (q *inquiry) losersOf(c change, lost func(*shift) bool) (who, at string) {
	toSSHD := c.where(func(s *shift) bool { return lost(s) && strings.HasPrefix(s.Was.Listener, "sshd") })
	flows := c.Or(toSSHD, c.Keep(c.where(lost), c.Exactly(flowset.DstPort, model.Number(sshPort))))
	if flows = c.Keep(c.Drop(flows, q.unreal(c.cell)), c.Range(flowset.SrcPort, freePorts)); flows == flowset.None {
		return "", ""
	}
	w, b := q.writer(c.cell, c.Drop(c.before, q.unreal(c.cell))), c.Boxes(flows)[0]
	b[flowset.Src] = c.Values(flows, flowset.Src)
	if b[flowset.Dst] = c.Values(flows, flowset.Dst); c.to.self && !holds(b[flowset.Dst], standIns[c.Family][0]) {
		at = " (at " + w.describe(b, flowset.Dst) + ")"
	}
	return w.label(b).Who, at
}

func (q *inquiry) isPasted(name string) bool {
	h := q.sides[0].host(name)
	return name != "" && h != nil && h.StandIn.Source == nil && h.Within == ""
}

func lists(senders, one string) bool {
	return senders == one || !strings.Contains(senders, "all but") && slices.Contains(strings.Split(senders, " and "), one)
}
