package cluster

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/kubeproxy"
)

// EntryNode returns the node that a call to a node port or a host port comes to if it names none, or "" if the port is neither.
func EntryNode(g *tool.Glossary, c tool.Call) string {
	if d, ok := doorAt(g, c.Proto, c.Port); ok && d.isListed() {
		return d.Node.Name
	}
	return ""
}

func (d Door) isListed() bool { return d.pod != nil || d.Service.Listed != nil }

// showsNode reports whether a sender's call to an unknown address at a door's number is one to a node. Pods call many machines on
// the numbers that host ports have, and on those of the node ports' range. A load balancer's clients have its own address.
// The empty sender is any that has no name.
func (d Door) showsNode(g *tool.Glossary, sender string) bool {
	switch {
	case !d.isListed() || d.Port == 0 && d.Service.Listed.Type != "NodePort":
		return false
	case d.pod != nil && !g.World.MadeUp.Has(d.addr): // the pod's node is known to be elsewhere
		return false
	case d.pod == nil && d.Port != 0 || sender == "":
		return true
	}
	if addr, err := netip.ParseAddr(sender); err == nil {
		mayBePod := d.pod != nil && addr.IsPrivate() && len(g.World.Cluster.Policies) > 0
		return !mayBePod && !strings.HasPrefix(g.Addr(addr), "pod ")
	}
	return g.World.Host(sender) != nil
}

// doorShowingNode returns the door at which a call is one to a node.
func doorShowingNode(g *tool.Glossary, c tool.Call) (Door, bool) {
	for _, d := range Doors(g) {
		if d.mayBe(c.Proto, c.Port) && d.showsNode(g, c.From) {
			return d, true
		}
	}
	return Door{}, false
}

// WithNode returns w with a node at the address that is called on a node port or a host port, or w itself if that can be no new node's.
// It names the node.
func WithNode(g *tool.Glossary, w *model.World, c tool.Call) (*model.World, string) {
	addr, err := netip.ParseAddr(c.To)
	if err != nil || !IsListed(w) {
		return w, ""
	}
	door, ok := doorShowingNode(g, c)
	if !ok || !MayBeNode(g, w, addr) {
		return w, ""
	}
	nodes, place := slices.Clone(g.World.Cluster.Nodes), -1
	for i, n := range nodes {
		nodes[i].Addrs = slices.DeleteFunc(slices.Clone(n.Addrs), g.World.MadeUp.Has)
		if len(nodes[i].Addrs) < len(n.Addrs) && (place < 0 || n.Name == door.Node.Name) {
			place = i
		}
	}
	guess := model.Guess{Text: fmt.Sprintf("%s is taken to be a node, as it is called on what may be %s.", addr, door)}
	if door.Port != 0 {
		guess.Text = fmt.Sprintf("%s is taken to be a node, as it is called on %s.", addr, door)
	}
	if place < 0 {
		guess.Doubt = "no node of the paste has the address " + addr.String()
		place, nodes = len(nodes), append(nodes, model.Node{Name: addr.String()})
	}
	nodes[place].At, nodes[place].Addrs = model.Assumed.Guessing("node port", guess), append(nodes[place].Addrs, addr)
	w = w.Clone()
	w.Cluster.Nodes = nodes
	return w, nodes[place].Name
}

// NodePorts returns the ports on which WithNode takes a sender to call a node, in groups that it treats alike.
// A port belongs to the first group that has it.
func NodePorts(g *tool.Glossary, proto model.Proto, sender string) (groups [][]model.Range) {
	type kind struct {
		node          *model.Host
		ofPod, picked bool
	}
	places := map[kind]int{}
	for _, d := range Doors(g) {
		if d.Proto != proto || !d.showsNode(g, sender) {
			continue
		}
		k := kind{d.Node, d.pod != nil, d.Port == 0}
		if _, ok := places[k]; !ok {
			places[k], groups = len(groups), append(groups, nil)
		}
		groups[places[k]] = append(groups[places[k]], d.numbers())
	}
	return groups
}

// MayBeNode reports whether an address that is called on a node port is a node's, though w lacks it.
func MayBeNode(g *tool.Glossary, w *model.World, addr netip.Addr) bool {
	if !addr.Is4() || !addr.IsGlobalUnicast() || !isUnclaimed(g, addr) {
		return false
	}
	standsIn := func(n model.Node) bool { return slices.ContainsFunc(n.Addrs, g.World.MadeUp.Has) }
	if len(w.Hosts) == 0 || slices.ContainsFunc(g.World.Cluster.Nodes, standsIn) {
		return true
	}
	// A dumped host may have the address unseen, or by a cloud's translation.
	return addr.IsPrivate() && !slices.ContainsFunc(w.Hosts, func(h *model.Host) bool { return complete.Addressless(h, model.IPv4) })
}

// isUnclaimed reports whether nothing else has an address. The API server's endpoint is a node's.
func isUnclaimed(g *tool.Glossary, addr netip.Addr) bool {
	if !slices.Contains([]string{"", "an endpoint of kubernetes", "an endpoint of default/kubernetes"}, g.Addr(addr)) {
		return false
	}
	holds := func(p netip.Prefix) bool { return p.Contains(addr) }
	claims := func(h *model.Host) bool {
		return h.Owner(addr) != nil || slices.ContainsFunc(podSubnets(layout.Of(h)), holds)
	}
	hasPodsThere := func(n model.Node) bool { return slices.ContainsFunc(n.PodCIDRs, holds) }
	if slices.ContainsFunc(g.World.Hosts, claims) || slices.ContainsFunc(g.World.Cluster.Nodes, hasPodsThere) {
		return false
	}
	return !slices.ContainsFunc(kubeproxy.Services(g), func(s *kubeproxy.Service) bool { return slices.Contains(s.External, addr) })
}
