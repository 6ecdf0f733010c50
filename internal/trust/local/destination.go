package local

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"strings"
	"time"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
	"github.com/airlock-action/airlock/internal/trust/release"
)

// Target returns the branch that a run from HEAD is for: the current one or, from a
// detached HEAD in its history, the default branch. Otherwise it is "HEAD".
func (r Repository) Target(ctx context.Context) (string, error) {
	if r.Branch != "HEAD" {
		return r.Branch, nil
	}
	if under, err := r.isAncestor(ctx, r.Head, r.defaultRef); !under {
		return r.Branch, err
	}
	return r.DefaultBranch, nil
}

// OnTarget implements release.Branches. A run with no target needs its base under HEAD, a branch or a tag.
func (r Repository) OnTarget(ctx context.Context, base, target string) (bool, error) {
	if target == "HEAD" {
		if under, err := r.isAncestor(ctx, base, r.Head); under || err != nil {
			return under, err
		}
		holder, err := r.Git().Text(ctx, "for-each-ref", "--count=1", "--contains", base, "refs/heads", "refs/remotes", "refs/tags")
		if _, refused := errors.AsType[*git.Error](err); refused {
			return false, nil
		}
		return holder != "", err
	}
	for _, ref := range []string{"refs/heads/" + target, "refs/remotes/origin/" + target} {
		if tip, err := r.resolve(ctx, ref); err != nil {
			return false, err
		} else if tip != "" {
			return r.isAncestor(ctx, base, tip)
		}
	}
	return false, nil
}

// Commit implements release.Branches. Its date is the seal's, so a second release makes the same commit.
func (r Repository) Commit(ctx context.Context, p release.Proposal) (string, error) {
	commit, err := text(asAirlock(p.Store.Git, p.Seal.Signed).Output(ctx, strings.NewReader(p.Message()), "commit-tree", "-p", p.Seal.Base, p.Seal.Tree))
	if err != nil {
		return "", err
	}
	return commit, p.Store.Transfer(ctx, commit, p.Seal.Base, r.Git())
}

// Publish implements release.Branches. It makes the branch, and never moves one.
func (r Repository) Publish(ctx context.Context, p release.Proposal, commit string) (release.Released, error) {
	released := release.Released{Branch: p.Branch(), Commit: commit, Tree: p.Seal.Tree}
	// git can keep no branch under airlock/ beside one that is named airlock.
	if inTheWay, err := r.resolve(ctx, "refs/heads/"+strings.TrimSuffix(release.BranchPrefix, "/")); err != nil {
		return release.Released{}, err
	} else if inTheWay != "" {
		released.Branch = strings.Replace(released.Branch, "/", "-", 1)
	}
	ref := "refs/heads/" + released.Branch
	failed := r.create(ctx, ref, commit)
	if failed == nil {
		return released, nil
	}
	tip, err := r.resolve(ctx, ref)
	if err != nil || tip == "" {
		return release.Released{}, fault.Failf("cannot make the branch %s: %w", released.Branch, failed).WithFix("the approval is kept; remove the cause and release again")
	}
	if holds, err := r.isAncestor(ctx, commit, tip); err != nil || holds {
		return released, err
	}
	return release.Released{}, fault.Refusef("the branch %s exists and does not hold the approved commit", released.Branch).WithFix("rename or delete that branch, and release again")
}

// Receipt implements release.Ledger. A local rejection is in no ref, and counts first.
func (r Repository) Receipt(ctx context.Context, digest string) ([]byte, error) {
	if rejection, err := r.Rejection(digest); err != nil || rejection != nil {
		return rejection, err
	}
	objects, err := quarantine.ObjectsOf(ctx, r.Git())
	if err != nil {
		return nil, err
	}
	defer objects.Close()
	bundle, err := objects.Bytes(release.ReceiptRef(digest) + ":" + release.ReceiptFile)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return append([]byte{}, bundle...), err
}

// StoreReceipt implements release.Ledger.
func (r Repository) StoreReceipt(ctx context.Context, digest string, bundle []byte) error {
	run := asAirlock(r.Git(), time.Now())
	blob, err := text(run.Output(ctx, bytes.NewReader(bundle), "hash-object", "-w", "--stdin"))
	if err != nil {
		return err
	}
	tree, err := text(run.Output(ctx, strings.NewReader("100644 blob "+blob+"\t"+release.ReceiptFile+"\n"), "mktree"))
	if err != nil {
		return err
	}
	commit, err := run.Text(ctx, "commit-tree", "--no-gpg-sign", "-m", "Receipt for "+digest, tree)
	if err != nil {
		return err
	}
	return r.create(ctx, release.ReceiptRef(digest), commit)
}

// create makes a ref, and fails if it exists.
func (r Repository) create(ctx context.Context, ref, commit string) error {
	return r.Git().Stream(ctx, nil, nil, "update-ref", "-m", "airlock release", ref, commit, "")
}

// resolve returns the commit that the ref of exactly that name points to, or nothing.
func (r Repository) resolve(ctx context.Context, ref string) (string, error) {
	commit, err := r.Git().Text(ctx, "show-ref", "--verify", "--hash", ref)
	if _, refused := errors.AsType[*git.Error](err); refused {
		return "", nil
	}
	return commit, err
}

func (r Repository) isAncestor(ctx context.Context, commit, of string) (bool, error) {
	err := r.Git().Stream(ctx, nil, nil, "merge-base", "--is-ancestor", commit, of)
	if _, refused := errors.AsType[*git.Error](err); refused {
		return false, nil
	}
	return err == nil, err
}

func asAirlock(run git.Runner, at time.Time) git.Runner {
	for _, role := range []string{"GIT_AUTHOR", "GIT_COMMITTER"} {
		run = run.With(role+"_NAME=Airlock", role+"_EMAIL=airlock@localhost", fmt.Sprintf("%s_DATE=@%d +0000", role, at.Unix()))
	}
	return run
}

func text(out []byte, err error) (string, error) { return strings.TrimSpace(string(out)), err }
