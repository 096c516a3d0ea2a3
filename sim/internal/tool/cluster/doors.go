package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/kubeproxy"
)

// A Door is a port of a node that leads to a pod: a node port, a host port, or one of a pod on the node's own network.
type Door struct {
	Proto model.Proto
	// Port is zero for a node port whose number is not shown.
	Port uint16
	// Node is the one that it is called on, of those that have it.
	Node *model.Host
	addr netip.Addr
	// Service has it as a way to its ServicePort. A pod's own door is listed once without, and once for each service of that pod.
	Service     *kubeproxy.Service
	ServicePort uint16
	pod         *model.Pod
}

var nodePortRange = model.Between(model.FirstNodePort, model.LastNodePort)

// numbers returns those that a door may have.
func (d Door) numbers() model.Range {
	if d.Port == 0 {
		return nodePortRange
	}
	return model.Const(uint64(d.Port))
}

func (d Door) mayBe(proto model.Proto, port uint16) bool {
	return d.Proto == proto && d.numbers().Covers(model.Const(uint64(port)))
}

func (d Door) String() string {
	if d.pod != nil {
		return "a host port of pod " + d.pod.FullName()
	}
	return "a node port of service " + d.Service.Title()
}

// Doors returns all that the paste shows, those with numbers first.
func Doors(g *tool.Glossary) []Door { return doorsOf(g) }

var doorsOf = tool.Memo(findDoors)

func findDoors(w *model.World) (doors []Door) {
	nodes := nodesOf(w)
	if len(nodes.all) == 0 {
		return nil
	}
	services, ofPods := kubeproxy.ServicesOf(w), map[tool.Endpoint]Door{}
	add := func(d Door, n nodeHost) Door {
		d.Node, d.addr = n.Host, cmp.Or(d.addr, n.addr)
		doors = append(doors, d)
		return d
	}
	onNodes := map[netip.Addr]*model.Pod{}
	for i := range w.Cluster.Pods {
		pod := &w.Cluster.Pods[i]
		addr := tool.First4(pod.Addrs)
		if pod.HostNetwork && pod.HoldsAddress() {
			onNodes[addr] = pod
		}
		for _, p := range pod.Ports {
			if port := hostPort(pod, p); port != 0 && !p.HostIP.IsLoopback() {
				if n, ok := nodes.having(addr); ok {
					d := Door{Proto: p.Proto, Port: port, pod: pod, addr: boundTo(w, n.addr, p)}
					ofPods[tool.Endpoint{Proto: p.Proto, AddrPort: netip.AddrPortFrom(addr, p.Port)}] = add(d, n)
				}
			}
		}
	}
	for _, s := range services {
		for _, p := range s.Ports {
			if d := (Door{Proto: p.Proto, Port: p.NodePort, Service: s, ServicePort: p.Port}); p.NodePort != 0 || p.Picked {
				add(d, nodes.entry(s, p))
			}
			for _, b := range p.Backends {
				d, ok := ofPods[tool.Endpoint{Proto: p.Proto, AddrPort: b}]
				if pod := onNodes[b.Addr()]; !ok && pod != nil && s.Listed != nil && s.Listed.Selector != nil {
					n, found := nodes.having(b.Addr()) // it need not declare the port
					d, ok = Door{Proto: p.Proto, Port: b.Port(), Node: n.Host, addr: n.addr, pod: pod}, found
				}
				if d.Service, d.ServicePort = s, p.Port; ok {
					doors = append(doors, d)
				}
			}
		}
	}
	slices.SortStableFunc(doors, func(a, b Door) int { return cmp.Compare(min(b.Port, 1), min(a.Port, 1)) })
	return slices.DeleteFunc(doors, func(d Door) bool { return !d.Proto.HasPorts() })
}

// hostPort returns the port that a container's has on its node, or zero.
func hostPort(pod *model.Pod, p model.ServicePort) uint16 {
	switch {
	case !pod.HoldsAddress() || !tool.First4(pod.Addrs).IsValid() || p.HostIP.Is6() && !p.HostIP.IsUnspecified():
		return 0
	case pod.HostNetwork:
		return p.Port
	}
	return p.NodePort
}

// boundTo returns the one address of a node that has a host port, if not all do. A made-up one stands for whichever is asked for.
func boundTo(w *model.World, node netip.Addr, p model.ServicePort) netip.Addr {
	if p.HostIP.IsUnspecified() || !p.HostIP.IsLoopback() && w.MadeUp.Has(node) {
		return netip.Addr{}
	}
	return p.HostIP
}

// A nodeHost is a node of a completed world.
type nodeHost struct {
	*model.Host
	addr    netip.Addr
	subnets []netip.Prefix
}

type nodeHosts struct {
	all    []nodeHost
	byAddr map[netip.Addr]nodeHost // their own, and their listed pods'
}

// nodesOf returns the nodes, first the one that calls from outside come to: the one made up for that, or else a pasted one.
func nodesOf(w *model.World) (nodes nodeHosts) {
	listed := map[string]netip.Addr{}
	for _, n := range w.Cluster.Nodes {
		listed[n.Name] = tool.First4(n.Addrs)
	}
	nodes.byAddr = map[netip.Addr]nodeHost{}
	pods := map[string][]netip.Addr{}
	for _, p := range w.Cluster.Pods {
		if addr := tool.First4(p.Addrs); addr.IsValid() && p.HoldsAddress() {
			pods[p.Node] = append(pods[p.Node], addr)
		}
	}
	for _, h := range w.Hosts {
		if addr, ok := listed[h.Name]; ok || kubeproxy.On(h).Name != "" || kubeproxy.RoutesPods(h) {
			l := layout.Of(h)
			n := nodeHost{h, cmp.Or(addr, nodeAddress(l)), podSubnets(l)}
			switch {
			case !n.addr.IsValid():
				continue
			case h.Name == otherNode:
				nodes.all = slices.Insert(nodes.all, 0, n)
			default:
				nodes.all = append(nodes.all, n)
			}
			for _, a := range append(pods[h.Name], n.addr) {
				nodes.byAddr[a] = n
			}
		}
	}
	return nodes
}

// having returns the node of the pod at an address.
func (nodes nodeHosts) having(pod netip.Addr) (nodeHost, bool) {
	if n, ok := nodes.byAddr[pod]; ok {
		return n, true
	}
	for _, n := range nodes.all {
		if slices.ContainsFunc(n.subnets, model.Only(pod).Overlaps) {
			return n, true
		}
	}
	return nodeHost{}, false
}

// entry returns the node on which a node port is called. One that keeps traffic local is open only where its pods are.
func (nodes nodeHosts) entry(s *kubeproxy.Service, p *kubeproxy.Port) nodeHost {
	for i := 0; s.Listed != nil && s.Listed.LocalExternal.Source != nil && i < len(p.Backends); i++ {
		if n, ok := nodes.having(p.Backends[i].Addr()); ok {
			return n
		}
	}
	return nodes.all[0]
}

func doorsTo(g *tool.Glossary, t tool.Target) []Door {
	if t.Kind != tool.ServiceTarget {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(Doors(g)), func(d Door) bool { return d.Service == nil || d.Service.Name != t.Name })
}

// FromOutside returns where the door is that a sender means by a service's name and a port, if it means one.
// A private address may be a pod's, so on the service's own ports only a public one does.
func FromOutside(g *tool.Glossary, t tool.Target, from netip.Addr, proto model.Proto, port uint16) (netip.AddrPort, bool) {
	doors := doorsTo(g, t)
	isOwn := slices.ContainsFunc(t.Ports, func(p tool.Port) bool { return p.Proto == proto && p.Port == port })
	if len(doors) == 0 || !from.Is4() || !isUnclaimed(g, from) || isOwn && (len(t.Outside) > 0 || !wiring.IsPublic(from)) {
		return netip.AddrPort{}, false
	}
	for _, d := range doors {
		if standIn := d.standIn(); d.Proto == proto && d.ServicePort == port && standIn.IsValid() {
			return netip.AddrPortFrom(standIn, port), true
		} else if d.Proto == proto && d.ServicePort == port && d.Port != 0 {
			return netip.AddrPortFrom(d.addr, d.Port), true
		}
	}
	first, _ := doorAt(g, proto, port)
	for _, d := range doors {
		if d.mayBe(proto, port) && d.Port == first.Port {
			return netip.AddrPortFrom(cmp.Or(d.standIn(), d.addr), port), true
		}
	}
	return netip.AddrPort{}, false
}

// standIn returns the address that stands for a node port without a number, if it has one.
func (d Door) standIn() netip.Addr {
	if d.Port != 0 {
		return netip.Addr{}
	}
	return d.Service.Listed.NodePortAddr
}

func doorAt(g *tool.Glossary, proto model.Proto, port uint16) (Door, bool) {
	for _, d := range Doors(g) {
		if d.mayBe(proto, port) {
			return d, true
		}
	}
	return Door{}, false
}

// namedPorts returns the ports by which a service's name leads to different places from outside.
func namedPorts(g *tool.Glossary, name string) (ports []model.Range, hasDoors bool) {
	if len(Doors(g)) == 0 {
		return nil, false
	}
	t, _ := g.Resolve(name)
	for _, d := range doorsTo(g, t) {
		ports = append(ports, d.numbers())
	}
	if slices.Contains(ports, nodePortRange) { // less the numbers that others have
		for _, d := range Doors(g) {
			ports = append(ports, d.numbers())
		}
	}
	for i := 0; ports != nil && i < len(t.Ports); i++ {
		ports = append(ports, model.Const(uint64(t.Ports[i].Port)))
	}
	return ports, ports != nil
}

// guesses says what a name was taken for, where it has led to a door.
func guesses(t tool.Traced) []model.Guess {
	first := slices.IndexFunc(t.Steps, func(s *trace.Step) bool { return s.Packet.HasPorts() })
	if _, err := netip.ParseAddr(t.To); err == nil || first < 0 || len(Doors(t.Glossary)) == 0 {
		return nil
	}
	p := &t.Steps[first].Packet
	target, _ := t.Glossary.Resolve(t.To)
	for _, d := range Doors(t.Glossary) {
		switch {
		case d.Proto != p.Proto:
		case d.standIn() == p.Dst:
			return []model.Guess{{
				Question: model.Question{Command: kubeproxy.ShowService(d.Service.Listed)},
				Text: fmt.Sprintf("Kubernetes picks a node port in %d-%d for each port of service %s, and the paste does not show which. "+
					"%s:PORT stands for it, on any node.", model.FirstNodePort, model.LastNodePort, d.Service.Name, p.Dst),
			}}
		case target.Kind == tool.ServiceTarget && d.Service != nil && d.Service.Name == target.Name &&
			d.addr == p.Dst && d.mayBe(p.Proto, p.DstPort) && !slices.Contains(target.Addrs, p.Dst):
			return []model.Guess{{Text: fmt.Sprintf("From outside, %s is taken to mean %s, on %s.", t.To, d, d.Node.Name)}}
		}
	}
	return nil
}
