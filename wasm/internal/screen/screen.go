// Package screen draws a session: the flow fields, the verdict, the map, and the panes under them.
//
// It is the seam for any page that shows a trace. Such a page implements shell.Page, is listed in wasm/main.go, and does this:
//
//	s := screen.New(session.New(client))    // client is the worker's, shared by all pages
//	s.Open(work.FromBundle(bundle))         // s.Edit(s.Work().With...) changes it, s.Try(edit, done) runs a typed command
//	s.Covered, s.FixedFlow = true, true     // see Options and session.Session
//	ui.El("div.mine", task, s.View())       // in its View; and it passes events on to s.Handle
//
// The screen fills the box that it is put in, and has two columns or one according to that box's width.
// The parts (FlowBar, Verdict, Map, StepList, PacketCard) may also be placed on their own.
// What the user has selected is s.Dumps.Line and s.Path.Selected(); s.Result and s.Flows hold the verdicts, unless s.Stale.
// For other work in the worker, add a field to engine.Request and call s.Client().Ask.
// A stylesheet in site/styles is picked up by its name. Nothing needs to ask for a redraw: see package ui.
package screen

import (
	"cmp"
	"strconv"

	"github.com/maxence-charriere/go-app/v9/pkg/app"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/wasm/internal/browser"
	"github.com/whydrop/whydrop/wasm/internal/session"
	"github.com/whydrop/whydrop/wasm/internal/ui"
	"github.com/whydrop/whydrop/wasm/internal/work"
)

// Options say what a screen shows and allows. They may be changed at any time.
type Options struct {
	// NoFixes hides the suggested fixes.
	NoFixes bool
	// FixedFlow shows the flow as text, and ReadOnly takes away line edits, commands and the corrections to hosts.
	FixedFlow, ReadOnly bool
	// Looks lets commands that only list be run while ReadOnly.
	Looks bool
	// Standing, if set and if it draws anything, takes the verdict's place.
	Standing func() *ui.Node
	// Story, if set, draws a section of the diagnosis.
	Story func() *ui.Node
	// Guided puts the next step beside the verdict, and the map in the panes.
	Guided bool
	// Reach, if set, draws all that is open, and Diff all that the changes do. They are called only while they are in sight.
	Reach, Diff func() *ui.Node
	// OnAddDump and OnEditFile, if set, get buttons. The host is the one that a dump is asked of, or "".
	OnAddDump  func(host string)
	OnEditFile func(name string)
}

// A Screen is a session with the state of its controls.
type Screen struct {
	*session.Session
	Options

	moreFields  bool
	focus       string         // the id of an element to focus once it is drawn
	mapped      *sim.Step      // the selected step when the map was last scrolled
	unrolled    map[string]int // how much of each long list was asked for
	answerAlike string         // the question whose answer is to go for those like it too
	command     commandForm
	works       worksForm
	moving      attributionForm
	renaming    renameForm
	typed       typedField
}

// New returns the screen of a session.
func New(s *session.Session) *Screen { return &Screen{Session: s, unrolled: map[string]int{}} }

// View draws the whole screen.
func (s *Screen) View() *ui.Node {
	view := s.Work().View
	var flow, answer *ui.Node
	if view == work.ViewTrace || view == work.ViewOpen && !s.Work().HasFlow() {
		flow = s.FlowBar()
	}
	switch {
	case view == work.ViewTrace && s.Guided:
		answer = ui.El("div.answer.guided", s.Verdict(), s.nextStep())
	case view == work.ViewTrace:
		answer = ui.El("div.answer", s.Verdict(), s.Map())
	case s.Problem != nil && s.Problem.Field == "":
		answer = ui.El("div.answer.brief", s.problem())
	}
	panes := ui.El("div.panes", s.tabs(), s.pane(session.PaneDumps, s.dumpPane), s.pane(s.Beside, s.besidePane))
	return s.frame(ui.El("div.screen", flow, answer, panes, s.progress())).Attr("data-view", cmp.Or(string(view), "trace"))
}

// Brief draws the dumps beside the verdict, its cause and the next step, with no more controls than those.
func (s *Screen) Brief() *ui.Node {
	return s.frame(ui.El("div.screen.brief",
		ui.El("section.brief-answer", s.Verdict(), s.Map(), list("ul.items", s.Path.Outcome().NearMisses, s.nearMiss), s.nextStep()),
		ui.El("section.brief-dumps", s.lines(), ui.If(s.Dumps.Chosen(), s.inspector()))))
}

func (s *Screen) frame(n *ui.Node) *ui.Node {
	return n.ClassIf(s.Stale, "stale").Attr("data-state", s.state())
}

// state is "busy", "failed" or "settled", for styles and for tests.
func (s *Screen) state() string {
	switch {
	case s.Stage != "":
		return "busy"
	case s.Problem != nil:
		return "failed"
	default:
		return "settled"
	}
}

var paneNames = map[session.Pane]string{
	session.PaneWhy: "Why", session.PanePath: "Path", session.PaneDumps: "Dumps",
	session.PaneOpen: "What is open", session.PaneWhatIf: "What if", session.PaneHosts: "Hosts",
}

// place gives a pane, or its tab, a class for each width of screen at which it is in front.
func (s *Screen) place(n *ui.Node, p session.Pane) *ui.Node {
	return n.ClassIf(p == s.Pane, "first").ClassIf(p == s.Beside, "second").Attr("data-pane", string(p))
}

func (s *Screen) pane(p session.Pane, view func() *ui.Node) *ui.Node {
	return s.place(ui.El("section.pane"), p).Label(paneNames[p]).Add(view())
}

// besidePane gives each pane a place of its own, so that one does not inherit another's scroll position.
func (s *Screen) besidePane() *ui.Node {
	n := ui.El("div.pane-body")
	for _, pane := range []struct {
		name session.Pane
		view func() *ui.Node
	}{
		{session.PaneWhy, s.whyPane}, {session.PanePath, s.pathPane}, {session.PaneOpen, s.openPane},
		{session.PaneWhatIf, s.whatIfPane}, {session.PaneHosts, s.hostsPane},
	} {
		var drawn *ui.Node
		if pane.name == s.Beside {
			drawn = pane.view()
		}
		n.Add(drawn)
	}
	return n
}

func (s *Screen) openPane() *ui.Node {
	var reach *ui.Node
	if s.Reach != nil {
		reach = s.Reach()
	}
	return scroller("div.sections", reach, s.findings()).ID("open")
}

func (s *Screen) tabs() *ui.Node {
	counts := map[session.Pane]int{session.PaneWhatIf: s.Work().Changes(), session.PaneHosts: s.unread()}
	tab := func(p session.Pane) *ui.Node {
		n := ui.El("button.tab", ui.Plain(paneNames[p]), ui.If(counts[p] > 0, ui.Text("span.count", strconv.Itoa(counts[p]))))
		// On a phone the verdict scrolls away and the tabs stay, so they carry its symbol.
		if p == session.PaneWhy && s.Result != nil && !s.Covered {
			l := verdictLook(s.Result.Verdict)
			n.Add(ui.El("span.pinned.fades", l.icon.View()).Class(l.class))
		}
		return s.place(n, p).Attr("type", "button").Aria("current", p == s.Pane).OnClick(func() {
			s.Show(p)
			s.Path.Reveal = true
		})
	}
	return ui.El("nav.tabs", ui.Each(s.Panes(), tab)...).Label("Panes").After(func(el app.Value) {
		if s.focus == "tabs" {
			s.focus = ""
			el.Call("querySelector", ".first").Call("focus", map[string]any{"preventScroll": true})
			el.Get("parentNode").Call("scrollIntoView", map[string]any{"block": "nearest"})
		}
	})
}

// ShowPane brings a pane to the front, and scrolls a phone to it.
func (s *Screen) ShowPane(p session.Pane) {
	s.Show(p)
	s.focus = "tabs"
}

// TraceFlow shows the trace of a flow.
func (s *Screen) TraceFlow(f sim.Flow) {
	s.SetFlow(f)
	s.Show(session.PaneWhy)
}

// Handle takes an event of the window, and reports whether the page must be drawn again.
func (s *Screen) Handle(e ui.Event) bool {
	switch e.Type() {
	case "scroll":
		return e.Within("#lines") && !s.Dumps.Scroll && s.Dumps.Scrolled(e.Target().Get("scrollTop").Int())
	case "resize":
		return true
	case "keydown":
		if e.Within("input, textarea, select, dialog") || !s.key(e) {
			return false
		}
		e.Prevent()
		return true
	default:
		return false
	}
}

var lineKeys = map[string]int{"ArrowUp": -1, "ArrowDown": 1, "PageUp": -20, "PageDown": 20, "Home": -1 << 30, "End": 1 << 30}

func (s *Screen) key(e ui.Event) (handled bool) {
	key, inLines := e.Key(), e.Within("#lines")
	// Elsewhere the up and down keys scroll, as ever.
	inPath := e.Within("#steps") || e.Target().Equal(browser.Document().Get("body"))
	// Left and right scroll a wide table, but for a path that is drawn in it.
	inTable := e.Within(".sideways") && !inPath
	switch {
	case inLines && lineKeys[key] != 0:
		s.MoveLine(lineKeys[key])
	case inLines && key == "Enter":
		s.startEditing()
	case key == "ArrowRight" && !inTable || inPath && key == "ArrowDown":
		s.moveStep(1)
	case key == "ArrowLeft" && !inTable || inPath && key == "ArrowUp":
		s.moveStep(-1)
	case key == "/":
		s.Show(session.PaneDumps)
		s.focus = "search"
	case key == "Mod+z" && !s.ReadOnly:
		s.Undo()
	case (key == "Mod+Z" || key == "Mod+y") && !s.ReadOnly:
		s.Redo()
	default:
		return false
	}
	return true
}

func (s *Screen) moveStep(direction int) {
	if !s.Covered && (s.Work().View == work.ViewTrace || browser.Document().Call("querySelector", "#steps").Truthy()) {
		s.MoveStep(direction)
		s.Show(session.PanePath)
	}
}
