package cli

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"os/exec"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/trust/github"
	"github.com/airlock-action/airlock/internal/trust/local"
)

const apiVariable = "GITHUB_API_URL"

func tokenFromEnvironment() string { return cmp.Or(os.Getenv("GH_TOKEN"), os.Getenv("GITHUB_TOKEN")) }

// githubClient calls github.com or $GITHUB_API_URL, with the user's token or else that of the gh command.
func (a *app) githubClient(ctx context.Context) (*github.Client, error) {
	config := github.Config{APIURL: os.Getenv(apiVariable), Token: tokenFromEnvironment(), Log: a.stderr}
	if config.Token == "" && config.APIURL == "" {
		stored, _ := exec.CommandContext(ctx, "gh", "auth", "token", "--hostname", "github.com").Output()
		config.Token = strings.TrimSpace(string(stored))
	}
	return github.New(config)
}

// githubRepo returns the repository of that name or, given none, the origin of the current one.
func (a *app) githubRepo(ctx context.Context, name string) (github.Repo, error) {
	if name == "" {
		repo, err := git.Open(ctx, ".")
		if err != nil {
			return github.Repo{}, err
		}
		if name = originOnGitHub(ctx, repo); name == "" {
			return github.Repo{}, fault.Misusef("this repository's origin is not on GitHub").
				WithFix("add the remote origin; for a GitHub other than github.com, set %s", apiVariable)
		}
	}
	client, err := a.githubClient(ctx)
	if err != nil {
		return github.Repo{}, err
	}
	return client.Repo(name)
}

// originOnGitHub returns OWNER/REPO, or "" if the origin is anywhere else. No token goes to a host because a remote names it.
func originOnGitHub(ctx context.Context, repo git.Repo) string {
	host, name := local.Origin(ctx, repo)
	api, err := url.Parse(cmp.Or(os.Getenv(apiVariable), "https://api.github.com"))
	if err != nil || host == "" || !strings.EqualFold(strings.TrimPrefix(host, "ssh."), strings.TrimPrefix(api.Hostname(), "api.")) {
		return ""
	}
	return name
}

// githubGate returns the gate of the current repository's origin, or of the named repository.
func (a *app) githubGate(ctx context.Context, name, orgPolicy string) (*github.Gate, error) {
	repo, err := a.githubRepo(ctx, name)
	if err != nil {
		return nil, err
	}
	facts, err := repo.Facts(ctx)
	if err != nil {
		return nil, err
	}
	return repo.Gate(ctx, facts, orgPolicy)
}
