package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/whydrop/whydrop/sim"
)

func TestASearchForAListenerShowsWhatItWouldHaveFound(t *testing.T) {
	const (
		heading = "State Recv-Q Send-Q Local Address:Port Peer Address:Port\n"
		ssh     = "LISTEN 0 128 0.0.0.0:22 0.0.0.0:*\n"
		byRoot  = "sshd 812 root 3u IPv4 21345 0t0 TCP *:22 (LISTEN)\n"
	)
	host := strings.ReplaceAll(card, "$", "root@a:~#") + "root@a:~# "
	for typed, want := range map[string]sim.Verdict{
		"ss -lntp | grep 80\n":                                               sim.Refused,
		"netstat -tulpn | grep -w ':80'\n":                                   sim.Refused,
		"ss -lnt | grep -E ':(443|80)\\b'\n":                                 sim.Refused,
		"ss -lnt | egrep 'nginx|80'\n":                                       sim.Refused,
		"ss -lnt | grep '443\\|80'\n":                                        sim.Refused,
		"ss -lnt | grep 80\nroot@a:~# systemctl status nginx\n":              sim.Refused,
		"ss -lt 'sport = :80'\n" + heading:                                   sim.Refused,
		"ss -lnt | grep LISTEN\n" + ssh:                                      sim.Refused,
		"lsof -i -P -n | grep LISTEN\n" + byRoot:                             sim.Refused,
		"lsof -i :80\n" + strings.Replace(byRoot, "*:22", "127.0.0.1:80", 1): sim.Refused,
		"ss -lnt\n" + strings.Replace(ssh, "22", "80", 1) + "root@a:~# ss -lnt | grep 80\nroot@a:~#\n": sim.Refused,

		"ss -lntp | grep 80\n" + strings.Replace(ssh, "22", "80", 1):              sim.Connected,
		"ss -lnt | grep '443|80'\n":                                               sim.Connected,
		"ss -lnt | grep -E '127.0.0.1:(443|80|22)'\n":                             sim.Connected,
		"ss -lnt | grep 80\nroot@a:~# systemctl start nginx\n":                    sim.Connected,
		"lsof -nPi\n" + byRoot + `Web\x20Co 9 me 6u IPv4 2 0t0 TCP *:80 (LISTEN)`: sim.Connected,
		"lsof -nPi | grep LISTEN\n" + byRoot + "a b c 80 (LISTEN)\n":              sim.Connected,
		"ss -lntp | grep 81\n":                                                    sim.Connected,
		"ss -ltp | grep 80\n":                                                     sim.Connected, // it would be printed as http
		"ss -lnup | grep 80\n":                                                    sim.Connected,
		"ss -ntp | grep 80\n":                                                     sim.Connected,
		"ss -lntp | grep -v 80\n" + ssh:                                           sim.Connected,
		"ss -lntp | grep nginx\n":                                                 sim.Connected,
		"ss -lntp | grep 80 | head -0\n":                                          sim.Connected,
		"netstat -lnt | grep LISTEN\n":                                            sim.Connected,
		"ss -lnt | grep LISTEN\n" + ssh + "...\n":                                 sim.Connected,
		"ss -lntp | grep 80\n-bash: ss: command not found\n":                      sim.Connected,
		"lsof -i :80\n":                                                           sim.Connected,
		"lsof -i :22\n" + byRoot:                                                  sim.Connected,
		"lsof -i -a -c sshd\n" + byRoot:                                           sim.Connected,
		"lsof -i\n" + strings.Replace(byRoot, "root", "me", 1):                    sim.Connected,
	} {
		assert.Equal(t, want, trace(t, read(t, host+typed), toWeb).Verdict, typed)
	}
}

func TestASearchInsideAPodOrAContainerIsOfThat(t *testing.T) {
	pod := read(t, shopAPI+"me@laptop:~$ kubectl -n shop exec api-7c9d5f6b8d-m7q2z -- ss -lnt | grep 8080\nme@laptop:~$\n")
	assert.Contains(t, trace(t, pod, "pod/shop/web -> pod/shop/api:8080").Summary, "nothing in pod shop/api listens on tcp 8080")
	container := read(t, "me@a:~$ docker run -d -p 8080:80 --name web nginx\nme@a:~$ docker exec web ss -lnt | grep :80\nme@a:~$\n")
	assert.Equal(t, sim.Refused, trace(t, container, "internet -> :8080").Verdict)
}

func TestASearchForTheDefaultRouteShowsThatThereIsNone(t *testing.T) {
	const addresses, rules = "root@a:~# ip -br addr\neth0 UP 192.168.1.20/24\n", "root@a:~# iptables -S\n-P OUTPUT ACCEPT\n"
	for typed, want := range map[string]sim.Verdict{
		"ip route | grep default\n": sim.Unreachable,
		"ip r show default\ndefault via 192.168.1.1 dev eth0\nroot@a:~# ip r get 1.1.1.1\n" +
			"RTNETLINK answers: Network is unreachable\n": sim.Unreachable,
		"ip r show default\n":                     sim.Unreachable,
		"ip r | grep ^default\n":                  sim.Unreachable,
		"ip r | grep via\n":                       sim.Unreachable,
		"route -n | grep UG\n":                    sim.Unreachable,
		"route | grep default\n":                  sim.Unreachable,
		"netstat -rn | grep ^0.0.0.0\n":           sim.Unreachable,
		`netstat -nr | grep '^0\.0\.0\.0'` + "\n": sim.Unreachable,
		"ip route get 1.1.1.1\nRTNETLINK answers: Network is unreachable\n": sim.Unreachable,

		"ip route | grep default\ndefault via 192.168.1.1 dev eth0\n":                                          sim.Connected,
		"ip r | grep default\nroot@a:~# dhclient\n":                                                            sim.Connected,
		"ip route get 1.1.1.1 from 10.9.9.9\nRTNETLINK answers: Network is unreachable\n":                      sim.Connected,
		"route -n | grep UG\n0.0.0.0 192.168.1.1 0.0.0.0 UG 0 0 0 eth0\n":                                      sim.Connected,
		"route -n | grep default\n":                                                                            sim.Connected,
		"netstat -r | grep ^0.0.0.0\n":                                                                         sim.Connected,
		"route -6n | grep UG\n":                                                                                sim.Connected,
		"route -n | grep UG\n-bash: route: command not found\n":                                                sim.Connected,
		"route -n | grep UG\nroot@a:~# ip link show ppp0\n3: ppp0: <POINTOPOINT,NOARP,UP,LOWER_UP> mtu 1492\n": sim.Connected,
		"ip -6 route show default\n":                                                                           sim.Connected,
		"ip route show dev eth1 | grep default\n":                                                              sim.Connected,
		"ip route show table 7 | grep default\n":                                                               sim.Connected,
		"ip route | grep -v default\n":                                                                         sim.Connected,
		"ip route get 2001:db8::1\nRTNETLINK answers: Network is unreachable\n":                                sim.Connected,
	} {
		for _, rest := range []string{addresses, rules} {
			assert.Equal(t, want, trace(t, read(t, "root@a:~# "+typed+rest), "a -> 8.8.8.8:53").Verdict, typed+rest)
		}
	}
	n := read(t, "root@a:~# ip r show default\n"+addresses)
	assert.Equal(t, sim.Connected, trace(t, n, "a -> 192.168.1.1:53").Verdict)
	assert.Contains(t, trace(t, n, "a -> 10.0.0.1:53").Summary, "only that a has no default route")
}

func TestANodePortNeedsNoSocket(t *testing.T) {
	const services = "root@a:~# kubectl get svc\nNAME TYPE CLUSTER-IP EXTERNAL-IP PORT(S) AGE\napp NodePort 10.96.0.9 <none> 80:30080/TCP 1d\n"
	for _, sockets := range []string{"ss -lnt | grep 30080\n", "ss -lnt\nLISTEN 0 128 0.0.0.0:22 0.0.0.0:*\n"} {
		n := read(t, strings.ReplaceAll(card, "$", "root@a:~#")+"root@a:~# "+sockets+services)
		assert.Equal(t, sim.Connected, trace(t, n, "192.0.2.9 -> 192.0.2.1:30080").Verdict, sockets)
	}
}
