package fix

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/cni"
	"github.com/whydrop/whydrop/sim/internal/infer"
	"github.com/whydrop/whydrop/sim/internal/model"
)

const firewalldLasting = "It lasts until firewalld is reloaded: run the same command with --permanent to keep it."

func firewallCmd(h *model.Host, text, zone, setting, value string) remedy {
	words := func(verb string) []string {
		if zone == "" {
			return []string{"firewall-cmd", "--" + verb + "-" + setting + "=" + value}
		}
		return []string{"firewall-cmd", "--zone=" + zone, "--" + verb + "-" + setting + "=" + value}
	}
	return remedy{text: text, lasting: firewalldLasting, do: on(h, words("add")...), undo: on(h, words("remove")...)}
}

// zone returns the firewalld zone that judged the stopped packet, or "" for the default one.
func (sc scene) zone() string {
	for _, s := range slices.Backward(sc.steps) {
		if s.Table != sc.stop.Table {
			break
		}
		for _, chain := range []string{s.Chain.Name, jumpOf(s.Verdict)} {
			if zone, ok := cni.ZoneOf(chain); ok && !strings.HasPrefix(zone, "policy_") && !strings.Contains(chain, "FWDO") && strings.ToLower(zone) == zone {
				return zone
			}
		}
	}
	return ""
}

func jumpOf(v *model.Verdict) string {
	if v == nil {
		return ""
	}
	return v.Chain
}

func (sc scene) forFirewalld() []remedy {
	s, t := sc.stop, sc.trafficOf(sc.stop)
	if t.answers || t.discovery {
		return nil
	}
	family := byFamily(t.dst.Addr(), "ipv4", "ipv6")
	what := fmt.Sprintf(`protocol value="%s"`, t.protocol())
	if t.dport != 0 {
		what = fmt.Sprintf(`port port="%d" protocol="%s"`, t.dport, t.proto)
	}
	if s.Hook == model.Input {
		rule := fmt.Sprintf(`rule family="%s" priority="-1" source address="%s" %s accept`, family, written(t.src), what)
		narrow := firewallCmd(s.Host, fmt.Sprintf("Let firewalld on %s accept %s.", s.Host.Name, t), sc.zone(), "rich-rule", rule)
		if t.dport == 0 {
			return []remedy{narrow}
		}
		port := fmt.Sprintf("%d/%s", t.dport, t.proto)
		return []remedy{firewallCmd(s.Host, fmt.Sprintf("Open %s in firewalld on %s.", port, s.Host.Name), sc.zone(), "port", port), narrow}
	}
	var all []remedy
	for _, addr := range []netip.Addr{s.Packet.Src, s.Packet.Dst} {
		if guests := guestRange(s.Host, addr); guests.IsValid() {
			text := fmt.Sprintf("Put %s, the range of the pods or guests, in firewalld's trusted zone.", guests)
			all = append(all, firewallCmd(s.Host, text, "trusted", "source", guests.String()))
		}
	}
	return append(all, forwardingPolicy(s.Host, t, fmt.Sprintf(`rule family="%s" source address="%s" destination address="%s" %s accept`, family, written(t.src), written(t.dst), what)))
}

// forwardingPolicy is how firewalld 0.9 and later allow traffic between zones. A policy can only be made in the permanent configuration.
func forwardingPolicy(h *model.Host, t traffic, rule string) remedy {
	const name = "whydrop"
	permanent := func(words ...string) []Command {
		return on(h, append([]string{"firewall-cmd", "--permanent"}, words...)...)
	}
	reload := on(h, "firewall-cmd", "--reload")
	return remedy{
		text:    fmt.Sprintf("Give firewalld on %s a policy that forwards %s.", h.Name, t),
		lasting: "It is permanent. The reload also discards any runtime changes that were not saved.",
		do: slices.Concat(permanent("--new-policy="+name), permanent("--policy="+name, "--add-ingress-zone=ANY"), permanent("--policy="+name, "--add-egress-zone=ANY"),
			permanent("--policy="+name, "--add-rich-rule="+rule), reload),
		undo: slices.Concat(permanent("--delete-policy="+name), reload),
	}
}

// guestRange returns the range of the pods or guests that an address is in: for an overlay, what its routes span.
func guestRange(h *model.Host, addr netip.Addr) netip.Prefix {
	span := guestsOr(h, addr)
	if dev := h.Owner(addr); span.IsSingleIP() && (dev == nil || !infer.ForGuests(dev.Name)) {
		return netip.Prefix{}
	}
	for _, r := range h.Routes {
		if r.Type == model.Unicast && cni.IsOverlay(r.NextHops[0].Device) && r.Dst.Addr().Is4() == addr.Is4() {
			if wider := cover(span, r.Dst); wider.Bits() >= 16 {
				span = netip.PrefixFrom(addr, 16).Masked()
			}
		}
	}
	return span
}

// cover returns the narrowest prefix that holds two others of one family.
func cover(a, b netip.Prefix) netip.Prefix {
	for bits := min(a.Bits(), b.Bits()); ; bits-- {
		if p := netip.PrefixFrom(a.Addr(), bits).Masked(); p.Contains(b.Addr()) || bits == 0 {
			return p
		}
	}
}

func (sc scene) forUFW() []remedy {
	s, t := sc.stop, sc.trafficOf(sc.stop)
	if t.answers || t.dport == 0 {
		return nil
	}
	rule := []string{"allow", "proto", t.protocol(), "from", written(t.src), "to", written(t.dst), "port", strconv.Itoa(int(t.dport))}
	tool := []string{"ufw"}
	switch s.Hook {
	case model.Forward:
		tool = append(tool, "route")
	case model.Output:
		rule = slices.Insert(rule, 1, "out")
	}
	var first []string
	if s.Rule != nil && strings.Contains(s.Chain.Name, "-user-") {
		first = []string{"prepend"}
	}
	return []remedy{{
		text: fmt.Sprintf("Let ufw on %s accept %s.", s.Host.Name, t), lasting: "ufw saves it, so it survives a reboot.",
		do: on(s.Host, slices.Concat(tool, first, rule)...), undo: on(s.Host, slices.Concat(tool, []string{"delete"}, rule)...),
	}}
}
