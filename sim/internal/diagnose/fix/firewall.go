package fix

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/whydrop/whydrop/sim/internal/cni"
	"github.com/whydrop/whydrop/sim/internal/diagnose"
	"github.com/whydrop/whydrop/sim/internal/dump/iptables"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/shell"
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
