package kubeproxy

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

const noEndpoints = "has no endpoints"

func isPortal(chain string) bool { return tool.HasPrefix(chain, "KUBE-PORTALS-", "KUBE-NODEPORT-") }

// addRules adds the services that kube-proxy's rules show.
func (c *catalog) addRules(t *model.Table) {
	if isOwnTable(t) {
		c.addServiceMaps(t)
		return
	}
	for _, name := range [...]string{
		"KUBE-SERVICES", "KUBE-PORTALS-CONTAINER", "KUBE-PORTALS-HOST",
		"KUBE-NODEPORTS", "KUBE-EXTERNAL-SERVICES", "KUBE-NODEPORT-CONTAINER",
	} {
		chain := t.Chain(name)
		if chain == nil {
			continue
		}
		for i := range chain.Rules {
			if r := &chain.Rules[i]; r.At.Origin() != model.Assumed && chain.At.Origin() != model.Assumed {
				c.addRule(t, name, r)
			}
		}
	}
}

func (c *catalog) addRule(t *model.Table, chain string, r *model.Rule) {
	sum := summary.Of(r)
	if sum.Verdict.Chain == "KUBE-MARK-MASQ" {
		return
	}
	name, portName, named := commentedService(r.Comment)
	leads := tool.HasPrefix(sum.Verdict.Chain, "KUBE-SVC-", "KUBE-SVL-", "KUBE-EXT-", "KUBE-XLB-", "KUBE-FW-")
	empty := strings.HasSuffix(r.Comment, noEndpoints)
	serves := leads || empty || sum.NAT != nil
	if sum.Port == 0 || !serves || !named && !sum.Dst.IsValid() {
		return
	}
	// The userspace proxy marks no portal as the cluster IP, but opens that one first.
	known := c.byName[name]
	laterPortal := isPortal(chain) && known != nil && len(known.Addrs) > 0 && !slices.Contains(known.Addrs, sum.Dst)
	calledExternal := strings.HasSuffix(r.Comment, "external IP") || strings.HasSuffix(r.Comment, "loadbalancer IP")
	external := chain == "KUBE-EXTERNAL-SERVICES" || calledExternal || laterPortal
	s, p := c.addEntrance(name, portName, sum, external)
	switch {
	case leads:
		c.leads = append(c.leads, lead{s, p, t, sum.Verdict.Chain})
	case empty && p.Basis != Listed:
		p.Basis = Listed
	}
}

// addEntrance records one way into a service: a cluster IP, an external address or, with no address, a node port.
func (c *catalog) addEntrance(name, portName string, to summary.Rule, external bool) (*Service, *Port) {
	if to.Dst.IsValid() && !external {
		s := c.service(name, to.Dst)
		return s, s.port(portName, to.Proto, to.Port)
	}
	s := c.service(name, netip.Addr{})
	if !to.Dst.IsValid() {
		p := s.port(portName, to.Proto, 0)
		p.NodePort, p.Picked = to.Port, false
		return s, p
	}
	if !slices.Contains(s.External, to.Dst) {
		s.External = append(s.External, to.Dst)
	}
	return s, s.port(portName, to.Proto, to.Port)
}

// A lead is a chain from which a port's back ends can be read.
type lead struct {
	service *Service
	port    *Port
	table   *model.Table
	chain   string
}

// followLeads gives each port the back ends of the first chain that shows some. A fragment may lack the chain.
func (c *catalog) followLeads() {
	for _, l := range c.leads {
		if len(l.port.Backends) > 0 {
			continue
		}
		if l.port.Backends = backendsOf(l.table, l.chain); len(l.port.Backends) > 0 {
			l.port.Basis = Listed
		}
	}
}

// addServiceMaps reads the nftables mode's maps, whose keys are address . protocol . port, or protocol . port for node ports.
func (c *catalog) addServiceMaps(t *model.Table) {
	for _, name := range [...]string{"service-ips", "service-nodeports"} {
		set := t.Sets[name]
		if set == nil {
			continue
		}
		c.reserve(len(set.Elements))
		for _, e := range set.Elements {
			to, ok := ServiceKey(t, e)
			if !ok || e.Verdict == nil {
				continue
			}
			service, port, _ := nftServiceName(e.Verdict.Chain)
			if service == "" && !to.Dst.IsValid() {
				continue
			}
			external := service != "" && !tool.HasPrefix(e.Verdict.Chain, "service-", "local-")
			s, p := c.addEntrance(service, port, to, external)
			c.leads = append(c.leads, lead{s, p, t, e.Verdict.Chain})
		}
	}
}

// ServiceKey reads an element of one of the maps in kube-proxy's nftables table.
func ServiceKey(t *model.Table, e model.Element) (to summary.Rule, ok bool) {
	key := e.Key
	if len(key) == 3 {
		to.Dst, key = key[0].Min.Addr(t.Family), key[1:]
	}
	if len(key) != 2 {
		return to, false
	}
	to.Proto, to.Port = model.Proto(key[0].Min.Lo), uint16(key[1].Min.Lo)
	return to, true
}

// backendsOf returns the targets of every DNAT that a service's or an endpoint's chain leads to.
func backendsOf(t *model.Table, chain string) (backends []netip.AddrPort) {
	seen := map[*model.Chain]bool{}
	var visit func(name string)
	visit = func(name string) {
		if name == "KUBE-MARK-MASQ" || name == "mark-for-masquerade" {
			return
		}
		c := t.Chain(name)
		if c == nil || seen[c] {
			return
		}
		seen[c] = true
		for i := range c.Rules {
			r := &c.Rules[i]
			if len(r.Clauses) == 0 {
				continue
			}
			if nat, ok := r.Action().(*model.NAT); !ok {
				summary.Callees(t, r, visit)
			} else if to, ok := (summary.Rule{NAT: nat}).Target(); ok && to.Addr().IsValid() {
				backends = append(backends, to)
			}
		}
	}
	visit(chain)
	return backends
}
