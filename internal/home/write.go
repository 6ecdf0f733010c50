package home

import (
	"errors"
	"os"
	"path/filepath"
)

// Create makes a private file that appears whole or not at all. If the file
// exists, or another process is first, the error is fs.ErrExist.
func Create(path string, content []byte) error {
	return write(path, content, 0o600, os.Link)
}

// Replace writes a file so that a reader sees all of the old content or all of the new.
func Replace(path string, content []byte, mode os.FileMode) error {
	return write(path, content, mode, os.Rename)
}

// write stands in for renameio, which does not build for Windows.
func write(path string, content []byte, mode os.FileMode, publish func(from, to string) error) error {
	temp, err := os.CreateTemp(filepath.Dir(path), ".airlock-*")
	if err != nil {
		return err
	}
	defer os.Remove(temp.Name())
	_, err = temp.Write(content)
	if err := errors.Join(err, temp.Chmod(mode), temp.Close()); err != nil {
		return err
	}
	return publish(temp.Name(), path)
}
