// Wasm is whydrop's page. In a document it draws the interface, and in a Web Worker it runs the engine.
// Built natively, it prints the first screen as HTML for the site's build.
package main

import (
	"fmt"

	"github.com/maxence-charriere/go-app/v9/pkg/app"

	"github.com/whydrop/whydrop/wasm/internal/browser"
	"github.com/whydrop/whydrop/wasm/internal/engine"
	"github.com/whydrop/whydrop/wasm/internal/playground"
	"github.com/whydrop/whydrop/wasm/internal/shell"
	"github.com/whydrop/whydrop/wasm/internal/worker"
)

func main() {
	switch {
	case app.IsServer:
		site, _ := pages(engine.Local())
		site.Open("")
		fmt.Print(site.View().HTML())
	case !browser.Document().Truthy():
		worker.Serve()
	default:
		client := worker.Start()
		site, home := pages(client)
		home.Load()
		site.Run(client.Idle)
	}
}

// pages lists the site's pages, in the order of their links in the header.
func pages(client *engine.Client) (*shell.Shell, *playground.Playground) {
	home := playground.New(client)
	return shell.New(home), home
}
