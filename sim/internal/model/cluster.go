package model

import (
	"net/netip"
	"slices"
)

// Cluster is what kubectl or a manifest showed. An object's Namespace is empty if neither says.
type Cluster struct {
	Nodes      []Node
	Namespaces []Namespace
	Pods       []Pod
	Workloads  []Pod // the pod that each one's template makes
	Services   []Service
	Endpoints  []Endpoints
	Policies   []NetworkPolicy
	Sockets    []PodSockets
	Ingresses  []ProxyRoute
	// Reserved are ports of nodes that another state of the cluster asks for, so that no service and no program has them.
	Reserved []uint16
	// Policed says that another state has policies, so that an address is taken for a pod's in both or in neither.
	Policed bool
	// PodsListed has the namespaces whose pods were all listed, or AllNamespaces.
	PodsListed []string
}

// A ProxyRoute is an object that a proxy routes by, such as an Ingress. None is simulated.
type ProxyRoute struct{ Kind, Namespace, Name string }

// PodSockets is what `ss` or `netstat` printed in a pod, which goes by its own name or its workload's.
type PodSockets struct {
	Pod      string
	Shown    Shown
	Sockets  []Socket
	Searched []ExpectedPort // as a Host's
}

// ListsAllPods reports whether the paste shows every pod of a namespace. The empty one stands for the current one.
func (c *Cluster) ListsAllPods(namespace string) bool {
	return slices.ContainsFunc(c.PodsListed, func(listed string) bool {
		return listed == AllNamespaces || listed == namespace || listed == "" || namespace == ""
	})
}

// AllNamespaces stands for every namespace of a cluster, and as a pod's for any one of them.
const AllNamespaces = "*"

// NamespaceLabel is the label in which Kubernetes gives every namespace its own name.
const NamespaceLabel = "kubernetes.io/metadata.name"

// A Node is a Kubernetes node.
type Node struct {
	At       Span
	Name     string
	Addrs    []netip.Addr // internal ones first
	PodCIDRs []netip.Prefix
	OSImage  string
	Version  string // the kubelet's, which names some distributions
}

// A Namespace is a Kubernetes namespace.
type Namespace struct {
	At     Span
	Name   string
	Labels Labels
}

// A Pod is a Kubernetes pod.
type Pod struct {
	At              Span
	Namespace, Name string
	Kind            string // of the workload whose template it is, such as "Deployment"
	Owner           string // the name of its controller
	Addrs           []netip.Addr
	Node            string // a name, or an address in old listings
	NodeAddr        netip.Addr
	HostNetwork     bool
	Labels          Labels
	Ports           []ServicePort // its containers'
	PortsShown      bool
	Status          string // empty in a manifest
	Unready         bool
	UnreadyAt       Span
}

// FullName returns namespace/name, or the name alone if nothing shows the namespace.
func (p *Pod) FullName() string {
	if p.Namespace == "" || p.Namespace == AllNamespaces {
		return p.Name
	}
	return p.Namespace + "/" + p.Name
}

// Ready reports whether services send connections to the pod.
func (p *Pod) Ready() bool { return !p.Unready && (p.Status == "" || p.Status == "Running") }

// HoldsAddress reports whether the pod still has the address listed. One that has ended is listed with the address it gave back.
func (p *Pod) HoldsAddress() bool {
	switch p.Status {
	case "Completed", "Succeeded", "Failed", "Error", "Evicted", "OOMKilled",
		"Terminating", "Unknown", "ContainerStatusUnknown", "Shutdown", "NodeLost":
		return false
	}
	return true
}

// The range from which Kubernetes picks node ports, unless the API server is told otherwise.
const (
	FirstNodePort = 30000
	LastNodePort  = 32767
)

// A Service is a Kubernetes service.
type Service struct {
	At              Span
	Namespace, Name string
	Type            string
	Detailed        bool // the whole object was shown, and not a table's row
	Headless        bool
	ExternalName    string
	ClusterIPs      []netip.Addr
	ExternalIPs     []netip.Addr
	BalancerIPs     []netip.Addr // those of ExternalIPs that are a load balancer's
	Ports           []ServicePort
	Selector        *Selector // nil if it has none, or none was shown
	PublishUnready  bool
	// LocalExternal and LocalInternal are set where externalTrafficPolicy and internalTrafficPolicy say Local.
	LocalExternal, LocalInternal Span
	SourceRanges                 []netip.Prefix
	SourceRangesAt               Span
	NoNodePorts                  bool // it is a load balancer that is given none but those that it asks for
	// NodePortAddr is made up: a call to it on one of the service's ports stands for one to the node port for that.
	NodePortAddr netip.Addr
}

// PicksNodePort reports whether Kubernetes gives one of the service's ports a node port whose number is not shown.
func (s *Service) PicksNodePort(p ServicePort) bool {
	return p.NodePort == 0 && !s.Headless && (s.Type == "NodePort" || s.Type == "LoadBalancer" && !s.NoNodePorts)
}

// A ServicePort is one port of a Service, or of a container.
type ServicePort struct {
	At             Span // of its target, if that is shown
	Name           string
	Proto          Proto
	Port, NodePort uint16 // a container's NodePort is its hostPort
	HostIP         netip.Addr
	Target         string // a number or a name; empty if not shown
}

// Endpoints are the back ends of the service of the same name.
type Endpoints struct {
	At              Span
	Namespace, Name string
	Backends        []Endpoint
	More            int  // the table's "+ 3 more..."
	Detailed        bool // the names of the ports are shown
	AnyReadiness    bool // the table of slices lists unready addresses like the others
}

// An Endpoint is one port of one back end.
type Endpoint struct {
	netip.AddrPort
	PortName  string
	Pod, Node string
	Unready   bool
	Draining  bool // unready only because it is terminating
}
