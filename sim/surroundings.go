package sim

import (
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/findings"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/packet"
	"github.com/whydrop/whydrop/sim/internal/trace"
)

// Findings returns the faults that the dumps show, whatever the flow.
func (n *Network) Findings() []Finding {
	all := publicFindings(n.started().findings())
	n.showMasked(&all)
	return all
}

func publicFindings(found []findings.Finding) []Finding {
	all := make([]Finding, len(found))
	for i, f := range found {
		all[i] = Finding{Kind: f.Kind, Text: f.Text, Host: f.Host, Place: pastedAt(f.At), OnPath: f.OnPath}
	}
	return all
}

// allSteps returns the steps of the shown outcomes, and of the connections that proxies make for them.
func (t *telling) allSteps() []*trace.Step {
	var steps []*trace.Step
	for _, told := range append([]*telling{t}, t.onward...) {
		for _, o := range told.shown() {
			steps = append(steps, o.Log.Steps()...)
		}
	}
	return steps
}

func (t *telling) hostsOnPath() map[string]*model.Host {
	hosts := map[string]*model.Host{}
	for _, s := range t.allSteps() {
		if !s.Host.Undumped {
			hosts[s.Host.Name] = s.Host
		}
	}
	return hosts
}

func addOnce[T comparable](list *[]T, items ...T) {
	var none T
	for _, item := range items {
		if item != none && !slices.Contains(*list, item) {
			*list = append(*list, item)
		}
	}
}

// findings ranks the network's faults by how near they lie to the flow's path.
func (t *telling) findings() []Finding {
	found := t.started().findings()
	if len(found) == 0 {
		return []Finding{}
	}
	path := findings.Path{Addrs: []netip.Addr{t.Flow.To}}
	for _, s := range t.allSteps() {
		addOnce(&path.Hosts, s.Host.Name)
		addOnce(&path.Addrs, s.Packet.Src, s.Packet.Dst)
		addOnce(&path.Spans, s.At)
		if !s.Host.Undumped {
			addOnce(&path.Interfaces, portName(s.In), portName(s.Out))
		}
	}
	return publicFindings(findings.Rank(found, path))
}

// caveats lists what the path meets that is not simulated.
func (t *telling) caveats() []Caveat {
	var caveats []Caveat
	var hosts []*model.Host
	used := map[*model.Interface]bool{}
	for _, s := range t.allSteps() {
		if s.Host.Undumped {
			continue
		}
		addOnce(&hosts, s.Host)
		used[s.In], used[s.Out] = true, true
		if s.Route != nil && s.Route.Encap != "" {
			addOnce(&caveats, Caveat{Host: s.Host.Name, Text: "This route wraps the packet (" + s.Route.Encap + "), which is not simulated.", Place: pastedAt(s.Route.At)})
		}
		if dev := s.Host.Interface("kube-ipvs0"); dev != nil && s.Event == trace.Delivered && s.Packet.Leg == packet.Request && len(s.Host.IPVS) == 0 && !s.Host.Shown.Has(model.ShownIPVS) && dev.Has(s.Packet.Dst) {
			addOnce(&caveats, Caveat{Host: s.Host.Name, Text: "The address is a service's, but IPVS's table was not pasted, so the trace ends on the node. Paste `ipvsadm -ln`.", Place: pastedAt(dev.At)})
		}
		if s.Event == trace.Bridged && s.Host.Interface(s.Out.Master).Bridge.VLANFiltering {
			addOnce(&caveats, Caveat{Host: s.Host.Name, Text: s.Out.Master + " filters VLANs by port, which is not simulated.", Place: pastedAt(s.Host.Interface(s.Out.Master).At)})
		}
	}
	for _, h := range hosts {
		if t.Flow.To.Is6() && lacksIPv6Rules(h) {
			caveats = append(caveats, Caveat{Host: h.Name, Text: "The flow is IPv6, and only " + h.Name + "'s IPv4 rules were pasted. Paste `ip6tables-save`."})
		}
		for _, u := range t.Glossary.Unsimulated(h) {
			if u.Device == "" || h.Interface(u.Device) != nil && used[h.Interface(u.Device)] {
				addOnce(&caveats, Caveat{Host: h.Name, Text: u.Text, Place: pastedAt(u.At)})
			}
		}
	}
	if len(hosts) == 0 && !t.traced.Exhausted {
		caveats = append(caveats, Caveat{Text: "The flow passes none of the pasted hosts, so the paste has no say in it."})
	}
	return caveats
}

func lacksIPv6Rules(h *model.Host) bool {
	of := func(families ...model.Family) bool {
		return slices.ContainsFunc(h.Tables, func(t *model.Table) bool { return slices.Contains(families, t.Family) })
	}
	return of(model.IPv4) && !of(model.IPv6, model.Inet) && !h.Shown.Has(model.ShownIP6Tables) && !h.Shown.Has(model.ShownNFTables)
}
