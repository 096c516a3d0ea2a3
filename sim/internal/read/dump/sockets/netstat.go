package sockets

import (
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

const (
	netstatStates  = "LISTEN ESTABLISHED SYN_SENT SYN_RECV FIN_WAIT1 FIN_WAIT2 TIME_WAIT CLOSE CLOSE_WAIT LAST_ACK CLOSING UNKNOWN"
	netstatColumns = `Send-Q Local Foreign Address State User Inode PID/Program name Timer Security Context Flags Type I-Node Path
Source PSM DCID SCID IMTU OMTU Channel`
	netstatTitles = "Internet connections UNIX domain sockets Bluetooth (only (servers (w/o servers) and established)"
)

func printsNetstat(command []string) bool {
	args, ok := listing.Args(command, "netstat")
	return ok && !listing.ParseOptions(args, "A").Has("r route i interfaces s statistics g groups M masquerade V version h help")
}

func netstatGrammar(w *listing.Words, above *row) (r row, ok bool) {
	isAtTop := above == nil || above.heading
	switch first := w.Peek(); {
	case w.Heading("Active Internet", netstatTitles), w.Heading("Proto Recv-Q", netstatColumns):
		return row{heading: true}, true
	case w.Take("(Not all processes could be identified,"), w.Take("will not be shown, you would have to be root"),
		w.Take("(No info could be read for"):
		w.Rest()
		return row{heading: true}, true
	case isAtTop && w.Peek() != "Active" && w.Peek() != "unix" && w.ForeignHeading():
		return row{heading: true}, true
	case w.Heading("Active UNIX", netstatTitles), w.Heading("Proto RefCnt", netstatColumns):
		return r, true
	case above != nil && (w.Heading("Active Bluetooth", netstatTitles) || w.Heading("Proto Destination", netstatColumns)):
		return r, true
	case above != nil && (first == "unix" && strings.Contains(w.Text, "[ ") || listing.Among(first, "l2cap rfcomm netstat:")):
		w.Rest()
		return r, true
	}
	kind := w.Next()
	if strings.HasSuffix(kind, "6") {
		r.family = model.IPv6
	}
	if kind = strings.TrimRight(kind, "46"); !listing.Among(kind, "tcp udp raw udpl udplite sctp") || !readQueues(w) {
		return r, false
	}
	r.local = readEndpoint(w)
	unconnected := strings.HasSuffix(readEndpoint(w), ":*")
	switch kind {
	case "tcp":
		r.proto = model.TCP
		r.listening = listing.Read(w, "a state", func(state string) (bool, bool) {
			translated := len(state) > 5 && state[0] >= 'A' && state == strings.ToUpper(state) && !strings.Contains(netstatStates, state)
			return unconnected && state != "CLOSE", translated || listing.Among(state, netstatStates)
		})
	case "udp":
		r.proto, r.listening = model.UDP, unconnected
	}
	r.readOwner(w)
	return r, true
}

// readOwner reads what -e, -p and -o add: USER INODE, PID/PROGRAM and a timer.
func (r *row) readOwner(w *listing.Words) {
	for w.More() {
		word := w.Next()
		pid, program, slashed := strings.Cut(word, "/")
		switch {
		case slashed && listing.Digits(pid) && r.process == "":
			r.process = strings.TrimSuffix(program, ":")
			if strings.HasSuffix(program, ":") { // "nginx: master", cut to fit the column
				for width := len(word); w.More() && width+1+len(w.Peek()) <= 20; {
					width += 1 + len(w.Next())
				}
			}
		case listing.Digits(w.Peek()) && r.user == "" && r.process == "" && !listing.Among(word, netstatStates):
			r.user = word
			w.Next()
		case listing.Among(word, "- 7 off on keepalive timewait probe") || listing.Among(word, netstatStates) ||
			word[0] == '(' && strings.Count(word, "/") == 2:
		default:
			w.Stray()
		}
	}
}

func readNetstat(l *listing.Listing[row], into *dump.Target) {
	args, _ := listing.Args(l.Command, "netstat")
	options := listing.ParseOptions(args, "A")
	v := viewOfOptions(options, "x unix w raw S sctp U udplite")
	if options.Has("A inet protocol") || len(options.Operands) > 0 || len(l.Rows)+len(l.Block.Sought) == 0 {
		v = view{}
	}
	recordOwn(l, v, options, wildcards{zeroTakes4: true}, into)
}
