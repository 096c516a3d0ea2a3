package fix

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/cni"
	"github.com/whydrop/whydrop/sim/internal/infer"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/trace"
)

// byFamily returns the name that goes with the family of an address.
func byFamily(addr netip.Addr, v4, v6 string) string {
	if addr.Is6() {
		return v6
	}
	return v4
}

func conf(dev *model.Interface, name string) string {
	if dev.Candidates != nil {
		return "net.ipv4.conf.all." + name
	}
	return "net.ipv4.conf." + strings.ReplaceAll(dev.Name, ".", "/") + "." + name
}

func sysctl(h *model.Host, name, value, text string) remedy {
	opposite := "0"
	if value == "0" {
		opposite = "1"
	}
	old := cmp.Or(h.Sysctls[name].Value, opposite)
	return remedy{
		text: text, lasting: "It is lost at a reboot: put the setting in a file under /etc/sysctl.d.",
		do: on(h, "sysctl", "-w", name+"="+value), undo: on(h, "sysctl", "-w", name+"="+old),
	}
}

// forSetting mends the stops that one switch decides.
func (sc scene) forSetting() []remedy {
	s := sc.stop
	h, dev := s.Host, cmp.Or(s.In, s.Out)
	switch s.Cause {
	case trace.ForwardingOff:
		if s.Packet.Dst.Is6() {
			return []remedy{sysctl(h, "net.ipv6.conf.all.forwarding", "1", "Turn IPv6 forwarding on for "+h.Name+".")}
		}
		if h.Sysctls["net.ipv4.ip_forward"].Value == "1" {
			return []remedy{sysctl(h, conf(dev, "forwarding"), "1", "Turn forwarding on for "+h.Name+"'s "+dev.Name+".")}
		}
		return []remedy{sysctl(h, "net.ipv4.ip_forward", "1", "Turn forwarding on for "+h.Name+".")}
	case trace.Localnet:
		return []remedy{sysctl(h, conf(dev, "route_localnet"), "1", "Let "+h.Name+" route loopback addresses on "+dev.Name+".")}
	case trace.EchoIgnored:
		name := byFamily(s.Packet.Dst, "net.ipv4.icmp_echo_ignore_all", "net.ipv6.icmp.echo_ignore_all")
		return []remedy{sysctl(h, name, "0", "Let "+h.Name+" answer pings.")}
	case trace.LinkDown:
		return []remedy{{
			text: "Bring " + h.Name + "'s " + dev.Name + " up.", lasting: routeLasting,
			do: on(h, "ip", "link", "set", dev.Name, "up"), undo: on(h, "ip", "link", "set", dev.Name, "down"),
		}}
	case trace.NoHairpin:
		return portFlag(h, dev, "hairpin", "on", "off")
	case trace.PortClosed:
		return portFlag(h, s.Out, "isolated", "off", "on")
	case trace.Stray:
		return sc.showBridgedPackets()
	default:
		return nil
	}
}

func portFlag(h *model.Host, port *model.Interface, flag, value, old string) []remedy {
	if port == nil {
		return nil
	}
	r := remedy{
		text:    fmt.Sprintf("Turn %s %s for the bridge port on %s.", flag, value, h.Name),
		lasting: "It is lost when the port is made again: the lasting change is to the settings of whatever makes it, such as hairpinMode for the CNI bridge plugin.",
	}
	names := port.Candidates
	if names == nil {
		names = []string{port.Name}
	}
	for _, name := range names {
		r.do, r.undo = append(r.do, on(h, "bridge", "link", "set", "dev", name, flag, value)...), append(r.undo, on(h, "bridge", "link", "set", "dev", name, flag, old)...)
	}
	return []remedy{r}
}

// showBridgedPackets turns br_netfilter on where a reply was bridged past the NAT that should have translated it.
func (sc scene) showBridgedPackets() []remedy {
	name := byFamily(sc.stop.Packet.Dst, "net.bridge.bridge-nf-call-iptables", "net.bridge.bridge-nf-call-ip6tables")
	for _, s := range slices.Backward(sc.steps) {
		if s.Event == trace.Bridged && s.In != nil && s.Packet.Leg == sc.stop.Packet.Leg {
			r := sysctl(s.Host, name, "1", "Let "+s.Host.Name+"'s NAT see bridged packets, so that it translates the reply back.")
			if _, loaded := s.Host.Sysctls[name]; !loaded {
				r.do = append(on(s.Host, "modprobe", "br_netfilter"), r.do...)
			}
			return []remedy{r}
		}
	}
	return nil
}

func (sc scene) forTunnel() []remedy {
	s := sc.stop
	switch dev := cmp.Or(s.In, s.Out); {
	case dev.Kind == model.WireGuardLink && s.Cause == trace.NotAllowed:
		return allowIP(s.Host, dev, s.Packet.Src)
	case dev.Kind == model.WireGuardLink:
		return allowIP(s.Host, dev, s.Packet.Dst)
	case dev.Kind == model.VXLANLink:
		return sc.rebind(dev)
	default:
		return nil
	}
}

func allowIP(h *model.Host, dev *model.Interface, addr netip.Addr) []remedy {
	var all []remedy
	for _, peer := range dev.WireGuard.Peers[:min(len(dev.WireGuard.Peers), 4)] {
		var old []string
		for _, p := range peer.AllowedIPs {
			old = append(old, p.String())
		}
		set := func(list []string) []Command {
			return on(h, "wg", "set", dev.Name, "peer", peer.PublicKey, "allowed-ips", strings.Join(list, ","))
		}
		all = append(all, remedy{
			text:    fmt.Sprintf("Add %s to the allowed IPs of a WireGuard peer on %s.", addr, h.Name),
			lasting: "It is lost when " + dev.Name + " is next set up: add the address to the peer's AllowedIPs in its configuration.",
			do:      set(append(slices.Clip(old), only(addr).String())), undo: set(old),
		})
	}
	return all
}

// rebind moves an overlay from an address that the nodes share to a link on which they reach each other.
func (sc scene) rebind(tunnel *model.Interface) []remedy {
	var nodes []*model.Host
	for _, h := range sc.network.Hosts {
		if dev := h.Interface(tunnel.Name); dev != nil && dev.Tunnel.VNI == tunnel.Tunnel.VNI && h.StandIn.Source == nil {
			nodes = append(nodes, h)
		}
	}
	r := remedy{
		text:    "Bind " + tunnel.Name + " on each node to the link that the nodes share, and point it at the others' addresses there.",
		lasting: "The overlay's daemon undoes it when it restarts: the lasting change is to name the interface in its settings, which for flannel is --iface.",
	}
	for i, h := range nodes {
		other, old := nodes[(i+1)%len(nodes)], h.Interface(tunnel.Name).Tunnel
		at := slices.IndexFunc(h.Interfaces, func(dev *model.Interface) bool {
			return !infer.ForGuests(dev.Name) && !cni.IsOverlay(dev.Name) && addressNear(other, dev).Is4()
		})
		if at < 0 || other == h || !old.Local.IsValid() || old.Device == "" {
			return nil
		}
		card := h.Interfaces[at]
		bind := func(local netip.Addr, device string) []Command {
			return on(h, "ip", "link", "set", tunnel.Name, "type", "vxlan", "local", local.String(), "dev", device)
		}
		r.do, r.undo = append(r.do, bind(card.Addrs[0].Prefix.Addr(), card.Name)...), append(r.undo, bind(old.Local, old.Device)...)
		for _, e := range h.FDB {
			far := slices.IndexFunc(nodes, func(n *model.Host) bool { return n.Interface(tunnel.Name).MAC == e.MAC })
			if far >= 0 && e.Device == tunnel.Name && e.Remote.IsValid() {
				point := func(dst netip.Addr) []Command {
					return on(h, "bridge", "fdb", "replace", e.MAC.String(), "dev", tunnel.Name, "dst", dst.String())
				}
				r.do, r.undo = append(r.do, point(addressNear(nodes[far], card))...), append(r.undo, point(e.Remote)...)
			}
		}
	}
	return []remedy{r}
}

// forMTU lets the "too big" error through where a rule stops it, or else keeps TCP's segments small enough.
func (sc scene) forMTU() []remedy {
	var all []remedy
	steps := sc.outcome.Log.Steps()
	if i := slices.IndexFunc(steps, func(s *trace.Step) bool { return s.Cause != 0 && s.Chain != nil && s.Packet.IsError() }); i >= 0 {
		lost := scene{sc.attempt, sc.outcome, steps[:i+1], steps[i]}
		all = append(all, lost.accept(sc.glossary.Owner(lost.stop.Host, lost.stop.Table, lost.stop.Chain, lost.stop.Rule)))
	}
	s := sc.stop
	if s.Packet.Proto != model.TCP || s.Host.Undumped {
		return all
	}
	tool, mss := "iptables", int(s.MTU)-40
	if s.Packet.Dst.Is6() {
		tool, mss = "ip6tables", mss-20
	}
	clamp := func(verb string) []Command {
		return on(s.Host, tool, "-t", "mangle", verb, "FORWARD", "-p", "tcp", "--tcp-flags", "SYN,RST", "SYN", "-j", "TCPMSS", "--set-mss", strconv.Itoa(mss))
	}
	return append(all, remedy{text: fmt.Sprintf("Let %s clamp TCP's segment size to %d bytes.", s.Host.Name, mss), lasting: iptablesLasting, do: clamp("-I"), undo: clamp("-D")})
}
