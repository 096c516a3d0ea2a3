package complete

import (
	"net/netip"
	"reflect"
	"slices"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// KnownPrefixes returns every address and prefix that a trace, outside rules, may compare a packet's address with.
// Two addresses that lie in the same of these and the same SpecialRanges go the same way, as far as the rules let them.
//
// They are gathered by reflection, so that a new field of the model cannot be forgotten.
func (n *Network) KnownPrefixes() []netip.Prefix {
	var all prefixCollector
	all.gather(reflect.ValueOf(n.World).Elem())
	for _, h := range n.Wiring.Hosts {
		all.gather(reflect.ValueOf(h.Host).Elem())
		all.addDivergences(h.Host)
	}
	for _, h := range n.Hosts {
		for _, f := range []model.Family{model.IPv4, model.IPv6} {
			// A survey could not tell a guessed gateway from its example, if that happened to have the address.
			if lacksDefault(h, f) {
				for _, dev := range h.Interfaces {
					all.addAddr(usualGateway(globalAddress(dev, f)))
				}
			}
			if !Addressless(h, f) {
				continue
			}
			for _, s := range n.cluesOf(h, f).subnets {
				all.addPrefix(s.prefix)
			}
		}
	}
	return all
}

// prefixesOf returns each prefix of some wired hosts once.
func prefixesOf(w *wiring.Wiring) []netip.Prefix {
	var all prefixCollector
	for _, h := range w.Hosts {
		all.gather(reflect.ValueOf(h.Host).Elem())
	}
	slices.SortFunc(all, netip.Prefix.Compare)
	return slices.Compact(all)
}

// SpecialRanges are the addresses that the code itself knows, in groups that it treats alike.
var SpecialRanges = [][]netip.Prefix{
	prefixes("10.0.0.0/8", "172.16.0.0/12", "192.168.0.0/16", "fc00::/7"),
	prefixes("100.64.0.0/10"),
	prefixes("127.0.0.0/8", "::1/128"),
	prefixes("127.0.0.1/32"),
	prefixes("169.254.0.0/16", "fe80::/10"),
	prefixes("169.254.1.1/32", "fe80::1/128"),
	prefixes("224.0.0.0/4", "ff00::/8"),
	prefixes("0.0.0.0/32", "::/128"),
	prefixes("255.255.255.255/32"),
}

func prefixes(texts ...string) (list []netip.Prefix) {
	for _, text := range texts {
		list = append(list, netip.MustParsePrefix(text))
	}
	return list
}

type prefixCollector []netip.Prefix

func (l *prefixCollector) addAddr(addr netip.Addr) {
	if addr.IsValid() {
		*l = append(*l, model.Only(addr.WithZone("")))
	}
}

func (l *prefixCollector) addPrefix(p netip.Prefix) {
	if p.IsValid() && p.Bits() > 0 {
		*l = append(*l, p.Masked())
	}
	if p.IsValid() && p != p.Masked() {
		l.addAddr(p.Addr())
	}
}

// addDivergences adds where a host's IPv6 addresses diverge, as it prefers the source that shares most bits with the destination.
func (l *prefixCollector) addDivergences(h *model.Host) {
	var own []netip.Addr
	for _, dev := range h.Interfaces {
		for _, a := range dev.Addrs {
			if addr := a.Prefix.Addr(); addr.Is6() {
				own = append(own, addr)
			}
		}
	}
	slices.SortFunc(own, netip.Addr.Compare)
	for i := 1; i < len(own); i++ {
		for bits := 1; bits <= 128; bits++ {
			if a, b := netip.PrefixFrom(own[i-1], bits), netip.PrefixFrom(own[i], bits); a.Masked() != b.Masked() {
				*l = append(*l, a.Masked(), b.Masked())
				break
			}
		}
	}
}

func (l *prefixCollector) gather(v reflect.Value) {
	switch t := v.Type(); {
	case t == reflect.TypeFor[netip.Addr]():
		addr, _ := reflect.TypeAssert[netip.Addr](v)
		l.addAddr(addr)
	case t == reflect.TypeFor[netip.AddrPort]():
		end, _ := reflect.TypeAssert[netip.AddrPort](v)
		l.addAddr(end.Addr())
	case t == reflect.TypeFor[netip.Prefix]():
		p, _ := reflect.TypeAssert[netip.Prefix](v)
		l.addPrefix(p)
	case t.Kind() == reflect.Pointer && !v.IsNil():
		l.gather(v.Elem())
	case t.Kind() == reflect.Slice || t.Kind() == reflect.Array:
		for i := range v.Len() {
			l.gather(v.Index(i))
		}
	case t.Kind() == reflect.Map:
		for key, value := range v.Seq2() {
			l.gather(key)
			l.gather(value)
		}
	case t.Kind() == reflect.Struct:
		for _, i := range fieldsWithAddresses(t) {
			l.gather(v.Field(i))
		}
	}
}

var addressFields sync.Map // by reflect.Type

func fieldsWithAddresses(t reflect.Type) []int {
	if known, ok := addressFields.Load(t); ok {
		return known.([]int)
	}
	var fields []int
	for i := range t.NumField() {
		if f := t.Field(i); f.IsExported() && holdsAddresses(f.Type, nil) {
			fields = append(fields, i)
		}
	}
	addressFields.Store(t, fields)
	return fields
}

// holdsAddresses leaves out what a survey follows by itself, rules and connections, and the hosts, which are taken as completed.
func holdsAddresses(t reflect.Type, outer []reflect.Type) bool {
	switch t {
	case reflect.TypeFor[netip.Addr](), reflect.TypeFor[netip.AddrPort](), reflect.TypeFor[netip.Prefix]():
		return true
	case reflect.TypeFor[model.Table](), reflect.TypeFor[model.Connection](), reflect.TypeFor[model.Host](), reflect.TypeFor[model.Span]():
		return false
	}
	if slices.Contains(outer, t) {
		return false
	}
	switch outer = append(outer, t); t.Kind() {
	case reflect.Pointer, reflect.Slice, reflect.Array:
		return holdsAddresses(t.Elem(), outer)
	case reflect.Map:
		return holdsAddresses(t.Key(), outer) || holdsAddresses(t.Elem(), outer)
	case reflect.Struct:
		for f := range t.Fields() {
			if f.IsExported() && holdsAddresses(f.Type, outer) {
				return true
			}
		}
	}
	return false
}
