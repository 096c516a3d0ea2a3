package random

import (
	"slices"
	"strings"
)

// addresses makes a gateway whose hosts have further addresses, servers bound to one address, and links and neighbours that are wrong.
func (b *builder) addresses() {
	gw := b.gateway(false)
	lan, dmz := b.subnets[2], b.subnets[3]
	desk, web := b.named("desk"), b.named("web")
	b.local = []string{"127.0.0.1", "127.0.0.1", "127.0.0.53"}
	for _, extra := range []struct {
		host         *host
		device, addr string
	}{
		{gw, "eth1", lan.withLength(2)}, {gw, "lo", "10.9.9.1/32"}, {gw, "dmz0", "10.9.8.1/32"},
		{desk, "eth0", lan.withLength(11)}, {web, "eth0", dmz.addr(6) + "/32"}, {web, "lo", dmz.addr(7) + "/32"},
	} {
		if b.percent(60) {
			addr, _, _ := strings.Cut(extra.addr, "/")
			extra.host.run("ip addr add %s dev %s", extra.addr, extra.device)
			b.own(extra.host, addr)
		}
	}
	// No wildcard listens on this port.
	b.ports = append(b.ports, 9000)
	for _, h := range []*host{gw, desk, web} {
		for _, proto := range []string{"tcp", "udp"} {
			h.run("listen %s %s:9000", proto, pick(b, pick(b, h.addrs...), "127.0.0.1"))
		}
		if b.percent(40) {
			h.maybe("sysctl -w net.ipv4.conf.%s.route_localnet=1", pick(b, "all", pick(b, h.devices...)))
		}
		b.sourceValidation(h)
	}
	for _, fault := range []func(){
		func() { gw.maybe("ip route replace %s dev eth1 src %s", lan, pick(b, gw.addrs...)) },
		func() {
			gw.maybe("ip neigh add %s lladdr 02:00:00:00:00:99 dev %s", lan.addr(10), pick(b, "eth1", "dmz0"))
		},
		func() { gw.maybe("sysctl -w net.ipv4.conf.%s.proxy_arp=1", pick(b, "all", "eth1", "dmz0")) },
		func() { web.maybe("ip route replace default dev eth0") },
		func() { web.maybe("ip route replace default via %s src %s", dmz.addr(1), pick(b, web.addrs...)) },
		func() { web.maybe("ip route del default") },
	} {
		if b.percent(20) {
			fault()
		}
	}
	b.writeEither(gw, b.chains(gw, density{filter: 2, users: 1, nat: 4}))
	b.someFirewalls(30, gw)
}

func (b *builder) named(name string) *host {
	return b.hosts[slices.IndexFunc(b.hosts, func(h *host) bool { return h.name == name })]
}
