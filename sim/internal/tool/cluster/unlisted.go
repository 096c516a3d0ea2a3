package cluster

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/kubeproxy"
)

// WithPods returns w with a pod for each end of a flow that must be one, though the paste lacks it, or w itself if there is none.
// A name is pod/NAMESPACE/NAME, with labels such as app=web in the place of NAME if the user knows them.
func WithPods(g *tool.Glossary, w *model.World, from, to string) *model.World {
	c := &w.Cluster
	if !IsListed(w) {
		return w
	}
	var added []model.Pod
	for i, end := range []string{from, to} {
		pod, ok := namedPod(g, c, end)
		needsPod := len(c.Policies) > 0 || c.Policed || i == 0 && len(w.Hosts) == 0 && callsClusterIP(g, to)
		if addr, err := netip.ParseAddr(end); err == nil && needsPod {
			pod = model.Pod{Namespace: model.AllNamespaces, Name: end, Addrs: []netip.Addr{addr}}
			ok = isPod(g, w, addr, []string{to, from}[i])
		}
		if ok && (i == 0 || to != from) {
			why := fmt.Sprintf("The paste does not show %s, so it is taken to be a pod that runs.", end)
			pod.At = model.Assumed.Because("pod:"+pod.Name, why)
			added = append(added, pod)
		}
	}
	if len(added) == 0 {
		return w
	}
	w = w.Clone()
	w.Cluster.Pods = slices.Concat(c.Pods, added)
	return w
}

func namedPod(g *tool.Glossary, c *model.Cluster, end string) (pod model.Pod, ok bool) {
	full, isPod := strings.CutPrefix(end, "pod/")
	if !isPod || full == "" || g.Knows(end) {
		return pod, false
	}
	pod.Namespace, pod.Name = tool.SplitName(full)
	if strings.ContainsAny(pod.Namespace, ".=") { // the slash is in a label's key
		pod.Namespace, pod.Name = "", full
	}
	if !strings.Contains(pod.Name, "=") {
		return pod, pod.Name != "" && !c.ListsAllPods(cmp.Or(pod.Namespace, defaultNamespace))
	}
	pod.Kind, pod.Labels = "pod", model.Labels{Values: map[string]string{}, Whole: true}
	for label := range strings.SplitSeq(pod.Name, ",") {
		key, value, _ := strings.Cut(label, "=")
		pod.Labels.Values[key] = value
	}
	return pod, true
}

// MayBePod reports whether WithPods takes an address for a pod's in any flow.
func MayBePod(g *tool.Glossary, w *model.World, addr netip.Addr) bool {
	possible, _ := mayBePod(g, w, addr)
	return possible
}

// TakesPods reports whether WithPods takes any address for a pod's.
func TakesPods(w *model.World) bool {
	return len(w.Cluster.Policies) > 0 || w.Cluster.Policed || len(w.Hosts) == 0 && len(w.Cluster.Services) > 0
}

// isPod reports whether an address that nothing names is a pod's: one in a node's range for pods, or a private one in a flow
// that no policy could touch otherwise.
func isPod(g *tool.Glossary, w *model.World, addr netip.Addr, otherEnd string) bool {
	if possible, sure := mayBePod(g, w, addr); sure || !possible {
		return possible
	}
	other, err := netip.ParseAddr(otherEnd)
	return callsClusterIP(g, otherEnd) || err == nil && g.Addr(other) == ""
}

func mayBePod(g *tool.Glossary, w *model.World, addr netip.Addr) (possible, sure bool) {
	name := g.Addr(addr)
	isNamed := name != "" && !strings.HasPrefix(name, "an endpoint")
	if isNamed || w.Cluster.ListsAllPods(model.AllNamespaces) && showsAddresses(w) {
		return false, false
	}
	var ranges []netip.Prefix
	for _, n := range w.Cluster.Nodes {
		ranges = append(ranges, n.PodCIDRs...)
	}
	for _, h := range w.Hosts {
		ranges = append(ranges, podSubnets(layout.Of(h))...)
	}
	if len(ranges) == 0 && len(w.Hosts) == 0 {
		return addr.IsPrivate(), false
	}
	owns := func(h *model.Host) bool { return h.Owner(addr) != nil }
	return !slices.ContainsFunc(w.Hosts, owns) && slices.ContainsFunc(ranges, func(p netip.Prefix) bool { return p.Contains(addr) }), true
}

func callsClusterIP(g *tool.Glossary, to string) bool {
	if addr, err := netip.ParseAddr(to); err == nil {
		return slices.ContainsFunc(kubeproxy.Services(g), func(s *kubeproxy.Service) bool { return slices.Contains(s.Addrs, addr) })
	}
	t, _ := g.Resolve(to)
	return t.Kind == tool.ServiceTarget && len(t.Outside) == 0
}

func showsAddresses(w *model.World) bool {
	return slices.ContainsFunc(w.Cluster.Pods, func(p model.Pod) bool { return len(p.Addrs) > 0 })
}

// SelectedPods names, by its labels, a pod for each selector of the policies. It has none if the paste shows anything that runs.
func SelectedPods(w *model.World) (names []string) {
	if len(w.Hosts)+len(w.Cluster.Pods)+len(w.Cluster.Workloads)+len(w.Cluster.Services) > 0 {
		return nil
	}
	for _, p := range w.Cluster.Policies {
		peers := []model.PolicyPeer{p.Subject}
		for _, r := range slices.Concat(p.Sides[model.PodIngress].Rules, p.Sides[model.PodEgress].Rules) {
			peers = append(peers, r.Peers...)
		}
		for _, peer := range peers {
			if labels := labelsFor(peer.Pods); labels != "" && peer.Namespaces == nil {
				names = append(names, "pod/"+cmp.Or(p.Namespace, defaultNamespace)+"/"+labels)
			}
		}
	}
	return names
}

// labelsFor returns the labels that a selector asks for by value, as a pod's name has them.
func labelsFor(s *model.Selector) string {
	if s == nil {
		return ""
	}
	var labels []string
	for _, t := range s.Terms {
		if !t.Not && len(t.Values) > 0 {
			labels = append(labels, t.Key+"="+t.Values[0])
		}
	}
	slices.Sort(labels)
	return strings.Join(labels, ",")
}
