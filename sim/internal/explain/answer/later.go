package answer

import (
	"fmt"
	"maps"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/complete/guess"
	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/nft"
	"github.com/whydrop/whydrop/sim/internal/tool/registry"
)

// Later returns a later state of the network's hosts, as an input shows it. Its Input and Receipt are those of the later paste.
func (n *Network) Later(input api.Input) (*Network, error) {
	later, err := Read(n.apartFromOwn(input))
	if err != nil {
		return nil, err
	}
	alone := len(later.world.Hosts) == 1 && len(n.world.Hosts) == 1
	same := func(h *model.Host) *model.Host {
		if alone {
			return n.world.Hosts[0]
		}
		return n.world.Host(n.world.NameOf(h.Name))
	}
	for _, h := range later.world.Hosts {
		hasAddress := slices.ContainsFunc(h.Interfaces, func(dev *model.Interface) bool { return len(dev.Addrs) > 0 })
		if same(h) == nil && !hasAddress && len(n.world.Hosts) > 0 {
			message := fmt.Sprintf("the later state is of a host %q, which the earlier one lacks; name its file after the host", h.Name)
			return nil, &api.Error{Field: "host", Message: message, Choices: n.hostNames()}
		}
	}
	earlier := n.world.Clone()
	for _, h := range later.world.Hosts {
		if old := same(h); old != nil {
			n.handOver(earlier.EditHost(earlier.Host(old.Name)), later, h)
		}
	}
	if len(later.world.Sightings) == 0 {
		later.logged = n.asLogged()
	}
	later.world = earlier.Later(later.world, same)
	later.receipt.Hosts = describeHosts(later.world)
	maps.Copy(later.originals, n.originals)
	return later, nil
}

// handOver prepares a host and its later state for merging. The later firewall takes the place of the earlier, even if it is off,
// and the settings of other tools stay unless they are shown anew.
func (n *Network) handOver(old *model.Host, later *Network, h *model.Host) {
	before, after := n.formatsOf(old.Name), later.formatsOf(h.Name)
	isLacking := func(format string) bool { return !slices.Contains(after, format) }
	if len(old.Managers) > 0 && old.Shown == 0 && h.Shown == 0 && !slices.ContainsFunc(before, isLacking) {
		// Configuration files are whole, so what the earlier ones set up is gone.
		old.Tables, old.Routes, old.PolicyRules = nil, nil, nil
		for _, dev := range slices.Clone(old.Interfaces) {
			old.RemoveInterface(dev.Name)
		}
	}
	if len(h.Tables) == 0 && slices.Contains(after, nft.Name) { // a file that only flushes
		h.Shown |= model.ShownNFTables
	}
	isOff := len(h.Tables) == 0 && guess.ShowsFirewall(h)
	if isOff && !h.Shown.Has(model.ShownNFTables) {
		old.Tables, old.Shown = nil, old.Shown&^(model.ShownIPTables|model.ShownIP6Tables|model.ShownNFTables)
	}
	for name, m := range old.Managers {
		isFirewall := registry.Tools.Named(name) != nil && registry.Tools.Named(name).Load != nil
		if h.Managers[name] == nil && (!isFirewall || len(h.Tables) == 0 && !isOff) {
			h.SetManager(name, m)
		}
	}
}

func (n *Network) formatsOf(host string) (formats []string) {
	for _, d := range n.receipt.Dumps {
		if d.Host == host {
			addOnce(&formats, d.Format)
		}
	}
	return formats
}

// apartFromOwn renames the files of an input that the network has too, so that a line is known by its file. They keep their stems.
func (n *Network) apartFromOwn(input api.Input) api.Input {
	input = cloneInput(input)
	rename := func(name *string) {
		for n.originals[*name] != nil {
			*name = "new/" + *name
		}
	}
	for i := range input.Files {
		rename(&input.Files[i].Name)
	}
	for i := range input.LineEdits {
		rename(&input.LineEdits[i].File)
	}
	for i := range input.Attributions {
		rename(&input.Attributions[i].File)
	}
	for i := range input.Switches {
		rename(&input.Switches[i].File)
	}
	return input
}

// WithoutLoaded returns the files but for those that the edits load.
func WithoutLoaded(files []api.File, edits []api.Edit) (kept []api.File) {
	loaded := slices.Collect(maps.Values(loadedFiles(files, edits)))
	for i, f := range files {
		if !slices.Contains(loaded, i) {
			kept = append(kept, f)
		}
	}
	return kept
}
