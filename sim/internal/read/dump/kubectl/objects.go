package kubectl

import (
	"cmp"
	"math"
	"net/netip"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/document"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/names"
)

func objectsExtent(b *dump.Block) int {
	if !document.Opens(b, "apiVersion kind metadata items addressType spec data") {
		return 0
	}
	head := document.Head(b)
	has := func(key string) bool { return head.Get(key) != nil }
	hasBody := has("kind") || has("items") || has("data")
	// kubectl sorts the keys, so that the kind of a long list or slice is far down.
	recognised := has("apiVersion") && hasBody || has("addressType") ||
		has("kind") && (has("metadata") || has("items")) || kindBySpec(head.Get("spec")) != ""
	if !recognised {
		return 0
	}
	return document.Extent(b)
}

// kindBySpec knows an excerpt that has lost its head.
func kindBySpec(spec *document.Node) string {
	switch {
	case spec.Get("podSelector") != nil:
		return "NetworkPolicy"
	case spec.Get("template", "metadata", "labels") != nil:
		return "Deployment"
	case spec.Get("ports").Kind() == document.List && spec.Get("selector").Kind() == document.Map:
		return "Service"
	}
	return ""
}

// An objectReader reads the objects of one block.
type objectReader struct {
	batch
	into      *dump.Target
	namespace string   // that the command names
	skipped   []string // kinds
	skippedAt model.Span
}

func readObjects(b *dump.Block, into *dump.Target) {
	request := parseRequest(b.Command)
	r := &objectReader{into: into, namespace: request.namespace()}
	whole := document.Read(b, into, func(root *document.Node) { r.read(root, "", "") })
	if whole && request.verb == "get" && request.listsAllPods() {
		r.listedPods(request)
	}
	if len(r.skipped) > 0 {
		into.Notef(r.skippedAt, "Objects of these kinds are passed over: %s.", listing.Shorten(strings.Join(r.skipped, ", ")))
	}
	r.addTo(&into.World.Cluster)
}

// An object is a document with what every kind has.
type object struct {
	*document.Node
	kind, version   string
	namespace, name string
	at              model.Span // its name's line
}

// read reads an object or a list. The items of a list such as PodList need not say what they are.
func (r *objectReader) read(n *document.Node, listKind, listVersion string) {
	o := object{Node: n, kind: cmp.Or(n.Get("kind").Text(), listKind), version: cmp.Or(n.Get("apiVersion").Text(), listVersion)}
	if itemKind, isList := strings.CutSuffix(o.kind, "List"); (isList || o.kind == "") && n.Get("items") != nil {
		for _, item := range n.Get("items").Items() {
			r.read(item, itemKind, o.version)
		}
		return
	}
	o.kind = cmp.Or(o.kind, kindBySpec(n.Get("spec")))
	group, _, _ := strings.Cut(o.version, "/")
	what := kindOf(o.kind + "." + group)
	if what == 0 || what == services && strings.Contains(o.version, "/") { // Knative has a Service of its own
		r.skip(o)
		return
	}
	name := cmp.Or(n.Get("metadata", "name"), n.Get("metadata", "generateName"))
	o.name, o.namespace, o.at = name.Text(), cmp.Or(n.Get("metadata", "namespace").Text(), r.namespace), name.At()
	if o.name == "" {
		o.at = n.At().First()
		o.name = strings.ToLower(o.kind) + "-" + strconv.Itoa(int(o.at.Line))
	}
	switch what {
	case nodes:
		r.Nodes = append(r.Nodes, o.node())
	case namespaces:
		r.Namespaces = append(r.Namespaces, model.Namespace{At: o.at, Name: o.name, Labels: labelsOf(n, o.at)})
	case pods:
		r.Pods = append(r.Pods, r.pod(o))
	case workloads:
		r.Workloads = append(r.Workloads, r.workload(o))
	case services:
		r.Services = append(r.Services, r.service(o))
	case endpoints:
		r.Endpoints = append(r.Endpoints, r.endpoints(o))
	case endpointSlices:
		r.slices = append(r.slices, r.slice(o))
	case policies:
		r.Policies = append(r.Policies, r.policy(o))
	case otherPolicies:
		r.otherPolicy(o, group)
	}
}

func (r *objectReader) skip(o object) {
	switch {
	case o.kind == "AuthorizationPolicy" || o.kind == "PeerAuthentication":
		r.into.Warnf(o.At().First(), "A service mesh's %s is not simulated: its proxy may still refuse a connection that gets through.",
			o.kind)
		return
	case listing.Among(o.kind, "Ingress IngressRoute IngressRouteTCP IngressRouteUDP HTTPProxy VirtualService "+
		"Gateway Route HTTPRoute GRPCRoute TLSRoute TCPRoute UDPRoute"):
		namespace := cmp.Or(o.Get("metadata", "namespace").Text(), r.namespace)
		r.Ingresses = append(r.Ingresses, model.ProxyRoute{Kind: o.kind, Namespace: namespace, Name: o.Get("metadata", "name").Text()})
	}
	if o.kind != "" && !slices.Contains(r.skipped, o.kind) {
		r.skipped, r.skippedAt = append(r.skipped, o.kind), cmp.Or(r.skippedAt, o.At().First())
	}
}

// labelsOf returns the labels in the metadata of an object or a template.
func labelsOf(n *document.Node, otherwise model.Span) model.Labels {
	field := n.Get("metadata", "labels")
	labels := model.Labels{At: cmp.Or(field.At(), otherwise), Values: map[string]string{}, Whole: !n.Get("metadata").Cut()}
	for key, value := range field.Fields() {
		labels.Values[key] = value.Text()
	}
	return labels
}

func protoOf(name string) model.Proto {
	proto, _ := names.Proto(cmp.Or(name, "tcp"))
	return proto
}

func addrsOf(texts ...string) []netip.Addr { return parseAddresses(strings.Join(texts, ",")) }

// addrsIn returns the addresses under a key in each item of a list.
func addrsIn(list *document.Node, key string) (addrs []netip.Addr) {
	for _, item := range list.Items() {
		addrs = append(addrs, addrsOf(item.Get(key).Text())...)
	}
	return addrs
}

// port reads a port's number, and is zero if there is none.
func (r *objectReader) port(n *document.Node) uint16 {
	number, ok := n.Int()
	if n.Text() != "" && (!ok || number < 0 || number > math.MaxUint16) {
		r.into.Errorf(n.At(), "%.60q is not a port between 1 and 65535.", n.Text())
		return 0
	}
	return uint16(number)
}

func (r *objectReader) prefixes(list *document.Node) (prefixes []netip.Prefix) {
	for _, item := range list.Items() {
		if prefix, ok := listing.Prefix(strings.TrimSpace(item.Text())); ok {
			prefixes = append(prefixes, prefix.Masked())
		} else {
			r.into.Errorf(item.At(), "%.60q is not a range of addresses, such as 10.0.0.0/16.", item.Text())
		}
	}
	return prefixes
}

func (o object) node() model.Node {
	info := o.Get("status", "nodeInfo")
	n := model.Node{At: o.at, Name: o.name, OSImage: info.Get("osImage").Text(), Version: info.Get("kubeletVersion").Text()}
	for _, addressType := range []string{"InternalIP", "ExternalIP"} {
		for _, a := range o.Get("status", "addresses").Items() {
			if a.Get("type").Text() == addressType {
				n.Addrs = append(n.Addrs, addrsOf(a.Get("address").Text())...)
			}
		}
	}
	for _, text := range cmp.Or(o.Get("spec", "podCIDRs"), o.Get("spec", "podCIDR")).Strings() {
		if prefix, ok := listing.Prefix(text); ok {
			n.PodCIDRs = append(n.PodCIDRs, prefix)
		}
	}
	return n
}

// template reads what a pod and a workload's template have in common.
func (r *objectReader) template(o object, n *document.Node) model.Pod {
	spec := n.Get("spec")
	p := model.Pod{At: o.at, Namespace: o.namespace, Name: o.name, Labels: labelsOf(n, o.at)}
	p.Node, p.HostNetwork = spec.Get("nodeName").Text(), spec.Get("hostNetwork").Bool()
	p.PortsShown = spec.Get("containers") != nil && !spec.Cut()
	for _, container := range slices.Concat(spec.Get("containers").Items(), spec.Get("initContainers").Items()) {
		for _, port := range container.Get("ports").Items() {
			field := port.Get("containerPort")
			if number := r.port(field); number != 0 {
				own := model.ServicePort{At: field.At(), Name: port.Get("name").Text(), Proto: protoOf(port.Get("protocol").Text()), Port: number}
				if own.NodePort = r.port(port.Get("hostPort")); own.NodePort != 0 {
					own.At = port.Get("hostPort").At()
					own.HostIP, _ = listing.Addr(port.Get("hostIP").Text())
				}
				p.Ports = append(p.Ports, own)
			}
		}
	}
	for _, owner := range o.Get("metadata", "ownerReferences").Items() {
		if p.Owner == "" || owner.Get("controller").Bool() {
			p.Owner = owner.Get("name").Text()
		}
	}
	return p
}

func (r *objectReader) pod(o object) model.Pod {
	p, status := r.template(o, o.Node), o.Get("status")
	p.Addrs = latest(addrsOf(status.Get("podIP").Text()), addrsIn(status.Get("podIPs"), "ip"))
	p.NodeAddr, _ = listing.Addr(status.Get("hostIP").Text())
	if p.Status = status.Get("phase").Text(); p.Status != "" && p.Status != "Running" {
		p.Unready, p.UnreadyAt = true, status.Get("phase").At()
	}
	for _, c := range status.Get("conditions").Items() {
		if c.Get("type").Peek() == "Ready" && c.Get("type").Text() != "" && !c.Get("status").Bool() {
			p.Unready, p.UnreadyAt = true, c.Get("status").At()
		}
	}
	return p
}

func (r *objectReader) workload(o object) model.Pod {
	spec := cmp.Or(o.Get("spec", "jobTemplate", "spec"), o.Get("spec"))
	p := r.template(o, spec.Get("template"))
	p.Kind, p.Owner = o.kind, ""
	switch o.kind { // the labels that the controller adds
	case "Job":
		p.Labels.Values["job-name"] = o.name
	case "StatefulSet":
		p.Labels.Values["statefulset.kubernetes.io/pod-name"] = o.name + "-0"
	}
	if spec.Get("template") == nil { // an excerpt, or a patch
		p.Labels = labelsAsked(r.selector(spec.Get("selector")))
	}
	if replicas, ok := spec.Get("replicas").Int(); ok && replicas == 0 {
		p.Unready, p.UnreadyAt = true, spec.Get("replicas").At()
	}
	return p
}

// labelsAsked returns the labels that a workload's selector shows its pods to have.
func labelsAsked(s *model.Selector) (labels model.Labels) {
	if s == nil {
		return labels
	}
	labels.At, labels.Values = s.At, map[string]string{}
	for _, t := range s.Terms {
		if len(t.Values) == 1 && !t.Not {
			labels.Values[t.Key] = t.Values[0]
		}
	}
	return labels
}

func (r *objectReader) service(o object) model.Service {
	spec := o.Get("spec")
	s := model.Service{At: o.at, Namespace: o.namespace, Name: o.name, Type: cmp.Or(spec.Get("type").Text(), "ClusterIP"), Detailed: true}
	s.ClusterIPs = latest(addrsOf(spec.Get("clusterIP").Text()), addrsOf(spec.Get("clusterIPs").Strings()...))
	s.Headless, s.PublishUnready = spec.Get("clusterIP").Text() == "None", spec.Get("publishNotReadyAddresses").Bool()
	s.ExternalName = spec.Get("externalName").Text()
	if spec.Get("type") == nil || s.Type == "LoadBalancer" { // an excerpt may have lost its type
		s.BalancerIPs = latest(addrsOf(spec.Get("loadBalancerIP").Text()), addrsIn(o.Get("status", "loadBalancer", "ingress"), "ip"))
	}
	allocates := spec.Get("allocateLoadBalancerNodePorts")
	s.NoNodePorts = allocates.Text() != "" && !allocates.Bool()
	s.ExternalIPs = slices.Concat(s.BalancerIPs, addrsOf(spec.Get("externalIPs").Strings()...))
	s.LocalExternal, s.LocalInternal = whereLocal(spec.Get("externalTrafficPolicy")), whereLocal(spec.Get("internalTrafficPolicy"))
	s.SourceRanges, s.SourceRangesAt = r.prefixes(spec.Get("loadBalancerSourceRanges")), spec.Get("loadBalancerSourceRanges").At()
	selector := spec.Get("selector")
	if labels := selector.Get("matchLabels"); labels.Kind() == document.Map {
		r.into.Errorf(labels.At().First(), "A Service's selector is a plain list of labels: the API server refuses `matchLabels` here.")
		selector = labels
	}
	if terms := equalities(selector); len(terms) > 0 {
		s.Selector = &model.Selector{At: selector.At(), Terms: terms}
	}
	for _, n := range spec.Get("ports").Items() {
		target := cmp.Or(n.Get("targetPort"), n.Get("port"))
		p := model.ServicePort{At: target.At(), Name: n.Get("name").Text(), Proto: protoOf(n.Get("protocol").Text()),
			Target: target.Text()}
		if p.Port, p.NodePort = r.port(n.Get("port")), r.port(n.Get("nodePort")); p.Target == "" || p.Target == "0" {
			p.Target = strconv.Itoa(int(p.Port))
		}
		s.Ports = append(s.Ports, p)
	}
	return s
}

func whereLocal(policy *document.Node) model.Span {
	if policy.Text() != "Local" {
		return model.Span{}
	}
	return policy.At()
}

// mostPorts is the API's own limit for a slice.
const mostPorts = 100

// backends returns an endpoint for each port of an address.
func (r *objectReader) backends(addrs []netip.Addr, entry, ports *document.Node, state model.Endpoint) (all []model.Endpoint) {
	if len(addrs) == 0 {
		return nil
	}
	state.Pod, state.Node = entry.Get("targetRef", "name").Text(), entry.Get("nodeName").Text()
	items := latest([]*document.Node{nil}, ports.Items())
	for _, p := range items[:min(len(items), mostPorts)] {
		state.AddrPort, state.PortName = netip.AddrPortFrom(addrs[0], r.port(p.Get("port"))), p.Get("name").Text()
		all = append(all, state)
	}
	return all
}

func (r *objectReader) endpoints(o object) model.Endpoints {
	e := model.Endpoints{At: o.at, Namespace: o.namespace, Name: o.name, Detailed: true}
	for _, subset := range o.Get("subsets").Items() {
		for _, key := range []string{"addresses", "notReadyAddresses"} {
			for _, a := range subset.Get(key).Items() {
				state := model.Endpoint{Unready: key != "addresses"}
				e.Backends = append(e.Backends, r.backends(addrsOf(a.Get("ip").Text()), a, subset.Get("ports"), state)...)
			}
		}
	}
	return e
}

const serviceLabel = "kubernetes.io/service-name"

func (r *objectReader) slice(o object) model.Endpoints {
	service := cmp.Or(o.Get("metadata", "labels", serviceLabel).Text(), o.name)
	e := model.Endpoints{At: o.at, Namespace: o.namespace, Name: service, Detailed: true}
	o.Get("addressType").Text() // an export may start with it
	for _, entry := range o.Get("endpoints").Items() {
		is := entry.Get("conditions")
		state := model.Endpoint{Unready: is.Get("ready").Text() != "" && !is.Get("ready").Bool()}
		state.Draining = is.Get("serving").Bool() && is.Get("terminating").Bool()
		e.Backends = append(e.Backends, r.backends(addrsOf(entry.Get("addresses").Strings()...), entry, o.Get("ports"), state)...)
	}
	return e
}
