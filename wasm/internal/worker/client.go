package worker

import (
	"encoding/json"

	"github.com/maxence-charriere/go-app/v9/pkg/app"

	"github.com/whydrop/whydrop/wasm/internal/browser"
	"github.com/whydrop/whydrop/wasm/internal/engine"
	"github.com/whydrop/whydrop/wasm/internal/ui"
)

// Start starts a worker, and returns the client that talks to it.
func Start() *engine.Client {
	t := &transport{}
	t.client = engine.NewClient(t)
	t.start()
	return t.client
}

type transport struct {
	client   *engine.Client
	worker   app.Value // nil after a restart, until it is needed
	listener app.Func
	ready    bool
	pending  *engine.Request // to send once it is ready
	sent     map[string]bool // the texts that it holds
}

func (t *transport) start() {
	worker := browser.Host().Call("startWorker")
	t.worker = worker
	t.listener = app.FuncOf(func(_ app.Value, args []app.Value) any {
		ui.Do(func() {
			if t.worker != nil && t.worker.Equal(worker) {
				t.receive(args[0].Get("data"))
			}
		})
		return nil
	})
	worker.Set("onmessage", t.listener)
	worker.Set("onerror", t.listener)
}

func (t *transport) receive(message app.Value) {
	switch {
	case !message.Truthy() || message.Get("stopped").Truthy():
		t.client.Abort("The engine stopped, perhaps for lack of memory.")
	case message.Get("ready").Truthy():
		if t.ready = true; t.pending != nil {
			t.Send(*t.pending)
		}
	default:
		var res engine.Response
		if err := json.Unmarshal([]byte(message.Get("response").String()), &res); err != nil {
			res = failure(err)
		}
		t.client.Receive(res)
	}
}

func (t *transport) Send(req engine.Request) {
	if t.worker == nil {
		t.start()
	}
	if t.pending = &req; !t.ready {
		return
	}
	t.pending = nil
	request, err := json.Marshal(req)
	if err != nil {
		t.client.Receive(failure(err))
		return
	}
	texts, buffers, sent := browser.NewObject(), app.Window().Get("Array").New(), map[string]bool{}
	for _, f := range req.Work.Files {
		id := f.Text.ID()
		if !t.sent[id] && !sent[id] {
			array := browser.Bytes(f.Text.String())
			texts.Set(id, array)
			buffers.Call("push", array.Get("buffer"))
		}
		sent[id] = true
	}
	t.sent = sent
	t.worker.Call("postMessage", map[string]any{"request": string(request), "texts": texts}, buffers)
}

func (t *transport) Restart() {
	if t.worker != nil {
		t.worker.Set("onmessage", nil)
		t.worker.Set("onerror", nil)
		t.worker.Call("terminate")
		t.listener.Release()
	}
	*t = transport{client: t.client}
}
