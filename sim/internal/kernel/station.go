package kernel

import (
	"cmp"
	"math"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
)

type hookID struct {
	family model.Family
	hook   model.Hook
}

// A station is one of the things that a hook shows a packet to.
type station struct {
	priority int32
	kind     stationKind
	table    *model.Table
	chain    *model.Chain
	nat      []station // a natStation's chains
	// unshown marks a built-in chain that a fragment leaves out.
	unshown bool
}

type stationKind uint8

const (
	chainStation stationKind = iota + 1
	trackStation
	natStation
	confirmStation
	ipvsReplyStation
	ipvsRequestStation
	bridgeIPStation
)

// The priorities of the kernel's own stations, as NF_IP_PRI_* and NF_BR_PRI_*.
const (
	trackPriority = -200
	dnatPriority  = -100
	snatPriority  = 100
)

// stations lists what each hook calls, in order. Of equal priorities, the one registered last comes first; see nf_hook_entries_grow.
func stations(h *model.Host) map[hookID][]station {
	hooks, nat := map[hookID][]station{}, map[hookID][]station{}
	add := func(id hookID, st station) { hooks[id] = append(hooks[id], st) }
	for _, t := range h.Tables {
		if t.Dormant {
			continue
		}
		for _, st := range baseChains(t) {
			for _, family := range familiesOf(t, st.chain.Base.Hook) {
				if id := (hookID{family, st.chain.Base.Hook}); st.chain.Base.Type == model.NATChain {
					nat[id] = append(nat[id], st)
				} else {
					add(id, st)
				}
			}
		}
	}
	for _, family := range []model.Family{model.IPv4, model.IPv6} {
		addIPStations(h, family, nat, add)
	}
	for hook, priority := range map[model.Hook]int32{model.Prerouting: 0, model.Forward: -1, model.Postrouting: math.MaxInt32} {
		add(hookID{model.Bridge, hook}, station{priority: priority, kind: bridgeIPStation})
	}
	for _, list := range hooks {
		inOrder(list)
	}
	return hooks
}

func inOrder(list []station) []station {
	slices.Reverse(list)
	slices.SortStableFunc(list, func(a, b station) int { return cmp.Compare(a.priority, b.priority) })
	return list
}

func baseChains(t *model.Table) []station {
	var list []station
	for _, c := range t.Chains {
		if c.Base != nil {
			unshown := len(c.Rules) == 1 && c.Rules[0].IsGap() && c.Rules[0].At.Source == nil
			list = append(list, station{priority: c.Base.Priority, kind: chainStation, table: t, chain: c, unshown: unshown})
		}
	}
	return list
}

func familiesOf(t *model.Table, hook model.Hook) []model.Family {
	switch {
	case t.Family != model.Inet:
		return []model.Family{t.Family}
	case hook == model.Ingress:
		return []model.Family{model.Netdev}
	default:
		return []model.Family{model.IPv4, model.IPv6}
	}
}

// addIPStations adds conntrack, NAT and IPVS. NAT has one station at each hook, whatever its chains' priorities, once any nat chain exists.
func addIPStations(h *model.Host, family model.Family, nat map[hookID][]station, add func(hookID, station)) {
	at := func(hook model.Hook) hookID { return hookID{family, hook} }
	if len(h.Tables) == 0 && len(h.IPVS) == 0 && len(h.Connections) == 0 {
		return
	}
	translates := slices.ContainsFunc([]model.Hook{model.Prerouting, model.Input, model.Output, model.Postrouting},
		func(hook model.Hook) bool { return len(nat[at(hook)]) > 0 }) || len(h.Connections) > 0
	for _, hook := range []model.Hook{model.Prerouting, model.Output} {
		add(at(hook), station{priority: trackPriority, kind: trackStation})
		if translates {
			add(at(hook), station{priority: dnatPriority, kind: natStation, nat: inOrder(nat[at(hook)])})
		}
	}
	for _, hook := range []model.Hook{model.Input, model.Postrouting} {
		add(at(hook), station{priority: math.MaxInt32, kind: confirmStation})
		if translates {
			add(at(hook), station{priority: snatPriority, kind: natStation, nat: inOrder(nat[at(hook)])})
		}
	}
	if len(h.IPVS) > 0 {
		add(at(model.Input), station{priority: snatPriority - 2, kind: ipvsReplyStation})
		add(at(model.Input), station{priority: snatPriority - 1, kind: ipvsRequestStation})
		add(at(model.Output), station{priority: dnatPriority + 1, kind: ipvsReplyStation})
		add(at(model.Output), station{priority: dnatPriority + 2, kind: ipvsRequestStation})
		add(at(model.Forward), station{priority: 100, kind: ipvsReplyStation})
	}
}
