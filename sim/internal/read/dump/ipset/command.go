package ipset

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
)

// Tools returns the interpreter of ipset commands.
func Tools() []dump.Tool {
	return []dump.Tool{{
		Changes: func(words []string) bool { return operands(parseInvocation(words).verb) >= 0 },
		Apply:   apply,
		Shown: func(words []string, in *dump.Target) bool {
			return in.Host.Shown.Has(model.ShownIPSets) || slices.ContainsFunc(words, func(word string) bool {
				return in.Host.IPSets[word] != nil
			})
		},
		Effect: func(words []string) dump.Effect {
			return map[string]dump.Effect{"add": dump.Appends, "flush": dump.Clears, "destroy": dump.Clears}[parseInvocation(words).verb]
		},
	}}
}

// operands returns how many operands a command needs, or -1 for one that changes nothing.
func operands(verb string) int {
	switch verb {
	case "flush", "destroy":
		return 0
	case "create", "add", "del", "rename", "swap":
		return 2
	}
	return -1
}

func apply(c dump.Command, to *dump.Target) error {
	in, h := parseInvocation(c.Words), to.Host
	if len(in.operands) < operands(in.verb) {
		return fmt.Errorf("ipset %s lacks an operand", in.verb)
	}
	if in.verb == "create" {
		return create(c.At, in, h)
	}
	if in.verb == "flush" && !h.Shown.Has(model.ShownIPSets) {
		for name, family := range setsInUse(h) {
			if h.IPSets[name] == nil && (len(in.operands) == 0 || in.operands[0] == name) {
				h.AddIPSet(guessSet(c.At, name, model.Everywhere(family).String()))
			}
		}
	}
	if len(in.operands) == 0 {
		return empty(in.verb, slices.Sorted(maps.Keys(h.IPSets)), h)
	}
	name := in.operands[0]
	s := h.IPSets[name]
	if s == nil && (in.verb == "add" || in.verb == "del" && inUse(h, name)) && !h.Shown.Has(model.ShownIPSets) {
		s = guessSet(c.At, name, in.operands[1])
	}
	if s == nil {
		return fmt.Errorf("there is no set %.40q", name)
	}
	switch in.verb {
	case "add", "del":
		return changeMember(in, s, to, c.At)
	case "rename", "swap":
		return exchange(in.verb, name, in.operands[1], h)
	}
	return empty(in.verb, []string{name}, h)
}

func create(at model.Span, in invocation, h *model.Host) error {
	s, err := newSet(at, in.operands[0], in.operands[1], in.operands[2:])
	if err != nil {
		return err
	}
	switch old := h.IPSets[s.Name]; {
	case len(s.Name) > 31:
		return errors.New("the name of a set has at most 31 characters")
	case old == nil:
		h.AddIPSet(s)
	case !in.exist || old.Type != s.Type:
		return fmt.Errorf("the set %q exists already", s.Name)
	}
	return nil
}

// maxSearched is the size up to which a set is searched for the member being added. A script that fills a larger one would take
// quadratic time, and a member that is there twice does no harm.
const maxSearched = 2000

func changeMember(in invocation, s *model.Set, to *dump.Target, at model.Span) error {
	h, member, adding := to.Host, in.operands[1], in.verb == "add"
	e, err := parseElement(s, member, in.operands[2:])
	same := func(other model.Element) bool { return slices.Equal(other.Key, e.Key) }
	place := -1
	if !adding || len(s.Elements) <= maxSearched {
		place = slices.IndexFunc(s.Elements, same)
	}
	if s.Type == listType {
		if err, place = nil, slices.Index(s.Members, member); h.IPSets[member] == nil {
			return fmt.Errorf("there is no set %.40q", member)
		}
	}
	hidden := errors.Is(err, errHidden)
	isAbsent := func() bool { return place < 0 && !in.exist && !s.Partial }
	switch {
	case err != nil && !hidden:
		return fmt.Errorf("cannot read the member %w", err)
	case adding && place >= 0 && !in.exist:
		return fmt.Errorf("%s is in %s already", member, s.Name)
	case !adding && isAbsent() && !hidden:
		return fmt.Errorf("%s is not in %s", member, s.Name)
	}
	if h.IPSets[s.Name] == nil {
		h.AddIPSet(s)
	}
	if s = h.EditIPSet(s.Name); !adding {
		s.Removals++
	}
	switch {
	case hidden:
		s.Partial = true
		to.Warnf(at, "the member %v, so the set is taken to have members that are not shown", err)
	case s.Type == listType:
		if s.Members = slices.DeleteFunc(s.Members, func(other string) bool { return other == member }); adding {
			s.Members = append(s.Members, member)
		}
	case !adding:
		s.Elements = slices.DeleteFunc(s.Elements, same)
	case place >= 0:
		s.Elements[place] = e
	default:
		s.Elements = append(s.Elements, e)
	}
	return nil
}

// exchange renames a set or swaps two. Rules keep their names, so after a swap they see the other's members.
func exchange(verb, from, to string, h *model.Host) error {
	other := h.IPSets[to]
	switch {
	case verb == "rename" && other != nil:
		return fmt.Errorf("the set %q exists already", to)
	case verb == "rename" && inUse(h, from):
		return fmt.Errorf("the set %q is in use", from)
	case verb == "swap" && other == nil:
		return fmt.Errorf("there is no set %.40q", to)
	case verb == "swap" && (other.Family != h.IPSets[from].Family || !slices.Equal(other.Dimensions, h.IPSets[from].Dimensions)):
		return errors.New("the sets are of different types")
	}
	a, b := h.EditIPSet(from), h.EditIPSet(to)
	delete(h.IPSets, from)
	a.Name = to
	a.Removals++
	h.AddIPSet(a)
	if b != nil {
		b.Name = from
		h.AddIPSet(b)
	}
	return nil
}

// empty flushes or destroys sets.
func empty(verb string, names []string, h *model.Host) error {
	for _, name := range names {
		if verb == "destroy" && (inUse(h, name) || len(names) == 1 && inList(h, name)) {
			return fmt.Errorf("the set %q is in use", name)
		}
	}
	for _, name := range names {
		if verb == "destroy" {
			delete(h.IPSets, name)
			continue
		}
		s := h.EditIPSet(name)
		s.Elements, s.Members, s.Partial = nil, nil, false
	}
	return nil
}

func inList(h *model.Host, name string) bool {
	for _, s := range h.IPSets {
		if s.Type == listType && slices.Contains(s.Members, name) {
			return true
		}
	}
	return false
}

func inUse(h *model.Host, name string) bool { return setsInUse(h)[name] != 0 }

// setsInUse returns the names that rules refer to, with the family of such a rule.
func setsInUse(h *model.Host) map[string]model.Family {
	used := map[string]model.Family{}
	for t, r := range h.Rules {
		for _, c := range r.Clauses {
			switch op := c.Op.(type) {
			case *model.IPSetMatch:
				used[op.Name] = t.Family
			case *model.IPSetUpdate:
				used[op.Name] = t.Family
			}
		}
	}
	return used
}
