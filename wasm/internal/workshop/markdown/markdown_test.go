package markdown

import (
	"regexp"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
)

func drawn(text string) string {
	return strings.TrimSuffix(strings.TrimPrefix(View(text).HTML(), `<div class="prose">`), "</div>")
}

func TestTheSubsetBecomesElements(t *testing.T) {
	for text, want := range map[string]string{
		" \n":                          "",
		"one\r\ntwo\r\n\r\nthree":      "<p>one\ntwo</p><p>three</p>",
		"**a `b`** and *c*":            `<p><strong>a <code class="whole">b</code></strong> and <em>c</em></p>`,
		"`*filter` `*nat`":             `<p><code class="whole">*filter</code> <code class="whole">*nat</code></p>`,
		"2*3*4, *filter and *nat":      "<p>2*3*4, *filter and *nat</p>",
		"## Aim\ntext":                 "<p><strong>Aim</strong></p><p>text</p>",
		"so:\n- a\n  b\n- c\n1. d":     "<p>so:</p><ul><li>a\n  b</li><li>c</li></ul><ol><li>d</li></ol>",
		"```sh\n# a\n\n- *b*\n```\nc":  "<pre><code># a\n\n- *b*</code></pre><p>c</p>",
		"```\nleft open":               "<pre><code>left open</code></pre>",
		"    ip route\n     get\nthen": "<pre><code>ip route\n get</code></pre><p>then</p>",
		"[0:0] [a](https://a.test/?b)": `<p>[0:0] <a href="https://a.test/?b" title="https://a.test/?b" target="_blank" rel="noopener noreferrer">a</a></p>`,
	} {
		assert.Equal(t, want, drawn(text), text)
	}
}

func TestAllElseStaysText(t *testing.T) {
	for text, want := range map[string]string{
		"<b onclick=x>bold</b>":    "<p>&lt;b onclick=x&gt;bold&lt;/b&gt;</p>",
		"[a](javascript:alert(1))": "<p>[a](javascript:alert(1))</p>",
		"[a](data:text/html,b)":    "<p>[a](data:text/html,b)</p>",
		"[a](//b.test) [c](#/)":    "<p>[a](//b.test) [c](#/)</p>",
		"a `b and **c":             "<p>a `b and **c</p>",
	} {
		assert.Equal(t, want, drawn(text), text)
	}
}

func FuzzOnlyKnownTagsAreDrawn(f *testing.F) {
	f.Add("# a\n- **b** [c](http://d) <e>\n```\nf")
	known := regexp.MustCompile(`</?(div|p|ul|ol|li|pre|code|strong|em|a)( class="\w+")?>|<a href="https?://[^"<]*" title="[^"<]*" target="_blank" rel="noopener noreferrer">`)
	f.Fuzz(func(t *testing.T, text string) {
		assert.NotContains(t, known.ReplaceAllString(View(text).HTML(), ""), "<")
	})
}
