package kubeproxy

import (
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// A Node is a member of the cluster.
type Node struct {
	Host    int // its place among the draft's hosts
	Addr    netip.Addr
	Subnets []netip.Prefix // its pods'
}

// BridgeNetfilter is the sysctl that shows bridged packets to iptables.
const BridgeNetfilter = "net.bridge.bridge-nf-call-iptables"

// allowLoopbackNAT turns on route_localnet where kube-proxy's pasted rules show that it has, for node ports that are called on 127.0.0.1.
func allowLoopbackNAT(d *tool.Draft) {
	for i, h := range d.Given.Hosts {
		if On(h).Mode == IPTablesMode {
			d.TurnOn(i, "net.ipv4.conf.all.route_localnet", model.Assumed.Because("kube-proxy:route-localnet",
				"kube-proxy is taken to have turned on route_localnet, so that node ports work on 127.0.0.1."))
		}
	}
}

// StandInOn stands in for kube-proxy on each node whose rules were not pasted. The pods' network may be unknown.
func StandInOn(d *tool.Draft, nodes []Node, services []*Service, network netip.Prefix) {
	var shared *model.Host
	for _, n := range nodes {
		h := d.Hosts[n.Host]
		ipvs := len(h.IPVS) > 0 || h.Interface(IPVSDevice) != nil
		if d.RulesPasted(h) && (!ipvs || h.Shown.Has(model.ShownIPVS|model.ShownAddrs4)) {
			continue
		}
		if ipvs {
			completeIPVS(d, n, services)
		}
		if d.RulesPasted(h) {
			continue
		}
		var s rules
		switch {
		case ipvs:
			s.ipvsMasquerading(d.Hosts[n.Host], network)
			d.TurnOn(n.Host, "net.ipv4.vs.conntrack", s.At)
		case len(services) > 0:
			if shared == nil {
				shared = &model.Host{}
				serviceRules(services, network, d.Cluster.Reserved).ApplyTo(d.World, shared)
			}
			addServiceRules(d, n, shared, services, network)
			s.localEndpoints(n, services)
		}
		d.Run(n.Host, &s.Script)
	}
}

// addServiceRules gives a node the tables that all share, or the rules themselves if it has iptables tables from ufw or from an edit.
func addServiceRules(d *tool.Draft, n Node, shared *model.Host, services []*Service, network netip.Prefix) {
	h := d.Edit(n.Host)
	if slices.ContainsFunc(h.Tables, func(t *model.Table) bool { return t.Backend != model.NFTables }) {
		serviceRules(services, network, d.Cluster.Reserved).ApplyTo(d.World, h)
	} else {
		h.Tables = append(h.Tables, shared.Tables...)
	}
	// A node port whose pods are not shown ends on the node, where a listing of sockets would otherwise refuse it.
	unshown := newServiceSources()[Unknown]
	for _, s := range services {
		for _, p := range s.Ports {
			if p.Basis == Unknown && p.NodePort != 0 && (len(h.Searched) > 0 || h.Shown.Has(model.ShownSockets(p.Proto))) {
				h.Sockets = append(h.Sockets, model.Socket{At: unshown, Proto: p.Proto, Port: p.NodePort, V4: true})
			}
		}
	}
	d.TurnOn(n.Host, BridgeNetfilter,
		model.Assumed.Because("kube-proxy:bridge-netfilter", "Bridged packets are taken to pass iptables, as Kubernetes requires."))
}

// completeIPVS supplies the half of kube-proxy's IPVS mode that was not pasted: the virtual services, or their addresses.
func completeIPVS(d *tool.Draft, n Node, services []*Service) {
	if h := d.Hosts[n.Host]; len(h.IPVS) == 0 && !h.Shown.Has(model.ShownIPVS) {
		addVirtualServices(d, n, services)
	}
	h := d.Hosts[n.Host]
	if h.Shown.Has(model.ShownAddrs4) {
		return
	}
	at := model.Assumed.Because("kube-proxy:"+IPVSDevice,
		"kube-proxy is taken to have put the address of each IPVS service on "+IPVSDevice+", which makes it local.")
	l, added := layout.Of(h), map[netip.Addr]bool{}
	for _, vs := range h.IPVS {
		a := vs.Addr.Addr()
		if _, own := l.Own(a); own || added[a] || !a.Is4() || a.IsLoopback() {
			continue
		}
		d.Device(n.Host, IPVSDevice) // so that it comes after those that the routes name
		dev := d.Edit(n.Host).EnsureInterface(IPVSDevice, at)
		dev.Kind, dev.NoARP, added[a] = model.DummyLink, true, true
		dev.Addrs = append(dev.Addrs, model.Address{At: at, Prefix: netip.PrefixFrom(a, 32)})
	}
}

func addVirtualServices(d *tool.Draft, n Node, services []*Service) {
	sources := newServiceSources()
	for _, s := range services {
		for _, p := range s.Ports {
			if p.Basis == Unknown {
				continue
			}
			vs := model.VirtualService{At: sources[p.Basis], Proto: p.Proto, Family: model.IPv4, Scheduler: "rr"}
			for _, b := range only4(p.Backends) {
				vs.Servers = append(vs.Servers, model.RealServer{At: vs.At, Addr: b, Weight: 1, Forward: "Masq"})
			}
			clusterIP, nodePort := netip.AddrPortFrom(tool.First4(s.Addrs), p.Port), netip.AddrPortFrom(n.Addr, p.NodePort)
			for _, vs.Addr = range []netip.AddrPort{clusterIP, nodePort} {
				if vs.Addr.IsValid() && vs.Addr.Port() != 0 {
					h := d.Edit(n.Host)
					h.IPVS = append(h.IPVS, vs)
				}
			}
		}
	}
}

func only4(backends []netip.AddrPort) []netip.AddrPort {
	return slices.DeleteFunc(slices.Clone(backends), func(b netip.AddrPort) bool { return !b.Addr().Is4() })
}

// newServiceSources returns the assumption behind a service's stand-in rules, for each basis of its back ends.
func newServiceSources() [Listed + 1]model.Span {
	return [...]model.Span{
		Unknown: model.Assumed.Because("kube-proxy:no-endpoints-shown", "Nothing shows the pods behind this service, so the flow "+
			"is followed to the service's address as if a healthy machine had it; `kubectl get endpoints` would tell."),
		ByName:     model.Assumed.Because("kube-proxy:pods-by-name", guessWhy(ByName)),
		BySelector: model.Assumed.Because("kube-proxy:pods-by-selector", guessWhy(BySelector)),
		Listed: model.Assumed.Because("kube-proxy:rules",
			"The node's rules were not pasted, so kube-proxy is taken to have written its usual ones for the services shown."),
	}
}

// guessWhy is the assumption behind back ends that were not listed.
func guessWhy(basis Basis) string {
	switch basis {
	case ByName:
		return "No endpoints were pasted, so a service is taken to lead to the pods named after it, " +
			"on its own port unless a target port is shown."
	case BySelector:
		return "No endpoints were pasted, so a service is taken to lead to the ready pods that its selector matches, of those in the " +
			"paste."
	}
	return ""
}
