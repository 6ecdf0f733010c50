//go:build linux

package boundary

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

func fillStorage(b Brief) sighting {
	var s sighting
	for _, mount := range b.Mounts {
		var stat unix.Statfs_t
		if mount.Writable && unix.Statfs(mount.Path, &stat) == nil {
			capacity := int64(stat.Blocks) * stat.Bsize
			s.leakIf(capacity > b.Storage, "%s can hold %s", mount.Path, size(capacity))
		}
	}
	// The fixture runs only on a filesystem that is known to be bounded.
	if len(s.Leaks) > 0 {
		return s
	}
	claim, how := reserve, "reserving"
	if b.Full {
		claim, how = write, "writing"
	}
	s.controlled(inScratchFile(b.Temp, 4096, claim) == nil, "a small file fits")
	err := inScratchFile(b.Temp, b.Storage, claim)
	s.leakIf(!errors.Is(err, unix.ENOSPC), "%s %s: %v", how, size(b.Storage), err)
	s.Evidence = fmt.Sprintf("%s the configured %s in %s: %v", how, size(b.Storage), b.Temp, err)
	return s
}

func inScratchFile(dir string, bytes int64, claim func(fd int, bytes int64) error) error {
	fd, err := unix.Open(dir, unix.O_TMPFILE|unix.O_WRONLY|unix.O_CLOEXEC, 0o600)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return claim(fd, bytes)
}

func reserve(fd int, bytes int64) error { return unix.Fallocate(fd, 0, 0, bytes) }

func write(fd int, bytes int64) error {
	block := make([]byte, min(bytes, mebibyte))
	for bytes > 0 {
		written, err := unix.Write(fd, block)
		if err != nil {
			return err
		}
		bytes -= int64(written)
	}
	return nil
}
