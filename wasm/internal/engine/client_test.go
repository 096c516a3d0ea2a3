package engine

import (
	"testing"

	"github.com/stretchr/testify/assert"
)

// A slowTransport answers only when the test says.
type slowTransport struct {
	sent     []Export
	restarts int
}

func (s *slowTransport) Send(req Request) { s.sent = append(s.sent, req.Export) }
func (s *slowTransport) Restart()         { s.restarts++ }

func TestOnlyTheLatestRequestOfATopicIsAnswered(t *testing.T) {
	transport := &slowTransport{}
	client := NewClient(transport)
	var typing, other Topic
	var answered []Export
	ask := func(topic *Topic, name Export) {
		client.Ask(topic, Request{Export: name}, func(Response) { answered = append(answered, name) })
	}
	ask(&typing, "a")
	ask(&typing, "ab")
	ask(&other, "other")
	ask(&typing, "abc")
	for !client.Idle() {
		client.Receive(Response{})
	}
	assert.Equal(t, []Export{"a", "other", "abc"}, transport.sent)
	assert.Equal(t, []Export{"other", "abc"}, answered)
}

func TestAbortFailsWhatIsRunningAndWhatIsWaiting(t *testing.T) {
	transport := &slowTransport{}
	client := NewClient(transport)
	var heard []string
	hear := func(res Response) {
		if res.Problem != nil {
			res.Stage = res.Problem.Message
		}
		heard = append(heard, res.Stage)
	}
	client.Ask(new(Topic), Request{}, hear)
	client.Ask(new(Topic), Request{}, hear)
	client.Receive(Response{Stage: "reading"})
	assert.Len(t, transport.sent, 1, "a stage does not end a request")

	client.Abort("stopped")
	assert.Equal(t, []string{"reading", "stopped", "stopped"}, heard)
	assert.Equal(t, 1, transport.restarts)
	assert.True(t, client.Idle())
}
