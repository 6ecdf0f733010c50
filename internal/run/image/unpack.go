//go:build linux

package image

import (
	"archive/tar"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strconv"
	"time"

	"github.com/containerd/containerd/v2/pkg/archive"
	"github.com/containerd/containerd/v2/pkg/archive/compression"
	"github.com/docker/go-units"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"golang.org/x/sync/errgroup"

	"github.com/airlock-action/airlock/internal/fault"
)

const (
	maxLayers  = 256
	maxEntries = 4_000_000
	maxBytes   = 64 << 30

	downloads = 3
	attempts  = 3
)

// unpack fills dir/root. Each layer is checked against its digest before any of it is applied.
func unpack(ctx context.Context, source v1.Image, dir string, progress func(string)) error {
	manifest, err := source.Manifest()
	if err != nil {
		return err
	}
	if err := checkSize(manifest.Layers); err != nil {
		return err
	}
	blob := func(i int) string { return filepath.Join(dir, "layer-"+strconv.Itoa(i)) }
	group, groupCtx := errgroup.WithContext(ctx)
	group.SetLimit(downloads)
	for i, layer := range manifest.Layers {
		progress(fmt.Sprintf("fetching layer %d of %d (%s)", i+1, len(manifest.Layers), units.HumanSize(float64(layer.Size))))
		group.Go(func() error { return fetch(groupCtx, source, layer, blob(i)) })
	}
	root := filepath.Join(dir, "root")
	if err := errors.Join(group.Wait(), makeDir(root)); err != nil {
		return err
	}
	left := allowance{entries: maxEntries, bytes: maxBytes}
	for i := range manifest.Layers {
		progress(fmt.Sprintf("unpacking layer %d of %d", i+1, len(manifest.Layers)))
		if err := apply(ctx, blob(i), root, &left); err != nil {
			return fmt.Errorf("layer %d: %w", i+1, err)
		}
	}
	return openFolders(root)
}

func checkSize(layers []v1.Descriptor) error {
	if len(layers) > maxLayers {
		return fault.Misusef("it has %d layers, and the limit is %d", len(layers), maxLayers)
	}
	left := allowance{entries: maxEntries, bytes: maxBytes}
	for _, layer := range layers {
		if err := left.spend(layer.Size); err != nil {
			return err
		}
	}
	return nil
}

// fetch tries again when a download breaks off, which the registry client does not.
func fetch(ctx context.Context, source v1.Image, layer v1.Descriptor, file string) (err error) {
	for attempt := 0; attempt < attempts && sleep(ctx, time.Duration(attempt)*time.Second/2); attempt++ {
		if err = download(source, layer, file); err == nil {
			return nil
		}
	}
	return fmt.Errorf("fetch layer %s: %w", layer.Digest, errors.Join(err, ctx.Err()))
}

// sleep reports whether the whole pause went by.
func sleep(ctx context.Context, pause time.Duration) bool {
	select {
	case <-ctx.Done():
		return false
	case <-time.After(pause):
		return true
	}
}

func download(source v1.Image, layer v1.Descriptor, path string) error {
	blob, err := source.LayerByDigest(layer.Digest)
	if err != nil {
		return err
	}
	body, err := blob.Compressed()
	if err != nil {
		return err
	}
	defer body.Close()
	file, err := os.Create(path)
	if err != nil {
		return err
	}
	digest, _, err := v1.SHA256(io.TeeReader(io.LimitReader(body, layer.Size+1), file))
	if err = errors.Join(err, file.Close()); err == nil && digest != layer.Digest {
		return fmt.Errorf("its content has the digest %s", digest)
	}
	return err
}

func apply(ctx context.Context, blob, root string, left *allowance) error {
	file, err := os.Open(blob)
	if err != nil {
		return err
	}
	defer os.Remove(blob)
	defer file.Close()
	stream, err := compression.DecompressStream(file)
	if err != nil {
		return err
	}
	defer stream.Close()
	// Apply resolves every name and link as if root were /.
	_, err = archive.Apply(ctx, root, stream, archive.WithNoSameOwner(), archive.WithFilter(left.admit))
	return err
}

// allowance is what an image may still unpack to.
type allowance struct{ entries, bytes int64 }

func (a *allowance) spend(size int64) error {
	if a.entries--; a.entries < 0 || size < 0 || size > a.bytes {
		return fault.Misusef("it unpacks to more than %d files or %s", maxEntries, units.BytesSize(maxBytes)).WithFix("use a smaller image")
	}
	a.bytes -= size
	return nil
}

// admit lets in plain files, folders and links, with no special mode or attribute.
// They all belong to the caller, so the sandbox's user reads them as anyone would.
func (a *allowance) admit(header *tar.Header) (bool, error) {
	if err := a.spend(header.Size); err != nil {
		return false, err
	}
	header.Mode, header.PAXRecords = int64(openMode(header.FileInfo().Mode())), nil
	switch header.Typeflag {
	case tar.TypeGNUSparse:
		header.Typeflag = tar.TypeReg
	case tar.TypeReg, tar.TypeDir, tar.TypeSymlink, tar.TypeLink:
	default:
		return false, nil
	}
	return true, nil
}

// openFolders undoes the caller's umask on the folders that a layer implied but did not list.
func openFolders(root string) error {
	return filepath.WalkDir(root, func(path string, entry os.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return os.Chmod(path, 0o755)
	})
}
