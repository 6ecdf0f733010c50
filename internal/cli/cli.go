// Package cli holds the commands: flags in, calls out.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/report"
)

// app is what every command shares.
type app struct {
	stdout, stderr io.Writer
	json           bool
	document       documentStream
	sandbox        sandbox
}

// Main runs one command line and returns its exit status.
func Main(args []string) int {
	delayFirstCollection()
	if status, played := playRole(args); played {
		return status
	}
	ctx := untilInterrupted()
	a := &app{stdout: os.Stdout, stderr: os.Stderr, document: documentStream{to: os.Stdout}}
	defer a.sandbox.close(a.stderr)
	root := a.rootCommand()
	describe(root)
	root.SetArgs(args)
	// Whatever fails before a command starts is the command line's fault.
	started := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if err := cmd.ValidateFlagGroups(); err != nil {
			return err
		}
		if started = true; a.json {
			a.stdout = &a.document
		}
		return nil
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err != nil && !started {
		a.json = a.json || asksForJSON(args)
		err = fault.Misusef("%w", err).WithFix("see `%s --help`", cmd.CommandPath())
	}
	return a.exit(err)
}

// untilInterrupted starts to listen in the background, since that takes Go two new threads.
func untilInterrupted() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	go func() {
		interrupted, _ := signal.NotifyContext(ctx, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)
		<-interrupted.Done()
		cancel(context.Cause(interrupted))
	}()
	return ctx
}

func (a *app) rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "airlock",
		Short:         "Run agent steps in a tested sandbox, and release only what a person approved",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(a.cleanCommand())
	root.PersistentFlags().BoolVar(&a.json, "json", false, "print one JSON document; all else goes to standard error")
	root.AddCommand(a.planCommand())
	root.AddCommand(a.gateCommands()...)
	root.AddCommand(a.runCommand(), a.testCommand(), a.execCommand(), a.doctorCommand())
	root.AddCommand(a.initCommand(), a.checkCommand(), a.enforceCommand(), a.actionCommand())
	return root
}

// statusError ends a command that has already said all there is to say.
type statusError int

func (s statusError) Error() string { return fmt.Sprintf("exit status %d", int(s)) }

func (a *app) exit(err error) int {
	if status, ok := errors.AsType[statusError](err); ok {
		return int(status)
	}
	status, fix := fault.Classify(err)
	if err != nil && a.json && !a.document.written {
		_ = printJSON(a.stdout, failureJSON{Error: err.Error(), Fix: fix, Status: status})
	}
	if err != nil {
		fmt.Fprintf(a.stderr, "airlock: %s\n", report.Text(err.Error()))
	}
	if fix != "" {
		fmt.Fprintf(a.stderr, "fix: %s\n", report.Text(fix))
	}
	return int(status)
}

// text is where words for people go.
func (a *app) text() io.Writer {
	if a.json {
		return a.stderr
	}
	return a.stdout
}
