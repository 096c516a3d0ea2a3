package reach

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
)

func sumUpDiff(d *api.Diff, changes []change) string {
	verbs := map[api.Effect]string{
		api.Opens: "opens", api.Closes: "closes", api.Redirects: "redirects", api.MayChange: "may affect",
		api.FailsOther: "gives another error to",
	}
	var clauses, stray []string
	for _, effect := range effects {
		rows := d.Differences
		if effect == api.MayChange && len(clauses) > 0 { // any address there may be a pod that the paste lacks
			rows = slices.DeleteFunc(slices.Clone(rows), func(row api.Difference) bool { return isOtherPrivate(row.Label) })
		}
		switch text, isUsual := touched(changes, rows, effect); {
		case text == "" || effect == api.FailsOther && len(clauses) > 0:
		case isUsual:
			clauses = append(clauses, verbs[effect]+" "+text)
		default:
			stray = append(stray, verbs[effect]+" "+text)
		}
	}
	clauses = append(clauses, stray...)
	switch {
	case len(clauses) > 0 && d.Incomplete:
		return "The change " + strings.Join(clauses, "; it ") + ". The answer is incomplete."
	case len(clauses) > 0:
		return "The change " + strings.Join(clauses, "; it ") + "."
	case d.Incomplete:
		return "No difference was found, but the answer is incomplete."
	default:
		return "No difference: every flow in the scope ends as before."
	}
}

// touched names the flows that have an effect on one path, from the Internet if any does, and counts the other paths.
// They are not usual if only a few source ports are touched.
func touched(changes []change, rows []api.Difference, effect api.Effect) (text string, isUsual bool) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row api.Difference) bool { return row.Effect != effect })
	if len(rows) == 0 {
		return "", false
	}
	// Flows from a few source ports count only if no others are touched.
	var usual []api.Difference
	var few []model.Range
	for _, row := range rows {
		if ports := sourcePortsOf(row); size(ports) > float64(len(ports)) {
			usual = append(usual, row)
		} else {
			few = append(few, ports...)
		}
	}
	if usual != nil {
		rows = usual
	}
	uplink := ""
	if i := slices.IndexFunc(changes, func(c change) bool { return c.from.uplink }); i >= 0 {
		uplink = changes[i].from.label
	}
	first := slices.MinFunc(rows, func(a, b api.Difference) int { return remoteness(a.Label, uplink) - remoteness(b.Label, uplink) })
	senders, others := first.Who, map[[2]string]bool{}
	inBoth := false
	for _, row := range rows {
		switch {
		case row.Origin != first.Origin || row.Callee != first.Callee:
			others[[2]string{row.Origin, row.Callee}] = true
		case row.IPv6 != first.IPv6:
			inBoth = true
		case row.Who != first.Who || usual != nil && size(sourcePortsOf(row)) < api.MaxPort/2:
			senders = "some senders (" + inSentence(first.Origin) + ")"
		}
	}
	onlyListeners := !slices.ContainsFunc(changes, change.isOfMoreThanListeners)
	ports, atEvery := newServices(), false
	for _, c := range changes {
		if c.from.label == first.Origin && c.to.label == first.Callee && (c.Family == model.IPv6) == first.IPv6 {
			flows := c.where(func(s *shift) bool { return s.Effect == effect && (!s.ofListener || onlyListeners) })
			if usual != nil {
				flows = c.Drop(flows, c.Ranges(flowset.SrcPort, few))
			}
			ports.add(c.cell, flows)
			atEvery = atEvery || !c.to.self || c.Meets(flows, standIns.flows(c.Store, flowset.Dst))
		}
	}
	senders = strings.Replace(senders, otherInterfaces, outside, 1)
	if usual == nil {
		senders += " with source port " + prose.Few(first.SourcePorts, "or")
	}
	text = ports.phrase() + " from " + senders + " to " + inSentence(first.Callee) + inFamily(first.IPv6)
	isElsewhere := func(row api.Difference) bool { return row.Callee == first.Callee && row.To != first.To }
	_, err := netip.ParseAddr(first.To)
	if isOneMachine := err == nil && first.Callee == otherPrivate && !slices.ContainsFunc(rows, isElsewhere); isOneMachine || !atEvery {
		text += " at " + first.To
	}
	var more []string
	if inBoth {
		more = append(more, "in IPv6")
	}
	if len(others) > 0 {
		more = append(more, "on "+prose.Count(len(others), "other path"))
	}
	if more != nil {
		text += ", and flows " + strings.Join(more, " and ")
	}
	return text, usual != nil
}

func sourcePortsOf(row api.Difference) []model.Range {
	ports, _ := parsePorts("", strings.Join(row.SourcePorts, ","))
	return ports
}

// remoteness puts first the Internet's flows to a host, and last those to a network behind one or of none, which few can send.
// IPv4 leads.
func remoteness(l api.Label, uplink string) (n int) {
	switch toNetwork, isBehind := strings.Contains(l.Callee, " ("), strings.HasPrefix(l.Callee, "behind "); {
	case isOtherPrivate(l):
		n = 6
	case l.Origin == otherInterfaces && !isBehind: // a named one need not face the Internet
	case l.Origin == uplink && isBehind:
		n = 4
	case l.Origin != model.Internet:
		n = 2
	case toNetwork:
		n = 4
	}
	if l.IPv6 {
		n++
	}
	return n
}

func isOtherPrivate(l api.Label) bool { return l.Origin == otherPrivate || l.Callee == otherPrivate }
