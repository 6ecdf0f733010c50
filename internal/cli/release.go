package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/local"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

type releaseOptions struct {
	reports string
	github  bool
}

func (a *app) releaseCommand() *cobra.Command {
	var options releaseOptions
	cmd := &cobra.Command{
		Use:   "release PARCEL",
		Short: "Turn an approved parcel into a branch, and hand on its reports",
		Long: `Release commits the approved tree on the parcel's own base, stores a signed receipt,
and makes a new branch. It never touches your working tree, your index or another
branch. A parcel with reports alone gets a receipt and no branch. It is safe to repeat.`,
		Example: `  airlock release 3f2a9c41d07b
  airlock release 3f2a9c41d07b --reports ../reports
  airlock release 3f2a9c41d07b --github
  git merge "$(airlock release 3f2a9c41d07b --json | jq -r .branch)"`,
		Args: oneParcel,
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.hear(cmd.Context(), args[0], trustOptions{github: options.github}, func(h hearing) error { return a.release(cmd.Context(), h, options) })
		},
	}
	cmd.Flags().StringVar(&options.reports, "reports", "", "write the approved reports into this `DIR`, as plain files")
	cmd.Flags().BoolVar(&options.github, "github", false, "open a pull request on the origin, whose gate policy must list this machine's keys")
	return cmd
}

func (a *app) release(ctx context.Context, h hearing, options releaseOptions) error {
	defer local.TakeTurn(ctx)()
	c, err := h.site.Examine(ctx, h.Parcel, h.bundle)
	if err != nil {
		return err
	}
	defer c.Close()
	approval, err := local.Approval(c)
	if err != nil {
		return err
	}
	again := c.Verdict.Kind == seal.KindReceipt
	released, err := c.Release(ctx, release.Order{Approval: approval, Signer: seal.Reviewer, Reports: options.reports})
	if release.OnlyUnapproved(err) {
		return fault.Refusef("%w", err).WithFix("read it with `airlock review %.12s`, then: airlock approve %[1]s", h.Digest)
	}
	if err != nil {
		return err
	}
	a.sayReleased(h, released, again, options)
	if a.json {
		return printJSON(a.stdout, released)
	}
	return nil
}

func (a *app) sayReleased(h hearing, released release.Released, again bool, options releaseOptions) {
	verb := "Released"
	if again {
		verb = "Already released:"
	}
	if released.Branch == "" {
		a.sayf("%s %.12s, which has a receipt and no patch, so no branch", verb, h.Digest)
	} else {
		a.sayf("%s %.12s as the branch %s (commit %.12s)", verb, h.Digest, released.Branch, released.Commit)
	}
	if options.reports != "" {
		a.sayf("Reports written to %s: %d", options.reports, len(released.Reports))
	} else if len(h.Under(parcel.ReportsDir)) > 0 {
		a.sayf("For its reports: airlock release %.12s --reports DIR", h.Digest)
	}
	switch {
	case released.PullRequest != "":
		a.sayf("Next: %s", released.PullRequest)
	case released.Branch != "":
		a.sayf("Next: git merge %s", released.Branch)
	}
}

// releaseLine is the command that releases the parcel: its patch, or else its reports.
func releaseLine(h hearing) string {
	if h.Manifest.Result == parcel.Changed {
		return "airlock release " + h.Digest
	}
	return "airlock release " + h.Digest + " --reports airlock-reports"
}
