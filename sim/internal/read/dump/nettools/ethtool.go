package nettools

import (
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
	"github.com/whydrop/whydrop/sim/internal/read/lex"
)

// ethtool reads only whether an interface has a link. One that is down has none either.
var ethtool = dump.Format{
	Name: "ethtool", Extent: func(b *dump.Block) int { _, n := linkOf(b); return n }, Read: readLink, Excerpt: true,
	OutdatedBy: func(words []string) bool {
		return slices.Contains(words, "up") || words[0] == "ethtool" && listing.ParseOptions(words, "").Has("s change r negotiate")
	},
}

const settingsFor, linkDetected = "Settings for ", "Link detected: "

// linkOf returns the interface that a block is about, and how many lines lead up to its link's state.
func linkOf(b *dump.Block) (device string, n int) {
	const longest = 150
	if len(b.After) == 2 && b.After[0] == "ethtool" {
		device = b.After[1]
	}
	for i, l := range b.Lines[:min(len(b.Lines), longest)] {
		rest, isHeading := strings.CutPrefix(lex.TrimIndent(l.Text), settingsFor)
		if isHeading && i == 0 {
			device, _, _ = strings.Cut(rest, ":")
		}
		if device == "" || !listing.IsDevice(device) || isHeading && i > 0 {
			break
		}
		if strings.Contains(l.Text, linkDetected) {
			return device, i + 1
		}
	}
	return "", 0
}

func readLink(b *dump.Block, into *dump.Target) {
	device, n := linkOf(b)
	if n == 0 {
		return
	}
	last, state := b.Lines[n-1], "yes"
	dev := into.Host.EnsureInterface(device, b.At(last))
	if dev.NoCarrier = strings.Contains(last.Text, linkDetected+"no") && !b.Outdated && !dev.Down; dev.NoCarrier {
		dev.At, state = b.At(last), "no"
	}
	into.Keep(dump.Line{Text: settingsFor + device + ": " + linkDetected + state, Number: last.Number})
}
