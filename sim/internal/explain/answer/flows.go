package answer

import (
	"errors"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/explain/fix"
	"github.com/whydrop/whydrop/sim/internal/explain/reach"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
	"github.com/whydrop/whydrop/sim/internal/tool/cloud"
	"github.com/whydrop/whydrop/sim/internal/tool/cluster"
	"github.com/whydrop/whydrop/sim/internal/tool/registry"
)

// Reach gives the verdict of every flow in a scope.
func (n *Network) Reach(scope api.Scope, progress api.Progress) (*api.Reach, error) {
	n = n.withEndsOf(scope)
	all := n.allFlows()
	all.HasNoDump = n.hasOnlyEvidence()
	r, err := all.Reach(scope, progress)
	if err != nil {
		return nil, err
	}
	n.showMasked(r)
	r.Scope = scope
	return r, nil
}

// Diff lists the flows of a scope that end otherwise in a later state of the network.
func (n *Network) Diff(after *Network, scope api.Scope, progress api.Progress) (*api.Diff, error) {
	if n.hasOnlyEvidence() {
		return nil, reach.ErrNoHost
	}
	n, after = n.withWorld(cloud.Beside(n.world, after.world)), after.withWorld(cloud.Beside(after.world, n.world))
	namesEnd := scope.From != "" || scope.To != ""
	n, after = n.withWorld(cluster.Beside(n.world, after.world, namesEnd)), after.withWorld(cluster.Beside(after.world, n.world, namesEnd))
	n = n.withEndsOf(scope)
	d, err := n.allFlows().Diff(after.withEndsOf(scope).allFlows(), scope, progress)
	if err != nil {
		return nil, err
	}
	var commands []string
	for _, e := range after.input.Edits {
		commands = append(commands, e.Command)
	}
	for _, t := range registry.Tools {
		if t.Pending != nil {
			d.Summary = strings.TrimSpace(d.Summary + " " + t.Pending(commands))
		}
	}
	n.showMasked(d)
	d.Scope = scope
	return d, nil
}

// withEndsOf returns the network with the pods and the masked addresses that a scope names and the paste lacks.
// Of policies alone, the scope that names no end means the pods that they select.
func (n *Network) withEndsOf(scope api.Scope) *Network {
	n = n.knowing(plainEnds{Flow: api.Flow{From: scope.From, To: scope.To, Self: scope.Self}})
	var names []string
	addOnce(&names, slices.Concat(reach.SplitSet(scope.From), reach.SplitSet(scope.To))...)
	if scope.From == "" && scope.To == "" {
		addOnce(&names, cluster.SelectedPods(n.world)...)
	}
	world := n.world
	for _, name := range names {
		if strings.HasPrefix(name, "pod/") { // the glossary stays the paste's, lest one name be taken for the start of another
			world = cluster.WithPods(n.started().glossary, world, name, "")
		}
	}
	return n.withWorld(world)
}

func (n *Network) allFlows() *reach.Network {
	all := n.asSeen()
	if cluster.IsListed(n.world) {
		all.Unlisted = &unlisted{Network: n, completed: map[string]*completion{}}
	}
	return all
}

// asSeen is allFlows, but no flow adds a pod or a node to it.
func (n *Network) asSeen() *reach.Network {
	all := n.asPasted()
	if len(n.world.Sightings) > 0 {
		all.Evidence = singleFlows{n}
	}
	return all
}

// asPasted is asSeen without logs and captures.
func (n *Network) asPasted() *reach.Network {
	return &reach.Network{Fabric: n.started().fabric, Glossary: n.started().glossary, Paste: singleFlows{n}}
}

// narrowestFirst returns what each fix does besides, and puts before its rival one that opens much less.
func (t *tracedFlow) narrowestFirst(fixes []fix.Fix) []reach.SideEffects {
	const mostQuestions = 16 // each is asked again of every other flow
	if len(t.traced.Questions) > mostQuestions {
		return make([]reach.SideEffects, len(fixes))
	}
	fixed := make([]*reach.Network, len(fixes))
	for i, f := range fixes {
		if f.After != nil {
			fixed[i] = &reach.Network{Fabric: f.After, Glossary: f.Glossary, Paste: singleFlows{t.Network}}
		}
	}
	effects := t.asPasted().Besides(t.Flow, fixed)
	for i := 1; i < len(fixes); i++ {
		if effects[i].Text != "" && effects[i].Breadth+1 < effects[i-1].Breadth && fixes[i].Rivals(fixes[i-1]) {
			fixes[i-1], fixes[i], effects[i-1], effects[i] = fixes[i], fixes[i-1], effects[i], effects[i-1]
		}
	}
	return effects
}

// singleFlows is a reach.Paste, and its Evidence.
type singleFlows struct{ *Network }

func (n singleFlows) Resolve(f api.Flow, assume map[string]string) (fabric.Flow, error) {
	flow, err := n.resolve(f)
	if len(assume) > 0 {
		flow.Assume = n.withStandIns(assume)
	}
	return flow, err
}

func (n singleFlows) Directed(f api.Flow, assume map[string]string) (fabric.Flow, error) {
	t, err := n.followUnseen(f, assume, nil)
	if err != nil {
		return fabric.Flow{}, err
	}
	t.takeLoggedWay(t.sightings())
	return t.Flow, nil
}

func (n singleFlows) Settled(f api.Flow, assume map[string]string) (fabric.Flow, error) {
	t, err := n.follow(f, assume, nil)
	if err != nil {
		return fabric.Flow{}, err
	}
	return t.Flow, nil
}

func (n singleFlows) Address(text string) (netip.Addr, bool) { return n.parseAddr(text) }

func (n singleFlows) Addresses(name string) []netip.Addr {
	target, _ := n.findTarget(name)
	return target.Addrs
}

func (n singleFlows) NamedPorts(name string) ([]model.Range, bool) {
	return n.started().glossary.NamedPorts(name)
}

func (n singleFlows) Quote(at model.Span, text string) api.Quote {
	if text == "" && at.Origin() == model.Edited {
		return api.Quote{Text: at.Source.Name}
	}
	return n.quote(at, text)
}

func (n singleFlows) Refusal(err error) error {
	if e, ok := errors.AsType[*fabric.Error](err); ok {
		return &api.Error{Place: pastedAt(e.At), Field: e.Field, Message: n.asTyped(e.Message), Choices: e.Choices}
	}
	return &api.Error{Message: err.Error()}
}

func (n singleFlows) Diagnostics() []api.Diagnostic { return n.receipt.Diagnostics }
