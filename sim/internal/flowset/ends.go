package flowset

import "github.com/whydrop/whydrop/sim/internal/model"

// A diagram cannot hold the flows whose two addresses are equal, or nearly: it would take a node for each address.
// These functions speak of such flows by their destination alone.

// Diagonal returns the map that gives a flow the label which m has for its destination calling itself. M must be Listable.
func (s *Store) Diagonal(m Map) Map {
	known := map[Map]Map{}
	return s.byDst(m, func(rest Map) Map { return s.asDst(rest, Src, s.width(Src), known) })
}

// From returns the map that m has for one source, whatever the source. M must be Listable.
func (s *Store) From(m Map, src model.Value) Map {
	return s.byDst(m, func(rest Map) Map { return s.Ports(rest, Flow{Src: src}) })
}

// byDst changes what a map has for each destination.
func (s *Store) byDst(m Map, change func(rest Map) Map) Map {
	var parts []Map
	for _, g := range s.groups(m, Dst) {
		parts = append(parts, s.Keep(change(g.rest), s.Ranges(Dst, g.values)))
	}
	return s.First(parts)
}

// Bits returns the length of an address.
func (s *Store) Bits() int { return 8 * s.width(Dst) }

// Common returns the flows to each prefix that holds both a source and a destination of m, and how many such prefixes there are.
// Their length is a whole number of bytes.
func (s *Store) Common(m Map, bits int) (flows Set, count float64) {
	of := func(f Field) Set { return s.asDst(s.Project(m, f), f, bits/8, map[Map]Map{}) }
	flows = s.Keep(of(Src), of(Dst))
	count = s.Count(flows)
	for range int(s.starts[Fields]) - bits/8 {
		count /= 256
	}
	return flows, count
}

// asDst returns m with its tests of the first bytes of an address made on the destination. It may test no other address.
func (s *Store) asDst(m Map, f Field, bytes int, known map[Map]Map) Map {
	switch level := s.level(m); {
	case level >= s.starts[f+1]:
		return m
	case int(level-s.starts[f]) >= bytes:
		return All
	}
	moved, ok := known[m]
	if !ok {
		moved = s.rebuild(s.level(m)-s.starts[f], s.edgesOf(m), func(to Map) Map { return s.asDst(to, f, bytes, known) })
		known[m] = moved
	}
	return moved
}
