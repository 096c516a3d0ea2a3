package answer

import (
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/audit"
	"github.com/whydrop/whydrop/sim/internal/complete/guess"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/cluster"
)

// withPodsOf returns the network with the node and the pods that a flow names and the paste lacks.
func (n *Network) withPodsOf(f api.Flow) *Network {
	call, _ := callOf(f, protocols[api.Normalised(f).Proto])
	world, _ := cluster.WithNode(n.started().glossary, n.world, call)
	n = n.withWorld(world)
	return n.withWorld(cluster.WithPods(n.started().glossary, n.world, call.From, call.To))
}

// entryNode returns the node that a port alone means, if it is a node port or a host port.
func (n *Network) entryNode(f api.Flow) string {
	call, _ := callOf(f, protocols[api.Normalised(f).Proto])
	return cluster.EntryNode(n.started().glossary, call)
}

func (n *Network) withWorld(world *model.World) *Network {
	if world == n.world {
		return n
	}
	return &Network{input: n.input, found: n.found, world: world, receipt: n.receipt, originals: n.originals, logged: n.logged}
}

// podHint says how to name a pod that the paste lacks, if it is about a cluster.
func (n *Network) podHint() string {
	if c := &n.world.Cluster; len(c.Policies)+len(c.Workloads)+len(c.Services) == 0 {
		return ""
	}
	return "; any other pod goes by its labels, as in pod/NAMESPACE/app=web"
}

// namesOf returns the first few names of some kinds, after those of the hosts.
func (n *Network) namesOf(kinds ...tool.TargetKind) (names []string) {
	const most = 20
	for _, t := range cluster.Tool.Targets(n.started().glossary) {
		if slices.Contains(kinds, t.Kind) && len(names) < most {
			addOnce(&names, t.Name)
		}
	}
	if len(names) > 0 && len(n.world.Hosts) == 0 {
		return names
	}
	return append(n.hostNames(), names...)
}

// withWrongPort leads a headline with a headless service's untranslated port, as nothing that lets the request pass would help.
func (t *tracedFlow) withWrongPort(headline string) string {
	fault := cluster.Untranslated(t.Glossary, t.Flow.Proto, netip.AddrPortFrom(t.Flow.To, t.Flow.DstPort))
	if fault == "" || t.traced.Verdict == trace.Connected || strings.Contains(headline, fault) {
		return headline
	}
	return "The " + fault + "; as it is, " + headline
}

// blockedLookup returns the sender's DNS query, if the sender is a pod and a network policy stops that.
func (t *tracedFlow) blockedLookup() *tracedFlow {
	const dnsPort = 53
	objects := &t.Glossary.World.Cluster
	server := cluster.NameServer(objects)
	isPod := strings.HasPrefix(t.Glossary.Addr(t.Flow.From), "pod ")
	looksUpFirst := isPod && t.Flow.From.Is4() && t.Flow.DstPort != dnsPort
	if len(objects.Policies) == 0 || server == nil || !looksUpFirst {
		return nil
	}
	query := fabric.Flow{Proto: model.UDP, DstPort: dnsPort, Assume: t.Flow.Assume}
	if query.From, query.To = t.Flow.From, tool.First4(server.Addrs); !query.To.IsValid() || query.To == query.From {
		return nil
	}
	lookup, err := t.traceResolved(api.Flow{From: t.flow.From, To: "pod/" + server.FullName() + ":53", Proto: "udp"}, query)
	if err != nil {
		return nil
	}
	if stop := lookup.traced.Outcomes[0].Stop(); stop == nil || !cluster.IsPolicy(t.Glossary, stop.Table) {
		return nil
	}
	return lookup
}

// reportLookup says that a lookup is blocked. It reports whether that alone breaks the flow, which calls a name.
func (t *tracedFlow) reportLookup(lookup *tracedFlow, r *api.Result) bool {
	stop, sure := lookup.traced.Outcomes[0].Stop(), lookup.traced.Verdict != trace.Depends
	cannot := map[bool]string{true: "cannot", false: "may be unable to"}[sure]
	text := "The sender " + cannot + " look up any name: " + lookup.Stop(stop) + "."
	r.Findings = slices.Insert(r.Findings, 0, api.Finding{Kind: audit.DNSBlocked, Text: text, Place: pastedAt(stop.At), OnPath: true})
	if r.Verdict != api.Connected {
		return false
	}
	doubt := "a network policy" + tool.Cite(stop.At) + " " + map[bool]string{true: "blocks", false: "may block"}[sure] +
		" the sender's DNS lookups, without which only an address can be called"
	t.guesses = slices.Insert(t.guesses, 0, guess.Placed{Guess: doubting(stop.At, doubt)})
	t.sumUp(r)
	return sure
}
