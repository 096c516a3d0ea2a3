package netlify

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/site/internal/hosting"
)

func TestNetlifyAndTheBuiltInServerSendTheSameHeaders(t *testing.T) {
	rules, err := Headers("../../../netlify.toml")
	require.NoError(t, err)
	require.Equal(t, hosting.Rules(), rules)
}
