package cli

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
)

func (a *app) testCommand() *cobra.Command {
	var options taskOptions
	var against string
	t := task{TestOnly: true}
	cmd := &cobra.Command{
		Use:   "test",
		Short: "Test each entry's boundaries, and run no step",
		Long: `Test each entry's boundaries, and run no step.

It needs no task file, model key or signing key. With --out it writes each entry's
record as JSON and as Markdown, and all results as JUnit XML.`,
		Example: `  airlock test
  airlock test --out records
  airlock test --against records   # exit 1 if anything has widened since`,
		Args: noTaskArgument,
		RunE: func(cmd *cobra.Command, _ []string) error {
			// They are read first, since --out may name the same folder.
			earlier, err := readRecords(against)
			if err != nil {
				return err
			}
			entries, err := a.loadAndRun(cmd.Context(), t, options)
			if err != nil {
				return err
			}
			for i := range entries {
				if len(earlier) > 0 {
					entries[i].Widened = parcel.Widened(counterpart(earlier, entries[i].Record), entries[i].Record)
				}
			}
			return cmp.Or(a.showResults(entries), a.showWidening(earlier, entries))
		},
	}
	options.bind(cmd)
	cmd.Flags().StringVar(&t.Out, "out", "", "write the records and junit.xml to `DIR`")
	cmd.Flags().StringVar(&against, "against", "", "show what has widened since `RECORD`: a record, a folder of them or a parcel")
	cmd.Flags().BoolVar(&t.Full, "full", false, "run the resource fixtures at the configured size; each entry takes as long as limits.time")
	return cmd
}

// counterpart returns an entry's earlier record. An entry that is new is held against the first.
func counterpart(earlier []parcel.Record, now parcel.Record) parcel.Record {
	return earlier[max(0, slices.IndexFunc(earlier, func(r parcel.Record) bool { return r.Entry == now.Entry }))]
}

func (a *app) showWidening(earlier []parcel.Record, entries []report.Entry) error {
	var status error
	for _, entry := range entries {
		now := entry.Record
		if len(earlier) == 0 || now.Result == parcel.Unsupported {
			continue
		}
		if was := counterpart(earlier, now); was.Entry != now.Entry {
			fmt.Fprintf(a.text(), "%s has no earlier record, so it is compared with %s.\n", now.Entry, report.Line(was.Entry))
		}
		if err := report.Widening(a.text(), now.Entry, entry.Widened); err != nil {
			return err
		}
		if len(entry.Widened) > 0 {
			status = statusError(fault.Refused)
		}
	}
	return status
}
