package fakehub

import (
	"encoding/json"
	"net/http"
	"slices"

	gh "github.com/google/go-github/v66/github"
)

// Ruleset is a repository's or the organisation's. Every active one covers every default branch.
type Ruleset struct {
	ID           int64             `json:"id"`
	Name         string            `json:"name"`
	Enforcement  string            `json:"enforcement"`
	BypassActors json.RawMessage   `json:"bypass_actors,omitempty"`
	Conditions   json.RawMessage   `json:"conditions,omitempty"`
	Rules        []json.RawMessage `json:"rules,omitempty"`
}

func (x *exchange) withRulesets(handle func(*[]Ruleset) answer) answer {
	switch {
	case x.hub.FreePlan && (x.repo == nil || x.repo.Private):
		return refuse(http.StatusForbidden, "Upgrade to GitHub Pro or make this repository public to enable this feature.")
	case x.repo == nil:
		return handle(&x.hub.Rulesets)
	}
	return handle(&x.repo.Rulesets)
}

func (x *exchange) withRuleset(handle func(*Ruleset) answer) answer {
	return x.withRulesets(func(all *[]Ruleset) answer {
		if i := slices.IndexFunc(*all, func(r Ruleset) bool { return r.ID == x.number("ruleset_id") }); i >= 0 {
			return handle(&(*all)[i])
		}
		return notFound()
	})
}

func listRulesets(x *exchange) answer {
	return x.withRulesets(func(own *[]Ruleset) answer {
		all := *own
		if x.repo != nil && x.URL.Query().Get("includes_parents") != "false" {
			all = slices.Concat(x.hub.Rulesets, all)
		}
		summaries := page(x, all)
		for i, r := range summaries {
			summaries[i] = Ruleset{ID: r.ID, Name: r.Name, Enforcement: r.Enforcement}
		}
		return answer{http.StatusOK, summaries}
	})
}

func createRuleset(x *exchange) answer {
	return x.withRulesets(func(all *[]Ruleset) answer {
		ruleset := decode[Ruleset](x)
		ruleset.ID = x.hub.nextID()
		*all = append(*all, ruleset)
		return answer{http.StatusCreated, ruleset}
	})
}

func getRuleset(x *exchange) answer {
	return x.withRuleset(func(r *Ruleset) answer { return answer{http.StatusOK, r} })
}

func updateRuleset(x *exchange) answer {
	return x.withRuleset(func(r *Ruleset) answer {
		if err := json.Unmarshal(x.body, r); err != nil {
			return invalid(err)
		}
		return answer{http.StatusOK, r}
	})
}

func branchRules(x *exchange) answer {
	return x.withRulesets(func(own *[]Ruleset) answer {
		var rules []json.RawMessage
		for _, ruleset := range slices.Concat(x.hub.Rulesets, *own) {
			if ruleset.Enforcement == "active" {
				rules = append(rules, ruleset.Rules...)
			}
		}
		return answer{http.StatusOK, page(x, rules)}
	})
}

func getBranch(x *exchange) answer {
	type protection struct {
		Checks struct {
			Contexts []string `json:"contexts"`
		} `json:"required_status_checks"`
	}
	branch := struct {
		Protected  bool       `json:"protected"`
		Protection protection `json:"protection"`
	}{Protected: len(x.repo.Protection) > 0}
	branch.Protection.Checks.Contexts = x.repo.Protection
	return answer{http.StatusOK, branch}
}

func getApp(x *exchange) answer {
	if x.PathValue("app_slug") != "github-actions" {
		return notFound()
	}
	return answer{http.StatusOK, gh.App{ID: new(int64(ActionsApp)), Slug: new("github-actions")}}
}
