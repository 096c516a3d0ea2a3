package fabric

import (
	"cmp"
	"math"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/kernel"
	"github.com/whydrop/whydrop/sim/internal/simulate/netfilter"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// The bounds on a Surveyor: its traces, those among them that are for a single address or port as no set follows a test of it,
// and those that are begun again with fewer ports.
const (
	MostTraces   = 250_000
	mostOneByOne = 4096
	mostHalved   = 16
)

// A Surveyor finds the fates of whole sets of flows through one network, by the code that traces one.
//
// Addresses are divided into classes that nothing outside rules tells apart. For each pair of classes one example is traced,
// with a weight that holds all the flows; rules divide the weight, and ways that come to the same state are merged again.
type Surveyor struct {
	*Atlas
	// Progress, if set, is told of each trace: how many are done, and how many are known to be left.
	Progress func(done, left int)
	// Watch, if set, is told how the requests of the flows look on their way.
	Watch func(View, flowset.Set)
	// AsNear is that of its surveys.
	AsNear bool
	// ByHash has it work out the address that each flow gets from a pool, if they are few, even where no verdict hangs on that.
	ByHash bool
	// Hairpins are those of the latest Survey.
	Hairpins []choice.Turn
	// Limit is MostTraces unless the caller lowers it.
	Limit int

	network        *Network
	classes        *classes
	edges          *edges
	ports          []uint16 // that the user's answers name
	traces, halved int
}

// Surveyor returns one whose maps go into an atlas. Assume is that of the flows that it will be given,
// and so is self, if it is valid and they all have it.
func (n *Network) Surveyor(a *Atlas, assume map[string]string, self netip.Addr) *Surveyor {
	addrs, ports := namedInAnswers(assume)
	if self.IsValid() {
		addrs = append(addrs, model.Only(self))
	}
	return &Surveyor{
		Atlas: a, Limit: MostTraces, network: n, classes: newClasses(a.Store, slices.Concat(n.knownPrefixes(), addrs)), ports: ports,
	}
}

// Left returns how many more traces the Limit allows.
func (s *Surveyor) Left() int { return s.Limit - s.traces }

// A Resolver returns the flow between two addresses and to a port. It reports false if Trace is not to be asked about that.
// It may ignore an address that has only one value among the flows, as when that end is a name, and a name may lead to another port.
type Resolver func(src, dst netip.Addr, port uint16) (Flow, bool)

// A task is flows whose addresses are of one class each.
type task struct {
	flows    flowset.Set
	hasPorts bool
	oneByOne *detail
}

// A detail is flows that are followed one by one.
type detail struct {
	traces int
	rough  flowset.Map // their fates as a set
}

// Survey returns the map from flows to their fates. It leaves out those that cannot be traced. Its error is an *Error.
func (s *Surveyor) Survey(flows flowset.Set, hasPorts bool, resolve Resolver) (flowset.Map, error) {
	var tasks []task
	s.Hairpins = nil
	for _, set := range slices.Backward(s.classes.divide(flows, s.Limit)) {
		tasks = append(tasks, task{flows: set, hasPorts: hasPorts})
	}
	var found, unfinished []flowset.Map
	for len(tasks) > 0 && !s.Full() {
		t := tasks[len(tasks)-1]
		tasks = tasks[:len(tasks)-1]
		if t.oneByOne != nil && t.oneByOne.traces >= mostOneByOne {
			found = append(found, s.Relabel(s.Keep(t.oneByOne.rough, t.flows), s.giveUpOn))
			continue
		} else if s.traces >= s.Limit {
			unfinished = append(unfinished, t.flows)
			continue
		}
		if s.traces++; s.Progress != nil {
			s.Progress(s.traces, len(tasks))
		}
		fates, more, err := s.run(t, resolve)
		if err != nil {
			return flowset.None, err
		}
		found, tasks = append(found, fates), append(tasks, more...)
	}
	return s.Or(s.First(found), s.GiveUp(s.First(unfinished))), nil
}

// Unusual is a flow that no rule is likely to write into a packet.
var Unusual = flowset.Flow{
	flowset.Src: {Hi: 0x2a0b4d07_00000065, Lo: 0x5b_c6336459}, flowset.Dst: {Hi: 0x2a0c5e11_00000071, Lo: 0x71_cb0071a7},
	flowset.DstPort: {Lo: 27963}, flowset.SrcPort: {Lo: usualFreePort},
}

// run traces the example of a task. It returns the fates of the flows that it stands for, and tasks for the others.
func (s *Surveyor) run(t task, resolve Resolver) (fates flowset.Map, more []task, err error) {
	survey := choice.NewSurvey(s.Store, t.flows, t.hasPorts, Unusual)
	survey.Class, survey.OneByOne, survey.AsNear = s.classes.around, t.oneByOne != nil, s.AsNear
	if survey.OneByOne {
		t.oneByOne.traces++
	}
	example, port := survey.Example, uint16(survey.Example[flowset.DstPort].Lo)
	if f, ok := resolve(example[flowset.Src].Addr(s.Family), example[flowset.Dst].Addr(s.Family), port); ok {
		if f.SrcPort = uint16(example[flowset.SrcPort].Lo); !t.hasPorts {
			f.DstPort = port
		}
		if fates, err = s.trace(survey, f); err != nil {
			return fates, nil, err
		}
	}
	if survey.OneByOne && s.tracesFor(t.flows, survey.Rest) > mostOneByOne {
		t.oneByOne.traces = mostOneByOne
		return flowset.None, []task{t}, nil
	}
	s.Hairpins = append(s.Hairpins, survey.Hairpins()...)
	for _, flows := range survey.Deferred {
		more = append(more, task{flows, t.hasPorts, t.oneByOne})
	}
	if !s.hasInexact {
		return fates, more, nil
	}
	if rough := s.Where(fates, s.isRough); rough != flowset.None {
		fates, more = s.Drop(fates, rough), append(more, task{rough, t.hasPorts, &detail{rough: fates}})
	}
	return fates, more, nil
}

func (s *Surveyor) isRough(l flowset.Label) bool {
	return s.doubtful(l) || s.ByHash && slices.ContainsFunc(s.Fates(l), func(f *Fate) bool { return f.Tried })
}

// tracesFor estimates the traces that some flows take, from the addresses that one of them did not stand for.
func (s *Surveyor) tracesFor(flows, followed flowset.Set) float64 {
	traces, hull := 1.0, s.Hull(followed)
	for _, f := range []flowset.Field{flowset.Src, flowset.Dst} {
		if followed != flowset.None && hull[f][0].Single() {
			traces *= s.Count(s.Project(flows, f)) / s.Count(s.Project(followed, f))
		}
	}
	return traces
}

func (s *Surveyor) trace(survey *choice.Survey, f Flow) (flowset.Map, error) {
	space, inquiry := choice.NewSpace(f.Assume), &netfilter.Inquiry{Waived: f.Waived, Tests: &s.tests}
	var fates flowset.Sum
	var views []viewed
	refused := false
	space.Explore(space.Start(survey), func(p *choice.Path) {
		trip, sender, err := s.network.begin(p, f, inquiry)
		if refused = refused || err != nil; refused {
			return
		}
		if asked, called := survey.Example[flowset.DstPort], model.Number(uint64(f.DstPort)); called != asked {
			p.Pin(true, asked)
			p.Writes(true, called)
		}
		for _, port := range s.ports {
			p.Names(f.SrcPort, port)
			p.Names(f.DstPort, port)
		}
		placed := trip.Wire.(*wire).placed
		if survey.Parts = func(pool model.Range) []model.Range { return s.partsOf(pool, placed) }; placed != nil {
			s.agreeOnPlacement(p, placed)
		}
		exchange(trip, sender, func(end *kernel.Progress, w choice.Weight) {
			fate := fateOf(end, f, survey)
			ending := s.Relabel(survey.Flows(w), func(l flowset.Label) flowset.Label { return s.labelOf(fate.with(survey, l)) })
			if s.Add(&fates, s.union, ending); s.Watch != nil {
				views = withViews(views, survey, end.Log, ending)
			}
		})
	})
	for _, v := range views {
		s.Watch(v.View, s.Keep(v.flows, survey.Rest))
	}
	switch {
	case inquiry.Loop != nil:
		return flowset.None, loopError(inquiry.Loop)
	case refused:
		return flowset.None, nil
	case space.Exhausted() && s.halve(survey):
		return flowset.None, nil
	case space.Exhausted():
		return s.GiveUp(survey.Rest), nil
	case len(survey.Deferred) == 0:
		return s.Keep(s.Total(&fates, s.union), s.Range(flowset.Dst, survey.Bounds(flowset.Dst))), nil
	}
	return s.Keep(s.Total(&fates, s.union), survey.Rest), nil
}

// halve defers the flows of a survey that had too many cases in two parts, by port. Rules name the low ones most.
func (s *Surveyor) halve(survey *choice.Survey) bool {
	_, hasPorts := survey.Variable(true, survey.Example[flowset.DstPort])
	ports := s.Hull(survey.Rest)[flowset.DstPort][0]
	if !hasPorts || ports.Single() || s.halved == mostHalved {
		return false
	}
	s.halved++
	low := s.Range(flowset.DstPort, model.Between(1, uint64(math.Sqrt(float64(ports.Min.Lo*ports.Max.Lo)))))
	survey.Deferred = append(survey.Deferred, s.Keep(survey.Rest, low), s.Drop(survey.Rest, low))
	return true
}

// agreeOnPlacement defers the flows that what was made up for the example would tell from it. A spare address gives way to any flow's.
func (s *Surveyor) agreeOnPlacement(p *choice.Path, placed *complete.Placement) {
	for _, mark := range placed.Prefixes() {
		_, isExamples := p.Survey.Variable(false, model.AddrValue(mark.Addr()))
		isExample := mark.IsSingleIP() && (isExamples || complete.IsSpare(mark.Addr()))
		if s.classes.known[mark] || model.FamilyOf(mark.Addr()) != s.Family || isExample {
			continue
		}
		for _, field := range []flowset.Field{flowset.Src, flowset.Dst} {
			p.Agree(s.Range(field, model.PrefixRange(mark)))
		}
	}
}

func fateOf(end *kernel.Progress, f Flow, survey *choice.Survey) Fate {
	fate := Fate{Verdict: cmp.Or(end.Verdict, trace.Timeout), Reached: end.Server != nil, Listener: end.Listener, Apart: survey.TookApart}
	if fate.Verdict != trace.Connected {
		fate.Cause, fate.Stopped = end.FirstStop.Cause, choice.Line{Host: end.FirstStop.Host, At: end.FirstStop.At}
		if name := fate.Stopped.Host; name == f.From.String() || name == f.To.String() {
			fate.Stopped.Host = "" // a machine with no dump is named by its address
		}
	}
	if !fate.Reached {
		return fate
	}
	if !end.Server.Undumped {
		fate.Server = end.Server.Name
	}
	seen, source := end.Delivered, end.Source()
	values := func(isPort bool, v model.Value) model.Range {
		if x, varies := survey.Variable(isPort, v); varies {
			return cmp.Or(x.Pool, survey.Bounds(x.Field))
		}
		return model.Exactly(v)
	}
	if seen.Dst != f.To {
		fate.Target = values(false, model.AddrValue(seen.Dst))
	}
	if seen.DstPort != f.DstPort && f.Proto != model.ICMP {
		fate.Port = values(true, model.Number(uint64(seen.DstPort)))
	}
	if seen.Src != source {
		fate.Source = values(false, model.AddrValue(seen.Src))
	} else if !f.From.IsValid() && source != f.To {
		fate.Chosen = source
	}
	return fate
}

// with adds what the weight has kept of the way that some of the flows went.
func (f Fate) with(survey *choice.Survey, l flowset.Label) Fate {
	r := survey.Remarks(l)
	if f.SourcePool, f.TargetPool, f.Tried = f.Source, f.Target, r.Picks.Tried(); r.Picks != 0 {
		f.SourcePool, f.TargetPool = survey.Pool(f.Source), survey.Pool(f.Target)
	}
	if f.Tried {
		f.Source, f.Target = f.SourcePool, f.TargetPool
	}
	if f.picks = r.Picks.Choices(); f.picks != 0 {
		f.Picked = survey.Picked(f.picks)
	}
	byLine := f.Cause == trace.ByRule || f.Cause == trace.ByPolicy || f.Cause == trace.CloudFirewall || f.Cause == trace.Unshown
	if byLine && r.Stopped != nil {
		f.Stopped = *r.Stopped
	}
	if r.Allowed != nil && (f.Verdict == trace.Connected || f.Cause == trace.NoListener) {
		f.Allowed = *r.Allowed
	}
	f.Marks, f.Known, f.Down, f.inexact = r.Marks(), r.Known, r.Down, r.Inexact
	return f
}
