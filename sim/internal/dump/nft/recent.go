package nft

import (
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// A recentClause is a clause that was read a short while ago. Generated rule sets say the same things over and over,
// so about half of their clauses need neither parsing nor memory.
type recentClause struct {
	text string
	op   model.Op
}

// recentSlot returns where the clause that comes next would be remembered, by its first bytes.
func (p *parser) recentSlot() *recentClause {
	hash := uint32(0)
	for _, c := range []byte(p.text[p.pos:min(p.pos+11, len(p.text))]) {
		hash = hash*31 + uint32(c)
	}
	return &p.recent[hash%uint32(len(p.recent))]
}

// repeats passes over the next clause if it is the recent one, and nothing more belongs to it.
func (p *parser) repeats(recent *recentClause) bool {
	after, same := strings.CutPrefix(p.rest(), recent.text)
	if !same || recent.op == nil || after != "" && (after[0] != ' ' || !startsClause(after[1:1+span(after[1:], inWord)])) {
		return false
	}
	p.advance(len(recent.text))
	return true
}

// standsAlone reports whether a clause's text means the same in any rule of any table.
func (p *parser) standsAlone(op model.Op) bool {
	switch op := op.(type) {
	case *model.Match:
		f, isField := op.Left.(model.Field)
		return isField && f < model.CTState && f != model.TCPFlags && !p.strict
	case *model.Verdict:
		return p.anonymous == ""
	default:
		return false
	}
}
