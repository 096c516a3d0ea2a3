package netfilter

import (
	"math/bits"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
)

// A term is a value that a rule reads, where that differs between the flows of a survey: (variable & mask) >> shift.
type term struct {
	choice.Variable
	mask  model.Value
	shift int
}

// A dependence says how a value depends on the flow.
type dependence uint8

const (
	constant dependence = iota
	direct              // it is a term
	indirect            // in a way that no set follows
)

func whole(x choice.Variable) term { return term{Variable: x, mask: model.Everything().Max} }

// addressTerm and portTerm look up what the packet has in one of its fields.
func (e *evaluator) addressTerm(addr netip.Addr) (term, dependence) {
	if x, free := e.survey.Variable(false, model.AddrValue(addr)); free && model.FamilyOf(addr) == e.survey.Family {
		return whole(x), direct
	}
	return term{}, constant
}

func (e *evaluator) portTerm(port uint16) (term, dependence) {
	hasFlowsPorts := e.Tunnel == nil && e.HasPorts() || e.IsError() && e.Inner.Tunnel == nil
	if x, free := e.survey.Variable(true, number(port)); free && hasFlowsPorts {
		return whole(x), direct
	}
	return term{}, constant
}

// termOf says how an expression depends on the flow. One that forks the path itself, as a map does, is constant on each way.
func (e *evaluator) termOf(x model.Expr) (term, dependence) {
	switch x := x.(type) {
	case model.Field:
		return e.fieldTerm(x)
	case *model.Payload:
		return e.payloadTerm(x)
	case *model.Binary:
		return e.binaryTerm(x)
	case model.Concat:
		if slices.ContainsFunc(x, e.varies) {
			return term{}, indirect
		}
	}
	return term{}, constant
}

func (e *evaluator) varies(x model.Expr) bool {
	if e.survey == nil {
		return false
	}
	_, how := e.termOf(x)
	return how != constant
}

func (e *evaluator) fieldTerm(f model.Field) (term, dependence) {
	family := f.AddressFamily()
	if family == 0 && (!isPort(f) || e.IsICMP() && !f.IsConntrack()) {
		return term{}, constant
	}
	switch v, present := e.field(f); {
	case !present:
		return term{}, constant
	case family == 0:
		return e.portTerm(uint16(v.Lo))
	default:
		if x, free := e.survey.Variable(false, v); free && family == e.survey.Family {
			return whole(x), direct
		}
		return term{}, constant
	}
}

func (e *evaluator) binaryTerm(x *model.Binary) (term, dependence) {
	t, how := e.termOf(x.Left)
	operand, fixed := x.Right.(model.Range)
	switch {
	case how == constant && !e.varies(x.Right):
		return t, constant
	case how != direct || !fixed || t.Offset != (model.Value{}):
		return t, indirect
	case x.Op == model.And:
		t.mask = t.mask.And(operand.Min.ShiftLeft(t.shift))
	case x.Op == model.ShiftRight && t.shift+int(operand.Min.Lo) < 128:
		t.shift += int(operand.Min.Lo)
		t.mask = t.mask.ShiftRight(t.shift).ShiftLeft(t.shift)
	default:
		return t, indirect
	}
	return t, direct
}

// A headerField is where an address or a port lies in the packet, in bits from the start of the IP header.
type headerField struct {
	offset, bits int
	term         term
}

// variableFields returns the addresses and ports in the headers that differ between the flows.
func (e *evaluator) variableFields() (fields []headerField) {
	addr, transport := e.Dst.BitLen(), 8*(len(e.Headers())-len(e.TransportHeader()))
	end := 8 * int(packet.HeaderLength(e.Dst))
	for i, a := range []netip.Addr{e.Src, e.Dst} {
		if t, how := e.addressTerm(a); how == direct {
			fields = append(fields, headerField{end - (2-i)*addr, addr, t})
		}
	}
	for i, port := range []uint16{e.SrcPort, e.DstPort} {
		if t, how := e.portTerm(port); how == direct && e.HasPorts() && !e.IsLaterFragment() {
			fields = append(fields, headerField{transport + 16*i, 16, t})
		}
	}
	return fields
}

func (e *evaluator) payloadTerm(x *model.Payload) (term, dependence) {
	hidden := e.hidden
	e.hidden = false
	_, present := e.payload(x)
	if hidden, e.hidden = e.hidden, hidden; !present || hidden {
		return term{}, constant
	}
	first := x.Offset
	switch x.Layer {
	case model.LinkLayer:
		first -= 8 * len(e.FrameHeader())
	case model.TransportLayer:
		first += 8 * (len(e.Headers()) - len(e.TransportHeader()))
	}
	for _, f := range e.variableFields() {
		below := f.offset + f.bits - first - x.Bits
		switch {
		case first+x.Bits <= f.offset || first >= f.offset+f.bits:
		case first < f.offset || below < 0 || f.term.Offset != (model.Value{}):
			return term{}, indirect
		default:
			return term{f.term.Variable, model.Value{}.Fill(x.Bits).ShiftLeft(below), below}, direct
		}
	}
	return term{}, constant
}

// values returns the values of its field for which a term lies in a range, if those are one range or none.
func (t term) values(store *flowset.Store, r model.Range) (values model.Range, ok bool) {
	none, all := model.Range{Min: model.Number(1)}, store.Whole(t.Field).Max
	if t.mask == model.Everything().Max {
		if values, ok = t.Shifted(r); !ok {
			values = none
		}
		return values, true
	}
	ignored := all.Minus(t.mask.And(all))
	if ignored != (model.Value{}).Fill(bits.OnesCount64(ignored.Hi)+bits.OnesCount64(ignored.Lo)) {
		return none, false // the mask is no prefix
	}
	if most := all.ShiftRight(t.shift); r.Min.Compare(most) > 0 {
		return none, true
	} else if r.Max.Compare(most) > 0 {
		r.Max = most
	}
	values = model.Range{Min: r.Min.ShiftLeft(t.shift), Max: r.Max.ShiftLeft(t.shift).Or(ignored)}
	if values.Min.And(ignored) != (model.Value{}) {
		if values.Min = values.Min.Or(ignored); values.Min == all {
			return none, true
		}
		values.Min = values.Min.Plus(model.Number(1))
	}
	return values, true
}

// mostMasked bounds a range that is tested value by value, under a mask that is no prefix.
const mostMasked = 4096

// flows returns the flows for which a term lies in a range.
func (t term) flows(store *flowset.Store, r model.Range) (set flowset.Set, ok bool) {
	if values, ok := t.values(store, r); ok {
		return store.Range(t.Field, values), true
	}
	count := r.Max.Minus(r.Min)
	if count.Compare(model.Number(mostMasked)) >= 0 {
		return set, false
	}
	for i := range count.Lo + 1 {
		set = store.Or(set, store.Masked(t.Field, t.mask, r.Min.Plus(model.Number(i)).ShiftLeft(t.shift)))
	}
	return set, true
}
