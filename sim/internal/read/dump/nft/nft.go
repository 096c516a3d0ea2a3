// Package nft reads nftables rule sets, as listings, as files for `nft -f` and as JSON, and applies typed nft commands.
//
//	lines -> scanner -> statements -> reader (blocks and commands) -> parser (rules and elements)
//
// JSON is first turned into the lines of a listing, and a typed command is a file of one line, so there is one parser.
package nft

import (
	"errors"
	"path"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

// Name is that of the format of nft's text.
const Name = "nft"

// Formats returns nft's text and JSON.
func Formats() []dump.Format {
	return []dump.Format{
		{
			Name: Name, Prints: func(words []string) bool { c := parseCall(words); return c.lists() && !c.json },
			Extent: extent, Read: readText, Grader: func([]string) dump.Grader { return gradeTop }, Verbatim: true, Gap: dump.Ellipsis,
			IsBulk: isBulk, Parts: parts,
		},
		{Name: "nft -j", Prints: func(words []string) bool { c := parseCall(words); return c.lists() && c.json }, Extent: jsonExtent,
			Read: readJSON},
	}
}

var parts = []dump.Part{
	dump.CommentOption,
	dump.NewPart(dump.OwnComment, `^handle \d+$`),
	dump.NewPart(dump.Comment, `log\b.*? prefix +`+dump.Value, " prefix "),
	dump.NewPart(dump.Comment, `(?:comment|prefix)(?:": *| *)`+dump.Quoted, `comment"`, `prefix"`, `prefix "`),
	dump.NewPart(dump.Name, `\b(?:sk[ug]id|[io]if(?:name)?|ct label) (?:!= )?(?:\{([^}]*)\}|"?([^\s"]+))`, "id ", "if", "label"),
	dump.NewPart(dump.Name, `\b(?:counter|quota|limit|meter|flowtable) (?:name "([^"]+)"|([\w.-]+) \{)`, " name ", " {"),
	dump.NewPart(dump.Name, `define (\w+) = (?:"([^"]+)")?`, "define "),
}

func isBulk(line string) bool {
	for _, start := range [...]string{"chain ", "ip saddr ", "ip daddr ", "ip protocol ", "meta ", "numgen ", "counter ", "iifname ",
		"oifname ", "ct state ", "tcp dport ", "udp dport "} {
		if strings.HasPrefix(line, start) {
			return true
		}
	}
	return line == "}"
}

// Tools returns the nft command.
func Tools() []dump.Tool {
	changes := func(words []string) bool { return parseCall(words).changes() }
	return []dump.Tool{{Changes: changes, Apply: apply, Shown: isShown, Effect: effect, Grade: gradeCommand}}
}

func isShown(words []string, in *dump.Target) bool {
	script := parseCall(words).script
	isNamed := func(t *model.Table) bool { return t.Backend == model.NFTables && listing.Among(t.Name, script) }
	return in.Host.Shown.Has(model.ShownNFTables) || slices.ContainsFunc(in.Host.Tables, isNamed)
}

// NamesTables reports whether a command lists tables without what they hold.
func NamesTables(words []string) bool {
	c := parseCall(words)
	return c.lists() && c.object == "tables"
}

// RemovesTables reports whether a command deletes a table, or all.
func RemovesTables(words []string) bool {
	c := parseCall(words)
	return c.verb == "flush" && c.object == "ruleset" || listing.Among(c.verb, "delete destroy") && c.object == "table"
}

func effect(words []string) dump.Effect {
	switch c := parseCall(words); {
	case c.verb == "flush":
		return dump.Clears
	case c.verb == "add" && (c.object == "rule" || c.object == "element"):
		return dump.Appends
	}
	return dump.Alters
}

// ParseRule reads one rule, for a table of the given family. It is for packages that stand in for a tool that writes nft rules.
func ParseRule(family model.Family, at model.Span, text string) (model.Rule, error) {
	p := parser{family: family}
	p.start(text, at, nil)
	rule := p.rule()
	return rule, p.err
}

// A call is an nft command line.
type call struct {
	json, terse, checkOnly bool
	script                 string // nft joins its arguments with spaces
	file                   string // after -f
	verb, object           string
	family                 model.Family
}

func parseCall(words []string) (c call) {
	if len(words) == 0 || path.Base(words[0]) != "nft" {
		return c
	}
	var arguments []string
	for i := 1; i < len(words); i++ {
		word := words[i]
		if len(word) < 2 || word[0] != '-' || lex.IsDigit(word[1]) {
			arguments = append(arguments, word)
			continue
		}
		short := func(letter string) bool { return word[1] != '-' && strings.Contains(word, letter) }
		c.json = c.json || word == "--json" || short("j")
		c.terse = c.terse || word == "--terse" || short("t")
		c.checkOnly = c.checkOnly || word == "--check" || short("c")
		if (word == "--file" || short("f")) && i+1 < len(words) {
			i++
			c.file = words[i]
		} else if listing.Among(word, "-I --includepath -d --debug -D --define") {
			i++
		}
	}
	c.script = strings.Join(arguments, " ")
	first := newCursor(c.script)
	c.verb, c.object, c.family = first.take(), first.take(), first.family()
	return c
}

func (c call) lists() bool {
	return c.verb == "list" && listing.Among(c.object, "ruleset table tables chain chains set sets map maps")
}

func (c call) changes() bool {
	hasVerb := listing.Among(c.verb, verbs) || listing.Among(c.verb, "table chain rule")
	return !c.checkOnly && !c.json && c.verb != "reset" && hasVerb
}

func readText(b *dump.Block, into *dump.Target) { readLines(b, b.Lines, into) }

func readLines(b *dump.Block, lines []dump.Line, into *dump.Target) {
	c := parseCall(b.Command)
	m := printout
	if !c.lists() && isScript(lines) {
		m = file
	}
	if m == file && into.Host.Shown.Has(model.ShownNFTables) {
		into.Notef(b.At(lines[0]), "this nft file is not used, because `nft list ruleset` shows what is loaded")
		for _, l := range lines {
			into.PassOver(l, "")
		}
		return
	}
	r := newReader(m, b.Source, into)
	r.filtered, r.terse = b.Filtered, c.terse
	r.excerpt = c.lists() && !listing.Among(c.object, "ruleset table tables")
	r.path, r.outline = b.Name, c.object == "chains"
	into.Cut = into.Cut || b.Filtered
	r.read(lines)
	isCut := !b.Filtered && r.cutAt.Source != nil
	switch all := c.lists() && c.object == "ruleset"; {
	case all && !into.Cut:
		r.wholeRuleset(c.family)
	case (all || r.headless && !c.lists()) && isCut:
		into.CutOff(model.Unsimulated{At: r.cutAt, Command: "nft list ruleset", Unless: model.ShownNFTables})
	}
}

// wholeRuleset leaves the host with just the tables listed.
func (r *reader) wholeRuleset(family model.Family) {
	r.removeTables(func(t *model.Table) bool {
		return !r.listed[tableName{t.Family, t.Name}] && (family == 0 || t.Family == family)
	})
	if family == 0 {
		r.target.Host.Shown |= model.ShownNFTables
	}
}

// isScript reports whether lines hold anything that nft would not have printed.
func isScript(lines []dump.Line) bool {
	return slices.ContainsFunc(lines, func(l dump.Line) bool { return l.Text != "" && l.Text[0] != '\t' && startsScript(trim(l.Text)) })
}

// apply carries out a command line. As in nft, its commands take effect together or not at all.
func apply(c dump.Command, to *dump.Target) error {
	call := parseCall(c.Words)
	script := call.script
	if script == "" {
		return errors.New("nft was given no command")
	}
	var lines []dump.Line
	for text := range strings.Lines(script) {
		lines = append(lines, dump.Line{Text: strings.TrimRight(text, "\r\n"), Number: c.At.Line})
	}
	trial := &dump.Target{World: to.World, Host: to.Host}
	// A lone rule is checked before it is added, which spares a script of many commands a copy of the table for each.
	if call.object != "rule" || strings.ContainsAny(script, ";\n{") {
		trial.Host = &model.Host{Shown: to.Host.Shown, IPTablesBackend: to.Host.IPTablesBackend, Tables: slices.Clone(to.Host.Tables)}
	}
	r := newReader(typed, c.At.Source, trial)
	r.read(lines)
	if r.failure == nil {
		to.Host.Tables, to.Host.Shown = trial.Host.Tables, trial.Host.Shown
		to.Diagnostics = append(to.Diagnostics, trial.Diagnostics...)
	}
	return r.failure
}
