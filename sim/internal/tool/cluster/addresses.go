package cluster

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/kubeproxy"
)

// The nodes that are made up. Traffic from outside comes to the one without pods, as most of it does in a real cluster.
const (
	podsNode  = "pods-node"
	otherNode = "other-node"
)

// The ranges for what the paste shows no address of. Clusters seldom use them.
var (
	madeUpPods     = netip.MustParsePrefix("10.212.0.0/15")
	madeUpServices = netip.MustParsePrefix("10.214.0.0/16")
	madeUpNodes    = netip.MustParsePrefix("10.215.0.0/16")
	// Services are numbered from the other end of their range.
	madeUpNodePorts = netip.MustParsePrefix("10.214.0.0/17")
)

// An allocator gives addresses to the nodes, pods and services that the paste shows none of.
type allocator struct {
	*tool.Draft
	taken map[netip.Addr]bool
}

// A pool is a range that is handed out from its top, where real addresses are rarest.
type pool struct {
	netip.Prefix
	last netip.Addr
}

func newPool(p netip.Prefix) *pool { return &pool{p, model.PrefixRange(p).Max.Addr(model.IPv4)} }

func (a *allocator) next(p *pool, name string) []netip.Addr {
	for p.last = p.last.Prev(); a.taken[p.last]; {
		p.last = p.last.Prev()
	}
	if !p.Contains(p.last.Prev().Prev()) {
		return nil
	}
	a.taken[p.last] = true
	a.MakeUp(model.Only(p.last), name)
	return []netip.Addr{p.last}
}

// makeUpAddresses lets a trace run on manifests alone. It reports whether it has placed the pods on nodes of its own making.
func makeUpAddresses(d *tool.Draft) bool {
	a := &allocator{d, map[netip.Addr]bool{}}
	c := &d.Cluster
	for _, n := range c.Nodes {
		a.taken[tool.First4(n.Addrs)] = true
	}
	for _, s := range c.Services {
		a.taken[tool.First4(s.ClusterIPs)] = true
	}
	for i := range c.Pods {
		a.notePod(&c.Pods[i])
	}
	bridge, dumped := dumpedPodRange(d)
	switch {
	case dumped && bridge.IsValid() && len(c.Policies)+len(c.Workloads) > 0:
		a.addressPods(newPool(bridge))
	case !dumped && (len(d.Given.Hosts) == 0 || len(c.Policies)+len(c.Workloads) > 0):
		a.placePods()
		a.addressPods(newPool(a.podRange()))
	default:
		return false
	}
	if !slices.ContainsFunc(d.Given.Hosts, func(h *model.Host) bool { return kubeproxy.On(h).Name != "" }) {
		a.addressServices()
	}
	return !dumped
}

// notePod takes a pod's address from its own dump. Policies go by addresses, so of manifests that repeat one only the first keeps it.
func (a *allocator) notePod(p *model.Pod) {
	if h := a.Given.Host(p.Name); h != nil && len(p.Addrs) == 0 {
		if own := nodeAddress(layout.Of(h)); own.IsValid() {
			p.Addrs = []netip.Addr{own}
		}
	}
	addr := tool.First4(p.Addrs)
	if p.NodeAddr.IsValid() && p.NodeAddr == addr {
		p.HostNetwork = true
	}
	repeated := a.taken[addr] && p.PortsShown && !p.HostNetwork
	onlyPolicies := len(a.Given.Hosts) == 0 && len(a.Cluster.Policies) > 0
	if onlyPolicies && addr.IsValid() && (repeated || !p.HoldsAddress()) {
		p.Addrs = nil
	}
	a.taken[addr] = a.taken[addr] || p.HoldsAddress()
}

// dumpedPodRange reports whether some host is a node, and returns the range of the first one's pods if they share a bridge.
func dumpedPodRange(d *tool.Draft) (bridge netip.Prefix, dumped bool) {
	for _, h := range d.Given.Hosts {
		l := layout.Of(h)
		isListed := func(n model.Node) bool { return n.Name == h.Name || h.Owner(tool.First4(n.Addrs)) != nil }
		runsPods := func(p model.Pod) bool { return p.Node == h.Name }
		dumped = dumped || kubeproxy.RoutesPods(h) || kubeproxy.On(h).Name != "" ||
			slices.ContainsFunc(d.Cluster.Nodes, isListed) || slices.ContainsFunc(d.Cluster.Pods, runsPods)
		for _, s := range l.Subnets {
			if ifname.BridgeTool(s.Device) == ifname.CNIBridge && s.Prefix.Addr().Is4() {
				bridge = cmp.Or(bridge, s.Prefix)
			}
		}
	}
	return bridge, dumped
}

// podRange returns the range of the pods that have addresses, or else the made-up one.
func (a *allocator) podRange() netip.Prefix {
	for _, p := range a.Cluster.Pods {
		addr := tool.First4(p.Addrs)
		// There the made-up pods would take each other's addresses, or those of nodes and services.
		isNearMadeUp := madeUpPods.Contains(addr) || madeUpServices.Contains(addr) || madeUpNodes.Contains(addr)
		if addr.IsPrivate() && !onHostNetwork(p) && !isNearMadeUp {
			return netip.PrefixFrom(addr, 16).Masked()
		}
	}
	return madeUpPods
}

// placePods gives every pod a node, and every node with pods an address.
func (a *allocator) placePods() {
	c, nodes, places := &a.Cluster, newPool(madeUpNodes), map[string]int{}
	isExposed := func(s model.Service) bool {
		return s.Type == "NodePort" || s.Type == "LoadBalancer" || len(s.ExternalIPs) > 0
	}
	for i, n := range c.Nodes {
		places[n.Name] = i
	}
	node := func(name string, shown netip.Addr) *model.Node {
		if _, known := places[name]; !known {
			places[name], c.Nodes = len(c.Nodes), append(c.Nodes, model.Node{Name: name})
		}
		n := &c.Nodes[places[name]]
		if own, err := netip.ParseAddr(name); err == nil {
			shown = own
		}
		switch {
		case tool.First4(n.Addrs).IsValid():
		case shown.Is4() && !a.taken[shown]:
			n.Addrs, a.taken[shown] = append(slices.Clip(n.Addrs), shown), true
		default:
			n.Addrs = append(a.next(nodes, "node/"+name), n.Addrs...)
		}
		return n
	}
	unplaced := podsNode
	if len(c.Nodes) == 1 {
		unplaced = c.Nodes[0].Name
	} else if len(c.Nodes) == 0 && slices.ContainsFunc(c.Services, isExposed) {
		node(otherNode, netip.Addr{})
	}
	for i := range c.Pods {
		if p := &c.Pods[i]; onHostNetwork(*p) {
			if addr := tool.First4(p.Addrs); addr.IsValid() && p.Node != "" && !slices.Contains(nodeAddrs(c, places, p.Node), addr) {
				a.taken[addr] = false
			}
			p.HostNetwork, p.Node = true, cmp.Or(p.Node, otherNode)
			if n := node(p.Node, tool.First4(p.Addrs)); len(p.Addrs) == 0 {
				p.Addrs = n.Addrs[:min(1, len(n.Addrs))]
			}
		}
	}
	for i := range c.Pods {
		p := &c.Pods[i]
		p.Node = cmp.Or(p.Node, unplaced)
		node(p.Node, p.NodeAddr)
	}
	if len(c.Nodes) == 0 && len(c.Services) > 0 {
		node(podsNode, netip.Addr{})
	}
}

func nodeAddrs(c *model.Cluster, places map[string]int, name string) []netip.Addr {
	if i, known := places[name]; known {
		return c.Nodes[i].Addrs
	}
	return nil
}

func (a *allocator) addressPods(pods *pool) {
	for i := range a.Cluster.Pods {
		p := &a.Cluster.Pods[i]
		if tool.First4(p.Addrs).IsValid() || onHostNetwork(*p) {
			continue
		}
		if !p.HoldsAddress() || p.Status == "Pending" {
			doubt := "pod " + p.FullName() + " is " + p.Status
			p.UnreadyAt = cmp.Or(p.UnreadyAt, p.At)
			p.At = model.Assumed.Guessing("pod:"+p.Name, model.Guess{Text: "The " + doubt + ", and is traced as if it ran.", Doubt: doubt})
			p.Status, p.Unready = map[bool]string{true: p.Status, false: "not running"}[p.HoldsAddress()], true
		}
		p.Addrs = append(a.next(pods, "pod/"+p.FullName()), p.Addrs...)
	}
}

func (a *allocator) addressServices() {
	services := newPool(madeUpServices)
	for i := range a.Cluster.Services {
		s := &a.Cluster.Services[i]
		name := tool.Qualified(s.Namespace, s.Name)
		if !tool.First4(s.ClusterIPs).IsValid() && !s.Headless && s.ExternalName == "" {
			s.ClusterIPs = append(a.next(services, "svc/"+name), s.ClusterIPs...)
		}
		if s.Type == "LoadBalancer" && len(s.BalancerIPs) == 0 && (s.Detailed || len(s.ExternalIPs) == 0) {
			s.BalancerIPs = a.next(services, "lb/"+name)
			s.ExternalIPs = slices.Concat(s.BalancerIPs, s.ExternalIPs)
		}
	}
}
