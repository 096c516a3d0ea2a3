package sysctl

import (
	"path"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

// used has the settings that a trace, a finding or an edit reads, as patterns of paths below /proc/sys/net. An export holds no others.
var used = append(model.Sysctls(), "ipv4/conf/*/promote_secondaries", "ipv6/conf/*/keep_addr_on_down")

// IsUsed reports whether a setting, named as sysctl prints it, is used.
func IsUsed(name string) bool {
	file := strings.NewReplacer(".", "/", "/", ".").Replace(name)
	return slices.ContainsFunc(used, func(pattern string) bool {
		matches, _ := path.Match("net/"+pattern, file) // the patterns are well formed
		return matches
	})
}

// exported returns what an export holds of a row. Some settings are keys, such as tcp_fastopen_key.
func exported(r listing.Row[row]) string {
	const longestNumber = 10
	switch v := r.Value; {
	case v.unloaded:
		return "sysctl: cannot stat " + procSys + "net/bridge/bridge-nf-call-iptables: No such file or directory"
	case v.bare && listing.Digits(v.value) && len(v.value) <= longestNumber:
		return v.value
	case v.bare: // only its place says which setting each value belongs to
		return "cat: " + procSys + "net/withheld: No such file or directory"
	case IsUsed(v.name):
		return r.Understood()
	}
	return ""
}
