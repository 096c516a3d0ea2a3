// Package nettools reads what ifconfig, route, netstat -r, arp, brctl and ethtool print, and applies their commands.
package nettools

import (
	"strings"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing"
)

// Formats returns the formats of net-tools and bridge-utils.
func Formats() []dump.Format {
	routes := listing.Verbatim("route", printsRoutes, routeGrammar, readRoutes)
	routes.Seeks = func(text string) bool { return soughtRoutes(text, true)|soughtRoutes(text, false) != 0 }
	return []dump.Format{
		listing.Verbatim("ifconfig", printsIfconfig, ifconfigGrammar, readIfconfig),
		routes,
		listing.Verbatim("arp", printsARP, arpGrammar, readARP),
		listing.Verbatim("brctl show", printsBridges, bridgeGrammar, readBridges),
		ethtool,
	}
}

// AddressKeys returns the words after which a line of ifconfig's has an address.
func AddressKeys(line string) []string {
	if strings.HasPrefix(line, "inet ") {
		return []string{"inet", "addr", "broadcast", "Bcast"}
	}
	return nil
}

// fullName returns the interface whose name a tool has cut to fit a column of the given width, if the host has just one such.
func fullName(h *model.Host, name string, width int) string {
	const mostLooked = 1000
	if len(name) != width || h.Interface(name) != nil || len(h.Interfaces) > mostLooked {
		return name
	}
	full := name
	for _, dev := range h.Interfaces {
		if strings.HasPrefix(dev.Name, name) {
			if full != name {
				return name
			}
			full = dev.Name
		}
	}
	return full
}
