//go:build unix

package main

import (
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"maps"
	"slices"
	"strings"
)

// A service is a ClusterIP on port 80 and its pods on port 8080.
type service struct {
	name, vip string
	pods      []string
}

const podNetwork = "10.192.0.0/10"

// nth returns an address in the /16s that start at 10.second.0.0.
func nth(second, n int) string { return fmt.Sprintf("10.%d.%d.%d", second+n/62500, n/250%250, n%250+2) }

func newServices(count, podsEach int) []service {
	services := make([]service, count)
	for n := range services {
		services[n] = service{name: fmt.Sprintf("team-%d/app-%d:http", n%97, n), vip: nth(96, n)}
		for k := range podsEach {
			services[n].pods = append(services[n].pods, nth(200, n*podsEach+k))
		}
	}
	return services
}

// hashed names a chain as kube-proxy does.
func hashed(prefix, of string) string {
	sum := sha256.Sum256([]byte(of))
	return prefix + base32.StdEncoding.EncodeToString(sum[:])[:16]
}

// A sheet is a text being written line by line.
type sheet struct{ strings.Builder }

func (s *sheet) linef(format string, args ...any) { fmt.Fprintf(s, format+"\n", args...) }

// iptablesProxy is the nat table of kube-proxy's iptables mode. A service of three pods has 11 rules.
func iptablesProxy(services []service) string {
	chains := map[string]*sheet{}
	chain := func(name string) func(string, ...any) {
		chains[name] = &sheet{}
		return func(format string, args ...any) { chains[name].linef("-A "+name+" "+format, args...) }
	}
	chain("KUBE-MARK-MASQ")("-j MARK --set-xmark 0x4000/0x4000")
	chain("KUBE-POSTROUTING")("-m mark --mark 0x4000/0x4000 -j MASQUERADE")
	portals := chain("KUBE-SERVICES")
	for _, s := range services {
		name := hashed("KUBE-SVC-", s.name)
		portal := fmt.Sprintf(`-d %s/32 -p tcp -m comment --comment "%s cluster IP" -m tcp --dport 80`, s.vip, s.name)
		portals("%s -j %s", portal, name)
		balance := chain(name)
		balance("! -s %s %s -j KUBE-MARK-MASQ", podNetwork, portal)
		for k, pod := range s.pods {
			chance := ""
			if left := len(s.pods) - k; left > 1 {
				chance = fmt.Sprintf("-m statistic --mode random --probability %.11f ", 1/float64(left))
			}
			name := hashed("KUBE-SEP-", s.name+pod)
			balance(`-m comment --comment "%s -> %s:8080" %s-j %s`, s.name, pod, chance, name)
			endpoint := chain(name)
			endpoint(`-s %s/32 -m comment --comment "%s" -j KUBE-MARK-MASQ`, pod, s.name)
			endpoint(`-p tcp -m comment --comment "%s" -m tcp -j DNAT --to-destination %s:8080`, s.name, pod)
		}
	}

	var out sheet
	names := slices.Sorted(maps.Keys(chains))
	out.linef("*nat\n:PREROUTING ACCEPT [0:0]\n:INPUT ACCEPT [0:0]\n:OUTPUT ACCEPT [0:0]\n:POSTROUTING ACCEPT [0:0]")
	for _, name := range names {
		out.linef(":%s - [0:0]", name)
	}
	out.linef("-A PREROUTING -j KUBE-SERVICES\n-A OUTPUT -j KUBE-SERVICES\n-A POSTROUTING -j KUBE-POSTROUTING")
	for _, name := range names {
		out.WriteString(chains[name].String())
	}
	out.linef("COMMIT")
	return out.String()
}

// nftProxy is the table of kube-proxy's nftables mode.
func nftProxy(services []service) string {
	var out sheet
	chain := func(name string, rules ...string) {
		out.linef("\tchain %s {\n\t\t%s\n\t}\n", name, strings.Join(rules, "\n\t\t"))
	}
	var portals []string
	for _, s := range services {
		portals = append(portals, s.vip+" . tcp . 80 : goto "+hashed("service-", s.name))
	}
	out.linef("table ip kube-proxy {\n\tmap service-ips {\n\t\ttype ipv4_addr . inet_proto . inet_service : verdict")
	out.linef("\t\telements = { %s }\n\t}\n", strings.Join(portals, ",\n\t\t\t     "))
	chain("nat-prerouting", "type nat hook prerouting priority dstnat; policy accept;", "jump services")
	chain("nat-output", "type nat hook output priority -100; policy accept;", "jump services")
	chain("nat-postrouting", "type nat hook postrouting priority srcnat; policy accept;", "meta mark & 0x00004000 == 0x00004000 masquerade")
	chain("services", "ip daddr . meta l4proto . th dport vmap @service-ips")
	chain("mark-for-masquerade", "meta mark set meta mark | 0x00004000")
	for _, s := range services {
		var turns []string
		for k, pod := range s.pods {
			turns = append(turns, fmt.Sprintf("%d : goto %s", k, hashed("endpoint-", s.name+pod)))
		}
		chain(hashed("service-", s.name),
			fmt.Sprintf("ip daddr %s tcp dport 80 ip saddr != %s jump mark-for-masquerade", s.vip, podNetwork),
			fmt.Sprintf("numgen random mod %d vmap { %s }", len(turns), strings.Join(turns, ", ")))
		for _, pod := range s.pods {
			chain(hashed("endpoint-", s.name+pod), "ip saddr "+pod+" jump mark-for-masquerade", "meta l4proto tcp dnat to "+pod+":8080")
		}
	}
	out.linef("}")
	return out.String()
}
