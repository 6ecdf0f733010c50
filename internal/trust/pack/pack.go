// Package pack turns what an entry left into a parcel. It inspects first, so
// that a credential never reaches a file that could be uploaded.
package pack

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/inspect"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
	"github.com/airlock-action/airlock/internal/trust/store"
)

// Input is what one entry left.
type Input struct {
	Repo   git.Repo
	Policy gate.Policy
	// Manifest.Tree is the exported tree, or empty. Versions and the time are filled in.
	Manifest parcel.Manifest
	// Record.Result is how the entry ended. Between changed and unchanged, the tree decides.
	Record parcel.Record
	// Dir may hold objects/, reports/ and logs/.
	Dir string
	// Secrets are the values of the credentials that Airlock knows.
	Secrets []string
	// Out is the folder for the parcel; by default, one under the user's state.
	Out string
}

// Packed is a parcel that has been written, and what it holds.
type Packed struct {
	Path, Digest string
	Manifest     parcel.Manifest
	Record       parcel.Record
	Findings     []gate.Finding
	// Files is how many files the steps changed.
	Files      int
	HasReports bool
}

// packer holds a parcel while it is put together.
type packer struct {
	Input
	secrets  inspect.Secrets
	content  parcel.Content
	findings []gate.Finding
	changed  int
}

// Entry writes an entry's parcel. It finishes even if ctx is cancelled, as a cancelled entry has a parcel too.
func Entry(ctx context.Context, in Input) (Packed, error) {
	p := &packer{Input: in, secrets: inspect.Know(in.Secrets), content: parcel.Content{Manifest: in.Manifest, Record: in.Record}}
	if in.Manifest.Tree != "" {
		objects, err := p.quarantine()
		if err != nil {
			return Packed{}, err
		}
		defer objects.Close()
		if err := p.addPatch(context.WithoutCancel(ctx), objects); err != nil {
			return Packed{}, fmt.Errorf("cannot make the patch: %w", err)
		}
	}
	if err := errors.Join(p.attach(parcel.ReportsDir), p.attach(parcel.LogsDir), p.withhold()); err != nil {
		return Packed{}, err
	}
	if err := p.conclude(); err != nil {
		return Packed{}, err
	}
	path, digest, err := store.Save(in.Out, p.content)
	hasReports := slices.ContainsFunc(p.content.Files, func(f parcel.Source) bool { return strings.HasPrefix(f.Name, parcel.ReportsDir) })
	return Packed{Path: path, Digest: digest, Manifest: p.content.Manifest, Record: p.content.Record, Findings: p.findings, Files: p.changed, HasReports: hasReports}, err
}

func (p *packer) quarantine() (*quarantine.Store, error) {
	objects, err := filepath.Abs(filepath.Join(p.Dir, "objects"))
	if _, missing := os.Stat(objects); err != nil || p.Dir == "" || missing != nil {
		return quarantine.Open(p.Repo)
	}
	return quarantine.Open(p.Repo, objects)
}

func (p *packer) addPatch(ctx context.Context, objects *quarantine.Store) error {
	base, tree := p.Manifest.Origin.Base, p.Manifest.Tree
	changes, err := objects.Changes(ctx, base, tree)
	if p.changed = len(changes); err != nil || p.changed == 0 {
		return err
	}
	patch, err := objects.Patch(ctx, base, tree, changes, p.Policy.Patch)
	if unfit, ok := errors.AsType[*quarantine.UnfitError](err); ok {
		unfit.Finding.Message = fmt.Sprintf("%s (files changed: %d)", unfit.Finding.Message, len(changes))
		p.findings, p.content.Manifest.Tree = append(p.findings, unfit.Finding), ""
		return nil
	}
	if err != nil {
		return err
	}
	p.content.Large, p.content.Files = patch.Large, patch.Files
	p.findings, err = inspect.Patch{Store: objects, Manifest: p.Manifest, Changes: changes, Paths: p.Policy.Paths, Secrets: p.secrets}.Inspect(ctx)
	if err != nil || p.leaked() || len(patch.Files) == 0 {
		return err
	}
	return p.searchPatch(patch.Files, changes)
}

// searchPatch finds a credential that is in no new file: on a deleted line, or in a large file that only changed its mode.
func (p *packer) searchPatch(files []parcel.Source, changes []quarantine.Change) error {
	unread := map[string]bool{parcel.PatchName: true}
	for _, change := range changes {
		if change.Old.Object == change.New.Object {
			unread[parcel.BlobsDir+change.New.Object] = true
		}
	}
	for _, file := range files {
		if !unread[file.Name] {
			continue
		}
		found, err := p.secrets.InStream(file.Copy)
		if found {
			p.findings = append(p.findings, inspect.Leak(file.Name))
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (p *packer) leaked() bool {
	return slices.ContainsFunc(p.findings, func(f gate.Finding) bool { return f.Rule == inspect.SecretRule })
}

// conclude settles the result, and empties a parcel that held a credential.
func (p *packer) conclude() error {
	manifest, record := &p.content.Manifest, &p.content.Record
	record.Result = cmp.Or(record.Result, manifest.Result)
	if record.Result == parcel.Changed && p.Manifest.Tree == "" {
		return errors.New("the entry ended as changed, and exported no tree")
	}
	if record.Result == parcel.Changed || record.Result == parcel.Unchanged {
		record.Result = parcel.Unchanged
	}
	if record.Result.Good() && p.changed > 0 {
		record.Result = parcel.Changed
	}
	if p.leaked() {
		// Other findings quote what was left out, and may quote a part of the credential.
		p.findings = slices.DeleteFunc(p.findings, func(f gate.Finding) bool { return f.Rule != inspect.SecretRule })
	}
	inspect.Order(p.findings)
	p.block(gate.Blocking(p.findings))
	manifest.Version, record.Version = parcel.Version, parcel.Version
	manifest.Entry = cmp.Or(manifest.Entry, record.Entry)
	manifest.Result, record.Entry = record.Result, manifest.Entry
	if manifest.Created.IsZero() {
		manifest.Created = time.Now().UTC()
	}
	return nil
}

func (p *packer) block(blocks []gate.Finding) {
	if len(blocks) == 0 {
		return
	}
	record, reason := &p.content.Record, blocks[0].String()
	if len(blocks) > 1 {
		reason += fmt.Sprintf(" (and %d more)", len(blocks)-1)
	}
	if p.leaked() {
		p.content.Files, p.content.Large, p.content.Manifest.Tree = nil, nil, ""
		record.Notes = append(slices.Clip(record.Notes), "The patch, reports and logs are left out, because a credential was found.")
	}
	if record.Reason != "" {
		reason = record.Reason + "; " + reason
	}
	record.Reason = reason
	// The run's other entries depend on seeing a failed boundary, and an error has its own exit status.
	if record.Result.Good() || p.leaked() && record.Result != parcel.BoundaryFailed && record.Result != parcel.Error {
		record.Result = parcel.Blocked
	}
}
