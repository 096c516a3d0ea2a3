package fix

import (
	"fmt"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/cni"
	"github.com/whydrop/whydrop/sim/internal/diagnose"
	"github.com/whydrop/whydrop/sim/internal/dump/iptables"
	"github.com/whydrop/whydrop/sim/internal/explain"
	"github.com/whydrop/whydrop/sim/internal/infer"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/packet"
	"github.com/whydrop/whydrop/sim/internal/shell"
	"github.com/whydrop/whydrop/sim/internal/trace"
)

const (
	iptablesLasting = "It is lost at a reboot: add the rule to the file or script that loads the host's rules."
	nftLasting      = "It is lost at a reboot or a reload: add the rule to the file that loads the table, often /etc/nftables.conf."
)

func (sc scene) forFirewall() []remedy {
	s := sc.stop
	// kube-proxy stops only what has nowhere to go, and rules that were not pasted cannot be mended.
	owner := sc.glossary.Owner(s.Host, s.Table, s.Chain, s.Rule)
	if owner.Name == cni.KubeProxy && s.Chain.Name != "KUBE-FORWARD" && s.Chain.Name != "KUBE-FIREWALL" || s.Rule != nil && s.Rule.IsGap() {
		return nil
	}
	var all []remedy
	switch owner.Name {
	case cni.Firewalld:
		all = sc.forFirewalld()
	case cni.UFW:
		all = sc.forUFW()
	}
	for _, m := range diagnose.NearMisses(sc.outcome) {
		all = append(all, sc.mend(m, owner)...)
	}
	if s.At.Origin() == model.Assumed || s.At.Source == nil && s.Rule != nil {
		return all
	}
	return append(all, sc.accept(owner))
}

// mend makes a rule that nearly matched do its job, where that takes no guess: by moving it up, or by adding to its set.
func (sc scene) mend(m diagnose.NearMiss, owner cni.Tool) []remedy {
	s := sc.stop
	if m.Miss != nil {
		set, ok := m.Rule.Clauses[m.Miss.Clause].Op.(*model.IPSetMatch)
		if !ok || set.Not || len(set.Source) != 1 {
			return nil
		}
		return []remedy{{
			text: fmt.Sprintf("Add %s to %s's set %s.", m.Miss.Seen, s.Host.Name, set.Name), lasting: lastingOf(owner, "It is lost at a reboot: add the member where the set is loaded."),
			do: on(s.Host, "ipset", "add", set.Name, m.Miss.Seen), undo: on(s.Host, "ipset", "del", set.Name, m.Miss.Seen),
		}}
	}
	args, ok := iptables.Arguments(m.Rule)
	at := diagnose.Position(s.Chain, s.Rule)
	if !ok || at == 0 || s.Table.Backend == model.NFTables || len(m.Rule.Clauses) < 2 {
		return nil
	}
	tool := diagnose.IPTables(s.Host, s.Table)
	run := func(words ...string) []Command { return on(s.Host, slices.Concat(tool, words, args)...) }
	return []remedy{{
		text:    fmt.Sprintf("Move the rule at %s above the one that stops the packet.", m.Rule.At),
		lasting: lastingOf(owner, iptablesLasting),
		do:      slices.Concat(run("-D", s.Chain.Name), run("-I", s.Chain.Name, strconv.Itoa(at))),
		undo:    slices.Concat(run("-D", s.Chain.Name), run("-I", s.Chain.Name, strconv.Itoa(diagnose.Position(s.Chain, m.Rule)))),
	}}
}

func lastingOf(owner cni.Tool, otherwise string) string {
	switch owner.Name {
	case "":
		return otherwise
	case cni.Calico:
		return "Calico puts its own rules and sets back within minutes: the lasting change is to the network policy, or to the node's registration."
	case cni.Docker:
		return "Docker leaves DOCKER-USER alone, but the rule is lost at a reboot: add it to the script that loads the host's rules."
	case cni.Tailscale:
		return "Tailscale moves its own chain back to the top when it restarts: for a lasting change, run it with --netfilter-mode=nodivert."
	default:
		return "It is lost at a reboot, and when " + string(owner.Name) + " next rewrites its rules: the lasting change is to " + string(owner.Name) + "'s own settings."
	}
}

// accept inserts the narrowest rule that lets the packet pass, where its owner allows one.
func (sc scene) accept(owner cni.Tool) remedy {
	s := sc.stop
	chain, position := s.Chain, diagnose.Position(s.Chain, s.Rule)
	if base := diagnose.BaseChain(sc.steps); sc.glossary.Generated(s.Host, s.Table, chain) || owner.Name != "" {
		chain, position = base, 1
	}
	if user := s.Table.Chain("DOCKER-USER"); user != nil && owner.Name == cni.Docker && s.Hook == model.Forward {
		chain, position = user, 1
	}
	t := sc.trafficOf(s)
	r := remedy{text: fmt.Sprintf("Accept %s in %s's %s.", t, s.Host.Name, chain.Name)}
	if s.Table.Backend == model.NFTables {
		r.do, r.undo = insertNFT(s.Host, s.Table, chain, t.nft()+" accept")
		r.lasting = lastingOf(owner, nftLasting)
		return r
	}
	where := []string{"-I", chain.Name}
	if s.Rule == nil && chain == s.Chain && owner.Name == "" {
		where[0] = "-A"
	} else if position > 1 {
		where = append(where, strconv.Itoa(position))
	}
	tool, args := diagnose.IPTables(s.Host, s.Table), append(t.iptables(), "-j", "ACCEPT")
	r.do, r.undo = on(s.Host, slices.Concat(tool, where, args)...), on(s.Host, slices.Concat(tool, []string{"-D", chain.Name}, args)...)
	r.lasting = lastingOf(owner, iptablesLasting)
	return r
}

// insertNFT adds a rule at the top of a chain. nft deletes only by handle, so the undo looks the rule up by its comment.
func insertNFT(h *model.Host, t *model.Table, c *model.Chain, rule string) (do, undo []Command) {
	place := []string{t.Family.String(), t.Name, c.Name}
	find := shell.Join(slices.Concat([]string{"nft", "-a", "list", "chain"}, place)...) + ` | sed -n 's/.*"whydrop" # handle //p' | head -n 1`
	remove := shell.Join(slices.Concat([]string{"nft", "delete", "rule"}, place, []string{"handle"})...)
	return on(h, slices.Concat([]string{"nft", "insert", "rule"}, place, []string{rule + ` comment "whydrop"`})...), []Command{{h.Name, remove + ` "$(` + find + `)"`}}
}

// traffic is the packets that a rule should match.
type traffic struct {
	src, dst     netip.Prefix
	proto        model.Proto
	sport, dport uint16
	// answers stands for all that belongs to connections already accepted, and discovery for IPv6's neighbour messages.
	answers, discovery bool
}

func only(addr netip.Addr) netip.Prefix { return netip.PrefixFrom(addr, addr.BitLen()) }

func (sc scene) trafficOf(s *trace.Step) traffic {
	p := &s.Packet
	t := traffic{src: guestsOr(s.Host, p.Src), dst: only(p.Dst), proto: p.Proto, discovery: p.IsDiscovery()}
	switch {
	case s.State == model.StateEstablished || s.State == model.StateRelated:
		// A policy lacks the usual rule for all answers; a rule that stops them was put there for a reason, which should go on holding for others.
		t.answers = true
		if s.Rule == nil || p.IsError() {
			t.src = netip.Prefix{}
		}
	case p.HasPorts() && p.Tunnel == nil && (p.Leg == packet.Reply || p.Leg == packet.DataReply):
		t.sport = p.SrcPort
	case p.HasPorts():
		t.dport = p.DstPort
	}
	return t
}

// guestsOr returns the subnet of the host's containers or pods that an address is in, as those change their addresses; else the address.
func guestsOr(h *model.Host, addr netip.Addr) netip.Prefix {
	best := only(addr)
	for _, r := range h.Routes {
		guests := r.Type == model.Unicast && infer.ForGuests(r.NextHops[0].Device) && r.Dst.Bits() > 0 && r.Dst.Contains(addr)
		if guests && !r.Dst.IsSingleIP() && (best.IsSingleIP() || r.Dst.Bits() > best.Bits()) {
			best = r.Dst.Masked()
		}
	}
	return best
}

func written(p netip.Prefix) string {
	if p.IsSingleIP() {
		return p.Addr().String()
	}
	return p.String()
}

func (t traffic) String() string {
	switch {
	case t.discovery:
		return "neighbour discovery"
	case t.answers && t.src.IsValid():
		return "the packets from " + written(t.src) + " of connections that were already accepted"
	case t.answers:
		return "the packets of connections that were already accepted"
	case t.sport != 0:
		return fmt.Sprintf("%s from %s to %s", t.proto, explain.End(t.proto, t.src.Addr(), t.sport), written(t.dst))
	default:
		return fmt.Sprintf("%s from %s to %s", t.proto, written(t.src), explain.End(t.proto, t.dst.Addr(), t.dport))
	}
}

// protocol is the name that iptables, nft and firewalld all know.
func (t traffic) protocol() string {
	switch t.proto {
	case model.ICMPv6:
		return "ipv6-icmp"
	case model.IPIP:
		return "4"
	default:
		return t.proto.String()
	}
}

func (t traffic) iptables() []string {
	switch {
	case t.discovery:
		return []string{"-p", "ipv6-icmp", "-m", "hl", "--hl-eq", "255"}
	case t.answers && t.src.IsValid():
		return []string{"-s", written(t.src), "-m", "conntrack", "--ctstate", "ESTABLISHED,RELATED"}
	case t.answers:
		return []string{"-m", "conntrack", "--ctstate", "ESTABLISHED,RELATED"}
	}
	args := []string{"-s", written(t.src), "-d", written(t.dst), "-p", t.protocol()}
	if t.sport != 0 {
		args = append(args, "--sport", strconv.Itoa(int(t.sport)))
	}
	if t.dport != 0 {
		args = append(args, "--dport", strconv.Itoa(int(t.dport)))
	}
	return args
}

func (t traffic) nft() string {
	ip := model.FamilyOf(t.dst.Addr()).String()
	switch {
	case t.answers && t.src.IsValid():
		return ip + " saddr " + written(t.src) + " ct state established,related"
	case t.discovery:
		return "icmpv6 type { nd-neighbor-solicit, nd-neighbor-advert }"
	case t.answers:
		return "ct state established,related"
	}
	words := []string{ip, "saddr", written(t.src), ip, "daddr", written(t.dst)}
	switch {
	case t.sport != 0:
		words = append(words, t.protocol(), "sport", strconv.Itoa(int(t.sport)))
	case t.dport != 0:
		words = append(words, t.protocol(), "dport", strconv.Itoa(int(t.dport)))
	default:
		words = append(words, "meta", "l4proto", t.protocol())
	}
	return strings.Join(words, " ")
}
