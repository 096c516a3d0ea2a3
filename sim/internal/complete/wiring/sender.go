package wiring

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/kernel"
)

// Ends are a flow's ends, and the interface by which the user says that its request comes in.
type Ends struct {
	Sender   string // a host's name, if the flow names one
	From, To netip.Addr
	In       string
	Owner    string // the host whose interface that is, if several have one of the name
}

// FindSender returns the host that the flow names, or that has its source address, or else a machine with no dump.
func (s *Topology) FindSender(p *choice.Path, f Ends) (*kernel.Host, error) {
	if i := slices.IndexFunc(s.Hosts, func(h *kernel.Host) bool { return h.Name == f.Sender }); i >= 0 {
		return s.Hosts[i], nil
	}
	owners := s.Owners(f.From)
	if pasted := slices.DeleteFunc(slices.Clone(owners), func(h *kernel.Host) bool { return h.StandIn.Source != nil }); len(pasted) > 0 {
		owners = pasted
	}
	if len(owners) == 1 {
		return owners[0], nil
	}
	if len(owners) > 1 {
		err := &Error{Field: "from", Message: fmt.Sprintf("%d hosts have the address %s; name the one that sends", len(owners), f.From)}
		for _, h := range owners {
			err.Choices = append(err.Choices, h.Name)
			if h.Owner(f.From) != nil && err.At.Source == nil {
				err.At = addressAt(h.Owner(f.From), f.From)
			}
		}
		return nil, err
	}
	s.sender = f.From
	if err := s.attachSender(f); err != nil {
		return nil, err
	}
	p.Note(choice.Machine, "", f.From.String())
	if sites := s.place(f.From); f.In == "" && len(sites) > 0 && sites[0].Egress.Kind == model.BridgeLink {
		p.Note(choice.SenderPort, sites[0].Egress.model.Name, sites[0].Egress.Name)
	}
	return s.MachineAt(f.From).Host, nil
}

func addressAt(dev *model.Interface, addr netip.Addr) model.Span {
	return dev.Addrs[slices.IndexFunc(dev.Addrs, func(a model.Address) bool { return a.Prefix.Addr() == addr })].At
}

// attachSender puts a sender with no dump behind the interface that the user says its request comes in by.
// So it does with one that no route leads to, on the interface that it calls: it may well send, but can get no answer.
func (s *Topology) attachSender(f Ends) error {
	sites := s.place(f.From)
	uplinks := s.UplinksFor(f.From)
	// A VPN takes the Internet in two halves, so as to leave the default route alone. Who calls the uplink still comes in by that.
	called := slices.IndexFunc(uplinks, func(up Site) bool { return up.Egress.Has(f.To) && up.Gateway.IsValid() })
	splitDefault := len(sites) > 0 && sites[0].Route.Dst.Bits() == 1 && sites[0].Egress.IsTunnel()
	if f.In == "" && called >= 0 && splitDefault {
		s.places[f.From] = uplinks[called : called+1]
	}
	// A link that is down has no route, but its neighbours are on it all the same.
	joinsEnds := func(a model.Address) bool { return a.Prefix.Addr() == f.To && a.Subnet().Contains(f.From) }
	isCutOff := len(sites) == 0 &&
		slices.ContainsFunc(s.Links, func(l *Link) bool { return l.Down && slices.ContainsFunc(l.Addrs, joinsEnds) })
	if f.In == "" && len(sites)+len(uplinks) > 0 && !isCutOff {
		return nil
	}
	named := func(l *Link) bool { return l.Name == f.In || f.In == "" && l.Has(f.To) }
	if ofOthers := func(at Site) bool { return at.Egress.model.Name != f.Owner }; len(sites) > 1 && f.Owner != "" {
		if own := slices.DeleteFunc(slices.Clone(sites), ofOthers); len(own) > 0 {
			sites = own
		}
	}
	if kept := slices.DeleteFunc(slices.Clone(sites), func(at Site) bool { return !named(at.Egress) && !named(at.End) }); len(kept) > 0 {
		s.places[f.From] = kept
		return nil
	}
	if i := slices.IndexFunc(uplinks, func(up Site) bool { return named(up.Egress) }); i >= 0 && uplinks[i].Gateway.IsValid() {
		s.places[f.From] = uplinks[i : i+1]
		return nil
	}
	var names []string
	for _, l := range s.Links {
		if ends := s.openEnds(l, nil); len(ends) > 0 && l.Master == "" {
			names = append(names, l.Name)
			if named(l) {
				s.places[f.From] = []Site{{Egress: l, End: ends[0], Route: &model.Route{}}}
				return nil
			}
		}
	}
	isDead := func(l *Link) bool { return named(l) && (l.Down || l.NoCarrier && l.Kind != model.BridgeLink) }
	if i := slices.IndexFunc(s.Links, isDead); i >= 0 {
		s.places[f.From] = []Site{{Egress: s.Links[i], End: s.Links[i], Route: &model.Route{}}}
		return nil
	}
	message := fmt.Sprintf("no host has the address %s or a route to it; name the interface that it comes in by", f.From)
	if f.In != "" {
		message = fmt.Sprintf("no host has an interface %q that a machine with no dump could be on", f.In)
	}
	return &Error{Field: "in", Message: message, Choices: names}
}

// An Error is a flow that cannot be traced.
type Error struct {
	Field   string // the part of the flow at fault, if one is
	At      model.Span
	Message string
	Choices []string
}

func (e *Error) Error() string { return e.Message }
