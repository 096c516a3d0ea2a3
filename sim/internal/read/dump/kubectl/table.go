package kubectl

import (
	"cmp"
	"net/netip"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

const columns = `NAME READY STATUS RESTARTS AGE IP NODE NOMINATED READINESS GATES LABELS ROLES VERSION INTERNAL-IP EXTERNAL-IP OS-IMAGE
KERNEL-VERSION CONTAINER-RUNTIME TYPE CLUSTER-IP CLUSTER_IP EXTERNAL_IP PORT(S) SELECTOR IP(S) ENDPOINTS ADDRESSTYPE PORTS CONTAINER(S)
IMAGE(S) HOST CREATED MESSAGE DESIRED CURRENT UP-TO-DATE AVAILABLE CONTAINERS IMAGES COMPLETIONS DURATION REASON
POD-SELECTOR VALID PRIORITY TIER AT`

// A row is a heading or an object. Its cells are told apart by their form, so that the spacing does not matter.
type row struct {
	table            kind // from the heading above
	kind             kind // zero unless the row is an object
	headed, labelled bool // the table has a heading, and that has the column LABELS
	namespace, name  string

	labels    model.Labels // a namespace's
	selector  string       // a policy's
	node      model.Node
	pod       model.Pod
	service   model.Service
	endpoints model.Endpoints
}

func grammar(w *listing.Words, above *row) (r row, ok bool) {
	asked := parseRequest(w.Command).kind()
	if first := w.Peek(); first == "NAME" || first == "NAMESPACE" || first == "POD" {
		w.Next()
		w.Only(columns)
		r.headed = true
		if r.table, r.labelled = tableOf(w.Text), listing.Among("LABELS", w.Text); asked == otherPolicies || asked == namespaces {
			r.table = asked
		}
		return r, r.table != 0 && (r.table != workloads || above != nil)
	}
	if r.table = asked; above != nil {
		r.table, r.headed, r.labelled = above.table, above.headed, above.labelled
	}
	switch r.table {
	case earlyPods:
		return r, r.readEarlyPod(w)
	case earlyServices:
		return r, r.readEarlyService(w)
	case workloads: // in `kubectl get all`, whose rows begin with their kind, or with a namespace and that
		if !strings.Contains(w.Peek(), "/") && !isName(w.Next()) {
			return r, false
		}
		return r, strings.Contains(w.Peek(), "/") && isName(w.Peek()) && w.Rest() != ""
	}
	if r.name = w.Next(); !isName(r.name) {
		return r, false
	}
	if isName(w.Peek()) && !r.endsName(w) {
		r.namespace, r.name = r.name, w.Next()
	}
	r.name = r.name[strings.IndexByte(r.name, '/')+1:]
	return r, r.readObject(w)
}

// endsName reports whether the next word is a cell, in a table whose second column can look like a name.
func (r *row) endsName(w *listing.Words) bool {
	words := strings.Fields(w.Text)
	const withNamespace = 4 // words: namespace, name, selector and age
	startsSelector := len(words) < withNamespace || listing.Among(words[2], "in notin")
	return r.table == policies && startsSelector || r.table == otherPolicies && isAge(w.Peek())
}

func tableOf(heading string) kind {
	has := func(column string) bool { return listing.Among(column, heading) }
	isOfOldNodes := func() bool { return len(strings.Fields(heading)) == 3 && has("AGE") }
	switch {
	case has("POD") && has("HOST"):
		return earlyPods
	case has("IP(S)") || has("SELECTOR") && has("LABELS") && has("IP"):
		return earlyServices
	case has("READY") && has("STATUS"):
		return pods
	case has("CLUSTER-IP") || has("CLUSTER_IP"):
		return services
	case has("POD-SELECTOR"):
		return policies
	case has("ADDRESSTYPE"):
		return endpointSlices
	case has("ENDPOINTS"):
		return endpoints
	case has("STATUS") && (has("VERSION") || has("LABELS") || isOfOldNodes()):
		return nodes
	case has("DESIRED") || has("READY") || has("COMPLETIONS"):
		return workloads
	}
	return 0
}

// isName reports whether a word can be an object's name, with or without its kind before it, and is no other cell.
func isName(word string) bool {
	if !listing.Only(word, "abcdefghijklmnopqrstuvwxyz0123456789-./") || listing.Only(word, "0123456789/") || word[0] == '-' {
		return false
	}
	return !listing.Only(word, "0123456789.") || strings.Count(word, ".") == 3
}

// readObject reads what follows the name, which shows what kind of object it is.
func (r *row) readObject(w *listing.Words) bool {
	next := w.Peek()
	ready, total, slashed := strings.Cut(next, "/")
	_, namedByAddress := listing.Addr(r.name)
	switch {
	case r.table == policies:
		return r.readPolicy(w)
	case r.table == otherPolicies:
		return r.readOtherPolicy(w)
	case listing.Among(next, "Active Terminating") && (r.table == namespaces || r.table == nodes):
		return r.readNamespace(w)
	case slashed && listing.Digits(ready) && listing.Digits(total):
		w.Next()
		r.pod.Unready = ready != total
		return r.readPod(w)
	case listing.Among(next, "ClusterIP NodePort LoadBalancer ExternalName"):
		r.service.Type = w.Next()
		return r.readService(w, w.Next())
	case r.table == services && namedByAddress && r.namespace != "": // before 1.8 there was no TYPE
		clusterIP := r.name
		r.namespace, r.name = "", r.namespace
		return r.readService(w, clusterIP)
	case r.table == services && (next == "None" || isAddresses(next)):
		return r.readService(w, w.Next())
	case listing.Among(next, "IPv4 IPv6 FQDN"):
		return r.readSlice(w)
	case isNodeStatus(next) || r.table == nodes && (strings.Contains(next, "=") || next == "<none>"):
		return r.readNode(w)
	case r.table == endpoints:
		return r.readEndpoints(w)
	}
	return false
}

// exported returns what an export holds of a row: nothing of the kinds that are not read, nor a node's labels.
func exported(r listing.Row[row]) string {
	text := r.Understood()
	switch last := strings.LastIndexByte(text, ' '); {
	case r.Value.table == workloads:
		return ""
	case r.Value.kind == nodes && strings.Contains(text[last+1:], "="):
		return text[:last]
	}
	return text
}

func readTable(l *listing.Listing[row], into *dump.Target) {
	l.Keep(into, exported)
	request := parseRequest(l.Command)
	var shown batch
	for _, line := range l.Rows {
		r := line.Value
		namespace := cmp.Or(r.namespace, request.namespace())
		r.endpoints.At, r.endpoints.Namespace, r.endpoints.Name = line.At, namespace, r.name
		switch r.kind {
		case nodes:
			if addr, ok := listing.Addr(r.name); ok && len(r.node.Addrs) == 0 {
				r.node.Addrs = []netip.Addr{addr}
			}
			r.node.At, r.node.Name = line.At, r.name
			shown.Nodes = append(shown.Nodes, r.node)
		case namespaces:
			r.labels.At = line.At
			shown.Namespaces = append(shown.Namespaces, model.Namespace{At: line.At, Name: r.name, Labels: r.labels})
		case policies:
			p := unread(networkPolicy(line.At, namespace, r.name))
			p.Subject = model.PolicyPeer{At: line.At, Pods: parseSelector(r.selector, line.At)}
			shown.Policies = append(shown.Policies, p)
		case otherPolicies:
			k, _ := otherPolicyNamed(request.resources[0])
			shown.Policies = append(shown.Policies, unread(k.policy(line.At, namespace, r.name)))
		case pods:
			r.pod.Labels.At = line.At
			r.pod.At, r.pod.Namespace, r.pod.Name = line.At, namespace, r.name
			shown.Pods = append(shown.Pods, r.pod)
		case services:
			r.service.At, r.service.Namespace, r.service.Name = line.At, namespace, r.name
			if r.service.Selector != nil {
				r.service.Selector = parseSelector(r.service.Selector.String(), line.At)
			}
			shown.Services = append(shown.Services, r.service)
		case endpoints:
			shown.Endpoints = append(shown.Endpoints, r.endpoints)
		case endpointSlices:
			shown.slices = append(shown.slices, r.endpoints)
		case earlyServices: // further addresses and ports of the service above
			if last := len(shown.Services) - 1; last >= 0 {
				s := &shown.Services[last]
				s.ExternalIPs, s.Ports = append(s.ExternalIPs, r.service.ClusterIPs...), append(s.Ports, r.service.Ports...)
			}
		}
	}
	if request.listsAllPods() && !l.Partial {
		shown.listedPods(request)
	}
	shown.addTo(&into.World.Cluster)
}
