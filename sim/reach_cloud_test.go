package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/whydrop/whydrop/sim"
)

func TestACloudsRulesBringIPv6IntoTheScope(t *testing.T) {
	for _, cloud := range []string{dualStackGroup, dualStackACL, dualStackGoogle} {
		for _, scope := range []sim.Scope{{}, {From: "internet", To: "instance"}} {
			assert.Contains(t, reach(t, read(t, cloud), scope).Summary, "open: tcp 22,443.", cloud)
		}
	}
	assert.Equal(t, "The change opens tcp 22 from outside to instance in IPv6.",
		diffOf(t, securityGroup("web", permission(443, "0.0.0.0/0")), dualStackGroup).Summary)
	withNone := strings.Replace(ec2Instance("web", "10.0.1.5", "203.0.113.5"), `"State"`, `"Ipv6Addresses": [], "State"`, 1)
	assert.Equal(t, "From the Internet to web, open: tcp 443.", reach(t, read(t, withNone+dualStackGroup), sim.Scope{}).Summary)
}

func TestOfSeveralGroupsEachOnesMembersAreCalled(t *testing.T) {
	n := read(t, securityGroup("web", permission(22, "0.0.0.0/0"))+
		securityGroup("db", permission(5432, "sg-web"), permission(9100, "10.0.0.0/8")))
	r := reach(t, n, sim.Scope{})
	assert.Equal(t, "From the Internet to web, open: tcp 22.", r.Summary)
	assert.Contains(t, openings(r, "web"), "connected tcp 5432 from web @5")
	assert.Contains(t, openings(r, "other private networks"), "connected tcp 9100 from 10.0.0.0/8 @6")
	d := diffAfter(t, n, sim.Scope{}, "aws ec2 revoke-security-group-ingress --group-id sg-web --protocol tcp --port 22 --cidr 0.0.0.0/0")
	assert.Equal(t, []string{"This closes SSH on web to the Internet."}, d.Lockouts)
	n = read(t, dualStackGroup+securityGroup("db"))
	assert.NotEmpty(t, reach(t, n, sim.Scope{From: "2000::/3", To: "sg-web"}).Openings)
}
