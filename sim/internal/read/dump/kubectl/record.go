package kubectl

import (
	"cmp"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/rtnl"
)

// A batch is the objects of one dump.
type batch struct {
	model.Cluster
	slices []model.Endpoints
}

// listedPods notes that the batch has all the pods that a command asks for.
func (b *batch) listedPods(r request) {
	if r.Has("A all-namespaces") {
		b.PodsListed = []string{model.AllNamespaces}
	} else if len(b.Pods) > 0 {
		b.PodsListed = []string{b.Pods[0].Namespace}
	}
}

// addTo adds the objects to a cluster, without changing any slice that it shares.
func (b *batch) addTo(c *model.Cluster) {
	c.Nodes = merge(c.Nodes, b.Nodes, func(n *model.Node) (*string, string) { return new(string), n.Name }, updateNode)
	c.Namespaces = merge(c.Namespaces, b.Namespaces, func(n *model.Namespace) (*string, string) { return new(string), n.Name },
		func(old, n *model.Namespace) { old.Labels = latestLabels(old.Labels, n.Labels) })
	c.Pods = merge(c.Pods, b.Pods, func(p *model.Pod) (*string, string) { return &p.Namespace, p.Name }, updatePod)
	c.Workloads = merge(c.Workloads, b.Workloads, func(p *model.Pod) (*string, string) { return &p.Namespace, p.Kind + "/" + p.Name },
		updatePod)
	c.Services = merge(c.Services, b.Services, func(s *model.Service) (*string, string) { return &s.Namespace, s.Name }, updateService)
	c.Endpoints = merge(c.Endpoints, append(b.Endpoints, joinSlices(b.slices)...),
		func(e *model.Endpoints) (*string, string) { return &e.Namespace, e.Name }, updateEndpoints)
	c.Policies = merge(c.Policies, b.Policies,
		func(p *model.NetworkPolicy) (*string, string) { return &p.Namespace, p.Resource + "/" + p.Name }, updatePolicy)
	c.Ingresses = slices.Concat(c.Ingresses, b.Ingresses)
	c.PodsListed = slices.Compact(slices.Concat(c.PodsListed, b.PodsListed))
}

// merge adds objects to a list. One that is there already is updated, since a table may have fewer columns.
// An object that is listed without its namespace is taken for the one of its name.
func merge[T any](list, newer []T, identity func(*T) (namespace *string, name string), update func(old, newer *T)) []T {
	if len(newer) == 0 {
		return list
	}
	byName, exact := map[string][]int{}, map[[2]string]int{}
	for i := rtnl.Recent(len(list), len(newer)); i < len(list); i++ {
		namespace, name := identity(&list[i])
		byName[name], exact[[2]string{*namespace, name}] = append(byName[name], i), i
	}
	for _, object := range newer {
		namespace, name := identity(&object)
		i, known := exact[[2]string{*namespace, name}]
		if same := byName[name]; !known && len(same) == 1 {
			if old, _ := identity(&list[same[0]]); *old == "" || *namespace == "" {
				i, known = same[0], true
				*old = cmp.Or(*old, *namespace)
				*namespace = *old
				delete(byName, name)
			}
		}
		if known {
			update(&list[i], &object)
			continue
		}
		exact[[2]string{*namespace, name}] = len(list)
		list = append(list, object)
	}
	return list
}

// latest returns newer unless it is empty.
func latest[T any](old, newer []T) []T {
	if len(newer) > 0 {
		return newer
	}
	return old
}

func latestLabels(old, newer model.Labels) model.Labels {
	if newer.Whole || !old.Whole && len(newer.Values) > 0 {
		return newer
	}
	return old
}

func updateNode(old, n *model.Node) {
	old.Addrs, old.PodCIDRs = latest(old.Addrs, n.Addrs), latest(old.PodCIDRs, n.PodCIDRs)
	old.OSImage, old.Version = cmp.Or(n.OSImage, old.OSImage), cmp.Or(n.Version, old.Version)
}

func updatePod(old, p *model.Pod) {
	if len(p.Addrs) > 0 {
		old.At, old.Addrs, old.NodeAddr = p.At, p.Addrs, cmp.Or(p.NodeAddr, old.NodeAddr)
	}
	if p.PortsShown {
		old.Ports, old.PortsShown, old.HostNetwork = p.Ports, true, p.HostNetwork
	}
	// What the cluster says of a pod wins over its manifest.
	if p.Status != "" || old.Status == "" {
		old.Status, old.Unready, old.UnreadyAt = p.Status, p.Unready, p.UnreadyAt
	} else if old.Labels.Whole {
		return
	}
	old.Labels, old.Node, old.Owner = latestLabels(old.Labels, p.Labels), cmp.Or(p.Node, old.Node), cmp.Or(p.Owner, old.Owner)
}

// updateService keeps what only the whole object shows, and the addresses and node ports that only the cluster knows.
func updateService(old, s *model.Service) {
	base, other := *s, old
	if old.Detailed && !s.Detailed {
		base, other = *old, s
		base.Type, base.Selector, base.Ports, base.NoNodePorts = s.Type, cmp.Or(old.Selector, s.Selector), s.Ports, s.NoNodePorts
		if s.Selector != nil && s.Selector.String() != old.Selector.String() {
			base.Selector = s.Selector
		}
	}
	base.Selector = cmp.Or(base.Selector, other.Selector)
	base.ClusterIPs, base.ExternalIPs = latest(old.ClusterIPs, s.ClusterIPs), latest(old.ExternalIPs, s.ExternalIPs)
	base.BalancerIPs = latest(old.BalancerIPs, s.BalancerIPs)
	if s.Detailed && len(s.BalancerIPs) == 0 { // the other external addresses are the manifest's own to give
		base.ExternalIPs = slices.Concat(base.BalancerIPs, s.ExternalIPs)
	}
	base.Ports = slices.Clone(base.Ports)
	for i := range base.Ports {
		port := &base.Ports[i]
		j := slices.IndexFunc(old.Ports, func(p model.ServicePort) bool { return p.Port == port.Port && p.Proto == port.Proto })
		if j < 0 {
			continue
		}
		port.NodePort = cmp.Or(port.NodePort, old.Ports[j].NodePort)
		if port.Target == "" {
			port.At, port.Name, port.Target = old.Ports[j].At, old.Ports[j].Name, old.Ports[j].Target
		}
	}
	if s.Detailed && s.Type != old.Type {
		release(&base)
	}
	*old = base
}

// release takes from a service whose type has changed what only the old type had, as the API server does.
func release(s *model.Service) {
	if s.Type == "LoadBalancer" {
		return
	}
	s.ExternalIPs = slices.DeleteFunc(slices.Clone(s.ExternalIPs), func(a netip.Addr) bool { return slices.Contains(s.BalancerIPs, a) })
	s.BalancerIPs, s.Ports = nil, slices.Clone(s.Ports)
	for i := 0; s.Type != "NodePort" && i < len(s.Ports); i++ {
		s.Ports[i].NodePort = 0
	}
}

// showsNoNodePort reports whether what a cluster printed of a load balancer has a port without one.
func showsNoNodePort(s *model.Service) bool {
	return s.Type == "LoadBalancer" && slices.ContainsFunc(s.Ports, func(p model.ServicePort) bool { return p.NodePort == 0 })
}

// updateEndpoints keeps the earlier listing where it says more of the same back ends.
func updateEndpoints(old, e *model.Endpoints) {
	ready := len(old.Backends)
	if !e.AnyReadiness {
		ready = len(slices.DeleteFunc(slices.Clone(old.Backends), func(b model.Endpoint) bool { return b.Unready }))
	}
	saysLess := e.More > 0 || old.Detailed && !e.Detailed
	addsUnready := e.AnyReadiness && !old.AnyReadiness && ready < len(e.Backends)
	if saysLess && ready == len(e.Backends)+e.More || addsUnready {
		return
	}
	*old = *e
}

func updatePolicy(old, p *model.NetworkPolicy) {
	if nameOnly := p.Sides[0].Unread && p.Sides[1].Unread && p.Sides[0].At == p.At; !nameOnly {
		*old = *p
	}
}

// joinSlices makes one entry of the slices of each service.
func joinSlices(parts []model.Endpoints) (joined []model.Endpoints) {
	index := map[[2]string]int{}
	for _, part := range parts {
		key := [2]string{part.Namespace, part.Name}
		if i, known := index[key]; known {
			joined[i].Backends, joined[i].More = append(joined[i].Backends, part.Backends...), joined[i].More+part.More
		} else {
			index[key], joined = len(joined), append(joined, part)
		}
	}
	return joined
}
