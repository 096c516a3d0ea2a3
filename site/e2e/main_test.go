// Package e2e tests the built site in real browsers.
package e2e

import (
	"testing"

	"github.com/whydrop/whydrop/site/internal/browsertest"
)

func TestMain(m *testing.M) { browsertest.Main(m) }
