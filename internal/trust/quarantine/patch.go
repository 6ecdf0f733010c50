package quarantine

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/strict"
)

// UnfitError says why a patch cannot be carried or built. It is the patch's fault, not the machine's.
type UnfitError struct {
	Finding gate.Finding
	cause   error
}

func (u *UnfitError) Unwrap() error { return u.cause }

func (u *UnfitError) Error() string { return u.Finding.String() }

func unfit(rule, format string, args ...any) *UnfitError {
	return &UnfitError{Finding: gate.Finding{Severity: gate.Block, Rule: rule, Message: fmt.Sprintf(format, args...)}}
}

// Patch is the difference between two trees, as a parcel carries it.
type Patch struct {
	Large []parcel.Large
	// Files are the patch and the large blobs. They can be read until the store is closed.
	Files []parcel.Source
}

// Patch turns the changes into a patch. One that is over the limits gives an *UnfitError.
func (s *Store) Patch(ctx context.Context, base, tree string, changes []Change, limits gate.PatchLimits) (Patch, error) {
	if err := within(parcel.Extent{Files: len(changes)}, limits); err != nil {
		return Patch{}, err
	}
	patch := Patch{Large: largeOf(changes), Files: s.largeBlobs(ctx, changes)}
	apart := parcel.Extent{Files: len(patch.Large)}
	for _, change := range changes {
		if change.IsLarge() {
			apart.Size += change.New.Size
		}
	}
	if len(patch.Large) == len(changes) {
		return patch, within(apart, limits)
	}
	base, tree, err := s.without(ctx, base, tree, patch.Large)
	if err != nil {
		return Patch{}, err
	}
	text, err := s.writePatch(ctx, diffTree("--patch", "--binary", base, tree), apart, limits)
	// Hunks are joined across ever more unchanged lines, until each file has few enough.
	for gap := 16; errors.Is(err, parcel.ErrScattered) && gap <= parcel.LargeBlob; gap *= 4 {
		text, err = s.writePatch(ctx, diffTree("--patch", "--binary", fmt.Sprint("--inter-hunk-context=", gap), base, tree), apart, limits)
	}
	patch.Files = append([]parcel.Source{text}, patch.Files...)
	return patch, err
}

func largeOf(changes []Change) (large []parcel.Large) {
	for _, change := range changes {
		if change.IsLarge() {
			large = append(large, parcel.Large{Path: []byte(change.Path), Mode: change.New.Mode, Object: change.New.Object})
		}
	}
	return large
}

// largeBlobs returns the new content of the large changes, each once.
func (s *Store) largeBlobs(ctx context.Context, changes []Change) (blobs []parcel.Source) {
	carried := map[string]bool{}
	for _, change := range changes {
		if side := change.New; change.IsLarge() && side.IsBlob() && !carried[side.Object] {
			carried[side.Object] = true
			blobs = append(blobs, parcel.Source{Name: parcel.BlobsDir + side.Object, Size: side.Size, Copy: func(w io.Writer) error {
				return s.Git.Stream(ctx, nil, w, "cat-file", "blob", side.Object)
			}})
		}
	}
	return blobs
}

// without returns both trees with no large change's path in them, as git would load those files whole to compare them.
func (s *Store) without(ctx context.Context, base, tree string, large []parcel.Large) (string, string, error) {
	if len(large) == 0 {
		return base, tree, nil
	}
	for _, id := range []*string{&base, &tree} {
		index, err := s.indexWithout(ctx, *id, large)
		if err != nil {
			return "", "", err
		}
		if *id, err = index.Text(ctx, "write-tree", "--missing-ok"); err != nil {
			return "", "", err
		}
	}
	return base, tree, nil
}

// writePatch measures the patch while git writes it, and so stops git at the cap.
func (s *Store) writePatch(ctx context.Context, diff []string, apart parcel.Extent, limits gate.PatchLimits) (parcel.Source, error) {
	file, err := os.Create(s.path(parcel.PatchName))
	if err != nil {
		return parcel.Source{}, err
	}
	defer file.Close()
	err = pipe(
		func(w io.Writer) error {
			return s.Git.Stream(ctx, nil, io.MultiWriter(file, w), diff...)
		},
		func(r io.Reader) error {
			_, err := measure(r, apart, limits)
			return err
		},
	)
	if err != nil {
		return parcel.Source{}, err
	}
	size, err := file.Seek(0, io.SeekCurrent)
	return parcel.FromFile(parcel.PatchName, file.Name(), size), err
}

// pipe joins a writer to a reader. If the reader gives up, its error is the cause.
func pipe(write func(io.Writer) error, read func(io.Reader) error) error {
	reader, writer := io.Pipe()
	written := make(chan error, 1)
	go func() {
		err := write(writer)
		written <- err
		writer.CloseWithError(err)
	}()
	err := read(reader)
	select {
	case failed := <-written:
		if failed != nil {
			return failed
		}
		return err
	default:
		reader.Close()
		<-written
		return err
	}
}

// measure returns the paths of a patch that is well formed and within the limits.
func measure(patch io.Reader, apart parcel.Extent, limits gate.PatchLimits) ([]string, error) {
	extent, err := parcel.Measure(patch, parcel.Extent{Files: limits.MaxFiles - apart.Files, Size: limits.MaxSize - apart.Size})
	if malformed, ok := errors.AsType[*parcel.FormatError](err); ok {
		refusal := unfit("unbuildable", "%s", malformed.Detail)
		refusal.cause = err
		return nil, refusal
	}
	return extent.Paths, errors.Join(err, within(parcel.Extent{Files: extent.Files + apart.Files, Size: extent.Size + apart.Size}, limits))
}

func within(extent parcel.Extent, limits gate.PatchLimits) error {
	switch {
	case extent.Files > limits.MaxFiles:
		return unfit("too-large", "the patch changes more files than patch.max-files allows (%d); have git ignore build output, or raise the cap in %s", limits.MaxFiles, gate.PolicyPath)
	case extent.Size > limits.MaxSize:
		return unfit("too-large", "the patch is larger than patch.max-size allows (%s); have git ignore build output, or raise the cap in %s", strict.Size(limits.MaxSize), gate.PolicyPath)
	}
	return nil
}
