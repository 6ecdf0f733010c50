//go:build linux

package run

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"sync"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/sandbox"
	"github.com/airlock-action/airlock/internal/version"
)

// searchPath is the caller's PATH and the folders of root's own programs. Root never looks in a relative folder.
func searchPath() string {
	dirs := append(filepath.SplitList(os.Getenv("PATH")), "/usr/local/sbin", "/usr/sbin", "/sbin")
	return strings.Join(slices.DeleteFunc(dirs, func(dir string) bool { return !filepath.IsAbs(dir) }), ":")
}

func findRunc() (string, error) {
	for _, dir := range filepath.SplitList(searchPath()) {
		if path, err := exec.LookPath(filepath.Join(dir, "runc")); err == nil {
			return path, nil
		}
	}
	return "", fault.Failf("runc is not installed").WithFix("run `sudo apt-get install runc`, or install it from your distribution")
}

// checkUnusedID makes sure that the sandbox's uid is nobody's: its owner could read the steps' memory.
func checkUnusedID() error {
	if account, err := user.LookupId(strconv.Itoa(sandbox.ID)); err == nil {
		return fault.Failf("steps run as uid %d, which here belongs to %s", sandbox.ID, account.Username).WithFix("give that account another uid")
	}
	return nil
}

// checkKernel asks for the oldest kernel that has every mount call that Airlock makes.
func checkKernel() error {
	const leastMajor, leastMinor = 5, 15
	var major, minor int
	if _, err := fmt.Sscanf(kernelVersion(), "%d.%d", &major, &minor); err == nil && cmp.Or(major-leastMajor, minor-leastMinor) < 0 {
		return fault.Failf("Linux %d.%d is too old", major, minor).WithFix("use Linux %d.%d or later, as in Ubuntu 22.04 or Debian 12", leastMajor, leastMinor)
	}
	return nil
}

func checkMachine() error {
	_, err := findRunc()
	return cmp.Or(checkKernel(), err, checkUnusedID())
}

// versions are the parts of a record's runtime that are the same for every entry.
type versions struct{ airlock, buildKit, runc, kernel string }

// describeMachine asks in the background, since runc takes a moment to answer.
func describeMachine(ctx context.Context) func() versions {
	answer := sync.OnceValue(func() versions {
		return versions{airlock: version.String(), buildKit: buildKitVersion(), runc: runcVersion(context.WithoutCancel(ctx)), kernel: kernelVersion()}
	})
	go answer()
	return answer
}

func (v versions) fill(record *parcel.Record) {
	runtime := &record.Runtime
	runtime.Airlock, runtime.BuildKit, runtime.Runc, runtime.Kernel = v.airlock, v.buildKit, v.runc, v.kernel
	if runtime.Spec != nil {
		record.Fingerprint = parcel.Fingerprint(*record)
	}
}

func buildKitVersion() string {
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, module := range info.Deps {
			if module.Path == "github.com/moby/buildkit" {
				return module.Version
			}
		}
	}
	return "unknown"
}

func runcVersion(ctx context.Context) string {
	path, _ := findRunc()
	out, _ := exec.CommandContext(ctx, path, "--version").Output()
	first, _, _ := strings.Cut(string(out), "\n")
	return cmp.Or(strings.TrimPrefix(first, "runc version "), "unknown")
}

func kernelVersion() string {
	var name unix.Utsname
	_ = unix.Uname(&name)
	return fmt.Sprint(unix.ByteSliceToString(name.Release[:]), " ", unix.ByteSliceToString(name.Machine[:]))
}
