package paste

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/edit"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
	"github.com/whydrop/whydrop/sim/internal/read/shell"
)

// A printer is a command whose output is a dump.
type printer struct {
	words    []string
	file     string // the one that it shows
	formats  []*format
	filtered bool
	sought   []string // as dump.Block's
	at       model.Span
	inside   shell.Place
	answered bool // some of its output was found
}

// printerOf returns what a pipeline prints on the terminal. It may be of no known format.
func printerOf(p shell.Pipeline) printer {
	first := p.Commands[0]
	pr := printer{words: first.Words, inside: first.Inside}
	if file := fileWrittenBy(p); file != "" {
		return printerOfFile(file, first.Inside)
	}
	if len(first.Words) == 0 || p.Commands[len(p.Commands)-1].Output != "" || edit.Changes(first.Words) {
		return pr
	}
	for _, next := range p.Commands[1:] {
		program := strings.Join(next.Words[:min(1, len(next.Words))], "")
		if program == "wc" || program == "xargs" {
			return pr
		}
		if program == "awk" || program == "cut" || program == "uniq" { // what they leave may no longer be lines of the dump
			pr.filtered = true
			return pr
		}
		pr.filtered = pr.filtered || !slices.Contains([]string{"cat", "less", "more", "tee", "column", "jq", "json_pp"}, program)
	}
	pr.formats, pr.file = formatsPrintedBy(first.Words), fileShownBy(first)
	if len(pr.formats) == 0 {
		pr.filtered = pr.filtered || slices.Contains([]string{"grep", "egrep", "head", "tail"}, first.Words[0])
	}
	if len(pr.formats) == 1 && pr.formats[0].Seeks != nil {
		pr.sought = slices.DeleteFunc(soughtBy(p.Commands[1:]), func(text string) bool { return !pr.formats[0].Seeks(text) })
	}
	return pr
}

// soughtBy returns the alternatives in the pattern of a lone grep, which prints every line that has one of them as a word.
func soughtBy(filters []shell.Command) []string {
	if len(filters) != 1 || len(filters[0].Words) == 0 {
		return nil
	}
	program, o := filters[0].Words[0], listing.ParseOptions(filters[0].Words[1:], "")
	if !listing.Among(program, "grep egrep") || len(o.Operands) != 1 || o.Other("i w E color colour") != "" {
		return nil
	}
	pattern, or := strings.ReplaceAll(o.Operands[0], `\b`, ""), `\|`
	if program == "egrep" || o.Has("E") {
		or = "|"
		if inner := grouped().FindStringSubmatch(pattern); inner != nil {
			pattern = inner[1]
		}
	}
	if strings.ContainsAny(pattern, "()[") {
		return nil
	}
	return strings.Split(pattern, or)
}

var grouped = lex.Lazily(`^:?\((.*)\) ?$`)

// mayBeSilent reports whether no output is an answer. Of a tool that always prints a heading, it means that the output was left out.
func (p *printer) mayBeSilent() bool {
	const longest = 12 // more words are the output, run together with the command
	printsAll := len(p.formats) > 0 && !p.filtered && p.file == ""
	return len(p.sought) > 0 || printsAll && len(p.words) <= longest &&
		(slices.Contains(p.words, "-6") || !slices.Contains(neverSilent, p.formats[0].Name))
}

var neverSilent = []string{"iptables -S", "iptables -L", "iptables -C", "ip addr", "ip link", "ip rule", "ifconfig", "route",
	"ss", "netstat", "lsof", "ufw status", "kubectl get"}

// block returns lines as the output of the command.
func (p *printer) block(t *text, lines []dump.Line) dump.Block {
	return dump.Block{
		Source: t.source, Name: cmp.Or(p.file, t.source.Name), Command: p.words, CommandAt: p.at,
		Filtered: p.filtered, Sought: p.sought, Lines: lines,
	}
}
