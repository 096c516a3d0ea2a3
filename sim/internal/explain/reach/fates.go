package reach

import (
	"cmp"
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
	"github.com/whydrop/whydrop/sim/internal/tool/cluster"
)

// A fate is all the ways that some flows can end, as an answer shows it.
type fate struct {
	verdict api.Verdict
	api.Fate
	comparison
	// mayConnect says that one of the ways does, or cannot be followed.
	mayConnect bool
	// filtered says that a rule or a policy stops them, and unheard that nothing does and that nothing listens.
	filtered, unheard bool
	known, unfinished bool
	// apart says that the verdict depends, and may not for those whose ends share a subnet.
	apart bool
	// hangsOnListener says that it depends, and only on whether a program listens.
	hangsOnListener bool
}

// A comparison has what no answer shows of a fate, and a diff tells it from others by.
type comparison struct {
	// verdicts and deliveries list every verdict and every way of reaching a server.
	verdicts, deliveries string
	// pools is deliveries with whole pools, which is all that is known if their addresses were only tried.
	// picks has the verdicts of each that was.
	pools, picks string
	tried        bool
	// admitters and stoppers mark the rules that may let them in and that may stop them, if the verdict depends.
	admitters, stoppers choice.Marks
}

// fates numbers a side's fates in one family. Several labels of the atlas may show alike.
type fates struct {
	network  *Network
	atlas    *fabric.Atlas
	compared bool // with another side's, so that what an answer does not show tells them apart too
	list     []*fate
	labels   map[fate]flowset.Label
	ofAtlas  map[flowset.Label]flowset.Label
	// listened maps a fate that only a listener decides to the one that it has if there is a listener.
	listened map[flowset.Label]flowset.Label
}

func (s *side) fatesIn(a *fabric.Atlas) *fates {
	if s.fates[a.Family] == nil {
		s.fates[a.Family] = &fates{
			network: s.Network, atlas: a, compared: s.compared,
			list: []*fate{{}}, labels: map[fate]flowset.Label{}, ofAtlas: map[flowset.Label]flowset.Label{},
			listened: map[flowset.Label]flowset.Label{},
		}
	}
	return s.fates[a.Family]
}

func (t *fates) labelOf(inAtlas flowset.Label) flowset.Label {
	label, ok := t.ofAtlas[inAtlas]
	if !ok {
		label = t.labelIn(t.network, nil, inAtlas)
		t.ofAtlas[inAtlas] = label
	}
	return label
}

// labelIn is labelOf for a survey of any network, in which some addresses may only stand for the flows' own.
func (t *fates) labelIn(n *Network, standIns model.MadeUp, inAtlas flowset.Label) flowset.Label {
	add := func(verdict api.Verdict, ways []*fabric.Fate) flowset.Label {
		f := n.show(t.atlas.Family, verdict, ways)
		if t.compared {
			f.comparison = n.comparisonOf(t.atlas.Family, verdict, ways)
		}
		for _, text := range []*string{&f.Host, &f.Server, &f.Target, &f.Source, &f.deliveries, &f.pools} {
			*text = standIns.Named(*text)
		}
		return t.add(f)
	}
	verdict, ways := api.Verdict(t.atlas.Verdict(inAtlas)), t.atlas.Fates(inAtlas)
	label := add(verdict, ways)
	if t.list[label].hangsOnListener {
		t.listened[label] = add(api.Connected, slices.DeleteFunc(slices.Clone(ways), func(way *fabric.Fate) bool { return !isHeard(way) }))
	}
	return label
}

func isHeard(way *fabric.Fate) bool { return way.Verdict == trace.Connected }

func hangsOnMoreThanAListener(way *fabric.Fate) bool {
	translated := way.Target != model.Range{} || way.Port != model.Range{}
	return translated || way.Down || way.Verdict != trace.Connected && way.Cause != trace.NoListener
}

func (t *fates) add(f fate) flowset.Label {
	label, ok := t.labels[f]
	if !ok {
		label = flowset.Label(len(t.list))
		t.list, t.labels[f] = append(t.list, new(f)), label
	}
	return label
}

// asReported returns a map as a report shows it. Where sockets were not pasted, what the rules let through is open,
// and the source that a server sees parts no row.
func (t *fates) asReported(m flowset.Map) flowset.Map {
	return t.atlas.Relabel(m, func(l flowset.Label) flowset.Label {
		l = cmp.Or(t.listened[l], l)
		if f := *t.list[l]; f.Source != "" || f.apart {
			f.Source, f.apart = "", false
			return t.add(f)
		}
		return l
	})
}

func (n *Network) show(family model.Family, verdict api.Verdict, ways []*fabric.Fate) fate {
	f := fate{verdict: verdict, known: true}
	var servers, targets, sources []string
	f.hangsOnListener = verdict == api.Depends && slices.ContainsFunc(ways, isHeard) && !slices.ContainsFunc(ways, hangsOnMoreThanAListener)
	told := ways[0]
	for _, way := range ways {
		// Flows that may connect are told by the line that would let them in, if there is one, and else by what would stop them.
		hasFirstStop := told.Stopped.At.Source == nil && way.Stopped.At.Source != nil
		if told.Allowed.Rule == nil && (way.Allowed.Rule != nil || hasFirstStop) {
			told = way
		}
		f.mayConnect = f.mayConnect || way.Verdict == trace.Connected || way.Verdict == trace.Depends
		f.known, f.unfinished = f.known && way.Known, f.unfinished || way.Unfinished
		f.apart = f.apart || way.Apart && verdict == api.Depends
		if !way.Reached {
			continue
		}
		server, target, source := n.delivery(way, family)
		servers, targets, sources = append(servers, server), append(targets, target), append(sources, source)
		f.Listener = cmp.Or(f.Listener, way.Listener)
	}
	oneOf := func(words []string) string { return prose.Few(distinct(words), "or") }
	f.Server, f.Target, f.Source = oneOf(servers), oneOf(targets), oneOf(sources)
	f.unheard = verdict == api.Refused && told.Cause == trace.NoListener
	f.filtered = !f.mayConnect && (told.Cause == trace.ByRule || told.Cause == trace.ByPolicy || told.Cause == trace.CloudFirewall)
	line := told.Allowed
	if told.Cause != 0 {
		if f.Reason = told.Cause.Reason(); !f.unheard || line.At.Source == nil {
			line = told.Stopped
		}
	}
	if told.Cause == 0 && n.isClustersOwn(line) {
		backend := netip.AddrPortFrom(told.Target.Min.Addr(family), uint16(told.Port.Min.Lo))
		line.Rule, line.At = nil, cluster.LineOfBackend(n.Glossary, backend)
	}
	f.Host, f.Quote = line.Host, n.quoteLine(line)
	return f
}

func (n *Network) comparisonOf(family model.Family, verdict api.Verdict, ways []*fabric.Fate) (c comparison) {
	var verdicts, deliveries, pools, picks []string
	for _, way := range ways {
		verdicts = append(verdicts, string(way.Verdict))
		if c.tried = c.tried || way.Tried; way.Picked != (model.Value{}) {
			picks = append(picks, fmt.Sprint(way.Picked, way.Verdict))
		}
		if verdict == api.Depends {
			c.admitters, c.stoppers = c.admitters|way.Marks[0], c.stoppers|way.Marks[1]
		}
		if !way.Reached {
			continue
		}
		whole := *way
		if whole.Source, whole.Target = way.SourcePool, way.TargetPool; !whole.Target.Single() {
			whole.Server = ""
		}
		deliveries, pools = append(deliveries, n.deliveryKey(way, family)), append(pools, n.deliveryKey(&whole, family))
	}
	key := func(words []string) string { return strings.Join(distinct(words), ",") }
	c.verdicts, c.deliveries, c.pools, c.picks = key(verdicts), key(deliveries), key(pools), key(picks)
	return c
}

// isClustersOwn reports whether a line is none of the user's, but one that a node which stands in was given to make it work.
func (n *Network) isClustersOwn(line choice.Line) bool {
	if line.At.Origin() != model.Assumed || !cluster.IsListed(n.Fabric.World) {
		return false
	}
	h := n.host(line.Host)
	return h != nil && h.StandIn.Source != nil
}

func distinct(words []string) []string {
	slices.Sort(words)
	return slices.DeleteFunc(slices.Compact(words), func(word string) bool { return word == "" })
}

// deliveryKey tells a way of reaching a server from others.
func (n *Network) deliveryKey(way *fabric.Fate, family model.Family) string {
	_, target, source := n.delivery(way, family)
	if source == "" && way.Chosen.IsValid() {
		source = n.nameOf(way.Chosen)
	}
	return way.Server + " " + target + " " + source
}

// delivery names the server that a request reaches, and what NAT has made of its destination and its source.
func (n *Network) delivery(way *fabric.Fate, family model.Family) (server, target, source string) {
	var unchanged model.Range
	toItself := way.Target.Single() && n.isSpare(way.Target.Min.Addr(family))
	if server = way.Server; way.Target != unchanged && !toItself {
		if target = string(flowset.AppendAddresses(nil, way.Target, family)); family == model.IPv6 && way.Port != unchanged {
			target = "[" + target + "]"
		}
		if server == "" && way.Target.Single() {
			server = n.Glossary.Addr(way.Target.Min.Addr(family))
		}
	}
	if way.Port != unchanged {
		target += ":" + flowset.FormatPorts(way.Port)
	}
	if !way.Source.Single() {
		source = string(flowset.AppendAddresses(nil, way.Source, family))
	} else if way.Source != unchanged {
		source = n.nameOf(way.Source.Min.Addr(family))
	}
	return server, n.Fabric.World.MadeUp.Named(target), source
}

// nameOf writes a source address, unless it only stands in for one that the paste does not show.
func (n *Network) nameOf(source netip.Addr) string {
	standsIn := standIns.has(source) && slices.ContainsFunc(n.Fabric.Hosts, hasProvisionalUplink) && len(n.Fabric.Owners(source)) == 0
	if standsIn || n.isSpare(source) {
		return "the host's own address"
	}
	return n.Fabric.World.MadeUp.Named(source.String())
}

func (n *Network) isSpare(addr netip.Addr) bool {
	return complete.IsSpare(addr) && len(n.Fabric.Owners(addr)) == 0
}

func (n *Network) quoteLine(line choice.Line) api.Quote {
	if line.Rule != nil {
		return n.Quote(line.At, line.Rule.Text)
	}
	return n.Quote(line.At, "")
}
