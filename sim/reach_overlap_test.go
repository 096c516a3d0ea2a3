package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios/probe"
	"github.com/whydrop/whydrop/sim"
)

// routerRules are those of a host that forwards, and whose addresses were not pasted.
var routerRules = with(filter("DROP", "-i lo -j ACCEPT", "-p tcp --dport 22 -j ACCEPT"),
	"COMMIT", "-A FORWARD -p tcp --dport 80 -j ACCEPT\nCOMMIT")

func TestRangesThatOverlapAgreeWithSingleTraces(t *testing.T) {
	for name, c := range map[string]struct{ text, within, old, new string }{
		"a host's own subnet":   {filter("DROP", "-i lo -j ACCEPT") + card, "192.0.2.0/24", "-i lo", "-i eth0"},
		"beyond its gateway":    {routerRules + card, "11.0.0.0/28", "--dport 80", "--dport 81"},
		"rules alone":           {routerRules, "10.0.0.248-10.0.1.7", "-i lo", "-i eth0"},
		"wide, beyond it":       {routerRules + card, "11.0.0.0/8", "--dport 80", "--dport 81"},
		"wide, by rules alone":  {routerRules, "10.0.0.0/8", "--dport 22", "--dport 23"},
		"wide, only to itself":  {routerRules, "10.0.0.0/8", "-i lo -j", "-i lo -p tcp -j"},
		"wide, among pods":      {configSamples["a policy for every pod"].text, "10.0.0.0/8", "port: 80", "port: 81"},
		"wide, in IPv6":         {with(with(routerRules, "iptables", "ip6tables"), "-i lo", "-p ipv6-icmp"), "fd00::/48", "--dport 22", "--dport 23"},
		"pods that are unnamed": {configSamples["a policy for every pod"].text, "10.1.0.0/28", "port: 80", "port: 81"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, scope, random := read(t, c.text), sim.Scope{From: c.within, To: c.within}, rand.New(rand.NewPCG(1, 1))
			require.NoError(t, probe.Reach(n, scope, random, 40))
			d, err := probe.Diff(n, read(t, with(c.text, c.old, c.new)), scope, random, 40)
			require.NoError(t, err)
			assert.NotEmpty(t, d.Differences)
		})
	}
}

func TestAChangeThatOnlyAHostsCallsToItselfSeeIsFound(t *testing.T) {
	scope := sim.Scope{From: "192.0.2.0/24", To: "192.0.2.0/24"}
	d := diffAfter(t, read(t, filter("ACCEPT")+card), scope, "iptables -A INPUT -i lo -p tcp --dport 22 -j DROP")
	assert.Contains(t, fmt.Sprint(d.Differences), "tcp 192.0.2.1 -> 192.0.2.1:22")
}

func TestOnlyWhatRegionsCannotListIsAnException(t *testing.T) {
	for _, c := range []struct {
		text   string
		scope  sim.Scope
		within []int
	}{
		{routerRules, sim.Scope{From: "10.0.0.0/8", To: "10.0.0.0/8"}, []int{32, 24}},
		{routerRules, sim.Scope{From: "10.0.0.0/24", To: "10.0.0.0/8"}, nil},
		{routerRules, sim.Scope{From: "10.0.0.0/8", To: "172.16.0.0/12"}, nil},
		{routerRules, sim.Scope{From: "10.0.0.0/8", To: "10.0.0.0/8", In: "eth0", Out: "eth1"}, nil},
		{routerRules + card, sim.Scope{From: "11.0.0.0/8", To: "11.0.0.0/8"}, []int{32}},
		{routerRules + with(card, "/24", "/23"), sim.Scope{From: "192.0.2.0/23", To: "192.0.2.0/23"}, nil},
	} {
		c.scope.Proto = "tcp"
		n := read(t, c.text)
		var within []int
		r, err := n.Reach(c.scope, nil)
		require.NoError(t, err)
		assert.Equal(t, c.within != nil, r.Incomplete, "a reader of the regions alone must be told")
		for _, e := range r.Exceptions {
			assert.Contains(t, r.Unfinished, e.Flows)
			within = append(within, e.Within)
			assert.Equal(t, e.Verdict, trace(t, n, e.Example).Verdict, e.Example)
		}
		assert.Equal(t, c.within, slices.Compact(within), c.scope)
		c.scope.Brief = true
		assert.False(t, reach(t, n, c.scope).Incomplete, "rows leave such flows out")
	}
}

func TestAScopeMayHoldAddressesThatAreMadeUp(t *testing.T) {
	for _, text := range []string{exposedShop, configSamples["a policy for every pod"].text} {
		var given []sim.Flow
		for _, from := range []string{"10.213.0.9", "10.214.0.9", "10.215.0.1", "10.215.0.9"} {
			for _, to := range []string{"10.213.255.254", "10.214.255.253", "10.214.255.254", "10.215.255.254"} {
				given = append(given, query(t, from+" -> "+to+":80").Flow)
			}
		}
		scope := sim.Scope{From: "10.212.0.0/14", To: "10.213.255.248/29,10.214.255.248/29,10.215.255.248/29"}
		assert.NoError(t, probe.Reach(read(t, text), scope, rand.New(rand.NewPCG(1, 1)), 0, given...))
	}
}

func TestAHostThatIsOneOfManySendersIsNotOpenForCallingItself(t *testing.T) {
	n := read(t, filter("DROP", "-i lo -j ACCEPT", established, "-p tcp --dport 22 -j ACCEPT"))
	assert.Equal(t, "From the Internet to 203.0.113.10, open: tcp 22.", reach(t, n, sim.Scope{From: "internet", To: "203.0.113.10"}).Summary)
	for _, ends := range []string{"internet -> 203.0.113.10", "10.0.0.0/8 -> 10.0.0.5", "10.0.0.0/28 -> 10.0.0.0/28"} {
		assert.Equal(t, sim.StatusOK, statusOf(t, n, "tcp "+ends+":5432 expect blocked"), ends)
	}
}
