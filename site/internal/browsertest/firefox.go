package browsertest

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
)

// Marionette takes a free port, and no name is looked up, so Firefox reaches only loopback.
const firefoxPreferences = `user_pref("marionette.port", 0);
user_pref("network.dns.disabled", true);
user_pref("network.trr.mode", 5);
user_pref("network.proxy.type", 0);
`

// TextInFirefox opens a route in Firefox, and returns the text of an element once it is there.
func TextInFirefox(t testing.TB, route, selector string) string {
	t.Helper()
	path := program(t, "WHYDROP_FIREFOX", "firefox-esr", "firefox-esr", "firefox", "/Applications/Firefox.app/Contents/MacOS/firefox")
	base, profile := Serve(t).URL, t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(profile, "user.js"), []byte(firefoxPreferences), 0o644))

	ctx, stop := context.WithCancel(context.Background())
	firefox := exec.CommandContext(ctx, path, "--headless", "--marionette", "--no-remote", "--profile", profile)
	firefox.Env = append(os.Environ(), "HOME="+profile)
	require.NoError(t, firefox.Start())
	defer func() {
		stop()
		_ = firefox.Wait() // it was killed, if it had not quit
	}()

	m := connect(t, profile)
	defer func() { _ = m.conn.Close() }()
	m.call("WebDriver:NewSession", `{}`)
	m.call("WebDriver:Navigate", fmt.Sprintf(`{"url": %q}`, base+"/#"+route))
	script := fmt.Sprintf(`{"script": "return document.querySelector(arguments[0])?.textContent ?? ''", "args": [%q]}`, selector)
	var text struct{ Value string }
	for start := time.Now(); text.Value == "" && time.Since(start) < patience; time.Sleep(100 * time.Millisecond) {
		require.NoError(t, json.Unmarshal(m.call("WebDriver:ExecuteScript", script), &text))
	}
	m.call("Marionette:Quit", `{}`)
	_, _ = firefox.Process.Wait() // so that nothing writes to the profile while it is removed
	return text.Value
}

// marionette speaks Firefox's own automation protocol, which needs no driver: each message is its length, a colon, and JSON.
type marionette struct {
	t    testing.TB
	conn net.Conn
	in   *bufio.Reader
}

func connect(t testing.TB, profile string) *marionette {
	var port []byte
	require.Eventually(t, func() bool {
		port, _ = os.ReadFile(filepath.Join(profile, "MarionetteActivePort"))
		return len(port) > 0
	}, patience, 100*time.Millisecond, "Firefox did not start")
	conn, err := net.Dial("tcp", "127.0.0.1:"+strings.TrimSpace(string(port)))
	require.NoError(t, err)
	require.NoError(t, conn.SetDeadline(time.Now().Add(3*patience)))
	m := &marionette{t, conn, bufio.NewReader(conn)}
	m.read() // its greeting
	return m
}

func (m *marionette) read() []byte {
	var length int
	_, err := fmt.Fscanf(m.in, "%d:", &length)
	require.NoError(m.t, err)
	message := make([]byte, length)
	_, err = io.ReadFull(m.in, message)
	require.NoError(m.t, err)
	return message
}

func (m *marionette) call(command, params string) json.RawMessage {
	message := fmt.Sprintf(`[0, 1, %q, %s]`, command, params)
	_, err := fmt.Fprintf(m.conn, "%d:%s", len(message), message)
	require.NoError(m.t, err)
	var response [4]json.RawMessage // kind, id, error, result
	require.NoError(m.t, json.Unmarshal(m.read(), &response))
	require.JSONEq(m.t, "null", string(response[2]), command)
	return response[3]
}
