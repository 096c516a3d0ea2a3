package link_test

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/link"
)

var everyMask = link.Options{MaskAddresses: true, MaskMACs: true, MaskNames: true, MaskComments: true}

// gated returns what leaves of a file, and what that is said to reveal.
func gated(t *testing.T, f sim.File, flow sim.Flow, o link.Options) (left sim.File, reveals string) {
	t.Helper()
	export, err := link.Gate(link.Diagnosis{Input: sim.Input{Files: []sim.File{f}}, Query: sim.Query{Flow: flow}}, o)
	require.NoError(t, err)
	left = export.Diagnosis.Input.Files[0]
	return left, strings.Join(export.Disclose(left.Text).Reveals, "\n")
}

const (
	labelledPod = "apiVersion: v1\nkind: Pod\nmetadata: {name: web, labels: {customer: acmebank, acme.example.com/team: a}}\n"
	podPolicy   = "apiVersion: networking.k8s.io/v1\nkind: NetworkPolicy\nmetadata: {name: web}\n" +
		"spec: {podSelector: {}, ingress: [{from: [{podSelector: {matchExpressions: [{key: app, operator: In, values: [acmeshop]}]}}]}]}\n"
	securityGroup = `{"SecurityGroups": [{"GroupName": "web", "GroupId": "sg-0abc1234def567890", "IpPermissions": []}]}`
	ruleHead      = "-P INPUT DROP\n-A INPUT "
	chainHead     = "table inet filter {\n\tchain output {\n\t\ttype filter hook output priority 0;\n\t\t"
)

func TestAValueIsListedUntilItIsMasked(t *testing.T) {
	const listing = "Chain INPUT (policy DROP)\ntarget     prot opt source               destination\n" +
		"ACCEPT     all  --  0.0.0.0/0            0.0.0.0/0            "
	for value, text := range map[string]string{
		"3c:ec:ef:00:00:01": listing + "MAC3c:ec:ef:00:00:01\n",
		"acmelisted":        listing + `STRING match  "acmelisted" ALGO name bm TO 65535` + "\n",
		"acmeword":          ruleHead + `-m string --string "acmeword" --algo bm -j ACCEPT` + "\n",
		"61 63 6d 65":       ruleHead + `-m string --hex-string "|61 63 6d 65|" --algo bm -j ACCEPT` + "\n",
		"acmelimit":         ruleHead + "-m hashlimit --hashlimit-upto 5/sec --hashlimit-name acmelimit -j ACCEPT\n",
		"acmeowner":         "-P OUTPUT DROP\n-A OUTPUT -m owner --uid-owner acmeowner -j ACCEPT\n",
		"acmeuser":          chainHead + "meta skuid { \"root\", \"acmeuser\" } accept\n\t}\n}\n",
		"ACMEOFFICE":        "define ACMEOFFICE = 10.0.0.1\n" + chainHead + "ip daddr $ACMEOFFICE accept\n\t}\n}\n",
		"acmebank":          labelledPod,
		"acmeshop":          podPolicy,
		"0abc1234def567890": securityGroup,
		"0def5678": `{"Reservations": [{"Instances": [{"InstanceId": "i-0def5678", "PrivateIpAddress": "10.0.1.5", ` +
			`"SubnetId": "subnet-0def5678"}]}]}`,
		"acmebob": "config interface 'wg0'\n\toption proto 'wireguard'\nconfig wireguard_wg0 'acmebob'\n\tlist allowed_ips '10.8.0.2/32'\n",
		"acmeapi": "State  Recv-Q Send-Q Local Address:Port Peer Address:Port Process\n" +
			`LISTEN 0      128    0.0.0.0:443   0.0.0.0:* users:(("acmeapi",pid=2,fd=3))` + "\n",
	} {
		f := sim.File{Name: "paste", Text: text}
		_, reveals := gated(t, f, sim.Flow{}, link.Options{})
		assert.Contains(t, reveals, value)
		left, reveals := gated(t, f, sim.Flow{}, everyMask)
		assert.NotContains(t, left.Text, value)
		assert.NotRegexp(t, "other name|MAC|string", reveals, left.Text)
	}
}

func TestMaskedPodsStayTheirServices(t *testing.T) {
	const text = "$ kubectl get pods -o wide\nNAME READY STATUS RESTARTS AGE IP NODE\nacmecart-6799fc88d8-mrvsg 1/1 Running 0 3h 10.244.2.7 node2\n" +
		"$ kubectl get svc\nNAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE\nacmecart ClusterIP 10.96.0.7 <none> 80/TCP 3h\n"
	left, _ := gated(t, sim.File{Name: "paste", Text: text}, sim.Flow{}, everyMask)
	assert.Regexp(t, "(?s)name1-6799fc88d8-mrvsg .*name1 ClusterIP", left.Text)
}

func TestAnAddressIsMaskedInHexadecimalToo(t *testing.T) {
	const text = "4: sit1@NONE: <UP> mtu 1480\n    link/sit 9.9.0.9 peer 9.9.0.8\n    inet6 fe80::909:9/64 scope link\n"
	left, _ := gated(t, sim.File{Name: "gw", Text: text}, sim.Flow{}, link.Options{MaskAddresses: true})
	assert.Contains(t, left.Text, "fe80::cb00:7109/64")
}

func TestMaskedStringsStayDifferent(t *testing.T) {
	const text = "-P INPUT ACCEPT\n-A INPUT -m string --string a --algo bm -j ACCEPT\n-A INPUT -m string --string b --algo bm -j DROP\n"
	left, _ := gated(t, sim.File{Name: "gw", Text: text}, sim.Flow{From: "internet", To: "gw:22"}, everyMask)
	assert.Regexp(t, "(?s)masked1 .*masked2 ", left.Text)
}

func TestMasksLeaveSyntaxAlone(t *testing.T) {
	for syntax, f := range map[string]sim.File{
		"networking.k8s.io/v1": {Name: "k8s.yaml", Text: podPolicy},
		`"sg-00000001"`:        {Name: "sg.json", Text: securityGroup},
		"meta skgid 7":         {Name: "skgid.nft", Text: chainHead + "meta skgid 7 accept\n\t}\n}\n"},
	} {
		left, _ := gated(t, f, sim.Flow{}, everyMask)
		assert.Contains(t, left.Text, syntax)
	}
}

func TestANameThatCannotBeMaskedIsListed(t *testing.T) {
	const text = "define acme = 8\n" + chainHead + "oifname \"vethshop\" meta skgid $acme accept\n\t}\n}\n"
	left, reveals := gated(t, sim.File{Name: "paste", Text: text}, sim.Flow{}, everyMask)
	assert.NotContains(t, left.Text, "acme")
	assert.Contains(t, reveals, "1 other name: vethshop")
}

func TestAScriptAfterAFilesHookKeepsItsLines(t *testing.T) {
	const text = "root@pi:~# cat /etc/network/interfaces\nauto eth0\niface eth0 inet static\n    address 192.168.1.5/24\n" +
		"    gateway 192.168.1.1\n    post-up ip route add 10.0.0.0/8 via 192.168.1.2\n" +
		"root@pi:~# cat fw.sh\n#!/bin/sh\niptables -P INPUT DROP\n"
	flow := sim.Flow{From: "8.8.8.8", To: "192.168.1.5:80"}
	left, _ := gated(t, sim.File{Name: "fw.txt", Text: text}, flow, link.Options{})
	assert.Equal(t, 9, trace(t, sim.Input{Files: []sim.File{left}}, sim.Query{Flow: flow}).Outcomes[0].Stops[0].Line)
}

func TestWhatIsNotSimulatedKeepsItsLineAndItsDoubt(t *testing.T) {
	const host = "$ ip -br addr\neth0 UP 10.1.0.1/24\n$ ip route\ndefault via 10.1.0.254 dev eth0\n\nAlso:\n\n"
	flow := sim.Query{Flow: sim.Flow{From: "gw", To: "10.2.0.5:22"}}
	for _, text := range []string{
		"src 10.1.0.0/24 dst 10.2.0.0/24\n\tdir out priority 1\n\ttmpl src 10.1.0.1 dst 192.0.2.1\n",
		"TESTING = \"0\"\nTCP_OUT = \"80\"\n",
	} {
		f := sim.File{Name: "gw", Text: host + text}
		left, _ := gated(t, f, flow.Flow, link.Options{})
		assert.Equal(t, sim.Depends, trace(t, sim.Input{Files: []sim.File{left}}, flow).Verdict, left.Text)
	}
}

func TestACommandThatFailsLeavesOnlyItsGap(t *testing.T) {
	const text = "iptables -P INPUT DROP\niptables -I INPUT 1 -p tcp -j ACCEPT hunter2\nip addr add 10.0.0.1/24 dev $CARD\n"
	left, _ := gated(t, sim.File{Name: "gw", Text: text}, sim.Flow{From: "internet", To: "gw:22"}, link.Options{})
	assert.Equal(t, "root@gw:~# iptables -P INPUT DROP\nroot@gw:~# iptables -I INPUT 1 $UNKNOWN\n", left.Text)
}

func TestAPasswordTypedAfterADumpStaysBehind(t *testing.T) {
	in := sim.Input{Files: []sim.File{{Name: "gw", Text: ruleHead + "-p tcp -m tcp --dport 22 -j ACCEPT\nTr0ub4dor-horse\n"}}}
	flow := sim.Flow{From: "internet", To: "gw:22"}
	left, _ := gated(t, in.Files[0], flow, link.Options{})
	assert.NotContains(t, left.Text, "Tr0ub4dor")
	assert.Equal(t, sim.Connected, trace(t, in, sim.Query{Flow: flow}).Verdict)
}

// Names that a mask cannot tell by their look: two letters, and words that some format has for a keyword.
var hardNames = map[string]string{
	"two letters": "hq nl us jo uk zq kv my ca it wy yj uq oz oy ky kz jy jz qy qz yz yq vz vy",
	"keywords": "backup office guest admin monitor storage private external standby primary counter queue helper meter quota " +
		"notrack reject snat vmap offload flannel cluster secure staging",
}

func TestNamesOfTwoLettersAndKeywordsAreMasked(t *testing.T) {
	t.Parallel()
	named := regexp.MustCompile(`(?i)acme[a-z]*`)
	eachSample(t, func(t *testing.T, sample string) {
		t.Parallel()
		for kind, words := range hardNames {
			isTaken := func(word string) bool { return strings.Contains(strings.ToLower(sample), word) }
			free := slices.DeleteFunc(strings.Fields(words), isTaken)
			chosen := map[string]string{}
			text := named.ReplaceAllStringFunc(sample, func(name string) string {
				if name = strings.ToLower(name); chosen[name] == "" {
					chosen[name] = free[len(chosen)]
				}
				return chosen[name]
			})
			left, _ := gated(t, sim.File{Name: "paste", Text: text}, sim.Flow{}, everyMask)
			if used := strings.Join(free[:len(chosen)], "|"); used != "" {
				assert.Empty(t, regexp.MustCompile(`(?m)^.*(?:\b|_)(?:`+used+`)(?:\b|_).*`).FindAllString(left.Text, -1), kind)
			}
		}
	})
}

func TestAKeywordStaysWhereItIsNoName(t *testing.T) {
	const nft = "table inet filter {\n\tchain reject {\n\t\ttcp dport 22 reject\n\t}\n" +
		"\tchain input {\n\t\ttype filter hook input priority 0;\n\t\tiifname \"quota\" accept\n\t\tmeta skuid backup accept\n" +
		"\t\tquota 5 mbytes accept\n\t\tjump reject\n\t}\n}\n"
	const rules = "-P OUTPUT DROP\n-N statistic\n-A OUTPUT -o br-office -m owner --uid-owner jo -j statistic\n" +
		"-A statistic -m statistic --mode random --probability 0.5 -m recent --name backup --set -j ACCEPT\n"
	for text, left := range map[string]string{nft: "dport 22 reject|\tquota 5", rules: "-m statistic"} {
		masked, _ := gated(t, sim.File{Name: "paste", Text: text}, sim.Flow{}, everyMask)
		assert.Regexp(t, left, masked.Text)
		assert.NotRegexp(t, `reject|quota|backup|statistic|office|\bjo\b`, regexp.MustCompile(left).ReplaceAllString(masked.Text, ""))
	}
}

func TestAPodWithADumpStaysItsServicesPod(t *testing.T) {
	for _, service := range []string{"acmecart", "ready", "acme-queue"} {
		pod := service + "-6799fc88d8-mrvsg"
		text := "$ kubectl get pods -o wide\nNAME READY STATUS RESTARTS AGE IP NODE\n" + pod + " 1/1 Running 0 3h 10.244.2.7 node2\n" +
			"client 1/1 Running 0 3h 10.244.2.8 node2\n" +
			"$ kubectl get svc\nNAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE\n" + service + " ClusterIP 10.96.0.7 <none> 80/TCP 3h\n" +
			"root@" + pod + ":/# ss -tln\nState Recv-Q Send-Q Local Address:Port Peer Address:Port\nLISTEN 0 128 127.0.0.1:80 0.0.0.0:*\n"
		flow := sim.Flow{From: "client", To: "10.96.0.7:80"}
		left, _ := gated(t, sim.File{Name: "paste", Text: text}, flow, everyMask)
		assert.NotRegexp(t, "acme|ready|queue", left.Text)
		assert.Equal(t, sim.Refused, trace(t, sim.Input{Files: []sim.File{left}}, sim.Query{Flow: flow}).Verdict, left.Text)
	}
}
