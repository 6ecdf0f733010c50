package cli

import (
	"cmp"
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/trust/local"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

func (a *app) verifyCommand() *cobra.Command {
	var trust trustOptions
	cmd := &cobra.Command{
		Use:   "verify PARCEL",
		Short: "Check that a trusted signer sealed exactly these bytes for this repository",
		Long: `Verify checks the parcel's seal against this machine's sealing key, and then the gate
policy's signers. A seal proves origin, never safety: "airlock review" shows what is inside.`,
		Example: `  airlock verify 3f2a9c41d07b
  airlock verify downloaded.parcel.tar --repository-id 123456 --trusted-root root.json`,
		Args: oneParcel,
		RunE: func(cmd *cobra.Command, args []string) error { return a.verify(cmd.Context(), args[0], trust) },
	}
	trust.bind(cmd)
	return cmd
}

func (a *app) verify(ctx context.Context, name string, trust trustOptions) error {
	found := findParcel(name)
	if c := sealedHere(ctx, found, trust); c != nil {
		defer found.Close()
		return a.sayVerified(c)
	}
	return a.hearFound(ctx, found, trust, func(h hearing) error {
		c, err := h.site.Authenticate(h.Parcel, h.bundle)
		if err != nil {
			return err
		}
		return a.sayVerified(c)
	})
}

// sealedHere returns the case of a parcel that this machine's key, or the one given, sealed for
// this repository. No policy can take that away, so none is read. For any other it returns nil.
func sealedHere(ctx context.Context, found foundParcel, options trustOptions) *release.Case {
	if found.err != nil || found.Manifest.Origin.Event != "" {
		return nil
	}
	// With no issuer, this trusts no workflow.
	trust, keysErr := seal.Trust{RepositoryID: found.Manifest.Origin.RepositoryID}.WithLocalKeys()
	bundle, bundleErr := seal.ReadFile(found.Path + seal.Suffix)
	if cmp.Or(keysErr, bundleErr, options.apply(&trust)) != nil {
		return nil
	}
	c, err := release.Site{Trust: trust}.Authenticate(found.Parcel, bundle)
	if err != nil || !local.HasID(ctx, ".", found.Manifest.Origin.RepositoryID) {
		return nil
	}
	return c
}

func (a *app) sayVerified(c *release.Case) error {
	s := c.Seal
	a.sayf("Verified %s", c.Parcel.Digest)
	a.sayf("  sealed  %s by %s", s.Signed.UTC().Format(time.RFC3339), s.Signer)
	a.sayf("  for     %s, branch %s, base %.12s", s.Repository, s.Target, s.Base)
	a.sayf("  entry   %s of %s: %s", s.Entry, s.Task, s.Result)
	a.sayf("Next: airlock review %s", c.Parcel.Digest)
	if !a.json {
		return nil
	}
	return printJSON(a.stdout, struct {
		Digest string `json:"digest"`
		Signer string `json:"signer"`
		seal.Predicate
	}{c.Parcel.Digest, s.Signer, s.Predicate})
}
