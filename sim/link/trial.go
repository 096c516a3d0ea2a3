package link

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/explain/answer"
)

// A trial finds out which words of a diagnosis can be replaced, by reading it again without them.
type trial struct {
	of      Diagnosis
	witness *witness
	kinds   string // its inventory
	misread int
	left    int               // how many more drafts there is time for
	held    map[string]int    // if set, what the model must go on holding
	passed  []*answer.Network // the states of the latest draft that did no harm
}

func (e *Export) newTrial(w *witness) *trial {
	const fewest, most, bytesInAll = 32, 1000, 16 << 20
	left := min(max(bytesInAll/(len(e.text())+1), fewest), most)
	return &trial{of: e.Diagnosis, witness: w, kinds: inventory(e.network), misread: countMisread(e.Diagnosis, e.network), left: left}
}

// countMisread counts the lines that a reader passes over or remarks on, as it does where a keyword was replaced.
func countMisread(d Diagnosis, network *answer.Network) int {
	return len(unreadLines(d.Input, network.UnderstoodLines())) + len(network.Receipt().Diagnostics)
}

// harm returns how much worse the diagnosis reads after a change, and stops counting at enough. It is 0 if all is as it was.
func (t *trial) harm(change func(*Diagnosis), enough int) (harm int) {
	d := t.of.clone()
	change(&d)
	t.left--
	network, err := answer.Read(d.Input)
	if err != nil {
		return math.MaxInt
	}
	if inventory(network) != t.kinds {
		harm++
	}
	if harm < enough {
		harm += max(countMisread(d, network)-t.misread, 0)
	}
	if harm < enough {
		if states := t.witness.agreeing(network, d); states == nil || t.held != nil && !holdsAll(states, t.held) {
			harm++
		} else if harm == 0 {
			t.passed = states
		}
	}
	return harm
}

// harmless returns as many of some replacements as can be made together, which it finds by halving.
// Of one that does harm by itself, rescue may make one that does not.
func harmless[T any](t *trial, all []T, change func([]T) func(*Diagnosis), rescue func(chosen []T, one T) (T, bool)) (chosen []T) {
	var failed []T
	for groups := [][]T{all}; len(all) > 0 && len(groups) > 0 && t.left > 0; groups = groups[1:] {
		group := groups[0]
		if more := slices.Concat(chosen, group); t.harm(change(more), 1) == 0 {
			chosen = more
		} else if half := len(group) / 2; half > 0 {
			groups = append(groups, group[:half], group[half:])
		} else if rescue != nil {
			failed = append(failed, group[0])
		}
	}
	for _, one := range failed {
		if other, ok := rescue(chosen, one); ok {
			chosen = append(chosen, other)
		}
	}
	return chosen
}

// inventory tells what kinds of thing were read, and how many.
func inventory(network *answer.Network) string {
	var all []string
	for _, d := range network.Receipt().Dumps {
		all = append(all, fmt.Sprint(d.Format, d.Partial))
	}
	for _, h := range network.World().Hosts {
		all = append(all, fmt.Sprint(h.Shown, len(h.Interfaces), len(h.Routes), len(h.Tables), len(h.Sockets)))
	}
	slices.Sort(all) // hosts come in the order of their names
	return strings.Join(all, "\n")
}
