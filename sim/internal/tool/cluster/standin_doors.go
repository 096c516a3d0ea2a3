package cluster

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// addressNodePorts gives an address to each service that has node ports, so that no number need be made up for one.
func (c *cluster) addressNodePorts() {
	a, addrs := &allocator{c.Draft, map[netip.Addr]bool{}}, newPool(madeUpNodePorts)
	for i := range c.Cluster.Services {
		s := &c.Cluster.Services[i]
		if slices.ContainsFunc(s.Ports, func(p model.ServicePort) bool { return p.NodePort != 0 || s.PicksNodePort(p) }) {
			s.NodePortAddr = tool.First4(a.next(addrs, tool.NodePortName(tool.Qualified(s.Namespace, s.Name))))
		}
	}
}

// publishPods gives the nodes the ports that pods have on them. With placed, no node has a dump.
func (c *cluster) publishPods(placed bool) {
	var mapped []*model.Pod
	onNode := map[netip.Addr][]*model.Pod{}
	for i := range c.Cluster.Pods {
		pod := &c.Cluster.Pods[i]
		if addr := tool.First4(pod.Addrs); pod.HostNetwork {
			onNode[addr] = append(onNode[addr], pod)
		} else if slices.ContainsFunc(pod.Ports, func(p model.ServicePort) bool { return hostPort(pod, p) != 0 }) {
			mapped = append(mapped, pod)
		}
	}
	for _, n := range c.members() {
		if len(mapped) > 0 && !c.RulesPasted(c.Hosts[n.host]) {
			c.Run(n.host, c.hostPortRules(n, mapped))
		}
		if placed && n.host >= len(c.Given.Hosts) {
			c.expectListeners(n, onNode[n.addr])
		}
	}
}

// hostPortRules returns those of the portmap plugin, for the pods that run on a node.
func (c *cluster) hostPortRules(n *node, pods []*model.Pod) *tool.Script {
	const chain = "CNI-HOSTPORT-DNAT"
	s := &tool.Script{At: model.Assumed.Because("portmap:rules",
		"The node's rules were not pasted, so the portmap plugin is taken to have published its pods' host ports.")}
	started := false
	for _, pod := range pods {
		addr := tool.First4(pod.Addrs)
		for _, p := range pod.Ports {
			if hostPort(pod, p) == 0 || !p.Proto.HasPorts() || !n.has(addr) {
				continue
			}
			if !started {
				s.Add("-t nat -N %s", chain)
				s.Add("-t nat -I PREROUTING -m addrtype --dst-type LOCAL -j %s", chain)
				s.Add("-t nat -I OUTPUT -m addrtype --dst-type LOCAL -j %s", chain)
				s.Add("-t nat -A POSTROUTING -s 127.0.0.1/32 -m conntrack --ctstate DNAT -j MASQUERADE")
				c.TurnOn(n.host, "net.ipv4.conf.all.route_localnet", s.At)
				started = true
			}
			match := fmt.Sprintf("-p %s --dport %d", p.Proto, p.NodePort)
			if only := boundTo(c.World, n.addr, p); only.IsValid() {
				match = fmt.Sprintf("-d %s/32 %s", only, match)
			}
			s.AddAt(p.At, "-t nat -A %s %s -j DNAT --to-destination %s", chain, match, netip.AddrPortFrom(addr, p.Port))
			s.Add("-t nat -A POSTROUTING -s %[1]s/32 -d %[1]s/32 -j MASQUERADE", addr)
		}
	}
	return s
}

// has reports whether the pod at an address runs on the node.
func (n *node) has(pod netip.Addr) bool {
	return n.addr == pod || slices.ContainsFunc(n.subnets, model.Only(pod).Overlaps)
}

// expectListeners says what a node with no dump does not listen on, so that a port which nothing publishes is closed there.
// That is the node ports' range, and the host ports that are bound to loopback or that only another state has.
func (c *cluster) expectListeners(n *node, onItsNetwork []*model.Pod) {
	h := c.Edit(n.host)
	expect := func(first, last uint16, listens model.Tristate, why string) {
		h.Expected = append(slices.Clip(h.Expected), model.ExpectedPort{First: first, Last: last, Listens: listens, Why: why})
	}
	for _, pod := range onItsNetwork {
		for _, p := range pod.Ports {
			expect(p.Port, p.Port, model.On, "")
		}
	}
	if len(c.Cluster.Services) > 0 {
		expect(model.FirstNodePort, model.LastNodePort, model.Off, "no service of the paste has that node port")
	}
	unpublished := slices.Clone(c.Cluster.Reserved)
	for _, pod := range c.Cluster.Pods {
		for _, p := range pod.Ports {
			if p.NodePort != 0 && p.HostIP.IsLoopback() {
				unpublished = append(unpublished, p.NodePort)
			}
		}
	}
	for _, port := range unpublished {
		expect(port, port, model.Off, "no pod of the paste has that host port there")
	}
}
