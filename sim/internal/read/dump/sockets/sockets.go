// Package sockets reads the listening sockets in what ss, netstat and lsof print.
package sockets

import (
	"cmp"
	"net/netip"
	"path"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/names"
	"github.com/whydrop/whydrop/sim/internal/read/dump/rtnl"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

// Formats returns the formats of ss, netstat and lsof.
func Formats() []dump.Format {
	formats := []dump.Format{
		listing.Format("ss", printsSS, ssGrammar, readSS),
		listing.Format("netstat", printsNetstat, netstatGrammar, readNetstat),
		listing.Format("lsof", printsLsof, lsofGrammar, readLsof),
	}
	for i := range formats {
		formats[i].Seeks = seeks
	}
	return formats
}

// A row is a line of any of the tools.
type row struct {
	heading   bool
	listening bool
	proto     model.Proto // zero for a kind of socket that no flow reaches
	local     string      // ADDR:PORT as printed
	family    model.Family
	v6Only    model.Tristate
	process   string
	user      string
}

// wildcards says what a tool's ways of writing "any address" mean.
type wildcards struct {
	starTakes6 bool // "*" is dual-stack, not IPv4
	zeroTakes4 bool // "::" may be dual-stack
}

type portKey struct {
	proto model.Proto
	port  uint16
}

func record(l *listing.Listing[row], v view, meaning wildcards, into *dump.Target) {
	var sockets []model.Socket
	bound4 := map[portKey]bool{}
	for _, r := range l.Rows {
		if !r.Value.listening || r.Value.proto == 0 {
			continue
		}
		s, ok := socketOf(r, meaning, into)
		if !ok {
			v.tcp, v.udp = v.tcp && s.Proto != model.TCP, v.udp && s.Proto != model.UDP
			continue
		}
		sockets = append(sockets, s)
		if !s.V6 {
			bound4[portKey{s.Proto, s.Port}] = true
		}
	}
	for i, s := range sockets {
		if s.V6 && bound4[portKey{s.Proto, s.Port}] { // a dual-stack socket would have taken the port
			sockets[i].V4 = false
		}
	}
	h := into.Host
	h.Sockets = rtnl.Merge(h.Sockets, sockets, func(s *model.Socket) model.Socket {
		return model.Socket{Proto: s.Proto, Addr: s.Addr, Port: s.Port, V6: s.V6, Device: s.Device}
	}, v.tcp || v.udp, v.shows)
	for _, proto := range []model.Proto{model.TCP, model.UDP} {
		if v.ports == nil && v.shows(&model.Socket{Proto: proto}) {
			h.Shown |= model.ShownSockets(proto)
		}
		for _, port := range v.ports {
			if v.shows(&model.Socket{Proto: proto, Port: port}) {
				why := "`" + path.Base(l.Command[0]) + "` lists no such socket"
				none := model.ExpectedPort{At: l.Block.CommandAt, Proto: proto, First: port, Last: port, Listens: model.Off, Why: why}
				h.Searched = append([]model.ExpectedPort{none}, h.Searched...) // ahead of what was only told
			}
		}
	}
}

// recordOwn is record for ss and netstat, whose rows speak for themselves where the command is not shown.
func recordOwn(l *listing.Listing[row], v view, o listing.Options, meaning wildcards, into *dump.Target) {
	l.Keep(into, exported)
	if l.Command == nil {
		v = viewOfRows(l)
	}
	record(l, v.afterGrep(l, o.Has("n numeric numeric-ports")), meaning, into)
}

// exported returns what an export holds of a row: a heading or a listener, and nothing of who is connected or of other sockets.
func exported(r listing.Row[row]) string {
	if !r.Value.heading && (!r.Value.listening || r.Value.proto == 0) {
		return ""
	}
	return unusedExtras().ReplaceAllString(r.Understood(), "$1")
}

// unusedExtras matches what ss adds, and the title that a process gives itself after its name.
var unusedExtras = lex.Lazily(` +(?:cgroup|timer|sk):\S+|( \d+/\S+): .*`)

func socketOf(r listing.Row[row], meaning wildcards, into *dump.Target) (s model.Socket, ok bool) {
	s = model.Socket{At: r.At, Proto: r.Value.proto, Process: r.Value.process, User: r.Value.user}
	host, port, _ := listing.SplitPort(r.Value.local)
	host, s.Device, _ = strings.Cut(host, "%")
	if s.Port, ok = names.Port(port); !ok {
		into.Warnf(r.At, "The port named %.40q is not known, so this socket is left out. Run the command with -n.", port)
		return s, false
	}
	addr, known := names.Addr(host, cmp.Or(r.Value.family, model.IPv4))
	if !known {
		addr, known = names.Addr(host, model.IPv6)
	}
	switch addr = addr.Unmap(); {
	case !known:
		if host != "*" {
			into.Notef(r.At,
				"The address of %.40q is not shown, so this socket is taken to listen on every address. Run the command with -n.", host)
		}
		s.V4 = host == "*" || r.Value.family != model.IPv6
		s.V6 = meaning.starTakes6 || r.Value.family == model.IPv6 || r.Value.v6Only == model.Off
	case addr == netip.IPv6Unspecified():
		s.V4, s.V6 = r.Value.v6Only == model.Off || meaning.zeroTakes4 && r.Value.v6Only != model.On, true
	case addr.IsUnspecified():
		s.V4 = true
	default:
		s.Addr, s.V4, s.V6 = addr, addr.Is4(), addr.Is6()
	}
	return s, true
}

// readQueues reads Recv-Q and Send-Q.
func readQueues(w *listing.Words) bool {
	received, sent := w.Next(), w.Next()
	return listing.Digits(received) && listing.Digits(sent)
}

// readEndpoint reads ADDR:PORT, either of which may be a name or a star.
func readEndpoint(w *listing.Words) string {
	return listing.Read(w, "an address and a port", func(word string) (string, bool) {
		host, port, _ := listing.SplitPort(word)
		isService := func() bool { return listing.Digits(port) || strings.ToLower(port) == port || port[0] >= 'A' }
		isPort := port != "" && (port == "*" || !strings.ContainsAny(port, "*]") && isService())
		return word, host != "" && isPort
	})
}
