package reach

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/tool"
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

// noteLoneWorkloads names the pods that one side lacks.
func (q *inquiry) noteLoneWorkloads() {
	for i, when := range []string{"before", "after"} {
		if names := slices.DeleteFunc(slices.Clone(q.names), func(name string) bool { return !q.sides[i].lacksPod(name) }); len(names) > 0 {
			q.omit("The state " + when + " the change lacks " + prose.Few(names, "and") + "; a pod with unknown labels stands in.")
		}
	}
}
