package answer

import (
	"cmp"
	"errors"
	"maps"
	"net"
	"net/netip"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/complete"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/flowtext"
	"github.com/whydrop/whydrop/sim/internal/read/mask"
	"github.com/whydrop/whydrop/sim/internal/tool"
)

const internet = model.Internet

// plainEnds is a flow whose ends were said loosely, with addresses or hosts in their place.
type plainEnds struct {
	api.Flow
	called string // the destination for a sentence: no URL, which may hold a password
	madeUp model.MadeUp
	taken  []model.Guess
}

// spellOut reads a URL, a port alone and "internet".
func (n *Network) spellOut(f api.Flow) (plainEnds, error) {
	e := plainEnds{Flow: api.Normalised(f), madeUp: model.MadeUp{}}
	name, port, isURL := flowtext.SplitURL(e.To)
	switch {
	case isURL && port == "" && e.Proto != "icmp":
		return e, fieldError("to", "the URL has no port, and its scheme has no usual one; add the port, as in %s",
			net.JoinHostPort(name, "443"))
	case isURL && e.Proto == "icmp":
		port = ""
	case !isURL && strings.Contains(e.To, "://"):
		return e, fieldError("to", "the destination begins like a URL, but names no host, or has a port that is not a number")
	case !isURL:
		name, port = splitPort(e.To)
	}
	to, err := n.spellDestination(&e, name, port, isURL)
	if err != nil {
		return e, err
	}
	if e.called = cmp.Or(name, e.madeUp.Named(to)); port != "" {
		e.called = net.JoinHostPort(e.called, port)
	}
	if to != name || isURL {
		if e.To = to; port != "" {
			e.To = net.JoinHostPort(to, port)
		}
	}
	if n.isInternet(e.From) {
		addr, _ := n.parseAddr(to)
		e.From = e.makeUp(n.outsider(addr.Is6(), e.madeUp), internet)
		e.take("\"internet\" is one public address that no rule names. To try every address, ask what is open.")
	}
	return e, nil
}

// machines returns the pasted hosts, less those that turn out to be containers of another.
func (n *Network) machines() []*model.Host {
	return slices.DeleteFunc(slices.Clone(n.world.Hosts), func(h *model.Host) bool {
		placed := n.started().fabric.World.Host(h.Name)
		return placed != nil && placed.Within != ""
	})
}

func (n *Network) spellDestination(e *plainEnds, name, port string, isURL bool) (string, error) {
	from, _ := n.parseAddr(e.From)
	_, isAddr := n.parseAddr(name)
	hosts, sender := n.machines(), n.world.Host(n.world.NameOf(e.From))
	if from.IsValid() && len(n.started().fabric.Owners(from)) > 0 {
		sender = n.started().fabric.Owners(from)[0]
	}
	call := n.started().glossary.Translate(tool.Call{From: e.From, To: name})
	sender = cmp.Or(sender, n.started().fabric.World.Host(call.From))
	isDNSName := isURL && !isAddr && !looksNumeric(name)
	unknownName := isDNSName && !n.knows(name) && call.To == name
	hasNoPeers := len(hosts) == 0 && len(n.world.VPC.Instances) < 2 && len(n.world.Cluster.Pods) == 0
	switch called := n.addressOfName(name); {
	case name == "" && port != "" && hasNoPeers && n.isInCloud():
		name = n.started().fabric.Hosts[0].Name
	case name == "" && len(hosts) != 1 && n.entryNode(e.Flow) != "":
		node := n.entryNode(e.Flow)
		e.take("The port is one that nodes publish, and " + node + " is taken to be the one called.")
		return "node/" + node, nil
	case name == "" && port != "" && len(hosts) != 1:
		return "", &api.Error{Field: "to", Message: "a port alone means the only host, and the paste has not just one",
			Choices: n.hostNames()}
	case name == "" && port != "":
		name = hosts[0].Name
	case called.IsValid() && !n.knows(name):
		return called.String(), nil
	case unknownName && name == "localhost":
		return "127.0.0.1", nil
	case n.isInternet(name), unknownName && sender != nil:
		if unknownName {
			e.take(name + " is taken to be a machine on the Internet, as names are not looked up in DNS.")
		}
		return e.makeUp(n.outsider(from.Is6(), e.madeUp), name), nil
	case unknownName && len(hosts) == 1:
		e.take(name + " is taken to be " + hosts[0].Name + ", as names are not looked up in DNS.")
		name = hosts[0].Name
	}
	if h := n.started().fabric.Host(n.world.NameOf(name)); h != nil && from.Is6() && e.Self == "" && n.takesIPv6InCloud(h) {
		e.Self = e.makeUp(n.outsider(true, e.madeUp), h.Name)
		return e.Self, nil
	}
	if len(hosts) != 1 || hosts[0].Name != n.world.NameOf(name) {
		return name, nil
	}
	return n.spellOnlyHost(e, name, from), nil
}

// spellOnlyHost finds an address for the only host, if the paste shows none: one that its rules take as their own, or a made-up one.
func (n *Network) spellOnlyHost(e *plainEnds, name string, from netip.Addr) string {
	h := n.started().fabric.Host(n.machines()[0].Name)
	if len(mainAddresses(h)) > 0 || h.Name == n.world.NameOf(e.From) || e.Self != "" {
		return name
	}
	family := model.IPv4
	if from.Is6() {
		family = model.IPv6
	}
	if own := complete.AddressesInRules(h, family); len(own) > 0 {
		e.take(h.Name + " is taken to be called at " + own[0].String() + ", which its rules name.")
		e.Self = own[0].String()
	} else {
		e.Self = e.makeUp(n.outsider(from.Is6(), e.madeUp), h.Name)
	}
	return e.Self
}

func (e *plainEnds) take(text string) { e.taken = append(e.taken, model.Guess{Text: text}) }

func (e *plainEnds) makeUp(addr netip.Addr, name string) string {
	e.madeUp[model.Only(addr)] = name
	return addr.String()
}

func (n *Network) isInCloud() bool { return n.started().fabric.Hosts[0].Cloud.Filter != nil }

// takesIPv6InCloud reports whether a host is the one machine in a cloud that may have an IPv6 address which nothing shows.
func (n *Network) takesIPv6InCloud(h *model.Host) bool {
	lacksOne := func(h *model.Host) bool { return complete.Addressless(h, model.IPv6) }
	isRival := func(other *model.Host) bool { return other != h && lacksOne(other) }
	return h.Cloud.Filter != nil && !h.Cloud.LacksIPv6 && lacksOne(h) && !slices.ContainsFunc(n.started().fabric.Hosts, isRival) &&
		len(complete.AddressesInRules(h, model.IPv6)) == 0
}

func (n *Network) isInternet(name string) bool {
	return strings.EqualFold(name, internet) && !n.knows(name)
}

// knows reports whether the paste has something of a name.
func (n *Network) knows(name string) bool {
	_, err := n.started().glossary.Resolve(name)
	return n.started().fabric.World.Host(n.world.NameOf(name)) != nil || !errors.Is(err, tool.ErrUnknownName)
}

// addressOfName returns the address that a pasted error message gives for a name.
func (n *Network) addressOfName(name string) netip.Addr {
	for _, s := range n.world.Sightings {
		if s.ServerName == name && name != "" && s.Server.IsValid() {
			return s.Server.Addr()
		}
	}
	return netip.Addr{}
}

// outsider returns a public address from a network that the paste never names.
func (n *Network) outsider(v6 bool, taken model.MadeUp) netip.Addr {
	networks := []string{"203.0.113.", "198.51.100.", "192.0.2.", "44.201.77.", "63.117.9."}
	if v6 {
		networks = []string{"3fff:e::", "3fff:f::"}
	}
	var addr netip.Addr
	for _, network := range networks {
		addr = netip.MustParseAddr(network + "200")
		named := slices.ContainsFunc(n.input.Files, func(f api.File) bool { return strings.Contains(f.Text, network) })
		if !named && !taken.Has(addr) && !n.madeUp().Has(addr) {
			break
		}
	}
	return addr
}

// knowing returns the network with names for made-up addresses, and stand-ins for masked ones that only the flow has.
func (n *Network) knowing(e plainEnds) *Network {
	var masked []string
	for _, text := range []string{e.From, e.To, e.Self} {
		if mask.In(mask.Replace(text, n.world.Masks)) {
			masked = append(masked, text)
		}
	}
	if len(masked)+len(e.madeUp) == 0 {
		return n
	}
	w := n.world.Clone()
	w.MadeUp = maps.Clone(e.madeUp)
	maps.Copy(w.MadeUp, n.world.MadeUp)
	if len(masked) > 0 {
		w.Masks = n.masksWith(masked)
	}
	return n.withWorld(w)
}

// masksWith chooses the new stand-ins as reading would have, had the paste ended with the texts.
func (n *Network) masksWith(texts []string) []model.Mask {
	var lines []string
	for _, f := range n.input.Files {
		lines = slices.AppendSeq(lines, strings.Lines(f.Text))
	}
	masks, table := slices.Clone(n.world.Masks), mask.NewTable(slices.Values(append(lines, texts...)))
	if table == nil {
		return masks
	}
	for _, m := range masks {
		table.Unmask(m.Typed)
	}
	for _, text := range texts {
		table.Unmask(text)
	}
	for _, m := range table.Masks() {
		if !slices.ContainsFunc(masks, func(old model.Mask) bool { return old.Typed == m.Typed }) {
			masks = append(masks, m)
		}
	}
	return masks
}

// withAddressesFor returns the network with an uplink and a made-up address for each of several hosts that a flow names,
// and whose addresses and routes were not pasted.
func (n *Network) withAddressesFor(f api.Flow) *Network {
	to, _ := splitPort(strings.TrimSpace(f.To))
	names := []string{n.world.NameOf(strings.TrimSpace(f.From)), n.world.NameOf(to)}
	if len(n.machines()) < 2 || names[0] == names[1] || f.Self != "" {
		return n
	}
	names = slices.DeleteFunc(names, func(name string) bool {
		pasted, completed := n.world.Host(name), n.started().fabric.World.Host(name)
		if pasted == nil || completed == nil {
			return true
		}
		return len(pasted.Routes)+len(mainAddresses(completed)) > 0 || !complete.LacksUplink(pasted)
	})
	return n.withWorld(complete.WithUplinks(n.world, names, func(taken model.MadeUp) netip.Addr { return n.outsider(false, taken) }))
}
