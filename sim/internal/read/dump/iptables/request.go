package iptables

import (
	"cmp"
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

// generalOptions are those of iptables itself, each under its letter. Those without a letter have a digit.
const generalOptions = "A|append= D|delete= C|check= I|insert= R|replace= L|list S|list-rules F|flush Z|zero N|new-chain= X|delete-chain " +
	"E|rename-chain== P|policy== s|source|src= d|destination|dst= p|protocol= i|in-interface= o|out-interface= f|fragments " +
	"j|jump= g|goto= m|match= t|table= c|set-counters= w|wait W|wait-interval= n|numeric v|verbose x|exact V|version h|help " +
	"M|modprobe= 4|ipv4 6|ipv6 0|line-numbers"

const (
	verbs       = "ADCIRLSFZNXEPVh"
	bareLetters = "LSFZXfwnvxVh46"
	// baseLetters are the tests that need no extension, in the order that the kernel makes them.
	baseLetters = "sdiopf"
)

func takesValue(letter byte) bool {
	switch letter {
	case 'A', 'D', 'C', 'I', 'R', 'N', 'E', 'P', 's', 'd', 'p', 'i', 'o', 'j', 'g', 'm', 't', 'c', 'W', 'M':
		return true
	}
	return false
}

// A request is one iptables command line, or one line of a save: what to do, and with which rule.
type request struct {
	verb     byte // the command's letter
	table    string
	chain    string
	argument string // the policy of -P, the new name of -E
	number   int    // a rule's, from 1; or 0
	only     model.Family
	counter  *model.Counter
	base     [len(baseLetters)]option
	uses     []use
	target   int // its place in uses, or -1
}

func (r *request) option(letter byte) *option { return &r.base[strings.IndexByte(baseLetters, letter)] }

// A parser reads requests as iptables' getopt loop does. It reuses its memory, so a request lasts until the next parse.
type parser struct {
	request
	// typed asks for the real tool's strictness. A dump comes from a tool that may know more than we do.
	typed bool

	known   *registry
	recent  [16]*extension // matches by the length of their names, which is quicker than the registry
	words   []word
	next    int
	not     bool
	from    int32 // where the option being read starts
	options []option
	ignored []option // of iptables itself, with values that no rule depends on
}

// maxWords is four times what iptables-restore takes in a line.
const maxWords = 1024

func (p *parser) parse(words []word) error {
	if p.known == nil {
		p.known = extensions()
	}
	p.request = request{uses: p.uses[:0], target: -1}
	p.words, p.next, p.not, p.options, p.ignored = words, 0, false, p.options[:0], nil
	for p.next < len(words) {
		w := &words[p.next]
		if p.next++; p.next > maxWords {
			return fmt.Errorf("it has more than %d words, which is more than iptables takes", maxWords)
		}
		if !p.not {
			p.from = w.from
		}
		if w.text == "!" && !p.not {
			p.not = true
			continue
		}
		if err := p.word(w); err != nil {
			return err
		}
		p.not = false
	}
	if p.not {
		return errors.New(`nothing follows "!"`)
	}
	p.group()
	return nil
}

func (p *parser) word(w *word) error {
	switch {
	case w.kind == unclear && w.text == unprinted && len(p.uses) > 0:
		p.addOption(option{name: "unsupported-revision", use: int32(len(p.uses) - 1), unknown: true})
		return nil
	case w.kind == unclear:
		p.uses = append(p.uses, use{name: w.text, kind: unclearUse, from: p.from, to: w.to})
		return nil
	case !isOption(w):
		return fmt.Errorf("%s is neither an option nor the value of one", show(w.text))
	case (w.text == "-m" || w.text == "-j") && !p.not && p.next < len(p.words): // a shortcut for half of all options
		if w.text[1] == 'm' {
			return p.load(p.take(), matchUse)
		}
		return p.load(p.take(), jumpUse)
	case w.text[1] == '-':
		return p.long(w.text[2:])
	case len(w.text) > 3 && !p.typed && p.knows(w.text[1:]): // a word processor made one dash of two
		return p.long(w.text[1:])
	}
	for i := 1; i < len(w.text); i++ {
		letter := w.text[i]
		if takesValue(letter) || strings.IndexByte("LSFZXw", letter) >= 0 {
			return p.general(letter, w.text[i+1:])
		}
		if strings.IndexByte(bareLetters, letter) < 0 {
			return fmt.Errorf("iptables has no option %s", show(w.text))
		}
		if err := p.general(letter, ""); err != nil {
			return err
		}
	}
	return nil
}

func isOption(w *word) bool {
	return w.kind == bare && len(w.text) > 1 && w.text[0] == '-' && w.text != "--"
}

// operand reports whether the next word is a value, and not an option.
func (p *parser) operand() bool {
	if p.next == len(p.words) {
		return false
	}
	w := &p.words[p.next]
	return w.kind == quoted || w.kind == bare && !isOption(w) && w.text != "!"
}

func (p *parser) take() string {
	p.next++
	return p.words[p.next-1].text
}

func (p *parser) end() int32 { return p.words[p.next-1].to }

// value returns an option's argument, which may be glued to it. Before 1.4.3 a negation stood between the two.
func (p *parser) value(glued string, negatable bool) (string, error) {
	if glued != "" {
		return glued, nil
	}
	name := p.words[p.next-1].text
	if negatable && p.next+1 < len(p.words) && p.words[p.next].text == "!" && p.words[p.next].kind == bare {
		p.not = true
		p.next++
	}
	if p.next == len(p.words) || negatable && isOption(&p.words[p.next]) && len(p.words[p.next].text) == 2 {
		return "", fmt.Errorf("%s lacks its value", name)
	}
	return p.take(), nil
}

// general reads one of iptables' own options.
func (p *parser) general(letter byte, glued string) (err error) {
	place := strings.IndexByte(baseLetters, letter)
	if p.not && place < 0 {
		return fmt.Errorf(`"!" cannot stand before -%c`, letter)
	}
	arg := glued
	if takesValue(letter) {
		if arg, err = p.value(glued, place >= 0); err != nil {
			return err
		}
	}
	switch {
	case letter == 'm':
		return p.load(arg, matchUse)
	case letter == 'j':
		return p.load(arg, jumpUse)
	case letter == 'g':
		return p.load(arg, gotoUse)
	case place >= 0:
		if p.base[place].name != "" {
			return fmt.Errorf("-%c is given twice", letter)
		}
		p.base[place] = option{name: baseLetters[place : place+1], arg: arg, not: p.not, from: p.from, to: p.end()}
	case strings.IndexByte(verbs, letter) >= 0:
		return p.command(letter, arg)
	case letter == 't':
		p.table = arg
	case letter == 'c':
		return p.counters(arg)
	case letter == 'w' && glued == "" && p.operand():
		if arg = p.take(); len(arg) > len("999") || !listing.Digits(arg) {
			p.ignored = append(p.ignored, option{arg: arg, from: p.from, to: p.end()})
		}
	case letter == 'M':
		p.ignored = append(p.ignored, option{arg: arg, from: p.from, to: p.end()})
	case letter == '4':
		p.only = model.IPv4
	case letter == '6':
		p.only = model.IPv6
	}
	return nil
}

func (p *parser) command(verb byte, chain string) error {
	listsAndZeroes := verb == 'Z' && p.verb == 'L' || verb == 'L' && p.verb == 'Z'
	if p.verb != 0 && !listsAndZeroes {
		return fmt.Errorf("-%c cannot be used with -%c", verb, p.verb)
	}
	if p.verb != 'L' {
		p.verb = verb
	}
	if chain == "" && p.operand() {
		chain = p.take()
	}
	p.chain = cmp.Or(chain, p.chain)
	switch verb {
	case 'A', 'N':
		if strings.HasPrefix(chain, "-") || chain == "" {
			return fmt.Errorf("-%c lacks the name of a chain", verb)
		}
	case 'P', 'E':
		if !p.operand() {
			return fmt.Errorf("-%c %s lacks its second value", verb, chain)
		}
		p.argument = p.take()
	case 'I', 'D', 'R', 'L', 'S', 'Z':
		if p.operand() {
			text := p.take()
			if p.number, _ = strconv.Atoi(text); p.number < 1 {
				return fmt.Errorf("%s is not a rule number", show(text))
			}
		}
	}
	return nil
}

func (p *parser) counters(packets string) error {
	packets, bytes, found := strings.Cut(packets, ",")
	if !found && p.operand() {
		bytes = p.take()
	}
	if p.counter = parseCounter(packets, bytes); p.counter == nil {
		return errors.New("-c needs a count of packets and one of bytes")
	}
	return nil
}

func (p *parser) load(name string, kind useKind) error {
	u := use{name: name, kind: kind, from: p.from, to: p.end()}
	switch {
	case kind == matchUse:
		slot := &p.recent[len(name)%len(p.recent)]
		if *slot == nil || (*slot).name != name {
			*slot = p.known.matches[name]
		}
		u.ext = *slot
	case p.target >= 0:
		return errors.New("the rule has two targets")
	case name == "" || name[0] == '-':
		return errors.New("the target lacks its name")
	default:
		p.target = len(p.uses)
		if kind == jumpUse && len(name) <= len("CONNSECMARK") {
			u.ext = p.known.targets[name]
		}
	}
	p.uses = append(p.uses, u)
	return nil
}

// show quotes a piece of the user's text for a message, shortened if need be.
func show(s string) string { return strconv.Quote(listing.Shorten(s)) }
