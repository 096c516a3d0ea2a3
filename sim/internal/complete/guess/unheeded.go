package guess

import (
	"fmt"
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/model/summary"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// Unheeded lists what the paste shows that speaks against the request of these steps, and does not settle its fate.
func Unheeded(hosts []*model.Host, pods []model.PodSockets, steps []*trace.Step) (all []model.Guess) {
	for _, h := range hosts {
		all = append(all, unheeded(h, steps)...)
	}
	for _, pod := range pods {
		all = append(all, unheeded(&model.Host{Searched: pod.Searched}, steps)...)
	}
	return all
}

func unheeded(h *model.Host, steps []*trace.Step) (all []model.Guess) {
	doubt := func(at model.Span, clause string, bears func(*trace.Step) bool) {
		if slices.ContainsFunc(steps, func(s *trace.Step) bool { return s.Packet.Leg == packet.Request && bears(s) }) {
			all = append(all, model.Guess{Question: model.Question{At: at}, Doubt: fmt.Sprintf("%s (%s)", clause, at)})
		}
	}
	for _, e := range h.Searched {
		doubt(e.At, fmt.Sprintf("the server for port %d may listen only on loopback", e.First), func(s *trace.Step) bool {
			p := &s.Packet
			isListed := s.At.Given() // the socket that takes it
			return e.Outside && s.Event == trace.Delivered && !isListed && p.Proto == e.Proto && p.DstPort == e.First && !p.Dst.IsLoopback()
		})
	}
	for _, dev := range h.Interfaces {
		if dev.NoCarrier && ifname.IsCard(dev.Name) && !h.Shown.Has(model.ShownLinks) {
			doubt(dev.At, "the flow may need "+h.Name+"'s "+dev.Name+", which has no link", func(s *trace.Step) bool {
				return s.Host.Name == h.Name && (isMadeUp(s.In) || isMadeUp(s.Out))
			})
		}
	}
	for _, absent := range h.Absent {
		doubt(absent.At, "`iptables -C` finds that "+h.Name+" lacks a rule for such a flow", func(s *trace.Step) bool {
			return s.Host.Name == h.Name && wouldHelp(&absent, s)
		})
	}
	return all
}

func isMadeUp(dev *model.Interface) bool {
	return dev != nil && (dev.Candidates != nil || dev.Provisional)
}

// wouldHelp reports whether a rule may accept or translate the packet of a step.
func wouldHelp(absent *model.AbsentRule, s *trace.Step) bool {
	r, p := summary.Of(&absent.Rule), &s.Packet
	src, dst := model.IPSrc, model.IPDst
	if p.Dst.Is6() {
		src, dst = model.IP6Src, model.IP6Dst
	}
	has := func(f model.Field, addr netip.Addr) bool { return !r.Prefix(f).IsValid() || r.Prefix(f).Contains(addr) }
	meets, isKnown := map[model.Hook]bool{
		model.Input: s.Event == trace.Delivered, model.Forward: s.Forwards(), model.Output: s.Event == trace.Sent,
		model.Prerouting: s.Event == trace.Received, model.Postrouting: s.Event == trace.Transmitted,
	}[absent.Hook]
	return (r.Effect == summary.Accepts || r.Effect == summary.Translates) && (meets || !isKnown) && absent.Family == p.Family() &&
		(r.Proto == 0 || r.Proto == p.Proto) && (r.Port == 0 || r.Port == p.DstPort) && has(src, p.Src) && has(dst, p.Dst)
}
