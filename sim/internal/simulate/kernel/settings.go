package kernel

import (
	"cmp"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/usual"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// A setting is a sysctl's number, with the line that shows it.
type setting struct {
	value int
	at    model.Span
	shown bool
}

// sysctl returns the first of some settings that the host has. A guessed switch has the answer in force, and no line.
func (s stack) sysctl(names ...string) setting {
	for _, name := range names {
		v, ok := s.Sysctls[name]
		if !ok {
			continue
		}
		if g := v.At.Guess(); g != nil && len(g.Answers) > 0 {
			return setting{value: slices.Index([]string{"off", "on"}, s.trip.Path.Take(*g)), shown: true}
		}
		n, _ := strconv.Atoi(strings.TrimSpace(v.Value))
		s.trip.Path.Rely(v.At)
		return setting{n, v.At, true}
	}
	return setting{}
}

// conf is IN_DEV_MAXCONF and IN_DEV_ORCONF: the greater of "all" and the interface's own value, which it took from "default".
func (s stack) conf(dev *model.Interface, name string) setting {
	if len(s.Sysctls) == 0 {
		return setting{}
	}
	all, own := s.sysctl("net.ipv4.conf.all."+name), s.sysctl(model.ConfSysctl(model.IPv4, dev.Name, name))
	if !own.shown {
		// A default of zero shows nothing, as distributions write each interface's own value too.
		own = s.sysctl("net.ipv4.conf.default." + name)
		own.shown = own.value != 0
	}
	if all.value > own.value {
		return all
	}
	return own
}

// disablesIPv6 is the test of disable_ipv6 in ip6_rcv_core and ip6_output. Writing "all" only sets each interface's own value, which
// a network manager may set back, and a pasted address or route shows that it has.
func (s stack) disablesIPv6(b *skb, dev *model.Interface) (at model.Span, off bool) {
	if !b.Dst.Is6() || len(s.Sysctls) == 0 {
		return at, false
	}
	own := s.sysctl(model.ConfSysctl(model.IPv6, dev.Name, "disable_ipv6"))
	v := cmp.Or(own, s.sysctl("net.ipv6.conf.all.disable_ipv6"))
	if v.value == 0 || v.at.Origin() == model.Edited {
		return v.at, v.value != 0
	}
	hasAddress := slices.ContainsFunc(dev.Addrs, func(a model.Address) bool { return a.At.Given() && a.Prefix.Addr().Is6() })
	if hasAddress || slices.ContainsFunc(s.Routes, func(r *model.Route) bool {
		return r.At.Given() && r.Dst.Addr().Is6() && len(r.NextHops) > 0 && r.NextHops[0].Device == dev.Name
	}) {
		return at, false
	}
	for name, other := range s.Sysctls { // an interface without a name may be the one that is set back
		isCards := strings.HasSuffix(name, ".disable_ipv6") && !strings.Contains(name, ".lo.") && !strings.Contains(name, ".default.")
		if dev.Candidates != nil && isCards && other.Value == "0" {
			return at, false
		}
	}
	if !own.shown {
		s.trip.Path.Rely(usual.IPv6Off(s.Host.Host))
	}
	return v.at, true
}

// enabled returns a switch as the host has it, or else as it is guessed.
func (s stack) enabled(v setting, kind choice.Kind, subject string) bool {
	if v.shown {
		return v.value != 0
	}
	return s.trip.Path.Take(usual.Switch(s.Host.Host, kind, subject)) == "on"
}

// forwards reports whether packets that come in by dev are forwarded.
func (s stack) forwards(dev *model.Interface, family model.Family) (bool, model.Span) {
	if s.Undumped {
		return true, model.Span{}
	}
	v, subject := s.sysctl(model.ConfSysctl(model.IPv4, dev.Name, "forwarding"), "net.ipv4.ip_forward", "net.ipv4.conf.all.forwarding"), ""
	if family == model.IPv6 {
		v, subject = s.sysctl("net.ipv6.conf.all.forwarding"), "ipv6"
	} else if global := s.sysctl("net.ipv4.ip_forward"); global.shown && global.value == v.value {
		v = global // the line that people know
	}
	return s.enabled(v, choice.Forwarding, subject), v.at
}

func (s stack) routesLocalnet(dev *model.Interface) (bool, model.Span) {
	v := s.conf(dev, "route_localnet")
	return s.enabled(v, choice.RouteLocalnet, dev.Name), v.at
}

// callsIPTables reports whether br_netfilter shows a bridge's packets to the IP hooks.
func (s stack) callsIPTables(bridge *model.Interface, family model.Family) bool {
	own, name := bridge.Bridge.CallIPTables, "net.bridge.bridge-nf-call-iptables"
	if family == model.IPv6 {
		own, name = bridge.Bridge.CallIP6Tables, "net.bridge.bridge-nf-call-ip6tables"
	}
	v := s.sysctl(name)
	if own || !v.shown && len(s.Tables) == 0 {
		return own
	}
	return s.enabled(v, choice.BridgeNetfilter, "")
}

// replyMark is IP4_REPLY_MARK: the mark of a packet that the kernel sends in answer to b.
func (s stack) replyMark(b *skb) uint32 {
	name := "net.ipv4.fwmark_reflect"
	if b.Dst.Is6() {
		name = "net.ipv6.fwmark_reflect"
	}
	if s.sysctl(name).value != 0 {
		return b.Mark
	}
	return 0
}
