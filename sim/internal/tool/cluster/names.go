package cluster

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/kubeproxy"
)

var addrNames = tool.Memo(nameAddrs)

func nameOf(g *tool.Glossary, a netip.Addr) string {
	if name, ok := addrNames(g)[a]; ok {
		return name
	}
	return kubeproxy.Addr(g, a)
}

// nameAddrs names what kubectl listed. A node comes last, because pods on its network have its address.
func nameAddrs(w *model.World) map[netip.Addr]string {
	names := map[netip.Addr]string{}
	for _, p := range w.Cluster.Pods {
		for _, a := range p.Addrs {
			name := "pod " + p.FullName()
			if other, taken := names[a]; taken && other != name {
				name = "one of several pods"
			}
			if p.HoldsAddress() && p.Name != a.String() {
				names[a] = name
			}
		}
	}
	for _, p := range w.Cluster.Pods {
		if a, err := netip.ParseAddr(p.Node); err == nil {
			names[a] = "node " + p.Node
		}
	}
	for _, s := range w.Cluster.Services {
		if s.NodePortAddr.IsValid() {
			names[s.NodePortAddr] = "a node port of service " + tool.Qualified(s.Namespace, s.Name)
		}
	}
	for _, n := range w.Cluster.Nodes {
		for _, a := range n.Addrs {
			names[a] = "node " + n.Name
		}
	}
	return names
}

func targets(g *tool.Glossary) []tool.Target {
	all := slices.Concat(serviceTargets(g), withSubdomains(g, podTargets(g.World.Cluster.Pods)))
	for _, n := range g.World.Cluster.Nodes {
		all = append(all, tool.Target{Kind: tool.NodeTarget, Name: n.Name, Addrs: n.Addrs})
	}
	return all
}

func serviceTargets(g *tool.Glossary) (all []tool.Target) {
	for _, s := range kubeproxy.Services(g) {
		t := tool.Target{Kind: tool.ServiceTarget, Name: s.Name, Addrs: slices.Concat(s.Addrs, s.External), Outside: s.External}
		for _, p := range s.Ports {
			t.Ports = append(t.Ports, tool.Port{Name: p.Name, Proto: p.Proto, Port: p.Port})
			if len(t.Addrs) == 0 && len(p.Backends) > 0 && s.Listed != nil && s.Listed.Headless {
				t.Addrs = []netip.Addr{p.Backends[0].Addr()} // its name is its pods', and no port is translated
			}
			if p.Basis != kubeproxy.Unknown && len(p.Backends) == 0 {
				t.Addressless = fmt.Sprintf("service %s is headless and has no endpoints%s, so its name does not resolve",
					s.Name, p.Empty.Because())
			}
		}
		if s.Listed != nil && s.Listed.ExternalName != "" {
			t.Addressless = fmt.Sprintf("service %s is only another name for %.100s; give the address of that",
				s.Name, s.Listed.ExternalName)
			if strings.Contains(s.Listed.ExternalName, ".svc.") { // a shorter name is not looked up in the cluster
				t.Alias = s.Listed.ExternalName
			}
		}
		if s.Name != "" {
			all = append(all, t)
		}
		if s.Listed != nil && s.Listed.NodePortAddr.IsValid() {
			addrs := []netip.Addr{s.Listed.NodePortAddr}
			all = append(all, tool.Target{Kind: tool.NodePortTarget, Name: s.Name, Addrs: addrs, Ports: t.Ports, Minor: true})
		}
	}
	return all
}

// withSubdomains gives the numbered pods of stateful sets the headless services that lead to them.
func withSubdomains(g *tool.Glossary, pods []tool.Target) []tool.Target {
	services := map[netip.Addr][]string{}
	for _, s := range kubeproxy.Services(g) {
		if s.Listed != nil && s.Listed.Headless && len(s.Ports) > 0 {
			for _, b := range s.Ports[0].Backends {
				services[b.Addr()] = append(services[b.Addr()], s.Name)
			}
		}
	}
	for i, t := range pods {
		if strings.HasSuffix(strings.TrimRight(t.Name, "0123456789"), "-") {
			pods[i].Subdomains = services[tool.First4(t.Addrs)]
		}
	}
	return pods
}

// podTargets has each pod by its own name, and one pod of each workload by the workload's: the first that is ready.
func podTargets(pods []model.Pod) (all []tool.Target) {
	type choice struct{ place, merit int }
	chosen := map[string]choice{}
	for _, p := range pods {
		names := p.Makers()
		if p.Kind == "StatefulSet" {
			names = append(names, p.Name+"-0")
		}
		for i, name := range names {
			t := tool.Target{Kind: tool.PodTarget, Name: (&model.Pod{Namespace: p.Namespace, Name: name}).FullName(), Addrs: p.Addrs}
			t.Minor = name != p.Makers()[len(p.Makers())-1]
			merit := 0
			for _, good := range []bool{i == 0, len(p.Addrs) > 0, p.Ready()} {
				if merit *= 2; good {
					merit++
				}
			}
			if old, known := chosen[t.Name]; !known {
				chosen[t.Name], all = choice{len(all), merit}, append(all, t)
			} else if merit > old.merit {
				chosen[t.Name], all[old.place] = choice{old.place, merit}, t
			}
		}
	}
	return all
}

var backendLines = tool.Memo(func(w *model.World) map[netip.AddrPort]model.Span {
	lines := map[netip.AddrPort]model.Span{}
	for _, s := range kubeproxy.ServicesOf(w) {
		for _, p := range s.Ports {
			for _, b := range p.Backends {
				for _, key := range []netip.AddrPort{b, netip.AddrPortFrom(b.Addr(), 0)} {
					if old, seen := lines[key]; !seen {
						lines[key] = p.At.First()
					} else if old != p.At.First() {
						lines[key] = model.Span{}
					}
				}
			}
		}
	}
	return lines
})

// LineOfBackend returns the line of the one service port that leads to a back end, whose port is zero if it is not known.
func LineOfBackend(g *tool.Glossary, backend netip.AddrPort) model.Span {
	return backendLines(g)[backend]
}

// EachServicePort yields where each service that has an address is called.
func EachServicePort(g *tool.Glossary, yield func(proto model.Proto, addr netip.Addr, port uint16, title string)) {
	for _, s := range kubeproxy.Services(g) {
		for _, p := range s.Ports {
			if len(s.Addrs) > 0 {
				yield(p.Proto, s.Addrs[0], p.Port, "service "+s.Title())
			}
		}
	}
}
