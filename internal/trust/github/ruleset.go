package github

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"slices"
	"strconv"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/internal/fault"
)

const rulesetName = "airlock"

// Ruleset holds the fields that Airlock sets. GitHub keeps the others, such as the bypass list.
type Ruleset struct {
	ID          int64           `json:"id,omitempty"`
	Name        string          `json:"name"`
	Target      string          `json:"target"`
	Enforcement string          `json:"enforcement"`
	Conditions  json.RawMessage `json:"conditions,omitempty"`
	Rules       []Rule          `json:"rules"`
}

// Enforcement is what enforce is asked for.
type Enforcement struct {
	// Either Org or Repo is set.
	Org   string
	Repo  Repo
	Level Level
	// AppID is the App whose status counts at the level App.
	AppID int64
	// Workflow is the OWNER/REPO/PATH@REF that must pass at the level Workflow.
	Workflow string
	DryRun   bool
}

// Enforced says what became of the ruleset: "created", "updated" or "unchanged".
type Enforced struct {
	Change  string  `json:"change"`
	DryRun  bool    `json:"dry-run"`
	Ruleset Ruleset `json:"ruleset"`
}

// Enforce creates or updates the ruleset named airlock, and leaves all other rules alone.
func (c *Client) Enforce(ctx context.Context, want Enforcement) (Enforced, error) {
	rule, err := c.wantedRule(ctx, want)
	if err != nil {
		return Enforced{}, err
	}
	current, err := c.ownRuleset(ctx, want)
	if err != nil {
		return Enforced{}, want.explain(err)
	}
	next := Ruleset{Name: rulesetName, Target: "branch", Enforcement: "active", Conditions: current.Conditions}
	if next.Rules, err = withRule(current.Rules, rule); err != nil {
		return Enforced{}, err
	}
	change, method, path := "updated", http.MethodPut, fmt.Sprintf("%s/%d", want.path(), current.ID)
	switch {
	case current.ID == 0:
		change, method, path = "created", http.MethodPost, want.path()
		next.Conditions = want.conditions()
	case current.Enforcement == next.Enforcement && reflect.DeepEqual(current.Rules, next.Rules):
		return Enforced{Change: "unchanged", DryRun: want.DryRun, Ruleset: current}, nil
	}
	if !want.DryRun {
		if next, _, err = call[Ruleset](ctx, c, method, path, next); err != nil {
			return Enforced{}, want.explain(err)
		}
	}
	return Enforced{Change: change, DryRun: want.DryRun, Ruleset: next}, nil
}

func (c *Client) ownRuleset(ctx context.Context, want Enforcement) (Ruleset, error) {
	list := want.path()
	if want.Org == "" {
		list += "?includes_parents=false"
	}
	all, err := collect(pages(func(page gh.ListOptions) ([]Ruleset, *gh.Response, error) {
		return get[[]Ruleset](ctx, c, paged(list, page))
	}))
	at := slices.IndexFunc(all, func(r Ruleset) bool { return r.Name == rulesetName })
	if err != nil || at < 0 {
		return Ruleset{}, err
	}
	ruleset, _, err := get[Ruleset](ctx, c, fmt.Sprintf("%s/%d", want.path(), all[at].ID))
	return ruleset, err
}

func (c *Client) wantedRule(ctx context.Context, want Enforcement) (requirement, error) {
	switch want.Level {
	case Basic:
		id, err := c.actionsAppID(ctx)
		return statusRequirement(id), err
	case App:
		return statusRequirement(want.AppID), nil
	}
	at, err := ParseLocation(want.Workflow)
	if err != nil {
		return requirement{}, err
	}
	repo, err := c.Repo(at.Repo)
	if err != nil {
		return requirement{}, err
	}
	facts, err := repo.Facts(ctx)
	if err != nil {
		return requirement{}, err
	}
	if _, err := repo.File(ctx, at.Ref, at.Path); err != nil {
		return requirement{}, fault.Refusef("a required workflow that cannot be read would block every pull request: %w", err)
	}
	id, err := strconv.ParseInt(facts.ID, 10, 64)
	return workflowRequirement(id, at), err
}

// actionsAppID differs from one GitHub to the next.
func (c *Client) actionsAppID(ctx context.Context) (int64, error) {
	app, _, err := c.api.Apps.Get(ctx, "github-actions")
	return app.GetID(), explain(err, "look up the GitHub Actions app", "metadata: read")
}

func (e Enforcement) path() string {
	if e.Org != "" {
		return "orgs/" + e.Org + "/rulesets"
	}
	return e.Repo.path("rulesets")
}

func (e Enforcement) conditions() json.RawMessage {
	conditions := `"ref_name":{"include":["~DEFAULT_BRANCH"],"exclude":[]}`
	if e.Org != "" {
		conditions += `,"repository_name":{"include":["~ALL"],"exclude":[]}`
	}
	return json.RawMessage("{" + conditions + "}")
}

func (e Enforcement) explain(err error) error {
	plans := "it takes an admin's token, and a private repository on the Free plan cannot enforce any rule"
	switch {
	case e.Level == Workflow:
		plans = "it takes an organisation owner's token and GitHub Enterprise; on other plans use `--level app`"
	case e.Org != "":
		plans = "it takes an organisation owner's token and the Team or Enterprise plan; on Free, run `airlock enforce` for each public repository"
	}
	switch status(err) {
	case http.StatusForbidden, http.StatusNotFound, http.StatusUnprocessableEntity:
		return fault.Refusef("GitHub refused the ruleset, so nothing new is enforced: %w", err).WithFix("%s", plans)
	}
	return explain(err, "set the ruleset", "administration: write")
}
