package seal

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
)

// Subject is a parcel to seal.
type Subject struct {
	Path, Digest string
	Manifest     parcel.Manifest
}

// Locally seals the parcels of one run with this machine's sealing key, made on first use.
func Locally(ctx context.Context, parcels []Subject) error {
	if len(parcels) == 0 {
		return nil
	}
	key, err := LocalKey(Sealing)
	if err != nil {
		return err
	}
	return Run(ctx, key, parcels[0].Manifest.Entries, parcels)
}

// Run writes a seal beside each parcel of one run. Every seal says how each of
// the expected entries ended, or that it has no parcel.
func Run(ctx context.Context, signer Signer, expected []string, parcels []Subject) error {
	entries, err := Entries(expected, parcels)
	if err != nil {
		return err
	}
	for _, p := range parcels {
		if err := One(ctx, signer, p, entries); err != nil {
			return err
		}
	}
	return nil
}

// One writes the seal of one parcel, whose run ended as entries says.
func One(ctx context.Context, signer Signer, p Subject, entries []gate.Entry) error {
	predicate := Predicate{Binding: Bind(p.Manifest), Signed: time.Now(), Entries: entries}
	bundle, err := Statement{Kind: KindSeal, Digest: p.Digest, Predicate: predicate}.Sign(ctx, signer)
	if err != nil {
		return err
	}
	return home.Replace(p.Path+Suffix, bundle, 0o644)
}

// Entries says how each expected entry ended. It refuses parcels that are not of one run.
func Entries(expected []string, parcels []Subject) ([]gate.Entry, error) {
	entries, place := make([]gate.Entry, len(expected)), map[string]*gate.Entry{}
	for i, name := range expected {
		entries[i].Name, place[name] = name, &entries[i]
	}
	for _, p := range parcels {
		entry := place[p.Manifest.Entry]
		switch {
		case !SameRun(p.Manifest, parcels[0].Manifest):
			return nil, fault.Refusef("the parcels %s and %s are not of the same run", parcels[0].Digest, p.Digest)
		case entry == nil:
			return nil, fault.Refusef("the run has no entry %q, which the parcel %s claims to be", p.Manifest.Entry, p.Digest)
		case entry.Digest != "" && entry.Digest != p.Digest:
			return nil, fault.Refusef("two parcels claim to be the entry %q: %s and %s", entry.Name, entry.Digest, p.Digest)
		}
		entry.Result, entry.Digest = string(p.Manifest.Result), p.Digest
	}
	return entries, nil
}

// SameRun reports whether two parcels come from one run of one task. Their
// attempts may differ, as only some jobs of a run may have been repeated.
func SameRun(a, b parcel.Manifest) bool {
	return a.Origin.RepositoryID == b.Origin.RepositoryID && a.Origin.Run == b.Origin.Run &&
		a.Origin.Base == b.Origin.Base && a.Origin.Target == b.Origin.Target && a.Task.Digest == b.Task.Digest
}

// ReadFile returns a stored bundle, or nil if there is none. It stops just past MaxBundleSize.
func ReadFile(path string) ([]byte, error) {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	if err == nil && !info.Mode().IsRegular() {
		return nil, fault.Refusef("%q is not a plain file", path)
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	return io.ReadAll(io.LimitReader(file, MaxBundleSize+1))
}
