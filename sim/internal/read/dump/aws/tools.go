package aws

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

const (
	targetOptions = "gateway-id nat-gateway-id instance-id network-interface-id vpc-peering-connection-id transit-gateway-id"
	valued        = read + " tag-specifications endpoint-url ca-bundle"
	read          = `region profile output query group-id group-name protocol port cidr source-group ip-permissions network-acl-id
		rule-number rule-action cidr-block ipv6-cidr-block port-range icmp-type-code route-table-id destination-cidr-block
destination-ipv6-cidr-block ` +
		targetOptions
)

// Tools returns the commands of `aws ec2` that change what lies between instances. They need no host.
func Tools() []dump.Tool {
	return []dump.Tool{{
		Changes: func(words []string) bool { return newEditor(words).change() != nil },
		Used:    used,
		Shown: func(_ []string, in *dump.Target) bool {
			return len(in.World.VPC.Groups)+len(in.World.VPC.ACLs)+len(in.World.VPC.RouteTables) > 0
		},
		Apply: func(c dump.Command, to *dump.Target) error {
			e := newEditor(c.Words)
			e.VPC, e.at = own(to.World.VPC), c.At
			if err := e.change()(); err != nil {
				return err
			}
			to.World.VPC = e.VPC
			return nil
		},
	}}
}

var description = lex.Lazily(`,\s*"?Description"?\s*[=:]\s*(?:"[^"]*"|[^,}\]]*)|"?Description"?\s*[=:]\s*(?:"[^"]*"|[^,}\]]*),?`)

// used leaves out tags and descriptions.
func used(words []string) []string {
	words = listing.WithOptions(words, valued, read+" ingress egress source-dest-check no-source-dest-check")
	for i, word := range words {
		words[i] = description().ReplaceAllString(word, "")
	}
	return words
}

// An editor applies one command to a VPC that is its own to change.
type editor struct {
	listing.Options
	model.VPC
	verb string
	at   model.Span
}

func newEditor(words []string) *editor {
	args, _ := listing.Args(words, "aws")
	e := &editor{Options: listing.ParseOptions(args, valued)}
	if len(e.Operands) > 1 && e.Operands[0] == "ec2" && !e.Has("dry-run") {
		e.verb = e.Operands[1]
	}
	return e
}

func (e *editor) change() func() error {
	switch e.verb {
	case "authorize-security-group-ingress", "authorize-security-group-egress", "revoke-security-group-ingress",
		"revoke-security-group-egress":
		return e.changeGroup
	case "create-network-acl-entry", "replace-network-acl-entry", "delete-network-acl-entry":
		return e.changeACL
	case "create-route", "replace-route", "delete-route":
		return e.changeRoute
	case "modify-instance-attribute":
		if e.Has("source-dest-check no-source-dest-check") {
			return e.changeCheck
		}
	}
	return nil
}

func (e *editor) value(names string) string {
	text, _ := e.Value(names)
	return text
}

func (e *editor) find(lists []model.CloudList, options, noun string) (*model.CloudList, error) {
	id := e.value(options)
	i := slices.IndexFunc(lists, func(l model.CloudList) bool { return id != "" && (l.ID == id || l.Name == id) })
	if i < 0 {
		return nil, fmt.Errorf("the paste has no %s %.64q", noun, id)
	}
	lists[i].Rules, lists[i].Routes = slices.Clone(lists[i].Rules), slices.Clone(lists[i].Routes)
	return &lists[i], nil
}

// pair finds the keys and values of the CLI's shorthand, and of its JSON.
var pair = regexp.MustCompile(`"?(\w+)"?\s*[=:]\s*"?([\w.:/-]+)`)

func numberIn(text, key string) int {
	for _, m := range pair.FindAllStringSubmatch(text, -1) {
		if n, err := strconv.Atoi(m[2]); m[1] == key && err == nil {
			return n
		}
	}
	return -1
}

func (e *editor) newRule(egress bool, protocol string, first, last int, peers ...string) (model.CloudRule, error) {
	rule := model.CloudRule{At: e.at, Egress: egress}
	proto, ok := protocolOf(protocol)
	if !ok {
		return rule, fmt.Errorf("%.20q is not tcp, udp, icmp, all or a protocol's number", protocol)
	}
	if rule.Traffic, ok = trafficOf(proto, first, last); !ok || first < 0 && (proto == model.TCP || proto == model.UDP) {
		return rule, errors.New("TCP and UDP need a port or a range of them, between 0 and 65535")
	}
	for _, peer := range peers {
		if peer != "" && !addPeer(&rule, peer) {
			return rule, fmt.Errorf("%.60q is not a range of addresses or a group's ID", peer)
		}
	}
	if countPeers(rule) == 0 {
		return rule, errors.New("give the other end: a range of addresses, or a group")
	}
	return rule, nil
}

func (e *editor) permission(egress bool) (model.CloudRule, error) {
	text, given := e.Value("ip-permissions")
	if !given {
		from, to, _ := strings.Cut(strings.TrimPrefix(e.value("port"), "-1"), "-")
		ports := "From=" + from + ",To=" + cmp.Or(to, from)
		return e.newRule(egress, e.value("protocol"), numberIn(ports, "From"), numberIn(ports, "To"), e.value("cidr"),
			e.value("source-group"))
	}
	if strings.Count(text, "IpProtocol") != 1 || len(e.Operands) > 2 {
		return model.CloudRule{}, errors.New("give one permission at a time")
	}
	protocol, peers := "", []string{}
	for _, m := range pair.FindAllStringSubmatch(text, -1) {
		if m[1] == "IpProtocol" {
			protocol = m[2]
		} else if listing.Among(m[1], "CidrIp CidrIpv6 GroupId PrefixListId") {
			peers = append(peers, m[2])
		}
	}
	return e.newRule(egress, protocol, numberIn(text, "FromPort"), numberIn(text, "ToPort"), peers...)
}

func (e *editor) changeGroup() error {
	egress := strings.HasSuffix(e.verb, "egress")
	rule, err := e.permission(egress)
	if err != nil {
		return err
	}
	if len(e.Groups) == 0 { // the command is all that shows of the group
		e.Groups = []model.CloudList{{At: e.at, ID: e.value("group-id group-name"), Ingress: e.at, Partial: true}}
	}
	g, err := e.find(e.Groups, "group-id group-name", "security group")
	if err != nil {
		return err
	}
	// A listing joins the rules that differ only in the other end, but each is granted and revoked on its own.
	var kept []model.CloudRule
	lacking := rule
	for _, r := range g.Rules {
		if r.Egress == egress && slices.EqualFunc(r.Traffic, rule.Traffic, sameTraffic) {
			if lacking, r = withoutPeers(lacking, r), withoutPeers(r, rule); countPeers(r) == 0 {
				continue
			}
		}
		kept = append(kept, r)
	}
	switch revokes := strings.HasPrefix(e.verb, "revoke"); {
	case revokes && countPeers(lacking) > 0:
		return errors.New("the group has no rule with just that protocol, those ports and that other end")
	case revokes:
		g.Rules = kept
	case countPeers(lacking) < countPeers(rule):
		return errors.New("the group has that rule already")
	default:
		g.Rules = append(g.Rules, rule)
	}
	return nil
}

func sameTraffic(a, b model.CloudTraffic) bool {
	return a.Proto == b.Proto && slices.Equal(a.Ports, b.Ports)
}

func countPeers(r model.CloudRule) int {
	return len(r.Sources) + len(r.Destinations) + len(r.SourceTags)
}

// withoutPeers returns a rule less the other ends that another has.
func withoutPeers(r, other model.CloudRule) model.CloudRule {
	r.Sources, r.Destinations = without(r.Sources, other.Sources), without(r.Destinations, other.Destinations)
	r.SourceTags = without(r.SourceTags, other.SourceTags)
	return r
}

func without[T comparable](all, some []T) []T {
	return slices.DeleteFunc(slices.Clone(all), func(item T) bool { return slices.Contains(some, item) })
}

// replace does what the verb says with the item at i, which is -1 if there is none yet.
func replace[T any](verb string, list *[]T, i int, item T, what string) error {
	switch creates := strings.HasPrefix(verb, "create"); {
	case creates && i >= 0:
		return fmt.Errorf("there is a %s already", what)
	case creates:
		*list = append(*list, item)
	case i < 0:
		return fmt.Errorf("there is no %s", what)
	case strings.HasPrefix(verb, "delete"):
		*list = slices.Delete(*list, i, i+1)
	default:
		(*list)[i] = item
	}
	return nil
}

func (e *editor) changeACL() error {
	acl, err := e.find(e.ACLs, "network-acl-id", "network ACL")
	if err != nil {
		return err
	}
	number, err := strconv.Atoi(e.value("rule-number"))
	if err != nil || number < 1 || number >= impliedRule || e.Has("ingress") == e.Has("egress") {
		return errors.New("give --ingress or --egress, and a --rule-number from 1 to 32766")
	}
	var rule model.CloudRule
	if !strings.HasPrefix(e.verb, "delete") {
		ports := e.value("port-range")
		first := max(numberIn(ports, "From"), numberIn(e.value("icmp-type-code"), "Type"))
		if rule, err = e.newRule(e.Has("egress"), e.value("protocol"), first, numberIn(ports, "To"),
			e.value("cidr-block ipv6-cidr-block")); err != nil {
			return err
		}
		if rule.Priority, rule.Deny = number, e.value("rule-action") == "deny"; !listing.Among(e.value("rule-action"), "allow deny") {
			return errors.New("--rule-action must be allow or deny")
		}
	}
	i := slices.IndexFunc(acl.Rules, func(r model.CloudRule) bool { return r.Priority == number && r.Egress == e.Has("egress") })
	return replace(e.verb, &acl.Rules, i, rule, "rule "+strconv.Itoa(number))
}

func (e *editor) changeRoute() error {
	table, err := e.find(e.RouteTables, "route-table-id", "route table")
	if err != nil {
		return err
	}
	dst, ok := listing.Prefix(e.value("destination-cidr-block destination-ipv6-cidr-block"))
	route := model.CloudRoute{At: e.at, Dst: dst.Masked(), Target: e.value(targetOptions)}
	if !ok || route.Target == "" && e.verb != "delete-route" {
		return errors.New("give --destination-cidr-block, and a target such as --gateway-id")
	}
	i := slices.IndexFunc(table.Routes, func(r model.CloudRoute) bool { return r.Dst == route.Dst })
	return replace(e.verb, &table.Routes, i, route, "route to "+route.Dst.String())
}

func (e *editor) changeCheck() error {
	i := slices.IndexFunc(e.Instances, func(in model.Instance) bool { return in.ID == e.value("instance-id") })
	if i < 0 {
		return fmt.Errorf("the paste has no instance %.64q", e.value("instance-id"))
	}
	off := e.Has("no-source-dest-check") || strings.Contains(strings.Join(e.Operands, " "), "false")
	e.Instances[i].SourceCheck, e.Instances[i].SourceCheckAt = model.Switch(!off), e.at
	return nil
}
