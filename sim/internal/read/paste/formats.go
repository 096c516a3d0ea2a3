package paste

import (
	"slices"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/aws"
	"github.com/whydrop/whydrop/sim/internal/read/dump/conntrack"
	"github.com/whydrop/whydrop/sim/internal/read/dump/docker"
	"github.com/whydrop/whydrop/sim/internal/read/dump/ebtables"
	"github.com/whydrop/whydrop/sim/internal/read/dump/evidence"
	"github.com/whydrop/whydrop/sim/internal/read/dump/firewalld"
	"github.com/whydrop/whydrop/sim/internal/read/dump/foreign"
	"github.com/whydrop/whydrop/sim/internal/read/dump/gcloud"
	"github.com/whydrop/whydrop/sim/internal/read/dump/iproute"
	"github.com/whydrop/whydrop/sim/internal/read/dump/ipset"
	"github.com/whydrop/whydrop/sim/internal/read/dump/iptables"
	"github.com/whydrop/whydrop/sim/internal/read/dump/ipvs"
	"github.com/whydrop/whydrop/sim/internal/read/dump/kubectl"
	"github.com/whydrop/whydrop/sim/internal/read/dump/netconfig"
	"github.com/whydrop/whydrop/sim/internal/read/dump/nettools"
	"github.com/whydrop/whydrop/sim/internal/read/dump/nft"
	"github.com/whydrop/whydrop/sim/internal/read/dump/sockets"
	"github.com/whydrop/whydrop/sim/internal/read/dump/sysctl"
	"github.com/whydrop/whydrop/sim/internal/read/dump/uci"
	"github.com/whydrop/whydrop/sim/internal/read/dump/ufw"
	"github.com/whydrop/whydrop/sim/internal/read/dump/wireguard"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
	"github.com/whydrop/whydrop/sim/internal/tool/registry"
)

// A subject is what a format tells about.
type subject uint8

const (
	firewall    subject = iota + 1 // a host's rules and sets
	addressing                     // its interfaces and routes, which tell it from other hosts
	hostState                      // anything else about a host
	cluster                        // a cluster or a cloud, whichever machine listed it
	observation                    // what was seen of packets: logs, captures and programs' messages
)

type format struct {
	dump.Format
	subject subject
}

// formats lists every reader. Where two take the same line, the one that takes more wins, and then the earlier.
var formats = sync.OnceValue(func() []*format {
	return slices.Concat(
		about(hostState, ebtables.Formats(), iptables.Checks()),
		about(firewall, iptables.Formats(), nft.Formats(), ipset.Formats(), ufw.Formats(), firewalld.Formats()),
		about(addressing, iproute.Formats(), nettools.Formats()),
		about(hostState, sockets.Formats(), sysctl.Formats(), ipvs.Formats(), wireguard.Formats(), conntrack.Formats(),
			netconfig.Formats()),
		about(hostState, uci.Formats(), docker.Formats()),
		about(observation, evidence.Formats(), sockets.Messages()),
		about(cluster, aws.Formats(), gcloud.Formats(), kubectl.Formats()),
		about(hostState, foreign.OnHosts()),
		about(cluster, foreign.InClouds()),
	)
})

func about(s subject, lists ...[]dump.Format) []*format {
	var all []*format
	for _, f := range slices.Concat(lists...) {
		all = append(all, &format{Format: f, subject: s})
	}
	return all
}

func formatsPrintedBy(command []string) []*format {
	var printed []*format
	for _, f := range formats() {
		if f.Prints != nil && f.Prints(command) {
			printed = append(printed, f)
		}
	}
	return printed
}

// allFormats returns the formats without their subjects.
func allFormats() (all []dump.Format) {
	for _, f := range formats() {
		all = append(all, f.Format)
	}
	return all
}

// What all formats together know of a line at a glance.
var (
	isBulk      = dump.Any(allFormats, func(f dump.Format) dump.Test { return f.IsBulk })
	closesTable = dump.Any(allFormats, func(f dump.Format) dump.Test { return f.Closes })
)

// graders returns those of all formats, for output whose command is not known.
func graders() []dump.Grader { return dump.Graders(allFormats(), nil) }

// longest returns the format that takes the most of a block's lines, and how many.
func longest(candidates []*format, b *dump.Block) (best *format, extent int) {
	for _, f := range candidates {
		if n := min(f.Extent(b), len(b.Lines)); n > extent || n > 0 && f.Claims != nil && f.Claims(b.Name) {
			best, extent = f, n
		}
	}
	return best, extent
}

// beforeNextDump shortens a dump of n lines that has run on into one of another format, as it can where no prompt parts them.
func beforeNextDump(f *format, lines []dump.Line, n int) int {
	const looked = 4
	for i := n - 1; i > 0 && i >= n-looked; i-- {
		rest := &dump.Block{Lines: lines[i:min(len(lines), i+2*looked)]}
		if lex.Indent(lines[i].Text) != "" {
			continue
		}
		if f.Extent(rest) > 0 {
			break
		}
		if other, taken := longest(formats(), rest); i+taken >= n && (!f.hasSavedRules() || !other.hasSavedRules()) {
			n = i
		}
	}
	for lines[n-1].Text == "" && n > 1 {
		n--
	}
	return n
}

// hasSavedRules reports whether a format is one of the two that have the same lines for rules.
func (f *format) hasSavedRules() bool { return f.Name == "iptables-save" || f.Name == "iptables -S" }

// finish settles what depends on all of a host's dumps together.
func finish(t *dump.Target) {
	registry.Tools.BringUp(t)
	nft.Reconcile(t)
	ebtables.Reconcile(t)
	foreign.Settle(t)
	if len(t.Host.Tables) > 0 && !t.Host.RulesFromFile { // a dump says more than `iptables -C`
		t.Host.Absent = nil
	}
	registry.Tools.Load(t)
}
