package paste

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/sockets"
	"github.com/whydrop/whydrop/sim/internal/read/edit"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
	"github.com/whydrop/whydrop/sim/internal/read/shell"
)

// A piece is a dump or a changing command, before it is given to a host.
type piece struct {
	at       model.Span // from the command, if that was pasted, to the last line
	speaker  speaker
	host     string
	undumped bool // an observation's host is only a name

	format   *format // nil for a change
	block    dump.Block
	standing standing
	rivals   []*model.Table
	export   exported

	change *change
}

// A scanner walks through a text once, and cuts it into pieces.
type scanner struct {
	*text
	pieces []*piece

	stops      []int          // the lines that no dump runs over, in order
	glued      map[int]string // the prompts that were cut off the ends of lines, until the walk gets there
	fenced     bool
	transcript string // the prompt of the latest command that had output
	script     shell.Script
	session    session
	story      story
	output     output
	skimmer    skimmer
	steps      int
	dumps      int
	stray      stray
	unread     unread
	passedOver int
	probe      dump.Block // reused, since every line of prose is offered to every format
	unknown    printer    // stands for the command of a dump that has none

	mayBeOutdated bool // some dump's format has an OutdatedBy
}

func scan(t *text) (*scanner, error) {
	s := &scanner{text: t}
	s.findStops()
	for i := 0; i < len(t.lines); {
		if s.steps > maxSteps {
			return nil, &Error{File: t.source.Name, Line: int(t.lines[i].Number),
				Message: fmt.Sprintf("the text has more than the limit of %d commands and lines outside dumps; leave out what is no dump",
					maxSteps)}
		}
		if i += s.step(i); s.dumps > maxDumpsInFile {
			return nil, tooMany(s.pieces[len(s.pieces)-1], maxDumpsInFile, "dumps in one file", "keep the latest of each kind")
		}
	}
	s.endOutput(prompt{}, true)
	return s, nil
}

// step reads what starts at line i, and returns how many lines that is. It returns 0 only after it has changed the line.
func (s *scanner) step(i int) int {
	for len(s.stops) > 0 && s.stops[0] < i {
		s.stops = s.stops[1:]
	}
	if s.isFence(i) {
		s.unread.close(s)
		if s.output.started || s.output.prompt.id != "" && s.fenced {
			s.endOutput(prompt{}, true)
		}
		s.fenced, s.story.script = !s.fenced, false
		return 1
	}
	n := 1
	if s.lines[i].Text != "" {
		n = s.read(i)
	} else {
		s.stray.end(s, false)
	}
	if rest, ok := s.glued[i+n-1]; ok { // the line's first half is done with, and its prompt comes next
		delete(s.glued, i+n-1)
		s.keepLastLine(i + n - 1)
		s.lines[i+n-1].Text = rest
		return n - 1
	}
	return n
}

// keepLastLine gives the latest dump its own copy of its lines if it ends at line i, which is about to change.
func (s *scanner) keepLastLine(i int) {
	if p := s.output.last; p != nil && len(p.block.Lines) > 0 && &p.block.Lines[len(p.block.Lines)-1] == &s.lines[i] {
		p.block.Lines = slices.Clone(p.block.Lines)
	}
}

func (s *scanner) read(i int) int {
	if s.skimmer.skips(s.lines[i].Text) && (len(s.stops) == 0 || s.stops[0] != i) {
		if s.stray.lines > 0 {
			s.stray.add(i)
		}
		return 1
	}
	s.steps++
	dedent(s.lines[i:])
	c, ok := s.typedAt(i, &s.script)
	ok = ok && !s.isComment(c, i)
	isDoubtful := ok && !c.isSure() && !c.prints() && !c.changes()
	if !ok && !s.headsHost(i) || isDoubtful { // "bridge name ..." and "# ping" may start a dump
		if n := s.dump(i); n > 0 {
			return n
		}
	}
	if !ok {
		if n := s.dumpAfterProse(i); n > 0 {
			return n
		}
		s.skimmer.missed(s.lines[i].Text)
		s.other(i)
		return 1
	}
	s.steps, s.skimmer = s.steps+c.steps()-1, skimmer{}
	s.command(i, c)
	return c.lines
}

// isComment reports whether a command after "#" is one that a script's author has switched off.
func (s *scanner) isComment(c typed, i int) bool {
	const looked = 8
	if c.prompt.id != "$" || c.isSure() || c.prints() {
		return false
	}
	for next := i + c.lines; !s.story.script && next < min(len(s.lines), i+looked); next++ {
		if line := lex.TrimIndent(s.lines[next].Text); line != "" && line[0] != '#' {
			after, ok := s.typedAt(next, new(shell.Script))
			return ok && after.prompt.id == "" && after.changes()
		}
	}
	return s.story.script
}

// limit returns the end of the lines that a dump starting at line i may take.
func (s *scanner) limit(i int) int {
	for _, stop := range s.stops {
		if _, glued := s.glued[stop]; glued {
			return stop + 1
		}
		if stop > i {
			return stop
		}
	}
	return len(s.lines)
}

func (s *scanner) command(i int, c typed) {
	if c.before != "" {
		s.narrate(i, c.before)
	}
	s.endOutput(c.prompt, false)
	s.output = output{line: i, prompt: c.prompt, typed: !c.heading, inScript: s.story.script}
	s.session.prompted(c.prompt)
	if c.err != nil {
		s.report(model.Warning, s.at(i, i+c.lines), "this command was not read: %v", c.err)
	}
	for _, p := range c.pipelines {
		if made, ok := edit.Started(p); ok {
			s.output.changes = append(s.output.changes, s.change(s.at(i, i+c.lines), made))
		}
		s.outdate(p)
		s.session.ran(p)
		if !edit.Changes(edit.Words(p)) {
			pr := printerOf(p)
			pr.at = s.at(i, i+c.lines)
			s.output.printers = append(s.output.printers, pr)
			continue
		}
		s.output.changes = append(s.output.changes, s.change(s.at(i, i+c.lines), p))
		s.story.script = c.prompt.id == ""
	}
	if c.after != "" {
		s.output.typed = false
		s.story.tell(c.after)
	}
}

// dump takes the dump that starts at line i, if one does, and returns its length.
func (s *scanner) dump(i int) int {
	lines := s.lines[i:s.limit(i)]
	f, n, pr := s.recognise(lines)
	if n == 0 {
		return 0
	}
	n = beforeNextDump(f, lines, n)
	p := &piece{at: s.at(i, i+n), speaker: s.session.speaker(pr.inside), format: f, block: s.probe}
	p.block.Lines = lines[:n:n]
	if guest := cmp.Or(sockets.Logger(lines[0].Text), shell.LogOf(p.block.After)); guest != "" && f.Excerpt {
		p.speaker = s.session.speaker(shell.Place{Kind: shell.Container, Name: guest})
	}
	p.block.Outdated = slices.ContainsFunc(s.output.changes, func(c *piece) bool { return f.isOutdatedBy(c.change.words) })
	if !s.output.started && s.output.printers != nil {
		p.at = s.at(s.output.line, i+n)
	}
	last := s.output.last
	sameDump := last != nil && last.format == f && s.stray.lines > 0
	if s.stray.lines > 0 && f.subject != firewall && (sameDump || p.block.Command != nil) { // a rule set shows its own ends
		p.block.Filtered, p.block.Sought = true, nil // what the stray lines said is missing from it
		if sameDump {
			last.block.Filtered, last.block.Sought = true, nil
		}
	}
	s.stray.end(s, sameDump || p.block.Command != nil)
	p.standing = s.standing(pr)
	s.unread.close(s)
	pr.answered, s.output.started, s.output.read, s.output.last = true, true, true, p
	if s.mayBeOutdated = s.mayBeOutdated || f.OutdatedBy != nil; f.Excerpt {
		s.output.last = nil
	}
	s.pieces, s.dumps = append(s.pieces, p), s.dumps+1
	s.story.showed()
	if f.Commands != nil {
		s.commandsOf(p)
	}
	s.skimmer = skimmer{}
	return n
}

// recognise leaves in s.probe the block that the format it returns took, and gives the command that printed it.
func (s *scanner) recognise(lines []dump.Line) (*format, int, *printer) {
	printers := s.output.printers
	for _, answered := range [...]bool{false, true} {
		for i := range printers {
			if pr := &printers[i]; pr.answered == answered {
				s.probe = pr.block(s.text, lines)
				if f, n := longest(pr.formats, &s.probe); n > 0 {
					return f, n, pr
				}
			}
		}
	}
	s.unknown = printer{}
	if len(printers) > 0 {
		s.unknown = printer{inside: printers[0].inside, filtered: printers[0].filtered, file: printers[0].file}
	}
	if first := lines[0].Text; s.unknown.file == "" && strings.HasPrefix(first, "# ") && strings.Count(first, " ") <= 2 {
		s.unknown.file = fileIn(first)
	}
	if s.probe = s.unknown.block(s.text, lines); len(printers) > 0 {
		s.probe.After = printers[0].words
	}
	f, n := longest(formats(), &s.probe)
	return f, n, &s.unknown
}

// dumpAfterProse takes a dump whose first line is glued to the end of a sentence, and returns its length.
func (s *scanner) dumpAfterProse(i int) int {
	line := s.lines[i].Text
	if i+1 >= s.limit(i) || s.lines[i+1].Text == "" {
		return 0
	}
	start := strings.LastIndex(line, ".*") + 1
	if colon := strings.IndexByte(line, ':'); start == 0 && colon > 0 {
		start = colon + 1
	}
	if start == 0 || start == len(line) || !listing.IsProse(line[:start]) {
		return 0
	}
	s.lines[i].Text = lex.TrimIndent(line[start:])
	if _, n, _ := s.recognise(s.lines[i:s.limit(i)]); n < 2 || s.lines[i].Text == "" {
		s.lines[i].Text = line
		return 0
	}
	s.narrate(i, line[:start])
	return s.dump(i)
}
