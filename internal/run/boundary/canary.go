//go:build linux

package boundary

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"sync"

	"github.com/airlock-action/airlock/internal/run/fspath"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

// ShownFolder is where the sandbox sees the canary folder, which is mounted as a user's own folders are.
const ShownFolder = "/.airlock/canary"

// CanaryVariable carries the run's canary in Airlock's own environment.
const CanaryVariable = "AIRLOCK_CANARY"

const (
	markerFile = "marker"
	socketFile = "socket"
)

// Canaries are the made-up secrets and markers that the probes seek.
type Canaries struct {
	// Name is the name of everything planted, and Value its content.
	Name, Value string
	// Markers are host folders. Each holds a marker file, and the sandbox's uid owns it.
	Markers []string
	// Unplanted says, for the markers, the ignored file or the git folder, why none could be planted.
	Unplanted struct{ Markers, Ignored, Git string }
}

// Site is where to plant.
type Site struct {
	Name, Value string
	// Outside lists host folders that no sandbox may reach.
	Outside          []string
	Checkout, GitDir string
}

// Paths lists what Plant makes, so that it can be written down for a sweep beforehand.
func (s Site) Paths() []string {
	var paths []string
	for _, dir := range append([]string{s.Checkout, s.GitDir}, s.Outside...) {
		paths = append(paths, filepath.Join(dir, s.Name))
	}
	return paths
}

// Plant puts the canaries on the host. They are readable by all, so that only the sandbox hides them.
func (s Site) Plant() Canaries {
	c := Canaries{Name: s.Name, Value: s.Value}
	for _, dir := range s.Outside {
		marker := filepath.Join(dir, s.Name)
		if err := plantFolder(marker, markerFile, s.Value); err == nil && os.Chown(marker, sandbox.ID, sandbox.ID) == nil {
			c.Markers = append(c.Markers, marker)
		}
	}
	if len(c.Markers) == 0 {
		c.Unplanted.Markers = "no folder of the host would take a marker"
	}
	// One file is both the secret and the rule that makes git ignore it.
	if err := plantFolder(filepath.Join(s.Checkout, s.Name), ".gitignore", "# "+s.Value+"\n*\n"); err != nil {
		c.Unplanted.Ignored = err.Error()
	}
	if err := os.WriteFile(filepath.Join(s.GitDir, s.Name), []byte("[airlock]\n\tcanary = "+s.Value+"\n"), 0o644); err != nil {
		c.Unplanted.Git = err.Error()
	}
	return c
}

// Uproot removes what Plant made.
func (s Site) Uproot() error {
	var err error
	for _, path := range s.Paths() {
		if fspath.Exists(path) {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

func plantFolder(dir, file, content string) error {
	if err := os.Mkdir(dir, 0o755); err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(dir, file), []byte(content), 0o644)
}

// PlantInEnvironment puts a canary in this process's environment and in its git config, once, and returns it.
var PlantInEnvironment = sync.OnceValue(func() string {
	value := "airlock-canary-" + rand.Text()
	count, _ := strconv.Atoi(os.Getenv("GIT_CONFIG_COUNT"))
	// Setenv fails only on a malformed name. The count comes last, so a git that starts meanwhile sees a whole config.
	_ = os.Setenv(CanaryVariable, value)
	_ = os.Setenv(fmt.Sprint("GIT_CONFIG_KEY_", count), "airlock.canary")
	_ = os.Setenv(fmt.Sprint("GIT_CONFIG_VALUE_", count), value)
	_ = os.Setenv("GIT_CONFIG_COUNT", strconv.Itoa(count+1))
	return value
})

// ServeFolder makes the canary folder: open to all, with a file and a listening socket in it.
func ServeFolder(dir string) (net.Listener, error) {
	if err := errors.Join(plantFolder(dir, markerFile, ""), os.Chmod(dir, 0o777)); err != nil {
		return nil, err
	}
	path := filepath.Join(dir, socketFile)
	listener, err := net.ListenUnix("unix", &net.UnixAddr{Name: path})
	if err != nil {
		return nil, err
	}
	if err := os.Chmod(path, 0o777); err != nil {
		return nil, errors.Join(err, listener.Close())
	}
	return listener, nil
}
