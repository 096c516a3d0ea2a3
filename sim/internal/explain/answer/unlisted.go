package answer

import (
	"net/netip"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/explain/reach"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool/cluster"
)

// unlisted is a reach.Unlisted. It does for one flow what withPodsOf does, and keeps each network for the next flow that needs it.
type unlisted struct {
	*Network
	completed map[string]*completion // by what was added
}

type completion struct {
	*Network
	all *reach.Network
}

func (u *unlisted) MayBe(addr netip.Addr) (pod, node bool) {
	g := u.started().glossary
	return cluster.TakesPods(u.world) && cluster.MayBePod(g, u.world, addr), cluster.MayBeNode(g, u.world, addr)
}

func (u *unlisted) NodePorts(proto, sender string) [][]model.Range {
	return cluster.NodePorts(u.started().glossary, protocols[proto], sender)
}

func (u *unlisted) With(f api.Flow) *reach.Network {
	call, _ := callOf(f, protocols[f.Proto])
	now, added := &completion{Network: u.Network}, ""
	if w, name := cluster.WithNode(now.started().glossary, now.world, call); w != now.world {
		added = "node " + name + " " + call.To
		now = u.completion(added, w)
	}
	if w := cluster.WithPods(now.started().glossary, now.world, call.From, call.To); w != now.world {
		for _, pod := range w.Cluster.Pods[len(now.world.Cluster.Pods):] {
			added += " pod " + pod.Name
		}
		now = u.completion(added, w)
	}
	return now.all
}

func (u *unlisted) completion(added string, w *model.World) *completion {
	if u.completed[added] == nil {
		n := u.withWorld(w)
		u.completed[added] = &completion{n, n.asSeen()}
	}
	return u.completed[added]
}
