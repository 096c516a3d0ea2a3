package build

import (
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

// module returns one with a section that is not data, and then data segments.
func module(segments ...[]byte) []byte {
	data := append([]byte{byte(len(segments))}, slices.Concat(segments...)...)
	return slices.Concat([]byte("\x00asm\x01\x00\x00\x00"), []byte{1, 2, 0xaa, 0xbb}, []byte{dataSection, byte(len(data))}, data)
}

func at(address []byte, data string) []byte {
	return slices.Concat([]byte{0, opI32Const}, address, []byte{opEnd, byte(len(data))}, []byte(data))
}

func TestNearSegmentsAreJoinedAndFarOnesLeft(t *testing.T) {
	at64, at68, at8192 := []byte{0xc0, 0}, []byte{0xc4, 0}, []byte{0x80, 0xc0, 0}
	joined, err := joinSegments(module(at(at64, "ab"), at(at8192, "d"), at(at68, "c")))
	require.NoError(t, err)
	assert.Equal(t, module(at(at64, "ab\x00\x00c"), at(at8192, "d")), joined)
}

func TestAModuleOfAnotherShapeIsRefused(t *testing.T) {
	whole := module(at([]byte{1}, "ab"))
	for _, bad := range [][]byte{nil, whole[:len(whole)-1], module(at([]byte{1}, "overlaps"), at([]byte{2}, "b"))} {
		_, err := joinSegments(bad)
		assert.ErrorIs(t, err, errUnknownLayout)
	}
}

func TestAFolderWithOtherFilesIsNotWrittenTo(t *testing.T) {
	out := t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(out, "index.html"), []byte("mine"), 0o644))
	assert.ErrorContains(t, Site(out), "not empty")
}

func TestAReleaseIsNamedByItsContent(t *testing.T) {
	names := func(script, firstScreen string) []string {
		site, err := assemble(os.DirFS("../../page"), files{"boot.js": []byte(script)}, []byte(firstScreen))
		require.NoError(t, err)
		return []string{site.hash(), string(site["sw.js"])}
	}
	assert.Equal(t, names("a", "x"), names("a", "x"))
	assert.NotEqual(t, names("a", "x")[1], names("b", "x")[1])
	assert.NotEqual(t, names("a", "x")[1], names("a", "y")[1])
}
