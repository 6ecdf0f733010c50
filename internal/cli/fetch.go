package cli

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

// openParcel finds a parcel on this machine or else, by digest or by run, among the origin's artifacts.
func (a *app) openParcel(ctx context.Context, repo git.Repo, found foundParcel) (store.Stored, error) {
	stored, name, err := found.Stored, found.name, found.err
	// A workflow's parcel that was fetched before the seal job ended may have its seal by now.
	if err == nil && store.Digest(name) != "" && madeOnGitHub(ctx, repo, stored.Manifest.Origin) {
		if _, unsealed := os.Stat(stored.Path + seal.Suffix); unsealed != nil {
			if sealed, failed := a.fetch(ctx, "", stored.Digest); failed == nil {
				return sealed, stored.Close()
			}
		}
	}
	if err == nil {
		return stored, nil
	}
	if run := regexp.MustCompile(`^(?:run:|https?://\S+/actions/runs/)(\d+)(?:[/?#]\S*)?$`).FindStringSubmatch(name); run != nil {
		return a.fetch(ctx, run[1], "")
	}
	if !errors.Is(err, store.ErrUnknown) || store.Digest(name) == "" || originOnGitHub(ctx, repo) == "" {
		return stored, err
	}
	return a.fetch(ctx, "", store.Digest(name))
}

// fetch downloads the parcel of a run or, given none, the sealed parcel with that digest.
func (a *app) fetch(ctx context.Context, run, digest string) (store.Stored, error) {
	parcels, err := home.Make(store.ParcelsDir)
	if err != nil {
		return store.Stored{}, err
	}
	dir, err := os.MkdirTemp(parcels, ".fetch-")
	if err != nil {
		return store.Stored{}, err
	}
	defer os.RemoveAll(dir)
	var paths []string
	if run != "" {
		paths, err = a.fetchRun(ctx, run, dir)
	} else {
		paths, err = a.fetchDigest(ctx, digest, dir)
	}
	if err != nil {
		return store.Stored{}, err
	}
	return keepFetched(paths, parcels)
}

func (a *app) fetchRun(ctx context.Context, run, dir string) ([]string, error) {
	repo, err := a.githubRepo(ctx, "")
	if err != nil {
		return nil, err
	}
	return repo.FetchRun(ctx, run, dir)
}

func (a *app) fetchDigest(ctx context.Context, digest, dir string) ([]string, error) {
	g, err := a.githubGate(ctx, "", os.Getenv(orgPolicyVariable))
	if err != nil {
		return nil, err
	}
	found, err := g.FindSealed(ctx, digest, dir)
	if err != nil {
		return nil, err
	}
	return []string{found.Path}, found.Close()
}

// keepFetched moves parcels into the user's store, and opens the only one that ran the steps.
func keepFetched(paths []string, dir string) (store.Stored, error) {
	var all, ran []string
	for _, fetched := range paths {
		p, err := store.OpenPath(fetched)
		if err != nil {
			return store.Stored{}, err
		}
		kept := filepath.Join(dir, p.Digest+store.Extension)
		if err := errors.Join(p.Close(), os.Rename(fetched, kept)); err != nil {
			return store.Stored{}, err
		}
		if err := os.Rename(fetched+seal.Suffix, kept+seal.Suffix); err != nil && !errors.Is(err, os.ErrNotExist) {
			return store.Stored{}, err
		}
		// Opening a parcel is what lets its digest name it from now on.
		if p, err = store.Open(kept); err != nil {
			return store.Stored{}, err
		}
		all = append(all, p.Digest+"  "+p.Manifest.Entry+"  "+string(p.Manifest.Result))
		if _ = p.Close(); p.Manifest.Result != parcel.Passed || len(paths) == 1 {
			ran = append(ran, kept)
		}
	}
	if len(ran) != 1 {
		return store.Stored{}, fault.Misusef("the run has several parcels:\n  %s", strings.Join(all, "\n  ")).WithFix("they are on this machine now; name one by its digest")
	}
	return store.Open(ran[0])
}

// orgPolicyVariable names the organisation's policy for the commands that take a parcel.
const orgPolicyVariable = "AIRLOCK_ORG_POLICY"

// madeOnGitHub reports whether a workflow of the origin made the parcel, whose gate is then there.
func madeOnGitHub(ctx context.Context, repo git.Repo, origin parcel.Origin) bool {
	return origin.Event != "" && strings.EqualFold(origin.Repository, originOnGitHub(ctx, repo))
}

// moveToGitHub puts the hearing before the origin's gate. This machine's keys count there only if the policy lists them.
func (a *app) moveToGitHub(ctx context.Context, h *hearing) (err error) {
	if rejection, err := h.here.Rejection(h.Digest); err != nil {
		return err
	} else if rejection != nil {
		return fault.Refusef("this parcel was rejected on this machine, and a rejection is final")
	}
	if h.hub, err = a.githubGate(ctx, "", os.Getenv(orgPolicyVariable)); err != nil {
		return err
	}
	h.site, err = h.hub.Site(ctx, h.hub.Clone(h.here.Repo, strings.TrimSuffix(h.hub.URL, h.hub.String())), h.Parcel)
	return err
}

// dispatch hands a person's answer to the release workflow, which checks their role and signs.
func (a *app) dispatch(ctx context.Context, h hearing, word gate.Approval, decision string) error {
	c, err := h.site.Examine(ctx, h.Parcel, h.bundle)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := release.Refusal(c.Eligible()); err != nil && decision == "approve" {
		return err
	}
	page, err := h.hub.Dispatch(ctx, word.Digest, decision, word.Comment)
	if err == nil {
		a.sayf("Asked the release workflow to %s %s in your name. It answers where the review is.\nNext: %s", decision, word.Digest, page)
	}
	return err
}
