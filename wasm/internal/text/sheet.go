package text

import (
	"slices"
	"sort"
)

const (
	// RowHeight is the line height of the dump view's stylesheet, in pixels.
	RowHeight = 20
	// tallest is under the height at which Firefox gives up on an element. A longer sheet scrolls by more than a pixel a pixel.
	tallest = 15_000_000
	// stride is the entries that a Window moves by at a time, and the fewest that it keeps beyond each edge of the view.
	stride = 16
)

// A Sheet is some lines of a text, wrapped at a number of columns.
type Sheet struct {
	lines []int   // nil for all
	rows  []int32 // above each entry, and in all
	scale float64
}

// NewSheet lays out the listed lines, in rising order, or all of them if lines is nil. Those in edited have other content.
func NewSheet(t *Text, lines []int, edited map[int]string, width int) *Sheet {
	count := len(lines)
	if lines == nil {
		count = t.Lines()
	}
	s := &Sheet{lines: lines, rows: make([]int32, count+1), scale: 1}
	for i := range count {
		line := t.Line(s.Line(i))
		if edit := edited[s.Line(i)]; edit != "" {
			line = edit
		}
		s.rows[i+1] = s.rows[i] + int32(countRows(line, width))
	}
	if height := float64(s.rows[count]) * RowHeight; height > tallest {
		s.scale = tallest / height
	}
	return s
}

// Len counts the entries.
func (s *Sheet) Len() int { return len(s.rows) - 1 }

// Line returns the number of the line at an entry, which counts from 0.
func (s *Sheet) Line(entry int) int {
	if s.lines == nil {
		return entry + 1
	}
	return s.lines[entry]
}

// Entry returns the entry that shows a line, or else the nearest after it.
func (s *Sheet) Entry(line int) (entry int, shown bool) {
	if s.lines == nil {
		return max(0, min(line-1, s.Len())), line >= 1 && line <= s.Len()
	}
	return slices.BinarySearch(s.lines, line)
}

// Top returns the scroll position at which an entry is at the top of the view.
func (s *Sheet) Top(entry int) int { return int(float64(s.rows[entry]) * RowHeight * s.scale) }

// At returns the entry at the top of the view at a scroll position.
func (s *Sheet) At(top int) int {
	return max(0, sort.Search(s.Len(), func(i int) bool { return s.Top(i) > top })-1)
}

// Scaled reports whether the sheet is too long to scroll pixel by pixel.
func (s *Sheet) Scaled() bool { return s.scale < 1 }

// Around returns the scroll position that leaves some pixels above an entry.
func (s *Sheet) Around(entry, above int) int {
	return max(0, s.Top(entry)-int(float64(above)*s.scale))
}

// A Window is the entries to draw, from First up to End, and the pixels that stand in for the others.
type Window struct{ First, End, Above, Below int }

// Window returns what to draw in a view of some height that is scrolled to top.
func (s *Sheet) Window(top, height int) Window {
	anchor := s.At(top)
	last := sort.Search(s.Len(), func(i int) bool { return s.between(anchor, i) >= height })
	w := Window{First: max(0, (anchor/stride-1)*stride), End: min(s.Len(), (last/stride+2)*stride)}
	w.Above = max(0, s.Top(anchor)-s.between(w.First, anchor))
	w.Below = max(0, s.Top(s.Len())-w.Above-s.between(w.First, w.End))
	return w
}

func (s *Sheet) between(from, to int) int { return int(s.rows[to]-s.rows[from]) * RowHeight }
