package sockets

import (
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

// usualPorts are the TCP ports of well-known units.
var usualPorts = [...]struct{ units, ports string }{
	{"nginx apache2 httpd caddy lighttpd haproxy", "80 443"}, {"ssh sshd", "22"}, {"mysql mysqld mariadb", "3306"}, {"postgresql", "5432"},
	{"redis redis-server", "6379"}, {"mongod", "27017"}, {"postfix exim4", "25"}, {"vsftpd", "21"}, {"smb smbd", "445"}, {"xrdp", "3389"},
	{"tomcat jenkins", "8080"}, {"elasticsearch", "9200"}, {"grafana-server", "3000"}, {"rabbitmq-server", "5672"},
}

var (
	unitHeading = lex.Lazily(`^\s*(?:\S+ )?([a-z][a-z\d-]*?)(?:-[\d.]+|@\S+)?\.service(?: \pP+ |$| (Active: ))`)
	unitState   = lex.Lazily(`(?:^\s*|Active: )(active|inactive|failed|activating)(?: \(|$)`)
)

// A unit is what the first lines of a status say.
type unit struct {
	name, state string
	ports       []uint16
	at          dump.Line
	lines       int // zero if it is no status of a well-known server
}

func unitOf(b *dump.Block) (u unit) {
	const longest = 10
	if len(b.Lines) == 0 {
		return u
	}
	first, looked := b.Lines[0].Text, 1
	if o := b.After; len(o) == 3 && o[0] == "systemctl" && listing.Among(o[1], "status is-active") {
		u.name = strings.TrimSuffix(o[2], ".service")
	}
	if strings.Contains(first[:min(len(first), listing.Sampled)], ".service") {
		if m := unitHeading().FindStringSubmatch(first); m != nil {
			u.name, looked = m[1], longest
		}
	}
	for _, known := range usualPorts {
		if listing.Among(u.name, known.units) {
			u.ports = portsIn(strings.Fields(known.ports)...)
		}
	}
	for i, l := range b.Lines[:min(len(b.Lines), longest)] {
		if u.ports == nil || l.Text == "" {
			break
		}
		if m := unitState().FindStringSubmatch(l.Text); m != nil && u.lines == 0 && i < looked {
			u.state, u.at, u.lines = m[1], l, i+1
		} else if u.lines > 0 && strings.Contains(l.Text, "TriggeredBy:") && u.state == "inactive" { // systemd listens for it
			return unit{}
		}
	}
	return u
}

// readUnit leaves the ports of a server that is down open to question, as another may have them. That is often why it has failed.
func readUnit(b *dump.Block, into *dump.Target) {
	u, changed := unitOf(b), false
	for _, port := range u.ports {
		e := model.ExpectedPort{At: b.At(u.at), Proto: model.TCP, First: port, Last: port, Told: true, Why: u.name + " is not running"}
		changed = tell(into, e, u.state != "active" && !b.Outdated) || changed
	}
	if b.Outdated {
		u.state = "active"
	}
	if changed {
		into.Keep(dump.Line{Text: u.name + ".service Active: " + u.state, Number: u.at.Number})
	}
}
