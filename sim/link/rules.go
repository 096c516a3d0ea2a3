package link

import (
	"slices"
	"strings"
)

// A chainText is the lines of a chain, in any listing of iptables or nft. Chains of one name on a host count as one.
type chainText struct {
	onHost
	// frame is the lines that declare and close it, and callers those that may jump to it.
	frame, rules, callers []lineID
	base                  bool
}

// chainTexts finds the chains by the look of their lines.
func (t *trimmer) chainTexts() []*chainText {
	var chains []*chainText
	byName := map[onHost]*chainText{}
	for _, s := range t.sections {
		chain := func(name string) *chainText {
			key := onHost{s.Host, name}
			if byName[key] == nil {
				byName[key] = &chainText{onHost: key}
				chains = append(chains, byName[key])
			}
			return byName[key]
		}
		// open is the block of nft or iptables -L that the line is in. The blank line after a block goes with it.
		var open, before *chainText
		for _, id := range s.body {
			line := strings.TrimSpace(t.line(id))
			if line == "" && open == nil && before != nil {
				before.frame = append(before.frame, id)
			}
			before, open = open, sortLine(id, line, open, chain)
			for _, target := range jumpTargets(t.line(id), open != nil) {
				chain(target).callers = append(chain(target).callers, id)
			}
		}
	}
	return slices.DeleteFunc(chains, func(c *chainText) bool { return len(c.frame)+len(c.rules) == 0 })
}

// sortLine gives a line to its chain, and returns the block that is open after it.
func sortLine(id lineID, line string, open *chainText, chain func(string) *chainText) *chainText {
	if strings.HasPrefix(line, "[") { // iptables-save -c
		_, line, _ = strings.Cut(line, "] ")
	}
	first, rest, _ := strings.Cut(line, " ")
	second, rest, _ := strings.Cut(rest, " ")
	switch {
	case first == "-A":
		chain(second).rules = append(chain(second).rules, id)
	case first == "-N" || first == "-P":
		c := chain(second)
		c.frame, c.base = append(c.frame, id), c.base || first == "-P"
	case strings.HasPrefix(first, ":") && open == nil:
		c := chain(first[1:])
		c.frame, c.base = append(c.frame, id), c.base || second != "-"
	case first == "chain" || first == "Chain":
		open = chain(second)
		open.frame, open.base = append(open.frame, id), open.base || strings.HasPrefix(rest, "(policy")
	case open == nil:
	case line == "}":
		open.frame = append(open.frame, id)
		return nil
	case first == "type":
		open.frame, open.base = append(open.frame, id), true
	case first == "target" || first == "pkts" || first == "num" || line == "":
		open.frame = append(open.frame, id)
	default:
		open.rules = append(open.rules, id)
	}
	return open
}

// jumpTargets returns the words of a line that may name a chain to go to.
func jumpTargets(line string, inBlock bool) []string {
	var targets []string
	previous, column := "", 0
	for word := range strings.FieldsSeq(line) {
		switch previous {
		case "-j", "-g", "jump", "goto":
			targets = append(targets, strings.TrimSuffix(word, ","))
		}
		// iptables -L has the target in its first column that is not a count.
		if inBlock && column >= 0 && (word[0] < '0' || word[0] > '9') {
			targets, column = append(targets, word), -1
		}
		previous = word
	}
	return targets
}

// wholeRule reports whether a line can go without leaving a brace open.
func wholeRule(line string) bool { return strings.Count(line, "{") == strings.Count(line, "}") }

// unreachedChains cuts each chain that no packet enters, with the rules that would have led there.
func (t *trimmer) unreachedChains() []cut {
	chains := t.chainTexts()
	reached := func(c *chainText) bool {
		return c.base || t.needs.chains[c.onHost] || slices.ContainsFunc(c.rules, func(id lineID) bool { return t.needs.lines[id] })
	}
	fixed := map[lineID]bool{} // lines that must stay, though not quoted
	for _, c := range chains {
		for _, id := range c.rules {
			fixed[id] = t.needs.stopChains[c.onHost] || reached(c) && len(jumpTargets(t.line(id), false)) > 1
		}
	}
	var cuts []cut
	for _, c := range chains {
		if reached(c) || !t.needs.hosts[c.host] {
			continue
		}
		if slices.ContainsFunc(c.callers, func(id lineID) bool { return fixed[id] || t.needs.lines[id] || !wholeRule(t.line(id)) }) {
			cuts = append(cuts, t.drop(c.rules...))
		} else {
			cuts = append(cuts, t.drop(slices.Concat(c.frame, c.rules, c.callers)...))
		}
	}
	return cuts
}

// missedRules cuts, chain by chain, the rules that no packet matched. The chains that they alone led to can go after them.
func (t *trimmer) missedRules() []cut {
	var cuts []cut
	for _, c := range t.chainTexts() {
		if !t.needs.stopChains[c.onHost] {
			cuts = append(cuts, t.drop(c.rules...))
		}
	}
	return cuts
}

// mirroredTables cuts nft's listing of the tables that iptables-nft keeps, where nothing quotes it.
func (t *trimmer) mirroredTables() []cut {
	hasIptables := map[string]bool{}
	for _, s := range t.sections {
		hasIptables[s.Host] = hasIptables[s.Host] || strings.Contains(s.Format, "tables-save")
	}
	var cuts []cut
	for _, s := range t.sections {
		for _, table := range t.blocks(s, func(line string) bool { return strings.HasPrefix(line, "table ") }) {
			words := append(strings.Fields(t.line(table[0])), "", "")
			mirrors := strings.HasPrefix(words[1], "ip") && slices.Contains([]string{"filter", "nat", "mangle", "raw", "security"}, words[2])
			if mirrors && hasIptables[s.Host] && !slices.ContainsFunc(table, func(id lineID) bool { return t.needs.lines[id] }) {
				cuts = append(cuts, t.drop(table...))
			}
		}
	}
	return cuts
}

// blocks splits a section before each line that starts a block. What comes before the first is left out.
func (t *trimmer) blocks(s section, starts func(line string) bool) [][]lineID {
	var blocks [][]lineID
	for _, id := range append([]lineID{s.head}, s.body...) {
		if starts(t.line(id)) {
			blocks = append(blocks, nil)
		}
		if len(blocks) > 0 {
			blocks[len(blocks)-1] = append(blocks[len(blocks)-1], id)
		}
	}
	return blocks
}
