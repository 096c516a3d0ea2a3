// Package openings draws the answers about all flows: what is open, and what a change opens and closes.
//
// To select a part is to make its example the work's flow. The trace, the marks on lines, undo and links then follow as for any flow.
package openings

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/wasm/internal/engine"
	"github.com/whydrop/whydrop/wasm/internal/screen"
	"github.com/whydrop/whydrop/wasm/internal/ui"
	"github.com/whydrop/whydrop/wasm/internal/work"
)

// A View draws all flows of a screen's work.
type View struct {
	screen      *screen.Screen
	reach, diff survey
	unrolled    map[string]bool // the lists that the user wants whole
	revealed    sim.Flow        // the latest choice that was scrolled to
}

// New returns the view for a screen.
func New(s *screen.Screen) *View { return &View{screen: s, unrolled: map[string]bool{}} }

// A survey is the latest answer of one kind, and the work that it is being made for.
type survey struct {
	topic engine.Topic
	of    *work.Work
	// Response has the Stage while the engine works, and keeps the earlier answer meanwhile.
	engine.Response
	grids []grid
}

// refresh asks the engine, unless the work differs only in what all flows do not depend on.
func (v *View) refresh(s *survey, kind engine.Survey) {
	w := v.screen.Work()
	w.Query, w.View, w.Flows, w.Story = sim.Query{Assume: w.Query.Assume}, "", nil, work.Story{}
	if s.of != nil && reflect.DeepEqual(*s.of, w) {
		return
	}
	if s.of != nil && !reflect.DeepEqual(s.of.Files, w.Files) {
		v.revealed = sim.Flow{}
	}
	if s.of == nil || !reflect.DeepEqual(s.of.Files, w.Files) {
		s.Response, s.grids = engine.Response{}, nil
	}
	s.of, s.Stage, s.Problem = &w, "Working out all flows", nil
	v.screen.Client().Ask(&s.topic, engine.Request{Work: w, Survey: kind}, func(res engine.Response) {
		if s.Stage = res.Stage; res.Stage == "" {
			s.Response, s.grids = res, gridsOf(partsOf(res))
		}
	})
}

func partsOf(res engine.Response) (parts []*part) {
	if res.Reach != nil {
		for _, o := range res.Reach.Openings {
			p := &part{Label: o.Label, word: "open", tone: "delivery", fate: o.Fate}
			switch o.Verdict {
			case sim.Depends:
				p.word, p.tone = "depends", "doubt"
			case sim.Refused:
				p.word, p.tone = "nothing listens", ""
			}
			parts = append(parts, p)
		}
	}
	if res.Diff != nil {
		for _, d := range res.Diff.Differences {
			look := effects[d.Effect]
			parts = append(parts, &part{Label: d.Label, word: look.word, tone: look.tone, fate: d.Now, shift: d.Shift})
		}
	}
	return parts
}

var effects = map[sim.Effect]struct{ word, tone string }{
	sim.Opens: {"opens", "delivery"}, sim.Closes: {"closes", "drop"}, sim.Redirects: {"goes elsewhere", "rewrite"},
	sim.MayChange: {"may change", "doubt"}, sim.FailsOther: {"fails otherwise", ""},
}

// Reach draws what is open.
func (v *View) Reach() *ui.Node {
	s := &v.reach
	v.refresh(s, engine.SurveyReach)
	if s.Reach == nil {
		return v.frame(s, "reach")
	}
	r := s.Reach
	surprises, more := shorten(v, "surprises", r.Surprises, firstSurprises, nil)
	var changed *ui.Node
	if n := v.screen.Work().Changes(); n > 0 {
		changed = screen.Hint("This is after your " + ui.Count(n, "change") + ", and not as pasted.")
	}
	return v.frame(s, "reach",
		ui.El("div.section", screen.Prose("p.summary", r.Summary).ID("reach-summary"), changed),
		screen.Section("Probably not meant", ui.If(len(surprises) > 0, ui.El("ul.items", ui.Each(surprises, v.surprise)...)), more),
		v.grids(s, "closed"), v.matrix(r.Matrix), v.coverage(r.Coverage))
}

// Diff draws what the changes open and close.
func (v *View) Diff() *ui.Node {
	s := &v.diff
	v.refresh(s, engine.SurveyDiff)
	if s.Diff == nil {
		return v.frame(s, "diff")
	}
	lockout := func(sentence string) *ui.Node {
		return ui.El("p.remark.lockout.drop", ui.IconAlert.View(), screen.Prose("span", sentence))
	}
	return v.frame(s, "diff",
		screen.Section("What that does to all flows",
			append(ui.Each(s.Diff.Lockouts, lockout), screen.Prose("p.summary", s.Diff.Summary).ID("diff-summary"))...),
		v.grids(s, "no change"), v.coverage(s.Diff.Coverage))
}

func (v *View) frame(s *survey, id string, body ...*ui.Node) *ui.Node {
	var notice *ui.Node
	state := "settled"
	switch {
	case s.Stage != "":
		state, notice = "busy", ui.If(v.screen.Stage == "", screen.Progress(s.Stage, v.screen.Cancel))
	case s.Problem != nil && v.screen.Problem != nil && v.screen.Problem.Message == s.Problem.Message && s.Problem.Field == "":
		state = "failed" // the screen says why
		notice = ui.El("div.section", ui.Button("link", "Try again", func() { s.of = nil; v.screen.Analyse() }))
	case s.Problem != nil:
		state = "failed"
		notice = ui.El("div.section", ui.Complaint(screen.Capital(s.Problem.Message)), ui.Button("link", "Try again", func() {
			s.of = nil
		}))
	}
	return ui.El("div.openings", notice, ui.El("div", body...)).ID(id).Attr("data-state", state)
}

// choose makes a flow the work's, and stays in this view. Choices in a row are one step to undo.
// To choose it again lets it go, unless the view is about that one flow.
func (v *View) choose(flow sim.Flow) {
	w := v.screen.Work()
	if v.isChosen(flow) && w.View != work.ViewTrace {
		flow, v.revealed = sim.Flow{}, sim.Flow{}
	}
	w.Query.Flow, w.Query.Saw = flow, ""
	v.screen.Type("all flows", w)
}

func (v *View) isChosen(flow sim.Flow) bool { return flow.Same(v.screen.Work().Query.Flow) }

func (v *View) surprise(s sim.Surprise) *ui.Node {
	flow, _ := sim.ParseFlow(s.Example) // the engine wrote it
	return ui.El("li", ui.El("p.remark.doubt", ui.IconAlert.View(), screen.Prose("span", s.Text)), v.screen.Quote(s.Quote, "doubt"),
		ui.Button("link", "Follow such a packet", func() { v.screen.TraceFlow(flow) })).Attr("data-surprise", s.Kind)
}

// coverage says what the answer rests on, and what it leaves out.
func (v *View) coverage(c sim.Coverage) *ui.Node {
	var questions, notes []*ui.Node
	asked, more := shorten(v, "questions", c.Questions, firstQuestions, nil)
	for _, q := range asked {
		questions = append(questions, ui.El("li", v.screen.Question(q)))
	}
	for _, f := range c.Unfinished {
		notes = append(notes, ui.El("li", screen.Prose("p", "There were too many cases to finish flows such as `"+f.Example+"`.")))
	}
	for _, sentence := range c.Omits {
		notes = append(notes, ui.El("li", screen.Prose("p", sentence)))
	}
	stated := slices.DeleteFunc(slices.Clone(c.Assumptions), func(a sim.Assumption) bool { return !a.Stated })
	assumed := slices.DeleteFunc(slices.Clone(c.Assumptions), func(a sim.Assumption) bool { return a.Stated })
	notes = append(notes, ui.Each(assumed, v.screen.Assumption)...)
	title := cmp.Or(map[bool]string{true: "This answer is incomplete"}[c.Incomplete], "Left out, and assumed")
	return ui.El("div",
		screen.Section("Open questions", ui.If(questions != nil, ui.El("ul.items", questions...)), more),
		screen.Section("Your answers", ui.If(len(stated) > 0, ui.El("ul.items.assumptions", ui.Each(stated, v.screen.Assumption)...))),
		screen.Folded("all-flows-notes", title, len(notes), ui.If(notes != nil, ui.El("ul.items.assumptions", notes...))))
}
