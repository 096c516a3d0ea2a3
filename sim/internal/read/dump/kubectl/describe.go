package kubectl

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

// A field is a line of `kubectl describe`. One with no key goes on with the value above.
type field struct {
	dump.Line
	key, value string
	indent     int
}

func fieldOf(line dump.Line) field {
	for _, remark := range [...]string{" #", " <--"} {
		line.Text, _, _ = strings.Cut(line.Text, remark)
	}
	line.Text = strings.TrimRight(line.Text, " ")
	text := strings.TrimSpace(line.Text)
	f := field{Line: line, value: text, indent: len(line.Text) - len(strings.TrimLeft(line.Text, " \t"))}
	const longestKey = 40
	key, value, keyed := strings.Cut(text, ":")
	isShort := len(key) <= longestKey && strings.Count(key, " ") <= 3
	if !keyed || key == "" || !isShort || !lex.IsUpper(key[0]) {
		return f
	}
	if value == "" || value[0] == ' ' || value[0] == '\t' {
		f.key, f.value = key, strings.TrimSpace(value)
	}
	return f
}

// isAnotherLabel reports whether a line goes on with the list of labels above it.
func (f field) isAnotherLabel() bool {
	return f.key == "" && strings.Contains(f.value, "=") && !strings.ContainsAny(f.value, " :") && f.value[0] != '-'
}

// startsDescription tells an object's name from that of a volume or a port inside one.
func startsDescription(lines []dump.Line) bool {
	if len(lines) < 2 || !strings.HasPrefix(lines[0].Text, "Name:") {
		return false
	}
	next := slices.IndexFunc(lines[1:min(len(lines), mostBlankLines)], func(l dump.Line) bool { return l.Text != "" })
	return next >= 0 && listing.Among(fieldOf(lines[1+next]).key, "Namespace Labels Roles Role")
}

// mostBlankLines allows for an export, which has blank lines in the place of those that it leaves out.
const mostBlankLines = 400

// descriptionLength returns the lines of the one object that starts a block.
func descriptionLength(lines []dump.Line) (n int) {
	if !startsDescription(lines) {
		return 0
	}
	for i := 0; i < len(lines) && i-n < mostBlankLines; i++ {
		f := fieldOf(lines[i])
		loose := f.key == "" && (i > n || listing.IsProse(f.value) && f.value[0] != '<')
		switch {
		case f.Text == "":
			continue
		case f.indent > 0:
		case i > 0 && startsDescription(lines[i:]), loose, strings.HasPrefix(f.value, "apiVersion:"), strings.HasPrefix(f.value, "NAME"):
			return n
		}
		if n = i + 1; f.key == "Events" && f.value != "" {
			break
		}
	}
	return n
}

func descriptionExtent(b *dump.Block) (extent int) {
	for start := 0; start < len(b.Lines); start++ {
		if b.Lines[start].Text == "" && start > 0 {
			continue
		}
		n := descriptionLength(b.Lines[start:])
		if n == 0 || describe(b, b.Lines[start:start+n], nil).kind() == 0 {
			break
		}
		extent = start + n
		start = extent - 1
	}
	return extent
}

func readDescriptions(b *dump.Block, into *dump.Target) {
	var shown batch
	for lines := b.Lines; len(lines) > 0; {
		n := descriptionLength(lines)
		if n > 0 {
			describe(b, lines[:n], into).addTo(&shown)
		}
		lines = lines[max(n, 1):]
	}
	if request := parseRequest(b.Command); request.listsAllPods() && !b.Filtered {
		shown.listedPods(request)
	}
	shown.addTo(&into.World.Cluster)
}

// A description is the fields of one object. It notes those that are used, and only they may be exported.
type description struct {
	block  *dump.Block
	into   *dump.Target
	fields []field
	used   map[int]bool
}

// describe leaves out the sections in which the user's own words could pass for fields.
func describe(b *dump.Block, lines []dump.Line, into *dump.Target) *description {
	d := &description{block: b, into: into, used: map[int]bool{}}
	skipBelow := math.MaxInt
	for _, line := range lines {
		f := fieldOf(line)
		if f.Text == "" || f.indent > skipBelow || f.key == "" && skipBelow < math.MaxInt {
			continue
		}
		// Some releases run "Annotations:" and the next heading together, and indent what follows under that.
		if skipBelow = math.MaxInt; listing.Among(f.key, "Annotations Environment Args Command Volumes Events") && f.value != "Spec:" {
			skipBelow = f.indent
		}
		d.fields = append(d.fields, f)
	}
	return d
}

// find returns the place of the first field with one of the keys, or -1.
func (d *description) find(keys ...string) int {
	i := slices.IndexFunc(d.fields, func(f field) bool { return slices.Contains(keys, f.key) })
	d.used[i] = true
	return i
}

func (d *description) at(i int) model.Span {
	if i < 0 {
		return model.Span{}
	}
	d.used[i] = true
	return d.block.At(d.fields[i].Line)
}

// value returns a field's value with the lines that go on with it, joined by commas. It is empty for <none> and <unset>.
func (d *description) value(i int) string {
	if i < 0 {
		return ""
	}
	d.used[i] = true
	values := []string{d.fields[i].value}
	for i++; i < len(d.fields) && d.fields[i].isAnotherLabel(); i++ {
		values, d.used[i] = append(values, d.fields[i].value), true
	}
	if text := strings.Join(values, ","); text != "<none>" && text != "<unset>" {
		return text
	}
	return ""
}

func (d *description) get(keys ...string) string { return d.value(d.find(keys...)) }

func (d *description) kind() kind {
	has := func(keys ...string) bool {
		return slices.ContainsFunc(d.fields, func(f field) bool { return slices.Contains(keys, f.key) })
	}
	switch {
	case !has("Namespace") && has("Roles", "Role"):
		return nodes
	case !has("Namespace") && has("Status") && !has("Kind", "Type"):
		return namespaces
	case has("API Version") && has("Kind"):
		return d.customKind()
	case has("PodSelector"):
		return policies
	case has("Pod Template"):
		return workloads
	case has("AddressType"):
		return endpointSlices
	case has("Subsets"):
		return endpoints
	case has("Node") && has("Containers", "Status"):
		return pods
	case has("Selector") && has("Type"):
		return services
	}
	return 0
}

func (d *description) resource() string {
	group, _, _ := strings.Cut(d.get("API Version"), "/")
	return d.get("Kind") + "." + group
}

// customKind knows the policies among the objects that kubectl describes field by field.
func (d *description) customKind() kind {
	if _, ok := otherPolicyNamed(d.resource()); ok {
		return otherPolicies
	}
	return 0
}

func (d *description) addTo(b *batch) {
	at, name, namespace := d.at(0), d.value(0), d.get("Namespace")
	switch d.kind() {
	case nodes:
		d.find("Roles", "Role")
		b.Nodes = append(b.Nodes, d.node(at, name))
	case namespaces:
		d.find("Status")
		b.Namespaces = append(b.Namespaces, model.Namespace{At: at, Name: name, Labels: d.labels()})
	case pods:
		b.Pods = append(b.Pods, d.pod(model.Pod{At: at, Namespace: namespace, Name: name}))
	case workloads:
		b.Workloads = append(b.Workloads, d.workload(model.Pod{At: at, Namespace: namespace, Name: name}))
	case services:
		d.service(model.Service{At: at, Namespace: namespace, Name: name}, b)
	case endpoints:
		b.Endpoints = append(b.Endpoints, d.endpoints(model.Endpoints{At: d.at(d.find("Subsets")), Namespace: namespace, Name: name}))
	case endpointSlices:
		name = cmp.Or(d.labels().Values[serviceLabel], name)
		b.slices = append(b.slices, d.slice(model.Endpoints{At: at, Namespace: namespace, Name: name}))
	case policies:
		b.Policies = append(b.Policies, d.policy(networkPolicy(at, namespace, name)))
	case otherPolicies:
		k, _ := otherPolicyNamed(d.resource())
		b.Policies = append(b.Policies, unread(k.policy(at, namespace, name)))
	}
	for i, f := range d.fields {
		if d.used[i] {
			d.into.Keep(f.Line)
		}
	}
}

func (d *description) labelsAt(i int) model.Labels {
	return model.Labels{At: d.at(i), Values: parseLabels(d.value(i)), Whole: i >= 0}
}

func (d *description) labels() model.Labels { return d.labelsAt(d.find("Labels")) }

func (d *description) node(at model.Span, name string) model.Node {
	n := model.Node{At: at, Name: name, OSImage: d.get("OS Image"), Version: d.get("Kubelet Version")}
	n.Addrs, n.PodCIDRs = addrsOf(d.get("InternalIP"), d.get("ExternalIP")), parsePrefixes(cmp.Or(d.get("PodCIDRs"), d.get("PodCIDR")))
	return n
}

func parsePrefixes(list string) (prefixes []netip.Prefix) {
	for text := range strings.SplitSeq(list, ",") {
		if prefix, ok := listing.Prefix(strings.TrimSpace(text)); ok {
			prefixes = append(prefixes, prefix.Masked())
		}
	}
	return prefixes
}

// containerPorts reads "8080/TCP (http), 53/UDP". Older releases leave the names out.
func (d *description) containerPorts(p *model.Pod) {
	first := 0 // of the latest container's ports
	for i, f := range d.fields {
		if f.key == "Host Port" || f.key == "Host Ports" {
			d.hostPorts(i, p.Ports[first:])
		}
		if f.key != "Port" && f.key != "Ports" {
			continue
		}
		first = len(p.Ports)
		for entry := range strings.SplitSeq(d.value(i), ",") {
			text, name, _ := strings.Cut(strings.TrimSpace(entry), " ")
			if ports, ok := parsePorts(text); ok && len(ports) == 1 {
				ports[0].At, ports[0].Name = d.at(i), strings.Trim(name, "()")
				p.Ports = append(p.Ports, ports[0])
			}
		}
	}
	isNamed := func(p model.ServicePort) bool { return p.Name != "" }
	p.PortsShown = d.find("Containers") >= 0 && (len(p.Ports) == 0 || slices.ContainsFunc(p.Ports, isNamed))
}

// hostPorts reads "80/TCP, 0/TCP", which has an entry for each of a container's ports.
func (d *description) hostPorts(i int, own []model.ServicePort) {
	for n, entry := range strings.Split(d.fields[i].value, ",") {
		text, _, _ := strings.Cut(strings.TrimSpace(entry), " ")
		if ports, _ := parsePorts(text); len(ports) == 1 && ports[0].Port != 0 && n < len(own) {
			d.value(i) // an export needs the line
			own[n].At, own[n].NodePort = d.at(i), ports[0].Port
		}
	}
}

func (d *description) pod(p model.Pod) model.Pod {
	p.Labels, p.Addrs = d.labels(), addrsOf(d.get("IP"))
	p.Node, _, _ = strings.Cut(d.get("Node"), "/")
	_, p.Owner, _ = strings.Cut(d.get("Controlled By"), "/")
	_, nodeAddr, _ := strings.Cut(d.get("Node"), "/")
	p.HostNetwork = nodeAddr != "" && nodeAddr == d.get("IP")
	if p.Status, _, _ = strings.Cut(d.get("Status"), " "); p.Status != "Running" && p.Status != "" {
		p.Unready, p.UnreadyAt = true, d.at(d.find("Status"))
	}
	for i, f := range d.fields {
		if f.key == "" && slices.Equal(strings.Fields(f.value), []string{"Ready", "False"}) {
			p.Unready, p.UnreadyAt = true, d.at(i)
		}
	}
	d.containerPorts(&p)
	return p
}

func (d *description) workload(p model.Pod) model.Pod {
	template := d.find("Pod Template")
	if i := slices.IndexFunc(d.fields[template:], func(f field) bool { return f.key == "Labels" }); i >= 0 {
		p.Labels = d.labelsAt(template + i)
	}
	switch {
	case d.find("StrategyType") >= 0:
		p.Kind = "Deployment"
	case d.find("Node-Selector") >= 0:
		p.Kind = "DaemonSet"
	case d.find("Update Strategy") >= 0:
		p.Kind = "StatefulSet"
	default:
		p.Kind = "workload"
	}
	if replicas := d.find("Replicas"); strings.HasPrefix(d.value(replicas), "0 desired") {
		p.Unready, p.UnreadyAt = true, d.at(replicas)
	}
	d.containerPorts(&p)
	return p
}

// service adds the service and its endpoints, which are listed under each port.
func (d *description) service(s model.Service, b *batch) {
	s.Type, s.Detailed, s.ExternalName = d.get("Type"), true, d.get("External Name")
	s.ClusterIPs, s.Headless = latest(addrsOf(d.get("IP")), addrsOf(d.get("IPs"))), d.get("IP") == "None"
	s.BalancerIPs = addrsOf(strings.Fields(d.get("LoadBalancer Ingress"))...)
	s.ExternalIPs = slices.Concat(s.BalancerIPs, addrsOf(d.get("External IPs")))
	if i := d.find("Selector"); d.value(i) != "" {
		s.Selector = parseSelector(d.value(i), d.at(i))
	}
	if i := d.find("External Traffic Policy"); d.value(i) == "Local" {
		s.LocalExternal = d.at(i)
	}
	if i := d.find("Internal Traffic Policy"); d.value(i) == "Local" {
		s.LocalInternal = d.at(i)
	}
	ranges := d.find("LoadBalancer Source Ranges")
	s.SourceRanges, s.SourceRangesAt = parsePrefixes(d.value(ranges)), d.at(ranges)
	e := model.Endpoints{Namespace: s.Namespace, Name: s.Name, Detailed: true}
	port := &model.ServicePort{}
	for i, f := range d.fields {
		switch f.key {
		case "Port":
			s.Ports = append(s.Ports, namedPort(d.value(i), d.at(i)))
			port = &s.Ports[len(s.Ports)-1]
		case "TargetPort":
			port.At = d.at(i)
			port.Target, _, _ = strings.Cut(d.value(i), "/")
		case "NodePort":
			port.NodePort = namedPort(d.value(i), d.at(i)).Port
		case "Endpoints":
			e.At = cmp.Or(e.At, d.at(i))
			list, more, _ := strings.Cut(d.value(i), " + ")
			for entry := range strings.SplitSeq(list, ",") {
				if addr, ok := listing.AddrPort(entry); ok {
					e.Backends = append(e.Backends, model.Endpoint{AddrPort: addr, PortName: port.Name})
				}
			}
			count, _ := listing.Uint(strings.TrimSuffix(more, " more..."), 16)
			e.More += int(count)
		}
	}
	s.NoNodePorts = showsNoNodePort(&s)
	if b.Services = append(b.Services, s); e.At.Source != nil && s.ExternalName == "" {
		b.Endpoints = append(b.Endpoints, e)
	}
}

// namedPort reads "http  80/TCP", in which the name may be <unset>.
func namedPort(text string, at model.Span) (port model.ServicePort) {
	words := strings.Fields(text)
	if len(words) == 0 {
		return port
	}
	if ports, _ := parsePorts(words[len(words)-1]); len(ports) > 0 {
		port = ports[0]
	}
	if port.At = at; len(words) > 1 && isName(words[0]) {
		port.Name = words[0]
	}
	return port
}

// portRow reads a row under "Name Port Protocol".
func (d *description) portRow(i int) (model.ServicePort, bool) {
	words := strings.Fields(d.fields[i].value)
	if d.fields[i].key != "" || len(words) != 3 || !listing.Digits(words[1]) || !listing.Among(words[2], "TCP UDP SCTP") {
		return model.ServicePort{}, false
	}
	return namedPort(words[0]+" "+words[1]+"/"+words[2], d.at(i)), true
}

func (d *description) endpoints(e model.Endpoints) model.Endpoints {
	var ready, unready []netip.Addr
	e.Detailed = true
	for i, f := range d.fields {
		switch port, isPort := d.portRow(i); {
		case f.key == "Addresses":
			ready = addrsOf(d.value(i))
		case f.key == "NotReadyAddresses":
			unready = addrsOf(d.value(i))
		case isPort:
			for n, a := range slices.Concat(ready, unready) {
				backend := model.Endpoint{AddrPort: netip.AddrPortFrom(a, port.Port), PortName: port.Name, Unready: n >= len(ready)}
				e.Backends = append(e.Backends, backend)
			}
		}
	}
	return e
}

func (d *description) slice(e model.Endpoints) model.Endpoints {
	d.find("AddressType")
	var ports []model.ServicePort
	var latest []model.Endpoint // the ports of the address above
	e.Detailed = true
	for i, f := range d.fields {
		if port, isPort := d.portRow(i); isPort && len(ports) < mostPorts {
			ports = append(ports, port)
		}
		if list, ok := strings.CutPrefix(f.value, "- Addresses:"); ok && isAddresses(strings.TrimSpace(list)) {
			for _, port := range ports {
				addr := netip.AddrPortFrom(addrsOf(strings.TrimSpace(list))[0], port.Port)
				e.Backends = append(e.Backends, model.Endpoint{AddrPort: addr, PortName: port.Name})
			}
			latest, d.used[i] = e.Backends[len(e.Backends)-len(ports):], true
		}
		for n := range latest {
			switch f.key {
			case "Ready":
				latest[n].Unready = d.value(i) == "false"
			case "NodeName":
				latest[n].Node = d.value(i)
			}
		}
	}
	return e
}
