package netfilter

import (
	"net/netip"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/model"
)

// act runs one clause, test or action.
func (e *evaluator) act(chain *model.Chain, op model.Op) ruleResult {
	switch op := op.(type) {
	case *model.Verdict:
		return e.follow(op)
	case *model.VerdictMap:
		if el := e.element(op.Key, op.Map); el != nil && el.Verdict != nil {
			return e.follow(el.Verdict)
		} else if el != nil {
			return e.absent(choice.MissingRules, e.rule.At.String())
		}
		return missed
	case *model.Reject:
		if op.Family != 0 && op.Family != e.Family() || op.Reset && e.Proto != model.TCP {
			return missed
		}
		e.reject = op
		return dropped
	case *model.NAT:
		return e.nat(op)
	case *model.Assign:
		return e.assign(op)
	case model.NoTrack:
		if !e.Tracked() && !e.Zoned {
			e.Untrack()
		}
	case *model.TProxy:
		return e.tproxy(op)
	case *model.SetUpdate:
		return goesOn(e.updateSet(op))
	case *model.IPSetUpdate:
		e.updateIPSet(op)
	case *model.Opaque:
		return e.opaque(op)
	case model.Gap:
		if e.rule.At.Source == nil {
			return e.absent(choice.MissingChain, chain.Name)
		}
		return e.absent(choice.MissingRules, e.rule.At.String())
	default:
		return goesOn(e.test(op))
	}
	return continued
}

func goesOn(holds bool) ruleResult {
	if holds {
		return continued
	}
	return missed
}

func (e *evaluator) follow(v *model.Verdict) ruleResult {
	e.verdict = v
	switch v.Kind {
	case model.Accept:
		return accepted
	case model.Drop:
		return dropped
	case model.Return:
		return returns
	case model.Continue:
		return continued
	}
	if e.table.Chain(v.Chain) != nil {
		return jumps
	}
	f := e.absent(choice.MissingChain, v.Chain)
	if f == continued && v.Kind == model.Goto {
		return returns
	}
	return f
}

// filters reports whether a chain of this table is a place where people drop packets.
func filters(t *model.Table, base *model.Chain) bool {
	if t.Backend == model.NFTables {
		return base.Base.Type != model.NATChain
	}
	return t.Name == "filter"
}

// absent decides what rules that the paste leaves out do with the packet.
func (e *evaluator) absent(kind choice.Kind, subject string) ruleResult {
	switch {
	case e.base.Base.Type == model.NATChain:
		if e.ask(e.question(kind, subject, []string{"nothing", "rewrite"})) == "rewrite" {
			return unshown
		}
		return continued
	case filters(e.table, e.base):
		return answered(e.ask(e.question(kind, subject, []string{"nothing", "accept", "drop"})))
	default:
		e.space.Note(choice.UnshownRules, e.Host.Name, e.table.Name)
		return continued
	}
}

func (e *evaluator) opaque(op *model.Opaque) ruleResult {
	answers := []string{"nothing", "accept", "drop"}
	if op.Final {
		answers = answers[1:]
	}
	answer := e.ask(e.question(choice.Action, strings.TrimSpace(op.What), answers))
	if answer == "accept" && e.base.Base.Type == model.NATChain {
		return unshown
	}
	return answered(answer)
}

func answered(answer string) ruleResult {
	switch answer {
	case "accept":
		return accepted
	case "drop":
		return dropped
	default:
		return continued
	}
}

func (e *evaluator) assign(op *model.Assign) ruleResult {
	e.hidden = false
	v, ok := e.value(op.Value)
	if _, present := e.field(op.Field); !ok || !present && op.Field >= model.EtherSrc && op.Field < model.CTState {
		return missed
	}
	if e.hidden {
		e.space.Note(choice.UnshownRules, e.Host.Name, e.table.Name)
		return continued
	}
	if isPort(op.Field) || op.Field.AddressFamily() != 0 {
		e.stores(op.Value, isPort(op.Field), v)
	} else {
		e.pin(op.Value)
	}
	switch op.Field {
	case model.Mark:
		e.Mark = uint32(v.Lo)
	case model.CTMark:
		if e.Tracked() {
			e.Conn.Mark = uint32(v.Lo)
		}
	case model.CTZone, model.CTOrigZone, model.CTReplyZone:
		e.setZone(op.Field, uint16(v.Lo))
	case model.PacketType:
		e.Delivery = uint8(v.Lo)
	default:
		e.setHeader(op.Field, v)
	}
	return continued
}

// setZone is nft_ct_set_zone_eval and xt_ct_target. The first rule wins, but nft's overrules an earlier notrack.
func (e *evaluator) setZone(field model.Field, zone uint16) {
	if e.Tracked() || e.Zoned || e.State == model.StateUntracked && e.table.Backend != model.NFTables {
		return
	}
	e.State, e.Zoned = 0, true
	if field != model.CTReplyZone {
		e.Zone[0] = zone
	}
	if field != model.CTOrigZone {
		e.Zone[1] = zone
	}
}

func (e *evaluator) setHeader(f model.Field, v model.Value) {
	switch f {
	case model.EtherSrc:
		e.SrcMAC = model.MAC(v.Lo)
	case model.EtherDst:
		e.DstMAC = model.MAC(v.Lo)
	case model.VLANID:
		e.VLAN = uint16(v.Lo)
	case model.IPSrc, model.IP6Src:
		e.Src = v.Addr(e.Family())
	case model.IPDst, model.IP6Dst:
		e.Dst = v.Addr(e.Family())
	case model.IPTTL, model.IP6HopLimit:
		e.TTL = uint8(min(v.Lo, 255))
	case model.IPDSCP, model.IP6DSCP:
		e.DSCP = uint8(v.Lo)
	case model.IPFragment:
		e.DF = v.Lo&0x4000 != 0
	case model.SrcPort, model.TCPSrcPort, model.UDPSrcPort:
		e.SrcPort = uint16(v.Lo)
	case model.DstPort, model.TCPDstPort, model.UDPDstPort:
		e.DstPort = uint16(v.Lo)
	case model.TCPMSS:
		e.MSS = min(e.MSS, uint16(v.Lo))
	}
}

// tproxy is tproxy_tg4 and nft_tproxy_eval.
func (e *evaluator) tproxy(op *model.TProxy) ruleResult {
	if op.Family != 0 && op.Family != e.Family() || !e.HasPorts() {
		return missed
	}
	addr, port := firstAddress(e.In, e.Dst).Prefix.Addr(), e.DstPort
	if !addr.IsValid() {
		addr = e.Dst
	}
	if v, ok := e.optional(op.Addr); ok {
		addr = v.Addr(e.Family())
		e.stores(op.Addr, false, v)
	}
	if v, ok := e.optional(op.Port); ok {
		port = uint16(v.Lo)
		e.stores(op.Port, true, v)
	}
	proxy := netip.AddrPortFrom(addr, port)
	_, found := e.Stack.Socket(e.Tuple, proxy)
	switch {
	case !found && op.Target:
		return dropped
	case !found:
		return missed
	}
	e.Proxy = proxy
	if !op.Target {
		return continued
	}
	e.Mark = e.Mark&^op.Mask ^ op.Mark
	return accepted
}

// optional returns the value of an expression that may be left out or zero.
func (e *evaluator) optional(x model.Expr) (model.Value, bool) {
	if x == nil {
		return model.Value{}, false
	}
	v, ok := e.value(x)
	return v, ok && v != model.Value{}
}
