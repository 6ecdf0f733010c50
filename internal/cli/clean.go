package cli

import (
	"fmt"

	"github.com/docker/go-units"
	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/trust/store"
)

func (a *app) cleanCommand() *cobra.Command {
	var dryRun bool
	cmd := &cobra.Command{
		Use:   "clean [images|caches|agents|histories|parcels]...",
		Short: "Free the disk space of pulled images, setup caches, agents and packed histories",
		Long: `Free the disk space of pulled images, setup caches, agents and packed histories.

The next run that needs one fetches or builds it again. Parcels go only if you
name them, and only those under $AIRLOCK_HOME. Keys, approvals and rejections stay.`,
		Example: `  airlock clean --dry-run   # see what each store holds
  airlock clean
  airlock clean images      # pull every tag afresh on its next use`,
		ValidArgs: []string{"images", "caches", "agents", "histories", "parcels"},
		Args:      cobra.OnlyValidArgs,
		RunE: func(_ *cobra.Command, names []string) error {
			if len(names) == 0 {
				names = []string{"images", "caches", "agents", "histories"}
			}
			return a.clean(names, dryRun)
		},
	}
	cmd.Flags().BoolVarP(&dryRun, "dry-run", "n", false, "show the sizes and delete nothing")
	return cmd
}

func (a *app) clean(names []string, dryRun bool) error {
	folders := map[string]string{"images": home.Images, "caches": home.Caches, "agents": home.Agents, "histories": home.Histories, "parcels": store.ParcelsDir}
	act, verb := home.Free, "freed"
	if dryRun {
		act, verb = home.Size, "would free"
	}
	sizes := map[string]int64{}
	for _, name := range names {
		size, err := act(folders[name])
		if err != nil {
			return err
		}
		sizes[name] += size
		fmt.Fprintf(a.text(), "%-9s %s %s\n", name, verb, units.BytesSize(float64(size)))
	}
	if !a.json {
		return nil
	}
	return printJSON(a.stdout, struct {
		Bytes   map[string]int64 `json:"bytes"`
		Deleted bool             `json:"deleted"`
	}{sizes, !dryRun})
}
