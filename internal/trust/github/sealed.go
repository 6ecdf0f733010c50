package github

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

const (
	sealedPrefix = "airlock-sealed"
	// An artifact's name has room for this many digests. One with more ends in "-more".
	maxNamed = 16
	// maxSearched caps the artifacts that are listed, and maxTried those that are downloaded, to find one parcel.
	maxSearched = 10_000
	maxTried    = 20
)

// SealedName names the seal job's upload so that its parcels can be found by digest.
func SealedName(digests []string) string {
	parts := []string{sealedPrefix}
	for _, digest := range digests[:min(len(digests), maxNamed)] {
		parts = append(parts, digest[:store.ShortDigest])
	}
	if len(digests) > maxNamed {
		parts = append(parts, "more")
	}
	return strings.Join(parts, "-")
}

// FindSealed downloads into dir the parcel with that digest, or start of one, and a seal that counts.
// Anybody's run can upload under any name, so it goes on past what does not match.
func (g *Gate) FindSealed(ctx context.Context, digest, dir string) (store.Stored, error) {
	var problem error
	tried := map[int64]bool{}
	// Most runs have one parcel to review, which GitHub can look up by name.
	for _, name := range []string{SealedName([]string{digest}), ""} {
		searched := 0
		for artifact, err := range g.Artifacts(ctx, name) {
			if searched++; err != nil {
				return store.Stored{}, err
			}
			if searched > maxSearched || len(tried) == maxTried {
				break
			}
			if tried[artifact.ID] || !artifact.mayHold(digest) {
				continue
			}
			tried[artifact.ID] = true
			found, err := g.pickNewest(ctx, artifact, digest, dir)
			if status, _ := fault.Classify(err); status != fault.Refused {
				return found, err
			}
			problem = err
		}
	}
	unknown := fault.Refusef("no sealed parcel in %s has the digest %s", g.Repo, digest).
		WithFix(`copy the digest from the newest review; "Re-run all jobs" drops the parcels of earlier attempts`)
	return store.Stored{}, cmp.Or(problem, error(unknown))
}

func (a Artifact) mayHold(digest string) bool {
	parts := strings.Split(a.Name, "-")
	return strings.HasPrefix(a.Name, sealedPrefix) && a.Run.GetHeadRepositoryID() == a.Run.GetRepositoryID() &&
		(slices.Contains(parts, digest[:store.ShortDigest]) || slices.Contains(parts, "more"))
}

// pickNewest prefers the run's last seal of the parcel: a repeated job may have changed how the other entries ended.
func (g *Gate) pickNewest(ctx context.Context, artifact Artifact, digest, dir string) (store.Stored, error) {
	for other, err := range g.RunArtifacts(ctx, strconv.FormatInt(artifact.Run.GetID(), 10)) {
		if err != nil {
			return store.Stored{}, err
		}
		if other.ID > artifact.ID && other.mayHold(digest) {
			artifact = other
		}
	}
	return g.pick(ctx, artifact, digest, dir)
}

func (g *Gate) pick(ctx context.Context, artifact Artifact, digest, dir string) (store.Stored, error) {
	trust, err := g.Trust(ctx)
	if err != nil {
		return store.Stored{}, err
	}
	paths, err := g.Download(ctx, artifact, dir)
	if err != nil {
		return store.Stored{}, err
	}
	for _, path := range paths {
		found, err := store.OpenPath(path)
		if err != nil {
			return store.Stored{}, err
		}
		if !strings.HasPrefix(found.Digest, digest) {
			_ = found.Close()
			continue
		}
		bundle, err := seal.ReadFile(path + seal.Suffix)
		if err == nil {
			_, err = trust.Verify(bundle, found.Digest, seal.KindSeal)
		}
		if err != nil {
			return store.Stored{}, errors.Join(fmt.Errorf("the parcel's seal does not count: %w", err), found.Close())
		}
		return found, nil
	}
	return store.Stored{}, fault.Refusef("the artifact %q does not hold the parcel %s: it was replaced, or the digest is mistyped", artifact.Name, digest)
}

// FetchRun downloads into dir the parcels of a run: the sealed ones or, if there are none, those of its jobs.
func (r Repo) FetchRun(ctx context.Context, run, dir string) (paths []string, err error) {
	artifacts, err := collect(r.RunArtifacts(ctx, run))
	for _, prefix := range []string{sealedPrefix, "airlock-"} {
		for _, artifact := range artifacts {
			if !artifact.Expired && strings.HasPrefix(artifact.Name, prefix) {
				found, err := r.Download(ctx, artifact, dir)
				if err != nil {
					return nil, err
				}
				paths = append(paths, found...)
			}
		}
		if len(paths) > 0 {
			return paths, nil
		}
	}
	return nil, cmp.Or(err, error(fault.Refusef("the run %s of %s has no parcels, or they have expired", run, r)))
}
