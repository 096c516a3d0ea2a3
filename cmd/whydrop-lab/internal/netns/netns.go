//go:build linux

// Package netns makes anonymous network namespaces, and runs code and commands inside them.
package netns

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"sync"
	"time"

	"golang.org/x/sys/unix"
)

// commandLimit is generous because an emulated machine on a busy host is slow.
const commandLimit = 10 * time.Minute

const ownNamespace = "/proc/thread-self/ns/net"

// home is the namespace that the process started in. A thread asks for it before it leaves.
var home = sync.OnceValues(func() (*os.File, error) { return os.Open(ownNamespace) })

// A Namespace has no name, so it ends when it is closed or the process ends.
type Namespace struct {
	file *os.File
}

// New makes a namespace.
func New() (*Namespace, error) {
	ns := new(Namespace)
	err := away(func() error { return unix.Unshare(unix.CLONE_NEWNET) }, func() (err error) {
		ns.file, err = os.Open(ownNamespace)
		return err
	})
	if errors.Is(err, unix.EPERM) {
		return nil, errors.New("making a network namespace needs root")
	}
	return ns, err
}

// away runs f on a thread that leave has moved to another namespace, and brings the thread back.
func away(leave, f func() error) error {
	back, err := home()
	if err != nil {
		return err
	}
	runtime.LockOSThread()
	if err := leave(); err != nil {
		runtime.UnlockOSThread()
		return err
	}
	err = f()
	if stuck := unix.Setns(int(back.Fd()), unix.CLONE_NEWNET); stuck != nil {
		return stuck // the thread stays locked, and ends with its goroutine
	}
	runtime.UnlockOSThread()
	return err
}

// Do runs f inside the namespace. The sockets, the files under /proc/sys/net and the processes that f opens stay there.
// Calls must not nest.
func (ns *Namespace) Do(f func() error) error {
	return away(func() error { return unix.Setns(int(ns.file.Fd()), unix.CLONE_NEWNET) }, f)
}

// Path names the namespace to another process, as `ip link ... netns` takes it.
func (ns *Namespace) Path() string { return fmt.Sprintf("/proc/%d/fd/%d", os.Getpid(), ns.file.Fd()) }

// Close lets the namespace go, once its sockets are closed too.
func (ns *Namespace) Close() { _ = ns.file.Close() }

// Socket opens a socket in the namespace.
func (ns *Namespace) Socket(domain, kind, proto int) (fd int, err error) {
	err = ns.Do(func() error {
		fd, err = unix.Socket(domain, kind|unix.SOCK_CLOEXEC, proto)
		return err
	})
	return fd, err
}

// ReadFile reads a file under /proc/sys/net or /proc/thread-self/net as the namespace has it. A missing one is empty.
func (ns *Namespace) ReadFile(path string) string {
	var text []byte
	_ = ns.Do(func() (err error) {
		text, err = os.ReadFile(path)
		return err
	})
	return string(text)
}

// Command runs a program and returns all that it printed. It has the input as its file descriptor 3.
func (ns *Namespace) Command(input string, args ...string) (string, error) {
	fd, err := unix.MemfdCreate("input", unix.MFD_CLOEXEC)
	if err != nil {
		return "", err
	}
	file := os.NewFile(uintptr(fd), "input")
	defer func() { _ = file.Close() }()
	if _, err := file.WriteAt([]byte(input), 0); err != nil {
		return "", err
	}
	ctx, cancel := context.WithTimeout(context.Background(), commandLimit)
	defer cancel()
	var out strings.Builder
	cmd := exec.CommandContext(ctx, args[0], args[1:]...)
	cmd.Stdout, cmd.Stderr, cmd.ExtraFiles, cmd.WaitDelay = &out, &out, []*os.File{file}, time.Minute
	// Legacy iptables locks one file for the whole machine, which namespaces built side by side need not share.
	cmd.Env = append(os.Environ(), "LC_ALL=C", "XTABLES_LOCKFILE=/proc/self/fd/3")
	if err = ns.Do(cmd.Start); err == nil {
		err = cmd.Wait()
	}
	if err != nil {
		return "", fmt.Errorf("%s (%s: %w)", strings.TrimSpace(out.String()), args[0], err)
	}
	return out.String(), nil
}

// Shell runs a script with bash. It stops at the first command that fails, and the error names that line.
func (ns *Namespace) Shell(script string) (string, error) {
	const strict = `set -eE; trap 'echo "line $LINENO failed"' ERR; sudo() { "$@"; }; `
	return ns.Command(strict+script, "bash", "/proc/self/fd/3")
}
