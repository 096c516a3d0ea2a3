package iptables

import (
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
)

// Checks returns the format of the answer that a rule is not there.
func Checks() []dump.Format {
	return []dump.Format{{Name: "iptables -C", Prints: prints('C'), Extent: checkExtent, Read: readCheck, OutdatedBy: changes}}
}

const badRule = "iptables: Bad rule"

func checkExtent(b *dump.Block) int {
	if len(b.Lines) == 0 || !strings.Contains(b.Lines[0].Text, badRule[len("ip"):]) || !prints('C')(b.Command) {
		return 0
	}
	return 1
}

func readCheck(b *dump.Block, into *dump.Target) {
	if checkExtent(b) == 0 {
		return
	}
	var t translator
	text := strings.Join(b.Command, " ")
	t.typed, t.family = true, parseInvocation(b.Command).family
	err := t.parse(locate(b.Command, text)[1:])
	t.tellUnknown(b.CommandAt, text, into)
	if err != nil || b.Outdated {
		return
	}
	if rules, err := t.translate(b.At(b.Lines[0]), text); err == nil && len(rules) > 0 {
		absent := model.AbsentRule{Rule: rules[0], Family: t.family, Hook: hookOf(t.chain)}
		into.Host.Absent = append(slices.Clip(into.Host.Absent), absent)
		into.Keep(dump.Line{Text: badRule, Number: b.Lines[0].Number})
	}
}
