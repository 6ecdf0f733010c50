package local

import (
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/strict"
)

func (r *Repository) loadPolicy(ctx context.Context, ref string) (err error) {
	names, err := r.Git().Fields(ctx, nil, "ls-tree", "-z", "--name-only", ref, path.Dir(gate.PolicyPath)+"/")
	if err != nil {
		return err
	}
	if !slices.Contains(names, gate.PolicyPath) {
		r.Policy = gate.DefaultPolicy()
		return misnamed(names)
	}
	if r.policyText, err = readBlob(ctx, r.Repo, ref+":"+gate.PolicyPath); err != nil {
		return err
	}
	r.Policy, err = gate.LoadPolicy(gate.PolicyPath, func(name string) ([]byte, error) {
		if name == gate.PolicyPath {
			return r.policyText, nil
		}
		return readBlob(ctx, r.Repo, ref+":"+name)
	})
	if _, mistaken := errors.AsType[strict.Errors](err); mistaken {
		return fault.Misusef("%w", err).WithFix("mend the gate policy and commit it on %s, where it is read from", r.DefaultBranch)
	}
	return err
}

// misnamed refuses a file that is meant as the policy, since the defaults would silently stand in for it.
func misnamed(names []string) error {
	for _, name := range names {
		if strings.NewReplacer(".yaml", ".yml", "_", "-").Replace(strings.ToLower(name)) == gate.PolicyPath {
			return fault.Misusef("%s is not read: the gate policy has one name", name).WithFix("git mv %s %s, and commit", name, gate.PolicyPath)
		}
	}
	return nil
}

// PolicyEdited reports whether the working tree has another policy than the one that counts.
func (r Repository) PolicyEdited() bool {
	edited, err := os.ReadFile(filepath.Join(r.Top, gate.PolicyPath))
	return err == nil && strict.Text(edited) != strict.Text(r.policyText)
}

// readBlob returns a file's content by git's name for it, or nil if there is no such file.
func readBlob(ctx context.Context, repo git.Repo, name string) ([]byte, error) {
	out, err := repo.Git().Output(ctx, strings.NewReader(name+"\n"), "cat-file", "--batch=%(objecttype)", "--follow-symlinks")
	kind, content, _ := strings.Cut(string(out), "\n")
	switch {
	case err != nil || kind == name+" missing" || strings.HasPrefix(kind, "notdir "):
		return nil, err
	case kind != "blob":
		return nil, fault.Misusef("%s is not a file in the repository", name)
	}
	return []byte(strings.TrimSuffix(content, "\n")), nil
}
