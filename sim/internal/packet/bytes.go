package packet

import (
	"encoding/binary"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// Headers returns the IP and transport headers, for rules that read raw bytes. Checksums, ids and sequence numbers are zero.
func (p *Packet) Headers() []byte {
	be := binary.BigEndian
	var b []byte
	if p.Dst.Is6() {
		b = be.AppendUint32(b, 6<<28|uint32(p.DSCP)<<22)
		b = append(be.AppendUint16(b, uint16(p.Length-40)), byte(p.Proto), p.TTL)
	} else {
		b = be.AppendUint16(append(b, 0x45, p.DSCP<<2), uint16(p.Length))
		b = append(be.AppendUint32(b, uint32(p.FragmentField())), p.TTL, byte(p.Proto), 0, 0)
	}
	b = append(append(b, p.Src.AsSlice()...), p.Dst.AsSlice()...)
	if p.HasPorts() {
		b = be.AppendUint16(be.AppendUint16(b, p.SrcPort), p.DstPort)
	}
	switch p.Proto {
	case model.TCP:
		words := byte(8)
		if p.Flags&model.SYN != 0 {
			words = 10
		}
		b = append(be.AppendUint64(b, 0), words<<4, p.Flags, 0xfa, 0xf0, 0, 0, 0, 0)
	case model.UDP:
		b = append(be.AppendUint16(b, uint16(p.Length-HeaderLength(p.Dst))), 0, 0)
		if p.Tunnel != nil && p.Tunnel.Kind == model.VXLANLink {
			b = be.AppendUint32(be.AppendUint32(b, 0x08000000), p.VNI<<8)
		}
	case model.ICMP, model.ICMPv6:
		b = append(be.AppendUint16(append(b, p.Type, p.Code, 0, 0), p.SrcPort), 0, 1)
	}
	return b
}

// FragmentField returns IPv4's flags and fragment offset.
func (p *Packet) FragmentField() uint16 {
	if p.DF {
		return 0x4000
	}
	return 0
}

// FrameHeader returns the Ethernet header.
func (p *Packet) FrameHeader() []byte {
	b := append(p.DstMAC.Bytes(), p.SrcMAC.Bytes()...)
	if p.VLAN != 0 {
		b = binary.BigEndian.AppendUint32(b, 0x8100<<16|uint32(p.VLAN))
	}
	return binary.BigEndian.AppendUint16(b, p.EtherType())
}
