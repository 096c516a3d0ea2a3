package build

import (
	"bytes"
	_ "embed"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
)

// go-app keeps its HTTP server and its encrypted storage in the same package as its elements. The page uses neither, but
// the linker must keep whatever their imports initialise: net/http, TLS and their tables, a fifth of the download.
// So the WebAssembly is built from a copy of go-app without those files. All else, tests included, uses go-app as it is.

const (
	goApp = "github.com/maxence-charriere/go-app/v9"
	// go-app imports this for the IDs of devices and observers, which the page does not use, and it imports all of crypto.
	uuidImport = "\t\"github.com/google/uuid\"\n"
)

var serverFiles = []string{"http.go", "resource.go", "static.go", "wasm.go", "crypto.go"}

// standIn declares the few names that the rest of the package needs from the files left out.
//
//go:embed standin.go.txt
var standIn []byte

// slimModule makes the copy, and writes in scratch a go.mod that uses it, for the go command's -modfile.
func slimModule(root, scratch string) (string, error) {
	if _, err := goTool(root, nil, "mod", "download", goApp); err != nil {
		return "", err
	}
	dir, err := goTool(root, nil, "list", "-m", "-f", "{{.Dir}}", goApp)
	if err != nil {
		return "", err
	}
	original, err := readFiles(strings.TrimSpace(string(dir)), "go.mod", "pkg/app/*.go", "pkg/errors/*.go")
	if err != nil {
		return "", err
	}
	slim := files{"pkg/app/standin.go": standIn}
	for name, data := range original {
		if !strings.HasSuffix(name, "_test.go") && !slices.Contains(serverFiles, filepath.Base(name)) {
			slim[name] = bytes.Replace(data, []byte(uuidImport), nil, 1)
		}
	}
	// The program records this path, so it must be the same in every checkout for a build to be reproducible.
	folder := "./.cache/go-app-" + slim.hash()
	if err := slim.writeOnce(filepath.Join(root, folder)); err != nil {
		return "", err
	}
	module, err := readFiles(root, "go.mod", "go.sum")
	if err != nil {
		return "", err
	}
	module["go.mod"] = fmt.Appendf(module["go.mod"], "\nreplace %s => %s\n", goApp, folder)
	return filepath.Join(scratch, "go.mod"), module.write(scratch)
}
