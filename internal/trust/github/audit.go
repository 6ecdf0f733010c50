package github

import (
	"context"
	"net/http"
	"net/url"
	"slices"
	"sync"

	gh "github.com/google/go-github/v66/github"
	"golang.org/x/sync/errgroup"
)

const auditWorkers = 8

// Coverage says whether one repository's default branch requires the check.
type Coverage struct {
	Repository string `json:"repository"`
	Required   bool   `json:"required"`
	// Reason is why the rules could not be read, if so.
	Reason string `json:"reason,omitempty"`
}

// Audit looks at every repository of an organisation that is not archived.
func (c *Client) Audit(ctx context.Context, org string, progress func(done, total int)) ([]Coverage, error) {
	repos, err := collect(pages(func(page gh.ListOptions) ([]*gh.Repository, *gh.Response, error) {
		return c.api.Repositories.ListByOrg(ctx, url.PathEscape(org), &gh.RepositoryListByOrgOptions{Sort: "full_name", ListOptions: page})
	}))
	if err != nil {
		return nil, explain(err, "list the repositories of "+org, "metadata: read")
	}
	repos = slices.DeleteFunc(repos, (*gh.Repository).GetArchived)
	coverage := make([]Coverage, len(repos))
	group, ctx := errgroup.WithContext(ctx)
	group.SetLimit(auditWorkers)
	var mu sync.Mutex
	done := 0
	for i, repo := range repos {
		group.Go(func() (err error) {
			if coverage[i], err = (Repo{c, org, repo.GetName()}).coverage(ctx, repo.GetDefaultBranch()); err != nil {
				return err
			}
			mu.Lock()
			defer mu.Unlock()
			done++
			progress(done, len(repos))
			return nil
		})
	}
	return coverage, group.Wait()
}

func (r Repo) coverage(ctx context.Context, branch string) (Coverage, error) {
	required, err := r.requiredByRule(ctx, branch)
	if err == nil && !required {
		required, err = r.requiredByProtection(ctx, branch)
	}
	coverage := Coverage{Repository: r.String(), Required: required}
	switch status(err) {
	case http.StatusForbidden:
		coverage.Reason, err = "its plan has no rules, or the token may not read them", nil
	case http.StatusNotFound:
		coverage.Reason, err = "it is empty, or the token may not read it", nil
	}
	return coverage, explain(err, "read the rules of "+r.String(), "metadata: read")
}

func (r Repo) requiredByRule(ctx context.Context, branch string) (bool, error) {
	for rule, err := range pages(func(page gh.ListOptions) ([]Rule, *gh.Response, error) {
		return get[[]Rule](ctx, r.Client, paged(r.path("rules/branches/%s", url.PathEscape(branch)), page))
	}) {
		if err != nil {
			return false, err
		}
		if items, err := rule.items(); err != nil || slices.ContainsFunc(items, required.isGate) {
			return err == nil, err
		}
	}
	return false, nil
}

// requiredByProtection covers the branch protection that came before rulesets.
func (r Repo) requiredByProtection(ctx context.Context, branch string) (bool, error) {
	found, _, err := get[gh.Branch](ctx, r.Client, r.path("branches/%s", url.PathEscape(branch)))
	contexts := found.GetProtection().GetRequiredStatusChecks().GetContexts()
	return found.GetProtected() && slices.Contains(contexts, CheckName), err
}
