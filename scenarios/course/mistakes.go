package course

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
)

// mistakes collects all that is wrong with a text, so that its writer hears of it at once.
type mistakes []*sim.Error

func mistake(line int, format string, args ...any) *sim.Error {
	return &sim.Error{Place: sim.Place{Line: line}, Message: fmt.Sprintf(format, args...)}
}

func (m *mistakes) add(line int, format string, args ...any) {
	*m = append(*m, mistake(line, format, args...))
}

// addError notes an error, if there is one, at its own line of the text or else at the line given.
func (m *mistakes) addError(line int, err error) {
	if e, ok := errors.AsType[*sim.Error](err); ok && e.File == "" && e.Line > 0 {
		m.add(e.Line, "%s", e.Message)
	} else if err != nil {
		m.add(line, "%v", err)
	}
}

// adopt takes over the mistakes of a part of the text that has some lines before it.
func (m *mistakes) adopt(part mistakes, before int) {
	for _, e := range part {
		m.add(before+e.Line, "%s", e.Message)
	}
}

func (m mistakes) sorted() mistakes {
	slices.SortStableFunc(m, func(a, b *sim.Error) int { return a.Line - b.Line })
	return m
}

func (m mistakes) first() error {
	if len(m) == 0 {
		return nil
	}
	return m.sorted()[0]
}

const nameLetters = "abcdefghijklmnopqrstuvwxyz0123456789-"

// checkName keeps names fit for a URL and a file name.
func (m *mistakes) checkName(line int, name string) {
	if name == "" || len(name) > 80 || strings.Trim(name, nameLetters) != "" {
		m.add(line, "%.40q is no name: use up to 80 lower-case letters, digits and hyphens", name)
	}
}

// slug makes a name of a title.
func slug(title, otherwise string) string {
	words := strings.FieldsFunc(strings.ToLower(title), func(r rune) bool { return r == '-' || !strings.ContainsRune(nameLetters, r) })
	if len(words) == 0 {
		return otherwise
	}
	name := strings.Join(words, "-")
	return name[:min(len(name), 60)]
}

// lineAfter returns the number of the first line past some that passes a test. If none does, it returns the last line skipped, or 1.
func lineAfter(text string, skip int, test func(trimmed string) bool) int {
	number := 0
	for line := range strings.Lines(text) {
		if number++; number > skip && test(strings.TrimSpace(line)) {
			return number
		}
	}
	return max(skip, 1)
}
