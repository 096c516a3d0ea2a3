package kubeproxy

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// A Service is a Kubernetes service, from kubectl, from kube-proxy's rules or from IPVS.
type Service struct {
	Name     string       // namespace/name; without the namespace if nothing shows it, and empty if only IPVS shows the service
	Addrs    []netip.Addr // its cluster IPs
	External []netip.Addr
	Ports    []*Port
	Listed   *model.Service // nil unless kubectl or a manifest shows it
}

// A Port is one port of a Service.
type Port struct {
	Name           string
	Proto          model.Proto
	Port, NodePort uint16
	Picked         bool // it has a node port whose number nothing shows
	Backends       []netip.AddrPort
	Basis          Basis      // how Backends is known
	Target         string     // a number or a name, if shown
	At             model.Span // of Target
	Empty          Emptiness
}

// Basis says how a port's back ends are known.
type Basis uint8

// The bases, from the least certain.
const (
	Unknown    Basis = iota
	ByName           // pods named after the service
	BySelector       // pods with the service's labels
	Listed           // endpoints, rules or IPVS; there may be none
)

// ServicesOf returns every service of a world that has no glossary yet, or none if there are too many to stand in for.
func ServicesOf(w *model.World) []*Service {
	if hasHugeTable(w) {
		return nil
	}
	if c := newCatalog(w); len(c.services) <= mostServices {
		return c.services
	}
	return nil
}

// Title returns the service's name, or else its address.
func (s *Service) Title() string {
	if s.Name == "" && len(s.Addrs) > 0 {
		return s.Addrs[0].String()
	}
	return s.Name
}

var catalogOf = tool.Memo(newCatalog)

// isHuge says that there are too many services to list them all for the sake of a name.
var isHuge = tool.Memo(hasHugeTable)

func hasHugeTable(w *model.World) bool {
	return slices.ContainsFunc(w.Hosts, func(h *model.Host) bool {
		return slices.ContainsFunc(h.Tables, func(t *model.Table) bool {
			return len(t.Chains) > 4*mostServices && t.At.Origin() != model.Assumed
		})
	})
}

// Services returns every service that the paste shows. The caller must not change them.
func Services(g *tool.Glossary) []*Service { return catalogOf(g).services }

// Addr names the service that has an address, or that it is an endpoint of. It is empty if there is none.
func Addr(g *tool.Glossary, a netip.Addr) string {
	if isHuge(g) {
		return ""
	}
	if s := catalogOf(g).byAddr[a]; s != nil && s.Name != "" {
		return "service " + s.Name
	}
	owns := func(h *model.Host) bool { return h.Owner(a) != nil }
	if s := catalogOf(g).byBackend()[a]; s != nil && !slices.ContainsFunc(g.World.Hosts, owns) {
		return "an endpoint of " + s.Title()
	}
	return ""
}

// Backends returns those of the service at an address, and the assumption behind them if they are a guess.
func Backends(g *tool.Glossary, proto model.Proto, at netip.AddrPort) (backends []netip.AddrPort, assumption string) {
	return catalogOf(g).byAddr[at.Addr()].backends(proto, at.Port())
}

func (s *Service) backends(proto model.Proto, number uint16) ([]netip.AddrPort, string) {
	for i := 0; s != nil && i < len(s.Ports); i++ {
		if p := s.Ports[i]; p.Proto == proto && (p.Port == number || p.NodePort == number) {
			return p.Backends, guessWhy(p.Basis)
		}
	}
	return nil, ""
}

// mostServices bounds the services whose back ends are read from rules, and those that get stand-in rules.
// Either costs about as much as reading the rules did.
const mostServices = 2000

// A catalog is the services of a world, merged from all that shows them.
type catalog struct {
	services  []*Service
	leads     []lead
	byName    map[string]*Service
	byAddr    map[netip.Addr]*Service
	byBackend func() map[netip.Addr]*Service
}

func newCatalog(w *model.World) *catalog {
	c := &catalog{byName: map[string]*Service{}, byAddr: map[netip.Addr]*Service{}}
	for i := range w.Cluster.Services {
		c.addListed(&w.Cluster.Services[i])
	}
	for _, h := range w.Hosts {
		for _, t := range h.Tables {
			if t.At.Origin() != model.Assumed { // one that stands in for kube-proxy would only repeat the catalog
				c.addRules(t)
			}
		}
	}
	for _, h := range w.Hosts {
		c.addIPVS(h)
	}
	if len(c.services) <= mostServices {
		c.followLeads()
	}
	c.addEndpoints(&w.Cluster)
	c.matchPods(&w.Cluster)
	c.byBackend = sync.OnceValue(c.indexBackends)
	return c
}

// reserve makes room for n services in a catalog that has none.
func (c *catalog) reserve(n int) {
	if len(c.services) == 0 {
		c.services, c.leads, c.byAddr = make([]*Service, 0, n), make([]lead, 0, n), make(map[netip.Addr]*Service, n)
	}
}

// service returns the service that has the name or else the cluster IP, and adds it if none has. Either may be missing.
func (c *catalog) service(name string, addr netip.Addr) *Service {
	s := c.byName[name]
	other := c.byAddr[addr]
	mayBeIt := other != nil && (name == "" || other.Name == "" || strings.HasSuffix(name, "/"+other.Name))
	if s == nil && mayBeIt {
		s = other
	}
	if s == nil {
		s = &Service{}
		c.services = append(c.services, s)
	}
	if name != "" {
		s.Name, c.byName[name] = name, s
	}
	if addr.IsValid() && c.byAddr[addr] == nil {
		s.Addrs, c.byAddr[addr] = append(s.Addrs, addr), s
	}
	return s
}

// port returns the service's port of that number or, for zero, of that name. It adds one if there is none.
func (s *Service) port(name string, proto model.Proto, number uint16) *Port {
	for _, p := range s.Ports {
		byName := (number == 0 || p.Port == 0) && p.Name == name
		if p.Proto == proto && (p.Port == number && number != 0 || byName) {
			p.Name, p.Port = cmp.Or(p.Name, name), cmp.Or(p.Port, number)
			return p
		}
	}
	s.Ports = append(s.Ports, &Port{Name: name, Proto: proto, Port: number})
	return s.Ports[len(s.Ports)-1]
}

func (c *catalog) addListed(listed *model.Service) {
	name := tool.Qualified(listed.Namespace, listed.Name)
	s := c.service(name, netip.Addr{})
	for _, a := range listed.ClusterIPs {
		c.service(name, a)
	}
	s.External, s.Listed = slices.Clone(listed.ExternalIPs), listed
	for _, p := range listed.Ports {
		port := s.port(p.Name, cmp.Or(p.Proto, model.TCP), p.Port)
		port.NodePort, port.Picked, port.Target, port.At = p.NodePort, listed.PicksNodePort(p), p.Target, p.At
	}
}

// addIPVS adds the virtual services of kube-proxy. One on an address of the node itself is a node port, and has no cluster IP to go by.
func (c *catalog) addIPVS(h *model.Host) {
	if len(h.IPVS) == 0 || On(h).Mode != IPVSMode {
		return
	}
	l := layout.Of(h)
	for _, vs := range h.IPVS {
		if !isServiceAddr(l, vs.Addr.Addr()) {
			continue
		}
		p := c.service("", vs.Addr.Addr()).port("", vs.Proto, vs.Addr.Port())
		if p.Basis == Listed {
			continue
		}
		p.Basis = Listed
		for _, server := range vs.Servers {
			if server.Weight > 0 {
				p.Backends = append(p.Backends, server.Addr)
			}
		}
	}
}

// isServiceAddr tells the address of a virtual service from one that the node has anyway.
func isServiceAddr(l *layout.Layout, a netip.Addr) bool {
	own, ok := l.Own(a)
	return a.IsValid() && !a.IsLoopback() && (!ok || own.Device == IPVSDevice)
}

// named finds a service by a name that may lack its namespace, or be listed without one.
func (c *catalog) named(namespace, name string) *Service {
	s := cmp.Or(c.byName[tool.Qualified(namespace, name)], c.byName[name], c.byName[tool.Qualified(cmp.Or(namespace, "default"), name)])
	for i := 0; s == nil && namespace == "" && i < len(c.services); i++ {
		if strings.HasSuffix(c.services[i].Name, "/"+name) {
			s = c.services[i]
		}
	}
	return s
}

func (c *catalog) indexBackends() map[netip.Addr]*Service {
	index := make(map[netip.Addr]*Service, len(c.services))
	for _, s := range slices.Backward(c.services) {
		for _, p := range s.Ports {
			for _, b := range p.Backends {
				index[b.Addr()] = s
			}
		}
	}
	return index
}

// chainTitle names the service that leads to a chain, for rule sets without comments in the chain itself.
func (c *catalog) chainTitle(chain string) string {
	if i := slices.IndexFunc(c.leads, func(l lead) bool { return l.chain == chain }); i >= 0 {
		return c.leads[i].service.Title()
	}
	return ""
}
