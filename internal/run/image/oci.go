//go:build linux

package image

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	securejoin "github.com/cyphar/filepath-securejoin"
	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/fspath"
)

const defaultTimeout = 15 * time.Minute

func platform() v1.Platform { return v1.Platform{OS: "linux", Architecture: runtime.GOARCH} }

func resolveOCI(ctx context.Context, ref string, o Options) (Image, error) {
	s, err := openStore(o)
	if err != nil {
		return Image{}, err
	}
	timeout := cmp.Or(o.Timeout, defaultTimeout)
	bounded, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	var img Image
	if dir, tag, ok := parseLayout(ref); ok {
		if !filepath.IsAbs(dir) {
			dir = filepath.Join(o.Checkout, dir)
		}
		img, err = s.fromLayout(bounded, dir, tag)
	} else {
		img, err = s.fromRegistry(bounded, ref)
	}
	switch {
	case err == nil:
		img.Ref, img.Env = ref, slices.DeleteFunc(img.Env, img.namesAnEmptyStore)
		return img, nil
	case ctx.Err() != nil:
		return Image{}, context.Cause(ctx)
	case errors.Is(bounded.Err(), context.DeadlineExceeded):
		return Image{}, fault.Failf("image %s: not ready after %s", ref, timeout).WithFix("check the registry, or use a smaller image or a nearer mirror")
	}
	return Image{}, fmt.Errorf("image %s: %w", ref, err)
}

// namesAnEmptyStore reports whether the variable has Go or Cargo download into a folder of the
// image, which is read-only, and the image brings nothing there. Without the variable they use $HOME.
func (img Image) namesAnEmptyStore(variable string) bool {
	name, dir, _ := strings.Cut(variable, "=")
	contents, isStore := map[string][]string{"GOPATH": {"bin/*", "src/*", "pkg/mod"}, "CARGO_HOME": {"registry", "config.toml"}}[name]
	if !isStore {
		return false
	}
	store, err := securejoin.SecureJoin(img.Root, dir)
	return err == nil && fspath.Exists(store) && len(matches(store, contents...)) == 0
}

// describeConfig returns what an image's config says about running it.
func describeConfig(source v1.Image) (Image, error) {
	// The registry client checks the config against the manifest, but a layout's reader does not.
	if err := checkConfig(source); err != nil {
		return Image{}, err
	}
	file, err := source.ConfigFile()
	if err != nil {
		return Image{}, err
	}
	if here := platform(); cmp.Or(file.OS, here.OS) != here.OS || cmp.Or(file.Architecture, here.Architecture) != here.Architecture {
		return Image{}, fault.Misusef("it is built for %q, and this machine is %s", file.OS+"/"+file.Architecture, here).
			WithFix("use an image for %s", here)
	}
	img := Image{Env: file.Config.Env, Command: slices.Concat(file.Config.Entrypoint, file.Config.Cmd), WorkDir: file.Config.WorkingDir}
	img.setEnv("PATH", systemPath)
	return img, nil
}

func checkConfig(source v1.Image) error {
	manifest, err := source.Manifest()
	if err != nil {
		return err
	}
	raw, err := source.RawConfigFile()
	if err != nil {
		return err
	}
	digest, _, err := v1.SHA256(bytes.NewReader(raw))
	if err == nil && digest != manifest.Config.Digest {
		return fmt.Errorf("its config has the digest %s, and not the one in its manifest", digest)
	}
	return err
}
