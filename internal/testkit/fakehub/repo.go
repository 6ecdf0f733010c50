package fakehub

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/http/cgi"
	"os/exec"
	"slices"
	"strings"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/testkit"
)

// Repo is one repository, whose default branch is main. Tests may set its fields between calls.
type Repo struct {
	ID       int64
	Name     string
	Private  bool
	Archived bool
	// Dir is the bare repository, once Init has made it.
	Dir string
	// Roles maps a login to a role's name. Any other name is a custom role on top of read.
	Roles    map[string]string
	Rulesets []Ruleset
	// Protection lists the checks that classic branch protection requires.
	Protection []string
	// ActionsMayNotOpenPulls is the repository's setting of that meaning.
	ActionsMayNotOpenPulls bool
	Threads                []*Thread
	Artifacts              []*Artifact
	// Environments maps a name to its required reviewers.
	Environments map[string][]string
	// Reviews maps a run to the reviews of its deployments.
	Reviews    map[int64][]Review
	Statuses   map[string]gh.RepoStatus
	Dispatches []gh.CreateWorkflowDispatchEventRequest

	hub *Hub
}

// NewRepo adds a repository with no git behind it yet.
func (h *Hub) NewRepo(name string) *Repo {
	r := &Repo{
		hub: h, ID: h.nextID(), Name: name, Roles: map[string]string{},
		Environments: map[string][]string{}, Reviews: map[int64][]Review{}, Statuses: map[string]gh.RepoStatus{},
	}
	h.repos = append(h.repos, r)
	return r
}

// Init pushes a clone's main branch, and becomes its origin.
func (r *Repo) Init(clone *testkit.Repo) *Repo {
	r.Dir = r.hub.t.TempDir()
	r.Git("init", "-q", "--bare", "-b", "main")
	r.Git("config", "uploadpack.allowAnySHA1InWant", "true")
	clone.Git("remote", "add", "origin", r.URL())
	clone.Git("remote", "set-url", "--push", "origin", r.Dir)
	clone.Git("push", "-q", "origin", "main")
	return r
}

// FullName returns OWNER/NAME.
func (r *Repo) FullName() string { return Org + "/" + r.Name }

// URL returns the repository's page, which git can fetch from.
func (r *Repo) URL() string { return r.hub.URL + "/" + r.FullName() }

// Git runs git in the bare repository. It must succeed.
func (r *Repo) Git(args ...string) string {
	r.hub.t.Helper()
	out, err := r.git("", args...)
	if err != nil {
		r.hub.t.Errorf("%v", err)
	}
	return out
}

func (r *Repo) runner() git.Runner {
	return git.Runner{Dir: r.Dir, Isolated: true}.With("GIT_COMMITTER_NAME=GitHub", "GIT_COMMITTER_EMAIL=noreply@github.test")
}

func (r *Repo) git(stdin string, args ...string) (string, error) {
	if r.Dir == "" {
		return "", fmt.Errorf("%s is empty", r.Name)
	}
	out, err := r.runner().Output(context.Background(), strings.NewReader(stdin), args...)
	return strings.TrimSuffix(string(out), "\n"), err
}

func (h *Hub) find(name string) *Repo {
	if i := slices.IndexFunc(h.repos, func(r *Repo) bool { return r.Name == name }); i >= 0 {
		return h.repos[i]
	}
	return nil
}

func (r *Repo) view() *gh.Repository {
	return &gh.Repository{
		ID: &r.ID, NodeID: new("R_" + r.Name), Name: &r.Name, FullName: new(r.FullName()), HTMLURL: new(r.URL()),
		Private: &r.Private, Archived: &r.Archived, DefaultBranch: new("main"),
	}
}

func getRepo(x *exchange) answer { return answer{http.StatusOK, x.repo.view()} }

func listRepos(x *exchange) answer {
	views := []*gh.Repository{}
	for _, r := range page(x, x.hub.repos) {
		views = append(views, r.view())
	}
	return answer{http.StatusOK, views}
}

func getPermission(x *exchange) answer {
	role := x.repo.Roles[x.PathValue("username")]
	if role == "" && x.repo.Private {
		return notFound()
	}
	permission := "read"
	switch role {
	case "":
		role = "read"
	case "write", "maintain":
		permission = "write"
	case "admin":
		permission = "admin"
	}
	return answer{http.StatusOK, gh.RepositoryPermissionLevel{Permission: &permission, RoleName: &role}}
}

// serveWeb serves release files, and git's smart protocol for fetches.
func (h *Hub) serveWeb(w http.ResponseWriter, request *http.Request) {
	h.mu.Lock()
	name, rest, _ := strings.Cut(strings.TrimPrefix(request.URL.Path, "/"+Org+"/"), "/")
	file, repo := h.Files[request.URL.Path], h.find(strings.TrimSuffix(name, ".git"))
	credential, _ := base64.StdEncoding.DecodeString(request.Header.Get("Authorization")[min(len("basic "), len(request.Header.Get("Authorization"))):])
	caller := h.tokens[strings.TrimPrefix(string(credential), "x-access-token:")]
	h.mu.Unlock()
	switch {
	case file != nil:
		_, _ = w.Write(file)
	case repo == nil:
		h.t.Errorf("the fake GitHub has no route for %s %s", request.Method, request.URL)
		http.NotFound(w, request)
	case caller == nil || repo.Private && (caller.login == "" || !caller.may("contents: read")):
		http.Error(w, "Authentication failed", http.StatusUnauthorized)
	default:
		program, _ := exec.LookPath("git")
		request.URL.Path = "/" + rest
		env := []string{"GIT_PROJECT_ROOT=" + repo.Dir, "GIT_HTTP_EXPORT_ALL=1"}
		(&cgi.Handler{Path: program, Args: []string{"http-backend"}, Env: env}).ServeHTTP(w, request)
	}
}
