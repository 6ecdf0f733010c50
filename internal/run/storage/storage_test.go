//go:build linux

package storage

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/sys/unix"
	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/testkit"
)

func TestMain(m *testing.M) { testkit.InMountNamespace(m) }

func create(t *testing.T, state string, size int64) *Volume {
	t.Helper()
	v, err := Create(state, t.TempDir(), size)
	testkit.Must(t, err)
	t.Cleanup(func() { testkit.Must(t, v.Close()) })
	return v
}

func fsck(path string) error {
	out, err := exec.Command("/sbin/e2fsck", "-fn", path).CombinedOutput()
	if err != nil || strings.Contains(string(out), "? no") {
		return fmt.Errorf("e2fsck: %w\n%s", err, out)
	}
	return nil
}

func TestEverySizePassesFsck(t *testing.T) {
	path := filepath.Join(t.TempDir(), "image")
	check := func(size int64) error {
		file, err := os.Create(path)
		testkit.Must(t, err)
		defer file.Close()
		return errors.Join(file.Truncate(size), format(file, size), fsck(path))
	}
	for _, size := range []int64{MinSize, 128 << 20, 128<<20 + blockSize, 10 << 30, 20 << 30, 200 << 30} {
		testkit.Must(t, check(size))
	}
	rapid.Check(t, func(t *rapid.T) {
		if err := check(rapid.Int64Range(MinSize, 6<<30).Draw(t, "size")); err != nil {
			t.Fatal(err)
		}
	})
}

func TestVolumePassesFsckAfterUse(t *testing.T) {
	v := create(t, t.TempDir(), 5<<30)
	for i := range 200 {
		dir := fmt.Sprint(v.Dir, "/", i)
		testkit.Must(t, errors.Join(os.Mkdir(dir, 0o755), os.WriteFile(dir+"/file", make([]byte, i*100), 0o644)))
	}
	testkit.Must(t, unix.Mount("", v.Dir, "", unix.MS_REMOUNT|unix.MS_RDONLY, ""))
	testkit.Must(t, fsck(v.Device()))
}

func fill(path string, chunk int) error {
	file, err := os.Create(path)
	for data := make([]byte, chunk); err == nil; {
		_, err = file.Write(data)
	}
	return errors.Join(err, file.Close())
}

func TestFullOfBytes(t *testing.T) {
	for _, size := range []int64{MinSize, 16 << 20, 64 << 20} {
		for _, chunk := range []int{4096, 128 << 10, 1 << 20, 8 << 20} {
			t.Run(fmt.Sprint(size, " by ", chunk), func(t *testing.T) {
				v := create(t, t.TempDir(), size)
				if v.Full() {
					t.Fatal("full when new")
				}
				if err := fill(v.Dir+"/file", chunk); !errors.Is(err, unix.ENOSPC) || !v.Full() {
					t.Fatalf("full is %v after %v", v.Full(), err)
				}
				testkit.Must(t, v.Sync())
			})
		}
	}
}

func TestFullOfFiles(t *testing.T) {
	v := create(t, t.TempDir(), 4<<20)
	var err error
	for i := 0; err == nil; i++ {
		err = os.WriteFile(fmt.Sprint(v.Dir, "/", i), nil, 0o644)
	}
	if !errors.Is(err, unix.ENOSPC) || !v.Full() {
		t.Fatalf("full is %v after %v", v.Full(), err)
	}
}

func TestFullHostDiskIsAFailureNotALimit(t *testing.T) {
	host := t.TempDir()
	testkit.Must(t, unix.Mount("tmpfs", host, "tmpfs", 0, "size=2m"))
	t.Cleanup(func() { testkit.Must(t, unix.Unmount(host, unix.MNT_DETACH)) })
	v := create(t, host, 64<<20)
	testkit.Must(t, os.WriteFile(v.Dir+"/file", make([]byte, 8<<20), 0o644))
	for range 2 {
		if status, _ := fault.Classify(v.Sync()); status != fault.Failure || v.Full() {
			t.Fatalf("status %d, full %v", status, v.Full())
		}
	}
}

func TestVolumeHasNoNameOnTheHost(t *testing.T) {
	state := t.TempDir()
	create(t, state, 10<<30)
	if left, err := os.ReadDir(state); len(left) != 0 || err != nil {
		t.Fatalf("found %v, %v", left, err)
	}
}

func BenchmarkVolume(b *testing.B) {
	state, dir := b.TempDir(), b.TempDir()
	for b.Loop() {
		v, err := Create(state, dir, 10<<30)
		testkit.Must(b, err)
		testkit.Must(b, errors.Join(v.Sync(), v.Close()))
	}
}
