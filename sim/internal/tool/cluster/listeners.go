package cluster

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/kubeproxy"
)

// WithListeners returns w with each host that shows only its sockets and has a pod's name taken for that pod, and so for no machine.
func WithListeners(w *model.World) *model.World {
	pods := slices.Concat(w.Cluster.Pods, w.Cluster.Workloads)
	var taken []model.PodSockets
	hosts := slices.DeleteFunc(slices.Clone(w.Hosts), func(h *model.Host) bool {
		if len(h.Sockets)+len(h.Searched) == 0 || len(h.Interfaces)+len(h.Routes)+len(h.Tables) > 0 {
			return false
		}
		for _, name := range append([]string{h.Name}, h.Aliases...) {
			listing := model.PodSockets{Pod: name, Shown: h.Shown, Sockets: h.Sockets, Searched: h.Searched}
			if slices.ContainsFunc(pods, func(p model.Pod) bool { return speaksFor(&listing, &p) }) {
				taken = append(taken, listing)
				return true
			}
		}
		// A server's log beside a cluster's dumps is of some pod, and makes no machine.
		isLog := len(pods) > 0 && len(h.Sockets) == 0 &&
			!slices.ContainsFunc(h.Searched, func(e model.ExpectedPort) bool { return !e.Outside })
		if isLog {
			taken = append(taken, model.PodSockets{Searched: h.Searched})
		}
		return isLog
	})
	if len(taken) == 0 {
		return w
	}
	w = w.Clone()
	w.Hosts, w.Cluster.Sockets = hosts, taken
	return w
}

// speaksFor reports whether a listing is a pod's own, or that of another pod of its workload.
func speaksFor(l *model.PodSockets, pod *model.Pod) bool {
	// A machine may be numbered like a stateful set's pod, but is not named like a deployment's.
	const podSetAndDeployment = 3
	makers := (&model.Pod{Name: l.Pod}).Makers()
	if len(makers) < podSetAndDeployment && pod.Kind != "StatefulSet" {
		makers = makers[:1]
	}
	return slices.ContainsFunc(pod.Makers(), func(name string) bool { return slices.Contains(makers, name) })
}

// socketsOf returns the listing of a pod's sockets of a protocol, or nil.
func socketsOf(c *model.Cluster, pod *model.Pod, proto model.Proto) (found *model.PodSockets) {
	for i := range c.Sockets {
		l := &c.Sockets[i]
		shows := l.Shown&model.ShownSockets(proto) != 0 ||
			slices.ContainsFunc(l.Searched, func(e model.ExpectedPort) bool { return e.Proto == proto })
		if shows && speaksFor(l, pod) && (found == nil || l.Pod == pod.Name) {
			found = l
		}
	}
	return found
}

// refuseUnheard answers for the pods whose sockets were listed, as they have no hosts of their own.
func (c *cluster) refuseUnheard(t *model.Table) {
	if len(c.Cluster.Sockets) == 0 {
		return
	}
	chain := tool.AddFilter(t, unheard, model.Postrouting, 3)
	for i := range c.Cluster.Pods {
		pod := &c.Cluster.Pods[i]
		addr := tool.First4(pod.Addrs)
		for _, proto := range []model.Proto{model.TCP, model.UDP} {
			listing := socketsOf(&c.Cluster, pod, proto)
			if listing == nil || !addr.IsValid() || pod.HostNetwork {
				continue
			}
			isNew := tool.HasBit(model.CTState, model.StateNew)
			for _, s := range listing.Sockets {
				if s.Proto == proto && s.V4 && !s.Addr.IsLoopback() {
					called := tool.Calls(tool.Endpoint{Proto: proto, AddrPort: netip.AddrPortFrom(addr, s.Port)})
					tool.AddRule(chain, s.At, isNew, called, tool.Return)
				}
			}
			for _, e := range listing.Searched {
				if e.Proto == proto && e.Listens == model.Off {
					called := tool.Calls(tool.Endpoint{Proto: proto, AddrPort: netip.AddrPortFrom(addr, e.First)})
					tool.AddRule(chain, e.At, isNew, called, refusalOf(proto))
				}
			}
			if listing.Shown.Has(model.ShownSockets(proto)) && len(listing.Sockets) > 0 {
				tool.AddRule(chain, listing.Sockets[0].At, isNew, tool.Destination.In(model.Only(addr)),
					tool.Equals(model.L4Proto, uint64(proto)), refusalOf(proto))
			}
		}
	}
}

func refusingPod(c *model.Cluster, s *trace.Step) *model.Pod {
	return &c.Pods[slices.IndexFunc(c.Pods, func(pod model.Pod) bool {
		return slices.Contains(pod.Addrs, s.Packet.Dst) && socketsOf(c, &pod, s.Packet.Proto) != nil
	})]
}

// retargetToListener points the service that leads to a refusing pod at the first port on which that does listen.
func retargetToListener(at tool.Stopped) (repairs []tool.Repair) {
	c, p := &at.Glossary.World.Cluster, &at.Stop.Packet
	sockets := socketsOf(c, refusingPod(c, at.Stop), p.Proto).Sockets
	open := slices.IndexFunc(sockets, func(s model.Socket) bool { return s.Proto == p.Proto && s.V4 && !s.Addr.IsLoopback() })
	if open < 0 || slices.ContainsFunc(sockets, func(s model.Socket) bool { return s.Port == p.DstPort }) {
		return nil
	}
	isCalled := func(b netip.AddrPort) bool { return b == netip.AddrPortFrom(p.Dst, p.DstPort) }
	for _, service := range kubeproxy.Services(at.Glossary) {
		for _, port := range service.Ports {
			if service.Listed != nil && port.Proto == p.Proto && slices.ContainsFunc(port.Backends, isCalled) {
				repairs = append(repairs, kubeproxy.Retarget(service.Listed, port, sockets[open].Port))
			}
		}
	}
	return repairs
}

// describeUnheard says why a pod refuses a call.
func describeUnheard(g *tool.Glossary, s *trace.Step) string {
	c, p := &g.World.Cluster, &s.Packet
	pod := refusingPod(c, s)
	text := fmt.Sprintf("nothing in pod %s listens on %s %d", pod.FullName(), p.Proto, p.DstPort)
	for _, e := range socketsOf(c, pod, p.Proto).Searched {
		if e.Told && e.At == s.At {
			return text + "; " + e.Why + tool.Cite(e.At)
		}
	}
	var others []model.ServicePort
	for _, socket := range socketsOf(c, pod, p.Proto).Sockets {
		if socket.Proto == p.Proto && socket.Port == p.DstPort && socket.Addr.IsValid() {
			return text + " for other pods, as the port is bound only at " + socket.Addr.String() + tool.Cite(socket.At)
		}
		if port := (model.ServicePort{Proto: socket.Proto, Port: socket.Port}); !slices.Contains(others, port) {
			others = append(others, port)
		}
	}
	if len(others) > 0 {
		text += "; it listens on " + portList(others)
	}
	return text + tool.Cite(s.At)
}
