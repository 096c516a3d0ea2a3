package iptables

import (
	"cmp"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/names"
	"github.com/whydrop/whydrop/sim/internal/read/dump/slab"
)

// A reader holds what reading a block of any format needs.
type reader struct {
	translator
	block   *dump.Block
	into    *dump.Target
	command invocation
	backend model.Backend
	scratch []word
	warned  map[string]int

	draft     *draft
	pool      []model.Rule // room for the block's rules, which chains take in turn
	chainSlab slab.Slab[model.Chain]
	tables    []string // those read so far
}

func newReader(b *dump.Block, into *dump.Target) reader {
	command := parseInvocation(b.Command)
	return reader{block: b, into: into, command: command, backend: cmp.Or(command.backend, model.IPTables), warned: map[string]int{}}
}

// A draft is a table being read. Its name may not be known until its end.
type draft struct {
	*model.Table
	// declared says that the text lists chains, and not only rules.
	declared bool
	// closed says that the text shows both ends of the table, so that what it leaves out does not exist.
	closed bool
	// gapsMarked says that every place where rules are missing has a gap already, though the block was filtered.
	gapsMarked bool

	current   int         // the place of the chain that got the last rule, or -1
	run       int         // how many of that chain's rules are the pool's last
	unordered bool        // rules do not come chain by chain, as the tools print them
	elision   *model.Rule // since the last rule
}

func (r *reader) open(at model.Span, name string) {
	r.draft = &draft{Table: &model.Table{At: at, Name: name, Family: r.family}, current: -1}
}

func (r *reader) declare(at model.Span, name string, base *model.Base) {
	d := r.draft
	d.declared = true
	if c := d.Chain(name); c != nil {
		c.At, c.Base = at, base
		return
	}
	d.AddChain(r.chainSlab.Keep(model.Chain{At: at, Name: name, Base: base}))
}

// enter makes a chain the one that rules are added to. Any elision since the last rule is put everywhere it could have been.
func (r *reader) enter(name string) *model.Chain {
	d := r.draft
	if d.current >= 0 && d.elision == nil && d.Chains[d.current].Name == name {
		return d.Chains[d.current]
	}
	place, ok := d.current+1, true
	if place == len(d.Chains) || d.Chains[place].Name != name { // the tools print chains in the order declared
		place, ok = d.ChainIndex(name)
	}
	if !ok {
		place = len(d.Chains)
		d.AddChain(r.chainSlab.Keep(model.Chain{Name: name}))
	}
	d.unordered = d.unordered || place < d.current
	if d.elision != nil {
		d.spread(min(place, max(d.current, 0)), max(place, d.current))
	}
	d.current, d.run = place, 0
	return d.Chains[place]
}

// spread puts the pending elision at the end of each chain from first to last.
func (d *draft) spread(first, last int) {
	if d.unordered && last-first > 64 { // keeps the time linear
		d.Chains[last].Rules = appendGap(d.Chains[last].Rules, *d.elision)
		last = first
	}
	for _, c := range d.Chains[first : last+1] {
		c.Rules = appendGap(c.Rules, *d.elision)
	}
	d.elision, d.run = nil, 0
}

func appendGap(rules []model.Rule, gap model.Rule) []model.Rule {
	if len(rules) > 0 && rules[len(rules)-1].IsGap() {
		return rules
	}
	return append(rules, gap)
}

// append adds a rule to the chain last entered.
func (r *reader) append(rule model.Rule) {
	d := r.draft
	c := d.Chains[d.current]
	if len(c.Rules) != d.run || len(r.pool) == cap(r.pool) {
		c.Rules = append(c.Rules, rule)
		return
	}
	r.pool = append(r.pool, rule)
	d.run++
	c.Rules = slices.Clip(r.pool[len(r.pool)-d.run:])
}

// elide notes that lines are missing here.
func (r *reader) elide(at model.Span, text string) {
	r.into.Cut = true
	if r.draft != nil && r.draft.elision == nil {
		r.draft.elision = new(model.GapRule(at, text))
	}
}

// maxRepeats is how often one warning is given in a block: a dump may mask thousands of MAC addresses.
const maxRepeats = 10

// translated returns the rules of the request just parsed, unless parsing failed. Else it reports why, and returns a gap.
func (r *reader) translated(at model.Span, text string, err error) []model.Rule {
	var rules []model.Rule
	if err == nil {
		rules, err = r.translate(at, text)
	}
	if err != nil {
		r.into.Errorf(at, "cannot read this rule: %v", err)
		return []model.Rule{model.GapRule(at, text)}
	}
	r.tellUnknown(at, text, r.into)
	for _, warning := range r.warnings {
		if r.warned[warning]++; r.warned[warning] <= maxRepeats {
			r.into.Warnf(at, "%s", warning)
		}
	}
	return rules
}

// finish completes the draft, if there is one, and gives it to the host.
func (r *reader) finish() {
	d := r.draft
	if d == nil {
		return
	}
	r.draft = nil
	if d.elision != nil && len(d.Chains) > 0 {
		first := max(d.current, 0)
		if d.unordered {
			first, d.unordered = 0, false
		}
		d.spread(first, len(d.Chains)-1)
	}
	if d.Name == "" && len(r.tables) == 0 {
		d.Name = r.command.table
	}
	if d.Name == "" && !d.declared && !d.closed {
		for _, part := range d.byTable(nameHints(r.block)) {
			r.install(part)
		}
		return
	}
	if d.Name == "" {
		hints := nameHints(r.block)
		if slices.Contains(r.tables, "filter") && slices.Contains(r.tables, "raw") {
			hints = []string{"security"} // a loop over the tables, of which two have the same chains
		}
		d.Name = guessTable(d.Table, hints, !r.block.Filtered)
	}
	r.install(d)
}

// byTable sorts bare rules into tables: a grep of a whole save mixes them. A rule that does not tell goes with its neighbours.
func (d *draft) byTable(hints []string) (parts []*draft) {
	usual := guessTable(d.Table, hints, false)
	for _, c := range d.Chains {
		fits := func(table string) bool {
			return table != "" && (hookOf(c.Name) == 0 || slices.Contains(builtins(table), c.Name))
		}
		table := names.OfChain(c.Name).Table
		for i := 0; i < len(c.Rules) && !fits(table); i++ {
			table = tableOfRule(&c.Rules[i])
		}
		for _, otherwise := range []string{usual, "filter", "nat"} {
			if !fits(table) {
				table = otherwise
			}
		}
		for _, rule := range c.Rules {
			if own := tableOfRule(&rule); fits(own) {
				table = own
			}
			i := slices.IndexFunc(parts, func(p *draft) bool { return p.Name == table })
			if i < 0 {
				i = len(parts)
				parts = append(parts, &draft{Table: &model.Table{At: rule.At, Family: d.Family, Name: table}, gapsMarked: d.gapsMarked})
			}
			chain := parts[i].Chain(c.Name)
			if chain == nil {
				chain = parts[i].AddChain(&model.Chain{Name: c.Name})
			}
			chain.Rules = append(chain.Rules, rule)
		}
	}
	return parts
}

func (r *reader) install(d *draft) {
	if !slices.Contains(r.tables, d.Name) {
		r.tables = append(r.tables, d.Name)
	}
	d.Backend = resolveBackend(r.into.Host, r.backend)
	if r.block.Filtered {
		d.Partial, d.closed = true, false
		d.perforate()
	}
	if !d.declared && !d.closed {
		d.Partial = true
	}
	d.hangBuiltins()
	if !d.Partial {
		r.checkCallees(d)
	}
	r.into.Cut = r.into.Cut || d.Partial
	merge(r.into, d)
}

// perforate puts a gap wherever a filter may have taken rules out.
func (d *draft) perforate() {
	const text = "(rules that the filter left out)"
	for _, c := range d.Chains {
		var rules []model.Rule
		at := c.At
		for _, rule := range c.Rules {
			if at = rule.At; !d.gapsMarked && !rule.IsGap() {
				rules = appendGap(rules, model.GapRule(at, text))
			}
			rules = append(rules, rule)
		}
		c.Rules = appendGap(rules, model.GapRule(at, text))
	}
}

// unshownRules stands for all of a chain that the paste lacks. It has no place.
func unshownRules(chain string) model.Rule {
	return model.GapRule(model.Span{}, "(the rules of "+chain+", which the paste does not show)")
}

// hangBuiltins gives the table all its built-in chains. One that the text lacks is empty if the table is closed, else unknown.
func (d *draft) hangBuiltins() {
	whole := d.closed && !d.Partial
	for _, name := range builtins(d.Name) {
		c := d.Chain(name)
		hasOtherHooks := func() bool { return d.Chain("PREROUTING") != nil && d.Chain("OUTPUT") != nil }
		// The nat table had no INPUT chain before Linux 2.6.36.
		isOldNAT := d.Name == "nat" && name == "INPUT" && !d.Partial && hasOtherHooks()
		absent := whole || c == nil && isOldNAT
		if c == nil {
			c = d.AddChain(&model.Chain{Name: name})
			if !absent {
				c.Rules = []model.Rule{unshownRules(name)}
			}
		}
		if c.Base == nil {
			c.Base = &model.Base{}
		}
		if c.Base.Policy == 0 {
			d.Partial = d.Partial || !absent
			if absent || d.Name == "nat" { // iptables refuses DROP in nat
				c.Base.Policy = model.Accept
			}
		}
		hang(c.Base, d.Table, name)
	}
	for _, c := range d.Chains {
		if c.Base != nil && c.Base.Hook == 0 {
			c.Base = nil
		}
	}
}

// checkCallees deals with jumps to chains that the table lacks. They show that a listing is cut short.
func (r *reader) checkCallees(d *draft) {
	reported, last := map[string]bool{}, ""
	for _, c := range d.Chains {
		for i := range c.Rules {
			name := c.Rules[i].Callee()
			if name == "" || name == last {
				continue
			}
			if last = name; d.Chain(name) != nil || reported[name] {
				continue
			}
			reported[name] = true
			r.into.Warnf(c.Rules[i].At, "%s is neither a chain in the paste nor a known target, so each way is tried", show(name))
			d.Partial = d.Partial || !d.closed
		}
	}
}
