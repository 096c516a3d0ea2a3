package cluster

import (
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/kubeproxy"
)

// A routed cluster is one of which no node and no overlay is shown. The network between its nodes is taken to know where
// each pod is, as a cloud's does, so that no node needs a route to another.

func (c *cluster) addRoutedUplink(n *node, at model.Span) {
	own := model.Only(n.addr)
	if bits, _, _ := c.networkOf(n.addr); slices.ContainsFunc(c.layouts, func(l *layout.Layout) bool { return isBeside(l, n.addr) }) {
		own = netip.PrefixFrom(n.addr, bits) // a dumped neighbour looks for it on their link
	}
	c.GiveRoutedUplink(n.host, at, model.Address{At: at, Prefix: own})
	h := c.Edit(n.host)
	h.Routed = slices.Clone(n.subnets)
	for _, p := range n.pods {
		for _, a := range p.Addrs {
			if a.Is6() {
				c.addIPv6Pod(n, a, at)
			}
		}
	}
}

func isBeside(l *layout.Layout, a netip.Addr) bool {
	return slices.ContainsFunc(l.Subnets, func(s layout.Subnet) bool { return s.Prefix.Contains(a) })
}

func (c *cluster) addIPv6Pod(n *node, a netip.Addr, at model.Span) {
	h := c.Edit(n.host)
	tool.RouteIPv6(h, at)
	c.TurnOn(n.host, "net.ipv6.conf.all.forwarding", at)
	h.EnsureInterface(standInPods, at)
	tool.AddRoute(h, at, model.Only(a), model.NextHop{Device: standInPods})
	h.Routed = append(h.Routed, model.Only(a))
}

// routeServices leads each address that a service has outside to one node. Where traffic is kept local, only one with a pod is of use;
// for any other service it may be a node without, and so is taken to be.
func (c *cluster) routeServices(services []*kubeproxy.Service) {
	members := c.members()
	for _, s := range services {
		if s.Listed != nil && s.Listed.NodePortAddr.IsValid() {
			h := c.Edit(entryOf(members, s, s.Listed.LocalExternal.Source != nil).host)
			h.Routed = append(h.Routed, model.Only(s.Listed.NodePortAddr))
		}
		if !c.routed || len(s.External) == 0 || s.Listed == nil {
			continue
		}
		h := c.Edit(entryOf(members, s, s.Listed.LocalExternal.Source != nil).host)
		for _, a := range s.External {
			if c.byAddr[a] == nil {
				h.Routed = append(h.Routed, model.Only(a))
			}
		}
	}
}

// entryOf returns a node with one of a service's pods, or one without.
func entryOf(members []*node, s *kubeproxy.Service, withPod bool) *node {
	return members[max(slices.IndexFunc(members, func(n *node) bool { return n.serves(s) == withPod }), 0)]
}

func (n *node) serves(s *kubeproxy.Service) bool {
	return slices.ContainsFunc(s.Ports, func(p *kubeproxy.Port) bool {
		return slices.ContainsFunc(p.Backends, func(b netip.AddrPort) bool { return n.has(b.Addr()) })
	})
}
