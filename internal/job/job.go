// Package job is what Airlock does in each job of a workflow, but for the sandbox itself.
package job

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/trust/github"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

// Job is the current job, and its repository on GitHub.
type Job struct {
	actions.Job
	actions.Runner
	Repo github.Repo
	// OrgPolicy is the OWNER/REPO/PATH@REF of the ceiling, if there is one.
	OrgPolicy string
}

// Outcome is what a command hands to later steps and to the job's page.
type Outcome struct {
	Result      string
	Digests     []string
	Matrix      string
	PullRequest string
	// Artifact, if set, is the name that the folder Upload is uploaded under.
	Artifact, Upload string
	Summary          string
}

// Skipped is the result of a command that had nothing to act on. It never means passed.
const Skipped = "skipped"

// Current reads the job from the runner.
func Current(log io.Writer, token, orgPolicy string) (*Job, error) {
	current, err := actions.CurrentJob()
	if err != nil {
		return nil, err
	}
	client, err := github.New(github.Config{APIURL: os.Getenv("GITHUB_API_URL"), Token: token, Log: log})
	if err != nil {
		return nil, err
	}
	owner, name, _ := strings.Cut(current.Repository, "/")
	repo := github.Repo{Client: client, Owner: owner, Name: name}
	return &Job{Job: current, Runner: actions.Runner{Log: log}, Repo: repo, OrgPolicy: orgPolicy}, nil
}

// Publish writes the step's outputs and summary.
func (j *Job) Publish(o Outcome) error {
	for name, value := range map[string]string{
		"result": o.Result, "digest": strings.Join(o.Digests, " "), "matrix": o.Matrix,
		"pull-request": o.PullRequest, "artifact-name": o.Artifact, "artifact-path": o.Upload,
	} {
		if err := j.SetOutput(name, value); err != nil {
			return err
		}
	}
	if o.Summary == "" {
		return nil
	}
	return j.AddSummary(o.Summary)
}

// Folder makes a folder that the runner removes when the job ends.
func (j *Job) Folder() (string, error) { return os.MkdirTemp(j.Temp, "airlock-") }

// Skip says in the log and on the job's page why nothing was done.
func (j *Job) Skip(reason string) Outcome {
	j.Notice("Airlock skipped this job: " + reason)
	return Outcome{Result: Skipped, Summary: "### Airlock: skipped\n\nNothing was run, reviewed or approved: " + reason}
}

// gate reads the policy for a job that signs. Any writer can run an edited workflow on another branch.
func (j *Job) gate(ctx context.Context) (*github.Gate, error) {
	facts, err := j.Repo.Facts(ctx)
	if err != nil {
		return nil, err
	}
	if j.Ref != "refs/heads/"+facts.DefaultBranch {
		return nil, fault.Refusef("this workflow runs at %s, and only %s may seal or release", j.Ref, facts.DefaultBranch).
			WithFix("start it on the default branch; for a pull request, start it by a comment")
	}
	g, err := j.Repo.Gate(ctx, facts, j.OrgPolicy)
	if err != nil {
		return nil, err
	}
	return g, g.RefuseMisnamedPolicy(ctx)
}

// signer signs with the key or, given none, as the workflow.
func (j *Job) signer(g *github.Gate, key string, listed []gate.Signer) (seal.Signer, error) {
	if key != "" {
		return seal.ParseKey([]byte(key), os.Getenv(seal.PasswordVariable))
	}
	for _, signer := range listed {
		if signer.Workflow != "" {
			token := func(ctx context.Context) (string, error) { return actions.IDToken(ctx, "sigstore") }
			return seal.Keyless{Sigstore: g.Policy.Sigstore, PublicRepository: g.Public, Token: token}, nil
		}
	}
	return nil, fault.Misusef("the gate policy trusts only keys, and the input signing-key is empty").
		WithFix("store the private key as the secret that the workflow names; `airlock init` printed the commands")
}

// Explain returns an error and its fix, for a comment or the job's page.
func Explain(err error) string {
	_, fix := fault.Classify(err)
	return strings.TrimSuffix(err.Error()+"\nfix: "+fix, "\nfix: ")
}

// defaultBranch needs no call: a schedule's event lacks the repository, and runs on that branch.
func (j *Job) defaultBranch() string {
	return cmp.Or(j.Event.Repository.DefaultBranch, strings.TrimPrefix(j.Ref, "refs/heads/"))
}
