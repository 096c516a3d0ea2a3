package sim

// Read finds the dumps in the input's files.
func Read(Input) (*Network, error) { return nil, &Error{Message: "the readers are not built yet"} }

// Apply returns the network as the commands leave it. The receiver stays as it is.
func (n *Network) Apply(...Edit) (*Network, error) {
	return nil, &Error{Message: "the command interpreter is not built yet"}
}
