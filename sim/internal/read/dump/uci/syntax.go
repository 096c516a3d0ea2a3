package uci

import (
	"cmp"
	"path"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

// split returns a line's words as libuci does: quoted as in a shell, up to a comment.
func split(text string) (words []string) {
	var word strings.Builder
	inWord, quote := false, byte(0)
	for i := 0; i < len(text); i++ {
		switch c := text[i]; {
		case c == '\\' && quote != '\'' && i+1 < len(text):
			i++
			inWord = word.WriteByte(text[i]) == nil
		case c == quote:
			quote = 0
		case quote == 0 && (c == '\'' || c == '"'):
			inWord, quote = true, c
		case quote == 0 && c == '#':
			i = len(text)
		case quote != 0 || c > ' ':
			inWord = word.WriteByte(c) == nil
		case inWord:
			words, inWord = append(words, word.String()), false
			word.Reset()
		}
	}
	if inWord {
		words = append(words, word.String())
	}
	return words
}

func quoted(values []string) string {
	all := make([]string, len(values))
	for i, value := range values {
		all[i] = "'" + strings.ReplaceAll(value, "'", `'\''`) + "'"
	}
	return strings.Join(all, " ")
}

// IsName reports whether a word can name a section or an option.
func IsName(word string) bool {
	return listing.Only(strings.ToLower(word), "abcdefghijklmnopqrstuvwxyz0123456789_-")
}

// keyword returns the first word of a line of a file, if the line is a statement.
func keyword(text string) string {
	text = strings.TrimSpace(text)
	begins := func(keyword string) bool { return strings.HasPrefix(text, keyword) }
	if !slices.ContainsFunc([]string{"config", "option", "list", "package"}, begins) {
		return ""
	}
	words := split(text)
	most := map[string]int{"package": 2, "config": 3, "option": len(words), "list": len(words)}[words[0]]
	if len(words) < 2 || len(words) > most || !IsName(words[1]) {
		return ""
	}
	return words[0]
}

// grade knows that an option has one value, or in a listing several in quotes.
func grade(line string) (fit dump.Fit, _ dump.Grader) {
	isListed := strings.HasPrefix(line, FirewallPackage+".") || strings.HasPrefix(line, NetworkPackage+".")
	quote := strings.IndexAny(line, `'"`)
	if word := keyword(line); quote < 0 || !isListed && word != "option" && word != "list" {
		return dump.Foreign, nil
	}
	for at := range listing.Unquoted(line[quote:]) {
		if line[quote+at] == '#' {
			break
		}
		fit += dump.Fault
	}
	return fit, nil
}

func fileExtent(b *dump.Block) int {
	if len(b.Lines) == 0 || !listing.Among(keyword(b.Lines[0].Text), "config package") {
		return 0
	}
	extent, hasOption := 0, false
	for i, l := range b.Lines {
		text := strings.TrimSpace(l.Text)
		word := keyword(text)
		if word == "" && !listing.IsElision(text) && text != "" && text[0] != '#' {
			break
		}
		if hasOption = hasOption || word == "option" || word == "list"; word != "" || listing.IsElision(text) {
			extent = i + 1
		}
		if !hasOption && i > 20 {
			break
		}
	}
	if !hasOption {
		return 0
	}
	return extent
}

// packageOf tells a section's package by its type and options, where neither a "package" line nor the file's name does.
func packageOf(s *Section) string {
	has := func(keys string) bool {
		return slices.ContainsFunc(s.Options, func(o Option) bool { return listing.Among(o.Key, keys) })
	}
	switch {
	case has("use_policy track_ip") || s.Kind == "policy" && has("interface use_member"):
		return "mwan3"
	case s.Kind == "rule" && has("lookup in out action"), s.Kind == "interface" && has("proto"):
		return NetworkPackage
	case s.Kind == "interface":
		return ""
	case usedIn(FirewallPackage, s.Kind) != "":
		return FirewallPackage
	case usedIn(NetworkPackage, s.Kind) != "":
		return NetworkPackage
	}
	return ""
}

func readFile(b *dump.Block, into *dump.Target) {
	var sections []*Section
	lines := map[*Section][]dump.Line{}
	pkg, cut := "", false
	if name := path.Base(b.Name); strings.HasSuffix(path.Dir(b.Name), "config") && used[name] == nil {
		pkg = name
	}
	for _, l := range b.Lines {
		words := split(l.Text)
		switch word := keyword(l.Text); {
		case word == "package":
			pkg = words[1]
		case word == "config":
			sections = append(sections, &Section{At: b.At(l), Pkg: pkg, Kind: words[1], ID: strings.Join(words[2:], "")})
		case word != "" && len(sections) > 0:
			s := sections[len(sections)-1]
			s.Set(b.At(l), words[1], words[2:], word == "list")
			s.At.End, lines[s] = l.Number, append(lines[s], l)
		case listing.IsElision(strings.TrimSpace(l.Text)):
			cut = true
		}
	}
	for _, s := range sections {
		s.Pkg = cmp.Or(s.Pkg, packageOf(s))
	}
	sections = understood(sections, into)
	for _, s := range sections {
		into.Keep(dump.Line{Text: strings.TrimSuffix("config "+s.Kind+" "+quoted([]string{s.ID}), " ''"), Number: s.At.Line})
		for _, l := range lines[s] {
			if words := split(l.Text); s.Option(words[1]).Values != nil {
				extra := min(len(words), 3) // libuci takes one value in a line
				into.DoesNotKnow(b.At(l), append(strayWords(words[1], words[2:extra]), words[extra:]...)...)
				into.Keep(dump.Line{Text: "\t" + words[0] + " " + words[1] + " " + quoted(words[2:]), Number: l.Number})
			}
		}
	}
	finishBlock(b, sections, cut, into)
}

// strayWords returns the words in an option of addresses or ports that follow its first, and are neither.
// It returns all of the options that fw3 handed to iptables, which fw4 does not read.
func strayWords(key string, values []string) []string {
	if key == "extra" {
		return values
	}
	words, isOfKind := strings.Fields(strings.Join(values, " ")), func(end string) bool { return strings.HasSuffix(key, end) }
	if len(words) == 0 || !slices.ContainsFunc([]string{"ip", "addr", "_port", "mac", "netmask", "gateway"}, isOfKind) {
		return nil
	}
	return slices.DeleteFunc(words[1:], func(word string) bool {
		if isOfKind("_port") {
			return listing.Only(word, "0123456789:-!")
		}
		return listing.Only(word, "0123456789abcdefABCDEF.:/-!") && (strings.Contains(word, ":") || strings.Count(word, ".") > 1)
	})
}

// understood returns the sections and options that are read, and records the packages that route by rules of their own.
func understood(sections []*Section, into *dump.Target) []*Section {
	return slices.DeleteFunc(sections, func(s *Section) bool {
		if listing.Among(s.Pkg, "mwan3 pbr") && listing.Among(s.Kind, "rule policy") && s.IsOn("enabled", true) {
			into.NotSimulated(model.Unsimulated{
				At: s.At, What: "the policy routing of mwan3 or pbr",
				Command: "nft list ruleset; ip rule; ip route show table all", Diverts: true,
			})
			into.Keep(dump.Line{Text: "config policy", Number: s.At.Line},
				dump.Line{Text: "\tlist use_member ''", Number: max(s.At.Line, s.At.End)})
		}
		keys := usedIn(s.Pkg, s.Kind)
		s.Options = slices.DeleteFunc(s.Options, func(o Option) bool {
			return !listing.Among(o.Key, keys) || strings.Join(o.Values, "") == ""
		})
		return keys == ""
	})
}

func finishBlock(b *dump.Block, sections []*Section, cut bool, into *dump.Target) {
	for _, l := range b.Lines {
		if cut && listing.IsElision(strings.TrimSpace(l.Text)) {
			into.Keep(dump.Line{Text: dump.Elision, Number: l.Number})
		}
	}
	slices.SortStableFunc(into.Kept, func(x, y dump.Line) int { return cmp.Compare(x.Number, y.Number) })
	if len(sections) == 0 {
		into.Notef(b.At(b.Lines[0]), "of OpenWrt's configuration only the firewall and the network are read, so this is passed over")
		return
	}
	merge(b, sections, cut, into)
}

// A setting is PACKAGE.SECTION[.OPTION][=VALUE], as uci's commands and its listing have it.
type setting struct{ Pkg, ID, key, value string }

func parseSetting(text string) (s setting, ok bool) {
	name, value, _ := strings.Cut(text, "=")
	parts := append(strings.SplitN(name, ".", 3), "", "")
	s = setting{parts[0], parts[1], parts[2], value}
	isSection := IsName(s.ID) || strings.HasPrefix(s.ID, "@") && strings.HasSuffix(s.ID, "]")
	return s, IsName(s.Pkg) && isSection && (s.key == "" || IsName(s.key))
}

func showExtent(b *dump.Block) int {
	extent := 0
	for i, l := range b.Lines {
		text := strings.TrimSpace(l.Text)
		if !strings.HasPrefix(text, FirewallPackage+".") && !strings.HasPrefix(text, NetworkPackage+".") {
			if i > 0 && listing.IsElision(text) {
				continue
			}
			break
		}
		// Old versions quote no value, but other programs' settings look like that too.
		s, ok := parseSetting(text)
		unquoted := s.key != "" && !strings.HasPrefix(s.value, "'") && !strings.HasPrefix(s.ID, "@")
		lacksKind := s.key == "" && !IsName(s.value)
		if !ok || lacksKind || unquoted && i == 0 {
			break
		}
		extent = i + 1
	}
	return extent
}

func readShow(b *dump.Block, into *dump.Target) {
	var sections []*Section
	byPath, cut := map[string]*Section{}, false
	for _, l := range b.Lines {
		line, ok := parseSetting(strings.TrimSpace(l.Text))
		if !ok {
			cut = true
			continue
		}
		s := byPath[line.Pkg+"."+line.ID]
		if s == nil {
			// A filter may have taken out the section's own line, but an anonymous one has its type in its name.
			kind, _, _ := strings.Cut(strings.TrimPrefix(line.ID, "@"), "[")
			s = &Section{At: b.At(l), Pkg: line.Pkg, Kind: kind, ID: line.ID}
			sections, byPath[line.Pkg+"."+line.ID] = append(sections, s), s
		}
		if line.key == "" {
			s.Kind = line.value
		} else {
			s.Set(b.At(l), line.key, split(line.value), false)
			s.At.End = l.Number
		}
	}
	sections = understood(sections, into)
	for _, s := range sections {
		if len(s.Options) == 0 || s.Options[0].At.Line != s.At.Line {
			into.Keep(dump.Line{Text: s.Pkg + "." + s.ID + "=" + s.Kind, Number: s.At.Line})
		}
		for _, o := range s.Options {
			into.DoesNotKnow(o.At, strayWords(o.Key, o.Values)...)
			into.Keep(dump.Line{Text: s.Pkg + "." + s.ID + "." + o.Key + "=" + quoted(o.Values), Number: o.At.Line})
		}
	}
	finishBlock(b, sections, cut, into)
}
