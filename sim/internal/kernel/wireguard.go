package kernel

import (
	"net/netip"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/packet"
	"github.com/whydrop/whydrop/sim/internal/trace"
)

// peerFor is wg_allowedips_lookup: the peer with the longest prefix that holds an address, or nil.
func peerFor(dev *model.Interface, addr netip.Addr) *model.Peer {
	var best *model.Peer
	bits := -1
	for i := range dev.WireGuard.Peers {
		for _, p := range dev.WireGuard.Peers[i].AllowedIPs {
			if p.Contains(addr) && p.Bits() > bits {
				best, bits = &dev.WireGuard.Peers[i], p.Bits()
			}
		}
	}
	return best
}

// wireGuardOut is wg_xmit. The handshake is left out: it takes the same two ways as the packet and its answer.
func (s stack) wireGuardOut(b *skb, dev *model.Interface) {
	peer, at := peerFor(dev, b.Dst), dev.At
	var endpoint netip.AddrPort
	if peer != nil {
		endpoint, at = peer.Endpoint, peer.At
		if l, roamed := s.recall(topic{peer: peer}); roamed {
			endpoint = l.addr
		}
	}
	switch {
	case endpoint.IsValid():
		outer := &skb{local: true}
		outer.Packet, outer.Mark = Wrap(dev, b.Packet, endpoint), dev.WireGuard.Mark
		outer.Peer = peer
		s.sendWrapped(b, outer, at, "")
	case peer != nil && b.Leg != packet.Request && b.Leg != packet.Error:
		s.blindOut(b, dev) // the peer has called from an address that the paste cannot show
	default:
		s.note(b, trace.Step{Cause: trace.NoTunnelPeer, Out: dev, At: at, Addr: b.Dst})
		s.sendError(b, packet.HostUnreachable, 0)
	}
}

// wireGuardIn checks that the keys agree and that the sender may use its source address, and notes where it is now.
func (s stack) wireGuardIn(b, outer *skb, dev *model.Interface) bool {
	if !dev.WireGuard.Shown {
		return true
	}
	differ := func(a, b string) bool { return a != "" && b != "" && a != b }
	peer := peerFor(dev, b.Src)
	switch {
	case outer.Peer != nil && differ(outer.Peer.PublicKey, dev.WireGuard.PublicKey):
		s.note(b, trace.Step{Cause: trace.NoTunnel, In: dev, At: outer.Peer.At})
	case peer == nil || outer.Peer != nil && differ(peer.PublicKey, outer.Tunnel.WireGuard.PublicKey):
		step := trace.Step{Cause: trace.NotAllowed, In: dev, At: dev.At}
		for _, sender := range dev.WireGuard.Peers {
			if sender.PublicKey == outer.Tunnel.WireGuard.PublicKey {
				step.At = sender.AllowedAt
			}
		}
		s.note(b, step)
	default:
		s.learn(lesson{about: topic{peer: peer}, addr: netip.AddrPortFrom(outer.Src, outer.SrcPort)})
		return true
	}
	return false
}
