// Package markdown draws a trainer's text. It knows a small subset, builds it as elements, and leaves all else as text:
// paragraphs, headings, lists, blocks of code, `code`, **strong**, *emphasis* and [links](https://example.org).
//
// A full parser would add to every first visit, and most of what it accepts (HTML, images) must not be shown.
package markdown

import (
	"strings"

	"github.com/whydrop/whydrop/wasm/internal/ui"
)

const (
	fence  = "```"
	indent = "    "
)

// View draws a text, or nothing if it is blank.
func View(text string) *ui.Node {
	if strings.TrimSpace(text) == "" {
		return nil
	}
	n := ui.El("div.prose")
	for lines := strings.Split(strings.ReplaceAll(text, "\r\n", "\n"), "\n"); len(lines) > 0; {
		block, used := firstBlock(lines)
		if lines = lines[used:]; block != nil {
			n.Add(block)
		}
	}
	return n
}

// firstBlock draws the block that the lines start with, and counts its lines.
func firstBlock(lines []string) (block *ui.Node, used int) {
	switch first := lines[0]; {
	case isBlank(first):
		return nil, 1
	case isFence(first):
		end := until(lines, isFence)
		return code(lines[1:end], ""), min(end+1, len(lines))
	case strings.HasPrefix(first, indent):
		end := until(lines, func(line string) bool { return !strings.HasPrefix(line, indent) })
		return code(lines[:end], indent), end
	case heading(first) != "":
		// The page has its own outline, which a trainer's headings do not join.
		return ui.El("p", inline("strong", heading(first))), 1
	case isItem(first):
		return list(lines)
	default:
		end := until(lines, startsBlock)
		return inline("p", strings.Join(lines[:end], "\n")), end
	}
}

// until returns the index of the first line after the first for which ends holds, or the number of lines.
func until(lines []string, ends func(string) bool) int {
	end := 1
	for end < len(lines) && !ends(lines[end]) {
		end++
	}
	return end
}

func isBlank(line string) bool { return strings.TrimSpace(line) == "" }
func isFence(line string) bool { return strings.HasPrefix(strings.TrimSpace(line), fence) }

func isItem(line string) bool {
	tag, _ := item(line)
	return tag != ""
}

func startsBlock(line string) bool {
	return isBlank(line) || isFence(line) || isItem(line) || heading(line) != ""
}

func heading(line string) string {
	if title := strings.TrimLeft(line, "#"); title != line && strings.HasPrefix(title, " ") {
		return strings.TrimSpace(title)
	}
	return ""
}

// item returns the tag of the list that a line is an item of, and its text.
func item(line string) (tag, text string) {
	marker, text, _ := strings.Cut(line, " ")
	switch number, dotted := strings.CutSuffix(marker, "."); {
	case marker == "-" || marker == "*":
		return "ul", text
	case dotted && number != "" && len(number) <= 2 && strings.Trim(number, "0123456789") == "":
		return "ol", text
	default:
		return "", ""
	}
}

func list(lines []string) (n *ui.Node, used int) {
	tag, _ := item(lines[0])
	n = ui.El(tag)
	for used < len(lines) {
		kind, text := item(lines[used])
		if kind != tag {
			break
		}
		end := used + until(lines[used:], startsBlock)
		n.Add(inline("li", strings.Join(append([]string{text}, lines[used+1:end]...), "\n")))
		used = end
	}
	return n, used
}

func code(lines []string, margin string) *ui.Node {
	shown := make([]string, len(lines))
	for i, line := range lines {
		shown[i] = strings.TrimPrefix(line, margin)
	}
	return ui.El("pre", ui.Text("code", strings.Join(shown, "\n")))
}
