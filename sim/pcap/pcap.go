// Package pcap writes a simulated exchange as a capture file that tcpdump and Wireshark decode.
package pcap

import (
	"bytes"
	"fmt"
	"slices"
	"time"

	"github.com/google/gopacket"
	"github.com/google/gopacket/layers"
	"github.com/google/gopacket/pcapgo"

	"github.com/whydrop/whydrop/sim"
)

// Capture returns a pcap file with an Ethernet frame for each time that a packet of the outcome left an interface, as that
// interface saw it. A packet that never left is there as it was sent. Frames are a millisecond apart from the start of 1970.
func Capture(o sim.Outcome) ([]byte, error) {
	const snapshotLength = 262144
	var file bytes.Buffer
	w := pcapgo.NewWriter(&file)
	if err := w.WriteFileHeader(snapshotLength, layers.LinkTypeEthernet); err != nil {
		return nil, err
	}
	var e exchange
	frames := 0
	for i, step := range o.Steps {
		if step.Kind != sim.StepTransmit && !neverLeft(o.Steps[i:]) {
			continue
		}
		frame, err := e.frame(step.Packet, step.Leg)
		if err != nil {
			return nil, fmt.Errorf("the packet of step %d cannot be built: %w", i+1, err)
		}
		info := gopacket.CaptureInfo{Timestamp: time.UnixMilli(int64(frames)), CaptureLength: len(frame), Length: len(frame)}
		if err := w.WritePacket(info, frame); err != nil {
			return nil, err
		}
		frames++
	}
	return file.Bytes(), nil
}

// neverLeft reports whether the first step sends a packet that no later one transmits.
func neverLeft(steps []sim.Step) bool {
	if steps[0].Kind != sim.StepSend {
		return false
	}
	later := steps[1:]
	next := slices.IndexFunc(later, func(s sim.Step) bool {
		return s.Leg == steps[0].Leg && (s.Kind == sim.StepSend || s.Kind == sim.StepTransmit)
	})
	return next < 0 || later[next].Kind == sim.StepSend
}
