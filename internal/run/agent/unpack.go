//go:build linux

package agent

import (
	"archive/tar"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
)

// InstallScript installs the package named by $1, runs none of its scripts, and writes the result to standard output.
const InstallScript = `mkdir /tmp/agent && cd /tmp/agent &&
npm install --prefix . --ignore-scripts --no-package-lock --loglevel error "$@" >&2 && tar -cf - node_modules`

// InstallArgs are the arguments for InstallScript.
func (c CLI) InstallArgs() []string {
	if c.Musl {
		return []string{c.Package, "--libc=musl"}
	}
	return []string{c.Package}
}

// Store fills the cache from the archive that install writes. The cache appears whole or not at all.
func (c CLI) Store(install func(archive io.Writer) error) error {
	partial, err := os.MkdirTemp(filepath.Dir(c.Cache), "partial-")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(partial) }()
	reader, writer := io.Pipe()
	unpacked := make(chan error, 1)
	go func() {
		err := unpack(reader, partial)
		_, _ = io.Copy(io.Discard, reader)
		unpacked <- err
	}()
	err = install(writer)
	_ = writer.Close()
	if unpackErr := <-unpacked; err != nil || unpackErr != nil {
		return cmp.Or(err, unpackErr)
	}
	staged := c
	if staged.Cache = partial; staged.Installed().Missing() {
		return errors.New("the package holds no program for this machine")
	}
	// Another run may have been faster.
	if err := os.Rename(partial, c.Cache); err != nil && c.Installed().Missing() {
		return err
	}
	return nil
}

// unpack keeps plain files only: the archive comes from a sandbox, and no CLI needs its links.
func unpack(archive io.Reader, dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer func() { _ = root.Close() }()
	for members := tar.NewReader(archive); ; {
		header, err := members.Next()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err == nil && header.Typeflag == tar.TypeReg {
			err = unpackFile(root, header, members)
		}
		if err != nil {
			return err
		}
	}
}

func unpackFile(root *os.Root, header *tar.Header, content io.Reader) error {
	if err := root.MkdirAll(filepath.Dir(header.Name), 0o755); err != nil {
		return err
	}
	file, err := root.OpenFile(header.Name, os.O_WRONLY|os.O_CREATE|os.O_EXCL, header.FileInfo().Mode().Perm()&0o755|0o644)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, content)
	return errors.Join(err, file.Close())
}
