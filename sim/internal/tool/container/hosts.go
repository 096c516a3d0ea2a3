package container

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/docker"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// mostHosts is how many containers become hosts. The others are machines with no dump, which have one network and no loopback.
const mostHosts = 300

// mostSockets bounds the sockets that stand for one range of published ports.
const mostSockets = 1024

// pastedHost returns the host that a container's own dumps describe, as after `docker exec`, or nil.
func (b *builder) pastedHost(c *Container) *model.Host {
	for i, h := range b.draft.Given.Hosts {
		hasAddress := slices.ContainsFunc(c.Networks, func(a docker.Attachment) bool { return a.Addr.IsValid() && h.Owner(a.Addr) != nil })
		hasName := c.isCalled(h.Name) || slices.ContainsFunc(h.Aliases, c.isCalled)
		if i != b.index && docker.Of(h) == nil && (hasName || hasAddress) {
			return h
		}
	}
	return nil
}

func (b *builder) addHosts() {
	if b.At.Source != nil {
		b.draft.GiveUplink(b.index, model.Address{})
		b.ownBoundAddresses()
	}
	for i, c := range b.Containers {
		switch own := b.pastedHost(c); {
		case c.Mode == docker.HostMode:
			c.Host = b.Host
		case own != nil:
			c.Host = own.Name
			b.fill(b.draft.Edit(slices.Index(b.draft.Given.Hosts, own)), c)
		case len(c.Endpoints) > 0 && i < mostHosts:
			at := model.Assumed.Because("container", "Each container is taken to have the interfaces and routes that "+b.Tool+" gives it.")
			h := b.draft.Hosts[b.draft.AddHost(c.Name, at)]
			c.Host = h.Name
			b.fill(h, c)
		}
	}
	for _, c := range b.Containers {
		if owner := b.named(c.Mode); c.Host == "" && owner != nil {
			c.Host, c.Endpoints = owner.Host, owner.Endpoints
		}
	}
	for _, c := range b.Containers {
		b.expectOnHost(c)
		if i := slices.IndexFunc(b.draft.Hosts, func(h *model.Host) bool { return h.Name == c.Host }); i >= 0 && i != b.index {
			b.expectInside(b.draft.Edit(i), c)
		}
	}
}

// ownBoundAddresses gives a host whose addresses were not pasted those to which its ports are bound.
func (b *builder) ownBoundAddresses() {
	h := b.draft.Edit(b.index)
	i := slices.IndexFunc(h.Interfaces, func(dev *model.Interface) bool { return dev.Provisional })
	for _, c := range b.Containers {
		for _, p := range c.Ports {
			if i >= 0 && p.Addr.Is4() && p.Addr.IsGlobalUnicast() && h.Owner(p.Addr) == nil {
				h.Interfaces[i].Addrs = slices.Insert(h.Interfaces[i].Addrs, 0, model.Address{At: p.At, Prefix: model.Only(p.Addr)})
			}
		}
	}
}

// fill gives a container's host the interfaces and routes that its own dumps do not show.
func (b *builder) fill(h *model.Host, c *Container) {
	h.Within = b.Host
	if len(h.Interfaces)+len(h.Routes) > 0 || len(c.Endpoints) == 0 {
		return
	}
	h.Shown |= model.ShownLinks | model.ShownAddrs4 | model.ShownAddrs6 | model.ShownRoutes6
	lo := h.EnsureInterface("lo", model.Span{})
	lo.Addrs = []model.Address{{Prefix: netip.MustParsePrefix("127.0.0.1/8")}, {Prefix: model.Only(netip.IPv6Loopback())}}
	cutOff := c.Stopped || c.Mode == docker.NoNetwork
	for i, e := range c.Endpoints {
		dev := h.EnsureInterface(fmt.Sprintf("eth%d", i), e.At)
		dev.Addrs = []model.Address{{At: e.At, Prefix: netip.PrefixFrom(e.Addr, e.Network.Subnet.Bits())}}
		dev.MTU, dev.Down, dev.StandIn = e.Network.MTU, cutOff, e.Network.Guessed
		if e.Network.OnLAN {
			dev.Kind, dev.MacvlanMode, dev.PeerIndex = model.MacvlanLink, "bridge", b.host().Interface(e.Network.Bridge).Index
		}
		if n := e.Network; n.isForeign() {
			h.Unsimulated = append(h.Unsimulated, b.unsimulated(n, dev.Name))
		}
		if e.Network.IPv6.Source != nil {
			u := model.Unsimulated{At: e.Network.IPv6, What: "the IPv6 side of " + e.Network.Label(), Family: model.IPv6, Diverts: true}
			h.Unsimulated, h.Shown = append(h.Unsimulated, u), h.Shown&^(model.ShownAddrs6|model.ShownRoutes6)
		}
	}
	first, everywhere := c.Endpoints[0], netip.PrefixFrom(netip.IPv4Unspecified(), 0)
	none := model.Route{Table: model.MainTable, Type: model.Unreachable, Dst: everywhere, Protocol: model.StatedReason}
	const firstWithoutGateway = 26 // for internal networks
	switch {
	case c.Mode == docker.NoNetwork:
		none.At, none.Text = c.ModeAt, c.Name+" has no network"
	case c.Stopped:
		none.At, none.Text = c.At, c.Name+" is not running"
	case first.Network.IsInternal() && (b.Release == 0 || b.Release >= firstWithoutGateway):
		none.At, none.Text = first.Network.Internal, first.Network.Label()+" is internal"
	default:
		tool.AddRoute(h, first.At, everywhere, model.NextHop{Device: "eth0", Via: first.Network.Gateway})
		return
	}
	h.Routes = append(h.Routes, &none)
}

// InnerPorts returns the ports on which a container is known to listen, each with the line that says so.
func (c *Container) InnerPorts() []docker.Port {
	ports := slices.Concat(c.Ports, c.Exposed)
	for _, port := range docker.ImagePorts(c.Image) {
		ports = append(ports, docker.Port{At: c.line(), Proto: model.TCP, Inner: docker.Range{First: port, Last: port}})
	}
	return ports
}

// line returns the first line of the user's own that has the container.
func (c *Container) line() model.Span {
	at := c.At
	if c.Declared != nil {
		at = c.Declared.At
	}
	return model.Span{Source: at.Source, Line: at.Line}
}

func (c *Container) listensOn(proto model.Proto, port uint16) bool {
	return slices.ContainsFunc(c.InnerPorts(), func(p docker.Port) bool { return p.Proto == proto && p.Inner.Has(port) })
}

// isSwapped reports whether a port looks as if it were written CONTAINER:HOST.
func (c *Container) isSwapped(p docker.Port) bool {
	usual := docker.ImagePorts(c.Image)
	return p.Proto == model.TCP && slices.Contains(usual, p.Host.First) && !slices.Contains(usual, p.Inner.First) && !p.Picked
}

func expected(p docker.Port, ports docker.Range, listens model.Tristate, why string) model.ExpectedPort {
	return model.ExpectedPort{At: p.At, Proto: p.Proto, First: ports.First, Last: ports.Last, Listens: listens, Why: why}
}

// expectInside says what listens in a container: its own ports, and not those that it has on the host, nor another's at localhost.
func (b *builder) expectInside(h *model.Host, c *Container) {
	var own, rest []model.ExpectedPort
	for _, e := range b.host().Searched { // a banner beside the engine's dumps is of the container that has its port
		has := func(other *Container) bool { return other.listensOn(e.Proto, e.First) }
		if e.Outside && has(c) {
			if e.Listens == model.Off && slices.ContainsFunc(b.Containers, func(other *Container) bool { return other != c && has(other) }) {
				e.Listens = model.NotShown
			}
			own = append(own, e)
		}
	}
	for _, p := range c.InnerPorts() {
		if c.isSwapped(p) {
			why := fmt.Sprintf("%s listens on %d unless it is told otherwise, and a port is written HOST:CONTAINER", c.Image, p.Host.First)
			own = append(own, expected(p, p.Inner, model.NotShown, why))
		}
		if bind := c.Bind; bind.At.Source != nil && (bind.Port == 0 || p.Inner.Has(bind.Port)) {
			inside := expected(p, p.Inner, model.On, "")
			outside := expected(p, p.Inner, model.Off, c.Name+"'s command binds its own loopback, which nothing outside it can call")
			if inside.Loopback, outside.At = true, bind.At; bind.Port == 0 { // the option may be a client's
				outside.Listens = model.NotShown
			}
			own = append(own, inside, outside)
		}
		own = append(own, expected(p, p.Inner, model.On, ""))
	}
	for _, p := range c.Ports {
		if !p.Picked {
			why := fmt.Sprintf("%s is %s's port on the host, and other containers reach it on %s", p.Host, c.Name, p.Inner)
			rest = append(rest, expected(p, p.Host, model.Off, why))
		}
	}
	const itself = "localhost in a container is that container"
	rest = append(rest, model.ExpectedPort{At: c.line(), Loopback: true, Listens: model.Off, Why: itself})
	h.Expected = slices.Concat(own, h.Expected, rest)
}

// expectOnHost gives the engine's host the sockets that hold published ports, and casts doubt on ports that only look published.
func (b *builder) expectOnHost(c *Container) {
	h := b.draft.Edit(b.index)
	_, publishes := c.Publisher()
	var own, rest []model.ExpectedPort
	for _, p := range c.Ports {
		switch {
		case p.Picked:
		case publishes && c.Host != b.Host && (c.Mode == "" || c.Mode == docker.RootlessMode):
			b.hold(h, p)
			other := p
			other.Proto = model.TCP + model.UDP - p.Proto
			why := fmt.Sprintf("%s publishes port %s for %s only", c.Name, p.Host, p.Proto)
			rest = append(rest, expected(other, p.Host, model.NotShown, why))
		case c.Mode != docker.HostMode || p.Host != p.Inner || c.Stopped:
			rest = append(rest, expected(p, p.Host, model.Off, c.whyUnpublished()))
		}
	}
	for _, p := range c.InnerPorts() {
		if c.Mode == docker.HostMode && !c.Stopped {
			own = append(own, expected(p, p.Inner, model.On, ""))
		} else if c.PortsShown {
			rest = append(rest, expected(p, p.Inner, model.NotShown, c.whereIs(p.Proto, p.Inner.First)))
		}
	}
	h.Expected = slices.Concat(own, h.Expected, rest)
}

// hold adds the sockets of docker-proxy, or of whatever else keeps a published port.
func (b *builder) hold(h *model.Host, p docker.Port) {
	shown := model.ShownSockets(p.Proto)
	for port := int(p.Host.First); port <= min(int(p.Host.Last), int(p.Host.First)+mostSockets) && !h.Shown.Has(shown); port++ {
		s := model.Socket{At: p.At, Proto: p.Proto, Addr: b.BoundTo(p), Port: uint16(port), Process: b.program() + "-proxy"}
		s.V4, s.V6 = !s.Addr.Is6(), !s.Addr.Is4() && !p.Addr.IsValid()
		h.Sockets = append(h.Sockets, s)
	}
}

// BoundTo returns the one address of the host at which a port is published, if it is not at all of them.
func (dep *Deployment) BoundTo(p docker.Port) netip.Addr {
	switch {
	case p.Addr.IsUnspecified():
		return netip.Addr{}
	case p.Addr.IsValid() || p.Text == "":
		return p.Addr
	}
	return dep.Daemon.BindAddr
}

// whyUnpublished says, as a clause, why the ports that a container asks for are not in force.
func (c *Container) whyUnpublished() string {
	switch {
	case c.Stopped:
		return c.Name + " is not running"
	case c.Mode == docker.HostMode:
		return c.Name + " is on the host's network, where published ports are ignored"
	case c.Mode != "":
		return c.Name + " has no network of its own on which to publish a port"
	case len(c.Endpoints) > 0 && c.Endpoints[0].Network.OnLAN:
		return c.Name + " is on a macvlan network, where published ports are ignored"
	}
	return c.Name + " is only on internal networks, which publish no port"
}

// whereIs says, as a clause, where on the host one of a container's ports is.
func (c *Container) whereIs(proto model.Proto, port uint16) string {
	i := slices.IndexFunc(c.Ports, func(p docker.Port) bool { return p.Proto == proto && p.Inner.Has(port) })
	switch {
	case c.Stopped:
		return c.whyUnpublished()
	case i < 0:
		return fmt.Sprintf("%s's port %d is not published", c.Name, port)
	case c.Ports[i].Picked && c.Ports[i].Host == docker.Ephemeral:
		return fmt.Sprintf("%s's port %d is published on a random port, which `docker ps` shows", c.Name, port)
	case c.Ports[i].Picked:
		return fmt.Sprintf("%s's port %d is published on a port that the paste does not show", c.Name, port)
	}
	p := c.Ports[i]
	return fmt.Sprintf("%s's port %d is published as %d", c.Name, port, p.Host.First+port-p.Inner.First)
}
