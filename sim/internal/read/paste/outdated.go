package paste

import (
	"slices"

	"github.com/whydrop/whydrop/sim/internal/read/dump/iproute"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/edit"
	"github.com/whydrop/whydrop/sim/internal/read/shell"
)

// actsUnseen reports whether a command may change a host in a way that no reader follows.
func actsUnseen(p shell.Pipeline) bool {
	words := p.Commands[0].Words
	switch {
	case edit.Changes(edit.Words(p)):
		return edit.Resolved(p) != nil
	case len(words) == 0, listing.Among(words[0], probes+" ip ss netstat lsof"), idlePrograms.has(words[0]),
		len(formatsPrintedBy(words)) > 0:
		return false
	}
	return !listing.Among(words[0], "systemctl service") || !slices.Contains(words, "status")
}

// outdate takes back what earlier lines show a host to lack, after a command that may have brought it: a listener, a route, a link.
func (s *scanner) outdate(p shell.Pipeline) {
	const looked = 200
	unseen := actsUnseen(p)
	if !unseen && !s.mayBeOutdated {
		return
	}
	host := s.session.whoRuns(p.Commands[0].Inside)
	for _, earlier := range s.pieces[max(0, len(s.pieces)-looked):] {
		switch b := &earlier.block; {
		case earlier.change == nil && earlier.speaker.name == host.name:
			b.Outdated = b.Outdated || unseen || earlier.format.isOutdatedBy(p.Commands[0].Words)
			if unseen && len(b.Lines) == 0 {
				b.Sought = nil
			}
		case earlier.change != nil && unseen:
			if r := iproute.Parse(earlier.change.words); r.Object == "netns" && slices.Contains(r.Args, host.name) {
				earlier.change.off("a later command that is not followed may give the namespace routes")
			}
		}
	}
}

func (f *format) isOutdatedBy(command []string) bool {
	return f.OutdatedBy != nil && len(command) > 0 && f.OutdatedBy(command)
}
