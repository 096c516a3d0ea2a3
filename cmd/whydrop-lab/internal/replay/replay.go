// Package replay sets hosts up from their dumps, so that a description need only say what the dumps cannot: what is plugged into what.
//
// It reads transcripts of the commands that the lab itself takes, and shares no code with whydrop's readers, which it is used to test.
package replay

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
)

// Expand returns a description in which each line "restore" under a host has become the commands that make it as its
// file shows it. An interface that the description plugs in nowhere gets a switch of its own.
func Expand(description string, files []sim.File) (string, error) {
	var out, switches strings.Builder
	var host string
	for line := range strings.Lines(description) {
		if words := strings.Fields(line); strings.HasPrefix(line, "host ") && len(words) > 1 {
			host = words[1]
		}
		indent, isRestore := strings.CutSuffix(strings.TrimRight(line, " \r\n"), "restore")
		if !isRestore || indent == "" || strings.TrimSpace(indent) != "" {
			out.WriteString(line)
			continue
		}
		i := slices.IndexFunc(files, func(f sim.File) bool { return f.Name == host+".txt" })
		if i < 0 {
			return "", fmt.Errorf("there is no file %s.txt to restore", host)
		}
		s := script{outputs: outputs(files[i].Text)}
		for _, device := range s.write() {
			if !regexp.MustCompile(`\s` + regexp.QuoteMeta(host+":"+device) + `(\s|=|$)`).MatchString(description) {
				fmt.Fprintf(&switches, "\nswitch %s:%s\n", host, device)
			}
		}
		for _, command := range s.lines {
			out.WriteString(indent + command + "\n")
		}
	}
	return out.String() + switches.String(), nil
}

var prompt = regexp.MustCompile(`^\S+@\S+[#$] (.*)`)

// outputs returns the lines that each command of a transcript printed. Every sysctl command counts as "sysctl".
func outputs(transcript string) map[string][]string {
	all := map[string][]string{}
	var command string
	for line := range strings.Lines(transcript) {
		line = strings.TrimRight(line, " \r\n")
		if m := prompt.FindStringSubmatch(line); m == nil && line != "" && line[0] != '#' {
			all[command] = append(all[command], line)
		} else if m != nil && strings.HasPrefix(m[1], "sysctl") {
			command = "sysctl"
		} else if m != nil {
			command = m[1]
		}
	}
	return all
}

// A script is a host's set-up in the making.
type script struct {
	outputs map[string][]string
	lines   []string
}

func (s *script) run(format string, args ...any) {
	s.lines = append(s.lines, fmt.Sprintf(format, args...))
}

// feed runs a command with the lines as its input, if there are any.
func (s *script) feed(command string, lines []string) {
	if len(lines) > 0 {
		s.lines = slices.Concat(s.lines, []string{command + " <<'END'"}, lines, []string{"END"})
	}
}

// write makes the script, and returns the devices that it expects to be plugged in.
func (s *script) write() (plugs []string) {
	devices := parseDevices(s.outputs["ip -d addr"])
	plugs = s.devices(devices)
	s.sysctls()
	s.routes()
	s.neighbours()
	s.firewalls()
	s.virtualServices()
	s.listeners(devices)
	return plugs
}

// sysctls sets those that stand for every interface first, since they overwrite an interface's own.
func (s *script) sysctls() {
	var general, own []string
	for _, line := range s.outputs["sysctl"] {
		if strings.Contains(line, ".conf.") && !strings.Contains(line, ".conf.all.") {
			own = append(own, line)
		} else {
			general = append(general, line)
		}
	}
	s.feed("sysctl -q -e -p -", append(general, own...))
}

func (s *script) firewalls() {
	s.feed("ipset restore", s.outputs["ipset save"])
	shared := map[string]bool{}
	for _, tool := range []string{"iptables", "iptables-legacy", "ip6tables", "ip6tables-legacy"} {
		s.feed(tool+"-restore", s.outputs[tool+"-save"])
		for _, line := range s.outputs[tool+"-save"] {
			if family, usesNFT := strings.CutSuffix(tool, "tables"); usesNFT && line[0] == '*' {
				shared[fmt.Sprintf("table %s %s {", family, line[1:])] = true
			}
		}
	}
	var own []string
	skip := false
	for _, line := range s.outputs["nft list ruleset"] {
		if strings.HasPrefix(line, "table ") {
			skip = shared[line]
		}
		if !skip {
			own = append(own, line)
		}
	}
	s.feed("nft -f -", own)
}

func (s *script) virtualServices() {
	var service string
	var commands []string
	for _, line := range s.outputs["ipvsadm -ln"] {
		switch w := strings.Fields(line); {
		case len(w) >= 3 && (w[0] == "TCP" || w[0] == "UDP"):
			service = fmt.Sprintf("-%s %s", strings.ToLower(w[0][:1]), w[1])
			commands = append(commands, fmt.Sprintf("-A %s -s %s", service, w[2]))
		case len(w) >= 4 && w[0] == "->" && w[2] == "Masq":
			commands = append(commands, fmt.Sprintf("-a %s -r %s -m -w %s", service, w[1], w[3]))
		}
	}
	s.feed("ipvsadm -R", commands)
}

// listeners opens the sockets that are not a tunnel's.
func (s *script) listeners(devices []device) {
	for _, line := range s.outputs["ss -lntu"] {
		w := strings.Fields(line)
		if len(w) < 5 || w[0] != "tcp" && w[0] != "udp" {
			continue
		}
		tunnels := func(d device) bool {
			return d.kind == "vxlan" && strings.HasSuffix(w[4], ":"+after(d.details, "dstport"))
		}
		if w[0] == "tcp" || !slices.ContainsFunc(devices, tunnels) {
			s.run("listen %s %s", w[0], w[4])
		}
	}
}
