package sim_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios/probe"
	"github.com/whydrop/whydrop/sim"
)

const (
	loggedWeb   = "IN=eth0 OUT= MAC=02:00 SRC=192.0.2.9 DST=192.0.2.1 LEN=60 PROTO=TCP SPT=40000 DPT=80 SYN URGP=0\n"
	capturedSYN = "10:00:00.000001 eth0 In  IP 192.0.2.9.40000 > 192.0.2.1.80: Flags [S], seq 1, length 0\n"
	capturedAck = "10:00:00.000002 eth0 Out IP 192.0.2.1.80 > 192.0.2.9.40000: Flags [S.], seq 1, length 0\n"
	tcpdumpWeb  = "$ tcpdump -ni any port 80\n"
)

func TestALogLineSaysWhichWayTheFlowTook(t *testing.T) {
	const ufw = "$ ufw status verbose\nStatus: active\nDefault: deny (incoming), allow (outgoing), deny (routed)\n\nand the log has\n"
	routed := "[UFW BLOCK] " + strings.Replace(loggedWeb, "OUT=", "OUT=eth1", 1)
	for log, chain := range map[string]string{"[UFW BLOCK] " + loggedWeb: "INPUT", routed: "FORWARD"} {
		n := read(t, ufw+log)
		assert.Contains(t, trace(t, n, toWeb).Summary, chain)
		require.Len(t, n.Suggest().Flows, 1)
		assert.Contains(t, ask(t, n, sim.Query{Flow: n.Suggest().Flows[0]}).Summary, chain)
	}
}

func TestALoggedBlockStandsInForRulesThatWereNotPasted(t *testing.T) {
	for prefix, verdict := range map[string]sim.Verdict{"[UFW BLOCK] ": sim.Timeout, "FINAL_REJECT: ": sim.Unreachable,
		"seen ": sim.Connected} {
		n := read(t, card+"$ dmesg\n"+prefix+loggedWeb)
		r := trace(t, n, toWeb)
		assert.Equal(t, verdict, r.Verdict, prefix)
		assert.Empty(t, r.Fixes, "rules that were not pasted cannot be changed")
		assert.Zero(t, n.Receipt().Hosts[0].Rules)
		other := trace(t, n, "192.0.2.9 -> 192.0.2.1:22")
		assert.Equal(t, sim.Connected, other.Verdict, "it says nothing of other flows")
		assert.Contains(t, other.Doubts, "no firewall rules were pasted for a")
	}
	assert.Equal(t, sim.Timeout, trace(t, read(t, "[UFW BLOCK] "+loggedWeb), toWeb).Verdict, "the line alone is enough")
	other := query(t, "192.0.2.9 -> 192.0.2.1:22")
	other.Saw = sim.Timeout
	assert.Equal(t, sim.Depends, ask(t, read(t, "[UFW BLOCK] "+loggedWeb), other).Verdict, "but not for another flow")
}

func TestALogThatThePastedRulesContradictIsInTheFirstLine(t *testing.T) {
	r := trace(t, read(t, filter("DROP", "-p tcp --dport 80 -j ACCEPT")+card+"$ dmesg\nDROP: "+loggedWeb), toWeb)
	assert.Equal(t, sim.Connected, r.Verdict)
	assert.Contains(t, r.Summary, "shows the firewall block the request, which the dumps do not explain")
	assert.NotEmpty(t, r.Suspects)
}

func TestSightingsAnswerAQuestionEvenOnceSomethingIsChanged(t *testing.T) {
	banned := filter("ACCEPT", "-m set --match-set banned src -j DROP") + card
	for seen, verdict := range map[string]sim.Verdict{
		tcpdumpWeb + capturedSYN + capturedAck:                          sim.Connected,
		tcpdumpWeb + capturedSYN:                                        sim.Depends, // something else may drop it
		"$ dmesg\nTRACE: filter:INPUT:rule:1 " + loggedWeb:              sim.Timeout,
		"$ dmesg\nTRACE: filter:INPUT:policy:2 " + loggedWeb:            sim.Connected,
		"$ dmesg\nDROP: " + strings.Replace(loggedWeb, "=80", "=81", 1): sim.Depends,
	} {
		n := read(t, banned+seen)
		assert.Equal(t, verdict, trace(t, n, toWeb).Verdict, seen)
		for how, changed := range changedFrom(t, n, banned, "-A INPUT -p udp -j DROP") {
			assert.Equal(t, verdict, trace(t, changed, toWeb).Verdict, how, seen)
			d, err := n.Diff(changed, sim.Scope{Proto: "tcp"}, nil)
			require.NoError(t, err)
			assert.Empty(t, d.Differences, how, seen)
		}
	}
}

// changedFrom returns a network with a rule added to its first table, in each way that a user has.
func changedFrom(t *testing.T, n *sim.Network, rules, rule string) map[string]*sim.Network {
	t.Helper()
	edited, err := n.Apply(sim.Edit{Command: "iptables " + rule})
	require.NoError(t, err)
	later, err := n.Later(sim.Input{Files: []sim.File{{Name: "a.txt", Text: with(rules, "COMMIT", rule+"\nCOMMIT")}}})
	require.NoError(t, err)
	before, _, _ := strings.Cut(rules, "COMMIT")
	input := n.Input()
	input.LineEdits = []sim.LineEdit{{Place: sim.Place{File: "a.txt", Line: strings.Count(before, "\n") + 1}, Text: rule + "\nCOMMIT"}}
	retyped, err := sim.Read(input)
	require.NoError(t, err)
	return map[string]*sim.Network{"a command": edited, "a later state": later, "a line": retyped}
}

func TestAChangeToALoggedFlowIsAsSureAsItsLog(t *testing.T) {
	banned := filter("ACCEPT", "-m set --match-set banned src -j DROP") + card
	n := read(t, banned+tcpdumpWeb+capturedSYN+capturedAck)
	for how, changed := range changedFrom(t, n, banned, "-A INPUT -p tcp --dport 80 -j REJECT") {
		assert.Equal(t, sim.Refused, trace(t, changed, toWeb).Verdict, how)
		d, err := probe.Diff(n, changed, sim.Scope{From: "192.0.2.8/30", To: "192.0.2.1"}, rand.New(rand.NewPCG(1, 1)), 24)
		require.NoError(t, err, how)
		assert.Equal(t, sim.Closes, d.Differences[0].Effect, how)
	}
	for _, command := range []string{"ipset add banned 192.0.2.9", "iptables -t nat -A PREROUTING -p tcp -j REDIRECT --to-ports 81"} {
		changed, err := n.Apply(sim.Edit{Command: command})
		require.NoError(t, err)
		assert.NotEqual(t, sim.Connected, trace(t, changed, toWeb).Verdict, "the capture says nothing of this: %s", command)
	}
}

func TestALoggedBanEndsWithTheEditThatLiftsIt(t *testing.T) {
	n := read(t, filter("ACCEPT", "-m set --match-set banned src -j DROP")+card+"$ dmesg\nTRACE: filter:INPUT:rule:1 "+loggedWeb)
	for command, verdict := range map[string]sim.Verdict{
		"ipset del banned 192.0.2.9": sim.Depends, // a subnet that holds it may be a member too
		"ipset flush banned":         sim.Connected, "ipset flush": sim.Connected, "iptables -D INPUT 1": sim.Connected,
	} {
		changed, err := n.Apply(sim.Edit{Command: command})
		require.NoError(t, err)
		assert.Equal(t, verdict, trace(t, changed, toWeb).Verdict, command)
	}
	added, err := n.Apply(sim.Edit{Command: "ipset add banned 192.0.2.77"})
	require.NoError(t, err)
	assert.Equal(t, sim.Timeout, trace(t, added, toWeb).Verdict, "another's ban lifts none")
	n = read(t, card+"$ nft -t list ruleset\ntable ip f {\n set s {\n type ipv4_addr\n }\n chain in {\n type filter hook input priority 0;\n"+
		" ip saddr @s drop\n }\n}\n"+"$ dmesg\nTRACE: f:in:rule:1 "+loggedWeb)
	require.Equal(t, sim.Timeout, trace(t, n, toWeb).Verdict)
	changed, err := n.Apply(sim.Edit{Command: "nft delete element ip f s { 192.0.2.9 }"})
	require.NoError(t, err)
	assert.NotEqual(t, sim.Timeout, trace(t, changed, toWeb).Verdict)
}

func TestACaptureRulesSuspectsOut(t *testing.T) {
	for seen, c := range map[string]struct{ first, gone string }{
		tcpdumpWeb + capturedSYN:                           {"iptables", "fabric"},
		tcpdumpWeb + "0 packets captured\n":                {"fabric", "iptables"},
		tcpdumpWeb + capturedSYN + capturedAck:             {"policy-routing", "iptables"},
		"$ tcpdump -ni eth7 port 80\n0 packets captured\n": {"iptables", ""},
	} {
		kinds := suspects(t, read(t, card+seen), toWeb, sim.Timeout)
		require.NotEmpty(t, kinds, seen)
		assert.Equal(t, c.first, kinds[0], seen)
		assert.NotContains(t, kinds, c.gone, seen)
	}
}

func TestWhatACaptureHasSettledIsNotAskedAgain(t *testing.T) {
	q := query(t, toWeb)
	q.Saw = sim.Timeout
	r := ask(t, read(t, card+tcpdumpWeb+"0 packets captured\n"), q)
	assert.Contains(t, r.Summary, "shows no packet of the flow")
	assert.Contains(t, r.Suspects[0].Command, "describe-security-groups")
	assert.NotContains(t, fmt.Sprint(r.Next), "tcpdump")
}

func TestAClientsErrorIsWhatTheUserSaw(t *testing.T) {
	const failed = ":~$ curl http://192.0.2.1/\ncurl: (28) Connection timed out after 5001 milliseconds\n"
	server := "root@a:~" + strings.Replace(card, "$", "#", 1)
	n := read(t, server+"me@laptop"+failed)
	assert.Len(t, n.Receipt().Hosts, 1, "the laptop is no host")
	assert.Equal(t, sim.Timeout, trace(t, n, toWeb).Saw)
	assert.NotEmpty(t, trace(t, n, toWeb).Suspects)
	assert.Empty(t, trace(t, n, "192.0.2.9 -> 192.0.2.1:22").Saw)
	assert.Empty(t, trace(t, read(t, server+"me@a"+failed), toWeb).Saw, "that call was the server's own")
}

func TestASymptomAloneGetsANextStep(t *testing.T) {
	for saw, first := range map[sim.Verdict]string{
		sim.Timeout: "fabric", sim.Refused: "listener", sim.Unreachable: "iptables", sim.Denied: "nftables", sim.Stall: "mtu",
		sim.Intermittent: "conntrack", sim.Connected: "iptables",
	} {
		r, err := sim.Triage(sim.Query{Flow: sim.Flow{To: "https://me:secret@shop.example/cart"}, Saw: saw})
		require.NoError(t, err)
		assert.Equal(t, sim.Depends, r.Verdict)
		assert.Contains(t, r.Headline, "usually")
		assert.Equal(t, first, r.Suspects[0].Kind, saw)
		assert.NotContains(t, fmt.Sprint(r.Next, r.Summary, r.Flow), "secret")
	}
	_, err := sim.Triage(sim.Query{Flow: sim.Flow{To: "192.0.2.1:80"}})
	assert.ErrorContains(t, err, "say what you saw")
	assert.NotContains(t, suspects(t, read(t, capturedSYN), toWeb, sim.Timeout), "fabric", "a capture alone narrows it")
}

func TestTheEndsOfAFlowMayBeSaidLoosely(t *testing.T) {
	rules := filter("DROP", "-s 203.0.113.0/24 -j ACCEPT", "-p tcp --dport 443 -j ACCEPT")
	for _, paste := range []string{rules, rules + card} {
		n := read(t, paste)
		for flow, verdict := range map[string]sim.Verdict{
			"internet -> :443": sim.Connected, "internet -> :22": sim.Timeout, "192.0.2.9 -> a:443": sim.Connected,
			"internet -> https://shop.example/cart?x=1": sim.Connected, "internet -> http://shop.example": sim.Timeout,
			"192.0.2.9 -> https://192.0.2.1:8443/": sim.Timeout, "a -> https://shop.example": sim.Timeout,
		} {
			r := trace(t, n, flow)
			assert.Equal(t, verdict, r.Verdict, flow)
			assert.NotContains(t, r.Summary, ".200", "a made-up address is not shown")
		}
		assert.Regexp(t, `^iptables -A INPUT (-d 192.0.2.1 )?-p tcp --dport 22 -j ACCEPT$`,
			holdFixes(t, n, query(t, "internet -> :22"))[0].Command)
	}
	masked := trace(t, read(t, filter("DROP")), "10.0.0.5 -> 203.0.xx.xx:22")
	assert.Equal(t, sim.Timeout, masked.Verdict, "an address may be masked in the flow alone")
}

func TestAnErrorNamesWhatIsWrongWithAnAddress(t *testing.T) {
	n := read(t, card)
	for flow, says := range map[sim.Flow]string{
		{From: "203.0.113.999", To: "a:80"}: "999 is more than 255",
		{From: "203.0.113.9:5", To: "a:80"}: "source port",
		{From: "10.0.0.0/8", To: "a:80"}:    "it is a prefix",
		{From: "a", To: "10.0.1:80"}:        "this has 3",
		{From: "a", To: "10.0.0.01:80"}:     "leading zero",
		{From: "a", To: "gopher://b/"}:      "add the port",
	} {
		_, err := n.Trace(sim.Query{Flow: flow})
		assert.ErrorContains(t, err, says)
	}
}

func TestAllFlowsUseALogAsItsFlowsTraceDoes(t *testing.T) {
	const banned = "-m set --match-set banned src -j DROP"
	forwarded := "$ iptables-save\n*nat\n:PREROUTING ACCEPT [0:0]\n-A PREROUTING -p tcp --dport 8080 -j DNAT --to-destination 10.0.0.2:80\n" +
		"COMMIT\n*filter\n:FORWARD ACCEPT [0:0]\n-A FORWARD " + banned + "\nCOMMIT\n" +
		"$ ip -br addr\neth0 UP 192.0.2.1/24\neth1 UP 10.0.0.1/24\n$ dmesg\nTRACE: filter:FORWARD:rule:1 " +
		strings.NewReplacer("OUT=", "OUT=eth1", "DST=192.0.2.1", "DST=10.0.0.2").Replace(loggedWeb)
	unanswered := with(forwarded, "--dport 8080", "--dport 8000:8080")
	for text, flow := range map[string]string{
		unanswered: "192.0.2.9 -> 192.0.2.1:8077",
		filter("ACCEPT", banned) + card + "$ dmesg\nTRACE: filter:INPUT:rule:1 " + loggedWeb: toWeb,
		filter("ACCEPT", "-i eth0 -j DROP") + "$ dmesg\nseen " + loggedWeb:                   toWeb,
		forwarded: "192.0.2.9 -> 192.0.2.1:8080",
	} {
		n, logged := read(t, text), query(t, flow).Flow
		require.Equal(t, sim.Timeout, trace(t, n, flow).Verdict, text)
		scope := sim.Scope{From: "192.0.2.8/29", To: "192.0.2.1"}
		assert.NoError(t, probe.Reach(n, scope, rand.New(rand.NewPCG(1, 1)), 16, logged), text)
	}
}

func TestAllFlowsUseEveryLineOfALongLog(t *testing.T) {
	text := filter("ACCEPT", "-m set --match-set banned src -j DROP") + card + "$ dmesg\n"
	for i := range 1000 {
		verdict := []string{"rule:1", "policy:2"}[i%2]
		text += "TRACE: filter:INPUT:" + verdict + " " + with(loggedWeb, "192.0.2.9", fmt.Sprintf("11.0.%d.%d", i/250, 1+i%250))
	}
	n, scope := read(t, text), sim.Scope{From: "11.0.0.0/22", To: "192.0.2.1"}
	require.Equal(t, sim.Connected, trace(t, n, "11.0.3.250 -> 192.0.2.1:80").Verdict)
	assert.NoError(t, probe.Reach(n, scope, rand.New(rand.NewPCG(1, 1)), 40, query(t, "11.0.3.250 -> 192.0.2.1:80").Flow))
}

func TestAllFlowsUseWhatIsSeenOfThemAfterMasquerading(t *testing.T) {
	n := read(t, "$ iptables-save\n*nat\n:POSTROUTING ACCEPT [0:0]\n-A POSTROUTING -o eth0 -j MASQUERADE\nCOMMIT\n"+
		"*filter\n:FORWARD ACCEPT [0:0]\n-A FORWARD -i eth1 -m set --match-set banned dst -j DROP\nCOMMIT\n"+
		"$ ip -br addr\neth0 UP 192.0.2.9/24\neth1 UP 10.0.0.1/16\n"+tcpdumpWeb+
		strings.NewReplacer(" In ", " Out", " Out ", " In  ").Replace(capturedSYN+capturedAck))
	require.Equal(t, sim.Connected, trace(t, n, "10.0.7.7 -> 192.0.2.1:80").Verdict)
	require.Equal(t, sim.Depends, trace(t, n, "10.0.7.7 -> 192.0.2.1:81").Verdict)
	scope := sim.Scope{From: "10.0.0.0/16", To: "192.0.2.0/29"}
	assert.NoError(t, probe.Reach(n, scope, rand.New(rand.NewPCG(1, 1)), 40, query(t, "10.0.7.7 -> 192.0.2.1:80").Flow))
}

func TestLogsAloneShowWhatIsBlockedAndNothingOpen(t *testing.T) {
	scope, logged := sim.Scope{From: "192.0.2.8/30", To: "192.0.2.1"}, query(t, toWeb).Flow
	for text, verdict := range map[string]sim.Verdict{
		"[UFW BLOCK] " + loggedWeb: sim.Timeout,
		tcpdumpWeb + capturedSYN:   sim.Depends,
		"$ curl http://192.0.2.1/\ncurl: (28) Connection timed out after 5001 milliseconds\n": sim.Depends,
	} {
		n := read(t, text)
		require.Equal(t, verdict, trace(t, n, toWeb).Verdict, text)
		require.NoError(t, probe.Reach(n, scope, rand.New(rand.NewPCG(1, 1)), 16, logged), text)
		assert.Contains(t, reach(t, n, scope).Summary, "cannot show what is open")
		_, err := n.Reach(sim.Scope{}, nil)
		assert.ErrorContains(t, err, "add a host's")
		_, err = n.Diff(read(t, filter("DROP")), scope, nil)
		assert.ErrorContains(t, err, "add a host's")
	}
}

func TestALogOfOnePortSaysNoMoreOfAnotherThanItsTraceDoes(t *testing.T) {
	rules := "$ iptables-save\n*nat\n:PREROUTING ACCEPT [0:0]\n" +
		"-A PREROUTING -i eth1 -p tcp --dport 81 -m set --match-set b src -j REDIRECT --to-ports 80\nCOMMIT\n" +
		with(filter("DROP", "-i eth2 -p tcp -j REJECT"), "COMMIT", "-A FORWARD -j ACCEPT\nCOMMIT")
	n := read(t, rules+"$ dmesg\nseen "+with(loggedWeb, "OUT=", "OUT=eth0"))
	given := []sim.Flow{query(t, toWeb).Flow, query(t, "192.0.2.9 -> 192.0.2.1:81").Flow}
	assert.NoError(t, probe.Reach(n, sim.Scope{From: "192.0.2.9", To: "192.0.2.1"}, rand.New(rand.NewPCG(1, 1)), 8, given...))
}
