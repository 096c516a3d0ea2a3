package paste

import (
	"cmp"
	"slices"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/evidence"
)

func (p *piece) isObservation() bool { return p.format != nil && p.format.subject == observation }

// placeObservations gives each log, capture and error message to the host that it was seen on, once the dumps have theirs.
// Only what is seen to stand in a request's way makes a new host: a laptop's curl says nothing of the laptop's network.
func placeObservations(pieces []*piece, aliases map[string][]string) {
	dumps := slices.DeleteFunc(slices.Clone(pieces), func(p *piece) bool { return p.host == "" })
	byName, bySpeaker, byFile := map[string]string{}, map[speaker]string{}, map[string][]string{}
	for _, p := range dumps {
		for _, name := range append([]string{p.host, p.speaker.name}, aliases[p.host]...) {
			byName[name] = p.host
		}
		bySpeaker[p.speaker] = p.host
		for _, file := range []string{"", p.at.Source.Name} {
			if len(byFile[file]) < 2 && !slices.Contains(byFile[file], p.host) {
				byFile[file] = append(byFile[file], p.host)
			}
		}
	}
	for _, p := range pieces {
		if !p.isObservation() {
			continue
		}
		stem, near := stemOf(p.at.Source.Name), byFile[p.at.Source.Name]
		if near == nil {
			near = byFile[""]
		}
		isOfServer := evidence.IsFirewalls(&p.block) || p.format.Excerpt && !p.speaker.container
		switch {
		case p.speaker.name != "" && byName[p.speaker.name] != "":
			p.host = cmp.Or(bySpeaker[p.speaker], byName[p.speaker.name])
		case p.speaker.origin == fromPrompt && (!isOfServer || !isOnlyNameless(dumps)):
			p.host, p.undumped = p.speaker.name, !p.blocks()
		case p.format.Name == evidence.ErrorMessage: // whose, only a prompt can say
		case stem != "" && byName[stem] != "":
			p.host = byName[stem]
		case len(near) == 1:
			p.host = near[0]
		case len(dumps) == 0 && p.blocks():
			if p.host = stem; stem == "" ||
				slices.Contains([]string{"ufw", "kern", "syslog", "messages", "dmesg", "journal", "trace"}, stem) {
				p.host = nameless
			}
		}
		if p.format.Excerpt && p.host != "" && !p.undumped { // a later message may take this one back
			byName[p.host] = p.host
			if len(dumps) == 0 {
				byFile[p.at.Source.Name] = []string{p.host}
			}
		}
	}
}

// blocks reports whether an observation shows a firewall stop a request, or a server that may not take one.
func (p *piece) blocks() bool {
	if !p.format.Excerpt {
		return evidence.Blocks(&p.block)
	}
	t := dump.Target{Host: &model.Host{}}
	p.format.Read(&p.block, &t)
	return len(t.Host.Searched) > 0
}

// isOnlyNameless reports whether the dumps are of one host, which no prompt names.
func isOnlyNameless(dumps []*piece) bool {
	return len(dumps) > 0 && !slices.ContainsFunc(dumps, func(p *piece) bool {
		return p.host != dumps[0].host || p.speaker.origin == fromPrompt
	})
}
