package github

import (
	"context"
	"fmt"
	"io/fs"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/internal/fault"
)

// Repo is one repository on a GitHub.
type Repo struct {
	*Client
	Owner, Name string
}

// Repo names a repository as OWNER/NAME. It calls nothing.
func (c *Client) Repo(fullName string) (Repo, error) {
	owner, name, _ := strings.Cut(fullName, "/")
	if !plainName(owner) || !plainName(name) {
		return Repo{}, fault.Misusef("%q is not a repository", fullName).WithFix("write it as OWNER/REPO")
	}
	return Repo{Client: c, Owner: owner, Name: name}, nil
}

func plainName(name string) bool {
	return strings.Trim(name, ".") != "" && strings.Trim(strings.ToLower(name), "abcdefghijklmnopqrstuvwxyz0123456789-_.") == ""
}

func (r Repo) String() string { return r.Owner + "/" + r.Name }

func (r Repo) path(format string, args ...any) string {
	return "repos/" + r.String() + "/" + fmt.Sprintf(format, args...)
}

// Facts are what GitHub says of a repository now.
type Facts struct {
	ID, NodeID    string
	DefaultBranch string
	URL           string
	Public        bool
}

// Facts looks the repository up.
func (r Repo) Facts(ctx context.Context) (Facts, error) {
	repo, _, err := r.api.Repositories.Get(ctx, r.Owner, r.Name)
	if err != nil {
		return Facts{}, explain(err, "read "+r.String(), "contents: read")
	}
	return Facts{
		ID: strconv.FormatInt(repo.GetID(), 10), NodeID: repo.GetNodeID(), DefaultBranch: repo.GetDefaultBranch(),
		URL: repo.GetHTMLURL(), Public: repo.Private != nil && !*repo.Private,
	}, nil
}

// ref returns the object that a whole ref name points to, or "" if there is no such ref.
func (r Repo) ref(ctx context.Context, name string) (string, error) {
	ref, _, err := r.api.Git.GetRef(ctx, r.Owner, r.Name, name)
	if status(err) == http.StatusNotFound {
		return "", nil
	}
	return ref.GetObject().GetSHA(), explain(err, "read "+name, "contents: read")
}

// Tip returns a branch's commit. Other calls take that, since a tag could shadow the name.
func (r Repo) Tip(ctx context.Context, branch string) (string, error) {
	commit, err := r.ref(ctx, "refs/heads/"+branch)
	if err == nil && commit == "" {
		return "", fault.Refusef("%s has no branch %q that this token can read", r, branch).WithFix("check that the token has the permission `contents: read`")
	}
	return commit, err
}

// File reads a file of at most 1 MB at a commit. A missing one is fs.ErrNotExist.
func (r Repo) File(ctx context.Context, commit, path string) ([]byte, error) {
	file, _, _, err := r.api.Repositories.GetContents(ctx, r.Owner, r.Name, path, &gh.RepositoryContentGetOptions{Ref: commit})
	if status(err) == http.StatusNotFound {
		return nil, &fs.PathError{Op: "read", Path: r.String() + "/" + path, Err: fs.ErrNotExist}
	}
	if err != nil {
		return nil, explain(err, "read "+path, "contents: read")
	}
	if file.GetType() != "file" || file.GetEncoding() != "base64" {
		return nil, fault.Misusef("%s in %s is not a plain file of at most 1 MB", path, r)
	}
	content, err := file.GetContent()
	return []byte(content), err
}

// Role returns an account's role now: none, read, triage, write, maintain or admin.
func (r Repo) Role(ctx context.Context, login string) (string, error) {
	level, _, err := r.api.Repositories.GetPermissionLevel(ctx, r.Owner, r.Name, url.PathEscape(login))
	if status(err) == http.StatusNotFound {
		return "none", nil
	}
	if err != nil {
		return "", explain(err, "look up the role of "+login, "contents: read")
	}
	// The permission field rounds maintain and triage down, and is all that is known of a custom role.
	switch permission, role := level.GetPermission(), level.GetRoleName(); {
	case permission == "write" && role == "maintain", permission == "read" && role == "triage":
		return role, nil
	case permission == "admin", permission == "write", permission == "read":
		return permission, nil
	}
	return "none", nil
}

// Location names a file in any repository.
type Location struct{ Repo, Path, Ref string }

// ParseLocation reads OWNER/REPO/PATH@REF.
func ParseLocation(text string) (Location, error) {
	file, ref, _ := strings.Cut(text, "@")
	parts := strings.SplitN(file, "/", 3)
	if len(parts) < 3 || parts[2] == "" || ref == "" {
		return Location{}, fault.Misusef("%q does not name a file", text).WithFix("write it as OWNER/REPO/PATH@REF")
	}
	return Location{Repo: parts[0] + "/" + parts[1], Path: parts[2], Ref: ref}, nil
}

func (c *Client) read(ctx context.Context, at Location) ([]byte, error) {
	repo, err := c.Repo(at.Repo)
	if err != nil {
		return nil, err
	}
	return repo.File(ctx, at.Ref, at.Path)
}
