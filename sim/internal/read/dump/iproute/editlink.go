package iproute

import (
	"cmp"
	"errors"
	"fmt"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/rtnl"
)

// A linkChange is an interface as a command of `ip link` wants it.
type linkChange struct {
	linkSpec
	kind    string // after "type"
	newName string
	peer    string // of a new veth
	// The namespaces that it and a new veth's peer go to.
	netns, peerNetns string
	state            model.Tristate
}

const linkKeywords = "up down link name dev mtu address master nomaster arp group netns type"

// linkName returns the interface that a command is about: after "dev", after "name" for a new one, or the first word that is no keyword.
func (e *edit) linkName() string {
	for i := 0; i < len(e.args) && e.args[i] != "type"; i++ {
		switch arg := e.args[i]; {
		case i+1 < len(e.args) && (arg == "dev" || arg == "name" && e.verb == "add"):
			return e.args[i+1]
		case !listing.Among(arg, linkKeywords):
			return arg
		case !listing.Among(arg, "up down nomaster"):
			i++
		}
	}
	return ""
}

func (e *edit) link() error {
	h, name := e.host, e.linkName()
	if !listing.IsDevice(name) {
		return errors.New("give the interface's name, of at most 15 characters")
	}
	c := linkChange{linkSpec: linkSpec{Interface: model.Interface{At: e.at, Name: name, Down: e.verb == "add"}}}
	old, err := rtnl.Device(h, name)
	switch {
	case e.verb == "add" && old != nil:
		return fmt.Errorf("there is an interface %s already", name)
	case e.verb != "add" && err != nil:
		return err
	case e.verb == "delete":
		return e.deleteLink(old)
	case old != nil:
		c.Interface = *old
	}
	if e.program == "bridge" {
		c.kind = "bridge_slave"
	}
	c.read(e.words, e.object == "tunnel")
	if err := cmp.Or(e.words.Err(), e.checkLink(&c)); err != nil {
		return err
	}
	if e.verb == "add" {
		e.createLink(&c)
	}
	e.commitLink(&c)
	return nil
}

func (e *edit) deleteLink(dev *model.Interface) error {
	switch {
	case dev == nil:
		return e.missing("interface", false)
	case dev.Name == "lo" || dev.Detailed && dev.Kind == "":
		return fmt.Errorf("%s is not a virtual interface, and cannot be deleted", dev.Name)
	}
	e.deletePeer(dev)
	rtnl.DeleteLink(e.host, dev)
	return nil
}

func (c *linkChange) read(w *listing.Words, tunnel bool) {
	named := false
	for w.More() {
		key := w.Next()
		switch {
		case c.kind == string(model.VethLink) && key == "peer":
			c.readPeer(w)
		case key == c.Name && !named:
			named = true
		case (key == "dev" || key == "name") && !named && w.Take(c.Name):
			named = true
		case key == "type" || key == "mode" && tunnel:
			if c.kind = w.Word("a kind"); c.kind == string(model.VXLANLink) && c.Kind == "" {
				c.Tunnel.Port = linuxVXLANPort
			}
		case c.readKindOption(c.kind, key, w) || c.readSetting(key, w):
		case tunnel && readTunnelOption(&c.Tunnel, key, w):
		case !c.readCommonOption(key, w):
			w.Stray()
		}
	}
}

func (c *linkChange) readSetting(key string, w *listing.Words) bool {
	switch key {
	case "up", "down":
		c.state = model.Switch(key == "up")
	case "name":
		c.newName = w.Device()
	case "link":
		c.Parent = w.Device()
	case "address", "addr":
		c.MAC = listing.Read(w, "a MAC", model.ParseMAC)
	case "nomaster":
		c.Master, c.Port = "", model.BridgePort{}
	case "arp":
		c.NoARP = !w.Switch()
	case "netns":
		c.netns = w.Word("a namespace")
	case "promisc":
		c.Promiscuous = w.Switch()
	case "multicast", "allmulticast", "dynamic", "carrier":
		w.Switch()
	case "xdp", "xdpgeneric", "xdpdrv", "xdpoffload":
		c.XDP = !listing.Among(w.Rest(), "off none")
	default:
		return key == "self"
	}
	return true
}

func (c *linkChange) readPeer(w *listing.Words) {
	w.Take("name")
	c.peer = w.Device()
	for w.More() {
		switch key := w.Next(); {
		case key == "netns":
			c.peerNetns = w.Word("a namespace")
		case listing.Among(key, "address addr"):
			listing.Read(w, "a MAC", model.ParseMAC)
		case listing.Among(key, "mtu index txqueuelen numtxqueues numrxqueues"):
			w.Uint(32)
		default:
			w.Stray()
		}
	}
}

func (e *edit) checkLink(c *linkChange) error {
	h := e.host
	old := cmp.Or(h.Interface(c.Name), &model.Interface{})
	for _, name := range []string{c.Master, c.Parent, c.Tunnel.Device} {
		if _, err := rtnl.Device(h, name); name != "" && name != old.Parent && err != nil {
			return err
		}
	}
	nameTaken := h.Interface(c.newName) != nil && c.newName != c.Name
	switch master := h.Interface(c.Master); {
	case c.Master == c.Name || master != nil && master.Detailed && !listing.Among(string(master.Kind), "bridge bond vrf team openvswitch"):
		return fmt.Errorf("%s cannot be the master of %s", c.Master, c.Name)
	case c.MTU != old.MTU && (c.MTU < 68 || c.MTU > 65536):
		return fmt.Errorf("%d is not an MTU that an interface can have", c.MTU)
	case c.kind == "bridge_slave" && c.Master == "" && h.Shown.Has(model.ShownLinks):
		return fmt.Errorf("%s is not a port of a bridge", c.Name)
	case nameTaken || c.peerNetns == "" && (h.Interface(c.peer) != nil || c.peer == c.Name):
		return fmt.Errorf("there is an interface %s already", cmp.Or(c.newName, c.peer))
	case e.verb != "add":
		return nil
	case !listing.Among(c.kind, linkKinds):
		return errors.New("give a known kind of interface after `type`")
	case c.kind == "vlan" && (c.Parent == "" || !slices.Contains(e.args, "id")):
		return errors.New("a VLAN needs `link` and `id`")
	case c.kind == "vxlan" && !c.Tunnel.External && !slices.Contains(e.args, "id") && !slices.Contains(e.args, "vni"):
		return errors.New("a VXLAN device needs `id`")
	}
	return nil
}

// createLink gives a new interface what its driver would.
func (e *edit) createLink(c *linkChange) {
	const ethernetMTU = 1500
	h := e.host
	c.Kind, c.LinkType, c.Detailed = model.LinkKind(c.kind), "ether", true
	mtu := ethernetMTU
	lower := h.Interface(cmp.Or(c.Parent, c.Tunnel.Device))
	if lower != nil {
		mtu = cmp.Or(lower.MTU, mtu)
	}
	switch c.Kind {
	case model.VXLANLink:
		if lower != nil {
			mtu -= 50
		}
	case model.IPIPLink:
		c.LinkType, c.NoARP, c.PointToPoint, mtu = "ipip", true, c.Tunnel.Remote.IsValid(), mtu-20
	case model.WireGuardLink:
		c.LinkType, c.NoARP, c.PointToPoint, mtu = "none", true, true, 1420
	case model.DummyLink:
		c.NoARP = true
	case model.VLANLink:
		if lower != nil {
			c.MAC = cmp.Or(c.MAC, lower.MAC)
		}
	case model.VethLink:
		peer := model.Interface{At: e.at, Name: c.peer, Kind: c.Kind, Detailed: true, LinkType: "ether", MTU: mtu, Down: true}
		if c.peerNetns != "" {
			c.Cable = e.at.String() + " " + c.Name
			peer.Cable = c.Cable
			e.arrive(peer, c.peerNetns)
		} else if c.peer != "" {
			c.Parent, peer.Parent = c.peer, c.Name
			*h.EnsureInterface(c.peer, e.at) = peer
		}
	}
	c.MTU = cmp.Or(c.MTU, mtu)
}

func (e *edit) commitLink(c *linkChange) {
	h := e.host
	dev := h.EnsureInterface(c.Name, e.at)
	if c.Master != dev.Master && c.Master != "" {
		h.EnsureInterface(c.Master, e.at)
		c.Port = model.BridgePort{Hairpin: model.Off}
	}
	*dev = c.Interface
	switch c.state {
	case model.On:
		rtnl.SetUp(h, dev, e.at)
	case model.Off:
		rtnl.SetDown(h, dev)
	}
	if c.netns != "" {
		e.move(dev, c)
	} else if c.newName != "" && c.newName != dev.Name {
		rtnl.Rename(h, dev, c.newName)
	}
}
