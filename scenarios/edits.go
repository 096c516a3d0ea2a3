package scenarios

import (
	"errors"
	"fmt"
	"strings"

	"github.com/whydrop/whydrop/sim"
)

// Commands reads the section as the fix section is read: each command is "HOST$ COMMAND", or "$ COMMAND" with no host,
// and its further lines start with "> ". An error is a *sim.Error with the line at fault.
func (s Section) Commands() ([]sim.Edit, error) {
	var edits []sim.Edit
	var lines [][]string
	number := s.Line
	for line := range strings.Lines(s.Text) {
		number++
		line = strings.TrimLeft(strings.TrimSuffix(line, "\n"), " \t")
		if strings.TrimSpace(line) == "" || line[0] == '#' {
			continue
		}
		if more, continues := strings.CutPrefix(line, ">"); continues && len(lines) > 0 {
			lines[len(lines)-1] = append(lines[len(lines)-1], strings.TrimPrefix(more, " "))
			continue
		}
		host, command, found := cutPrompt(line)
		if !found {
			return nil, errorAt(number, `a command is "HOST$ COMMAND" or "$ COMMAND", and its further lines start with "> "`)
		}
		edits, lines = append(edits, sim.Edit{Host: host}), append(lines, []string{command})
	}
	for i := range edits {
		edits[i].Command = strings.Join(lines[i], "\n")
	}
	return edits, nil
}

func cutPrompt(line string) (host, command string, found bool) {
	prompt, command, found := strings.Cut(line, "$")
	names, err := words(prompt)
	if !found || err != nil || len(names) > 1 {
		return "", "", false
	}
	return strings.Join(names, ""), strings.TrimPrefix(command, " "), true
}

func formatCommands(edits []sim.Edit) string {
	var out strings.Builder
	for _, e := range edits {
		if e.Host != "" {
			// The first dollar sign ends the prompt, so one in the name is written as an escape.
			out.WriteString(strings.ReplaceAll(quote(e.Host), "$", `\x24`))
		}
		fmt.Fprintf(&out, "$ %s\n", strings.ReplaceAll(e.Command, "\n", "\n> "))
	}
	return out.String()
}

func (b *Bundle) readCorrections(s Section) error {
	for number, line := range s.statements() {
		if err := b.readCorrection(line); err != nil {
			return errorAt(number, "%v", err)
		}
	}
	return nil
}

func (b *Bundle) readCorrection(line string) error {
	usage := errors.New(`a correction is "attribute FILE:LINE HOST", "switch FILE:LINE on|off" or "replace FILE:LINE TEXT"`)
	w, err := words(line)
	if err != nil {
		return err
	}
	if len(w) != 3 {
		return usage
	}
	place, err := parsePlace(w[1])
	if err != nil {
		return err
	}
	switch {
	case w[0] == "attribute":
		b.Attributions = append(b.Attributions, sim.Attribution{Place: place, Host: w[2]})
	case w[0] == "switch" && (w[2] == "on" || w[2] == "off"):
		b.Switches = append(b.Switches, sim.Switch{Place: place, On: w[2] == "on"})
	case w[0] == "replace":
		b.LineEdits = append(b.LineEdits, sim.LineEdit{Place: place, Text: w[2]})
	default:
		return usage
	}
	return nil
}

func (b *Bundle) formatCorrections() string {
	var out strings.Builder
	for _, a := range b.Attributions {
		fmt.Fprintln(&out, "attribute", formatPlace(a.Place), quote(a.Host))
	}
	for _, s := range b.Switches {
		state := "off"
		if s.On {
			state = "on"
		}
		fmt.Fprintln(&out, "switch", formatPlace(s.Place), state)
	}
	for _, e := range b.LineEdits {
		fmt.Fprintln(&out, "replace", formatPlace(e.Place), quote(e.Text))
	}
	return out.String()
}
