package github_test

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/fakehub"
	"github.com/airlock-action/airlock/internal/trust/github"
)

func encoded(t *testing.T, rulesets []fakehub.Ruleset) string {
	text, err := json.Marshal(rulesets)
	testkit.Must(t, err)
	return string(text)
}

func TestEnforceMovesBetweenLevelsAndLeavesOtherRulesAlone(t *testing.T) {
	hub := fakehub.New(t)
	hub.NewRepo("central").Init(testkit.NewRepo(t, map[string]string{github.GateWorkflow: "on: pull_request\n"}))
	client := connect(t, hub)
	// go-github v66 cannot read the rule code_scanning.
	const scanning = `{"type":"code_scanning","parameters":{"code_scanning_tools":[{"alerts_threshold":"all","security_alerts_threshold":"all","tool":"CodeQL"}]}}`
	for id := range int64(120) {
		hub.Rulesets = append(hub.Rulesets, fakehub.Ruleset{ID: id + 1, Name: "theirs", Enforcement: "active", Rules: []json.RawMessage{json.RawMessage(scanning)}})
	}
	theirs := encoded(t, hub.Rulesets)
	enforce := func(want github.Enforcement, change string, holds, lacks []string) {
		t.Helper()
		want.Org = fakehub.Org
		done, err := client.Enforce(t.Context(), want)
		testkit.Must(t, err)
		ours := encoded(t, hub.Rulesets[120:])
		if done.Change != change || encoded(t, hub.Rulesets[:120]) != theirs || len(hub.Rulesets) > 121 {
			t.Fatalf("%s, want %s; %d rulesets", done.Change, change, len(hub.Rulesets))
		}
		for _, part := range append(holds, lacks...) {
			if strings.Contains(ours, part) != (len(holds) > 0) {
				t.Fatalf("%s is wrong about %s", ours, part)
			}
			holds = holds[min(len(holds), 1):]
		}
	}
	basic := github.Enforcement{Level: github.Basic}
	enforce(github.Enforcement{Level: github.Basic, DryRun: true}, "created", nil, []string{"airlock"})
	enforce(basic, "created", []string{`{"context":"airlock/gate","integration_id":15368}`, "~ALL", "~DEFAULT_BRANCH"}, nil)
	enforce(basic, "unchanged", nil, nil)

	own := &hub.Rulesets[120]
	own.Enforcement, own.BypassActors = "disabled", json.RawMessage(`[{"actor_id":5,"actor_type":"Team"}]`)
	own.Conditions = json.RawMessage(strings.Replace(string(own.Conditions), "~ALL", "shop-*", 1))
	own.Rules = []json.RawMessage{json.RawMessage(strings.Replace(string(own.Rules[0]), `[{`, `[{"context":"build"},{`, 1)), json.RawMessage(scanning)}
	kept := []string{scanning, `{"context":"build"}`, "shop-*", `"actor_id":5`, `"active"`}
	enforce(github.Enforcement{Level: github.App, AppID: 77}, "updated", append(kept, `"integration_id":77`), []string{"15368"})
	workflow := github.Enforcement{Level: github.Workflow, Workflow: "acme/central/" + github.GateWorkflow + "@main"}
	enforce(workflow, "updated", append(kept, `"ref":"refs/heads/main"`), []string{`"airlock/gate"`})
	enforce(workflow, "unchanged", kept, nil)
	if all, err := client.Audit(t.Context(), fakehub.Org, func(int, int) {}); err != nil || !all[0].Required {
		t.Fatalf("the audit says %v; %v", all, err)
	}
	enforce(basic, "updated", append(kept, "15368"), []string{"workflows"})

	workflow.Org, workflow.Workflow = fakehub.Org, "acme/central/missing.yml@main"
	if _, err := client.Enforce(t.Context(), workflow); err == nil || !strings.Contains(err.Error(), "would block every pull request") {
		t.Fatalf("a missing workflow gave %v", err)
	}
}
