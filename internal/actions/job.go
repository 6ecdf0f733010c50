package actions

import (
	"cmp"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strconv"

	"github.com/airlock-action/airlock/internal/fault"
)

// Job is what the runner says about the current job.
type Job struct {
	ServerURL    string
	Repository   string
	RepositoryID string
	// Ref and SHA are what the workflow runs at.
	Ref, SHA  string
	Run       string
	Attempt   int
	Actor     string
	EventName string
	Event     Event
	Temp      string
}

// CurrentJob reads the runner's variables and the event's payload.
func CurrentJob() (Job, error) {
	job := Job{
		ServerURL:    cmp.Or(os.Getenv("GITHUB_SERVER_URL"), "https://github.com"),
		Repository:   os.Getenv("GITHUB_REPOSITORY"),
		RepositoryID: os.Getenv("GITHUB_REPOSITORY_ID"),
		Ref:          os.Getenv("GITHUB_REF"),
		SHA:          cmp.Or(os.Getenv("GITHUB_SHA"), "HEAD"),
		Run:          os.Getenv("GITHUB_RUN_ID"),
		Actor:        os.Getenv("GITHUB_ACTOR"),
		EventName:    os.Getenv("GITHUB_EVENT_NAME"),
		Temp:         cmp.Or(os.Getenv("RUNNER_TEMP"), os.TempDir()),
	}
	var err error
	if job.Attempt, err = strconv.Atoi(cmp.Or(os.Getenv("GITHUB_RUN_ATTEMPT"), "1")); err != nil {
		return Job{}, fault.Misusef("$GITHUB_RUN_ATTEMPT is not a number: %w", err)
	}
	if path := os.Getenv("GITHUB_EVENT_PATH"); path != "" {
		payload, err := os.ReadFile(path)
		if err == nil {
			err = json.Unmarshal(payload, &job.Event)
		}
		if err != nil {
			return Job{}, fault.Misusef("cannot read the event at $GITHUB_EVENT_PATH: %w", err)
		}
	}
	if job.RepositoryID == "" && job.Event.Repository.ID != 0 {
		job.RepositoryID = strconv.FormatInt(job.Event.Repository.ID, 10)
	}
	return job, nil
}

// RunURL is the page of the workflow run.
func (j Job) RunURL() string {
	return fmt.Sprintf("%s/%s/actions/runs/%s", j.ServerURL, j.Repository, j.Run)
}

// Event holds the parts of a payload that Airlock reads.
type Event struct {
	Action      string       `json:"action"`
	Sender      User         `json:"sender"`
	Repository  Repository   `json:"repository"`
	Issue       *Issue       `json:"issue"`
	Comment     *Comment     `json:"comment"`
	PullRequest *PullRequest `json:"pull_request"`
	MergeGroup  *MergeGroup  `json:"merge_group"`
	WorkflowRun *WorkflowRun `json:"workflow_run"`
	// Inputs are those of a dispatch. A workflow's own may be of any JSON type.
	Inputs map[string]json.RawMessage `json:"inputs"`
}

// Thread returns the number of the issue or pull request that the event is about, or 0.
func (e Event) Thread() int {
	switch {
	case e.Issue != nil:
		return e.Issue.Number
	case e.PullRequest != nil:
		return e.PullRequest.Number
	}
	return 0
}

// ShowsOutsider reports whether the event itself says that an account has no part in the repository.
func (e Event) ShowsOutsider(login string) bool {
	var author Author
	switch {
	case e.Comment != nil:
		author = e.Comment.Author
	case e.Issue != nil:
		author = e.Issue.Author
	case e.PullRequest != nil:
		author = e.PullRequest.Author
	}
	return author.User.Login == login && !slices.Contains([]string{"", "OWNER", "MEMBER", "COLLABORATOR"}, author.Association)
}

// Input returns a text input of a dispatch, or "".
func (e Event) Input(name string) string {
	var text string
	_ = json.Unmarshal(e.Inputs[name], &text)
	return text
}

// User is an account. A person's Type is "User".
type User struct {
	Login string `json:"login"`
	Type  string `json:"type"`
}

// Author is who wrote an issue, a comment or a pull request.
type Author struct {
	User User `json:"user"`
	// Association is a hint, such as MEMBER or NONE. It is no role.
	Association string `json:"author_association"`
}

// Repository is a repository as an event shows it.
type Repository struct {
	ID            int64  `json:"id"`
	DefaultBranch string `json:"default_branch"`
}

// Issue is an issue, or a pull request that was commented on.
type Issue struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	Author
	PullRequest *struct{} `json:"pull_request"`
}

// Comment is a comment as it stood when the event fired.
type Comment struct {
	Body string `json:"body"`
	Author
	URL string `json:"html_url"`
}

// PullRequest is a pull request as it stood when the event fired.
type PullRequest struct {
	Number int    `json:"number"`
	Title  string `json:"title"`
	Body   string `json:"body"`
	Author
	Head Branch `json:"head"`
	Base Branch `json:"base"`
}

// Branch is one end of a pull request.
type Branch struct {
	Ref  string     `json:"ref"`
	SHA  string     `json:"sha"`
	Repo Repository `json:"repo"`
}

// MergeGroup is a place in a merge queue.
type MergeGroup struct {
	HeadRef string `json:"head_ref"`
	HeadSHA string `json:"head_sha"`
}

// WorkflowRun is the run that started this one.
type WorkflowRun struct {
	Event      string `json:"event"`
	HeadBranch string `json:"head_branch"`
	HeadSHA    string `json:"head_sha"`
}
