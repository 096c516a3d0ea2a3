package kubectl

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

func isNodeStatus(word string) bool {
	first, _, _ := strings.Cut(word, ",")
	return listing.Among(first, "Ready NotReady Unknown")
}

func isAge(word string) bool {
	if listing.Only(word, "0123456789smhdy") {
		return listing.Digits(word[:1]) && !listing.Digits(word[len(word)-1:])
	}
	return word == "<invalid>" || word == "<unknown>"
}

func readAge(w *listing.Words) {
	if !isAge(w.Next()) {
		w.Want("an age")
	}
}

func isAddresses(word string) bool { return len(parseAddresses(word)) > 0 }

// parseAddresses returns the addresses in a list with commas, which may have names too.
func parseAddresses(list string) (addrs []netip.Addr) {
	for entry := range strings.SplitSeq(list, ",") {
		if addr, ok := listing.Addr(entry); ok {
			addrs = append(addrs, addr)
		}
	}
	return addrs
}

// parseLabels reads a=b,c=d.
func parseLabels(list string) map[string]string {
	if !strings.Contains(list, "=") {
		return nil
	}
	labels := map[string]string{}
	for entry := range strings.SplitSeq(list, ",") {
		key, value, _ := strings.Cut(entry, "=")
		labels[key] = value
	}
	return labels
}

// selectorCell returns nil for <none>.
func selectorCell(word string) *model.Selector {
	if word == "<none>" {
		return nil
	}
	return parseSelector(word, model.Span{})
}

// ownLabels reads the last columns of a pod or a namespace. Under a heading that has no LABELS, a word like one is someone's remark.
func (r *row) ownLabels(w *listing.Words) model.Labels {
	values := readLastColumns(w, r.labelled || !r.headed)
	return model.Labels{Values: values, Whole: r.labelled || values != nil}
}

func skipLabels(w *listing.Words) { readLastColumns(w, true) }

// readLastColumns reads those of which at most one has labels.
func readLastColumns(w *listing.Words, mayHaveLabels bool) (labels map[string]string) {
	for w.More() {
		if word := w.Next(); mayHaveLabels && labels == nil && strings.Contains(word, "=") {
			if labels = parseLabels(word); strings.LastIndex(word, ",") > strings.LastIndex(word, "=") {
				w.GoesOn()
			}
		} else if word != "<none>" && !listing.Only(word, "0123456789/") {
			w.Stray()
		}
	}
	return labels
}

func (r *row) readPod(w *listing.Words) bool {
	p := &r.pod
	if p.Status = w.Next(); p.Status == "" || p.Status[0] < 'A' || p.Status[0] > 'Z' || !listing.Digits(w.Next()) {
		w.Want("a pod's status and restarts")
		return r.table == pods
	}
	if strings.HasPrefix(w.Peek(), "(") { // "(5m ago)"
		if w.Next(); !w.Take("ago)") {
			w.Lacks("the time of the last restart")
		}
	}
	readAge(w)
	if next := w.Peek(); next == "<none>" || isAddresses(next) {
		p.Addrs = parseAddresses(w.Next())
	}
	if isName(w.Peek()) {
		p.Node = w.Next()
	}
	r.kind, p.Labels = pods, r.ownLabels(w)
	return true
}

func (r *row) readNode(w *listing.Words) bool {
	if !isNodeStatus(w.Peek()) { // LABELS came first before 1.2
		w.Next()
	}
	if !isNodeStatus(w.Next()) {
		return false
	}
	if !isAge(w.Peek()) && w.Peek() != "" { // ROLES
		w.Next()
	}
	if w.Peek() != "" || r.table != nodes {
		readAge(w)
	}
	versioned := strings.HasPrefix(w.Peek(), "v1.")
	if versioned {
		r.node.Version = w.Next()
	}
	wide := false
	for ; w.Peek() == "<none>" || isAddresses(w.Peek()); wide = true {
		r.node.Addrs = append(r.node.Addrs, parseAddresses(w.Next())...)
	}
	if wide {
		r.readSystem(w)
	}
	r.kind = nodes
	skipLabels(w)
	return r.namespace == "" && (versioned || r.table == nodes)
}

// readSystem reads OS-IMAGE, which has spaces in it, then KERNEL-VERSION and CONTAINER-RUNTIME.
func (r *row) readSystem(w *listing.Words) {
	var words []string
	for w.More() && !strings.Contains(w.Peek(), "://") && !strings.Contains(w.Peek(), "=") {
		// A table that was cut at the right has no runtime to end this, and the next row must not pass for its rest.
		if word := w.Next(); len(words) > 0 && isAge(words[len(words)-1]) && strings.HasPrefix(word, "v1.") {
			w.Want("an operating system")
		} else {
			words = append(words, word)
		}
	}
	if len(words) > 1 {
		r.node.OSImage = strings.Join(words[:len(words)-1], " ")
	}
	if _, version, ok := strings.Cut(w.Peek(), "://"); ok {
		if w.Next(); strings.ToLower(version) != version && version != "Unknown" || version == "" {
			w.Want("a runtime and its version")
		}
	} else {
		w.Stray() // the line may go on below
	}
}

func (r *row) readService(w *listing.Words, clusterIP string) bool {
	s := &r.service
	if s.ClusterIPs = parseAddresses(clusterIP); s.ClusterIPs == nil && !listing.Among(clusterIP, "None <none>") {
		w.Want("a cluster IP")
		return r.table == services
	}
	if _, isPorts := parsePorts(w.Peek()); !isPorts || w.Peek() == "<none>" {
		external := w.Next()
		switch s.ExternalIPs = parseAddresses(external); s.Type {
		case "LoadBalancer":
			s.BalancerIPs = s.ExternalIPs
		case "ExternalName":
			s.ExternalName = external
		}
		if s.Type == "" && external == "<nodes>" {
			s.Type = "NodePort"
		}
	}
	s.Ports = listing.Read(w, "a list of ports", parsePorts)
	if next := w.Peek(); next == "<none>" || strings.Contains(next, "=") { // SELECTOR came before AGE in 1.1
		s.Selector = selectorCell(w.Next())
	}
	readAge(w)
	if next := w.Peek(); next == "<none>" || strings.Contains(next, "=") {
		s.Selector = selectorCell(w.Next())
	}
	s.Headless, s.NoNodePorts = clusterIP == "None", showsNoNodePort(s)
	r.kind, s.Type = services, cmp.Or(s.Type, "ClusterIP")
	skipLabels(w)
	return true
}

// parsePorts reads 80:30086/TCP,53/UDP.
func parsePorts(list string) (ports []model.ServicePort, ok bool) {
	if list == "<none>" {
		return nil, true
	}
	for entry := range strings.SplitSeq(list, ",") {
		numbers, protocol, _ := strings.Cut(entry, "/")
		first, second, _ := strings.Cut(numbers, ":")
		port, isPort := listing.Uint(first, 16)
		nodePort, isNodePort := listing.Uint(cmp.Or(second, "0"), 16)
		if !isPort || !isNodePort || !listing.Among(protocol, "TCP UDP SCTP") {
			return nil, false
		}
		ports = append(ports, model.ServicePort{Proto: protoOf(protocol), Port: uint16(port), NodePort: uint16(nodePort)})
	}
	return ports, true
}

func (r *row) readEndpoints(w *listing.Words) bool {
	if !w.Take("<none>") && !isAge(w.Peek()) {
		for entry := range strings.SplitSeq(w.Next(), ",") {
			addr, ok := listing.AddrPort(entry)
			if bare, isAddr := listing.Addr(entry); isAddr {
				addr, ok = netip.AddrPortFrom(bare, 0), true
			}
			if !ok {
				w.Want("a list of endpoints")
				return len(r.endpoints.Backends) > 0 || strings.Count(entry, ".") == 3
			}
			r.endpoints.Backends = append(r.endpoints.Backends, model.Endpoint{AddrPort: addr})
		}
	}
	r.kind, r.endpoints.More = endpoints, readMore(w)
	if w.Peek() != "" {
		readAge(w)
	}
	skipLabels(w)
	return true
}

// readMore reads "+ 3 more...", if that comes next.
func readMore(w *listing.Words) int {
	if !w.Take("+") {
		return 0
	}
	n := w.Uint(31)
	if w.Next() != "more..." {
		w.Want(`"more..."`)
	}
	return int(n)
}

func (r *row) readSlice(w *listing.Words) bool {
	w.Next()
	ports := strings.Split(w.Next(), ",")
	morePorts := readMore(w)
	addrs := parseAddresses(w.Next())
	more := readMore(w)
	if !listing.Only(ports[0], "0123456789*") && ports[0] != "<unset>" || len(ports) > 3 {
		return false
	}
	for _, text := range ports {
		port, _ := listing.Uint(text, 16)
		for _, addr := range addrs {
			r.endpoints.Backends = append(r.endpoints.Backends, model.Endpoint{AddrPort: netip.AddrPortFrom(addr, uint16(port))})
		}
	}
	r.endpoints.AnyReadiness = true
	r.kind, r.endpoints.More = endpointSlices, (len(ports)+morePorts)*(len(addrs)+more)-len(r.endpoints.Backends)
	if i := strings.LastIndexByte(r.name, '-'); i > 0 && len(r.name)-i == len("-abcde") {
		r.name = r.name[:i]
	}
	readAge(w)
	skipLabels(w)
	return true
}

func (r *row) readNamespace(w *listing.Words) bool {
	w.Next()
	readAge(w)
	r.kind, r.labels = namespaces, r.ownLabels(w)
	return r.namespace == ""
}

// readPolicy reads a row under "NAME POD-SELECTOR AGE". A selector may have spaces in it.
func (r *row) readPolicy(w *listing.Words) bool {
	var selector []string
	for w.Peek() != "" && !isAge(w.Peek()) && len(selector) < mostSelectorWords {
		selector = append(selector, w.Next())
	}
	if len(selector) == 0 || !isAge(w.Next()) {
		return false
	}
	r.kind, r.selector = policies, strings.Join(selector, " ")
	skipLabels(w)
	return true
}

const mostSelectorWords = 9

// readOtherPolicy reads a row of another kind of policy, whose columns say nothing that a trace could use.
func (r *row) readOtherPolicy(w *listing.Words) bool {
	r.kind = otherPolicies
	return slices.ContainsFunc(strings.Fields(w.Rest()), func(word string) bool { return isAge(word) || strings.HasSuffix(word, "Z") })
}
