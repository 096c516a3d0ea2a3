package kernel

import (
	"cmp"
	"net/netip"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/trace"
)

// vxlanPort returns the device's UDP port. Linux's default is older than the standard's 4789.
func vxlanPort(dev *model.Interface) uint16 { return cmp.Or(dev.Tunnel.Port, 8472) }

// vxlanRemotes returns the forwarding entries for a link address. Those for zero are the flood list.
func (h *Host) vxlanRemotes(dev *model.Interface, mac model.MAC) []model.FDBEntry {
	var entries []model.FDBEntry
	for _, e := range h.FDB {
		if e.Device == dev.Name && e.MAC == mac && e.Remote.IsValid() && (e.Remote != dev.Tunnel.Remote || mac != 0) {
			entries = append(entries, e)
		}
	}
	if remote := dev.Tunnel.Remote; mac == 0 && remote.IsValid() && !remote.IsUnspecified() && !remote.IsMulticast() {
		entries = append(entries, model.FDBEntry{At: dev.At, Remote: remote})
	}
	return entries
}

// vxlanOut is vxlan_xmit. The outer packet keeps the inner one's mark.
func (s stack) vxlanOut(b *skb, dev *model.Interface) {
	entries := s.vxlanRemotes(dev, b.DstMAC)
	if l, ok := s.recall(topic{dev: dev, mac: b.DstMAC}); ok && len(entries) == 0 {
		entries = []model.FDBEntry{{At: dev.At, Remote: l.addr.Addr()}}
	}
	if len(entries) == 0 {
		entries = s.vxlanRemotes(dev, 0)
	}
	if len(entries) == 0 && s.Blind(dev) {
		_, remote := s.trip.Wire.FarEnd(dev, b.Target)
		if !remote.IsValid() {
			s.blindOut(b, dev)
			return
		}
		entries = []model.FDBEntry{{At: dev.At, Remote: remote}}
	}
	if len(entries) == 0 {
		s.note(b, trace.Step{Cause: trace.NoTunnelPeer, Out: dev, At: dev.At})
	}
	for _, e := range entries {
		outer, device := &skb{local: true}, ""
		outer.Packet, outer.Mark = Wrap(dev, b.Packet, netip.AddrPortFrom(e.Remote, cmp.Or(e.Port, vxlanPort(dev)))), b.Mark
		outer.VNI = cmp.Or(e.VNI, outer.VNI)
		if e.Remote == dev.Tunnel.Remote {
			device = dev.Tunnel.Device
		}
		s.sendWrapped(b, outer, e.At, device)
	}
}

// vxlanIn is vxlan_set_mac, which drops the device's own frames and learns where the others come from.
func (s stack) vxlanIn(b, outer *skb, dev *model.Interface) bool {
	if b.SrcMAC == dev.MAC {
		s.note(b, trace.Step{Cause: trace.NoTunnelPeer, In: dev, At: dev.At, Addr: outer.Dst})
		return false
	}
	if dev.Tunnel.NoLearning {
		return true
	}
	// vxlan_snoop drops the frame rather than move a static entry.
	if known := s.vxlanRemotes(dev, b.SrcMAC); b.SrcMAC != 0 && len(known) > 0 && known[0].Permanent && known[0].Remote != outer.Src {
		s.note(b, trace.Step{Cause: trace.NoTunnel, In: dev, At: known[0].At, Addr: outer.Src})
		return false
	}
	s.learn(lesson{about: topic{dev: dev, mac: b.SrcMAC}, addr: netip.AddrPortFrom(outer.Src, 0)})
	return true
}

// bypass is vxlan_encap_bypass, for a far end that is the host's own address. The packet comes back in with its old route, so one that
// was being forwarded circles until its TTL is spent, and its sender is told. One turn stands for them all.
func (s stack) bypass(inner, outer *skb, at model.Span) {
	b, dev := *inner, outer.Tunnel
	if !b.circling {
		s.note(&b, trace.Step{Cause: trace.NoTunnelPeer, In: dev, At: at, Addr: outer.Dst})
	}
	if !b.local && !b.ARP && b.way.dev == dev {
		b.TTL, b.prerouted, b.circling = min(b.TTL, 2), false, true
		s.receiveIP(&b, dev)
	}
}
