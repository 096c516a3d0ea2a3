package netfilter

import (
	"encoding/binary"
	"fmt"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// maxDraws bounds the values tried for a random number; past it they are spread evenly over its range.
const maxDraws = 1 << 14

// value computes an expression. Ok is false if the packet does not have it. If it has it but the dumps cannot tell it, hidden is set.
func (e *evaluator) value(x model.Expr) (v model.Value, ok bool) {
	switch x := x.(type) {
	case model.Field:
		return e.field(x)
	case model.Range:
		return x.Min, true
	case *model.Binary:
		left, ok := e.value(x.Left)
		if !ok {
			return v, false
		}
		right, ok := e.value(x.Right)
		return combine(x.Op, left, right), ok
	case *model.MapLookup:
		if data, ok := e.ranges(x); ok && len(data) > 0 {
			return data[0].Min, true
		}
	case *model.Payload:
		return e.payload(x)
	case *model.Fib:
		return e.fib(x)
	case *model.AddrType:
		return model.Number(uint64(e.addrType(x))), !e.ARP
	case *model.Numgen:
		return model.Number(x.Offset + e.draw(x.Modulus)), true
	case *model.Hash:
		return e.hash(x)
	case *model.Unknowable:
		e.hidden = true
		return v, true
	}
	return v, false
}

func partsOf(x model.Expr) model.Concat {
	if parts, ok := x.(model.Concat); ok {
		return parts
	}
	return model.Concat{x}
}

// values computes a key, which may be a concatenation.
func (e *evaluator) values(x model.Expr) ([]model.Value, bool) {
	parts := partsOf(x)
	key := make([]model.Value, len(parts))
	for i, part := range parts {
		var ok bool
		if key[i], ok = e.value(part); !ok {
			return nil, false
		}
	}
	return key, true
}

// ranges computes what NAT takes: a range, or a map's data, which may be several.
func (e *evaluator) ranges(x model.Expr) ([]model.Range, bool) {
	switch x := x.(type) {
	case model.Range:
		return []model.Range{x}, true
	case *model.MapLookup:
		if el := e.element(x.Key, x.Map); el != nil {
			return el.Data, true
		}
		return nil, false
	}
	key, ok := e.values(x)
	return exactly(key), ok
}

func exactly(values []model.Value) []model.Range {
	ranges := make([]model.Range, len(values))
	for i, v := range values {
		ranges[i] = model.Exactly(v)
	}
	return ranges
}

func combine(op model.Operator, a, b model.Value) model.Value {
	switch op {
	case model.And:
		return a.And(b)
	case model.Or:
		return a.Or(b)
	case model.Xor:
		return model.Value{Hi: a.Hi ^ b.Hi, Lo: a.Lo ^ b.Lo}
	case model.ShiftLeft:
		return model.Number(uint64(uint32(a.Lo << b.Lo)))
	case model.ShiftRight:
		return model.Number(a.Lo >> b.Lo)
	case model.Add:
		return model.Number(a.Lo + b.Lo)
	default:
		return model.Number(a.Lo - min(a.Lo, b.Lo))
	}
}

func (e *evaluator) draw(modulus uint64) uint64 {
	if modulus <= 1 {
		return 0
	}
	if e.path == nil {
		e.unsure = true
		return 0
	}
	tried := min(modulus, maxDraws)
	return uint64(e.path.Draw(int(tried), choice.Evenly)) * modulus / tried
}

// hash is nft_jhash_eval where the seed and the key are known. Otherwise it is drawn, once for each key.
func (e *evaluator) hash(h *model.Hash) (model.Value, bool) {
	key := []model.Value{combine(model.Xor, model.AddrValue(e.Src), model.AddrValue(e.Dst)), model.Number(uint64(e.SrcPort ^ e.DstPort))}
	list := fmt.Sprint("symhash ", h.Modulus)
	if h.Key != nil {
		var ok bool
		if key, ok = e.values(h.Key); !ok {
			return model.Value{}, false
		}
		registers, known := e.registers(h.Key, key)
		if known = known && h.Seeded; known && e.varies(h.Key) {
			_, tried := e.either(1, h.Key)
			known = !tried && !e.survey.Narrow // a port that the kernel draws gives any hash
		}
		if known {
			return model.Number(h.Offset + uint64(jhash(registers, h.Seed))*h.Modulus>>32), true
		}
		list = fmt.Sprint("jhash ", e.rule.At, " ", e.clause)
	}
	if e.path == nil {
		return model.Number(h.Offset + e.draw(h.Modulus)), true
	}
	return model.Number(h.Offset + e.memory.Recall(list, key, func() uint64 { return e.draw(h.Modulus) })), true
}

// registers lays out a key of addresses and ports as nftables holds it, with each part padded to four bytes.
func (e *evaluator) registers(x model.Expr, key []model.Value) ([]byte, bool) {
	parts := partsOf(x)
	var b []byte
	for i, part := range parts {
		f, _ := part.(model.Field)
		switch {
		case f.AddressFamily() != 0:
			b = append(b, key[i].Addr(f.AddressFamily()).AsSlice()...)
		case isPort(f) && len(parts) > 1:
			b = append(binary.BigEndian.AppendUint16(b, uint16(key[i].Lo)), 0, 0)
		default:
			return nil, false
		}
	}
	return b, true
}

// payload reads raw bits. What lies past the headers is the program's data, which no dump shows.
func (e *evaluator) payload(x *model.Payload) (model.Value, bool) {
	otherProtocol := x.Family != 0 && x.Family != e.Family() || x.Proto != 0 && x.Proto != e.Proto
	if otherProtocol || x.Layer == model.LinkLayer && e.SrcMAC == 0 {
		return model.Value{}, false
	}
	var data []byte
	switch {
	case e.ARP || x.Layer == model.InnerLayer:
	case x.Layer == model.LinkLayer:
		data = slices.Concat(e.FrameHeader(), e.Headers())
	case x.Layer == model.NetworkLayer:
		data = e.Headers()
	case e.IsLaterFragment():
		return model.Value{}, false
	default:
		data = e.TransportHeader()
	}
	end := x.Offset + x.Bits
	if x.Offset < 0 || x.Bits <= 0 || x.Bits > 128 || end > 8*len(data) {
		e.hidden = true
		return model.Value{}, true
	}
	var v model.Value
	for bit := x.Offset; bit < end; bit++ {
		v = model.Value{Hi: v.Hi<<1 | v.Lo>>63, Lo: v.Lo<<1 | uint64(data[bit/8]>>(7-bit%8)&1)}
	}
	return v, true
}
