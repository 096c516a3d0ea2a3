package link

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/internal/api"
	"github.com/whydrop/whydrop/sim/internal/explain/answer"
	"github.com/whydrop/whydrop/sim/internal/read/dump/wireguard"
	"github.com/whydrop/whydrop/sim/internal/read/flowtext"
	"github.com/whydrop/whydrop/sim/internal/read/paste"
)

// Options say what may leave. The zero value lets out what the readers understood, unmasked.
type Options struct {
	// Whole lets out every line, less the secrets that are known by their shape.
	Whole bool `json:"whole,omitempty"`
	// The masks put stand-ins in the place of public addresses, of MACs, of names together with WireGuard's public keys, and of comments.
	MaskAddresses bool `json:"maskAddresses,omitempty"`
	MaskMACs      bool `json:"maskMACs,omitempty"`
	MaskNames     bool `json:"maskNames,omitempty"`
	MaskComments  bool `json:"maskComments,omitempty"`
}

// Masks reports whether any mask is asked for.
func (o Options) Masks() bool { return o.MaskAddresses || o.MaskMACs || o.MaskNames || o.MaskComments }

// An Export is what the gate let through. Links, bundles, Markdown, diffs, commands and exercises are made of nothing else.
type Export struct {
	// Diagnosis has each line on the number that it had. One that was withheld is "~".
	Diagnosis Diagnosis
	// Notes are those that Gate was given, less their secrets and masked like the rest.
	Notes []string

	whole     bool
	given     sim.Input         // with the files that are left, in their order
	network   *answer.Network   // of the Diagnosis
	states    []*answer.Network // that, and the one without its changes
	untraced  error             // why the query has no verdict
	names     []name
	withholds []string
	added     []sim.Quote
}

// Gate returns what may leave the user's machine of a diagnosis: the lines of its dumps, the bare commands that printed them or
// changed something, and of a document the fields that were read. Notes are texts that the user wrote to go with it.
//
// It fails if the input cannot be read, or if what is left, with or without the user's changes, gives a flow another verdict or stop.
func Gate(d Diagnosis, o Options, notes ...string) (*Export, error) {
	network, err := answer.Read(d.Input)
	if err != nil {
		return nil, err
	}
	e := &Export{Diagnosis: d.clone(), Notes: slices.Clone(notes), whole: o.Whole, network: network, names: namesOf(network, d)}
	for _, f := range e.Diagnosis.flows() {
		f.To = flowtext.BareURL(f.To)
	}
	w := newWitness(network, d, loosely)
	if e.Diagnosis.Verdict = ""; w.results[0] != nil {
		e.Diagnosis.Verdict = w.results[0].Verdict
	} else if d.Query.From != "" || d.Query.To != "" {
		_, e.untraced = network.Trace(d.Query)
	}
	for _, f := range e.Diagnosis.flows() {
		if strings.Contains(f.To, "://") { // a URL may have a password, a path and a query
			*f = api.Normalised(*f)
		}
	}
	// Before any line goes, since that may be the one which shows a key to be a secret.
	var keys map[string]bool
	if !o.MaskNames {
		keys = wireguard.PublicKeys(e.text())
	}

	understood := network.Understood()
	unread := unreadLines(d.Input, understood)
	read := Diagnosis{Input: understood}.text()
	e.names = withUnknownWords(withNamesInText(e.names, read), read)
	if o.Whole {
		e.keepEveryLine(understood, o.MaskComments)
	} else if e.keepOnly(understood, len(unread)); !e.satisfies(w) {
		return nil, errors.New("the diagnosis rests on text that whydrop would leave out; read all of the paste, and share it whole")
	}
	e.given = d.Input
	isGone := func(f sim.File) bool { return fileIndex(e.Diagnosis.Input, f.Name) < 0 }
	e.given.Files = slices.DeleteFunc(slices.Clone(d.Input.Files), isGone)

	secrets := newRedactor(keys)
	if e.rewrite(secrets.redact); secrets.count > 0 {
		if !e.satisfies(w) {
			return nil, errors.New("leaving out what looks like a key or a secret would change the diagnosis; take it out of the paste")
		}
		e.withholds = append(e.withholds, count(secrets.count, "key or secret"))
	}
	if !o.Whole {
		if err := e.withholdUnused(w); err != nil {
			return nil, err
		}
	}
	if err := e.mask(o, w); err != nil {
		return nil, err
	}
	if o.Whole {
		e.added = e.quote(unread)
	}
	return e, nil
}

func (e *Export) satisfies(w *witness) bool {
	if e.states = w.confirm(e.Diagnosis); e.states != nil {
		e.network = e.states[0]
	}
	return e.states != nil
}

func (e *Export) keepOnly(understood sim.Input, unread int) {
	world := e.network.World()
	// An alias may have stood in a heading, which is prose.
	for _, f := range e.Diagnosis.flows() {
		host, port, hasPort := strings.Cut(f.To, ":")
		if f.From, f.To = world.NameOf(f.From), world.NameOf(host); hasPort {
			f.To += ":" + port
		}
	}
	for i, edit := range understood.Edits {
		understood.Edits[i].Host = world.NameOf(edit.Host)
	}
	if e.Diagnosis.Input = understood; unread > 0 {
		e.withholds = append(e.withholds, "what whydrop did not read of "+count(unread, "line")+": "+unreadKinds)
	}
}

const unreadKinds = "prose, other commands, remarks and unused fields"

// keepEveryLine decodes the files as Read does, since a secret in UTF-16 would go unseen.
func (e *Export) keepEveryLine(understood sim.Input, maskingComments bool) {
	for i, f := range e.Diagnosis.Input.Files {
		lines := paste.SplitLines(f.Text)
		// A leading # may be a prompt or a heading, and only reading has told those from comments.
		for j, read := range linesOf(understood, f.Name) {
			if maskingComments && read != paste.Withheld && strings.HasPrefix(strings.TrimLeft(lines[j], "> \t"), "#") {
				lines[j] = read
			}
		}
		e.Diagnosis.Input.Files[i].Text = strings.Join(append(lines, ""), "\n")
	}
}

func (e *Export) mask(o Options, w *witness) error {
	for _, m := range []struct {
		asked    bool
		what     string
		standIns func() func(string) string
	}{
		{o.MaskComments, "comments", func() func(string) string { return e.commentMask(w) }},
		{o.MaskNames, "names", func() func(string) string { return maskNames(e.text(), e.maskableNames(w)) }},
		{o.MaskMACs, "MACs", maskMACs},
		{o.MaskAddresses, "public addresses", func() func(string) string { return maskAddresses(e.text()) }},
	} {
		if !m.asked {
			continue
		}
		before := inventory(e.network)
		if e.rewrite(m.standIns()); !e.satisfies(w) || inventory(e.network) != before {
			return fmt.Errorf("masking %s would change the diagnosis; share it without that mask", m.what)
		}
		e.Diagnosis.Masked, e.withholds = true, append(e.withholds, m.what+", which are masked")
	}
	return nil
}

func (e *Export) rewrite(change func(string) string) {
	e.Diagnosis.rewrite(change)
	for i, note := range e.Notes {
		e.Notes[i] = change(note)
	}
}

func (e *Export) text() string { return e.Diagnosis.text() + strings.Join(e.Notes, "\n") }

func fileIndex(in sim.Input, name string) int {
	return slices.IndexFunc(in.Files, func(f sim.File) bool { return f.Name == name })
}

func linesOf(in sim.Input, name string) []string {
	if i := fileIndex(in, name); i >= 0 {
		return paste.SplitLines(in.Files[i].Text)
	}
	return nil
}

// unreadLines returns the lines of which something more than spacing or a prompt was not understood.
func unreadLines(given, understood sim.Input) (unread []sim.Place) {
	for _, f := range given.Files {
		read := linesOf(understood, f.Name)
		for i, line := range paste.SplitLines(f.Text) {
			kept := ""
			if i < len(read) {
				kept = read[i]
			}
			if line != kept && line != paste.Withheld && !hasWordsOf(kept, paste.AfterPrompt(line)) {
				unread = append(unread, sim.Place{File: f.Name, Line: i + 1})
			}
		}
	}
	return unread
}

func hasWordsOf(kept, line string) bool {
	return !slices.ContainsFunc(strings.Fields(line), func(word string) bool { return word != "sudo" && !strings.Contains(kept, word) })
}

// quote returns lines of the given input as the export has them.
func (e *Export) quote(places []sim.Place) (quotes []sim.Quote) {
	var file sim.File
	var lines []string
	for i, at := range places {
		if i == 0 || at.File != places[i-1].File {
			file = e.Diagnosis.Input.Files[fileIndex(e.given, at.File)]
			lines = paste.SplitLines(file.Text)
		}
		if at.Line <= len(lines) {
			quotes = append(quotes, sim.Quote{Place: sim.Place{File: file.Name, Line: at.Line}, Text: strings.TrimSpace(lines[at.Line-1])})
		}
	}
	return quotes
}

// Bare returns commands as the gate lets them out: without wrappers, variables, pipes and comments.
func Bare(edits []sim.Edit) []sim.Edit { return answer.BareEdits(edits) }

// WithoutSecrets returns a text less the keys and secrets that are known by their shape.
func WithoutSecrets(text string) string { return newRedactor(wireguard.PublicKeys(text)).redact(text) }
