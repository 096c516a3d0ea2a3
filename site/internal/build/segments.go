package build

import (
	"bytes"
	"encoding/binary"
	"errors"
	"slices"
)

const (
	wasmHeader  = 8
	dataSection = 11
	opI32Const  = 0x41
	opEnd       = 0x0b
	// A longer run of zeros is worth a new segment.
	longestGap = 256
)

var errUnknownLayout = errors.New("the WebAssembly's data is not laid out as Go's linker is known to do it")

// joinSegments returns a module that starts with the same memory, from fewer data segments. Go's linker leaves out every short
// run of zeros, which makes 100,000 segments. Zeros compress to nothing and the segments' addresses do not.
func joinSegments(module []byte) ([]byte, error) {
	if len(module) < wasmHeader {
		return nil, errUnknownLayout
	}
	joined := bytes.Clone(module[:wasmHeader])
	for r := (reader{rest: module[wasmHeader:]}); len(r.rest) > 0; {
		id, content := r.number(), r.take(r.number())
		if id == dataSection {
			var err error
			if content, err = joinData(content); err != nil {
				return nil, err
			}
		}
		if r.failed {
			return nil, errUnknownLayout
		}
		joined = append(binary.AppendUvarint(append(joined, byte(id)), uint64(len(content))), content...)
	}
	return joined, nil
}

type segment struct {
	address int
	data    []byte
}

// readSegments returns those of a data section, in the order of their addresses.
func readSegments(section []byte) (segments []segment, err error) {
	r := reader{rest: section}
	for range r.number() {
		// An address is signed, but a positive one reads the same as unsigned.
		memory, op, address, closing, data := r.number(), r.number(), r.number(), r.number(), r.take(r.number())
		if r.failed || memory != 0 || op != opI32Const || closing != opEnd {
			return nil, errUnknownLayout
		}
		segments = append(segments, segment{address, data})
	}
	slices.SortFunc(segments, func(a, b segment) int { return a.address - b.address })
	return segments, nil
}

func joinData(section []byte) ([]byte, error) {
	linked, err := readSegments(section)
	if err != nil {
		return nil, err
	}
	var segments []segment
	end := 0
	for _, s := range linked {
		if s.address < end {
			return nil, errUnknownLayout
		}
		if len(segments) == 0 || s.address-end > longestGap {
			segments, end = append(segments, segment{address: s.address}), s.address
		}
		last := &segments[len(segments)-1]
		last.data = append(append(last.data, make([]byte, s.address-end)...), s.data...)
		end = s.address + len(s.data)
	}
	joined := binary.AppendUvarint(nil, uint64(len(segments)))
	for _, s := range segments {
		joined = append(appendSigned(append(joined, 0, opI32Const), s.address), opEnd)
		joined = append(binary.AppendUvarint(joined, uint64(len(s.data))), s.data...)
	}
	return joined, nil
}

// appendSigned appends a number that is not negative as signed LEB128, in which bit 6 of the last byte is the sign.
func appendSigned(b []byte, n int) []byte {
	for ; n >= 0x40; n >>= 7 {
		b = append(b, byte(n)|0x80)
	}
	return append(b, byte(n))
}

// A reader reads LEB128 numbers and runs of bytes, and notes whether it ran out.
type reader struct {
	rest   []byte
	failed bool
}

func (r *reader) number() int {
	n, length := binary.Uvarint(r.rest)
	if length <= 0 {
		r.rest, r.failed = nil, true
		return 0
	}
	r.rest = r.rest[length:]
	return int(n)
}

func (r *reader) take(length int) []byte {
	if length < 0 || length > len(r.rest) {
		r.rest, r.failed = nil, true
		return nil
	}
	taken := r.rest[:length]
	r.rest = r.rest[length:]
	return taken
}
