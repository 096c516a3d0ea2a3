package openings

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim"
)

func TestRowsAreThePortsThatFareAlikeFromEveryOrigin(t *testing.T) {
	open := func(origin string, ports ...string) *part {
		label := sim.Label{Origin: origin, From: "anyone", Callee: "web", Proto: "tcp", Ports: ports, Example: "tcp 192.0.2.7 -> 192.0.2.10:1"}
		return &part{Label: label, word: "open"}
	}
	grids := gridsOf([]*part{open("internet", "80", "443"), open("lan", "1-65535"), open("vpn", "22", "443"), open("office", "22", "443")})
	require.Len(t, grids, 1)
	g := grids[0]
	assert.Equal(t, []string{"internet", "lan", "vpn, office"}, g.origins)
	var drawn []string
	for _, r := range g.rows {
		line := r.name() + ":"
		for _, parts := range r.cells {
			line += map[bool]string{true: " open", false: " -"}[len(parts) > 0]
		}
		drawn = append(drawn, line)
	}
	assert.Equal(t, []string{"tcp 22: - open open", "tcp 80: open open -", "tcp 443: open open open", "tcp, all other ports: - open -"}, drawn)
	assert.Equal(t, "192.0.2.10:80", g.rows[1].example(g.rows[1].cells[1][0]).To, "the example lies in its row")
}

func TestNoCellIsEmptyWhereOneOfTheHostsAddressesIsOpen(t *testing.T) {
	ping := func(origin, to string) *part {
		return &part{Label: sim.Label{Origin: origin, From: "anyone", Callee: "router", To: to, Proto: "icmp"}, word: "open"}
	}
	g := gridsOf([]*part{ping("internet", "198.51.100.2"), ping("lan", "10.0.0.1 and 198.51.100.2")})[0]
	require.Len(t, g.rows, 1)
	assert.Equal(t, []string{"internet", "lan"}, g.origins)
	assert.Empty(t, g.to, "each part says its own address")
	assert.NotContains(t, g.rows[0].cells, []*part(nil))
}

func TestARowNamesItsPortsUnlessItHasAllThatAreLeft(t *testing.T) {
	for name, ports := range map[string][]string{
		"tcp 1024–65535":                   {"1024-65535"},
		"tcp 1–24, 26–65535":               {"1-24", "26-65535"},
		"tcp, any port":                    {"1-65535"},
		"tcp 1, 3, 5, 7, 9, 11 and 4 more": {"1", "3", "5", "7", "9", "11", "13", "20-22"},
	} {
		assert.Equal(t, name, gridsOf([]*part{{Label: sim.Label{Proto: "tcp", Ports: ports}}})[0].rows[0].name())
	}
}

func TestOriginsShareAColumnOnlyIfTheyReachTheSameServer(t *testing.T) {
	open := func(origin, target string) *part {
		return &part{Label: sim.Label{Origin: origin, From: "anyone", Proto: "tcp", Ports: []string{"80"}}, fate: sim.Fate{Target: target}}
	}
	g := gridsOf([]*part{open("eth0", "web"), open("eth1", "portal"), open("eth2", "web"), open("eth3", "web")})[0]
	assert.Equal(t, []string{"eth0, eth2, eth3", "eth1"}, g.origins)
}
