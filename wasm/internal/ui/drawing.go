package ui

import (
	"hash/maphash"

	"github.com/maxence-charriere/go-app/v9/pkg/app"
)

// A drawing is one tree of the view, cut into regions. Each region becomes a go-app component, which is left alone
// as long as it looks the same: that makes a key or a scroll cost a fraction of the whole page.
type drawing struct {
	regions []*region // the whole tree first
	hooked  []*Node   // those with a value or an After, in the document's order
}

type region struct {
	top      *Node
	looks    maphash.Hash // of all that reaches the document
	handlers []func(Event)
}

var (
	regionTags = map[string]bool{"section": true, "header": true, "form": true, "dialog": true, "datalist": true}
	looksSeed  = maphash.MakeSeed()
)

func newDrawing(tree *Node) *drawing {
	d := &drawing{}
	d.addRegion(tree)
	return d
}

func (d *drawing) addRegion(top *Node) *region {
	r := &region{top: top}
	r.looks.SetSeed(looksSeed)
	top.region = len(d.regions)
	d.regions = append(d.regions, r)
	d.survey(r, top)
	return r
}

func (r *region) note(texts ...string) {
	for _, text := range texts {
		_, _ = r.looks.WriteString(text) // a hash takes every write
		_ = r.looks.WriteByte(0)
	}
}

func (d *drawing) survey(r *region, n *Node) {
	r.note(n.tag, n.text, n.classes)
	for _, a := range n.attrs {
		r.note(a.name, a.value)
	}
	n.firstHandler = len(r.handlers)
	for _, h := range n.handlers {
		r.handlers = append(r.handlers, h.handle)
		r.note(h.event)
	}
	if n.hooked() {
		d.hooked = append(d.hooked, n)
		r.note("hooked")
	}
	for _, child := range n.children {
		switch r.note("<"); {
		case child == nil:
		case regionTags[child.tag]:
			inner := d.addRegion(child)
			maphash.WriteComparable(&r.looks, [2]uint64{uint64(child.region), inner.looks.Sum64()})
		default:
			d.survey(r, child)
		}
		r.note(">")
	}
}

func (n *Node) hooked() bool { return n.value != nil || n.after != nil }

// A part is the component that draws a region. go-app renders it again when an exported field changes.
type part struct {
	app.Compo
	Region int
	Looks  uint64
	root   *root
}

func (p *part) Render() app.UI { return p.convert(p.root.drawn.regions[p.Region].top, false) }

func (p *part) convert(n *Node, inSVG bool) app.UI {
	if n.tag == "" {
		return app.Text(n.text)
	}
	el := app.Elem(n.tag)
	if inSVG = inSVG || n.tag == "svg"; inSVG {
		el.XMLNS("http://www.w3.org/2000/svg")
	}
	if n.classes != "" {
		el.Attr(classAttribute(inSVG), n.classes)
	}
	for _, a := range n.attrs {
		el.Attr(a.name, a.value)
	}
	for i, h := range n.handlers {
		el.On(h.event, p.root.listener(p.Region, n.firstHandler+i), p.Region, n.firstHandler+i)
	}
	if n.hooked() {
		el.Attr("data-hook", "1")
	}
	children := make([]app.UI, len(n.children))
	for i, child := range n.children {
		switch {
		case child == nil:
			children[i] = app.Text("")
		case regionTags[child.tag]:
			children[i] = &part{Region: child.region, Looks: p.root.drawn.regions[child.region].looks.Sum64(), root: p.root}
		default:
			children[i] = p.convert(child, inSVG)
		}
	}
	return el.Body(children...)
}

// listener looks its handler up in the latest drawing, because go-app keeps a listener for as long as its scope is the same.
func (r *root) listener(region, i int) app.EventHandler {
	return func(_ app.Context, e app.Event) {
		if regions := r.drawn.regions; region < len(regions) && i < len(regions[region].handlers) {
			regions[region].handlers[i](Event{e.Value})
		}
	}
}
