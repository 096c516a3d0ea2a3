package link

import (
	_ "embed"
	"iter"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/wireguard"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

//go:generate go run keywords_gen.go
//go:embed keywords.txt
var readersWords string

// printedWords are what tools print and no reader looks for. Masking them would do no harm, but would make a dump hard to read.
const printedWords = `jan feb mar apr may jun jul aug sep oct nov dec mon tue wed thu fri sat sun usr sbin bin opt srv var lib yml
	enp ens eno enx wlp wlx wlan vmbr wifi ugh codel htb pfifo mngtmpaddr tso gro gso seg tcn topology detected designated startup response
	elasticity snooping membership ifaddr querier linklocal pvid learned numbered sack wscale generic googleapis geoip country xxx xxxx
	mq fq cake prio tbf sfq ig lts mst slow always`

// printedNumber matches the labels after which tools print a size, a timer or a counter. Trying each would take long and hide nothing.
var printedNumber = lex.Lazily(`^(?:\w*(?:qlen|queuelen|size)|\w+_(?:segs|age|time|timer|interval|max|lft)|designated_\w+|` +
	`(?:bridge|port)_id|(?:vlan_)?protocol|priority|maxmtu|maxelem|bytes|packets|pid|handle|expires|flags|scopeid|ino)$`)

var keywords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for _, list := range [][]string{strings.Fields(readersWords + printedWords), programWords, labelWords} {
		for _, word := range list {
			words[word] = true
		}
	}
	return words
})

// madeByTools matches what looks like words and is none: WireGuard's keys, and the hashes in the names of kube-proxy's and Calico's chains.
var madeByTools = sync.OnceValue(func() *regexp.Regexp {
	return regexp.MustCompile(wireguard.Key().String() + `|-[A-Z2-7]{16}\b|\bcali[:-](?:\w+-_)?[\w-]{16,}|\bKUBE-[A-Z]+-[A-Z2-7]+\b`)
})

// flagCluster matches short options that are run together. Anything longer, or with other digits, has a value glued to it.
var flagCluster = lex.Lazily(`^-[46]?[A-Za-z]{1,8}$`)

var letterRun = lex.Lazily(`\pL+`)

// isKeyword reports whether a part of a word is made of nothing but keywords, hexadecimal numbers and abbreviations.
// Two letters are an abbreviation among digits, as in 3ms or enp0s3f1np0, and a word at the start.
func isKeyword(part string) bool {
	const longestAbbreviation, hexLetters = 2, "abcdef"
	for _, run := range letterRun().FindAllString(strings.ToLower(part), -1) {
		isShort := len(run) == 1 || len(run) == longestAbbreviation && !strings.EqualFold(run, strings.TrimRight(part, "0123456789"))
		isHex := listing.Only(strings.TrimPrefix(run, "x"), hexLetters)
		isStemOfHash := keywords()[strings.TrimRight(run, hexLetters)] && tellsKind(part)
		if !isPlainKeyword(run) && !isShort && !isHex && !isStemOfHash {
			return false
		}
	}
	return true
}

// isCode reports whether a word has enough beside its keywords to be a PIN or a key.
func isCode(word string) bool {
	const shortest = 4
	if len(word) < shortest {
		return false
	}
	rest := letterRun().ReplaceAllStringFunc(word, func(run string) string {
		if len(run) > 1 && isPlainKeyword(run) {
			return ""
		}
		return run
	})
	return len(strings.Join(slices.Collect(partsIn(rest)), "")) >= shortest
}

// isPlainKeyword reports whether a word is one keyword, or several joined.
func isPlainKeyword(word string) bool {
	for part := range partsIn(strings.ToLower(word)) {
		isPlural := len(part) > len("xxs") && keywords()[strings.TrimSuffix(part, "s")]
		if !keywords()[part] && !isPlural && !commonWords()[part] {
			return false
		}
	}
	return true
}

// wordsOutsideFreeText yields the words of a text that a person may have chosen, other than in comments, which have a mask of their own.
func wordsOutsideFreeText(text string) iter.Seq[string] {
	text = withoutFreeText(text)
	return func(yield func(string) bool) {
		seen := map[string]bool{}
		for field := range strings.FieldsSeq(text) {
			if seen[field] {
				continue
			}
			seen[field] = true
			for word := range strings.FieldsFuncSeq(madeByTools().ReplaceAllString(field, " "), func(c rune) bool { return !inWord(c) }) {
				isCluster := strings.HasPrefix(word, "-") && flagCluster().MatchString(word)
				if !isCluster && !yield(strings.Trim(word, "._-")) {
					return
				}
			}
		}
	}
}

// withUnknownWords adds to some names each word of a text that means nothing to whydrop, since it must then be someone's name.
// So a name is found wherever it stands, even in a match that is not simulated.
func withUnknownWords(known []name, text string) []name {
	seen := map[string]bool{}
	for _, n := range known {
		seen[strings.ToLower(n.text)] = true
	}
	for word := range wordsOutsideFreeText(text) {
		if seen[strings.ToLower(word)] {
			continue
		}
		for i, part := range slices.Collect(partsIn(word)) {
			if lower := strings.ToLower(part); !seen[lower] && !isKeyword(part) && (i == 0 || !isGenerated(part)) {
				known, seen[lower] = append(known, name{kind: "name", text: part, loose: true, stays: tellsKind(part)}), true
			}
		}
		seen[strings.ToLower(word)] = true
	}
	return known
}

// tellsKind reports whether a word, as an interface's name, would tell what kind of interface that is.
func tellsKind(word string) bool { return ifname.Of(word) != ifname.Meaning{} }
