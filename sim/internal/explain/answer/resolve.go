package answer

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/mask"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/cluster"
)

func fieldError(field, format string, args ...any) *api.Error {
	return &api.Error{Field: field, Message: fmt.Sprintf(format, args...)}
}

var protocols = map[string]model.Proto{"tcp": model.TCP, "udp": model.UDP, "icmp": model.ICMP, "icmpv6": model.ICMP}

// checkNumbers returns all of a flow but its ends.
func checkNumbers(f api.Flow) (fabric.Flow, error) {
	flow := fabric.Flow{SrcPort: uint16(f.SourcePort), Size: int32(f.Size), TTL: uint8(f.TTL)}
	flow.In, flow.Out = strings.TrimSpace(f.In), strings.TrimSpace(f.Out)
	flow.User, flow.Group, _ = strings.Cut(strings.TrimSpace(f.User), ":")
	flow.Proto = protocols[api.Normalised(f).Proto]
	switch {
	case flow.Proto == 0:
		return flow, &api.Error{Field: "proto", Message: fmt.Sprintf("the protocol %q is not tcp, udp or icmp", f.Proto),
			Choices: []string{"tcp", "udp", "icmp"}}
	case f.SourcePort < 0 || f.SourcePort > api.MaxPort:
		return flow, fieldError("sport", "the source port %d is not between 1 and 65535", f.SourcePort)
	case f.Size < 0 || f.Size > api.MaxSize:
		return flow, fieldError("size", "the size %d is not between 1 and %d bytes", f.Size, api.MaxSize)
	case f.TTL < 0 || f.TTL > api.MaxTTL:
		return flow, fieldError("ttl", "the TTL %d is not between 1 and 255", f.TTL)
	}
	return flow, nil
}

// resolve checks a flow and turns its names into addresses.
func (n *Network) resolve(f api.Flow) (fabric.Flow, error) {
	flow, err := checkNumbers(f)
	if err != nil {
		return flow, err
	}
	f.From, f.To = n.translate(f, flow.Proto)
	from := strings.TrimSpace(f.From)
	flow.From, _ = n.parseAddr(from)
	if err := n.resolveTo(strings.TrimSpace(f.To), &flow); err != nil {
		return flow, n.blameUnread(err)
	}
	if err := n.resolveFrom(from, &flow); err != nil {
		return flow, n.blameUnread(err)
	}
	if f.Self != "" {
		var ok bool
		own := f.Self
		if name, addr, isNamed := strings.Cut(own, "="); isNamed {
			if own, flow.Owner = addr, n.world.NameOf(strings.TrimSpace(name)); n.started().fabric.Host(flow.Owner) == nil {
				return flow, &api.Error{Field: "self", Message: fmt.Sprintf("the paste has no host %q", name), Choices: n.hostNames()}
			}
		}
		if flow.Self, ok = n.parseAddr(strings.TrimSpace(own)); !ok || flow.Self.Is4() != flow.To.Is4() {
			return flow, fieldError("self", "the host's own address %q is not an address of the flow's family", f.Self)
		}
		flow.To = n.started().fabric.Called(flow.Hints)
	}
	// A host alone can do with a stand-in for its address, but the others would have no way back to one.
	for _, h := range n.started().fabric.Hosts {
		needsOwn := len(n.world.Hosts) > 1 && !flow.Self.IsValid() && !flow.To.IsLoopback()
		if needsOwn && h.Name == flow.Sender && complete.Addressless(h, model.FamilyOf(flow.To)) {
			return flow, fieldError("self", "the paste shows no address of %s; paste its `ip addr`, or give its own address", h.Name)
		}
	}
	return flow, nil
}

// blameUnread adds to the error for a name the first line that could not be read, as the name may stand there.
func (n *Network) blameUnread(err error) error {
	i := slices.IndexFunc(n.receipt.Diagnostics, func(d api.Diagnostic) bool { return d.Severity == api.SeverityError })
	if e, ok := errors.AsType[*api.Error](err); ok && i >= 0 && e.UnknownName {
		d := n.receipt.Diagnostics[i]
		e.Message += fmt.Sprintf(". At %s:%d: %s", d.File, d.Line, d.Message)
	}
	return err
}

// callOf returns a flow's ends as tools take them. It fails for a port that is no number.
func callOf(f api.Flow, proto model.Proto) (tool.Call, bool) {
	name, port := splitPort(strings.TrimSpace(f.To))
	number, err := strconv.ParseUint(port, 10, 16)
	return tool.Call{From: strings.TrimSpace(f.From), To: name, Proto: proto, Port: uint16(number)}, err == nil && number > 0 || port == ""
}

// translate returns a flow's ends after tools have looked up their own names.
func (n *Network) translate(f api.Flow, proto model.Proto) (from, to string) {
	c, ok := callOf(f, proto)
	if !ok {
		return f.From, f.To
	}
	if c = n.started().glossary.Translate(c); c.To == "localhost" && n.world.Host(c.To) == nil {
		c.To = "127.0.0.1"
	}
	if c.Port != 0 {
		c.To += ":" + strconv.Itoa(int(c.Port))
	}
	return c.From, c.To
}

func (n *Network) parseAddr(text string) (netip.Addr, bool) {
	addr, err := netip.ParseAddr(strings.Trim(mask.Replace(text, n.world.Masks), "[]"))
	return addr.Unmap().WithZone(""), err == nil
}

// looksNumeric reports whether a word can only have been meant as an address.
func looksNumeric(word string) bool {
	return strings.Trim(word, "0123456789./") == "" || strings.Count(word, ":") > 1
}

// whyNoAddress says what is wrong with a word that was meant as an address.
func whyNoAddress(word string) string {
	fault, parts := "IPv6 has eight groups of hex digits, or one \"::\"; with a port it is [ADDR]:PORT", strings.Split(word, ".")
	if !strings.Contains(word, ":") {
		fault = fmt.Sprintf("IPv4 has four numbers, and this has %d", len(parts))
		for _, part := range parts {
			if n, err := strconv.Atoi(part); part == "" {
				fault = "a number is missing"
			} else if err != nil || n > 255 {
				fault = part + " is more than 255"
			} else if len(part) > 1 && part[0] == '0' {
				fault = part + " has a leading zero"
			}
		}
	}
	if strings.Contains(word, "/") {
		fault = "it is a prefix, and one flow needs one address from it"
	}
	return fmt.Sprintf("%q is not an address: %s", word, fault)
}

func (n *Network) resolveFrom(name string, flow *fabric.Flow) error {
	e, name := n.started(), n.world.NameOf(name)
	if h := e.fabric.Host(name); h != nil && (!flow.From.IsValid() || h.StandIn.Source == nil) {
		flow.Sender, flow.From = name, netip.Addr{}
		return nil
	}
	if !flow.From.IsValid() {
		target, err := e.glossary.ResolveSender(name)
		switch _, port := splitPort(name); {
		case name == "":
			return &api.Error{Field: "from", Message: "the flow needs a sender: a host or an address", Choices: n.hostNames()}
		case port != "":
			return fieldError("from", "the sender %q has a port; a source port is given apart from it", name)
		case looksNumeric(name):
			return fieldError("from", "the sender %s", whyNoAddress(name))
		case errors.Is(err, tool.ErrUnknownName):
			return &api.Error{Field: "from",
				Message: fmt.Sprintf("the sender %q is not an address, or a host or pod of the paste", name) + n.podHint(),
				Choices: n.namesOf(tool.PodTarget), UnknownName: true}
		case err != nil:
			return fieldError("from", "%s", err)
		}
		flow.From = ofFamily(target.Addrs, flow.To)
	}
	switch {
	case flow.From.Is4() != flow.To.Is4():
		return fieldError("from", "%s and %s are not of one family", flow.From, flow.To)
	case flow.To.IsLoopback() && !flow.From.IsLoopback() && len(e.fabric.Owners(flow.From)) == 0:
		return fieldError("from", "%s is a loopback address, which only a host itself can call; name the host as the sender", flow.To)
	case flow.From.IsMulticast() || flow.From.IsUnspecified():
		return fieldError("from", "no machine sends from %s", flow.From)
	}
	return nil
}

// hostNames returns the pasted hosts, or if there are none, those that stand in.
func (n *Network) hostNames() []string {
	hosts := n.world.Hosts
	if len(hosts) == 0 {
		hosts = n.started().fabric.Hosts
	}
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	return names
}

// ofFamily returns the first address of the family of like, or else the first.
func ofFamily(addrs []netip.Addr, like netip.Addr) netip.Addr {
	return addrs[max(slices.IndexFunc(addrs, func(a netip.Addr) bool { return a.Is6() == like.Is6() }), 0)]
}

// splitPort parts ADDR:PORT, [ADDR]:PORT or NAME:PORT. A bare IPv6 address has no port.
func splitPort(to string) (name, port string) {
	at := strings.LastIndexByte(to, ':')
	if at < 0 || strings.Count(to, ":") > 1 && !strings.HasSuffix(to[:at], "]") {
		return to, ""
	}
	return to[:at], to[at+1:]
}

func (n *Network) resolveTo(to string, flow *fabric.Flow) error {
	name, port := splitPort(to)
	var target tool.Target
	var ok bool
	if flow.To, ok = n.parseAddr(name); !ok {
		var err error
		if target, err = n.findTarget(name); err != nil {
			return err
		}
		if len(target.Outside) > 0 && n.isStranger(flow.From) {
			target.Addrs = target.Outside
		}
		flow.To = n.calledAt(name, target.Addrs, flow)
	}
	if flow.To.IsMulticast() || flow.To.IsUnspecified() || flow.To == netip.AddrFrom4([4]byte{255, 255, 255, 255}) {
		return fieldError("to", "%s is not one machine's address; broadcast and multicast flows are not simulated", flow.To)
	}
	if flow.Proto == model.ICMP {
		if port != "" {
			return fieldError("to", "a ping has no port, but the destination is %q", to)
		}
		return nil
	}
	isOther := func(p tool.Port) bool { return p.Proto != flow.Proto || port != "" && p.Name != port }
	ports := slices.DeleteFunc(slices.Clone(target.Ports), isOther)
	number, err := strconv.ParseUint(port, 10, 16)
	switch {
	case err == nil && number > 0:
		flow.DstPort = uint16(number)
	case len(ports) == 1:
		flow.DstPort = ports[0].Port
	case port == "":
		return fieldError("to", "%s needs a port, as in %s", flow.Proto, netip.AddrPortFrom(flow.To, 443))
	default:
		return fieldError("to", "the port %q is not a number between 1 and 65535", port)
	}
	if door, ok := cluster.FromOutside(n.started().glossary, target, flow.From, flow.Proto, flow.DstPort); ok {
		flow.To, flow.DstPort = door.Addr(), door.Port()
	}
	return nil
}

// isStranger reports whether an address is one that nothing in the paste has.
func (n *Network) isStranger(addr netip.Addr) bool {
	return addr.IsValid() && n.started().glossary.Addr(addr) == "" && !n.started().fabric.Wiring.Owned(addr)
}

// calledAt returns the address that a sender has for a name. One outside has a host's uplink, unless only another card is public.
func (n *Network) calledAt(name string, addrs []netip.Addr, flow *fabric.Flow) netip.Addr {
	first, up := ofFamily(addrs, flow.From), n.started().fabric.Wiring.UplinkFrom(flow.From, n.world.NameOf(name))
	if up == nil || flow.In != "" && flow.In != up.Name {
		return first
	}
	for _, addr := range addrs {
		isHidden := wiring.IsPrivate(addr) && !n.madeUp().Has(addr) && wiring.IsPublic(first)
		if up.Has(addr) && addr.Is6() == first.Is6() && !isHidden && !layout.IsVirtualBoxNAT(addr) {
			return addr
		}
	}
	return first
}

func (n *Network) findTarget(name string) (tool.Target, error) {
	e, name := n.started(), n.world.NameOf(name)
	if h := e.fabric.Host(name); h != nil {
		if addrs := mainAddresses(h); len(addrs) > 0 {
			return tool.Target{Addrs: addrs}, nil
		}
		return tool.Target{}, fieldError("to", "the paste shows no address of %s; give the address instead", name)
	}
	target, err := e.glossary.Resolve(name)
	switch {
	case name == "":
		return target, fieldError("to", "the flow needs a destination, as ADDR:PORT")
	case err == nil:
		return target, nil
	case looksNumeric(name):
		return target, fieldError("to", "the destination %s", whyNoAddress(name))
	case errors.Is(err, tool.ErrUnknownName):
		err := fieldError("to", "the destination %q is not an address, or a host, "+
			"pod or service of the paste; names are not looked up in DNS%s", name, n.podHint())
		if err.UnknownName = true; n.podHint() != "" {
			err.Choices = n.namesOf(tool.ServiceTarget, tool.PodTarget)
		}
		return target, err
	default:
		return target, fieldError("to", "%s", err)
	}
}

// mainAddresses returns a host's global addresses, those of its own cards before those that serve its guests.
func mainAddresses(h *model.Host) []netip.Addr {
	var own, rest []netip.Addr
	for _, dev := range h.Interfaces {
		for _, a := range dev.Addrs {
			switch addr := a.Prefix.Addr(); {
			case !addr.IsGlobalUnicast() || ifname.HoldsServiceAddrs(dev.Name):
			case ifname.ForGuests(dev.Name) || layout.IsVirtualBoxNAT(addr):
				rest = append(rest, addr)
			default:
				own = append(own, addr)
			}
		}
	}
	return append(own, rest...)
}
