// Package edit applies typed commands to hosts. One interpreter serves pasted commands, what-if edits and fixes.
package edit

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/kubectl"
	"github.com/whydrop/whydrop/sim/internal/read/mask"
	"github.com/whydrop/whydrop/sim/internal/read/shell"
)

// Apply returns the world as a command line leaves it, sharing with the original all that did not change.
// The host may be empty if there is only one, or if the command is for the cloud. If any part fails, nothing is applied.
func Apply(world *model.World, host, command string) (*model.World, error) {
	world, _, err := Files(nil).Apply(world, host, command)
	return world, err
}

// Apply is the package's Apply, for a command that may load one of the files. It also returns the words that its tool does not know.
func (files Files) Apply(world *model.World, host, command string) (*model.World, []dump.Unknown, error) {
	pipelines, err := shell.Parse(mask.Replace(command, world.Masks))
	if err != nil {
		return nil, nil, err
	}
	if len(pipelines) == 0 {
		return nil, nil, errors.New("there is no command to apply")
	}
	d := draft{files: files, before: world, after: world.Clone(),
		at: model.Span{Source: &model.Source{Origin: model.Edited, Name: command}}}
	for _, p := range pipelines {
		if err := d.apply(p, host); err != nil {
			return nil, nil, err
		}
	}
	for i, h := range d.after.Hosts {
		if loop := NewLoop(world.Hosts[i], h); loop != nil {
			return nil, nil, loop
		}
	}
	return d.after, d.unknown, nil
}

// A draft is a world being edited.
type draft struct {
	before, after *model.World
	at            model.Span
	files         Files
	unknown       []dump.Unknown
}

// Started returns the command that makes the pod in which a pipeline runs, if it does run in a new one.
func Started(p shell.Pipeline) (shell.Pipeline, bool) {
	text := p.Commands[0].Inside.Starts
	made := shell.Pipeline{Commands: []shell.Command{{Words: strings.Fields(text)}}, Text: text, Conditional: p.Conditional}
	for i, word := range made.Commands[0].Words { // names and labels have no spaces, and no quotes of their own
		made.Commands[0].Words[i] = strings.Trim(word, "'")
	}
	return made, Changes(made.Commands[0].Words)
}

func (d *draft) apply(p shell.Pipeline, host string) error {
	if made, ok := Started(p); ok {
		p = made
	}
	words := Words(p)
	load, loads := parseLoad(p)
	switch {
	case !loads && !Changes(words):
		return fmt.Errorf("%q is not a command that whydrop can apply; it knows those of %s that change something", p.Text, toolNames)
	case p.Conditional:
		return fmt.Errorf("cannot tell whether %q would run; give it without a condition", p.Text)
	}
	if err := Resolved(p); err != nil {
		return err
	}
	target := dump.Target{World: d.after, Host: &model.Host{}}
	target.Other = func(name string) *model.Host {
		h, _ := d.host(name)
		return h
	}
	if !ForCloud(words) {
		if inside := p.Commands[0].Inside.Name; inside != "" {
			host = inside
		}
		var err error
		if target.Host, err = d.host(host); err != nil {
			return err
		}
	}
	if loads {
		return load.run(d.files, &target)
	}
	err := Run(dump.Command{At: d.at, Words: words, Text: p.Text}, &target)
	d.unknown = append(d.unknown, target.Unknown...)
	return err
}

// host returns the named host, ready to be changed.
func (d *draft) host(name string) (*model.Host, error) {
	hosts, name := d.after.Hosts, d.after.NameOf(name)
	for i, h := range hosts {
		if h.Name != name && (name != "" || len(hosts) > 1) {
			continue
		}
		if h == d.before.Hosts[i] {
			h = d.after.EditHost(h)
		}
		return h, nil
	}
	names := make([]string, len(hosts))
	for i, h := range hosts {
		names[i] = h.Name
	}
	switch {
	case len(hosts) == 0:
		return nil, errors.New("the paste describes no host to apply the command to")
	case name == "":
		return nil, fmt.Errorf("say which host the command is for: %s", strings.Join(names, ", "))
	default:
		return nil, fmt.Errorf("there is no host %q; the paste has %s", name, strings.Join(names, ", "))
	}
}

// Resolved returns an error if the pipeline needs a value that only the real shell knew.
func Resolved(p shell.Pipeline) error {
	if tool := toolFor(p.Commands[0].Words); tool != nil && tool.TakesVariables {
		return nil
	}
	for _, c := range p.Commands {
		if c.Unknown != "" {
			return fmt.Errorf("the value of %s is not known", c.Unknown)
		}
	}
	return nil
}

// Words returns the command that a pipeline amounts to. A value echoed into /proc/sys comes out as `sysctl -w`,
// and a manifest echoed into kubectl as its last word.
func Words(p shell.Pipeline) []string { return used(typedWords(p)) }

func typedWords(p shell.Pipeline) []string {
	first, last := p.Commands[0], p.Commands[len(p.Commands)-1]
	if !echoes(first) {
		return first.Words
	}
	if echoesManifest(p) {
		return append(slices.Clip(last.Words), first.Words[1])
	}
	file := first.Output
	if len(last.Words) > 1 && last.Words[0] == "tee" {
		file = last.Words[len(last.Words)-1]
	}
	name, ok := strings.CutPrefix(file, "/proc/sys/")
	if !ok {
		return first.Words
	}
	name = strings.NewReplacer("/", ".", ".", "/").Replace(name)
	return []string{"sysctl", "-w", name + "=" + first.Words[len(first.Words)-1]}
}

func used(words []string) []string {
	if tool := toolFor(words); tool != nil && tool.Used != nil {
		return tool.Used(words)
	}
	return words
}

func echoes(c shell.Command) bool {
	return len(c.Words) > 1 && (c.Words[0] == "echo" || c.Words[0] == "printf")
}

func echoesManifest(p shell.Pipeline) bool {
	first, last := p.Commands[0], p.Commands[len(p.Commands)-1].Words
	return echoes(first) && len(first.Words) == 2 && slices.Contains(last, "-") && kubectl.IsCommand(append(slices.Clip(last), "-"))
}
