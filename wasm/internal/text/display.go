package text

import (
	"strings"
	"unicode/utf8"
)

const (
	longestShown = 2000 // bytes of a line
	indent       = "  " // for each tab that starts a line
)

// Display returns a line as it is shown: without colour codes, with a column for each character, and cut if it is enormous.
func Display(line string) string {
	rest := strings.TrimLeft(line, "\t")
	var shown strings.Builder
	shown.WriteString(strings.Repeat(indent, min(len(line)-len(rest), longestShown)))
	for rest != "" && shown.Len() < longestShown {
		r, size := utf8.DecodeRuneInString(rest)
		switch {
		case strings.HasPrefix(rest, "\x1b["):
			size = len(rest) - len(strings.TrimLeft(rest[2:], "0123456789;?")) + 1
		case r == '\t':
			shown.WriteByte(' ')
		case r < ' ' || r == 0x7f:
			shown.WriteRune('·')
		default:
			shown.WriteRune(r)
		}
		rest = rest[min(size, len(rest)):]
	}
	if rest != "" {
		shown.WriteRune('…')
	}
	return shown.String()
}

// Locate finds the bytes from..to of a quoted line in the line as it is shown, which may have more or less around it.
// It returns 0, 0 if they are not there.
func Locate(shown, quoted string, from, to int) (start, end int) {
	if from < 0 || to <= from || to > len(quoted) {
		return 0, 0
	}
	part := Display(quoted[from:to])
	if before := Display(strings.TrimLeft(quoted[:from], " \t")); strings.Contains(shown, before+part) {
		start = strings.Index(shown, before+part) + len(before)
	} else if start = strings.Index(shown, part); start < 0 {
		return 0, 0
	}
	return start, start + len(part)
}
