//go:build linux

package run

import (
	"fmt"
	"os"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/run/supervisor"
)

// PlayRole runs the binary as one of a run's inner processes, if the arguments name one.
func PlayRole(args []string) (status int, played bool) {
	var err error
	switch {
	case len(args) == 1 && args[0] == supervisor.Command:
		err = supervise(os.Stdin, os.Stdout)
	case len(args) > 0 && args[0] == supervisor.ElevateCommand:
		err = supervisor.Elevate(args[1:])
	case len(args) == 2 && args[0] == sandbox.InitCommand:
		err = sandbox.Init(args[1], boundary.Answer)
	default:
		return 0, false
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		return int(fault.Failure), true
	}
	return 0, true
}
