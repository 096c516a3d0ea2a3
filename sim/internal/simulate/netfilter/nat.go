package netfilter

import (
	"math"
	"net/netip"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// A Side is the end of a packet that a hook may rewrite.
type Side uint8

// The sides, as NF_NAT_MANIP_*.
const (
	SourceSide Side = iota
	DestinationSide
)

// SideAt returns the side that NAT rewrites at a hook.
func SideAt(hook model.Hook) Side {
	if hook == model.Postrouting || hook == model.Input {
		return SourceSide
	}
	return DestinationSide
}

func (s Side) status() uint32 { return [...]uint32{model.StatusSNAT, model.StatusDNAT}[s] }

// end returns one side of a tuple.
func (s Side) end(t *model.Tuple) (*netip.Addr, *uint16) {
	if s == SourceSide {
		return &t.Src, &t.SrcPort
	}
	return &t.Dst, &t.DstPort
}

// copy sets one side of a tuple from another. An echo has one id for both.
func (s Side) copy(to *model.Tuple, from model.Tuple) {
	addr, port := s.end(to)
	newAddr, newPort := s.end(&from)
	*addr, *port = *newAddr, *newPort
	if to.Proto == model.ICMP || to.Proto == model.ICMPv6 {
		to.SrcPort, to.DstPort = *newPort, *newPort
	}
}

// Unbound reports whether the nat chains still have to decide a side. Only a connection's first packet walks them; see nf_nat_inet_fn.
func (b *Buffer) Unbound(side Side) bool {
	return b.Tracked() && b.State != model.StateEstablished && !b.IsError() && !b.Conn.bound[side]
}

// Translate is nf_nat_packet, and nf_nat_icmp_reply_translation for an error. It reports whether the packet changed.
func (b *Buffer) Translate(side Side) bool {
	target, recorded := b.Conn.Reply.Reverse(), side
	if b.IsReply {
		target, recorded = b.Conn.Original.Reverse(), 1-side
	}
	if b.Conn.Status&recorded.status() == 0 {
		return false
	}
	before := b.Tuple
	if !b.IsError() {
		side.copy(&b.Tuple, target)
		return b.Tuple != before
	}
	quoted := *b.Inner
	(1 - side).copy(&quoted.Tuple, target.Reverse())
	addr, _ := side.end(&b.Tuple)
	newAddr, _ := side.end(&target)
	changed := *addr != *newAddr || quoted != *b.Inner
	*addr, b.Inner = *newAddr, &quoted
	return changed
}

// LeavesElsewhere is nf_nat_oif_changed: it reports whether a connection was masqueraded on another interface than out.
func (b *Buffer) LeavesElsewhere(out *model.Interface) bool {
	return !b.IsReply && b.Conn.masqueradedOn != nil && b.Conn.masqueradedOn != out
}

// Kill is nf_ct_kill: it takes a packet's connection out of the table.
func (t *Conntrack) Kill(b *Buffer) {
	b.Conn.Status |= model.StatusDying
	t.Save(b)
}

// A binding is the addresses and ports that NAT may choose from. A range that is not set keeps what the packet has.
type binding struct {
	addrs, ports       model.Range
	hasAddrs, hasPorts bool
}

// BindNothing is nf_nat_alloc_null_binding, for a connection that no rule translates. It may still have to move off a port that is taken.
func (t *Conntrack) BindNothing(b *Buffer, side Side) {
	t.bind(b, side, b.Conn.Reply.Reverse(), math.MaxUint16+1)
}

// bind is nf_nat_setup_info. A source port that is taken moves up, as far as lastPort.
func (t *Conntrack) bind(b *Buffer, side Side, next model.Tuple, lastPort uint64) {
	if b.Conn.slot != 0 {
		return
	}
	for side == SourceSide && b.HasPorts() && t.taken(next.Reverse(), b.Conn.zone) && uint64(next.SrcPort) < lastPort {
		next.SrcPort = max(next.SrcPort+1, 1)
	}
	if next.Reverse() != b.Conn.Reply {
		b.Conn.Reply = next.Reverse()
		b.Conn.Status |= side.status()
	}
	b.Conn.bound[side] = true
}

// randomPort stands for the one that --random draws.
const randomPort = 42811

// choose is get_unique_tuple, but for ports that are taken.
func (e *evaluator) choose(n *model.NAT, side Side, to binding) model.Tuple {
	current := e.Conn.Reply.Reverse()
	next := current
	addr, port := side.end(&next)
	switch {
	case !to.hasAddrs:
	case to.addrs.Single():
		*addr = to.addrs.Min.Addr(e.Family())
	case side == DestinationSide || n.Random || !e.addressIn(*addr, to.addrs):
		*addr = e.pickAddr(to.addrs, current)
	}
	switch {
	case !e.HasPorts():
	case to.hasPorts && to.ports.Single() && (n.Shift != 0 || e.varies(n.Port)):
		*port = uint16(to.ports.Min.Lo)
	case to.hasPorts && !e.portIn(*port, to.ports):
		*port = uint16(to.ports.Min.Lo)
		e.path.Writes(true, to.ports.Min)
	case side == SourceSide && n.Random && !to.hasPorts && e.portIn(*port, model.Between(1024, math.MaxUint16)):
		*port = randomPort
		e.path.Writes(true, number(*port))
	}
	return next
}

func (t *Conntrack) taken(tuple model.Tuple, zone [2]uint16) bool {
	_, _, found := t.find(nil, tuple, zone)
	return found
}

// pickAddr is find_best_ips_proto: a hash of the ends, with no secret in it, so a client always gets the same address.
func (e *evaluator) pickAddr(addrs model.Range, t model.Tuple) netip.Addr {
	ends := model.Concat{model.IPSrc, model.IPDst, model.IP6Src, model.IP6Dst}
	if e.varies(ends) && !e.survey.Narrow && !e.survey.OneByOne {
		if addr, ok := e.path.FromPool(addrs); ok {
			return addr.Addr(e.Family())
		}
	}
	if e.varies(ends) {
		e.pin(ends)
	}
	var src [16]byte
	copy(src[:], t.Src.AsSlice())
	dst := t.Dst.AsSlice()
	hash := jhash(src[:], word(dst[len(dst)-4:]))
	picked := addrs.Min
	picked.Lo += uint64(hash) * uint64(uint32(addrs.Max.Lo-addrs.Min.Lo)+1) >> 32
	e.path.Hashes(addrs, picked)
	return picked.Addr(model.FamilyOf(t.Dst))
}

// nat carries out a NAT statement or target.
func (e *evaluator) nat(n *model.NAT) ruleResult {
	side := SideAt(e.Hook)
	wrongSide := n.Kind != model.NetMap && (side == SourceSide) != (n.Kind == model.SNAT || n.Kind == model.Masquerade)
	if n.Family != 0 && n.Family != e.Family() || !e.Tracked() || wrongSide {
		return missed
	}
	to, ok := e.binding(n, side)
	if !ok {
		return missed
	}
	if n.Kind == model.Masquerade || n.Kind == model.Redirect {
		own := e.ownAddress(n.Kind)
		if !own.Prefix.IsValid() {
			return dropped
		}
		if e.space.Rely(own.At); n.Kind == model.Masquerade {
			e.Conn.masqueradedOn = e.Out
		}
		to.addrs, to.hasAddrs = model.Exactly(model.AddrValue(own.Prefix.Addr())), true
	}
	e.surveyBinding(n, side, to)
	lastPort := uint64(math.MaxUint16 + 1)
	if to.hasPorts {
		lastPort = to.ports.Max.Lo
	}
	e.Conns.bind(&e.Buffer, side, e.choose(n, side, to), lastPort)
	return accepted
}

// surveyBinding tells a survey how the one address or port of a binding follows from the flow.
func (e *evaluator) surveyBinding(n *model.NAT, side Side, to binding) {
	if e.survey == nil {
		return
	}
	addr, port := side.end(&e.Tuple)
	switch old := model.AddrValue(*addr); {
	case to.hasAddrs && n.Addr != nil && (n.Prefix || n.Kind == model.NetMap):
		pool, _ := e.ranges(n.Addr)
		hostBits := combine(model.Xor, pool[0].Min, pool[0].Max)
		block := model.Range{Min: old.Minus(old.And(hostBits)), Max: old.Or(hostBits)}
		if size := hostBits.Plus(model.Number(1)); size.And(hostBits) != (model.Value{}) {
			block = model.Exactly(old)
		}
		e.path.Shifts(false, old, to.addrs.Min, block)
	case n.Addr == nil && e.isVariable(to.addrs.Min): // the host's own address is whichever is called
	case to.hasAddrs && to.addrs.Single():
		e.stores(n.Addr, false, to.addrs.Min)
	}
	if n.Port != nil && n.Shift != 0 {
		pool, _ := e.ranges(n.Port)
		below, above := to.ports.Min.Lo-pool[0].Min.Lo, pool[0].Max.Lo-to.ports.Min.Lo
		block := model.Between(uint64(*port)-min(below, uint64(*port)), uint64(*port)+above)
		if *port < n.Shift { // the difference has wrapped round
			block.Max.Lo = min(block.Max.Lo, uint64(n.Shift-1))
		}
		e.path.Shifts(true, number(*port), to.ports.Min, block)
	} else if to.hasPorts && e.varies(n.Port) {
		e.stores(n.Port, true, to.ports.Min)
	}
}

func (e *evaluator) isVariable(addr model.Value) bool {
	_, varies := e.survey.Variable(false, addr)
	return varies
}

func (e *evaluator) binding(n *model.NAT, side Side) (binding, bool) {
	var to binding
	addr, port := side.end(&e.Tuple)
	if n.Addr != nil {
		data, ok := e.ranges(n.Addr)
		if !ok || len(data) == 0 {
			return to, false
		}
		to.addrs, to.hasAddrs = data[0], true
		if len(data) > 1 {
			to.ports, to.hasPorts = data[1], true
		}
	}
	if n.Port != nil {
		data, ok := e.ranges(n.Port)
		if !ok || len(data) == 0 {
			return to, false
		}
		to.ports, to.hasPorts = data[0], true
	}
	if n.Prefix || n.Kind == model.NetMap {
		lo, hi, v := to.addrs.Min, to.addrs.Max, model.AddrValue(*addr)
		to.addrs = model.Exactly(model.Value{Hi: lo.Hi | v.Hi&(lo.Hi^hi.Hi), Lo: lo.Lo | v.Lo&(lo.Lo^hi.Lo)})
	}
	if n.Shift != 0 && to.hasPorts && to.ports.Min.Lo <= to.ports.Max.Lo {
		to.ports = model.Const(to.ports.Min.Lo + uint64(*port-n.Shift)%(to.ports.Max.Lo-to.ports.Min.Lo+1))
	}
	return to, true
}

// ownAddress is the address that nf_nat_masquerade or nf_nat_redirect takes.
func (e *evaluator) ownAddress(kind model.NATKind) model.Address {
	switch {
	case kind == model.Masquerade && e.Dst.Is4() && e.NextHop.Is4():
		return e.Router.Select(e.Out, e.NextHop, model.ScopeGlobal)
	case kind == model.Masquerade:
		return e.Router.Select(e.Out, e.Dst, model.ScopeGlobal)
	case e.Hook != model.Output:
		return firstAddress(e.In, e.Dst)
	case e.Dst.Is6():
		return model.Address{Prefix: netip.PrefixFrom(netip.IPv6Loopback(), 128)}
	default:
		return model.Address{Prefix: netip.PrefixFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), 8)}
	}
}

// firstAddress returns the interface's first address of the family of like, and for IPv6 of its scope.
func firstAddress(dev *model.Interface, like netip.Addr) model.Address {
	if dev != nil {
		for _, a := range dev.Addrs {
			addr := a.Prefix.Addr()
			if addr.Is4() == like.Is4() && (addr.Is4() || !a.Unusable && addr.IsLinkLocalUnicast() == like.IsLinkLocalUnicast()) {
				return a
			}
		}
	}
	return model.Address{}
}
