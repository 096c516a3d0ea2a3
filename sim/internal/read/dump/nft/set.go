package nft

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

// An openSet is a named set or map whose block is being read.
type openSet struct {
	*model.Set
	elementType elementType
}

func (r *reader) openSet(name string) {
	r.set = &openSet{Set: &model.Set{At: r.at, Name: name, Partial: r.terse}}
}

func (r *reader) closeSet() {
	s := r.set.Set
	r.set = nil
	if old := r.table.EditSet(s.Name); old != nil {
		old.Elements = append(old.Elements, s.Elements...)
		return
	}
	if s.Type == "" && r.mode == typed {
		r.report(fmt.Errorf("set %q needs a type", listing.Shorten(s.Name)))
	}
	r.table.AddSet(s)
}

func (r *reader) setProperty() {
	switch r.word {
	case "type", "typeof":
		r.set.Type = trim(strings.TrimPrefix(r.text, "type "))
		if r.set.elementType = r.elementType(); !r.finish() {
			r.set.elementType, r.set.Partial = elementType{}, true
		}
	case "elements":
		r.take()
		r.expect("=")
		r.addElements(r.set.Set, r.set.elementType)
	case "limit", "quota", "ct", "counter":
		if test := r.elementOptions(); test != nil {
			r.remember("set "+r.set.Name, test)
		}
	case "flags", "size", "timeout", "gc-interval", "policy", "auto-merge", "comment", "last":
	default:
		r.expected("a property of a set")
		r.set.Partial = true
	}
}

// addElements reads a list of elements into a set. One that cannot be read, or is cut short, leaves the set partial.
func (r *reader) addElements(set *model.Set, s elementType) {
	switch {
	case s.key == nil && r.mode == typed:
		r.fail("the type of set %q is not known", listing.Shorten(set.Name))
	case s.key == nil:
		r.warn("the paste does not show the type of set %s, so its members are not read", listing.Shorten(set.Name))
		set.Partial = true
		return
	case r.peek() == '$':
		r.unknownValue("is not defined in the paste")
		r.warn("%s, so the set's members are not known", r.unknown)
		set.Partial = true
		return
	}
	r.elements(set, s)
	if !r.finish() {
		if set.Partial = true; r.st.cut && r.mode != typed {
			r.err, r.elided = nil, true
		} else {
			r.err = fmt.Errorf("cannot read the elements of set %s: %w", listing.Shorten(set.Name), r.err)
		}
	}
}

// shapeOf reads the declaration that a set keeps as its type.
func (r *reader) shapeOf(set *model.Set) elementType {
	statement := r.cursor
	r.cursor = newCursor(set.Type)
	s := r.elementType()
	if r.err != nil {
		s = elementType{}
	}
	r.cursor = statement
	return s
}

// changeElements carries out "add element" or "delete element".
func (r *reader) changeElements(verb, name string) {
	set := r.table.EditSet(name)
	if set == nil {
		if r.mode == typed {
			r.fail("%w", noSuch("set", name, r.table))
			return
		}
		set = r.table.AddSet(&model.Set{At: r.at, Name: name})
	}
	s, given := r.shapeOf(set), &model.Set{Name: name}
	removing := verb == "delete" || verb == "destroy"
	if removing && !strings.Contains(r.rest(), " : ") {
		s.data = nil
	}
	r.addElements(given, s)
	set.Partial = set.Partial || given.Partial
	if set.At.Source != r.source {
		for i := range given.Elements {
			given.Elements[i].Line = 0
		}
	}
	if r.mode != typed && !removing {
		set.Elements = append(set.Elements, given.Elements...)
		return
	}
	present := map[string]bool{}
	for _, e := range set.Elements {
		present[keyOf(e)] = true
	}
	for _, e := range given.Elements {
		switch key := keyOf(e); {
		case removing && !present[key] && !set.Partial && verb == "delete":
			r.fail("set %q has no such element", listing.Shorten(name))
		case removing:
			present[key] = false
			set.Removals++
		case present[key] && verb == "create":
			r.fail("set %q has that element already", listing.Shorten(name))
		case !present[key]:
			set.Elements, present[key] = append(set.Elements, e), true
		}
	}
	set.Elements = slices.DeleteFunc(set.Elements, func(e model.Element) bool { return !present[keyOf(e)] })
}

func keyOf(e model.Element) string {
	var key []byte
	for _, r := range e.Key {
		first, last := r.Min.Addr(model.IPv6).As16(), r.Max.Addr(model.IPv6).As16()
		key = append(append(key, first[:]...), last[:]...)
	}
	return string(key)
}
