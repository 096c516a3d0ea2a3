package reach

import (
	"cmp"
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
	var clauses []string
	for _, effect := range effects {
		rows := d.Differences
		if effect == api.MayChange && len(clauses) > 0 { // any address there may be a pod that the paste lacks
			rows = slices.DeleteFunc(slices.Clone(rows), func(row api.Difference) bool { return isOtherPrivate(row.Label) })
		}
		if text := touched(changes, rows, effect); text != "" && (effect != api.FailsOther || len(clauses) == 0) {
			clauses = append(clauses, verbs[effect]+" "+text)
		}
	}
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
func touched(changes []change, rows []api.Difference, effect api.Effect) string {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row api.Difference) bool { return row.Effect != effect })
	if len(rows) == 0 {
		return ""
	}
	// Flows from a few source ports count only if no others are touched.
	var usual []api.Difference
	var few []model.Range
	for _, row := range rows {
		if ports, _ := parsePorts("", strings.Join(row.SourcePorts, ",")); size(ports) > float64(len(ports)) {
			usual = append(usual, row)
		} else {
			few = append(few, ports...)
		}
	}
	if usual != nil {
		rows = usual
	}
	first := slices.MinFunc(rows, func(a, b api.Difference) int { return cmp.Compare(remoteness(a.Label), remoteness(b.Label)) })
	senders, others := first.Who, map[[2]string]bool{}
	inBoth := false
	for _, row := range rows {
		switch {
		case row.Origin != first.Origin || row.Callee != first.Callee:
			others[[2]string{row.Origin, row.Callee}] = true
		case row.IPv6 != first.IPv6:
			inBoth = true
		case row.Who != first.Who || row.SourcePorts != nil:
			senders = "some senders (" + inSentence(first.Origin) + ")"
		}
	}
	ports := newServices()
	for _, c := range changes {
		if c.from.label == first.Origin && c.to.label == first.Callee && (c.Family == model.IPv6) == first.IPv6 {
			flows := c.where(func(s *shift) bool { return s.Effect == effect })
			if usual != nil {
				flows = c.Drop(flows, c.Ranges(flowset.SrcPort, few))
			}
			ports.add(c.cell, flows)
		}
	}
	senders = strings.Replace(senders, otherInterfaces, outside, 1)
	text := ports.phrase() + " from " + senders + " to " + inSentence(first.Callee) + inFamily(first.IPv6)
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
	return text
}

// remoteness puts first the Internet's flows to a host, and last those to a network behind one or of none, which few can send.
// IPv4 leads.
func remoteness(l api.Label) (n int) {
	switch toNetwork := strings.Contains(l.Callee, " ("); {
	case isOtherPrivate(l):
		n = 6
	case l.Origin == otherInterfaces && !strings.HasPrefix(l.Callee, "behind "): // a named one need not face the Internet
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
