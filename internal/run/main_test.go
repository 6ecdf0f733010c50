//go:build linux

package run

import (
	"fmt"
	"io"
	"os"
	"os/exec"
	"syscall"
	"testing"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/run/supervisor"
	"github.com/airlock-action/airlock/internal/testkit"
)

// TestMain makes the test binary a supervisor, and the first process of each of its containers.
func TestMain(m *testing.M) {
	if status, played := PlayRole(os.Args[1:]); played {
		os.Exit(status)
	}
	if os.Getpid() != 1 {
		os.Exit(rerunAsSupervisor())
	}
	if err := supervisor.Enter(io.Discard); err != nil {
		panic(err)
	}
	os.Exit(m.Run())
}

func rerunAsSupervisor() int {
	state, err := os.MkdirTemp("", "airlock-home")
	self, selfErr := os.Executable()
	if err != nil || selfErr != nil {
		panic(fmt.Sprint(err, selfErr))
	}
	defer os.RemoveAll(state)
	boundary.PlantInEnvironment()
	cmd := exec.Command(self, os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), home.Variable+"="+state), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNS | syscall.CLONE_NEWPID, Pdeathsig: syscall.SIGKILL}
	if err := cmd.Run(); cmd.ProcessState == nil {
		fmt.Fprintln(os.Stderr, "these tests start containers, so run them as root:", err)
	}
	return cmd.ProcessState.ExitCode()
}

// tampered runs the first entry of a task in a real container, and returns its record.
func tampered(t *testing.T, task string, options Options, hooks tamper, waive ...string) parcel.Record {
	t.Helper()
	repo, err := git.Open(t.Context(), testkit.NewRepo(t, map[string]string{"README": "hello\n"}).Dir)
	testkit.Must(t, err)
	plan, err := config.Load(config.DefaultFile, func(string) ([]byte, error) { return []byte(task), nil }, config.Options{})
	testkit.Must(t, err)
	j, err := gather(t.Context(), Task{Repo: repo, Plan: plan, Options: options}, func(string) {})
	testkit.Must(t, err)
	j.Waive = waive
	s, err := newSession(j, io.Discard)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, s.state.Close()) })
	s.tamper = hooks
	e := newEntry(s, 0)
	e.run(t.Context())
	return e.Record
}

func probesOf(record parcel.Record) map[string]parcel.Probe {
	probes := map[string]parcel.Probe{}
	for _, b := range record.Boundaries {
		for _, p := range b.Probes {
			probes[p.Name] = p
		}
	}
	return probes
}
