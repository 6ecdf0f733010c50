package fakehub

import (
	"encoding/json"
	"os"
	"path/filepath"
	"sync"
	"testing"

	gh "github.com/google/go-github/v66/github"

	"github.com/airlock-action/airlock/internal/testkit"
)

// Event is a payload in the shape of one that GitHub published, with this hub's facts laid over it.
type Event struct {
	Name, Sender string
	// Path is the payload's file.
	Path string
}

// Labeled is an issue getting a label.
func (r *Repo) Labeled(issue *Thread, sender, label string) Event {
	return event(r, "issues", "labeled", sender, gh.IssuesEvent{Issue: issue.issueView(), Label: &gh.Label{Name: &label}})
}

// Commented adds a comment, and is the event of its being "created" or "edited".
func (r *Repo) Commented(thread *Thread, sender, action, body string) Event {
	return event(r, "issue_comment", action, sender, gh.IssueCommentEvent{Issue: thread.issueView(), Comment: r.Say(thread, sender, body)})
}

// Pushed is a pull request as it stands after a push, from a fork if asked.
func (r *Repo) Pushed(pull *Thread, fork bool) Event {
	view := r.pullView(pull)
	if fork {
		view.Head.Repo.ID = new(int64(1))
	}
	return event(r, "pull_request", "synchronize", pull.Author, gh.PullRequestEvent{Number: &pull.Number, PullRequest: view})
}

// Queued is a merge queue asking for checks.
func (r *Repo) Queued(ref, commit string) Event {
	return event(r, "merge_group", "checks_requested", "github-merge-queue[bot]", gh.MergeGroupEvent{MergeGroup: &gh.MergeGroup{HeadRef: &ref, HeadSHA: &commit}})
}

// Dispatched is a workflow being started by hand.
func (r *Repo) Dispatched(sender string, inputs map[string]string) Event {
	encoded, _ := json.Marshal(inputs)
	return event(r, "workflow_dispatch", "", sender, gh.WorkflowDispatchEvent{Inputs: encoded, Ref: new("refs/heads/main")})
}

// Completed is another workflow's run having ended well.
func (r *Repo) Completed(run int64, sender, branch string) Event {
	view := &gh.WorkflowRun{ID: &run, HeadBranch: &branch, HeadSHA: new(r.Git("rev-parse", branch)), Conclusion: new("success")}
	return event(r, "workflow_run", "completed", sender, gh.WorkflowRunEvent{WorkflowRun: view})
}

// Scheduled is the clock starting a workflow. It is no webhook, so it has no published payload.
func (r *Repo) Scheduled(actor string) Event {
	path := filepath.Join(r.hub.t.TempDir(), "event.json")
	testkit.Must(r.hub.t, os.WriteFile(path, []byte(`{"schedule": "17 3 * * *"}`), 0o600))
	return Event{Name: "schedule", Sender: actor, Path: path}
}

func event[Facts any](r *Repo, name, action, sender string, facts Facts) Event {
	t := r.hub.t
	payload := example(t, name, action)
	overlay(payload, generic(facts))
	overlay(payload, generic(gh.PingEvent{Repo: r.view(), Sender: account(sender)}))
	encoded, err := json.Marshal(payload)
	testkit.Must(t, err)
	path := filepath.Join(t.TempDir(), "event.json")
	testkit.Must(t, os.WriteFile(path, encoded, 0o600))
	return Event{Name: name, Sender: sender, Path: path}
}

var published struct {
	sync.Mutex
	events []struct {
		Name     string
		Examples []json.RawMessage
	}
}

func example(t testing.TB, name, action string) map[string]any {
	published.Lock()
	defer published.Unlock()
	if published.events == nil {
		encoded, err := os.ReadFile(packageFile(t, "webhooks-examples/api.github.com/index.json"))
		testkit.Must(t, err)
		testkit.Must(t, json.Unmarshal(encoded, &published.events))
	}
	for _, e := range published.events {
		for i := 0; e.Name == name && i < len(e.Examples); i++ {
			var payload map[string]any
			testkit.Must(t, json.Unmarshal(e.Examples[i], &payload))
			if action == "" || payload["action"] == action {
				return payload
			}
		}
	}
	t.Fatalf("GitHub published no %s event with the action %q", name, action)
	return nil
}

func overlay(payload map[string]any, facts any) {
	fields, _ := facts.(map[string]any)
	for name, value := range fields {
		if inner, ok := payload[name].(map[string]any); ok && name != "inputs" {
			overlay(inner, value)
		} else {
			payload[name] = value
		}
	}
}
