package scenarios

import (
	"fmt"
	"iter"
	"strconv"
	"strings"
	"unicode"

	"github.com/whydrop/whydrop/sim"
)

// noNewline is the name of the marker that takes the last newline from the section before it.
const noNewline = "no final newline"

func errorAt(line int, format string, args ...any) error {
	return &sim.Error{Place: sim.Place{Line: line}, Message: fmt.Sprintf(format, args...)}
}

// markerName returns NAME for a line of the form "-- NAME --".
func markerName(line string) (string, bool) {
	rest, opens := strings.CutPrefix(line, "-- ")
	if !opens {
		return "", false
	}
	name, closes := strings.CutSuffix(strings.TrimRight(rest, " \t\r\n"), " --")
	return strings.TrimSpace(name), closes
}

// escapable reports whether a line is a marker behind any number of backslashes. Writing adds one, and reading takes one away.
func escapable(line string) bool {
	_, ok := markerName(strings.TrimLeft(line, `\`))
	return ok
}

// split cuts a text at its markers. The first section, which has no name, is the header.
func split(text string) []Section {
	var sections []Section
	var current Section
	var body strings.Builder
	number, chop := 0, false
	finish := func() {
		current.Text = body.String()
		if chop {
			current.Text = strings.TrimSuffix(current.Text, "\n")
		}
		sections = append(sections, current)
		body.Reset()
	}
	for line := range strings.Lines(text) {
		number++
		name, marker := markerName(line)
		switch {
		case marker && name == noNewline:
			chop = true
		case marker:
			finish()
			current, chop = Section{Name: name, Line: number}, false
		case escapable(line):
			body.WriteString(line[1:])
		default:
			body.WriteString(line)
		}
	}
	finish()
	return sections
}

// writeSection is the inverse of split for one section.
func writeSection(out *strings.Builder, name, text string) {
	fmt.Fprintf(out, "-- %s --\n", name)
	for line := range strings.Lines(text) {
		if escapable(line) {
			out.WriteByte('\\')
		}
		out.WriteString(line)
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		fmt.Fprintf(out, "\n-- %s --\n", noNewline)
	}
}

// statements yields the section's lines, trimmed and with their numbers, less blank lines and comments.
func (s Section) statements() iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		number := s.Line
		for line := range strings.Lines(s.Text) {
			number++
			if line = strings.TrimSpace(line); line != "" && line[0] != '#' && !yield(number, line) {
				return
			}
		}
	}
}

// quote writes a value as one word: as it is if it is plain, else as a Go string.
func quote(value string) string {
	odd := func(r rune) bool {
		return unicode.IsSpace(r) || !unicode.IsPrint(r) || r == unicode.ReplacementChar || strings.ContainsRune(`"#$>`, r)
	}
	if value == "" || strings.ContainsFunc(value, odd) {
		return strconv.Quote(value)
	}
	return value
}

// words splits a line at its spaces, and undoes quote. What follows a closing quote belongs to the same word.
func words(line string) ([]string, error) {
	var list []string
	for line = strings.TrimSpace(line); line != ""; line = strings.TrimSpace(line) {
		var head string
		if line[0] == '"' {
			quoted, err := strconv.QuotedPrefix(line)
			if err != nil {
				return nil, fmt.Errorf("the quoted text at %.20q is not closed, or has a bad escape", line)
			}
			head, _ = strconv.Unquote(quoted)
			line = line[len(quoted):]
		}
		tail, rest := firstWord(line)
		list, line = append(list, head+tail), rest
	}
	return list, nil
}

// firstWord cuts a line at its first space.
func firstWord(line string) (word, rest string) {
	if i := strings.IndexFunc(line, unicode.IsSpace); i >= 0 {
		return line[:i], strings.TrimSpace(line[i:])
	}
	return line, ""
}

// oneLine joins a text's lines with spaces.
func oneLine(text string) string { return strings.Join(strings.Fields(text), " ") }

func formatPlace(p sim.Place) string { return fmt.Sprintf("%s:%d", quote(p.File), p.Line) }

func parsePlace(word string) (sim.Place, error) {
	colon := strings.LastIndexByte(word, ':')
	line, err := strconv.Atoi(word[colon+1:])
	if colon < 0 || err != nil || line < 0 {
		return sim.Place{}, fmt.Errorf("%.40q is not FILE:LINE", word)
	}
	return sim.Place{File: word[:colon], Line: line}, nil
}
