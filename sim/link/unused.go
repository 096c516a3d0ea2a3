package link

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/internal/explain/answer"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
	"github.com/whydrop/whydrop/sim/internal/read/mask"
)

// An unusedWord has no meaning in the model beyond being there, so it leaves as a stand-in.
type unusedWord struct {
	text string
	// places has where a reader did not know it. With none, the model does not hold it at all, and it goes wherever it stands,
	places []dump.Unknown
	// or, if it is a code, wherever it stands in this slot.
	slot slot
	// cut says that it goes without a stand-in from the end of a line, since the reader takes none there.
	cut bool
	// glued says that its first letter is an option, without which the reader takes the stand-in for other options.
	glued bool
}

// standIn keeps the dashes that make the word an option, and the ending that tells a file's kind.
func (w unusedWord) standIn(n int) string {
	kept := len(w.text) - len(strings.TrimLeft(w.text, "-"))
	if w.glued {
		kept++
	}
	standIn := fmt.Sprint(w.text[:kept], redacted, n)
	if kind := path.Ext(w.text); w.places == nil && isPlainKeyword(kind) {
		return standIn + kind
	}
	return standIn
}

// A slot is where a word stands in its line: how many words after which keyword. Codes in one slot are one field of a tool's.
type slot struct {
	keyword string
	after   int
}

// withholdUnused puts stand-ins in the place of the unused words. The same word has the same one throughout.
func (e *Export) withholdUnused(w *witness) error {
	const fewestDrafts = 256 // more than a mask gets, since a word that is not tried must not leave
	standIns, outOfTime := map[string]string{}, false
	withhold := func(groups [][]unusedWord, keepingAll bool) {
		if len(groups) == 0 || outOfTime {
			return
		}
		t, taken := e.newTrial(w), partsOf(e.text())
		if t.left = max(t.left, fewestDrafts); keepingAll {
			t.held = heldBy(e.states)
		}
		ends := sync.OnceValue(func() map[string]bool {
			ends := map[string]bool{}
			for line := range strings.Lines(e.text()) {
				_, last := cutLast(line)
				ends[last] = true
			}
			return ends
		})
		without := func(some [][]unusedWord) func(*Diagnosis) {
			return func(d *Diagnosis) { d.withhold(slices.Concat(some...), maps.Clone(standIns), taken) }
		}
		chosen := harmless(t, groups, without, func(chosen [][]unusedWord, group []unusedWord) ([]unusedWord, bool) {
			for _, other := range []func(*unusedWord) bool{
				func(word *unusedWord) bool { word.cut = true; return ends()[word.text] },
				func(word *unusedWord) bool { word.glued = true; return isGlued(e.text(), word.text) },
			} {
				var some []unusedWord
				for _, word := range group {
					if word.places == nil && other(&word) {
						some = append(some, word)
					}
				}
				if some != nil && t.left > 0 && t.harm(without(append(slices.Clip(chosen), some)), 1) == 0 {
					return some, true
				}
			}
			return nil, false
		})
		if outOfTime = t.left == 0; len(chosen) > 0 {
			e.Diagnosis.withhold(slices.Concat(chosen...), standIns, taken)
			e.network, e.states = t.passed[0], t.passed
		}
	}
	// Only the paste shows which words a terminal's width has joined. And until an unknown word is gone, its rule's text holds it.
	withhold(unknownWords(slices.Concat(e.states, w.states), e.text()), false)
	words, codes := unheldWords(heldBy(e.states), e.Diagnosis)
	withhold(words, false)
	if withhold(codes, true); outOfTime {
		return errors.New("there are too many words that whydrop does not know to try leaving each out; share less of the paste")
	}
	if len(standIns) > 0 {
		e.withholds = append(e.withholds, count(len(standIns), "unused word"))
	}
	return nil
}

// unknownWords returns the words of a text that readers have said they do not know, each as a group.
// Keywords stay in a phrase, since that is then most likely a tool's.
func unknownWords(states []*answer.Network, text string) (words [][]unusedWord) {
	index, parts := map[string]int{}, sync.OnceValue(func() map[string]bool { return partsOf(text) })
	isInText := func(part string) bool { return parts()[part] }
	for _, state := range states {
		for _, unknown := range state.Unknown() {
			for word := range strings.FieldsSeq(unknown.Words) {
				word = strings.Trim(word, `"'(),:;`)
				isTools := strings.Contains(unknown.Words, " ") && word == strings.ToLower(word) && isPlainKeyword(word)
				leaves := slices.ContainsFunc(slices.Collect(partsIn(strings.ToLower(word))), isInText)
				if !leaves || isTools || word == redacted || mask.StandIn().MatchString(word) {
					continue
				}
				if _, seen := index[word]; !seen {
					index[word], words = len(words), append(words, []unusedWord{{text: word}})
				}
				found := &words[index[word]][0]
				found.places = append(found.places, unknown)
			}
		}
	}
	return words
}

// unheldWords returns the words of a diagnosis's lines that its model does not hold, whichever reader let them pass:
// those that are no keywords, each as a group, and the codes, by slot.
func unheldWords(held map[string]int, d Diagnosis) (words, codes [][]unusedWord) {
	d = d.clone()
	var lines strings.Builder
	d.rewriteLines(func(_ sim.Place, line string) string {
		lines.WriteString(line + "\n")
		return ""
	})
	beside := partsOf(d.text())
	isUnheld := func(part string) bool {
		part = strings.ToLower(part)
		if n, err := strconv.ParseUint(part, 0, 64); err == nil && held[strconv.FormatUint(n, 10)] > 0 {
			return false
		}
		return held[part] == 0 && !beside[part] && !isPlainKeyword(part) && !mask.StandIn().MatchString(strings.ToUpper(part))
	}
	seen, unheldCodes := map[string]bool{}, map[string]bool{}
	for word := range wordsOutsideFreeText(lines.String()) {
		if seen[word] {
			continue
		}
		seen[word] = true
		// A short number is held by chance, so it counts towards a code all the same.
		parts := slices.DeleteFunc(slices.Collect(partsIn(word)), func(part string) bool { return !isUnheld(part) && !listing.Digits(part) })
		switch {
		case !slices.ContainsFunc(parts, isUnheld):
		case slices.ContainsFunc(parts, func(part string) bool { return !isKeyword(part) }):
			words = append(words, []unusedWord{{text: word}})
		case isCode(strings.Join(parts, "-")) && len(addressesIn(word)) == 0:
			unheldCodes[word] = true
		}
	}
	index := map[slot]int{}
	for line := range strings.Lines(lines.String()) {
		replaceInSlots(line, unheldCodes, func(word string, s slot) string {
			if _, seen := index[s]; !seen {
				index[s], codes = len(codes), append(codes, nil)
			}
			codes[index[s]] = append(codes[index[s]], unusedWord{text: word, slot: s})
			return word
		})
	}
	return words, codes
}

// replaceInSlots passes some codes of a line through a function, other than where they are a tool's own or part of an address.
func replaceInSlots(line string, codes map[string]bool, replace func(word string, s slot) string) string {
	const farthest = 12
	hasCode := len(codes) > 0 && slices.ContainsFunc(slices.Collect(wordsIn(line)), func(word string) bool { return codes[word] })
	if !hasCode || strings.HasPrefix(line, "#") { // a reader has vouched for a comment that is left
		return line
	}
	var s slot
	return replaceWords(line, func(word string, at int) string {
		switch s.after = min(s.after+1, farthest); {
		case !codes[word]:
			if len(word) > 1 && !strings.ContainsAny(word, "0123456789") && isKeyword(word) {
				s = slot{keyword: word}
			}
		case !isInHexAddress(line, at, at+len(word)) && (s.after > 1 || !printedNumber().MatchString(s.keyword)):
			return replace(word, s)
		}
		return word
	})
}

// isGlued reports whether a text has a word as a short option with its value.
func isGlued(text, word string) bool {
	return lex.IsLetter(word[0]) && strings.Contains(text, " -"+word)
}

var lastWord = lex.Lazily(`[ \t]+(?:(?:-*|\w+=)([\w.-]+)|'([\w.-]+)')(['"]?)\s*$`)

// cutLast returns a line less the word that stands apart at its end, if one does.
func cutLast(line string) (rest, last string) {
	if found := lastWord().FindStringSubmatch(line); found != nil {
		return strings.TrimSuffix(line, found[0]) + found[3], found[1] + found[2]
	}
	return line, ""
}

// heldBy counts the numbers in some models, and the parts of their names and of the rules and routes that they show as written.
func heldBy(states []*answer.Network) map[string]int {
	h := heldParts{parts: map[string]int{}, numbers: map[uint64]int{}, visited: map[[2]any]bool{}}
	for _, state := range states {
		h.add(reflect.ValueOf(state.World()), false)
	}
	for n, count := range h.numbers {
		h.parts[strconv.FormatUint(n, 10)] += count
	}
	return h.parts
}

// holdsAll reports whether models have lost nothing. A reader may make another value of a number, and take a stand-in in silence.
func holdsAll(states []*answer.Network, held map[string]int) bool {
	now := heldBy(states)
	for part, count := range held {
		if now[part] < count {
			return false
		}
	}
	return true
}

type heldParts struct {
	parts   map[string]int
	numbers map[uint64]int
	visited map[[2]any]bool
}

var shownWhole = []reflect.Type{
	reflect.TypeFor[model.Rule](), reflect.TypeFor[model.Route](), reflect.TypeFor[model.PolicyRule](), reflect.TypeFor[model.Mask](),
	reflect.TypeFor[model.CloudRule](), reflect.TypeFor[model.Instance](), reflect.TypeFor[model.Sighting](),
}

func (h heldParts) add(v reflect.Value, whole bool) {
	switch v.Kind() {
	case reflect.String:
		text := strings.TrimSpace(v.String())
		if !whole { // a name has no space, so what follows one was added to it
			text, _, _ = strings.Cut(text, " ")
		}
		for part := range partsIn(strings.ToLower(text)) {
			h.parts[part]++
		}
	case reflect.Int, reflect.Int32, reflect.Int64:
		h.numbers[uint64(v.Int())]++
	case reflect.Uint8, reflect.Uint16, reflect.Uint32, reflect.Uint64:
		h.numbers[v.Uint()]++
	case reflect.Pointer:
		if key := [2]any{v.Pointer(), v.Type()}; !h.visited[key] {
			h.visited[key] = true
			h.add(v.Elem(), whole)
		}
	case reflect.Interface:
		h.add(v.Elem(), whole)
	case reflect.Slice, reflect.Array:
		for i := range v.Len() {
			h.add(v.Index(i), whole)
		}
	case reflect.Map:
		for key, value := range v.Seq2() {
			h.add(key, whole)
			h.add(value, whole)
		}
	case reflect.Struct:
		switch t := v.Type(); t {
		case reflect.TypeFor[model.Span]():
		case reflect.TypeFor[model.Clause](): // less its place in the text
			h.add(v.Field(0), whole)
		case reflect.TypeFor[model.Value](): // it may be an interface's name that only a set or a variable has
			if h.add(v.Field(1), whole); v.Field(0).Uint() != 0 {
				h.add(reflect.ValueOf(model.Value{Hi: v.Field(0).Uint(), Lo: v.Field(1).Uint()}.Name()), whole)
			}
		default:
			whole = whole || slices.Contains(shownWhole, t)
			for i := range v.NumField() {
				h.add(v.Field(i), whole)
			}
		}
	}
}

// withhold replaces words in the diagnosis's lines, and where an answer repeats one that a reader did not know.
// It adds to the stand-ins those that it needs, none of which is among the taken parts.
func (d *Diagnosis) withhold(words []unusedWord, standIns map[string]string, taken map[string]bool) {
	anywhere, byLine := map[string]string{}, map[sim.Place][]dump.Unknown{}
	codes, inSlot, cut, n := map[string]bool{}, map[string]bool{}, map[string]bool{}, 0
	for _, word := range words {
		for standIns[word.text] == "" {
			if n++; !taken[strings.ToLower(fmt.Sprint(redacted, n))] {
				standIns[word.text] = word.standIn(n)
			}
		}
		if word.cut {
			cut[word.text] = true
		}
		if word.slot.after > 0 {
			codes[word.text], inSlot[fmt.Sprint(word.text, word.slot)] = true, true
		} else if word.places == nil {
			anywhere[word.text] = standIns[word.text]
		}
		for _, u := range word.places {
			at := placeOf(u.At)
			if u.At.Origin() == model.Edited {
				at.File = u.At.Source.Name
			}
			for ; at.Line <= int(max(u.At.Line, u.At.End)); at.Line++ {
				byLine[at] = append(byLine[at], dump.Unknown{Words: word.text, In: u.In})
			}
		}
	}
	d.rewriteLines(func(at sim.Place, line string) string {
		if len(cut) > 0 {
			if rest, last := cutLast(line); cut[last] {
				line = rest
			}
		}
		line = replaceInSlots(replaceUnknown(line, byLine[at], standIns), codes, func(word string, s slot) string {
			if inSlot[fmt.Sprint(word, s)] {
				return standIns[word]
			}
			return word
		})
		return replaceWords(line, func(word string, _ int) string { return cmp.Or(anywhere[word], word) })
	})
	plain := strings.NewReplacer(`"`, "", "'", "", "=", " ")
	d.rewriteAnswers(func(text string) string {
		given := text
		for _, word := range words {
			if slices.ContainsFunc(word.places, func(u dump.Unknown) bool { return hasWordsOf(given, plain.Replace(u.In)) }) {
				text = replaceWhole(text, word.text, standIns[word.text], -1)
			}
		}
		return text
	})
}

// replaceUnknown replaces words within the parts of a line that have them. Where a word's part is not known, it takes the last.
func replaceUnknown(line string, unknown []dump.Unknown, standIns map[string]string) string {
	for _, u := range unknown {
		if u.In != u.Words && u.In != "" {
			other := u.In
			for _, word := range unknown {
				other = replaceWhole(other, word.Words, standIns[word.Words], -1)
			}
			line = replaceWhole(line, u.In, other, -1)
		}
		if standIn := standIns[u.Words]; replaceWhole(line, standIn, "", 1) == line {
			line = replaceWhole(line, u.Words, standIn, 1)
		}
	}
	return line
}
