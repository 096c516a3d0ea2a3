//go:build site

package main

import (
	"embed"
	"io/fs"
)

// The folder is not in the repository: whydrop-dist lays the built site over it with `go build -overlay`.
//
//go:embed all:site
var embedded embed.FS

func init() {
	builtInSite, _ = fs.Sub(embedded, "site") // only a malformed name fails
}
