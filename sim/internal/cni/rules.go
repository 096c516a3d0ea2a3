package cni

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// Rule says, as a clause, what a well-known rule means: "service kube-system/kube-dns:dns has no endpoints". It is empty for any other.
// With a nil rule it speaks of the chain's policy.
func (g *Glossary) Rule(h *model.Host, t *model.Table, c *model.Chain, r *model.Rule) string {
	owner := g.ownerName(h, t, c, r)
	if r == nil {
		return policyMeaning(owner, c)
	}
	gist := GistOf(r)
	switch owner {
	case KubeProxy:
		return kubeRule(c, r, gist)
	case Calico:
		return calicoRule(t, c, r, gist)
	case Firewalld:
		return firewalldRule(c, r, gist)
	case UFW:
		return ufwRule(c, r, gist)
	case Docker:
		return dockerRule(c, r, gist)
	case Libvirt:
		return libvirtRule(c, r, gist)
	case Tailscale:
		if gist.Stops() && c.Name == "ts-forward" {
			return "Tailscale does not forward packets with its own addresses into its tunnel"
		}
		if gist.Stops() {
			return "Tailscale drops packets from its range, 100.64.0.0/10, that did not come through its tunnel"
		}
	case Istio:
		if gist.NAT != nil {
			return "Istio hands the connection to the pod's sidecar"
		}
	case Fail2ban:
		if gist.Stops() {
			return "fail2ban has banned the sender"
		}
	case Portmap, Podman:
		if to, ok := gist.Target(); ok {
			return fmt.Sprintf("host port %d is published from %s", gist.Port, to)
		}
	}
	if owner == Tailscale && gist.NAT != nil {
		return "Tailscale masquerades what it routes out of its tunnel"
	}
	if owner != "" && gist.NAT != nil && gist.NAT.Kind == model.Masquerade {
		return fmt.Sprintf("%s masquerades what enters or leaves its network", owner)
	}
	return ""
}

func policyMeaning(owner ToolName, c *model.Chain) string {
	if c.Base == nil || c.Base.Policy != model.Drop {
		return ""
	}
	switch owner {
	case UFW:
		return "ufw denies by default whatever " + ufwDirection(c.Name) + " traffic no rule allows"
	case Docker:
		return "Docker sets the forwarding policy to drop when it turns forwarding on"
	}
	return ""
}

func kubeRule(c *model.Chain, r *model.Rule, gist Gist) string {
	name, port, named := commentedService(r.Comment)
	service := withPort(name, port)
	to, translates := gist.Target()
	switch {
	case named && strings.HasSuffix(r.Comment, "has no local endpoints"):
		return fmt.Sprintf("service %s keeps external traffic on the node, and has no endpoint on this one", service)
	case named && strings.HasSuffix(r.Comment, noEndpoints):
		return fmt.Sprintf("service %s %s", service, noEndpoints)
	case c.Name == "reject-chain":
		return "the service " + noEndpoints
	case gist.Stops():
		return kubeStop(c, r)
	case translates && isPortal(c.Name):
		return fmt.Sprintf("kube-proxy takes service %s on its own port %d", service, to.Port())
	case translates:
		if service = serviceOfChain(c); service == "" {
			return fmt.Sprintf("kube-proxy sends the connection to endpoint %s", to)
		}
		return fmt.Sprintf("kube-proxy sends service %s to endpoint %s", service, to)
	case gist.NAT != nil:
		return "kube-proxy masquerades service traffic, so that the answer returns by this node"
	case !named || gist.Verdict.Chain == "KUBE-MARK-MASQ":
		return ""
	case c.Name == "KUBE-NODEPORTS":
		return fmt.Sprintf("%d is the node port of service %s", gist.Port, service)
	case c.Name == "KUBE-SERVICES" && gist.Dst.IsValid():
		return fmt.Sprintf("%s is an address of service %s", gist.Dst, service)
	}
	return ""
}

func kubeStop(c *model.Chain, r *model.Rule) string {
	switch {
	case strings.Contains(strings.ToUpper(r.Text), "INVALID") && c.Name != "cluster-ips-check":
		return "kube-proxy drops packets that connection tracking finds invalid"
	case strings.Contains(r.Text, "127.0.0.0/8"):
		return "the kubelet keeps other machines away from this node's loopback addresses"
	case c.Name == "KUBE-FIREWALL":
		return "Kubernetes marked the packet for dropping: the service has no endpoint on this node, or does not allow the source"
	case c.Name == "KUBE-PROXY-FIREWALL" || c.Name == "KUBE-SOURCE-RANGES-FIREWALL" || strings.HasPrefix(c.Name, "firewall-"):
		return "the source is not among the service's loadBalancerSourceRanges"
	case c.Name == "KUBE-IPVS-FILTER" || c.Name == "cluster-ips-check" && GistOf(r).Rejects:
		return "the address is a service's, but the service has no such port"
	case c.Name == "cluster-ips-check":
		return "no service has this cluster IP"
	}
	return ""
}

func calicoRule(t *model.Table, c *model.Chain, r *model.Rule, gist Gist) string {
	if gist.NAT != nil && c.Name == "cali-nat-outgoing" {
		return "Calico masquerades what leaves its pools"
	}
	if !gist.Stops() {
		return ""
	}
	switch {
	case isCalicoPolicy(c.Name):
		return calicoPolicy(c) + " denies this traffic"
	case strings.Contains(r.Text, "no policies passed"), strings.Contains(r.Text, "End of tier"):
		return unmatchedPolicies(t, c)
	case strings.Contains(r.Text, "no profiles matched"):
		return "no Calico profile allows this traffic"
	case strings.Contains(r.Text, "Unknown interface"):
		return "Calico knows no pod on this interface"
	case strings.Contains(r.Text, "from non-"):
		return "Calico takes tunnel packets only from the nodes that it knows"
	case strings.Contains(r.Text, "encapped packets originating in"):
		return "Calico does not let pods send tunnel packets"
	case strings.Contains(r.Text, "DefaultEndpointToHostAction"):
		return "Calico is set to keep pods away from their own node"
	case strings.Contains(r.Text, "rpfilter"):
		return "Calico drops a pod's packets that have another's source address"
	case strings.Contains(r.Text, "INVALID"):
		return "Calico drops packets that connection tracking finds invalid"
	}
	return ""
}

// unmatchedPolicies says why an endpoint's chain drops what none of its policies took, and names them if Felix did.
func unmatchedPolicies(t *model.Table, c *model.Chain) string {
	var names []string
	for i := range c.Rules {
		if policy := t.Chain(GistOf(&c.Rules[i]).Verdict.Chain); policy != nil && isCalicoPolicy(policy.Name) {
			names = append(names, calicoPolicyName(policy))
		}
	}
	if len(names) == 0 || slices.Contains(names, "") {
		return "no network policy that applies there allows this traffic"
	}
	return "no network policy that applies there (" + strings.Join(names, ", ") + ") allows this traffic"
}

func firewalldRule(c *model.Chain, r *model.Rule, gist Gist) string {
	does := "drops"
	if gist.Rejects {
		does = "rejects"
	}
	_, inZone := ZoneOf(c.Name)
	switch text := strings.ToLower(r.Text); {
	case inZone && gist.Stops() && len(r.Clauses) == 1:
		return fmt.Sprintf("%s %s whatever it does not allow", firewalldChain(c.Name), does)
	case inZone && gist.Stops():
		return fmt.Sprintf("a rule of %s %s this traffic", firewalldChain(c.Name), does)
	case inZone && gist.NAT != nil && gist.NAT.Kind == model.Masquerade:
		return firewalldChain(c.Name) + " masquerades what leaves by it"
	case inZone && gist.NAT != nil:
		return firewalldChain(c.Name) + " forwards this port"
	case !gist.Stops():
		return ""
	case len(r.Clauses) == 1:
		return fmt.Sprintf("firewalld %s whatever no zone allows", does)
	case strings.Contains(text, "invalid"):
		return "firewalld drops packets that connection tracking finds invalid"
	case strings.Contains(text, "fib ") || strings.Contains(text, "rpfilter"):
		return "firewalld's reverse path filter finds no route back by this interface"
	}
	return ""
}

func ufwRule(c *model.Chain, r *model.Rule, gist Gist) string {
	_, part, _ := strings.Cut(c.Name, "-")
	switch {
	case !gist.Stops():
		return ""
	case strings.Contains(r.Text, "INVALID"):
		return "ufw drops packets that connection tracking finds invalid"
	case part == "user-limit":
		return "ufw's rate limit was exceeded"
	case part == "not-local":
		return "ufw drops what is not addressed to this host"
	case strings.HasPrefix(part, "user-"):
		return "a ufw rule denies this " + ufwDirection(c.Name) + " traffic"
	case hasAnyPrefix(part, "reject-", "skip-to-policy-"):
		return "ufw denies by default whatever " + ufwDirection(c.Name) + " traffic no rule allows"
	}
	return ""
}

func ufwDirection(chain string) string {
	switch chain = strings.ToLower(chain); {
	case strings.HasSuffix(chain, "forward"):
		return "routed"
	case strings.HasSuffix(chain, "output"):
		return "outgoing"
	}
	return "incoming"
}

func dockerRule(c *model.Chain, r *model.Rule, gist Gist) string {
	if to, ok := gist.Target(); ok {
		return fmt.Sprintf("Docker publishes container %s on port %d", to, gist.Port)
	}
	switch {
	case gist.NAT != nil:
		return "Docker masquerades what leaves a container's network"
	case !gist.Stops():
		return ""
	case c.Name == "DOCKER-INTERNAL" || c.Name == "DOCKER-ISOLATION-STAGE-1" || strings.Contains(r.Comment, "INTERNAL"):
		return "the Docker network is internal, so nothing enters or leaves it"
	case strings.HasPrefix(c.Name, "DOCKER-ISOLATION"):
		return "Docker keeps its networks apart"
	case c.Name == "DOCKER" || strings.Contains(r.Comment, "UNPUBLISHED"):
		return "Docker lets in only a container's published ports"
	case strings.Contains(r.Comment, "ICC") || c.Name == "DOCKER-FORWARD":
		return "the Docker network forbids traffic between its containers"
	case strings.Contains(r.Comment, "DIRECT ACCESS"):
		return "Docker lets other machines reach a container only by a published port"
	}
	return ""
}

func libvirtRule(c *model.Chain, r *model.Rule, gist Gist) string {
	switch {
	case !gist.Stops():
		return ""
	case c.Name == "LIBVIRT_FWI" || c.Name == "guest_input" || strings.Contains(r.Text, "-o "):
		return "libvirt lets nothing but answers into a guest network that is behind NAT or isolated"
	}
	return "libvirt lets out of a guest network only its own addresses, and nothing if it is isolated"
}
