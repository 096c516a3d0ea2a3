package flowset

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// At returns a flow's label.
func (s *Store) At(m Map, flow Flow) Label {
	for f := Dst; !m.isLeaf(); {
		level := s.level(m)
		for level >= s.starts[f+1] {
			f++
		}
		m = reaching(s.edgesOf(m), byteOf(flow[f], int(s.starts[f+1]-1-level)))[0].to()
	}
	return m.label()
}

// Toward returns the map of the sources and ports that m has for one destination, whatever the destination.
func (s *Store) Toward(m Map, dst model.Value) Map {
	for s.level(m) < s.starts[Src] {
		m = reaching(s.edgesOf(m), byteOf(dst, int(s.starts[Src]-1-s.level(m))))[0].to()
	}
	return m
}

// Ports returns the map of the ports that m has for a flow's addresses, whatever the addresses.
func (s *Store) Ports(m Map, flow Flow) Map {
	for m = s.Toward(m, flow[Dst]); s.level(m) < s.starts[DstPort]; {
		m = reaching(s.edgesOf(m), byteOf(flow[Src], int(s.starts[DstPort]-1-s.level(m))))[0].to()
	}
	return m
}

// Pick returns a flow of m, which must have one. Byte by byte it is the liked one where m allows, and else the least.
func (s *Store) Pick(m Map, liked Flow) (flow Flow) {
	for f := range Fields {
		for level := s.starts[f]; level < s.starts[f+1]; level++ {
			n := int(s.starts[f+1] - 1 - level)
			b := byteOf(liked[f], n)
			if s.level(m) == level {
				edges := s.edgesOf(m)
				i := len(edges) - len(reaching(edges, b))
				if edges[i].to() == None {
					if i, b = 0, 0; edges[0].to() == None {
						i, b = 1, edges[0].last()+1
					}
				}
				m = edges[i].to()
			}
			flow[f] = withByte(flow[f], n, b)
		}
		flow[f] = usable(f, model.Exactly(flow[f])).Min
	}
	return flow
}

// Commonest returns a flow of m, which must have one. Byte by byte it has a value that m treats like most others.
func (s *Store) Commonest(m Map) (flow Flow) {
	for f := range Fields {
		for level := s.starts[f]; level < s.starts[f+1]; level++ {
			var spare [1]edge
			var best Map
			counts, middles, first := map[Map]int{}, map[Map]int{}, 0
			for _, e := range s.edgesAt(m, level, &spare) {
				if to := e.to(); to != None {
					counts[to], middles[to] = counts[to]+int(e.last())-first+1, (first+int(e.last()))/2
					if counts[to] > counts[best] {
						best = to
					}
				}
				first = int(e.last()) + 1
			}
			m, flow[f] = best, withByte(flow[f], int(s.starts[f+1]-1-level), uint8(middles[best]))
		}
		flow[f] = usable(f, model.Exactly(flow[f])).Min
	}
	return flow
}

// A Part is the flows of a map that have one label.
type Part struct {
	Label Label
	Flows Set
}

// Split returns a map's parts, by rising label.
func (s *Store) Split(m Map) []Part { return s.split(m, map[Map][]Part{}) }

func (s *Store) split(m Map, known map[Map][]Part) []Part {
	if m == None {
		return nil
	}
	parts, ok := known[m]
	switch {
	case ok:
		return parts
	case m.isLeaf():
		parts = []Part{{m.label(), All}}
	default:
		parts = s.splitNode(m, known)
	}
	known[m] = parts
	return parts
}

// A run is an edge of one of a node's parts, packed so that runs sort by label and then by value.
type run uint64

func newRun(p Part, first, last uint8) run {
	return run(p.Label)<<40 | run(first)<<32 | run(newEdge(p.Flows, last))
}

func (r run) label() Label { return Label(r >> 40) }
func (r run) first() uint8 { return uint8(r >> 32) }

func (s *Store) splitNode(m Map, known map[Map][]Part) (parts []Part) {
	var room [32]run
	runs, first := room[:0], uint8(0)
	for _, e := range s.edgesOf(m) {
		for _, p := range s.split(e.to(), known) {
			runs = append(runs, newRun(p, first, e.last()))
		}
		first = e.last() + 1
	}
	slices.Sort(runs)
	for len(runs) > 0 {
		label, base, next := runs[0].label(), len(s.pending), 0
		for ; len(runs) > 0 && runs[0].label() == label; runs = runs[1:] {
			if int(runs[0].first()) > next {
				s.extend(base, None, runs[0].first()-1)
			}
			s.extend(base, edge(runs[0]).to(), edge(runs[0]).last())
			next = int(edge(runs[0]).last()) + 1
		}
		if next <= 255 {
			s.extend(base, None, 255)
		}
		parts = append(parts, Part{label, s.finish(base, s.level(m))})
	}
	return parts
}

// Project returns the flows that have a value of the field which some flow of m has.
func (s *Store) Project(m Map, f Field) Set { return s.project(m, f, map[Map]Set{}) }

func (s *Store) project(m Map, f Field, known map[Map]Set) Set {
	switch {
	case m == None:
		return None
	case s.level(m) >= s.starts[f+1]:
		return All
	}
	set, ok := known[m]
	if ok {
		return set
	}
	if s.level(m) >= s.starts[f] {
		set = s.rebuild(s.level(m), s.edgesOf(m), func(to Map) Set { return s.project(to, f, known) })
	} else {
		for _, e := range s.edgesOf(m) {
			set = s.Or(set, s.project(e.to(), f, known))
		}
	}
	known[m] = set
	return set
}

// Values returns the values of a field that the flows of m have.
func (s *Store) Values(m Map, f Field) []model.Range {
	if groups := s.groups(s.Project(m, f), f); len(groups) > 0 {
		return groups[0].values
	}
	return nil
}

// Count returns how many flows m has, to the precision of a float.
func (s *Store) Count(m Map) float64 {
	known := map[Map]float64{}
	var share func(Map) float64
	share = func(m Map) float64 {
		if m.isLeaf() {
			return float64(min(m.label(), 1))
		}
		sum, ok := known[m]
		if !ok {
			last := -1
			for _, e := range s.edgesOf(m) {
				sum, last = sum+share(e.to())*float64(int(e.last())-last)/256, int(e.last())
			}
			known[m] = sum
		}
		return sum
	}
	count := share(m)
	for range s.starts[Fields] {
		count *= 256
	}
	return count
}

// AnySourcePort returns the flows that differ from one of m at most in their source port.
func (s *Store) AnySourcePort(m Map) Set {
	known := map[Map]Set{None: None}
	var widen func(Map) Set
	widen = func(m Map) Set {
		set, ok := known[m]
		if !ok {
			if set = All; s.level(m) < s.starts[SrcPort] {
				set = s.rebuild(s.level(m), s.edgesOf(m), widen)
			}
			known[m] = set
		}
		return set
	}
	return widen(m)
}
