package choice

import (
	"maps"
	"slices"
)

// A Condition is the answers to a question that lead somewhere.
type Condition struct {
	Question
	Chosen []string
}

// Conditions returns answers that are enough for w to be possible, the latest question first.
func (s *Space) Conditions(w Weight) []Condition {
	var conditions []Condition
	for n := s.nodes[s.possibility(w)]; n.question != leaf; {
		children := s.children(n)
		next := children[slices.IndexFunc(children, func(c ref) bool { return c != zero })]
		if slices.Contains(children, one) {
			next = one
		}
		c := Condition{Question: s.questions[n.question]}
		for answer, child := range children {
			if child == next {
				c.Chosen = append(c.Chosen, c.Answers[answer])
			}
		}
		conditions, n = append(conditions, c), s.nodes[next]
	}
	return conditions
}

// Likeliest reports whether w is possible when every question has its first answer.
func (s *Space) Likeliest(w Weight) bool {
	r := w.root
	for s.nodes[r].question != leaf {
		r = s.children(s.nodes[r])[0]
	}
	return r != zero
}

// ranked is how many questions Deciding tries on their own.
const ranked = 24

// Deciding returns the questions on which it depends which of the ends is possible. Those that settle it alone come first.
func (s *Space) Deciding(ends []Weight) []Question {
	roots, seen, involved := make([]ref, len(ends)), map[ref]bool{}, map[int32]int{}
	var visit func(ref)
	visit = func(r ref) {
		if n := s.nodes[r]; n.question != leaf && !seen[r] {
			seen[r], involved[n.question] = true, 0
			for _, c := range s.children(n) {
				visit(c)
			}
		}
	}
	for i, w := range ends {
		roots[i] = s.possibility(w)
		visit(roots[i])
	}
	order := slices.Sorted(maps.Keys(involved))
	for _, q := range order[:min(len(order), ranked)] {
		involved[q] = s.settled(roots, q)
	}
	slices.SortStableFunc(order, func(a, b int32) int { return involved[b] - involved[a] })
	questions := make([]Question, len(order))
	for i, q := range order {
		questions[i] = s.questions[q]
	}
	return questions
}

// settled returns the percentage of a question's answers that leave nothing else to ask.
func (s *Space) settled(roots []ref, question int32) int {
	count, answers := 0, len(s.questions[question].Answers)
	for answer := range answers {
		restrict := func(r ref) (ref, bool) { return s.child(r, question, answer), s.nodes[r].question <= question }
		open := func(root ref) bool { return s.nodes[s.rewrite(root, map[ref]ref{}, restrict)].question != leaf }
		if !slices.ContainsFunc(roots, open) {
			count++
		}
	}
	return 100 * count / answers
}
