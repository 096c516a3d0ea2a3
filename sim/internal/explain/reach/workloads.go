package reach

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/cluster"
)

// workloads returns the pods and containers, by the names that a flow takes. Of the names for one address, it takes the shortest.
func (q *inquiry) workloads() []string {
	if q.names != nil {
		return q.names
	}
	names := []string{}
	for _, s := range q.sides {
		var order []netip.Addr
		shortest := map[netip.Addr]string{}
		for _, t := range s.Glossary.Targets() {
			isMachine := t.Kind == tool.NodeTarget || t.Kind == tool.InstanceTarget
			if t.Kind == tool.ServiceTarget || isMachine || t.Minor || len(t.Addrs) == 0 {
				continue
			}
			name := t.Name
			if t.Kind == tool.PodTarget {
				name = "pod/" + name
			}
			if old, seen := shortest[t.Addrs[0]]; !seen {
				order, shortest[t.Addrs[0]] = append(order, t.Addrs[0]), name
			} else if len(name) < len(old) {
				shortest[t.Addrs[0]] = name
			}
		}
		known := slices.Clone(names[:min(len(names), mostWorkloads)])
		for _, addr := range order {
			if !slices.Contains(known, shortest[addr]) {
				names = append(names, shortest[addr])
			}
		}
	}
	q.names = limited(q, names, mostWorkloads, "pods and containers")
	return q.names
}

func (q *inquiry) amongWorkloads() (routes []route) {
	names := q.workloads()
	var callees []*end
	for _, name := range names {
		if found, err := q.named(name, name); err == nil {
			callees = append(callees, q.atOwnPorts(name, found)[0])
		}
	}
	for _, name := range names {
		from := &end{label: name, name: name}
		for _, to := range callees {
			if to.label != name {
				routes = append(routes, route{from, to, true})
			}
		}
	}
	return routes
}

// workloadCallees returns the workloads that a sender may call, but for those at an address that is taken. It takes the others'.
func (q *inquiry) workloadCallees(sender string, taken addresses) (ends []*end) {
	senders := addresses{}
	if strings.HasPrefix(sender, "pod/") { // it may go by several names
		senders.addEach(q.sides[0].Addresses(sender)...)
	}
	for _, name := range q.workloads() {
		own := addresses{}.addEach(q.sides[0].Addresses(name)...)
		if name == sender || senders.overlap(own) || taken.overlap(own) {
			continue
		}
		if found, err := q.named(name, sender); err == nil {
			ends = merge(ends, q.atOwnPorts(name, found)...)
			taken.join(own)
		}
	}
	return ends
}

// atOwnPorts leaves the node ports' range out of the calls to a pod on its node's network, as those are to services.
func (q *inquiry) atOwnPorts(name string, ends []*end) []*end {
	for _, s := range q.sides {
		addrs := s.Addresses(name)
		isOnNode := func(p model.Pod) bool { return p.HostNetwork && len(addrs) > 0 && slices.Contains(p.Addrs, addrs[0]) }
		if c := &s.Fabric.World.Cluster; len(c.Services) > 0 && slices.ContainsFunc(c.Pods, isOnNode) {
			own := []model.Range{model.Between(1, model.FirstNodePort-1), model.Between(model.LastNodePort+1, api.MaxPort)}
			for _, e := range ends {
				e.ports = map[string][]model.Range{"tcp": own, "udp": own, ping: {allPorts}}
			}
		}
	}
	return ends
}

// withWorkloads returns the routes between workloads and all that the matrix lacks: services, hosts and networks.
// Those on an attached network are among its senders already, unless they call a service.
func (q *inquiry) withWorkloads() (routes []route) {
	taken, hosts := addresses{}, q.hostCallees()
	workloads, services := q.workloadCallees("", taken), q.serviceCallees(taken)
	for _, e := range hosts {
		taken.join(e.addrs)
	}
	networks := q.networks()
	unattached := []*end{networks[0], networks[len(networks)-1]}
	for _, e := range unattached {
		e.except.join(taken)
	}
	for _, name := range q.workloads() {
		from, callees := &end{label: name, name: name}, slices.Concat(services, unattached)
		if !q.isAttached(name) {
			callees = append(callees, hosts...)
		}
		for _, to := range callees {
			routes = append(routes, q.waysTo(from, to)...)
		}
	}
	exposed := q.exposed()
	for _, to := range slices.Concat(workloads, services) {
		// A network holds it, a host publishes it, or it is among the obvious callees.
		if to.name == "" || to.container || slices.ContainsFunc(exposed, func(e *end) bool { return e.name == to.name }) {
			continue
		}
		for _, from := range unattached {
			if from.label != model.Internet || to.namedPorts == nil { // from there its name would only lead to a node's port again
				routes = append(routes, route{from: from, to: to})
			}
		}
	}
	return routes
}

func (q *inquiry) isAttached(workload string) bool {
	return slices.ContainsFunc(q.sides[0].Addresses(workload), func(addr netip.Addr) bool {
		return slices.ContainsFunc(q.attached(), func(a attachment) bool { return a.subnet.Contains(addr) })
	})
}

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

// noteLoneWorkloads names the pods that one side lacks.
func (q *inquiry) noteLoneWorkloads() {
	for i, when := range []string{"before", "after"} {
		if names := slices.DeleteFunc(slices.Clone(q.names), func(name string) bool { return !q.sides[i].lacksPod(name) }); len(names) > 0 {
			q.omit("The state " + when + " the change lacks " + prose.Few(names, "and") + "; a pod with unknown labels stands in.")
		}
	}
}
