package model

import "slices"

// SetRef names a set of the rule's table, or holds an anonymous one.
type SetRef struct {
	Name   string
	Inline *Set
}

// Dimension is one part of an ipset's key.
type Dimension uint8

// The dimensions of ipsets.
const (
	DimAddr      Dimension = iota + 1 // ip and net
	DimProtoPort                      // protocol<<16 | port; for ICMP the port is type<<8 | code
	DimPort                           // bitmap:port: TCP and UDP alike
	DimMAC
	DimInterface // as NameValue
	DimMark
)

// A Set is an nft set or map, or an ipset.
type Set struct {
	At       Span
	Name     string
	Type     string // as declared: "hash:ip,port", "ipv4_addr . inet_service : verdict"
	Elements []Element
	Partial  bool // there may be members that the paste does not show
	// Removals counts the commands that may have taken out such members.
	Removals int

	// Only for ipsets.
	Family     Family
	Dimensions []Dimension
	Members    []string // of a list:set

	owner any
}

// An Element is a member of a Set. Where elements overlap, the narrowest decides.
type Element struct {
	Key     []Range  // one for each dimension; nil is nft's catch-all
	Data    []Range  // in a map
	Verdict *Verdict // in a verdict map
	Line    int32    // in the set's source; 0 if it came from elsewhere
	NoMatch bool     // ipset's exception
}

// ownSet returns the named set in sets, copied first if another host or table shares it. It returns nil if there is none.
func ownSet(sets map[string]*Set, name string, owner any) *Set {
	s := sets[name]
	if s != nil && s.owner != owner {
		own := *s
		own.Elements, own.Members, own.owner = slices.Clone(s.Elements), slices.Clone(s.Members), owner
		s = &own
		sets[name] = s
	}
	return s
}

func addSet(sets *map[string]*Set, s *Set, owner any) *Set {
	if *sets == nil {
		*sets = map[string]*Set{}
	}
	s.owner = owner
	(*sets)[s.Name] = s
	return s
}
