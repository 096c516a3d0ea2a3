package engine

import (
	"slices"

	"github.com/whydrop/whydrop/sim"
)

// A Transport carries requests to an Engine, and hands its responses to Client.Receive.
type Transport interface {
	Send(Request)
	// Restart abandons the request in hand, however long it would run.
	Restart()
}

// A Topic is a run of requests of which only the latest matters, such as those made while typing. The zero value is ready.
type Topic struct{ latest *call }

// Drop loses interest in the topic's request.
func (t *Topic) Drop() { t.latest = nil }

type call struct {
	topic   *Topic
	request Request
	receive func(Response)
}

func (c *call) wanted() bool { return c.topic.latest == c }

// A Client gives the engine one request at a time, and skips those that a later one has overtaken.
type Client struct {
	transport Transport
	running   *call
	waiting   []*call
}

// NewClient returns a client that sends by a transport.
func NewClient(t Transport) *Client { return &Client{transport: t} }

// Ask sends a request. Receive gets its responses, until another request is made on the topic.
func (c *Client) Ask(topic *Topic, req Request, receive func(Response)) {
	topic.latest = &call{topic, req, receive}
	c.waiting = append(c.waiting, topic.latest)
	c.next()
}

// Idle reports whether every request has been answered.
func (c *Client) Idle() bool { return c.running == nil }

func (c *Client) next() {
	c.waiting = slices.DeleteFunc(c.waiting, func(w *call) bool { return !w.wanted() })
	if c.running == nil && len(c.waiting) > 0 {
		c.running, c.waiting = c.waiting[0], c.waiting[1:]
		c.transport.Send(c.running.request)
	}
}

// Receive takes a response from the transport.
func (c *Client) Receive(res Response) {
	answered := c.running
	if answered == nil {
		return
	}
	if res.Stage == "" {
		c.running = nil
	}
	if answered.wanted() {
		answered.receive(res)
	}
	c.next()
}

// Abort stops the engine, and fails every request with a message.
func (c *Client) Abort(message string) {
	calls := append(c.waiting, c.running) //nolint:gocritic // c.waiting is emptied on the next line
	c.running, c.waiting = nil, nil
	c.transport.Restart()
	for _, failed := range calls {
		if failed != nil && failed.wanted() {
			failed.receive(Response{Problem: &sim.Error{Message: message}})
		}
	}
}

// Local returns a client whose engine answers before Ask returns. It serves tests and the site's build.
func Local() *Client {
	l := &local{}
	l.client = NewClient(l)
	return l.client
}

type local struct {
	engine Engine
	client *Client
}

func (l *local) Send(req Request) { l.engine.Handle(req, l.client.Receive) }
func (l *local) Restart()         { l.engine = Engine{} }
