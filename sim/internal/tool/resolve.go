package tool

import (
	"errors"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
)

// ErrUnknownName is wrapped by the error for a name that nothing in the paste has.
var ErrUnknownName = errors.New("no service, pod or node")

// TargetKind is what a name stands for.
type TargetKind string

// The kinds of Target.
const (
	ServiceTarget   TargetKind = "service"
	PodTarget       TargetKind = "pod"
	ContainerTarget TargetKind = "container"
	InstanceTarget  TargetKind = "instance"
	NodeTarget      TargetKind = "node"
	// A NodePortTarget is any node, where a service's port means the node port for it.
	NodePortTarget TargetKind = "nodeport"
)

// NodePortName returns the name of a service's NodePortTarget.
func NodePortName(service string) string { return string(NodePortTarget) + "/" + service }

// A Target is a service, a pod or a node that the user named.
type Target struct {
	Kind  TargetKind
	Name  string       // in full
	Addrs []netip.Addr // never empty
	Ports []Port       // a service's
	// Minor marks a name that another target covers: a replica, or the ReplicaSet of a Deployment.
	Minor       bool
	Outside     []netip.Addr // those by which machines outside the cluster call a service
	Addressless string       // why it may have no address, as a clause
	Alias       string       // the name in the cluster's DNS that a service stands for
	Subdomains  []string     // the headless services under whose names DNS has a pod's
}

// A Port is one port of a Target.
type Port struct {
	Name  string
	Proto model.Proto
	Port  uint16
}

func (t Target) String() string { return string(t.Kind) + " " + t.Name }

// Resolve finds a service, pod or node by namespace/name, by name alone, by its name in the cluster's DNS or by a unique prefix.
// "svc/", "pod/" or "node/" before a name picks the kind.
// Of a service and a workload of one name it is the service.
func (g *Glossary) Resolve(name string) (Target, error) { return g.resolve(name, ServiceTarget) }

// ResolveSender is Resolve, but picks the workload.
func (g *Glossary) ResolveSender(name string) (Target, error) { return g.resolve(name, PodTarget) }

// Knows reports whether anything in the paste fits a name.
func (g *Glossary) Knows(name string) bool {
	_, err := g.Resolve(name)
	return !errors.Is(err, ErrUnknownName)
}

// mostAliases bounds a chain of services that stand for one another, which may be a circle.
const mostAliases = 8

func (g *Glossary) resolve(name string, likelier TargetKind) (Target, error) {
	t, err := g.find(name, likelier)
	for i := 0; t.Alias != "" && i < mostAliases; i++ {
		if meant, err := g.find(t.Alias, ServiceTarget); err == nil && fitOf(meant, t.Alias) >= nameFit {
			t = meant
		}
	}
	switch {
	case err != nil:
		return Target{}, err
	case len(t.Addrs) == 0 && t.Addressless != "":
		return Target{}, errors.New(t.Addressless)
	case len(t.Addrs) == 0:
		return Target{}, fmt.Errorf("the paste shows no address for %s (kubectl prints addresses with -o wide)", t)
	}
	return t, nil
}

func (g *Glossary) find(name string, likelier TargetKind) (Target, error) {
	kind, wanted := splitKind(name)
	var best []Target
	bestFit := noFit + 1
	for _, t := range g.Targets() {
		f := fitOf(t, wanted)
		if t.Kind != kind && (kind != "" || t.Kind == NodePortTarget) || f < bestFit {
			continue
		}
		if f > bestFit {
			best, bestFit = nil, f
		}
		isSame := func(other Target) bool {
			return other.Kind == t.Kind && len(t.Addrs) > 0 && slices.Equal(other.Addrs, t.Addrs)
		}
		if bestFit > prefixFit || len(best) > mostCompared || !slices.ContainsFunc(best, isSame) {
			best = append(best, t)
		}
	}
	unlikely := func(t Target) bool { return t.Kind != likelier }
	if slices.ContainsFunc(best, func(t Target) bool { return !unlikely(t) }) {
		best = slices.DeleteFunc(best, unlikely)
	}
	switch {
	case len(best) == 0:
		return Target{}, fmt.Errorf("%w in the paste is called %q", ErrUnknownName, name)
	case len(best) > 1:
		return Target{}, fmt.Errorf("%q could be %s", name, candidates(best))
	}
	return best[0], nil
}

// mostCompared bounds the targets that a prefix is checked to mean one pod among.
const mostCompared = 8

func splitKind(name string) (TargetKind, string) {
	switch word, rest, _ := strings.Cut(name, "/"); {
	case rest == "":
	case word == "svc" || word == "service":
		return ServiceTarget, rest
	case slices.Contains([]string{"pod", "po", "deploy", "deployment", "statefulset", "sts", "daemonset", "ds", "job"}, word):
		return PodTarget, rest
	case word == "node" || word == "nodeport":
		return TargetKind(word), rest
	}
	return "", name
}

// Targets returns all that a flow may name, besides hosts.
func (g *Glossary) Targets() (all []Target) {
	for _, t := range g.Set {
		if t.Targets != nil {
			all = append(all, t.Targets(g)...)
		}
	}
	return all
}

// A fit is how well a name that the user typed fits a target.
type fit int

const (
	noFit fit = iota
	prefixFit
	nameFit // but for the namespace, which one of the two lacks
	fullFit
)

func fitOf(t Target, wanted string) fit {
	if t.Kind == ServiceTarget {
		host, _, _ := strings.Cut(wanted, ".svc")
		if name, namespace, ok := strings.Cut(host, "."); ok {
			wanted = namespace + "/" + name
		}
	}
	namespace, name := SplitName(t.Name)
	if pod, domain, ok := strings.Cut(wanted, "."); ok && pod == name {
		for _, service := range t.Subdomains {
			if f := fitOf(Target{Kind: ServiceTarget, Name: service}, domain); f >= nameFit {
				return f
			}
		}
	}
	wantedNamespace, wantedName := SplitName(wanted)
	elsewhere := wantedNamespace != "" && (t.Kind == NodeTarget || namespace != "" && namespace != wantedNamespace)
	switch {
	case t.Name == wanted:
		return fullFit
	case wantedName == "" || elsewhere:
		return noFit
	case name == wantedName:
		return nameFit
	case strings.HasPrefix(name, wantedName):
		return prefixFit
	}
	return noFit
}

// SplitName parts namespace/name.
func SplitName(full string) (namespace, name string) {
	if namespace, name, ok := strings.Cut(full, "/"); ok {
		return namespace, name
	}
	return "", full
}

func candidates(targets []Target) string {
	names := make([]string, len(targets))
	for i, t := range targets {
		names[i] = t.String()
	}
	return prose.Few(names, "or")
}

// Qualified returns namespace/name, or the name alone if there is no namespace.
func Qualified(namespace, name string) string {
	if namespace == "" {
		return name
	}
	return namespace + "/" + name
}

// First4 returns the first IPv4 address, if there is one.
func First4(addrs []netip.Addr) netip.Addr {
	if i := slices.IndexFunc(addrs, netip.Addr.Is4); i >= 0 {
		return addrs[i]
	}
	return netip.Addr{}
}
