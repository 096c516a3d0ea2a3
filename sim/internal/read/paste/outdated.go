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

// outdate takes back what earlier lines show a host to lack, after a command that may have brought it: a listener, or a route.
func (s *scanner) outdate(p shell.Pipeline) {
	const looked = 200
	if !actsUnseen(p) {
		return
	}
	host := s.session.whoRuns(p.Commands[0].Inside)
	for _, earlier := range s.pieces[max(0, len(s.pieces)-looked):] {
		if earlier.change == nil {
			if earlier.speaker.name == host.name && len(earlier.block.Lines) == 0 {
				earlier.block.Sought = nil
			}
		} else if r := iproute.Parse(earlier.change.words); r.Object == "netns" && slices.Contains(r.Args, host.name) {
			earlier.change.off("a later command that is not followed may give the namespace routes")
		}
	}
}
