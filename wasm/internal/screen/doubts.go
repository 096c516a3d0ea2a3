package screen

import (
	"maps"
	"slices"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/wasm/internal/ui"
)

// answers draws the answers to a question as switches. Pressing the stated one takes it back.
func (s *Screen) answers(id, inForce string, answers []string) *ui.Node {
	if id == "" {
		return nil
	}
	if slices.Equal(answers, []string{"no", "yes"}) {
		answers = []string{"yes", "no"} // the engine lists the likelier first, and buttons should not change places
	}
	stated := s.Work().Query.Assume[id]
	return list("div.answers", answers[:min(len(answers), 24)], func(answer string) *ui.Node {
		return ui.Text("button", answer).Attr("type", "button").Aria("pressed", answer == inForce).OnClick(func() {
			if answer == stated {
				answer = ""
			}
			s.Edit(s.Work().WithAnswer(id, answer))
		})
	})
}

func (s *Screen) question(q sim.Question) *ui.Node {
	return ui.El("li.question",
		ui.El("p.words", Prose("span", q.Text), s.placeLink(q.Place)),
		s.answers(q.ID, "", q.Answers),
		ui.If(q.Command != "", Hint("Or paste what this prints:")),
		Command(q.Host, q.Command))
}

func (s *Screen) assumption(a sim.Assumption) *ui.Node {
	var forget *ui.Node
	if a.Stated {
		forget = ui.Button("link", "You said so; take it back", func() { s.Edit(s.Work().WithAnswer(a.ID, "")) })
	}
	return ui.El("li", Prose("p", a.Text), ui.El("div.tags", s.answers(a.ID, a.Answer, a.Answers), forget),
		ui.If(a.Command != "", ui.El("details", ui.Text("summary", "How to check"), Command(a.Host, a.Command))))
}

// otherAnswers lists what the user has stated and the result does not mention, so that it can still be taken back.
func (s *Screen) otherAnswers() *ui.Node {
	stated := s.Work().Query.Assume
	ids := slices.DeleteFunc(slices.Sorted(maps.Keys(stated)), func(id string) bool {
		return slices.ContainsFunc(s.Result.Assumptions, func(a sim.Assumption) bool { return a.ID == id && a.Stated })
	})
	return list("ul.items.assumptions", ids, func(id string) *ui.Node {
		return s.assumption(sim.Assumption{ID: id, Text: "`" + id + "` is " + stated[id] + ".", Stated: true})
	})
}

func (s *Screen) suspects() *ui.Node {
	q := s.Work().Query
	if len(s.Result.Suspects) == 0 && len(q.Works) == 0 {
		return nil
	}
	var paste *ui.Node
	if s.OnAddDump != nil {
		paste = ui.El("p", ui.Button("small", "Paste what a command printed", s.OnAddDump))
	}
	return Section("Suspects that the dumps cannot show", list("ol.items.suspects", s.Result.Suspects, suspect), paste, ui.If(!s.FixedFlow, s.worksList()))
}

func suspect(c sim.Suspect) *ui.Node {
	return ui.El("li", ui.El("p.tags", ui.Text("span.tag", c.Kind)), Prose("p", c.Text), Command(c.Host, c.Command), Hint(c.LookFor)).Attr("data-suspect", c.Kind)
}

// worksForm is a flow being typed that the user knows to work.
type worksForm struct{ text, problem string }

func (s *Screen) worksList() *ui.Node {
	form := &s.works
	input := ui.Input(form.text, func(v string) { *form = worksForm{text: v} }).ID("works").Attr("placeholder", "icmp pod -> 192.0.2.1")
	return ui.El("form.entry",
		ui.El("div.entry-row", ui.Field("A flow that does work narrows them down", input), ui.Text("button.button", "Add")),
		ui.Complaint(form.problem),
		list("ul.works", s.Work().Query.Works, func(f sim.Flow) *ui.Node {
			return ui.El("li.tags", ui.Text("code", f.String()), ui.Button("link", "Remove", func() { s.Edit(s.Work().WithWorks(f, false)) }))
		}),
	).OnSubmit(func() {
		flow, err := sim.ParseFlow(form.text)
		if err != nil {
			form.problem = Capital(err.Error())
			return
		}
		*form = worksForm{}
		s.Edit(s.Work().WithWorks(flow, true))
	})
}
