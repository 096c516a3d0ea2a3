package foreign

import (
	"cmp"
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
)

// The lines of a jail's status.
const (
	jailOpening = "Status for the jail:"
	bannedList  = "- Banned IP list:"
	jailBranch  = "^[|` ]*- (?i:filter|actions?|currently |total |file list|journal matches|banned ip list)"
)

func printsJail(command []string) bool { return isCommand(`^fail2ban-client status \S+$`, command) }

func jailExtent(b *dump.Block) (n int) {
	for i, l := range b.Lines {
		text := strings.TrimSpace(l.Text)
		if !strings.HasPrefix(text, jailOpening) && (i == 0 || !matches(jailBranch, text)) {
			break
		}
		n++
	}
	return n
}

func readJail(b *dump.Block, into *dump.Target) {
	ban := newBan("fail2ban", model.ShownIPTables)
	for _, l := range b.Lines {
		if _, rest, ok := strings.Cut(l.Text, jailOpening); ok {
			ban.List, _, _ = strings.Cut(strings.TrimSpace(rest), " ")
		}
		if _, list, ok := strings.Cut(l.Text, bannedList); ok {
			lift(into.Host, ban.What, ban.List, nil, b.At(l))
			banned := ban.add(b.At(l), strings.Fields(list)...)
			into.Keep(dump.Line{Text: jailOpening + " " + ban.List + " " + bannedList + " " + banned, Number: l.Number})
		}
	}
	ban.record(into)
}

// A row of CrowdSec's decisions has its scope and value, and later its action.
const bannedInRow = `\b((?:Ip|Range):([\da-f.:/]+)) (?:.* )?ban\b`

func printsDecisions(command []string) bool { return isCommand(`^cscli decisions list`, command) }

func decisionsExtent(b *dump.Block) int {
	if len(b.Lines) == 0 || !printsDecisions(b.Command) {
		return 0
	}
	return extent(b, false)
}

func readDecisions(b *dump.Block, into *dump.Target) {
	ban := newBan("CrowdSec", model.ShownIPSets)
	for _, l := range b.Lines {
		if m := compiled(bannedInRow).FindStringSubmatch(l.Text); m != nil && ban.add(b.At(l), m[2]) != "" {
			into.Keep(dump.Line{Text: m[1] + " ban", Number: l.Number})
		}
	}
	ban.record(into)
}

// A ban is a tool's list of addresses, which does not say what ports are shut to them, or how.
type ban struct{ model.Unsimulated }

func newBan(tool string, shownBy model.Shown) *ban {
	return &ban{model.Unsimulated{
		What: tool + "'s ban", Command: iptablesSave + "; ipset save; " + nftRuleset, Unless: shownBy | model.ShownNFTables,
		Doubt: tool + " has banned an end of the flow, on ports that its list does not show",
	}}
}

// add returns those of the words that are addresses or prefixes.
func (b *ban) add(at model.Span, words ...string) string {
	var banned []string
	for _, word := range words {
		addr, _ := netip.ParseAddr(word)
		prefix, _ := netip.ParsePrefix(word)
		if prefix = cmp.Or(prefix, model.Only(addr)); prefix.IsValid() {
			b.At, b.Prefixes, banned = cmp.Or(b.At, at), append(b.Prefixes, prefix), append(banned, word)
		}
	}
	return strings.Join(banned, " ")
}

func (b *ban) record(into *dump.Target) {
	if len(b.Prefixes) > 0 {
		into.NotSimulated(b.Unsimulated)
	}
}

// unbans captures the jail, if one is named, and the addresses, if it is not all of them.
const unbans = `^(?:fail2ban-client (?:set (\S+) unbanip|unban)|cscli decisions delete(?: -i| --ip| -r| --range)?)` +
	`(?: --all|[ =]([\da-f.:/ ]+))$`

// Tools returns the commands that lift bans.
func Tools() []dump.Tool {
	return []dump.Tool{{
		Changes: func(words []string) bool { return isCommand(unbans, words) },
		Shown: func(_ []string, in *dump.Target) bool {
			return in.Host.Shown&(model.ShownIPTables|model.ShownNFTables) != 0
		},
		Effect: func([]string) dump.Effect { return dump.Opens },
		Apply:  unban,
	}}
}

func unban(c dump.Command, to *dump.Target) error {
	m := compiled(unbans).FindStringSubmatch(strings.Join(c.Words, " "))
	named := newBan(map[bool]string{true: "CrowdSec", false: "fail2ban"}[c.Words[0] == "cscli"], 0)
	if m == nil || named.add(c.At, strings.Fields(m[2])...) != m[2] {
		return errors.New("give the addresses to unban")
	}
	if !lift(to.Host, named.What, m[1], named.Prefixes, c.At) && c.At.Origin() == model.Edited {
		return errors.New("the paste has no such list of bans")
	}
	return nil
}

// lift takes some addresses, or with none all, off the lists that were shown before a line. It reports whether there is such a list.
func lift(h *model.Host, what, jail string, addrs []netip.Prefix, at model.Span) (found bool) {
	isLifted := func(p netip.Prefix) bool { return addrs == nil || slices.Contains(addrs, p) }
	var left []model.Unsimulated
	for _, u := range h.Unsimulated {
		isLater := u.At.Source == at.Source && u.At.Line > at.Line
		if u.What == what && (jail == "" || jail == u.List) && !isLater {
			if u.Prefixes, found = slices.DeleteFunc(slices.Clone(u.Prefixes), isLifted), true; len(u.Prefixes) == 0 {
				continue
			}
		}
		left = append(left, u)
	}
	h.Unsimulated = left
	return found
}
