//go:build linux

// Package image makes a sandbox's root filesystem: a view of the host, or an OCI image.
//
// Resolve runs as the caller and decides what will show. Mount runs as root,
// in a mount namespace of its own, and only carries that out.
package image

import (
	"context"
	"path/filepath"
	"time"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
)

// Image is a resolved root filesystem. It crosses to the supervisor as JSON.
type Image struct {
	Ref string `json:"ref"`
	// Digest is that of the manifest for this platform. The host has none.
	Digest string `json:"digest,omitempty"`
	// Env holds NAME=VALUE pairs, PATH always among them.
	Env []string `json:"env"`
	// Command is the image's entrypoint, followed by its arguments.
	Command []string `json:"command,omitempty"`
	WorkDir string   `json:"work-dir,omitempty"`
	// Toolchains holds a name and a version for each one that PATH leads to.
	Toolchains []string `json:"toolchains,omitempty"`
	// Notes are facts for the record, such as a tag that could not be checked.
	Notes []string `json:"notes,omitempty"`

	// Root is the folder that holds an unpacked image. The fields below describe the host instead.
	Root    string   `json:"root,omitempty"`
	Folders []Folder `json:"folders,omitempty"`
	// Links maps the path of a symbolic link to its target.
	Links map[string]string `json:"links,omitempty"`
	// Hidden are paths in Folders that the sandbox must not see.
	Hidden []string `json:"hidden,omitempty"`
}

// Folder is a host folder that shows in the sandbox.
type Folder struct {
	Source string `json:"source"`
	Path   string `json:"path"`
	// Only, if set, names all that shows of the folder.
	Only []string `json:"only,omitempty"`
	// Private marks a toolchain that only its owner may read.
	Private bool `json:"private,omitempty"`
}

// Options says where Resolve may keep things, and what it must keep out.
type Options struct {
	// Store is the folder of unpacked images. The default is under $AIRLOCK_HOME.
	Store string
	// Checkout is the repository's folder. It never shows, and a relative OCI layout starts there.
	Checkout string
	// Progress, if set, gets a line for each stage of a pull.
	Progress func(string)
	// Timeout bounds a pull. The default is 15 minutes.
	Timeout time.Duration
}

// Resolve turns a task's `image` into a root filesystem, and pulls it if need be.
func Resolve(ctx context.Context, ref string, o Options) (Image, error) {
	if ref == config.HostImage {
		return resolveHost(o.Checkout)
	}
	return resolveOCI(ctx, ref, o)
}

// Shown lists what the sandbox sees, for the record.
func (img Image) Shown() []parcel.Mount {
	if img.Root != "" {
		return []parcel.Mount{{Path: "/", Source: img.Ref}}
	}
	var shown []parcel.Mount
	for _, folder := range img.Folders {
		for _, part := range folder.parts() {
			shown = append(shown, parcel.Mount{Path: filepath.Join(folder.Path, part), Source: filepath.Join(folder.Source, part)})
		}
	}
	return shown
}

func (f Folder) parts() []string {
	if len(f.Only) == 0 {
		return []string{"."}
	}
	return f.Only
}
