package sockets

import (
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

// Messages returns the formats in which a server, or its manager, tells whether and where it listens.
func Messages() []dump.Format {
	return []dump.Format{
		{Name: "server banner", Extent: bannerExtent, Read: readBanner, Excerpt: true},
		{Name: "systemctl status", Extent: func(b *dump.Block) int { return unitOf(b).lines }, Read: readUnit, Excerpt: true},
	}
}

const (
	endpointPattern = `(localhost|[\d.]{7,15}|\[[\da-f:]+\]|::1?|\*)(?::|"?,? port )(\d+)`
	// truthful is how the servers that print what they have bound lead up to it: Flask, Puma, uvicorn, gunicorn, Django, Kestrel, PHP,
	// Laravel, http.server, PostgreSQL and kubectl port-forward. Many others print a URL to click, whatever they have bound.
	truthful = `\* (?:Running|Listening) on|Uvicorn running on|Listening at:|Starting .{0,24}development server at|Now listening on:|` +
		`Development Server \(|Server running on \[|Serving HTTP on|listening on IPv[46] address "|Forwarding from`
)

var (
	endpoints = lex.Lazily(endpointPattern)
	// banner captures a truthful lead or any other, the scheme, the address and the port.
	banner = lex.Lazily(`(?:(` + truthful + `)|((?i:listening|running|serving|started)(?: \w+){0,2} (?:on|at):?|Local:)) *` +
		`(\w+://)?` + endpointPattern)
	// quoted matches a comment, and source code that would print a banner.
	quoted = lex.Lazily("^\\s*(#|//)|\\(f?['\"`]|\\becho ")
)

// What Flask prints beside an address.
const (
	onAll        = "Running on all addresses"
	flaskWarning = "WARNING: This is a development server"
)

// bannerIn returns the parts of a line that says where a server listens, or nil. A sentence about that may be a wish or a denial.
func bannerIn(line string) []string {
	has := func(sign string) bool { return strings.Contains(line, sign) }
	if len(line) > listing.Sampled || !slices.ContainsFunc([]string{"ing ", "tarted", "Local:"}, has) {
		return nil
	}
	m := banner().FindStringSubmatch(line)
	if m == nil || quoted().MatchString(line) || slices.ContainsFunc(listing.PlainWords(line), func(word string) bool {
		return listing.IsCommonWord(word) && word != "is" && word != "your" || word == "not"
	}) {
		return nil
	}
	return m
}

// Logger returns the service that Compose names before a line of its log, or "".
func Logger(line string) string {
	if m := composePrefix().FindStringSubmatch(line); m != nil {
		return m[1]
	}
	return ""
}

var composePrefix = lex.Lazily(`^([\w.-]+)[-_]\d+ +\| `)

func bannerExtent(b *dump.Block) (n int) {
	const longest = 12
	for i, l := range b.Lines[:min(len(b.Lines), longest)] {
		switch {
		case i > 0 && l.Text == "", i > 0 && strings.Contains(l.Text, flaskWarning):
		case i > 0 && Logger(l.Text) != Logger(b.Lines[0].Text):
			return n
		case strings.Contains(l.Text, onAll):
		case bannerIn(l.Text) != nil, n > 0 && strings.Contains(l.Text, "Network: "):
			n = i + 1
		default:
			return n
		}
	}
	return n
}

func readBanner(b *dump.Block, into *dump.Target) {
	has := func(text string) bool {
		return slices.ContainsFunc(b.Lines, func(l dump.Line) bool { return strings.Contains(l.Text, text) })
	}
	isVites := has("Network: use") && has("--host")
	askedForAll := strings.Contains(strings.Join(b.After, " "), "0.0.0.0") // then the paste may have only a part of the banner
	reachable := map[string]bool{}                                         // the ports that have an address other than loopback
	for _, l := range b.Lines {
		for _, end := range endpoints().FindAllStringSubmatch(l.Text, -1) {
			addr, _ := listing.Addr(strings.Trim(end[1], "[]"))
			reachable[end[2]] = reachable[end[2]] || has(onAll) || end[1] != "localhost" && !addr.IsLoopback()
		}
	}
	for _, l := range b.Lines {
		m := bannerIn(l.Text)
		if m == nil || portsIn(m[5]) == nil {
			continue
		}
		port, isName := portsIn(m[5])[0], m[4] == "localhost"
		e := model.ExpectedPort{At: b.At(l), Proto: model.TCP, First: port, Last: port, Told: true, Outside: true}
		isBound := isVites || m[1] != "" || strings.EqualFold(m[2], "listening on") && m[3] == "" && !isName
		kept := "Listening on http://127.0.0.1:"
		switch e.Why = "its server names only a loopback address"; {
		case reachable[m[5]]:
			kept = "Listening on 0.0.0.0:"
		case isBound && !b.Outdated && !askedForAll:
			e.Listens, kept = model.Off, "Listening on 127.0.0.1:"
		case isName && !isBound:
			e.Listens, kept = model.On, "Listening on localhost:"
		}
		if tell(into, e, !reachable[m[5]]) {
			into.Keep(dump.Line{Text: fmt.Sprint(kept, port), Number: l.Number})
		}
	}
}

// tell takes back what messages have said of a port so far, and adds e if that holds. It reports whether anything has changed.
func tell(into *dump.Target, e model.ExpectedPort, holds bool) bool {
	h := into.Host
	before := len(h.Searched)
	h.Searched = slices.DeleteFunc(slices.Clone(h.Searched), func(old model.ExpectedPort) bool {
		// That a server runs does not say where it listens.
		return old.Told && old.First == e.First && (e.Outside || holds || !old.Outside)
	})
	if holds {
		h.Searched = append(h.Searched, e)
	}
	return h.Name != "" && (holds || len(h.Searched) < before)
}
