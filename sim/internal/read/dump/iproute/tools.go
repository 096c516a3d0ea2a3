package iproute

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/dump/rtnl"
)

// Tools returns ip and bridge.
func Tools() []dump.Tool {
	changes := func(words []string) bool { return editorOf(parseRequest(words)) != nil }
	return []dump.Tool{{Changes: changes, Apply: Apply, Shown: IsShown, Used: used}}
}

// used leaves out an interface's description and a tunnel's keys.
func used(words []string) []string {
	if !listing.Among(parseRequest(words).object, "link tunnel") {
		return words
	}
	for _, option := range []string{"alias", "key", "ikey", "okey"} {
		if i := slices.Index(words, option); i > 0 && i+1 < len(words) {
			words = slices.Concat(words[:i], words[i+2:])
		}
	}
	return words
}

// IsShown reports whether a whole listing has the kind of object that a command of ip or bridge changes.
func IsShown(words []string, in *dump.Target) bool {
	r := parseRequest(words)
	if r.object == "netns" && r.verb == "delete" {
		return in.Host.Shown.Has(model.ShownLinks) || slices.ContainsFunc(in.World.Hosts, func(h *model.Host) bool {
			return h != in.Host && (len(r.args) == 0 || h.Name == r.args[0])
		})
	}
	if slices.ContainsFunc(r.args, func(word string) bool { return strings.Contains(word, "::") }) {
		r.family = model.IPv6
	}
	kinds := map[string]model.Shown{
		"route": model.ShownRoutes4.Of(r.family), "rule": model.ShownPolicyRules4.Of(r.family), "address": model.ShownAddrs4.Of(r.family),
		"link": model.ShownLinks, "neighbour": model.ShownNeighbours, "fdb": model.ShownFDB,
	}
	if slices.Contains(r.args, "table") && !slices.Contains(r.args, "main") {
		kinds["route"] = model.ShownAllRoutes4.Of(r.family)
	}
	return in.Host.Shown&kinds[r.object] != 0
}

// An edit is a command of ip or bridge that is being applied.
type edit struct {
	request
	at     model.Span
	words  *listing.Words
	host   *model.Host
	target *dump.Target
}

func editorOf(r request) func(*edit) error {
	if listing.Among(r.verb, "show get") || r.verb == "" {
		return nil
	}
	switch r.program + " " + r.object {
	case "ip route":
		return (*edit).route
	case "ip rule":
		return (*edit).rule
	case "ip address":
		return (*edit).address
	case "ip link", "bridge link", "ip tunnel":
		return (*edit).link
	case "ip neighbour":
		return (*edit).neighbour
	case "bridge fdb":
		return (*edit).fdb
	}
	switch r.object + " " + r.verb {
	case "netns add":
		return (*edit).addNamespace
	case "netns delete":
		return (*edit).deleteNamespace
	}
	return nil
}

// Apply carries out a command of ip or bridge that changes something.
func Apply(c dump.Command, to *dump.Target) error {
	r := parseRequest(c.Words)
	editor := editorOf(r)
	if editor == nil {
		return errors.New("this command changes nothing that is modelled")
	}
	return editor(&edit{request: r, at: c.At, words: listing.NewWords(r.args), host: to.Host, target: to})
}

func (e *edit) mode() rtnl.Mode {
	return map[string]rtnl.Mode{"add": rtnl.Add, "replace": rtnl.Replace, "change": rtnl.Change, "append": rtnl.Append,
		"prepend": rtnl.Prepend}[e.verb]
}

// device returns the named interface. If the paste does not list them all, one that it lacks is returned blank, and not added.
func (e *edit) device(name string) (*model.Interface, error) {
	if name == "" {
		return nil, errors.New("the device is missing")
	}
	dev, err := rtnl.Device(e.host, name)
	return cmp.Or(dev, &model.Interface{Name: name}), err
}

// missing is the outcome of deleting what the host does not have: an error only if the paste shows all of its kind.
func (e *edit) missing(what string, shown bool) error {
	if shown {
		return fmt.Errorf("there is no such %s", what)
	}
	e.target.Notef(e.at, "The paste does not show the %s that this command deletes.", what)
	return nil
}

// agrees reports whether a value is the one wanted, or none is wanted.
func agrees[T comparable](wanted, value T) bool {
	var none T
	return wanted == none || wanted == value
}

func (e *edit) address() error {
	w := e.words
	var a model.Address
	var name string
	scoped := false
	for w.More() {
		key := w.Peek()
		if _, isAddress := listing.Prefix(key); isAddress || w.Take("local") || w.Take("to") {
			a.Prefix = w.Prefix()
			continue
		}
		switch w.Next(); {
		case key == "dev":
			name = w.Device()
		case key == "label" || key == "valid_lft" || key == "preferred_lft":
			a.Deprecated = w.Word("a value") == "0" && key == "preferred_lft" || a.Deprecated
		case readAddressOption(&a, key, w):
			scoped = scoped || key == "scope"
		case e.verb == "flush" && name == "":
			name = key
		default:
			w.Stray()
		}
	}
	if err := w.Err(); err != nil {
		return err
	}
	if !a.Prefix.IsValid() && e.verb != "flush" {
		return errors.New("the address is missing")
	}
	dev, err := e.device(name)
	if err != nil {
		return err
	}
	if e.verb == "flush" || e.verb == "delete" {
		return e.deleteAddresses(dev, a, scoped)
	}
	if a.At = e.at; !scoped {
		a.Scope = rtnl.ScopeOf(a.Prefix.Addr())
	}
	return rtnl.AddAddress(e.host, e.host.EnsureInterface(name, e.at), a, e.mode())
}

func (e *edit) deleteAddresses(dev *model.Interface, wanted model.Address, scoped bool) error {
	matches := func(a model.Address) bool {
		addr := a.Prefix.Addr()
		if e.verb == "flush" {
			inPrefix := !wanted.Prefix.IsValid() || wanted.Prefix.Contains(addr)
			return e.covers(model.FamilyOf(addr)) && (!scoped || a.Scope == wanted.Scope) && inPrefix
		}
		return addr == wanted.Prefix.Addr() && (a.Prefix == wanted.Prefix || addr.Is4() && slices.Contains(e.args, addr.String()))
	}
	for {
		i := slices.IndexFunc(dev.Addrs, matches)
		switch {
		case i < 0 && e.verb == "flush":
			return nil
		case i < 0:
			return e.missing("address", e.host.Shown.Has(model.ShownAddrs4.Of(model.FamilyOf(wanted.Prefix.Addr()))))
		}
		if rtnl.DeleteAddress(e.host, dev, i, e.at); e.verb == "delete" {
			return nil
		}
	}
}

func (e *edit) neighbour() error {
	w, h := e.words, e.host
	n := model.Neighbour{At: e.at, Permanent: true}
	state := ""
	for w.More() {
		switch key := w.Next(); key {
		case "dev":
			n.Device = w.Device()
		case "lladdr":
			n.MAC = listing.Read(w, "a MAC", model.ParseMAC)
		case "nud":
			state = w.Word("a state")
			n.Permanent, n.Failed = state == "permanent" || state == "noarp", state == "failed" || state == "incomplete"
		case "proxy":
			n.Proxy, n.Permanent = true, false
		case "to", "all", "router", "extern_learn":
		default:
			var ok bool
			if n.Addr, ok = listing.Addr(key); !ok {
				w.Stray()
			}
		}
	}
	if err := w.Err(); err != nil {
		return err
	}
	if e.verb == "flush" { // spares permanent entries unless it is asked for them
		h.Neighbours = slices.DeleteFunc(h.Neighbours, func(old model.Neighbour) bool {
			isNamed := agrees(n.Addr, old.Addr) && agrees(n.Device, old.Device)
			return isNamed && old.Proxy == n.Proxy && e.covers(model.FamilyOf(old.Addr)) &&
				(state == "all" || old.Permanent == (state != "" && n.Permanent))
		})
		return nil
	}
	if _, err := rtnl.Device(h, n.Device); !n.Addr.IsValid() || n.Device == "" {
		return errors.New("give an address and a device")
	} else if err != nil {
		return err
	}
	if n.Permanent && n.MAC == 0 && e.verb == "add" {
		return errors.New("a permanent entry needs lladdr")
	}
	i := slices.IndexFunc(h.Neighbours, func(old model.Neighbour) bool {
		return old.Addr == n.Addr && old.Device == n.Device && old.Proxy == n.Proxy
	})
	if i >= 0 {
		n.MAC = cmp.Or(n.MAC, h.Neighbours[i].MAC)
	}
	return put(e, &h.Neighbours, i, n, h.Shown.Has(model.ShownNeighbours) && !n.Proxy)
}

// put adds, replaces or deletes an entry of a list in which the one of the same key is the ith, or i is negative.
func put[T any](e *edit, list *[]T, i int, entry T, shown bool) error {
	switch {
	case e.verb == "delete" && i < 0, e.verb == "change" && i < 0 && shown:
		return e.missing("entry", shown)
	case e.verb == "delete":
		*list = slices.Delete(*list, i, i+1)
	case i < 0:
		*list = append(*list, entry)
	case e.verb == "add":
		return errors.New("there is such an entry already")
	default:
		(*list)[i] = entry
	}
	return nil
}

func (e *edit) fdb() error {
	w, h := e.words, e.host
	entry := model.FDBEntry{At: e.at, Permanent: !slices.Contains(e.args, "dynamic")}
	if e.verb != "flush" {
		entry.MAC = listing.Read(w, "a MAC", model.ParseMAC)
	}
	readFDBOptions(&entry, w)
	if err := w.Err(); err != nil {
		return err
	}
	dev, err := e.device(entry.Device)
	if err != nil {
		return err
	}
	if e.verb == "flush" {
		h.FDB = slices.DeleteFunc(h.FDB, func(old model.FDBEntry) bool { return old.Device == dev.Name })
		return nil
	}
	if slices.Contains(e.args, "master") {
		entry.Master = dev.Master
	}
	// Only the flood list and multicast addresses may have several remotes.
	byRemote := e.verb == "delete" || e.verb == "append" && (entry.MAC == 0 || entry.MAC.Group())
	i := slices.IndexFunc(h.FDB, func(old model.FDBEntry) bool {
		sameRemote := !byRemote || agrees(entry.Remote, old.Remote)
		return old.MAC == entry.MAC && old.Device == entry.Device && old.Master == entry.Master && sameRemote
	})
	return put(e, &h.FDB, i, entry, h.Shown.Has(model.ShownFDB))
}
