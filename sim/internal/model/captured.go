package model

// A Listing is a command that prints facts of a host, and changes nothing.
type Listing struct {
	Command string
	Shows   Shown // in full
}

// Listings returns the commands that together print all that a trace can use of a host, besides its Sysctls.
// Tracked connections are left out: they are many, and soon out of date.
func Listings() []Listing {
	return []Listing{
		{"ip -d addr", ShownLinks | ShownLinkDetails | ShownAddrs4 | ShownAddrs6},
		{"ip route show table all", ShownRoutes4 | ShownRoutes6 | ShownAllRoutes4 | ShownAllRoutes6 | ShownDefault4 | ShownDefault6 |
			ShownGateways4 | ShownGateways6},
		{"ip rule", ShownPolicyRules4},
		{"ip -6 rule", ShownPolicyRules6},
		{"ip neigh", ShownNeighbours},
		{"ip neigh show proxy", 0},
		{"bridge fdb show", ShownFDB},
		{"wg show", 0},
		{"iptables-save", ShownIPTables},
		{"iptables-legacy-save", ShownIPTablesLegacy},
		{"ip6tables-save", ShownIP6Tables},
		{"ip6tables-legacy-save", ShownIP6TablesLegacy},
		{"nft list ruleset", ShownNFTables},
		{"ipset save", ShownIPSets},
		{"ipvsadm -ln", ShownIPVS},
		{"ss -lntu", ShownTCPSockets | ShownUDPSockets},
	}
}

// Sysctls returns the settings that a trace or a finding reads, as patterns of paths below /proc/sys/net.
func Sysctls() []string {
	return []string{
		"ipv4/ip_forward", "ipv4/fwmark_reflect", "ipv4/tcp_fwmark_accept", "ipv4/icmp_echo_ignore_all", "ipv4/vs/conntrack",
		"ipv4/conf/*/forwarding", "ipv4/conf/*/rp_filter", "ipv4/conf/*/accept_local", "ipv4/conf/*/route_localnet",
		"ipv4/conf/*/src_valid_mark", "ipv4/conf/*/proxy_arp", "ipv4/conf/*/arp_ignore",
		"ipv4/conf/*/arp_filter", "ipv4/conf/*/arp_announce",
		"ipv6/fwmark_reflect", "ipv6/icmp/echo_ignore_all", "ipv6/conf/*/forwarding", "ipv6/conf/*/proxy_ndp",
		"ipv6/conf/*/disable_ipv6", "bridge/bridge-nf-call-ip*", "netfilter/nf_conntrack_count", "netfilter/nf_conntrack_max",
	}
}
