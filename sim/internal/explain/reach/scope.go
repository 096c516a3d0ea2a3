package reach

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
)

func fieldError(field, format string, args ...any) *api.Error {
	return &api.Error{Field: field, Message: fmt.Sprintf(format, args...)}
}

func (q *inquiry) namesBothEnds() bool { return q.scope.From != "" && q.scope.To != "" }

func (q *inquiry) namesNoEnd() bool { return q.scope.From == "" && q.scope.To == "" }

// SplitSet returns the words of a list. The labels that name a pod have commas of their own.
func SplitSet(text string) (words []string) {
	for word := range strings.SplitSeq(text, ",") {
		word = strings.TrimSpace(word)
		isLabel := strings.Contains(word, "=") && !strings.HasPrefix(word, "pod/")
		if last := len(words) - 1; last >= 0 && isLabel && strings.Contains(words[last], "=") {
			words[last] += "," + word
		} else {
			words = append(words, word)
		}
	}
	return words
}

// parseSet reads a list of addresses, prefixes, ranges and names. A host that is named like an address is that host.
func (n *Network) parseSet(field, text string) (addrs addresses, names []string, err error) {
	addrs = addresses{}
	for _, word := range SplitSet(text) {
		h := n.host(word)
		switch _, isAddress := n.Address(word); {
		case h != nil && (!isAddress || field == "from" && h.StandIn.Source == nil):
			names = append(names, word)
		case strings.EqualFold(word, model.Internet):
			addrs.join(public())
		case word == "*":
			addrs.join(known("0.0.0.0/0", "::/0"))
		case addrs.parse(word, n.Address):
		case word == "" || strings.Trim(word, "0123456789./-") == "" || strings.Count(word, ":") > 1:
			return nil, nil, fieldError(field, "%q is not an address, a prefix or a range from the lower address to the higher", word)
		case strings.Contains(word, ":"):
			return nil, nil, fieldError(field, "%q has a port; ports are given apart from the addresses", word)
		default:
			names = append(names, word)
		}
	}
	return addrs, names, nil
}

// IsSet reports whether an end of a flow stands for several: a list, a prefix, a range or "internet".
func (n *Network) IsSet(text string) bool {
	addrs, names, err := n.parseSet("", text)
	_, isAddress := n.Address(text)
	return err == nil && (len(names) > 1 || len(addrs) > 0 && !isAddress)
}

var allPorts = model.Between(1, api.MaxPort)

// parsePorts reads a list such as "22,8000-8010".
func parsePorts(field, text string) ([]model.Range, error) {
	if text = strings.TrimSpace(text); text == "" || text == "*" {
		return []model.Range{allPorts}, nil
	}
	var ports []model.Range
	for word := range strings.SplitSeq(text, ",") {
		low, high, isRange := strings.Cut(strings.TrimSpace(word), "-")
		if !isRange {
			high = low
		}
		first, _ := strconv.ParseUint(low, 10, 32)
		last, _ := strconv.ParseUint(high, 10, 32)
		if first < 1 || last < first || last > api.MaxPort {
			return nil, fieldError(field, "%q is not a port from 1 to 65535, or a range of them such as 8000-8010", word)
		}
		ports = append(ports, model.Between(first, last))
	}
	return ports, nil
}

// traffic is the protocols and ports of a scope.
type traffic struct {
	protos             []string
	ports, sourcePorts []model.Range
}

const ping = "icmp"

var protocols = []string{"tcp", "udp", ping}

func parseTraffic(scope api.Scope) (t traffic, err error) {
	if t.ports, err = parsePorts("port", scope.Ports); err != nil {
		return t, err
	}
	if t.sourcePorts, err = parsePorts("sport", scope.SourcePorts); err != nil {
		return t, err
	}
	namesPorts := t.ports[0] != allPorts || t.sourcePorts[0] != allPorts
	all := slices.Clone(protocols)
	switch proto := strings.TrimSuffix(strings.ToLower(strings.TrimSpace(scope.Proto)), "v6"); {
	case proto == "" && namesPorts:
		t.protos = all[:2]
	case proto == "":
		t.protos = all
	case !slices.Contains(all, proto):
		return t, &api.Error{Field: "proto", Message: fmt.Sprintf("the protocol %q is not tcp, udp or icmp", scope.Proto), Choices: all}
	case proto == ping && namesPorts:
		return t, fieldError("port", "a ping has no port")
	default:
		t.protos = []string{proto}
	}
	return t, nil
}

// flows returns those of one protocol. A ping has all ports.
func (t traffic) flows(s *flowset.Store, proto string) flowset.Set {
	switch {
	case !slices.Contains(t.protos, proto):
		return flowset.None
	default:
		return s.Keep(s.Ranges(flowset.DstPort, t.ports), s.Ranges(flowset.SrcPort, t.sourcePorts))
	}
}
