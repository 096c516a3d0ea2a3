package firewalld

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/dump"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// Formats returns firewall-cmd's listings of zones and policies, and of single kinds of setting.
func Formats() []dump.Format {
	return []dump.Format{{Name: "firewall-cmd", Prints: func(words []string) bool { return parseCall(words).listing() != "" }, Extent: extent, Read: read}}
}

// listing returns the option that makes the call print settings, or "".
func (c call) listing() string {
	for _, o := range c.options {
		if slices.Contains([]string{"list-all", "list-all-zones", "list-all-policies", "info-zone", "info-policy", "get-active-zones",
			"get-default-zone"}, o.name) || listedKind(o.name) != "" {
			return o.name
		}
	}
	return ""
}

// listedKind returns the kind that an option such as --list-ports prints, or "".
func listedKind(option string) Kind {
	if key, ok := strings.CutPrefix(option, "list-"); ok && strings.HasSuffix(key, "s") {
		return kindOfKey(key)
	}
	return ""
}

// ignored is the kind of the keys that make no rules.
const ignored Kind = "ignored"

func kindOfKey(key string) Kind {
	if key == "ingress-priority" || key == "egress-priority" {
		return ignored
	}
	kind := Kind(strings.NewReplacer(" ", "-", "sourceport", "source-port").Replace(strings.TrimSuffix(key, "s")))
	if kind == Target || kind == Priority || slices.Contains(addable, kind) {
		return kind
	}
	return ""
}

// keyed splits a line such as "services: ssh http".
func keyed(line string) (Kind, string) {
	line = strings.TrimSpace(line)
	colon := strings.IndexByte(line[:min(len(line), len("icmp-block-inversion:"))], ':')
	if colon < 0 || line[0] < 'a' {
		return "", ""
	}
	return kindOfKey(line[:colon]), strings.TrimSpace(line[colon+1:])
}

// heading splits a line such as "public (default, active)".
func heading(line string) (name, flags string) {
	name, flags, _ = strings.Cut(strings.TrimSpace(line), " ")
	if flags != "" && !slices.Contains([]string{"(active)", "(default)", "(default, active)", "(active, default)"}, flags) || !isName(name) {
		return "", ""
	}
	return name, flags
}

func kindAt(lines []dump.Line, i int) Kind {
	for ; i < len(lines); i++ {
		if kind, _ := keyed(lines[i].Text); strings.TrimSpace(lines[i].Text) != "" || i > 0 && strings.TrimSpace(lines[i-1].Text) == "" {
			return kind
		}
	}
	return ""
}

// startsZone reports whether a zone's heading stands at line i.
func startsZone(lines []dump.Line, i int) bool {
	if name, _ := heading(lines[i].Text); name == "" {
		return false
	}
	return slices.Contains([]Kind{Target, Priority, Interface, Source}, kindAt(lines, i+1))
}

// begins reports whether lines that no command vouches for start a listing. YAML has such keys too, so it takes several.
func begins(lines []dump.Line) bool {
	first, flags := 0, ""
	if startsZone(lines, 0) {
		_, flags = heading(lines[0].Text)
		first = 1
	} else if kindAt(lines[:1], 0) != Target {
		return false
	}
	keys := 0
	for _, l := range lines[first:min(len(lines), first+12)] {
		if kind, _ := keyed(l.Text); kind != "" {
			keys++
		}
	}
	return keys >= 4 || flags != ""
}

func isForwardPort(line string) bool {
	return strings.HasPrefix(line, "port=") && !strings.Contains(line, `"`)
}

func isOmission(line string) bool {
	return line != "" && strings.Trim(line, ".…[]() ") == "" || strings.Contains(line, "snip") && len(line) < 12
}

func extent(b *dump.Block) int {
	option, lines := parseCall(b.Command).listing(), b.Lines
	switch {
	case len(lines) == 0 || option == "" && !begins(lines):
		return 0
	case option == "get-default-zone":
		if name, _ := heading(lines[0].Text); name == "" {
			return 0
		}
		return 1
	case listedKind(option) != "" && listedKind(option) != RichRule && listedKind(option) != ForwardPort:
		if strings.HasPrefix(lines[0].Text, "FirewallD") || strings.Contains(lines[0].Text, ": ") {
			return 0
		}
		return 1
	}
	end, rich := 0, ""
	for i := 0; i < len(lines) && i-end < 3; i++ {
		line := strings.TrimSpace(lines[i].Text)
		kind, value := keyed(line)
		switch {
		case line == "":
			continue
		case kind == RichRule:
			rich = value
		case kind != "" || isOmission(line) || startsZone(lines, i) || isForwardPort(line):
			rich = ""
		case strings.HasPrefix(line, "rule "):
			rich = line
		case end == i && i > 0 && rich == "" && wraps(lines, i):
		case end == i && rich != "" && continuesRule(rich, line):
			rich += " " + line
		default:
			return end
		}
		end = i + 1
	}
	return end
}

// wraps reports whether line i is the rest of a list that was too long for its line.
func wraps(lines []dump.Line, i int) bool {
	return len(lines[i-1].Text) >= 36 && (kindAt(lines, i+1) != "" || kindAt(lines, i+2) != "" && len(lines[i].Text) >= 36)
}

// continuesRule reports whether a line is the rest of a rich rule.
func continuesRule(rule, line string) bool {
	_, alone := richRules(rule)
	_, err := richRules(joinRule(rule, line))
	return len(rule) < maxRichRule && (err == nil || alone != nil && strings.Contains(line, `"`))
}

// joinRule joins the pieces of a wrapped rich rule, which may have been broken inside a word.
func joinRule(rule, line string) string {
	if _, err := richRules(rule + " " + line); err != nil {
		if _, err := richRules(rule + line); err == nil || strings.Count(rule, `"`)%2 == 1 {
			return rule + line
		}
	}
	return rule + " " + line
}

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
	into.Cut = into.Cut || s.has(Missing)
	settings := s.settings(into)
	for _, e := range s.entries {
		state.Modern = state.Modern || e.kind == Forward && e.value == "yes" || e.kind == ignored
	}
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
			return (s.has(old.Kind) || whole && !s.has(Missing)) && (old.Kind != Interface || config == shown)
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
