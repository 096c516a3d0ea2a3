package cluster

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// Beside returns w with what another state of it tells, lest a guess that only one of the two makes pass for a change.
// Where the user has named an end, an address stays what a trace takes it for.
func Beside(w, other *model.World, namesEnd bool) *model.World {
	reserved := reservedBy(&other.Cluster, &w.Cluster)
	if !namesEnd {
		reserved = append(reserved, hostPortsIn(&other.Cluster)...)
	}
	policed := !namesEnd && len(w.Cluster.Policies) == 0 && len(other.Cluster.Policies) > 0
	if reserved == nil && !policed {
		return w
	}
	w = w.Clone()
	w.Cluster.Reserved, w.Cluster.Policed = reserved, policed
	return w
}

// reservedBy returns the node ports that one state asks for, and that Kubernetes can therefore have picked for no other service in c.
func reservedBy(other, c *model.Cluster) (reserved []uint16) {
	picks := map[string]bool{}
	for _, s := range c.Services {
		if slices.ContainsFunc(s.Ports, s.PicksNodePort) {
			picks[tool.Qualified(s.Namespace, s.Name)] = true
		}
	}
	for _, s := range other.Services {
		for _, p := range s.Ports {
			if p.NodePort != 0 && len(picks) > 0 && !picks[tool.Qualified(s.Namespace, s.Name)] {
				reserved = append(reserved, p.NodePort)
			}
		}
	}
	return reserved
}

// hostPortsIn returns the ports that pods have on their nodes, where no other program can listen.
func hostPortsIn(c *model.Cluster) (ports []uint16) {
	for _, pod := range slices.Concat(c.Pods, c.Workloads) {
		for _, p := range pod.Ports {
			if pod.HostNetwork {
				ports = append(ports, p.Port)
			} else if p.NodePort != 0 {
				ports = append(ports, p.NodePort)
			}
		}
	}
	return ports
}
