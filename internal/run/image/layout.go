//go:build linux

package image

import (
	"context"
	"os"
	"path/filepath"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	ocispec "github.com/opencontainers/image-spec/specs-go/v1"

	"github.com/airlock-action/airlock/internal/fault"
)

// maxIndex is the size past which registries, too, refuse a manifest.
const maxIndex = 4 << 20

// parseLayout reads oci:PATH[:TAG], and a plain path that starts with a dot or a slash.
func parseLayout(ref string) (dir, tag string, ok bool) {
	for _, scheme := range []string{"oci-layout://", "oci://", "oci:"} {
		if dir, ok = strings.CutPrefix(ref, scheme); ok {
			break
		}
	}
	if !ok && !strings.HasPrefix(ref, ".") && !strings.HasPrefix(ref, "/") {
		return "", "", false
	}
	if at := strings.LastIndex(dir, ":"); at > strings.LastIndex(dir, "/") {
		dir, tag = dir[:at], dir[at+1:]
	}
	return dir, tag, true
}

func (s store) fromLayout(ctx context.Context, dir, tag string) (Image, error) {
	if info, err := os.Stat(filepath.Join(dir, ocispec.ImageIndexFile)); err == nil && (!info.Mode().IsRegular() || info.Size() > maxIndex) {
		return Image{}, fault.Misusef("its index.json is not a plain file of at most 4 MiB")
	}
	index, err := layout.ImageIndexFromPath(dir)
	if err != nil {
		return Image{}, fault.Misusef("not an OCI layout: %w", err).WithFix("name the folder that holds index.json and blobs")
	}
	found, err := imagesIn(index, tag, map[v1.Hash]bool{})
	switch {
	case err != nil:
		return Image{}, fault.Misusef("the layout is damaged: %w", err)
	case len(found) == 0:
		return Image{}, fault.Misusef("the layout holds no such image for %s", platform()).WithFix("see the tags and platforms in its index.json")
	case len(found) > 1:
		return Image{}, fault.Misusef("the layout holds %d images", len(found)).WithFix("choose one: oci:%s:TAG", dir)
	}
	return s.add(ctx, found[0])
}

// imagesIn returns the distinct images for this machine that carry the tag, if there is one.
func imagesIn(index v1.ImageIndex, tag string, seen map[v1.Hash]bool) ([]v1.Image, error) {
	manifest, err := index.IndexManifest()
	if err != nil {
		return nil, err
	}
	var found []v1.Image
	for _, entry := range manifest.Manifests {
		name := entry.Annotations[ocispec.AnnotationRefName]
		tagged := tag == "" || name == tag || strings.HasSuffix(name, ":"+tag)
		if !tagged || entry.Platform != nil && !entry.Platform.Satisfies(platform()) || seen[entry.Digest] {
			continue
		}
		seen[entry.Digest] = true
		images, err := imagesAt(index, entry, seen)
		if err != nil {
			return nil, err
		}
		found = append(found, images...)
	}
	return found, nil
}

func imagesAt(index v1.ImageIndex, entry v1.Descriptor, seen map[v1.Hash]bool) ([]v1.Image, error) {
	switch {
	case entry.MediaType.IsImage():
		image, err := index.Image(entry.Digest)
		return []v1.Image{image}, err
	case entry.MediaType.IsIndex():
		inner, err := index.ImageIndex(entry.Digest)
		if err != nil {
			return nil, err
		}
		return imagesIn(inner, "", seen)
	}
	return nil, nil
}
