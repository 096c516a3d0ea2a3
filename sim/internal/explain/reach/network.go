// Package reach answers questions about all flows at once: what is open, and what a change opens or closes.
//
// A scope is laid out as cells, each the flows of one protocol from an origin to a callee. Package fabric surveys each cell,
// and this one puts the maps into regions and into words.
package reach

import (
	"net/netip"
	"slices"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
	"github.com/whydrop/whydrop/sim/internal/tool"
	"github.com/whydrop/whydrop/sim/internal/tool/cloud"
)

// A Network is a completed paste.
type Network struct {
	Fabric   *fabric.Network
	Glossary *tool.Glossary
	Paste
	// Unlisted is nil if no flow changes the network.
	Unlisted Unlisted
	// Evidence is nil if there are no logs and no captures.
	Evidence Evidence
	// HasNoDump says that they are all there is.
	HasNoDump bool
}

// A Paste is what the tracing of single flows knows of the user's text and names.
type Paste interface {
	// Resolve turns a flow's names into addresses, or says why it cannot be traced.
	Resolve(f api.Flow, assume map[string]string) (fabric.Flow, error)
	// Address reads one, which may be masked as the paste's are.
	Address(text string) (netip.Addr, bool)
	// Addresses returns all that a name stands for as a destination.
	Addresses(name string) []netip.Addr
	// NamedPorts returns the ports by which a container's name may lead to different places. It is false for any other name.
	NamedPorts(name string) ([]model.Range, bool)
	Trace(api.Query) (*api.Result, error)
	// Quote returns a pasted line, or else the text given.
	Quote(at model.Span, text string) api.Quote
	// Refusal words an error of package fabric.
	Refusal(error) error
	Diagnostics() []api.Diagnostic
}

var families = []model.Family{model.IPv4, model.IPv6}

// An inquiry is one question about one network, or about two states of one.
type inquiry struct {
	scope   api.Scope
	sides   []*side
	atlases map[model.Family]*fabric.Atlas
	cells   []*cell
	names   []string // of the workloads
	// everywhere says that a scope which names no end also has what hosts forward and send, and every private address.
	everywhere bool
	// atLikelyAddresses says that a host which shows none is not called at every one that its rules single out.
	atLikelyAddresses bool
	asAnyUser         bool // a host that sends
	cutShort          bool // a bound was reached, which the omits name
	attachments       []attachment
	movedNetworks     func() []attachment
	routedNetworks    func() []netip.Prefix
	pools             addresses
	omits             []string
	sampled           map[string]bool // some callees
	connecting        []string        // a flow to each of them, after a change
	sets              map[namedSetsKey][]namedSet
	classes           map[model.Family][2]flowset.Map
	progress          api.Progress
	plain             int // examples that were tried without hints
	hostCount         int // of the side with most, once they are counted
	done              int // cells surveyed, on any side
}

// A side is a network in an inquiry.
type side struct {
	*Network
	surveyors map[surveyorKey]*fabric.Surveyor
	fates     map[model.Family]*fates
	vacancies map[model.Family]*vacancies
	sightings map[model.Family]*sightings
	lacking   map[string]bool
	// pairs counts those of classes that were looked at for what the paste lacks.
	pairs int
	// limit is fabric.MostTraces, unless the caller has less time.
	limit    int
	compared bool
}

func newInquiry(scope api.Scope, progress api.Progress, networks ...*Network) *inquiry {
	q := &inquiry{
		scope: scope, progress: progress, sampled: map[string]bool{}, sets: map[namedSetsKey][]namedSet{},
		atlases: map[model.Family]*fabric.Atlas{}, classes: map[model.Family][2]flowset.Map{},
	}
	q.movedNetworks, q.routedNetworks = sync.OnceValue(q.moved), sync.OnceValue(q.routedPublic)
	for _, f := range families {
		q.atlases[f] = fabric.NewAtlas(f)
	}
	for _, n := range networks {
		s := newSide(n)
		s.compared, q.sides = len(networks) > 1, append(q.sides, s)
	}
	return q
}

func newSide(n *Network) *side {
	return &side{
		Network: n, limit: fabric.MostTraces, lacking: map[string]bool{}, sightings: map[model.Family]*sightings{},
		surveyors: map[surveyorKey]*fabric.Surveyor{}, fates: map[model.Family]*fates{}, vacancies: map[model.Family]*vacancies{},
	}
}

// pastedHosts returns the hosts that dumps or a cloud's listings describe.
func (n *Network) pastedHosts() []*model.Host {
	standsIn := func(h *model.Host) bool {
		return h.StandIn.Source != nil && !cloud.IsInstance(h) || cloud.IsAnyMember(h)
	}
	return slices.DeleteFunc(slices.Clone(n.Fabric.Hosts), standsIn)
}

func (n *Network) host(name string) *model.Host {
	name = n.Fabric.World.NameOf(name)
	if i := slices.IndexFunc(n.Fabric.Hosts, func(h *model.Host) bool { return h.Name == name }); i >= 0 {
		return n.Fabric.Hosts[i]
	}
	return nil
}

// interfacesOf returns those of a host, if there is one of the name.
func (n *Network) interfacesOf(host string) []*model.Interface {
	if h := n.host(host); h != nil {
		return h.Interfaces
	}
	return nil
}

func (n *Network) routesOf(host string) []*model.Route {
	if h := n.host(host); h != nil {
		return h.Routes
	}
	return nil
}

func (n *Network) allAddresses(host string) (addrs []netip.Addr) {
	for _, dev := range n.interfacesOf(host) {
		for _, a := range dev.Addrs {
			addrs = append(addrs, a.Prefix.Addr())
		}
	}
	return addrs
}
