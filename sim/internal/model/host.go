package model

import (
	"maps"
	"net/netip"
	"slices"
	"strings"
)

// Shown is a set of the kinds of dump. A host has a bit when that kind was pasted whole, so that what it lacks does not exist.
type Shown uint32

// The kinds of dump.
const (
	ShownLinks       Shown = 1 << iota // every interface, with its master
	ShownLinkDetails                   // and its kind, from `ip -d`
	ShownAddrs4
	ShownAddrs6
	ShownRoutes4 // the main table
	ShownRoutes6
	ShownAllRoutes4 // every table
	ShownAllRoutes6
	ShownDefault4 // the main table's default routes, or that it has none
	ShownDefault6
	ShownGateways4 // the main table's routes by a gateway
	ShownGateways6
	ShownPolicyRules4
	ShownPolicyRules6
	ShownNeighbours
	ShownFDB
	ShownIPTables // every table of the back end that plain `iptables` uses
	ShownIP6Tables
	ShownIPTablesLegacy // every legacy table, or that there are none
	ShownIP6TablesLegacy
	ShownNFTables // the whole rule set
	ShownIPSets
	ShownTCPSockets
	ShownUDPSockets
	ShownIPVS
	ShownConntrack
)

// Has reports whether s holds all of kinds.
func (s Shown) Has(kinds Shown) bool { return s&kinds == kinds }

// Of returns the kind for a family, given the IPv4 one of a pair.
func (s Shown) Of(f Family) Shown {
	if f == IPv6 {
		return s << 1
	}
	return s
}

// ShownSockets returns the kind that lists a protocol's sockets, or zero.
func ShownSockets(p Proto) Shown {
	switch p {
	case TCP:
		return ShownTCPSockets
	case UDP:
		return ShownUDPSockets
	}
	return 0
}

// A Setting is the value of a sysctl.
type Setting struct {
	At    Span
	Value string
}

// A Host is one network namespace: a machine, a container or a pod.
type Host struct {
	Name    string
	Aliases []string // what else the paste calls it
	Shown   Shown
	// IPTablesBackend is what the plain `iptables` command uses: IPTablesNFT, IPTablesLegacy, or zero if the paste does not show it.
	IPTablesBackend Backend
	// StandIn is set on a host that no dump describes, and that was made up from what the others say of it.
	StandIn Span
	// Undumped marks the healthy machine that a trace puts at an address which no host owns.
	Undumped bool
	// Within names the host that runs this one as a container.
	Within string
	// RulesFromFile says that its firewall rules were shown from a file, so that what tools add once it is loaded is missing.
	RulesFromFile bool

	Interfaces  []*Interface // add and remove through the methods
	Routes      []*Route     // change through EditRoute; a trace derives what the kernel adds for addresses, unless shown
	PolicyRules []PolicyRule // in the order listed; none of a family means the kernel's defaults
	Neighbours  []Neighbour
	FDB         []FDBEntry
	Tables      []*Table // nftables and iptables-nft tables in the order of their creation, as far as it is known
	IPSets      map[string]*Set
	Sockets     []Socket
	Expected    []ExpectedPort // replace it; never change one
	Searched    []ExpectedPort // likewise: ports that a listing was narrowed to, of which Sockets has every listener; then those Told of
	Absent      []AbsentRule   // likewise
	IPVS        []VirtualService
	Connections []Connection // replace it; never change one
	// Sysctls has the names that sysctl prints: dots between parts, and "/" for a dot in an interface's name.
	Sysctls map[string]Setting

	Unsimulated []Unsimulated
	DownTunnels []DownTunnel // replace it; never change one
	// Routed is what the network beyond its uplink sends to it, besides its own addresses.
	Routed []netip.Prefix
	Cloud  CloudPort

	// Managers holds the state of tools that own rules, such as firewalld's zones, by the tool's name. Replace a value; never change one.
	Managers map[string]Manager

	interfaceIndex map[string]int
}

// An AbsentRule is one that the host was asked for, and does not have.
type AbsentRule struct {
	Rule
	Family Family
	Hook   Hook // zero in a chain of the user's
}

// A DownTunnel is configured and was not brought up, so nothing leads to the private addresses in it.
type DownTunnel struct {
	At       Span
	Device   string
	Prefixes []netip.Prefix
}

// Attracts reports whether an address is among those Routed to h.
func (h *Host) Attracts(addr netip.Addr) bool {
	return slices.ContainsFunc(h.Routed, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// SetSysctl records a sysctl.
func (h *Host) SetSysctl(name, value string, at Span) {
	if h.Sysctls == nil {
		h.Sysctls = map[string]Setting{}
	}
	h.Sysctls[name] = Setting{At: at, Value: value}
}

// DefaultSysctl records a sysctl, unless the host has it.
func (h *Host) DefaultSysctl(name, value string, at Span) {
	if _, shown := h.Sysctls[name]; !shown {
		h.SetSysctl(name, value, at)
	}
}

// ConfSysctl returns the name of an interface's own setting.
func ConfSysctl(f Family, device, setting string) string {
	tree := "net.ipv4.conf."
	if f == IPv6 {
		tree = "net.ipv6.conf."
	}
	return tree + strings.ReplaceAll(device, ".", "/") + "." + setting
}

// AddIPSet adds s, in place of any ipset of its name, and returns it.
func (h *Host) AddIPSet(s *Set) *Set { return addSet(&h.IPSets, s, h) }

// EditIPSet returns the named ipset ready to be changed, or nil.
func (h *Host) EditIPSet(name string) *Set { return ownSet(h.IPSets, name, h) }

// EditRoute puts a copy in the place of the i-th route, and returns it to be changed.
func (h *Host) EditRoute(i int) *Route {
	h.Routes[i] = new(*h.Routes[i])
	return h.Routes[i]
}

// Clone returns a copy to change. Tables, sets and routes stay shared until EditTable, EditIPSet or EditRoute is called.
// The connections and the slices inside routes, peers and virtual services stay shared too, so replace those.
// The original must not be changed afterwards.
func (h *Host) Clone() *Host {
	c := *h
	c.Interfaces = make([]*Interface, len(h.Interfaces))
	for i, dev := range h.Interfaces {
		own := *dev
		own.Addrs, own.WireGuard.Peers = slices.Clone(dev.Addrs), slices.Clone(dev.WireGuard.Peers)
		c.Interfaces[i] = &own
	}
	c.Routes, c.PolicyRules = slices.Clone(h.Routes), slices.Clone(h.PolicyRules)
	c.Neighbours, c.FDB = slices.Clone(h.Neighbours), slices.Clone(h.FDB)
	c.Tables, c.Sockets = slices.Clone(h.Tables), slices.Clone(h.Sockets)
	c.IPVS, c.Connections = slices.Clone(h.IPVS), slices.Clip(h.Connections)
	c.IPSets, c.Sysctls, c.Managers = maps.Clone(h.IPSets), maps.Clone(h.Sysctls), maps.Clone(h.Managers)
	c.Unsimulated = slices.Clone(h.Unsimulated)
	c.interfaceIndex = maps.Clone(h.interfaceIndex)
	return &c
}
