package replay

import (
	"slices"
	"strings"
)

// A device is an entry of `ip -d addr`, with its lines as words.
type device struct {
	name, parent, kind, mac string
	heading, details        []string
	hairpin                 bool
	addrs                   [][]string
}

// after returns the word that follows a keyword, or "".
func after(words []string, keyword string) string {
	if i := slices.Index(words, keyword); i >= 0 && i+1 < len(words) {
		return words[i+1]
	}
	return ""
}

// options returns those of the keywords that have a value, each with it.
func options(words []string, keywords ...string) (text string) {
	for _, keyword := range keywords {
		if value := after(words, keyword); value != "" {
			text += " " + keyword + " " + value
		}
	}
	return text
}

func parseDevices(lines []string) []device {
	var devices []device
	for _, line := range lines {
		words := strings.Fields(line)
		if line[0] != ' ' && len(words) > 2 {
			name, parent, _ := strings.Cut(strings.TrimSuffix(words[1], ":"), "@")
			devices = append(devices, device{name: name, parent: parent, heading: words})
			continue
		}
		if len(devices) == 0 || len(words) == 0 {
			continue
		}
		switch d := &devices[len(devices)-1]; words[0] {
		case "link/ether":
			d.mac = after(words, "link/ether")
		case "bridge", "dummy", "vxlan", "vlan", "ipip":
			d.kind, d.details = words[0], words
		case "bridge_slave":
			d.hairpin = after(words, "hairpin") == "on"
		case "inet", "inet6":
			d.addrs = append(d.addrs, words)
		}
	}
	return devices
}

// devices makes the virtual ones, sets all up, and returns the rest.
func (s *script) devices(devices []device) (plugs []string) {
	var made, set []string
	for _, d := range devices {
		add := "link add " + d.name
		switch {
		case d.name == "lo" || d.name == "tunl0":
		case d.kind == "":
			plugs = append(plugs, d.name)
		case d.kind == "vlan":
			made = append(made, add+" link "+d.parent+" type vlan"+options(d.details, "id"))
		case d.kind == "vxlan" && slices.Contains(d.details, "nolearning"):
			made = append(made, add+" type vxlan nolearning"+options(d.details, "id", "local", "remote", "dev", "dstport"))
		default:
			made = append(made, add+" type "+d.kind+options(d.details, "id", "local", "remote", "dev", "dstport"))
		}
		set = append(set, d.settings()...)
	}
	s.feed("ip -batch -", append(made, set...))
	return plugs
}

func (d device) settings() []string {
	state := "down"
	if slices.Contains(strings.Split(strings.Trim(d.heading[2], "<>"), ","), "UP") {
		state = "up"
	}
	if d.name == "tunl0" && state == "down" {
		return nil // every host has one once the module is loaded
	}
	if d.mac != "" {
		state += " address " + d.mac
	}
	commands := []string{"link set " + d.name + " " + state + options(d.heading, "mtu", "master")}
	if d.hairpin {
		commands = append(commands, "link set "+d.name+" type bridge_slave hairpin on")
	}
	for _, a := range d.addrs {
		// The kernel makes the link-local addresses. The routes to subnets come from the listing, in its order.
		if addr := after(a, a[0]); !strings.HasPrefix(addr, "fe80:") && addr != "127.0.0.1/8" && addr != "::1/128" {
			commands = append(commands, "address add "+addr+options(a, "peer", "scope")+" dev "+d.name+" noprefixroute")
		}
	}
	return commands
}

// routes adds those without a gateway first, since the others need them.
func (s *script) routes() {
	var direct, indirect []string
	listing := strings.ReplaceAll(strings.Join(s.outputs["ip route show table all"], "\n"), "\n\tnexthop", " nexthop")
	for line := range strings.Lines(listing) {
		line = strings.ReplaceAll(strings.TrimSpace(line), " linkdown", "")
		switch {
		case strings.Contains(line, "table local proto kernel") || strings.HasPrefix(line, "fe80:"):
		case strings.Contains(line, " via "):
			indirect = append(indirect, "route append "+line)
		default:
			direct = append(direct, "route append "+line)
		}
	}
	s.feed("ip -batch -", append(direct, indirect...))
	for _, ip := range []string{"ip", "ip -6"} {
		for _, line := range s.outputs[ip+" rule"] {
			if pref, rule, _ := strings.Cut(line, ":\t"); pref != "0" && pref != "32766" && pref != "32767" {
				s.run("%s rule add pref %s %s", ip, pref, rule)
			}
		}
	}
}

func (s *script) neighbours() {
	for _, line := range s.outputs["ip neigh"] {
		if entry, permanent := strings.CutSuffix(line, " PERMANENT"); permanent {
			s.run("ip neigh add %s", entry)
		}
	}
	for _, line := range s.outputs["bridge fdb show"] {
		// A VXLAN device lists its own remote with the interface that leads there.
		if strings.Contains(line, " dst ") && !strings.Contains(line, " via ") {
			verb := "replace"
			if strings.HasPrefix(line, "00:00:00:00:00:00") {
				verb = "append"
			}
			s.run("bridge fdb %s %s", verb, line)
		}
	}
}
