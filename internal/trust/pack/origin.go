package pack

import (
	"context"
	"crypto/rand"
	"strings"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/local"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

// Origin starts a run outside Actions: from HEAD, for the current branch, under the default branch's policy.
func Origin(ctx context.Context, repo git.Repo) (parcel.Origin, gate.Policy, error) {
	r, err := local.Describe(ctx, repo)
	if err != nil {
		return parcel.Origin{}, gate.Policy{}, err
	}
	r.Remember()
	target, err := r.Target(ctx)
	run := time.Now().UTC().Format("20060102-150405-") + strings.ToLower(rand.Text()[:10])
	return parcel.Origin{
		Repository: r.Name, RepositoryID: r.ID, Target: target, Base: r.Head,
		Run: run, Attempt: 1, Requester: r.User, PolicyDigest: r.Policy.Digest,
	}, r.Policy, err
}

// Seal seals all parcels of one run with this machine's key, made on first use. A cancelled run is sealed too.
func Seal(ctx context.Context, parcels []Packed) error {
	subjects := make([]seal.Subject, len(parcels))
	for i, p := range parcels {
		subjects[i] = seal.Subject{Path: p.Path, Digest: p.Digest, Manifest: p.Manifest}
	}
	return seal.Locally(context.WithoutCancel(ctx), subjects)
}
