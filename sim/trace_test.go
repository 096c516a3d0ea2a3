package sim_test

import (
	"encoding/json"
	"fmt"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim"
)

// What the kernel does is held by the recordings in package scenarios. These tests are about pastes that no kernel can be built from.

const card = "$ ip route\ndefault via 192.0.2.254 dev eth0\n192.0.2.0/24 dev eth0 proto kernel scope link src 192.0.2.1\n"

// filter is a whole filter table whose INPUT chain has a policy and rules. The first rule is on line 6.
func filter(policy string, rules ...string) string {
	text := "$ iptables-save\n*filter\n:INPUT " + policy + " [0:0]\n:FORWARD DROP [0:0]\n:OUTPUT ACCEPT [0:0]\n"
	for _, rule := range rules {
		text += "-A INPUT " + rule + "\n"
	}
	return text + "COMMIT\n"
}

// read makes a host of each text: a, b and so on.
func read(t testing.TB, texts ...string) *sim.Network {
	t.Helper()
	var input sim.Input
	for i, text := range texts {
		input.Files = append(input.Files, sim.File{Name: string(rune('a'+i)) + ".txt", Text: text})
	}
	n, err := sim.Read(input)
	require.NoError(t, err)
	return n
}

func query(t testing.TB, flow string) sim.Query {
	t.Helper()
	f, err := sim.ParseFlow(flow)
	require.NoError(t, err)
	return sim.Query{Flow: f}
}

func ask(t testing.TB, n *sim.Network, q sim.Query) *sim.Result {
	t.Helper()
	r, err := n.Trace(q)
	require.NoError(t, err)
	return r
}

func trace(t testing.TB, n *sim.Network, flow string) *sim.Result {
	t.Helper()
	return ask(t, n, query(t, flow))
}

func questions(r *sim.Result) []string {
	var ids []string
	for _, q := range r.Questions {
		ids = append(ids, q.ID)
	}
	return ids
}

func TestRulesAloneGetAnAnswerOrTheOneQuestion(t *testing.T) {
	server := filter("DROP", "-i lo -j ACCEPT", "-m state --state ESTABLISHED -j ACCEPT", "-p tcp --dport 22 -j ACCEPT", "-i eth1 -p tcp --dport 3306 -j ACCEPT")
	docker := "*nat\n:DOCKER - [0:0]\n-A PREROUTING -m addrtype --dst-type LOCAL -j DOCKER\n-A POSTROUTING -s 172.17.0.0/16 ! -o docker0 -j MASQUERADE\n" +
		"-A DOCKER ! -i docker0 -p tcp --dport 8080 -j DNAT --to-destination 172.17.0.2:80\nCOMMIT\n*filter\n:INPUT DROP [0:0]\n:FORWARD DROP [0:0]\n" +
		"-A FORWARD -o docker0 -m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT\n-A FORWARD -i docker0 ! -o docker0 -j ACCEPT\n" +
		"-A FORWARD -d 172.17.0.2/32 ! -i docker0 -o docker0 -p tcp --dport 80 -j ACCEPT\nCOMMIT\n"
	_, router, _ := strings.Cut(gateway, "iptables-save\n")
	for _, c := range []struct {
		paste, flow string
		verdict     sim.Verdict
		asks        []string
	}{
		{server, "198.51.100.7 -> 203.0.113.10:22", sim.Connected, nil},
		{server, "198.51.100.7 -> 203.0.113.10:80", sim.Timeout, nil},
		{server, "a -> 127.0.0.1:80", sim.Connected, nil},
		{server, "udp a -> 198.51.100.7:53", sim.Connected, nil},
		{server, "10.1.1.1 -> 10.1.1.2:3306", sim.Depends, []string{"interface:a:to 10.1.1.1"}},
		{server, "10.1.1.1 -> 10.1.1.2:3306 in eth1", sim.Connected, nil},
		{server, "10.1.1.1 -> 10.1.1.2:3306 in eth0", sim.Timeout, nil},
		{server, "10.1.1.1 -> 198.51.100.7:80", sim.Depends, []string{"own-address:a"}},
		{server, "10.1.1.1 -> 198.51.100.7:80 self 10.1.1.1", sim.Connected, nil},
		{server, "10.1.1.1 -> 198.51.100.7:22 in eth1 out eth0", sim.Timeout, nil},
		{docker, "198.51.100.7 -> 203.0.113.10:8080", sim.Connected, nil},
		{docker, "172.17.0.2 -> 198.51.100.7:443", sim.Connected, nil},
		{docker, "172.17.0.2 -> 172.17.0.1:5432", sim.Timeout, nil},
		{router, "198.51.100.7 -> 203.0.113.10:8080", sim.Timeout, nil},
		{router, "10.0.0.9 -> 198.51.100.7:443", sim.Depends, []string{"interface:a:to 10.0.0.9"}},
		{router, "10.0.0.9 -> 198.51.100.7:443 in eth1", sim.Connected, nil},
	} {
		r := trace(t, read(t, c.paste), c.flow)
		assert.Equal(t, c.verdict, r.Verdict, "%s: %s", c.flow, r.Summary)
		assert.Equal(t, c.asks, questions(r), c.flow)
	}
}

func TestAMissingFactGivesDependsOnlyIfItChangesTheVerdict(t *testing.T) {
	const office = "-m set --match-set office src"
	for name, c := range map[string]struct {
		paste   string
		verdict sim.Verdict
	}{
		"it decides":             {filter("DROP", office+" -j ACCEPT"), sim.Depends},
		"another clause misses":  {filter("DROP", office+" -p udp -j ACCEPT"), sim.Timeout},
		"the rule only logs":     {filter("ACCEPT", office+" -j LOG"), sim.Connected},
		"both ways accept":       {filter("DROP", office+" -j ACCEPT", "-p tcp -j ACCEPT"), sim.Connected},
		"it and its opposite":    {filter("DROP", office+" -j ACCEPT", "-m set ! --match-set office src -j ACCEPT"), sim.Connected},
		"one of two, then again": {filter("ACCEPT", "-p tcp --syn "+office+" -j ACCEPT", "-p tcp --syn -j DROP", "-m set ! --match-set office src -j REJECT"), sim.Depends},
		"an unmodelled match":    {filter("ACCEPT", "-m time --timestart 08:00 -j DROP"), sim.Depends},
		"a queue":                {filter("ACCEPT", "-j NFQUEUE"), sim.Depends},
		"a chain not pasted":     {"$ iptables -S INPUT\n-P INPUT DROP\n-A INPUT -j custom\n", sim.Depends},
		"a chain not reached":    {"$ iptables -S INPUT\n-P INPUT DROP\n-A INPUT -p tcp -j ACCEPT\n-A INPUT -j custom\n", sim.Connected},
		"only another chain":     {"$ iptables -S OUTPUT\n-P OUTPUT ACCEPT\n", sim.Depends},
		"a grep":                 {"$ iptables-save | grep 22\n-A INPUT -p tcp --dport 22 -j ACCEPT\n", sim.Depends},
	} {
		r := trace(t, read(t, c.paste+card), "192.0.2.9 -> 192.0.2.1:80")
		assert.Equal(t, c.verdict, r.Verdict, "%s: %s", name, r.Summary)
		assert.Equal(t, c.verdict == sim.Depends, len(r.Questions) > 0, name)
		for _, o := range r.Outcomes {
			assert.NotEqual(t, sim.Refused, o.Verdict, "%s: an answer must hold for the whole exchange", name)
		}
	}
}

func TestAnAnswerSettlesAQuestion(t *testing.T) {
	n, q := read(t, filter("DROP", "-m set --match-set office src -j ACCEPT")+card), query(t, "192.0.2.9 -> 192.0.2.1:80")
	open := ask(t, n, q)
	require.Len(t, open.Questions, 1)
	assert.Equal(t, "ipset save office", open.Questions[0].Command)
	assert.Equal(t, "192.0.2.9 is not in office", open.Outcomes[0].When[0].Text)
	assert.Zero(t, open.Outcomes[0].Probability, "ignorance is not chance")
	for answer, verdict := range map[string]sim.Verdict{"yes": sim.Connected, "no": sim.Timeout} {
		q.Assume = map[string]string{open.Questions[0].ID: answer}
		assert.Equal(t, verdict, ask(t, n, q).Verdict)
	}
}

func TestADefaultCanBeOverruled(t *testing.T) {
	n, q := read(t, filter("ACCEPT")+card), query(t, "192.0.2.9 -> 192.0.2.1:80")
	listener := ask(t, n, q).Assumptions[0]
	require.Equal(t, "listener:a:tcp 192.0.2.1:80", listener.ID)
	q.Assume = map[string]string{listener.ID: "no"}
	r := ask(t, n, q)
	assert.Equal(t, sim.Refused, r.Verdict)
	assert.True(t, r.Assumptions[0].Stated)
}

func TestChanceHasShares(t *testing.T) {
	r := trace(t, read(t, filter("ACCEPT", "-p tcp --syn -m statistic --mode random --probability 0.25 -j REJECT")+card), "192.0.2.9 -> 192.0.2.1:80")
	require.Len(t, r.Outcomes, 2)
	assert.InDelta(t, 0.25, r.Outcomes[0].Probability, 1e-6)
	assert.InDelta(t, 0.75, r.Outcomes[1].Probability, 1e-6)
	assert.Contains(t, r.Summary, "depends on chance: 1 time in 4 it is refused")
	assert.Empty(t, r.Questions)
}

func TestASourcePortThatRulesTellApartIsLeftToChance(t *testing.T) {
	n := read(t, filter("DROP", "-p tcp --sport 49152:65535 -j ACCEPT")+card)
	r := trace(t, n, "192.0.2.9 -> 192.0.2.1:80")
	require.Len(t, r.Outcomes, 2)
	assert.InDelta(t, (61000-49152)/(61000-32768.0), r.Outcomes[1].Probability, 1e-6)
	assert.Equal(t, sim.Timeout, trace(t, n, "192.0.2.9 -> 192.0.2.1:80 sport 40000").Verdict)
	assert.Equal(t, sim.Connected, trace(t, read(t, filter("DROP", "-p tcp --sport 1024: -j ACCEPT")+card), "192.0.2.9 -> 192.0.2.1:80").Verdict)
}

func TestManyUndecidedRulesAreAllFollowed(t *testing.T) {
	var rules []string
	for i := range 200 {
		rules = append(rules, fmt.Sprintf("-m set --match-set s%d src -j ACCEPT", i))
	}
	assert.Equal(t, sim.Connected, trace(t, read(t, filter("ACCEPT", rules...)+card), "192.0.2.9 -> 192.0.2.1:80").Verdict)
	r := trace(t, read(t, filter("DROP", rules...)+card), "192.0.2.9 -> 192.0.2.1:80")
	assert.Len(t, r.Outcomes, 2)
	require.Len(t, r.Questions, 1, "like questions are asked once")
	assert.Len(t, r.Questions[0].Alike, 199)
}

func TestTooManyStatesGiveDependsAndSaySo(t *testing.T) {
	var rules []string
	for bit := range 30 {
		rules = append(rules, fmt.Sprintf("-m set --match-set s%d src -j MARK --set-xmark %#x/%#[2]x", bit, 1<<bit))
	}
	r := trace(t, read(t, filter("ACCEPT", rules...)+card), "192.0.2.9 -> 192.0.2.1:80")
	assert.Equal(t, sim.Depends, r.Verdict)
	assert.Contains(t, r.Summary, "too many undecided rules")
}

func TestAFlowThatCannotBeTracedNamesItsCause(t *testing.T) {
	twins := read(t, card, card)
	loop := read(t, "*filter\n:x - [0:0]\n:y - [0:0]\n-A INPUT -j x\n-A x -j y\n-A y -j x\nCOMMIT\n"+card)
	for _, c := range []struct {
		n           *sim.Network
		flow        sim.Flow
		field, says string
	}{
		{twins, sim.Flow{From: "192.0.2.1", To: "192.0.2.9:80"}, "from", "a.txt:3: 2 hosts have the address 192.0.2.1"},
		{twins, sim.Flow{From: "c", To: "192.0.2.9:80"}, "from", `"c" is not an address, or a host`},
		{twins, sim.Flow{From: "192.0.2.300", To: "192.0.2.9:80"}, "from", "is not an address"},
		{twins, sim.Flow{From: "2001:db8::1", To: "192.0.2.9:80"}, "from", "not of one family"},
		{twins, sim.Flow{From: "198.51.100.7", To: "127.0.0.1:80"}, "from", "only a host itself can call"},
		{twins, sim.Flow{From: "a", To: "192.0.2.9"}, "to", "tcp needs a port"},
		{twins, sim.Flow{From: "a", To: "192.0.2.9:70000"}, "to", "between 1 and 65535"},
		{twins, sim.Flow{From: "a", To: "192.0.2.9:80", Proto: "icmp"}, "to", "a ping has no port"},
		{twins, sim.Flow{From: "a", To: "example.org:80"}, "to", "not looked up in DNS"},
		{twins, sim.Flow{From: "a", To: "224.0.0.251:53"}, "to", "multicast"},
		{twins, sim.Flow{From: "a", To: "192.0.2.9:80", Proto: "sctp"}, "proto", "not tcp, udp or icmp"},
		{twins, sim.Flow{From: "10.0.0.1", To: "192.0.2.1:80", In: "eth7"}, "in", `no host has an interface "eth7"`},
		{read(t, card, "/ # ip route\ndefault via 169.254.1.1 dev eth0\n169.254.1.1 dev eth0 scope link\n"), sim.Flow{From: "b", To: "192.0.2.1:80"}, "self", "no address of b"},
		{loop, sim.Flow{From: "192.0.2.9", To: "192.0.2.1:80"}, "", "jumps round in a circle"},
	} {
		_, err := c.n.Trace(sim.Query{Flow: c.flow})
		var e *sim.Error
		require.ErrorAs(t, err, &e, c.says)
		assert.Equal(t, c.field, e.Field, c.says)
		assert.Contains(t, e.Error(), c.says)
	}
}

func TestAGatewayWithNoDumpLosesWhatLiesBehindAHost(t *testing.T) {
	node := func(own, pods string) string {
		return "$ ip route\ndefault via 10.128.0.1 dev ens3 src " + own + "\n10.128.0.1 dev ens3 scope link src " + own + "\n" + pods + ".0/24 dev pods proto kernel scope link src " + pods + ".1\n"
	}
	n := read(t, node("10.128.0.2", "10.1.1"), node("10.128.0.3", "10.1.2"))
	assert.Equal(t, "b", trace(t, n, "a -> 10.128.0.3:22").Outcomes[0].Delivered.Host)
	lost := trace(t, n, "a -> 10.1.2.7:80").Outcomes[0]
	assert.Equal(t, sim.Timeout, lost.Verdict)
	assert.Equal(t, sim.Place{File: "a.txt", Line: 2}, lost.Stops[0].Place)
}

func TestWhatIsNotSimulatedIsSaidBesideTheVerdict(t *testing.T) {
	gre := "$ ip -d addr\n2: gre1@NONE: <POINTOPOINT,NOARP,UP,LOWER_UP> mtu 1476\n    link/gre 192.0.2.1 peer 192.0.2.2\n    gre remote 192.0.2.2 local 192.0.2.1\n    inet 10.9.0.1/30 scope global gre1\n"
	assert.Contains(t, trace(t, read(t, gre), "a -> 10.9.0.2:22").Caveats[0].Text, "not simulated")
	for detail, want := range map[string]string{"ipvlan mode l2 bridge": "ipvlan device", "macvlan mode private": "private mode of the macvlan device"} {
		guest := "$ ip -d addr\n" + link("5: eth0@if2", "", detail, "10.9.0.1/24")
		assert.Contains(t, trace(t, read(t, guest), "a -> 10.9.0.2:22").Caveats[0].Text, want)
	}
	assert.Contains(t, trace(t, read(t, filter("DROP")), "2001:db8::9 -> [2001:db8::1]:22").Caveats[0].Text, "only IPv4 rules for a")
	assert.Contains(t, trace(t, read(t, card), "192.0.2.8 -> 192.0.2.9:22").Caveats[0].Text, "none of the pasted hosts")
}

func TestMaskedAddressesAreShownAsTyped(t *testing.T) {
	n := read(t, strings.ReplaceAll(filter("ACCEPT", "-s 192.0.2.9/32 -j DROP")+card, "192.0.2", "x.59.172"))
	r := trace(t, n, "x.59.172.9 -> x.59.172.1:80")
	assert.Equal(t, sim.Timeout, r.Verdict)
	assert.Equal(t, "x.59.172.9", r.Outcomes[0].Steps[0].Packet.Src)
	mended, err := n.Apply(r.Fixes[0].Edits...)
	require.NoError(t, err)
	assert.Equal(t, sim.Connected, trace(t, mended, "x.59.172.9 -> x.59.172.1:80").Verdict)
}

func TestStepsShowThePacketAndWhatChanged(t *testing.T) {
	r := trace(t, read(t, gateway), "10.0.0.9 -> 198.51.100.7:443 sport 40000")
	var told []string
	for _, s := range r.Outcomes[0].Steps {
		for _, c := range s.Changes {
			if !s.Dull {
				told = append(told, fmt.Sprintf("%s %s %s: %s > %s", s.Leg, s.Hook, c.Field, c.Old, c.New))
			}
		}
	}
	assert.Equal(t, []string{
		"request postrouting source: 10.0.0.9:40000 > 203.0.113.10:40000",
		"reply prerouting destination: 203.0.113.10:40000 > 10.0.0.9:40000",
	}, told)
	var nodes []string
	for _, node := range r.Map.Nodes {
		nodes = append(nodes, node.Name)
	}
	assert.Equal(t, []string{"10.0.0.9", "a", "203.0.113.1", "198.51.100.7"}, nodes)
	assert.Len(t, r.Map.Links, 3)
}

func TestAnyLineCanBeAsked(t *testing.T) {
	n := read(t, filter("DROP", "-p tcp --dport 22 -j ACCEPT", "-p tcp --dport 80 -j ACCEPT", "-p tcp -j REJECT")+card)
	for line, want := range map[int]sim.LineReport{
		1:  {Status: sim.LineNotARule},
		6:  {Status: sim.LineMissed, Text: "It does not match the request: it wants `--dport 22`, but the port is 80."},
		7:  {Status: sim.LineMatched, Text: "It matches the request: filter INPUT accepts it."},
		8:  {Status: sim.LineNotReached, Text: "It is never reached: the request leaves filter INPUT earlier, by the rule at a.txt:7."},
		11: {Status: sim.LineMissed},
		12: {Status: sim.LineMatched},
	} {
		got, err := n.AskLine(query(t, "192.0.2.9 -> 192.0.2.1:80"), sim.Place{File: "a.txt", Line: line})
		require.NoError(t, err)
		assert.Equal(t, want.Status, got.Status, line)
		assert.Contains(t, got.Text, want.Text)
	}
}

func TestSuggestionsComeFromThePaste(t *testing.T) {
	s := read(t, gateway+"$ tcpdump -n\n09:05:31.950671 IP 10.0.0.9.40000 > 198.51.100.7.443: Flags [S], seq 1, length 0\n").Suggest()
	assert.Equal(t, "a", s.From[0].Value)
	assert.Contains(t, s.To, sim.Suggestion{Value: "203.0.113.10:8080", Label: "forwarded by a", Proto: "tcp"})
	assert.ElementsMatch(t, []string{"eth0", "eth1"}, s.Interfaces)
	require.Len(t, s.Flows, 1)
	assert.Equal(t, "198.51.100.7:443", s.Flows[0].To)
}

func TestGoroutinesGetTheSameResultFromOneNetwork(t *testing.T) {
	n, q := read(t, gateway), query(t, "198.51.100.7 -> 203.0.113.10:8080")
	q.Saw = sim.Refused
	results := make([]string, 4)
	var all sync.WaitGroup
	for i := range results {
		all.Go(func() {
			r, err := n.Trace(q)
			assert.NoError(t, err)
			text, err := json.Marshal(r)
			assert.NoError(t, err)
			results[i] = string(text)
		})
	}
	all.Wait()
	for _, r := range results {
		assert.Equal(t, results[0], r)
	}
}

func TestAHostWithIPv6SwitchedOffTakesNoPartInIt(t *testing.T) {
	const off, out, in = "$ sysctl -a | grep disable_ipv6\nnet.ipv6.conf.all.disable_ipv6 = 1\n", "a -> [2001:db8::7]:80", "2001:db8::9 -> [2001:db8::1]:80"
	for _, flow := range []string{out, in} {
		r := trace(t, read(t, off), flow)
		assert.Equal(t, sim.Unreachable, r.Verdict)
		assert.Contains(t, r.Summary, "IPv6 is switched off there (a.txt:2)")
		require.NotEmpty(t, r.Fixes)
		assert.Equal(t, sim.Connected, r.Fixes[0].Verdict)
		for _, setBack := range []string{"net.ipv6.conf.eth0.disable_ipv6 = 0\n", "$ ip -br addr\neth0 UP 2001:db8::1/64\n"} {
			assert.Equal(t, sim.Connected, trace(t, read(t, off+setBack), flow).Verdict, setBack)
		}
	}
	assert.Equal(t, sim.Connected, trace(t, read(t, off+"net.ipv6.conf.lo.disable_ipv6 = 0\n"), "a -> [::1]:80").Verdict)
	assert.Equal(t, sim.Connected, trace(t, read(t, off), "a -> 192.0.2.7:80").Verdict)
}

func TestACallToALinkWithoutACarrierGetsAVerdict(t *testing.T) {
	r := trace(t, read(t, "$ ip addr\n2: eth0: <NO-CARRIER,BROADCAST,UP> mtu 1500\n    inet 192.0.2.1/24 scope global eth0\n"), toWeb)
	assert.Equal(t, sim.Unreachable, r.Verdict)
	assert.Contains(t, r.Summary, "its eth0 has no carrier (a.txt:2)")
}
