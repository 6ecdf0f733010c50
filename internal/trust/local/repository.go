// Package local is the gate on one machine: a repository's identity and policy,
// the reviewer's signed answers, and release as a branch.
package local

import (
	"cmp"
	"context"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"unicode"

	"golang.org/x/sync/errgroup"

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
	// PolicyBranch is where that was: DefaultBranch, or origin's copy of it if that has a newer policy.
	PolicyBranch string
	// policyText is that policy's file, if it has one.
	policyText []byte
	// defaultRef is where the default branch was found.
	defaultRef string
}

// Describe is Open for a repository that has been found.
func Describe(ctx context.Context, repo git.Repo) (Repository, error) { return Open(ctx, repo.Top) }

// Open reads the repository that dir is in, but neither its index nor its history.
// It asks its questions side by side, as starting git is most of what a short command costs.
func Open(ctx context.Context, dir string) (r Repository, err error) {
	run := git.Runner{Dir: dir}
	objects, err := quarantine.ObjectsOf(ctx, run)
	if err != nil {
		return Repository{}, err
	}
	defer objects.Close()
	var config []string
	var reading errgroup.Group
	reading.Go(func() (err error) {
		config, err = run.Fields(ctx, nil, "config", "-z", "--list")
		return err
	})
	found, err := r.locate(ctx, dir)
	if err := cmp.Or(err, reading.Wait()); err != nil {
		return Repository{}, err
	}
	settings := map[string]string{}
	for _, setting := range config {
		key, value, _ := strings.Cut(setting, "\n")
		settings[key] = value
	}
	r.identify(settings)
	r.DefaultBranch, r.defaultRef = found.defaultBranch(settings["init.defaultbranch"], r.Branch)
	err = r.loadPolicy(ctx, objects, found)
	return r, err
}

// branches are the refs of the branches here and on origin, and the name of origin's default.
type branches struct {
	refs    []string
	origins string
}

// locate sets Repo, Head and Branch.
func (r *Repository) locate(ctx context.Context, dir string) (found branches, err error) {
	var lines []string
	// After --not, git starts each line with a caret, which tells the list from the single answers.
	r.Repo, lines, err = git.OpenAndParse(ctx, dir, "HEAD", "--symbolic-full-name", "HEAD", "--glob=refs/remotes/origin/HEA[D]",
		"--symbolic", "--not", "--glob=refs/heads", "--glob=refs/remotes/origin")
	if err != nil {
		return found, err
	}
	if len(lines) == 0 {
		return found, fault.Misusef("the current branch has no commits, and Airlock works from a commit").WithFix("commit your files first: git add -A && git commit")
	}
	r.Head, r.Branch = lines[0], "HEAD"
	for _, line := range lines[1:] {
		if ref, listed := strings.CutPrefix(line, "^"); listed {
			found.refs = append(found.refs, ref)
		} else if name, isLocal := strings.CutPrefix(line, "refs/heads/"); isLocal {
			r.Branch = name
		} else if name, isOrigins := strings.CutPrefix(line, "refs/remotes/origin/"); isOrigins {
			found.origins = name
		}
	}
	return found, nil
}

// defaultBranch prefers the local branch to origin's copy.
func (b branches) defaultBranch(configured, current string) (name, ref string) {
	for _, name := range []string{b.origins, "main", "master", configured, "trunk", "develop"} {
		for _, ref := range []string{"refs/heads/" + name, "refs/remotes/origin/" + name} {
			if slices.Contains(b.refs, ref) {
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
		r.Name, r.ID = label(path), originID(host, path)
	}
}

func originID(host, path string) string { return label("origin:" + strings.ToLower(host+"/"+path)) }

// HasID reports, with one call to git, whether id is the ID or the FolderID of the repository that dir is in.
func HasID(ctx context.Context, dir, id string) bool {
	if strings.HasPrefix(id, folderPrefix) {
		repo, err := git.Open(ctx, dir)
		return err == nil && folderID(repo.CommonDir) == id
	}
	host, path := Origin(ctx, git.Repo{Top: dir})
	return host != "" && originID(host, path) == id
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
