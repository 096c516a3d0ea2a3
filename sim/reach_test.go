package sim_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios"
	"github.com/whydrop/whydrop/scenarios/probe"
	"github.com/whydrop/whydrop/sim"
)

const established = "-m conntrack --ctstate RELATED,ESTABLISHED -j ACCEPT"

func reach(t *testing.T, n *sim.Network, scope sim.Scope) *sim.Reach {
	t.Helper()
	r, err := n.Reach(scope, nil)
	require.NoError(t, err)
	for _, o := range r.Openings {
		require.Equal(t, o.Verdict, trace(t, n, o.Example).Verdict, o.Example)
	}
	return r
}

// openings lists the rows of one origin as "service from whom @line".
func openings(r *sim.Reach, origin string) (rows []string) {
	for _, o := range r.Openings {
		if o.Origin == origin {
			rows = append(rows, fmt.Sprintf("%s %s from %s @%d", o.Verdict, o.Service, o.From, o.Line))
		}
	}
	return rows
}

func diffAfter(t *testing.T, n *sim.Network, scope sim.Scope, commands ...string) *sim.Diff {
	t.Helper()
	after := n
	for _, command := range commands {
		var err error
		after, err = after.Apply(sim.Edit{Command: command})
		require.NoError(t, err)
	}
	d, err := n.Diff(after, scope, nil)
	require.NoError(t, err)
	return d
}

func TestReachOfAComposeFileShowsNoMadeUpNetwork(t *testing.T) {
	n, _ := example(t, "compose-networks")
	r := reach(t, n, sim.Scope{})
	assert.Contains(t, r.Summary, "No firewall rules were pasted for host. Published: tcp 8080. Paths among 3 workloads: 4 open, 2 closed.")
	assert.Equal(t, []string{
		"connected all of tcp but 8080 from anyone @0", "connected tcp 8080 from anyone @5",
		"connected all of udp from anyone @0", "connected ping from anyone @0",
	}, openings(r, "outside"))
	assert.NotContains(t, fmt.Sprint(r.Openings), "br-?")
}

func TestARouterWithALeasedUplinkIsCalledAtItsOwnAddresses(t *testing.T) {
	n, _ := example(t, "openwrt-guest-zone")
	r := reach(t, n, sim.Scope{})
	assert.Empty(t, r.Surprises)
	assert.Empty(t, openings(r, "internet"))
	assert.Contains(t, openings(r, "192.168.3.0/24 (br-guest)"), "connected all of tcp from anyone @40")
	d := diffAfter(t, n, sim.Scope{}, "uci set firewall.@zone[2].input=ACCEPT")
	assert.Contains(t, d.Summary, "opens everything from the Internet")
}

func TestAHostKnownByItsSettingsIsNeverTakenForTheInternet(t *testing.T) {
	n := read(t, ufwDenies+"root@vps:~# docker run -d --name db -p 5432:5432 postgres\n")
	d := diffAfter(t, n, sim.Scope{}, "ufw allow 25/tcp")
	require.NotEmpty(t, d.Differences)
	for _, row := range d.Differences {
		assert.Equal(t, "a", row.Callee, row.Example)
	}
}

func TestADiffSeesWhatIsForwardedInOneFamilyWhenTheOtherHasNoAddress(t *testing.T) {
	n := read(t, `$ ip route
default via 203.0.113.1 dev eth0
10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.1
203.0.113.0/24 dev eth0 proto kernel scope link src 203.0.113.10
$ nft list ruleset
table inet filter {
	chain forward {
		type filter hook forward priority filter; policy accept;
	}
}
`)
	d := diffAfter(t, n, sim.Scope{}, "nft add rule inet filter forward ip daddr 10.0.0.5 tcp dport 80 drop")
	assert.Contains(t, d.Summary, "closes tcp 80")
}

func TestReachListsPortsSendersAndLines(t *testing.T) {
	n := read(t, filter("DROP", established, "-p tcp --dport 443 -j ACCEPT", "-s 8.8.8.0/24 -p tcp --dport 22 -j ACCEPT",
		"-m set --match-set office src -p udp --dport 53 -j ACCEPT")+card)
	r := reach(t, n, sim.Scope{})
	want := []string{"connected tcp 22 from 8.8.8.0/24 @8", "connected tcp 443 from anyone @7", "depends udp 53 from anyone @9"}
	assert.Equal(t, want, openings(r, "internet"))
	assert.Contains(t, r.Summary, "open: tcp 443. To some senders only: tcp 22.")
	require.NotEmpty(t, r.Questions)
	assert.Contains(t, r.Questions[0].ID, "office")
	assert.Empty(t, reach(t, n, sim.Scope{Brief: true}).Regions)
}

func TestReachNamesASetAndDoesNotSpellItOut(t *testing.T) {
	set := "$ ipset save\ncreate banned hash:ip family inet\n"
	for i := range 1200 {
		set += fmt.Sprintf("add banned 11.0.%d.%d\n", i/100, i%100*2+1)
	}
	r := reach(t, read(t, filter("DROP", "-m set --match-set banned src -j DROP", "-p tcp --dport 443 -j ACCEPT")+card+set), sim.Scope{})
	assert.Equal(t, []string{"connected tcp 443 from all but the 1,200 members of banned @7"}, openings(r, "internet"))
}

func TestRulesAloneAreJudgedByInterface(t *testing.T) {
	n := read(t, filter("DROP", "-i lo -j ACCEPT", "-i eth1 -p tcp --dport 5432 -j ACCEPT", "-p tcp --dport 22 -j ACCEPT"))
	r := reach(t, n, sim.Scope{})
	assert.Equal(t, "From any interface to a, open: tcp 22. From eth1 also: tcp 5432.", r.Summary)
	assert.Equal(t, []string{"connected tcp 22 from anyone @8", "connected tcp 5432 from anyone @7"}, openings(r, "eth1"))
	assert.Equal(t, []string{"connected tcp 22 from anyone @8"}, openings(r, "any other interface"))
}

func TestSurprises(t *testing.T) {
	docker, err := scenarios.Find("docker-ufw")
	require.NoError(t, err)
	const dualStack = "$ ip -br addr\neth0 UP 192.0.2.1/24 2001:db8::1/64\n" +
		"$ ip -6 route\ndefault via fe80::1 dev eth0\n2001:db8::/64 dev eth0\n"
	openIn6 := strings.Replace(filter("ACCEPT"), "iptables", "ip6tables", 1)
	for text, want := range map[string]string{
		docker.Files[0].Text: "bypass: Docker publishes tcp 5432",
		filter("ACCEPT", "-p tcp --dport 3306 -j DROP") + card + dualStack + openIn6: "ipv6: On a, tcp 3306 is open",
		filter("DROP", "-p udp --sport 53 -j ACCEPT") + card:                         "source-port: From the Internet, a sender",
		filter("DROP", "-p udp --sport 67 --dport 68 -j ACCEPT") + card:              "",
		filter("DROP", "-p tcp --sport 1024:65535 --dport 20:21 -j ACCEPT") + card:   "",
	} {
		found := reach(t, read(t, text), sim.Scope{}).Surprises
		if want == "" {
			assert.Empty(t, found)
		} else if assert.NotEmpty(t, found, want) {
			assert.Contains(t, found[0].Kind+": "+found[0].Text, want)
		}
	}
}

var (
	twoPods = deployment("shop", "web", 3000) + deployment("shop", "db", 5432)
	webToDB = object("NetworkPolicy", "p", "podSelector: {}\ningress:\n- from: ["+webPeer+"]\n  ports: [{port: 5432}]")
)

func TestManifestsGiveAMatrixAndADiff(t *testing.T) {
	n := read(t, twoPods+webToDB)
	m := reach(t, n, sim.Scope{Proto: "tcp"}).Matrix
	require.NotNil(t, m)
	web, db := slices.Index(m.Names, "pod/shop/web"), slices.Index(m.Names, "pod/shop/db")
	assert.Equal(t, sim.Cell{Verdict: sim.Connected, Open: "tcp 5432", Example: "tcp pod/shop/web -> pod/shop/db:5432"}, m.Cells[web][db])
	assert.Equal(t, sim.Blocked, m.Cells[db][web].Verdict)

	for later, want := range map[string]string{
		twoPods + strings.Replace(webToDB, "5432", "5433", 1): "closes tcp 5432 from pod/shop/web to pod/shop/db; it opens tcp 5433",
		twoPods + webToDB: "No difference",
		twoPods:           "opens all of tcp",
	} {
		after, err := n.Later(sim.Input{Files: []sim.File{{Name: "a.txt", Text: later}}})
		require.NoError(t, err)
		d, err := n.Diff(after, sim.Scope{Proto: "tcp"}, nil)
		require.NoError(t, err)
		assert.Contains(t, d.Summary, want)
	}
}

func TestDiffWarnsOfALockOutAndCitesBothLines(t *testing.T) {
	n := read(t, filter("ACCEPT", established, "-p tcp --dport 80 -j ACCEPT")+card)
	d := diffAfter(t, n, sim.Scope{From: "internet", To: "a", Proto: "tcp"}, "iptables -P INPUT DROP")
	assert.Equal(t, []string{"This closes SSH on a to the Internet."}, d.Lockouts)
	require.Len(t, d.Differences, 1)
	row := d.Differences[0]
	want := []any{sim.Closes, []string{"1-79", "81-65535"}, 3, "iptables -P INPUT DROP"}
	assert.Equal(t, want, []any{row.Effect, row.Ports, row.Was.Line, row.Now.Text})
}

func TestDiffEffects(t *testing.T) {
	const lan = "10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.1\n"
	n := read(t, strings.Replace(filter("DROP", "-p tcp --dport 80 -j ACCEPT"), "FORWARD DROP", "FORWARD ACCEPT", 1)+card+lan)
	for command, want := range map[string]sim.Effect{
		"iptables -A INPUT -p udp --dport 53 -j ACCEPT":                                              sim.Opens,
		"iptables -t nat -A PREROUTING -i eth0 -d 192.0.2.1 -p tcp --dport 80 -j DNAT --to 10.0.0.5": sim.Redirects,
		"iptables -A INPUT -p udp --dport 53 -j REJECT":                                              sim.FailsOther,
		"iptables -I INPUT -p tcp --dport 80 -m set --match-set banned src -j DROP":                  sim.MayChange,
		"iptables -A FORWARD -s 192.0.2.0/24 -d 10.0.0.7 -p udp --dport 7 -j DROP":                   sim.Closes,
		"iptables -A OUTPUT -p tcp --dport 25 -j REJECT":                                             sim.Closes,
		"iptables -A INPUT -p tcp --dport 80 -j DROP":                                                "",
	} {
		d := diffAfter(t, n, sim.Scope{Assume: map[string]string{"way-back": "yes"}}, command)
		if want == "" {
			assert.Empty(t, d.Regions, command)
		} else if assert.NotEmpty(t, d.Differences, command) {
			assert.Equal(t, want, d.Differences[0].Effect, command)
		}
	}
	allowed := sim.Scope{Except: []sim.Scope{{To: "a", Proto: "udp", Ports: "53"}, {From: "a"}}}
	assert.Empty(t, diffAfter(t, n, allowed, "iptables -A INPUT -p udp --dport 53 -j ACCEPT").Differences)
	assert.NotEmpty(t, diffAfter(t, n, allowed, "iptables -A INPUT -p udp --dport 53:54 -j ACCEPT").Differences)
}

func TestALaterStateReplacesTheRulesOfItsFamilyAndKeepsTheRest(t *testing.T) {
	const inet = "table inet f {\n chain in {\n type filter hook input priority 0; policy drop;\n tcp dport 22 accept\n }\n}\n"
	const addrs = "$ ip -br addr\neth0 UP 192.0.2.1/24 2001:db8::1/64\n"
	n := read(t, "$ nft list ruleset\n"+inet+card+addrs)
	later := func(text string) *sim.Diff {
		after, err := n.Later(sim.Input{Files: []sim.File{{Name: "a.txt", Text: text}}})
		require.NoError(t, err)
		d, err := n.Diff(after, sim.Scope{}, nil)
		require.NoError(t, err)
		return d
	}
	assert.Empty(t, later(strings.Replace(filter("DROP", "-p tcp --dport 22 -j ACCEPT"), "FORWARD DROP", "FORWARD ACCEPT", 1)).Differences)
	d := later(strings.Replace(inet, "dport 22", "dport { 22, 80 }", 1))
	require.NotEmpty(t, d.Differences)
	want := sim.Quote{Place: sim.Place{File: "new/a.txt", Line: 4}, Text: " tcp dport { 22, 80 } accept"}
	assert.Equal(t, want, d.Differences[0].Now.Quote)
	assert.Equal(t, "a.txt", d.Differences[0].Was.File)
}

func TestEachPlantedChangeThatAFlowCanSeeIsFound(t *testing.T) {
	seen := 0
	for seed := range uint64(30) {
		random := rand.New(rand.NewPCG(seed, 3))
		rules := probe.RandomRules(random, 6)
		before, after := read(t, card+"$ iptables-save\n"+rules.String()), read(t, card+"$ iptables-save\n"+rules.Planted(random).String())
		scope := sim.Scope{From: "198.0.0.0/7", To: "192.0.2.1"}
		require.NoError(t, probe.Reach(before, scope, random, 24), "seed %d", seed)
		d, err := probe.Diff(before, after, scope, random, 60)
		require.NoError(t, err, "seed %d", seed)
		seen += min(len(d.Regions), 1)
	}
	assert.Greater(t, seen, 5, "too few of the changes matter for the test to mean much")
}

func TestABadScopeIsRefused(t *testing.T) {
	n := read(t, filter("DROP")+card)
	for want, scope := range map[string]sim.Scope{
		"from the lower address to the higher": {From: "10.0.0.9-10.0.0.1"},
		`"10.0.0.0/33" is not an address`:      {To: "10.0.0.0/33"},
		"ports are given apart":                {To: "a:80"},
		`"nobody" is not an address`:           {From: "nobody"},
		"is not a port from 1 to 65535":        {Ports: "80,70000"},
		"a ping has no port":                   {Proto: "icmp", Ports: "80"},
		"no address family in common":          {From: "::/0", To: "192.0.2.1"},
		"is not tcp, udp or icmp":              {Proto: "sctp"},
	} {
		_, err := n.Reach(scope, nil)
		assert.ErrorContains(t, err, want)
	}
}

func TestWhatNoSetFollowsIsIncompleteOrFollowedOneByOne(t *testing.T) {
	n := read(t, card+"$ nft list ruleset\ntable ip f {\n chain in {\n type filter hook input priority 0;\n"+
		" jhash ip saddr mod 2 seed 0x1 == 0 drop\n }\n}\n")
	assert.NoError(t, probe.Reach(n, sim.Scope{From: "198.51.100.0/26", To: "192.0.2.1"}, rand.New(rand.NewPCG(1, 1)), 40))
	r, err := n.Reach(sim.Scope{From: "11.0.0.0/8", To: "192.0.2.1", Proto: "icmp"}, nil)
	require.NoError(t, err)
	assert.True(t, r.Incomplete)
	assert.NotEmpty(t, r.Unfinished)
}

func TestCheckTakesSets(t *testing.T) {
	n := read(t, filter("DROP", "-s 10.0.0.0/8 -p tcp -m multiport --dports 80,443 -j ACCEPT", "-p udp --sport 53 -j ACCEPT",
		"-p tcp --dport 25 -m set --match-set relays src -j ACCEPT")+card)
	for text, want := range map[string]string{
		"tcp 10.0.0.0/8 -> a:80,443":                   "ok",
		"tcp 10.0.0.0/7 -> a:80,443":                   "failed tcp 11.0.0.1 -> 192.0.2.1:80",
		"tcp internet -> a:26-65535 expect blocked":    "ok",
		"tcp internet -> a:* expect blocked":           "undecided tcp 198.51.100.7 -> 192.0.2.1:25",
		"udp internet -> a:* expect blocked":           "failed udp 198.51.100.7 -> 192.0.2.1:80 sport 53",
		"icmp 10.0.0.5,10.0.0.9 -> a expect timeout":   "ok",
		"tcp 10.0.0.5-10.0.0.9 -> a:22 expect refused": "failed tcp 10.0.0.5 -> 192.0.2.1:22",
	} {
		e, err := sim.ParseExpectation(text)
		require.NoError(t, err)
		assert.Equal(t, text, e.String())
		c, err := n.Check([]sim.Requirement{{Expectation: e}})
		require.NoError(t, err)
		assert.Equal(t, want, strings.TrimSpace(string(c.Status)+" "+c.Flows[0].Example), text)
	}
}

func TestAFixSaysWhatElseItOpensAndTheNarrowerComesFirst(t *testing.T) {
	n := read(t, filter("ACCEPT", "-j REJECT", "-p tcp -m multiport --dports 80,443 -j ACCEPT")+card)
	fixes := trace(t, n, "192.0.2.9 -> 192.0.2.1:80").Fixes
	require.Len(t, fixes, 2)
	assert.Equal(t, "It opens nothing else to this destination, or from this sender.", fixes[0].Besides)
	assert.Equal(t, "It also opens tcp 443 between the same ends; tcp 80,443 from nearly any sender.", fixes[1].Besides)
}

func TestEveryFreeSourcePortCounts(t *testing.T) {
	const flow = "192.0.2.9 -> 192.0.2.1:80"
	r := trace(t, read(t, filter("ACCEPT", "-p tcp --sport 40000:40281 -j DROP")+card), flow)
	require.Equal(t, sim.Depends, r.Verdict)
	assert.InDelta(t, 0.01, r.Outcomes[0].Probability, 0.0001)

	r = trace(t, read(t, filter("ACCEPT", "-p tcp --sport 45678 -j DROP")+card), flow)
	assert.Equal(t, sim.Connected, r.Verdict)
	assert.True(t, slices.ContainsFunc(r.Assumptions, func(a sim.Assumption) bool { return strings.Contains(a.Text, "source port 45678") }))
}

func TestARuleIsDeadIfEarlierOnesTogetherTakeItsPackets(t *testing.T) {
	for _, row := range []struct {
		dead  bool
		rules []string
	}{
		{true, []string{"-s 10.0.0.0/25 -j DROP", "-s 10.0.0.128/25 -j DROP", "-s 10.0.0.0/24 -p tcp -j ACCEPT"}},
		{true, []string{"-p tcp --dport 1:999 -j DROP", "-p tcp ! --dport 80:999 -j REJECT",
			"-p tcp -m multiport --dports 80,8080 -j ACCEPT"}},
		{true, []string{"-i eth0 -j DROP", "! -i eth0 -p udp -j DROP", "-p udp --dport 53 -j ACCEPT"}},
		{true, []string{"-m conntrack --ctstate NEW -j DROP", "-m conntrack ! --ctstate NEW -s 10.0.0.0/8 -j DROP",
			"-s 10.1.0.0/16 -j ACCEPT"}},
		{false, []string{"-s 10.0.0.0/25 -j DROP", "-s 10.0.0.128/26 -j DROP", "-s 10.0.0.0/24 -j ACCEPT"}},
		{false, []string{"-i eth0 -p tcp -j DROP", "! -i eth0 -p udp -j DROP", "-p udp --dport 53 -j ACCEPT"}},
		{false, []string{"-m mark --mark 1 -j DROP", "-m mark ! --mark 1 -s 10.0.0.0/8 -j DROP",
			"-j MARK --set-mark 1", "-m mark --mark 1 -j ACCEPT"}},
		{false, []string{"-m connmark --mark 1 -j DROP", "-m connmark ! --mark 1 -j DROP", "-p tcp -j ACCEPT"}},
	} {
		found := read(t, filter("DROP", row.rules...)+card).Findings()
		isLast := func(f sim.Finding) bool { return f.Kind == "shadowed-rule" && f.Line == 5+len(row.rules) }
		assert.Equal(t, row.dead, slices.ContainsFunc(found, isLast), row.rules)
	}
}

func TestAFixBehindNATSaysThatOtherDestinationsLeadToOneServer(t *testing.T) {
	const lan = "10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.1\n"
	const forward = "*nat\n:PREROUTING ACCEPT [0:0]\n" +
		"-A PREROUTING -i eth0 -p tcp --dport 8080 -j DNAT --to-destination 10.0.0.5:80\nCOMMIT\n"
	rules := filter("ACCEPT", "-i lo -j ACCEPT\n-A FORWARD -i eth1 -j ACCEPT\n-A FORWARD -m conntrack --ctstate ESTABLISHED -j ACCEPT")
	fixes := trace(t, read(t, card+lan+rules+forward), "198.51.100.7 -> 192.0.2.1:8080").Fixes
	require.NotEmpty(t, fixes)
	assert.Contains(t, fixes[0].Besides, "to every address that NAT turns into 10.0.0.5:80.")
}

func TestTheSummaryOfADiffPassesOverAStraySourcePort(t *testing.T) {
	n := read(t, filter("ACCEPT")+card)
	d := diffAfter(t, n, sim.Scope{From: "8.0.0.0/8", To: "192.0.2.1"},
		"iptables -A INPUT -p tcp --dport 25 -j DROP", "iptables -A OUTPUT -p tcp --dport 25 -j DROP")
	assert.Equal(t, "The change closes tcp 25 from 8.0.0.0/8 to 192.0.2.1.", d.Summary)
}
