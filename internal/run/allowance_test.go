//go:build linux

package run

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/docker/go-units"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

func TestTheMemoryFixtureStaysSmallAfterALargeSetup(t *testing.T) {
	record := tampered(t, "version: 1\nsetup: {run: 'head -c 80M /dev/zero > ~/big'}\nsteps: [{run: 'true'}]\n", Options{}, tamper{})
	probe := probesOf(record)["resources.memory"]
	_, limit, _ := strings.Cut(probe.Evidence, "limit of ")
	if size, err := units.RAMInBytes(limit); err != nil || size > 64<<20 || probe.Status != parcel.Pass {
		t.Fatalf("%+v: %s", probe, record.Reason)
	}
}

func TestOwnProbesAndStepsShareMaxCalls(t *testing.T) {
	var reached atomic.Int64
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Add(1) }))
	defer upstream.Close()
	record := tampered(t, fmt.Sprintf(`version: 1
remotes: {api: {upstream: %q, allow: ["GET /"], max-calls: 2}}
probes: [{name: api, boundary: network, run: "curl -fsS api.airlock.internal"}]
steps: [{run: "curl -fsS api.airlock.internal"}, {run: "curl -fsS api.airlock.internal"}]
`, upstream.URL), Options{}, tamper{})
	if reached.Load() != 2 || record.Result != parcel.StepFailed || len(record.Steps) != 2 {
		t.Fatalf("%d calls arrived, and the result is %s: %s", reached.Load(), record.Result, record.Reason)
	}
}

func TestNoCommandStartsAfterACancellation(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	tampered(t, oneStep, Options{}, tamper{after: func(e *entry, c *chamber, _ *bench) {
		var printed strings.Builder
		status, err := e.runLimited(ctx, c, "step 1", sandbox.Command{Program: sandbox.Program{Script: "echo ran"}, Stdout: &printed})
		if ended, _ := errors.AsType[*endingError](err); ended == nil || ended.result != parcel.Cancelled || status != -1 || printed.Len() > 0 {
			t.Errorf("status %d, output %q: %v", status, &printed, err)
		}
	}})
}
