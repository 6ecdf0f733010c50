// Package local is the gate on one machine: a repository's identity and policy,
// the reviewer's signed answers, and release as a branch.
package local

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"unicode"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
)

// Repository is what the gate needs to know about a local repository.
type Repository struct {
	git.Repo
	// Name is for people. ID is the origin's address or, with no origin, FolderID.
	Name, ID string
	// FolderID is made from where the repository is.
	FolderID string
	// Branch is checked out at the commit Head. It is "HEAD" when none is.
	Branch, Head  string
	DefaultBranch string
	// User is the person at this machine.
	User string
	// Policy is the one committed on the default branch.
	Policy gate.Policy
	// policyText is that policy's file, if it has one.
	policyText []byte
	// defaultRef is where the default branch was found.
	defaultRef string
}

// Describe reads a repository. It reads neither the index nor the history.
func Describe(ctx context.Context, repo git.Repo) (Repository, error) {
	return describe(ctx, repo.Git(), func() (git.Repo, error) { return repo, nil })
}

// Open is Describe for the repository that dir is in.
func Open(ctx context.Context, dir string) (Repository, error) {
	return describe(ctx, git.Runner{Dir: dir}, func() (git.Repo, error) { return git.Open(ctx, dir) })
}

// describe asks its questions side by side, as starting git is most of what a short command costs.
func describe(ctx context.Context, run git.Runner, open func() (git.Repo, error)) (r Repository, err error) {
	objects, err := quarantine.ObjectsOf(ctx, run)
	if err != nil {
		return Repository{}, err
	}
	defer objects.Close()
	var settings, branches map[string]string
	var settingsErr, branchesErr error
	var group sync.WaitGroup
	group.Go(func() { settings, settingsErr = readSettings(ctx, run) })
	group.Go(func() { branches, branchesErr = r.readBranches(ctx, run) })
	r.Repo, err = open()
	group.Wait()
	if err := cmp.Or(err, settingsErr, branchesErr); err != nil {
		return Repository{}, err
	}
	r.identify(settings)
	r.DefaultBranch, r.defaultRef = defaultBranch(branches, settings["init.defaultbranch"], r.Branch)
	err = r.loadPolicy(objects, r.defaultRef)
	return r, err
}

func readSettings(ctx context.Context, run git.Runner) (map[string]string, error) {
	fields, err := run.Fields(ctx, nil, "config", "-z", "--list")
	return pairs(fields, "\n"), err
}

// readBranches gives, for each branch here and on origin, the ref that it stands for, if any. It sets Branch and Head.
func (r *Repository) readBranches(ctx context.Context, run git.Runner) (map[string]string, error) {
	const format = "--format=%(refname) %(symref)%(if)%(HEAD)%(then)%0aHEAD %(objectname) %(refname:lstrip=2)%(end)"
	out, err := run.Text(ctx, "for-each-ref", format, "refs/heads", "refs/remotes/origin")
	branches := pairs(strings.Split(out, "\n"), " ")
	if r.Head, r.Branch, _ = strings.Cut(branches["HEAD"], " "); err != nil || r.Head != "" {
		return branches, err
	}
	r.Branch = "HEAD"
	r.Head, err = run.Text(ctx, "rev-parse", "--verify", "--quiet", "HEAD")
	if _, refused := errors.AsType[*git.Error](err); refused {
		return nil, fault.Misusef("the current branch has no commits, and Airlock works from a commit").WithFix("commit your files first: git add -A && git commit")
	}
	return branches, err
}

func pairs(fields []string, separator string) map[string]string {
	values := map[string]string{}
	for _, field := range fields {
		key, value, _ := strings.Cut(field, separator)
		values[key] = value
	}
	return values
}

// defaultBranch prefers the local branch to origin's copy, so that a committed policy counts before it is pushed.
func defaultBranch(branches map[string]string, configured, current string) (name, ref string) {
	origins := strings.TrimPrefix(branches["refs/remotes/origin/HEAD"], "refs/remotes/origin/")
	for _, name := range []string{origins, "main", "master", configured, "trunk", "develop"} {
		for _, ref := range []string{"refs/heads/" + name, "refs/remotes/origin/" + name} {
			if _, exists := branches[ref]; exists {
				return name, ref
			}
		}
	}
	return current, "HEAD"
}

func (r *Repository) identify(settings map[string]string) {
	r.User = label(cmp.Or(settings["user.email"], settings["user.name"], os.Getenv("USER"), os.Getenv("USERNAME"), "the local user"))
	r.FolderID = folderID(r.CommonDir)
	r.Name, r.ID = label(filepath.Base(r.Top)), r.FolderID
	if host, path := address(settings["remote.origin.url"]); host != "" {
		r.Name, r.ID = label(path), label("origin:"+strings.ToLower(host+"/"+path))
	}
}

// Origin returns the host and the path of the remote named origin, or nothing.
func Origin(ctx context.Context, repo git.Repo) (host, path string) {
	remote, _ := repo.Git().Text(ctx, "config", "remote.origin.url")
	return address(remote)
}

// address gives the same answer for a remote's https and ssh forms, and leaves out any credential.
func address(remote string) (host, path string) {
	if before, after, ok := strings.Cut(remote, ":"); ok && len(before) > 1 && !strings.Contains(before, "/") && !strings.HasPrefix(after, "//") {
		remote = "ssh://" + before + "/" + after
	}
	u, err := url.Parse(remote)
	if err != nil {
		return "", ""
	}
	return u.Hostname(), strings.TrimSuffix(strings.Trim(u.Path, "/"), ".git")
}

// label makes text fit for a manifest.
func label(text string) string {
	return fmt.Sprintf("%.200s", strings.Join(strings.FieldsFunc(strings.ToValidUTF8(text, "?"), unicode.IsControl), " "))
}
