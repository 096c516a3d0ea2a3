package aws

import (
	"fmt"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/whydrop/whydrop/sim/internal/model"
	"github.com/whydrop/whydrop/sim/internal/read/dump/listing/listingtest"
)

const (
	groupJSON = `{"SecurityGroups": [{"Description": "web", "GroupName": "web", "GroupId": "sg-1", "IpPermissions": [
  {"IpProtocol": "tcp", "FromPort": 80, "ToPort": 90, "IpRanges": [{"CidrIp": "10.0.0.0/8"}], "UserIdGroupPairs": [{"GroupId": "sg-2"}]},
  {"IpProtocol": "icmp", "FromPort": 8, "ToPort": -1, "Ipv6Ranges": [{"CidrIpv6": "::/0"}]}], "IpPermissionsEgress": []}]}`
	aclJSON = `{"NetworkAcls": [{"NetworkAclId": "acl-1", "Associations": [{"SubnetId": "subnet-1"}], "Entries": [
  {"CidrBlock": "0.0.0.0/0", "Egress": true, "Protocol": "6", "PortRange": {"From": 1, "To": 2}, "RuleAction": "deny", "RuleNumber": 100}]}]}`
	routesYAML = "RouteTables:\n- RouteTableId: rtb-1\n  Routes:\n  - DestinationCidrBlock: 0.0.0.0/0\n    NatGatewayId: nat-1\n    State: blackhole"
	console    = "Inbound rules (2)\nName\tSecurity group rule ID\tIP version\tType\tProtocol\tPort range\tSource\tDescription\n" +
		"–\tsgr-0a1\tIPv4\tHTTP\tTCP\t80\t0.0.0.0/0\t–\nmine\tsgr-0a2\t–\tAll traffic\tAll\tAll\tsg-0b2 / default\tfor the office"
	aclRows = "Outbound\n| Rule # | Type | Protocol | Port Range | Destination | Allow / Deny |\n|---|---|---|---|---|---|\n" +
		"| 100 | Custom TCP Rule | TCP (6) | 1024 - 65535 | 0.0.0.0/0 | ALLOW |\n| * | ALL Traffic | ALL | ALL | 0.0.0.0/0 | DENY |"
)

func paste() *listingtest.Paste { return listingtest.New(Formats(), Tools()) }

func entries(v model.VPC) (lines []string) {
	for _, l := range slices.Concat(v.Groups, v.ACLs, v.RouteTables) {
		for _, r := range l.Rules {
			text := fmt.Sprint(l.ID, map[bool]string{false: " in ", true: " out "}[r.Egress], r.Priority, " ", r.Traffic[0].Proto)
			for _, ports := range r.Traffic[0].Ports {
				text += fmt.Sprintf(":%d-%d", ports.Min.Lo, ports.Max.Lo)
			}
			lines = append(lines, fmt.Sprint(text, " ", slices.Concat(r.Sources, r.Destinations), r.SourceTags, map[bool]string{true: " deny"}[r.Deny]))
		}
		for _, r := range l.Routes {
			lines = append(lines, fmt.Sprintln(l.ID, r.Dst, r.Target, r.Blackhole))
		}
	}
	return lines
}

func TestEveryForm(t *testing.T) {
	ssh := []string{"GROUP-ID in 0 tcp:22-22 [192.0.2.0/24] []"}
	for text, want := range map[string][]string{
		groupJSON:  {"sg-1 in 0 tcp:80-90 [10.0.0.0/8] [sg-2]", "sg-1 in 0 icmp:8-8 [::/0] []"},
		aclJSON:    {"acl-1 out 100 tcp:1-2 [0.0.0.0/0] [] deny"},
		routesYAML: {"rtb-1 0.0.0.0/0 nat-1 true\n"},
		console:    {"GROUP-ID in 0 tcp:80-80 [0.0.0.0/0] []", "GROUP-ID in 0 0 [] [sg-0b2]"},
		aclRows:    {"ACL-ID out 100 tcp:1024-65535 [0.0.0.0/0] []", "ACL-ID out 32767 0 [0.0.0.0/0] [] deny"},

		"SSH TCP 22 192.0.2.0/24":                                   ssh,
		"Custom TCP Rule   TCP   22   Custom   192.0.2.0/24   mine": ssh,
		"sgr-0a1\nIPv4\nSSH\nTCP\n22\n192.0.2.0/24\n–":              ssh,
		"Ports Protocol Source\n22 tcp 192.0.2.0/24":                ssh,

		"sg-9 outbound:\nAll ICMP - IPv4 ICMP All 0.0.0.0/0":              {"sg-9 out 0 icmp [0.0.0.0/0] []"},
		"Custom ICMP Rule - IPv4 Echo Request N/A 0.0.0.0/0":              {"GROUP-ID in 0 icmp:8-8 [0.0.0.0/0] []"},
		"Custom Protocol IPv4 (4) All sg-1":                               {"GROUP-ID in 0 ipip [] [sg-1]"},
		"100\nHTTP (80)\nTCP (6)\n80\n0.0.0.0/0\nDeny":                    {"ACL-ID in 100 tcp:80-80 [0.0.0.0/0] [] deny"},
		"Destination Target Status Propagated\n0.0.0.0/0 igw-1 Active No": {"ROUTE-TABLE-ID 0.0.0.0/0 igw-1 false\n"},

		`{"SecurityGroupRules": [{"GroupId": "sg-1", "IsEgress": true, "IpProtocol": "-1", "FromPort": -1, "CidrIpv4": "0.0.0.0/0"}]}`: {
			"sg-1 out 0 0 [0.0.0.0/0] []",
		},
	} {
		assert.Equal(t, want, entries(paste().Clean(t, text).World.VPC), text)
	}
}

func TestProseIsNotTaken(t *testing.T) {
	for _, line := range []string{"Inbound rules", "I opened TCP 80 0.0.0.0/0", "ACCEPT tcp 22 0.0.0.0/0", "all of it goes to 10.0.0.0/8", "22 tcp 0.0.0.0/0"} {
		assert.Equal(t, []string{line}, paste().Read(line).Unread)
	}
	assert.Equal(t, []string{"and outbound is open"}, paste().Read(console+"\nand outbound is open").Unread)
}

func TestARuleThatCannotBeReadLeavesItsGroupUnknown(t *testing.T) {
	p := paste().Read(`{"GroupId": "sg-1", "IpPermissions": [` + "\n" + `{"IpProtocol": "tcp", "FromPort": 9, "ToPort": 70000}]}`)
	assert.Equal(t, []string{`paste:2 error: The protocol "tcp" or its ports cannot be read.`}, p.Faults())
	assert.True(t, p.World.VPC.Groups[0].Partial)
}

const (
	authorize = "aws ec2 authorize-security-group-ingress --group-id sg-1 "
	entry     = "-network-acl-entry --network-acl-id acl-1 --egress --rule-number "
)

func TestCommandsFailAsTheCLIDoes(t *testing.T) {
	p := paste().Clean(t, groupJSON+"\n"+aclJSON+"\n"+routesYAML)
	before := entries(p.World.VPC)
	p.Refuses(t, map[string]string{
		authorize + "--protocol tcp --cidr 0.0.0.0/0":                                       "need a port",
		authorize + "--protocol tcp --port 22":                                              "the other end",
		authorize + "--group-id sg-7 --protocol all --cidr 0.0.0.0/0":                       `no security group "sg-7"`,
		"aws ec2 create" + entry + "100 --protocol -1 --cidr-block ::/0 --rule-action deny": "rule 100 already",
		"aws ec2 delete-route --route-table-id rtb-1 --destination-cidr-block 10.0.0.0/8":   "no route to 10.0.0.0/8",
	})
	p.Run(t, authorize+"--ip-permissions IpProtocol=udp,FromPort=53,ToPort=53,IpRanges=[{CidrIp=10.0.0.0/8}]",
		"aws ec2 create"+entry+"90 --protocol 6 --port-range From=1,To=1 --cidr-block 10.0.0.0/8 --rule-action allow")
	assert.Subset(t, entries(p.World.VPC), []string{"sg-1 in 0 udp:53-53 [10.0.0.0/8] []", "acl-1 out 90 tcp:1-1 [10.0.0.0/8] []"})
	p.Run(t, "aws ec2 revoke-security-group-ingress --group-name web --protocol udp --port 53 --cidr 10.0.0.0/8", "aws ec2 delete"+entry+"90")
	assert.Equal(t, before, entries(p.World.VPC))
}

func TestEachRangeOfAPermissionIsARuleOfItsOwn(t *testing.T) {
	const permission = `[{"IpProtocol": "tcp", "FromPort": 22, "ToPort": 22, "Ipv6Ranges": [{"CidrIpv6": "::/0"}],
  "IpRanges": [{"CidrIp": "10.0.0.0/8"}, {"CidrIp": "192.0.2.0/24"}], "UserIdGroupPairs": [{"GroupId": "sg-2"}]}]`
	for key, way := range map[string]string{"IpPermissions": "in", "IpPermissionsEgress": "e"} {
		p := paste().Clean(t, `{"GroupId": "sg-1", "`+key+`": `+permission+"}")
		object := "-security-group-" + way + "gress --group-id sg-1 "
		revoke, ssh := "aws ec2 revoke"+object, "--protocol tcp --port 22 "
		p.Refuses(t, map[string]string{
			"aws ec2 authorize" + object + ssh + "--cidr 10.0.0.0/8": "already",
			revoke + ssh + "--cidr 10.0.0.0/9":                       "no rule",
			revoke + "--protocol tcp --port 22-23 --cidr 10.0.0.0/8": "no rule",
		})
		p.Run(t, revoke+ssh+"--cidr 10.0.0.0/8", revoke+ssh+"--source-group sg-2")
		assert.Contains(t, entries(p.World.VPC)[0], "tcp:22-22 [192.0.2.0/24 ::/0] []")
		p.Run(t, revoke+"--ip-permissions IpProtocol=tcp,FromPort=22,ToPort=22,IpRanges=[{CidrIp=192.0.2.0/24}],Ipv6Ranges=[{CidrIpv6=::/0}]")
		assert.Empty(t, p.World.VPC.Groups[0].Rules)
	}
}

func FuzzReadAndApply(f *testing.F) {
	listingtest.Fuzz(f, Formats(), Tools(), []string{groupJSON, aclJSON, routesYAML, console, aclRows},
		authorize+"--protocol tcp --port 1-2 --cidr 10.0.0.0/8", "aws ec2 delete"+entry+"100")
}
