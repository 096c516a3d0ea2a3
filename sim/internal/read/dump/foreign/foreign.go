// Package foreign recognises firewalls and policies that whydrop does not simulate, so that a flow that they could touch is not
// answered as if they were not there.
package foreign

import (
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/document"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

// HostFirewall is the name of the format of firewalls that run on a host.
const HostFirewall = "other firewall"

// OnHosts returns the formats of what runs on a host.
func OnHosts() []dump.Format {
	return []dump.Format{
		formatOf(HostFirewall, onHosts),
		{Name: "IPsec policy", Prints: printsIPsec, Extent: ipsecExtent, Read: readIPsec},
		{Name: "fail2ban status", Prints: printsJail, Extent: jailExtent, Read: readJail, Parts: []dump.Part{
			dump.NewPart(dump.Name, `(?:the jail: |fail2ban-client (?:status|set) )(\w[\w.-]*)`, "jail", "fail2ban"),
		}},
		{Name: "cscli decisions", Prints: printsDecisions, Extent: decisionsExtent, Read: readDecisions},
	}
}

// InClouds returns the format of the firewalls that stand in front of hosts.
func InClouds() []dump.Format { return []dump.Format{formatOf("other cloud firewall", inClouds)} }

// A kind is one product. Its patterns are regular expressions, of which any may be empty.
type kind struct {
	what    string
	command string // prints what decides

	files    string // matches the paths of its files,
	commands string // its commands,
	opening  string // the first line of its text,
	keys     string // or the start of its JSON or YAML

	harmless string // matches a line that shows it to be off
	acts     string // if set, some line must match for it to have any effect

	// A product that writes netfilter's rules is shown by a dump of those kinds, or by one that has one of its chains.
	shownBy model.Shown
	chains  string
	manager string // or by its own listing, if a tool of this name reads that
	diverts bool
}

// compiled returns a pattern, which it compiles when it is first needed.
func compiled(pattern string) *regexp.Regexp {
	re, ok := patterns.Load(pattern)
	if !ok {
		re, _ = patterns.LoadOrStore(pattern, regexp.MustCompile(pattern))
	}
	return re.(*regexp.Regexp)
}

var patterns sync.Map

// longestText is as far as a pattern looks.
const longestText = 4096

func matches(pattern, text string) bool {
	return pattern != "" && text != "" && compiled(pattern).MatchString(text[:min(len(text), longestText)])
}

// isCommand spares most pastes the compiling of a pattern, which has the start of its program's name in it.
func isCommand(pattern string, command []string) bool {
	return len(command) > 0 && strings.Contains(pattern, command[0][:min(len(command[0]), 4)]) &&
		matches(pattern, strings.Join(command, " "))
}

func isFile(pattern, name string) bool {
	return !strings.HasSuffix(name, ".txt") && matches(pattern, name)
}

// withheld is all that an export holds of a product's text.
func withheld(what string) string { return withheldStart + what + ")" }

const withheldStart = "(here was the text of "

func formatOf(name string, kinds []kind) dump.Format {
	return dump.Format{
		Name: name,
		Prints: func(command []string) bool {
			return slices.ContainsFunc(kinds, func(k kind) bool { return isCommand(k.commands, command) })
		},
		Claims: func(file string) bool {
			return slices.ContainsFunc(kinds, func(k kind) bool { return isFile(k.files, file) })
		},
		Extent: func(b *dump.Block) int {
			if k, named := kindOf(b, kinds); k != nil {
				return extent(b, named)
			}
			return 0
		},
		Read: func(b *dump.Block, into *dump.Target) {
			if k, _ := kindOf(b, kinds); k != nil {
				k.read(b, into)
			}
		},
	}
}

// kindOf returns the product that a block is of, or nil, and whether its command or its file's name says so.
func kindOf(b *dump.Block, kinds []kind) (k *kind, named bool) {
	first, head := "", ""
	if len(b.Lines) > 0 {
		first = strings.TrimSpace(b.Lines[0].Text)
	}
	if document.IsJSON(b) || strings.HasSuffix(first, ":") || strings.HasPrefix(first, "- ") {
		for i := 0; i < min(len(b.Lines), 60) && b.Lines[i].Text != "" && len(head) < longestText; i++ {
			head += strings.TrimSpace(b.Lines[i].Text[:min(len(b.Lines[i].Text), longestText)])
		}
	}
	for i, k := range kinds {
		if isCommand(k.commands, b.Command) || isFile(k.files, b.Name) {
			return &kinds[i], true
		}
	}
	for i, k := range kinds {
		if matches(k.opening, first) || matches(k.keys, head) || strings.HasPrefix(first, withheldStart) && first == withheld(k.what) {
			return &kinds[i], false
		}
	}
	return nil, false
}

// extent takes a paragraph, and of a text that is named all paragraphs up to a sentence or a dump.
func extent(b *dump.Block, named bool) (n int) {
	if document.IsJSON(b) {
		return document.Extent(b)
	}
	for i, l := range b.Lines {
		text := strings.TrimSpace(l.Text)
		mayBeProse := i > 0 || b.Command == nil && named
		switch {
		case i == 0 && strings.HasPrefix(text, withheldStart):
			return 1
		case text == "" && named && i > 0:
			continue
		case text == "" || matches(startOfDump, l.Text) || isSentence(l.Text) && mayBeProse:
			return n
		}
		n = i + 1
	}
	return n
}

const startOfDump = `^(\*(filter|nat|mangle|raw)$|# Generated by|Chain \S+ \(|-P INPUT |table (ip6?|inet) |default via |1: lo: |` +
	`\S+ \(active\)$)`

// isSentence tells the poster's words from comments, and from the headings of a listing.
func isSentence(line string) bool {
	ended := strings.ContainsAny(line[len(line)-1:], ".?:") || strings.Count(line, " ") > 4 && !strings.Contains(line, "  ")
	return ended && strings.IndexByte("#; \t-", line[0]) < 0 && strings.Contains(line, " ") && listing.IsProse(line)
}

func (k *kind) read(b *dump.Block, into *dump.Target) {
	has := func(pattern string) bool {
		return slices.ContainsFunc(b.Lines, func(l dump.Line) bool { return matches(pattern, strings.TrimSpace(l.Text)) })
	}
	isExport := len(b.Lines) > 0 && strings.TrimSpace(b.Lines[0].Text) == withheld(k.what)
	isIdle := k.acts != "" && !has(k.acts) && !isExport
	if len(b.Lines) == 0 || has(k.harmless) || isIdle {
		return
	}
	into.Keep(dump.Line{Text: withheld(k.what), Number: b.Lines[0].Number})
	into.NotSimulated(model.Unsimulated{At: b.At(b.Lines[0]), What: k.what, Command: k.command, Unless: k.shownBy, Diverts: k.diverts})
}

func (k *kind) isListed(h *model.Host) bool {
	return h.Managers[k.manager] != nil || h.HasChain(strings.Fields(k.chains)...)
}

// Settle forgets what is not simulated, or was cut off, where another dump of the host shows what it does.
func Settle(t *dump.Target) {
	h := t.Host
	h.Unsimulated = slices.DeleteFunc(h.Unsimulated, func(u model.Unsimulated) bool {
		i := slices.IndexFunc(onHosts, func(k kind) bool { return k.what == u.What })
		shown := h.Shown&u.Unless != 0 || i >= 0 && onHosts[i].isListed(h)
		for j, d := range t.Diagnostics {
			if shown && d == dump.Warning(u) {
				t.Diagnostics[j] = model.Diagnostic{Severity: model.Note, At: d.At, Message: u.What +
					" is passed over, since a dump shows the rules"}
			}
		}
		return shown
	})
}
