//go:build linux

package cgroup

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"golang.org/x/sys/unix"
)

// removalDeadline covers the kernel's work on processes that were already killed.
const removalDeadline = 3 * time.Second

// Dirs lists the group's folders that exist. Under v1, runc makes one in every hierarchy.
func (g Group) Dirs() []string {
	candidates := []string{g.dir("")}
	if !g.unified {
		hierarchies, _ := os.ReadDir(root)
		for _, hierarchy := range hierarchies {
			if hierarchy.IsDir() {
				candidates = append(candidates, g.dir(hierarchy.Name()))
			}
		}
	}
	var dirs []string
	for _, dir := range candidates {
		if unix.Access(dir, unix.F_OK) == nil {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

// Remove deletes the group and those below it, once their processes have gone.
func (g Group) Remove() error {
	deadline := time.Now().Add(removalDeadline)
	for _, dir := range g.Dirs() {
		for err := removeTree(dir); err != nil; err = removeTree(dir) {
			if time.Now().After(deadline) {
				return &fs.PathError{Op: "remove cgroup", Path: dir, Err: err}
			}
			time.Sleep(time.Millisecond)
		}
	}
	return nil
}

func removeTree(dir string) error {
	err := unix.Rmdir(dir)
	if err == nil || errors.Is(err, unix.ENOENT) {
		return nil
	}
	children, _ := os.ReadDir(dir)
	for _, child := range children {
		if child.IsDir() {
			err = errors.Join(err, removeTree(filepath.Join(dir, child.Name())))
		}
	}
	return err
}
