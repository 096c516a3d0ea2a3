// Package gcloud reads the firewall rules and the instances of a Google Cloud VPC as gcloud lists them, and applies the commands
// that change them.
package gcloud

import (
	"cmp"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/document"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/names"
	"github.com/whydrop/whydrop/sim/internal/read/dump/rtnl"
)

const (
	defaultPriority = 1000
	valued          = `project format filter limit sort-by account configuration description network allow action rules direction priority
source-ranges destination-ranges source-tags target-tags source-service-accounts target-service-accounts logging-metadata tags zone`
)

// Formats returns the formats of `gcloud compute`.
func Formats() []dump.Format {
	return []dump.Format{
		listing.Verbatim("gcloud firewall-rules", prints, grammar, readTable),
		{Name: "gcloud firewall-rules (JSON)", Prints: func([]string) bool { return false }, Extent: jsonExtent, Read: readJSON},
		listing.Verbatim("gcloud instances", printsInstances, instanceGrammar, readInstanceTable),
		{Name: "gcloud instances (JSON)", Prints: func([]string) bool { return false }, Extent: instancesExtent, Read: readInstances},
	}
}

// A request is a `gcloud compute` command.
type request struct {
	listing.Options
	verb  string
	names []string
}

func parseRequest(command []string) request { return parseCommand(command, "firewall-rules") }

func parseCommand(command []string, resource string) request {
	args, _ := listing.Args(command, "gcloud")
	o := listing.ParseOptions(args, valued)
	i := slices.Index(o.Operands, resource)
	if i < 1 || o.Operands[i-1] != "compute" || i+1 == len(o.Operands) {
		return request{}
	}
	return request{o, o.Operands[i+1], o.Operands[i+2:]}
}

func prints(command []string) bool { return parseRequest(command).verb == "list" }

// record adds listed rules. Only a whole list shows that nothing else is allowed.
func record(w *model.World, rules []model.CloudRule, at model.Span, whole bool, command []string) {
	r := parseRequest(command)
	filter, _ := r.Value("filter")
	listsAll := len(r.names) == 0 && !r.Has("limit") && r.verb != "describe"
	whole = whole && listsAll &&
		(filter == "" || strings.HasPrefix(filter, "network") && !strings.Contains(filter, " AND "))
	for i, rule := range rules {
		// The default table does not undo what JSON has shown.
		if old := slices.IndexFunc(w.Cloud, func(old model.CloudRule) bool { return old.Name == rule.Name }); old >= 0 && rule.Hidden {
			rules[i] = w.Cloud[old]
		}
	}
	w.Cloud = rtnl.Merge(w.Cloud, rules, func(r *model.CloudRule) string { return r.Name }, whole, nil)
	if whole {
		w.CloudShown = at
	}
}

// parseTraffic reads a list such as tcp:80,tcp:8000-8080,icmp,4.
func parseTraffic(list string) ([]model.CloudTraffic, bool) {
	var traffic []model.CloudTraffic
	for entry := range strings.SplitSeq(list, ",") {
		name, ports, hasPorts := strings.Cut(entry, ":")
		proto, ok := names.Proto(name)
		if name == "ipip" { // /etc/protocols gives the name to another protocol
			proto = model.IPIP
		}
		t := model.CloudTraffic{Proto: proto}
		if hasPorts {
			first, last, _ := strings.Cut(ports, "-")
			lo, isLo := listing.Uint(first, 16)
			hi, isHi := listing.Uint(cmp.Or(last, first), 16)
			t.Ports, ok = []model.Range{model.Between(uint64(lo), uint64(hi))}, ok && isLo && isHi && lo <= hi
		}
		if !ok {
			return nil, false
		}
		traffic = append(traffic, t)
	}
	return traffic, true
}

func parseRanges(list string) (ranges []netip.Prefix, ok bool) {
	for _, entry := range split(list) {
		prefix, ok := listing.Prefix(entry)
		if !ok {
			return nil, false
		}
		ranges = append(ranges, prefix.Masked())
	}
	return ranges, true
}

func split(list string) []string {
	return strings.FieldsFunc(list, func(r rune) bool { return r == ',' })
}

func jsonExtent(b *dump.Block) int {
	if !document.IsJSON(b) && !document.Opens(b, "allowed denied creationTimestamp") || protocolsOf(document.Head(b)) == "" {
		return 0
	}
	return document.Extent(b)
}

// protocolsOf returns what a rule allows or denies, as the table lists it.
func protocolsOf(rule *document.Node) string {
	var entries []string
	for _, t := range append(rule.Get("allowed").Items(), rule.Get("denied").Items()...) {
		proto, ports := t.Get("IPProtocol").Text(), t.Get("ports").Strings()
		if len(ports) == 0 {
			entries = append(entries, proto)
		}
		for _, port := range ports {
			entries = append(entries, proto+":"+port)
		}
	}
	return strings.Join(entries, ",")
}

func readJSON(b *dump.Block, into *dump.Target) {
	var rules []model.CloudRule
	understood := true
	whole := document.Read(b, into, func(item *document.Node) {
		if rule, ok := ruleOf(item); ok {
			rules = append(rules, rule)
		} else {
			into.Errorf(item.At(), "The protocols or ranges of the rule %.60q cannot be read.", rule.Name)
			understood = false
		}
	})
	if isList := strings.HasPrefix(strings.TrimSpace(b.Lines[0].Text), "[") || prints(b.Command); len(rules) > 0 {
		record(into.World, rules, b.At(b.Lines[0]), whole && understood && isList, b.Command)
	}
}

func ruleOf(n *document.Node) (model.CloudRule, bool) {
	rule := model.CloudRule{
		At: cmp.Or(n.Get("name").At(), n.At()), Name: n.Get("name").Text(), Network: baseName(n.Get("network")), Priority: defaultPriority,
		Egress: n.Get("direction").Text() == "EGRESS", Deny: n.Get("denied") != nil, Disabled: n.Get("disabled").Bool(),
		SourceTags: append(n.Get("sourceTags").Strings(), n.Get("sourceServiceAccounts").Strings()...),
		TargetTags: append(n.Get("targetTags").Strings(), n.Get("targetServiceAccounts").Strings()...),
	}
	if priority, ok := n.Get("priority").Int(); ok {
		rule.Priority = priority
	}
	var hasTraffic, hasSources, hasDestinations bool
	rule.Traffic, hasTraffic = parseTraffic(protocolsOf(n))
	rule.Sources, hasSources = parseRanges(strings.Join(n.Get("sourceRanges").Strings(), ","))
	rule.Destinations, hasDestinations = parseRanges(strings.Join(n.Get("destinationRanges").Strings(), ","))
	return rule, hasTraffic && hasSources && hasDestinations
}
