package answer

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/guess"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// ask makes a result's questions and assumptions from its guesses, and notes the commands that would settle them.
func (t *tracedFlow) ask(r *api.Result) {
	r.Assumptions = []api.Assumption{}
	var machines []string
	var open []model.Guess
	for _, g := range t.guesses {
		if g.Open || g.Doubt != "" {
			t.wanted.add(g.Host, g.Command)
		}
		switch {
		case g.Open:
			open = append(open, g.Guess)
		case g.Kind == choice.Machine:
			machines = append(machines, g.Subject)
		case g.Text == "":
		case g.Kind == choice.Unpasted && g.Doubt == "": // it has no bearing here; the receipt lists it
		case g.Kind == choice.Unpasted:
			text := prose.Sentence(g.Doubt + "; nothing there is taken to stop or divert the flow")
			if !slices.ContainsFunc(r.Assumptions, func(a api.Assumption) bool { return a.Text == text }) {
				r.Assumptions = append(r.Assumptions, api.Assumption{Text: text, Host: g.Host, Command: g.Command})
			}
		default:
			r.Assumptions = append(r.Assumptions, t.assumption(g.Guess))
		}
	}
	if len(machines) > 0 {
		r.Assumptions = append(r.Assumptions, api.Assumption{Text: t.Machines(machines)})
	}
	r.Questions = t.questions(open)
}

func (t *tracedFlow) assumption(g model.Guess) api.Assumption {
	a := api.Assumption{Text: g.Text, Host: g.Host, Command: g.Command}
	a.OfFlow = g.Kind == choice.SenderPort || g.Kind == choice.SourcePort || g.Kind == choice.Listener && g.Answer == "yes"
	if len(g.Answers) > 0 {
		a.ID, a.Answer, a.Answers, a.Stated = g.ID(), g.Answer, slices.Clone(g.Answers), g.Stated
	}
	if slices.Contains(t.settled, a.ID) {
		a.Text, a.Stated = strings.TrimSuffix(a.Text, ".")+", as nothing else fits the pasted logs and captures.", false
	}
	return a
}

// mostAlike is how many questions of one kind about one host are asked one by one.
const mostAlike = 3

// questions asks each open question, but a long run of like ones only once.
func (t *tracedFlow) questions(open []model.Guess) (all []api.Question) {
	count, first := map[string]int{}, map[string]int{}
	for _, g := range open {
		count[g.AlikeID()]++
	}
	for _, g := range open {
		alike := g.AlikeID()
		if i, asked := first[alike]; asked && count[alike] > mostAlike {
			all[i].Alike = append(all[i].Alike, g.ID())
			continue
		}
		q := api.Question{ID: g.ID(), Text: g.Text, Answers: slices.Clone(g.Answers), Host: g.Host, Command: g.Command,
			Place: pastedAt(g.At)}
		for _, answer := range g.Answers {
			q.Labels = append(q.Labels, guess.Condition(g.Question, []string{answer}))
		}
		if q.Quote = strings.TrimSpace(t.quote(g.At, "").Text); count[alike] > mostAlike {
			q.Text, q.AllID = fmt.Sprintf("%s There are %d more like it.", q.Text, count[alike]-1), alike
		}
		first[alike], all = len(all), append(all, q)
	}
	return all
}

// caveats lists what the path meets that is not simulated.
func (t *tracedFlow) caveats() []api.Caveat {
	var caveats []api.Caveat
	for _, g := range t.guesses {
		if g.Kind == choice.Unsimulated && !g.Stated {
			addOnce(&caveats, api.Caveat{Host: g.Host, Text: prose.Sentence(g.Doubt), Place: pastedAt(g.At)})
		}
	}
	meetsPaste := slices.ContainsFunc(t.allSteps(), func(s *trace.Step) bool {
		isCutOff := func(h *model.Host) bool { return s.DeadLink(h) != nil }
		return !s.Host.Undumped || s.Table != nil || slices.ContainsFunc(t.world.Hosts, isCutOff)
	})
	if !meetsPaste && !t.traced.Exhausted {
		caveats = append(caveats, api.Caveat{Text: "The flow passes none of the pasted hosts, so the paste has no say in it."})
	}
	return caveats
}
