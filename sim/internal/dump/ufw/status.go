package ufw

import (
	"errors"
	"path"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/dump"
	"github.com/whydrop/whydrop/sim/internal/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// Formats returns the reader of `ufw status`: plain, verbose and numbered.
func Formats() []dump.Format {
	return []dump.Format{{Name: "ufw status", Prints: printsStatus, Extent: extent, Read: readStatus}}
}

// arguments returns what follows "ufw" and its options in a command, or nil for another program.
func arguments(command []string) []string {
	if len(command) < 2 || path.Base(command[0]) != "ufw" {
		return nil
	}
	if command[1] == "--force" || command[1] == "-f" {
		return command[2:]
	}
	return command[1:]
}

func printsStatus(command []string) bool {
	args := arguments(command)
	return len(args) > 0 && args[0] == "status"
}

type lineKind uint8

const (
	foreignLine lineKind = iota
	blankLine
	elisionLine
	statusLine
	defaultLine
	settingLine // Logging, New profiles
	columnsLine
	ruleLine
)

// maxLine is far longer than any line of a status.
const maxLine = 1000

func kindOf(text string) lineKind {
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		return blankLine
	case len(text) > maxLine:
		return foreignLine
	case strings.HasPrefix(text, "Status: active") || strings.HasPrefix(text, "Status: inactive"):
		return statusLine
	case strings.HasPrefix(text, "Default: ") && strings.Contains(text, "(incoming)"):
		return defaultLine
	case strings.HasPrefix(text, "Logging: o") || strings.HasPrefix(text, "New profiles: "):
		return settingLine
	case text[0] == '-' && strings.Trim(text, "- \t") == "" && len(strings.Fields(text)) == 3,
		text[0] == 'T' && strings.Contains(text, "Action") && slices.Equal(strings.Fields(text), []string{"To", "Action", "From"}):
		return columnsLine
	case listing.IsElision(text):
		return elisionLine
	}
	if strings.Contains(text, "ALLOW") || strings.Contains(text, "DENY") || strings.Contains(text, "REJECT") || strings.Contains(text, "LIMIT") {
		if _, _, _, err := parseLine(text); !errors.Is(err, errNotRule) {
			return ruleLine
		}
	}
	return foreignLine
}

func extent(b *dump.Block) (n int) {
	if len(b.Lines) == 0 || !starts(b) {
		return 0
	}
	for i, l := range b.Lines {
		switch kind := kindOf(l.Text); {
		case kind == blankLine && i < n+3:
		case kind <= blankLine || kind == statusLine && i > 0:
			return n
		default:
			n = i + 1
		}
	}
	return n
}

// starts reports whether a block begins as a status. Other programs print "Status: active" too.
func starts(b *dump.Block) bool {
	first := kindOf(b.Lines[0].Text)
	if first < statusLine {
		return false
	}
	if printsStatus(b.Command) {
		return true
	}
	if first == ruleLine {
		return strings.Contains(b.Lines[0].Text, "Anywhere") && !listing.IsProse(strings.ToLower(b.Lines[0].Text))
	}
	for _, l := range b.Lines[1:min(len(b.Lines), 4)] {
		if kind := kindOf(l.Text); kind != blankLine {
			return kind > statusLine
		}
	}
	return false
}

func readStatus(b *dump.Block, into *dump.Target) {
	if len(b.Lines) == 0 {
		return
	}
	s := &state{at: b.At(b.Lines[0]), active: true}
	old, _ := into.Host.Managers[managerName].(*state)
	if old != nil {
		s.defaults = old.defaults // a numbered status does not repeat them
	}
	partial := b.Filtered || kindOf(b.Lines[0].Text) == ruleLine
	number := 0
	for _, l := range b.Lines {
		at, text := b.At(l), strings.TrimSpace(l.Text)
		switch kindOf(text) {
		case statusLine:
			s.active = !strings.Contains(text, "inactive")
		case defaultLine:
			s.readDefaults(at, text, into.Host)
		case elisionLine:
			s.leaveGap(at, text, into)
		case ruleLine:
			last := number
			if number, _ = cutNumber(text); number > last+1 || number == 0 && b.Filtered {
				s.leaveGap(at, "(rules that the paste leaves out)", into)
			}
			s.readRule(at, text, into)
		}
	}
	if partial && s.active {
		s.leaveGap(b.At(b.Lines[len(b.Lines)-1]), "(rules that the paste leaves out)", into)
	}
	if old == nil || !partial {
		s.store(into.Host)
	}
}

// readDefaults reads "Default: deny (incoming), allow (outgoing), disabled (routed)".
func (s *state) readDefaults(at model.Span, text string, h *model.Host) {
	words := strings.Fields(text)
	for i, w := range words[1:] {
		for d, name := range [...]string{incoming: "(incoming)", outgoing: "(outgoing)", routed: "(routed)"} {
			if strings.HasPrefix(w, name) {
				s.defaults[d] = policy{at, text, words[i]}
			}
		}
	}
	// That is what ufw says when the kernel forwards neither IP version.
	if s.defaults[routed].action == "disabled" {
		for _, name := range []string{"net.ipv4.ip_forward", "net.ipv6.conf.all.forwarding"} {
			if _, shown := h.Sysctls[name]; !shown {
				h.SetSysctl(name, "0", at)
			}
		}
	}
}

// leaveGap stands for rules left out.
func (s *state) leaveGap(at model.Span, text string, into *dump.Target) {
	into.Cut = true
	s.entries = append(s.entries, entry{rules: []model.Rule{model.GapRule(at, text)}})
}

func (s *state) readRule(at model.Span, text string, into *dump.Target) {
	r, family, length, err := parseLine(text)
	var e entry
	if err == nil {
		e, err = r.compile(family, at, text[:length])
	}
	if err != nil {
		into.Errorf(at, "cannot read this rule: %v", err)
		e = entry{family: family, direction: r.direction, rules: []model.Rule{model.GapRule(at, text)}}
	} else if app := r.unknownApp(); app != "" {
		into.Warnf(at, "the ports of the profile %q are not known, so the rule is tried both ways; `ufw status verbose` shows them", app)
	}
	s.entries = append(s.entries, e)
}

// cutNumber reads the "[ 3]" of a numbered status.
func cutNumber(text string) (int, string) {
	if inner, rest, ok := strings.Cut(text, "]"); ok && strings.HasPrefix(inner, "[") {
		if n, err := strconv.Atoi(strings.TrimSpace(inner[1:])); err == nil {
			return n, rest
		}
	}
	return 0, text
}

var errNotRule = errors.New("not a rule")

// parseLine reads "TO ACTION [DIRECTION] FROM [(log, out)] [# comment]". It returns the length of the text less any prose glued to it.
func parseLine(text string) (r rule, family model.Family, length int, err error) {
	length = len(text)
	if i := strings.LastIndex(text, "Anywhere"); i > 0 && !strings.Contains(text[:i], "#") {
		rest := strings.TrimPrefix(text[i+len("Anywhere"):], " (v6)")
		if tail := strings.TrimSpace(rest); tail != "" && tail[0] >= 'A' && tail[0] <= 'Z' && listing.IsProse(tail) {
			length -= len(rest)
		}
	}
	_, columns := cutNumber(text[:length])
	columns, r.comment, _ = strings.Cut(columns, " # ")
	words := strings.Fields(columns)
	i := slices.IndexFunc(words, func(w string) bool { return w == "ALLOW" || w == "DENY" || w == "REJECT" || w == "LIMIT" })
	if i < 1 || i > 8 || i == len(words)-1 || strings.HasPrefix(words[0], "-") {
		return r, 0, 0, errNotRule
	}
	r.action = strings.ToLower(words[i])
	to, from := words[:i], words[i+1:]
	if d := slices.Index([]string{incoming: "IN", outgoing: "OUT", routed: "FWD"}, from[0]); d >= 0 {
		r.direction, from = direction(d), from[1:]
	}
	toDevice, okTo := r.parseEnd(&r.to, to)
	fromDevice, okFrom := r.parseEnd(&r.from, from)
	if !okTo || !okFrom || r.to.app != "" && r.from.app != "" && r.unknownApp() != "" {
		return r, 0, 0, errNotRule
	}
	// An interface stands beside the host's own end. A routed packet has no such end, and it stands where the packet passes it.
	switch r.direction {
	case incoming:
		r.in = toDevice + fromDevice
	case outgoing:
		r.out = toDevice + fromDevice
	case routed:
		r.in, r.out = fromDevice, toDevice
	}
	if family, err = r.family(); family == 0 {
		if family = model.IPv4; strings.Contains(columns, "(v6)") {
			family = model.IPv6
		}
	}
	return r, family, length, err
}

// parseEnd reads "[ADDRESS] [PORTS | PROFILE][/PROTO] [(PROFILE)] [(v6)] [on DEVICE]".
func (r *rule) parseEnd(e *end, words []string) (device string, ok bool) {
	if i := slices.Index(words, "on"); i > 0 && i+1 < len(words) {
		device = words[i+1]
	}
	profile := ""
	if i := slices.IndexFunc(words, func(w string) bool { return w == "on" || w[0] == '(' }); i >= 0 {
		if name := strings.Trim(words[i], "()"); words[i] != "on" && !listing.Among(strings.TrimSuffix(name, ","), "v6 log log-all out") {
			profile = name
		}
		words = words[:i]
	}
	if len(words) == 0 || len(words) > 5 {
		return "", false
	}
	for i, w := range words {
		if slash := strings.LastIndexByte(w, '/'); slash > 0 && slash+1 < len(w) && w[slash+1] >= 'a' {
			w, r.proto = w[:slash], w[slash+1:]
		}
		isPorts := strings.Trim(w, "0123456789,:") == "" && !strings.Contains(w, "::") && (strings.Count(w, ":") < 7 || strings.Contains(w, ","))
		switch {
		case i == 0 && w == "Anywhere":
		case e.app == "" && isPorts && i == len(words)-1:
			e.ports = w
		case i == 0 && (strings.Count(w, ".") >= 2 || strings.Count(w, ":") >= 2 || w[0] == '<'):
			e.addr = w
		default:
			e.app = strings.TrimSpace(e.app + " " + w)
		}
	}
	if e.ports != "" {
		e.app = profile
	}
	return device, true
}
