package netfilter_test

import (
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios/probe"
	"github.com/whydrop/whydrop/sim"
)

const router = `$ ip -br addr
lo UNKNOWN 127.0.0.1/8
eth0 UP 192.0.2.1/24
eth1 UP 10.0.0.1/16
$ ip route
default via 192.0.2.254 dev eth0
10.0.0.0/16 dev eth1 proto kernel scope link src 10.0.0.1
192.0.2.0/24 dev eth0 proto kernel scope link src 192.0.2.1
`

// iptables lists rules that are each a table's name and the rest of an -A line. Filter drops what they do not accept.
func iptables(rules ...string) string {
	text := "$ iptables-save\n"
	for _, table := range []string{"nat\n:PREROUTING ACCEPT\n:INPUT ACCEPT\n:OUTPUT ACCEPT\n:POSTROUTING ACCEPT",
		"filter\n:INPUT DROP\n:FORWARD DROP\n:OUTPUT ACCEPT"} {
		text += "*" + strings.NewReplacer("ACCEPT", "ACCEPT [0:0]", "DROP", "DROP [0:0]").Replace(table) + "\n"
		for _, rule := range rules {
			if name, rest, _ := strings.Cut(rule, " "); strings.HasPrefix(table, name) {
				text += "-A " + rest + "\n"
			}
		}
		text += "COMMIT\n"
	}
	return text
}

func nft(body string) string { return "$ nft list ruleset\ntable ip t {\n" + body + "\n}\n" }

const (
	input      = "chain in {\ntype filter hook input priority 0; policy drop;\n"
	prerouting = "chain pre {\ntype nat hook prerouting priority dstnat; policy accept;\n"
	balancer   = "$ ipvsadm -Sn\n-A -t 192.0.2.1:80 -s rr\n-a -t 192.0.2.1:80 -r 10.0.0.5:8080 -m -w 1\n" +
		"-A -t 192.0.2.1:81 -s rr\n-a -t 192.0.2.1:81 -r 10.0.0.5:8080 -m -w 1\n"
)

// Each row has its flows' verdicts, and is then asked about all flows at once, which must agree with single traces.
var rows = map[string]struct {
	paste string
	flows []string
}{
	"of overlapping members the narrowest decides": {
		"$ ipset save\ncreate s hash:net family inet\nadd s 198.51.100.7\nadd s 198.51.0.0/16\nadd s 198.51.100.0/24 nomatch\n" +
			iptables("filter INPUT -m set --match-set s src -j ACCEPT"),
		[]string{
			"198.51.1.1 -> 192.0.2.1:22 expect connected", "198.51.100.8 -> 192.0.2.1:22 expect timeout",
			"198.51.100.7 -> 192.0.2.1:22 expect connected",
		},
	},
	"return-nomatch takes only the exceptions": {
		"$ ipset save\ncreate s hash:net family inet\nadd s 198.51.0.0/16\nadd s 198.51.100.0/24 nomatch\n" +
			iptables("filter INPUT -m set --match-set s src --return-nomatch -j ACCEPT"),
		[]string{"198.51.1.1 -> 192.0.2.1:22 expect timeout", "198.51.100.8 -> 192.0.2.1:22 expect connected"},
	},
	"members of two dimensions overlap": {
		"$ ipset save\ncreate s hash:net,port family inet\nadd s 198.51.0.0/16,tcp:22\n" +
			"add s 198.51.100.0/24,tcp:22 nomatch\nadd s 198.51.100.0/24,udp:53\n" +
			"create p bitmap:port range 0-9000\nadd p 8080\ncreate both list:set\nadd both p\n" +
			iptables("filter INPUT -m set --match-set s src,dst -j ACCEPT", "filter INPUT -m set --match-set both dst -j ACCEPT"),
		[]string{
			"198.51.1.1 -> 192.0.2.1:22 expect connected", "198.51.100.8 -> 192.0.2.1:22 expect timeout",
			"udp 198.51.100.8 -> 192.0.2.1:53 expect connected", "udp 198.51.1.1 -> 192.0.2.1:22 expect timeout",
			"203.0.113.1 -> 192.0.2.1:8080 expect connected",
		},
	},
	"a later rule sees what the SET target adds and deletes": {
		"$ ipset save\ncreate s hash:ip family inet\nadd s 198.51.100.7\n" +
			iptables("filter INPUT -p tcp --dport 22 -j SET --add-set s src",
				"filter INPUT -p tcp --dport 23 -j SET --del-set s src", "filter INPUT -m set --match-set s src -j ACCEPT"),
		[]string{
			"198.51.100.8 -> 192.0.2.1:22 expect connected", "198.51.100.8 -> 192.0.2.1:80 expect timeout",
			"198.51.100.7 -> 192.0.2.1:23 expect timeout", "198.51.100.7 -> 192.0.2.1:80 expect connected",
		},
	},
	"the ipvs match sees the virtual service": {
		balancer + iptables("filter INPUT -j ACCEPT", "filter FORWARD -j ACCEPT",
			"filter OUTPUT -m ipvs --vaddr 192.0.2.1/32 --vport 81 -j DROP"),
		[]string{"198.51.100.7 -> 192.0.2.1:80 expect connected", "198.51.100.7 -> 192.0.2.1:81 expect timeout"},
	},
	"the ipvs match tells balanced packets from the host's own": {
		balancer + iptables("filter INPUT -j ACCEPT", "filter FORWARD -j ACCEPT", "filter OUTPUT -o eth1 -m ipvs ! --ipvs -j REJECT"),
		[]string{"198.51.100.7 -> 192.0.2.1:80 expect connected", "gw -> 10.0.0.5:8080 expect refused"},
	},
	"NETMAP keeps the host bits for later rules": {
		iptables("nat PREROUTING -d 203.0.0.0/16 -j NETMAP --to 10.0.0.0/16",
			"filter FORWARD -d 10.0.7.0/24 -p tcp -j ACCEPT", "filter FORWARD -i eth1 -j ACCEPT",
			"filter INPUT -p tcp -j REJECT"),
		[]string{
			"198.51.100.7 -> 203.0.7.9:80 expect connected", "198.51.100.7 -> 203.0.8.9:80 expect timeout",
			"198.51.100.7 -> 203.0.0.1:80 expect refused",
		},
	},
	"shifted ports are seen shifted": {
		iptables("nat PREROUTING -p tcp --dport 1000:2999 -j DNAT --to-destination 10.0.0.5:5000-5999/1000",
			"filter FORWARD -p tcp --dport 5100:5199 -j ACCEPT", "filter FORWARD -i eth1 -j ACCEPT"),
		[]string{
			"198.51.100.7 -> 192.0.2.1:1100 expect connected", "198.51.100.7 -> 192.0.2.1:1200 expect timeout",
			"198.51.100.7 -> 192.0.2.1:2199 expect connected",
		},
	},
	"a rewritten port is not the flow's, whatever its value": {
		iptables("nat PREROUTING -p tcp --dport 80 -j REDIRECT --to-ports 27963",
			"nat PREROUTING -p tcp --dport 81 -j REDIRECT --to-ports 45678",
			"filter INPUT -p tcp --dport 27963 -j ACCEPT", "filter INPUT -p tcp -m conntrack --ctorigdstport 81:90 -j ACCEPT"),
		[]string{
			"198.51.100.7 -> 192.0.2.1:80 expect connected", "198.51.100.7 -> 192.0.2.1:81 expect connected",
			"198.51.100.7 -> 192.0.2.1:45678 expect timeout",
		},
	},
	"a machine that is sent back to itself is a case of its own": {
		iptables("nat PREROUTING -p tcp --dport 80 -j DNAT --to-destination 10.0.0.5", "nat POSTROUTING -s 10.0.0.5/32 -j ACCEPT",
			"nat POSTROUTING -j MASQUERADE --random", "filter FORWARD -j ACCEPT"),
		[]string{"10.0.0.6 -> 192.0.2.1:80 expect connected", "10.0.0.5 -> 192.0.2.1:80 expect blocked"},
	},
	"maps choose by address and port": {
		nft(prerouting + "dnat ip to tcp dport map { 80 : 10.0.0.5 . 8080, 443 : 10.0.0.6 . 8443 }\n}\n" +
			input + "ip saddr . tcp dport vmap { 198.51.100.0/24 . 20-29 : accept, 203.0.113.7 . 22 : accept }\n" +
			"ip saddr & 255.255.255.0 { 198.51.1.0, 198.51.3.0 } accept\n@th,16,8 0x1f udp sport & 0x100 == 0x100 accept\n}"),
		[]string{
			"198.51.100.7 -> 192.0.2.1:443 expect connected", "198.51.100.7 -> 192.0.2.1:29 expect connected",
			"198.51.100.7 -> 192.0.2.1:30 expect timeout",
			"198.51.3.7 -> 192.0.2.1:30 expect connected", "udp 198.51.100.7 -> 192.0.2.1:8000 sport 999 expect connected",
		},
	},
	"a key with a part that no dump shows": {
		nft(input + "ether saddr . ip saddr { 02:00:00:00:00:01 . 10.0.0.9 } accept\n}"),
		[]string{"10.0.0.9 -> 192.0.2.1:22 expect depends", "10.0.0.8 -> 192.0.2.1:22 expect timeout"},
	},
	"a hash whose every result ends alike": {
		nft(prerouting + "tcp dport 80 dnat to jhash ip saddr mod 2 seed 0x1 map { 0 : 10.0.0.5, 1 : 10.0.0.6 }\n}"),
		[]string{"198.51.100.7 -> 192.0.2.1:80 expect connected"},
	},
	"a listed connection is established": {
		"$ conntrack -L\nudp 17 29 src=198.51.100.7 dst=192.0.2.1 sport=999 dport=53 " +
			"src=192.0.2.1 dst=198.51.100.7 sport=53 dport=999 mark=0 use=1\n" +
			iptables("filter INPUT -m conntrack --ctstate ESTABLISHED -j ACCEPT"),
		[]string{
			"udp 198.51.100.7 -> 192.0.2.1:53 sport 999 expect connected", "udp 198.51.100.7 -> 192.0.2.1:53 sport 998 expect timeout",
		},
	},
	"a host calls itself from the port that it calls": {
		iptables("filter INPUT -m conntrack --ctstate ESTABLISHED -j ACCEPT", "filter INPUT -p tcp --syn -j ACCEPT"),
		[]string{"gw -> 192.0.2.1:22 sport 22 expect connected"},
	},
}

func TestRulesJudgeOneFlowAndAllAlike(t *testing.T) {
	for name, row := range rows {
		t.Run(name, func(t *testing.T) {
			n, err := sim.Read(sim.Input{Files: []sim.File{{Name: "gw.txt", Text: router + row.paste}}})
			require.NoError(t, err)
			require.Empty(t, n.Receipt().Diagnostics)
			var flows []sim.Flow
			for _, text := range row.flows {
				e, err := sim.ParseExpectation(text)
				require.NoError(t, err)
				r, err := n.Trace(sim.Query{Flow: e.Flow, Brief: true})
				require.NoError(t, err)
				assert.True(t, r.Meets(e.Expect), "%s: %s", text, r.Summary)
				flows = append(flows, e.Flow)
			}
			scope := sim.Scope{From: "0.0.0.0/0", To: "0.0.0.0/0"}
			if flows[len(flows)-1].From == "gw" {
				scope.From, flows = "gw", flows[len(flows)-1:]
			} else if strings.Contains(name, "NETMAP") { // the senders that it turns back to themselves are too many to list
				scope.From = "10.0.255.0-255.255.255.255"
			}
			assert.NoError(t, probe.Reach(n, scope, rand.New(rand.NewPCG(1, 2)), 100, flows...))
		})
	}
}
