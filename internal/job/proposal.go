package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/github"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/review"
	"github.com/airlock-action/airlock/internal/trust/store"
)

const (
	// maxReviews is how many entries one comment shows in full.
	maxReviews = 6
	// frameSize is room for all of a comment that is not a review.
	frameSize = 3000
)

// proposal is the one comment that a run posts.
type proposal struct {
	*Job
	plan        config.Plan
	environment string
	reviews     []report.Review
	// waiting holds the digests that can be approved.
	waiting []string
	// patches identifies what is proposed, whatever the run; expires is when that lapses.
	patches string
	expires time.Time
	// noteworthy is false while every entry changed nothing, or only what was rejected before.
	noteworthy bool
}

func (p *proposal) add(ctx context.Context, g *github.Gate, clone github.Clone, path string) error {
	stored, err := store.OpenPath(path)
	if err != nil {
		return err
	}
	defer stored.Close()
	c, err := g.Examine(ctx, clone, stored)
	if err != nil {
		return err
	}
	defer c.Close()
	r, err := review.Of(ctx, c, gate.Approval{})
	if err != nil {
		return err
	}
	rejecter, err := g.RejectedBefore(ctx, c)
	switch {
	case rejecter != "":
		r.Verdict = report.Verdict{State: report.Rejected, Signer: r.Verdict.Signer, Reasons: []string{rejecter + " rejected this same patch before"}}
	case r.Verdict.State == report.Released:
	case r.Verdict.State != report.Awaiting:
		p.noteworthy = true
	case p.offers(c):
		r.Next = p.commands(r.Digest)
		p.waiting, p.expires, p.noteworthy = append(p.waiting, r.Digest), r.Verdict.Expires, true
		p.patches += github.PatchID(c)
		if c.Seal.Result == parcel.Unchanged {
			p.patches += r.Digest
		}
	}
	p.reviews = append(p.reviews, r)
	return err
}

// offers reports whether there is anything to approve. Each agent leaves its last message as a report, whatever it did.
func (p *proposal) offers(c *release.Case) bool {
	agents := len(slices.DeleteFunc(slices.Clone(p.plan.Steps), func(s config.Step) bool { return s.Agent == nil }))
	return c.Seal.Result == parcel.Changed || len(p.plan.RequiredReports) > 0 || len(c.Parcel.Under(parcel.ReportsDir)) > agents
}

func (p *proposal) commands(digest string) []report.Command {
	read := report.Command{Purpose: "To read all of it on your machine", Line: "airlock review " + digest}
	if p.environment != "" {
		return []report.Command{read, {Purpose: "To approve, review the run's deployment with this as your comment", Line: digest}}
	}
	return []report.Command{
		read,
		{Purpose: "To approve, post this as a comment", Line: "/airlock approve " + digest},
		{Purpose: "To reject", Line: "/airlock reject " + digest},
	}
}

func (p *proposal) markdown() string {
	var text strings.Builder
	fmt.Fprintf(&text, "Airlock ran `%s`; the logs are in [the run](%s).", p.plan.Name, p.RunURL())
	if len(p.waiting) > 1 {
		text.WriteString(" The entries are alternatives: one patch at most can be released.")
	}
	// Those that can be approved come first.
	reviews := slices.SortedStableFunc(slices.Values(p.reviews), func(a, b report.Review) int { return cmp.Compare(len(b.Next), len(a.Next)) })
	shown := reviews[:min(len(reviews), maxReviews)]
	for _, r := range shown {
		text.WriteString("\n\n")
		if len(r.Next) == 0 && r.Verdict.State == report.Awaiting {
			text.WriteString(unchanged(r))
		} else {
			text.WriteString(report.ReviewMarkdown(r, (report.MaxComment-frameSize)/len(shown)))
		}
	}
	if more := len(reviews) - len(shown); more > 0 {
		fmt.Fprintf(&text, "\n\nMore entries than fit here: %d. `airlock review run:%s` lists them all.", more, p.Run)
	}
	return text.String()
}

func unchanged(r report.Review) string {
	said := r.Manifest.Entry + " changed nothing, so there is nothing to approve."
	if len(r.Reports) > 0 {
		said += fmt.Sprintf("\n\nThe agent's last message, which nobody has checked:\n\n%.1500s", r.Reports[len(r.Reports)-1].Text)
	}
	return report.Fence(said)
}

// post supersedes the task's older proposals. A schedule is silent when it has nothing new to say.
func (p *proposal) post(ctx context.Context, g *github.Gate, body string) error {
	if !p.noteworthy && p.Event.Thread() == 0 {
		return nil
	}
	thread, err := threadOf(ctx, g, p.Event.Thread(), p.plan.Name)
	if err != nil {
		return err
	}
	mark := fmt.Sprintf("<!-- airlock:proposal %s ", p.plan.Name)
	older, err := g.Comments(ctx, thread, mark)
	if err != nil {
		return err
	}
	patches := fmt.Sprintf("%s%x ", mark, sha256.Sum256([]byte(p.patches)))
	if p.EventName == "schedule" && len(older) > 0 && stands(older[len(older)-1].Body, patches) {
		p.Notice("The same patch has been proposed already.")
		p.waiting = nil
		return nil
	}
	if len(p.waiting) == 0 {
		// A failure leaves the last good proposal standing.
		return g.Say(ctx, thread, body)
	}
	if err := g.Say(ctx, thread, fmt.Sprintf("%s%d -->\n%s", patches, p.expires.Unix(), body)); err != nil {
		return err
	}
	for _, comment := range older {
		if err := g.Rewrite(ctx, comment.ID, fmt.Sprintf("This proposal is superseded by that of [a later run](%s), below.", p.RunURL())); err != nil {
			return err
		}
	}
	return nil
}

// stands reports whether a comment proposes the same patches, and has not expired.
func stands(comment, patches string) bool {
	var expires int64
	rest, same := strings.CutPrefix(comment, patches)
	_, _ = fmt.Sscan(rest, &expires)
	return same && time.Now().Unix() < expires
}
