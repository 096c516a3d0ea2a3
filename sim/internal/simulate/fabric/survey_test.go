package fabric

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim/internal/choice"
	"github.com/whydrop/whydrop/sim/internal/flowset"
	"github.com/whydrop/whydrop/sim/internal/model"
)

func TestASurveyWithTooManyCasesLosesNoPortWhenItIsHalved(t *testing.T) {
	s := &Surveyor{Atlas: NewAtlas(model.IPv4)}
	surveyOf := func(first, last uint64, hasPorts bool) *choice.Survey {
		return choice.NewSurvey(s.Store, s.Range(flowset.DstPort, model.Between(first, last)), hasPorts, Unusual)
	}
	for _, ports := range [][2]uint64{{1, 65535}, {1, 2}, {22, 23}, {65534, 65535}} {
		survey := surveyOf(ports[0], ports[1], true)
		require.True(t, s.halve(survey))
		require.Len(t, survey.Deferred, 2)
		assert.NotContains(t, survey.Deferred, flowset.None)
		assert.False(t, s.Meets(survey.Deferred[0], survey.Deferred[1]))
		assert.Equal(t, survey.Rest, s.First(survey.Deferred))
	}
	assert.False(t, s.halve(surveyOf(22, 22, true)))
	assert.False(t, s.halve(surveyOf(1, 65535, false)), "a ping has no ports")
	s.halved = mostHalved
	assert.False(t, s.halve(surveyOf(1, 65535, true)))
}
