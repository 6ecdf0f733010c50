//go:build linux

package image

import (
	"cmp"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/overlay"
)

// MountOptions is what a sandbox needs in its root, beyond the image.
type MountOptions struct {
	// UID, GID and Home make the account that steps run as.
	UID, GID int
	Home     string
	// Dirs are mount points to make.
	Dirs []string
	// Files are added to the root, in place of the image's own.
	Files map[string][]byte
	// Scratch is a folder in which Mount may work. It leaves nothing there. The default is dir's parent.
	Scratch string
	// Writable, if set, is an empty folder that takes writes to an OCI image, all
	// of whose files then belong to UID. A service needs that. The host's view ignores it.
	Writable string
}

// Mount assembles the root filesystem at dir. One lazy unmount of dir undoes it.
//
// All that Airlock adds or hides is first laid out on a small tmpfs, the
// skeleton, which then is the top layer of every overlay.
func Mount(img Image, dir string, o MountOptions) (err error) {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	stage, err := os.MkdirTemp(cmp.Or(o.Scratch, filepath.Dir(dir)), "image-")
	if err != nil {
		return err
	}
	defer os.Remove(stage)
	if err := overlay.Tmpfs(stage, 0o700); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, overlay.Unmount(stage)) }()
	if err := unix.Mount("", stage, "", unix.MS_PRIVATE, ""); err != nil {
		return os.NewSyscallError("make a mount private", err)
	}
	a := assembly{stage: stage, dir: dir, skeleton: skeleton{img: img, dir: filepath.Join(stage, "root")}, account: overlay.Owner{UID: o.UID, GID: o.GID}}
	if err := a.skeleton.build(o); err != nil {
		return fmt.Errorf("prepare the root of image %s: %w", img.Ref, err)
	}
	if img.Root != "" {
		return a.mountUnpacked(o.Writable)
	}
	return a.mountHost()
}

// assembly is one root filesystem in the making.
type assembly struct {
	stage, dir string
	skeleton   skeleton
	account    overlay.Owner
}

func (a assembly) mountUnpacked(writable string) error {
	root := a.skeleton.img.Root
	if writable == "" {
		return overlay.Mount([]string{a.skeleton.dir, root}, "", "", a.dir)
	}
	mapped, err := a.asAccount(root, root)
	if err != nil {
		return fmt.Errorf("give image %s to the sandbox's user: %w", a.skeleton.img.Ref, err)
	}
	upper, work := filepath.Join(writable, "upper"), filepath.Join(writable, "work")
	err = errors.Join(os.MkdirAll(work, 0o700), os.Mkdir(upper, 0o755), os.Chown(upper, a.account.UID, a.account.GID), a.skeleton.giveTo(a.account))
	if err != nil {
		return err
	}
	return overlay.Mount([]string{a.skeleton.dir, mapped}, upper, work, a.dir)
}

func (a assembly) mountHost() error {
	if err := overlay.Bind(a.skeleton.dir, a.dir); err != nil {
		return err
	}
	// An outer folder must be in place before one inside it.
	folders := slices.Clone(a.skeleton.img.Folders)
	slices.SortStableFunc(folders, func(x, y Folder) int { return cmp.Compare(x.Path, y.Path) })
	for _, folder := range folders {
		if err := a.mountFolder(folder); err != nil {
			return errors.Join(fmt.Errorf("show %s: %w", folder.Source, err), overlay.Unmount(a.dir))
		}
	}
	return nil
}

func (a assembly) mountFolder(folder Folder) error {
	source := folder.Source
	if folder.Private {
		var err error
		// Were it left unreadable, another version further down PATH would run unnoticed.
		if source, err = a.asAccount(source, filepath.Join(source, folder.parts()[0])); err != nil {
			return fault.Failf("only its owner may read this toolchain: %w", err).WithFix("run `chmod -R a+rX %s`, or take it off PATH", folder.Source)
		}
	}
	for _, part := range folder.parts() {
		if path := filepath.Join(folder.Path, part); !a.skeleton.complete[path] {
			if err := a.mountPart(filepath.Join(source, part), path); err != nil {
				return err
			}
		}
	}
	return nil
}

func (a assembly) mountPart(source, path string) error {
	if a.skeleton.dirs[path] {
		return overlay.Mount([]string{filepath.Join(a.skeleton.dir, path), source}, "", "", filepath.Join(a.dir, path))
	}
	// An overlay is of folders, so a large file's folder is mounted out of sight first.
	folder, err := os.MkdirTemp(a.stage, "")
	if err != nil {
		return err
	}
	if err := overlay.Show(filepath.Dir(source), folder, overlay.Options{}); err != nil {
		return err
	}
	return overlay.Bind(filepath.Join(folder, filepath.Base(source)), filepath.Join(a.dir, path))
}

// asAccount returns a view of source in which the sandbox's account stands in for the owner of sample.
func (a assembly) asAccount(source, sample string) (string, error) {
	var stat unix.Stat_t
	if err := unix.Stat(sample, &stat); err != nil {
		return "", &os.PathError{Op: "stat", Path: sample, Err: err}
	}
	ids, err := overlay.NewIDMap(overlay.Owner{UID: int(stat.Uid), GID: int(stat.Gid)}, a.account)
	if err != nil {
		return "", err
	}
	defer ids.Close()
	mapped, err := os.MkdirTemp(a.stage, "")
	if err != nil {
		return "", err
	}
	return mapped, ids.Clone(source, mapped)
}
