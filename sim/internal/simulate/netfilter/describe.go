package netfilter

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// seen returns the field that a clause tests, and what the packet has there.
func (e *evaluator) seen(op model.Op) (model.Field, string) {
	var x model.Expr
	switch op := op.(type) {
	case *model.Match:
		x = op.Left
	case *model.Lookup:
		x = op.Key
	case *model.VerdictMap:
		x = op.Key
	case *model.AnyOf:
		if len(op.Tests) > 0 {
			return e.seen(op.Tests[0])
		}
	case *model.IPSetMatch:
		f := model.IPDst
		if len(op.Source) > 0 && op.Source[0] {
			f = model.IPSrc
		}
		return f, e.address(f == model.IPSrc).String()
	}
	for b, masked := x.(*model.Binary); masked; b, masked = x.(*model.Binary) {
		x = b.Left
	}
	f, _ := x.(model.Field)
	e.unsure, e.hidden = false, false
	if key, ok := e.values(x); ok && !e.unsure && !e.hidden {
		return f, e.describe(x, key)
	}
	return f, ""
}

// describe writes the values of an expression as a user would.
func (e *evaluator) describe(x model.Expr, key []model.Value) string {
	words := make([]string, len(key))
	for i, part := range partsOf(x) {
		words[i] = describeValue(part, key[i])
	}
	return strings.Join(words, " . ")
}

func describeValue(x model.Expr, v model.Value) string {
	switch x := x.(type) {
	case *model.Binary:
		return describeValue(x.Left, v)
	case *model.AddrType:
		return model.RouteType(v.Lo).String()
	case *model.Fib:
		if x.Result == model.FibType {
			return model.RouteType(v.Lo).String()
		}
		return describeField(model.OutName, v)
	case model.Field:
		return describeField(x, v)
	default:
		return strconv.FormatUint(v.Lo, 10)
	}
}

func describeField(f model.Field, v model.Value) string {
	if family := f.AddressFamily(); family != 0 {
		return v.Addr(family).String()
	}
	switch f {
	case model.InName, model.OutName, model.InKind, model.OutKind, model.InBridge, model.OutBridge:
		if v == (model.Value{}) {
			return "none"
		}
		return v.Name()
	case model.UID, model.GID:
		if v.Hi != 0 {
			return v.Name()
		}
	case model.L4Proto, model.IPProtocol, model.IP6NextHeader, model.CTProto:
		return model.Proto(v.Lo).String()
	case model.NFProto, model.CTFamily:
		return model.Family(v.Lo).String()
	case model.Mark, model.CTMark, model.CTStatus, model.EtherType, model.MetaProtocol:
		return fmt.Sprintf("%#x", v.Lo)
	case model.EtherSrc, model.EtherDst, model.ARPSenderMAC, model.ARPTargetMAC:
		return model.MAC(v.Lo).String()
	case model.CTState:
		return model.StateName(uint8(v.Lo))
	case model.CTDirection:
		return [...]string{"original", "reply"}[v.Lo&1]
	case model.TCPFlags:
		return model.FlagNames(uint8(v.Lo))
	}
	return strconv.FormatUint(v.Lo, 10)
}
