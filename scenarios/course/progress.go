package course

import (
	"bytes"
	"encoding/json"
	"strings"
)

// ProgressVersion is the version of the progress that Export writes, and the newest that ImportProgress reads.
const ProgressVersion = 1

const (
	progressFormat  = "whydrop progress"
	maxProgressSize = 4 << 20
)

// Progress is what a learner has done. The zero value is ready to use.
type Progress struct {
	// Courses holds the records by the name of their course, and then by that of their exercise.
	Courses map[string]map[string]Record `json:"courses"`
}

// A Record is what a learner has done in one exercise.
type Record struct {
	Passed bool `json:"passed,omitempty"`
	// Attempts counts the answers that were marked, and Hints those that were shown.
	Attempts int `json:"attempts,omitempty"`
	Hints    int `json:"hints,omitempty"`
	// SawSolution says that the worked solution was opened.
	SawSolution bool `json:"sawSolution,omitempty"`
	// Answer is the learner's latest work.
	Answer Answer `json:"answer,omitzero"`
}

// Get returns the record of an exercise, which is zero if it was never opened.
func (p *Progress) Get(course, exercise string) Record { return p.Courses[course][exercise] }

// Set replaces the record of an exercise.
func (p *Progress) Set(course, exercise string, r Record) {
	if p.Courses == nil {
		p.Courses = map[string]map[string]Record{}
	}
	if p.Courses[course] == nil {
		p.Courses[course] = map[string]Record{}
	}
	p.Courses[course][exercise] = r
}

// Merge adds what was done elsewhere, and loses no pass. Merging twice, or the other way round, gives the same.
func (p *Progress) Merge(other Progress) {
	for course, records := range other.Courses {
		for exercise, theirs := range records {
			ours := p.Get(course, exercise)
			p.Set(course, exercise, Record{
				Passed:      ours.Passed || theirs.Passed,
				Attempts:    max(ours.Attempts, theirs.Attempts),
				Hints:       max(ours.Hints, theirs.Hints),
				SawSolution: ours.SawSolution || theirs.SawSolution,
				Answer:      further(ours, theirs).Answer,
			})
		}
	}
}

// further returns the record whose answer to keep: the one that passed, else the one with more work in it.
func further(a, b Record) Record {
	x, _ := json.Marshal(a.Answer) // an Answer holds only strings and numbers
	y, _ := json.Marshal(b.Answer)
	first := len(x) > len(y) || len(x) == len(y) && bytes.Compare(x, y) > 0
	if a.Passed != b.Passed {
		first = a.Passed
	}
	if first {
		return a
	}
	return b
}

type progressFile struct {
	Format  string `json:"format"`
	Version int    `json:"version"`
	Progress
}

// Export writes the progress as versioned JSON, for a file or for the browser's storage.
func (p *Progress) Export() string {
	text, _ := json.MarshalIndent(progressFile{progressFormat, ProgressVersion, *p}, "", " ") // it holds only strings and numbers
	return string(text) + "\n"
}

// ImportProgress reads what Export wrote, in this or any earlier version.
func ImportProgress(text string) (Progress, error) {
	if len(text) > maxProgressSize {
		return Progress{}, mistake(0, "the file is larger than the limit of %d MB for progress", maxProgressSize>>20)
	}
	var file progressFile
	err := json.Unmarshal([]byte(strings.TrimPrefix(text, "\ufeff")), &file)
	switch {
	case file.Format == progressFormat && file.Version > ProgressVersion:
		return Progress{}, mistake(0, "this progress is version %d, and this whydrop reads up to version %d: open it with a newer whydrop", file.Version, ProgressVersion)
	case err != nil && strings.Contains(text, progressFormat):
		return Progress{}, mistake(0, "the progress is damaged or cut short: %v", err)
	case file.Format != progressFormat || file.Version < 1:
		return Progress{}, mistake(0, "this is not progress that whydrop exported")
	}
	// Merging raises a count below zero, which only an edited file has.
	var p Progress
	p.Merge(file.Progress)
	return p, nil
}
