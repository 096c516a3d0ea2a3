package sim_test

import (
	"fmt"
	"math/rand/v2"
	"regexp"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios/probe"
	"github.com/whydrop/whydrop/sim"
)

// These tests are of what a question with no scope must look at.

var sshOnly = filter("DROP", "-i lo -j ACCEPT", established, "-p tcp --dport 22 -j ACCEPT")

func statusOf(t *testing.T, n *sim.Network, lines ...string) sim.Status {
	t.Helper()
	var requirements []sim.Requirement
	for _, line := range lines {
		e, err := sim.ParseExpectation(line)
		require.NoError(t, err)
		requirements = append(requirements, sim.Requirement{Expectation: e})
	}
	checked, err := n.Check(requirements)
	require.NoError(t, err)
	return checked.Status
}

func diffOn(t *testing.T, n *sim.Network, host, command string) *sim.Diff {
	t.Helper()
	after, err := n.Apply(sim.Edit{Host: host, Command: command})
	require.NoError(t, err)
	d, err := n.Diff(after, sim.Scope{}, nil)
	require.NoError(t, err)
	return d
}

func TestContainersDoNotHideIPv6(t *testing.T) {
	const text = "$ ufw status verbose\nStatus: active\nDefault: deny (incoming), allow (outgoing), deny (routed)\n\n" +
		"To   Action   From\n--   ------   ----\n22/tcp (v6)   ALLOW IN   Anywhere (v6)\n" +
		"$ docker run -d --name web -p 80:80 nginx\n"
	n := read(t, text)
	assert.Equal(t, sim.Connected, trace(t, n, "2001:db8:1::7 -> [2001:db8:2::1]:22 in eth0").Verdict)
	assert.Contains(t, fmt.Sprint(reach(t, n, sim.Scope{}).Surprises), "tcp 22 is open to outside in IPv6")
	assert.Equal(t, sim.StatusFailed, statusOf(t, n, "tcp internet -> a:22 expect blocked"))
	assert.Equal(t, []string{"This closes SSH on a in IPv6 to outside."}, diffOf(t, text, with(text, "22/tcp", "23/tcp")).Lockouts)
}

func TestAHostWithoutAddressesIsCalledAtThoseThatItsRulesName(t *testing.T) {
	const (
		sets = "$ ipset save\ncreate own hash:ip\nadd own 192.0.2.55\n"
		nft  = "$ nft list ruleset\ntable inet f {\n map m { type ipv4_addr : verdict; elements = { 192.0.2.55 : drop } }\n" +
			" map c { type inet_service : verdict; elements = { 22 : jump ssh } }\n chain ssh {\n }\n" +
			" chain i {\n type filter hook input priority 0;\n tcp dport vmap @c\n }\n}\n"
	)
	for command, text := range map[string]string{
		"iptables -I INPUT -d 192.0.2.55 -j DROP":                                sshOnly,
		"iptables -I INPUT -m iprange --dst-range 192.0.2.55-192.0.2.55 -j DROP": sshOnly,
		"iptables -I INPUT -m conntrack --ctorigdst 192.0.2.55 -j DROP":          sshOnly,
		"iptables -I INPUT -m set --match-set own dst -j DROP":                   sshOnly + sets,
		"iptables -t raw -I PREROUTING -d 192.0.2.55 -j DROP":                    sshOnly,
		"iptables -I OUTPUT -s 192.0.2.55 -j DROP":                               sshOnly,
		"nft add rule inet f ssh ip daddr vmap @m":                               nft,
		"nft 'add rule inet f i ip daddr . tcp dport { 192.0.2.55 . 22 } drop'":  nft,
		"nft 'add rule inet f i ip daddr & 255.255.255.255 == 192.0.2.55 drop'":  nft,
	} {
		d := diffAfter(t, read(t, text), sim.Scope{}, command)
		assert.Equal(t, []string{"This may close SSH on a (at 192.0.2.55) to outside."}, d.Lockouts, command)
		assert.Contains(t, d.Summary, "from outside to a at 192.0.2.55", command)
	}

	n := read(t, with(sshOnly, "COMMIT", "-A INPUT -d 10.8.0.0/24 -p tcp --dport 3306 -j ACCEPT\nCOMMIT"))
	r := reach(t, n, sim.Scope{})
	assert.Equal(t, "From outside to a, open: tcp 22. Only at addresses that rules name: tcp 3306.", r.Summary)
	require.Len(t, r.Openings, 2)
	assert.Equal(t, "10.8.0.0/24", r.Openings[1].To)
	require.NoError(t, probe.Members(n, r.Regions, rand.New(rand.NewPCG(1, 1)), 60))
	assert.Equal(t, sim.StatusFailed, statusOf(t, n, "tcp 10.0.0.0/8 -> a:3306 expect blocked"))
}

func TestARuleThatHoldsTheMadeUpAddressDoesNotSpeakForAll(t *testing.T) {
	text := with(sshOnly, "COMMIT", "-A INPUT -d 203.0.113.0/24 -j ACCEPT\nCOMMIT")
	assert.NotEmpty(t, diffOf(t, text, with(text, "--dport 22", "--dport 23")).Lockouts)
}

func TestARuleAgainstOddDestinationsBreaksNoRequirement(t *testing.T) {
	n := read(t, filter("DROP", "-d 10.0.0.0/8 -j DROP", established, "-p tcp --dport 22 -j ACCEPT"))
	assert.Equal(t, sim.StatusOK, statusOf(t, n, "tcp internet -> a:22 expect connected"))
}

var vpnHub = with(sshOnly, "COMMIT", "-A FORWARD -i tun0 -o tun0 -j DROP\n-A FORWARD -i tun0 -j ACCEPT\n-A FORWARD "+established+"\nCOMMIT")

func TestADiffHasWhatLeavesByTheInterfaceThatItCameInBy(t *testing.T) {
	const links = "$ ip addr\n2: eth0: <UP,LOWER_UP> mtu 1500\n    inet 192.0.2.1/24 scope global eth0\n" +
		"3: tun0: <POINTOPOINT,NOARP,UP,LOWER_UP> mtu 1500\n    link/none\n    inet 10.8.0.1/24 scope global tun0\n"
	for text, want := range map[string]string{
		vpnHub:         "tun0) to behind tun0",
		vpnHub + links: "10.8.0.0/24 (tun0) to 10.8.0.0/24 (tun0).",
	} {
		d := diffAfter(t, read(t, text), sim.Scope{}, "iptables -D FORWARD 1")
		assert.Regexp(t, "^The change opens everything from [^;]*"+regexp.QuoteMeta(want), d.Summary)
	}
	d := diffAfter(t, read(t, with(vpnHub, "-o tun0", "-o eth9")), sim.Scope{}, "iptables -D FORWARD 2")
	assert.NotContains(t, fmt.Sprint(d.Differences), "behind tun0", "another row has the same lines")
	assert.Contains(t, fmt.Sprint(d.Regions), "tun0 tun0")
}

func TestWhatARouterForwardsNeedsNoDestination(t *testing.T) {
	n := read(t, vpnHub)
	assert.Equal(t, "From tun0 to behind eth0, open: everything.", reach(t, n, sim.Scope{In: "tun0", Out: "eth0"}).Summary)
	assert.Contains(t, diffAfter(t, n, sim.Scope{From: "10.8.0.0/24"}, "iptables -D FORWARD 2").Summary, "closes everything from tun0")
	assert.Contains(t, fmt.Sprint(reach(t, n, sim.Scope{}).Omits), "What a only routes")
	assert.NotContains(t, fmt.Sprint(reach(t, read(t, sshOnly), sim.Scope{}).Omits), "only routes")
}

func TestSSHThatGoesToAnotherServerIsALockOut(t *testing.T) {
	n := read(t, filter("ACCEPT"))
	d := diffAfter(t, n, sim.Scope{}, "iptables -t nat -A PREROUTING -p tcp -j REDIRECT --to-ports 80")
	assert.Equal(t, []string{"This diverts SSH on a for outside: another server gets it."}, d.Lockouts)
	assert.NotContains(t, fmt.Sprint(d.Differences), "198.18.")
	assert.Empty(t, diffAfter(t, n, sim.Scope{}, "iptables -t nat -A INPUT -p tcp -j SNAT --to 10.9.9.9").Lockouts)
}

func TestTheSummaryIsOfMostSenders(t *testing.T) {
	r := reach(t, read(t, filter("DROP", "-s 198.51.100.0/24,203.0.113.0/24 -p tcp --dport 22 -j ACCEPT",
		"-s 203.0.113.0/24 -j DROP", "-p tcp --dport 443 -j ACCEPT")), sim.Scope{})
	assert.Equal(t, "From outside to a, open: tcp 443. To some senders only: tcp 22.", r.Summary)
	assert.Contains(t, openings(r, "outside"), "connected tcp 443 from all but 203.0.113.0/24 @8")
}

func TestAFewSourcePortsDoNotLeadTheSummary(t *testing.T) {
	d := diffAfter(t, read(t, sshOnly), sim.Scope{}, "iptables -I OUTPUT -o eth0 -p tcp --dport 25 -j DROP")
	assert.Regexp(t, "^The change may affect tcp 25 from a .*closes tcp 22 from eth0 with source port 25", d.Summary)
}

func TestPublishingAPortOpensIt(t *testing.T) {
	const (
		web = "services:\n  web:\n    image: nginx\n    ports: [\"80:80\"]\n"
		db  = "  db:\n    image: postgres\n"
	)
	published := web + db + "    ports: [\"5432:5432\"]\n"
	assert.Regexp(t, "^The change opens tcp 5432 from outside", diffOf(t, web+db, published).Summary)
	assert.Regexp(t, "^The change closes tcp 5432 from outside", diffOf(t, published, web+db).Summary)
	gone := diffOf(t, web+db, web)
	assert.NotRegexp(t, "opens|may affect", gone.Summary)
	assert.NotContains(t, fmt.Sprint(gone.Differences), "behind")
}

func TestNoDifferenceSaysWhatItRestsOn(t *testing.T) {
	d := diffOf(t, vpnHub, vpnHub)
	require.Empty(t, d.Differences)
	assert.Contains(t, fmt.Sprint(d.Assumptions), "forwarding is taken to be on")
}

func TestEachOfSeveralHostsWithoutAddressesIsLookedAt(t *testing.T) {
	n := read(t, with(vpnHub, "--dport 22", "-s 10.0.0.0/8 --dport 22"),
		with(vpnHub, "--dport 22 -j ACCEPT", "--dport 80 -j ACCEPT\n-A INPUT -j LOG"))
	r := reach(t, n, sim.Scope{})
	assert.Contains(t, r.Summary, "tcp 80 on b")
	require.NoError(t, probe.Members(n, r.Regions, rand.New(rand.NewPCG(1, 1)), 40))
	assert.Equal(t, sim.StatusOK, statusOf(t, n, "tcp internet -> a:80 expect blocked", "tcp internet -> b:80 expect connected"))
	for _, host := range []string{"a", "b"} {
		for command, want := range map[string]string{
			"iptables -I INPUT -p udp --dport 53 -j ACCEPT": "opens udp 53 from outside to " + host + "[,.]",
			"iptables -I OUTPUT -p udp --dport 25 -j DROP":  "closes udp 25 from " + host + " to ",
			"iptables -D FORWARD 1":                         "opens everything from [^;]* to behind tun0 of " + host,
		} {
			d := diffOn(t, n, host, command)
			assert.Regexp(t, "^The change "+want, d.Summary)
		}
	}
	_, err := n.Trace(query(t, "10.0.0.1 -> 10.0.0.2:22 self c=10.0.0.2"))
	assert.ErrorContains(t, err, `no host "c"`)
}

func TestAnAnswerListsWhatTheUserStatedAndAsksOnlyWhatARowDependsOn(t *testing.T) {
	const id = "set-member:a:198.51.100.7 in admins"
	n := read(t, filter("DROP", "-p tcp --dport 22 -m set --match-set admins src -j ACCEPT")+card)
	r, err := n.Reach(sim.Scope{Assume: map[string]string{id: "yes"}}, nil)
	require.NoError(t, err)
	assert.Contains(t, fmt.Sprint(r.Assumptions), id)
	r, err = read(t, "services:\n  web:\n    image: nginx\n    ports: [\"80:80\"]\n").Reach(sim.Scope{}, nil)
	require.NoError(t, err)
	assert.Empty(t, r.Questions)
}

func TestTheSummaryNamesTheInterfacesThatItHasNoRoomFor(t *testing.T) {
	rules := []string{"-p icmp -j ACCEPT"}
	for i := range 5 {
		rules = append(rules, fmt.Sprintf("-i eth%d -p tcp --dport 2%[1]d -j ACCEPT", i))
	}
	assert.Contains(t, reach(t, read(t, filter("DROP", rules...)), sim.Scope{}).Summary, "More is open from eth3 and eth4.")
}

const twoLANs = "$ ip addr\n2: eth0: <UP,LOWER_UP> mtu 1500\n    inet 10.1.0.1/24 scope global eth0\n" +
	"3: eth1: <UP,LOWER_UP> mtu 1500\n    inet 10.2.0.1/24 scope global eth1\n"

func TestAHostWithoutAddressesDoesNotHideWhatAnotherForwards(t *testing.T) {
	n := read(t, with(filter("ACCEPT"), "FORWARD DROP", "FORWARD ACCEPT")+twoLANs, sshOnly)
	d := diffOn(t, n, "a", "iptables -A FORWARD -i eth0 -o eth1 -p tcp --dport 22 -j DROP")
	assert.Contains(t, d.Summary, "tcp 22 from 10.1.0.0/24 (eth0) to 10.2.0.0/24 (eth1)")
}

func TestADiffCallsTheAddressesThatIPVSBalances(t *testing.T) {
	text := twoLANs + "4: kube-ipvs0: <BROADCAST,NOARP> mtu 1500\n    inet 10.96.0.9/32 scope global kube-ipvs0\n" +
		"$ ipvsadm -S -n\n-A -t 10.96.0.9:80 -s rr\n-a -t 10.96.0.9:80 -r 10.2.0.5:80 -m -w 1\n"
	assert.Contains(t, diffOf(t, text, with(text, "10.2.0.5", "10.2.0.6")).Summary, "at 10.96.0.9")
}
