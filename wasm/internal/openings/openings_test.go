package openings

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/wasm/internal/engine"
	"github.com/whydrop/whydrop/wasm/internal/screen"
	"github.com/whydrop/whydrop/wasm/internal/session"
	"github.com/whydrop/whydrop/wasm/internal/work"
)

// firewall returns the view of a host that drops what its rules do not accept.
func firewall(rules ...string) *View {
	paste := "*filter\n:INPUT DROP [0:0]\n-A INPUT " + strings.Join(rules, " -j ACCEPT\n-A INPUT ") + " -j ACCEPT\nCOMMIT\n"
	s := screen.New(session.New(engine.Local()))
	s.Open(work.FromInput(sim.Input{Files: []sim.File{{Name: "web.txt", Text: paste}}}))
	s.SetView(work.ViewOpen)
	v := New(s)
	v.Reach()
	return v
}

func firstExample(g grid, place int) sim.Flow {
	return g.rows[place].example(g.rows[place].cells[0][0])
}

func TestAChosenPartListsThePortsThatItsRowOnlyCounts(t *testing.T) {
	v := firewall("-p tcp -m multiport --dports 25,80,110,143,443,465,587,993,995,4190")
	v.choose(firstExample(v.reach.grids[0], 0))
	assert.Contains(t, v.Reach().HTML(), "TCP 25, 80, 110, 143, 443, 465, 587, 993, 995, 4190 from")
}

func TestAChangeSaysHowAFlowFailsOtherwise(t *testing.T) {
	v := firewall("-p tcp --dport 22")
	v.screen.Edit(v.screen.Work().WithEdits(sim.Edit{Command: "iptables -A INPUT -p tcp --dport 80 -j REJECT --reject-with tcp-reset"}))
	assert.Contains(t, v.Diff().HTML(), "was timeout, now refused")
}

func TestWhatIsOpenSaysThatItIsAfterAChange(t *testing.T) {
	v := firewall("-p tcp --dport 22")
	assert.NotContains(t, v.Reach().HTML(), "not as pasted")
	v.screen.Edit(v.screen.Work().WithEdits(sim.Edit{Command: "iptables -F"}))
	assert.Contains(t, v.Reach().HTML(), "after your 1 change, and not as pasted")
}

func TestSurprisesAndQuestionsThatAreNotDrawnAreCounted(t *testing.T) {
	v := firewall("-p tcp --dport 22")
	v.reach.Reach.Surprises, v.reach.Reach.Questions = make([]sim.Surprise, firstSurprises+5), make([]sim.Question, firstQuestions+7)
	assert.Regexp(t, `>5 more<.*>7 more<`, v.Reach().HTML())
}

func TestAMatrixCellThatDependsSaysSoInWords(t *testing.T) {
	cell := sim.Cell{Verdict: sim.Depends, Open: "all", Example: "tcp web -> db:80"}
	matrix := firewall("-p tcp --dport 22").matrix(&sim.Matrix{Names: []string{"web", "db"}, Cells: [][]sim.Cell{{{}, cell}, {{}, {}}}})
	assert.Contains(t, matrix.HTML(), `aria-label="web to db: perhaps open on all ports"`)
}

func TestTheChosenPartIsDrawnHoweverFarDownUntilItIsChosenAgain(t *testing.T) {
	var rules []string
	for port := range 2 * firstRows {
		rules = append(rules, fmt.Sprint("-p tcp --dport ", 1000+port))
	}
	v := firewall(rules...)
	flow := firstExample(v.reach.grids[0], 30)
	v.choose(flow)
	assert.Regexp(t, `"tcp 1030".*chosen-part.*>19 more<`, v.Reach().HTML())
	v.choose(flow)
	assert.NotContains(t, v.Reach().HTML(), "chosen-part")
}
