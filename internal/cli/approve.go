package cli

import (
	"context"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/trust/local"
	"github.com/airlock-action/airlock/internal/trust/store"
)

func (a *app) approveCommand() *cobra.Command {
	return a.answerCommand(a.approve, &cobra.Command{
		Use:   "approve PARCEL",
		Short: "Approve exactly these bytes for release",
		Long: `Approve signs your approval with this machine's reviewer key, made on first use.
It refuses a parcel that could not be released. PARCEL is a path or the whole digest,
which "airlock review" prints. Your repository is not changed until "airlock release".

A parcel that a workflow made is fetched by its digest, or as run:ID, and your answer
goes to the repository's release workflow.`,
		Example: `  airlock approve out/none.default-3f2a9c41d07b.parcel.tar
  airlock approve "$digest" --reason "Checked the migration by hand"`,
	})
}

func (a *app) rejectCommand() *cobra.Command {
	return a.answerCommand(a.reject, &cobra.Command{
		Use:   "reject PARCEL",
		Short: "Reject a parcel for good",
		Long: `Reject signs a rejection with this machine's reviewer key. It is final: it overrides
an earlier approval, and no later one counts. PARCEL is a path or the whole digest.`,
		Example: `  airlock reject "$digest" --reason "It deletes the failing test"`,
	})
}

// answerCommand completes a command by which a person gives their word on a parcel.
func (a *app) answerCommand(answer func(context.Context, hearing, gate.Approval) error, cmd *cobra.Command) *cobra.Command {
	var reason string
	cmd.Flags().StringVar(&reason, "reason", "", "`TEXT` to sign with your answer")
	cmd.Args = oneParcel
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		return a.hear(cmd.Context(), args[0], trustOptions{}, func(h hearing) error {
			if named := store.Digest(args[0]); named != "" && named != h.Digest {
				return fault.Refusef("an answer names the whole digest, and %s is only the start of one", named).WithFix("`airlock review %s` prints the line to copy", named)
			}
			word := h.here.Word(h.Digest, reason)
			if err := answer(cmd.Context(), h, word); err != nil || !a.json {
				return err
			}
			return printJSON(a.stdout, word)
		})
	}
	return cmd
}

func (a *app) approve(ctx context.Context, h hearing, word gate.Approval) error {
	if h.hub != nil {
		return a.dispatch(ctx, h, word, "approve")
	}
	c, err := h.site.Examine(ctx, h.Parcel, h.bundle)
	if err != nil {
		return err
	}
	defer c.Close()
	if err := local.Approve(ctx, c, word); err != nil {
		return err
	}
	a.sayf("Approved %s as %s", h.Digest, word.By)
	if flagged := len(c.Evidence.Findings); flagged > 0 {
		a.sayf("Flagged findings: %d, which `airlock review` shows", flagged)
	}
	a.sayf("Next: %s", releaseLine(h))
	return nil
}

func (a *app) reject(ctx context.Context, h hearing, word gate.Approval) error {
	if h.hub != nil {
		return a.dispatch(ctx, h, word, "reject")
	}
	defer local.TakeTurn(ctx)()
	c, err := h.site.Authenticate(h.Parcel, h.bundle)
	if err != nil {
		return err
	}
	if err := h.here.Reject(ctx, c, word); err != nil {
		return err
	}
	a.sayf("Rejected %s; it will never be released", h.Digest)
	a.sayf("Next: change the task or its prompt, then airlock run")
	return nil
}
