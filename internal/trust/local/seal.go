package local

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

// Seal seals a parcel after its run, and returns the entries whose parcels are
// neither among others nor in its folder. A seal that this key has already
// made is kept, so that sealing again does not put off expiry.
func Seal(ctx context.Context, key *seal.Key, p seal.Subject, others []seal.Subject) (missing []string, err error) {
	earlier, err := earlierSeal(key, p)
	if err != nil || earlier.Signer != "" && len(missingFrom(earlier.Entries)) == 0 {
		return nil, err
	}
	run := slices.DeleteFunc(slices.Clone(others), func(other seal.Subject) bool { return !seal.SameRun(p.Manifest, other.Manifest) })
	entries, err := seal.Entries(p.Manifest.Entries, run)
	if err != nil {
		return nil, err
	}
	if entries, err = seal.Entries(p.Manifest.Entries, append(run, neighbours(p, missingFrom(entries))...)); err != nil {
		return nil, err
	}
	if earlier.Signer != "" && slices.Equal(earlier.Entries, entries) {
		return missingFrom(entries), nil
	}
	return missingFrom(entries), seal.One(ctx, key, p, entries)
}

// earlierSeal returns this key's seal of the parcel, if it has one, and refuses a parcel that has changed since.
func earlierSeal(key *seal.Key, p seal.Subject) (seal.Verified, error) {
	bundle, err := seal.ReadFile(p.Path + seal.Suffix)
	if err != nil || bundle == nil {
		return seal.Verified{}, err
	}
	own := seal.Trust{Signers: gate.Signers{Seal: []gate.Signer{{Key: key.Public()}}}}
	earlier, err := own.Verify(bundle, p.Digest, seal.KindSeal)
	if invalid, ok := errors.AsType[*seal.InvalidError](err); ok && invalid.Class == "digest" {
		return seal.Verified{}, fault.Refusef("%s has changed since it was sealed", p.Path).WithFix("run the task again")
	} else if ok {
		return seal.Verified{}, fault.Refusef("%s already has a seal that this key did not make", p.Path).WithFix("to replace it, remove %s first", p.Path+seal.Suffix)
	}
	return earlier, err
}

func missingFrom(entries []gate.Entry) (names []string) {
	for _, entry := range entries {
		if entry.Result == "" {
			names = append(names, entry.Name)
		}
	}
	return names
}

// neighbours finds parcels of those entries in p's folder. What cannot be read stays missing.
func neighbours(p seal.Subject, entries []string) (found []seal.Subject) {
	files, _ := os.ReadDir(filepath.Dir(p.Path))
	for _, file := range files {
		isWanted := func(entry string) bool { return strings.HasPrefix(file.Name(), entry+"-") }
		if !strings.HasSuffix(file.Name(), store.Extension) || !slices.ContainsFunc(entries, isWanted) {
			continue
		}
		other, err := store.OpenPath(filepath.Join(filepath.Dir(p.Path), file.Name()))
		if err != nil {
			continue
		}
		if other.Close(); seal.SameRun(p.Manifest, other.Manifest) {
			found = append(found, seal.Subject{Path: other.Path, Digest: other.Digest, Manifest: other.Manifest})
		}
	}
	return found
}
