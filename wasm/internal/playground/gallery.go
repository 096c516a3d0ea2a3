package playground

import (
	"strings"
	"sync"

	"github.com/whydrop/whydrop/scenarios"
	"github.com/whydrop/whydrop/wasm/internal/browser"
	"github.com/whydrop/whydrop/wasm/internal/screen"
	"github.com/whydrop/whydrop/wasm/internal/ui"
)

// A card is a broken network of the gallery.
type card struct{ name, title, symptom string }

// cards lists the gallery without the repaired networks, which their broken twins lead to.
var cards = sync.OnceValue(func() (all []card) {
	for _, entry := range scenarios.Gallery() {
		if entry.Healthy {
			continue
		}
		if b, err := scenarios.Find(entry.Name); err == nil {
			symptom, _, _ := strings.Cut(strings.TrimSpace(b.Story), "\n\n")
			all = append(all, card{entry.Name, entry.Title, symptom})
		}
	}
	return all
})

func (p *Playground) gallery() *ui.Node {
	view := func(c card) *ui.Node {
		return ui.El("li", ui.Link("a.card", routeExample+c.name, ui.Text("h2", c.title), screen.Prose("p", c.symptom), ui.Text("span.tag", c.name)))
	}
	return ui.El("div.sheet.wide",
		ui.Text("h1", "Find your symptom"),
		ui.Text("p.lead", "Each of these networks was built and recorded on a real kernel. Open one to see the cause worked out from its dumps, then try the fix."),
		ui.El("ul.cards", ui.Each(cards(), view)...).ID("gallery"),
		ui.El("p.tags", browser.FilePicker("import", "Open a bundle of your own", p.takeFiles), ui.Link("a", routeFirst, ui.Plain("The example from the first page"))))
}
