package report

import (
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
)

// mostRows is how many rows of one table are shown unless all are asked for.
const mostRows = 30

// Reach renders what is open.
func Reach(r *sim.Reach, o Options) string {
	p := newPage(o)
	p.headline(sim.ToneDelivery, "OPEN", r.Summary)
	list(p, "surprises", r.Surprises, 10, func(s sim.Surprise) {
		p.item(placed(s.Text, s.Place))
		p.aside("for example: " + s.Example)
	})
	openings := slices.DeleteFunc(slices.Clone(r.Openings), func(row sim.Opening) bool {
		return row.Verdict == sim.Refused && isWide(row.Label) && !o.Verbose
	})
	for _, t := range tables(openings, func(item sim.Opening) (sim.Label, row) { return item.Label, p.opening(item) }) {
		p.flowTable(t.title(), withEverything(t.rows))
	}
	p.matrix(r.Matrix)
	p.coverage(r.Coverage)
	return p.String()
}

// withEverything makes one row of the three that say the same of all TCP, all UDP and ping.
func withEverything(rows []row) []row {
	for i := 0; i < len(rows); i++ {
		at, isAll := strings.CutPrefix(rows[i].cells[0], "all of tcp")
		like := func(service string) func(row) bool {
			rest := rows[i].cells[1:]
			return func(r row) bool { return r.cells[0] == service+at && slices.Equal(r.cells[1:], rest) }
		}
		udp, ping := like("all of udp"), like("ping")
		if isAll && slices.ContainsFunc(rows, udp) && slices.ContainsFunc(rows, ping) {
			rows[i].cells[0] = "everything" + at
			rows = slices.DeleteFunc(rows, func(r row) bool { return udp(r) || ping(r) })
		}
	}
	return rows
}

// isWide reports whether a row is about a great many ports, as those are where a policy accepts and nothing listens.
func isWide(l sim.Label) bool {
	return len(l.Ports) > 0 && strings.HasSuffix(l.Ports[len(l.Ports)-1], "-65535") && len(l.SourcePorts) == 0
}

func (p page) opening(o sim.Opening) row {
	state, tone := "open", sim.ToneDelivery
	switch {
	case o.Verdict == sim.Depends:
		state, tone = "depends", sim.ToneDoubt
	case o.Verdict == sim.Refused:
		state, tone = "allowed, nothing listens", ""
	case o.Listener == "yes":
		state = "open, listening"
	case o.Listener != "":
		state = "open, " + o.Listener + " listens"
	}
	return row{cells: []string{o.Service, state, p.senders(o.Label), destination(o.Fate), p.line(o.Quote)}, tone: tone}
}

func (p page) senders(l sim.Label) string {
	from := "from " + l.From
	if l.From == l.Origin {
		from = ""
	}
	return join(" ", from, around("with source port ", strings.Join(l.SourcePorts, ","), ""))
}

func destination(f sim.Fate) string {
	if f.Target == "" {
		return ""
	}
	if f.Server == "" || strings.Contains(f.Target, strings.Replace(f.Server, "pod ", "pod/", 1)) {
		return "-> " + f.Target
	}
	return "-> " + f.Target + " (" + f.Server + ")"
}

// line gives the place of a quote, and as much of its text as a row has room for.
func (p page) line(q sim.Quote) string {
	const room = 72
	text := []rune(strings.Join(strings.Fields(q.Text), " "))
	if len(text) > room && !p.verbose {
		text = append(text[:room-3], []rune("...")...)
	}
	return join("  ", where(q.Place), string(text))
}

// A flowTable is the rows that some origins have in common at one callee.
type flowTable struct {
	callee  string
	origins []string
	rows    []row
}

func (t flowTable) title() string { return t.callee + ", from " + strings.Join(t.origins, ", ") }

// tables groups rows by callee, family and origin, and joins the origins that have the same ones.
func tables[T any](items []T, write func(T) (sim.Label, row)) (joined []flowTable) {
	var all []flowTable
	var addresses [][]string
	for _, item := range items {
		l, r := write(item)
		if l.IPv6 {
			l.Callee += " (IPv6)"
		}
		if n := len(all); n == 0 || all[n-1].callee != l.Callee || all[n-1].origins[0] != l.Origin {
			all, addresses = append(all, flowTable{callee: l.Callee, origins: []string{l.Origin}}), append(addresses, nil)
		}
		last := len(all) - 1
		all[last].rows, addresses[last] = append(all[last].rows, r), append(addresses[last], l.To)
	}
	for i, t := range all {
		t.showAddresses(addresses[i])
		same := slices.IndexFunc(joined, func(old flowTable) bool {
			return old.callee == t.callee && slices.EqualFunc(old.rows, t.rows, func(a, b row) bool {
				return slices.Equal(a.cells, b.cells)
			})
		})
		if same >= 0 {
			joined[same].origins = append(joined[same].origins, t.origins...)
		} else {
			joined = append(joined, t)
		}
	}
	return joined
}

// showAddresses puts the address that is called in the title if it is the same in all rows, and else in each.
func (t *flowTable) showAddresses(addresses []string) {
	if slices.ContainsFunc(addresses, func(to string) bool { return to != addresses[0] }) {
		for i := range t.rows {
			t.rows[i].cells[0] += " at " + addresses[i]
		}
	} else if to := addresses[0]; !strings.Contains(t.callee, to) && to != "its address" && to != "any address" {
		t.callee += " at " + to
	}
}

func (p page) flowTable(title string, rows []row) {
	p.section(title)
	if len(rows) <= mostRows || p.verbose {
		p.table(rows)
		return
	}
	p.table(rows[:mostRows])
	p.paragraph("and " + count(len(rows)-mostRows, "more row") + "; --verbose shows all")
}

// widestMatrix is the most workloads that are drawn as a grid. Those of a larger matrix are listed.
const widestMatrix = 6

func (p page) matrix(m *sim.Matrix) {
	if m == nil {
		return
	}
	word := func(c sim.Cell) string {
		return map[sim.Verdict]string{sim.Connected: c.Open, sim.Depends: c.Open + "?", sim.Blocked: "-"}[c.Verdict]
	}
	var rows []row
	if len(m.Names) <= widestMatrix {
		rows = []row{{cells: append([]string{"from \\ to"}, m.Names...)}}
	}
	for i, from := range m.Names {
		cells := []string{from}
		for j, c := range m.Cells[i] {
			if cells = append(cells, word(c)); len(m.Names) > widestMatrix && c.Open != "" {
				rows = append(rows, row{cells: []string{from, "-> " + m.Names[j], word(c)}})
			}
		}
		if len(m.Names) <= widestMatrix {
			rows = append(rows, row{cells: cells})
		}
	}
	if len(rows) > 0 {
		p.flowTable("who may talk to whom (? depends on a missing fact)", rows)
	}
}

// Differences renders what a change opens and closes.
func Differences(d *sim.Diff, o Options) string {
	p := newPage(o)
	for _, warning := range d.Lockouts {
		p.headline(sim.ToneDrop, "LOCK-OUT", warning)
	}
	switch {
	case len(d.Differences) > 0:
		p.headline(sim.ToneDoubt, "CHANGED", d.Summary)
	case d.Incomplete:
		p.headline(sim.ToneDoubt, "UNDECIDED", d.Summary)
	default:
		p.headline(sim.ToneDelivery, "SAME", d.Summary)
	}
	titles := map[sim.Effect]string{
		sim.Opens: "opens", sim.Closes: "closes", sim.Redirects: "goes elsewhere", sim.MayChange: "may change",
		sim.FailsOther: "fails otherwise",
	}
	for rest := d.Differences; len(rest) > 0; {
		effect, n := rest[0].Effect, 1
		for n < len(rest) && rest[n].Effect == effect {
			n++
		}
		for _, t := range tables(rest[:n], func(item sim.Difference) (sim.Label, row) { return item.Label, p.difference(item) }) {
			p.differences(titles[effect]+": "+t.title(), withEverything(t.rows))
		}
		rest = rest[n:]
	}
	p.coverage(d.Coverage)
	return p.String()
}

// difference returns a row: the ports, the senders, and what they met before and after.
func (p page) difference(d sim.Difference) row {
	state := func(v sim.Verdict, f sim.Fate) string {
		why := p.line(f.Quote)
		if f.Reason != "rule" && f.Reason != "policy" {
			why = join("  ", around("(", f.Reason, ")"), why)
		}
		return join("  ", join(" ", string(v), destination(f), around("as ", f.Source, "")), why)
	}
	return row{cells: []string{d.Service, p.senders(d.Label), state(d.Before, d.Was), state(d.After, d.Now)}}
}

func (p page) differences(title string, rows []row) {
	p.section(title)
	var lines []row
	for i, r := range rows {
		if i == mostRows && !p.verbose {
			lines = append(lines, row{cells: []string{"and " + count(len(rows)-i, "more row") + "; --verbose shows all"}})
			break
		}
		lines = append(lines, row{cells: []string{join(" ", r.cells[0], r.cells[1])}},
			row{cells: []string{"  was  " + r.cells[2]}, faint: true}, row{cells: []string{"  now  " + r.cells[3]}})
	}
	p.table(lines)
}

func (p page) coverage(c sim.Coverage) {
	list(p, "incomplete: a bound was reached, and these flows have no answer", c.Unfinished, 5, func(f sim.Flows) {
		few := func(list []string) string {
			if len(list) > 3 {
				return strings.Join(list[:3], ",") + ",..."
			}
			return strings.Join(list, ",")
		}
		p.item(join(" ", f.Proto, few(f.From), "->", few(f.To), around("port ", few(f.Ports), "")))
	})
	list(p, "it depends on", c.Questions, 5, p.question)
	list(p, "left out", c.Omits, 10, p.item)
	list(p, "assumed", c.Assumptions, 6, p.assumption)
	serious := slices.DeleteFunc(slices.Clone(c.Diagnostics), func(d sim.Diagnostic) bool {
		return d.Severity == sim.SeverityNote && !p.verbose
	})
	list(p, "about the input", serious, 5, p.diagnostic)
}
