// Package choice is the one mechanism for chance and for ignorance.
//
// A random back end and a fact that the dumps do not show are both choice points. Code that meets one simply asks, and Explore runs
// it again for each answer. Every run carries a Weight: its probability as a function of the missing facts. Runs that reach the same
// state are merged by adding their weights, so a fact that makes no difference drops out of the answer by itself.
package choice

import (
	"slices"
)

// A Weight is a probability that may depend on the answers to questions. It is a scaled decision diagram, so chance alone costs a
// multiplication, and two hundred questions cost two hundred nodes rather than 2^200 cases. The zero Weight is impossible.
type Weight struct {
	scale float64
	root  ref
}

type ref int32

const (
	zero ref = iota
	one
)

// A node is a leaf with a value, or a question with a child for each answer. Later questions lie above earlier ones.
type node struct {
	question int32 // index in Space.questions, or leaf
	first    int32 // index in Space.edges of its first child
	value    float64
}

func (s *Space) children(n node) []ref {
	return s.edges[n.first:][:len(s.questions[n.question].Answers)]
}

const leaf = -1

type operation struct {
	add  bool
	a, b ref
}

// key fits the operation in a word, which a map hashes fastest.
func (op operation) key() uint64 {
	key := uint64(op.a)<<32 | uint64(op.b)
	if op.add {
		return ^key
	}
	return key
}

// Certain returns the weight of what always happens.
func Certain() Weight { return Weight{1, one} }

// Possible reports whether w can happen at all.
func (w Weight) Possible() bool { return w.root != zero && w.scale > 0 }

// Times returns a share of w.
func (w Weight) Times(share float64) Weight { return Weight{w.scale * share, w.root} }

// Add returns the weight of either of two things that exclude each other.
func (s *Space) Add(a, b Weight) Weight {
	switch {
	case !a.Possible():
		return b
	case !b.Possible():
		return a
	case a.root == b.root:
		return Weight{a.scale + b.scale, a.root}
	}
	return s.weight(s.apply(operation{true, s.scaled(a), s.scaled(b)}))
}

// Probability returns w as a number, unless it depends on a question.
func (s *Space) Probability(w Weight) (float64, bool) {
	n := s.nodes[w.root]
	return w.scale * n.value, n.question == leaf
}

func (s *Space) weight(root ref) Weight {
	if n := s.nodes[root]; n.question == leaf && root != zero {
		return Weight{n.value, one}
	}
	return Weight{1, root}
}

func (s *Space) scaled(w Weight) ref { return s.apply(operation{false, w.root, s.leaf(w.scale)}) }

// given returns the part of w in which a question has one of some answers.
func (s *Space) given(w Weight, question int32, holds func(answer int) bool) Weight {
	children := make([]ref, len(s.questions[question].Answers))
	for answer := range children {
		if holds(answer) {
			children[answer] = one
		}
	}
	return s.weight(s.apply(operation{false, w.root, s.branch(question, children)})).Times(w.scale)
}

// leaf rounds, so that thirds which add up to one meet the same node.
func (s *Space) leaf(value float64) ref {
	r, ok := s.leaves[float32(value)]
	if !ok {
		r = s.grow(node{question: leaf, value: float64(float32(value))})
		s.leaves[float32(value)] = r
	}
	return r
}

func (s *Space) branch(question int32, children []ref) ref {
	if !slices.ContainsFunc(children, func(c ref) bool { return c != children[0] }) {
		return children[0]
	}
	// Of more than two children, all but the first get one number, pair by pair, under a question that no node has.
	key := branchKey{question, children[0], children[len(children)-1]}
	for _, c := range slices.Backward(children[1 : len(children)-1]) {
		pair := branchKey{leaf, c, key.rest}
		if _, ok := s.branches[pair]; !ok {
			s.branches[pair] = ref(len(s.branches))
		}
		key.rest = s.branches[pair]
	}
	r, ok := s.branches[key]
	if !ok {
		r = s.grow(node{question: question, first: int32(len(s.edges))})
		s.branches[key], s.edges = r, append(s.edges, children...)
	}
	return r
}

// A branchKey names a node by its question and its children.
type branchKey struct {
	question    int32
	first, rest ref
}

func (s *Space) grow(n node) ref {
	if len(s.nodes) == cap(s.nodes) {
		s.nodes = slices.Grow(s.nodes, len(s.nodes)) // append would grow a long slice by a quarter
	}
	s.nodes = append(s.nodes, n)
	return ref(len(s.nodes) - 1)
}

func (s *Space) apply(op operation) ref {
	op.a, op.b = min(op.a, op.b), max(op.a, op.b)
	a, b := s.nodes[op.a], s.nodes[op.b]
	switch {
	case op.a == zero && op.add, op.a == one && !op.add:
		return op.b
	case op.a == zero:
		return zero
	case a.question == leaf && b.question == leaf && op.add:
		return s.leaf(a.value + b.value)
	case a.question == leaf && b.question == leaf:
		return s.leaf(a.value * b.value)
	}
	if r, ok := s.applied[op.key()]; ok {
		return r
	}
	if len(s.applied) > maxNodes {
		s.exhausted = true
		return op.b
	}
	top := max(a.question, b.question)
	children := make([]ref, 0, 4)
	for answer := range s.questions[top].Answers {
		children = append(children, s.apply(operation{op.add, s.child(op.a, top, answer), s.child(op.b, top, answer)}))
	}
	r := s.branch(top, children)
	s.applied[op.key()] = r
	return r
}

// child returns what r is once a question at or above its top has an answer.
func (s *Space) child(r ref, question int32, answer int) ref {
	if n := s.nodes[r]; n.question == question {
		return s.edges[int(n.first)+answer]
	}
	return r
}

// rewrite rebuilds a diagram from the bottom up. Where replace gives a node, it stands for the whole part below.
func (s *Space) rewrite(r ref, done map[ref]ref, replace func(ref) (ref, bool)) ref {
	if out, ok := replace(r); ok {
		return out
	}
	out, ok := done[r]
	if !ok {
		n := s.nodes[r]
		children := make([]ref, 0, 4)
		for _, c := range s.children(n) {
			children = append(children, s.rewrite(c, done, replace))
		}
		out = s.branch(n.question, children)
		done[r] = out
	}
	return out
}

// possibility keeps of a weight only whether it can happen.
func (s *Space) possibility(w Weight) ref {
	return s.rewrite(w.root, map[ref]ref{}, func(r ref) (ref, bool) { return min(r, one), s.nodes[r].question == leaf })
}
