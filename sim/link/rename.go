package link

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

// maskableNames returns the names less the loose ones whose masking would change what is read or the verdict.
// A name that is also a keyword is masked wherever it is not the keyword.
func (e *Export) maskableNames(w *witness) []name {
	text := e.text()
	var sure, loose []name
	for _, n := range withNamesInText(e.names, text) {
		switch {
		case n.stays:
		case n.loose || isKeyword(n.text):
			loose = append(loose, n)
		default:
			sure = append(sure, n)
		}
	}
	if len(loose) == 0 {
		return sure
	}
	masking := func(some []name) func(*Diagnosis) {
		return func(d *Diagnosis) { d.rewrite(maskNames(text, slices.Concat(sure, some))) }
	}
	t := e.newTrial(w)
	t.misread += min(t.harm(masking(nil), math.MaxInt), len(text)) // the sure names are masked whatever a reader remarks
	spareKeyword := func(chosen []name, n name) (name, bool) {
		harm := func(enough int) int { return t.harm(masking(append(slices.Clip(chosen), n)), enough) }
		contexts := e.contextsOf(n)
		if len(contexts) < 2 || len(contexts) > t.left {
			return n, false
		}
		least := harm(math.MaxInt)
		for _, context := range contexts {
			if n.spared = append(n.spared, context); least > 0 {
				if now := harm(least); now < least {
					least = now
					continue
				}
			}
			n.spared = n.spared[:len(n.spared)-1]
		}
		return n, least == 0
	}
	return slices.Concat(sure, harmless(t, loose, masking, spareKeyword))
}

// contextsOf returns the contexts that a name stands in, each once.
func (e *Export) contextsOf(n name) (contexts []string) {
	d, seen := e.Diagnosis.clone(), map[string]bool{}
	d.rewrite(func(text string) string {
		return replaceNames(text, map[string]string{strings.ToLower(n.text): ""}, func(from, to int, _ string) string {
			if context := contextOf(text, from, to); !seen[context] {
				contexts, seen[context] = append(contexts, context), true
			}
			return ""
		})
	})
	return contexts
}

// contextOf tells a name from the keyword that is spelt alike: by the word before it on its line, its case, and the character after it.
func contextOf(text string, from, to int) string {
	const looked = 80
	before := text[max(from-looked, 0):from]
	before = before[strings.LastIndexByte(before, '\n')+1:]
	own := strings.LastIndexAny(before, " \t") + 1
	previous := strings.TrimRight(before[:own], " \t")
	previous = previous[strings.LastIndexAny(previous, " \t")+1:]
	if strings.ContainsAny(previous, "0123456789") { // a value, of which there are too many to try each
		previous = "0"
	}
	return previous + " " + before[own:] + text[from:min(to+1, len(text))]
}

// standInID has the digits that follow a cloud identifier's type, which stays because readers go by it.
const standInID = "000000%02d"

func isStandInID(id string) bool { return strings.Contains(id, "-000000") }

func maskNames(all string, list []name) func(string) string {
	taken, spared := partsOf(all), map[string]bool{}
	standIns, counts := map[string]string{}, map[string]int{}
	for _, n := range list {
		key := strings.ToLower(n.text)
		for _, context := range n.spared {
			spared[context] = true
		}
		// The same machine, with its domain.
		if short, _, _ := strings.Cut(key, "."); n.kind == "host" && standIns[short] != "" {
			standIns[key] = standIns[short]
		}
		for standIns[key] == "" {
			kind, prefix, format := n.kind, "", n.kind+"%d"
			if namePatterns().cloudID.FindString(key) == key {
				kind, prefix, format = "id", key[:strings.LastIndexByte(key, '-')+1], standInID
			}
			counts[kind]++
			if standIn := fmt.Sprintf(format, counts[kind]); !taken[standIn] {
				standIns[key] = prefix + standIn
			}
		}
	}
	return func(text string) string {
		return replaceNames(text, standIns, func(from, to int, standIn string) string {
			switch found := text[from:to]; {
			case len(spared) > 0 && spared[contextOf(text, from, to)]:
				return found
			case found == strings.ToUpper(found):
				return strings.ToUpper(standIn)
			}
			return standIn
		})
	}
}

// replaceNames finds the lower-case keys of a map in a text: in any case, and also as parts of longer names, the longest first.
func replaceNames(text string, names map[string]string, replace func(from, to int, value string) string) string {
	const mostParts = 16
	nameless := map[string]bool{}
	return replaceWords(text, func(word string, at int) string {
		if nameless[word] {
			return word
		}
		if strings.Contains(word, ".") && namePatterns().api.MatchString(word) || isInHexAddress(text, at, at+len(word)) {
			return word
		}
		if _, known := names[word]; !known && strings.Contains(word, "-") && namePatterns().cloudID.FindString(word) == word {
			return word // its type is no name
		}
		var b strings.Builder
		parts, done := partPattern().FindAllStringIndex(word, -1), 0
		for first := 0; first < len(parts); first++ {
			for last := min(len(parts), first+mostParts) - 1; last >= first; last-- {
				from, to := parts[first][0], parts[last][1]
				if value, ok := names[strings.ToLower(word[from:to])]; ok {
					b.WriteString(word[done:from] + replace(at+from, at+to, value))
					done, first = to, last
					break
				}
			}
		}
		nameless[word] = done == 0
		return b.String() + word[done:]
	})
}

// isInHexAddress reports whether a word is a group of a MAC or of an IPv6 address.
func isInHexAddress(text string, from, to int) bool {
	const hex, longest = "0123456789abcdefABCDEF", 4
	if to-from > longest || !listing.Only(text[from:to], hex) {
		return false
	}
	from, to = len(strings.TrimRight(text[:from], hex+":")), len(text)-len(strings.TrimLeft(text[to:], hex+":"))
	return strings.Count(text[from:to], ":") > 1
}
