// Package usual holds the guesses that there are too many of to make beforehand: one for each port, interface or rule.
// The packet path asks for one where it meets the fact that no dump shows. A guess without an Answer has all its answers tried.
package usual

import (
	"cmp"
	"fmt"
	"net/netip"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/model"
)

func guess(h *model.Host, kind model.Topic, subject string, answers []string, answer string, at model.Span) model.Guess {
	return model.Guess{Question: model.Question{Kind: kind, Host: h.Name, Subject: subject, Answers: answers, At: at}, Answer: answer}
}

// Switch is for a setting that is on or off. The kernel starts them all off.
func Switch(h *model.Host, kind model.Topic, subject string) model.Guess {
	return guess(h, kind, subject, choice.OnOff, "off", model.Span{})
}

// RPFilter is for an interface's rp_filter. Its answers are in the order of the sysctl's values.
func RPFilter(h *model.Host, dev *model.Interface) model.Guess {
	return guess(h, choice.RPFilter, dev.Name, []string{"off", "strict", "loose"}, "off", model.Span{})
}

// IPv6Off is for an interface of a host that shows only the disable_ipv6 of "all".
func IPv6Off(h *model.Host) model.Span {
	return model.Assumed.Guessing("disable_ipv6", model.Guess{
		Question: model.Question{Host: h.Name, Command: "ip -6 addr"},
		Text:     "No interface of " + h.Name + " is taken to have IPv6 switched on again by its own setting.",
		Doubt:    "an interface's own disable_ipv6 may differ",
	})
}

// Listener is for whether a program listens at a port: it does, unless a tool on the host gives reason to doubt it.
func Listener(h *model.Host, proto model.Proto, at netip.AddrPort) model.Guess {
	g := guess(h, choice.Listener, proto.String()+" "+at.String(), choice.YesNo, "yes", model.Span{})
	switch e := h.ExpectedAt(proto, at); {
	case e != nil && e.Listens == model.Off:
		g.Answer = "no"
	case e != nil && e.Listens == model.NotShown:
		g.Answer, g.Answers, g.At = "", choice.NoYes, e.At
		if e.Told {
			g.Unknown = fmt.Sprintf("whether anything on %s listens on %s, as %s (%s)", h.Name, g.Subject, e.Why, e.At)
		}
	}
	return g
}

// User is for a rule's test of the sender's user or group.
// People test as root or as themselves, and rarely as the service account that a rule names.
func User(h *model.Host, r *model.Rule, test string, ids model.Range) model.Guess {
	g := guess(h, choice.User, test, choice.NoYes, "", r.At)
	if ids.Single() && ids.Min != (model.Value{}) {
		g.Answer = "no"
	}
	return g
}

// RateLimit is for whether other traffic has used up a rule's limit.
func RateLimit(h *model.Host, r *model.Rule) model.Guess {
	return guess(h, choice.RateLimit, r.At.String(), []string{"within", "exceeded"}, "within", r.At)
}

// Recent is for whether earlier traffic has put an address on a list that a rule reads.
func Recent(h *model.Host, r *model.Rule, list string) model.Guess {
	return guess(h, choice.NoHistory, list, []string{"empty", "listed"}, "empty", r.At)
}

// HiddenInterfaces is for whether a rule that was listed without -v applies between two interfaces, of which either may be nil.
func HiddenInterfaces(h *model.Host, r *model.Rule, in, out *model.Interface) model.Guess {
	g := guess(h, choice.HiddenInterfaces, r.At.String(), choice.YesNo, "", r.At)
	if in != nil {
		g.Subject += " in " + in.Name
	}
	if out != nil {
		g.Subject += " out " + out.Name
	}
	// A rule that shows no test at all and accepts is nearly always the one for lo.
	last, _ := r.Action().(*model.Verdict)
	acceptsAll := len(r.Clauses) == 2 && last != nil && last.Kind == model.Accept
	if dev := cmp.Or(out, in); acceptsAll && (dev == nil || dev.Name != "lo") {
		g.Answers = choice.NoYes
	}
	return g
}

// Unsimulated is for what something that a trace cannot follow does with a packet.
func Unsimulated(h *model.Host, u *model.Unsimulated) model.Guess {
	g := guess(h, choice.Unsimulated, u.What, []string{model.LetsPass, model.Dropped}, cmp.Or(u.Taken, model.LetsPass), u.At)
	if g.Command, g.Doubt = u.Command, u.Doubt; u.Diverts {
		g.Answers = append(g.Answers, model.Diverted)
	}
	return g
}
