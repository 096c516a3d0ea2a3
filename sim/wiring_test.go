package sim_test

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/whydrop/whydrop/sim"
)

func assumed(r *sim.Result) string {
	text := ""
	for _, a := range r.Assumptions {
		text += a.Text + "\n"
	}
	return text
}

func TestAContainerThatFitsSeveralBridgesIsPlacedByAssumption(t *testing.T) {
	const docker = "$ ip route\n172.17.0.0/16 dev docker0 proto kernel scope link src 172.17.0.1\n"
	const container = "$ ip route\ndefault via 172.17.0.1 dev eth0\n172.17.0.0/16 dev eth0 proto kernel scope link src 172.17.0.2\n"
	r := trace(t, read(t, docker, docker, container), "a -> 172.17.0.2:80")
	assert.Equal(t, "c", r.Outcomes[0].Delivered.Host)
	assert.Contains(t, assumed(r), "c is taken to be on a's")
	assert.NotContains(t, assumed(trace(t, read(t, docker, container), "a -> 172.17.0.2:80")), "Several hosts")
}

func TestAMachineWithNoDumpRoutesByTheRouterAndNotByASecondCard(t *testing.T) {
	const router = "$ ip route\n10.1.0.0/24 dev eth0 scope link src 10.1.0.1\n10.2.0.0/24 dev eth1 scope link src 10.2.0.1\n"
	const server = "$ ip route\ndefault via 10.2.0.1 dev eth0\n10.1.0.0/24 dev eth1 scope link src 10.1.0.200\n10.2.0.0/24 dev eth0 scope link src 10.2.0.5\n"
	r := trace(t, read(t, server, router+filter("ACCEPT")), "10.1.0.5 -> 10.2.0.5:5432")
	assert.Equal(t, sim.Timeout, r.Verdict)
	assert.Equal(t, "b", r.Outcomes[0].Stops[0].Host)
}

func TestACallerFromOutsideIsToldWhichUplinkItWasGiven(t *testing.T) {
	n := read(t, card+"198.51.100.0/24 dev eth1 scope link src 198.51.100.2\n")
	assert.Contains(t, assumed(trace(t, n, "203.0.113.9 -> 198.51.100.2:80")), "come in by a's uplink eth0")
	assert.NotContains(t, assumed(trace(t, n, "203.0.113.9 -> 198.51.100.2:80 in eth1")), "uplink eth0")
}

func TestASenderThatABridgeCoversMayBeElsewhere(t *testing.T) {
	n := read(t, filter("ACCEPT")+"$ nft list ruleset\n"+card+"172.18.0.0/16 dev docker0 proto kernel scope link src 172.18.0.1\n")
	assert.Contains(t, assumed(trace(t, n, "172.18.5.20 -> 192.0.2.1:22")), "taken to be behind a's docker0")
	assert.Equal(t, sim.Timeout, trace(t, n, "172.18.5.20 -> 192.0.2.1:22 in eth0").Verdict)
	assert.Equal(t, "routes", suspects(t, n, "172.18.5.20 -> 192.0.2.1:22", sim.Timeout)[0])
}

func TestAMacvlanContainerIsCutOffOnlyFromTheMachineThatItRunsOn(t *testing.T) {
	guest := "$ ip -d addr\n" + link("5: eth0@if2", "", "macvlan mode bridge", "10.9.0.50/24")
	machine := func(addr string) string {
		return "$ ip addr\n2: eth0: <BROADCAST,UP,LOWER_UP> mtu 1500\n    inet " + addr + "/24 scope global eth0\n"
	}
	alone := trace(t, read(t, machine("10.9.0.1"), guest), "a -> 10.9.0.50:80")
	assert.Equal(t, sim.Unreachable, alone.Verdict)
	assert.Contains(t, assumed(alone), "b's macvlan device eth0 is taken to be on a card of a")

	either := trace(t, read(t, machine("10.9.0.1"), guest, machine("10.9.0.2")), "a -> 10.9.0.50:80")
	assert.Equal(t, sim.Depends, either.Verdict)
	assert.Contains(t, either.Summary, "which machine's card b's macvlan device eth0 is on")
}

func TestANeighbourIsOnTheWireThoughTheRouteToItsSubnetIsMissing(t *testing.T) {
	for _, c := range [][3]string{{"192.0.2.10/24", "192.0.2.1", "192.0.2.7 -> 192.0.2.10:80"}, {"10.1.0.5/16", "10.1.0.1", "a -> 10.1.9.9:22"}} {
		n := read(t, "$ ip -br addr\neth0 UP "+c[0]+"\n$ ip route\ndefault via "+c[1]+" dev eth0\n")
		assert.Equal(t, sim.Connected, trace(t, n, c[2]).Verdict, c[2])
	}
}

func TestANeighbourThatDidNotAnswerIsNoHealthyMachine(t *testing.T) {
	n := read(t, card+"$ ip neigh\n192.0.2.254 dev eth0 FAILED\n192.0.2.9 dev eth0 INCOMPLETE\n")
	r := trace(t, n, "a -> 198.51.100.7:443")
	assert.Equal(t, sim.Unreachable, r.Verdict)
	assert.Contains(t, r.Outcomes[0].Stops[len(r.Outcomes[0].Stops)-1].Text, "192.0.2.254")
	assert.Equal(t, 5, r.Outcomes[0].Stops[0].Line)
	assert.Equal(t, sim.Connected, trace(t, n, "a -> 192.0.2.8:22").Verdict)
	assert.Equal(t, sim.Connected, trace(t, n, "192.0.2.9 -> 192.0.2.1:22").Verdict, "one that sends is there now")
}

func TestAVPNThatSplitsTheDefaultRouteTakesTheReplyAndNotTheRequest(t *testing.T) {
	for _, via := range []string{"via 10.8.0.5 dev tun0", "dev tun0"} {
		n := read(t, card+"0.0.0.0/1 "+via+"\n128.0.0.0/1 "+via+"\n10.8.0.5 dev tun0 proto kernel scope link src 10.8.0.6\n")
		r := trace(t, n, "198.51.100.7 -> 192.0.2.1:22")
		assert.Equal(t, sim.Depends, r.Verdict, via)
		assert.Contains(t, r.Summary, "tun0", via)
		assert.Equal(t, sim.Connected, trace(t, n, "a -> 198.51.100.7:443").Verdict, via)
	}
}

func TestAHostKnownByItsRulesSharesTheLinkOfTheOtherEnd(t *testing.T) {
	n := read(t, card, filter("DROP", "-p tcp --dport 22 -j ACCEPT", "-m conntrack --ctstate ESTABLISHED -j ACCEPT"))
	assert.Equal(t, sim.Connected, trace(t, n, "a -> 192.0.2.2:22").Verdict)
	assert.Equal(t, sim.Connected, trace(t, n, "b -> 192.0.2.1:22 self 192.0.2.2").Verdict)
	r := trace(t, n, "a -> 192.0.2.2:80")
	assert.Equal(t, sim.Timeout, r.Verdict)
	assert.Equal(t, "b", r.Outcomes[0].Stops[0].Host)
}

func TestHostsWithoutAddressesCallEachOtherByName(t *testing.T) {
	const listener = "$ ss -lnt\nState Recv-Q Send-Q Local Address:Port Peer Address:Port\nLISTEN 0 1 127.0.0.1:80 *:*\n"
	server := filter("DROP", "-p tcp --dport 22 -j ACCEPT")
	for _, client := range []string{card, filter("ACCEPT")} {
		assert.Equal(t, sim.Connected, trace(t, read(t, client, server), "a -> b:22").Verdict)
		assert.Equal(t, sim.Timeout, trace(t, read(t, client, server), "a -> b:80").Verdict)
		assert.Equal(t, sim.Timeout, trace(t, read(t, client, server), "b -> a:80").Verdict, "no rule lets the reply in")
		assert.Equal(t, sim.Refused, trace(t, read(t, client, listener), "a -> b:80").Verdict)
	}
	assert.Equal(t, sim.Timeout, trace(t, read(t, filter("ACCEPT"), server), "10.0.0.1 -> 10.0.0.2:80").Verdict)
	assert.Equal(t, sim.Refused, trace(t, read(t, card, listener), "a -> 10.0.0.2:80").Verdict)

	choosy := read(t, filter("ACCEPT"), filter("DROP", "-s 10.0.0.0/8 -j ACCEPT"))
	_, err := choosy.Trace(sim.Query{Flow: sim.Flow{From: "a", To: "b:22"}})
	assert.ErrorContains(t, err, "no address", "a made-up one would decide")
}

func TestAServerKnownByItsRulesIsWhereItsRouterForwards(t *testing.T) {
	router := card + "10.0.0.0/24 dev eth1 proto kernel scope link src 10.0.0.1\n$ iptables -t nat -S\n" +
		"-P PREROUTING ACCEPT\n-P INPUT ACCEPT\n-P OUTPUT ACCEPT\n-P POSTROUTING ACCEPT\n" +
		"-A PREROUTING -i eth0 -p tcp -m multiport --dports 22,80 -j DNAT --to-destination 10.0.0.5\n"
	n := read(t, router, filter("DROP", "-p tcp --dport 22 -j ACCEPT"))
	assert.Equal(t, sim.Connected, trace(t, n, "198.51.100.7 -> 192.0.2.1:22").Verdict)
	r := trace(t, n, "198.51.100.7 -> 192.0.2.1:80")
	assert.Equal(t, sim.Timeout, r.Verdict)
	assert.Contains(t, assumed(r), "it is taken to be 10.0.0.5")
}

func TestAServerKnownByItsRulesSitsBehindTheRouterThatHasItsSubnet(t *testing.T) {
	for policy, afar := range map[string]sim.Verdict{"DROP": sim.Timeout, "ACCEPT": sim.Connected} {
		n := read(t, with(filter("ACCEPT"), "FORWARD DROP", "FORWARD "+policy)+twoLANs+
			"$ ip route\ndefault via 10.1.0.254 dev eth0\n10.1.0.0/24 dev eth0\n10.2.0.0/24 dev eth1\n", sshOnly)
		for flow, want := range map[string]sim.Verdict{
			"10.1.0.5 -> 10.2.0.5:22":        afar,
			"198.51.100.7 -> 10.2.0.5:22":    afar,
			"b -> 10.1.0.5:80 self 10.2.0.5": afar,
			"10.2.0.9 -> 10.2.0.5:22":        sim.Connected,
			"a -> 10.2.0.5:22":               sim.Connected,
			"a -> 10.2.0.5:80":               sim.Timeout,
			"198.51.100.7 -> 10.1.0.5:22":    sim.Connected, // by the gateway that both use
		} {
			assert.Equal(t, want, trace(t, n, flow).Verdict, "%s, with %s", flow, policy)
		}
	}
}

func TestAServerBehindARouterKeepsItsOtherLinks(t *testing.T) {
	for _, device := range []string{"wg0", "ens4"} {
		n := read(t, officeRouter, filter("DROP", "-i "+device+" -p tcp --dport 5432 -j ACCEPT"))
		assert.Equal(t, sim.Connected, trace(t, n, "10.8.0.2 -> 192.168.1.10:5432 in "+device).Verdict, device)
		assert.Equal(t, sim.Depends, trace(t, n, "10.8.0.2 -> 192.168.1.10:5432").Verdict, device)
	}
}
