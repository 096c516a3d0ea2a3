package model

import (
	"net/netip"
	"regexp"
	"strings"
)

// MadeUp names the addresses and subnets that stand in for those that the paste does not show. A result has the name in their place.
type MadeUp map[netip.Prefix]string

// Internet is the name of the end of a flow that is any machine with a public address.
const Internet = "internet"

// Has reports whether an address is made up.
func (m MadeUp) Has(a netip.Addr) bool {
	_, ok := m[Only(a)]
	return ok
}

// Named returns text with a name in the place of each made-up address or subnet.
func (m MadeUp) Named(text string) string { return m.replace(text, "", "") }

// Blanked is Named for a command, in which each name is a blank to fill in: <shop/api>.
func (m MadeUp) Blanked(command string) string { return m.replace(command, "<", ">") }

// shortIPv6 finds addresses of the form that made-up ones have. It takes a range whole, as no name fits there.
var shortIPv6 = regexp.MustCompile(`\[[\da-f:]+::[\da-f]+]|[\da-f:]+::[\da-f:-]*[\da-f](?:/\d+)?`)

func (m MadeUp) replace(text, before, after string) string {
	if len(m) == 0 {
		return text
	}
	if strings.Contains(text, "::") {
		text = shortIPv6.ReplaceAllStringFunc(text, func(word string) string {
			addr, err := netip.ParseAddr(strings.TrimSuffix(strings.Trim(word, "[]"), "/128"))
			if err != nil || !m.Has(addr) {
				return word
			}
			return before + m[Only(addr)] + after
		})
	}
	var named strings.Builder
	done := 0
	for at := 0; at < len(text); {
		word := text[at : len(text)-len(strings.TrimLeft(text[at:], "0123456789./"))]
		address := strings.TrimRight(word, "./")
		if name, ok := m.nameOf(address); ok && !endsARange(text[:at], text[at+len(address):]) {
			named.WriteString(text[done:at] + before + name + after)
			done = at + len(address)
		}
		at += max(len(word), 1)
	}
	if done == 0 {
		return text
	}
	return named.String() + text[done:]
}

// endsARange reports whether an address, by the text around it, is the first or the last of a range. No name fits there.
func endsARange(before, after string) bool {
	const digits = "0123456789"
	before, isLast := strings.CutSuffix(before, "-")
	after, isFirst := strings.CutPrefix(after, "-")
	return isLast && strings.TrimRight(before, digits) != before || isFirst && strings.TrimLeft(after, digits) != after
}

// nameOf knows an IPv4 address by itself and with any prefix length.
func (m MadeUp) nameOf(word string) (string, bool) {
	if strings.Count(word, ".") != 3 {
		return "", false
	}
	if subnet, err := netip.ParsePrefix(word); err == nil && m[subnet] != "" {
		return m[subnet], true
	}
	word, _, _ = strings.Cut(word, "/")
	addr, err := netip.ParseAddr(word)
	name, ok := m[Only(addr)]
	return name, ok && err == nil
}
