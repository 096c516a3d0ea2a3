package complete

import (
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
)

// CalledRanges returns the addresses at which a host's rules may treat a call otherwise than at any other, if the host had them.
// NAT's rules are left out: what they take need not be the host's own.
func (n *Network) CalledRanges(h *model.Host, f model.Family) []model.Range {
	return n.cluesOf(h, f).called()
}

// A calledFinder gathers the CalledRanges of one base chain.
type calledFinder struct {
	isSource bool // the host's address is, at the chain's hook
	passes   bool // then only the connection has it, if NAT has changed the packet
	host     *model.Host
	table    *model.Table
	family   model.Family
	seen     map[*model.Chain]bool
	ranges   []model.Range
}

func findCalled(h *model.Host, f model.Family) (all []model.Range) {
	for _, t := range h.Tables {
		for _, c := range t.Chains {
			ofFamily := t.Family == f || t.Family != model.IPv4 && t.Family != model.IPv6
			if ofFamily && c.Base != nil && c.Base.Type != model.NATChain {
				leaves := c.Base.Hook == model.Output || c.Base.Hook == model.Postrouting || c.Base.Hook == model.Egress
				finder := calledFinder{
					isSource: leaves, passes: c.Base.Hook == model.Forward, host: h, table: t, family: f, seen: map[*model.Chain]bool{},
				}
				finder.walk(c)
				all = append(all, finder.ranges...)
			}
		}
	}
	return all
}

func (cf *calledFinder) walk(c *model.Chain) {
	if c == nil || cf.seen[c] {
		return
	}
	cf.seen[c] = true
	for i := range c.Rules {
		for _, clause := range c.Rules[i].Clauses {
			cf.test(clause.Op)
		}
		summary.Callees(cf.table, &c.Rules[i], func(name string) { cf.walk(cf.table.Chain(name)) })
	}
}

func (cf *calledFinder) test(op model.Op) {
	switch op := op.(type) {
	case *model.Match:
		cf.compare(op.Left, op.Range)
	case *model.Lookup:
		cf.lookUp(op.Key, cf.table.Set(op.Set))
	case *model.VerdictMap:
		cf.lookUp(op.Key, cf.table.Set(op.Map))
	case *model.Assign:
		cf.compute(op.Value)
	case *model.AnyOf:
		for _, test := range op.Tests {
			cf.test(test)
		}
	case *model.IPSetMatch:
		cf.matchSet(op, cf.host.IPSets[op.Name])
	}
}

func (cf *calledFinder) isOwn(x model.Expr) bool {
	f, _ := x.(model.Field)
	switch f {
	case model.IPSrc, model.IP6Src, model.IPDst, model.IP6Dst:
		return f.AddressFamily() == cf.family && !cf.passes && cf.isSource == (f == model.IPSrc || f == model.IP6Src)
	case model.CTOrigDst4, model.CTOrigDst6, model.CTReplySrc4, model.CTReplySrc6:
		return f.AddressFamily() == cf.family
	}
	return false
}

func (cf *calledFinder) compare(x model.Expr, r model.Range) {
	if isBroadcast := cf.family == model.IPv4 && r.Single() && r.Min.Lo&0xff == 0xff; !cf.isOwn(x) {
		cf.compute(x)
	} else if !isBroadcast {
		cf.ranges = append(cf.ranges, r)
	}
}

// compute takes every address if an expression makes another value of it.
func (cf *calledFinder) compute(x model.Expr) {
	switch x := x.(type) {
	case model.Field:
		if cf.isOwn(x) {
			cf.ranges = append(cf.ranges, model.PrefixRange(model.Everywhere(cf.family)))
		}
	case *model.Binary:
		cf.compute(x.Left)
		cf.compute(x.Right)
	case *model.MapLookup:
		cf.lookUp(x.Key, cf.table.Set(x.Map))
	}
}

func (cf *calledFinder) lookUp(key model.Expr, set *model.Set) {
	parts, isConcat := key.(model.Concat)
	if !isConcat {
		parts = model.Concat{key}
	}
	for i, part := range parts {
		if cf.isOwn(part) {
			cf.addMembers(set, i)
		} else {
			cf.compute(part)
		}
	}
}

func (cf *calledFinder) matchSet(op *model.IPSetMatch, set *model.Set) {
	if set == nil || cf.passes {
		return
	}
	for _, name := range set.Members { // a list holds no other list
		if member := cf.host.IPSets[name]; member != nil && member.Members == nil {
			cf.matchSet(op, member)
		}
	}
	for i, dimension := range set.Dimensions[:min(len(set.Dimensions), len(op.Source))] {
		if dimension == model.DimAddr && op.Source[i] == cf.isSource {
			cf.addMembers(set, i)
		}
	}
}

func (cf *calledFinder) addMembers(set *model.Set, dimension int) {
	for i := 0; set != nil && i < len(set.Elements); i++ {
		if key := set.Elements[i].Key; dimension < len(key) {
			cf.ranges = append(cf.ranges, key[dimension])
		}
	}
}
