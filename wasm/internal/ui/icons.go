package ui

// An Icon is a small drawing, as the path of its strokes on a grid of 16. Fonts differ too much to leave symbols to them.
type Icon string

// The icons.
const (
	IconCross   Icon = "M4 4l8 8M12 4l-8 8"
	IconTick    Icon = "M3 8.5l3.5 3.5L13 4.5"
	IconQuery   Icon = "M5.2 5.8a2.8 2.8 0 1 1 4.2 2.4C8.6 8.7 8 9.1 8 10M8 13v.01"
	IconRewrite Icon = "M3 5.5h9.5L10 3M13 10.5H3.5L6 13"
	IconNear    Icon = "M2.5 9.5C4 5 6 5.5 8 8s4 3 5.5-1.5"
	IconDot     Icon = "M8 6.7a1.3 1.3 0 1 0 .01 0"
	IconAlert   Icon = "M8 3v6.5M8 13v.01"
	IconPen     Icon = "M3 13l.7-3.2L10.5 3 13 5.5l-6.8 6.8z"
	IconArrow   Icon = "M2.5 8h11M9.5 4l4 4-4 4"
	IconBack    Icon = "M13.5 8h-11M6.5 4l-4 4 4 4"
	IconLock    Icon = "M3.5 7.5h9v6h-9zM5.5 7.5v-2a2.5 2.5 0 0 1 5 0v2"
	IconMenu    Icon = "M2.5 4h11M2.5 8h11M2.5 12h11"
)

// View draws the icon in the colour of the text around it. It is decoration: words beside it say the same.
func (i Icon) View() *Node {
	return El("svg.icon", El("path").Attr("d", string(i))).Attr("viewBox", "0 0 16 16").Aria("hidden", true)
}
