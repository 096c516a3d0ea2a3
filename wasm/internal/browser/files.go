package browser

import (
	"encoding/json"

	"github.com/maxence-charriere/go-app/v9/pkg/app"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/wasm/internal/text"
	"github.com/whydrop/whydrop/wasm/internal/ui"
	"github.com/whydrop/whydrop/wasm/internal/work"
)

// ReadFiles reads a FileList.
func ReadFiles(list app.Value, done func([]work.File, error)) {
	await(Host().Call("readFiles", list, work.MaxBytes), func(read app.Value, err error) {
		var files []work.File
		for i := 0; err == nil && i < read.Length(); i++ {
			files = append(files, work.File{Name: read.Index(i).Get("name").String(), Text: text.New(String(read.Index(i).Get("bytes")))})
		}
		done(files, err)
	})
}

// FilePicker returns a button that opens files.
func FilePicker(id, label string, done func([]work.File, error)) *ui.Node {
	input := ui.El("input.unseen").ID(id).Attr("type", "file").Flag("multiple", true).On("change", func(e ui.Event) {
		ReadFiles(e.Target().Get("files"), done)
		e.Target().Set("value", "") // so that the same file can be opened again
	})
	return ui.El("label.button", ui.Plain(label), input)
}

// Transferred returns the files of a paste or a drop, as a FileList, and otherwise its text.
func Transferred(e ui.Event) (files app.Value, content string) {
	data := e.Get("clipboardData")
	if !data.Truthy() {
		data = e.Get("dataTransfer")
	}
	if files := data.Get("files"); files.Length() > 0 {
		return files, ""
	}
	return nil, String(app.Window().Get("TextEncoder").New().Call("encode", data.Call("getData", "text/plain")))
}

// Download saves a file.
func Download(name, content string) { Host().Call("download", name, Bytes(content)) }

// Capture makes a pcap file of an outcome's packets.
func Capture(o *sim.Outcome, done func(file string, err error)) {
	outcome, err := json.Marshal(o)
	if err != nil {
		done("", err)
		return
	}
	await(Host().Call("capture", string(outcome)), func(file app.Value, err error) {
		if err != nil {
			done("", err)
			return
		}
		done(String(file), nil)
	})
}

// Copy puts a text on the clipboard.
func Copy(content string, done func(error)) {
	await(Host().Call("copy", content), func(_ app.Value, err error) { done(err) })
}
