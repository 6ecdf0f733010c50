//go:build linux

package main

import (
	"fmt"
	"io"
	"log"
	"net/http/httptest"
	"os"
	"path/filepath"
	"syscall"

	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"
)

// insideAndOutside times a shell command in the sandbox's checkout and in a fresh folder on the host.
// There, $OUTSIDE is the lab's folder, which stands for the sandbox's root.
func (l *lab) insideAndOutside(work string, runs int, repo, config, script string, target float64) {
	outside := func() sample {
		// Folders stay until the end, since deleting one would load the disk under the next run.
		dir, err := os.MkdirTemp(l.dir, "outside")
		l.check(err)
		cmd := l.command(dir, clocked(script)...)
		cmd.Env = append(cmd.Env, "HOME="+dir, "OUTSIDE="+l.dir)
		// The kernel would otherwise write these files out during a later turn.
		defer syscall.Sync()
		return l.wait(cmd)
	}
	got := inTurn(runs, l.onWarmMemory(l.byItsOwnClock(l.task(repo, l.exec(config, clocked(script)...)...))), l.onWarmMemory(l.byItsOwnClock(outside)))
	l.ratio(work, got[0], "outside", got[1], target)
}

// onWarmMemory touches and frees a gibibyte first, for both sides alike. A virtual machine's first use
// of a page can be slow, and the side outside would otherwise get the pages that the sandbox just freed.
func (l *lab) onWarmMemory(t task) task {
	return func() sample {
		// A child does it, since this process's own peak would count in that of each later child.
		l.run(l.dir, "dd", "if=/dev/zero", "of=/dev/null", "bs=1G", "count=1")
		return t()
	}
}

func buildRow(l *lab) {
	l.insideAndOutside("cold `go build net/http`", l.slowRuns(), l.small(), l.taskFile("plain", ""), "cd; CGO_ENABLED=0 go build net/http", 1.1)
}

func unpackRow(l *lab) {
	dir := filepath.Dir(l.write("archive/files.tar", ""))
	l.run(l.generated(50_000), "git", "archive", "-o", dir+"/files.tar", "HEAD", "src")
	config := l.taskFile("unpack", fmt.Sprintf("mounts:\n  archive:\n    read: [{from: %q, to: /archive}]\nmatrix: {mounts: [archive]}\n", dir))
	const unpack = "tar --no-same-owner --no-same-permissions -xf $OUTSIDE/archive/files.tar"
	l.insideAndOutside("unpack 50,000 small files in `$HOME`", l.runs, l.small(), config, "cd; "+unpack, 1.1)
	l.insideAndOutside("unpack 50,000 small files in the checkout", l.runs, l.small(), config, unpack, 1.1)
	l.insideAndOutside("the same in a checkout of 15,000 files, which is an overlay", l.runs, l.large(), config, "mkdir new; cd new; "+unpack, 0)
}

func imageRow(l *lab) {
	server := httptest.NewServer(registry.New(registry.Logger(log.New(io.Discard, "", 0))))
	defer server.Close()
	ref := server.Listener.Addr().String() + "/shell:1"
	l.run(l.dir, "bash", "-ec", "mkdir -p shell/bin; cp /bin/busybox shell/bin; ln -sf busybox shell/bin/true; tar -cf shell.tar -C shell bin")
	l.check(push(l.path("shell.tar"), ref))
	got := l.compare(
		l.task(l.small(), l.exec(l.taskFile("pulled", "image: "+ref+"\n"), "true")...),
		l.task(l.small(), l.exec(l.taskFile("plain", ""), "true")...))
	l.ratio("`exec -- true` in a pulled image", got[0], "`image: host`", got[1], 1.2)
}

// push makes an image of one layer.
func push(archive, ref string) error {
	layer, err := tarball.LayerFromFile(archive)
	if err != nil {
		return err
	}
	image, err := mutate.AppendLayers(empty.Image, layer)
	if err != nil {
		return err
	}
	tag, err := name.NewTag(ref)
	if err != nil {
		return err
	}
	return remote.Write(tag, image)
}
