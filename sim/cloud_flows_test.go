package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim"
)

const (
	sshInIPv6 = `{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "Ipv6Ranges": [{"CidrIpv6": "::/0"}]}`
	// Each of these lets in HTTPS in IPv4 and SSH in IPv6, and lets no new connection out in IPv6.
	dualStackACL = `Inbound rules
100	HTTPS (443)	TCP (6)	443	0.0.0.0/0	Allow
101	SSH (22)	TCP (6)	22	::/0	Allow
Outbound rules
100	Custom TCP	TCP (6)	1024 - 65535	0.0.0.0/0	Allow
101	Custom TCP	TCP (6)	1024 - 65535	::/0	Allow
`
	dualStackGoogle = `[{"allowed": [{"IPProtocol": "tcp", "ports": ["443"]}],
  "name": "https", "network": "default"},
{"allowed": [{"IPProtocol": "tcp", "ports": ["22"]}], "name": "ssh", "network": "default", "sourceRanges": ["::/0"]},
{"denied": [{"IPProtocol": "all"}], "name": "out", "network": "default", "direction": "EGRESS", "destinationRanges": ["::/0"]}]
`
)

var dualStackGroup = securityGroup("web", permission(443, "0.0.0.0/0"), sshInIPv6)

func TestACloudFiltersIPv6OfAMachineThatShowsNoSuchAddress(t *testing.T) {
	for _, cloud := range []string{dualStackGroup, dualStackACL, dualStackGoogle} {
		for _, host := range []string{"", "$ ufw status\nStatus: inactive\n", ec2Instance("instance", "10.0.1.5", "")} {
			if cloud == dualStackGoogle && strings.Contains(host, "Reservations") {
				continue
			}
			if cloud == dualStackGroup {
				host = strings.Replace(host, "sg-instance", "sg-web", 1)
			}
			n := read(t, cloud+host)
			for _, to := range []string{"[2001:db8:1::10]:%", "[2001:db8:1::10]:% in eth0", ":%"} {
				for port, want := range map[string]sim.Verdict{"22": sim.Connected, "443": sim.Timeout, "9999": sim.Timeout} {
					flow := "tcp 2001:db8::7 -> " + strings.Replace(to, "%", port, 1)
					assert.Equal(t, want, trace(t, n, flow).Verdict, "%s\n%s", flow, cloud+host)
				}
			}
		}
		clusterCase{cloud, "tcp fd00::7 -> [2001:db8:1::10]:22", sim.Connected, ""}.check(t)
		assert.Equal(t, sim.Timeout, trace(t, read(t, cloud), "tcp instance -> [2001:db8::7]:80").Verdict, cloud)
	}
}

func TestIPv6AmongSeveralGroups(t *testing.T) {
	groups := dualStackGroup + securityGroup("db", permission(5432, "sg-web"))
	open := strings.ReplaceAll(groups, `"-1",`, `"-1", "Ipv6Ranges": [{"CidrIpv6": "::/0"}],`)
	checkCloud(t, map[string]cloudCase{
		"a member":    {clusterCase{groups, "tcp 2001:db8::7 -> web:22", sim.Connected, "reaches web:22"}, ""},
		"by its ID":   {clusterCase{groups, "tcp 2001:db8::7 -> sg-web:443", sim.Timeout, ""}, "CidrIpv6=2001:db8::7/128"},
		"neither":     {clusterCase{groups, "tcp 2001:db8::7 -> [2001:db8:1::10]:80", sim.Timeout, ""}, ""},
		"which group": {clusterCase{groups, "tcp 2001:db8::7 -> [2001:db8:1::10]:22", sim.Depends, "security group of instance"}, ""},
		"no way out":  {clusterCase{groups, "tcp web -> [2001:db8::7]:80", sim.Timeout, "out of web"}, "egress"},
		"a way out":   {clusterCase{open, "tcp web -> [2001:db8::7]:80", sim.Connected, "from web"}, ""},
	})
}

func TestAListingShowsAnInstancesIPv6Address(t *testing.T) {
	const vm = `[{"canIpForward": false, "name": "vm", "networkInterfaces": [{"network": "default", "networkIP": "10.132.0.2",
  "ipv6AccessConfigs": [{"externalIpv6": "2001:db8:1::5"}]}]}]
`
	web := strings.Replace(ec2Instance("web", "10.0.1.5", ""), `"State"`, `"Ipv6Addresses": [{"Ipv6Address": "2001:db8:1::5"}], "State"`, 1)
	const subnet = `{"Subnets": [{"SubnetId": "subnet-web", "CidrBlock": "10.0.1.0/24",
  "Ipv6CidrBlockAssociationSet": [{"Ipv6CidrBlock": "2001:db8:1::/64"}]}]}
`
	fromMembers := web + subnet + securityGroup("web", permission(22, "sg-web"))
	checkCloud(t, map[string]cloudCase{
		"Google":      {clusterCase{vm + dualStackGoogle, "tcp 2001:db8::7 -> vm:22", sim.Connected, "[2001:db8:1::5]:22"}, ""},
		"by its ID":   {clusterCase{web + dualStackGroup, "tcp 2001:db8::7 -> i-web:22", sim.Connected, "[2001:db8:1::5]:22"}, ""},
		"a neighbour": {clusterCase{fromMembers, "tcp 2001:db8:1::6 -> web:22", sim.Depends, "is in security group"}, ""},
		"an outsider": {clusterCase{fromMembers, "tcp 2001:db8::7 -> web:22", sim.Timeout, ""}, ""},
	})
}

func TestAnOpenRowCitesTheCloudsRule(t *testing.T) {
	const web = "Type Protocol Port range Source\nHTTP\tTCP\t80\t0.0.0.0/0\nHTTPS\tTCP\t443\t0.0.0.0/0\n"
	for paste, want := range map[string]string{
		dualStackGroup:                `"FromPort": 443`,
		dualStackACL:                  "HTTPS (443)",
		dualStackGoogle:               `"name": "https"`,
		dualStackGroup + dualStackACL: `"FromPort": 443`,
		dualStackGroup + securityGroup("db", permission(5432, "sg-web")): `"FromPort": 443`,
		web + filter("ACCEPT", "-p tcp --dport 25 -j DROP"):              "HTTPS",
		web + filter("DROP", "-p tcp --dport 443 -j ACCEPT"):             "--dport 443",
	} {
		r := reach(t, read(t, paste), sim.Scope{From: "198.51.100.7", To: "203.0.113.5", Proto: "tcp", Ports: "443"})
		require.NotEmpty(t, r.Openings, paste)
		assert.Contains(t, r.Openings[0].Text, want, paste)
	}
	r := reach(t, read(t, dualStackGroup), sim.Scope{From: "instance", To: "198.51.100.7", Proto: "tcp"})
	assert.Contains(t, r.Openings[0].Text, "IpPermissionsEgress")
}

func TestALaterGroupLeavesTheRestOfTheVPC(t *testing.T) {
	db := securityGroup("db", permission(5432, "sg-web"))
	vpc := ec2Instance("web", "10.0.1.5", "203.0.113.5") + ec2Instance("db", "10.0.2.6", "") + dualStackGroup + db +
		routeTable("web", "igw-1") + routeTable("db", "")
	for _, same := range []string{db, routeTable("db", "")} {
		assert.Empty(t, diffOf(t, vpc, same).Regions, same)
	}
	assert.Contains(t, diffOf(t, vpc, securityGroup("db")).Summary, "closes tcp 5432")
}

func TestALoneGroupIsComparedWithItselfAmongSeveral(t *testing.T) {
	n := read(t, dualStackGroup)
	later, err := n.Later(sim.Input{Files: []sim.File{{Name: "a.txt", Text: dualStackGroup + securityGroup("db")}}})
	require.NoError(t, err)
	d, err := n.Diff(later, sim.Scope{From: "internet", To: "web"}, nil)
	require.NoError(t, err)
	assert.Empty(t, d.Regions)
}
