//go:build linux

package storage

import (
	"errors"
	"fmt"
	"os"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/fault"
)

// unnamedFile makes a file in dir that is gone once nothing has it open.
func unnamedFile(dir string) (*os.File, error) {
	file, err := os.OpenFile(dir, os.O_RDWR|unix.O_TMPFILE, 0o600)
	if !errors.Is(err, unix.EOPNOTSUPP) {
		return file, err
	}
	if file, err = os.CreateTemp(dir, "volume"); err != nil {
		return nil, err
	}
	return file, os.Remove(file.Name())
}

// attachLoop returns a block device over file. The kernel frees both when the
// device's last user goes.
func attachLoop(file *os.File) (*os.File, error) {
	control, err := os.OpenFile("/dev/loop-control", os.O_RDWR, 0)
	if err != nil {
		return nil, noLoop(err)
	}
	defer control.Close()
	config := unix.LoopConfig{Fd: uint32(file.Fd()), Info: unix.LoopInfo64{Flags: unix.LO_FLAGS_AUTOCLEAR}}
	copy(config.Info.File_name[:], "airlock")
	// Another process may take a free device first.
	const attempts = 1000
	for range attempts {
		var device *os.File
		if device, err = configureFreeLoop(control, &config); err == nil {
			return device, nil
		}
		if !errors.Is(err, unix.EBUSY) && !errors.Is(err, unix.ENXIO) {
			break
		}
	}
	return nil, noLoop(err)
}

func configureFreeLoop(control *os.File, config *unix.LoopConfig) (*os.File, error) {
	number, err := unix.IoctlRetInt(int(control.Fd()), unix.LOOP_CTL_GET_FREE)
	if err != nil {
		return nil, err
	}
	device, err := os.OpenFile(fmt.Sprintf("/dev/loop%d", number), os.O_RDWR, 0)
	if err != nil {
		return nil, err
	}
	if err := unix.IoctlLoopConfigure(int(device.Fd()), config); err != nil {
		return nil, errors.Join(err, device.Close())
	}
	return device, nil
}

func noLoop(err error) error {
	return fault.Failf("no loop device for the sandbox's storage: %w", err).
		WithFix("run `sudo modprobe loop`; in a container, start it with --privileged and -v /dev:/dev")
}
