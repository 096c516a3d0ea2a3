package link

import (
	"regexp"
	"slices"
	"strings"
	"sync"
)

// noisePatterns match what seldom bears on a packet. Each is one cut, so a wrong one costs only itself.
var noisePatterns = sync.OnceValue(func() []*regexp.Regexp {
	var patterns []*regexp.Regexp
	for _, pattern := range []string{
		`^\s*(?:valid_lft |altname |[RT]X[ :]|# Completed on ).*\n`,
		`^(?:33:33|01:00:5e):.* self permanent\s*\n`,
		`^(?:broadcast|multicast|anycast) .* table local .*\n`,
		` (?:promiscuity|numtxqueues|port_id|bridge_id|initval) .*`,
		` (?:forward_delay|hello_time|max_age|ageing_time) \d+`,
	} {
		patterns = append(patterns, regexp.MustCompile(pattern))
	}
	return patterns
})

func (t *trimmer) noise() []cut {
	cuts := make([]cut, len(noisePatterns()))
	for _, s := range t.sections {
		for _, id := range s.body {
			line := t.line(id)
			if !t.spare(id) || strings.HasPrefix(line, "-A ") || strings.HasPrefix(line, "add ") {
				continue
			}
			for i, pattern := range noisePatterns() {
				if shorter := pattern.ReplaceAllString(line, ""); shorter != line {
					line, cuts[i] = shorter, append(cuts[i], newLine{id, shorter})
				}
			}
		}
	}
	return cuts
}

var interfaceHeader = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\s*(?:\d+: )?([\w.-]+)(?:@\S+)?: (?:<|flags=)`) })

// idleInterfaces cuts each interface that no packet crosses, with its routes, neighbours and settings.
func (t *trimmer) idleInterfaces() []cut {
	mentions := map[onHost][]lineID{}
	for _, s := range t.sections {
		for _, id := range s.body {
			if name := deviceOf(t.line(id)); name != "" {
				mentions[onHost{s.Host, name}] = append(mentions[onHost{s.Host, name}], id)
			}
		}
	}
	var cuts []cut
	for _, s := range t.sections {
		if strings.Contains(s.Format, "tables") {
			continue
		}
		for _, block := range t.blocks(s, interfaceHeader().MatchString) {
			device := onHost{s.Host, interfaceHeader().FindStringSubmatch(t.line(block[0]))[1]}
			lines := slices.Concat(block, mentions[device])
			if device.name != "lo" && !t.needs.interfaces[device] && !slices.ContainsFunc(lines, func(id lineID) bool { return t.needs.lines[id] }) {
				cuts = append(cuts, t.drop(lines...))
			}
		}
	}
	return cuts
}

// deviceOf returns the interface that a route, a neighbour or a sysctl is about, or "".
func deviceOf(line string) string {
	if _, rest, ok := strings.Cut(line, " dev "); ok && !strings.HasPrefix(line, " ") {
		name, _, _ := strings.Cut(strings.TrimSpace(rest), " ")
		return name
	}
	if _, rest, ok := strings.Cut(line, ".conf."); ok {
		name, _, _ := strings.Cut(rest, ".")
		return strings.ReplaceAll(name, "/", ".")
	}
	return ""
}

// unquotedLines cuts every entry that has a line to itself, such as a route or a set's member, unless the diagnosis quotes it.
// Those of a kind are neighbours in the list, so halving it soon finds the few that matter.
func (t *trimmer) unquotedLines() []cut {
	var cuts []cut
	for _, s := range t.sections {
		if strings.Contains(s.Format, "tables") || len(t.blocks(s, interfaceHeader().MatchString)) > 0 {
			continue
		}
		for _, id := range s.body {
			if isEntry(s.Format, t.line(id)) {
				cuts = append(cuts, t.drop(id))
			}
		}
	}
	return cuts
}

func isEntry(format, line string) bool {
	if strings.HasPrefix(format, "nft") { // one of the inner lines of a list of elements
		return strings.HasSuffix(strings.TrimSpace(line), ",") && !strings.Contains(line, "{")
	}
	return !strings.HasPrefix(line, "create ") && !strings.Contains(line, "from all lookup ")
}
