package sim_test

import (
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/whydrop/whydrop/sim"
)

const flaskOnLoopback = " * Debug mode: off\n * Running on http://127.0.0.1:80\nPress CTRL+C to quit\n"

func TestAServersMessagesSayWhetherItListens(t *testing.T) {
	const (
		flaskOnAll = " * Running on all addresses (0.0.0.0)\n * Running on http://127.0.0.1:80\n"
		vite       = "$ npm run dev\n  ➜  Local:   http://localhost:80/\n  ➜  Network: "
		status     = "$ systemctl status nginx\n× nginx.service - A web server\n     Loaded: loaded\n     Active: "
		failed     = status + "failed (Result: exit-code) since today\n"
	)
	for text, want := range map[string]sim.Verdict{
		"$ flask run\n" + flaskOnLoopback:                                                   sim.Refused,
		"INFO:     Uvicorn running on http://127.0.0.1:80 (Press CTRL+C to quit)\n":         sim.Refused,
		"Starting development server at http://127.0.0.1:80/\n":                             sim.Refused,
		"* Listening on http://127.0.0.1:80\n* Listening on http://[::1]:80\n":              sim.Refused,
		"May 02 10:00:00 a gunicorn[7]: [7] [INFO] Listening at: http://127.0.0.1:80 (7)\n": sim.Refused,
		"      Now listening on: http://localhost:80\n":                                     sim.Refused,
		"Serving HTTP on 127.0.0.1 port 80 (http://127.0.0.1:80/) ...\n":                    sim.Refused,
		"LOG:  listening on IPv4 address \"127.0.0.1\", port 80\n":                          sim.Refused,
		"2024/05/02 10:00:00 Listening on 127.0.0.1:80\n":                                   sim.Refused,
		vite + "use --host to expose\n":                                                     sim.Refused,
		flaskOnLoopback + status + "active (running)\n":                                     sim.Refused,
		"$ ss -lnt | grep 80\n" + failed:                                                    sim.Refused,

		"Server running at http://127.0.0.1:80/\n":    sim.Depends,
		"$ flask run -h 0.0.0.0\n" + flaskOnLoopback:  sim.Depends,
		flaskOnLoopback + "$ systemctl restart app\n": sim.Depends,
		failed:                     sim.Depends,
		with(failed, " - ", " – "): sim.Depends,
		"$ systemctl is-active apache2\ninactive\n": sim.Depends,

		flaskOnAll: sim.Connected,
		flaskOnLoopback + "$ flask run -h 0.0.0.0\n" + flaskOnAll:                     sim.Connected,
		" * Running on http://127.0.0.1:80\n * Running on http://192.0.2.1:80\n":      sim.Connected,
		"Listening at: http://127.0.0.1:80,http://192.0.2.1:80 (7)\n":                 sim.Connected,
		vite + "http://192.0.2.1:80/\n":                                               sim.Connected,
		"Listening on 127.0.0.1:8000\n":                                               sim.Connected,
		"It should not be listening on 127.0.0.1:80\n":                                sim.Connected,
		"console.log('Listening on 127.0.0.1:80')\n":                                  sim.Connected,
		"upstream app {\n  server 127.0.0.1:80;\n}\n":                                 sim.Connected,
		"$ ss -lnt\nLISTEN 0 128 0.0.0.0:80 0.0.0.0:*\n$ cat log\n" + flaskOnLoopback: sim.Connected,
		failed + "$ systemctl start nginx\n":                                          sim.Connected,
		failed + status + "active (running)\n":                                        sim.Connected,
		status + "inactive (dead)\nTriggeredBy: ● nginx.socket\n":                     sim.Connected,
		strings.ReplaceAll(failed, "nginx", "mysql"):                                  sim.Connected,
	} {
		r := trace(t, read(t, strings.ReplaceAll(card+text, "$ ", "root@a:~# ")), toWeb)
		assert.Equal(t, want, r.Verdict, text)
		assert.NotContains(t, r.Summary, "may listen", text)
	}
	assert.Contains(t, trace(t, read(t, card+failed), toWeb).Summary, "nginx is not running (a.txt:7)")
	assert.Equal(t, sim.Connected, trace(t, read(t, card+flaskOnLoopback), "a -> 127.0.0.1:80").Verdict)
	unsure := trace(t, read(t, card+"App listening on http://localhost:80\n"), toWeb)
	assert.Equal(t, sim.Connected, unsure.Verdict)
	assert.Contains(t, unsure.Summary, "may listen only on loopback (a.txt:4)")
}

func TestABannerIsOfTheContainerOrThePodThatLogsIt(t *testing.T) {
	const web, other = "me@a:~$ docker run -d -p 8080:80 --name web app\n", "me@a:~$ docker run -d -p 8081:80 --name other app\n"
	const compose = "services:\n  web:\n    build: .\n    ports: ['8080:80']\n\nIts log:\n\n"
	for text, want := range map[string]sim.Verdict{
		web + flaskOnLoopback: sim.Refused,
		other + web + "me@a:~$ docker logs --tail 9 web\n" + flaskOnLoopback: sim.Refused,
		compose + "web-1  |  * Running on http://127.0.0.1:80\n":             sim.Refused,
		other + web + flaskOnLoopback:                                        sim.Depends,
		other + web + "me@a:~$ docker logs other\n" + flaskOnLoopback:        sim.Connected,
	} {
		assert.Equal(t, want, trace(t, read(t, text), "internet -> :8080").Verdict, text)
	}
	const flow, banner = "pod/shop/web -> pod/shop/api:8080", " * Running on http://127.0.0.1:8080\n"
	assert.Equal(t, sim.Refused, trace(t, read(t, shopAPI+"me@laptop:~$ kubectl logs -n shop api-7c9d5f6b8d-m7q2z\n"+banner), flow).Verdict)
	unnamed := trace(t, read(t, shopAPI+"\nA log says:\n\n"+banner), flow)
	assert.Equal(t, sim.Connected, unnamed.Verdict)
	assert.Contains(t, unnamed.Summary, "may listen only on loopback")
}

func TestEthtoolShowsThatALinkHasNoCarrier(t *testing.T) {
	const out, dead = "a -> 8.8.8.8:53", "$ ethtool eth0\nSettings for eth0:\n\tSpeed: Unknown!\n\tLink detected: no\n"
	for text, want := range map[string]sim.Verdict{
		dead: sim.Unreachable,
		"$ ethtool eth0 | grep Link\n\tLink detected: no\n": sim.Unreachable,
		strings.ReplaceAll(dead, "eth0", "eth1"):            sim.Connected,
		dead + strings.Replace(dead, ": no", ": yes", 1):    sim.Connected,
		dead + "$ ip link set eth0 up\n":                    sim.Connected,
	} {
		for _, flow := range []string{out, toWeb} {
			assert.Equal(t, want, trace(t, read(t, card+text), flow).Verdict, text+flow)
		}
	}
	assert.Contains(t, trace(t, read(t, card+dead), toWeb).Summary, "eth0 has no carrier (a.txt:7)")
	assert.Contains(t, trace(t, read(t, dead), out).Summary, "eth0, which has no link (a.txt:4)")
}

func TestARuleThatIsNotThereIsADoubtWhereItWouldHelp(t *testing.T) {
	const web, bad = "INPUT -p tcp --dport 80 -j ACCEPT", "\niptables: Bad rule (does a matching rule exist in that chain?).\n"
	for text, doubted := range map[string]bool{
		web + bad:  true,
		web + "\n": false,
		web + bad + "$ iptables -A " + web + "\n":          false,
		web + " || iptables -A " + web + bad:               false,
		web + bad + "$ iptables-save\n" + filter("ACCEPT"): false,
		"INPUT -p tcp --dport 22 -j ACCEPT" + bad:          false,
		"INPUT -s 10.0.0.0/8 -j ACCEPT" + bad:              false,
		"INPUT -p tcp --dport 80 -j DROP" + bad:            false,
		"FORWARD -j ACCEPT" + bad:                          false,
	} {
		r := trace(t, read(t, card+"$ iptables -C "+text), toWeb)
		assert.Equal(t, doubted, strings.Contains(r.Summary, "lacks a rule"), text)
	}
}

func TestABannerAloneDoesNotShowThatAnotherPortConnects(t *testing.T) {
	n := read(t, " * Running on http://127.0.0.1:5000\n")
	assert.Equal(t, sim.Refused, trace(t, n, "192.0.2.9 -> 192.0.2.1:5000").Verdict)
	_, err := n.Trace(query(t, toWeb))
	assert.ErrorContains(t, err, "no dump of a host")
}

func TestThePortOfAServerThatIsDownIsNotCalledOpen(t *testing.T) {
	n := read(t, filter("DROP", "-p tcp -m multiport --dports 22,80 -j ACCEPT")+card+"$ systemctl is-active nginx\nfailed\n")
	assert.Contains(t, reach(t, n, sim.Scope{}).Summary, "open: tcp 22. Perhaps open, by chance or by a missing fact: tcp 80.")
}
