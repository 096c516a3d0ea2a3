package replay

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim"
)

const transcript = `root@gw:~# ip -d addr
2: eth0@if3: <BROADCAST,UP,LOWER_UP> mtu 1400 qdisc noqueue master br0 state UP
    link/ether 52:54:00:00:00:01 brd ff:ff:ff:ff:ff:ff
    bridge_slave state forwarding hairpin on guard off
3: br0: <BROADCAST,UP,LOWER_UP> mtu 1400 qdisc noqueue state UP
    bridge forward_delay 1500
    inet 10.0.0.1/24 brd 10.0.0.255 scope global br0
4: eth1: <BROADCAST> mtu 1500 qdisc noop state DOWN
root@gw:~# ip route show table all
default via 10.0.0.254 dev br0
10.0.0.0/24 dev br0 proto kernel scope link src 10.0.0.1 linkdown
local 10.0.0.1 dev br0 table local proto kernel scope host src 10.0.0.1
root@gw:~# iptables-save
*filter
COMMIT
root@gw:~# nft list ruleset
table ip filter {
}
table inet own {
}
root@gw:~# ss -lntu
Netid State  Recv-Q Send-Q Local Address:Port Peer Address:PortProcess
tcp   LISTEN 0      64           0.0.0.0:22        0.0.0.0:*
`

func TestExpand(t *testing.T) {
	got, err := Expand("cable gw:eth0 pc:eth0\nhost gw\n restore\nhost pc\n", []sim.File{{Name: "gw.txt", Text: transcript}})
	require.NoError(t, err)
	assert.Equal(t, `cable gw:eth0 pc:eth0
host gw
 ip -batch - <<'END'
 link add br0 type bridge
 link set eth0 up address 52:54:00:00:00:01 mtu 1400 master br0
 link set eth0 type bridge_slave hairpin on
 link set br0 up mtu 1400
 address add 10.0.0.1/24 scope global dev br0 noprefixroute
 link set eth1 down mtu 1500
 END
 ip -batch - <<'END'
 route append 10.0.0.0/24 dev br0 proto kernel scope link src 10.0.0.1
 route append default via 10.0.0.254 dev br0
 END
 iptables-restore <<'END'
 *filter
 COMMIT
 END
 nft -f - <<'END'
 table inet own {
 }
 END
 listen tcp 0.0.0.0:22
host pc

switch gw:eth1
`, got)

	_, err = Expand("host pc\n  restore\n", nil)
	assert.EqualError(t, err, "there is no file pc.txt to restore")
}
