package paste

import (
	"errors"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/edit"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
	"github.com/whydrop/whydrop/sim/internal/read/shell"
)

// networkTools are the programs whose output or effect is read. Only they count as commands when they have no prompt.
var networkTools = newVocabulary(`uci fw4 iptables ip6tables iptables-save ip6tables-save iptables-legacy ip6tables-legacy iptables-nft
	ip6tables-nft iptables-legacy-save ip6tables-legacy-save iptables-nft-save ip6tables-nft-save nft ipset ufw firewall-cmd ip ifconfig
	route netstat arp brctl bridge ss lsof sysctl ipvsadm ipvsadm-save wg conntrack aws gcloud kubectl modprobe fail2ban-client cscli`)

// probes are the other programs that only look at a host or a network.
const probes = `cat grep egrep tail head less more ls ps ping ping6 curl wget telnet nmap dig nslookup traceroute tracepath mtr tcpdump
	journalctl dmesg uname lsmod ethtool`

// otherPrograms show that "# ..." is a prompt, and that what follows is no longer the output of the command before.
var otherPrograms = newVocabulary(probes + ` echo printf cd nc ncat systemctl service kubeadm calicoctl helm hostname nmcli
	virsh apt apt-get yum dnf vi vim nano exit logout clear reboot iptables-restore ip6tables-restore netfilter-persistent tc wg-quick`)

// A typed is a command line in the paste.
type typed struct {
	prompt    prompt
	pipelines []shell.Pipeline
	lines     int    // how many it takes up
	before    string // what is glued to the front of its prompt
	after     string // a sentence glued to its end
	heading   bool   // it ends in a colon, so it only announces an output
	err       error  // why the shell would not take it
}

// isSure reports whether the prompt alone shows that this is a command.
func (c *typed) isSure() bool { return c.prompt.id != "" && !c.prompt.doubtful }

// steps is what the line counts towards maxSteps.
func (c *typed) steps() int { return max(1, len(c.pipelines)) }

func (c *typed) prints() bool {
	return slices.ContainsFunc(c.pipelines, func(p shell.Pipeline) bool { return len(printerOf(p).formats) > 0 })
}

func (c *typed) changes() bool {
	return slices.ContainsFunc(c.pipelines, func(p shell.Pipeline) bool { return edit.Changes(edit.Words(p)) })
}

// typedAt reads the command at a line, if there is one. It keeps a script's variables in the shell given.
func (t *text) typedAt(i int, script *shell.Script) (c typed, ok bool) {
	line := lex.TrimIndent(t.lines[i].Text)
	if t.isMarked(i) {
		var command string
		if c.before, c.prompt, command, ok = cutPrompt(line); ok && (c.isSure() || startsCommand(command, true)) {
			line = command
		} else {
			c, ok = typed{}, false
		}
		if host := hostAbove(t.lines[max(0, i-1)].Text); ok && host != "" {
			c.prompt = prompt{id: "@" + host, host: host}
		}
	}
	if c.prompt.id == "" {
		line = withoutLeadIn(line)
	}
	certain := c.isSure()
	if !certain && !startsCommand(line, c.prompt.id != "") {
		return typed{}, false
	}
	if head, sentence := listing.CutSentence(line); certain || !strings.HasPrefix(line[len(head):], " ") { // or all of it may be prose
		line, c.after = head, sentence
	}
	if !certain {
		line, c.heading = strings.CutSuffix(strings.TrimRight(line, " "), ":")
	}
	c.pipelines, c.lines, c.err = t.parse(line, i, script)
	if c.err != nil {
		if !slices.ContainsFunc(listing.PlainWords(line), networkTools.has) {
			c.err = nil // it would not have mattered
		}
		return c, certain || !listing.IsProse(line)
	}
	return c, certain || !slices.ContainsFunc(c.pipelines, isSentence) || c.prompt.id != "" && !namesTool(c.pipelines)
}

// gradeTyped grades a line as a command, and gives the grader of its output.
func gradeTyped(line string) (dump.Fit, dump.Grader) {
	_, p, command, prompted := cutPrompt(line)
	if prompted = prompted && (!p.doubtful || startsCommand(command, true)); !prompted {
		command = withoutLeadIn(line)
	}
	first, _, _ := strings.Cut(line, " ")
	isMessage := func() bool { return isComplaint(line) && listing.IsProse(line) || isChatter(line) && line[0] != '-' }
	switch {
	case !prompted && (scriptWords.has(first) || isMessage()):
		return dump.Whole, nil
	case !prompted && !startsCommand(command, false):
		return dump.Foreign, nil
	}
	if strings.HasSuffix(command, `\`) && !strings.Contains(command, `\ `) {
		return dump.Whole, nil // the shell joins the next line
	}
	pipelines, err := shell.Parse(command)
	if err != nil || len(pipelines) == 0 {
		return dump.Broken, nil
	}
	last := pipelines[len(pipelines)-1]
	words := edit.Words(last)
	if fit := edit.Grade(words); fit < dump.Broken {
		return fit, nil
	} else if edit.Changes(words) && strings.HasSuffix(command, "'") { // its last argument is all there
		return dump.Whole, nil
	}
	for _, f := range printerOf(last).formats {
		if f.Grader != nil {
			return dump.Broken, f.Grader(words)
		}
	}
	return dump.Broken, nil
}

// scriptWords start the lines of a script that are no commands of a known tool.
var scriptWords = newVocabulary(`done else elif then do sleep return ;;`)

// withoutLeadIn takes off what stands before a command in a list, a trace of a shell, or a file that runs it.
func withoutLeadIn(line string) string {
	first, rest, _ := strings.Cut(line[:min(len(line), 12)], " ")
	mark := strings.TrimLeft(first, "0123456789")
	numbered := mark != first && (mark == "." || mark == ")")
	if rest == "" || !numbered && !slices.Contains([]string{"+", "++", "-", "*", "RUN", "up", "post-up", "pre-up"}, first) {
		return line
	}
	if line = lex.TrimIndent(line[len(first):]); strings.Count(line, "`") == 2 && line[0] == '`' && line[len(line)-1] == '`' {
		return line[1 : len(line)-1]
	}
	return line
}

// startsCommand reports whether a line starts as a command or a statement of a script does.
func startsCommand(line string, prompted bool) bool {
	if line == "" {
		return prompted
	}
	if c := line[0]; !lex.IsLetter(c) && strings.IndexByte(`/$"}`, c) < 0 {
		return false
	}
	first, rest, _ := strings.Cut(line[:min(len(line), listing.Sampled)], " ")
	switch program := shell.Program(strings.TrimSuffix(first, ":")); {
	case program == "ip":
		return !isBulk(first + " " + lex.TrimIndent(rest) + " ") // nft has matches that start so
	case networkTools.has(program) || shell.Wraps(program):
		return true
	case prompted:
		return otherPrograms.has(program) || shell.Assigns(first)
	default:
		return strings.Contains(rest, "/proc/sys/") && otherPrograms.has(program) || startsStatement(first, rest)
	}
}

// startsStatement recognises the lines of a script that are not calls of a tool by its name.
func startsStatement(first, rest string) bool {
	switch first {
	case "export", "readonly", "local":
		return shell.Assigns(rest)
	case "for":
		_, rest, _ = strings.Cut(rest, " ")
		return strings.HasPrefix(rest, "in ")
	case "if":
		return strings.HasPrefix(rest, "[") || strings.Contains(rest, "; then")
	case "case":
		return strings.HasSuffix(rest, " in")
	case "fi", "esac", "}":
		return rest == ""
	}
	isCase := len(first) > 1 && first[nameLength(first):] == ")"
	opensFunction := strings.HasSuffix(first, "()") || strings.HasSuffix(first, "(){") || strings.HasPrefix(rest, "()")
	return shell.Assigns(first) || isCase || strings.HasPrefix(strings.TrimPrefix(first, `"`), "$") ||
		opensFunction || first == "function" && strings.HasSuffix(rest, "{")
}

// parse reads a command that starts with the given text at line i, and goes on for as many lines as the shell would ask for.
func (t *text) parse(command string, i int, script *shell.Script) (found []shell.Pipeline, lines int, err error) {
	const longest = 64 // lines in a quotation or a loop; backslashes may join any number
	var joined strings.Builder
	joined.WriteString(strings.TrimRight(command, " "))
	for lines = 1; ; lines++ {
		last := i+lines == len(t.lines) || t.isFence(i+lines)
		continued := strings.HasSuffix(joined.String(), `\`)
		if last || !continued || joined.Len() > shell.MaxLength {
			found, err = script.Parse(joined.String())
			if !errors.Is(err, shell.ErrUnfinished) {
				return found, lines, err
			}
			if t.rereads += joined.Len(); last || lines >= longest || t.rereads > maxRereads || !continuable(command) {
				return nil, 1 + t.continuations(i), err
			}
		}
		joined.WriteString("\n" + strings.TrimRight(t.lines[i+lines].Text, " "))
	}
}

// maxRereads bounds the bytes spent on finding the ends of commands that have none, to keep the time linear.
const maxRereads = 8 << 20

// continuable reports whether an unfinished line is likely to go on, which an apostrophe in a sentence is not.
func continuable(line string) bool {
	return strings.HasPrefix(line, "for ") || !listing.IsProse(line)
}

// continuations counts the lines that backslashes join to line i.
func (t *text) continuations(i int) int {
	n := 0
	for i+n+1 < len(t.lines) && strings.HasSuffix(strings.TrimRight(t.lines[i+n].Text, " "), `\`) {
		n++
	}
	return n
}

// isSentence reports whether a supposed command is prose that starts with a tool's name: "iptables is empty".
func isSentence(p shell.Pipeline) bool {
	all := p.Commands[0].Words
	for i, word := range all {
		argument := i > 0 && (strings.HasPrefix(all[i-1], "--") || all[i-1] == "comment")
		isEnglish := listing.IsCommonWord(word) || word == "I" || word == "output"
		isNoKeyword := word != "with" && word != "output" || i == len(all)-1 && all[0] != "nft"
		if isEnglish && !argument && isNoKeyword {
			return true
		}
	}
	return false
}

func namesTool(pipelines []shell.Pipeline) bool {
	return slices.ContainsFunc(pipelines, func(p shell.Pipeline) bool {
		all := p.Commands[0].Words
		return len(all) > 0 && networkTools.has(all[0])
	})
}
