package openings

import (
	"cmp"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/wasm/internal/ui"
)

// A part is some flows that a cell of the drawing stands for.
type part struct {
	sim.Label
	word, tone string
	fate       sim.Fate
	shift      sim.Shift // zero unless it is part of a change
}

// A grid is one host's ports against the places that call it.
type grid struct {
	title string
	// to is the address that all its parts call. If they differ it is empty, and each says its own.
	to      string
	origins []string
	rows    []row
}

// A row is ports that fare alike from every origin. It is for all of the host's addresses, so an empty cell is true of each.
type row struct {
	proto string
	ports []portRange
	cells [][]*part // by origin
	// others says that it has most of the ports, and that the other rows have all the rest.
	others bool
}

type portRange struct{ first, last int }

func portsOf(l sim.Label) (ranges []portRange) {
	for _, text := range l.Ports {
		first, last, _ := strings.Cut(text, "-")
		low, _ := strconv.Atoi(first)
		high, _ := strconv.Atoi(cmp.Or(last, first))
		ranges = append(ranges, portRange{low, high})
	}
	if ranges == nil { // an echo has none
		return []portRange{{}}
	}
	return ranges
}

const inIPv6 = ", IPv6"

// gridsOf lays parts out, with a grid for each callee and family.
func gridsOf(parts []*part) (grids []grid) {
	var titles []string
	byTitle := map[string][]*part{}
	for _, p := range parts {
		title := p.Callee
		if p.IPv6 {
			title += inIPv6
		}
		if byTitle[title] == nil {
			titles = append(titles, title)
		}
		byTitle[title] = append(byTitle[title], p)
	}
	for _, title := range titles {
		grids = append(grids, newGrid(title, byTitle[title]))
	}
	return grids
}

func newGrid(title string, parts []*part) grid {
	g := grid{title: title, to: parts[0].To}
	var protocols []string
	byProtocol := map[string][]*part{}
	for _, p := range parts {
		if !slices.Contains(g.origins, p.Origin) {
			g.origins = append(g.origins, p.Origin)
		}
		if p.To != g.to {
			g.to = ""
		}
		if byProtocol[p.Proto] == nil {
			protocols = append(protocols, p.Proto)
		}
		byProtocol[p.Proto] = append(byProtocol[p.Proto], p)
	}
	for _, proto := range protocols {
		g.addRows(byProtocol[proto])
	}
	// What was opened on purpose comes before what a policy lets in.
	slices.SortStableFunc(g.rows, func(a, b row) int { return cmp.Compare(a.rank(), b.rank()) })
	g.joinLikeOrigins()
	return g
}

// addRows cuts the ports wherever a part's begin or end, and gives a row to the pieces that lie in the same parts.
func (g *grid) addRows(parts []*part) {
	var cuts []int
	ranges := make([][]portRange, len(parts))
	for i, p := range parts {
		ranges[i] = portsOf(p.Label)
		for _, r := range ranges[i] {
			cuts = append(cuts, r.first, r.last+1)
		}
	}
	cuts = slices.Compact(slices.Sorted(slices.Values(cuts)))
	holders := make([][]int, len(cuts))
	for i := range parts {
		for _, r := range ranges[i] {
			for piece, _ := slices.BinarySearch(cuts, r.first); cuts[piece] <= r.last; piece++ {
				holders[piece] = append(holders[piece], i)
			}
		}
	}
	places, listed := map[string]int{}, 0
	for piece, held := range holders {
		if held == nil {
			continue
		}
		key := fmt.Sprint(held)
		if _, known := places[key]; !known {
			r := row{proto: parts[0].Proto, cells: make([][]*part, len(g.origins))}
			for _, i := range held {
				column := slices.Index(g.origins, parts[i].Origin)
				r.cells[column] = append(r.cells[column], parts[i])
			}
			places[key], g.rows = len(g.rows), append(g.rows, r)
		}
		r := &g.rows[places[key]]
		r.ports = append(r.ports, portRange{cuts[piece], cuts[piece+1] - 1})
		listed += cuts[piece+1] - cuts[piece]
	}
	for _, place := range places {
		g.rows[place].others = listed == math.MaxUint16 && g.rows[place].isRest()
	}
}

// joinLikeOrigins gives one column to the origins whose cells all read the same.
func (g *grid) joinLikeOrigins() {
	same := func(a, b *part) bool {
		return a.word == b.word && a.To == b.To && a.fate.Place == b.fate.Place && slices.Equal(a.notes(), b.notes())
	}
	for kept := 0; kept < len(g.origins); kept++ {
		for column := kept + 1; column < len(g.origins); {
			if slices.ContainsFunc(g.rows, func(r row) bool { return !slices.EqualFunc(r.cells[kept], r.cells[column], same) }) {
				column++
				continue
			}
			g.origins[kept] += ", " + g.origins[column]
			g.origins = slices.Delete(g.origins, column, column+1)
			for i := range g.rows {
				g.rows[i].cells = slices.Delete(g.rows[i].cells, column, column+1)
			}
		}
	}
}

// notes say who of its origin a part is about, unless that is all of it, and what they meet.
func (p *part) notes() (notes []string) {
	if p.From != p.Origin && p.From != "anyone" {
		notes = append(notes, "from "+p.From)
	}
	if len(p.SourcePorts) > 0 {
		notes = append(notes, "source port "+strings.Join(p.SourcePorts, ", "))
	}
	switch {
	case p.shift.Effect == sim.FailsOther && p.shift.Before != p.shift.After:
		notes = append(notes, "was "+string(p.shift.Before)+", now "+string(p.shift.After))
	case p.fate.Target != "":
		notes = append(notes, "→ "+p.fate.Target)
	case p.fate.Listener != "" && p.fate.Listener != "yes":
		notes = append(notes, p.fate.Listener)
	}
	return notes
}

func (r row) count() (n int) {
	for _, p := range r.ports {
		n += p.last - p.first + 1
	}
	return n
}

// isRest reports whether the row has most of the ports, and so is what the others leave.
func (r row) isRest() bool { return r.count() > math.MaxUint16/2 }

func (r row) rank() int {
	switch {
	case r.isRest():
		return 2
	case r.proto == "icmp":
		return 1
	}
	return 0
}

// name words the row's ports.
func (r row) name() string {
	const most = 6
	switch {
	case r.proto == "icmp":
		return "ping"
	case r.count() == math.MaxUint16:
		return r.proto + ", any port"
	case r.others:
		return r.proto + ", all other ports"
	}
	return r.proto + " " + r.list(most)
}

// list writes the first of the row's ranges, and counts the ports of the rest.
func (r row) list(most int) string {
	var ports []string
	for _, p := range r.ports[:min(len(r.ports), most)] {
		if ports = append(ports, strconv.Itoa(p.first)); p.last > p.first {
			ports[len(ports)-1] += "–" + strconv.Itoa(p.last)
		}
	}
	list := strings.Join(ports, ", ")
	if rest := (row{ports: r.ports[len(ports):]}).count(); rest > 0 {
		list += " and " + ui.Number(rest) + " more"
	}
	return list
}

// example returns one of a part's flows that lies in the row.
func (r row) example(p *part) sim.Flow {
	flow, _ := sim.ParseFlow(p.Example) // the engine wrote it
	if colon := strings.LastIndexByte(flow.To, ':'); colon >= 0 && r.proto != "icmp" {
		flow.To = flow.To[:colon+1] + strconv.Itoa(r.ports[0].first)
	}
	return flow
}
