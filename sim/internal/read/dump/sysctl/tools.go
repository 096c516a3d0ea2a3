package sysctl

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/mask"
)

// Tools returns the commands that write settings: sysctl, and loading br_netfilter. Package edit turns an echo into /proc/sys into sysctl.
func Tools() []dump.Tool {
	return []dump.Tool{
		{Changes: func(words []string) bool { return len(writes(words)) > 0 }, Apply: applyWrites, Shown: showsWritten, Used: withoutKeys},
		{Changes: changesModule, Apply: applyModule, Shown: showsModule, Used: withoutOtherModules},
	}
}

func changesModule(words []string) bool {
	_, ok := loadsBridgeFilter(words)
	return ok
}

// withoutOtherModules leaves out other modules and all parameters.
func withoutOtherModules(words []string) []string {
	load, _ := loadsBridgeFilter(words)
	if load || path.Base(words[0]) == "rmmod" {
		return []string{words[0], "br_netfilter"}
	}
	return []string{words[0], "-r", "br_netfilter"}
}

// withoutKeys leaves out the settings that no trace reads and that are more than a few numbers, as tcp_fastopen_key is.
func withoutKeys(words []string) []string {
	const longest = 24
	return slices.DeleteFunc(slices.Clone(words), func(word string) bool {
		key, value, assigns := strings.Cut(word, "=")
		name, ok := nameOf(strings.TrimSpace(key))
		isChoice := strings.HasPrefix(name, "net.") && listing.Only(value, "abcdefghijklmnopqrstuvwxyz_") // such as bbr
		isPlain := len(value) <= longest && (listing.Only(value, "0123456789 -,") || isChoice || mask.StandIn().MatchString(value))
		isSetting := assigns && ok && value != ""
		return isSetting && !IsUsed(name) && (!isPlain || strings.HasSuffix(name, "_key"))
	})
}

func showsWritten(words []string, in *dump.Target) bool {
	return slices.ContainsFunc(writes(words), func(assignment string) bool {
		key, _, _ := strings.Cut(assignment, "=")
		name, _ := nameOf(strings.TrimSpace(key))
		return in.Host.Sysctls[name].Value != ""
	})
}

func showsModule(_ []string, in *dump.Target) bool {
	return in.Host.Sysctls[bridgeCall+"iptables"].Value != "" || in.Host.Sysctls[bridgeCall+"ip6tables"].Value != ""
}

// writes returns the KEY=VALUE assignments that a command makes.
func writes(words []string) []string {
	args, _ := listing.Args(words, "sysctl")
	return assignments(args)
}

func applyWrites(c dump.Command, to *dump.Target) error {
	var settings [][2]string
	for _, assignment := range writes(c.Words) {
		key, value, _ := strings.Cut(assignment, "=")
		name, ok := nameOf(strings.TrimSpace(key))
		if !ok {
			return fmt.Errorf("there is no setting %.80q", key)
		}
		value = strings.TrimSpace(value)
		if err := check(to.Host, name, value); err != nil {
			return err
		}
		if len(value) > len("999") && !IsUsed(name) && listing.Digits(value[:1]) {
			to.Unknown = append(to.Unknown, dump.Unknown{At: c.At, Words: value, In: assignment})
		}
		settings = append(settings, [2]string{name, value})
	}
	for _, setting := range settings {
		set(to.Host, setting[0], setting[1], c.At)
	}
	return nil
}

// numeric are the last parts of the settings that a trace reads, all of which take one number.
const numeric = `ip_forward forwarding rp_filter route_localnet accept_local src_valid_mark proxy_arp proxy_ndp arp_ignore arp_filter
conntrack bridge-nf-call-iptables bridge-nf-call-ip6tables icmp_echo_ignore_all fwmark_reflect disable_ipv6 ip_default_ttl`

func check(h *model.Host, name, value string) error {
	parts := strings.Split(name, ".")
	if value == "" || listing.Among(parts[len(parts)-1], numeric) && !listing.Digits(strings.TrimPrefix(value, "-")) {
		return fmt.Errorf("%s takes a number, not %.40q", name, value)
	}
	if _, absent := h.Sysctls[moduleAbsent]; absent && strings.HasPrefix(name, bridgeCall) {
		return fmt.Errorf("there is no setting %s until `modprobe br_netfilter` is run", name)
	}
	if len(parts) == 5 && parts[2] == "conf" && !listing.Among(parts[3], "all default") && h.Shown.Has(model.ShownLinks) {
		if device := strings.ReplaceAll(parts[3], "/", "."); h.Interface(device) == nil {
			return fmt.Errorf("there is no setting %s, since there is no interface %s", name, device)
		}
	}
	return nil
}

// set writes a setting, with the side effects of devinet_sysctl_forward, addrconf_fixup_forwarding and addrconf_disable_ipv6.
func set(h *model.Host, name, value string, at model.Span) {
	family, every := map[string]string{
		"net.ipv4.ip_forward": "net.ipv4.", "net.ipv4.conf.all.forwarding": "net.ipv4.", "net.ipv6.conf.all.forwarding": "net.ipv6.",
		"net.ipv6.conf.all.disable_ipv6": "net.ipv6.",
	}[name]
	last := strings.Replace(path.Ext(name), "ip_forward", "forwarding", 1)
	// IPv4 passes the value on only if it is a change.
	old, shown := h.Sysctls[name]
	if every && (family == "net.ipv6." || !shown || old.Value != value) {
		for other := range h.Sysctls {
			if strings.HasPrefix(other, family+"conf.") && strings.HasSuffix(other, last) {
				h.SetSysctl(other, value, at)
			}
		}
		h.SetSysctl(family+"conf.all"+last, value, at)
		h.SetSysctl(family+"conf.default"+last, value, at)
		if family == "net.ipv4." {
			h.SetSysctl("net.ipv4.ip_forward", value, at)
		}
	}
	h.SetSysctl(name, value, at)
}

// loadsBridgeFilter reports whether a command loads br_netfilter (true) or removes it (false).
func loadsBridgeFilter(words []string) (load, ok bool) {
	if !shownBy(words, "modprobe rmmod") || !slices.Contains(words, "br_netfilter") && !slices.Contains(words, "br-netfilter") {
		return false, false
	}
	return path.Base(words[0]) != "rmmod" && !listing.ParseOptions(words[1:], "").Has("r remove"), true
}

// applyModule imitates br_netfilter_init, which turns the settings on. Loading a module that is loaded changes nothing.
func applyModule(c dump.Command, to *dump.Target) error {
	h := to.Host
	if load, _ := loadsBridgeFilter(c.Words); !load {
		unloadBridgeFilter(h, c.At)
		return nil
	}
	_, absent := h.Sysctls[moduleAbsent]
	delete(h.Sysctls, moduleAbsent)
	for _, name := range []string{bridgeCall + "iptables", bridgeCall + "ip6tables"} {
		if _, shown := h.Sysctls[name]; absent || !shown {
			h.SetSysctl(name, "1", c.At)
		}
	}
	return nil
}
