package e2e

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp/kb"
	"github.com/stretchr/testify/assert"

	"github.com/whydrop/whydrop/site/internal/browsertest"
)

const ufwAndDocker = `root@vps:~# ufw status verbose
Status: active
Logging: on (low)
Default: deny (incoming), allow (outgoing), deny (routed)
New profiles: skip

To                         Action      From
--                         ------      ----
22/tcp                     ALLOW IN    Anywhere
443/tcp                    ALLOW IN    Anywhere
9100/tcp                   ALLOW IN    198.51.100.0/24

root@vps:~# docker ps
CONTAINER ID   IMAGE         COMMAND                  CREATED       STATUS       PORTS                    NAMES
3f1c2a9b7d10   postgres:16   "docker-entrypoint.s…"   2 hours ago   Up 2 hours   0.0.0.0:5432->5432/tcp   db
`

const shopPolicies = `apiVersion: v1
kind: Pod
metadata: {name: web, namespace: shop, labels: {app: web}}
---
apiVersion: v1
kind: Pod
metadata: {name: api, namespace: shop, labels: {app: api}}
---
apiVersion: v1
kind: Pod
metadata: {name: db, namespace: shop, labels: {app: db}}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata: {name: db, namespace: shop}
spec:
  podSelector: {matchLabels: {app: db}}
  ingress:
    - from: [{podSelector: {matchLabels: {app: api}}}]
      ports: [{port: 5432}]
`

func TestAPasteShowsWhatIsOpenAndAnEditWhatItCloses(t *testing.T) {
	tab := browsertest.Open(t, "")
	tab.Paste(ufwAndDocker)
	tab.WaitText(`[data-surprise="bypass"]`, "5432")
	tab.Click(`[data-ports="tcp 5432"] .part`)
	tab.WaitText(".chosen-part .quote", "0.0.0.0:5432->5432/tcp")
	tab.WaitText(".chosen-part .example", "Connected")
	tab.CheckAccessible("what is open")

	showView(tab, "change")
	tab.Fill("#command", "ufw delete allow 22/tcp")
	tab.Click("#run")
	tab.WaitText(".lockout", "SSH")
	tab.WaitText(`#diff [data-ports="tcp 22"]`, "closes")
	assert.Equal(t, []string{"tcp 22"}, tab.Attrs("#diff [data-ports]", "data-ports")[:1])
	tab.Click(`#diff [data-ports="tcp 22"] .part`)
	tab.WaitText(".chosen-part .quote", "22/tcp")
	tab.CheckAccessible("what a change does")

	tab.Click("#whole-trace")
	tab.WaitText("#verdict", "Timeout")
}

func TestManifestsShowWhoMayTalkToWhom(t *testing.T) {
	tab := browsertest.Open(t, "")
	tab.Paste(shopPolicies)
	tab.WaitText(".matrix", "tcp 5432")
	tab.Click(`.matrix .part.drop[title^="pod/shop/web to pod/shop/db"]`)
	tab.WaitText(".chosen-part .example", "Timeout")
	tab.CheckAccessible("the matrix")
}

// largeShop has more pods than fit a screen, with names as long as charts give them.
func largeShop() string {
	paste := shopPolicies
	for i := range 20 {
		paste += fmt.Sprintf("---\napiVersion: v1\nkind: Pod\nmetadata: {name: kube-prometheus-stack-operator, namespace: team%d}\n", i)
	}
	return paste
}

func TestAChosenPartIsInSightWithItsTraceInALinkToo(t *testing.T) {
	const chosen = `.part[aria-pressed="true"], tr:has([aria-pressed="true"]) > th, .chosen-part > p, #whole-trace`
	tab := browsertest.Open(t, "")
	tab.Resize(390, 844)
	tab.Paste(largeShop())
	tab.Wait(".matrix")
	assert.Empty(t, clipped(tab, ".workload"))
	tab.Click(`.part[title^="pod/team12/"][title*="to pod/team15/"]`)
	tab.Wait("#whole-trace")
	tab.Settle()
	assert.Empty(t, hidden(tab, chosen))

	tab.Click("#open-share")
	tab.WaitGone("dialog .spinner")
	tab.Load(fragmentOf(tab.Text("#link")))
	tab.Wait("#whole-trace")
	tab.Settle()
	assert.Empty(t, hidden(tab, chosen))
}

func TestArrowKeysScrollAWideTableAndStepAlongItsTrace(t *testing.T) {
	const focus = `(selector) => { document.querySelector(selector).focus(); return true }`
	tab := browsertest.Open(t, "")
	tab.Paste(largeShop())
	tab.Wait(".matrix")
	browsertest.Eval[bool](tab, focus, ".sideways")
	tab.Press(kb.ArrowRight)
	tab.Until(`() => document.querySelector(".sideways").scrollLeft > 0`)

	tab.Press(kb.Tab)
	tab.Press(kb.Enter)
	tab.Wait("#whole-trace")
	tab.Settle()
	step := tab.Text(".step.selected .what")
	browsertest.Eval[bool](tab, focus, "#steps")
	tab.Press(kb.ArrowRight)
	assert.NotEqual(t, step, tab.Text(".step.selected .what"))
}
