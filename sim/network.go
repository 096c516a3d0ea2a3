package sim

import "github.com/whydrop/whydrop/sim/internal/model"

// A Network is the hosts that a paste describes. It is never changed once read, so goroutines may share it.
type Network struct {
	input     Input
	world     *model.World
	receipt   Receipt
	originals originals
	engine    engine
}

// Receipt says what was found, for which host and on which lines, what was not understood, and what is missing.
func (n *Network) Receipt() Receipt { return n.receipt }

// Input returns what the network was read from, with any edits applied since.
func (n *Network) Input() Input { return n.input }
