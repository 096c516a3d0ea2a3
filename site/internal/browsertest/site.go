// Package browsertest drives the built site in a real browser, for tests and benchmarks.
//
//	func TestMain(m *testing.M) { browsertest.Main(m) }
//
//	func TestSomething(t *testing.T) {
//		tab := browsertest.Open(t, "/examples/canal-hairpin")
//		tab.WaitText("#verdict", "Timeout")
//	}
//
// The site is built once a run, and served on loopback with the headers of netlify.toml. Every wait is for a condition,
// with a generous limit, so a loaded machine only makes tests slow. A test fails if its page logs an error,
// or asks another origin for anything.
//
// WHYDROP_SITE names a folder that is already built. WHYDROP_CHROMIUM and WHYDROP_FIREFOX name browsers that are not on PATH.
// Where CI is set, a missing tool fails a test; elsewhere the test is skipped, and says how to get the tool.
package browsertest

import (
	"io/fs"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/site/internal/build"
	"github.com/whydrop/whydrop/site/internal/hosting"
	"github.com/whydrop/whydrop/site/internal/netlify"
)

// scratch is the run's temporary folder.
var scratch string

// Main runs a package's tests, and then removes the site that they built and all that their browsers left.
func Main(m *testing.M) {
	var err error
	if scratch, err = os.MkdirTemp("", "whydrop-site"); err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	// A browser that is killed leaves its temporary files. A folder named after a test would be too long a path for Chromium's socket.
	if err := os.Setenv("TMPDIR", scratch); err != nil {
		panic(err)
	}
	m.Run()
}

var root = sync.OnceValues(build.Root)

// Path returns the place of a file of the checkout.
func Path(t testing.TB, name string) string {
	top, err := root()
	require.NoError(t, err)
	return filepath.Join(top, filepath.FromSlash(name))
}

var built = sync.OnceValues(func() (string, error) {
	if dir := os.Getenv("WHYDROP_SITE"); dir != "" {
		return dir, nil
	}
	top, err := root()
	if err != nil {
		return "", err
	}
	// go test knows only of the sources that this process looks at, and would otherwise reuse a result after they change.
	for _, folder := range []string{"wasm", "sim", "scenarios"} {
		if err := filepath.Walk(filepath.Join(top, folder), func(_ string, _ fs.FileInfo, err error) error { return err }); err != nil {
			return "", err
		}
	}
	dir := filepath.Join(scratch, "site")
	return dir, build.Site(dir)
})

// Site returns the built site.
func Site(t testing.TB) fs.FS {
	dir, err := built()
	require.NoError(t, err)
	return os.DirFS(dir)
}

// Handler serves a site with the headers of netlify.toml.
func Handler(t testing.TB, site fs.FS) http.Handler {
	rules, err := netlify.Headers(Path(t, "netlify.toml"))
	require.NoError(t, err)
	return hosting.Handler(site, rules)
}

// Serve serves the built site until the test ends.
func Serve(t testing.TB) *httptest.Server {
	server := httptest.NewServer(Handler(t, Site(t)))
	t.Cleanup(server.Close)
	return server
}

// missing ends a test that lacks a tool.
func missing(t testing.TB, instructions string) {
	t.Helper()
	if os.Getenv("CI") != "" {
		t.Fatal(instructions)
	}
	t.Skip(instructions)
}

// program finds a browser by a setting, or else by its names.
func program(t testing.TB, setting, debian string, names ...string) string {
	t.Helper()
	if path := os.Getenv(setting); path != "" {
		return path
	}
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	missing(t, "This test needs a browser. Run `sudo apt-get install "+debian+"`, or set "+setting+" to its path.")
	return ""
}
