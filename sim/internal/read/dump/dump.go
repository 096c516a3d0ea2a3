// Package dump is what the readers share. Each package below it reads the formats of one tool.
//
// Package paste removes what any text may suffer (prompts, quoting, colour, odd spaces, wrapping, glued prose).
// A reader deals with what only the format can tell: collapsed columns, a missing header, an ellipsis.
package dump

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/whydrop/whydrop/sim/internal/model"
)

// A Line is a cleaned line of the paste. It keeps its indentation, less any that the whole block has.
type Line struct {
	Text   string
	Number int32 // from 1, in the text as it was given
	End    int32 // the number of its last piece if a terminal had wrapped it, else 0
}

// A Block is the lines that one dump may take up.
type Block struct {
	Source *model.Source
	// Command is the words of the command that printed the lines, without sudo and the like, or nil if the paste does not show it.
	Command   []string
	CommandAt model.Span
	// After is the words of the command that the lines follow, whatever it prints. Unlike Command, they never enter an export.
	After []string
	// Outdated says that a later command may have changed what the lines show: one that is not followed, or by its format's OutdatedBy.
	Outdated bool
	// Filtered says that the output went through grep, head or the like, so lines may be missing anywhere.
	Filtered bool
	// Sought holds those texts that grep looked for which the format Seeks, if that was the only filter.
	Sought []string
	// Name is the path of the file that the lines are from: the one that `cat` or a heading names, else the pasted file's own.
	Name  string
	Lines []Line
}

// At returns the place of one of the block's lines.
func (b *Block) At(l Line) model.Span {
	return model.Span{Source: b.Source, Line: l.Number, End: l.End}
}

// Changed is model.Span's, for the whole block.
func (b *Block) Changed() bool {
	return len(b.Lines) > 0 && model.Span{Source: b.Source, Line: b.Lines[0].Number, End: b.Lines[len(b.Lines)-1].Number}.Changed()
}

// A Format is one kind of output.
type Format struct {
	// Name is what the receipt calls it: "iptables-save", "ip route".
	Name string
	// Prints reports whether a command prints this format. Such a command with no output is read too: it shows that there is nothing.
	Prints func(command []string) bool
	// Seeks, if set, reports whether the reader can tell what a grep for a text has left out. Such a text may enter an export.
	Seeks func(text string) bool
	// OutdatedBy, if set, reports whether a command that is followed may undo what the format shows.
	OutdatedBy func(command []string) bool
	// Excerpt says that its lines stand among other output, which is not read.
	Excerpt bool
	// Claims, if set, reports whether a file's name says that it is of this format, whatever else could read it.
	Claims func(name string) bool
	// Extent returns how many of the block's leading lines are a dump of this format, or 0. It is asked at every line of prose,
	// with the rest of the text, so it must say no at once and never look far past the dump's end.
	// Without a Command that Prints this format, it takes only what cannot be prose or another format.
	Extent func(b *Block) int
	// Read adds a block of just that extent to the target, and sets the host's Shown bits for what was whole.
	// The host may hold an earlier dump of the same things: the later one wins, and nothing is counted twice.
	Read func(b *Block, into *Target)
	// Grader, if set, returns the grader of the first line after a command, which may be none. Lines are joined and cut by it.
	Grader func(command []string) Grader
	// IsKeyword, if set, reports whether a word is the tool's own, though it stands where any name would read as well.
	IsKeyword func(word string) bool
	// IsBulk, if set, knows at a glance the lines that large dumps are made of. None of them ends a dump.
	IsBulk func(line string) bool
	// Opens, if set, reports whether a text starts a line of the format, and so cannot be the rest of a wrapped one.
	Opens func(text string) bool
	// Closes, if set, reports whether a line ends a table.
	Closes func(line string) bool
	// Parts say where it has comments and the like.
	Parts []Part
	// Folds tell its lines apart again after a forum has run them together.
	Folds []Fold
	// Commands, if set, returns the shell commands that a configuration file has its tool run, such as wg-quick's PostUp.
	// They count as pasted commands.
	Commands func(b *Block) []Line
	// Verbatim says that the format is a listing of network state and nothing else, so an export may hold each line that was read,
	// less what its reader gave to Target.PassOver or reported as an error.
	// Of any other format, an export holds only what its reader gave to Target.Keep.
	Verbatim bool
	// Gap, if set, returns the line that stands for all rules of a chain, or for members of a set, where a link has no room for them.
	Gap func(chain string) string
}

// A Test is a format's quick judgement of a text.
type Test = func(text string) bool

// Any returns a test that passes a text if that of any of some formats does.
func Any(formats func() []Format, testOf func(Format) Test) Test {
	tests := sync.OnceValue(func() (all []Test) {
		for _, f := range formats() {
			if test := testOf(f); test != nil {
				all = append(all, test)
			}
		}
		return all
	})
	return func(text string) bool {
		for _, test := range tests() { // a closure here would be allocated for each line
			if test(text) {
				return true
			}
		}
		return false
	}
}

// A Fold is a way to know lines that were run together into one.
type Fold struct {
	Sign  string                // such a line has it at least twice,
	Proof func() *regexp.Regexp // and a match of this near its start
	Start func() *regexp.Regexp // a space, and as the first group the start of a line
}

// A Target is what a dump is read into, or a command applied to. The world and the host are the reader's to change.
type Target struct {
	World       *model.World
	Host        *model.Host
	Diagnostics []model.Diagnostic
	// Other, if set, returns another host by its name, ready to be changed, or nil.
	Other func(name string) *model.Host
	// Files holds the paths of all files that the paste shows.
	Files []string
	// Cut is set by a reader that finds its dump cut short, elided or a fragment.
	Cut bool
	// Kept is what may leave the user's machine, of a format that is not Verbatim.
	Kept []Line
	// PassedOver is what may not, of a format that is.
	PassedOver []Omission
	// Unknown is what an export has stand-ins for.
	Unknown []Unknown
}

// Unknown is words in a line that mean nothing to its reader. All that counts is that they are there, and which are the same.
type Unknown struct {
	At    model.Span
	Words string
	In    string // a part of the line that has them
}

// Elision stands for lines that are left out. Every listing's reader takes it for a gap.
const Elision = "..."

// Ellipsis is the Gap of a format in which an Elision belongs to the chain or the set that it stands in.
func Ellipsis(string) string { return Elision }

// An Omission is a line that holds words which are not the tool's, or which its reader has no use for.
type Omission struct {
	Line
	Read string // what stands in for it in an export: the rest of it, an Elision, or nothing
}

// PassOver keeps all of a line out of exports but for what was read of it, which may be nothing.
// A # comment leaves only if it is given here as read.
func (t *Target) PassOver(l Line, read string) {
	if read != l.Text || strings.HasPrefix(read, "#") {
		t.PassedOver = append(t.PassedOver, Omission{l, read})
	}
}

// Keep lets lines into exports. Each stands in for the pasted line of its number, and holds only what the model uses.
// Read again, the kept lines must give the same model.
func (t *Target) Keep(lines ...Line) { t.Kept = append(t.Kept, lines...) }

// DoesNotKnow gives exports stand-ins for some words of a line.
func (t *Target) DoesNotKnow(at model.Span, words ...string) {
	for _, word := range words {
		t.Unknown = append(t.Unknown, Unknown{At: at, Words: word, In: word})
	}
}

// IsOptionName reports whether a word is dashes and small letters. An export keeps such a name, so that its reader can look it up.
func IsOptionName(word string) bool {
	return strings.HasPrefix(word, "-") && strings.Trim(word, "-abcdefghijklmnopqrstuvwxyz") == ""
}

// NotSimulated records a firewall, a policy or a tunnel that is recognised and not simulated, and says so.
func (t *Target) NotSimulated(u model.Unsimulated) {
	if !slices.ContainsFunc(t.Host.Unsimulated, func(other model.Unsimulated) bool { return other.What == u.What }) {
		t.Warnf(u.At, "%s", Warning(u).Message)
	}
	t.Host.Unsimulated = append(t.Host.Unsimulated, u)
}

// Warning is the diagnostic that NotSimulated gives.
func Warning(u model.Unsimulated) model.Diagnostic {
	message := u.What + " is not simulated; `" + u.Command + "` prints what decides"
	return model.Diagnostic{Severity: model.Warning, At: u.At, Message: message}
}

// CutOff records that a listing of all of a host's rules has lost its start or its end, and with that perhaps whole tables.
func (t *Target) CutOff(u model.Unsimulated) {
	u.What, u.Doubt = "the part of `"+u.Command+"` that is cut off", "what `"+u.Command+"` printed on "+t.Host.Name+" is cut short"
	u.Diverts = true
	t.Cut, t.Host.Unsimulated = true, append(t.Host.Unsimulated, u)
}

// Errorf reports a line that belongs to a dump and could not be read.
func (t *Target) Errorf(at model.Span, format string, args ...any) {
	t.report(model.Error, at, format, args)
}

// Warnf reports a line that was read but is not modelled.
func (t *Target) Warnf(at model.Span, format string, args ...any) {
	t.report(model.Warning, at, format, args)
}

// Notef reports anything else that the user should know.
func (t *Target) Notef(at model.Span, format string, args ...any) {
	t.report(model.Note, at, format, args)
}

func (t *Target) report(severity model.Severity, at model.Span, format string, args []any) {
	t.Diagnostics = append(t.Diagnostics, model.Diagnostic{Severity: severity, At: at, Message: fmt.Sprintf(format, args...)})
}

// A Command is a typed command that changes something.
type Command struct {
	At    model.Span
	Words []string // after shell unquoting, without sudo and the like
	Text  string   // as typed
}

// A Tool is a program whose commands can be applied, as the real one would apply them.
type Tool struct {
	// Changes reports whether the words are a command of this tool that changes something.
	Changes func(words []string) bool
	// Apply carries the command out. It fails, with the cause and leaving the target as it was, where the real tool would.
	Apply func(c Command, to *Target) error
	// Used, if set, returns a command without the words that have no bearing on the network, which may be secret.
	Used func(words []string) []string
	// TakesVariables says that Apply takes a variable whose value is not known.
	TakesVariables bool
	// Shown, if set, reports whether a dump already tells the state of what the command changes.
	// The dump is then believed: it either has the command's effect in it, or was taken before an attempt.
	Shown func(words []string, in *Target) bool
	// Effect, if set, tells what kind of change the command is.
	Effect func(words []string) Effect
	// Grade, if set, tells how well a command reads, so that one that was wrapped can be joined.
	Grade func(words []string) Fit
	// LeaveGap, if set, marks the place where a command that failed to be read would have put its rule.
	LeaveGap func(c Command, to *Target)
	// Position, if set, returns those words of such a command which say where that is, or nil.
	Position func(words []string) []string
}

// An Effect is a kind of change.
type Effect uint8

// The effects.
const (
	Alters   Effect = iota // any other
	Appends                // adds a rule or a set's member at the end, which is quick however many there are
	Rewrites               // makes a manager write all its rules anew
	Opens                  // sets a policy to accept
	Clears                 // empties or switches off a firewall
)
