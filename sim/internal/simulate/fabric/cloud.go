package fabric

import (
	"net/netip"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/complete/wiring"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/simulate/kernel"
	"github.com/whydrop/whydrop/sim/internal/simulate/netfilter"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// Cloud is the host that steps in a cloud's firewall belong to.
var Cloud = &model.Host{Name: "cloud", Undumped: true}

// cloudPasses judges a packet by what a cloud does at one machine's card. The cloud tracks connections by itself.
func (s *wire) cloudPasses(t *kernel.Trip, h *kernel.Host, p packet.Packet, egress bool) bool {
	table, chain := h.Cloud.Filter, model.CloudIngress
	if h.Undumped {
		table = s.world.CloudOthers
	}
	if table == nil || p.ARP || p.IsDiscovery() {
		return true
	}
	b := netfilter.Buffer{Packet: p, State: model.StateNew}
	seen := func(tuple model.Tuple) bool { return slices.Contains(t.Passages, kernel.Passage{Tuple: tuple}) }
	if seen(p.Reverse()) || p.IsError() && (seen(p.Inner.Tuple) || seen(p.Inner.Reverse())) {
		b.State = model.StateEstablished
	}
	if egress {
		chain, b.Dst = model.CloudEgress, s.asCalled(p.Dst)
	} else {
		b.Src = s.asCalled(p.Src)
	}
	j, ok := netfilter.Judge(t.Path, netfilter.Env{Inquiry: t.Inquiry, Host: Cloud, InCloud: true}, table, table.Chain(chain), &b, "")
	if !ok {
		return false
	}
	for _, step := range j.Log.Steps() {
		if decided := *step; step.Event == trace.Matched && step.Rule.Comment != "" {
			if decided.State = 0; step.Cause != 0 {
				decided.Event, decided.Cause, decided.Addr = trace.Stopped, trace.CloudFirewall, p.Dst
			}
			t.Note(decided)
		}
	}
	if j.Cause == 0 && b.State == model.StateNew {
		remember(t, kernel.Passage{Tuple: p.Tuple})
	}
	return j.Cause == 0
}

// asCalled returns the address by which a cloud's firewall knows the other end. Instances that call each other's public
// addresses go by way of the Internet.
func (s *wire) asCalled(addr netip.Addr) netip.Addr {
	if s.ByPublicAddress {
		for _, h := range s.Owners(addr) {
			if dev := h.Owner(addr); dev != nil && dev.Public.Prefix.IsValid() {
				return dev.Public.Prefix.Addr()
			}
		}
	}
	return addr
}

// cloudHop returns the uplink of the instance to which a cloud's route table sends a packet that has left by a link.
func (s *wire) cloudHop(end *wiring.Link, dst netip.Addr) (wiring.Site, bool) {
	if via := end.Host.Cloud.Via(dst); via.IsValid() {
		for _, up := range s.UplinksFor(via) {
			if up.Egress.Has(via) && up.End != end {
				return up, true
			}
		}
	}
	return wiring.Site{}, false
}
