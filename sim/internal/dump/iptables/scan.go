package iptables

import (
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whydrop/whydrop/sim/internal/dump"
	"github.com/whydrop/whydrop/sim/internal/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// A lineKind is what a line looks like. The formats add their own to these.
type lineKind uint8

const (
	foreignLine lineKind = iota
	blankLine
	elisionLine
	commentLine // part of a dump only if more of the dump follows
	legacyWarning
	ruleLine
	firstOwnKind
)

// A grade is how well a line reads, from best to worst.
type grade uint8

const (
	clean      grade = iota
	undeclared       // it jumps to a chain that was not declared
	vague            // it has something that is not modelled
	broken
)

// A grammar is what the scanner needs to know of a format.
type grammar interface {
	kind(text string) lineKind
	// see is told each line in turn, and reports whether the dump goes on with it.
	see(e *entry) bool
	// grade tries a line of a kind as the next one. It returns clean for a kind that is too short to be wrapped.
	grade(kind lineKind, text string) grade
	// spans reports whether a foreign line belongs to the dump, given the kind of the next line that is not foreign.
	spans(text string, next lineKind) bool
}

// An entry is a line as the tool printed it, which the paste may have as several.
type entry struct {
	kind  lineKind
	text  string
	at    model.Span
	index int  // of its first line in the block
	last  bool // the line after it is not evidently the dump's, so prose may be glued to it
}

// lookahead is how many foreign lines in a row a dump may hold, and how many pieces a wrapped line may have.
const lookahead = 12

// scan finds the entries of the dump at the start of a block, and returns how many lines they take. Visit may be nil.
func scan(b *dump.Block, g grammar, visit func(*entry)) (extent int) {
	lines := b.Lines
	var e entry
	next := g.kind(trim(lines[0].Text))
	for i, idle := 0, 0; i < len(lines) && idle <= 4*lookahead; {
		e = entry{kind: next, text: trim(lines[i].Text), at: b.At(lines[i]), index: i}
		n := 1
		next = kindAt(g, lines, i+1)
		if e.kind >= ruleLine && next == foreignLine && i+1 < len(lines) {
			if e.text, n = unwrap(g, e.kind, lines, i); n > 1 {
				e.at.End, next = lines[i+n-1].Number, kindAt(g, lines, i+n)
			}
		}
		i += n
		e.last = next <= blankLine
		if e.kind == foreignLine && (extent == 0 || !g.spans(e.text, resumption(g, lines[i:]))) || !g.see(&e) {
			break
		}
		if idle++; e.kind != blankLine && e.kind != commentLine && e.kind != foreignLine && (e.kind != elisionLine || extent > 0) {
			extent, idle = i, 0
		}
		if visit != nil && e.kind != blankLine {
			visit(&e)
		}
	}
	return extent
}

func trim(s string) string {
	if s != "" && s[0] > ' ' && s[len(s)-1] > ' ' {
		return s
	}
	return strings.TrimSpace(s)
}

func kindAt(g grammar, lines []dump.Line, i int) lineKind {
	if i >= len(lines) {
		return foreignLine
	}
	return g.kind(trim(lines[i].Text))
}

// resumption returns the kind of the first line that is the dump's, if one comes soon.
func resumption(g grammar, lines []dump.Line) lineKind {
	for i := range min(len(lines), 3) {
		if kind := kindAt(g, lines, i); kind > commentLine {
			return kind
		}
	}
	return foreignLine
}

// commonKind recognises the lines that all the formats have.
func commonKind(text string) lineKind {
	switch {
	case text == "":
		return blankLine
	case listing.IsElision(text) || text == "--": // the latter is grep's
		return elisionLine
	case strings.HasPrefix(strings.TrimLeft(text, "# "), "Warning: ip") && strings.Contains(text, "tables-legacy tables present"):
		return legacyWarning
	case text[0] == '#':
		return commentLine
	}
	return foreignLine
}

// maxMended is the longest line that the scanner tries to mend. No terminal is wider, and no tool prints more.
const maxMended = 4096

// unwrap joins to lines[i] the foreign lines after it that make it read better, or as well. It returns how many lines that takes.
func unwrap(g grammar, kind lineKind, lines []dump.Line, i int) (string, int) {
	alone := trim(lines[i].Text)
	pieces, size := 1, len(alone)
	for i+pieces < len(lines) && pieces < lookahead && kindAt(g, lines, i+pieces) == foreignLine && size+len(lines[i+pieces].Text) < maxMended {
		size += len(lines[i+pieces].Text)
		pieces++
	}
	if pieces == 1 {
		return alone, 1
	}
	best, taken, bar := alone, 1, g.grade(kind, alone)
	margin, shared := atMargin(g, lines, i)
	inside := kindAt(g, lines, i+pieces) == ruleLine
	for n := 2; n <= pieces; n++ {
		soft, hard := joinWords(lines[i:i+n]), ""
		if margin {
			hard = joinColumns(lines[i : i+n])
		}
		candidates := [...]string{soft, hard}
		if shared {
			candidates = [...]string{hard, soft}
		}
		evident := hasOption(lines[i+n-1].Text) || inside && n == pieces && kind == ruleLine && !isProse(lines[i+n-1].Text)
		for _, text := range candidates {
			if text == "" {
				continue
			}
			if got := g.grade(kind, text); got < bar || n > taken && got < broken && (got == bar && got < vague || evident) {
				best, taken, bar = text, n, got
			}
		}
	}
	return best, taken
}

// atMargin reports whether a line is as long as any of the dump's lines near it, and whether another is just as long.
func atMargin(g grammar, lines []dump.Line, i int) (margin, shared bool) {
	width := len(lines[i].Text)
	for j := max(0, i-16); j < min(len(lines), i+16); j++ {
		if n := len(lines[j].Text); j != i && n >= width && kindAt(g, lines, j) == ruleLine {
			if n > width {
				return false, false
			}
			shared = true
		}
	}
	return width >= 40, shared
}

// joinWords undoes wrapping between words, which a browser also does after a hyphen.
func joinWords(pieces []dump.Line) string {
	var text strings.Builder
	for i, l := range pieces {
		piece := strings.TrimSuffix(trim(l.Text), ` \`)
		text.WriteString(piece)
		if i < len(pieces)-1 && (!strings.HasSuffix(piece, "-") || strings.HasSuffix(piece, " --")) {
			text.WriteByte(' ')
		}
	}
	return text.String()
}

// joinColumns undoes a terminal's wrapping. A piece that is shorter than the first lost the spaces at its end.
func joinColumns(pieces []dump.Line) string {
	var text strings.Builder
	for _, l := range pieces {
		text.WriteString(l.Text)
		if len(l.Text) < len(pieces[0].Text) {
			text.WriteByte(' ')
		}
	}
	return trim(text.String())
}

// hasOption reports whether text has a word such as -j or --dport.
func hasOption(text string) bool {
	for w := range strings.FieldsSeq(text) {
		if name := strings.TrimLeft(w, "-"); name != "" && name != w && isLetter(rune(name[0])) {
			return true
		}
	}
	return false
}

// isProse reports whether text reads as a sentence, or the start of one.
func isProse(text string) bool {
	text = strings.TrimLeft(text, " \t(")
	first, size := utf8.DecodeRuneInString(text)
	second, _ := utf8.DecodeRuneInString(text[size:])
	if !unicode.IsLetter(first) {
		return false
	}
	if unicode.IsUpper(first) && (unicode.IsLower(second) || first == 'I' && (second == ' ' || second == '\'')) || first >= utf8.RuneSelf {
		return true
	}
	plain := 0
	for w := range strings.FieldsSeq(text) {
		if strings.ContainsFunc(strings.TrimRight(w, ",.:?!)"), func(r rune) bool { return !unicode.IsLower(r) && r != '\'' }) {
			break
		}
		plain++
	}
	return plain >= 3 || plain > 0 && strings.ContainsAny(text[len(text)-1:], ".?!)")
}

// withoutProse returns a rule's line less the prose that is glued to it after byte start, if that makes it read better.
func withoutProse(g grammar, text string, start int) string {
	bar := g.grade(ruleLine, text)
	best, tries := text, 0
	for i := max(start, 1); i < min(len(text), maxMended) && bar > clean && tries < 32; i++ {
		seam := text[i-1] == ' ' || text[i] >= 'A' && text[i] <= 'Z' || text[i] >= 0xc0 && text[i-1] < utf8.RuneSelf
		if !seam || !isProse(text[i:min(len(text), i+200)]) {
			continue
		}
		tries++
		if got := g.grade(ruleLine, trim(text[:i])); got < bar {
			best, bar = trim(text[:i]), got
		}
	}
	return best
}
