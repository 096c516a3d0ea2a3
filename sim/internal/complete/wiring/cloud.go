package wiring

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// Called returns the address that a flow's request has when it reaches the dumped hosts. That is not the one that its sender calls
// if a cloud, or a router in front of a lone private host, translates it.
func (s *Topology) Called(p *choice.Path, f Ends) netip.Addr {
	if !f.To.Is4() || !IsPublic(f.To) || s.Owned(f.To) {
		return f.To
	}
	for _, l := range s.Links {
		if own := l.shownAddress(model.IPv4); l.Public.Prefix.Addr() == f.To && own.IsValid() {
			p.Take(model.Guess{Text: fmt.Sprintf("The cloud translates %s to %s's address %s (%s).", f.To, l.model.Name, own, l.Public.At)})
			s.ByPublicAddress = true
			return own
		}
	}
	fromOutside := f.Sender == "" && IsPublic(f.From) && !s.Owned(f.From) && len(s.locate(f.From)) == 0
	up := s.loneUplink(f.To)
	byUplink := up != nil && (f.In == "" || f.In == up.Name)
	if !fromOutside || !byUplink || len(s.locate(f.To)) > 0 {
		return f.To
	}
	h, own := up.model, up.shownAddress(model.IPv4)
	g := model.Guess{
		Question: choice.Question{Kind: choice.CloudAddress, Host: h.Name, Subject: f.To.String(), Answers: choice.YesNo}, Answer: "yes",
		Text: fmt.Sprintf("%s has only private addresses, so %s is taken to be its public one, which a cloud or a router translates to %s.",
			h.Name, f.To, own),
		Doubt: fmt.Sprintf("%s is taken to be translated to %s's address %s", f.To, h.Name, own),
	}
	if p.Take(g) == "yes" {
		return own
	}
	return f.To
}

// FacesCloud reports whether a link is a card that a cloud would filter: an uplink, or one that was only sketched for a flow.
func (w *Wiring) FacesCloud(l *Link) bool {
	if l.model.Cloud.Filter == nil {
		return false
	}
	sketched := l.At.Origin() != model.Pasted || l.Lease.Source != nil
	leadsInward := l.Kind != "" || l.Peer != nil || l.IsTunnel() || ifname.ForGuests(l.Name)
	// A stand-in's own interfaces are known for what they are. Those with no name were drawn for a family that it has no address in.
	return w.IsUplink(l) || sketched && !leadsInward && (l.model.StandIn.Source == nil || l.At.Source == nil)
}

// loneUplink returns the preferred uplink of the only host that has any, if all of that host's IPv4 addresses are private.
func (w *Wiring) loneUplink(like netip.Addr) *Link {
	isNoCard := func(up Site) bool { return up.Egress.IsTunnel() || up.Egress.model.StandIn.Source != nil }
	uplinks := slices.DeleteFunc(w.UplinksFor(like), isNoCard)
	if len(uplinks) == 0 || slices.ContainsFunc(uplinks, func(up Site) bool { return up.Egress.model != uplinks[0].Egress.model }) {
		return nil
	}
	up := uplinks[0].Egress
	isPublic := func(l *Link) bool { return l.model == up.model && IsPublic(l.shownAddress(model.IPv4)) }
	if !up.shownAddress(model.IPv4).IsValid() || up.Public.Prefix.IsValid() || slices.ContainsFunc(w.Links, isPublic) {
		return nil
	}
	return up
}
