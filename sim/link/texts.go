package link

import (
	"maps"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/internal/read/edit"
)

// clone returns a copy whose slices and maps can be changed.
func (d Diagnosis) clone() Diagnosis {
	in, q := &d.Input, &d.Query
	in.Files, in.Attributions, in.Switches = slices.Clone(in.Files), slices.Clone(in.Attributions), slices.Clone(in.Switches)
	in.LineEdits, in.Edits = slices.Clone(in.LineEdits), slices.Clone(in.Edits)
	q.Works, q.Keep, q.Assume = slices.Clone(q.Works), slices.Clone(q.Keep), maps.Clone(q.Assume)
	d.Flows = slices.Clone(d.Flows)
	return d
}

// flows returns every flow that the diagnosis names, the query's first.
func (d *Diagnosis) flows() []*sim.Flow {
	all := []*sim.Flow{&d.Query.Flow}
	for _, list := range [][]sim.Flow{d.Query.Works, d.Query.Keep} {
		for i := range list {
			all = append(all, &list[i])
		}
	}
	for i := range d.Flows {
		all = append(all, &d.Flows[i].Flow)
	}
	return all
}

// places returns the places that the input's corrections name.
func (d *Diagnosis) places() []*sim.Place {
	var all []*sim.Place
	for i := range d.Input.Attributions {
		all = append(all, &d.Input.Attributions[i].Place)
	}
	for i := range d.Input.Switches {
		all = append(all, &d.Input.Switches[i].Place)
	}
	for i := range d.Input.LineEdits {
		all = append(all, &d.Input.LineEdits[i].Place)
	}
	return all
}

// rewrite passes every text of the user's through a function, which must keep each line on its line.
func (d *Diagnosis) rewrite(change func(string) string) {
	in := &d.Input
	var texts []*string
	for i := range in.Files {
		texts = append(texts, &in.Files[i].Name, &in.Files[i].Text)
	}
	for _, at := range d.places() {
		texts = append(texts, &at.File)
	}
	for i := range in.Attributions {
		texts = append(texts, &in.Attributions[i].Host)
	}
	for i := range in.LineEdits {
		texts = append(texts, &in.LineEdits[i].Text)
	}
	for i := range in.Edits {
		texts = append(texts, &in.Edits[i].Host, &in.Edits[i].Command)
	}
	for _, f := range d.flows() {
		texts = append(texts, &f.From, &f.To, &f.User, &f.In, &f.Out, &f.Self)
	}
	for _, text := range texts {
		*text = change(*text)
	}
	d.rewriteAnswers(change)
}

func (d *Diagnosis) rewriteAnswers(change func(string) string) {
	answers := d.Query.Assume
	if len(answers) > 0 {
		d.Query.Assume = map[string]string{}
	}
	for _, id := range slices.Sorted(maps.Keys(answers)) {
		d.Query.Assume[change(id)] = change(answers[id])
	}
}

// rewriteLines passes the lines of the files, what replaces any of them, and the commands through a function.
// A command is its own place, and is marked as not to be run if it changes.
func (d *Diagnosis) rewriteLines(change func(at sim.Place, line string) string) {
	for i, f := range d.Input.Files {
		lines := strings.Split(f.Text, "\n")
		for j, line := range lines {
			lines[j] = change(sim.Place{File: f.Name, Line: j + 1}, line)
		}
		d.Input.Files[i].Text = strings.Join(lines, "\n")
	}
	for i, e := range d.Input.LineEdits {
		d.Input.LineEdits[i].Text = change(e.Place, e.Text)
	}
	for i, e := range d.Input.Edits {
		if command := change(sim.Place{File: e.Command}, e.Command); command != e.Command {
			d.Input.Edits[i].Command = strings.TrimSuffix(command, edit.Abridged) + edit.Abridged
		}
	}
}

// text returns every text of the user's, a line or more each.
func (d Diagnosis) text() string {
	var all strings.Builder
	d = d.clone()
	d.rewrite(func(text string) string {
		all.WriteString(text + "\n")
		return text
	})
	return all.String()
}
