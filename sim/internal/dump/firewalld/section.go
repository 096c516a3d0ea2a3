package firewalld

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/dump"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// An entry is a key of a listing with its value, after wrapped lines were joined.
type entry struct {
	at    model.Span
	kind  Kind
	value string
}

// A section is one zone of a listing.
type section struct {
	at          model.Span
	name, flags string
	entries     []entry
}

func (s *section) has(kind Kind) bool {
	return slices.ContainsFunc(s.entries, func(e entry) bool { return e.kind == kind })
}

func sections(b *dump.Block, implied Kind) []section {
	all := []section{{at: b.At(b.Lines[0])}}
	for i, l := range b.Lines {
		s, line := &all[len(all)-1], strings.TrimSpace(l.Text)
		kind, value := keyed(line)
		switch {
		case line == "":
		case kind != "":
			s.entries = append(s.entries, entry{b.At(l), kind, value})
		case strings.HasPrefix(line, "rule "):
			s.entries = append(s.entries, entry{b.At(l), RichRule, line})
		case isForwardPort(line):
			s.entries = append(s.entries, entry{b.At(l), ForwardPort, line})
		case implied != "":
			s.entries = append(s.entries, entry{b.At(l), implied, line})
		case isOmission(line):
			s.entries = append(s.entries, entry{b.At(l), Missing, line})
		case startsZone(b.Lines, i) && (len(s.entries) == 0 || kindAt(b.Lines, i+1) != Source || s.has(Source) || !s.has(Target)):
			name, flags := heading(line)
			all = append(all, section{at: b.At(l), name: name, flags: flags})
		case len(s.entries) > 0:
			last := &s.entries[len(s.entries)-1]
			last.at.End, last.value = l.Number, joinEntry(*last, line)
		}
	}
	return slices.DeleteFunc(all, func(s section) bool { return len(s.entries) == 0 })
}

// joinEntry joins the pieces of a wrapped list. A word was broken if its halves are not sound by themselves.
func joinEntry(e entry, line string) string {
	if e.kind == RichRule {
		return joinRule(e.value, line)
	}
	tail := e.value[strings.LastIndexByte(e.value, ' ')+1:]
	head, _, _ := strings.Cut(line, " ")
	sound := func(word string) bool {
		s, err := newSetting(e.at, e.kind, word)
		return err == nil && !s.isUnknownService()
	}
	if (!sound(tail) || !sound(head)) && sound(tail+head) {
		return e.value + line
	}
	return e.value + " " + line
}

func (s Setting) isUnknownService() bool { return len(s.rules) > 0 && s.rules[0].service != "" }

func read(b *dump.Block, into *dump.Target) {
	if len(b.Lines) == 0 {
		return
	}
	c, state := parseCall(b.Command), newState(b.At(b.Lines[0]))
	if old := StateOf(into.Host); old != nil {
		state = old.clone()
	}
	defer state.store(into.Host)
	if c.listing() == "get-default-zone" {
		name, _ := heading(b.Lines[0].Text)
		state.setDefault(name, b.At(b.Lines[0]))
		return
	}
	all := sections(b, listedKind(c.listing()))
	named := cmp.Or(c.value("zone"), c.value("info-zone"), c.value("policy"), c.value("info-policy"))
	for i := range all {
		s := &all[i]
		s.name = cmp.Or(s.name, named, state.Runtime.DefaultZone)
		alone := len(all) == 1 && named == "" && s.has(Service) && (c.listing() == "list-all" || s.flags != "" && !state.listsDefault())
		if !s.has(IngressZone) && (strings.Contains(s.flags, "default") || alone) {
			state.setDefault(s.name, s.at)
		}
		s.readInto(state, c, b.Filtered, into)
	}
}

func (s *State) listsDefault() bool { return s.Runtime.Zone(s.Runtime.DefaultZone).listed }

func (s *State) setDefault(name string, at model.Span) {
	for _, c := range []*Config{&s.Runtime, &s.Permanent} {
		c.DefaultZone = c.ensure(name, false, at).Name
	}
}

// readInto records a zone. What is listed for the runtime is taken to be permanent too, and the reverse, until a listing shows that.
func (s *section) readInto(state *State, c call, filtered bool, into *dump.Target) {
	whole := listedKind(c.listing()) == "" && (s.has(Target) || s.has(Service))
	if whole && !s.has(Missing) && (filtered || !s.has(Service) || !s.has(Port) || !s.has(RichRule)) {
		s.entries = append(s.entries, entry{at: s.entries[len(s.entries)-1].at, kind: Missing})
	}
	keys := map[Kind]bool{}
	for _, e := range s.entries {
		keys[e.kind] = true
		state.Modern = state.Modern || e.kind == Forward && e.value == "yes" || e.kind == ignored
	}
	into.Cut = into.Cut || keys[Missing]
	settings := s.settings(into)
	shown, other := &state.Runtime, &state.Permanent
	if c.has("permanent") {
		shown, other = other, shown
	}
	for _, config := range []*Config{shown, other} {
		z := config.ensure(s.name, s.has(IngressZone) || c.has("policy"), s.at)
		if config == other && z.listed {
			continue
		}
		z.Settings = slices.DeleteFunc(z.Settings, func(old Setting) bool {
			// NetworkManager binds interfaces, so the permanent configuration seldom lists them.
			return (keys[old.Kind] || whole && !keys[Missing]) && (old.Kind != Interface || config == shown)
		})
		if whole {
			z.At, z.listed = s.at, config == shown
		}
		config.take(z, settings)
	}
}

// take adds settings to a zone, and takes its interfaces and sources from any other.
func (c *Config) take(z *Zone, settings []Setting) {
	type binding struct {
		kind  Kind
		value string
	}
	moved := map[binding]bool{}
	for _, s := range settings {
		moved[binding{s.Kind, s.Value}] = s.Kind == Interface || s.Kind == Source
	}
	for i := range c.Zones {
		c.Zones[i].Settings = slices.DeleteFunc(c.Zones[i].Settings, func(s Setting) bool { return moved[binding{s.Kind, s.Value}] })
	}
	z.Settings = append(z.Settings, settings...)
}

func (s *section) settings(into *dump.Target) (settings []Setting) {
	for _, e := range s.entries {
		values := strings.Fields(e.value)
		switch {
		case e.kind == ignored || e.kind.isSwitch() && e.value != "yes":
			continue
		case e.kind.isSwitch() || e.kind == Missing:
			values = []string{""}
		case e.kind == RichRule && strings.HasPrefix(e.value, "rule"):
			values = []string{withoutProse(e.value)}
		case e.kind == RichRule:
			continue // prose, glued to the last line
		}
		for _, value := range values {
			setting, err := newSetting(e.at, e.kind, value)
			if err != nil {
				if !isOmission(value) {
					into.Errorf(e.at, "cannot read this setting of firewalld: %v", err)
				}
				setting, _ = newSetting(e.at, Missing, "")
			}
			setting.warn(into)
			settings = append(settings, setting)
		}
	}
	return settings
}

// withoutProse returns a rich rule less any text that is glued to its action.
func withoutProse(rule string) string {
	if _, err := richRules(rule); err != nil {
		for _, action := range [...]string{" accept", " drop", " reject", " masquerade"} {
			if before, after, found := strings.Cut(rule, action); found && !strings.Contains(after, `="`) {
				return before + action
			}
		}
	}
	return rule
}

func (s Setting) warn(into *dump.Target) {
	if s.isUnknownService() {
		name := s.rules[0].service
		into.Warnf(s.At, "the ports of the service %s are not known, so it is tried both ways; `firewall-cmd --info-service=%s` shows them", name, name)
	}
}
