package paste

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/nft"
	"github.com/whydrop/whydrop/sim/internal/read/edit"
	"github.com/whydrop/whydrop/sim/internal/read/shell"
)

// A change is a pasted command that changes something, with the judgement of whether it is part of the state.
type change struct {
	pipeline shell.Pipeline
	words    []string
	effect   dump.Effect
	on       bool
	why      string
	applied  bool // it is on, by this judgement or by the user's switch
	unread   bool // and it could not be applied
	inFile   bool // a setting of a configuration file holds it
	told     bool // it is off only because of what the prose says
}

func (c *change) off(why string) {
	if c.on || c.told {
		c.on, c.why, c.told = false, why, false
	}
}

// A story follows the prose, to tell the commands that set a host up from attempts and cures.
type story struct {
	script     bool      // the commands have no prompts, so # starts a comment
	answers    bool      // the question is over
	cue        string    // the word that makes the next commands remedies
	prescribes bool      // the latest sentence leads to how things should be
	updates    bool      // or to how they are now
	run        []*change // the commands since the latest prose
	sentence   int       // lines of prose since the latest command or dump
}

var (
	attemptCues = newVocabulary(`tried try trying attempt attempted attempts solution solved solve solves fix fixed fixes workaround
		resolved resolve resolves suggest suggested suggestion recommend recommended helped you your you'll`)
	prescriptions = newVocabulary(`should solution solved suggest suggested recommend`)
	updateCues    = newVocabulary(`now current currently after afterwards changed updated`)
	// outcomeCues say, after a command, that it was an attempt or a cure.
	outcomeCues = [...]string{"fixed it", "fixes it", "fixed the", "solved", "resolved", "now it works", "now it is working", "works now",
		"did the trick", "didn't help", "did not help", "doesn't help", "does not help", "no luck", "no effect", "no difference",
		"no avail"}
)

// inScript reports whether a line that is no command of a known tool is still part of a script, and so tells no story.
func (s *story) inScript(line string) bool {
	all := listing.PlainWords(line)
	switch {
	case strings.HasPrefix(line, "#!"):
		s.script = true
	case !s.script:
	case line[0] == '#':
		s.script = len(all) != 2 || all[0] != "" || all[1] != "solution" && all[1] != "answer" // a heading in Markdown
	default:
		s.script = !listing.IsProse(line) || otherPrograms.has(all[0])
	}
	return s.script
}

// tell takes in a line of prose.
func (s *story) tell(line string) {
	all := listing.PlainWords(line)
	if len(s.run) > 0 {
		s.judgeRun(strings.Join(all, " "))
	}
	if len(all) > 0 && len(all) <= 8 && slices.ContainsFunc(all[:min(3, len(all))], isAnswer) &&
		!slices.ContainsFunc(all, listing.IsCommonWord) {
		s.answers = true
	}
	// Only the sentence that leads to the commands counts, and a sentence may be wrapped over lines.
	if i := strings.LastIndex(strings.TrimRight(line, ". "), ". "); i >= 0 {
		all, s.cue = listing.PlainWords(line[i+2:]), ""
	} else if s.sentence == 0 || line[0] < 'a' {
		s.cue = ""
	}
	for i, word := range all {
		aiming := i+1 < len(all) && all[i+1] == "to" && strings.HasPrefix(word, "try") // "I am trying to forward a port with:"
		polite := strings.HasPrefix(word, "you") && i+2 < len(all) && all[i+2] == "see"
		if attemptCues.has(word) && !aiming && !polite {
			s.cue = word
		}
	}
	s.prescribes = slices.ContainsFunc(all, prescriptions.has) && strings.HasSuffix(line, ":")
	continuesUpdate := s.updates && s.sentence > 0 && line[0] >= 'a'
	s.updates = slices.ContainsFunc(all, updateCues.has) && !strings.Contains(line, "?") || continuesUpdate
	s.sentence++
}

func (s *story) judgeRun(sentence string) {
	for _, cue := range outcomeCues {
		if !strings.Contains(sentence[:min(len(sentence), 80)], cue) {
			continue
		}
		for _, c := range s.run {
			c.off(fmt.Sprintf("the text after it (%q) makes it an attempt or a cure", cue))
			c.told = strings.Contains(c.why, "the text")
		}
	}
	s.run = nil
}

// showed notes that a dump came.
func (s *story) showed() {
	s.cue, s.prescribes, s.updates, s.sentence, s.run = "", false, false, 0, nil
}

// change judges a command by the prose before it.
func (s *story) change(p shell.Pipeline) *change {
	c := &change{pipeline: p, words: edit.Words(p), on: true, why: "it sets the host up, and no dump shows what came of it"}
	c.effect = edit.EffectOf(c.words)
	switch {
	case p.Conditional:
		c.off("it stands under a condition or in a function, so it may not have run")
	case s.answers:
		c.off("it is in an answer")
	case s.cue != "":
		c.off(fmt.Sprintf("the text before it (%q) makes it an attempt or a cure", s.cue))
		c.told = true
	}
	s.run, s.sentence = append(s.run, c), 0
	return c
}

// judge settles which commands start on, now that the dumps are known and before any command has changed a host.
func (b *builder) judge(changes []*piece) {
	for _, p := range changes {
		if !b.removesNamed(p) && edit.IsShown(p.change.words, &dump.Target{World: b.World, Host: cmp.Or(b.hosts[p.host], &model.Host{})}) {
			p.change.off("a dump shows the state that it would change")
		}
	}
	if len(b.Dumps) == 0 && !slices.ContainsFunc(changes, func(p *piece) bool { return p.change.builds() }) {
		for _, p := range changes {
			if c := p.change; c.told {
				c.on, c.why = true, "it is an attempt, but the paste shows nothing else"
			}
		}
	}
	rebuilt := map[string]bool{} // the hosts that a later command sets up
	for _, p := range slices.Backward(changes) {
		if p.change.effect == dump.Clears && !rebuilt[p.host] && !b.removesNamed(p) {
			p.change.off("it only clears the firewall, as a cure does")
		}
		rebuilt[p.host] = rebuilt[p.host] || p.change.builds()
	}
}

// removesNamed reports whether a command removes tables that were only named, and before it. No dump of rules is lost by believing it.
func (b *builder) removesNamed(c *piece) (named bool) {
	if !nft.RemovesTables(c.change.words) {
		return false
	}
	isAfter := false
	for _, p := range b.pieces {
		isAfter = isAfter || p == c
		if p.host != c.host || p.format == nil || p.format.subject != firewall {
			continue
		}
		if nft.NamesTables(p.block.Command) && !isAfter {
			named = true
		} else if c.change.effect == dump.Clears || strings.HasPrefix(p.format.Name, nft.Name) {
			return false
		}
	}
	return named
}

// builds reports whether a command is on and adds something, which neither a flush nor an open policy does.
func (c *change) builds() bool {
	return c.on && c.effect != dump.Clears && c.effect != dump.Opens
}

func isAnswer(word string) bool { return word == "answer" || word == "answers" }
