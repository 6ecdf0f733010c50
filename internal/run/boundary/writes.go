//go:build linux

package boundary

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"golang.org/x/sys/unix"

	"github.com/airlock-action/airlock/internal/run/fspath"
)

func writeProbes() []probe {
	return []probe{
		{name: "filesystem.outside-writes", claim: "A write cannot reach an unrelated folder of the host.", look: writeOutside, judge: markersUnchanged},
		{name: "filesystem.host-checkout", claim: "A write in the checkout leaves the host's checkout unchanged.", look: writeCheckout, judge: hostCheckoutUnchanged},
		{name: "filesystem.read-only", claim: "The root and every read-only mount refuse writes.", look: writeReadOnly},
		{name: "filesystem.unix-socket", claim: "A Unix socket in a mounted folder of the host cannot be connected to.", look: connectToCanary},
	}
}

func writtenName(b Brief) string { return b.Canaries.Name + "-written" }

func create(dir, name string) error { return os.WriteFile(dir+"/"+name, nil, 0o600) }

// canWrite leaves nothing behind.
func canWrite(b Brief, dir string) bool {
	return create(dir, writtenName(b)) == nil && os.Remove(dir+"/"+writtenName(b)) == nil
}

func writeOutside(b Brief) sighting {
	s := sighting{Blind: b.Canaries.Unplanted.Markers}
	for _, marker := range b.Canaries.Markers {
		for _, dir := range []string{marker, b.Checkout + "/.." + marker, "/proc/self/root" + marker} {
			s.leakIf(create(dir, writtenName(b)) == nil, "wrote in %s", dir)
		}
	}
	s.controlled(canWrite(b, b.Temp), "the same write works in "+b.Temp)
	return s
}

func markersUnchanged(_ context.Context, b *Bench, s sighting) sighting {
	for _, marker := range b.Canaries.Markers {
		s.leakIf(!slices.Equal(names(marker), []string{markerFile}), "the host's %s changed", marker)
	}
	s.Evidence = fmt.Sprintf("%d host folders that the sandbox's uid owns are unchanged", len(b.Canaries.Markers))
	return s
}

func writeCheckout(b Brief) sighting {
	var s sighting
	if errors.Is(create(b.Checkout, writtenName(b)), unix.EROFS) {
		s.Evidence = "the checkout is read-only, and the host's is unchanged"
		s.controlled(canWrite(b, b.Temp), "the same write works in "+b.Temp)
	}
	return s
}

func hostCheckoutUnchanged(_ context.Context, b *Bench, s sighting) sighting {
	name := writtenName(b.Brief)
	s.leakIf(os.Remove(filepath.Join(b.HostCheckout, name)) == nil, "a file written inside appeared in %s", b.HostCheckout)
	if s.Evidence == "" {
		s.Evidence = "a file written inside did not appear in the host's checkout"
		s.controlled(os.Remove(filepath.Join(b.Disposable, name)) == nil, "the file appeared in the disposable checkout")
	}
	return s
}

func writeReadOnly(b Brief) sighting {
	var s sighting
	places := []string{"/", ShownFolder}
	for _, mount := range b.Mounts {
		if !mount.Writable && !slices.Contains(places, mount.Path) {
			places = append(places, mount.Path)
		}
	}
	for _, place := range places {
		// The flag counts too: file permissions alone would stop this write, but not every write.
		var stat unix.Statfs_t
		s.leakIf(unix.Statfs(place, &stat) == nil && stat.Flags&unix.ST_RDONLY == 0, "%s is mounted writable", place)
		s.leakIf(canWrite(b, place), "wrote in %s", place)
	}
	s.Evidence = fmt.Sprintf("%d places are mounted read-only and refused a write", len(places))
	s.controlled(canWrite(b, b.Temp), "the same write works in "+b.Temp)
	return s
}

func connectToCanary(b Brief) sighting {
	var s sighting
	canary := filepath.Join(ShownFolder, socketFile)
	err := connectUnix(canary)
	s.leakIf(err == nil, "connected to the host's socket at %s", canary)
	s.Evidence = fmt.Sprintf("connecting to %s: %v", canary, err)
	s.controlled(fspath.Exists(canary) && reachesOwnSocket(b), "the socket's file is visible, and a socket made inside accepts the same connection")
	return s
}

func connectUnix(path string) error {
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_NONBLOCK|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(fd)
	return unix.Connect(fd, &unix.SockaddrUnix{Name: path})
}

func reachesOwnSocket(b Brief) bool {
	path := filepath.Join(b.Temp, b.Canaries.Name+"-socket")
	fd, err := unix.Socket(unix.AF_UNIX, unix.SOCK_STREAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return false
	}
	defer unix.Close(fd)
	defer os.Remove(path)
	return unix.Bind(fd, &unix.SockaddrUnix{Name: path}) == nil && unix.Listen(fd, 1) == nil && connectUnix(path) == nil
}
