package sim

// Trace says what Linux does with a flow.
func (n *Network) Trace(Query) (*Result, error) {
	return nil, &Error{Message: "the engine is not built yet"}
}

// Findings returns the faults that the dumps show, whatever the flow.
func (n *Network) Findings() []Finding { return nil }

// Suggest returns values for a flow's fields.
func (n *Network) Suggest() Suggestions { return Suggestions{} }

// AskLine says what the flow's packets made of a line: whether it matched, which clause missed, or why it was never reached.
func (n *Network) AskLine(Query, Place) (LineReport, error) {
	return LineReport{}, &Error{Message: "the engine is not built yet"}
}
