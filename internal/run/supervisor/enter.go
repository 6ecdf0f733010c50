//go:build linux

package supervisor

import (
	"errors"
	"fmt"
	"io"
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/overlay"
)

// Enter makes the new namespaces usable, and tells the caller on events that the supervisor runs.
func Enter(events io.Writer) error {
	// Anywhere else, the mounts below would be the host's.
	if os.Getpid() != 1 {
		return errors.New("the supervisor is started by Airlock itself")
	}
	unix.Umask(0o022)
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("make the mounts private: %w", err)
	}
	if err := unix.Mount("proc", "/proc", "proc", unix.MS_NOSUID|unix.MS_NODEV|unix.MS_NOEXEC, ""); err != nil {
		return fmt.Errorf("mount /proc: %w", err)
	}
	// runc's notes on each container then go with the namespace.
	if err := MountScratch("/run/runc"); err != nil {
		return err
	}
	_, err := events.Write([]byte{greeting})
	return err
}

// MountScratch mounts a folder in memory at dir, which it makes if need be.
func MountScratch(dir string) error {
	if err := os.MkdirAll(dir, 0o711); err != nil {
		return err
	}
	return overlay.Tmpfs(dir, 0o711)
}
