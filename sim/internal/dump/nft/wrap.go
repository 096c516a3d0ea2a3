package nft

import (
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/dump"
	"github.com/whydrop/whydrop/sim/internal/model"
)

const (
	narrowest = 38 // a shorter line was not wrapped
	maxPieces = 64 // of one wrapped line
)

// unwrap joins the lines that a terminal or a mail program has wrapped. It returns lines itself if there are none.
func unwrap(lines []dump.Line) []dump.Line {
	var out []dump.Line
	var w wrapping
	for i := 0; i < len(lines); i++ {
		n := 1
		if len(lines[i].Text) >= narrowest-14 && i+1 < len(lines) && mayContinue(lines[i+1].Text) {
			n = w.pieces(lines, i)
		}
		if n > 1 && out == nil {
			out = slices.Clone(lines[:i])
		}
		if n > 1 {
			out = append(out, dump.Line{Text: w.join(lines[i : i+n]), Number: lines[i].Number})
			i += n - 1
		} else if out != nil {
			out = append(out, lines[i])
		}
	}
	if out == nil {
		return lines
	}
	return out
}

// mayContinue reports whether a line starts at the margin, as the rest of a wrapped line does.
func mayContinue(line string) bool {
	return line != "" && line[0] != '\t' && !strings.HasPrefix(line, "  ") && trim(line) != ""
}

// A wrapping is what the lines of a dump tell of how they were wrapped.
type wrapping struct {
	measured bool
	indented bool // the dump has kept its indentation
	// The longest line, in bytes and in columns, if several are as long: lines are broken there even inside a word.
	bytes, columns int
}

func (w *wrapping) measure(lines []dump.Line) {
	var bytes, columns, sameBytes, sameColumns, indented int
	longest := func(n int, most, same *int) {
		if n > *most {
			*most, *same = n, 0
		}
		if n == *most {
			*same++
		}
	}
	for _, l := range lines {
		longest(len(l.Text), &bytes, &sameBytes)
		longest(width(l.Text), &columns, &sameColumns)
		if l.Text != "" && !mayContinue(l.Text) {
			indented++
		}
	}
	w.measured, w.indented = true, indented > len(lines)/4
	if sameColumns > 1 && sameColumns >= sameBytes || columns == 80 {
		w.columns = columns
	} else if sameBytes > 1 || bytes == 80 {
		w.bytes = bytes
	}
}

// width returns the columns that a line takes on a terminal.
func width(line string) int {
	tabs := len(line) - len(strings.TrimLeft(line, "\t"))
	return len(line) + 7*tabs
}

func (w *wrapping) isFull(line string) bool { return len(line) == w.bytes || width(line) == w.columns }

// pieces returns how many lines, from the one at i, were one line.
func (w *wrapping) pieces(lines []dump.Line, i int) int {
	if !w.measured {
		w.measure(lines)
	}
	n := 1
	for ; i+n < len(lines) && n < maxPieces; n++ {
		previous, next := lines[i+n-1].Text, lines[i+n].Text
		if width(previous) < narrowest || !mayContinue(next) || !w.continues(lines[i:i+n+1]) {
			break
		}
	}
	return n
}

// continues reports whether the last of some lines is the rest of those before it.
func (w *wrapping) continues(lines []dump.Line) bool {
	last := len(lines) - 1
	previous, next := lines[last-1].Text, trim(lines[last].Text)
	first := trim(lines[0].Text)
	switch {
	case first[0] == '#' || strings.HasSuffix(previous, `\`) || declares(next) || atTop(next) || isEllipsis(next):
		return false
	case next[0] == '}':
		return false // the scanner joins the lines of a list
	case next[0] == '#':
		return strings.HasPrefix(next, "# handle") && w.indented
	}
	sofar := trim(w.join(lines[:last]))
	if w.indented && !mayContinue(lines[0].Text) {
		// A file may have a rule at the margin, but then the rule before it is complete.
		return !isWhole(next) || !endsRule(sofar) && (w.isFull(previous) || width(previous) >= 60 || !isWhole(sofar)) ||
			strings.HasPrefix(next, "comment ")
	}
	if strings.Count(sofar, `"`)%2 == 1 || w.isFull(previous) && balance(sofar) > 0 && !strings.HasSuffix(sofar, "{") {
		return true
	}
	if isWhole(sofar) && isWhole(next) {
		return !endsRule(sofar) && (w.isFull(previous) || startsScript(sofar) || oneOf(next, " accept drop ") && width(previous) >= 60)
	}
	whole := w.join(lines)
	return isWhole(trim(whole)) || w.isFull(previous) && w.isFull(lines[last].Text)
}

// join puts pieces together. Where the width does not tell whether a word was broken, it takes the way that can be read.
func (w *wrapping) join(lines []dump.Line) string {
	glue := func(inWord func(line string) bool) string {
		var b strings.Builder
		for i, l := range lines {
			if b.WriteString(l.Text); i < len(lines)-1 && !inWord(l.Text) {
				b.WriteByte(' ')
			}
		}
		return b.String()
	}
	likely := glue(w.isFull)
	if len(lines) == 1 || isWhole(trim(likely)) {
		return likely
	}
	for _, inWord := range [...]bool{false, true} {
		if other := glue(func(string) bool { return inWord }); isWhole(trim(other)) {
			return other
		}
	}
	return likely
}

// isWhole reports whether a line can be read by itself, as a rule, as a command that adds one, or as a chain's hook.
func isWhole(line string) bool {
	_, ok := tryLine(line)
	return ok
}

// endsRule reports whether a line ends with an action that nothing follows.
func endsRule(line string) bool {
	last, _ := tryLine(line)
	switch last.(type) {
	case *model.Verdict, *model.VerdictMap, *model.NAT, *model.Reject, *model.Opaque:
		return true
	default:
		return strings.HasSuffix(line, ";") || strings.HasSuffix(line, "{")
	}
}

// tryLine reads a line on its own, and returns the last clause of its rule.
func tryLine(line string) (last model.Op, ok bool) {
	r := newReader(file, nil, &dump.Target{Host: &model.Host{}})
	lines := []dump.Line{{Text: line, Number: 1}}
	if !startsScript(line) {
		lines = []dump.Line{{Text: "table inet t { chain c {"}, lines[0], {Text: "} }"}}
	}
	r.read(lines)
	for _, d := range r.target.Diagnostics {
		if d.Severity != model.Warning || strings.Contains(d.Message, "not a name") {
			return nil, false
		}
	}
	for _, t := range r.target.Host.Tables {
		for op := range opsOf(t.Chains...) {
			last = op
		}
	}
	return last, true
}
