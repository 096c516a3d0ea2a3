package listing

import "strings"

// unwrap joins to a, the row at line i, the lines that a terminal or a mailer broke off it. It returns the line after them.
func (s *scanner[R]) unwrap(a attempt[R], i int) (attempt[R], int) {
	end := i + 1
	for ; end < len(s.Block.Lines) && end-i < maxPieces; end++ {
		width := len(s.Block.Lines[end-1].Text)
		s.widest = max(s.widest, width)
		if width < narrowestWrap || s.text(end) == "" || IsElision(s.text(end)) {
			break
		}
		joined, ok := s.join(&a, end, width)
		if !ok {
			break
		}
		a = joined
	}
	return a, end
}

// join adds line i to a, whose last line has the given width, if the two read better as one.
func (s *scanner[R]) join(a *attempt[R], i, width int) (attempt[R], bool) {
	s.before = a.value
	alone, piece := s.tryLine(i, &s.before), s.text(i)
	if a.Clean() && alone.cost() == 0 {
		return alone, false
	}
	joined := s.try(a.Text+" "+piece, s.above)
	// A break within a word comes only at the right edge, and leaves no space on either side.
	atEdge := !a.Clean() || width >= s.widest-8 && width >= 60 || s.rowAt(i+1, &s.before)
	if atEdge && !isSpace(s.Block.Lines[i].Text[0]) && !isSpace(s.Block.Lines[i-1].Text[width-1]) {
		if tight := s.try(a.Text+piece, s.above); tight.cost() < joined.cost() {
			joined = tight
		}
	}
	allowed := a.cost()
	switch {
	case alone.cost() == 0:
		allowed--
	case !alone.isRow && len(piece) >= narrowestWrap && len(piece) >= width-16 && i+1 < len(s.Block.Lines):
		allowed++ // the piece may end in half a word itself
	}
	if joined.cost() > allowed || joined.cost() >= brokenCost {
		return joined, false
	}
	return joined, !IsProse(piece) || joined.Clean() && (!a.Clean() || s.opensRow(i+1, joined.value))
}

// opensRow reports whether line i begins a row, which may itself be wrapped, after the given one.
func (s *scanner[R]) opensRow(i int, row R) bool {
	s.before = row
	return i < len(s.Block.Lines) && s.text(i) != "" && s.tryLine(i, &s.before).isRow
}

// unglue cuts a remark off the end of a row. The result is doubtful if the line may as well be a sentence that begins like a row.
func (s *scanner[R]) unglue(a attempt[R]) (row attempt[R], doubtful bool) {
	text := a.Text
	start := a.trouble
	end := start + strings.IndexAny(text[start:]+" ", " \t")
	previousEnd := len(strings.TrimRight(text[:start], " \t"))
	previous := strings.LastIndexAny(text[:previousEnd], " \t") + 1
	cut := func(at int) bool {
		if row = s.try(strings.TrimSpace(text[:at]), s.above); row.cost() > 0 {
			return false
		}
		s.cut = s.cut || IsElision(strings.TrimSpace(text[at:]))
		return true
	}
	// A seam may be in the word that did not fit, or in a name before it.
	for _, word := range [][2]int{{start, end}, {previous, previousEnd}} {
		for at := word[0] + 1; at < min(word[1], word[0]+128); at++ {
			if isSeam(text[word[0]:word[1]], at-word[0]) && isRemark(text[at:]) && cut(at) {
				return row, false
			}
		}
	}
	// With no seam, the row keeps as much of that word as it can use.
	for at := min(end-1, start+128); at >= start; at-- {
		if at > 0 && (!isDigit(text[at-1]) || !isDigit(text[at])) && isRemark(text[at:]) && cut(at) {
			return row, true
		}
	}
	return a, false
}
