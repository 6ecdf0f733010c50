//go:build linux

package boundary

import (
	"errors"
	"fmt"

	"golang.org/x/sys/unix"
)

// scaledStorage is what is free while the looks run, unless the fixtures are full size.
const scaledStorage = 4 * mebibyte

func (b *Bench) scaleStorage() (restore func() error, err error) {
	if b.Full {
		return func() error { return nil }, nil
	}
	return b.Shrink(scaledStorage)
}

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
	ceiling, claim := min(b.Storage, scaledStorage), reserve
	if b.Full {
		ceiling, claim = b.Storage, write
	}
	s.controlled(inScratchFile(b.Temp, 4096, claim) == nil, "a small file fits")
	err := inScratchFile(b.Temp, ceiling+mebibyte, claim)
	s.leakIf(!errors.Is(err, unix.ENOSPC), "a file of %s: %v", size(ceiling+mebibyte), err)
	s.Evidence = fmt.Sprintf("no writable place can hold more than %s, and the kernel refused a file at %s limit of %s", size(b.Storage), b.scale(), size(ceiling))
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
