// Package serve serves whydrop's built site.
package serve

import (
	"io/fs"
	"net/http"

	"github.com/whydrop/whydrop/site/internal/hosting"
)

// Handler serves a built site, whose index.html is at the root of site, with the headers that netlify.toml sets:
// the content security policy, the type of the WebAssembly, and caching.
func Handler(site fs.FS) http.Handler { return hosting.Handler(site, hosting.Rules()) }
