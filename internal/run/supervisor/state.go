//go:build linux

package supervisor

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/cgroup"
)

// Disk is the folder in which runs keep their storage. It is on disk where /tmp is often in memory.
const Disk = "/var/tmp"

const (
	statePrefix   = "airlock-run-"
	pledgeSuffix  = ".pledge"
	createRetries = 10
)

// State is a run's folder on the host. Its lock is held for as long as the run lives.
type State struct {
	ID, Dir string
	lock    *os.File
}

// Pledge names what an entry makes outside the run's folder. It is written
// down first, so that a sweep can undo it after a crash.
type Pledge struct {
	Cgroup string   `json:"cgroup"`
	Paths  []string `json:"paths"`
}

// NewState makes and locks a run's folder.
func NewState() (*State, error) {
	var err error
	// A neighbour's sweep may take the folder between making and locking it.
	for range createRetries {
		id := strings.ToLower(rand.Text()[:12])
		dir := filepath.Join(Disk, statePrefix+id)
		if err = os.Mkdir(dir, 0o711); err != nil {
			break
		}
		var state *State
		if state, err = lockState(dir); err == nil {
			return state, nil
		}
	}
	return nil, fmt.Errorf("make the run's folder: %w", err)
}

// lockState fails if the folder belongs to a live run, or is not one that root made.
func lockState(dir string) (*State, error) {
	lock, err := os.OpenFile(dir, os.O_RDONLY|unix.O_DIRECTORY|unix.O_NOFOLLOW, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.Flock(int(lock.Fd()), unix.LOCK_EX|unix.LOCK_NB); err != nil {
		return nil, errors.Join(err, lock.Close())
	}
	var stat syscall.Stat_t
	if err := syscall.Lstat(dir, &stat); err != nil || stat.Uid != 0 || stat.Mode&0o022 != 0 {
		return nil, errors.Join(fs.ErrPermission, err, lock.Close())
	}
	return &State{ID: strings.TrimPrefix(filepath.Base(dir), statePrefix), Dir: dir, lock: lock}, nil
}

// Pledge writes down what an entry is about to make.
func (s *State) Pledge(pledge Pledge) error {
	content, err := json.Marshal(pledge)
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(s.Dir, pledge.Cgroup+pledgeSuffix), content, 0o600)
}

// Close removes all that the run pledged, and then its folder.
func (s *State) Close() error {
	defer s.lock.Close()
	pledges, err := filepath.Glob(filepath.Join(s.Dir, "*"+pledgeSuffix))
	for _, file := range pledges {
		err = errors.Join(err, redeem(file))
	}
	if err != nil {
		return err
	}
	return os.RemoveAll(s.Dir)
}

func redeem(file string) error {
	content, err := os.ReadFile(file)
	var pledge Pledge
	if err != nil || json.Unmarshal(content, &pledge) != nil || pledge.Cgroup == "" {
		// A pledge that was cut short was never acted on.
		return err
	}
	err = cgroup.Named(pledge.Cgroup).Remove()
	for _, path := range pledge.Paths {
		if _, missing := os.Lstat(path); missing == nil {
			err = errors.Join(err, os.RemoveAll(path))
		}
	}
	return err
}

// Sweep removes what crashed runs left. A folder that it cannot clear stays for the next sweep.
func Sweep() {
	dirs, _ := filepath.Glob(filepath.Join(Disk, statePrefix+"*"))
	for _, dir := range dirs {
		if dead, err := lockState(dir); err == nil {
			_ = dead.Close()
		}
	}
}
