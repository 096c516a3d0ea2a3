package nft

// A slab hands out values from shared arrays, which spares a large dump some hundred thousand allocations.
// The arrays grow with use, so a single rule stays cheap too.
type slab[T any] struct {
	free []T
	size int
}

func (s *slab[T]) take(n int) []T {
	if n > len(s.free) {
		s.size = min(2*s.size+2, 1024)
		if 4*n > s.size {
			return make([]T, n)
		}
		s.free = make([]T, s.size)
	}
	taken := s.free[:n:n]
	s.free = s.free[n:]
	return taken
}

// keep returns a lasting copy of v.
func (s *slab[T]) keep(v T) *T {
	p := &s.take(1)[0]
	*p = v
	return p
}

// keepAll returns a lasting copy of vs, with no room to append into its neighbours.
func (s *slab[T]) keepAll(vs []T) []T {
	if len(vs) == 0 {
		return nil
	}
	kept := s.take(len(vs))
	copy(kept, vs)
	return kept
}
