package kubeproxy

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/shell"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

const untilApplied = "It lasts until the service's manifest is applied again: make the same change there."

func kubectl(s *model.Service, words ...string) string {
	if s.Namespace != "" {
		words = append([]string{"-n", s.Namespace}, words...)
	}
	return shell.Join(append([]string{"kubectl"}, words...)...)
}

// ShowService returns the command that prints a service's addresses and node ports.
func ShowService(s *model.Service) string { return kubectl(s, "get", "service", s.Name) }

// Retarget returns the change that makes a service's port lead to another port of its pods.
func Retarget(s *model.Service, p *Port, target uint16) tool.Repair {
	patch := func(to string) string {
		if !isNumber(to) {
			to = strconv.Quote(to)
		}
		return kubectl(s, "patch", "service", s.Name, "-p", fmt.Sprintf(`{"spec":{"ports":[{"port":%d,"targetPort":%s}]}}`, p.Port, to))
	}
	return tool.Repair{
		Text: fmt.Sprintf("Set the targetPort of service %s to %d, which its pods declare.",
			tool.Qualified(s.Namespace, s.Name), target),
		Lasting: untilApplied, Do: patch(strconv.Itoa(int(target))), Undo: patch(p.Target),
	}
}

// SetTrafficPolicy returns the change of a service's internalTrafficPolicy or externalTrafficPolicy.
func SetTrafficPolicy(s *model.Service, field, from, to string) tool.Repair {
	patch := func(value string) string {
		return kubectl(s, "patch", "service", s.Name, "-p", fmt.Sprintf(`{"spec":{%q:%q}}`, field, value))
	}
	return tool.Repair{
		Text:    fmt.Sprintf("Set the %s of service %s to %s.", field, tool.Qualified(s.Namespace, s.Name), to),
		Lasting: untilApplied, Do: patch(to), Undo: patch(from),
	}
}

// stoppedBy returns the service and port that one of kube-proxy's rules is for.
func stoppedBy(g *tool.Glossary, r *model.Rule) (*Service, *Port) {
	name, portName, _ := commentedService(r.Comment)
	if isHuge(g) {
		return nil, nil
	}
	s := catalogOf(g).named(tool.SplitName(name))
	if s == nil || len(s.Ports) == 0 {
		return nil, nil
	}
	return s, s.Ports[max(slices.IndexFunc(s.Ports, func(p *Port) bool { return p.Name == portName }), 0)]
}

func shows(g *tool.Glossary, at *trace.Step) string {
	if at.Rule != nil {
		if s, _ := stoppedBy(g, at.Rule); s != nil && s.Listed != nil {
			return kubectl(s.Listed, "describe", "service", s.Listed.Name)
		}
	}
	return ""
}

// repairs returns the changes to a service that let a request get past kube-proxy.
func repairs(at tool.Stopped) []tool.Repair {
	if at.Stop.Rule == nil {
		return nil
	}
	s, p := stoppedBy(at.Glossary, at.Stop.Rule)
	if s == nil || s.Listed == nil {
		return nil
	}
	switch listed := s.Listed; at.Stop.At {
	case listed.LocalInternal:
		return []tool.Repair{SetTrafficPolicy(listed, "internalTrafficPolicy", "Local", "Cluster")}
	case listed.LocalExternal:
		return []tool.Repair{SetTrafficPolicy(listed, "externalTrafficPolicy", "Local", "Cluster")}
	case listed.SourceRangesAt.First():
		return []tool.Repair{admit(listed, model.Only(at.Stop.Packet.Src).String())}
	}
	if p.Empty.Repair.Do == "" {
		return nil
	}
	return []tool.Repair{p.Empty.Repair}
}

func admit(s *model.Service, source string) tool.Repair {
	var ranges []byte
	for _, r := range s.SourceRanges {
		ranges = fmt.Appendf(ranges, "%q,", r)
	}
	patch := func(list string) string {
		return kubectl(s, "patch", "service", s.Name, "-p", `{"spec":{"loadBalancerSourceRanges":[`+list+`]}}`)
	}
	return tool.Repair{
		Text:    fmt.Sprintf("Add %s to the loadBalancerSourceRanges of service %s.", source, tool.Qualified(s.Namespace, s.Name)),
		Lasting: untilApplied, Do: patch(string(ranges) + strconv.Quote(source)), Undo: patch(string(ranges[:len(ranges)-1])),
	}
}

func deletion(s *trace.Step) (text, lasting string) {
	if !strings.HasPrefix(s.Chain.Name, "KUBE-SEP-") {
		return "", ""
	}
	return fmt.Sprintf("Delete the rule at %s, which takes the dead endpoint out of the service.", s.At),
		"kube-proxy writes the rule again for as long as the pod counts as ready: " +
			"the lasting change is to repair the pod, or give it a readiness probe."
}
