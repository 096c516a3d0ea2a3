package build

import (
	"bytes"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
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

// compile returns the WebAssembly, and the loader of the toolchain that made it.
func compile(root string) (files, error) {
	// The linker is skipped when its last output is still good, so the output is kept.
	binary := filepath.Join(root, ".cache", "whydrop.wasm")
	_, err := goTool(root, []string{"GOOS=js", "GOARCH=wasm", "GOWASM=satconv,signext"},
		"build", "-trimpath", "-buildvcs=false", "-ldflags=-s -w", "-o", binary, "./wasm")
	if err != nil {
		return nil, err
	}
	goroot, err := goEnv(root, "GOROOT")
	if err != nil {
		return nil, err
	}
	made := files{}
	for _, path := range []string{binary, filepath.Join(goroot, "lib", "wasm", "wasm_exec.js")} {
		if made[filepath.Base(path)], err = os.ReadFile(path); err != nil {
			return nil, err
		}
	}
	return made, nil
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
