//go:build js && wasm

// Capture writes one outcome's packets as a pcap file, for capture in site/scripts/files.js.
// It is apart from the page's program because gopacket is large, and few visits need it.
package main

import (
	"encoding/json"
	"syscall/js"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/sim/pcap"
)

func main() {
	job := js.Global().Get("whydropCapture")
	file, err := capture(job.Get("outcome").String())
	if err != nil {
		job.Call("reject", js.Global().Get("Error").New(err.Error()))
		return
	}
	array := js.Global().Get("Uint8Array").New(len(file))
	js.CopyBytesToJS(array, file)
	job.Call("resolve", array)
}

func capture(outcome string) ([]byte, error) {
	var o sim.Outcome
	if err := json.Unmarshal([]byte(outcome), &o); err != nil {
		return nil, err
	}
	return pcap.Capture(o)
}
