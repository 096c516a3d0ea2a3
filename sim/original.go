package sim

import (
	"sync"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/paste"
)

// originals has the lines of each file as they were given, after any LineEdits. A file is split when it is first asked for.
type originals map[string]func() []string

func newOriginals(input Input) originals {
	all := originals{}
	for _, f := range input.Files {
		if all[f.Name] != nil {
			continue
		}
		all[f.Name] = sync.OnceValue(func() []string {
			lines := paste.SplitLines(f.Text)
			for _, e := range input.LineEdits {
				if e.File == f.Name && e.Line >= 1 && e.Line <= len(lines) {
					lines[e.Line-1] = e.Text
				}
			}
			return lines
		})
	}
	return all
}

// line returns the first line of a pasted span as the user gave it, before any cleaning.
func (n *Network) line(at model.Span) (string, bool) {
	if at.Origin() != model.Pasted || n.originals[at.Source.Name] == nil {
		return "", false
	}
	lines := n.originals[at.Source.Name]()
	if at.Line < 1 || int(at.Line) > len(lines) {
		return "", false
	}
	return lines[at.Line-1], true
}
