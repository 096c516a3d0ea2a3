package answer

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/explain/diagnose"
	"github.com/whydrop/whydrop/sim/internal/explain/narrate"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
)

// heedSightings lets the paste's logs and captures say which way the flow took, and answer its questions.
func (t *tracedFlow) heedSightings(assume map[string]string) {
	seen := t.sightings()
	if t.takeLoggedWay(seen); t.logged != nil {
		t.keepSettled(assume)
		return
	}
	t.seen = seen
	for _, s := range seen {
		if s.Witness == model.Capture {
			addOnce(&t.wanted.captured, s.Host)
		}
	}
	c := t.diagnosis()
	t.settled = c.Settle()
	t.Flow, t.traced = c.Flow, c.Result
}

func (t *tracedFlow) sightings() []model.Sighting {
	return diagnose.SightingsOf(t.world.Sightings, t.world, t.Flow, t.traced)
}

// keepSettled takes the answers that the sightings gave before the user changed something, as they are of a network that is gone.
// What they said of a request says nothing of another, which new NAT may make of it.
func (t *tracedFlow) keepSettled(assume map[string]string) {
	if len(t.traced.Questions) == 0 || t.logged() == nil {
		return
	}
	was, err := t.logged().followUnseen(t.flow, assume, nil)
	if err != nil {
		return
	}
	asked := diagnose.Exchanges(was.Flow, was.traced)
	if slices.ContainsFunc(diagnose.Exchanges(t.Flow, t.traced), func(e diagnose.Exchange) bool { return !slices.Contains(asked, e) }) {
		return
	}
	was.heedSightings(assume)
	flow, settled := t.Flow, []string(nil)
	for _, q := range t.traced.Questions {
		if q.Kind == choice.SetMember && removals(t.world) != removals(was.world) {
			continue
		}
		if answer := was.Flow.Assume[q.ID()]; slices.Contains(was.settled, q.ID()) && slices.Contains(q.Answers, answer) {
			flow, settled = flow.Assuming(q.ID(), answer), append(settled, q.ID())
		}
	}
	if settled == nil {
		return
	}
	if r, err := t.started().fabric.Trace(flow); err == nil {
		t.Flow, t.traced, t.settled = flow, r, settled
	}
}

// removals adds up those of the sets of which only some members are known.
func removals(w *model.World) (count int) {
	add := func(sets map[string]*model.Set) {
		for _, s := range sets {
			if s.Partial {
				count += s.Removals
			}
		}
	}
	for _, h := range w.Hosts {
		add(h.IPSets)
		for _, t := range h.Tables {
			add(t.Sets)
		}
	}
	return count
}

// asLogged returns what a changed network has for its logged one.
func (n *Network) asLogged() func() *Network {
	if n.logged != nil || len(n.world.Sightings) == 0 {
		return n.logged
	}
	return func() *Network { return n }
}

// withoutLineEdits returns the network of the text as it was pasted, with the sightings that are left of it, or nil.
func (n *Network) withoutLineEdits(input api.Input) *Network {
	input.Files, input.LineEdits, input.Edits = WithoutLoaded(input.Files, input.Edits), nil, nil
	pasted, err := Read(input)
	if err != nil {
		return nil
	}
	w := pasted.world.Clone()
	w.Sightings = n.world.Sightings
	return pasted.withWorld(w)
}

// takeLoggedWay traces the flow again by the interfaces that a log names, where the user named none and they can only be that host's.
func (t *tracedFlow) takeLoggedWay(seen []model.Sighting) {
	if t.Flow.In != "" || t.Flow.Out != "" || t.Flow.Self.IsValid() {
		return
	}
	flow := t.Flow
	for _, s := range seen {
		h, way := t.started().fabric.Host(s.Host), s.Way()
		if h == nil || way.In+way.Out == "" || s.Host == flow.Sender && way.In != "" {
			continue
		}
		switch addressless := complete.Addressless(h, model.FamilyOf(flow.To)); {
		case addressless && (way.Out != "" || flow.Out == ""):
			flow.In, flow.Out = way.In, way.Out
			if way.Self == flow.To {
				flow.Self = way.Self
			}
		case !addressless && len(t.world.Hosts) == 1 && h.Interface(way.In) != nil:
			flow.In = way.In
		}
	}
	if flow.Hints == t.Flow.Hints {
		return
	}
	if r, err := t.started().fabric.Trace(flow); err == nil {
		t.Flow, t.traced = flow, r
	}
}

// evidence lists sightings, of each packet on each host only the one that got furthest.
func (n *Network) evidence(seen []model.Sighting) (all []api.Evidence) {
	const most = 8
	for i, s := range seen {
		outdone := slices.ContainsFunc(seen[i+1:min(len(seen), i+100)], func(later model.Sighting) bool {
			alike := later.Host == s.Host && later.Witness == s.Witness && later.Seen == s.Seen
			return alike && (later.Blocked || !s.Blocked)
		})
		stray := s.Seen == model.SeenLater && s.Witness != model.Capture
		if outdone || stray || len(all) == most {
			continue
		}
		all = append(all, api.Evidence{Host: s.Host, Quote: n.quote(s.At, ""), Text: prose.Sentence(seenText(s, seen))})
	}
	return all
}

func seenText(s model.Sighting, seen []model.Sighting) string {
	if diagnose.Unanswered(s, seen) {
		return narrate.Sighting(s) + " and no answer"
	}
	return narrate.Sighting(s)
}

// loggedFlows returns the flows that the paste's logs, captures and error messages are about, those that failed first.
func (n *Network) loggedFlows() []api.Flow {
	const most = 20
	var flows []api.Flow
	for _, failed := range []bool{true, false} {
		for _, s := range n.world.Sightings {
			opens := s.Seen != model.SeenNothing && s.Seen != model.SeenLater || s.Witness == model.Client && s.Server.IsValid()
			if !opens || (s.Symptom != "") != failed || len(flows) == most {
				continue
			}
			f := api.FlowOf(s, n.world.Masks)
			if s.Witness == model.Client {
				f.From = internet
				if n.world.Host(s.Host) != nil {
					f.From = s.Host
				}
			}
			again := func(old api.Flow) bool {
				return old.Proto == f.Proto && old.To == f.To && (old.From == f.From || f.From == internet)
			}
			if i := slices.IndexFunc(flows, func(old api.Flow) bool { return old.From == internet && old.To == f.To }); i >= 0 {
				flows[i] = f
			} else if !slices.ContainsFunc(flows, again) {
				flows = append(flows, f)
			}
		}
	}
	return flows
}
