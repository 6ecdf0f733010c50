//go:build linux

package image_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/airlock-action/airlock/internal/run/image"
	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/testkit"
)

func TestMain(m *testing.M) { testkit.InMountNamespace(m) }

const stepID = 70123

// place returns a fresh public folder under parent. It is on a tmpfs that only
// this process sees, so the machine's own parent stays as it is.
func place(t *testing.T, parent string) string {
	t.Helper()
	testkit.Must(t, syscall.Mount("tmpfs", parent, "tmpfs", 0, "mode=0755"))
	t.Cleanup(func() { testkit.Must(t, overlay.Unmount(parent)) })
	return parent
}

// write makes files under dir. Content that starts with "->" makes a link, and with "#!" a program.
func write(t *testing.T, dir string, files map[string]string) {
	t.Helper()
	for name, content := range files {
		path := filepath.Join(dir, name)
		testkit.Must(t, os.MkdirAll(filepath.Dir(path), 0o755))
		switch target, isLink := strings.CutPrefix(content, "->"); {
		case isLink:
			testkit.Must(t, os.Symlink(target, path))
		case strings.HasPrefix(content, "#!"):
			testkit.Must(t, os.WriteFile(path, []byte(content), 0o755))
		default:
			testkit.Must(t, os.WriteFile(path, []byte(content), 0o644))
		}
	}
}

func script(body string) string { return "#!/bin/sh\n" + body + "\n" }

// root is a mounted image.
type root struct {
	t   *testing.T
	img image.Image
	dir string
}

func mount(t *testing.T, img image.Image, o image.MountOptions) root {
	t.Helper()
	// The image reaches the supervisor as JSON.
	encoded, err := json.Marshal(img)
	testkit.Must(t, err)
	r := root{t: t, dir: filepath.Join(t.TempDir(), "root")}
	testkit.Must(t, json.Unmarshal(encoded, &r.img))
	o.UID, o.GID, o.Home = stepID, stepID, "/home/airlock"
	defer syscall.Umask(syscall.Umask(0o077))
	testkit.Must(t, image.Mount(r.img, r.dir, o))
	t.Cleanup(func() { testkit.Must(t, overlay.Unmount(r.dir)) })
	return r
}

func mountHost(t *testing.T, checkout string) root {
	t.Helper()
	img, err := image.Resolve(t.Context(), "host", image.Options{Checkout: checkout})
	testkit.Must(t, err)
	return mount(t, img, image.MountOptions{})
}

// sh runs a command in the root, as the steps' user.
func (r root) sh(command string) testkit.Outcome {
	r.t.Helper()
	cmd := exec.Command("/bin/sh", "-ec", command)
	cmd.Dir, cmd.Env = "/", r.img.Env
	cmd.SysProcAttr = &syscall.SysProcAttr{Chroot: r.dir, Credential: &syscall.Credential{Uid: stepID, Gid: stepID}}
	return testkit.Run(r.t, cmd)
}

func (r root) lacks(paths ...string) {
	r.t.Helper()
	for _, path := range paths {
		if _, err := os.Lstat(filepath.Join(r.dir, path)); err == nil {
			r.t.Errorf("%s shows in the root", path)
		}
	}
}

func (r root) holds(path, want string) {
	r.t.Helper()
	if got, err := os.ReadFile(filepath.Join(r.dir, path)); string(got) != want {
		r.t.Errorf("%s holds %q (%v), want %q", path, got, err, want)
	}
}
