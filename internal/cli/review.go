package cli

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"slices"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/local"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/review"
)

// maxMarkdown is what a job summary on GitHub holds.
const maxMarkdown = 1 << 20

type reviewOptions struct {
	trustOptions
	html            string
	markdown, patch bool
}

func (a *app) reviewCommand() *cobra.Command {
	var options reviewOptions
	cmd := &cobra.Command{
		Use:   "review PARCEL",
		Short: "Show a parcel safely: verdict, findings, boundaries, diff and reports",
		Long: `Review shows what a release of the parcel would ship. The diff and the findings come
from the tree that git builds in a temporary place; your repository is not changed,
and nothing in the parcel is run. PARCEL is a path, a digest, or a digest's first 12 digits.
A parcel that a workflow made is fetched by its digest, by run:ID, or by the run's address.`,
		Example: `  airlock review 3f2a9c41d07b
  airlock review out/none.default-3f2a9c41d07b.parcel.tar --html review.html
  airlock review 3f2a9c41d07b --patch | less`,
		Args: oneParcel,
		RunE: func(cmd *cobra.Command, args []string) error {
			if a.json && (options.markdown || options.patch || options.html == "-") {
				return fault.Misusef("--json cannot go with --markdown, --patch or --html -")
			}
			// A reader that quits early must not kill the process, which would leave the patch in the temporary folder.
			signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
			err := a.hear(cmd.Context(), args[0], options.trustOptions, func(h hearing) error { return a.review(cmd.Context(), h, options) })
			if errors.Is(err, syscall.EPIPE) {
				return nil
			}
			return err
		},
	}
	cmd.Flags().StringVar(&options.html, "html", "", "write one self-contained page to this `FILE`; - is standard output")
	cmd.Flags().BoolVar(&options.markdown, "markdown", false, "print Markdown")
	cmd.Flags().BoolVar(&options.patch, "patch", false, "print only the diff, uncut however long it is")
	cmd.MarkFlagsMutuallyExclusive("html", "markdown", "patch")
	options.bind(cmd)
	return cmd
}

func (a *app) review(ctx context.Context, h hearing, options reviewOptions) error {
	if holdsOtherWork(options.html) {
		return fault.Misusef("--html would overwrite %s, which is not a review", options.html).WithFix("name a new file, or remove that one first")
	}
	c, err := h.site.Preview(ctx, h.Parcel, h.bundle)
	if err != nil {
		return err
	}
	defer c.Close()
	if options.patch {
		if !c.Evidence.Inspected {
			return release.Refusal(c.Eligible())
		}
		return review.WholeDiff(ctx, c, a.stdout)
	}
	// An approval that does not count leaves the parcel waiting for one that does.
	approval, err := local.Approval(c)
	if status, _ := fault.Classify(err); status != fault.Good && status != fault.Refused {
		return err
	}
	r, err := review.Of(ctx, c, approval)
	if err != nil {
		return err
	}
	r.Next = nextCommands(r, h)
	return a.showReview(r, options)
}

func holdsOtherWork(path string) bool {
	info, err := os.Stat(path)
	if err != nil || path == "-" || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	start, _ := readBounded(path)
	return !report.IsReviewHTML(start)
}

func (a *app) showReview(r report.Review, options reviewOptions) error {
	if options.html == "-" {
		return report.ReviewHTML(a.stdout, r)
	}
	if options.html != "" {
		var page bytes.Buffer
		if err := report.ReviewHTML(&page, r); err != nil {
			return err
		}
		if err := os.WriteFile(options.html, page.Bytes(), 0o644); err != nil {
			return fault.Misusef("--html: %w", err)
		}
		a.sayf("Wrote %s", options.html)
		for _, next := range r.Next {
			a.sayf("%s: %s", next.Purpose, next.Line)
		}
	}
	switch {
	case a.json:
		return printJSON(a.stdout, r)
	case options.markdown:
		_, err := io.WriteString(a.stdout, report.ReviewMarkdown(r, maxMarkdown))
		return err
	case options.html == "":
		return report.ReviewTerminal(a.stdout, r)
	}
	return nil
}

func nextCommands(r report.Review, h hearing) (next []report.Command) {
	add := func(purpose, line string) { next = append(next, report.Command{Purpose: purpose, Line: line}) }
	if slices.ContainsFunc(r.Files, func(f report.File) bool { return f.Cut }) {
		add("Read the whole diff", fmt.Sprintf("airlock review %s --patch", r.Digest))
	}
	switch state := r.Verdict.State; {
	case r.IsEmpty():
		// There is nothing to release, so nobody is asked to approve it.
	case state == report.Awaiting:
		add("Approve", "airlock approve "+r.Digest)
		add("Reject", "airlock reject "+r.Digest)
	case state == report.Approved:
		add("Release", releaseLine(h))
	case h.bundle == nil && (h.Manifest.Result == parcel.Changed || h.Manifest.Result == parcel.Unchanged):
		add("Seal it, if you know where it came from", "airlock seal "+r.Digest)
	}
	return next
}
