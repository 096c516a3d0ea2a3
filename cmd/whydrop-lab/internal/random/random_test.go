package random

import (
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/cmd/whydrop-lab/internal/plan"
	"github.com/whydrop/whydrop/sim"
)

func TestNetworksAreWellFormedAndRepeatable(t *testing.T) {
	for _, kind := range Kinds() {
		for seed := range uint64(20) {
			n := kind.Network(seed, 10)
			require.Equal(t, n, kind.Network(seed, 10))
			require.NotEqual(t, n, kind.Network(seed+1, 10))
			text := Describe(n.Lines)
			require.NotContains(t, text, "%!", "%s %d", kind.Name, seed)
			_, err := plan.Parse(text, 1)
			require.NoError(t, err, "%s %d", kind.Name, seed)
			for _, flow := range n.Flows {
				_, err := sim.ParseFlow(flow.String())
				require.NoError(t, err)
			}
		}
	}
}
