package kubectl

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/document"
)

// patchService applies a strategic merge patch, in which ports are matched by their numbers.
func (e *editor) patchService() error {
	s, err := e.service()
	if err != nil {
		return err
	}
	text, _ := e.Value("p patch")
	if form, _ := e.Value("type"); cmp.Or(form, "strategic") != "strategic" && (form != "merge" || strings.Contains(text, "ports")) {
		return fmt.Errorf("a patch of the type %.20q is not simulated; leave --type out", form)
	}
	r := &objectReader{into: &dump.Target{}}
	block := &dump.Block{Source: e.at.Source, Lines: []dump.Line{{Text: text, Number: max(e.at.Line, 1)}}}
	err = errors.New(`give the patch as -p '{"spec": {...}}'`)
	document.Read(block, r.into, func(root *document.Node) {
		if spec := root.Get("spec"); spec != nil {
			e.merge(s, r.service(object{Node: root}), spec)
			err = nil
		}
	})
	if len(r.into.Diagnostics) > 0 {
		return errors.New(strings.TrimSuffix(r.into.Diagnostics[0].Message, "."))
	}
	return err
}

// usedOfPatch returns a service's patch less what is beside its spec, such as annotations.
func usedOfPatch(text string) string {
	into, hasMore := &dump.Target{}, false
	document.Read(&dump.Block{Lines: []dump.Line{{Text: text, Number: 1}}}, into, func(root *document.Node) {
		(&objectReader{into: &dump.Target{}}).service(object{Node: root})
		hasMore = root.Get("metadata") != nil
	})
	if !hasMore || len(into.Kept) != 1 || len(into.Diagnostics) > 0 {
		return text
	}
	return into.Kept[0].Text
}

func (e *editor) merge(s *model.Service, patch model.Service, spec *document.Node) {
	for field := range spec.Fields() {
		switch field {
		case "type":
			s.Type = patch.Type
			release(s)
		case "allocateLoadBalancerNodePorts":
			s.NoNodePorts = patch.NoNodePorts
		case "externalIPs":
			s.ExternalIPs = slices.Concat(s.BalancerIPs, patch.ExternalIPs)
		case "externalTrafficPolicy":
			s.LocalExternal = patch.LocalExternal
		case "internalTrafficPolicy":
			s.LocalInternal = patch.LocalInternal
		case "loadBalancerSourceRanges":
			s.SourceRanges, s.SourceRangesAt = patch.SourceRanges, patch.SourceRangesAt
		case "publishNotReadyAddresses":
			s.PublishUnready = patch.PublishUnready
			e.forgetEndpoints()
		case "selector":
			s.Selector = mergeSelectors(s.Selector, patch.Selector)
			e.forgetEndpoints()
		case "ports":
			s.Ports = mergePorts(slices.Clone(s.Ports), patch.Ports, spec.Get("ports").Items())
			e.forgetEndpoints()
		}
	}
}

func mergeSelectors(old, patch *model.Selector) *model.Selector {
	if old == nil || patch == nil {
		return patch
	}
	replaced := func(t model.Term) bool {
		return slices.ContainsFunc(patch.Terms, func(newer model.Term) bool { return newer.Key == t.Key })
	}
	return &model.Selector{At: patch.At, Terms: append(slices.DeleteFunc(slices.Clone(old.Terms), replaced), patch.Terms...)}
}

func mergePorts(ports, patch []model.ServicePort, given []*document.Node) []model.ServicePort {
	for n, p := range patch {
		i := slices.IndexFunc(ports, func(old model.ServicePort) bool { return old.Port == p.Port })
		if i < 0 {
			ports = append(ports, p)
			continue
		}
		if ports[i].NodePort = cmp.Or(p.NodePort, ports[i].NodePort); given[n].Get("targetPort") != nil {
			ports[i].At, ports[i].Target = p.At, p.Target
		}
	}
	return ports
}
