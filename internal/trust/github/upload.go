package github

import (
	"bytes"
	"cmp"
	"context"
	"encoding/base64"
	"slices"
	"strings"
	"unicode/utf8"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
	"github.com/airlock-action/airlock/internal/trust/release"
)

const (
	// Text travels inside the trees' requests, as GitHub allows only 80 writes a minute.
	maxBatchEntries = 250
	maxBatchBytes   = 4 << 20
	// maxBlob is the largest file that GitHub stores.
	maxBlob = 100 << 20
)

// Commit implements release.Branches.
func (g *Gate) Commit(ctx context.Context, p release.Proposal) (string, error) {
	at, err := g.place(ctx, p)
	if err != nil || at.commit != "" {
		return at.commit, err
	}
	tree, err := g.upload(ctx, p.Case)
	if err != nil {
		return "", err
	}
	if tree != p.Seal.Tree {
		return "", fault.Failf("GitHub built the tree %s, and the approved tree is %s; nothing was released", tree, p.Seal.Tree)
	}
	return g.createCommit(ctx, p.Message(), tree, p.Seal.Base)
}

// uploader builds a tree on GitHub, each request on top of the last.
type uploader struct {
	Repo
	objects *quarantine.Objects
	tree    string
	batch   []*gh.TreeEntry
	size    int
	stored  map[string]bool
}

func (r Repo) upload(ctx context.Context, c *release.Case) (string, error) {
	tree, err := c.Store.Git.Text(ctx, "rev-parse", c.Seal.Base+"^{tree}")
	if err != nil {
		return "", err
	}
	objects, err := c.Store.Objects(ctx)
	if err != nil {
		return "", err
	}
	defer objects.Close()
	u := uploader{Repo: r, objects: objects, tree: tree, stored: map[string]bool{}}
	// Deletions have requests of their own, to make way where a file becomes a folder or the reverse.
	for _, adding := range []bool{false, true} {
		for _, change := range slices.DeleteFunc(slices.Clone(c.Changes), func(c quarantine.Change) bool { return c.New.Exists() != adding }) {
			if err := u.add(ctx, change); err != nil {
				return "", err
			}
		}
		if err := u.flush(ctx); err != nil {
			return "", err
		}
	}
	return u.tree, nil
}

func (u *uploader) add(ctx context.Context, change quarantine.Change) error {
	if !utf8.ValidString(change.Path) || change.New.Size > maxBlob {
		return fault.Refusef("GitHub's API cannot store %q: it takes names in UTF-8 and files up to 100 MiB", change.Path).
			WithFix("run the task again without that change")
	}
	entry := &gh.TreeEntry{Path: &change.Path, Mode: new(cmp.Or(change.New.Mode, change.Old.Mode)), Type: new("blob")}
	if *entry.Mode == quarantine.Submodule {
		entry.Type = new("commit")
	}
	// An entry with neither content nor object is a deletion.
	if change.New.Exists() {
		entry.SHA = &change.New.Object
	}
	if change.New.IsBlob() && change.New.Object != change.Old.Object && !u.stored[change.New.Object] {
		if err := u.attach(ctx, entry); err != nil {
			return err
		}
	}
	if len(u.batch) == maxBatchEntries || u.size+len(entry.GetContent()) > maxBatchBytes {
		if err := u.flush(ctx); err != nil {
			return err
		}
	}
	u.batch, u.size = append(u.batch, entry), u.size+len(entry.GetContent())
	return nil
}

// attach puts text into the entry, and stores anything else as a blob.
func (u *uploader) attach(ctx context.Context, entry *gh.TreeEntry) error {
	content, err := u.objects.Bytes(*entry.SHA)
	if err != nil {
		return err
	}
	if len(content) > 0 && len(content) <= maxBatchBytes && utf8.Valid(content) && !bytes.Contains(content, []byte{0}) {
		entry.SHA, entry.Content = nil, new(string(content))
		return nil
	}
	u.stored[*entry.SHA] = true
	_, _, err = u.api.Git.CreateBlob(ctx, u.Owner, u.Name, &gh.Blob{Encoding: new("base64"), Content: new(base64.StdEncoding.EncodeToString(content))})
	return explain(err, "store a file", "contents: write")
}

func (u *uploader) flush(ctx context.Context) (err error) {
	if len(u.batch) > 0 {
		u.tree, err = u.createTree(ctx, u.tree, u.batch)
	}
	u.batch, u.size = nil, 0
	return err
}

func (r Repo) createTree(ctx context.Context, base string, entries []*gh.TreeEntry) (string, error) {
	tree, _, err := r.api.Git.CreateTree(ctx, r.Owner, r.Name, base, entries)
	permission := "contents: write"
	if slices.ContainsFunc(entries, func(e *gh.TreeEntry) bool { return strings.HasPrefix(e.GetPath(), ".github/workflows/") }) {
		permission = "workflows: write"
	}
	return tree.GetSHA(), explain(err, "store the tree", permission)
}

// createCommit names no author, so that GitHub signs the commit.
func (r Repo) createCommit(ctx context.Context, message, tree string, parents ...string) (string, error) {
	request := &gh.Commit{Message: &message, Tree: &gh.Tree{SHA: &tree}}
	for _, parent := range parents {
		request.Parents = append(request.Parents, &gh.Commit{SHA: &parent})
	}
	commit, _, err := r.api.Git.CreateCommit(ctx, r.Owner, r.Name, request, nil)
	return commit.GetSHA(), explain(err, "store the commit", "contents: write")
}
