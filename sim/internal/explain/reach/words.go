package reach

import (
	"cmp"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/prose"
)

// A writer puts the boxes of one cell into lists and words.
type writer struct {
	*inquiry
	*cell
	// whole is the flows that were answered, which is what "anyone" means, and wholeOf its addresses.
	whole   flowset.Set
	wholeOf [2][]model.Range
	lists   map[*model.Range][]string // boxes share their lists
	said    map[*model.Range]string
}

func (q *inquiry) writer(c *cell, answered flowset.Map) *writer {
	return &writer{inquiry: q, cell: c, whole: answered, lists: map[*model.Range][]string{}, said: map[*model.Range]string{}}
}

func (w *writer) list(b flowset.Box, f flowset.Field) []string {
	switch {
	case f.IsPort() && w.proto == ping:
		return nil
	case f == flowset.Src && w.from.name != "":
		return []string{w.from.name}
	case f == flowset.Dst && w.to.name != "":
		return []string{w.to.name}
	}
	list, ok := w.lists[&b[f][0]]
	if !ok {
		if list = w.format(b[f], f); len(list) > 1 {
			w.lists[&b[f][0]] = list
		}
	}
	return list
}

func (w *writer) format(values []model.Range, f flowset.Field) []string {
	if f.IsPort() {
		list := make([]string, len(values))
		for i, r := range values {
			list[i] = flowset.FormatPorts(r)
		}
		return list
	}
	// One string holds them all, as there may be a hundred thousand.
	var text strings.Builder
	var room [96]byte
	text.Grow(16 * len(values))
	for _, r := range values {
		text.Write(append(flowset.AppendAddresses(room[:0], r, w.Family), ' '))
	}
	return strings.Split(text.String(), " ")[:len(values)]
}

func (w *writer) region(b flowset.Box) api.Flows {
	return api.Flows{
		Proto: w.proto, From: w.list(b, flowset.Src), SourcePorts: w.list(b, flowset.SrcPort), To: w.list(b, flowset.Dst),
		Ports: w.list(b, flowset.DstPort), In: cmp.Or(w.from.device, w.from.seat), Out: w.to.device, Example: w.example(b).String(),
	}
}

// regions returns those of some flows, given their boxes.
func (w *writer) regions(flows flowset.Set, boxes []flowset.Box) (all []api.Flows) {
	if w.Meets(flows, w.sketched) {
		boxes = w.Boxes(w.Drop(flows, w.sketched))
	}
	for _, b := range boxes {
		all = append(all, w.region(b))
	}
	return all
}

// labels returns the rows for some flows, given their boxes. Flows that have no trace, as from an address to itself, part no row.
func (w *writer) labels(flows flowset.Set, boxes []flowset.Box) (all []api.Label) {
	if len(boxes) > 1 && w.from.name == "" && w.to.name == "" {
		holes := w.Drop(w.flows, w.whole)
		for _, b := range boxes[:2] {
			if to := b[flowset.Dst]; len(to) == 1 && to[0].Single() {
				holes = w.Or(holes, w.Keep(w.Ranges(flowset.Src, to), w.Ranges(flowset.Dst, to)))
			}
		}
		for f := flowset.Field(0); f < flowset.Fields && holes != flowset.None; f++ {
			holes = w.Keep(holes, w.Project(flows, f))
		}
		if filled := w.Or(flows, holes); holes != flowset.None && w.Listable(filled) && len(w.Boxes(filled)) == 1 {
			return []api.Label{w.labelBy(w.Boxes(filled)[0], w.example(boxes[0]))}
		}
	}
	for _, b := range boxes {
		all = append(all, w.label(b))
	}
	return all
}

func (w *writer) label(b flowset.Box) api.Label { return w.labelBy(b, w.example(b)) }

func (w *writer) labelBy(b flowset.Box, example api.Flow) api.Label {
	l := api.Label{
		Origin: w.from.label, Callee: w.to.label, IPv6: w.Family == model.IPv6, Proto: w.proto, Ports: w.list(b, flowset.DstPort),
		From: w.from.name, To: w.to.name, Example: w.plainly(example).String(),
	}
	if w.from.user != "" {
		l.From = l.Origin
	} else if l.From == "" {
		l.From = w.describe(b, flowset.Src)
	}
	if l.To == "" {
		l.To = w.describe(b, flowset.Dst)
	}
	if !slices.Equal(b[flowset.SrcPort], []model.Range{allPorts}) && w.scope.SourcePorts == "" {
		l.SourcePorts = w.list(b, flowset.SrcPort)
	}
	l.Service, l.Who = service(l.Proto, l.Ports), who(l)
	return l
}

// Anyone is the From of a row that holds for its whole origin.
const Anyone = "anyone"

// describe says which of a cell's sources or destinations a box has.
func (w *writer) describe(b flowset.Box, f flowset.Field) string {
	values := b[f]
	if w.wholeOf[f] == nil {
		w.wholeOf[f] = w.Values(w.Domain(cmp.Or(w.whole, w.flows)), f) // nothing is answered of a callee that one state lacks
	}
	all, isAll := w.wholeOf[f], slices.Equal(values, w.wholeOf[f])
	switch kind := w.kindOf(values, f); {
	case f == flowset.Dst && w.to.self && isAll:
		return "its address"
	case f == flowset.Dst && w.to.self && holds(values, standIns[w.Family][0]):
		return "any other address of its"
	case f == flowset.Dst && w.to.self:
		return w.enumerate(w.Ranges(f, values), f)
	case f == flowset.Src && size(all) > 1 && (isAll || w.lacksOnlyRouters(values, all)):
		return Anyone
	case isAll && size(all) > 4:
		return "any address"
	case kind != "":
		return kind
	case len(values) <= mostListed && size(values) <= max(size(all)/2, 4), len(values) > 1 && len(w.bridged(values)) == 1:
		return prose.List(w.format(w.bridged(values), f), "and")
	case size(values) <= size(all)/2:
		return w.enumerate(w.Ranges(f, values), f)
	}
	text, ok := w.said[&values[0]]
	if !ok {
		text = "all but " + w.enumerate(w.Drop(w.Ranges(f, all), w.Ranges(f, values)), f)
		w.said[&values[0]] = text
	}
	return text
}

// kindOf names some of a cell's sources or destinations if they are just its private ones or its public ones.
func (w *writer) kindOf(values []model.Range, f flowset.Field) string {
	const most = 64
	if len(values) <= mostListed || len(values) > most {
		return ""
	}
	for kind, some := range map[string]addresses{"private addresses": private(), "public addresses": public()} {
		if w.Ranges(f, values) == w.Keep(w.Ranges(f, w.wholeOf[f]), some.flows(w.Store, f)) {
			return kind
		}
	}
	return ""
}

// lacksOnlyRouters reports whether some senders are all of an attached network but the hosts by which it is attached.
func (w *writer) lacksOnlyRouters(senders, all []model.Range) bool {
	if len(senders) > mostListed || size(senders) <= size(all)/2 || w.scope.From != "" {
		return false
	}
	routers := addresses{}
	for _, a := range w.attached() {
		if len(a.gateway) > 0 && w.from.addrs.has(a.subnet.Addr()) {
			routers.addEach(a.gateway...)
		}
	}
	lacking := w.Drop(w.Ranges(flowset.Src, all), w.Ranges(flowset.Src, senders))
	return w.Drop(lacking, routers.flows(w.Store, flowset.Src)) == flowset.None
}

// mostListed is how many ranges a row spells out.
const mostListed = 3

// enumerate lists some addresses, by the names of the sets that they make up where it can.
func (w *writer) enumerate(listed flowset.Set, f flowset.Field) string {
	var words []string
	rest := listed
	if sets := w.namedSets(f); len(sets) > 0 {
		others := w.Drop(w.Ranges(f, w.wholeOf[f]), listed)
		for _, set := range sets {
			if w.Meets(set.flows, rest) && !w.Meets(set.flows, others) {
				words, rest = append(words, "the "+prose.Count(set.members, "member")+" of "+set.name), w.Drop(rest, set.flows)
			}
		}
	}
	values := w.bridged(w.Values(rest, f))
	if len(values) <= mostListed {
		return prose.List(append(words, w.format(values, f)...), "and")
	}
	noun := "range"
	if !slices.ContainsFunc(values, func(r model.Range) bool { return !r.Single() }) {
		noun = "address"
	}
	more := strings.Replace(prose.Count(len(values)-2, noun), " ", " more ", 1)
	return prose.List(slices.Concat(words, w.format(values[:2], f), []string{more}), "and")
}

// bridged joins the ranges that only made-up addresses part, as no machine is known to have those.
func (w *writer) bridged(values []model.Range) (joined []model.Range) {
	const most = 64 // more are only counted
	if len(values) > most {
		return values
	}
	madeUp := w.sides[0].madeUpAddresses()
	if w.from.device != "" {
		madeUp.join(standIns)
	}
	gaps, one := madeUp.flows(w.Store, flowset.Src), model.Number(1)
	for _, r := range values {
		if last := len(joined) - 1; last >= 0 {
			gap := w.Range(flowset.Src, model.Range{Min: joined[last].Max.Plus(one), Max: r.Min.Minus(one)})
			if w.Drop(gap, gaps) == flowset.None {
				joined[last].Max = r.Max
				continue
			}
		}
		joined = append(joined, r)
	}
	return joined
}

// A namedSet is a pasted set of addresses.
type namedSet struct {
	name    string
	members int
	flows   flowset.Set
}

type namedSetsKey struct {
	family model.Family
	field  flowset.Field
}

// namedSets returns the pasted sets of addresses, the largest first.
func (w *writer) namedSets(f flowset.Field) []namedSet {
	sets, ok := w.sets[namedSetsKey{w.Family, f}]
	if ok {
		return sets
	}
	seen := map[*model.Set]bool{}
	for _, s := range w.sides {
		for _, h := range s.Fabric.Hosts {
			all := slices.Collect(maps.Values(h.IPSets))
			for _, t := range h.Tables {
				all = slices.AppendSeq(all, maps.Values(t.Sets))
			}
			for _, set := range all {
				if !seen[set] && holdsAddresses(set, w.Family) && len(set.Elements) > mostListed {
					sets, seen[set] = append(sets, namedSet{set.Name, len(set.Elements), membersOf(w.Store, set, f)}), true
				}
			}
		}
	}
	slices.SortFunc(sets, func(a, b namedSet) int {
		if a.members != b.members {
			return b.members - a.members
		}
		return strings.Compare(a.name, b.name)
	})
	w.sets[namedSetsKey{w.Family, f}] = sets
	return sets
}

func holdsAddresses(set *model.Set, f model.Family) bool {
	if len(set.Dimensions) > 0 {
		return slices.Equal(set.Dimensions, []model.Dimension{model.DimAddr}) && (set.Family == f || set.Family == 0)
	}
	return set.Type == map[model.Family]string{model.IPv4: "ipv4_addr", model.IPv6: "ipv6_addr"}[f]
}

func membersOf(s *flowset.Store, set *model.Set, f flowset.Field) flowset.Set {
	spans := make([]flowset.Span, 0, len(set.Elements))
	for _, el := range set.Elements {
		if len(el.Key) == 1 && el.NoMatch {
			spans = append(spans, flowset.Span{Range: el.Key[0]})
		} else if len(el.Key) == 1 {
			spans = append(spans, flowset.Span{Range: el.Key[0], Label: 1})
		}
	}
	return s.Spans(f, spans)
}

// size counts values, to the precision of a float.
func size(values []model.Range) (n float64) {
	for _, r := range values {
		others := r.Max.Minus(r.Min)
		n += math.Ldexp(float64(others.Hi), 64) + float64(others.Lo) + 1
	}
	return n
}

// service names a protocol and its ports in a sentence: "tcp 22,80", "all of udp", "ping".
func service(proto string, ports []string) string {
	const most = 6
	gaps := narrowGaps(ports[:min(len(ports), most+1)])
	switch {
	case proto == ping:
		return "ping"
	case slices.Equal(ports, []string{flowset.FormatPorts(allPorts)}):
		return "all of " + proto
	case len(gaps) > 0 && len(gaps) < most:
		return "all of " + proto + " but " + strings.Join(gaps, ",")
	case len(ports) > most:
		return proto + " " + strings.Join(ports[:most-1], ",") + " and " + strconv.Itoa(len(ports)-most+1) + " more"
	default:
		return proto + " " + strings.Join(ports, ",")
	}
}

// narrowGaps returns the ports that a list lacks, if it runs from the first port to the last and has most of them.
func narrowGaps(ports []string) (gaps []string) {
	ranges, _ := parsePorts("", strings.Join(ports, ","))
	if len(ranges) == 0 || ranges[0].Min != allPorts.Min || ranges[len(ranges)-1].Max != allPorts.Max || size(ranges) < api.MaxPort/2 {
		return nil
	}
	for i, r := range ranges[1:] {
		gaps = append(gaps, flowset.FormatPorts(model.Between(ranges[i].Max.Lo+1, r.Min.Lo-1)))
	}
	return gaps
}

// inFamily ends a phrase about IPv6. One about IPv4 needs no such words.
func inFamily(ipv6 bool) string {
	if ipv6 {
		return " in IPv6"
	}
	return ""
}

func inSentence(label string) string {
	if label == model.Internet {
		return "the Internet"
	}
	return label
}

// who names the senders of a row in a sentence.
func who(l api.Label) string {
	switch origin := inSentence(l.Origin); {
	case l.From == Anyone || l.From == l.Origin:
		return origin
	case strings.HasPrefix(l.From, "all but "), strings.HasSuffix(l.From, " addresses") && !strings.ContainsAny(l.From, "0123456789"):
		return origin + " (" + l.From + ")"
	default:
		return l.From
	}
}
