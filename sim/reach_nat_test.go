package sim_test

import (
	"math/rand/v2"
	"net/netip"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios/probe"
	"github.com/whydrop/whydrop/sim"
)

const (
	twoCards   = "$ ip -br addr\neth0 UP 198.51.100.2/30\neth1 UP 10.0.0.1/16\n"
	sourcePool = "POSTROUTING -o eth0 -j SNAT --to-source 203.0.112.0-203.0.119.9"
	serverPool = "PREROUTING -i eth0 -j DNAT --to 10.0.0.8-10.0.0.11"
)

func natRouter(rawRule, natRule string) string {
	return "$ iptables-save\n*raw\n:PREROUTING ACCEPT [0:0]\n-A PREROUTING " + rawRule + "\nCOMMIT\n" +
		"*nat\n:PREROUTING ACCEPT [0:0]\n:POSTROUTING ACCEPT [0:0]\n-A " + natRule + "\nCOMMIT\n*filter\n:FORWARD ACCEPT [0:0]\nCOMMIT\n"
}

func TestAPoolIsFollowedByItsParts(t *testing.T) {
	wide, few := sim.Scope{From: "10.0.0.0/16", To: "8.0.0.0/8"}, sim.Scope{From: "10.0.0.16/28", To: "8.8.8.8"}
	for name, c := range map[string]struct {
		text  string
		scope sim.Scope
	}{
		"a large pool":               {natRouter("-p gre -j DROP", sourcePool) + twoCards, wide},
		"on rules alone":             {natRouter("-d 203.0.112.9 -p gre -j DROP", sourcePool), wide},
		"a missing fact besides":     {natRouter("-d 203.0.112.9 -p gre\n-A PREROUTING -m set --match-set s src -j DROP", sourcePool) + twoCards, wide},
		"a part that is shut":        {natRouter("-d 203.0.116.0/22 -j DROP", sourcePool) + twoCards, few},
		"every other address":        {natRouter("-d 203.0.112.1/255.255.0.1 -j DROP", sourcePool) + twoCards, few},
		"flows to the pool itself":   {natRouter("-p gre -j DROP", with(sourcePool, "119.9", "112.1")) + twoCards, sim.Scope{From: few.From, To: "203.0.112.0/30"}},
		"one of the servers is deaf": {natRouter("-s 10.0.0.9 -j DROP", serverPool) + twoCards, sim.Scope{From: "8.8.8.0/27", To: "198.51.100.2"}},
	} {
		assert.NoError(t, probe.Reach(read(t, c.text), c.scope, rand.New(rand.NewPCG(1, 1)), 30), name)
	}
	for _, text := range []string{natRouter("-p gre -j DROP", sourcePool), natRouter("-p gre -j DROP", sourcePool) + twoCards} {
		d := diffAfter(t, read(t, text), sim.Scope{}, "iptables -A FORWARD -d 203.0.113.7 -p gre -j DROP")
		assert.Equal(t, "No difference: every flow in the scope ends as before.", d.Summary)
		d = diffOf(t, text, with(text, "119.9", "119.10"))
		assert.False(t, d.Incomplete)
		assert.NotEmpty(t, d.Differences)
	}
	assert.True(t, reach(t, read(t, natRouter("-d 203.0.116.0/22 -j DROP", sourcePool)+twoCards), wide).Incomplete, "a hash decides each flow")
}

func TestOnlyTheFlowsThatGetAnotherServerGoElsewhere(t *testing.T) {
	text, scope := natRouter("-p gre -j DROP", serverPool)+twoCards, sim.Scope{From: "8.8.8.0/28", To: "198.51.100.2", Proto: "icmp"}
	before, after := read(t, text), read(t, with(text, "10.0.0.11", "10.0.0.12"))
	d, err := before.Diff(after, scope, nil)
	require.NoError(t, err)
	moved := 0
	for addr := netip.MustParseAddr("8.8.8.0"); addr.As4()[3] < 16; addr = addr.Next() {
		q := query(t, "icmp "+addr.String()+" -> 198.51.100.2")
		differs := *ask(t, before, q).Outcomes[0].Delivered != *ask(t, after, q).Outcomes[0].Delivered
		isListed := slices.ContainsFunc(d.Regions, func(r sim.ChangedRegion) bool { return probe.BoxOf(r.Flows).Holds(q.Flow) })
		if assert.Equal(t, differs, isListed, addr); differs {
			moved++
		}
	}
	assert.True(t, moved > 0 && moved < 16, "%d flows move", moved)
}

func TestAPoolThatOneSideFollowsByHashIsNoRedirect(t *testing.T) {
	n := read(t, natRouter("-p gre -j DROP", serverPool)+twoCards)
	d := diffAfter(t, n, sim.Scope{From: "8.8.8.0/28", To: "198.51.100.2", Proto: "icmp"}, "iptables -I FORWARD -d 10.0.0.9 -j DROP")
	require.NotEmpty(t, d.Differences)
	for _, row := range d.Differences {
		assert.Equal(t, sim.Closes, row.Effect, row.Example)
	}
}

func TestFlowsThatAHashDecidesAlikeDoNotChange(t *testing.T) {
	shut := natRouter("-s 10.0.0.9 -j DROP", serverPool)
	for _, text := range []string{shut, shut + twoCards} {
		assert.Equal(t, "No difference: every flow in the scope ends as before.", diffOf(t, text, text).Summary)
		assert.True(t, diffOf(t, text, with(text, "-s 10.0.0.9", "-s 10.0.0.10")).Incomplete, "another server is deaf")
	}
}

func TestAFlowThatNETMAPTurnsBackToItsSenderIsACaseOfItsOwn(t *testing.T) {
	n := read(t, natRouter("-p gre -j DROP", "PREROUTING -d 10.9.0.0/16 -j NETMAP --to 10.2.0.0/16"))
	back := query(t, "icmp 10.2.0.5 -> 10.9.0.5").Flow
	require.NotEqual(t, sim.Connected, ask(t, n, sim.Query{Flow: back}).Verdict)
	scope := sim.Scope{From: "10.2.0.0/24", To: "10.9.0.0/24", Proto: "icmp"}
	assert.NoError(t, probe.Reach(n, sim.Scope{From: scope.From, To: "10.9.0.0/27"}, rand.New(rand.NewPCG(1, 1)), 30, back))
	assert.Len(t, reach(t, n, scope).Openings, 1, "they part no row")
	assert.False(t, reach(t, n, sim.Scope{From: "10.2.0.0/24", To: "0.0.0.0/0", Proto: "icmp"}).Incomplete)
	assert.True(t, reach(t, n, sim.Scope{From: "10.2.0.0/16", To: "10.9.0.0/16", Proto: "icmp"}).Incomplete)
	assert.False(t, reach(t, n, sim.Scope{From: "10.2.0.0/17", To: "10.9.128.0/17", Proto: "icmp"}).Incomplete)
}
