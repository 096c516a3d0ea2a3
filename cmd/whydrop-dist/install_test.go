package main

import (
	"bufio"
	"io"
	"io/fs"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

const repository = "../.."

// run returns what a command printed. It must succeed.
func run(t *testing.T, dir string, env []string, command ...string) string {
	cmd := exec.Command(command[0], command[1:]...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	var stderr strings.Builder
	cmd.Stderr = &stderr
	printed, err := cmd.Output()
	require.NoError(t, err, "%s\n%s", command, stderr.String())
	return strings.TrimSpace(string(printed))
}

// dependOnSources looks at every source, because go test reuses a result until a file that this process saw has changed.
func dependOnSources(t *testing.T) {
	for _, folder := range []string{"cmd", "scenarios", "sim", "site", "wasm"} {
		require.NoError(t, filepath.WalkDir(filepath.Join(repository, folder), func(_ string, _ fs.DirEntry, err error) error { return err }))
	}
}

func assertTraces(t *testing.T, whydrop string) {
	dump, err := filepath.Abs(repository + "/cmd/whydrop/testdata/gw.txt")
	require.NoError(t, err)
	assert.Regexp(t, "^CONNECTED: ", run(t, t.TempDir(), nil, whydrop, "trace", "--from", "gw", "--to", "10.0.0.5:80", dump))
}

func TestGoInstallWorksOutsideTheCheckout(t *testing.T) {
	if testing.Short() {
		t.Skip("it builds the command")
	}
	dependOnSources(t)
	// The sources as they are now, committed or not, become a repository that stands in for the module's address.
	origin, elsewhere := t.TempDir(), t.TempDir()
	sources, err := filepath.Abs(repository)
	require.NoError(t, err)
	git := []string{"GIT_DIR=" + origin, "GIT_WORK_TREE=" + sources, "GIT_CONFIG_GLOBAL=" + os.DevNull}
	run(t, sources, git, "git", "init", "--quiet")
	run(t, sources, git, "git", "add", "--all")
	run(t, sources, git, "git", "-c", "user.name=test", "-c", "user.email=test@example.org", "commit", "--quiet", "--message", "Release")
	run(t, sources, git, "git", "tag", "v0.1.0")

	// A module cache of its own keeps that version out of the real one, which serves the dependencies.
	cache, proxy := run(t, sources, nil, "go", "env", "GOMODCACHE"), run(t, sources, nil, "go", "env", "GOPROXY")
	run(t, elsewhere, []string{
		"GOBIN=" + elsewhere, "GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw -trimpath", "CGO_ENABLED=0", "GOSUMDB=off",
		"GOPROXY=file://" + filepath.ToSlash(cache) + "/cache/download," + proxy, "GOPRIVATE=github.com/whydrop", "GONOPROXY=github.com/whydrop",
		"GIT_ALLOW_PROTOCOL=file", "GIT_CONFIG_COUNT=1",
		"GIT_CONFIG_KEY_0=url.file://" + filepath.ToSlash(origin) + ".insteadOf", "GIT_CONFIG_VALUE_0=https://github.com/whydrop/whydrop",
	}, "go", "install", "github.com/whydrop/whydrop/cmd/whydrop@v0.1.0")

	whydrop := filepath.Join(elsewhere, "whydrop")
	assert.Equal(t, "whydrop version v0.1.0", run(t, elsewhere, nil, whydrop, "--version"))
	assertTraces(t, whydrop)
}

func TestTheLinuxArchiveTracesAndServesElsewhere(t *testing.T) {
	if testing.Short() || runtime.GOOS != "linux" {
		t.Skip("it builds the site, and runs a Linux binary")
	}
	dependOnSources(t)
	out, elsewhere, name := t.TempDir(), t.TempDir(), "whydrop_v1.2.3_linux_"+runtime.GOARCH
	run(t, repository, nil, "go", "run", "./cmd/whydrop-dist", "-out", out, "-version", "v1.2.3", "-targets", "linux/"+runtime.GOARCH)
	assert.Equal(t, name+".tar.gz: OK\nwhydrop-site_v1.2.3.zip: OK", run(t, out, []string{"LC_ALL=C"}, "sha256sum", "--check", "SHA256SUMS"))
	run(t, elsewhere, nil, "tar", "-xzf", filepath.Join(out, name+".tar.gz"))

	whydrop := filepath.Join(elsewhere, name, "whydrop")
	assert.Equal(t, "whydrop version v1.2.3", run(t, elsewhere, nil, whydrop, "--version"))
	assertTraces(t, whydrop)

	server := exec.CommandContext(t.Context(), whydrop, "serve", "--addr", "127.0.0.1:0")
	server.Dir = elsewhere
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)
	address := strings.TrimSpace(strings.TrimPrefix(line, "whydrop is at "))

	static := regexp.MustCompile(`static/\w+/`).FindString(get(t, address))
	require.NotEmpty(t, static)
	assert.True(t, strings.HasPrefix(get(t, address+static+"whydrop.wasm"), "\x00asm"))
}

func get(t *testing.T, url string) string {
	response, err := http.Get(url)
	require.NoError(t, err)
	defer func() { _ = response.Body.Close() }()
	require.Equal(t, http.StatusOK, response.StatusCode, url)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	return string(body)
}
