//go:build linux

package rig

import (
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// A chainID names a chain of nftables, which is also where iptables-nft keeps its own.
type chainID struct {
	family       byte
	table, chain string
}

// A listedChain is where one dump shows a chain.
type listedChain struct {
	policy int
	rules  []int
	// handles are the rules' own, if the dump is nft's.
	handles []uint64
}

// A legacyTable is a table of legacy iptables, which the kernel keeps as one array of entries.
type legacyTable struct {
	name string
	ipv6 bool
	// stops has the entries that stop a packet, by their index in the array.
	stops map[int]lineStop
}

type lineStop struct {
	reason string
	line   int
}

// ruleLines tells where a host's transcript shows its rules.
type ruleLines struct {
	ruleset, saved map[chainID]*listedChain
	legacy         []legacyTable
}

func newRuleLines() *ruleLines {
	return &ruleLines{ruleset: map[chainID]*listedChain{}, saved: map[chainID]*listedChain{}}
}

var nftFamilies = map[string]byte{
	"ip": unix.NFPROTO_IPV4, "ip6": unix.NFPROTO_IPV6, "inet": unix.NFPROTO_INET,
	"bridge": unix.NFPROTO_BRIDGE, "netdev": unix.NFPROTO_NETDEV, "arp": unix.NFPROTO_ARP,
}

var handleComment = regexp.MustCompile(` # handle (\d+)$`)

// addRuleset notes the lines of `nft --handle list ruleset`, which starts at line first, and returns it without the handles.
func (r *ruleLines) addRuleset(listing string, first int) string {
	var id chainID
	var chain *listedChain
	lines := strings.Split(listing, "\n")
	for i, line := range lines {
		handle := handleComment.FindStringSubmatch(line)
		lines[i] = handleComment.ReplaceAllString(line, "")
		switch words := strings.Fields(line); {
		case strings.HasPrefix(line, "table "):
			id = chainID{family: nftFamilies[words[1]], table: words[2]}
		case strings.HasPrefix(line, "\tchain "):
			id.chain, chain = words[1], new(listedChain)
			r.ruleset[id] = chain
		case line == "\t}":
			chain = nil
		case chain != nil && strings.HasPrefix(line, "\t\ttype "):
			chain.policy = first + i
		case chain != nil && handle != nil:
			number, _ := strconv.ParseUint(handle[1], 10, 64) // the pattern took only digits
			chain.rules, chain.handles = append(chain.rules, first+i), append(chain.handles, number)
		}
	}
	return strings.Join(lines, "\n")
}

var stoppingTarget = regexp.MustCompile(`-j (DROP|REJECT( --reject-with \S+)?)$`)

// addSave notes the lines of iptables-save, which starts at line first.
func (r *ruleLines) addSave(save string, first int, ipv6, legacy bool) {
	id := chainID{family: unix.NFPROTO_IPV4}
	if ipv6 {
		id.family = unix.NFPROTO_IPV6
	}
	chains := r.saved
	if legacy {
		chains = map[chainID]*listedChain{}
	}
	var order []*listedChain
	lines := strings.Split(save, "\n")
	for i, line := range lines {
		switch words := strings.Fields(line); {
		case strings.HasPrefix(line, "*"):
			id.table, order = line[1:], nil
		case strings.HasPrefix(line, ":"):
			id.chain = words[0][1:]
			chains[id] = &listedChain{policy: first + i}
			order = append(order, chains[id])
		case strings.HasPrefix(line, "-A "):
			id.chain = words[1]
			chains[id].rules = append(chains[id].rules, first+i)
		case line == "COMMIT" && legacy:
			stops := legacyStops(order, func(number int) string { return lines[number-first] })
			r.legacy = append(r.legacy, legacyTable{name: id.table, ipv6: ipv6, stops: stops})
		}
	}
}

// legacyStops lays the chains out as libiptc does: a user's chain starts with an entry that holds its name,
// and every chain ends with one for its policy.
func legacyStops(chains []*listedChain, text func(line int) string) map[int]lineStop {
	stops := map[int]lineStop{}
	entry := 0
	for _, chain := range chains {
		policy := strings.Fields(text(chain.policy))[1]
		if policy == "-" {
			entry++
		}
		for _, line := range chain.rules {
			if stoppingTarget.MatchString(text(line)) {
				stops[entry] = lineStop{"rule", line}
			}
			entry++
		}
		if policy == "DROP" {
			stops[entry] = lineStop{"policy", chain.policy}
		}
		entry++
	}
	return stops
}

// find returns the lines that show a rule of nftables, or the chain's policy if the handle is zero.
func (r *ruleLines) find(id chainID, handle uint64) []lineStop {
	listed := r.ruleset[id]
	if listed == nil {
		return nil
	}
	var stops []lineStop
	for _, chain := range []*listedChain{r.saved[id], listed} {
		if chain == nil {
			continue
		}
		if handle == 0 {
			stops = append(stops, lineStop{"policy", chain.policy})
		}
		for i, h := range listed.handles {
			if h == handle && len(chain.rules) == len(listed.rules) {
				stops = append(stops, lineStop{"rule", chain.rules[i]})
			}
		}
	}
	return stops
}
