package fix

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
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
	return model.ConfSysctl(model.IPv4, dev.Name, name)
}

func sysctl(h *model.Host, name, value, text string) remedy {
	// A value that was not pasted is the one that stops the packet: on, for a filter to be turned off or made loose.
	old := "1"
	if value == "1" {
		old = "0"
	}
	old = cmp.Or(h.Sysctls[name].Value, old)
	return remedy{
		text: text, lasting: "It is lost at a reboot: put the setting in a file under /etc/sysctl.d.",
		do: on(h, "sysctl", "-w", name+"="+value), undo: on(h, "sysctl", "-w", name+"="+old),
	}
}

// forSetting removes the stops that one switch decides.
func (sc blockage) forSetting() []remedy {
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
	case trace.IPv6Off:
		return []remedy{sysctl(h, "net.ipv6.conf.all.disable_ipv6", "0", "Turn IPv6 on for "+h.Name+".")}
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
		text: fmt.Sprintf("Turn %s %s for the bridge port on %s.", flag, value, h.Name),
		lasting: "It is lost when the port is made again: the lasting change is to the settings of whatever makes it, " +
			"such as hairpinMode for the CNI bridge plugin.",
	}
	names := port.Candidates
	if names == nil {
		names = []string{port.Name}
	}
	for _, name := range names {
		r.do, r.undo = append(r.do, on(h, "bridge", "link", "set", "dev", name, flag, value)...),
			append(r.undo, on(h, "bridge", "link", "set", "dev", name, flag, old)...)
	}
	return []remedy{r}
}

// showBridgedPackets turns br_netfilter on where a reply was bridged past the NAT that should have translated it.
func (sc blockage) showBridgedPackets() []remedy {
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
