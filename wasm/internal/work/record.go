package work

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/whydrop/whydrop/wasm/internal/text"
)

const recordVersion = 1

// A Record is work as the browser keeps it. Its texts are kept beside it, by their IDs.
type Record struct {
	// Route is the fragment of the example or link that the work started from. It is empty for the user's own.
	Route string `json:"route,omitempty"`
	Work  Work   `json:"work"`
}

// Encode returns the record as versioned JSON.
func (r Record) Encode() (string, error) {
	data, err := json.Marshal(struct {
		Version int `json:"version"`
		Record
	}{recordVersion, r})
	return string(data), err
}

// Decode reads what Encode wrote, in this release or an earlier one.
func Decode(data string, texts map[string]*text.Text) (Record, error) {
	var header struct{ Version int }
	if err := json.Unmarshal([]byte(data), &header); err != nil {
		return Record{}, fmt.Errorf("it is damaged: %w", err)
	}
	if header.Version > recordVersion {
		return Record{}, errors.New("a newer release of whydrop saved it")
	}
	var r Record
	if err := json.Unmarshal([]byte(data), &r); err != nil {
		return Record{}, fmt.Errorf("it is damaged: %w", err)
	}
	return r, r.Work.Resolve(texts)
}
