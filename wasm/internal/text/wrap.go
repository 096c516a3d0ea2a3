package text

import (
	"strings"
	"unicode/utf8"
)

// hang is the columns by which the stylesheet indents every row of a line but its first.
const hang = 2

// Lines are wrapped here and not by the browser, so that the height of those not drawn is known, and an option is not split at its hyphen.

// rowLength returns how many bytes of a text go on a row: up to its last space, unless that leaves most of the row empty.
func rowLength(s string, room int) int {
	if len(s) <= room {
		return len(s)
	}
	if space := strings.LastIndexByte(s[:room], ' '); space >= room/3 {
		return space + 1
	}
	for back := range utf8.UTFMax {
		if room-back > 0 && utf8.RuneStart(s[room-back]) {
			return room - back
		}
	}
	return room
}

// Wrap splits a line, as Display shows it, into rows of at most some columns.
func Wrap(shown string, width int) (rows []string) {
	for room := width; shown != ""; room = width - hang {
		length := rowLength(shown, room)
		rows, shown = append(rows, shown[:length]), shown[length:]
	}
	return rows
}

// countRows is len(Wrap(Display(line), width)), and at least 1, without reading most of the line.
// It may be a row out for a line with colour codes.
func countRows(line string, width int) (rows int) {
	if len(line) > longestShown {
		line = Display(line)
	} else if rest := strings.TrimLeft(line, "\t"); rest != line && len(rest)+(len(line)-len(rest))*len(indent) > width {
		line = strings.Repeat(indent, len(line)-len(rest)) + rest
	}
	for room := width; line != ""; room = width - hang {
		rows, line = rows+1, line[rowLength(line, room):]
	}
	return max(rows, 1)
}
