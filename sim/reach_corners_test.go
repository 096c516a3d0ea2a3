package sim_test

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios/probe"
	"github.com/whydrop/whydrop/sim"
)

var officeRouter = with(sshOnly, "COMMIT", "-A FORWARD "+established+"\n-A FORWARD -i docker0 -j ACCEPT\nCOMMIT") + `$ ip6tables-save
*filter
:INPUT DROP [0:0]
-A INPUT -p ipv6-icmp -j ACCEPT
COMMIT
$ ip addr
2: eth0: <BROADCAST,UP,LOWER_UP> mtu 1500
    inet 198.51.100.2/24 scope global eth0
    inet6 fe80::2/64 scope link
3: eth1: <BROADCAST,UP,LOWER_UP> mtu 1500
    inet 192.168.1.1/24 scope global eth1
4: docker0: <BROADCAST,UP,LOWER_UP> mtu 1500
    inet 172.17.0.1/16 scope global docker0
$ ip route
default via 198.51.100.1 dev eth0
10.20.0.0/16 via 192.168.1.254 dev eth1
192.0.2.0/24 via 192.168.1.254 dev eth1
172.17.0.0/16 dev docker0
192.168.1.0/24 dev eth1
198.51.100.0/24 dev eth0
`

func TestADiffWithNoScopeLooksIntoTheCorners(t *testing.T) {
	t.Parallel()
	n := read(t, officeRouter)
	for command, want := range map[string]string{
		"iptables -A FORWARD -s 203.0.113.0/24 -d 192.0.2.10 -p tcp --dport 3306 -j ACCEPT": "opens tcp 3306 from 203.0.113.0/24 to routed",
		"iptables -A INPUT -i docker0 -d 172.17.0.1 -p tcp --dport 9100 -j ACCEPT":          "opens tcp 9100 from 172.17.0.0/16 (docker0) to a",
		"iptables -I OUTPUT -d 169.254.169.254 -j DROP":                                     "to link-local addresses",
		"iptables -I OUTPUT -d 127.0.0.53 -j DROP":                                          "from a to other loopback addresses",
		"ip6tables -A INPUT -s fe80::/10 -j ACCEPT":                                         "from link-local neighbours (eth0) to a",
		"iptables -I OUTPUT -m owner --uid-owner 33 -j REJECT":                              "from a (user 33)",
	} {
		assert.Contains(t, diffAfter(t, n, sim.Scope{}, command).Summary, want, command)
	}
	require.NoError(t, probe.Members(n, reach(t, n, sim.Scope{}).Regions, rand.New(rand.NewPCG(1, 1)), 40))
}

func TestACornerGetsNoRowThatOthersShow(t *testing.T) {
	for _, row := range diffAfter(t, read(t, officeRouter), sim.Scope{}, "iptables -I OUTPUT -p udp --dport 53 -j DROP").Differences {
		assert.NotRegexp(t, "link-local|other loopback", row.Callee)
	}
}

func TestMachinesStayWhereTheyWereWhenTheirWayGoes(t *testing.T) {
	n := read(t, officeRouter)
	d := diffAfter(t, n, sim.Scope{}, "ip route del 10.20.0.0/16")
	assert.Equal(t, []string{"This closes SSH on a to 10.20.0.0/16 (eth1)."}, d.Lockouts)
	d = diffAfter(t, n, sim.Scope{}, "ip link set eth1 down")
	require.Len(t, d.Lockouts, 1)
	assert.Contains(t, d.Lockouts[0], "192.168.1.0/24 (eth1)")

	down, err := n.Apply(sim.Edit{Command: "ip link set eth1 down"})
	require.NoError(t, err)
	r := trace(t, down, "192.168.1.5 -> 192.168.1.1:22")
	assert.Equal(t, sim.Unreachable, r.Verdict)
	assert.Contains(t, r.Summary, "as a's eth1 is down")
	assert.Empty(t, r.Caveats)
}

func TestWhatMustBeBlockedIsSoForEveryUser(t *testing.T) {
	for rule, want := range map[string]sim.Status{
		"-m owner ! --uid-owner 33": sim.StatusFailed, "-m owner --uid-owner 0": sim.StatusFailed, "": sim.StatusOK,
	} {
		n := read(t, with(officeRouter, "COMMIT", "-A OUTPUT -p tcp --dport 80 "+rule+" -j REJECT\nCOMMIT"))
		assert.Equal(t, want, statusOf(t, n, "tcp a -> 203.0.113.0/24:80 expect blocked"), rule)
	}
}

func TestAJumpHostThatLosesSSHIsALockOut(t *testing.T) {
	n := read(t, officeRouter, sshOnly)
	d := diffOn(t, n, "b", "iptables -I INPUT -s 192.168.1.1 -j DROP")
	assert.Contains(t, d.Lockouts, "This closes SSH on b to a.")
}

func TestANetworkCallsItsRoutersLeasedAddress(t *testing.T) {
	const netplan = "$ cat /etc/netplan/01.yaml\nnetwork:\n  version: 2\n  ethernets:\n    eth0: {dhcp4: true}\n" +
		"    eth1: {addresses: [192.168.1.1/24]}\n"
	d := diffAfter(t, read(t, sshOnly+netplan), sim.Scope{}, "iptables -I INPUT -i eth1 ! -d 192.168.1.1 -p tcp --dport 80 -j ACCEPT")
	assert.Contains(t, d.Summary, "opens tcp 80 from 192.168.1.0/24 (eth1) to a")
}

func TestHostsWhoseBridgesHaveTheSameAddressesAreToldApart(t *testing.T) {
	host := func(addr, port string) string {
		return filter("DROP", established, "-i docker0 -p tcp --dport "+port+" -j ACCEPT") + "$ ip -br addr\neth0 UP " + addr +
			"/24\ndocker0 UP 172.17.0.1/16\n"
	}
	n := read(t, host("10.0.0.11", "6379"), host("10.0.0.12", "5432"))
	for _, o := range reach(t, n, sim.Scope{}).Openings {
		assert.Equal(t, o.Callee+".txt", o.File)
	}
	assert.Equal(t, "The change closes tcp 5432 from 172.17.0.0/16 (docker0 of b) to b.", diffOn(t, n, "b", "iptables -D INPUT 2").Summary)
}

func TestWhatKeepsSSHAsItWasIsNoLockOut(t *testing.T) {
	const sshd = "$ ss -lntp\nState Recv-Q Send-Q Local Address:Port Peer Address:Port Process\n" +
		"LISTEN 0 128 0.0.0.0:22 0.0.0.0:* users:((\"sshd\",pid=1,fd=3))\nLISTEN 0 128 0.0.0.0:2222 0.0.0.0:* users:((\"sshd\",pid=1,fd=4))\n"
	for command, texts := range map[string][]string{
		"ip addr add 198.51.100.3/24 dev eth0":                                        {officeRouter},
		"iptables -t nat -A PREROUTING -p tcp --dport 2222 -j REDIRECT --to-ports 22": {filter("ACCEPT") + card + sshd},
		"iptables -I INPUT -d 192.168.1.255 -j DROP":                                  {sshOnly},
		"iptables -I FORWARD -i docker0 -o eth0 -p tcp --dport 22 -j DROP":            {officeRouter, sshOnly},
	} {
		assert.Empty(t, diffOn(t, read(t, texts...), "a", command).Lockouts, command)
	}
}

func TestAPortThatIsPublishedAtOneAddressIsNotBlocked(t *testing.T) {
	text := with(sshOnly, "COMMIT", "-A FORWARD "+established+"\n-A FORWARD -m conntrack --ctorigdst 198.51.100.5 -j ACCEPT\nCOMMIT\n"+
		"*nat\n-A PREROUTING -p tcp --dport 8080 -j DNAT --to 10.0.0.2:80\n-A POSTROUTING -j MASQUERADE\nCOMMIT")
	assert.Equal(t, sim.StatusFailed, statusOf(t, read(t, text), "tcp internet -> a:8080 expect blocked"))
}

func TestManyCornersAreLookedAtOrMakeTheAnswerIncomplete(t *testing.T) {
	t.Parallel()
	links, owners := "$ ip6tables -S\n-P INPUT ACCEPT\n$ ip -br addr\n", ""
	for i := range 20 {
		links += fmt.Sprintf("eth%d UP fe80::1:%d/64\n", i, i)
		owners += fmt.Sprintf("-A OUTPUT -m owner --uid-owner %d -j ACCEPT\n", 100+i)
	}
	d := diffAfter(t, read(t, links), sim.Scope{Proto: "udp"}, "ip6tables -A INPUT -d fe80::1:19 -p udp -j DROP")
	assert.Contains(t, d.Summary, "link-local neighbours (eth19)")
	assert.False(t, d.Incomplete)
	n := read(t, with(sshOnly, "COMMIT", owners+"COMMIT"))
	assert.True(t, diffAfter(t, n, sim.Scope{Proto: "udp"}, "iptables -D OUTPUT 20").Incomplete)
}
