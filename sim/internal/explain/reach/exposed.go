package reach

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/cluster"
)

// A listedService is what all sides say of a cluster's service.
type listedService struct {
	name  string
	ports map[string][]model.Range
	// outside has its addresses outside, on each side that has any. Its name leads to the first.
	outside [][]netip.Addr
}

// listedServices returns the services that manifests or kubectl show.
func (q *inquiry) listedServices() (all []*listedService) {
	byName := map[string]*listedService{}
	for _, side := range q.sides {
		for _, s := range side.Fabric.World.Cluster.Services {
			if s.At.Origin() == model.Assumed { // the name server that stands in, which is among the workloads
				continue
			}
			name := "svc/" + tool.Qualified(s.Namespace, s.Name)
			if byName[name] == nil {
				byName[name] = &listedService{name: name, ports: map[string][]model.Range{}}
				all = append(all, byName[name])
			}
			listed := byName[name]
			if len(s.ExternalIPs) > 0 {
				listed.outside = append(listed.outside, s.ExternalIPs)
			}
			for _, p := range s.Ports {
				proto := max(p.Proto, model.TCP).String()
				listed.ports[proto] = append(listed.ports[proto], model.Const(uint64(p.Port)))
			}
		}
	}
	return all
}

func (q *inquiry) serviceEnd(s *listedService) *end {
	e := &end{label: s.name, name: s.name, ports: s.ports}
	for _, side := range q.sides {
		ports, _ := side.NamedPorts(s.name)
		e.namedPorts = append(e.namedPorts, ports...)
	}
	return e
}

// otherAddresses returns a service at its addresses outside that its name does not lead to on every side.
func (q *inquiry) otherAddresses(s *listedService) []*end {
	others := addresses{}
	for _, addr := range slices.Concat(s.outside...) {
		isMadeUp := slices.ContainsFunc(q.sides, func(side *side) bool { return side.Fabric.World.MadeUp.Has(addr) })
		if !isMadeUp && slices.ContainsFunc(s.outside, func(addrs []netip.Addr) bool { return addrs[0] != addr }) {
			others.addEach(addr)
		}
	}
	if len(others) == 0 {
		return nil
	}
	return []*end{{label: s.name, addrs: others, ports: s.ports}}
}

// serviceAddresses returns those that services have outside, in a cluster with no dump. No machine of a network has them.
func (q *inquiry) serviceAddresses() addresses {
	all := addresses{}
	for _, s := range q.sides {
		for _, service := range s.Fabric.World.Cluster.Services {
			for _, addr := range service.ExternalIPs {
				if len(s.pastedHosts()) == 0 {
					all.addEach(addr)
				}
			}
		}
	}
	return all
}

// serviceCallees returns the services as the cluster calls them, and takes their addresses.
func (q *inquiry) serviceCallees(taken addresses) (ends []*end) {
	for _, s := range limited(q, q.listedServices(), mostServices, "services") {
		ends = append(ends, q.serviceEnd(s))
		taken.addEach(q.sides[0].Addresses(s.name)...)
	}
	return ends
}

// exposed returns what a cluster offers to the outside: services with an address there, and the ports that its nodes publish.
func (q *inquiry) exposed() (ends []*end) {
	q.noteIngresses()
	all := slices.DeleteFunc(q.listedServices(), func(s *listedService) bool { return s.outside == nil })
	for _, s := range limited(q, all, mostServices, "exposed services") {
		ends = slices.Concat(ends, []*end{q.serviceEnd(s)}, q.otherAddresses(s))
	}
	return append(ends, limited(q, q.doors(), mostServices, "nodes and services with node ports")...)
}

// doors returns the nodes with no dump, at the ports that they publish. A node port without a number goes by its service's port.
func (q *inquiry) doors() (ends []*end) {
	byName := map[string]*end{}
	for _, s := range q.sides {
		for _, d := range cluster.Doors(s.Glossary) {
			label, name, port := "node/"+d.Node.Name, "node/"+d.Node.Name, d.Port
			switch {
			case port == 0 && d.Service.Listed.NodePortAddr.IsValid():
				label, name, port = "svc/"+d.Service.Name+" by a node port", tool.NodePortName(d.Service.Name), d.ServicePort
				q.omit("A service that is called by a node port is listed with its own port: Kubernetes picks the node's, in 30000-32767.")
			case port == 0 || d.Node.StandIn.Source == nil || !s.Glossary.Knows(name): // it is among the hosts
				continue
			}
			if byName[name] == nil {
				byName[name] = &end{label: label, name: name, ports: map[string][]model.Range{}}
				ends = append(ends, byName[name])
			}
			ports := byName[name].ports
			ports[d.Proto.String()] = append(ports[d.Proto.String()], model.Const(uint64(port)))
		}
	}
	return ends
}

// pastBalancer returns the ways to a named service besides the address outside that its name leads to: its other addresses,
// and its node ports without numbers if the scope has all that they may have.
func (q *inquiry) pastBalancer(from, byName *end) (ends []*end) {
	ports, _ := parsePorts("", q.scope.Ports)
	hasRange := func(r model.Range) bool { return r.Covers(model.Between(model.FirstNodePort, model.LastNodePort)) }
	for _, side := range q.sides {
		t, _ := side.Glossary.Resolve(byName.label)
		if from.name != "" || len(t.Outside) == 0 {
			continue
		}
		if slices.ContainsFunc(ports, hasRange) {
			ends = slices.DeleteFunc(q.doors(), func(e *end) bool { return e.name != tool.NodePortName(t.Name) })
		}
		for _, s := range q.listedServices() {
			if s.name == "svc/"+t.Name && byName.name != "" { // an end of addresses has them all
				ends = append(ends, q.otherAddresses(s)...)
			}
		}
		break
	}
	return ends
}

func (q *inquiry) noteIngresses() {
	var all []string
	for _, s := range q.sides {
		for _, in := range s.Fabric.World.Cluster.Ingresses {
			all = append(all, strings.TrimSpace(in.Kind+" "+tool.Qualified(in.Namespace, in.Name)))
		}
	}
	if len(all) > 0 {
		q.omit("What a proxy lets in by " + prose.Few(distinct(all), "and") + " is not looked at.")
	}
}
