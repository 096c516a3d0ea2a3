package iproute

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/rtnl"
)

// ofNewNamespace is what only commands put there. Interfaces and addresses are left open, since other programs bring them too.
const ofNewNamespace = model.ShownRoutes4 | model.ShownRoutes6 | model.ShownPolicyRules4 | model.ShownPolicyRules6 |
	model.ShownIPTables | model.ShownIP6Tables | model.ShownIPTablesLegacy | model.ShownIP6TablesLegacy | model.ShownNFTables

// addNamespace notes that a host starts with no route, no rule, and its loopback down.
func (e *edit) addNamespace() error {
	if len(e.args) != 1 {
		return errors.New("give the namespace's name")
	}
	if made := e.namespace(e.args[0]); made != nil {
		if Deleted(made).Source != nil {
			*made = model.Host{Name: made.Name, Aliases: made.Aliases}
		}
		listsRoutes := made.Shown.Has(model.ShownRoutes4)
		made.Shown, made.Within = made.Shown|ofNewNamespace, e.host.Name
		for _, dev := range made.Interfaces { // addresses that a dump shows have brought their routes
			if !dev.Down && !listsRoutes {
				dev.Down = true
				rtnl.SetUp(made, dev, dev.At)
			}
		}
		if made.Interface("lo") == nil {
			made.EnsureInterface("lo", e.at).Down = true
		}
	}
	return nil
}

const isDeleted = "the namespace is deleted"

// Deleted returns the line that deletes a namespace, if any.
func Deleted(h *model.Host) model.Span {
	if len(h.Routes) > 0 && h.Routes[0].Text == isDeleted {
		return h.Routes[0].At
	}
	return model.Span{}
}

// deleteNamespace takes the far ends of a namespace's veths with it. Its host stays, cut off, so that no stranger answers in its place.
// Without a name it is `ip -all netns delete`.
func (e *edit) deleteNamespace() error {
	var names []string
	for _, h := range e.target.World.Hosts {
		if h.Within == e.host.Name && h.Shown.Has(ofNewNamespace) && (len(e.args) == 0 || h.Name == e.args[0]) {
			names = append(names, h.Name)
		}
	}
	for _, name := range names {
		gone := e.namespace(name)
		for _, dev := range gone.Interfaces {
			e.deletePeer(dev)
			dev.Down = true
		}
		gone.Routes = nil
		for _, f := range []model.Family{model.IPv4, model.IPv6} {
			gone.Routes = append(gone.Routes, &model.Route{
				At: e.at, Table: model.MainTable, Type: model.Unreachable, Dst: model.Everywhere(f),
				Protocol: model.StatedReason, Text: isDeleted,
			})
		}
	}
	if names == nil {
		return e.missing("namespace", e.at.Origin() == model.Edited)
	}
	return nil
}

// severed is the Cable of a veth in a namespace whose peer was deleted. It stays, down, for its address to lead nowhere.
const severed = "severed "

// deletePeer deletes the other end of a veth whose ends a command has put apart.
func (e *edit) deletePeer(dev *model.Interface) {
	for _, h := range e.target.World.Hosts {
		i := slices.IndexFunc(h.Interfaces, func(peer *model.Interface) bool { return peer != dev && peer.Cable == dev.Cable })
		if i < 0 || dev.Cable == "" {
			continue
		}
		if h = cmp.Or(e.namespace(h.Name), e.host); h.Within == "" {
			rtnl.DeleteLink(h, h.Interfaces[i])
		} else {
			rtnl.SetDown(h, h.Interfaces[i])
			h.Interfaces[i].Cable = severed + dev.Cable
		}
	}
}

// namespace returns the other host of that name, or nil if the paste shows nothing of it.
func (e *edit) namespace(name string) *model.Host {
	if name == "" || name == e.host.Name || e.target.Other == nil {
		return nil
	}
	return e.target.Other(name)
}

// move is dev_change_net_namespace: the interface arrives without its addresses, and down unless the command says otherwise.
func (e *edit) move(dev *model.Interface, c *linkChange) {
	if peer := e.host.Interface(dev.Parent); dev.Kind == model.VethLink && peer != nil {
		dev.Cable = e.at.String() + " " + dev.Name
		peer.Cable = dev.Cable
	}
	moved := model.Interface{
		At: dev.At, Name: cmp.Or(c.newName, dev.Name), Kind: dev.Kind, LinkType: dev.LinkType, Detailed: dev.Detailed,
		MAC: dev.MAC, MTU: dev.MTU, Down: c.state != model.On, Cable: dev.Cable,
	}
	rtnl.Release(e.host, dev)
	e.arrive(moved, c.netns)
}

// arrive puts an end of a veth pair in a namespace. Of any other interface, what it leads to is as unknown there as it was here.
func (e *edit) arrive(dev model.Interface, namespace string) {
	switch to := e.namespace(namespace); {
	case to == nil || dev.Cable == "":
	case to.Interface(dev.Name) != nil && !strings.HasPrefix(to.Interface(dev.Name).Cable, severed): // its dump is later
		to.Interface(dev.Name).Cable = dev.Cable
	case !to.Shown.Has(model.ShownLinks):
		if *to.EnsureInterface(dev.Name, dev.At) = dev; e.host.Within == "" {
			to.Within = e.host.Name
		}
	}
}
