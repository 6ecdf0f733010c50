//go:build linux

package overlay_test

import (
	"errors"
	"net"
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/testkit"
)

func TestMain(m *testing.M) { testkit.InMountNamespace(m) }

func folder(t *testing.T, files ...string) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), `a:b, c\`)
	testkit.Must(t, os.Mkdir(dir, 0o755))
	for _, name := range files {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		testkit.Must(t, os.WriteFile(filepath.Join(dir, name), []byte(name), 0o600))
	}
	return dir
}

func show(t *testing.T, src string, o overlay.Options) string {
	t.Helper()
	dst := folder(t)
	testkit.Must(t, overlay.Show(src, dst, o))
	t.Cleanup(func() { testkit.Must(t, overlay.Unmount(dst)) })
	return dst
}

func idMap(t *testing.T) *overlay.IDMap {
	t.Helper()
	ids, err := overlay.NewIDMap(overlay.Owner{UID: 1234, GID: 1235}, overlay.Owner{UID: 70000, GID: 70001})
	testkit.Must(t, err)
	t.Cleanup(func() { ids.Close() })
	return ids
}

func TestShownFolderIsReadOnlyAndItsSocketsAreDead(t *testing.T) {
	src := folder(t, "file")
	t.Chdir(src)
	listener, err := net.Listen("unix", "socket")
	testkit.Must(t, err)
	defer listener.Close()
	control, err := net.Dial("unix", "socket")
	testkit.Must(t, err)
	control.Close()

	t.Chdir(show(t, src, overlay.Options{}))
	if content, err := os.ReadFile("file"); string(content) != "file" {
		t.Errorf("read %q, %v", content, err)
	}
	if err := os.WriteFile("file", nil, 0o644); !errors.Is(err, syscall.EROFS) {
		t.Errorf("a write gave %v", err)
	}
	if _, err := net.Dial("unix", "socket"); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("connecting gave %v", err)
	}
}

func TestMapChangesOneOwnerOnly(t *testing.T) {
	src := folder(t, "mine", "other")
	testkit.Must(t, os.Chown(src+"/mine", 1234, 1235))
	testkit.Must(t, os.Chown(src+"/other", 5, 6))
	dst := show(t, src, overlay.Options{Map: idMap(t)})
	for name, want := range map[string][2]uint32{"mine": {70000, 70001}, "other": {5, 6}} {
		var stat syscall.Stat_t
		testkit.Must(t, syscall.Stat(dst+"/"+name, &stat))
		if got := [2]uint32{stat.Uid, stat.Gid}; got != want {
			t.Errorf("%s belongs to %v, want %v", name, got, want)
		}
	}
}

func TestSourceOnAnOverlay(t *testing.T) {
	src := show(t, folder(t, "file"), overlay.Options{})
	_, err := os.Stat(show(t, src, overlay.Options{}) + "/file")
	testkit.Must(t, err)

	dst := folder(t)
	err = overlay.Show(src, dst, overlay.Options{Map: idMap(t)})
	if err != nil && !errors.Is(err, overlay.ErrNoIDMap) {
		t.Fatal(err)
	}
	if mounted := overlay.Unmount(dst) == nil; mounted != (err == nil) {
		t.Errorf("Show gave %v, and mounted is %v", err, mounted)
	}
}

func TestMountKeepsWritesFromTheLowersAndRenamesFolders(t *testing.T) {
	lower, upper, dst := folder(t, "dir/file"), folder(t), folder(t)
	testkit.Must(t, overlay.Mount([]string{lower}, upper, folder(t), dst))
	defer overlay.Unmount(dst)
	testkit.Must(t, os.Rename(dst+"/dir", dst+"/moved"))
	testkit.Must(t, os.WriteFile(dst+"/moved/file", []byte("new"), 0o600))
	for path, want := range map[string]string{lower + "/dir/file": "dir/file", upper + "/moved/file": "new"} {
		if content, err := os.ReadFile(path); string(content) != want {
			t.Errorf("%s holds %q, %v", path, content, err)
		}
	}
}
