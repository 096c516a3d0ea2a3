package link

import (
	"cmp"
	"maps"
	"net/netip"
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"sync"
	"unicode"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/explain/answer"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/names"
	"github.com/whydrop/whydrop/sim/internal/read/paste"
	"github.com/whydrop/whydrop/sim/internal/tool/registry"
	"github.com/whydrop/whydrop/sim/internal/tool/ufw/backend"
)

// A name is what the user calls something. Its kind is the stem of its stand-in.
type name struct {
	kind, text string
	// A loose name may also be a word of some syntax, so it stays where masking it would change what is read.
	loose bool
	// A name stays if the simulation goes by its look.
	stays bool
	// spared has the contexts in which it is a keyword.
	spared []string
}

type namePatternSet struct {
	login, service, domain, wellKnown, api, cloudID *regexp.Regexp
}

var namePatterns = sync.OnceValue(func() (p namePatternSet) {
	p.login = regexp.MustCompile(`(?m)^[\s>(\[]*([a-z_][\w.-]*)@([\w.-]+)[: ][^\n]*?[$#%](?: |$)`)
	p.service = regexp.MustCompile(`^([a-z][a-z0-9-]*)/([a-z][a-z0-9-]*)`)
	p.domain = regexp.MustCompile(`(?i)[a-z].*\.(?:[a-z]{2}|com|net|org|edu|gov|mil|int|biz|info|dev|app|xyz|cloud|tech|site|online|link|` +
		`arpa|local|localdomain|lan|home|corp|intra|internal|private|box|test|example)$`)
	const apis = `(?:^|\.)(?:k8s\.io|kubernetes\.io|cilium\.io|projectcalico\.org|googleapis\.com)$`
	p.api = regexp.MustCompile(apis + `|^com\.docker\.(?:compose|network|swarm|stack)\.`)
	p.cloudID = regexp.MustCompile(`\b(?:i|sgr?|subnet|vpce?|eni(?:-attach)?|(?:acl|rtb)(?:assoc)?|e?igw|nat|pcx|[tvlc]gw|pl|eipalloc)-` +
		`(?:[0-9a-f]{8,17}|\d[0-9a-f]{2,6})\b`)
	p.wellKnown = regexp.MustCompile(apis + `|(?:^|\.)(?:mcast\.net|docker\.internal|` +
		`containers\.internal|google\.internal|ec2\.internal)$|^(?:localhost|net|network|firewall)\d?\.|` +
		`^address\d+\.example$|\.(?:sh|py|md|go|so|js|nm)$`)
	return p
})

// isDomain reports whether a word looks like a name in the DNS, other than one that a tool gives a meaning to.
func isDomain(word string) bool {
	isMaskedAddress := listing.Only(word, "0123456789.xX")
	return strings.Contains(word, ".") && !isMaskedAddress && namePatterns().domain.MatchString(word) &&
		!namePatterns().wellKnown.MatchString(word)
}

// usualNames say nothing of whoever uses them.
const usualNames = `host node pod pods server client router gateway gw master worker vm container cloud stdin paste rules routes addr
	iptables nft nftables localhost root user default kubernetes kube system dns coredns proxy internet security raw mangle nat filter
	bridge input output forward prerouting postrouting ingress egress log limit recent owner mark time set map chain table rule policy
	public trusted block docker compose daemon services network networks config firewall lan wan vpn wg conf more any all web app db
	backend frontend name main local redacted`

// commonWords are those, and the words that most dumps have.
var commonWords = sync.OnceValue(func() map[string]bool {
	words := map[string]bool{}
	for word := range partsIn(strings.ToLower(string(dictionaryV1) + " " + usualNames)) {
		words[strings.TrimRight(word, "0123456789")] = true
	}
	return words
})

// programWords make up the names of programs that many hosts run. A diagnosis draws on some of them.
var programWords = strings.Fields(`sshd nginx apache httpd haproxy caddy traefik envoy squid dnsmasq named unbound systemd resolve resolved
	networkd dhclient dhcpcd chronyd ntpd rpcbind cupsd avahi smbd nmbd exim dovecot mysqld mariadbd postgres redis memcached mongod java
	python php fpm ruby gunicorn dockerd containerd pr pro prox podman conmon rootlessport pasta kubelet apiserver etcd charon pluto racoon
	cilium calico flannel weave canal antrea multus ovnkube kindnet openvpn tailscaled dropbear uhttpd`)

// labelWords are those of the labels that Kubernetes and its usual tools set, and of values that YAML gives a meaning to.
var labelWords = strings.Fields(`true false yes no on off null tier role env environment component instance part of managed by helm chart
	release heritage version template hash controller revision generation statefulset index job uid run k8s`)

// isCommon reports whether a name is made of nothing but common words, numbers and the names of ports.
func isCommon(text string, also ...string) bool {
	return !slices.ContainsFunc(slices.Collect(partsIn(strings.ToLower(text))), func(part string) bool {
		_, isPort := names.Port(part)
		word := strings.TrimRight(part, "0123456789")
		return len(word) > 1 && !commonWords()[word] && !isPort && !slices.Contains(also, word)
	})
}

// isUnusualKeyword reports whether a name is one word of the dumps, and not one that many people would choose.
func isUnusualKeyword(text string) bool {
	text = strings.ToLower(text)
	return len(text) > 1 && commonWords()[text] && !listing.Among(text, usualNames)
}

// A nameList gathers the names that may tell whose network it is, each once.
type nameList struct {
	all  []name
	seen map[string]bool
}

// addLoose adds loose names, less those made of common words and some more.
func (l *nameList) addLoose(kind string, common []string, texts ...string) {
	const shortestID = 12
	for _, text := range texts {
		for word := range wordsIn(text) {
			isID := len(word) >= shortestID && listing.Only(word, "0123456789abcdef") // a container with no name goes by it
			isChosen := !isCommon(word, common...) || kind != "name" && kind != "file" && isUnusualKeyword(word)
			if !l.seen[word] && !isID && isChosen && !namePatterns().api.MatchString(word) {
				l.all, l.seen[word] = append(l.all, name{kind: kind, text: word, loose: true}), true
			}
		}
	}
}

func (l *nameList) add(kind string, texts ...string) {
	from := len(l.all)
	l.addLoose(kind, nil, texts...)
	for i := from; i < len(l.all); i++ {
		l.all[i].loose = false
	}
}

// addObject adds a name part by part, since a pod is known to be a service's or a plugin's by how its name starts.
func (l *nameList) addObject(text string) {
	for word := range wordsIn(text) {
		parts := strings.Split(word, "-")
		if len(parts) == 1 || strings.Contains(word, ".") || namePatterns().cloudID.MatchString(word) {
			l.add("name", word)
			continue
		}
		for i, part := range parts {
			switch {
			case i > 0 && isGenerated(part):
			case isKeyword(part):
				l.addLoose("name", programWords, part)
			default:
				l.add("name", part)
			}
		}
	}
}

// addPod adds the name of a pod that has a prompt, and would else be masked whole, as a host's is.
func (l *nameList) addPod(text string) {
	if l.addObject(text); !l.seen[text] {
		l.all, l.seen[text] = append(l.all, name{kind: "host", text: text, stays: true}), true
	}
}

// addInterface adds the parts of an interface's name that do not tell its kind.
func (l *nameList) addInterface(text string) {
	for part := range partsIn(text) {
		stem := part[:strings.IndexAny(part+"0", "0123456789")]
		isTools := tellsKind(part) || listing.Only(part, "0123456789abcdef") || listing.Among(stem, printedWords)
		if !isTools && ifname.Of(strings.Replace(text, part, "name1", 1)) == ifname.Of(text) {
			l.addLoose("name", nil, part)
		}
	}
	l.seen[text] = true
}

// isGenerated reports whether a part of a name is a suffix that Kubernetes made up. Those have no vowels.
func isGenerated(part string) bool {
	return len(part) >= 5 && listing.Only(part, "bcdfghjklmnpqrstvwxz2456789")
}

// namesOf returns the names in a diagnosis. Those that a tool chose are not among them, since it is recognised by them.
func namesOf(network *answer.Network, d Diagnosis) []name {
	l, world := nameList{seen: map[string]bool{}}, network.World()
	var stems []string
	for _, f := range d.Input.Files {
		stems = append(stems, strings.TrimSuffix(path.Base(f.Name), path.Ext(f.Name)))
	}
	for _, s := range world.Cluster.Sockets {
		l.addPod(s.Pod)
	}
	for _, h := range world.Hosts {
		for _, text := range append([]string{h.Name}, h.Aliases...) {
			if isPod(world, text) {
				l.addPod(text)
			}
		}
		if slices.Contains(stems, h.Name) { // a file is often called after its tool
			l.addLoose("host", nil, h.Name)
		}
		l.add("host", h.Name)
		l.add("host", h.Aliases...)
	}
	for _, h := range world.Hosts {
		for _, dev := range h.Interfaces {
			l.addInterface(dev.Name)
		}
	}
	for _, f := range d.Input.Files {
		l.addLoose("file", nil, strings.TrimSuffix(f.Name, path.Ext(f.Name)))
	}
	for _, f := range d.flows() {
		l.add("user", f.User)
	}
	around := *world
	around.Hosts, around.MadeUp, around.Sightings = nil, nil, nil
	l.addFields(reflect.ValueOf(around), "", 0)
	for _, h := range world.Hosts {
		for _, tool := range slices.Sorted(maps.Keys(h.Managers)) {
			if tool != "firewalld" && tool != "ufw" { // their names of services and applications stand for ports
				l.addFields(reflect.ValueOf(h.Managers[tool]), "", 0)
			}
		}
	}
	suggested := network.Suggest()
	for _, s := range slices.Concat(suggested.From, suggested.To) {
		if end, _, _ := strings.Cut(s.Value, ":"); !strings.HasPrefix(end, "[") && strings.Count(s.Value, ":") < 2 {
			l.addObject(end)
		}
	}
	l.addOfRules(world)
	for _, h := range world.Hosts {
		l.addLoose("name", nil, backend.OwnProfiles(h)...)
		for _, s := range h.Sockets {
			l.addLoose("name", programWords, s.Process, s.User)
		}
		for _, dev := range h.Interfaces {
			for _, peer := range dev.WireGuard.Peers {
				l.addLoose("host", nil, peer.Hostname)
			}
		}
	}
	return l.all
}

// isPod reports whether a host is a pod that the cluster lists, or one that is called after a service.
func isPod(world *model.World, host string) bool {
	return slices.ContainsFunc(world.Cluster.Pods, func(p model.Pod) bool { return p.Name == host }) ||
		slices.ContainsFunc(world.Cluster.Services, func(s model.Service) bool { return strings.HasPrefix(host, s.Name+"-") })
}

// nameFields has the kind of name that a field holds, in any part of the model.
var nameFields = map[string]string{
	"name": "name", "project": "name", "service": "name", "aliases": "name", "network": "name", "labels": "name", "selector": "name",
	"namespace": "space", "node": "host", "hostname": "host", "sourcetags": "tag", "targettags": "tag", "tags": "tag", "image": "image",
}

// addFields adds the names in a value by the names of its fields, so that it serves the objects of every reader.
func (l *nameList) addFields(v reflect.Value, kind string, depth int) {
	const deepest = 12 // the selectors of a policy's peers lie that deep
	switch {
	case depth > deepest:
	case v.Kind() == reflect.String && kind == "label":
		l.addLoose("name", labelWords, v.String())
	case v.Kind() == reflect.String && kind == "image": // its last part says what runs, and the rest whose it is
		l.add("name", path.Dir(v.String()))
	case v.Kind() == reflect.String && kind == "name":
		l.addObject(v.String())
	case v.Kind() == reflect.String && kind != "":
		l.add(kind, v.String())
	case v.Kind() == reflect.Pointer || v.Kind() == reflect.Interface:
		l.addFields(v.Elem(), kind, depth+1)
	case v.Kind() == reflect.Slice || v.Kind() == reflect.Array:
		for i := range v.Len() {
			l.addFields(v.Index(i), kind, depth+1)
		}
	case v.Kind() == reflect.Map:
		keys := v.MapKeys()
		slices.SortFunc(keys, func(a, b reflect.Value) int { return strings.Compare(a.String(), b.String()) })
		for _, key := range keys {
			if kind == "label" {
				l.addFields(key, kind, depth)
			}
			l.addFields(v.MapIndex(key), cmp.Or(nameFields[key.String()], kind), depth+1)
		}
	case v.Kind() == reflect.Struct && slices.Contains(labelTypes, v.Type()):
		for _, value := range v.Fields() {
			l.addFields(value, "label", 0)
		}
	case v.Kind() == reflect.Struct && !slices.Contains(namelessTypes, v.Type()):
		for field, value := range v.Fields() {
			l.addFields(value, nameFields[strings.ToLower(field.Name)], depth+1)
		}
	}
}

var labelTypes = []reflect.Type{reflect.TypeFor[model.Labels](), reflect.TypeFor[model.Selector](), reflect.TypeFor[model.Term]()}

var namelessTypes = []reflect.Type{
	reflect.TypeFor[model.Span](), reflect.TypeFor[model.Source](), reflect.TypeFor[model.Table](), reflect.TypeFor[netip.Addr](),
}

func (l *nameList) addOfRules(world *model.World) {
	glossary := registry.Tools.Glossary(world)
	for _, h := range world.Hosts {
		toolsSets := map[string]bool{}
		for _, t := range h.Tables {
			toolsTable := false
			for _, c := range t.Chains {
				if !glossary.Generated(h, t, c) && glossary.Chain(h, t, c) == "" {
					l.add("chain", c.Name)
					continue
				}
				toolsTable = toolsTable || c.Base != nil
				noteSets(toolsSets, c)
			}
			if !toolsTable {
				l.add("table", t.Name)
				l.add("set", slices.Sorted(maps.Keys(t.Sets))...)
			}
		}
		for _, set := range slices.Sorted(maps.Keys(h.IPSets)) {
			if !toolsSets[set] && !registry.Tools.NamesSet(set) {
				l.add("set", set)
			}
		}
		for _, r := range h.PolicyRules {
			l.add("table", r.Table)
		}
		for _, r := range h.Routes {
			if r.Table != model.MainTable {
				l.add("table", r.Table)
			}
		}
	}
}

// noteSets adds the ipsets that a chain's rules test.
func noteSets(sets map[string]bool, c *model.Chain) {
	for _, r := range c.Rules {
		for _, clause := range r.Clauses {
			if match, ok := clause.Op.(*model.IPSetMatch); ok {
				sets[match.Name] = true
			}
		}
	}
}

// withNamesInText adds to a network's names those that only the text has: in prompts, in comments, and in the DNS.
func withNamesInText(known []name, text string) []name {
	l, patterns := nameList{seen: map[string]bool{}}, namePatterns()
	for _, n := range known {
		l.all, l.seen[n.text] = append(l.all, n), true
	}
	paste.ReplaceParts(text, dump.Comment, func(comment string) string {
		if match := patterns.service.FindStringSubmatch(comment); match != nil {
			l.add("space", match[1])
			l.add("name", match[2])
		}
		return comment
	})
	paste.ReplaceParts(withoutFreeText(text), dump.Name, func(found string) string {
		if !l.seen[found] {
			l.addInterface(found) // it may be one
		}
		return found
	})
	searched := map[string]bool{}
	for line := range strings.Lines(text) {
		if strings.Contains(line, "@") {
			for _, match := range patterns.login.FindAllStringSubmatch(line, -1) {
				l.add("user", match[1])
				l.add("host", match[2])
			}
		}
		for word := range wordsIn(line) {
			if !strings.ContainsAny(word, ".-") || searched[word] || !strings.ContainsFunc(word, unicode.IsLetter) {
				continue
			}
			if searched[word] = true; isDomain(word) {
				l.add("host", word)
			}
			for _, id := range patterns.cloudID.FindAllString(word, -1) {
				if !l.seen[id] && !isStandInID(id) { // its digits can look like a common word
					l.all, l.seen[id] = append(l.all, name{kind: "name", text: id}), true
				}
			}
		}
	}
	return l.all
}
