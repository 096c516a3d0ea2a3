package link_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/link"
)

// leaving returns what the gate lets out of a text, which is nothing if it refuses.
func leaving(text string, o link.Options) string {
	export, err := link.Gate(link.Diagnosis{Input: sim.Input{Files: []sim.File{{Name: sampleName, Text: text}}}}, o)
	if err != nil || len(export.Diagnosis.Input.Files) == 0 {
		return ""
	}
	return export.Diagnosis.Input.Files[0].Text
}

// takesNames matches the lines in which another word is another name or more of a comment, which the model uses.
var takesNames = regexp.MustCompile(`Berlin|^config |option name|interfaces:|^Name=|device=|list network`)

func TestNoExtraWordLeaves(t *testing.T) {
	t.Parallel()
	eachSample(t, func(t *testing.T, sample string) {
		t.Parallel()
		lines := strings.Split(sample, "\n")
		for i, line := range lines {
			value := strings.TrimRight(line, `'"`)
			for _, form := range slices.Compact([]string{line + " zebr4", value + " zebr4" + line[len(value):]}) {
				planted := strings.Join(slices.Concat(lines[:i], []string{form}, lines[i+1:]), "\n")
				for _, word := range []string{"zebr4", "73519", "pin=73519", "-p73519"} {
					planted := strings.Replace(planted, "zebr4", word, 1)
					secret := strings.TrimLeft(word, "-pin=")
					if line != "" && !takesNames.MatchString(line) && strings.Contains(exportOf(planted), secret) {
						assert.Empty(t, lineWith(secret, leaving(planted, link.Options{})), form)
					}
				}
			}
		}
	})
}

func TestNoWordGluedAtTheMarginLeaves(t *testing.T) {
	t.Parallel()
	eachSample(t, func(t *testing.T, sample string) {
		t.Parallel()
		lines := strings.Split(sample, "\n")
		for i, line := range lines {
			if len(line) < 38 || namesZone(lines, i+2) {
				continue
			}
			for _, word := range []string{"zebr", "Zebr4-horse!"} {
				pieces := slices.Concat(wrapped(lines[:i+1], len(line)), []string{word}, wrapped(lines[i+1:], len(line)))
				if planted := strings.Join(pieces, "\n"); strings.Contains(exportOf(planted), word[1:4]) {
					assert.Empty(t, lineWith(word[1:4], leaving(planted, link.Options{})), "after line %d", i+1)
				}
			}
		}
	})
}

const smallHost = "root@gw:~# ip addr\n2: eth0: <UP,LOWER_UP> mtu 1500 qlen 1000\n    inet 10.0.0.1/24 scope global eth0\n" +
	"root@gw:~# iptables -S\n-P INPUT DROP\n"

const connection = "udp 17 29 src=10.0.0.9 dst=10.0.0.1 sport=5 dport=53 src=10.0.0.1 dst=10.0.0.9 sport=53 dport=5"

// Of these secrets, only the last has letters that tell it from a keyword.
var secrets = []string{"7351", "0x7351", "7351-9922", "deadbeef7351", "x7Kq7351Zp", "admin7351", "zebr7351"}

// sharedAlike returns all that a link holds of an input, and checks that its reader gets the same diagnosis.
func sharedAlike(t *testing.T, in sim.Input) string {
	t.Helper()
	d := link.Diagnosis{Input: in, Query: sim.Query{Flow: sim.Flow{From: "10.0.0.9", To: "gw:22"}}}
	_, got := share(t, d, link.Options{})
	assert.Equal(t, diagnosis(trace(t, in, d.Query)), diagnosis(trace(t, got.Input, got.Query)))
	return fmt.Sprint(*got)
}

func TestAnUnusedValueOnADumpsLineStaysBehind(t *testing.T) {
	t.Parallel()
	for _, lines := range []string{
		"-A INPUT -j LOG --log-prefix in --pin @",
		"-A INPUT -j NFLOG --pin=@ --again @ @",
		"-A INPUT -j IDLETIMER --label @",
		"-P FORWARD DROP -p@",
		"-A INPUT -m frob --@ -j ACCEPT",
		"-A INPUT -m frob --pin @ -j ACCEPT\nroot@gw:~# ipset save\ncreate s hash:ip\nadd s 10.0.0.7 @",
		"root@gw:~# ipset save\ncreate s hash:ip frob @ hashsize 1024",
		"root@gw:~# ss -tln @\nState Recv-Q Send-Q Local Address:Port Peer Address:Port\nLISTEN 0 4096 0.0.0.0:22 0.0.0.0:*",
		"root@gw:~# conntrack -L -p@\n" + connection,
		"root@gw:~# netstat -tlnp\ntcp 0 0 0.0.0.0:22 0.0.0.0:* LISTEN 3/sshd pin @",
	} {
		for _, secret := range secrets {
			text := smallHost + strings.NewReplacer("root@", "root@", "@", secret).Replace(lines) + "\n"
			assert.NotContains(t, sharedAlike(t, sim.Input{Files: []sim.File{{Name: "gw", Text: text}}}), "7351")
		}
	}
}

func TestAnUnusedValueInACommandStaysBehind(t *testing.T) {
	t.Parallel()
	for _, command := range []string{
		"sudo iptables -A INPUT -m frob --pin '@' -j ACCEPT",
		"iptables -A INPUT -m frob --pin @ -j DROP && iptables -A INPUT -m frob --pin @ -j ACCEPT",
		"iptables -A INPUT -j LOG --pin @",
		"iptables -w @ -A INPUT -j ACCEPT --modprobe=@",
		"ip addr add 10.2.0.1/24 dev eth0 label @",
		"ipset create s hash:ip frob @",
		"sysctl -w net.ipv4.ip_forward=1 net.ipv4.frob=7351 @",
		"conntrack -F @",
	} {
		for _, secret := range secrets {
			command := strings.ReplaceAll(command, "@", secret)
			typed := sharedAlike(t, sim.Input{Files: []sim.File{{Name: "gw", Text: smallHost}}, Edits: []sim.Edit{{Command: command}}})
			assert.NotContains(t, typed, "7351")
			assert.Contains(t, typed, " # ...", "it is not to be run")
			assert.NotContains(t, sharedAlike(t, sim.Input{Files: []sim.File{{Name: "gw", Text: smallHost + "root@gw:~# " + command}}}), "7351")
		}
	}
}

func TestNumbersThatAreUsedOrAToolsOwnStay(t *testing.T) {
	in := sim.Input{
		Files: []sim.File{{Name: "gw", Text: smallHost + "-A INPUT -p tcp --dport 7351 -m limit --limit 2500/sec -j MARK --set-mark 0x1f00\n" +
			"root@gw:~# ss -tln\nState Recv-Q Send-Q Local Address:Port Peer Address:Port\nLISTEN 0 4096 0.0.0.0:2222 0.0.0.0:*\n"}},
		Edits: []sim.Edit{{Command: "ip link set eth0 mtu 1420"}, {Command: "iptables -w 5 -D INPUT 1"}},
	}
	export, err := link.Gate(link.Diagnosis{Input: in}, link.Options{})
	require.NoError(t, err)
	assert.Equal(t, in, export.Diagnosis.Input)
}

func TestNothingLeavesIfThereAreTooManyWordsToTry(t *testing.T) {
	t.Parallel()
	text := smallHost
	for i := range 100 { // no plain stand-in does for any of these
		text += fmt.Sprintf("root@gw:~# conntrack -L -pZebr%d\n%s\n", i, connection)
	}
	story := strings.Repeat(" ", 1<<16) // a long export gets the fewest tries
	_, err := link.Gate(link.Diagnosis{Input: sim.Input{Files: []sim.File{{Name: "gw", Text: text}}}}, link.Options{}, story)
	assert.ErrorContains(t, err, "too many words")
}

const ufwHead = "Status: active\nDefault: deny (incoming), allow (outgoing), disabled (routed)\n\nTo   Action   From\n--   ------   ----\n"

func TestStandInsKeepWhichWordsAreTheSame(t *testing.T) {
	const row = "Chain INPUT (policy DROP)\n pkts bytes target prot opt in out source destination\n"
	for _, rule := range []struct{ head, accepts, drops string }{
		{row, "0 0 ACCEPT all -- * * 0.0.0.0/0 0.0.0.0/0 %s", "0 0 DROP all -- * * 0.0.0.0/0 0.0.0.0/0 %s"},
		{"-P INPUT DROP\n", "-A INPUT -m frob --with %s -j ACCEPT", "-A INPUT -m frob --with %s -j DROP"},
		{ufwHead, "%s   ALLOW IN   Anywhere", "%s   DENY IN   Anywhere"},
	} {
		for accepted, verdict := range map[string]sim.Verdict{"Zebr4!7": sim.Timeout, "Zebr5": sim.Depends} {
			text := rule.head + fmt.Sprintf(rule.drops+"\n"+rule.accepts+"\n", "Zebr4!7", accepted)
			flow := sim.Flow{From: "internet", To: "gw:22"}
			left, _ := gated(t, sim.File{Name: "gw", Text: text}, flow, link.Options{})
			assert.NotRegexp(t, "Zebr|!7", left.Text)
			assert.Equal(t, verdict, trace(t, sim.Input{Files: []sim.File{left}}, sim.Query{Flow: flow}).Verdict, left.Text)
		}
	}
}

func TestAnAnswerAboutAnUnknownWordStillCounts(t *testing.T) {
	for _, in := range []sim.Input{
		{Files: []sim.File{{Name: "gw", Text: ruleHead + "-m frob --with zebr4 -j ACCEPT\n"}}},
		{Files: []sim.File{{Name: "gw", Text: smallHost}}, Edits: []sim.Edit{{Command: "iptables -A INPUT -m frob --with=zebr4 -j ACCEPT"}}},
	} {
		d := link.Diagnosis{Input: in, Query: sim.Query{Flow: sim.Flow{From: "internet", To: "gw:22"}}}
		d.Query.Assume = map[string]string{trace(t, d.Input, d.Query).Questions[0].ID: "yes"}
		export, err := link.Gate(d, link.Options{})
		require.NoError(t, err)
		assert.NotContains(t, fmt.Sprint(export.Diagnosis), "zebr4")
		assert.Equal(t, sim.Connected, trace(t, export.Diagnosis.Input, export.Diagnosis.Query).Verdict)
	}
}

func TestNoCommandHasAStandIn(t *testing.T) {
	export, err := link.Gate(link.Diagnosis{Input: sim.Input{
		Files:     []sim.File{{Name: "gw", Text: "$ iptables -S\n" + ruleHead + "-m frob --with zebr4 -j ACCEPT\n"}},
		LineEdits: []sim.LineEdit{{Place: sim.Place{File: "gw", Line: 3}, Text: "-A INPUT -m frob --with zebr4 -j DROP"}},
		Edits:     []sim.Edit{{Command: "iptables -A INPUT -m frob --with zebr4 -j RETURN"}},
	}}, link.Options{})
	require.NoError(t, err)
	commands, err := export.Commands()
	require.NoError(t, err)
	assert.NotRegexp(t, "(?m)^[^#].*REDACTED|zebr4", commands)
	assert.Contains(t, commands, "withheld")
}

func TestAnEditThatUsesADefinitionChangesOnlyItsOwnLine(t *testing.T) {
	const text = "define office = 10.0.0.1\ndefine old = 10.0.0.2\n" + chainHead + "ip daddr $old accept\n\t}\n}\n"
	edit := sim.LineEdit{Place: sim.Place{File: "gw", Line: 6}, Text: "\t\tip daddr $office accept"}
	in := sim.Input{Files: []sim.File{{Name: "gw", Text: text}}, LineEdits: []sim.LineEdit{edit}}
	export, err := link.Gate(link.Diagnosis{Input: in}, link.Options{})
	require.NoError(t, err)
	assert.Equal(t, in, export.Diagnosis.Input)
}
