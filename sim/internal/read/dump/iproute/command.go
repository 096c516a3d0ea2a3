// Package iproute reads what iproute2's ip and bridge print, and BusyBox's ip, and applies their commands.
package iproute

import (
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

// Formats returns the formats of ip and bridge.
func Formats() []dump.Format {
	routes := listing.Streamed("ip route", printsRoutes, routeGrammar, readRoutes)
	links := listing.Verbatim("ip addr", printsLinks, linkGrammar, readLinks)
	links.Folds = []dump.Fold{{
		Sign: " mtu ", Proof: lex.Lazily(`\d: \S+: <[A-Z_,-]+> mtu .* \d+: \S+: <`),
		Start: lex.Lazily(` (\d+: \S+: <|link/|inet6? |valid_lft |altname )`),
	}}
	links.Parts = []dump.Part{dump.NewPart(dump.Key, `\b[io]?key (\d[\d.]*|0x[0-9a-fA-F]+)\b`, "key ")} // of a tunnel
	routes.Folds = []dump.Fold{{
		Sign: " dev ", Proof: lex.Lazily(`default via \S+ dev \S+ ((proto|metric|src) \S+ |onlink )*[\d.]+/\d+ (via|dev) `),
		Start: lex.Lazily(` (default via |[\d.]+/\d+ (via|dev) )`),
	}}
	routes.Seeks = func(text string) bool { return listing.Among(text, "default ^default via") }
	routes.IsKeyword = func(word string) bool { return listing.Among(word, stockNames) }
	return []dump.Format{
		withJSON(links, "link", renderLink),
		listing.Verbatim("bridge link", shows("bridge", "link"), portGrammar, readPorts),
		withJSON(routes, "route", renderRoute),
		withJSON(listing.Verbatim("ip rule", shows("ip", "rule"), ruleGrammar, readRules), "rule", renderRule),
		withJSON(listing.Verbatim("ip neigh", shows("ip", "neighbour"), neighbourGrammar, readNeighbours), "neighbour", renderNeighbour),
		withJSON(listing.Verbatim("bridge fdb", shows("bridge", "fdb"), fdbGrammar, readFDB), "fdb", renderFDB),
	}
}

// Via comes before a route's gateway.
const Via = "via"

// AddressKeys returns the words after which a line gives an interface or a route an address. A route starts with one.
func AddressKeys(line string) []string {
	switch {
	case line == "" || line[0] == '-' || line[0] == ':':
		return nil
	case strings.HasPrefix(line, "inet "):
		return []string{"inet", "brd", "peer"}
	}
	dev := strings.Index(line[:min(len(line), 64)], " dev ")
	isOfRoute := func() bool {
		return strings.Contains(line[:dev], " via ") || strings.Contains(line, " scope ") || strings.Contains(line, " src ")
	}
	if dev > 0 && strings.Count(line[:dev], " ") <= 6 && isOfRoute() {
		return routeKeys
	}
	return nil
}

var routeKeys = []string{"", Via, "src"}

// stockNames are those that iproute2 ships for tables, protocols and states, and those of the commonest interfaces.
const stockNames = `main local default kernel boot static dhcp ra redirect bird zebra bgp ospf low medium high forever
UP DOWN UNKNOWN DORMANT LOWERLAYERDOWN DEFAULT lo eth0`

// A request is a command line of ip or bridge, with its abbreviations spelt out.
type request struct {
	program, object, verb string
	family                model.Family // zero unless an option gives it
	details               bool
	args                  []string
}

// objects and verbs are in the order in which the programs try them, which decides what an abbreviation means.
func objectsOf(program string) string {
	if program == "bridge" {
		return "link fdb mdb vlan monitor"
	}
	return "address addrlabel maddress route rule neighbour neighbor ntable link l2tp tunnel tuntap netns nexthop"
}

func verbsOf(object string) string {
	switch object {
	case "link":
		return "add set change replace delete show lst list"
	case "route":
		return "add change chg replace prepend append delete list show lst get flush"
	case "rule":
		return "list lst show add delete flush"
	}
	return "add append change chg replace delete list show lst flush"
}

func parseRequest(command []string) (r request) {
	args, ok := listing.Args(command, "ip")
	if r.program = "ip"; !ok {
		if args, ok = listing.Args(command, "bridge"); !ok {
			return request{}
		}
		r.program = "bridge"
	}
	for len(args) > 0 && strings.HasPrefix(args[0], "-") {
		args = r.option(strings.TrimLeft(args[0], "-"), args[1:])
	}
	if len(args) == 0 {
		return request{}
	}
	r.object, r.verb = strings.Replace(listing.Abbreviated(args[0], objectsOf(r.program)), "neighbor", "neighbour", 1), "show"
	if len(args) > 1 {
		r.verb, r.args = listing.Abbreviated(args[1], verbsOf(r.object)), args[2:]
	}
	switch r.verb {
	case "list", "lst":
		r.verb = "show"
	case "chg":
		r.verb = "change"
	}
	return r
}

// A Request is what a command line of ip asks for.
type Request struct {
	Object, Verb string
	Family       model.Family // zero unless an option gives it
	Args         []string
}

// Parse returns the zero Request for any other program's command.
func Parse(command []string) Request {
	r := parseRequest(command)
	return Request{r.object, r.verb, r.family, r.args}
}

// option takes in one option, and returns the arguments after it.
func (r *request) option(name string, rest []string) []string {
	switch full := listing.Abbreviated(name, "4 6 loops family stats details netns"); {
	case full == "4":
		r.family = model.IPv4
	case full == "6":
		r.family = model.IPv6
	case full == "details":
		r.details = true
	case full == "family" && len(rest) > 0:
		r.family = map[string]model.Family{"inet": model.IPv4, "inet6": model.IPv6}[rest[0]]
		return rest[1:]
	case (full == "netns" || full == "loops") && len(rest) > 0:
		return rest[1:]
	}
	return rest
}

// shows returns a test for the command that lists one kind of object.
func shows(program, object string) func([]string) bool {
	return func(command []string) bool {
		r := parseRequest(command)
		return r.program == program && r.object == object && r.verb == "show"
	}
}

// covers reports whether a command that lists both families by default lists this one.
func (r request) covers(f model.Family) bool { return r.family == 0 || r.family == f }

// nameWords splits a file's name into words. Support bundles name a file after its command: ip_-6_route_show_table_all.
func nameWords(name string) []string {
	name = strings.TrimSuffix(name[strings.LastIndexByte(name, '/')+1:], ".txt")
	return strings.FieldsFunc(name, func(r rune) bool { return r == '_' || r == '-' || r == ' ' })
}

// familyInName returns IPv6 if a file's name says so, else zero.
func familyInName(name string) model.Family {
	words := nameWords(name)
	if i := slices.Index(words, "6"); i > 0 && words[i-1] == "ip" || slices.Contains(words, "ip6") || slices.Contains(words, "ipv6") {
		return model.IPv6
	}
	return 0
}

// tableName gives the built-in tables their names.
func tableName(word string) string {
	switch word {
	case "255":
		return model.LocalTable
	case "254":
		return model.MainTable
	case "253":
		return model.DefaultTable
	}
	return word
}

// warnOfStrays reports the words of a row that may change its meaning and are not modelled.
func warnOfStrays[R any](row listing.Row[R], into *dump.Target) {
	if len(row.Strays) > 0 {
		into.Warnf(row.At, "%.60q is not modelled, so the line is read without it.", strings.Join(row.Strays, " "))
	}
}
