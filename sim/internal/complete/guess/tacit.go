package guess

import (
	"cmp"
	"fmt"
	"net/netip"
	"strconv"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/complete/ifname"
	"github.com/whydrop/whydrop/sim/internal/complete/layout"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/shell"
	"github.com/whydrop/whydrop/sim/internal/simulate/fabric"
	"github.com/whydrop/whydrop/sim/internal/simulate/kernel"
	"github.com/whydrop/whydrop/sim/internal/simulate/packet"
	"github.com/whydrop/whydrop/sim/internal/simulate/trace"
)

// Kinds of assumption that go without saying. They are not listed, and only a symptom makes suspects of them.
const (
	NoEBPF     choice.Kind = "no-ebpf"    // no program on the host's interfaces stops the packet
	Unfiltered choice.Kind = "unfiltered" // the network between two machines carries the packet
	FullMTU    choice.Kind = "full-mtu"   // and carries as large ones as their cards do
	TunnelEnd  choice.Kind = "tunnel-end" // the tunnel Subject is bound to the link that leads to its peer
	Checksum   choice.Kind = "checksum"   // the tunnel Subject gets its checksums right
	NextHop    choice.Kind = "next-hop"   // the gateway Subject, which has no dump, leads on
	Healthy    choice.Kind = "healthy"    // the host is up, has no firewall, and answers
)

// tacit lists what goes without saying on a path: that nothing acts which no dump could show.
func (p *Path) tacit(n *fabric.Network, called netip.Addr) (all List) {
	take := func(kind model.Topic, h *model.Host, where Hop, subject, command string) {
		q := model.Question{Kind: kind, Host: h.Name, Subject: subject, Command: command}
		all = append(all, Placed{model.Guess{Question: q}, where})
	}
	var crossings []Hop
	for _, v := range p.Visits {
		take(NoEBPF, v.Host, Hop{}, "", "bpftool net show")
		crossings = append(crossings, v.beyondService(called)...)
	}
	for _, s := range p.Wraps {
		dev, v := s.Out, p.Visit(s.Host.Name)
		if dev.Kind == model.VXLANLink && !dev.Detailed {
			take(TunnelEnd, s.Host, Hop{Step: s}, dev.Name, ShowTunnel(dev.Name))
		}
		if dev.Kind == model.VXLANLink && v.Sends && v.Translates {
			take(Checksum, s.Host, Hop{Step: s}, dev.Name, shell.Join("ethtool", "-k", dev.Name)+" | grep tx-checksum")
		}
	}
	if !n.World.ShowsCloudFirewall() {
		for _, hop := range append(crossings, p.Hops...) {
			take(Unfiltered, hop.Host, hop, "", Capture(&hop.Packet))
		}
	}
	for _, hop := range p.Hops {
		take(FullMTU, hop.Host, hop, "", hop.largestPing())
	}
	for _, s := range p.Exits {
		if len(n.Owners(s.Addr)) == 0 {
			ping := shell.Join("ping", "-c", "2", "-I", s.Out.Name, s.Packet.Dst.String())
			take(NextHop, s.Host, Hop{Step: s}, s.Addr.String(), ping+"; ip neigh")
		}
	}
	for _, h := range p.Undumped {
		take(Healthy, h, Hop{Step: &trace.Step{Host: h}}, "",
			"ip -d addr; ip route show table all; ip rule; iptables-save; nft list ruleset; ss -lntup")
	}
	return all
}

// beyondService returns the hops that a node's overlay would make, if the trace ended early at a service whose IPVS table was not pasted.
func (v *Visit) beyondService(called netip.Addr) (hops []Hop) {
	if dev := v.Owner(called); dev == nil || !ifname.HoldsServiceAddrs(dev.Name) || len(v.IPVS) > 0 {
		return nil
	}
	card := v.Interface(layout.Of(v.Host).Uplink().Device)
	for _, dev := range v.Interfaces {
		if ifname.IsOverlay(dev.Name) && kernel.IsTunnel(dev) && card != nil {
			outer := kernel.Wrap(dev, packet.Packet{}, netip.AddrPortFrom(called, dev.Tunnel.Port))
			hops = append(hops, Hop{Step: &trace.Step{Host: v.Host, Out: card, Packet: outer}})
		}
	}
	return hops
}

func (h Hop) largestPing() string {
	far := h.Packet.Dst
	if h.Event == trace.Received {
		far = h.Packet.Src
	}
	return fmt.Sprintf("ping -c 3 -M do -s %d %s", cmp.Or(h.Out, h.In).MTU-int(packet.HeaderLength(far))-8, far)
}

// ShowTunnel returns the commands that print both ends of a tunnel.
func ShowTunnel(device string) string {
	return shell.Join("ip", "-d", "link", "show", device) + "; " + shell.Join("bridge", "fdb", "show", "dev", device) + "; ip neigh"
}

// Capture returns the tcpdump command that shows a packet, and any ICMP error about it.
func Capture(p *packet.Packet) string {
	filter := "host " + p.Src.String() + " and host " + p.Dst.String()
	switch {
	case p.ARP:
		filter = "arp host " + p.Dst.String()
	case p.IsDiscovery():
		filter = "icmp6"
	case p.Proto == model.IPIP:
		filter = "ip proto 4"
	case p.Tunnel != nil:
		filter = "udp port " + strconv.Itoa(int(p.DstPort))
	case p.HasPorts() && p.Leg != packet.Error:
		port := p.DstPort
		if p.Leg == packet.Reply || p.Leg == packet.DataReply {
			port = p.SrcPort
		}
		filter = fmt.Sprintf("%s port %d or icmp or icmp6", p.Proto, port)
	}
	return shell.Join("tcpdump", "-ni", "any", filter)
}
