package local

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/strict"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
)

func (r *Repository) loadPolicy(ctx context.Context, objects *quarantine.Objects, found branches) (err error) {
	branch := committed{objects, r.defaultRef}
	if origins := "refs/remotes/origin/" + r.DefaultBranch; origins != branch.ref && slices.Contains(found.refs, origins) {
		if branch, err = r.newerPolicy(ctx, branch, committed{objects, origins}); err != nil {
			return err
		}
	}
	r.PolicyBranch = strings.TrimPrefix(strings.TrimPrefix(branch.ref, "refs/heads/"), "refs/remotes/")
	if r.policyText, err = branch.read(gate.PolicyPath); err != nil {
		return err
	}
	if r.policyText == nil {
		r.Policy = gate.DefaultPolicy()
		return branch.misnamed()
	}
	r.Policy, err = gate.LoadPolicy(gate.PolicyPath, branch.read)
	if _, mistaken := errors.AsType[strict.Errors](err); mistaken {
		return fault.Misusef("%w", err).WithFix("mend the gate policy and commit it on %s, where it is read from", r.PolicyBranch)
	}
	return err
}

// newerPolicy chooses the side that changed the policy: one counts as soon as it is committed here, or fetched.
func (r *Repository) newerPolicy(ctx context.Context, here, origins committed) (committed, error) {
	ours, oursErr := here.policySources()
	theirs, theirsErr := origins.policySources()
	if err := cmp.Or(oursErr, theirsErr); err != nil || ours == theirs {
		return here, err
	}
	if fork, err := r.Git().Text(ctx, "merge-base", here.ref, origins.ref); err == nil {
		switch was, err := (committed{here.objects, fork}).policySources(); {
		case err != nil || was == theirs:
			return here, err
		case was == ours:
			return origins, nil
		}
	}
	return here, fault.Misusef("%s and origin/%[1]s have different gate policies, and neither is known to be the newer", r.DefaultBranch).
		WithFix("bring %s up to date with origin/%[1]s", r.DefaultBranch)
}

// committed is the files of one commit.
type committed struct {
	objects *quarantine.Objects
	ref     string
}

// folder returns nothing for a folder that does not exist, and fails for one that git cannot read.
func (c committed) folder(name string) (map[string]quarantine.Side, error) {
	if name == "." {
		return c.objects.Folder(c.ref)
	}
	above, err := c.folder(path.Dir(name))
	if entry := above[path.Base(name)]; entry.Mode == quarantine.Folder {
		return c.objects.Folder(entry.Object)
	}
	return nil, err
}

// policySources joins the policy's file and any that it names. Mistakes in them count only once a side is chosen.
func (c committed) policySources() (sources string, err error) {
	_, _ = gate.LoadPolicy(gate.PolicyPath, func(name string) (content []byte, _ error) {
		content, err = c.read(name)
		sources += string(content) + "\x00"
		return content, err
	})
	return sources, err
}

// read returns nil for a file that does not exist. It follows no link, which could lead to where a patch may write.
func (c committed) read(name string) ([]byte, error) {
	entries, err := c.folder(path.Dir(name))
	entry := entries[path.Base(name)]
	if err != nil || !entry.Exists() {
		return nil, err
	}
	if !strings.HasPrefix(entry.Mode, "100") {
		return nil, fault.Misusef("%s is not a plain file", name).WithFix("commit the file itself there, where no patch can change it")
	}
	content, err := c.objects.Bytes(entry.Object)
	return append([]byte{}, content...), err
}

// misnamed refuses a file that is meant as the policy, since the defaults would silently stand in for it.
func (c committed) misnamed() error {
	entries, err := c.folder(path.Dir(gate.PolicyPath))
	for base := range entries {
		name := path.Join(path.Dir(gate.PolicyPath), base)
		if strings.NewReplacer(".yaml", ".yml", "_", "-").Replace(strings.ToLower(name)) == gate.PolicyPath {
			return fault.Misusef("%s is not read: the gate policy has one name", name).WithFix("git mv %s %s, and commit", name, gate.PolicyPath)
		}
	}
	return err
}

// PolicyEdited reports whether the working tree has another policy than the one that counts.
func (r Repository) PolicyEdited() bool {
	edited, err := os.ReadFile(filepath.Join(r.Top, gate.PolicyPath))
	return err == nil && strict.Text(edited) != strict.Text(r.policyText)
}
