package quarantine

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
)

// Build has git apply the parcel's patch to its base, and returns what changed. If
// the result is not the tree that the manifest names, the error is an *UnfitError.
func (s *Store) Build(ctx context.Context, p *parcel.Parcel, limits gate.PatchLimits) ([]Change, error) {
	base := p.Manifest.Origin.Base
	paths, err := pathsOf(p, limits)
	if err != nil {
		return nil, err
	}
	if err := s.complete(ctx, base, paths); err != nil {
		return nil, err
	}
	tree, err := s.Git.Text(ctx, "rev-parse", "--verify", "--quiet", base+"^{commit}^{tree}")
	if _, refused := errors.AsType[*git.Error](err); refused {
		return nil, unfit("base-missing", "the parcel's base, %s, is not in this repository; fetch it", base)
	}
	if err == nil && len(paths) > 0 {
		tree, err = s.apply(ctx, p)
	}
	if err != nil {
		return nil, err
	}
	if tree != p.Manifest.Tree {
		return nil, unfit("wrong-tree", "base and patch give the tree %s, and the parcel names %s", tree, p.Manifest.Tree)
	}
	changes, err := s.Changes(ctx, base, tree)
	// A large file in a folder's place removes more files than the parcel names.
	return changes, cmp.Or(err, within(parcel.Extent{Files: len(changes)}, limits))
}

// pathsOf returns the paths that a parcel within the limits says it changes.
func pathsOf(p *parcel.Parcel, limits gate.PatchLimits) ([]string, error) {
	var large []string
	apart := parcel.Extent{Files: len(p.Large)}
	for _, change := range p.Large {
		blob, _ := p.Member(parcel.BlobsDir + change.Object)
		large, apart.Size = append(large, string(change.Path)), apart.Size+blob.Size
	}
	patch, _ := p.Member(parcel.PatchName)
	paths, err := measure(patch.Reader(), apart, limits)
	return append(paths, large...), err
}

func (s *Store) apply(ctx context.Context, p *parcel.Parcel) (string, error) {
	index, err := s.indexWithout(ctx, p.Manifest.Origin.Base, p.Large)
	if err != nil {
		return "", err
	}
	if patch, ok := p.Member(parcel.PatchName); ok {
		err := index.Stream(ctx, patch.Reader(), nil, "apply", "--cached", "--whitespace=nowarn")
		if refused, ok := errors.AsType[*git.Error](err); ok {
			return "", unfit("unbuildable", "git cannot apply the patch to its base: %.300q", refused.Stderr)
		}
		if err != nil {
			return "", err
		}
	}
	if err := s.addLarge(ctx, index, p); err != nil {
		return "", err
	}
	return index.Text(ctx, "write-tree", "--missing-ok")
}

// indexWithout reads a tree into an index that no other command of the store sees.
func (s *Store) indexWithout(ctx context.Context, tree string, large []parcel.Large) (git.Runner, error) {
	index := s.Git.With("GIT_INDEX_FILE=" + s.path("building"))
	if err := index.Stream(ctx, nil, nil, "read-tree", tree); err != nil || len(large) == 0 {
		return index, err
	}
	var removals bytes.Buffer
	for _, change := range large {
		fmt.Fprintf(&removals, "0 %s\t%s\x00", strings.Repeat("0", len(tree)), change.Path)
	}
	return index, index.Stream(ctx, &removals, nil, "update-index", "-z", "--index-info")
}

func (s *Store) addLarge(ctx context.Context, index git.Runner, p *parcel.Parcel) error {
	if len(p.Large) == 0 {
		return nil
	}
	var stream []io.Reader
	var wanted strings.Builder
	for _, blob := range p.Under(parcel.BlobsDir) {
		stream = append(stream, strings.NewReader(fmt.Sprintf("blob\nmark :1\ndata %d\n", blob.Size)), blob.Reader(), strings.NewReader("\nget-mark :1\n"))
		wanted.WriteString(strings.TrimPrefix(blob.Name, parcel.BlobsDir) + "\n")
	}
	// Of git's commands, only fast-import stores a blob from a pipe without holding all of it.
	found, err := s.Git.Output(ctx, io.MultiReader(stream...), "fast-import", "--quiet")
	if err != nil || string(found) != wanted.String() {
		return cmp.Or[error](err, unfit("wrong-tree", "a large file is not the object that it is named as"))
	}
	var additions bytes.Buffer
	for _, change := range p.Large {
		if change.Mode != "" {
			fmt.Fprintf(&additions, "%s %s\t%s\x00", change.Mode, change.Object, change.Path)
		}
	}
	return index.Stream(ctx, &additions, nil, "update-index", "-z", "--index-info")
}

// Transfer copies a commit that was made in the store, and all that it adds to its parent, into a repository.
func (s *Store) Transfer(ctx context.Context, commit, parent string, to git.Runner) error {
	// History before the parent does not matter, and a shallow clone lacks it.
	wanted := fmt.Sprintf("--shallow %s\n%s\n^%[1]s\n", parent, commit)
	streaming := fmt.Sprintf("core.bigFileThreshold=%d", parcel.LargeBlob)
	return pipe(
		func(w io.Writer) error {
			return s.Git.Stream(ctx, strings.NewReader(wanted), w, "pack-objects", "--revs", "--quiet", "--window=0", "--stdout")
		},
		func(r io.Reader) error { return to.Stream(ctx, r, nil, "-c", streaming, "index-pack", "--stdin") },
	)
}
