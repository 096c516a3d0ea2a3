package complete

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
	"github.com/whydrop/whydrop/sim/internal/simulate/route"
)

// clues is what a host's rules give away about its network.
type clues struct {
	family model.Family
	// names are the interfaces that rules mention, a wildcard as "eth+".
	names []string
	// subnets lie behind an interface.
	subnets []subnet
	// uplink is the interface on which it masquerades.
	uplink      subnet
	uplinkWidth int // the lower, the more traffic its rule is for
	// own are addresses that it translates to, or takes traffic for.
	own []netip.Addr
	// inside are the sources that it masquerades, and the destinations that it forwards or translates to.
	inside []netip.Prefix
	// bridges are the interfaces that rules set against all others, as the tools for containers and virtual machines do.
	bridges []string
	// forwardsTo are the destinations that forwarding rules name.
	forwardsTo []netip.Prefix
	// routes says that somebody wrote rules for forwarded traffic.
	routes bool
	// called returns the CalledRanges.
	called func() []model.Range
}

type subnet struct {
	prefix netip.Prefix
	device string
	at     model.Span
}

// A chainEntry is what is known of a packet that has come to a chain: its hook, and the interfaces that the jumps have tested.
type chainEntry struct {
	chain   *model.Chain
	hook    model.Hook
	in, out string
}

type cluesKey struct {
	host   *model.Host
	family model.Family
}

// cluesOf is findClues, remembered: a survey places a host thousands of times.
func (n *Network) cluesOf(h *model.Host, f model.Family) *clues {
	known, ok := n.clues.Load(cluesKey{h, f})
	if !ok {
		known, _ = n.clues.LoadOrStore(cluesKey{h, f}, findClues(h, f))
	}
	return known.(*clues)
}

func findClues(h *model.Host, f model.Family) *clues {
	c := &clues{family: f, called: sync.OnceValue(func() []model.Range { return findCalled(h, f) })}
	tables := slices.DeleteFunc(slices.Clone(h.Tables), func(t *model.Table) bool { return t.Family != f && t.Family != model.Inet })
	for _, t := range tables {
		for _, chain := range t.Chains {
			for i := range chain.Rules {
				for name := range summary.Interfaces(t, &chain.Rules[i]) {
					c.mention(name)
				}
				c.learnAddresses(summary.Of(&chain.Rules[i]))
			}
		}
	}
	for _, t := range tables {
		seen := map[chainEntry]bool{}
		for _, chain := range t.Chains {
			if chain.Base != nil && chain.Base.Hook != model.Output {
				c.walk(t, chainEntry{chain: chain, hook: chain.Base.Hook}, seen)
			}
		}
	}
	return c
}

// mostEntries bounds the walk through one table.
const mostEntries = 2000

// walk learns from the rules of a chain, and of those that it leads to.
func (c *clues) walk(t *model.Table, at chainEntry, seen map[chainEntry]bool) {
	if at.chain == nil || seen[at] || len(seen) > mostEntries && at.chain.Base == nil {
		return
	}
	seen[at] = true
	for i := range at.chain.Rules {
		rule := &at.chain.Rules[i]
		s, next := summary.Of(rule), at
		next.in, next.out = cmp.Or(device(s, model.InName, false), at.in), cmp.Or(device(s, model.OutName, false), at.out)
		c.learnRole(next, s)
		summary.Callees(t, rule, func(name string) {
			next.chain = t.Chain(name)
			c.walk(t, next, seen)
		})
	}
}

func (c *clues) mention(r model.Range) {
	name := r.Min.Name()
	if !r.Single() {
		name += "+"
	}
	if name != route.Loopback && name != "+" && name != "" && !slices.Contains(c.names, name) {
		c.names = append(c.names, name)
	}
}

// side returns the prefix that a rule wants at one end, of the fields for IPv4 and IPv6.
func (c *clues) side(s summary.Rule, v4, v6 model.Field) netip.Prefix {
	if c.family == model.IPv6 {
		return s.Prefix(v6)
	}
	return s.Prefix(v4)
}

// device returns the interface that a rule names, other than lo.
func device(s summary.Rule, field model.Field, not bool) string {
	if name := s.Interface(field, not); name != route.Loopback {
		return name
	}
	return ""
}

// learnAddresses takes what a rule tells wherever it stands.
func (c *clues) learnAddresses(s summary.Rule) {
	notIn, notOut := device(s, model.InName, true), device(s, model.OutName, true)
	isSetApart := notIn != "" && notIn == device(s, model.OutName, false) || notOut != "" && notOut == device(s, model.InName, false)
	isMasqueraded := notOut != "" && s.NAT != nil && c.side(s, model.IPSrc, model.IP6Src).IsValid()
	if name := cmp.Or(notIn, notOut); (isSetApart || isMasqueraded) && !c.servesGuests(name) {
		c.bridges = append(c.bridges, name)
	}
	if s.NAT != nil {
		c.learnNAT(s)
	}
	if s.Effect == summary.Accepts {
		c.behind(c.side(s, model.IPDst, model.IP6Dst), device(s, model.OutName, false), s.Rule)
	}
}

// learnRole takes what a rule tells by its hook. The entry includes the rule's own interfaces.
func (c *clues) learnRole(at chainEntry, s summary.Rule) {
	if s.NAT != nil && !s.Redirects() {
		c.learnUplink(at.out, s)
	}
	src, dst := c.side(s, model.IPSrc, model.IP6Src), c.side(s, model.IPDst, model.IP6Dst)
	if at.hook == model.Forward && dst.Bits() > 0 && !s.Stops() {
		c.forwardsTo = append(c.forwardsTo, dst)
	}
	if s.Effect != summary.Accepts {
		return
	}
	if !src.IsSingleIP() && at.hook != model.Input {
		c.behind(src, device(s, model.InName, false), s.Rule)
	}
	switch {
	case at.hook == model.Input && dst.IsSingleIP() && dst.Addr().IsGlobalUnicast():
		c.own = append(c.own, dst.Addr())
	case at.hook == model.Forward:
		c.routes = c.routes || c.isForRouting(at, s, src, dst)
		if dst.IsSingleIP() {
			c.inside = append(c.inside, dst)
		}
	}
}

// isForRouting tells a forwarding rule that somebody wrote for a router from one that a firewall has on any host, or for its guests.
func (c *clues) isForRouting(at chainEntry, s summary.Rule, src, dst netip.Prefix) bool {
	if c.servesGuests(at.in) || c.servesGuests(at.out) {
		return false
	}
	in, out := device(s, model.InName, false), device(s, model.OutName, false)
	// firewalld forwards within each zone.
	withinZone := at.chain.Base == nil && in == "" && (at.in == "" || at.in == out)
	namesPort := s.Match(model.TCPDstPort, model.UDPDstPort, model.DstPort) != nil
	namesAddress := dst.IsSingleIP() || at.chain.Base != nil && (src.IsValid() || dst.IsValid())
	namesInterface := in != "" || out != "" && !withinZone
	return namesInterface || namesPort || namesAddress
}

// learnUplink takes the interface of the masquerading rule that is for the most traffic, and of those the first.
func (c *clues) learnUplink(out string, s summary.Rule) {
	ofFamily := s.NAT.Family == 0 || s.NAT.Family == c.family
	forSomeOnly := c.side(s, model.IPDst, model.IP6Dst).Bits() > 0
	if !ofFamily || out == "" || ifname.ForGuests(out) || forSomeOnly {
		return
	}
	width := max(c.side(s, model.IPSrc, model.IP6Src).Bits(), 0)
	if s.Proto != 0 || s.Match(model.Mark) != nil {
		width += 128
	}
	if c.uplink.device == "" || width < c.uplinkWidth {
		c.uplink, c.uplinkWidth = subnet{device: out, at: s.Rule.At}, width
	}
}

func (c *clues) learnNAT(s summary.Rule) {
	to, _ := s.NAT.Addr.(model.Range)
	addr := to.Min.Addr(c.family)
	if s.NAT.Family != 0 && s.NAT.Family != c.family {
		return
	}
	switch s.NAT.Kind {
	case model.SNAT, model.Masquerade:
		src := c.side(s, model.IPSrc, model.IP6Src)
		if src.IsValid() {
			c.inside = append(c.inside, src)
		}
		c.learnUplink(device(s, model.OutName, false), s)
		if s.NAT.Kind == model.SNAT && !addr.IsUnspecified() {
			c.own = append(c.own, addr)
		}
		c.behind(src, device(s, model.OutName, true), s.Rule)
	case model.DNAT:
		if !addr.IsUnspecified() && !addr.IsLoopback() {
			c.inside = append(c.inside, model.Only(addr))
		}
	}
}

func (c *clues) behind(p netip.Prefix, device string, r *model.Rule) {
	known := func(s subnet) bool { return s.prefix == p }
	if wiring.IsPrivate(p.Addr()) && device != "" && !slices.ContainsFunc(c.subnets, known) {
		c.subnets = append(c.subnets, subnet{p, device, r.At})
	}
}

// subnetOf returns the narrowest subnet that holds an address.
func (c *clues) subnetOf(addr netip.Addr) (best subnet, found bool) {
	for _, s := range c.subnets {
		if s.prefix.Contains(addr) && (!found || s.prefix.Bits() > best.prefix.Bits()) {
			best, found = s, true
		}
	}
	return best, found
}

func (c *clues) isInside(addr netip.Addr) bool {
	_, behind := c.subnetOf(addr)
	return behind || slices.ContainsFunc(c.inside, func(p netip.Prefix) bool { return p.Contains(addr) })
}

// cards returns the interfaces that rules name, less those that serve guests.
func (c *clues) cards() []string { return slices.DeleteFunc(slices.Clone(c.names), c.servesGuests) }

func (c *clues) servesGuests(name string) bool {
	return ifname.ForGuests(name) || slices.Contains(c.bridges, name)
}

// isRouter reports whether the rules were written for traffic between other machines.
func (c *clues) isRouter() bool { return c.routes || c.uplink.device != "" && len(c.cards()) > 1 }

// RoutesByRules reports whether a host's rules were written for traffic between other machines.
func (n *Network) RoutesByRules(h *model.Host) bool {
	return n.cluesOf(h, model.IPv4).isRouter() || n.cluesOf(h, model.IPv6).isRouter()
}

// AddressesInRules returns the addresses that a host's rules take for its own.
func AddressesInRules(h *model.Host, f model.Family) []netip.Addr { return findClues(h, f).own }

// forwards reports whether a forwarding rule names an address as a destination.
func (c *clues) forwards(addr netip.Addr) bool {
	return slices.ContainsFunc(c.forwardsTo, func(p netip.Prefix) bool { return p.Contains(addr) })
}

func (c *clues) whyUplink(h *model.Host) string {
	return fmt.Sprintf("%s is taken to be %s's way to the Internet, as the rule at %s masquerades there.",
		c.uplink.device, h.Name, c.uplink.at)
}
