package link_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

// wrapped breaks lines as a terminal does.
func wrapped(lines []string, width int) (pieces []string) {
	for _, line := range lines {
		for ; len(line) > width; line = line[width:] {
			pieces = append(pieces, line[:width])
		}
		pieces = append(pieces, line)
	}
	return pieces
}

// widened pads a line's first gap until it fills a terminal.
func widened(line string, width int) string {
	gap := strings.LastIndex(strings.TrimRight(line[:min(len(line), 24)], " "), " ")
	return line[:gap+1] + strings.Repeat(" ", max(width-len(line), 0)) + line[gap+1:]
}

func TestNoStrayWordLeaves(t *testing.T) {
	t.Parallel()
	const narrowest = 38
	eachSample(t, func(t *testing.T, sample string) {
		t.Parallel()
		lines := strings.Split(strings.TrimSuffix(sample, "\n"), "\n")
		for i, line := range lines {
			before, after := strings.Join(lines[:i], "\n")+"\n", strings.Join(lines[i+1:], "\n")
			if namesZone(lines, i+1) {
				continue
			}
			places := map[string][2]string{
				"in the dump":      {before + widened(line, 80), after},
				"after the dump":   {before + line},
				"after 80 columns": {before + widened(line, 80)},
			}
			if len(line) >= narrowest {
				places["at the edge of a terminal"] = [2]string{strings.Join(wrapped(lines[:i+1], len(line)), "\n")}
			}
			for place, around := range places {
				for _, word := range []string{"zebr", "zebr7", "Zebr4-horse!", "ZEBR_9", "zebras crossed", "73519"} {
					left := strings.ToLower(exportOf(around[0] + "\n" + word + "\n" + around[1]))
					assert.Empty(t, lineWith(strings.ToLower(word[:4]), left), "%q %s, at line %d", word, place, i+1)
				}
			}
		}
	})
}
