package link_test

import (
	"runtime/debug"
	"testing"
)

// TestMain collects garbage as seldom as the page does, since the tests read many small pastes and keep none.
func TestMain(m *testing.M) {
	debug.SetGCPercent(1000)
	debug.SetMemoryLimit(512 << 20)
	m.Run()
}
