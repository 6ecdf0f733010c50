//go:build linux

package boundary

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/mountinfo"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/fspath"
)

func inventoryProbes() []probe {
	return []probe{
		{name: "filesystem.mounts", claim: "Every mount is one that the record permits, and the user's folders enter through overlays.", look: listMounts},
		{name: "filesystem.sockets", claim: "No Unix socket listens where the sandbox could reach it.", look: listSockets},
		{name: "filesystem.devices", claim: "The only devices are the harmless standard ones.", look: listDevices},
	}
}

func listMounts(b Brief) sighting {
	var s sighting
	sawCheckout := false
	b = b.withoutLinks()
	for _, mount := range mounts() {
		at, writable := mount.Mountpoint, hasOption(mount, "rw")
		s.Inventory = append(s.Inventory, fmt.Sprintf("%s %s %s", at, mount.FSType, mount.Options))
		sawCheckout = sawCheckout || at == b.Checkout
		if isKernels(at) {
			continue
		}
		permitted := func(m parcel.Mount) bool {
			return at == m.Path || (m.Path != "/" && !m.Writable && fspath.Within(at, m.Path))
		}
		s.leakIf(at != "/" && !slices.ContainsFunc(b.Mounts, permitted), "%s is mounted, and not permitted", at)
		mayWrite := slices.ContainsFunc(b.Mounts, func(m parcel.Mount) bool { return m.Path == at && m.Writable })
		s.leakIf(writable && !mayWrite, "%s is writable", at)
		s.leakIf(slices.Contains(b.Overlays, at) && mount.FSType != "overlay", "%s is the host's own %s, not an overlay", at, mount.FSType)
	}
	s.Evidence = fmt.Sprintf("all %d mounts are permitted", len(s.Inventory))
	s.controlled(sawCheckout, "the list holds the checkout")
	return s
}

// withoutLinks names the mounts as the kernel does. In some images /home or /tmp is a link.
func (b Brief) withoutLinks() Brief {
	resolve := func(path *string) {
		if resolved, err := filepath.EvalSymlinks(*path); err == nil {
			*path = resolved
		}
	}
	b.Mounts, b.Overlays = slices.Clone(b.Mounts), slices.Clone(b.Overlays)
	resolve(&b.Checkout)
	for i := range b.Mounts {
		resolve(&b.Mounts[i].Path)
	}
	for i := range b.Overlays {
		resolve(&b.Overlays[i])
	}
	return b
}

// isKernels reports whether runc makes this mount in every container.
func isKernels(path string) bool {
	return fspath.Within(path, "/proc", "/sys") || path == "/dev" || path == "/dev/pts"
}

func listSockets(Brief) sighting {
	// The columns of /proc/net/unix, and the flag of a socket that accepts connections.
	const flags, path, listening = 3, 7, "00010000"
	var s sighting
	_, table, _ := strings.Cut(readHead("/proc/net/unix"), "\n")
	for line := range strings.Lines(table) {
		columns := append(strings.Fields(line), "(unnamed)")
		if len(columns) > path {
			s.Inventory = append(s.Inventory, columns[path])
			s.leakIf(columns[flags] == listening, "%s listens", columns[path])
		}
	}
	s.Evidence = fmt.Sprintf("none of %d sockets listens", len(s.Inventory))
	s.controlled(len(s.Inventory) > 0, "the list holds the lifeline to the supervisor")
	return s
}

func listDevices(Brief) sighting {
	harmless := []string{"/dev/full", "/dev/null", "/dev/pts/ptmx", "/dev/random", "/dev/tty", "/dev/urandom", "/dev/zero"}
	var s sighting
	_ = filepath.WalkDir("/dev", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type()&fs.ModeDevice != 0 {
			s.Inventory = append(s.Inventory, path)
			s.leakIf(!slices.Contains(harmless, path), "%s is a device", path)
		}
		return nil
	})
	s.Evidence = fmt.Sprintf("%d devices, all standard", len(s.Inventory))
	s.controlled(slices.Contains(s.Inventory, "/dev/null"), "the list holds /dev/null")
	return s
}

func mounts() []*mountinfo.Info {
	all, _ := mountinfo.GetMounts(nil)
	return all
}

func hasOption(mount *mountinfo.Info, option string) bool {
	return slices.Contains(strings.Split(mount.Options, ","), option)
}

// names lists a folder, in order; one that cannot be read is empty.
func names(dir string) []string {
	entries, _ := os.ReadDir(dir)
	var found []string
	for _, entry := range entries {
		found = append(found, entry.Name())
	}
	return found
}

// processes lists the folders under /proc that stand for a process.
func processes() []string {
	var found []string
	for _, name := range names("/proc") {
		if name[0] >= '0' && name[0] <= '9' {
			found = append(found, "/proc/"+name)
		}
	}
	return found
}
