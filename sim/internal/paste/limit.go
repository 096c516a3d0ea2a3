package paste

import (
	"fmt"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/shell"
)

// The limits on commands that take time in proportion to the rules already there, and so would make reading quadratic.
const (
	maxReorderings    = 10_000 // insertions, deletions and anything else that does not append
	maxManagerChanges = 500    // firewall-cmd and ufw, which write their rules anew
)

// checkCommands refuses a paste with more of those commands than the limits allow, before any is applied.
func checkCommands(pieces []*piece) error {
	reorderings, managerChanges := 0, 0
	for _, p := range pieces {
		if p.change == nil || len(p.change.words) == 0 {
			continue
		}
		limit, what := 0, ""
		switch words := p.change.words; {
		case shell.Program(words[0]) == "firewall-cmd" || shell.Program(words[0]) == "ufw":
			if managerChanges++; managerChanges > maxManagerChanges {
				limit, what = maxManagerChanges, "firewall-cmd and ufw commands"
			}
		case !appends(words):
			if reorderings++; reorderings > maxReorderings {
				limit, what = maxReorderings, "commands that do not just append a rule or a set's member"
			}
		}
		if limit > 0 {
			return &Error{File: p.at.Source.Name, Line: int(p.at.Line), Message: fmt.Sprintf("the text has more than the limit of %d %s; paste the rules that they made instead", limit, what)}
		}
	}
	return nil
}

func appends(words []string) bool {
	switch shell.Program(words[0]) {
	case "ipset":
		return slices.Contains(words, "add") || slices.Contains(words, "-A")
	case "nft":
		return len(words) > 2 && words[1] == "add" && (words[2] == "rule" || words[2] == "element")
	default:
		return slices.Contains(words, "-A") || slices.Contains(words, "--append")
	}
}
