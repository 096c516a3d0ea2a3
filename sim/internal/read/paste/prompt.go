package paste

import (
	"strings"
	"unicode/utf8"

	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

// A prompt is what a shell printed before a command.
type prompt struct {
	id        string // the same for all prompts of one shell, whatever its folder; empty if there is no prompt
	host      string // the name that it shows, if any
	container bool   // it looks like BusyBox's in a container
	doubtful  bool   // it could be a comment or prose, so what follows must show that it is a command
}

// cutPrompt finds a prompt in a line. Before it there may be the end of an output or of a sentence.
func cutPrompt(line string) (before string, p prompt, command string, ok bool) {
	const longest, tries = 160, 8
	line = lex.TrimIndent(line)
	if command, ok := cutArrow(line); ok {
		return "", prompt{id: "$"}, command, true
	}
	if m := windowsPrompt(line); m != "" {
		return "", prompt{id: "PS"}, lex.TrimIndent(line[len(m):]), true
	}
	for end, try := 0, 0; try < tries; try++ {
		i := strings.IndexAny(line[end:], "$#%>❯")
		if i < 0 {
			break
		}
		_, size := utf8.DecodeRuneInString(line[end+i:])
		lead, sign := line[:end+i], line[end+i:end+i+size]
		end += i + size
		if command = line[end:]; command != "" && command[0] != ' ' && command[0] != '\t' && !lex.IsLetter(command[0]) {
			continue
		}
		tail := lead[max(0, len(lead)-longest):]
		if start, p, ok := readLogin(tail); ok {
			return lead[:len(lead)-len(tail)+start], p, lex.TrimIndent(command), true
		}
		if p, ok := readPlace(tail, sign); ok && len(lead) < longest {
			p.doubtful = p.doubtful || command != "" && lex.IsLetter(command[0])
			return "", p, lex.TrimIndent(command), true
		}
		if (sign == "$" || sign == "#") && endsSentence(lead) {
			return lead, prompt{id: sign, doubtful: true}, lex.TrimIndent(command), true
		}
	}
	return "", prompt{}, "", false
}

// windowsPrompt returns the prompt of PowerShell or cmd that a line starts with, or "".
func windowsPrompt(line string) string {
	if !strings.HasPrefix(line, "PS ") && !strings.Contains(line[:min(len(line), 60)], `:\`) {
		return ""
	}
	return windowsPrompts().FindString(line)
}

var windowsPrompts = lex.Lazily(`^(?:\([\w.-]+\) )?(?:(?:\[[\w.-]+\]: )?PS (?:[A-Za-z]:\\|/|~)|[A-Z]:\\)[^<>|]{0,200}>`)

// cutArrow reads the prompts that have no sign at their end, or a drawing before it.
func cutArrow(line string) (command string, ok bool) {
	if line == "" || line[0] < utf8.RuneSelf {
		return "", false
	}
	for _, arrow := range [...]string{"└─$", "└─#", "╰─$", "╰─#", "╰─❯", "╰─➤", "❯", "λ "} {
		if command, ok := strings.CutPrefix(line, arrow); ok {
			return lex.TrimIndent(command), true
		}
	}
	rest, ok := strings.CutPrefix(line, "➜") // oh-my-zsh: the folder, and git's branch and state
	folder, rest, _ := strings.Cut(lex.TrimIndent(rest), " ")
	if strings.HasSuffix(folder, ":") { // a line of Vite's banner
		return "", false
	}
	if strings.HasPrefix(rest, "git:(") {
		_, rest, _ = strings.Cut(rest, ") ")
	}
	return strings.TrimPrefix(rest, "✗ "), ok
}

// hostAbove reads the upper line of a prompt that has two, such as "┌──(me㉿gw)-[~]".
func hostAbove(line string) string {
	if line = lex.TrimIndent(line); !strings.HasPrefix(line, "┌") && !strings.HasPrefix(line, "╭") {
		return ""
	}
	_, host, _ := strings.Cut(strings.Replace(line, "㉿", "@", 1), "@")
	return host[:nameLength(host)]
}

func endsSentence(s string) bool {
	s = strings.TrimRight(s, " ")
	return s != "" && strings.IndexByte(".:?!", s[len(s)-1]) >= 0 && listing.IsProse(s)
}

// readLogin reads the prompts with user@host in them, up to their sign: "root@gw:~", "[me@gw etc]", "me@gw ~ ".
// It returns where the prompt starts.
func readLogin(lead string) (start int, p prompt, ok bool) {
	at := strings.LastIndexByte(lead, '@')
	if at < 1 || !inName(lead[at-1]) {
		return 0, p, false
	}
	for start = at; start > 0 && inName(lead[start-1]); {
		start--
	}
	host := lead[at+1 : at+1+nameLength(lead[at+1:])]
	rest := strings.TrimRight(lead[at+1+len(host):], " ")
	bracketed := start > 0 && lead[start-1] == '[' && strings.Contains(rest, "]")
	sure := bracketed || strings.HasPrefix(rest, ":~") || strings.HasPrefix(rest, ":/")
	isSentence := strings.ContainsAny(rest, `<"`) || strings.Count(rest, " ") > 3
	switch {
	case host == "" || isSentence || strings.HasPrefix(host, "if") && !sure:
		return 0, p, false
	case bracketed:
		start--
	case strings.HasSuffix(lead[start:at], "root"):
		start = at - len("root")
	default:
		start += strings.LastIndexByte(lead[start:at], '.') + 1
	}
	if isDecoration(lead[:start]) {
		start = 0
	}
	isGlued := rest != "" && rest[0] != ':' && rest[0] != ' '
	if !sure && (start > 0 || isGlued) {
		return 0, p, false
	}
	return start, prompt{id: "@" + host, host: host, doubtful: !sure && !strings.ContainsAny(rest, "~/")}, true
}

// isDecoration reports whether the text before a prompt is part of it: "(venv) ", "[12:00:01] ", "12:00 ".
func isDecoration(s string) bool {
	s = strings.TrimSpace(s)
	return s == "" || strings.IndexByte("([", s[0]) >= 0 && strings.IndexByte(")]", s[len(s)-1]) >= 0 ||
		strings.Contains(s, ":") && strings.Trim(s, "0123456789: ") == ""
}

// readPlace reads the prompts without a user, up to their sign: "", "/ ", "bash-5.2", "gw:~ ", "[gw etc]", "gw".
func readPlace(lead, sign string) (p prompt, ok bool) {
	if strings.HasPrefix(lead, "(") {
		_, lead, _ = strings.Cut(lead, ")")
	}
	spaced := strings.HasSuffix(lead, " ")
	lead = strings.TrimSpace(lead)
	bracketed := len(lead) > 2 && lead[0] == '[' && lead[len(lead)-1] == ']'
	if bracketed {
		lead = lead[1 : len(lead)-1]
	}
	name := lead[:nameLength(lead)]
	rest := lead[len(name):]
	named := prompt{id: "@" + name, host: name}
	switch {
	case lead == "":
		return prompt{id: "$", doubtful: sign != "$"}, true
	case name == "PS" && sign == ">":
		return prompt{id: "PS", doubtful: true}, true
	case strings.Count(lead, " ") > 1:
		return p, false
	case name == "" && (lead[0] == '/' || lead[0] == '~') && !strings.Contains(lead, " "):
		if spaced && lead[0] == '/' {
			return prompt{id: "/", container: true}, true
		}
		return prompt{id: "~"}, true
	case isShellName(name) && rest == "":
		return prompt{id: name}, true
	case name == "" || !lex.IsLetter(name[0]) && len(name) != len("0123456789ab"):
		return p, false
	case strings.HasPrefix(rest, ":~") || strings.HasPrefix(rest, ":/") && !strings.HasPrefix(rest, "://"):
		return named, true
	case name == "root" || name == "user" || name == "admin":
		return prompt{id: "$", doubtful: true}, rest == "" || strings.ContainsAny(rest, "~/")
	default:
		named.doubtful = true
		hasFolder := strings.HasPrefix(rest, " ~") || strings.HasPrefix(rest, " /")
		isBare := rest == "" && (!spaced || sign != "#")
		return named, isBare || bracketed || hasFolder ||
			strings.HasPrefix(rest, ":") && len(rest) > 1 && rest[1] != ' '
	}
}

// isShellName recognises "bash-5.2" and "-sh-4.2", which a shell shows when nobody has set its prompt.
func isShellName(name string) bool {
	name = strings.Trim(name, "-.0123456789")
	return name == "bash" || name == "sh" || name == "ash" || name == "zsh"
}
