package openings

import (
	"cmp"
	"slices"
	"strings"

	"github.com/maxence-charriere/go-app/v9/pkg/app"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/wasm/internal/screen"
	"github.com/whydrop/whydrop/wasm/internal/ui"
	"github.com/whydrop/whydrop/wasm/internal/work"
)

// How much is drawn before the user asks for the rest, and the most that is drawn at all.
const (
	firstGrids, firstRows, firstParts = 6, 20, 3
	firstSurprises, firstQuestions    = 10, 3
	mostShown                         = 500
	widestMatrix                      = 60
)

// shorten returns the items of a list to draw, and a button for the rest. One that holds the chosen part is always drawn.
func shorten[T any](v *View, name string, items []T, first int, holdsChosen func(T) bool) ([]T, *ui.Node) {
	if v.unrolled[name] {
		first = mostShown
	}
	if len(items) <= first+1 {
		return items, nil
	}
	shown := items[:first:first]
	if holdsChosen != nil && v.screen.Work().HasFlow() {
		if i := slices.IndexFunc(items, holdsChosen); i >= first {
			shown = append(shown, items[i])
		}
	}
	more := ui.Number(len(items)-len(shown)) + " more"
	if v.unrolled[name] {
		return shown, screen.Hint(more + " are left out here; `whydrop reach` lists all.")
	}
	return shown, ui.Button("link", more, func() { v.unrolled[name] = true })
}

// chosenIn returns the part of a row that is chosen, or nil.
func (v *View) chosenIn(r row) *part {
	for _, parts := range r.cells {
		for _, p := range parts {
			if v.isChosen(r.example(p)) {
				return p
			}
		}
	}
	return nil
}

func (v *View) holdsChosen(r row) bool { return v.chosenIn(r) != nil }

// grids draws each host's ports against its callers. Blank is the word for a cell with no part.
func (v *View) grids(s *survey, blank string) *ui.Node {
	grids, more := shorten(v, "grids", s.grids, firstGrids, func(g grid) bool { return slices.ContainsFunc(g.rows, v.holdsChosen) })
	return ui.El("div", ui.Each(grids, func(g grid) *ui.Node { return v.grid(g, blank) })...).Add(more)
}

func (v *View) grid(g grid, blank string) *ui.Node {
	head := ui.El("tr", ui.Text("th.axes", "from").Attr("scope", "col"))
	for _, origin := range g.origins {
		head.Add(ui.Text("th", origin).Attr("scope", "col"))
	}
	title := "To " + g.title
	if strings.ContainsAny(g.to, ".:") && !strings.Contains(title, g.to) {
		title = strings.TrimSuffix(title, inIPv6) + " at " + g.to
	}
	rows, more := shorten(v, g.title, g.rows, firstRows, v.holdsChosen)
	body := ui.El("tbody")
	for _, r := range rows {
		line := ui.El("tr", ui.Text("th", r.name()).Attr("scope", "row"))
		chosen := v.chosenIn(r)
		for column, parts := range r.cells {
			parts, more := shorten(v, g.title+r.name()+g.origins[column], parts, firstParts, func(p *part) bool { return p == chosen })
			cell := ui.El("td", ui.If(len(parts) == 0, ui.Text("span.blank", blank)))
			for _, p := range parts {
				cell.Add(v.cell(g, r, p))
			}
			line.Add(cell.Add(more))
		}
		var detail *ui.Node
		if chosen != nil {
			detail = v.chosenRow(len(g.origins), v.detail(r, chosen)...)
		}
		body.Add(line.Attr("data-ports", r.name()), detail)
	}
	return screen.Section(title, sideways(title, ui.El("table.ports", ui.El("thead", head), body)), more).Class("callee")
}

// sideways lets a wide table scroll, by the keyboard too.
func sideways(name string, table *ui.Node) *ui.Node {
	return ui.El("div.sideways", table).Int("tabindex", 0).Attr("role", "group").Label(name)
}

var icons = map[string]ui.Icon{
	"delivery": ui.IconTick, "drop": ui.IconCross, "doubt": ui.IconQuery, "rewrite": ui.IconRewrite, "": ui.IconDot,
}

func (v *View) cell(g grid, r row, p *part) *ui.Node {
	flow := r.example(p)
	return ui.El("button.part", ui.El("span.badge", icons[p.tone].View(), ui.Plain(p.word)), ui.If(g.to == "", ui.Text("small", "at "+p.To))).
		Add(ui.Each(p.notes(), func(note string) *ui.Node { return ui.Text("small", note) })...).
		Class(p.tone).Attr("type", "button").Aria("pressed", v.isChosen(flow)).OnClick(func() { v.choose(flow) })
}

// chosenRow goes under the row of the chosen part, and ends with the trace of one of its flows.
func (v *View) chosenRow(columns int, detail ...*ui.Node) *ui.Node {
	return ui.El("tr", ui.El("td", ui.El("div.stack.chosen-part", detail...).Add(v.trace())).Int("colspan", columns+1)).After(v.reveal)
}

// reveal scrolls to a new choice, a link's too, once its trace is drawn. The part itself stays in sight.
func (v *View) reveal(chosenRow app.Value) {
	w := v.screen.Work()
	if w.View == work.ViewTrace || v.screen.Stale || v.revealed == w.Query.Flow {
		return
	}
	v.revealed = w.Query.Flow
	nearest := map[string]any{"block": "nearest", "inline": "nearest"}
	chosenRow.Call("querySelector", ".chosen-part").Call("scrollIntoView", nearest)
	chosenRow.Get("previousElementSibling").Call("querySelector", `[aria-pressed="true"]`).Call("scrollIntoView", nearest)
}

// detail says what a part's flows in a row meet.
func (v *View) detail(r row, p *part) []*ui.Node {
	const mostRanges = 100
	sentence := "Ping from " + p.Who
	if r.proto != "icmp" {
		sentence = strings.ToUpper(r.proto) + " " + r.list(mostRanges) + " from " + p.Who
	}
	if p.fate.Target != "" {
		sentence += " goes to " + p.fate.Target
	}
	if server := p.fate.Server; server != "" && p.fate.Target != "" && !strings.Contains(p.fate.Target, server) {
		sentence += " (" + server + ")"
	}
	switch sentence += "."; p.fate.Listener {
	case "":
	case "yes":
		sentence += " Something listens there."
	default:
		sentence += " " + p.fate.Listener + " listens there."
	}
	lines := []*ui.Node{v.screen.Quote(p.fate.Quote, p.tone)}
	if p.shift.Effect != "" {
		state := func(when string, verdict sim.Verdict) *ui.Node {
			return ui.El("p.tags", ui.Text("span.hint", when), screen.Badge(verdict))
		}
		lines = []*ui.Node{state("Before", p.shift.Before), v.screen.Quote(p.shift.Was.Quote, ""), state("After", p.shift.After), lines[0]}
	}
	return append([]*ui.Node{ui.Text("p", sentence)}, lines...)
}

// trace draws the path of the chosen flow, unless the screen shows it already.
func (v *View) trace() *ui.Node {
	s := v.screen
	if s.Work().View == work.ViewTrace || s.Result == nil || s.Stale {
		return nil
	}
	flow := s.Work().Query.Flow
	return ui.El("div.stack.example",
		ui.El("p.tags", ui.Text("span.hint", "For example"), ui.Text("code", screen.FlowName(flow)), screen.Badge(s.Result.Verdict)),
		s.StepList(),
		ui.Button("small", "Why, and how to change it", func() { s.TraceFlow(flow) }).ID("whole-trace"))
}

// matrix draws who may talk to whom.
func (v *View) matrix(m *sim.Matrix) *ui.Node {
	if m == nil {
		return nil
	}
	const title = "Who may talk to whom"
	names := m.Names[:min(len(m.Names), widestMatrix)]
	head := ui.El("tr", ui.Text("th.axes", "from ↓ to →").Attr("scope", "col"))
	body := ui.El("tbody")
	shared := sharedPath(names)
	for i, name := range names {
		head.Add(heading(name[len(shared):]).Attr("scope", "col"))
		line := ui.El("tr", heading(name[len(shared):]).Attr("scope", "row"))
		var detail *ui.Node
		for j, c := range m.Cells[i][:len(names)] {
			flow, err := sim.ParseFlow(c.Example)
			if c.Verdict == "" || err != nil {
				line.Add(ui.El("td", ui.If(c.Verdict != "", ui.Text("span.blank", "closed"))))
				continue
			}
			tone, word := "drop", "closed"
			if c.Verdict != sim.Blocked {
				tone, word = map[sim.Verdict]string{sim.Connected: "delivery", sim.Depends: "doubt"}[c.Verdict], c.Open
			}
			sentence := name + " to " + names[j] + ": " + cellWords(c)
			if v.isChosen(flow) {
				detail = v.chosenRow(len(names), ui.Text("p", sentence+"."))
			}
			line.Add(ui.El("td", ui.El("button.part", ui.El("span.badge", icons[tone].View(), ui.Text("span.word", word))).Class(tone).
				Attr("type", "button").Attr("title", sentence).Label(sentence).
				Aria("pressed", v.isChosen(flow)).OnClick(func() { v.choose(flow) })))
		}
		body.Add(line, detail)
	}
	const roomForWords = 5
	dense := len(names) > roomForWords
	return screen.Section(title, ui.If(dense, screen.Hint("A tick means that some port is open. Select it to see which.")),
		sideways(title, ui.El("table.ports.matrix", ui.El("thead", head), body).ClassIf(dense, "dense")),
		ui.If(len(names) < len(m.Names),
			screen.Hint(ui.Number(len(m.Names)-len(names))+" more are left out here; `whydrop reach` lists all.")))
}

// heading gives a workload's namespace a line of its own, so that long names wrap alike.
func heading(name string) *ui.Node {
	cut := strings.LastIndexByte(name, '/') + 1
	return ui.El("th", ui.El("span.workload", ui.Optional("span", name[:cut]), ui.Plain(name[cut:])))
}

func cellWords(c sim.Cell) string {
	ports := c.Open
	if ports == "all" {
		ports = "all ports"
	}
	return cmp.Or(map[sim.Verdict]string{sim.Connected: "open on " + ports, sim.Depends: "perhaps open on " + ports}[c.Verdict], "closed")
}

// sharedPath returns what all names begin with, such as "pod/shop/". A phone has no room to repeat it.
func sharedPath(names []string) string {
	shared := names[0][:strings.LastIndexByte(names[0], '/')+1]
	for _, name := range names {
		for !strings.HasPrefix(name, shared) {
			shared = shared[:strings.LastIndexByte(shared[:len(shared)-1], '/')+1]
		}
	}
	return shared
}
