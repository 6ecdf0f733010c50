package job

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/github"
	"github.com/airlock-action/airlock/internal/trust/release"
)

// ReleaseOptions are the inputs of release.
type ReleaseOptions struct {
	SigningKey string
	// Environment, if set, is the only channel; Digests are the parcels that wait on it.
	Environment string
	Digests     []string
}

// releaser is one release job. thread is where it answers, once that is known.
type releaser struct {
	*Job
	ReleaseOptions
	thread int
}

// Release acts on a person's approval or rejection, and answers with the pull request or the reason.
func (j *Job) Release(ctx context.Context, o ReleaseOptions) (Outcome, error) {
	if o.Environment == "" && !j.addressed() {
		return j.Skip("the comment holds no command."), nil
	}
	r := &releaser{Job: j, ReleaseOptions: o, thread: j.Event.Thread()}
	outcome, err := r.act(ctx)
	if err != nil {
		outcome = Outcome{Result: "refused", Summary: fmt.Sprintf("**Airlock did not finish this.** See [the run](%s).\n\n%s", j.RunURL(), report.Fence(fmt.Sprintf("%.4000s", Explain(err))))}
	}
	// Two bots could answer each other for ever.
	if comment := j.Event.Comment; r.thread != 0 && (comment == nil || comment.User.Type == "User") {
		if failed := j.Repo.Say(context.WithoutCancel(ctx), r.thread, outcome.Summary); failed != nil {
			j.Notice("The answer is on this page only: " + report.Line(failed.Error()))
		}
	}
	return outcome, err
}

func (r *releaser) act(ctx context.Context) (Outcome, error) {
	g, err := r.gate(ctx)
	if err != nil {
		return Outcome{}, err
	}
	words, err := r.words(ctx, r.ReleaseOptions)
	// An environment's history may hold a review that the gate refuses beside one that it accepts.
	for i := 0; err == nil; i++ {
		outcome, err := r.obey(ctx, g, words[i])
		if _, refused := errors.AsType[*release.RefusedError](err); !refused || i == len(words)-1 {
			return outcome, err
		}
	}
	return Outcome{}, err
}

func (r *releaser) obey(ctx context.Context, g *github.Gate, w word) (Outcome, error) {
	dir, err := r.Folder()
	if err != nil {
		return Outcome{}, err
	}
	found, err := g.FindSealed(ctx, w.Digest, dir)
	if err != nil {
		return Outcome{}, err
	}
	defer found.Close()
	clone, err := r.Repo.EmptyClone(ctx, r.ServerURL, dir)
	if err != nil {
		return Outcome{}, err
	}
	c, err := g.Examine(ctx, clone, found)
	if err != nil {
		return Outcome{}, err
	}
	defer c.Close()
	if r.thread == 0 {
		// The release matters more than its answer, which the job's page has too.
		r.thread, _ = threadOf(ctx, g, c.Seal.Issue, c.Seal.Task)
	}
	signer, err := r.signer(g, r.SigningKey, g.Policy.Signers.ForReceipt())
	if err != nil {
		return Outcome{}, err
	}
	if w.reject {
		if err := c.Reject(ctx, w.Approval, signer); err != nil {
			return Outcome{}, err
		}
		summary := fmt.Sprintf("**Rejected** `%.12s`. That is final, and the same patch will not be proposed again.", w.Digest)
		return Outcome{Result: "rejected", Digests: []string{w.Digest}, Summary: summary}, g.NoteRejection(ctx, c)
	}
	reports := filepath.Join(dir, "reports")
	released, err := c.Release(ctx, release.Order{Approval: w.Approval, Signer: signer, Reports: reports})
	return r.announce(w.Digest, released, reports), err
}

func (r *releaser) announce(digest string, released release.Released, reports string) Outcome {
	o := Outcome{Result: "released", Digests: []string{digest}, PullRequest: released.PullRequest}
	o.Summary = fmt.Sprintf("**Released** `%.12s` as %s", digest, cmp.Or(released.PullRequest, "reports alone"))
	if released.PullRequest != "" {
		o.Summary += "\n\nIf its checks do not start, choose **Approve workflows to run** there."
	}
	if len(released.Reports) > 0 {
		o.Artifact, o.Upload = "airlock-reports-"+digest, reports
		o.Summary += fmt.Sprintf("\n\nThe approved reports are an artifact of [this run](%s).", r.RunURL())
	}
	return o
}

// threadOf returns the issue or pull request that a run was about, or else its task's tracking issue.
func threadOf(ctx context.Context, g *github.Gate, issue int, task string) (int, error) {
	if issue != 0 {
		return issue, nil
	}
	return g.TrackingIssue(ctx, task)
}
