package github

import (
	"encoding/json"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
)

const (
	// CheckName is the required check.
	CheckName = "airlock/gate"
	// GateWorkflow is the file that reports the check.
	GateWorkflow = ".github/workflows/airlock-gate.yml"
)

// Rule is one rule of a ruleset. Its parameters stay as GitHub sent them,
// since go-github fails on a type that it does not know and drops new fields.
type Rule struct {
	Type       string                     `json:"type"`
	Parameters map[string]json.RawMessage `json:"parameters,omitempty"`
}

// required is one item in the list of a status or workflow rule.
type required struct {
	Context       string `json:"context,omitempty"`
	IntegrationID int64  `json:"integration_id,omitempty"`
	Path          string `json:"path,omitempty"`
	RepositoryID  int64  `json:"repository_id,omitempty"`
	Ref           string `json:"ref,omitempty"`
	SHA           string `json:"sha,omitempty"`
}

// requirement is Airlock's item, and the rule to hold it if there is none yet.
// Both kinds of rule name their list as they name their type.
type requirement struct {
	item  required
	empty Rule
}

func statusRequirement(appID int64) requirement {
	return requirement{required{Context: CheckName, IntegrationID: appID}, Rule{"required_status_checks", map[string]json.RawMessage{
		"strict_required_status_checks_policy": json.RawMessage("false"),
		"do_not_enforce_on_create":             json.RawMessage("true"),
	}}}
}

func workflowRequirement(repositoryID int64, at Location) requirement {
	item := required{Path: at.Path, RepositoryID: repositoryID}
	switch {
	case parcel.IsObjectID(at.Ref):
		item.SHA = at.Ref
	case strings.HasPrefix(at.Ref, "refs/"):
		item.Ref = at.Ref
	default:
		item.Ref = "refs/heads/" + at.Ref
	}
	return requirement{item, Rule{"workflows", map[string]json.RawMessage{"do_not_enforce_on_create": json.RawMessage("true")}}}
}

func (r required) isGate() bool {
	return r.Context == CheckName || strings.HasPrefix(path.Base(r.Path), "airlock-gate.")
}

func (r Rule) items() (items []required, err error) {
	if list, ok := r.Parameters[r.Type]; ok && (r.Type == "required_status_checks" || r.Type == "workflows") {
		if err := json.Unmarshal(list, &items); err != nil {
			return nil, fmt.Errorf("read the %s rule: %w", r.Type, err)
		}
	}
	return items, nil
}

// withRule returns the rules with the wanted item as Airlock's only one.
func withRule(rules []Rule, want requirement) ([]Rule, error) {
	if !slices.ContainsFunc(rules, func(r Rule) bool { return r.Type == want.empty.Type }) {
		rules = append(slices.Clone(rules), want.empty)
	}
	var next []Rule
	for _, rule := range rules {
		before, err := rule.items()
		if err != nil {
			return nil, err
		}
		after := slices.DeleteFunc(slices.Clone(before), func(r required) bool { return r.isGate() && r != want.item })
		if rule.Type == want.empty.Type && !slices.Contains(after, want.item) {
			after = append(after, want.item)
		}
		if !slices.Equal(before, after) {
			if len(after) == 0 {
				continue
			}
			rule.Parameters = maps.Clone(rule.Parameters)
			if rule.Parameters[rule.Type], err = json.Marshal(after); err != nil {
				return nil, err
			}
		}
		next = append(next, rule)
	}
	return next, nil
}
