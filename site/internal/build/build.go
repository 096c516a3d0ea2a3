// Package build writes the static site.
//
// Everything but the page and its service worker goes in static/RELEASE, named by a hash of its content, so that it can be
// cached for good. All addresses are relative, so the folder works under any path.
package build

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"html/template"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/whydrop/whydrop/site/internal/hosting"
)

// files maps a path in the site to its content.
type files map[string][]byte

// Site builds the site from the checkout that holds the working directory, and writes it to the folder out.
func Site(out string) error {
	if err := checkReplaceable(out); err != nil {
		return err
	}
	root, err := Root()
	if err != nil {
		return err
	}
	static, err := staticFiles(root)
	if err != nil {
		return err
	}
	firstScreen, err := goTool(root, nil, "run", "./wasm")
	if err != nil {
		return err
	}
	site, err := assemble(os.DirFS(filepath.Join(root, "site", "page")), static, firstScreen)
	if err != nil {
		return err
	}
	return site.write(out)
}

// checkReplaceable refuses a folder that holds something other than an earlier build.
func checkReplaceable(out string) error {
	entries, err := os.ReadDir(out)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	isWorker := func(e fs.DirEntry) bool { return e.Name() == "sw.js" }
	if len(entries) > 0 && !slices.ContainsFunc(entries, isWorker) {
		return fmt.Errorf("%s is not empty and holds no earlier build; name an empty folder", out)
	}
	return err
}

// staticFiles returns the content of a release's folder.
func staticFiles(root string) (files, error) {
	static, err := compile(root)
	if err != nil {
		return nil, err
	}
	source := os.DirFS(filepath.Join(root, "site"))
	for _, pattern := range []string{"scripts/*.js", "page/icon.svg", "page/manifest.json", "styles/*.css"} {
		names, err := fs.Glob(source, pattern)
		if err != nil {
			return nil, err
		}
		for _, name := range names {
			data, err := fs.ReadFile(source, name)
			if err != nil {
				return nil, err
			}
			target := filepath.Base(name)
			if filepath.Ext(name) == ".css" {
				target = "styles.css" // joined in the order of their names
			}
			static[target] = append(static[target], data...)
		}
	}
	return static, nil
}

// assemble puts the page and the service worker beside a release's folder.
func assemble(page fs.FS, static files, firstScreen []byte) (files, error) {
	index, err := fs.ReadFile(page, "index.html")
	if err != nil {
		return nil, err
	}
	worker, err := fs.ReadFile(page, "sw.js")
	if err != nil {
		return nil, err
	}
	release := static.hash(index, worker, firstScreen)
	folder := "static/" + release + "/"

	site := files{}
	for name, data := range static {
		site[folder+name] = data
	}
	offline, err := json.Marshal(struct {
		Name  string   `json:"name"`
		Files []string `json:"files"`
	}{release, slices.Sorted(maps.Keys(site))})
	if err != nil {
		return nil, err
	}
	site["sw.js"] = fmt.Appendf(nil, "const RELEASE = %s;\n%s", offline, worker)
	site["index.html"], err = renderIndex(index, folder, firstScreen)
	return site, err
}

func renderIndex(source []byte, folder string, firstScreen []byte) ([]byte, error) {
	index, err := template.New("index.html").Parse(string(source))
	if err != nil {
		return nil, err
	}
	var page bytes.Buffer
	err = index.Execute(&page, struct {
		Static, Policy string
		FirstScreen    template.HTML
	}{folder, hosting.PagePolicy, template.HTML(firstScreen)})
	return page.Bytes(), err
}

func (f files) hash(more ...[]byte) string {
	h := sha256.New()
	for _, name := range slices.Sorted(maps.Keys(f)) {
		fmt.Fprintln(h, name, sha256.Sum256(f[name]))
	}
	for _, data := range more {
		fmt.Fprintln(h, sha256.Sum256(data))
	}
	return fmt.Sprintf("%x", h.Sum(nil)[:6])
}

func (f files) write(out string) error {
	if err := os.RemoveAll(filepath.Join(out, "static")); err != nil {
		return err
	}
	for name, data := range f {
		path := filepath.Join(out, filepath.FromSlash(name))
		if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
			return err
		}
		if err := os.WriteFile(path, data, 0o644); err != nil {
			return err
		}
	}
	return nil
}
