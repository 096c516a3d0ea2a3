package answer

import (
	"errors"
	"path"
	"slices"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/edit"
	"github.com/whydrop/whydrop/sim/internal/read/paste"
	"github.com/whydrop/whydrop/sim/internal/tool/cluster"
)

// Read finds the dumps in the input's files.
func Read(input api.Input) (*Network, error) {
	found, err := paste.Read(corrected(input))
	if e, ok := errors.AsType[*paste.Error](err); ok {
		return nil, &api.Error{Place: api.Place{File: e.File, Line: e.Line}, Message: e.Message, NoDump: e.NoDump}
	} else if err != nil {
		return nil, &api.Error{Message: err.Error()}
	}
	world := cluster.WithListeners(found.World)
	n := &Network{input: cloneInput(input), found: found, world: world, receipt: newReceipt(found), originals: newOriginals(input)}
	if len(input.LineEdits) > 0 && len(world.Sightings) > 0 {
		given := n.input
		n.logged = sync.OnceValue(func() *Network { return n.withoutLineEdits(given) })
	}
	n.input.Edits = nil
	if len(input.Edits) == 0 {
		return n, nil
	}
	return n.Apply(input.Edits...)
}

// corrected returns the input's files, each with the corrections that name it.
func corrected(input api.Input) []paste.File {
	files := make([]paste.File, len(input.Files))
	for i, f := range input.Files {
		own := paste.File{Name: f.Name, Text: f.Text, Replaced: map[int]string{}, Hosts: map[int]string{}, Switches: map[int]bool{}}
		for _, e := range input.LineEdits {
			if e.File == f.Name {
				own.Replaced[e.Line] = e.Text
			}
		}
		for _, a := range input.Attributions {
			if a.File == f.Name {
				own.Hosts[a.Line] = a.Host
			}
		}
		for _, s := range input.Switches {
			if s.File == f.Name {
				own.Switches[s.Line] = s.On
			}
		}
		files[i] = own
	}
	for _, i := range loadedFiles(input.Files, input.Edits) {
		files[i].Candidate = true
	}
	return files
}

// loadedFiles returns the place among the files of each that the edits load, under the name that they give it.
func loadedFiles(files []api.File, edits []api.Edit) map[string]int {
	loaded := map[string]int{}
	for _, e := range edits {
		for _, name := range edit.LoadedFiles(e.Command) {
			i := slices.IndexFunc(files, func(f api.File) bool { return path.Clean(f.Name) == path.Clean(name) })
			if i < 0 {
				i = slices.IndexFunc(files, func(f api.File) bool { return f.Name == path.Base(name) })
			}
			if i >= 0 {
				loaded[name] = i
			}
		}
	}
	return loaded
}

// Apply returns the network as the commands leave it. The receiver stays as it is.
func (n *Network) Apply(edits ...api.Edit) (*Network, error) {
	candidates := edit.Files{}
	for name, i := range loadedFiles(n.input.Files, edits) {
		if candidates[name] = n.found.Candidates[n.input.Files[i].Name]; candidates[name] == nil { // it was read as a dump
			again := n.Input()
			again.Edits = append(again.Edits, edits...)
			return Read(again)
		}
	}
	world, unknown := n.world, n.unknown
	for _, e := range edits {
		after, words, err := candidates.Apply(world, e.Host, e.Command)
		if err != nil {
			failure := &api.Error{Message: "cannot apply `" + e.Command + "`: " + err.Error()}
			if refusal, ok := errors.AsType[*dump.Refusal](err); ok {
				failure.Place = pastedAt(refusal.At)
			}
			return nil, failure
		}
		world, unknown = after, slices.Concat(unknown, words)
	}
	edited := &Network{input: n.input, found: n.found, world: world, unknown: unknown, receipt: n.receipt, originals: n.originals}
	if edited.logged = n.logged; len(edits) > 0 {
		edited.logged = n.asLogged()
	}
	edited.input.Edits = slices.Concat(n.input.Edits, edits)
	edited.receipt.Hosts = describeHosts(world)
	return edited, nil
}
