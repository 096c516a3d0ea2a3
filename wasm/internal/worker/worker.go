// Package worker runs the engine in a Web Worker, which is this same program started without a document.
//
// A message to the worker is {request, texts}: an engine.Request as JSON, and the bytes of each of its texts that the request
// before did not have. A message from it is {ready}, {response} or, from site/scripts/worker.js, {stopped}.
package worker

import (
	"encoding/json"
	"maps"
	"runtime"
	"runtime/debug"
	"time"

	"github.com/maxence-charriere/go-app/v9/pkg/app"

	"github.com/whydrop/whydrop/sim"
	"github.com/whydrop/whydrop/wasm/internal/browser"
	"github.com/whydrop/whydrop/wasm/internal/engine"
	"github.com/whydrop/whydrop/wasm/internal/text"
)

const (
	memoryLimit = 1 << 30
	pause       = 3 * time.Second
)

// Serve answers the page's requests. It does not return.
func Serve() {
	// With one thread, a collection that starts during a request lasts to its end and slows it by a quarter.
	// So garbage is collected when the user pauses, and otherwise only near a limit.
	debug.SetGCPercent(-1)
	debug.SetMemoryLimit(memoryLimit)
	collection := time.AfterFunc(pause, runtime.GC)

	s := &server{texts: map[string]*text.Text{}}
	app.Window().Set("onmessage", app.FuncOf(func(_ app.Value, args []app.Value) any {
		collection.Stop()
		s.handle(args[0].Get("data"))
		collection.Reset(pause)
		return nil
	}))
	app.Window().Call("postMessage", map[string]any{"ready": true})
	select {}
}

type server struct {
	engine engine.Engine
	texts  map[string]*text.Text
}

func (s *server) handle(message app.Value) {
	maps.Copy(s.texts, browser.Texts(message.Get("texts")))
	var req engine.Request
	err := json.Unmarshal([]byte(message.Get("request").String()), &req)
	if err == nil {
		err = req.Work.Resolve(s.texts)
	}
	if err != nil {
		respond(failure(err))
		return
	}
	clear(s.texts)
	for _, f := range req.Work.Files {
		s.texts[f.Text.ID()] = f.Text
	}
	s.engine.Handle(req, respond)
}

func respond(res engine.Response) {
	data, err := json.Marshal(res)
	if err != nil {
		respond(failure(err))
		return
	}
	app.Window().Call("postMessage", map[string]any{"response": string(data)})
}

func failure(err error) engine.Response {
	return engine.Response{Problem: &sim.Error{Message: "the page and its engine misunderstood each other: " + err.Error()}}
}
