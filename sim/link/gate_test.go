package link_test

import (
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/scenarios"
	"github.com/whydrop/whydrop/scenarios/course"
	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/internal/read/paste"
	"github.com/whydrop/whydrop/sim/link"
)

// eachSample runs a test on each paste of testdata/formats.
func eachSample(t *testing.T, test func(t *testing.T, text string)) { eachPaste(t, "formats", test) }

func eachPaste(t *testing.T, folder string, test func(t *testing.T, text string)) {
	paths, err := filepath.Glob("testdata/" + folder + "/*.txt")
	require.NoError(t, err)
	for _, path := range paths {
		text, err := os.ReadFile(path)
		require.NoError(t, err)
		t.Run(filepath.Base(path), func(t *testing.T) { test(t, string(text)) })
	}
}

func TestEveryFormatHasASample(t *testing.T) {
	sampled := map[string]bool{}
	eachSample(t, func(t *testing.T, text string) {
		found, err := paste.Read([]paste.File{{Name: sampleName, Text: text}})
		require.NoError(t, err)
		for _, d := range found.Dumps {
			sampled[d.Format] = sampled[d.Format] || d.Summary != "empty"
		}
	})
	for _, format := range paste.FormatNames() {
		assert.True(t, sampled[format], "add a paste of %q to testdata/formats, as its README says", format)
	}
}

const sampleName = "acme-edge.txt"

// diagnosisOf has a sample beside a host that can be traced, with a line of each edited and a command applied.
func diagnosisOf(sample string) link.Diagnosis {
	const other = "root@probe:~# iptables -S\n-P INPUT DROP\n-P FORWARD DROP\n# SECRET\n-A INPUT -s 93.184.216.99/32 -j DROP # SECRET\n" +
		"root@probe:~# ip addr\n2: eth0: <UP,LOWER_UP> mtu 1500\n    inet 172.31.9.9/24 scope global eth0\n"
	return link.Diagnosis{
		Input: sim.Input{
			Files:     []sim.File{{Name: "probe.txt", Text: other}, {Name: sampleName, Text: sample}},
			LineEdits: []sim.LineEdit{{Place: sim.Place{File: "probe.txt", Line: 5}, Text: "-A INPUT -s 93.184.216.98/32 -j DROP # SECRET"}},
			Edits:     []sim.Edit{{Host: "probe", Command: "DSN=SECRET sudo iptables -A INPUT -j ACCEPT # SECRET"}},
		},
		Query: sim.Query{Flow: sim.Flow{From: "172.31.9.1", To: "http://alice:SECRET@172.31.9.9/SECRET?q=SECRET"}},
	}
}

// everyExport returns each form in which a diagnosis can leave, by its name.
func everyExport(t *testing.T, d link.Diagnosis, o link.Options) map[string]string {
	export, err := link.Gate(d, o)
	require.NoError(t, err)
	made, err := export.Link()
	require.NoError(t, err)
	forms := map[string]string{"diff": export.Diff(), "disclosure": fmt.Sprint(made.Disclosure)}
	_, forms["link"], err = link.Unpack(made.Fragment)
	require.NoError(t, err)
	forms["markdown"], err = export.Markdown(true)
	require.NoError(t, err)
	forms["commands"], err = export.Commands()
	require.NoError(t, err)

	given := &scenarios.Bundle{Input: d.Input, Flows: []scenarios.Flow{{Expectation: sim.Expectation{Flow: d.Query.Flow}}}}
	bundle, _, err := given.Export(o)
	require.NoError(t, err)
	forms["bundle"] = bundle.Format()
	exercise, err := course.Draft(given, course.Predict, o)
	require.NoError(t, err)
	forms["exercise"] = exercise.Source
	// A trainer may also paste the dumps into a course.
	handOut, err := (&course.Course{Title: "c", Exercises: []course.Exercise{{Source: given.Format()}}}).Export(o)
	require.NoError(t, err)
	forms["course"] = handOut.Text
	return forms
}

// namesZone reports whether any word before line i would be the name of one of firewalld's zones.
func namesZone(lines []string, i int) bool {
	return i < len(lines) && strings.HasPrefix(lines[i], "  target:")
}

// plantings returns a paste with a secret that has no shape, once for each place and kind of place.
func plantings(sample string) map[string]string {
	lines := strings.Split(strings.TrimSuffix(sample, "\n"), "\n")
	all := map[string]string{}
	for i, line := range lines {
		if namesZone(lines, i+1) {
			continue
		}
		indent := line[:len(line)-len(strings.TrimLeft(line, " \t-"))]
		indent = strings.ReplaceAll(indent, "-", " ")
		forms := []string{
			line + "\nI logged in with SECRET, and then it broke.", line + "\n" + indent + "# SECRET",
			line + "\n" + indent + "note: SECRET", line + "\n" + indent + "Note = SECRET", line + "\n" + indent + "option note 'SECRET'",
			line + "\nalice@acme-edge:~$ cat .env\nDSN=SECRET",
		}
		forms = append(forms, line+" # SECRET", line+" #SECRET", line+"   <-- this is where SECRET goes")
		forms = append(forms, line+"Then I typed SECRET, and it failed.", line+" this is where SECRET goes", line+" // SECRET")
		forms = append(forms, line+"\nalice@acme-edge:~$ vault login SECRET\nSECRET")
		if before, after, ok := strings.Cut(line, "{"); ok && strings.Contains(sample, `":`) {
			forms = append(forms, before+`{"note": "SECRET", `+after, before+`{"notes": [{"name": "SECRET"}], `+after)
		}
		if prompt, command, ok := strings.Cut(line, ":~$ "); ok {
			prompt, command = prompt+":~$ ", strings.TrimPrefix(command, "sudo ")
			forms = append(forms, prompt+"echo SECRET | sudo -S "+command, prompt+"DSN=SECRET "+command, prompt+command+" && mysql -u SECRET",
				prompt+"sshpass -p SECRET ssh acme-edge "+command, prompt+command+" | grep -v SECRET", prompt+command+" | tee SECRET",
				"alice@acme-edge:~/SECRET$ "+command)
		}
		for _, form := range forms {
			all[fmt.Sprintf("line %d as %q", i+1, form)] = strings.Join(slices.Concat(lines[:i], []string{form}, lines[i+1:]), "\n") + "\n"
		}
	}
	return all
}

func TestNoExportHoldsAPlantedSecret(t *testing.T) {
	t.Parallel()
	eachSample(t, func(t *testing.T, sample string) {
		t.Parallel()
		d := diagnosisOf("My password is SECRET.\n\n" + sample)
		for form, text := range everyExport(t, d, link.Options{}) {
			assert.NotContains(t, text, "SECRET", "in the %s", form)
		}
		// Every form is made of the same lines, so the plantings are looked for there.
		for where, planted := range plantings(sample) {
			assert.Empty(t, lineWith("SECRET", exportOf(planted)), where)
		}
	})
}

// lineWith returns the first line of a text that has a word which its shape does not give away as a secret, or "".
func lineWith(word, text string) string {
	for line := range strings.Lines(text) {
		if strings.Contains(line, word) && strings.Contains(link.WithoutSecrets(line), word) {
			return line
		}
	}
	return ""
}

func TestNoExportHoldsAMaskedValue(t *testing.T) {
	t.Parallel()
	eachSample(t, func(t *testing.T, sample string) {
		t.Parallel()
		masks := map[string]link.Options{
			`93\W184\W216|216\W184\W93`: {MaskAddresses: true},
			`3c\W?ec\W?ef`:              {MaskMACs: true},
			`acme|alice`:                {MaskNames: true},
			`Berlin`:                    {MaskComments: true},
		}
		absent := func(hidden, text, where string) {
			assert.Empty(t, regexp.MustCompile(`(?i).*(?:`+hidden+`).*`).FindString(strings.ReplaceAll(text, `\`, "")), where)
		}
		for hidden, o := range masks {
			o.Whole = true
			export, err := link.Gate(diagnosisOf(sample), o)
			require.NoError(t, err)
			absent(hidden, fmt.Sprint(export.Diagnosis), fmt.Sprintf("with %+v", o))
		}
		all := link.Options{MaskAddresses: true, MaskMACs: true, MaskNames: true, MaskComments: true}
		for form, text := range everyExport(t, diagnosisOf(sample), all) {
			absent(strings.Join(slices.Collect(maps.Keys(masks)), "|"), text, "in the "+form)
		}
	})
}

func TestACarelessPasteGivesNothingAway(t *testing.T) {
	t.Parallel()
	masked := regexp.MustCompile(`(?i).*(?:acme|alice|Berlin|93\W184|2a01|3c\W?ec\W?ef|3eec|5d\W?b8|0abc).*`)
	eachPaste(t, "careless", func(t *testing.T, text string) {
		f := sim.File{Name: sampleName, Text: text}
		left, _ := gated(t, f, sim.Flow{}, link.Options{})
		assert.Empty(t, regexp.MustCompile(`.*(?:SECRET|=secret|73\.?51).*`).FindAllString(left.Text, -1))
		assert.LessOrEqual(t, strings.Count(left.Text, "\n"), strings.Count(text, "\n"), "no line has moved down")
		left, _ = gated(t, f, sim.Flow{}, everyMask)
		assert.Empty(t, masked.FindAllString(left.Text, -1))
	})
}

func TestWhatLeavesReadsAsThePasteDid(t *testing.T) {
	eachSample(t, func(t *testing.T, sample string) {
		in := sim.Input{Files: []sim.File{{Name: sampleName, Text: "Here is what I have.\n\n" + sample}}}
		export, err := link.Gate(link.Diagnosis{Input: in}, link.Options{})
		require.NoError(t, err)
		assert.Equal(t, inventory(t, in), inventory(t, export.Diagnosis.Input), export.Diagnosis.Input.Files[0].Text)
	})
}

// inventory lists what was read.
func inventory(t *testing.T, in sim.Input) (all []string) {
	network, err := sim.Read(in)
	require.NoError(t, err)
	receipt := network.Receipt()
	for _, d := range receipt.Dumps {
		all = append(all, fmt.Sprint(d.Host, d.Format, d.Partial))
	}
	for _, c := range receipt.Commands {
		if c.On {
			all = append(all, fmt.Sprint(c.Host, c.Place))
		}
	}
	return append(all, fmt.Sprint(receipt.Hosts))
}

// exportOf returns the lines that the gate lets out of a text, which is nothing if it cannot be read.
func exportOf(text string) string {
	f := paste.File{Name: sampleName, Text: text}
	found, err := paste.Read([]paste.File{f})
	if err != nil {
		return ""
	}
	return strings.Join(found.Export(f), "\n")
}
