package link

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"net"
	"net/netip"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"unicode"

	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

var addressPatterns = sync.OnceValue(func() (p struct{ ip, name, spelled, packed, hex, mac, macInName *regexp.Regexp }) {
	p.ip = regexp.MustCompile(`\b(?:\d{1,3}\.){3}\d{1,3}\b(?:/\d{1,2}\b)?|\b[0-9a-fA-F]{4}(?::[0-9a-fA-F]{0,4}){2,7}(?:/\d{1,3}\b)?`)
	p.name = regexp.MustCompile(`\b[A-Za-z0-9]+(?:[._-]+[A-Za-z0-9]+){2,}`)
	p.spelled = regexp.MustCompile(`(?:^(?:ec2-)?|\D)(\d{1,3})[._-](\d{1,3})[._-](\d{1,3})[._-](\d{1,3})(?:$|\D)`)
	p.packed = regexp.MustCompile(`[0-9a-fA-F]{8}|\d+\D\d+\D\d+`)
	p.hex = regexp.MustCompile(`(?i)(?:\b0x|::|HWaddr |unspec |link/\w+ )([0-9a-f]{8}|[0-9a-f]{3,4}:[0-9a-f]{1,4}|` +
		`[0-9a-f]{2}(?:[:-][0-9a-f]{2}){3})\b`)
	// Some releases of iptables print no space before a MAC.
	p.mac = regexp.MustCompile(`(?:MAC|mac-source|\b)([0-9a-fA-F]{1,2}(?::[0-9a-fA-F]{1,2}){5})\b`)
	p.macInName = regexp.MustCompile(`\b(?:enx|wlx|[0-9a-f]{4}\.)([0-9a-f]{12})\b`)
	return p
})

// parseAddress reads a match of the pattern for addresses. One without a length is a prefix of its own.
func parseAddress(text string) (netip.Prefix, bool) {
	if prefix, err := netip.ParsePrefix(text); err == nil {
		return prefix, true
	}
	text, _, _ = strings.Cut(text, "/")
	addr, err := netip.ParseAddr(text)
	if err != nil {
		addr, err = netip.ParseAddr(strings.TrimSuffix(text, ":")) // the colon was punctuation
	}
	return netip.PrefixFrom(addr, addr.BitLen()), err == nil
}

// replaceAddresses passes each address in a text through a function, and leaves what is around it.
func replaceAddresses(text string, replace func(netip.Prefix) netip.Addr) string {
	one := func(match string) string {
		prefix, ok := parseAddress(match)
		if !ok || replace(prefix) == prefix.Addr() {
			return match
		}
		rest := ""
		if slash := strings.IndexByte(match, '/'); slash >= 0 {
			rest = match[slash:]
		} else if strings.HasSuffix(match, ":") && !strings.HasSuffix(match, "::") {
			rest = ":"
		}
		return replace(prefix).String() + rest
	}
	return inFields(text, ".:", 2, func(field string) string { return addressPatterns().ip.ReplaceAllStringFunc(field, one) })
}

// inFields passes through a function each run of a text between spaces that has enough of some signs. It spares the rest a pattern.
func inFields(text, signs string, enough int, replace func(field string) string) string {
	var b strings.Builder
	for field := range strings.SplitAfterSeq(text, " ") {
		n := 0
		for i := range len(signs) {
			n += strings.Count(field, signs[i:i+1])
		}
		if n >= enough {
			field = replace(field)
		}
		b.WriteString(field)
	}
	return b.String()
}

// standInRanges are set aside for documentation, benchmarks, carriers and the future, so no public host has an address in them.
var standInRanges = sync.OnceValue(func() []netip.Prefix {
	var ranges []netip.Prefix
	const all = "203.0.113.0/24 198.51.100.0/24 192.0.2.0/24 198.18.0.0/15 100.64.0.0/10 240.0.0.0/5 2001:db8::/32 3fff::/20"
	for text := range strings.FieldsSeq(all) {
		ranges = append(ranges, netip.MustParsePrefix(text))
	}
	return ranges
})

// netmaskLength returns the length of an address that is a netmask, such as 255.255.252.0.
func netmaskLength(addr netip.Addr) (int, bool) {
	length, size := net.IPMask(addr.AsSlice()).Size()
	return length, size == 32
}

func isPublic(p netip.Prefix) bool {
	addr := p.Addr()
	_, isNetmask := netmaskLength(addr)
	first := addr.AsSlice()[0]
	isUnicast4 := addr.Is4() && first > 0 && first < 224
	isGlobal6 := addr.Is6() && first>>5 == 1
	routed := isUnicast4 && p.Bits() >= 8 || isGlobal6 && p.Bits() >= 20
	isGlobal := routed && addr.IsGlobalUnicast() && !addr.IsPrivate()
	return isGlobal && !isNetmask && !slices.ContainsFunc(standInRanges(), func(r netip.Prefix) bool { return r.Contains(addr) })
}

// addressesIn returns the addresses of a text. One that shares its line with a netmask gets that length.
func addressesIn(text string) []netip.Prefix {
	var all []netip.Prefix
	for line := range strings.Lines(text) {
		start, length := len(all), 0
		replaceAddresses(line, func(prefix netip.Prefix) netip.Addr {
			all = append(all, prefix)
			if n, isNetmask := netmaskLength(prefix.Addr()); isNetmask && n >= 8 {
				length = n
			}
			return prefix.Addr()
		})
		if length > 0 && all[start].Bits() == 32 {
			all[start] = netip.PrefixFrom(all[start].Addr(), length)
		}
	}
	return all
}

// maskAddresses moves each public block, as wide as the widest prefix that names it, to a free block of a stand-in range.
// Addresses keep their places within it, so subnets, ranges and broadcast addresses still fit.
func maskAddresses(all string) func(string) string {
	var public, used []netip.Prefix
	shown := map[netip.Addr]bool{}
	for _, p := range addressesIn(all) {
		if isPublic(p) {
			shown[p.Addr()] = true
			narrowest := map[bool]int{true: 24, false: 64}[p.Addr().Is4()]
			public = append(public, netip.PrefixFrom(p.Addr(), min(p.Bits(), narrowest)).Masked())
		} else if p.Bits() >= 4 && slices.ContainsFunc(standInRanges(), p.Overlaps) {
			used = append(used, p)
		}
	}
	// The widest come first, which keeps every later block aligned.
	slices.SortStableFunc(public, func(a, b netip.Prefix) int { return cmp.Compare(a.Bits(), b.Bits()) })
	free := newBlockPool(used)
	moved := map[netip.Prefix]netip.Prefix{}
	standIn := func(addr netip.Addr) (netip.Prefix, bool) {
		for length := range addr.BitLen() {
			if to, ok := moved[netip.PrefixFrom(addr, length).Masked()]; ok {
				return to, true
			}
		}
		return netip.Prefix{}, false
	}
	for _, block := range public {
		if _, done := standIn(block.Addr()); !done {
			moved[block] = free.take(block)
		}
	}
	names := map[string]string{}
	maskName := func(name string) string {
		if names[name] == "" && spellsPublicAddress(name) {
			names[name] = fmt.Sprintf("address%d.example", len(names)+1)
		}
		return cmp.Or(names[name], name)
	}
	return func(text string) string {
		text = inFields(text, "._-", 2, func(field string) string { return addressPatterns().name.ReplaceAllStringFunc(field, maskName) })
		text = lex.ReplaceGroups(addressPatterns().hex, text, func(digits string) string {
			if addr := parseHexAddress(digits); shown[addr] {
				to, _ := standIn(addr)
				return hexLike(digits, graft(to, addr))
			}
			return digits
		})
		return replaceAddresses(text, func(p netip.Prefix) netip.Addr {
			if to, ok := standIn(p.Addr()); ok && isPublic(p) {
				return graft(to, p.Addr())
			}
			return p.Addr()
		})
	}
}

// parseHexAddress reads an IPv4 address as a u32 match, a tunnel's link-layer address or the end of an IPv6 address has it.
func parseHexAddress(digits string) netip.Addr {
	if high, low, _ := strings.Cut(digits, ":"); len(high) > 2 && low != "" {
		digits = fmt.Sprintf("%04s%04s", high, low)
	}
	bytes, _ := hex.DecodeString(strings.NewReplacer(":", "", "-", "").Replace(digits)) // the pattern has let only hex digits through
	addr, _ := netip.AddrFromSlice(bytes)
	return addr
}

// hexLike writes an address in the manner of another.
func hexLike(other string, addr netip.Addr) string {
	b := addr.As4()
	switch strings.IndexAny(other, ":-") {
	case -1:
		return hex.EncodeToString(b[:])
	case 2:
		return strings.ReplaceAll(net.HardwareAddr(b[:]).String(), ":", other[2:3])
	}
	return fmt.Sprintf("%x:%x", b[:2], b[2:])
}

// spellsPublicAddress reports whether a name may be the reverse DNS of a public address, as ec2-52-1-2-3.compute.amazonaws.com,
// 3.2.1.52.static.example.net and p34010203.dip0.t-ipconnect.de are. Tools cut long names short, so the domain may be missing.
func spellsPublicAddress(name string) bool {
	patterns := addressPatterns()
	isAddresses := !strings.ContainsFunc(name, unicode.IsLetter)
	if isAddresses || strings.HasPrefix(name, "net.") {
		return false
	}
	numbers := patterns.spelled.FindStringSubmatch(name)
	if numbers == nil {
		return isDomain(name) && patterns.packed.MatchString(name)
	}
	var octets [4]byte
	for i := range octets {
		n, err := strconv.ParseUint(numbers[i+1], 10, 8)
		if octets[i] = byte(n); err != nil {
			return isDomain(name)
		}
	}
	// A domain may spell the address backwards. In any other name, a dotted address is masked as such.
	forwards := netip.PrefixFrom(netip.AddrFrom4(octets), 32)
	if isDomain(name) {
		return !forwards.Addr().IsPrivate() || !strings.HasPrefix(name, "ip-")
	}
	return isPublic(forwards) && strings.Count(numbers[0], ".") < 3
}

// graft returns the address that has a block's leading bits and another address's remaining ones.
func graft(block netip.Prefix, addr netip.Addr) netip.Addr {
	head, tail := block.Addr().AsSlice(), addr.AsSlice()
	for i, m := range net.CIDRMask(block.Bits(), addr.BitLen()) {
		tail[i] = head[i]&m | tail[i]&^m
	}
	grafted, _ := netip.AddrFromSlice(tail)
	return grafted
}

// A blockPool hands out blocks of the stand-in ranges, from the start of each, that overlap nothing in use.
type blockPool struct {
	used []netip.Prefix
	next []netip.Addr // for each range
}

func newBlockPool(used []netip.Prefix) *blockPool {
	pool := &blockPool{used: used}
	for _, r := range standInRanges() {
		pool.next = append(pool.next, r.Addr())
	}
	return pool
}

// take returns a block as large as the one given. When none is free it shares the last range, and the witness judges the result.
func (p *blockPool) take(like netip.Prefix) netip.Prefix {
	var block netip.Prefix
	for i, r := range standInRanges() {
		if r.Addr().Is4() != like.Addr().Is4() || r.Bits() > like.Bits() {
			continue
		}
		for block = netip.PrefixFrom(r.Addr(), like.Bits()); r.Contains(p.next[i]); {
			candidate := netip.PrefixFrom(p.next[i], like.Bits())
			clash := slices.IndexFunc(p.used, candidate.Overlaps)
			if clash < 0 {
				p.next[i] = after(candidate)
				return candidate
			}
			p.next[i] = after(netip.PrefixFrom(p.next[i], min(like.Bits(), p.used[clash].Bits())))
		}
	}
	return block
}

// after returns the first address past a block.
func after(block netip.Prefix) netip.Addr {
	ones, _ := netip.AddrFromSlice(net.CIDRMask(block.Addr().BitLen(), block.Addr().BitLen()))
	return graft(block, ones).Next()
}

// parseMAC also reads one without leading zeros, as in a bridge's id. It takes no group's address, and none that many cards share.
func parseMAC(text string) (mac [6]byte, own bool) {
	for i, part := range strings.Split(text, ":") {
		_, _ = hex.Decode(mac[i:i+1], []byte(("0" + part)[len(part)-1:])) // the pattern has let only hex digits through
	}
	return mac, mac[0]&1 == 0 && mac != [6]byte{} && mac != [6]byte{0xee, 0xee, 0xee, 0xee, 0xee, 0xee}
}

// replaceMACs passes each MAC in a text that is a card's own through a function.
func replaceMACs(text string, replace func(written string, mac [6]byte) string) string {
	return inFields(text, ":", 5, func(field string) string {
		return lex.ReplaceGroups(addressPatterns().mac, field, func(match string) string {
			if mac, own := parseMAC(match); own {
				return replace(match, mac)
			}
			return match
		})
	})
}

// standInMACs is how the MACs start that maskMACs gives out.
const standInMACs = "02:00:00:"

// maskMACs numbers the MACs, wherever they show: as such, in an interface's name or a bridge's id, and in an IPv6 address made from one.
func maskMACs() func(string) string {
	standIns := map[[6]byte]net.HardwareAddr{}
	standIn := func(mac [6]byte) net.HardwareAddr {
		if n := len(standIns) + 1; standIns[mac] == nil {
			standIns[mac] = net.HardwareAddr{2, 0, 0, byte(n >> 16), byte(n >> 8), byte(n)}
		}
		return standIns[mac]
	}
	return func(text string) string {
		text = replaceMACs(text, func(_ string, mac [6]byte) string { return standIn(mac).String() })
		text = lex.ReplaceGroups(addressPatterns().macInName, text, func(digits string) string {
			mac, _ := hex.DecodeString(digits) // likewise
			return hex.EncodeToString(standIn([6]byte(mac)))
		})
		return replaceAddresses(text, func(p netip.Prefix) netip.Addr {
			a := p.Addr().As16()
			if p.Addr().Is4() || a[11] != 0xff || a[12] != 0xfe {
				return p.Addr()
			}
			m := standIn([6]byte{a[8] ^ 2, a[9], a[10], a[13], a[14], a[15]})
			copy(a[8:], []byte{m[0] ^ 2, m[1], m[2], 0xff, 0xfe, m[3], m[4], m[5]})
			return netip.AddrFrom16(a)
		})
	}
}
