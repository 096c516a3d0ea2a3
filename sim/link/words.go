package link

import (
	"iter"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

// A word is parts joined by dots, dashes and underscores, and a part is a run of letters and digits.

func inPart(c rune) bool { return unicode.IsLetter(c) || c >= '0' && c <= '9' }

var partPattern = lex.Lazily(`[\pL0-9]+`)

func inWord(c rune) bool { return inPart(c) || c == '.' || c == '_' || c == '-' }

func partsIn(text string) iter.Seq[string] {
	return strings.FieldsFuncSeq(text, func(c rune) bool { return !inPart(c) })
}

func wordsIn(text string) iter.Seq[string] {
	return func(yield func(string) bool) {
		for word := range strings.FieldsFuncSeq(text, func(c rune) bool { return !inWord(c) }) {
			if word = strings.Trim(word, "._-"); word != "" && !yield(word) {
				return
			}
		}
	}
}

// partsOf returns the set of a text's parts, in lower case.
func partsOf(text string) map[string]bool {
	parts := map[string]bool{}
	for part := range partsIn(strings.ToLower(text)) {
		parts[part] = true
	}
	return parts
}

// replaceWords passes each word of a text, with its offset, through a function.
func replaceWords(text string, replace func(word string, at int) string) string {
	var b strings.Builder
	done, at := 0, 0
	for word := range wordsIn(text) {
		at += strings.Index(text[at:], word)
		if other := replace(word, at); other != word {
			b.WriteString(text[done:at] + other)
			done = at + len(word)
		}
		at += len(word)
	}
	return b.String() + text[done:]
}

// replaceWhole replaces the last n places where a text has some characters, other than as a piece of a longer word, or all if n < 0.
func replaceWhole(text, old, standIn string, n int) string {
	for end := len(text); n != 0; {
		from := strings.LastIndex(text[:end], old)
		if from < 0 {
			break
		}
		end = from + len(old) - 1
		before, _ := utf8.DecodeLastRuneInString(text[:from])
		if after, _ := utf8.DecodeRuneInString(text[end+1:]); !inWord(before) && !inWord(after) {
			text, end, n = text[:from]+standIn+text[end+1:], from, n-1
		}
	}
	return text
}
