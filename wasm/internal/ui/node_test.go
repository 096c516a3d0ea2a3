package ui

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestTextAndAttributesStayText(t *testing.T) {
	const markup = `"><b>`
	n := El("p.a.b", Plain(markup), nil, Input(markup, nil).Flag("disabled", true).Flag("checked", false)).Attr("title", markup)
	html := n.HTML()
	assert.NotContains(t, html, "<b>")
	assert.Contains(t, html, `<p class="a b" title="&#34;&gt;&lt;b&gt;">&#34;&gt;&lt;b&gt;<input`)
	assert.Contains(t, html, ` disabled value="&#34;&gt;&lt;b&gt;"></p>`)
}

func TestALinkStaysOnThePage(t *testing.T) {
	assert.Equal(t, `<a href="#javascript:x"></a>`, Link("a", "javascript:x").HTML())
}

func TestCount(t *testing.T) {
	assert.Equal(t, []string{"0 rules", "1 rule", "999 rules", "1,234,567 rules"},
		[]string{Count(0, "rule"), Count(1, "rule"), Count(999, "rule"), Count(1234567, "rule")})
}

func TestARegionLooksTheSameUntilWhatIsInItChanges(t *testing.T) {
	looks := func(first, second string) (sums []uint64) {
		tree := El("div", El("section", Button("", first, func() {})), El("section", Text("p", second), nil))
		for _, r := range newDrawing(tree).regions {
			sums = append(sums, r.looks.Sum64())
		}
		return sums
	}
	before, after := looks("a", "b"), looks("a", "c")
	assert.Equal(t, []bool{false, true, false}, []bool{before[0] == after[0], before[1] == after[1], before[2] == after[2]})
}
