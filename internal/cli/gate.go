package cli

import (
	"context"
	"errors"
	"fmt"
	"os"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/strict"
	"github.com/airlock-action/airlock/internal/trust/github"
	"github.com/airlock-action/airlock/internal/trust/local"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

func (a *app) gateCommands() []*cobra.Command {
	return []*cobra.Command{a.reviewCommand(), a.sealCommand(), a.verifyCommand(), a.approveCommand(), a.rejectCommand(), a.releaseCommand()}
}

// hearing is one parcel, its seal, and the gate that it stands before.
type hearing struct {
	store.Stored
	// bundle is nil for an unsealed parcel.
	bundle []byte
	here   local.Repository
	site   release.Site
	// hub is set when the gate is that of the origin on GitHub.
	hub *github.Gate
}

// trustOptions let a parcel that was sealed elsewhere be looked at here. They never apply to approving or releasing.
type trustOptions struct {
	repositoryID, trustedRoot, key string
	// github takes even a parcel of this machine to the origin's gate, which trusts no more than its policy lists.
	github bool
}

func (o *trustOptions) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.repositoryID, "repository-id", "", "this repository's `ID` on GitHub, for a parcel that was made there")
	cmd.Flags().StringVar(&o.trustedRoot, "trusted-root", "", "verify a keyless seal offline against the Sigstore trust root in this `FILE`")
	cmd.Flags().StringVar(&o.key, "key", "", "trust only the public key in this `FILE` for the seal")
}

func (o trustOptions) apply(trust *seal.Trust) (err error) {
	if o.repositoryID != "" {
		trust.RepositoryID = o.repositoryID
	}
	if o.trustedRoot != "" {
		trust.Sigstore.TrustedRoot = o.trustedRoot
		if trust.Sigstore.Root, err = readFlagFile("--trusted-root", o.trustedRoot); err != nil {
			return err
		}
	}
	if o.key != "" {
		public, err := readFlagFile("--key", o.key)
		trust.Signers.Seal = []gate.Signer{{Key: string(public)}}
		return err
	}
	return nil
}

func readFlagFile(flag, path string) ([]byte, error) {
	content, err := os.ReadFile(path)
	if err != nil {
		return nil, fault.Misusef("%s: %w", flag, err)
	}
	return []byte(strict.Text(content)), nil
}

// foundParcel is what this machine has under a name. With an error, the parcel may yet be on GitHub.
type foundParcel struct {
	store.Stored
	name string
	err  error
}

func findParcel(name string) foundParcel {
	stored, err := store.Open(name)
	return foundParcel{stored, name, err}
}

// hear opens the parcel that name stands for at the gate of the current repository, and calls act with it.
func (a *app) hear(ctx context.Context, name string, trust trustOptions, act func(hearing) error) error {
	return a.hearFound(ctx, findParcel(name), trust, act)
}

func (a *app) hearFound(ctx context.Context, found foundParcel, trust trustOptions, act func(hearing) error) error {
	here, err := local.Open(ctx, ".")
	if err != nil {
		return err
	}
	h := hearing{here: here}
	if h.here.PolicyEdited() {
		fmt.Fprintf(a.stderr, "note: %s differs from the one committed on %s, and only that one counts\n", gate.PolicyPath, report.Line(h.here.PolicyBranch))
	}
	if h.Stored, err = a.openParcel(ctx, here.Repo, found); err != nil {
		return a.refusal(err)
	}
	defer h.Close()
	if h.bundle, err = seal.ReadFile(h.Path + seal.Suffix); err != nil {
		return err
	}
	if h.site, err = h.here.Site(ctx, h.Manifest.Origin); err != nil {
		return err
	}
	if trust.github || trust == (trustOptions{}) && madeOnGitHub(ctx, here.Repo, h.Manifest.Origin) {
		if err := a.moveToGitHub(ctx, &h); err != nil {
			return a.refusal(err)
		}
	}
	if err := trust.apply(&h.site.Trust); err != nil {
		return err
	}
	return a.refusal(act(h))
}

// refusal passes an error on. Under --json it first prints a refusal as the command's document.
func (a *app) refusal(err error) error {
	status, fix := fault.Classify(err)
	if !a.json || status != fault.Refused {
		return err
	}
	decision := gate.Decision{Reasons: []gate.Reason{{Code: "refused", Message: err.Error(), Fix: fix}}}
	if refused, ok := errors.AsType[*release.RefusedError](err); ok {
		decision = refused.Decision
	} else if _, ok := errors.AsType[*parcel.FormatError](err); ok {
		decision.Reasons[0].Code = "malformed"
	}
	return errors.Join(err, printJSON(a.stdout, decision))
}

// sayf prints one line for people. Its arguments may come from a parcel.
func (a *app) sayf(format string, args ...any) {
	fmt.Fprintln(a.text(), report.Text(fmt.Sprintf(format, args...)))
}

func oneParcel(_ *cobra.Command, args []string) error {
	if len(args) != 1 {
		return fmt.Errorf("give one parcel, by the path or the digest that `airlock run` printed; got %d", len(args))
	}
	return nil
}
