package kubeproxy

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

// serviceChains lists the chains that kube-proxy makes for a service's port, by the start of their names in iptables and in nftables.
var serviceChains = [...]struct{ iptables, nft, phrase string }{
	{"KUBE-SVC-", "service-", "service %s"},
	{"KUBE-EXT-", "external-", "the way in from outside to service %s"},
	{"KUBE-XLB-", "external-", "the way in from outside to service %s"},
	{"KUBE-SVL-", "local-", "this node's share of service %s"},
	{"KUBE-FW-", "firewall-", "the load balancer of service %s"},
}

func chainPhrase(p tool.Place) string {
	g, t, c := p.Glossary, p.Table, p.Chain
	service := serviceOfChain(c)
	if tool.HasPrefix(c.Name, "KUBE-SEP-", "endpoint-") {
		backends := backendsOf(t, c.Name)
		if len(backends) == 0 {
			return ""
		}
		if service == "" && !isHuge(g) {
			if s := catalogOf(g).byBackend()[backends[0].Addr()]; s != nil {
				service = s.Title()
			}
		}
		if service, _, _ = strings.Cut(service, ":"); service == "" {
			return fmt.Sprintf("endpoint %s", backends[0])
		}
		return fmt.Sprintf("endpoint %s of %s", backends[0], service)
	}
	for _, kind := range serviceChains {
		if !tool.HasPrefix(c.Name, kind.iptables, kind.nft) {
			continue
		}
		if service == "" && !isHuge(g) {
			service = catalogOf(g).chainTitle(c.Name)
		}
		if service != "" {
			return fmt.Sprintf(kind.phrase, service)
		}
	}
	return ""
}

// serviceOfChain returns namespace/name:port from the chain's name in nftables, or from its rules' comments.
func serviceOfChain(c *model.Chain) string {
	if name, port, ok := nftServiceName(c.Name); ok {
		return withPort(name, port)
	}
	for i := range c.Rules {
		if name, port, ok := commentedService(c.Rules[i].Comment); ok {
			return withPort(name, port)
		}
	}
	return ""
}

// nftServiceName reads "service-FKIP43JP-default/api/tcp/http" and "endpoint-FUID5WXD-default/api/tcp/http__10.200.0.12/8080".
func nftServiceName(chain string) (name, port string, ok bool) {
	if !strings.Contains(chain, "/") {
		return "", "", false
	}
	chain, _, _ = strings.Cut(chain, "__")
	words := strings.SplitN(chain, "-", 3)
	parts := strings.Split(words[len(words)-1], "/")
	if len(words) < 3 || len(parts) != 4 {
		return "", "", false
	}
	return parts[0] + "/" + parts[1], parts[3], true
}

// commentedService finds the word "namespace/name:port" in one of kube-proxy's comments.
func commentedService(comment string) (name, port string, ok bool) {
	slash := strings.IndexByte(comment, '/')
	if slash <= 0 {
		return "", "", false
	}
	word, _, _ := strings.Cut(comment[strings.LastIndexByte(comment[:slash], ' ')+1:], " ")
	name, port, _ = strings.Cut(word, ":")
	return name, port, true
}

func withPort(service, port string) string {
	if port == "" {
		return service
	}
	return service + ":" + port
}

func meaning(p tool.Place) string {
	c, r, sum := p.Chain, p.Rule, p.Summary
	name, port, named := commentedService(r.Comment)
	service := withPort(name, port)
	to, translates := sum.Target()
	switch {
	case named && strings.HasSuffix(r.Comment, noLocalEndpoints):
		traffic := "external traffic"
		if s, _ := stoppedBy(p.Glossary, r); s != nil && s.Listed != nil && slices.Contains(s.Addrs, sum.Dst) {
			traffic = "the cluster's own traffic (internalTrafficPolicy: Local)"
		}
		return fmt.Sprintf("service %s keeps %s on the node, and has no endpoint on this one", service, traffic)
	case named && strings.HasSuffix(r.Comment, noEndpoints):
		if _, port := stoppedBy(p.Glossary, r); port != nil {
			return fmt.Sprintf("service %s %s%s", service, noEndpoints, port.Empty.Because())
		}
		return fmt.Sprintf("service %s %s", service, noEndpoints)
	case named && strings.HasSuffix(r.Comment, outsideRanges):
		return fmt.Sprintf("the sender is not among the loadBalancerSourceRanges of service %s", service)
	case c.Name == "reject-chain":
		return "the service " + noEndpoints
	case sum.Stops():
		return whyStopped(c, r)
	case sum.Verdict.Chain == "KUBE-MARK-MASQ":
		return ""
	case c.Name == "KUBE-MARK-MASQ":
		return "kube-proxy marks it for masquerading"
	case translates && isPortal(c.Name) && named:
		return fmt.Sprintf("kube-proxy takes service %s on its own port %d", service, to.Port())
	case translates:
		if service = serviceOfChain(c); service == "" {
			return fmt.Sprintf("kube-proxy sends the connection to endpoint %s", to)
		}
		return fmt.Sprintf("kube-proxy sends service %s to endpoint %s", service, to)
	case sum.NAT != nil && sum.NAT.Kind == model.Masquerade:
		return "kube-proxy masquerades service traffic, so that the answer returns by this node"
	case !named:
		return ""
	case c.Name == pickedChain:
		return "it calls the node port of service " + service
	case c.Name == "KUBE-NODEPORTS" && sum.Port != 0:
		return fmt.Sprintf("%d is the node port of service %s", sum.Port, service)
	case c.Name == "KUBE-SERVICES" && sum.Dst.IsValid():
		return fmt.Sprintf("%s is an address of service %s", sum.Dst, service)
	}
	return ""
}

func whyStopped(c *model.Chain, r *model.Rule) string {
	switch {
	case strings.Contains(strings.ToUpper(r.Text), "INVALID") && c.Name != "cluster-ips-check":
		return "kube-proxy drops packets that connection tracking finds invalid"
	case strings.Contains(r.Text, "127.0.0.0/8"):
		return "the kubelet keeps other machines away from this node's loopback addresses"
	case c.Name == "KUBE-FIREWALL":
		return "Kubernetes marked the packet for dropping: the service has no endpoint on this node, or does not allow the source"
	case c.Name == "KUBE-PROXY-FIREWALL" || c.Name == "KUBE-SOURCE-RANGES-FIREWALL" || strings.HasPrefix(c.Name, "firewall-"):
		return "the source is not among the service's loadBalancerSourceRanges"
	case c.Name == "KUBE-IPVS-FILTER" || c.Name == "cluster-ips-check" && summary.Of(r).Rejects:
		return "the address is a service's, but the service has no such port"
	case c.Name == "cluster-ips-check":
		return "no service has this cluster IP"
	case strings.HasSuffix(c.Name, "-endpoints-check"):
		return "the service keeps such traffic on the node, and has no endpoint on this one"
	}
	return ""
}

func portal(a tool.Arrival) (tool.Proxy, bool) {
	for _, chain := range [...]string{"KUBE-PORTALS-HOST", "KUBE-PORTALS-CONTAINER", "KUBE-NODEPORT-HOST", "KUBE-NODEPORT-CONTAINER"} {
		r, _ := a.Translation(chain, func(from summary.Rule, to netip.AddrPort) bool {
			return to.Port() == a.Delivered.Port() && (from.Port == a.Original.Port() || a.Original == a.Delivered)
		})
		if r != nil {
			service, _, _ := commentedService(r.Comment)
			backends, guess := catalogOf(a.Glossary).byName[service].backends(a.Proto, summary.Of(r).Port)
			return tool.Proxy{Name: Name, Backends: backends, ToPods: true, Guess: model.Guess{Text: guess}}, true
		}
	}
	return tool.Proxy{}, false
}

// leftover knows that the userspace mode leaves the rules of its earlier runs behind.
func leftover(c *model.Chain) string {
	if strings.HasPrefix(c.Name, "KUBE-PORTALS-") {
		return "An earlier run of kube-proxy has left its portal behind."
	}
	return ""
}
