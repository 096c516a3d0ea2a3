package reach

import (
	"strings"

	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
)

// services collects protocols and ports, of either family.
type services struct {
	store *flowset.Store
	ports map[string]flowset.Set
}

func newServices() *services {
	return &services{flowset.NewStore(model.IPv4), map[string]flowset.Set{}}
}

func (s *services) add(c *cell, flows flowset.Map) {
	if flows != flowset.None {
		s.ports[c.proto] = s.store.Or(s.ports[c.proto], s.store.Ranges(flowset.DstPort, c.Values(flows, flowset.DstPort)))
	}
}

func (s *services) drop(other *services) {
	for proto, ports := range other.ports {
		s.ports[proto] = s.store.Drop(s.ports[proto], s.store.Ranges(flowset.DstPort, other.store.Values(ports, flowset.DstPort)))
	}
}

func (s *services) words() (words []string) {
	for _, proto := range protocols {
		var ports []string
		for _, r := range s.store.Values(s.ports[proto], flowset.DstPort) {
			ports = append(ports, flowset.FormatPorts(r))
		}
		if len(ports) > 0 {
			words = append(words, service(proto, ports))
		}
	}
	return words
}

// phrase is words in one.
func (s *services) phrase() string {
	if s.ports["tcp"] == flowset.All && s.ports["udp"] == flowset.All && s.ports[ping] != flowset.None {
		return "everything"
	}
	return strings.Replace(prose.List(s.words(), "and"), " more and ", " more, and ", 1)
}
