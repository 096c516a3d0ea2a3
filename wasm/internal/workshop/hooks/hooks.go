// Package hooks draws netfilter's hooks on one host, lit up to a step of a path.
package hooks

import (
	"slices"

	"github.com/whydrop/whydrop/sim"
)

// A station is a place in the diagram. The hooks among them are named as in sim.Step.
type station string

const (
	arrival     station = "arrival"
	prerouting  station = "prerouting"
	routeIn     station = "route-in"
	input       station = "input"
	forward     station = "forward"
	program     station = "program"
	routeOut    station = "route-out"
	output      station = "output"
	postrouting station = "postrouting"
	bridge      station = "bridge"
	departure   station = "departure"
)

// stretches are the ways through a host. A path has no step at a hook without chains, but the packet passes it all the same.
// None leads from arrival to departure, as a bridged packet does that without being routed.
var stretches = [][]station{
	{arrival, prerouting, routeIn, input, program},
	{routeIn, forward, postrouting, departure},
	{program, routeOut, output, postrouting, departure},
}

var kindStations = map[sim.StepKind]station{
	sim.StepSend: program, sim.StepDeliver: program, sim.StepRoute: routeIn, sim.StepBridge: bridge,
	sim.StepReceive: arrival, sim.StepTransmit: departure, sim.StepNeighbour: departure,
}

var reasonStations = map[string]station{
	"rp-filter": routeIn, "martian": routeIn, "no-route": routeIn, "forwarding-off": routeIn, "ttl": routeIn, "mtu": routeIn,
	"no-listener": program, "ignored": program, "stray": program,
	"no-neighbour": departure, "link-down": departure, "bridge": bridge,
}

// A passage is one packet's way through one host, so far.
type passage struct {
	stations []station // the last is where it is now
	in, out  string
}

// passageTo follows an outcome's packet through the host of a step, up to that step.
func passageTo(o *sim.Outcome, last int) (p passage) {
	first := last
	for first > 0 && !begins(o.Steps[first], o.Steps[first-1]) {
		first--
	}
	for i := first; i <= last; i++ {
		step := o.Steps[i]
		p.reach(p.stationOf(step, reasonAt(o, i)))
		if step.Kind == sim.StepReceive {
			p.in = step.In
		}
		if step.Out != "" {
			p.out = step.Out
		}
	}
	return p
}

// begins reports whether a step starts a passage. A packet that a tunnel wraps or unwraps goes through the hooks afresh.
func begins(step, before sim.Step) bool {
	return step.Host != before.Host || step.Leg != before.Leg ||
		step.Kind == sim.StepSend || step.Kind == sim.StepReceive || step.Kind == sim.StepTunnel
}

func reasonAt(o *sim.Outcome, step int) string {
	if i := slices.IndexFunc(o.Stops, func(s sim.Stop) bool { return s.Step == step }); i >= 0 {
		return o.Stops[i].Reason
	}
	return ""
}

// stationOf returns where a step happens, or "" if that is where the packet already is.
func (p *passage) stationOf(step sim.Step, reason string) station {
	at := kindStations[step.Kind]
	switch {
	case step.Hook == "ingress", step.Kind == sim.StepTunnel && step.Out == "":
		return arrival
	case step.Hook == "egress":
		return departure
	case step.Kind == sim.StepTunnel:
		return program // the kernel sends the outer packet as a program would
	case step.Hook != "" && step.Kind != sim.StepRoute:
		return station(step.Hook)
	case at == "":
		at = reasonStations[reason]
	}
	if at == routeIn && !slices.Contains(p.stations, arrival) {
		return routeOut
	}
	return at
}

func (p *passage) reach(next station) {
	if next == "" || next == p.now() {
		return
	}
	for _, stretch := range stretches {
		if from, to := slices.Index(stretch, p.now()), slices.Index(stretch, next); from >= 0 && from < to {
			p.stations = append(p.stations, stretch[from+1:to]...)
			break
		}
	}
	p.stations = append(p.stations, next)
}

func (p *passage) now() station {
	if len(p.stations) == 0 {
		return ""
	}
	return p.stations[len(p.stations)-1]
}

func (p *passage) passed(s station) bool { return slices.Contains(p.stations, s) }
