package screen

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/wasm/internal/netmap"
	"github.com/whydrop/whydrop/wasm/internal/ui"
)

// The map's measures, in pixels at full size.
const (
	boxWidth, boxHeight = 116, 52
	boxGap              = 88
	boxTop              = 22
	wireY               = boxTop + boxHeight/2
	lane                = 7 // from the wire to the request above it and the reply below
	mapMargin           = 6
	mapHeight           = 112
)

func boxLeft(i int) int { return mapMargin + i*(boxWidth+boxGap) }

// Map draws the hosts that the flow meets, the request above each link and the reply below it.
func (s *Screen) Map() *ui.Node {
	if s.Result == nil || s.Covered {
		return nil
	}
	p := netmap.Draw(s.Result.Map, s.Path.Outcome())
	if len(p.Boxes) == 0 {
		return nil
	}
	width := boxLeft(len(p.Boxes)) - boxGap + mapMargin
	svg := ui.El("svg.map").Attr("viewBox", fmt.Sprintf("0 0 %d %d", width, mapHeight)).Int("width", width).Int("height", mapHeight)
	svg.Add(ui.El("g", ui.Each(p.Wires, wire)...), ui.El("g", ui.Each(p.Hops, func(h netmap.Hop) *ui.Node { return s.hop(p, h) })...))
	for i, b := range p.Boxes {
		svg.Add(s.box(boxLeft(i), b))
	}
	return ui.El("section.map.fades", svg).Label("Map").ID("map").Int("data-boxes", min(len(p.Boxes), 6))
}

func svgText(spec, words string, x, y, room int) *ui.Node {
	if runes := []rune(words); len(runes) > room {
		words = string(runes[:room-1]) + "…"
	}
	return ui.Text(spec, words).Int("x", x).Int("y", y)
}

func svgPath(spec, format string, points ...any) *ui.Node {
	return ui.El(spec).Attr("d", fmt.Sprintf(format, points...))
}

func wire(w netmap.Wire) *ui.Node {
	from, to := boxLeft(w.Left)+boxWidth, boxLeft(w.Right)
	title := ui.Text("title", strings.TrimSpace(fmt.Sprintf("%s to %s %s", w.LeftPort, w.RightPort, w.Tunnel)))
	if w.Right > w.Left+1 {
		// It passes other boxes, so it goes over them.
		return ui.El("g.wire", title,
			svgPath("path.over", "M%d %dV%dH%dV%d", from-20, boxTop, 14, to+20, boxTop).ClassIf(w.Tunnel != "", "tunnel"),
			svgText("text.kind", w.Tunnel, (from+to)/2, 9, 12))
	}
	n := ui.El("g.wire", title,
		svgText("text.port", w.LeftPort, from+5, wireY-lane-9, 13),
		svgText("text.port.end", w.RightPort, to-5, wireY+lane+16, 13))
	if w.Tunnel == "" {
		return n.Add(svgPath("path", "M%d %dH%d", from, wireY, to))
	}
	return n.Add(svgPath("path.pipe", "M%d %dH%d", from, wireY, to), svgText("text.kind", strings.ToUpper(w.Tunnel)+" tunnel", (from+to)/2, boxTop-4, 18))
}

func (s *Screen) hop(p netmap.Picture, h netmap.Hop) *ui.Node {
	side, name := -1, "Request"
	if h.Back {
		side, name = 1, "Reply"
	}
	n := ui.El("g.hop", ui.Text("title", fmt.Sprintf("%s from %s to %s", name, p.Boxes[h.From].Name, p.Boxes[h.To].Name)))
	if direction := h.To - h.From; direction == 1 || direction == -1 {
		middle, y := boxLeft(max(h.From, h.To))-boxGap/2, wireY+side*lane
		reach := direction * (boxGap/2 - 6)
		n.Add(svgPath("path.way", "M%d %dH%d", middle-reach, y, middle+reach), svgPath("path", "M%d %dl%d 3.5l%d 3.5", middle+reach-direction*5, y-3, direction*5, -direction*5))
	} else {
		edge := wireY + side*(boxHeight/2+2)
		from, to := boxLeft(h.From)+boxWidth/2, boxLeft(h.To)+boxWidth/2
		n.Add(svgPath("path.way", "M%d %dv%dH%dV%d", from, edge, side*12, to, edge), svgPath("path", "M%d %dl3.5 %dl3.5 %d", to-3, edge+side*5, -side*5, side*5))
	}
	step := s.Path.Selected()
	crossing := step != nil && step.Kind == sim.StepTransmit && netmap.Back(step.Leg) == h.Back && step.Host == p.Boxes[h.From].Name
	return n.ClassIf(h.Back, "back").ClassIf(crossing, "selected").OnClick(func() { s.SelectStep(h.Step) })
}

// fate returns what became of the flow at a box, if anything did.
func fate(b netmap.Box) (look, string) {
	switch {
	case b.Stop != nil:
		return dropLook, legNames[b.Stop.Leg] + " stops here"
	case b.Delivered:
		return deliveryLook, "Delivered"
	case len(b.Steps) == 0:
		return look{class: "unreached"}, "Not reached"
	default:
		return look{}, ""
	}
}

// caption returns a box's second line, and all that is known of it.
func caption(b netmap.Box) (short, full string) {
	lines := []string{strings.TrimSpace(b.Name + " " + b.Label)}
	for _, port := range b.Ports {
		lines = append(lines, strings.Join(strings.Fields(port.Name+" "+port.Kind+" "+strings.Join(port.Addresses, " ")), " "))
		if len(port.Addresses) > 0 && short == "" {
			short, _, _ = strings.Cut(port.Addresses[0], "/")
		}
	}
	if !b.Dumped {
		lines = append(lines, "no dump")
		if short == "" || short == b.Name {
			short = "no dump"
		}
	}
	return cmp.Or(short, b.Label), strings.Join(lines, "\n")
}

func (s *Screen) box(x int, b netmap.Box) *ui.Node {
	l, words := fate(b)
	short, full := caption(b)
	middle := x + boxWidth/2
	n := ui.El("g.box", ui.Text("title", full),
		ui.El("rect").Int("x", x).Int("y", boxTop).Int("width", boxWidth).Int("height", boxHeight).Int("rx", 9),
		svgText("text.name", b.Name, middle, boxTop+22, 15),
		svgText("text.caption", short, middle, boxTop+39, 17),
		svgText("text.fate", words, middle, boxTop+boxHeight+30, 26),
		ui.If(l.icon != "", ui.El("g.seal", ui.El("circle").Int("cx", 8).Int("cy", 8).Int("r", 11), ui.El("path").Attr("d", string(l.icon))).
			Attr("transform", fmt.Sprintf("translate(%.1f %d) scale(.8)", float64(middle)-6.4, boxTop+boxHeight-3))),
	).Class(l.class).ClassIf(!b.Dumped, "undumped")
	if len(b.Steps) == 0 {
		return n
	}
	here := slices.Contains(b.Steps, s.Path.Step)
	choose := func() { s.SelectStep(b.Next(s.Path.Step)) }
	return n.ClassIf(here, "selected").Attr("role", "button").Int("tabindex", 0).Aria("pressed", here).OnClick(choose).On("keydown", func(e ui.Event) {
		if key := e.Key(); key == "Enter" || key == " " {
			e.Prevent()
			choose()
		}
	})
}
