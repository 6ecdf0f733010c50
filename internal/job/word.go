package job

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/store"
)

const maxReason = 500

// word is a person's answer about one parcel. The gate has yet to weigh it.
type word struct {
	gate.Approval
	reject bool
}

// command reads "/airlock approve DIGEST [REASON]" as a phone may type it.
func command(line string) (verb, digest, reason string) {
	fields := append(strings.Fields(strings.NewReplacer("`", " ", "\ufeff", "", "\u200b", "").Replace(line)), "", "", "")
	if verb = strings.ToLower(fields[1]); !strings.EqualFold(fields[0], "/airlock") || verb != "approve" && verb != "reject" {
		return "", "", ""
	}
	return verb, fields[2], strings.TrimSpace(strings.Join(fields[3:], " "))
}

// addressed reports whether the event asks anything of release. A quoted command does not.
func (j *Job) addressed() bool {
	return j.Event.Comment == nil || slices.ContainsFunc(strings.Split(j.Event.Comment.Body, "\n"), func(line string) bool {
		verb, _, _ := command(line)
		return verb != ""
	})
}

// words returns the answers that the event carries.
func (j *Job) words(ctx context.Context, o ReleaseOptions) ([]word, error) {
	var w word
	var err error
	switch {
	case o.Environment != "":
		return j.reviews(ctx, o)
	case j.EventName == "issue_comment" && j.Event.Action == "created" && j.Event.Comment != nil:
		// Only the event's copy counts: any writer can edit a stored comment.
		first, _, _ := strings.Cut(strings.TrimLeft(j.Event.Comment.Body, "` \t\r\n"), "\n")
		verb, digest, reason := command(first)
		if verb == "" {
			return nil, fault.Refusef("the command has to be the comment's first line").WithFix("post it as a new comment")
		}
		w, err = j.hear(ctx, j.Event.Comment.User, gate.Comment, verb, digest, reason)
	case j.EventName == "workflow_dispatch":
		reason := strings.Join(strings.Fields(j.Event.Input("reason")), " ")
		w, err = j.hear(ctx, j.Event.Sender, gate.Dispatch, j.Event.Input("decision"), j.Event.Input("digest"), reason)
	default:
		err = fault.Refusef("nobody approves by the event %s", strings.TrimSuffix(j.EventName+"."+j.Event.Action, ".")).
			WithFix("post a new comment, dispatch the workflow, or give release the input environment")
	}
	return []word{w}, err
}

// hear looks the person's role up now, and turns away whom no policy could allow before anything is downloaded.
func (j *Job) hear(ctx context.Context, who actions.User, channel gate.Channel, verb, digest, reason string) (word, error) {
	role, err := j.Repo.Role(ctx, who.Login)
	w := word{reject: verb == "reject", Approval: gate.Approval{
		Digest: store.Digest(strings.TrimSuffix(digest, ".")), By: who.Login, At: time.Now().UTC(), Person: who.Type == "User",
		Role: gate.Role(role), Channel: channel, Comment: strings.ToValidUTF8(reason[:min(len(reason), maxReason)], ""),
	}}
	switch {
	case err != nil:
		return word{}, err
	case verb != "approve" && verb != "reject":
		return word{}, fault.Misusef("the decision is %.20q, and must be approve or reject", verb)
	case !parcel.IsDigest(w.Digest):
		return word{}, fault.Refusef("an answer names the parcel's whole digest, all 64 characters").WithFix("copy the line from the review")
	}
	return w, release.Refusal(gate.MayReject(gate.DefaultPolicy(), gate.Evidence{Digest: w.Digest}, w.Approval))
}

// reviews returns each approval of this run's deployment that names a waiting parcel.
func (j *Job) reviews(ctx context.Context, o ReleaseOptions) (words []word, refusal error) {
	reviews, err := j.Repo.Approvals(ctx, j.Run, o.Environment)
	if err != nil {
		return nil, err
	}
	refusal = fault.Refusef("no reviewer of the environment %q named a waiting parcel; a bypass is no approval", o.Environment).
		WithFix("re-run this job, and put the parcel's whole digest in the review's comment")
	for _, review := range reviews {
		named := slices.DeleteFunc(slices.Clone(o.Digests), func(digest string) bool { return !strings.Contains(strings.ToLower(review.Comment), digest) })
		if len(named) != 1 || strings.Contains(strings.ToLower(review.Comment), "/airlock reject") {
			continue
		}
		if w, err := j.hear(ctx, review.User, gate.Environment, "approve", named[0], ""); err != nil {
			refusal = err
		} else {
			words = append(words, w)
		}
	}
	if len(words) > 0 {
		return words, nil
	}
	return nil, refusal
}
