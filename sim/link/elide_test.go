package link_test

import (
	"fmt"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/link"
)

// largeRuleSets each have too much for a link: a set of banned addresses, and for each port a chain of those that may come in.
func largeRuleSets(r *rand.Rand) (texts map[string]string, banned, allowed []string) {
	addr := func(first int) string {
		return fmt.Sprintf("%d.%d.%d.%d", first, r.IntN(256), r.IntN(256), 1+r.IntN(254))
	}
	var declared, jumps, rules, members, nftChains, nftJumps strings.Builder
	for range 12_000 {
		banned = append(banned, addr(11))
		fmt.Fprintf(&members, "add banned %s\n", banned[len(banned)-1])
	}
	for port := 1000; port < 1100; port++ {
		fmt.Fprintf(&declared, ":P%d - [0:0]\n", port)
		fmt.Fprintf(&jumps, "-A INPUT -p tcp -m tcp --dport %d -j P%[1]d\n", port)
		fmt.Fprintf(&nftJumps, "\t\ttcp dport %d jump P%[1]d\n", port)
		fmt.Fprintf(&nftChains, "\tchain P%d {\n", port)
		for range 120 {
			allowed = append(allowed, addr(12))
			fmt.Fprintf(&rules, "-A P%d -s %s/32 -j ACCEPT\n", port, allowed[len(allowed)-1])
			fmt.Fprintf(&nftChains, "\t\tip saddr %s accept\n", allowed[len(allowed)-1])
		}
		if port%10 == 0 {
			fmt.Fprintf(&rules, "-A P%d -j REJECT\n", port)
			nftChains.WriteString("\t\treject\n")
		}
		nftChains.WriteString("\t}\n")
	}
	return map[string]string{
		"iptables": "root@gw:~# ipset save\ncreate banned hash:ip\n" + members.String() +
			"root@gw:~# iptables-save\n*filter\n:INPUT DROP [0:0]\n:FORWARD DROP [0:0]\n:OUTPUT ACCEPT [0:0]\n" + declared.String() +
			"-A INPUT -m set --match-set banned src -j REJECT\n" + jumps.String() + rules.String() + "COMMIT\n",
		"nft": "root@gw:~# nft list ruleset\ntable ip f {\n\tset banned {\n\t\ttype ipv4_addr\n\t\telements = { " +
			strings.Join(banned, ",\n\t\t\t     ") + " }\n\t}\n" + nftChains.String() +
			"\tchain input {\n\t\ttype filter hook input priority filter; policy drop;\n\t\tip saddr @banned reject\n" + nftJumps.String() + "\t}\n}\n",
	}, banned, allowed
}

func TestWhatIsCutToFitGivesDependsAndNeverAWrongVerdict(t *testing.T) {
	t.Parallel()
	texts, banned, allowed := largeRuleSets(rand.New(rand.NewPCG(1, 2)))
	for name, text := range texts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			in := sim.Input{Files: []sim.File{{Name: "gw.txt", Text: text}}}
			d := link.Diagnosis{Input: in, Query: sim.Query{Flow: sim.Flow{From: "13.0.0.1", To: "10.0.0.1:1055"}}}
			made, got := share(t, d, link.Options{})
			assert.True(t, got.Elided)
			assert.Contains(t, made.Withholds[len(made.Withholds)-1], "marked as gaps")
			assert.Equal(t, diagnosis(advise(t, in, d.Query)), diagnosis(advise(t, got.Input, got.Query)))

			senders, err := sim.Read(in)
			require.NoError(t, err)
			readers, err := sim.Read(got.Input)
			require.NoError(t, err)
			depends := 0
			for i := range 60 {
				from := []string{banned[i*100], allowed[i*120], "13.0.0.1"}[i%3]
				q := sim.Query{Flow: sim.Flow{From: from, To: fmt.Sprintf("10.0.0.1:%d", 1000+i)}, Assume: got.Query.Assume, Brief: true}
				want, err := senders.Trace(q)
				require.NoError(t, err)
				result, err := readers.Trace(q)
				require.NoError(t, err)
				if result.Verdict == sim.Depends {
					depends++
				} else {
					assert.Equal(t, want.Verdict, result.Verdict, q.Flow)
				}
			}
			assert.Positive(t, depends)
		})
	}
}
