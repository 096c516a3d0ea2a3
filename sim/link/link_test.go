package link_test

import (
	"crypto/sha256"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf16"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios"
	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/link"
)

const post = `Hi all, our shop is down. The VPN has PrivateKey = c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2VjcmV0c2U= if that helps.

alice@acme-edge:~$ sudo iptables-save
*filter
:INPUT DROP [0:0]
:FORWARD ACCEPT [0:0]
:OUTPUT ACCEPT [0:0]
:GUESTS - [0:0]
-A INPUT -s 93.184.0.0/16 -p tcp -m tcp --dport 22 -m comment --comment "the Berlin office" -j ACCEPT
-A INPUT -p tcp -m tcp --dport 25 -m set --match-set spammers src -j ACCEPT
-A INPUT -s 93.184.216.34/32 -p tcp -m tcp --dport 443 -m comment --comment "token=hunter2" -j REJECT --reject-with tcp-reset
-A FORWARD -i wlan0 -j GUESTS
-A GUESTS -d 10.9.9.9/32 -j DROP
COMMIT
alice@acme-edge:~$ ip addr
2: eth0: <BROADCAST,MULTICAST,UP,LOWER_UP> mtu 1500 qdisc fq_codel state UP group default qlen 1000
    link/ether 3c:ec:ef:12:34:56 brd ff:ff:ff:ff:ff:ff
    inet 81.2.69.142/23 brd 81.2.69.255 scope global eth0
       valid_lft forever preferred_lft forever
    inet6 2a02:c7f:1:2:3eec:efff:fe12:3456/64 scope global
alice@acme-edge:~$ ip route
default via 81.2.68.1 dev eth0
81.2.68.0/23 dev eth0 proto kernel scope link src 81.2.69.142
alice@acme-vault:~$ ip route
default via 172.31.7.1 dev eth0
172.31.7.0/24 dev eth0 proto kernel scope link src 172.31.7.7
`

func shopDiagnosis() link.Diagnosis {
	return link.Diagnosis{
		Input:    sim.Input{Files: []sim.File{{Name: "acme.txt", Text: post}}},
		Query:    sim.Query{Flow: sim.Flow{From: "93.184.216.34", To: "81.2.69.142:443"}, Saw: sim.Refused},
		Flows:    []sim.Expectation{{Flow: sim.Flow{From: "93.184.7.7", To: "81.2.69.142:22"}, Expect: sim.Connected}},
		Selected: &link.Selection{Step: 2},
	}
}

// share makes a link and opens it.
func share(t *testing.T, d link.Diagnosis, o link.Options) (*link.Link, *link.Diagnosis) {
	made, err := link.Make(d, o)
	require.NoError(t, err)
	opened, err := link.Open(link.URL("https://example.org/", made.Fragment))
	require.NoError(t, err)
	return made, opened
}

// trace gives no advice, which takes far longer than a verdict.
func trace(t *testing.T, in sim.Input, q sim.Query) *sim.Result {
	q.Brief = true
	return advise(t, in, q)
}

func advise(t *testing.T, in sim.Input, q sim.Query) *sim.Result {
	network, err := sim.Read(in)
	require.NoError(t, err)
	result, err := network.Trace(q)
	require.NoError(t, err)
	return result
}

func TestAWholeLinkCarriesAllButSecrets(t *testing.T) {
	want := shopDiagnosis()
	made, got := share(t, want, link.Options{Whole: true})
	assert.Equal(t, shopDiagnosis(), want, "what was given is not changed")
	assert.Equal(t, []string{"2 keys or secrets"}, made.Withholds)
	assert.NotRegexp(t, "c2VjcmV0|hunter2", got.Input.Files[0].Text)
	assert.Contains(t, got.Input.Files[0].Text, "our shop is down")
	require.Len(t, made.Adds, 1)
	assert.Contains(t, made.Adds[0].Text, "our shop is down")

	want.Input, want.Verdict = got.Input, sim.Refused
	assert.Equal(t, want, *got)
}

func TestASecretInUTF16IsFound(t *testing.T) {
	d, wide := shopDiagnosis(), []byte{0xff, 0xfe}
	for _, unit := range utf16.Encode([]rune(post)) {
		wide = append(wide, byte(unit), byte(unit>>8))
	}
	d.Input.Files[0].Text = string(wide)
	_, got := share(t, d, link.Options{Whole: true})
	assert.Contains(t, got.Input.Files[0].Text, "token=REDACTED")
}

func TestALinkKeepsEveryDumpOnItsLinesAndNoProse(t *testing.T) {
	d := shopDiagnosis()
	made, got := share(t, d, link.Options{})
	assert.NotRegexp(t, "shop|alice|sudo", got.Input.Files[0].Text)
	assert.Equal(t, 11, trace(t, got.Input, got.Query).Outcomes[0].Stops[0].Line)
	assert.False(t, got.Trimmed || got.Elided)
	other := sim.Query{Flow: sim.Flow{From: "acme-vault", To: "172.31.7.9:22"}}
	assert.Equal(t, advise(t, d.Input, other).Summary, advise(t, got.Input, other).Summary)
	assert.Contains(t, made.Reveals, "2 host names: acme-edge, acme-vault")
	assert.Contains(t, made.Reveals, "1 MAC: 3c:ec:ef:12:34:56")
}

func TestWhatIsRevealedIsReadFromTheExportedText(t *testing.T) {
	export, err := link.Gate(shopDiagnosis(), link.Options{})
	require.NoError(t, err)
	assert.Equal(t, []string{"1 line of text", "1 host name: acme-edge", "1 public address: 81.2.69.142"},
		export.Disclose("acme-edge has 81.2.69.142\n").Reveals)
}

func TestEditsAndAnswersStayOnTheirLines(t *testing.T) {
	d := shopDiagnosis()
	d.Query = sim.Query{Flow: sim.Flow{From: "93.184.216.34", To: "81.2.69.142:80"}}
	const rules = "-A INPUT -p udp -j DROP\n-A INPUT -p tcp -m frob -j REJECT"
	d.Input.LineEdits = []sim.LineEdit{{Place: sim.Place{File: "acme.txt", Line: 11}, Text: rules}}
	question := trace(t, d.Input, d.Query).Questions[0]
	d.Query.Assume = map[string]string{question.ID: "no"}

	_, got := share(t, d, link.Options{})
	assert.Equal(t, d.Input.LineEdits, got.Input.LineEdits)
	assert.Equal(t, sim.Timeout, trace(t, got.Input, got.Query).Verdict)
}

func TestWhatIsSharedAfterAFixKeepsTheFault(t *testing.T) {
	t.Parallel()
	for _, name := range []string{"centos8-nftables", "openwrt-guest-zone"} {
		bundle, err := scenarios.Find(name)
		require.NoError(t, err)
		d := link.Diagnosis{Input: bundle.Input, Query: bundle.Flows[0].Query()}
		fault := advise(t, d.Input, d.Query)
		fix := fault.Fixes[0]
		d.Input.Edits, d.Input.LineEdits = fix.Edits, fix.LineEdits

		_, got := share(t, d, link.Options{})
		assert.Equal(t, sim.Connected, trace(t, got.Input, got.Query).Verdict)
		export, err := link.Gate(*got, link.Options{})
		require.NoError(t, err)
		got.Input.Edits, got.Input.LineEdits = nil, nil
		assert.Equal(t, fault.Outcomes[0].Stops[0].Place, trace(t, got.Input, got.Query).Outcomes[0].Stops[0].Place)

		markdown, err := export.Markdown(false)
		require.NoError(t, err)
		assert.Regexp(t, `^\*\*`+strings.ToUpper(string(fault.Verdict))+` as pasted, CONNECTED after the change\*\*`, markdown)
		assert.Regexp(t, "(?s)#### the change.*```", markdown)
	}
}

func TestADiffHasOnlyUnchangedLinesForContext(t *testing.T) {
	d := shopDiagnosis()
	d.Input.LineEdits = []sim.LineEdit{{Place: sim.Place{File: "acme.txt", Line: 5}, Text: ":INPUT ACCEPT [0:0]"}}
	export, err := link.Gate(d, link.Options{})
	require.NoError(t, err)
	assert.Equal(t, "--- a/acme.txt\n+++ b/acme.txt\n@@ -4,3 +4,3 @@\n *filter\n-:INPUT DROP [0:0]\n+:INPUT ACCEPT [0:0]\n :FORWARD ACCEPT [0:0]\n",
		export.Diff())
}

func TestAnOldTrimmedLinkGivesNoCommandsByPosition(t *testing.T) {
	d := shopDiagnosis()
	d.Trimmed, d.Input.LineEdits = true, []sim.LineEdit{{Place: sim.Place{File: "acme.txt", Line: 10}, Text: "-A INPUT -j DROP"}}
	export, err := link.Gate(d, link.Options{})
	require.NoError(t, err)
	_, err = export.Commands()
	assert.ErrorContains(t, err, "a rule's position here may be another's")
}

func TestEachMaskHidesItsKindAndKeepsTheVerdict(t *testing.T) {
	for hidden, o := range map[string]link.Options{
		`93\.184|81\.2\.6|2a02`:    {MaskAddresses: true},
		`3c:ec|3eec:efff`:          {MaskMACs: true},
		`acme|alice`:               {MaskNames: true},
		`Berlin`:                   {MaskComments: true},
		`93\.184|3eec|acme|Berlin`: {MaskAddresses: true, MaskMACs: true, MaskNames: true, MaskComments: true, Whole: true},
	} {
		made, got := share(t, shopDiagnosis(), o)
		assert.NotRegexp(t, hidden, fmt.Sprint(got.Input, got.Query, got.Flows, made.Reveals))
		assert.True(t, got.Masked)
		assert.Equal(t, sim.Refused, trace(t, got.Input, got.Query).Verdict)
		assert.Equal(t, sim.Connected, trace(t, got.Input, sim.Query{Flow: got.Flows[0].Flow}).Verdict)
	}
}

func TestASharedWireGuardFixNamesThePeerUnlessNamesAreMasked(t *testing.T) {
	const peer = "MdSras7slhE3kXA3k25gcW+sVzr+lNnahKgCBEjfwRI="
	bundle, err := scenarios.Find("wireguard-allowed-ips")
	require.NoError(t, err)
	d := link.Diagnosis{Input: bundle.Input, Query: bundle.Flows[0].Query()}

	made, got := share(t, d, link.Options{})
	assert.Contains(t, advise(t, got.Input, got.Query).Fixes[0].Command, peer)
	assert.Contains(t, strings.Join(made.Reveals, "\n"), "WireGuard public keys: "+peer)

	made, got = share(t, d, link.Options{MaskNames: true})
	assert.NotContains(t, fmt.Sprint(got.Input, made.Reveals), peer[:8])
	assert.Equal(t, sim.Timeout, trace(t, got.Input, got.Query).Verdict)
}

func TestAMaskThatWouldChangeTheDiagnosisIsRefused(t *testing.T) {
	d := shopDiagnosis()
	// Masking moves each block apart, and this range spans many.
	d.Input.Edits = []sim.Edit{{Host: "acme-edge", Command: "iptables -I INPUT -m iprange --src-range 50.0.0.1-120.0.0.1 -j DROP"}}
	_, err := link.Make(d, link.Options{MaskAddresses: true})
	assert.EqualError(t, err, "masking public addresses would change the diagnosis; share it without that mask")
}

func TestEveryCaseOfTheGalleryMeansTheSameToItsReader(t *testing.T) {
	t.Parallel()
	for _, entry := range scenarios.Gallery() {
		t.Run(entry.Name, func(t *testing.T) {
			t.Parallel()
			bundle, err := scenarios.Find(entry.Name)
			require.NoError(t, err)
			d := link.Diagnosis{Input: bundle.Input, Query: bundle.Flows[0].Query()}
			made, got := share(t, d, link.Options{})
			t.Logf("%d characters", len(made.Fragment))
			assert.ElementsMatch(t, diagnosis(advise(t, d.Input, d.Query)), diagnosis(advise(t, got.Input, got.Query)))
		})
	}
}

// diagnosis is what a reader takes from a result.
func diagnosis(r *sim.Result) []string {
	parts := []string{string(r.Verdict)}
	for _, o := range r.Outcomes {
		for _, s := range o.Stops {
			parts = append(parts, fmt.Sprint(s.Host, s.Reason, s.Place))
		}
	}
	for _, f := range r.Fixes[:min(1, len(r.Fixes))] {
		for _, e := range f.Edits {
			parts = append(parts, e.Command)
		}
	}
	return parts
}

// The file was written by the first release. It must never be made again.
func TestAVersion1LinkOpens(t *testing.T) {
	frozen, err := os.ReadFile("testdata/version-1.url")
	require.NoError(t, err)
	d, err := link.Open(string(frozen))
	require.NoError(t, err)
	assert.Equal(t, shopDiagnosis().Query, d.Query)
	assert.Equal(t, shopDiagnosis().Flows, d.Flows)
	assert.Equal(t, shopDiagnosis().Selected, d.Selected)
	assert.Equal(t, sim.Refused, d.Verdict)
	assert.Equal(t, sim.Refused, trace(t, d.Input, d.Query).Verdict)
}

func TestTheVersion1DictionaryIsFrozen(t *testing.T) {
	dictionary, err := os.ReadFile("dictionary-v1.txt")
	require.NoError(t, err)
	assert.Equal(t, "c64e5176194e3337b9547c67b17eef79b7ba352f911b6c34676934d5431ad11a", fmt.Sprintf("%x", sha256.Sum256(dictionary)))
}

// everyField is what testdata/version-1-every-field.url holds.
func everyField() link.Diagnosis {
	const dump = "*filter\n:INPUT DROP [0:0]\n-A INPUT -m set --match-set friends src -j ACCEPT\n-A INPUT -j LOG\nCOMMIT\n$ iptables -F\n"
	at := func(line int) sim.Place { return sim.Place{File: "a.txt", Line: line} }
	to := func(port string) sim.Flow { return sim.Flow{From: "192.0.2.9", To: "192.0.2.1:" + port} }
	return link.Diagnosis{
		Input: sim.Input{
			Files:        []sim.File{{Name: "a.txt", Text: dump}, {Name: "b é.txt", Text: "$ ip route\ndefault via 10.0.0.1 dev eth0\n"}},
			Attributions: []sim.Attribution{{Place: at(1), Host: "web"}},
			Switches:     []sim.Switch{{Place: at(6)}},
			LineEdits:    []sim.LineEdit{{Place: at(4), Text: "-A INPUT -m frob -j DROP"}},
			Edits:        []sim.Edit{{Host: "web", Command: "iptables -A INPUT -j REJECT"}},
		},
		Query: sim.Query{
			Flow: sim.Flow{Proto: "udp", From: "192.0.2.9", To: "192.0.2.1:53", SourcePort: 4000, Size: 100, TTL: 9, User: "me", In: "eth0", Out: "eth1", Self: "192.0.2.1"},
			Saw:  sim.Timeout, Works: []sim.Flow{to("22")}, Keep: []sim.Flow{to("23")}, Brief: true,
			Assume: map[string]string{"set-member:web:192.0.2.9 in friends": "no", "match:web:-m frob": "no"},
		},
		Flows:    []sim.Expectation{{Flow: to("25"), Expect: sim.Blocked}},
		Selected: &link.Selection{Outcome: 1, Step: -1},
		Verdict:  sim.Refused, Trimmed: true, Masked: true,
	}
}

// This file too must never be made again.
func TestAVersion1LinkKeepsEveryFieldAndItsAnswersStillCount(t *testing.T) {
	frozen, err := os.ReadFile("testdata/version-1-every-field.url")
	require.NoError(t, err)
	d, err := link.Open(string(frozen))
	require.NoError(t, err)
	assert.Equal(t, everyField(), *d)
	assert.Equal(t, sim.Refused, trace(t, d.Input, d.Query).Verdict)
}

func TestACommandThatLosesAPartIsNotGivenToBeRun(t *testing.T) {
	const host = "$ ip -br addr\neth0 UP 192.0.2.10/24\n"
	for command, whole := range map[string]bool{
		"docker run -d -e TOKEN=hunter2 -v data:/srv -p 80:80 nginx": false,
		"sudo iptables -A INPUT -p tcp --dport 80 -j DROP # for now": true,
	} {
		d := link.Diagnosis{Input: sim.Input{Files: []sim.File{{Name: "web.txt", Text: host}}, Edits: []sim.Edit{{Command: command}}}}
		for _, o := range []link.Options{{}, {}, {MaskComments: true, MaskNames: true}} { // each passes on what the one before let out
			export, err := link.Gate(d, o)
			require.NoError(t, err)
			commands, err := export.Commands()
			require.NoError(t, err)
			assert.Equal(t, whole, !strings.Contains(commands, "Run the whole one"), commands)
			assert.NotRegexp(t, `(?m)^docker|hunter2`, commands)
			d = export.Diagnosis
		}
	}
}
