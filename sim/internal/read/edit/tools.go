package edit

import (
	"fmt"
	"slices"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/aws"
	"github.com/whydrop/whydrop/sim/internal/read/dump/conntrack"
	"github.com/whydrop/whydrop/sim/internal/read/dump/docker"
	"github.com/whydrop/whydrop/sim/internal/read/dump/firewalld"
	"github.com/whydrop/whydrop/sim/internal/read/dump/foreign"
	"github.com/whydrop/whydrop/sim/internal/read/dump/gcloud"
	"github.com/whydrop/whydrop/sim/internal/read/dump/iproute"
	"github.com/whydrop/whydrop/sim/internal/read/dump/ipset"
	"github.com/whydrop/whydrop/sim/internal/read/dump/iptables"
	"github.com/whydrop/whydrop/sim/internal/read/dump/ipvs"
	"github.com/whydrop/whydrop/sim/internal/read/dump/kubectl"
	"github.com/whydrop/whydrop/sim/internal/read/dump/nettools"
	"github.com/whydrop/whydrop/sim/internal/read/dump/nft"
	"github.com/whydrop/whydrop/sim/internal/read/dump/sysctl"
	"github.com/whydrop/whydrop/sim/internal/read/dump/ufw"
	"github.com/whydrop/whydrop/sim/internal/read/dump/wireguard"
	"github.com/whydrop/whydrop/sim/internal/tool/openwrt/fw4"
)

const toolNames = "iptables, nft, ipset, ip, bridge, route, sysctl, ipvsadm, wg, docker, ufw, uci, firewall-cmd, kubectl, aws and gcloud"

var tools = sync.OnceValue(func() []dump.Tool {
	return slices.Concat(
		iptables.Tools(),
		nft.Tools(),
		ipset.Tools(),
		ufw.Tools(),
		firewalld.Tools(),
		fw4.Tools(),
		iproute.Tools(),
		nettools.Tools(),
		sysctl.Tools(),
		ipvs.Tools(),
		wireguard.Tools(),
		conntrack.Tools(),
		foreign.Tools(),
		docker.Tools(),
		aws.Tools(),
		gcloud.Tools(),
		kubectl.Tools(),
	)
})

func toolFor(words []string) *dump.Tool {
	if len(words) == 0 {
		return nil
	}
	all := tools()
	for i := range all {
		if all[i].Changes(words) {
			return &all[i]
		}
	}
	return nil
}

// Changes reports whether the words are a command that changes something, and that Run can carry out.
func Changes(words []string) bool { return toolFor(words) != nil }

// ForCloud reports whether a command changes the network between the hosts, wherever it is typed.
func ForCloud(words []string) bool {
	return words[0] == "aws" || words[0] == "gcloud" || kubectl.IsCommand(words)
}

// Run carries a command out on the target itself.
func Run(c dump.Command, to *dump.Target) error {
	tool := toolFor(c.Words)
	if tool == nil {
		return fmt.Errorf("%q changes nothing that whydrop models", c.Text)
	}
	return onBothVersions(to, func(t *dump.Target) error { return tool.Apply(c, t) })
}

// IsShown reports whether a dump of the target already tells the state of what a command changes.
func IsShown(words []string, in *dump.Target) bool {
	tool := toolFor(words)
	return tool != nil && tool.Shown != nil && tool.Shown(words, in)
}

// EffectOf returns the kind of change that a command is.
func EffectOf(words []string) dump.Effect {
	if tool := toolFor(words); tool != nil && tool.Effect != nil {
		return tool.Effect(words)
	}
	return dump.Alters
}

// LeaveGap marks the place where a command that could not be read would have put its rule, if that much is clear.
func LeaveGap(c dump.Command, to *dump.Target) {
	if tool := toolFor(c.Words); tool != nil && tool.LeaveGap != nil {
		tool.LeaveGap(c, to)
	}
}

// Grade tells how well a command reads. One whose tool cannot tell counts as broken.
func Grade(words []string) dump.Fit {
	if tool := toolFor(words); tool != nil && tool.Grade != nil {
		return tool.Grade(words)
	}
	return dump.Broken
}
