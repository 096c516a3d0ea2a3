package kubeproxy

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// The ends of the comments on the rules that stop what a service does not take.
const (
	noLocalEndpoints = "has no local endpoints"
	outsideRanges    = "is not for this source"
)

// rules is a script of kube-proxy's.
type rules struct{ tool.Script }

// masquerading adds kube-proxy's chains that mark a packet and masquerade it.
func (s *rules) masquerading() {
	for _, chain := range []string{"KUBE-SERVICES", "KUBE-MARK-MASQ", "KUBE-POSTROUTING"} {
		s.Add("-t nat -N %s", chain)
	}
	s.AddNamed("kubernetes service portals", "-t nat -A PREROUTING -j KUBE-SERVICES")
	s.AddNamed("kubernetes service portals", "-t nat -A OUTPUT -j KUBE-SERVICES")
	s.AddNamed("kubernetes postrouting rules", "-t nat -A POSTROUTING -j KUBE-POSTROUTING")
	s.Add("-t nat -A KUBE-MARK-MASQ -j MARK --set-xmark 0x4000/0x4000")
	s.Add("-t nat -A KUBE-POSTROUTING -m mark ! --mark 0x4000/0x4000 -j RETURN")
	// Without this the tunnel's outer packet would inherit the mark, and be masqueraded too.
	s.Add("-t nat -A KUBE-POSTROUTING -j MARK --set-xmark 0x0/0x4000")
	s.AddNamed("kubernetes service traffic requiring SNAT", "-t nat -A KUBE-POSTROUTING -j MASQUERADE")
	s.Add("-N KUBE-FORWARD")
	s.AddNamed("kubernetes forwarding rules", "-A FORWARD -j KUBE-FORWARD")
	s.AddNamed("kubernetes forwarding rules", "-A KUBE-FORWARD -m mark --mark 0x4000/0x4000 -j ACCEPT")
	s.AddNamed("kubernetes forwarding conntrack rule", "-A KUBE-FORWARD -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT")
}

// serviceRules returns the rules of kube-proxy's iptables mode that are the same on every node. The pods' network may be unknown.
func serviceRules(services []*Service, network netip.Prefix, reserved []uint16) *rules {
	sources := newServiceSources()
	s := &rules{tool.Script{At: sources[Listed]}}
	s.masquerading()
	s.Add("-t nat -N KUBE-NODEPORTS")
	picks := s.pickedPorts(services, reserved)
	s.Add("-N KUBE-SERVICES")
	for _, chain := range []string{"INPUT", "FORWARD", "OUTPUT"} {
		s.AddNamed("kubernetes service portals", "-A %s -m conntrack --ctstate NEW -j KUBE-SERVICES", chain)
	}
	eachPort(services, func(id int, service *Service, p *Port) {
		s.At = sources[p.Basis]
		s.servicePort(id, service, p, network)
	})
	s.At = sources[Listed]
	if picks {
		s.Add("-t nat -A KUBE-NODEPORTS -j %s", pickedChain)
	}
	s.AddNamed("kubernetes service nodeports", "-t nat -A KUBE-SERVICES -m addrtype --dst-type LOCAL -j KUBE-NODEPORTS")
	return s
}

// pickedChain has the node ports whose numbers are not shown.
const pickedChain = "KUBE-NODEPORTS-PICKED"

// pickedPorts adds that chain if any service needs it. A number that is shown to be taken is no other service's.
func (s *rules) pickedPorts(services []*Service, reserved []uint16) (picks bool) {
	taken := slices.Clone(reserved)
	eachPort(services, func(_ int, _ *Service, p *Port) {
		if picks = picks || p.Picked; p.NodePort != 0 {
			taken = append(taken, p.NodePort)
		}
	})
	if !picks {
		return false
	}
	s.Add("-t nat -N %s", pickedChain)
	s.Add("-N %s", pickedChain)
	s.Add("-A INPUT -m conntrack --ctstate NEW -j %s", pickedChain)
	for _, port := range taken {
		for _, table := range []string{"nat", "filter"} {
			s.Add("-t %s -A %s -p tcp --dport %d -j RETURN", table, pickedChain, port)
			s.Add("-t %s -A %s -p udp --dport %d -j RETURN", table, pickedChain, port)
		}
	}
	return true
}

// eachPort numbers the TCP and UDP ports of all services, so that their chains can be named.
func eachPort(services []*Service, yield func(id int, s *Service, p *Port)) {
	id := 0
	for _, s := range services {
		for _, p := range s.Ports {
			if id++; p.Proto.HasPorts() {
				yield(id, s, p)
			}
		}
	}
}

// A frontend is one way into a service's port.
type frontend struct {
	chain, match, label string
	external, balancer  bool
	fact                *model.Fact // that it rests on, if any
}

// filter returns the match in the filter table, where nothing has singled out the node's own addresses for a node port.
func (e frontend) filter() string {
	if e.chain == "KUBE-NODEPORTS" {
		return "-m addrtype --dst-type LOCAL " + e.match
	}
	return e.match
}

func frontends(service *Service, p *Port) (all []frontend) {
	for i, a := range slices.Concat(service.Addrs, service.External) {
		e := frontend{chain: "KUBE-SERVICES", match: fmt.Sprintf("-d %s/32 -p %s --dport %d", a, p.Proto, p.Port), label: " cluster IP"}
		e.external, e.balancer = i >= len(service.Addrs), slices.Contains(service.settings().BalancerIPs, a)
		if e.external {
			e.label = " external IP"
		}
		if a.Is4() && p.Port != 0 {
			all = append(all, e)
		}
	}
	if p.NodePort != 0 {
		all = append(all, frontend{chain: "KUBE-NODEPORTS", match: fmt.Sprintf("-p %s --dport %d", p.Proto, p.NodePort), external: true})
	}
	return append(all, pickedFrontends(service, p)...)
}

// pickedFrontends returns the ways to a node port whose number is not shown: surely by the address that stands for it,
// and perhaps by any number of the range.
func pickedFrontends(service *Service, p *Port) (all []frontend) {
	standIn := service.settings().NodePortAddr
	if standIn.IsValid() && (p.Picked || p.NodePort != 0) {
		match := fmt.Sprintf("-d %s/32 -p %s --dport %d", standIn, p.Proto, p.Port)
		all = append(all, frontend{chain: "KUBE-SERVICES", match: match, external: true})
	}
	if !p.Picked || p.Basis == Unknown {
		return all
	}
	q := model.Question{Kind: choice.PortName, Answers: choice.NoYes, At: p.At, Command: ShowService(service.Listed)}
	q.Subject = fmt.Sprintf("picked on the nodes for %s %d of service %s", p.Proto, p.Port, service.Name)
	e := frontend{chain: pickedChain, external: true, fact: &model.Fact{Guess: model.Guess{Question: q}, Holds: []string{"yes"}}}
	e.match = fmt.Sprintf("-p %s --dport %d:%d", p.Proto, model.FirstNodePort, model.LastNodePort)
	if all = append(all, e); standIn.IsValid() && !slices.ContainsFunc(service.Ports, isInNodePortRange) {
		e.chain, e.match = "KUBE-SERVICES", fmt.Sprintf("-d %s/32 %s", standIn, e.match)
		all = append(all, e)
	}
	return all
}

func isInNodePortRange(p *Port) bool {
	return model.FirstNodePort <= p.Port && p.Port <= model.LastNodePort
}

// label returns the name that kube-proxy's comments give a service's port.
func label(service *Service, p *Port) string {
	switch {
	case service.Name == "":
		return ""
	case !strings.Contains(service.Name, "/"):
		return withPort("default/"+service.Name, p.Name)
	}
	return withPort(service.Name, p.Name)
}

func (s *rules) servicePort(id int, service *Service, p *Port, network netip.Prefix) {
	name, backends := label(service, p), only4(p.Backends)
	if len(backends) > 0 {
		s.balancing(id, name, p.Proto, backends)
		s.externalTraffic(id, name, service, network)
	}
	settings := service.settings()
	for _, e := range frontends(service, p) {
		switch {
		case p.Basis == Unknown:
			s.AddNamed(name+e.label, "-t nat -A %s %s -j ACCEPT", e.chain, e.match)
		case len(backends) == 0:
			s.stop(p.Empty.At, name+" "+noEndpoints, e, "REJECT")
		case e.balancer && len(settings.SourceRanges) > 0:
			for _, source := range settings.SourceRanges {
				if source.Addr().Is4() {
					s.AddNamed(name+e.label, "-t nat -A %s -s %s %s -j KUBE-EXT-%d", e.chain, source, e.match, id)
				}
			}
			s.stop(settings.SourceRangesAt.First(), name+" "+outsideRanges, e, "DROP")
		case e.external:
			s.AddNamed(name+e.label, "-t nat -A %s %s -j KUBE-EXT-%d", e.chain, e.match, id)
			s.Provided(e.fact)
		case settings.LocalInternal.Source == nil:
			if network.IsValid() {
				s.AddNamed(name+e.label, "-t nat -A KUBE-SERVICES ! -s %s %s -j KUBE-MARK-MASQ", network, e.match)
			}
			s.AddNamed(name+e.label, "-t nat -A KUBE-SERVICES %s -j KUBE-SVC-%d", e.match, id)
		}
	}
}

// settings returns what kubectl shows of a service, which may be nothing.
func (s *Service) settings() *model.Service { return cmp.Or(s.Listed, &model.Service{}) }

// stop adds the rule that stops what nothing has translated, at the user's line that is its cause.
func (s *rules) stop(cause model.Span, comment string, e frontend, target string) {
	chain := "KUBE-SERVICES"
	if e.chain == pickedChain {
		chain = pickedChain
	}
	s.AddNamed(comment, "-A %s %s -j %s", chain, e.filter(), target)
	s.Cite(cause)
	s.Provided(e.fact)
}

// balancing adds a port's chain, and one for each endpoint.
func (s *rules) balancing(id int, name string, proto model.Proto, backends []netip.AddrPort) {
	s.Add("-t nat -N KUBE-SVC-%d", id)
	for i, b := range backends {
		chain := endpointChain(id, i)
		s.Add("-t nat -N %s", chain)
		s.AddNamed(name, "-t nat -A %s -s %s/32 -j KUBE-MARK-MASQ", chain, b.Addr())
		s.AddNamed(name, "-t nat -A %s -p %s -j DNAT --to-destination %s", chain, proto, b)
		s.AddNamed(name, "-t nat -A KUBE-SVC-%d %s -j %s", id, oneIn(len(backends)-i), chain)
	}
}

func endpointChain(id, i int) string { return fmt.Sprintf("KUBE-SEP-%d-%d", id, i+1) }

func oneIn(n int) string {
	if n == 1 {
		return ""
	}
	return fmt.Sprintf("-m statistic --mode random --probability %.11f", 1/float64(n))
}

// externalTraffic adds the chain for node ports and external addresses.
// For a service that keeps such traffic local, localEndpoints ends it.
func (s *rules) externalTraffic(id int, name string, service *Service, network netip.Prefix) {
	s.Add("-t nat -N KUBE-EXT-%d", id)
	from := ""
	if service.settings().LocalExternal.Source != nil {
		if from = "-m addrtype --src-type LOCAL"; network.IsValid() {
			s.AddNamed(name, "-t nat -A KUBE-EXT-%[1]d -s %[2]s -j KUBE-SVC-%[1]d", id, network)
		}
	}
	s.AddNamed(name, "-t nat -A KUBE-EXT-%d %s -j KUBE-MARK-MASQ", id, from)
	s.AddNamed(name, "-t nat -A KUBE-EXT-%[1]d %[2]s -j KUBE-SVC-%[1]d", id, from)
}

// localEndpoints adds the rules of services with a traffic policy of Local, which differ from node to node.
func (s *rules) localEndpoints(n Node, services []*Service) {
	sources := newServiceSources()
	eachPort(services, func(id int, service *Service, p *Port) {
		if service.Listed == nil || cmp.Or(service.Listed.LocalExternal, service.Listed.LocalInternal).Source == nil {
			return
		}
		backends, name, settings := only4(p.Backends), label(service, p), service.Listed
		s.At = sources[p.Basis]
		var chains []string
		for i, b := range backends {
			if b.Addr() == n.Addr || slices.ContainsFunc(n.Subnets, func(subnet netip.Prefix) bool { return subnet.Contains(b.Addr()) }) {
				chains = append(chains, endpointChain(id, i))
			}
		}
		for i, chain := range chains {
			if settings.LocalExternal.Source != nil {
				s.AddNamed(name, "-t nat -A KUBE-EXT-%d %s -j %s", id, oneIn(len(chains)-i), chain)
			}
		}
		for _, e := range frontends(service, p) {
			local := settings.LocalInternal
			if e.external {
				local = settings.LocalExternal
			}
			if local.Source == nil || len(backends) == 0 {
				continue
			}
			if len(chains) == 0 {
				s.stop(local, name+" "+noLocalEndpoints, e, "DROP")
			}
			for i := 0; !e.external && i < len(chains); i++ {
				s.AddNamed(name+e.label, "-t nat -A KUBE-SERVICES %s %s -j %s", e.match, oneIn(len(chains)-i), chains[i])
			}
		}
	})
}

// ipvsMasquerading adds the rules that kube-proxy writes beside IPVS, spelt out where it uses ipsets.
func (s *rules) ipvsMasquerading(h *model.Host, network netip.Prefix) {
	s.At = model.Assumed.Because("kube-proxy:ipvs-rules", "The node's rules were not pasted, so kube-proxy is taken to masquerade "+
		"service traffic that does not come from a pod, as it does beside IPVS.")
	s.masquerading()
	l, seen := layout.Of(h), map[netip.Addr]bool{}
	for _, vs := range h.IPVS[:min(len(h.IPVS), mostServices)] {
		a := vs.Addr.Addr()
		if !a.Is4() || !vs.Proto.HasPorts() {
			continue
		}
		match := fmt.Sprintf("-d %s/32 -p %s --dport %d", a, vs.Proto, vs.Addr.Port())
		if !isServiceAddr(l, a) {
			s.Add("-t nat -A KUBE-SERVICES %s -j KUBE-MARK-MASQ", match)
		} else if network.IsValid() {
			s.Add("-t nat -A KUBE-SERVICES ! -s %s %s -j KUBE-MARK-MASQ", network, match)
		}
		for _, server := range vs.Servers {
			if pod := server.Addr.Addr(); !seen[pod] && network.Contains(pod) && !ifname.IsOverlay(l.Toward(pod).Device) {
				s.AddNamed("a pod that reaches itself by a service",
					"-t nat -I KUBE-POSTROUTING -s %[1]s/32 -d %[1]s/32 -j MASQUERADE", pod)
			}
			seen[server.Addr.Addr()] = true
		}
	}
}
