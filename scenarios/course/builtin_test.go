package course

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

func TestBuiltinCourseHasNoMistake(t *testing.T) {
	assert.Empty(t, Validate(builtinText()))
}
