// Package cluster works out a Kubernetes cluster's nodes and pods, names them, and stands in for those that were not pasted.
package cluster

import (
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/kubeproxy"
	"github.com/whydrop/whydrop/sim/internal/tool/netpol"
)

// Tool is the cluster as a whole.
var Tool = &tool.Tool{
	Name: "Kubernetes", Addr: nameOf, Targets: targets, NamedPorts: namedPorts, Pods: podSubnets, StandIn: standIn, Guesses: guesses,
	OwnsTable: tool.Names(serviceTable), Describes: describe, Repairs: repairs, Final: func(string) bool { return true },
	Shows: func(*tool.Glossary, *trace.Step) string { return "kubectl get services,endpointslices -A" },
}

// IsListed reports whether manifests or kubectl show any pod, workload, service or policy.
func IsListed(w *model.World) bool {
	return len(w.Cluster.Pods)+len(w.Cluster.Workloads)+len(w.Cluster.Services)+len(w.Cluster.Policies) > 0
}

func standIn(d *tool.Draft) {
	for i := range d.Given.Hosts {
		allowHairpins(d, i)
		addPodAddress(d, i)
	}
	placed := false
	if IsListed(d.World) {
		d.Own()
		addImpliedPods(d)
		placed = makeUpAddresses(d)
	}
	c := survey(d, placed)
	c.addHosts()
	c.addOverlay()
	if len(c.members()) == 0 {
		c.doubtPolicies()
		return
	}
	var nodes []kubeproxy.Node
	for _, n := range c.members() {
		nodes = append(nodes, kubeproxy.Node{Host: n.host, Addr: n.addr, Subnets: n.subnets})
	}
	if placed {
		c.addressNodePorts()
	}
	network := c.podNetwork()
	services := kubeproxy.ServicesOf(&model.World{Hosts: d.Given.Hosts, Cluster: d.Cluster})
	kubeproxy.StandInOn(d, nodes, services, network)
	for _, n := range nodes {
		if network.IsValid() && !d.RulesPasted(d.Hosts[n.Host]) {
			d.Run(n.Host, pluginRules(c.overlay, d.Hosts[n.Host], network))
		}
	}
	c.publishPods(placed)
	isMadeUp := func(p model.Pod) bool { return d.MadeUp.Has(tool.First4(p.Addrs)) }
	if network.IsValid() && slices.ContainsFunc(d.Cluster.Pods, isMadeUp) && placed {
		if !network.IsSingleIP() {
			d.MakeUp(network, "pod/*")
		}
	}
	c.routeServices(services)
	c.addServiceRules(services)
	netpol.StandInOn(d, c.enforcers())
	c.doubtPolicies()
}

// members returns the nodes that have hosts.
func (c *cluster) members() []*node {
	return slices.DeleteFunc(slices.Clone(c.nodes), func(n *node) bool { return n.host == noHost })
}

// enforcers returns the nodes with the pods that each enforces policies for. A pod whose own has no host is left to the dumped ones.
func (c *cluster) enforcers() (all []netpol.Node) {
	if len(c.Cluster.Policies) == 0 {
		return nil
	}
	members, guarded := c.members(), map[netip.Addr]bool{}
	for _, n := range members {
		all = append(all, netpol.Node{Host: n.host})
		for _, p := range n.pods {
			for _, a := range p.Addrs {
				all[len(all)-1].Pods, guarded[a] = append(all[len(all)-1].Pods, model.Only(a)), true
			}
		}
	}
	for _, p := range c.Cluster.Pods {
		for _, a := range p.Addrs {
			if guarded[a] || c.byAddr[a] != nil {
				continue
			}
			home := slices.IndexFunc(members, func(n *node) bool { return slices.ContainsFunc(n.subnets, model.Only(a).Overlaps) })
			for i, n := range members {
				if i == home || home < 0 && n.host < len(c.Given.Hosts) {
					all[i].Pods = append(all[i].Pods, model.Only(a))
				}
			}
		}
	}
	return all
}

// doubtPolicies tells the pasted hosts of the policies, if nothing ties their addresses to pods that could be judged.
func (c *cluster) doubtPolicies() {
	isTied := func(n *node) bool { return n.host < len(c.Given.Hosts) }
	hasAddress := func(p model.Pod) bool { return len(p.Addrs) > 0 && !c.MadeUp.Has(p.Addrs[0]) }
	onNodes := slices.ContainsFunc(c.members(), func(n *node) bool { return isTied(n) && len(n.subnets) > 0 })
	if len(c.Cluster.Policies) == 0 || onNodes ||
		slices.ContainsFunc(c.members(), isTied) && slices.ContainsFunc(c.Cluster.Pods, hasAddress) {
		return
	}
	first := &c.Cluster.Policies[0]
	for i := range c.Given.Hosts {
		h := c.Edit(i)
		h.Unsimulated = append(h.Unsimulated, model.Unsimulated{
			At: first.At, What: "the " + first.Kind + " " + first.Name, Command: "kubectl get pods -A -o wide --show-labels",
		})
	}
}

// IsPolicy reports whether a table, which may be nil, stands for the network policies.
func IsPolicy(g *tool.Glossary, t *model.Table) bool { return g.Describer(t) == netpol.Tool }
