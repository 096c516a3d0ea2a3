package model

import "net/netip"

// Cluster is what kubectl showed.
type Cluster struct {
	Nodes     []Node
	Pods      []Pod
	Services  []Service
	Endpoints []Endpoints
}

// A Node is a Kubernetes node.
type Node struct {
	At       Span
	Name     string
	Addrs    []netip.Addr // internal ones first
	PodCIDRs []netip.Prefix
	OSImage  string
}

// A Pod is a Kubernetes pod. Namespace is empty if the listing does not say.
type Pod struct {
	At              Span
	Namespace, Name string
	Addrs           []netip.Addr
	Node            string // a name, or an address in old listings
	Labels          map[string]string
	Ports           []ServicePort // its containers'; Port and Name only
	Status          string
	Unready         bool
}

// A Service is a Kubernetes service.
type Service struct {
	At              Span
	Namespace, Name string
	Type            string
	ClusterIPs      []netip.Addr
	ExternalIPs     []netip.Addr
	Ports           []ServicePort
	Selector        map[string]string
	LocalTraffic    bool // externalTrafficPolicy: Local
}

// A ServicePort is one port of a Service.
type ServicePort struct {
	Name           string
	Proto          Proto
	Port, NodePort uint16
	Target         string // a number or a name; empty if not shown
}

// Endpoints are the ready back ends of the service of the same name.
type Endpoints struct {
	At              Span
	Namespace, Name string
	Addrs           []netip.AddrPort
	More            int // the table's "+ 3 more..."
}
