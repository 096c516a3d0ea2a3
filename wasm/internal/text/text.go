// Package text holds pasted texts, and lays their lines out for a view that draws only those in sight.
package text

import (
	"math/rand/v2"
	"sort"
	"strconv"
	"strings"
)

// A Text is a paste or a file. It never changes, so its ID can stand for it: JSON holds the ID alone,
// and the content crosses to the worker and to storage once, as bytes.
type Text struct {
	id      string
	content string
	starts  []int32 // of each line, and one past the last; made on first use
}

// New returns a text with a fresh ID.
func New(content string) *Text { return WithID(strconv.FormatUint(rand.Uint64(), 36), content) }

// WithID returns a text that was made elsewhere.
func WithID(id, content string) *Text { return &Text{id: id, content: content} }

// ID names the content.
func (t *Text) ID() string { return t.id }

func (t *Text) String() string { return t.content }

// MarshalText returns the ID.
func (t *Text) MarshalText() ([]byte, error) { return []byte(t.id), nil }

// UnmarshalText makes t a placeholder for the text with the ID.
func (t *Text) UnmarshalText(id []byte) error {
	*t = Text{id: string(id)}
	return nil
}

func (t *Text) index() []int32 {
	if t.starts != nil {
		return t.starts
	}
	t.starts = []int32{0}
	for at := 0; at < len(t.content); {
		length := strings.IndexByte(t.content[at:], '\n') + 1
		if length == 0 {
			length = len(t.content) - at
		}
		at += length
		t.starts = append(t.starts, int32(at))
	}
	return t.starts
}

// Lines counts the lines.
func (t *Text) Lines() int { return len(t.index()) - 1 }

// Line returns a line, counted from 1, without its ending. It is empty if there is no such line.
func (t *Text) Line(n int) string {
	if n < 1 || n > t.Lines() {
		return ""
	}
	return strings.TrimSuffix(strings.TrimSuffix(t.content[t.starts[n-1]:t.starts[n]], "\n"), "\r")
}

// Grep returns the numbers of the lines that hold the needle, in either case of ASCII.
func (t *Text) Grep(needle string) []int {
	lines := []int{}
	starts, content := t.index(), Lower(t.content)
	needle = Lower(needle)
	for at := 0; at < len(content); {
		found := strings.Index(content[at:], needle)
		if found < 0 {
			break
		}
		line := sort.Search(len(starts), func(i int) bool { return int(starts[i]) > at+found })
		lines = append(lines, line)
		at = int(starts[line])
	}
	return lines
}

// Lower lowers the case of ASCII letters. Unlike strings.ToLower, it moves no byte.
func Lower(s string) string {
	lower := []byte(s)
	for i, c := range lower {
		if 'A' <= c && c <= 'Z' {
			lower[i] = c + 'a' - 'A'
		}
	}
	return string(lower)
}
