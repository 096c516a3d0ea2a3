package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim"
)

const (
	routedNamespace = `ip netns add blue
ip link add out0 type veth peer name in0
ip link set in0 netns blue
ip addr add 10.9.0.1/24 dev out0
ip link set out0 up
ip netns exec blue ip addr add 10.9.0.2/24 dev in0
ip netns exec blue ip link set in0 up
ip netns exec blue ip route add default via 10.9.0.1
iptables -P FORWARD DROP
iptables -t nat -A POSTROUTING -s 10.9.0.0/24 -o eth0 -j MASQUERADE
iptables -A FORWARD -i out0 -o eth0 -j ACCEPT
iptables -A FORWARD -i eth0 -o out0 -j ACCEPT
`
	bridgedNamespaces = `ip link add br0 type bridge
ip link set br0 up
for n in 1 2; do
ip netns add ns$n
ip link add port$n type veth peer name eth0 netns ns$n
ip link set port$n master br0 up
ip -n ns$n addr add 10.9.0.$n/24 dev eth0
ip -n ns$n link set eth0 up
done
`
)

func TestAScriptOfNamespacesIsAllThatTheyHave(t *testing.T) {
	// While lo is down, a sender does not hear its own kernel say that no neighbour answers.
	const out, across = "icmp blue -> 8.8.8.8", "icmp ns1 -> 10.9.0.2"
	unrouted := strings.Replace(routedNamespace, "ip netns exec blue ip route add default via 10.9.0.1\n", "", 1)
	for _, c := range []struct {
		script, old, new, flow string
		verdict                sim.Verdict
		says                   string
	}{
		{routedNamespace, "", "", out, sim.Connected, "from a's address"},
		{routedNamespace, "ip netns exec blue ip route add default via 10.9.0.1\n", "", out, sim.Unreachable, "blue has no route"},
		{routedNamespace, "ip link set out0 up\n", "", out, sim.Timeout, "nobody answers for 10.9.0.1"},
		{routedNamespace, "-s 10.9.0.0", "-s 10.8.0.0", out, sim.Depends, "route back to 10.9.0.2"},
		{routedNamespace, "-i eth0 -o out0", "-i eth0 -o in0", out, sim.Timeout, "drops the reply"},
		{routedNamespace, "ip route add default via 10.9.0.1", "dhclient in0", out, sim.Connected, ""},
		{routedNamespace, "via 10.9.0.1", "via $(cat gateway)", out, sim.Connected, ""},
		{routedNamespace, "ip route add default via 10.9.0.1", "sh <<EOF\nip route add default via 10.9.0.1\nEOF", out, sim.Connected, ""},
		{routedNamespace, "ip route add default via 10.9.0.1", "bash\nip route add default via 10.9.0.1\nexit", out, sim.Connected, ""},
		{routedNamespace, "ip route add default via 10.9.0.1", "ping 8.8.8.8", out, sim.Unreachable, "blue has no route"},
		{routedNamespace + "ip netns del blue\n", "", "", out, sim.Unreachable, "the namespace is deleted (a.txt:13)"},
		{routedNamespace + "ip -all netns delete\n", "", "", "a -> 10.9.0.2:80", sim.Timeout, "before blue was deleted (a.txt:13)"},
		{routedNamespace + "ip netns del blue\nip netns exec blue ip -br a\nin0 UP 10.9.0.2/24\n", "", "", out, sim.Connected, ""},
		{routedNamespace + "ip link del out0\n", "", "", out, sim.Unreachable, "blue has no route"},
		{"ip netns del blue 2>/dev/null\n" + routedNamespace, "", "", out, sim.Connected, ""},
		{routedNamespace + "ip netns del blue\n" + routedNamespace, "", "", out, sim.Connected, ""},
		{routedNamespace + "ip link del out0\n" + routedNamespace, "", "", out, sim.Connected, ""},
		{routedNamespace + "ip netns del blue\n" + unrouted, "", "", out, sim.Unreachable, "blue has no route to 8.8.8.8 for"},
		{bridgedNamespaces + "ip netns del ns2\n", "", "", across, sim.Timeout, "nobody answers"},
		{bridgedNamespaces, "", "", "ns1 -> 127.0.0.1:80", sim.Unreachable, "no route"},
		{bridgedNamespaces, "", "", "icmp ns1 -> 10.9.0.1", sim.Timeout, "lo is down"},
		{bridgedNamespaces, "done", "ip -n ns$n link set lo up\ndone", "ns1 -> 127.0.0.1:80", sim.Connected, ""},
		{bridgedNamespaces, "", "", across, sim.Connected, "on ns2"},
		{bridgedNamespaces, "ip link set br0 up\n", "", across, sim.Timeout, "nobody answers"},
		{bridgedNamespaces, " master br0", "", across, sim.Timeout, "nobody answers"},
		{bridgedNamespaces, "10.9.0.$n", "10.9.$n.2", "icmp ns1 -> 10.9.2.2", sim.Unreachable, "ns1 has no route"},
	} {
		require.Contains(t, c.script, c.old)
		r := trace(t, read(t, strings.Replace(c.script, c.old, c.new, 1)), c.flow)
		assert.Equal(t, c.verdict, r.Verdict, c.script+c.old)
		assert.Contains(t, r.Summary, c.says, c.old)
	}
}

func TestMovingAnInterfaceLeavesTheEarlierNetworkAsItWas(t *testing.T) {
	n := read(t, routedNamespace)
	const taken = "ip -n blue link add x1 type dummy"
	changed, err := n.Apply(sim.Edit{Host: "a", Command: "ip link add x0 type veth peer name x1 netns blue"})
	require.NoError(t, err)
	_, err = changed.Apply(sim.Edit{Host: "a", Command: taken})
	assert.ErrorContains(t, err, "there is an interface x1 already")
	_, err = n.Apply(sim.Edit{Host: "a", Command: taken})
	assert.NoError(t, err)
}
