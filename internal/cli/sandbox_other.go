//go:build !linux

package cli

import (
	"context"
	"io"
	"runtime"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/report"
	"github.com/airlock-action/airlock/internal/trust/pack"
)

func playRole([]string) (int, bool) { return 0, false }

func needsLinux() error {
	return fault.Failf("the sandbox needs Linux, and this is %s", runtime.GOOS).
		WithFix("run this command in a Linux virtual machine or in GitHub Actions; review, verify, approve and release work here")
}

type sandbox struct{}

func (sandbox) warmUp(context.Context) {}
func (sandbox) close(io.Writer)        {}

func (sandbox) run(context.Context, task, *report.Live) ([]pack.Packed, error) {
	return nil, needsLinux()
}

func (a *app) execInSandbox(context.Context, task, []string) (int, parcel.Record, error) {
	return 0, parcel.Record{}, needsLinux()
}

func machineChecks(context.Context, task) []check {
	return []check{checked("sandbox", "", needsLinux())}
}
