package answer

import (
	"cmp"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/edit"
	"github.com/whydrop/whydrop/sim/internal/read/paste"
	"github.com/whydrop/whydrop/sim/internal/read/shell"
)

// Understood returns the network's input less all that no reader understood or that the model does not use.
// Each line keeps its number, and the user's changes stay changes: the lines that they replace are still there.
func (n *Network) Understood() api.Input {
	out := n.UnderstoodLines()
	n.pinJudgements(&out)
	return out
}

// UnderstoodLines is Understood without the corrections, which take another reading to find.
func (n *Network) UnderstoodLines() api.Input {
	given := corrected(n.input)
	before, out := n.found, api.Input{Edits: BareEdits(n.input.Edits)}
	if len(n.input.LineEdits) > 0 {
		before = readUnedited(given)
	}
	after := linesAfterEdits(given)
	for i, f := range given {
		f.Replaced = nil
		lines, pasted, trim := before.Export(f), paste.SplitLines(f.Text), strings.TrimSpace
		for j := range after[i] {
			// An edit elsewhere may decide how much of a line is used, which does not make that an edited line.
			_, isEdited := given[i].Replaced[j+1]
			isOwn := func(line string) bool {
				return !isEdited && line != "" && strings.HasPrefix(trim(pasted[j]), trim(line))
			}
			switch {
			case after[i][j] == visible(lines[j]), isOwn(visible(lines[j])):
			case isOwn(after[i][j]):
				lines[j] = after[i][j]
			default:
				out.LineEdits = append(out.LineEdits, api.LineEdit{Place: api.Place{File: f.Name, Line: j + 1}, Text: after[i][j]})
			}
		}
		end := len(lines)
		for end > 0 && visible(lines[end-1]) == "" && (after[i] == nil || after[i][end-1] == "") {
			end--
		}
		if end > 0 {
			out.Files = append(out.Files, api.File{Name: f.Name, Text: strings.Join(lines[:end], "\n") + "\n"})
		}
	}
	return out
}

// Unknown returns the words of the paste and of the edits that mean nothing to their readers.
func (n *Network) Unknown() []dump.Unknown { return slices.Concat(n.found.Unknown, n.unknown) }

// AsPasted returns an input without the user's changes, and without the files that only those load.
func AsPasted(input api.Input) api.Input {
	files := corrected(input)
	input = cloneInput(input)
	input.Files, input.LineEdits, input.Edits = nil, nil, nil
	for _, f := range files {
		if !f.Candidate {
			input.Files = append(input.Files, api.File{Name: f.Name, Text: f.Text})
		}
	}
	return input
}

// readUnedited reads files without their line edits. It finds nothing if only those make a dump of them.
func readUnedited(files []paste.File) *paste.Result {
	files = slices.Clone(files)
	for i := range files {
		files[i].Replaced = nil
	}
	found, _ := paste.Read(files)
	return cmp.Or(found, &paste.Result{})
}

func visible(line string) string {
	if line == paste.Withheld {
		return ""
	}
	return line
}

// linesAfterEdits returns, for each file with line edits, what may leave of each line once they are made.
func linesAfterEdits(files []paste.File) [][]string {
	all := make([][]string, len(files))
	if !slices.ContainsFunc(files, func(f paste.File) bool { return len(f.Replaced) > 0 }) {
		return all
	}
	numbered, origins := slices.Clone(files), make([][]int, len(files))
	for i, f := range files {
		if len(f.Replaced) > 0 {
			numbered[i], origins[i] = numberEachLine(f)
		}
	}
	found, _ := paste.Read(numbered) // the same lines have been read before
	for i, origin := range origins {
		if origin == nil || found == nil {
			continue
		}
		all[i] = make([]string, origin[len(origin)-1])
		for j, line := range found.Export(numbered[i]) {
			if whole := &all[i][origin[j]-1]; *whole == "" {
				*whole = visible(line)
			} else if visible(line) != "" {
				*whole += "\n" + line
			}
		}
	}
	return all
}

// numberEachLine makes room in a file for each line of its replacements, and returns the old number of each new line.
func numberEachLine(f paste.File) (numbered paste.File, origin []int) {
	numbered = f
	numbered.Replaced, numbered.Hosts, numbered.Switches = map[int]string{}, map[int]string{}, map[int]bool{}
	var text strings.Builder
	for i, line := range paste.SplitLines(f.Text) {
		if host, ok := f.Hosts[i+1]; ok {
			numbered.Hosts[len(origin)+1] = host
		}
		if on, ok := f.Switches[i+1]; ok {
			numbered.Switches[len(origin)+1] = on
		}
		replacement, replaced := f.Replaced[i+1]
		for part := range strings.SplitSeq(strings.TrimSuffix(replacement, "\n"), "\n") {
			text.WriteString(line + "\n")
			if origin = append(origin, i+1); replaced {
				numbered.Replaced[len(origin)] = part
			}
		}
	}
	numbered.Text = text.String()
	return numbered, origin
}

// pinJudgements adds the corrections that give each dump its host, and each command its effect, now that the prose is gone.
func (n *Network) pinJudgements(out *api.Input) {
	found, err := paste.Read(corrected(*out))
	if err != nil {
		return
	}
	attribute := func(at api.Place, host, now string) {
		if a := (api.Attribution{Place: at, Host: host}); host != now && host != "" && !slices.Contains(out.Attributions, a) {
			out.Attributions = append(out.Attributions, a)
		}
	}
	// A dump is known by its last line, since a prompt may have been put before its first.
	for _, d := range found.Dumps {
		last := api.Place{File: d.At.Source.Name, Line: int(max(d.At.Line, d.At.End))}
		if i := slices.IndexFunc(n.found.Dumps, func(old paste.Dump) bool { return old.At.Contains(last.File, last.Line) }); i >= 0 {
			attribute(last, n.found.Dumps[i].Host, d.Host)
		}
	}
	hosts := map[api.Place]string{}
	for _, c := range n.found.Commands {
		hosts[pastedAt(c.At)] = c.Host
	}
	for _, c := range found.Commands {
		at := pastedAt(c.At)
		attribute(at, hosts[at], c.Host)
		if on := (api.Switch{Place: at, On: true}); !c.On && !slices.Contains(out.Switches, on) {
			out.Switches = append(out.Switches, on)
		}
	}
}

// BareEdits returns commands without wrappers, variables and comments. One that a wrapper runs elsewhere is given to that host.
func BareEdits(edits []api.Edit) (bare []api.Edit) {
	for _, e := range edits {
		pipelines, _ := shell.Parse(e.Command) // what cannot be parsed was not understood
		first := len(bare)
		for _, p := range pipelines {
			next := api.Edit{Host: cmp.Or(p.Commands[0].Inside.Name, e.Host), Command: edit.Bare(p)}
			if last := len(bare) - 1; last >= first && bare[last].Host == next.Host {
				bare[last].Command += " && " + next.Command
			} else {
				bare = append(bare, next)
			}
		}
		if strings.HasSuffix(e.Command, edit.Abridged) || slices.ContainsFunc(pipelines, edit.Abridges) {
			for i := first; i < len(bare); i++ {
				bare[i].Command += edit.Abridged
			}
		}
	}
	return bare
}

// GapIn returns the line that stands for a chain's rules, or a set's members, in the dump at a place. It is "" if the format has none.
func (n *Network) GapIn(chain string, at api.Place) string {
	return n.found.GapIn(chain, at.File, at.Line)
}
