package main

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"errors"
	"io/fs"
)

func packTar(files fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	compressor := gzip.NewWriter(&packed)
	w := tar.NewWriter(compressor)
	err := errors.Join(w.AddFS(files), w.Close(), compressor.Close())
	return packed.Bytes(), err
}

func packZip(files fs.FS) ([]byte, error) {
	var packed bytes.Buffer
	w := zip.NewWriter(&packed)
	err := errors.Join(w.AddFS(files), w.Close())
	return packed.Bytes(), err
}
