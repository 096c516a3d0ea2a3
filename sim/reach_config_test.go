package sim_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios/probe"
	"github.com/whydrop/whydrop/sim"
)

// A configSample is a paste with no dump of rules and addresses together, and a change to it that some flow can see.
type configSample struct {
	text     string
	old, new string
	// flows are those for which a trace completes the paste in a way of its own.
	flows []string
}

var (
	ufwLimits   = with(ufwDenies, "ALLOW", "LIMIT")
	exposedShop = shopPods + toAPI("from: [{ipBlock: {cidr: 8.8.0.0/16}}, "+webPeer+"]") +
		object("Service", "api", "type: NodePort\nselector: {app: api}\nports: [{port: 80, targetPort: 8080, nodePort: 30080}]")
)

var configSamples = map[string]configSample{
	"ufw":       {ufwLimits, "22/tcp", "23/tcp", nil},
	"firewalld": {firewalldPublic, "services: ssh", "services: http", nil},
	"compose":   {ufwDenies + catShop, `"8080:80"`, `"8081:80"`, []string{"8.8.8.8 -> 192.0.2.7:8080"}},
	"wg-quick":  {wgServer, "10.8.0.2/32", "10.8.0.3/32", nil},
	"AWS": {
		ec2Instance("web", "10.0.1.5", "203.0.113.5") + securityGroup("web", permission(443, "8.8.0.0/16")),
		"8.8.0.0/16", "8.8.0.0/17", []string{"8.8.8.8 -> 203.0.113.5:443"},
	},
	"gcloud": {
		"$ gcloud compute firewall-rules list\nNAME NETWORK DIRECTION PRIORITY ALLOW DENY DISABLED\n" +
			"default-allow-ssh default INGRESS 65534 tcp:22 False\n" + card,
		"tcp:22", "tcp:23", nil,
	},
	"OpenWrt with a lease": {leasedNetwork + openWrtFirewall, "'8443'", "'8444'", []string{"8.8.8.8 -> 192.0.2.7:8443"}},
	"netplan":              {routerConfigs["netplan"] + filter("ACCEPT"), "192.168.30.1/24", "192.168.31.1/24", nil},
	"a node port": {
		exposedShop, "nodePort: 30080", "nodePort: 30081",
		[]string{"8.8.8.8 -> 192.168.49.2:30080", "8.8.8.8 -> 192.0.2.7:30080", "8.8.8.8 -> 192.168.49.2:8080"},
	},
	"a picked node port": {
		shopPods + apiService("type: NodePort"), "NodePort", "ClusterIP", []string{"8.8.8.8 -> 192.168.49.2:31000"},
	},
	"a host port": {
		with(exposedShop, "containerPort: 3000", "containerPort: 3000, hostPort: 80"), "hostPort: 80", "hostPort: 81",
		[]string{"8.8.8.8 -> 192.168.49.2:80", "8.8.8.8 -> 192.168.49.2:30080", "8.8.8.8 -> 192.0.2.7:80"},
	},
	"a service's selector": {shopAPI, "selector: {app: api}", "selector: {app: other}", nil},
	"an ipBlock":           {exposedShop, "8.8.0.0/16", "8.9.0.0/16", nil},
	"an ingress policy alone": {
		toAPI("from: [" + webPeer + "]"), "{app: web}", "{app: cart}", []string{"8.8.8.8 -> 192.168.5.5:80"},
	},
	"a policy for every pod": {
		object("NetworkPolicy", "all", "podSelector: {}\ningress: [{ports: [{port: 80}]}]"), "port: 80", "port: 81", nil,
	},
	"a policy alone": {fromWeb("ports: [{port: 53}]"), "{app: web}", "{app: api}", []string{"8.8.8.8 -> 192.168.5.5:80"}},
}

func TestConfigurationGivesRegionsThatAgreeWithSingleTraces(t *testing.T) {
	for name, c := range configSamples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n, random := read(t, c.text), rand.New(rand.NewPCG(1, uint64(len(c.text))))
			r, err := n.Reach(sim.Scope{}, nil)
			require.NoError(t, err)
			require.NoError(t, probe.Members(n, r.Regions, random, 16))
			var given []sim.Flow
			for _, flow := range c.flows {
				given = append(given, query(t, flow).Flow)
			}
			require.NoError(t, probe.Reach(n, sim.Scope{From: "8.0.0.0/6", To: "192.0.0.0/4"}, random, 16, given...))
		})
	}
}

func TestAChangeToConfigurationIsFoundWithNoScope(t *testing.T) {
	for name, c := range configSamples {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			require.Contains(t, c.text, c.old)
			assert.NotEmpty(t, diffOf(t, c.text, strings.Replace(c.text, c.old, c.new, 1)).Differences)
		})
	}
}

func TestARuleAboutARoutedNetworkIsFoundWithNoScope(t *testing.T) {
	n := read(t, filter("ACCEPT")+card+"10.20.0.0/16 via 192.0.2.9 dev eth0\n")
	d := diffAfter(t, n, sim.Scope{}, "iptables -A INPUT -s 10.20.0.0/16 -p tcp --dport 22 -j DROP")
	assert.Equal(t, []string{"This closes SSH on a to 10.20.0.0/16."}, d.Lockouts)
}

func TestALimitIsCitedByItsOwnLine(t *testing.T) {
	assert.Contains(t, openings(reach(t, read(t, ufwLimits), sim.Scope{Proto: "tcp"}), "outside"), "connected tcp 22 from anyone @9")
}

func TestManifestsShowWhatTheyExpose(t *testing.T) {
	r := reach(t, read(t, with(exposedShop, "8.8.0.0/16", "0.0.0.0/0")), sim.Scope{})
	assert.Contains(t, r.Summary, "From the Internet to node/other-node, open: tcp 30080.")
}

func TestAContainersNameLeadsToItsPublishedPorts(t *testing.T) {
	n := read(t, ufwDenies+catShop)
	assert.Contains(t, reach(t, n, sim.Scope{From: "internet", To: "proxy", Proto: "tcp"}).Summary, "open: tcp 80,8080.")
	e, err := sim.ParseExpectation("tcp internet -> db:* expect blocked")
	require.NoError(t, err)
	checked, err := n.Check([]sim.Requirement{{Expectation: e}})
	require.NoError(t, err)
	assert.Equal(t, sim.StatusFailed, checked.Status)
}

func TestPodsThatThePasteLacksMayBeListed(t *testing.T) {
	n := read(t, shopAPI+toAPI("from: ["+webPeer+"]"))
	r := reach(t, n, sim.Scope{From: "pod/shop/app=web,tier=a,pod/shop/app=cart", To: "pod/shop/api", Ports: "8080", Proto: "tcp"})
	require.Len(t, r.Openings, 1)
	assert.Equal(t, "pod/shop/app=web,tier=a", r.Openings[0].Origin)
}

func TestAPodMayCallFromThePortThatItDoesNotServe(t *testing.T) {
	web := object("Service", "web", "selector: {app: web}\nports: [{port: 80, targetPort: 3001}]")
	assert.Equal(t, sim.Connected, trace(t, read(t, shopAPI+web), "pod/shop/web -> svc/shop/api:80 sport 3001").Verdict)
}

func TestAGuessedGatewayIsToldFromItsNeighbours(t *testing.T) {
	n, scope := read(t, "$ ip -br addr\nens3 UP 192.0.2.235/29\n"), sim.Scope{From: "8.0.0.0/8", To: "192.0.2.233-192.0.2.238"}
	assert.NoError(t, probe.Reach(n, scope, rand.New(rand.NewPCG(1, 1)), 8, query(t, "8.8.8.8 -> 192.0.2.238:80").Flow))
}
