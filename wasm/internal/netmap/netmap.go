// Package netmap lays out the picture of a flow: its hosts in a row, the links between them, and the ways that its packets went.
package netmap

import (
	"slices"

	"github.com/whydrop/whydrop/sim"
)

// A Picture is a sim.Map with one outcome drawn on it. Boxes are counted from the left.
type Picture struct {
	Boxes []Box
	Wires []Wire
	Hops  []Hop
}

// A Box is a host.
type Box struct {
	sim.Node
	// Steps are those of the outcome that happened on it.
	Steps []int
	// Stop is the first packet that got no further than it, and Delivered is set if its socket took the request.
	Stop      *sim.Stop
	Delivered bool
}

// A Wire is a link between two boxes, Left being the lesser.
type Wire struct {
	Left, Right         int
	LeftPort, RightPort string
	Tunnel              string
}

// A Hop is a packet going from one box to another. Only the first that goes each way is listed.
type Hop struct {
	From, To int
	// Back is set for a reply or an error.
	Back bool
	// Step is the last one before it left.
	Step int
}

// Draw returns the picture of an outcome. Hosts that only other outcomes meet are left out.
func Draw(m sim.Map, o *sim.Outcome) Picture {
	var p Picture
	for i, step := range o.Steps {
		if step.Leg == sim.LegNeighbour && step.Kind != sim.StepStop {
			continue
		}
		box := &p.Boxes[p.box(m, step.Host)]
		box.Steps = append(box.Steps, i)
		box.Delivered = box.Delivered || step.Kind == sim.StepDeliver && step.Leg == sim.LegRequest && o.Delivered != nil && step.Host == o.Delivered.Host
	}
	for i, stop := range o.Stops {
		if at := p.find(stop.Host); at >= 0 && p.Boxes[at].Stop == nil {
			p.Boxes[at].Stop = &o.Stops[i]
		}
	}
	if o.Delivered == nil {
		p.addUnreached(m)
	}
	for _, l := range m.Links {
		p.addWire(l)
	}
	p.addHops(o.Steps)
	return p
}

func (p *Picture) find(host string) int {
	return slices.IndexFunc(p.Boxes, func(b Box) bool { return b.Name == host })
}

// box returns the index of a host's box, which it adds if need be.
func (p *Picture) box(m sim.Map, host string) int {
	if at := p.find(host); at >= 0 {
		return at
	}
	node := sim.Node{Name: host}
	if at := slices.IndexFunc(m.Nodes, func(n sim.Node) bool { return n.Name == host }); at >= 0 {
		node = m.Nodes[at]
	}
	p.Boxes = append(p.Boxes, Box{Node: node})
	return len(p.Boxes) - 1
}

// addUnreached goes on from the last box to where the request would have gone, as long as there is one way.
func (p *Picture) addUnreached(m sim.Map) {
	for len(p.Boxes) > 0 {
		var next []string
		for _, l := range m.Links {
			if l.From == p.Boxes[len(p.Boxes)-1].Name && p.find(l.To) < 0 && !slices.Contains(next, l.To) {
				next = append(next, l.To)
			}
		}
		if len(next) != 1 {
			return
		}
		p.box(m, next[0])
	}
}

// addWire draws one wire for each pair of boxes. Where a tunnel rides on a link, the link's ports are named.
func (p *Picture) addWire(l sim.Link) {
	w := Wire{p.find(l.From), p.find(l.To), l.FromPort, l.ToPort, l.Tunnel}
	if w.Left > w.Right {
		w = Wire{w.Right, w.Left, l.ToPort, l.FromPort, l.Tunnel}
	}
	if w.Left < 0 || w.Left == w.Right {
		return
	}
	at := slices.IndexFunc(p.Wires, func(old Wire) bool { return old.Left == w.Left && old.Right == w.Right })
	switch {
	case at < 0:
		p.Wires = append(p.Wires, w)
	case w.Tunnel != "":
		p.Wires[at].Tunnel = w.Tunnel
	case p.Wires[at].Tunnel != "":
		p.Wires[at].LeftPort, p.Wires[at].RightPort = w.LeftPort, w.RightPort
	}
}

func (p *Picture) addHops(steps []sim.Step) {
	last := -1
	for i, step := range steps {
		if step.Leg == sim.LegNeighbour {
			continue
		}
		if last >= 0 && steps[last].Leg == step.Leg && steps[last].Host != step.Host && step.Kind != sim.StepSend {
			hop := Hop{From: p.find(steps[last].Host), To: p.find(step.Host), Back: Back(step.Leg), Step: last}
			if !slices.ContainsFunc(p.Hops, func(old Hop) bool { return old.From == hop.From && old.To == hop.To && old.Back == hop.Back }) {
				p.Hops = append(p.Hops, hop)
			}
		}
		last = i
	}
}

// Back reports whether a leg answers the sender.
func Back(leg sim.Leg) bool {
	return leg == sim.LegReply || leg == sim.LegDataReply || leg == sim.LegError
}

// Next returns the box's first step after the selected one, so that choosing a box again and again walks through it.
func (b Box) Next(selected int) int {
	if at := slices.Index(b.Steps, selected); at >= 0 {
		return b.Steps[(at+1)%len(b.Steps)]
	}
	if b.Stop != nil && b.Stop.Step >= 0 {
		return b.Stop.Step
	}
	return b.Steps[0]
}
