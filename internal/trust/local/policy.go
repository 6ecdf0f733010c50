package local

import (
	"errors"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/strict"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
)

func (r *Repository) loadPolicy(objects *quarantine.Objects, ref string) (err error) {
	branch := committed{objects, ref}
	if r.policyText, err = branch.read(gate.PolicyPath); err != nil {
		return err
	}
	if r.policyText == nil {
		r.Policy = gate.DefaultPolicy()
		return branch.misnamed()
	}
	r.Policy, err = gate.LoadPolicy(gate.PolicyPath, branch.read)
	if _, mistaken := errors.AsType[strict.Errors](err); mistaken {
		return fault.Misusef("%w", err).WithFix("mend the gate policy and commit it on %s, where it is read from", r.DefaultBranch)
	}
	return err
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
