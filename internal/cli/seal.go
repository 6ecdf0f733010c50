package cli

import (
	"context"
	"os"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/trust/local"
	"github.com/airlock-action/airlock/internal/trust/seal"
	"github.com/airlock-action/airlock/internal/trust/store"
)

func (a *app) sealCommand() *cobra.Command {
	var keyFile string
	cmd := &cobra.Command{
		Use:   "seal PARCEL...",
		Short: "Sign a parcel, to vouch for where it came from",
		Long: `Seal writes PARCEL.sigstore.json with this machine's sealing key, made on first use.
A seal also says how the run's other entries ended, so give their parcels too, or keep
them in the same folder. "airlock run" seals for you outside Actions.`,
		Example: `  airlock seal out/*.parcel.tar
  COSIGN_PASSWORD=... airlock seal 3f2a9c41d07b --key cosign.key`,
		Args: cobra.MinimumNArgs(1),
		RunE: func(cmd *cobra.Command, args []string) error { return a.refusal(a.seal(cmd.Context(), args, keyFile)) },
	}
	cmd.Flags().StringVar(&keyFile, "key", "", "sign with the private key in this `FILE`; its password is in $"+seal.PasswordVariable)
	return cmd
}

type sealedParcel struct {
	Parcel string `json:"parcel"`
	Digest string `json:"digest"`
	Seal   string `json:"seal"`
}

func (a *app) seal(ctx context.Context, names []string, keyFile string) error {
	var subjects []seal.Subject
	for _, name := range names {
		p, err := store.Open(name)
		if err != nil {
			return err
		}
		subjects = append(subjects, seal.Subject{Path: p.Path, Digest: p.Digest, Manifest: p.Manifest})
		p.Close()
	}
	key, err := sealingKey(keyFile)
	if err != nil {
		return err
	}
	var sealed []sealedParcel
	for _, p := range subjects {
		missing, err := local.Seal(ctx, key, p, subjects)
		if err != nil {
			return err
		}
		sealed = append(sealed, sealedParcel{Parcel: p.Path, Digest: p.Digest, Seal: p.Path + seal.Suffix})
		a.sayf("Sealed %s", p.Path)
		if len(missing) > 0 {
			a.sayf("The run's entries %q have no parcel here. Until they are sealed together, it cannot be released.", missing)
		}
		a.sayf("Next: airlock review %s", p.Digest)
	}
	if a.json {
		return printJSON(a.stdout, map[string][]sealedParcel{"parcels": sealed})
	}
	return nil
}

func sealingKey(file string) (*seal.Key, error) {
	if file == "" {
		return seal.LocalKey(seal.Sealing)
	}
	pem, err := readFlagFile("--key", file)
	if err != nil {
		return nil, err
	}
	return seal.ParseKey(pem, os.Getenv(seal.PasswordVariable))
}
