package main

import (
	"bufio"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/whydrop/whydrop/sim"
)

func TestServeWithoutTheSiteSaysHowToGetIt(t *testing.T) {
	sh := newShell(t)
	got := sh.run("serve")
	assert.Equal(t, 2, got.status)
	assert.Contains(t, got.stderr, "make site")
	assert.Contains(t, sh.run("serve --site .").stderr, "no index.html")
}

func TestServeServesAFolderOnLoopback(t *testing.T) {
	server := newShell(t, "site/index.html", "<p>the page").command("serve", "--addr", "127.0.0.1:0", "--site", "site")
	stdout, err := server.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // the test's context has killed it
	line, err := bufio.NewReader(stdout).ReadString('\n')
	require.NoError(t, err)

	response, err := http.Get(strings.TrimSpace(strings.TrimPrefix(line, "whydrop is at ")))
	require.NoError(t, err)
	body, err := io.ReadAll(response.Body)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, "<p>the page", string(body))
	assert.Contains(t, response.Header.Get("Content-Security-Policy"), "default-src 'none'")
}

func TestTheCommandDescribesItself(t *testing.T) {
	sh := newShell(t)
	assert.Regexp(t, `^whydrop version \S+\n$`, sh.run("--version").stdout)
	assert.Contains(t, sh.run("completion bash").stdout, "__start_whydrop")
	assert.Contains(t, sh.run("__complete trace --saw", "").stdout, "intermittent\n")
	assert.Equal(t, sim.CaptureCommands()[0].Command+"\n", sh.run("capture").stdout)
	assert.Contains(t, sh.run("capture --all").stdout, "kubectl debug")
	for _, cmd := range rootCommand().Commands() {
		assert.Contains(t, sh.run(cmd.Name()+" --help").stdout, "Usage:")
	}
	assert.Equal(t, 2, sh.run("frobnicate").status)
}
