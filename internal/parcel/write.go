package parcel

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"
)

// Content is what a parcel is made from.
type Content struct {
	Manifest Manifest
	Record   Record
	Large    []Large
	// Files are the patch, blobs, reports and logs.
	Files []Source
}

// Source is one member that is streamed into a parcel.
type Source struct {
	Name string
	Size int64
	// Copy writes exactly Size bytes.
	Copy func(io.Writer) error
}

// Bytes returns a member that is already in memory.
func Bytes(name string, content []byte) Source {
	return Source{Name: name, Size: int64(len(content)), Copy: func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	}}
}

// Write streams a parcel and returns its digest. The same content gives the same bytes.
func Write(w io.Writer, content Content) (digest string, err error) {
	sources, err := content.documents()
	if err != nil {
		return "", err
	}
	hash := sha256.New()
	buffered := bufio.NewWriterSize(io.MultiWriter(w, hash), 64<<10)
	archive := tar.NewWriter(buffered)
	for _, source := range append(sources, content.Files...) {
		header := &tar.Header{Typeflag: tar.TypeReg, Name: source.Name, Size: source.Size, Mode: 0o644, ModTime: time.Unix(0, 0), Format: tar.FormatPAX}
		if err := archive.WriteHeader(header); err != nil {
			return "", err
		}
		if err := source.Copy(archive); err != nil {
			return "", fmt.Errorf("packing %q: %w", source.Name, err)
		}
	}
	if err := archive.Close(); err != nil {
		return "", err
	}
	err = buffered.Flush()
	return hex.EncodeToString(hash.Sum(nil)), err
}

func (c Content) documents() ([]Source, error) {
	c.Manifest.Version, c.Record.Version = Version, Version
	manifest, err := document(manifestName, c.Manifest)
	if err != nil {
		return nil, err
	}
	record, err := document(recordName, c.Record)
	if err != nil || len(c.Large) == 0 {
		return []Source{manifest, record}, err
	}
	large, err := document(largeName, c.Large)
	return []Source{manifest, record, large}, err
}

func document[T any](name string, value T) (Source, error) {
	encoded, err := json.MarshalIndent(value, "", " ")
	if err == nil {
		err = checkJSON(name, encoded)
	}
	return Bytes(name, append(encoded, '\n')), err
}

// FromFile returns a member that is the first size bytes of a file.
func FromFile(name, path string, size int64) Source {
	return Source{Name: name, Size: size, Copy: func(w io.Writer) error {
		file, err := os.Open(path)
		if err != nil {
			return err
		}
		defer file.Close()
		_, err = io.CopyN(w, file, size)
		return err
	}}
}
