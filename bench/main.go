//go:build linux

// Bench times Airlock beside its peers and prints a Markdown table. Run it with `make bench`.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"slices"
	"syscall"

	"github.com/vishvananda/netlink"
)

// row is one measurement that can be asked for by name.
type row struct {
	name    string
	measure func(*lab)
}

func rows() []row {
	return []row{
		{"exec", execRow}, {"run-100", smallRunRow}, {"run-15k", largeRunRow}, {"buildctl", buildctlRow}, {"run-200k", hugeRunRow},
		{"matrix", matrixRow}, {"action", actionRow},
		{"download", downloadRow}, {"connections", connectionsRow}, {"stream", streamRow}, {"open-connections", openConnectionsRow},
		{"build", buildRow}, {"unpack", unpackRow}, {"image", imageRow},
		{"verify", verifyRow}, {"changes", changesRow}, {"big-file", bigFileRow}, {"commands", commandsRow}, {"check", checkRow},
	}
}

const (
	offlineVariable = "AIRLOCK_BENCH_OFFLINE"
	clientCommand   = "client"
)

func main() {
	if err := run(); err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

func run() error {
	if len(os.Args) > 1 && os.Args[1] == clientCommand {
		return client(os.Args[2:])
	}
	runs := flag.Int("runs", 7, "repeats of each quick measurement; slow ones stop at 3")
	binary := flag.String("airlock", "bin/airlock", "the binary to time")
	flag.Parse()
	chosen, err := choose(flag.Args())
	if err != nil {
		return err
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	if os.Getenv(offlineVariable) == "" {
		return rerunOffline(ctx)
	}
	if err := netlink.LinkSetUp(&netlink.Device{LinkAttrs: netlink.LinkAttrs{Name: "lo"}}); err != nil {
		return err
	}
	l, err := newLab(ctx, *binary, max(*runs, 1))
	if err != nil {
		return err
	}
	defer l.close()
	return l.measure(chosen)
}

func choose(names []string) ([]row, error) {
	var known []string
	for _, r := range rows() {
		known = append(known, r.name)
	}
	for _, name := range names {
		if !slices.Contains(known, name) {
			return nil, fmt.Errorf("no row is named %q; the rows are %v", name, known)
		}
	}
	return slices.DeleteFunc(rows(), func(r row) bool { return len(names) > 0 && !slices.Contains(names, r.name) }), nil
}

// rerunOffline starts the benchmark again where loopback is the only network, and mounts die with it.
func rerunOffline(ctx context.Context) error {
	cmd := exec.CommandContext(ctx, "/proc/self/exe", os.Args[1:]...)
	cmd.Env, cmd.Stdout, cmd.Stderr = append(os.Environ(), offlineVariable+"=1"), os.Stdout, os.Stderr
	cmd.SysProcAttr = &syscall.SysProcAttr{Unshareflags: syscall.CLONE_NEWNET | syscall.CLONE_NEWNS}
	cmd.Cancel = func() error { return cmd.Process.Signal(syscall.SIGTERM) }
	err := cmd.Run()
	if errors.Is(err, syscall.EPERM) {
		return fmt.Errorf("%w; run it with `make bench`, which uses sudo", err)
	}
	return err
}
