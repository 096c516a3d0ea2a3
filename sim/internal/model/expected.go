package model

import (
	"net/netip"
	"slices"
)

// An ExpectedPort is what configuration suggests, a search shows or a server tells, of ports whose sockets were not pasted.
type ExpectedPort struct {
	At          Span
	Proto       Proto  // zero is any
	First, Last uint16 // zero is any
	Loopback    bool   // it holds only for a loopback address
	Outside     bool   // or only for any other
	Told        bool   // by the server or its manager
	// Listens is On or Off for what is taken, and NotShown where it is as likely one as the other.
	Listens Tristate
	Why     string // a clause that says why nothing may listen
}

// Expectations returns what is known of ports without a socket, what was seen before what is configured.
func (h *Host) Expectations() []ExpectedPort {
	if len(h.Searched) == 0 {
		return h.Expected
	}
	return slices.Concat(h.Searched, h.Expected)
}

// ExpectedAt returns the first of the host's expectations that fits, or nil.
func (h *Host) ExpectedAt(proto Proto, at netip.AddrPort) *ExpectedPort {
	for _, e := range h.Expectations() {
		hasPort := e.First == 0 || e.First <= at.Port() && at.Port() <= e.Last
		hasProto := e.Proto == 0 || e.Proto == proto
		if hasPort && hasProto && (!e.Loopback && !at.Addr().IsLoopback() || !e.Outside && at.Addr().IsLoopback()) {
			return new(e)
		}
	}
	return nil
}
