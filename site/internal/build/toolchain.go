package build

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
)

// Root returns the top of the checkout that holds the working directory.
func Root() (string, error) {
	mod, err := goEnv("", "GOMOD")
	if err != nil {
		return "", err
	}
	root := filepath.Dir(mod)
	if _, err := os.Stat(filepath.Join(root, "site", "page")); err != nil {
		return "", errors.New("the site is built from a checkout of whydrop; run this inside one")
	}
	return root, nil
}

// Code that runs for a moment at a time is compiled without inlining, which makes it much smaller.
var seldomRun = []string{"github.com/whydrop/whydrop/wasm/...", "github.com/whydrop/whydrop/scenarios/...",
	"github.com/whydrop/whydrop/sim/link/...", "github.com/whydrop/whydrop/sim/report", "github.com/google/...", "github.com/alecthomas/..."}

// programs maps each WebAssembly file to its main package.
var programs = map[string]string{"whydrop.wasm": "./wasm", captureProgram: "./wasm/capture"}

// captureProgram writes capture files. gopacket makes it large and few visits need it, so it is fetched when it is wanted.
const captureProgram = "capture.wasm"

// compile returns the WebAssembly, and the loader of the toolchain that made it.
func compile(root string) (files, error) {
	scratch, err := os.MkdirTemp("", "whydrop-build")
	if err != nil {
		return nil, err
	}
	defer func() { _ = os.RemoveAll(scratch) }()
	modfile, err := slimModule(root, scratch)
	if err != nil {
		return nil, err
	}
	flags := []string{"build", "-modfile=" + modfile, "-trimpath", "-buildvcs=false", "-ldflags=-s -w"}
	for _, packages := range seldomRun {
		flags = append(flags, "-gcflags="+packages+"=-l")
	}
	env := []string{"GOOS=js", "GOARCH=wasm", "GOWASM=satconv,signext", "GOWORK=off"}
	for name, main := range programs {
		if _, err := goTool(root, env, slices.Concat(flags, []string{"-o", filepath.Join(scratch, name), main})...); err != nil {
			return nil, err
		}
	}
	made, err := readFiles(scratch, slices.Collect(maps.Keys(programs))...)
	if err != nil {
		return nil, err
	}
	goroot, err := goEnv(root, "GOROOT")
	if err != nil {
		return nil, err
	}
	made["wasm_exec.js"], err = os.ReadFile(filepath.Join(goroot, "lib", "wasm", "wasm_exec.js"))
	return made, err
}

func goEnv(dir, name string) (string, error) {
	value, err := goTool(dir, nil, "env", name)
	return strings.TrimSpace(string(value)), err
}

func goTool(dir string, env []string, args ...string) ([]byte, error) {
	var complaints bytes.Buffer
	cmd := exec.Command("go", args...)
	cmd.Dir, cmd.Env, cmd.Stderr = dir, append(os.Environ(), env...), &complaints
	out, err := cmd.Output()
	if err != nil {
		return nil, fmt.Errorf("go %s: %w\n%s", strings.Join(args, " "), err, &complaints)
	}
	return out, nil
}
