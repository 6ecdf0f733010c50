package job

import (
	"context"
	"crypto/rand"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

// Expected returns the entries that a workflow has to run: all but the unsupported ones.
func Expected(plan config.Plan) (names []string) {
	for _, entry := range plan.Entries {
		if entry.Unsupported == "" {
			names = append(names, entry.Name)
		}
	}
	return names
}

// ArtifactName names the upload of a run or test job. No two jobs or attempts share one.
func (j *Job) ArtifactName(command string, plan config.Plan) string {
	entry := "all"
	if len(plan.Entries) == 1 {
		entry = plan.Entries[0].Name
	}
	return fmt.Sprintf("%s%s-%d-%.6s", artifactPrefix(command, plan), entry, j.Attempt, strings.ToLower(rand.Text()))
}

func artifactPrefix(command string, plan config.Plan) string {
	return fmt.Sprintf("airlock-%s-%.8s-", command, plan.Digest)
}

// collect downloads the run's parcels, and returns the latest attempt's for each entry.
// What a parcel is, it learns from the bytes; an artifact's name only says where to look.
func (j *Job) collect(ctx context.Context, plan config.Plan, dir string) ([]seal.Subject, error) {
	var all []seal.Subject
	for artifact, err := range j.Repo.RunArtifacts(ctx, j.Run) {
		if err != nil {
			return nil, err
		}
		if artifact.Expired || !strings.HasPrefix(artifact.Name, artifactPrefix("run", plan)) {
			continue
		}
		paths, err := j.Repo.Download(ctx, artifact, dir)
		if err != nil {
			return nil, err
		}
		for _, path := range paths {
			subject, err := j.identify(path, plan)
			if err != nil {
				return nil, fault.Refusef("nothing is sealed, because of the artifact %q: %w", artifact.Name, err)
			}
			all = append(all, subject)
		}
	}
	latest := map[string]int{}
	for _, s := range all {
		latest[s.Manifest.Entry] = max(latest[s.Manifest.Entry], s.Manifest.Origin.Attempt)
	}
	// Rivals for one entry and attempt both stay, and seal.Entries refuses them.
	byDigest := map[string]seal.Subject{}
	for _, s := range all {
		if s.Manifest.Origin.Attempt == latest[s.Manifest.Entry] && s.Manifest.Result != parcel.Unsupported {
			byDigest[s.Digest] = s
		}
	}
	return slices.SortedFunc(maps.Values(byDigest), func(a, b seal.Subject) int { return strings.Compare(a.Manifest.Entry, b.Manifest.Entry) }), nil
}

// identify refuses a parcel that claims anything which this job knows to be otherwise.
func (j *Job) identify(path string, plan config.Plan) (seal.Subject, error) {
	p, err := store.OpenPath(path)
	if err != nil {
		return seal.Subject{}, err
	}
	defer p.Close()
	m, want := p.Manifest, j.origin()
	// The gate itself checks that the base is on the target.
	want.Base, want.Target, want.PolicyDigest, want.Attempt = m.Origin.Base, m.Origin.Target, m.Origin.PolicyDigest, min(m.Origin.Attempt, j.Attempt)
	if m.Origin != want {
		return seal.Subject{}, fmt.Errorf("its parcel claims the origin %+v, and this run's is %+v", m.Origin, want)
	}
	if m.Task.Digest != plan.Digest || m.Task.Name != plan.Name || !slices.Equal(m.Task.Files, plan.Files) || !slices.Equal(m.Task.MayChange, plan.MayChange) {
		return seal.Subject{}, fmt.Errorf("its parcel is not of the task %s as it stands at the workflow's commit", plan.Name)
	}
	return seal.Subject{Path: p.Path, Digest: p.Digest, Manifest: m}, nil
}
