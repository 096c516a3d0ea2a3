package sim_test

import (
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios/probe"
	"github.com/whydrop/whydrop/sim"
)

var (
	pickedAPI   = shopPods + apiService("type: NodePort")
	numberedAPI = with(pickedAPI, "targetPort: 8080", "targetPort: 8080, nodePort: 30080")
	guardedAPI  = shopPods + apiService("type: LoadBalancer\nloadBalancerSourceRanges: [10.0.0.0/8]")
	balancedAPI = guardedAPI + "  allocateLoadBalancerNodePorts: false\n"
	hostPortAPI = with(shopAPI, "containerPort: 8080", "containerPort: 8080, hostPort: 8081")
	hostNetAPI  = with(shopAPI, "{app: api}\n    spec:\n", "{app: api}\n    spec:\n      hostNetwork: true\n")
	balancedWeb = object("Service", "web", "type: LoadBalancer\nselector: {app: web}\nports: [{port: 443, targetPort: 3000}]")
)

const (
	keptLocal  = "  externalTrafficPolicy: Local\n"
	byNodePort = "tcp 80 at svc/shop/api by a node port"
	dumpedNode = `root@one:~# ip -br addr
eth0 UP 192.0.2.11/24
cni0 UP 10.244.1.1/24
root@one:~# ip route
default via 192.0.2.1 dev eth0
192.0.2.0/24 dev eth0 proto kernel scope link src 192.0.2.11
10.244.1.0/24 dev cni0 proto kernel scope link src 10.244.1.1
root@one:~# cat manifests.yaml
`
)

func changesFromInternet(d *sim.Diff) (rows []string) {
	for _, row := range d.Differences {
		if row.Origin == "internet" && (strings.HasPrefix(row.Callee, "svc/") || strings.HasPrefix(row.Callee, "node/")) {
			rows = append(rows, fmt.Sprintf("%s %s at %s", row.Effect, row.Service, row.Callee))
		}
	}
	return rows
}

func TestAChangeToWhatAClusterExposesIsFound(t *testing.T) {
	for name, c := range map[string]struct{ before, after, row string }{
		"picked node port":       {shopAPI, pickedAPI, byNodePort},
		"kept local":             {shopAPI, pickedAPI + keptLocal, byNodePort},
		"a balancer's node port": {balancedAPI, guardedAPI, byNodePort},
		"on listed nodes":        {liveShop + apiService(""), liveShop + apiService("type: NodePort"), byNodePort},
		"numbered":               {shopAPI, numberedAPI, "tcp 30080 at node/other-node"},
		"numbered, kept local":   {shopAPI, numberedAPI + keptLocal, "tcp 30080 at node/pods-node"},
		"numbered beside picked": {shopAPI + balancedWeb, numberedAPI + balancedWeb, "tcp 30080 at node/other-node"},
		"host port":              {shopAPI, hostPortAPI, "tcp 8081 at node/pods-node"},
		"host network":           {shopAPI, hostNetAPI, "tcp 8080 at node/other-node"},
		"external address":       {shopAPI, shopAPI + "  externalIPs: [203.0.113.9]\n", "tcp 80 at svc/shop/api"},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			d := diffOf(t, c.before, c.after)
			assert.Contains(t, d.Summary, "from the Internet to")
			assert.Equal(t, []string{string(sim.Opens) + " " + c.row}, changesFromInternet(d))
			assert.Equal(t, []string{string(sim.Closes) + " " + c.row}, changesFromInternet(diffOf(t, c.after, c.before)))
		})
	}
}

func TestEveryAddressOfAServiceIsLookedAt(t *testing.T) {
	second := balancedAPI + "  externalIPs: [203.0.113.9]\n"
	assert.Contains(t, reach(t, read(t, second), sim.Scope{}).Summary, "to svc/shop/api, open: tcp 80.")
	assert.NotEmpty(t, changesFromInternet(diffOf(t, balancedAPI, second)))
	first := shopAPI + "  externalIPs: [203.0.113.9]\n"
	assert.NotEmpty(t, changesFromInternet(diffOf(t, first, with(first, "113.9", "113.10"))))
	assert.NotContains(t, diffOf(t, shopAPI, first).Summary, "closes")
}

func TestAnUnrelatedChangeMovesNoNodePort(t *testing.T) {
	elsewhere := with(toAPI("ports: [{port: 1}]"), "{app: api}", "{app: web}")
	for _, paste := range []string{pickedAPI, numberedAPI} {
		for _, after := range []string{balancedWeb + paste, paste + elsewhere} {
			for _, row := range diffOf(t, paste, after).Differences {
				assert.NotContains(t, row.Callee, "node/", row.Example)
				if !strings.Contains(row.Origin, "web") {
					assert.NotContains(t, row.Callee, "api", row.Example)
					assert.NotEqual(t, sim.Redirects, row.Effect, row.Example)
				}
			}
		}
	}
	assert.Equal(t, []string{string(sim.MayChange) + " tcp 30080 at node/other-node"}, changesFromInternet(diffOf(t, numberedAPI, pickedAPI)))
}

func TestNoNumberIsMadeUpForANodePort(t *testing.T) {
	n := read(t, pickedAPI)
	r := reach(t, n, sim.Scope{})
	assert.Contains(t, r.Summary, "to svc/shop/api by a node port, open: tcp 80.")
	text, err := json.Marshal([]any{r, trace(t, n, r.Openings[0].Example)})
	require.NoError(t, err)
	assert.NotRegexp(t, `\b3[0-2]\d{3}\b`, strings.ReplaceAll(string(text), "30000-32767", ""))
}

func TestCallsToWhatNodesPublish(t *testing.T) {
	const asks, pod = "picked on the nodes for tcp 80 of service shop/api", "reaches pod/shop/api:8080"
	fromBlock := toAPI("from: [{ipBlock: {cidr: 8.8.0.0/16}}]")
	overlaid := with(liveShop, "10.0.1.50", "10.244.0.5", "10.0.1.51", "10.244.1.5") + daemon("kube-flannel-ds")
	described := "$ kubectl describe pod api\nName: api\nNamespace: shop\nNode: two/10.0.2.12\nStatus: Running\nIP: 10.244.1.5\n" +
		"Containers:\n  c:\n    Ports: 9090/TCP, 8080/TCP\n    Host Ports: 0/TCP, 8081/TCP\n"
	for name, c := range map[string]clusterCase{
		"picked":             {pickedAPI, "tcp internet -> nodeport/shop/api:80", sim.Connected, pod},
		"picked, from a pod": {pickedAPI, "tcp web -> nodeport/shop/api:80", sim.Connected, pod},
		"picked, overlay":    {overlaid + apiService("type: NodePort\nclusterIP: 10.96.0.7"), "tcp internet -> api:80", sim.Connected, ":8080"},
		"no such port":       {pickedAPI, "tcp internet -> nodeport/shop/api:81", sim.Timeout, "serves 80/TCP"},
		"no endpoints":       {with(pickedAPI, "selector: {app: api", "selector: {app: api-server"), "tcp internet -> api:80", sim.Refused, "no endpoints"},
		"any number":         {pickedAPI, "tcp 192.168.49.1 -> 192.168.49.2:31000", sim.Depends, asks},
		"any number, alone":  {pickedAPI, "tcp internet -> :31000", sim.Depends, asks},
		"any number, dumped": {dumpedNode + pickedAPI, "tcp internet -> one:31000", sim.Connected, ""},
		"a pod's own call":   {pickedAPI, "tcp web -> 8.8.8.8:31000", sim.Connected, "reaches 8.8.8.8:31000"},
		"by name":            {numberedAPI, "tcp 192.168.49.1 -> api:30080", sim.Connected, pod},
		"by name, in a pod":  {numberedAPI, "tcp web -> api:30080", sim.Timeout, "serves 80/TCP"},
		"another's number":   {numberedAPI + balancedWeb, "tcp internet -> svc/shop/web:30080", sim.Timeout, ""},
		"kept local":         {numberedAPI + keptLocal, "tcp 8.8.8.8 -> 192.0.2.7:30080", sim.Connected, "from 8.8.8.8"},
		"host port":          {hostPortAPI, "tcp 8.8.8.8 -> 192.0.2.7:8081", sim.Connected, pod + " from 8.8.8.8"},
		"host port, alone":   {hostPortAPI, "tcp internet -> :8081", sim.Connected, pod},
		"host port, itself":  {hostPortAPI, "tcp pod/shop/api -> node/pods-node:8081", sim.Connected, pod},
		"host port, egress":  {hostPortAPI, "tcp web -> 8.8.8.8:8081", sim.Connected, "reaches 8.8.8.8:8081"},
		"host port, allowed": {hostPortAPI + fromBlock, "tcp 8.8.8.8 -> api:8081", sim.Connected, pod},
		"host port, denied":  {hostPortAPI + fromBlock, "tcp 9.9.9.9 -> api:8081", sim.Timeout, "NetworkPolicy shop/api"},
		"host port, dumped":  {dumpedNode + hostPortAPI, "tcp internet -> one:8081", sim.Connected, pod},
		"described":          {described, "tcp internet -> node/two:8081", sim.Connected, "10.244.1.5:8080"},
		"a node's own port":  {hostPortAPI, "tcp internet -> node/pods-node:9100", sim.Connected, ""},
		"on loopback":        {with(hostPortAPI, "8081", "8081, hostIP: 127.0.0.1"), "tcp internet -> node/pods-node:8081", sim.Refused, ""},
		"from loopback":      {with(hostPortAPI, "8081", "8081, hostIP: 127.0.0.1"), "tcp pods-node -> 127.0.0.1:8081", sim.Connected, pod},
		"host network":       {hostNetAPI + denyAll, "tcp internet -> api:8080", sim.Connected, "node/other-node:8080"},
	} {
		t.Run(name, func(t *testing.T) { c.check(t) })
	}
}

func TestFromOutsideAServicesNameLeadsToAllThatPublishesIt(t *testing.T) {
	e, err := sim.ParseExpectation("tcp internet -> api:* expect blocked")
	require.NoError(t, err)
	for name, c := range map[string]struct {
		paste string
		want  sim.Status
	}{
		"cluster IP":             {shopAPI + balancedWeb, sim.StatusOK},
		"picked":                 {pickedAPI, sim.StatusFailed},
		"numbered":               {numberedAPI, sim.StatusFailed},
		"numbered, dumped":       {dumpedNode + numberedAPI, sim.StatusFailed},
		"picked, dumped":         {dumpedNode + pickedAPI, sim.StatusFailed},
		"behind a policy":        {pickedAPI + balancedWeb + toAPI("from: ["+webPeer+"]"), sim.StatusOK},
		"a balancer's node port": {guardedAPI, sim.StatusFailed},
		"a balancer alone":       {balancedAPI, sim.StatusOK},
		"a second address":       {balancedAPI + "  externalIPs: [203.0.113.9]\n", sim.StatusFailed},
		"host port":              {hostPortAPI, sim.StatusFailed},
		"host network":           {hostNetAPI, sim.StatusFailed},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			n := read(t, c.paste)
			checked, err := n.Check([]sim.Requirement{{Expectation: e}})
			require.NoError(t, err)
			assert.Equal(t, c.want, checked.Status, checked.Flows[0].Summary)
			r := reach(t, n, sim.Scope{From: "8.0.0.0/6", To: "api", Proto: "tcp"})
			assert.NoError(t, probe.Members(n, r.Regions, rand.New(rand.NewPCG(1, 1)), 16))
		})
	}
}

func TestAServiceThatChangesItsTypeLosesWhatTheOldOneHad(t *testing.T) {
	paste := with(numberedAPI, "NodePort", "LoadBalancer\n  loadBalancerIP: 203.0.113.9")
	for _, command := range []string{
		`kubectl -n shop patch service api -p '{"spec":{"type":"ClusterIP"}}'`,
		"echo '" + strings.TrimPrefix(apiService(""), "---\n") + "' | kubectl apply -f -",
	} {
		n, err := read(t, paste).Apply(sim.Edit{Command: command})
		require.NoError(t, err)
		assert.Empty(t, reach(t, n, sim.Scope{}).Openings, command)
	}
	d := diffAfter(t, read(t, shopPods), sim.Scope{}, "kubectl -n shop expose deployment api --port 80 --target-port 8080 --type NodePort")
	assert.Equal(t, []string{string(sim.Opens) + " " + byNodePort}, changesFromInternet(d))
}

func TestAPodOnItsNodesNetworkIsNotAskedAboutNodePorts(t *testing.T) {
	for _, row := range reach(t, read(t, hostNetAPI+balancedWeb), sim.Scope{}).Matrix.Cells {
		for _, cell := range row {
			assert.Contains(t, []string{"", "all"}, cell.Open)
		}
	}
}

func TestAnIngressIsNamedAsLeftOut(t *testing.T) {
	ingress := "---\napiVersion: networking.k8s.io/v1\nkind: Ingress\nmetadata: {name: front, namespace: shop}\n"
	assert.Contains(t, diffOf(t, shopAPI, shopAPI+ingress).Omits, "What a proxy lets in by Ingress shop/front is not looked at.")
}
