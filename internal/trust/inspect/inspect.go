// Package inspect finds what blocks a parcel and what a reviewer should look at.
// It reads git's own trees, and obeys no comment, attribute or setting in them.
package inspect

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
)

// SecretRule marks a known credential. A parcel with such a finding keeps only its record.
const SecretRule = "known-secret"

// Patch is a change to inspect.
type Patch struct {
	Store *quarantine.Store
	// Manifest gives the base, the tree and what the task may change.
	Manifest parcel.Manifest
	Changes  []quarantine.Change
	Paths    gate.Paths
	Secrets  Secrets
}

// inspector holds one inspection's reader and results.
type inspector struct {
	Patch
	objects  *quarantine.Objects
	findings []gate.Finding
}

// Inspect returns the findings in a patch.
func (p Patch) Inspect(ctx context.Context) ([]gate.Finding, error) {
	if len(p.Changes) == 0 {
		return nil, nil
	}
	objects, err := p.Store.Objects(ctx)
	if err != nil {
		return nil, err
	}
	defer objects.Close()
	in := &inspector{Patch: p, objects: objects}
	for _, change := range p.Changes {
		in.path(change)
		in.mode(change)
		if err := in.content(change); err != nil {
			return nil, err
		}
	}
	if err := in.collisions(); err != nil {
		return nil, err
	}
	if err := in.links(ctx); err != nil {
		return nil, err
	}
	return in.findings, nil
}

func (in *inspector) add(findings ...gate.Finding) { in.findings = append(in.findings, findings...) }

func block(rule, path, format string, args ...any) gate.Finding {
	return gate.Finding{Severity: gate.Block, Rule: rule, Path: path, Message: fmt.Sprintf(format, args...)}
}

func flag(rule, path, format string, args ...any) gate.Finding {
	return gate.Finding{Severity: gate.Flag, Rule: rule, Path: path, Message: fmt.Sprintf(format, args...)}
}

// Leak is the finding for a known credential in that place.
func Leak(path string) gate.Finding {
	return block(SecretRule, path, "holds the value of a credential; replace that credential")
}

// Attachment returns the findings in a report or a log.
func Attachment(file parcel.Source, secrets Secrets) (findings []gate.Finding, err error) {
	if readsAsGit(file.Name) {
		findings = append(findings, block("git-path", file.Name, "could be read as .git"))
	}
	leaked, err := secrets.InStream(file.Copy)
	if err != nil {
		return nil, err
	}
	if leaked || secrets.In([]byte(file.Name)) {
		return append(findings, Leak(file.Name)), nil
	}
	head := &Head{Limit: parcel.LargeBlob}
	if err := file.Copy(head); err != nil {
		return nil, err
	}
	return append(findings, lookAlikes(file.Name, head.Bytes, nil)...), nil
}

// Head keeps the start of what is written to it.
type Head struct {
	Limit int
	Bytes []byte
}

func (h *Head) Write(b []byte) (int, error) {
	h.Bytes = append(h.Bytes, b[:min(len(b), h.Limit-len(h.Bytes))]...)
	return len(b), nil
}

// Order puts findings as every view shows them: credentials, other blocks, then flags.
func Order(findings []gate.Finding) {
	rank := func(f gate.Finding) int {
		return slices.Index([]bool{f.Rule == SecretRule, f.Severity != gate.Flag, true}, true)
	}
	slices.SortStableFunc(findings, func(a, b gate.Finding) int { return cmp.Compare(rank(a), rank(b)) })
}
