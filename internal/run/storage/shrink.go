//go:build linux

package storage

import (
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"

	"golang.org/x/sys/unix"
)

// Shrink leaves at most free bytes to write, until restore is called. It lets a probe meet the limit cheaply.
func (v *Volume) Shrink(free int64) (restore func() error, err error) {
	setting := filepath.Join("/sys/fs/ext4", filepath.Base(v.device), "reserved_clusters")
	usual, err := os.ReadFile(setting)
	if err != nil {
		return nil, fmt.Errorf("scale the storage down: %w", err)
	}
	reserved, err := strconv.ParseInt(strings.TrimSpace(string(usual)), 10, 64)
	if err != nil {
		return nil, err
	}
	var stat unix.Statfs_t
	if err := unix.Statfs(v.Dir, &stat); err != nil {
		return nil, os.NewSyscallError("statfs", err)
	}
	reserved += max(int64(stat.Bavail)-free/blockSize, 0)
	restore = func() error { return os.WriteFile(setting, usual, 0) }
	return restore, os.WriteFile(setting, []byte(strconv.FormatInt(reserved, 10)), 0)
}
