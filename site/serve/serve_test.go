package serve

import (
	"net/http"
	"net/http/httptest"
	"testing"
	"testing/fstest"

	"github.com/stretchr/testify/assert"
)

func get(path string) *httptest.ResponseRecorder {
	site := fstest.MapFS{
		"index.html":              {Data: []byte("<!doctype html>")},
		"static/abc/whydrop.wasm": {Data: []byte("module")},
	}
	w := httptest.NewRecorder()
	Handler(site).ServeHTTP(w, httptest.NewRequest(http.MethodGet, path, nil))
	return w
}

func TestThePageIsRevalidatedAndConfined(t *testing.T) {
	w := get("/")
	assert.Equal(t, http.StatusOK, w.Code)
	assert.Equal(t, "no-cache", w.Header().Get("Cache-Control"))
	assert.Contains(t, w.Header().Get("Content-Security-Policy"), "default-src 'none'")
}

func TestAReleaseIsCachedForGood(t *testing.T) {
	w := get("/static/abc/whydrop.wasm")
	assert.Equal(t, "application/wasm", w.Header().Get("Content-Type"))
	assert.Contains(t, w.Header().Get("Cache-Control"), "immutable")
}

func TestFoldersAndMissingFilesAreNotFoundAndNotCached(t *testing.T) {
	for _, path := range []string{"/static/", "/static/abc", "/static/old/whydrop.wasm"} {
		w := get(path)
		assert.Equal(t, http.StatusNotFound, w.Code, path)
		assert.Empty(t, w.Header().Get("Cache-Control"), path)
	}
}
