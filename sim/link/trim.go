package link

import (
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
)

// chatLength is the length of fragment that trimming aims at, to leave a URL of 4,000 characters room for the site's address.
const chatLength = 3900

// Trimming tries at most this many drafts, of this many bytes in all. What it has not tried by then stays in.
const (
	maxTries      = 120
	maxBytesTried = 24 << 20
)

// A cut is a change that is made whole or not at all.
type cut []newLine

// A newLine replaces a line. Its text is empty to leave the line out.
type newLine struct {
	lineID
	text string
}

// A section is the lines of one dump, less the command that printed it.
type section struct {
	sim.Dump
	head lineID // the command's line, or the first
	body []lineID
}

// A trimmer guesses, by the look of the lines, at what the diagnosis does not need. The witness has the last word on every guess.
type trimmer struct {
	*draft
	witness  *witness
	needs    footprint
	sections []section
	commands []sim.Command

	tries, bytesTried int
}

func trim(d *draft, receipt sim.Receipt, w *witness) *draft {
	t := &trimmer{draft: d, witness: w, needs: w.footprint(d), commands: receipt.Commands}
	for _, dump := range receipt.Dumps {
		s := section{Dump: dump, head: d.id(dump.Place)}
		if s.head == nowhere {
			continue
		}
		for line := s.head.line + 1; line < min(dump.EndLine, len(d.lines[s.head.file])); line++ {
			s.body = append(s.body, lineID{s.head.file, line})
		}
		t.sections = append(t.sections, s)
	}

	t.pinHosts()
	// Each draft is read anew, so what saves the most goes first.
	t.try(slices.Concat(t.unusedHosts(), t.unreachedChains(), t.prose()))
	t.try(slices.Concat(t.mirroredTables(), t.noise()))
	for _, deeper := range []func() []cut{t.missedRules, t.idleInterfaces, t.unquotedLines} {
		if fragment := t.diagnosis().fragment(); fragment == "" || len(fragment) > chatLength {
			t.try(deeper())
		}
	}
	return t.draft
}

// try makes all the cuts that it can. Where they change the diagnosis together, it tries each half.
func (t *trimmer) try(cuts []cut) {
	// One stubborn stage must leave the later ones some tries.
	last := t.tries + max((maxTries-t.tries)/2, 1)
	queue := [][]cut{slices.DeleteFunc(cuts, func(c cut) bool { return len(c) == 0 })}
	for ; len(queue) > 0 && t.tries < min(last, maxTries) && t.bytesTried < maxBytesTried; queue = queue[1:] {
		cuts := queue[0]
		if len(cuts) == 0 {
			continue
		}
		next := t.with(cuts)
		t.tries++
		for _, lines := range next.lines {
			for _, line := range lines {
				t.bytesTried += len(line)
			}
		}
		if t.witness.agrees(next, strictly) {
			t.draft = next
		} else if half := len(cuts) / 2; half > 0 {
			queue = append(queue, cuts[:half], cuts[half:])
		}
	}
}

func (t *trimmer) with(cuts []cut) *draft {
	next := &draft{Diagnosis: t.Diagnosis}
	next.Trimmed = true
	for _, lines := range t.lines {
		next.lines = append(next.lines, slices.Clone(lines))
	}
	for _, c := range cuts {
		for _, change := range c {
			if next.line(change.lineID) != "" {
				next.lines[change.file][change.line] = change.text
			}
		}
	}
	return next
}

// spare reports whether a line is still there, and nothing in the diagnosis quotes it.
func (t *trimmer) spare(id lineID) bool { return t.line(id) != "" && !t.needs.lines[id] }

// drop returns the cut of those lines that are spare.
func (t *trimmer) drop(lines ...lineID) cut {
	var c cut
	for _, id := range lines {
		if t.spare(id) {
			c = append(c, newLine{lineID: id})
		}
	}
	return c
}

// prose cuts each run of lines that is neither a dump nor a command.
func (t *trimmer) prose() []cut {
	taken := map[lineID]int{} // from a first line to the line after the last
	for _, s := range t.sections {
		taken[s.head] = s.head.line + 1 + len(s.body)
	}
	for _, c := range t.commands {
		if id := t.id(c.Place); id != nowhere {
			end := id.line + 1 + strings.Count(c.Text, "\n")
			for end < len(t.lines[id.file]) && strings.HasSuffix(strings.TrimSpace(t.lines[id.file][end-1]), `\`) {
				end++
			}
			taken[id] = max(taken[id], end)
		}
	}
	var cuts []cut
	for file, lines := range t.lines {
		var run []lineID
		end := 0
		for line := range lines {
			if end = max(end, taken[lineID{file, line}]); line >= end {
				run = append(run, lineID{file, line})
			} else if len(run) > 0 {
				cuts, run = append(cuts, t.drop(run...)), nil
			}
		}
		cuts = append(cuts, t.drop(run...))
	}
	return cuts
}

// pinHosts names the host of each dump that will have its file to itself, since Read would then name it after the file.
func (t *trimmer) pinHosts() {
	needed, unused := map[int]map[string]bool{}, map[int]bool{}
	for _, s := range t.sections {
		switch file := s.head.file; {
		case s.Host == "":
		case !t.needs.hosts[s.Host]:
			unused[file] = true
		case needed[file] == nil:
			needed[file] = map[string]bool{s.Host: true}
		default:
			needed[file][s.Host] = true
		}
	}
	for _, s := range t.sections {
		if hosts := needed[s.head.file]; unused[s.head.file] && len(hosts) == 1 && hosts[s.Host] {
			t.Input.Attributions = append(t.Input.Attributions, sim.Attribution{Place: s.Place, Host: s.Host})
		}
	}
}

// unusedHosts cuts each host that no packet meets.
func (t *trimmer) unusedHosts() []cut {
	var cuts []cut
	index := map[string]int{}
	add := func(host string, lines ...lineID) {
		if host == "" || t.needs.hosts[host] {
			return
		}
		if _, seen := index[host]; !seen {
			index[host], cuts = len(cuts), append(cuts, nil)
		}
		cuts[index[host]] = append(cuts[index[host]], t.drop(lines...)...)
	}
	for _, s := range t.sections {
		add(s.Host, s.head)
		add(s.Host, s.body...)
	}
	for _, c := range t.commands {
		if id := t.id(c.Place); id != nowhere {
			add(c.Host, id)
		}
	}
	return cuts
}
