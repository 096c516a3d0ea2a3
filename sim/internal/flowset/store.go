// Package flowset holds sets of flows, and maps from flows to labels, as decision diagrams.
//
// A flow is four numbers: its addresses and its ports. A node tests one byte of one of them, and has an edge for each run of values
// that lead to the same place. So a set of 100,000 addresses is some 20,000 nodes, and taking one more out of it makes four.
package flowset

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// A Field is one of a flow's numbers. The diagrams test them in this order, so a rule about a destination does not touch a list of bans.
//
// No flow has the port zero. Every set treats it as it does one, so that "all ports" takes no nodes.
type Field uint8

// The fields.
const (
	Dst Field = iota
	Src
	DstPort
	SrcPort
	Fields // how many there are
)

// IsPort reports whether f is one of the two ports.
func (f Field) IsPort() bool { return f >= DstPort }

// A Flow has a value for each field.
type Flow [Fields]model.Value

// FlowOf returns the numbers of a tuple.
func FlowOf(t model.Tuple) Flow {
	return Flow{
		Src: model.AddrValue(t.Src), Dst: model.AddrValue(t.Dst),
		DstPort: model.Number(uint64(t.DstPort)), SrcPort: model.Number(uint64(t.SrcPort)),
	}
}

// A Label is what a Map gives a flow. Zero means that the flow is not in it.
type Label uint32

// A Map gives every flow a label. Equal maps of one Store are equal numbers. As a set, it is the flows whose label is not zero.
type Map uint32

// A Set is a Map whose only label is one.
type Set = Map

// The sets of no flow and of every flow.
const (
	None Set = 0
	All  Set = 1 << 1
)

// Everywhere returns the map that gives every flow one label.
func Everywhere(l Label) Map { return Map(l << 1) }

func (m Map) isLeaf() bool { return m&1 == 0 }
func (m Map) label() Label { return Label(m >> 1) }

// An edge leads somewhere for the values of a byte from the previous edge's last up to its own.
type edge uint32

func newEdge(to Map, last uint8) edge { return edge(to)<<8 | edge(last) }
func (e edge) to() Map                { return Map(e >> 8) }
func (e edge) last() uint8            { return uint8(e) }

type node struct {
	first uint32 // in Store.edges, as page and offset
	count uint16
	level uint8
}

// An entry of the table of nodes has its hash, so that a search touches no other node.
type entry struct {
	hash uint32
	node Map
}

// leafLevel lies below every byte of a flow.
const leafLevel = 255

// The bounds on a store, which frees nothing: about 400 MB.
const (
	maxNodes = 6 << 20
	maxEdges = 48 << 20
	// MaxLabel is the greatest label that fits an edge.
	MaxLabel = 1<<23 - 1
)

// A Store holds the diagrams of one question about flows of one family. It is not safe for concurrent use.
type Store struct {
	Family model.Family

	starts  [Fields + 1]uint8 // the level of each field's first byte
	nodes   []node
	edges   [][]edge // in pages, so that they are never copied
	unique  []entry  // the nodes, by hash
	results []result
	memo    []memo // by node
	pending []edge // of the nodes that are being made
	ops     uint32
	full    bool
	// The sizes after the latest Compact.
	keptNodes, keptPages int
}

// NewStore returns an empty store for flows of IPv4 or IPv6.
func NewStore(family model.Family) *Store {
	s := &Store{Family: family, edges: [][]edge{nil}, unique: make([]entry, 256), results: make([]result, 256), ops: builtinOps}
	address := uint8(4)
	if family == model.IPv6 {
		address = 16
	}
	s.starts = [...]uint8{0, address, 2 * address, 2*address + 2, 2*address + 4}
	return s
}

// Full reports whether the store has reached its bound. Whatever it has returned since is meaningless.
func (s *Store) Full() bool { return s.full }

// Crowded reports whether the store has used a third of its room since it was compacted, and can still be.
func (s *Store) Crowded() bool {
	return !s.full && (len(s.nodes)-s.keptNodes > maxNodes/3 || len(s.edges)-s.keptPages > maxEdges/pageSize/3)
}

// Compact frees all but some maps, which it renumbers. Any other map of the store is meaningless afterwards; its Ops stay good.
func (s *Store) Compact(kept ...*Map) {
	old, copies := *s, map[Map]Map{}
	*s = *NewStore(s.Family)
	s.ops = old.ops
	var copyOf func(Map) Map
	copyOf = func(m Map) Map {
		if m.isLeaf() {
			return m
		}
		made, ok := copies[m]
		if !ok {
			made = s.rebuild(old.level(m), old.edgesOf(m), copyOf)
			copies[m] = made
		}
		return made
	}
	for _, m := range kept {
		*m = copyOf(*m)
	}
	s.keptNodes, s.keptPages = len(s.nodes), len(s.edges)
}

func (s *Store) level(m Map) uint8 {
	if m.isLeaf() {
		return leafLevel
	}
	return s.nodes[m>>1].level
}

func (s *Store) edgesOf(m Map) []edge {
	n := &s.nodes[m>>1]
	return s.edges[n.first/pageSize][n.first%pageSize:][:n.count]
}

// edgesAt returns m's edges for a byte at or above its own. Spare holds the only one if m does not test that byte.
func (s *Store) edgesAt(m Map, level uint8, spare *[1]edge) []edge {
	if s.level(m) == level {
		return s.edgesOf(m)
	}
	spare[0] = newEdge(m, 255)
	return spare[:]
}

// rebuild returns a node that has some edges, each led to what a function makes of its end.
func (s *Store) rebuild(level uint8, edges []edge, change func(Map) Map) Map {
	base := len(s.pending)
	for _, e := range edges {
		s.extend(base, change(e.to()), e.last())
	}
	return s.finish(base, level)
}

// extend adds an edge to the node whose edges began at base.
func (s *Store) extend(base int, to Map, last uint8) {
	if n := len(s.pending); n > base && s.pending[n-1].to() == to {
		s.pending[n-1] = newEdge(to, last)
	} else {
		s.pending = append(s.pending, newEdge(to, last))
	}
}

// finish returns the node whose edges began at base.
func (s *Store) finish(base int, level uint8) Map {
	edges := s.pending[base:]
	s.pending = s.pending[:base]
	if len(edges) == 1 {
		return edges[0].to()
	}
	sum := uint64(level)
	for i, e := range edges { // the terms do not wait for each other
		sum += (uint64(e) + 1) * (uint64(e>>5)*2 + uint64(i)<<33 + 0x9e3779b97f4a7c15)
	}
	sum = (sum ^ sum>>29) * 0xbf58476d1ce4e5b9
	hash, mask := uint32(sum>>32), uint32(len(s.unique)-1)
	slot := hash & mask
	for ; s.unique[slot].node != None; slot = (slot + 1) & mask {
		if e := s.unique[slot]; e.hash == hash && s.level(e.node) == level && slices.Equal(s.edgesOf(e.node), edges) {
			return e.node
		}
	}
	if len(s.nodes) >= maxNodes || len(s.edges) >= maxEdges/pageSize {
		s.full = true
		return None
	}
	m := Map(len(s.nodes)<<1 | 1)
	if len(s.nodes) == cap(s.nodes) {
		s.nodes = slices.Grow(s.nodes, len(s.nodes)+16) // append would grow a long list by only a quarter
	}
	s.nodes, s.unique[slot] = append(s.nodes, node{s.store(edges), uint16(len(edges)), level}), entry{hash, m}
	if 4*len(s.nodes) > 3*len(s.unique) {
		s.rehash()
	}
	return m
}

const pageSize = 1 << 15

// store copies a node's edges to a page. The first page grows by itself, as most stores stay small.
func (s *Store) store(edges []edge) uint32 {
	if len(s.edges[len(s.edges)-1])+len(edges) > pageSize {
		s.edges = append(s.edges, make([]edge, 0, pageSize))
	}
	page := &s.edges[len(s.edges)-1]
	*page = append(*page, edges...)
	return uint32((len(s.edges)-1)*pageSize + len(*page) - len(edges))
}

func (s *Store) rehash() {
	old := s.unique
	s.unique = make([]entry, 2*len(old))
	mask := uint32(len(s.unique) - 1)
	for _, e := range old {
		if e.node == None {
			continue
		}
		slot := e.hash & mask
		for s.unique[slot].node != None {
			slot = (slot + 1) & mask
		}
		s.unique[slot] = e
	}
	if size := min(len(s.unique)/4, 1<<15); size > len(s.results) {
		s.results = make([]result, size)
	}
}

func (s *Store) width(f Field) int { return int(s.starts[f+1] - s.starts[f]) }

// Whole returns all the values of a field.
func (s *Store) Whole(f Field) model.Range {
	return model.Range{Max: model.Value{}.Fill(8 * s.width(f))}
}

// byteOf returns a value's nth byte, counted from the least.
func byteOf(v model.Value, n int) uint8 { return uint8(v.ShiftRight(8 * n).Lo) }

func withByte(v model.Value, n int, b uint8) model.Value {
	return v.Or(model.Number(uint64(b)).ShiftLeft(8 * n))
}

// usable takes port zero out of a range.
func usable(f Field, r model.Range) model.Range {
	if f.IsPort() {
		r.Min.Lo, r.Max.Lo = max(r.Min.Lo, 1), max(r.Max.Lo, 1)
	}
	return r
}
