// Package ui is the thin layer between views and go-app. A view is a function that returns a tree of Nodes.
// In a browser the tree becomes go-app elements, and natively it becomes HTML, for the first screen and for tests.
//
// Going through Nodes avoids go-app's traps in one place: text is only ever text, attributes are escaped in HTML,
// a field's value keeps its spaces, a handler always sees the values of the latest drawing, and a child
// that is nil keeps its place, so that its neighbours keep their focus and scroll position.
package ui

import (
	"html"
	"strconv"
	"strings"

	"github.com/maxence-charriere/go-app/v9/pkg/app"
)

// A Node is an element or a text. A nil Node draws nothing.
type Node struct {
	tag      string // empty for a text
	text     string
	classes  string
	attrs    []attribute
	children []*Node
	handlers []handler
	value    *string
	after    func(app.Value)

	// Its place in a drawing, where a Node may stand only once.
	region, firstHandler int
}

type attribute struct {
	name, value string
	flag        bool
}

type handler struct {
	event  string
	handle func(Event)
}

// El returns an element. Its spec is a tag and classes, as in "p.note.small".
func El(spec string, children ...*Node) *Node {
	tag, classes, _ := strings.Cut(spec, ".")
	return &Node{tag: tag, classes: strings.ReplaceAll(classes, ".", " "), children: children}
}

// Plain returns a text.
func Plain(text string) *Node { return &Node{text: text} }

// Text returns an element that holds a text.
func Text(spec, text string) *Node { return El(spec, Plain(text)) }

// Optional is Text, or nil if the text is empty.
func Optional(spec, text string) *Node { return If(text != "", Text(spec, text)) }

// If returns the node if the condition holds, and otherwise nil.
func If(condition bool, n *Node) *Node {
	if condition {
		return n
	}
	return nil
}

// Each returns a node for each item.
func Each[T any](items []T, view func(T) *Node) []*Node {
	nodes := make([]*Node, len(items))
	for i, item := range items {
		nodes[i] = view(item)
	}
	return nodes
}

// Add appends children.
func (n *Node) Add(children ...*Node) *Node {
	n.children = append(n.children, children...)
	return n
}

// Class adds a class, unless it is empty.
func (n *Node) Class(class string) *Node {
	n.classes = strings.TrimSpace(n.classes + " " + class)
	return n
}

// ClassIf adds a class if the condition holds.
func (n *Node) ClassIf(condition bool, class string) *Node {
	if condition {
		n.Class(class)
	}
	return n
}

// Attr sets an attribute, unless the value is empty.
func (n *Node) Attr(name, value string) *Node {
	if value != "" {
		n.attrs = append(n.attrs, attribute{name: name, value: value})
	}
	return n
}

// Int sets an attribute to a number.
func (n *Node) Int(name string, value int) *Node { return n.Attr(name, strconv.Itoa(value)) }

// Aria sets an ARIA state, such as "pressed", to true or false.
func (n *Node) Aria(state string, on bool) *Node {
	return n.Attr("aria-"+state, strconv.FormatBool(on))
}

// Flag sets or clears a boolean attribute, such as disabled or checked.
func (n *Node) Flag(name string, on bool) *Node {
	n.attrs = append(n.attrs, attribute{name, strconv.FormatBool(on), true})
	return n
}

// ID sets the id.
func (n *Node) ID(id string) *Node { return n.Attr("id", id) }

// Label gives an element a name for those who cannot see it.
func (n *Node) Label(name string) *Node { return n.Attr("aria-label", name) }

// Value sets what a field holds.
func (n *Node) Value(value string) *Node {
	n.value = &value
	return n
}

// On handles an event. The page is drawn again afterwards.
func (n *Node) On(event string, handle func(Event)) *Node {
	n.handlers = append(n.handlers, handler{event, handle})
	return n
}

// OnClick handles a click.
func (n *Node) OnClick(handle func()) *Node { return n.On("click", func(Event) { handle() }) }

// OnInput hands over a field's value whenever it changes.
func (n *Node) OnInput(handle func(value string)) *Node {
	return n.On("input", func(e Event) { handle(e.Target().Get("value").String()) })
}

// OnSubmit handles a form, which goes nowhere.
func (n *Node) OnSubmit(handle func()) *Node {
	return n.On("submit", func(e Event) {
		e.Prevent()
		handle()
	})
}

// After has a function called with the element each time that it has been drawn, to measure, scroll or focus it.
func (n *Node) After(f func(element app.Value)) *Node {
	n.after = f
	return n
}

// classAttribute names the attribute that holds the classes. go-app sets className, which SVG elements do not allow,
// so the stylesheets select those by [data-is~=CLASS].
func classAttribute(inSVG bool) string {
	if inSVG {
		return "data-is"
	}
	return "class"
}

// HTML returns the tree as HTML.
func (n *Node) HTML() string {
	var b strings.Builder
	n.writeHTML(&b, false)
	return b.String()
}

func (n *Node) writeHTML(b *strings.Builder, inSVG bool) {
	if n == nil {
		return
	}
	if n.tag == "" {
		b.WriteString(html.EscapeString(n.text))
		return
	}
	inSVG = inSVG || n.tag == "svg"
	write := func(name, value string) { b.WriteString(" " + name + `="` + html.EscapeString(value) + `"`) }
	b.WriteString("<" + n.tag)
	if n.classes != "" {
		write(classAttribute(inSVG), n.classes)
	}
	for _, a := range n.attrs {
		if !a.flag {
			write(a.name, a.value)
		} else if a.value == "true" {
			b.WriteString(" " + a.name)
		}
	}
	if n.value != nil && n.tag == "input" {
		write("value", *n.value)
	}
	b.WriteString(">")
	if n.tag == "input" {
		return
	}
	for _, child := range n.children {
		child.writeHTML(b, inSVG)
	}
	b.WriteString("</" + n.tag + ">")
}
