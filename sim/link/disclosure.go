package link

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/wireguard"
	"github.com/whydrop/whydrop/sim/internal/read/mask"
	"github.com/whydrop/whydrop/sim/internal/read/paste"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// A Disclosure tells the user what an export gives away, before anyone has it.
type Disclosure struct {
	// Reveals lists what a reader learns, and Withholds what was left out or masked, a phrase each.
	Reveals   []string `json:"reveals"`
	Withholds []string `json:"withholds"`
	// Adds has the first of the lines that only Options.Whole lets out, and Added counts them all.
	Adds  []sim.Quote `json:"adds,omitempty"`
	Added int         `json:"added,omitempty"`
}

// Disclose searches the very text that is to leave, in any form that was made of the export.
func (e *Export) Disclose(exported string) Disclosure { return Disclose(exported, e) }

// Disclose is [Export.Disclose] for a text that was made of several exports, such as a course.
func Disclose(exported string, from ...*Export) Disclosure {
	const mostAdds, mostSearched = 200, 2 << 20
	d := Disclosure{Reveals: []string{}, Withholds: []string{}}
	var names []name
	for _, e := range from {
		names = append(names, e.names...)
		for _, h := range e.network.World().Hosts {
			if isCommon(h.Name) && !e.Diagnosis.Masked { // no mask would hide it, but it is a name all the same
				names = append(names, name{kind: "host", text: h.Name})
			}
		}
		for _, phrase := range e.withholds {
			if !slices.Contains(d.Withholds, phrase) {
				d.Withholds = append(d.Withholds, phrase)
			}
		}
		for _, line := range e.added {
			// A long export has every line, and is not searched for each.
			if len(exported) > mostSearched/16 || strings.Contains(exported, line.Text) {
				d.Adds = append(d.Adds, line)
			}
		}
	}
	if d.Added, d.Adds = len(d.Adds), d.Adds[:min(len(d.Adds), mostAdds)]; d.Added > 0 {
		d.Reveals = append(d.Reveals, count(d.Added, "line")+" with "+unreadKinds+", where secrets are found only by shape")
	}
	d.Reveals = append(d.Reveals, reveals(exported[:min(len(exported), mostSearched)], names)...)
	if len(exported) > mostSearched {
		d.Reveals = append(d.Reveals,
			fmt.Sprintf("more of these in what follows the first %d MiB, which was not searched", mostSearched>>20))
	}
	return d
}

func reveals(text string, known []name) []string {
	lines := 0
	for line := range strings.Lines(text) {
		if len(strings.Trim(line, " \t\n~")) > 0 {
			lines++
		}
	}
	list := []string{count(lines, "line") + " of text"}
	text = strings.ReplaceAll(text, `\`, "") // Markdown's escapes
	found := map[string][]string{}
	add := func(noun, value string) string {
		found[noun] = append(found[noun], value)
		return value
	}
	kinds := map[string]string{}
	for _, n := range withNamesInText(known, text) {
		if kinds[strings.ToLower(n.text)] = "other name"; n.kind == "host" {
			kinds[strings.ToLower(n.text)] = "host name"
		}
	}
	replaceNames(text, kinds, func(from, to int, noun string) string { return add(noun, text[from:to]) })
	for _, p := range addressesIn(text) {
		if isPublic(p) {
			add("public address", p.Addr().String())
		} else if p.Addr().IsPrivate() {
			add("private address", p.Addr().String())
		}
	}
	replaceMACs(text, func(written string, _ [6]byte) string {
		if !strings.HasPrefix(written, standInMACs) {
			add("MAC", written)
		}
		return written
	})
	for key := range wireguard.PublicKeys(text) {
		if !strings.HasPrefix(key, standInKey) {
			add("WireGuard public key", key)
		}
	}
	quoteAs := func(noun string) func(string) string {
		return func(words string) string {
			if !mask.IsComment(words) {
				add(noun, fmt.Sprintf("%.40q", words))
			}
			return words
		}
	}
	paste.ReplaceParts(withoutOwnComments(text), dump.Comment, quoteAs("comment"))
	paste.ReplaceParts(text, dump.Sought, quoteAs("matched string"))
	nouns := []string{
		"host name", "other name", "public address", "private address", "MAC", "WireGuard public key", "comment", "matched string",
	}
	for _, noun := range nouns {
		if values := slices.Compact(slices.Sorted(slices.Values(found[noun]))); len(values) > 0 {
			list = append(list, count(len(values), noun)+": "+some(values))
		}
	}
	return list
}

// withoutOwnComments drops the headings of Markdown and the remarks that whydrop puts among commands.
func withoutOwnComments(text string) string {
	var b strings.Builder
	for line := range strings.Lines(text) {
		if !tool.HasPrefix(strings.TrimSpace(line), "#### ", "# on ", "# then run", "# No command") {
			b.WriteString(line)
		}
	}
	return b.String()
}

// some names the first few of a list.
func some(values []string) string {
	const few = 3
	if len(values) <= few {
		return strings.Join(values, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(values[:few], ", "), len(values)-few)
}

func count(n int, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "s"):
		noun += "es"
	default:
		noun = strings.ReplaceAll(noun, " or ", "s or ") + "s"
	}
	return fmt.Sprint(n, " ", noun)
}
