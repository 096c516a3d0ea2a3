package cluster

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/read/shell"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/kubeproxy"
)

// The table that has what becomes of a service's packets besides kube-proxy's rules, and its chains.
const (
	serviceTable = "service-addresses"
	untranslated = "untranslated" // no machine has a cluster IP
	unserved     = "unserved"     // unless IPVS has put it on the node
	fromOutside  = "from outside"
	toPod        = "to a pod"
	headless     = "headless"
	unheard      = "no listener"
)

// Nodes of one kind share a table.
type nodeKind struct{ ipvs, rulesShown, flat bool }

// addServiceRules gives the nodes the table that ends the packets which no machine would take.
func (c *cluster) addServiceRules(services []*kubeproxy.Service) {
	tables := map[nodeKind]*model.Table{}
	for _, n := range c.members() {
		h := c.Hosts[n.host]
		mode := kubeproxy.On(h).Mode
		kind := nodeKind{ipvs: mode == kubeproxy.IPVSMode, flat: c.routed && c.isSketched(n)}
		kind.rulesShown = n.host < len(c.Given.Hosts) && mode != "" && !kind.ipvs && h.Shown&(model.ShownIPTables|model.ShownNFTables) != 0
		if tables[kind] == nil {
			tables[kind] = c.serviceRules(services, kind)
		}
		divertsInEBPF := slices.ContainsFunc(c.On(h), func(p tool.Presence) bool { return p.Name == ifname.Cilium })
		if len(tables[kind].Chains) > 0 && (n.layout == nil || !divertsInEBPF) {
			h = c.Edit(n.host)
			h.Tables = append(h.Tables, tables[kind])
		}
	}
}

func (c *cluster) serviceRules(services []*kubeproxy.Service, node nodeKind) *model.Table {
	t := tool.NewTable(serviceTable, model.Span{Source: &model.Source{Origin: model.Inferred, Name: serviceTable}})
	var addrs, balancers []netip.Prefix
	var served []tool.Endpoint
	for _, s := range services {
		for i, a := range slices.Concat(s.Addrs, s.External) {
			portsShown := s.Listed != nil && len(s.Listed.Ports) > 0
			if i < len(s.Addrs) && (portsShown || node.rulesShown) {
				addrs = append(addrs, model.Only(a))
			} else if portsShown && node.flat && c.byAddr[a] == nil {
				balancers = append(balancers, model.Only(a))
			}
			for _, p := range s.Ports {
				served = append(served, tool.Endpoint{Proto: p.Proto, AddrPort: netip.AddrPortFrom(a, p.Port)})
			}
		}
		if s.Listed != nil && s.Listed.NodePortAddr.IsValid() {
			balancers = append(balancers, model.Only(s.Listed.NodePortAddr))
		}
	}
	c.refuseBareCalls(t, services)
	c.refuseUnheard(t)
	if len(addrs) == 0 {
		return t
	}
	isClusterIP, isUnserved := tool.Destination.In(addrs...), tool.None(tool.Calls(served...))
	if node.rulesShown {
		isUnserved = nil
	}
	if node.ipvs {
		const portUnreachable4, portUnreachable6 = 3, 4
		hasPorts := tool.Any(tool.Equals(model.L4Proto, uint64(model.TCP)), tool.Equals(model.L4Proto, uint64(model.UDP)))
		reject := &model.Reject{Code4: portUnreachable4, Code6: portUnreachable6}
		c.refuseUnserved(t, isClusterIP, hasPorts, isUnserved, reject)
	} else {
		isService := tool.Any(isClusterIP, tool.Destination.In(balancers...))
		tool.AddRule(tool.AddFilter(t, untranslated, model.Postrouting, lastPriority), model.Span{}, isService, isUnserved, tool.Drop)
	}
	if node.flat {
		byUplink := &model.Match{Left: model.InName, Range: model.Exactly(model.NameValue(standInUplink))}
		tool.AddRule(tool.AddFilter(t, fromOutside, model.Prerouting, -lastPriority), model.Span{}, byUplink, isClusterIP, tool.Drop)
	}
	c.askUndeclaredTargets(t, services)
	return t
}

// lastPriority comes after every rule that a user would write, and its negative before.
const lastPriority = 1000

// refuseUnserved is for IPVS, which leaves other ports to the node's own sockets. Those that were pasted speak for themselves.
func (c *cluster) refuseUnserved(t *model.Table, ops ...model.Op) {
	if !slices.ContainsFunc(c.Given.Hosts, func(h *model.Host) bool { return len(h.Sockets) > 0 }) {
		tool.AddRule(tool.AddFilter(t, unserved, model.Input, lastPriority), model.Span{}, ops...)
	}
}

// askUndeclaredTargets doubts a targetPort that is none of those which the pod declares. A pod may listen on others, but seldom does.
func (c *cluster) askUndeclaredTargets(t *model.Table, services []*kubeproxy.Service) {
	pods := map[netip.Addr]*model.Pod{}
	for i, p := range c.Cluster.Pods {
		if len(p.Ports) > 0 && c.Given.Host(p.Name) == nil && !p.HostNetwork {
			pods[tool.First4(p.Addrs)] = &c.Cluster.Pods[i]
		}
	}
	for _, s := range services {
		for _, p := range s.Ports {
			var doubted []tool.Endpoint
			for _, b := range p.Backends {
				declared := func(own model.ServicePort) bool { return own.Port == b.Port() }
				pod := pods[b.Addr()]
				if pod == nil || socketsOf(&c.Cluster, pod, p.Proto) != nil {
					continue
				}
				if p.Target != "" && !slices.ContainsFunc(pod.Ports, declared) && !servesAnother(s, pod) {
					doubted = append(doubted, tool.Endpoint{Proto: p.Proto, AddrPort: b})
				}
			}
			if len(doubted) == 0 {
				continue
			}
			if t.Chain(toPod) == nil {
				tool.AddFilter(t, toPod, model.Postrouting, 2)
			}
			pod := pods[doubted[0].Addr()]
			q := model.Question{Kind: choice.PodListens}
			q.Subject = fmt.Sprintf("the pods of service %s listen on port %d", s.Name, doubted[0].Port())
			q.Answers, q.At, q.Command = choice.NoYes, p.At, "kubectl exec "+execTarget(pod)+" -- sh -c 'ss -lntu || netstat -lntu'"
			translated := tool.HasBit(model.CTStatus, model.StatusDNAT)
			isDeaf := tool.Asks(model.Guess{Question: q}, "no")
			tool.AddRule(t.Chain(toPod), p.At, isRequest, translated, tool.Calls(doubted...), isDeaf, refusalOf(p.Proto)).Comment = s.Name
		}
	}
}

// isRequest spares the answer to a pod that happens to call from a port on which it does not listen.
var isRequest = tool.Equals(model.CTDirection, 0)

// refusalOf is what a pod does with a call to a port that nothing listens on.
func refusalOf(proto model.Proto) *model.Reject {
	const portUnreachable = 3
	return &model.Reject{Reset: proto == model.TCP, Code4: portUnreachable}
}

func execTarget(pod *model.Pod) string {
	name := pod.Name
	if pod.Kind != "" {
		name = strings.ToLower(pod.Kind) + "/" + name
	}
	if pod.Namespace == "" {
		return shell.Quote(name)
	}
	return shell.Join("-n", pod.Namespace, name)
}

// servesAnother reports whether every port that the pod declares is the target of some port of the service, so that none is left over.
func servesAnother(s *kubeproxy.Service, pod *model.Pod) bool { return len(spare(s, pod)) == 0 }

func spare(s *kubeproxy.Service, pod *model.Pod) []model.ServicePort {
	return slices.DeleteFunc(slices.Clone(pod.Ports), func(own model.ServicePort) bool {
		return slices.ContainsFunc(s.Ports, func(p *kubeproxy.Port) bool { return p.TargetOn(pod) == own.Port })
	})
}

// undeclared returns what a stop in the chain toPod is about.
func undeclared(g *tool.Glossary, s *trace.Step) (*kubeproxy.Service, *kubeproxy.Port, *model.Pod) {
	services, pods := kubeproxy.Services(g), g.World.Cluster.Pods
	service := services[slices.IndexFunc(services, func(service *kubeproxy.Service) bool { return service.Name == s.Rule.Comment })]
	port := service.Ports[max(slices.IndexFunc(service.Ports, func(p *kubeproxy.Port) bool { return p.At.First() == s.At }), 0)]
	isCalled := func(p model.Pod) bool { return slices.Contains(p.Addrs, s.Packet.Dst) && len(p.Ports) > 0 }
	return service, port, &pods[slices.IndexFunc(pods, isCalled)]
}

func describe(g *tool.Glossary, s *trace.Step) (text string, dull bool) {
	if s.Chain.Name == unheard && s.Cause != 0 {
		return describeUnheard(g, s), false
	}
	if s.Cause == 0 {
		return "it calls no port that a service lacks", true
	}
	if s.Chain.Name == headless {
		return Untranslated(g, s.Packet.Proto, netip.AddrPortFrom(s.Packet.Dst, s.Packet.DstPort)), false
	}
	if s.Chain.Name == toPod {
		service, _, pod := undeclared(g, s)
		return fmt.Sprintf("service %s sends it to port %d%s, and pod %s declares only %s%s",
			service.Name, s.Packet.DstPort, tool.Cite(s.At),
			pod.FullName(), portList(pod.Ports), tool.Cite(pod.Ports[0].At)), false
	}
	services := kubeproxy.Services(g)
	service := services[slices.IndexFunc(services, func(service *kubeproxy.Service) bool {
		return slices.Contains(service.Addrs, s.Packet.Dst) || slices.Contains(service.External, s.Packet.Dst) ||
			service.Listed != nil && service.Listed.NodePortAddr == s.Packet.Dst
	})]
	name := "service " + service.Title()
	var ports []model.ServicePort
	for _, p := range service.Ports {
		ports = append(ports, model.ServicePort{Proto: p.Proto, Port: p.Port})
	}
	if service.Listed != nil {
		name += tool.Cite(service.Listed.At)
	}
	const lost = "; no machine has a service's address, so what is not translated is lost"
	switch called := (model.ServicePort{Proto: s.Packet.Proto, Port: s.Packet.DstPort}); {
	case s.Chain.Name == fromOutside:
		return "the cluster IP of " + name + " is only for pods and nodes; from outside, call a node port or a load balancer", false
	case !s.Packet.HasPorts():
		return name + " answers no ping" + lost, false
	case slices.Contains(ports, called):
		return fmt.Sprintf("no rule on %s translates %s of %s%s", s.Host.Name, portList([]model.ServicePort{called}), name, lost), false
	case s.Chain.Name == unserved:
		return fmt.Sprintf("%s serves %s, not %s, so IPVS leaves it to the node",
			name, portList(ports), portList([]model.ServicePort{called})), false
	default:
		return fmt.Sprintf("%s serves %s, not %s%s", name, portList(ports), portList([]model.ServicePort{called}), lost), false
	}
}

func portList(ports []model.ServicePort) string {
	names := make([]string, len(ports))
	for i, p := range ports {
		names[i] = strconv.Itoa(int(p.Port)) + "/" + strings.ToUpper(p.Proto.String())
	}
	return prose.Few(names, "and")
}

func repairs(at tool.Stopped) []tool.Repair {
	if at.Stop.Chain.Name == unheard {
		return retargetToListener(at)
	}
	if at.Stop.Chain.Name != toPod {
		return nil
	}
	service, port, pod := undeclared(at.Glossary, at.Stop)
	return []tool.Repair{kubeproxy.Retarget(service.Listed, port, spare(service, pod)[0].Port)}
}
