//go:build linux

package image_test

import (
	"archive/tar"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/layout"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"golang.org/x/sync/errgroup"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/image"
	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/ocitest"
)

type layer = []ocitest.Entry

func labelled(t *testing.T, label string) v1.Image {
	return ocitest.Image(t, v1.Config{}, layer{ocitest.File("label", label, 0o644)})
}

func loggedIn(t *testing.T) (*ocitest.Registry, image.Options) {
	registry := ocitest.NewRegistry(t)
	t.Setenv("HOME", t.TempDir())
	t.Setenv("DOCKER_CONFIG", registry.DockerConfig)
	return registry, image.Options{Store: t.TempDir()}
}

func resolve(t *testing.T, ref string, o image.Options) image.Image {
	t.Helper()
	img, err := image.Resolve(t.Context(), ref, o)
	testkit.Must(t, err)
	return img
}

func expectLabel(t *testing.T, img image.Image, want string) {
	t.Helper()
	root{t: t, dir: img.Root}.holds("label", want)
}

func expectFault(t *testing.T, ref string, o image.Options, want fault.Status, phrase string) {
	t.Helper()
	_, err := image.Resolve(t.Context(), ref, o)
	if status, fix := fault.Classify(err); status != want || !strings.Contains(err.Error()+fix, phrase) {
		t.Errorf("%s: status %d and %v, want %d and %q", ref, status, err, want, phrase)
	}
}

// saveLayout writes images, tagged a, b and so on, as an OCI layout.
func saveLayout(t *testing.T, images ...v1.Image) string {
	t.Helper()
	path, err := layout.Write(t.TempDir(), empty.Index)
	testkit.Must(t, err)
	for i, img := range images {
		testkit.Must(t, path.AppendImage(img, layout.WithAnnotations(map[string]string{"org.opencontainers.image.ref.name": string(rune('a' + i))})))
	}
	return string(path)
}

func TestLayersStackWithWhiteoutsAndConfig(t *testing.T) {
	config := v1.Config{Env: []string{"GREETING=hello"}, Entrypoint: []string{"serve"}, Cmd: []string{"--all"}, WorkingDir: "/srv"}
	source := ocitest.Image(t, config, ocitest.Busybox(t), layer{
		ocitest.File("gone", "", 0o644), ocitest.File("dir/old", "", 0o644), ocitest.File("usr/lib/base", "", 0o644), ocitest.Link("lib", "/usr/lib"),
		{Header: tar.Header{Typeflag: tar.TypeDir, Name: "root/", Mode: 0o500}}, ocitest.File("root/tool", "for root alone", 0o4700),
		{Header: tar.Header{Typeflag: tar.TypeChar, Name: "disk", Devmajor: 8}}, ocitest.File("etc/passwd", "daemon:x:1:1::/:/bin/false\n", 0o644),
	}, layer{
		ocitest.File(".wh.gone", "", 0), ocitest.File("dir/new", "", 0o644), ocitest.File("dir/.wh..wh..opq", "", 0), ocitest.File("lib/added", "", 0o644),
		{Header: tar.Header{Typeflag: tar.TypeLink, Name: "hard", Linkname: "root/tool", Mode: 0o4700}},
	})
	img := resolve(t, saveLayout(t, source), image.Options{Store: t.TempDir()})
	if digest, _ := source.Digest(); img.Digest != digest.String() || !slices.Equal(img.Command, []string{"serve", "--all"}) || img.WorkDir != "/srv" {
		t.Errorf("resolved to %+v", img)
	}
	r := mount(t, img, image.MountOptions{Dirs: []string{"/lib/fixtures"}})
	r.sh(`echo $GREETING; cat /hard; ls /dir/new /lib/base /usr/lib/added /usr/lib/fixtures; id -un; id -u daemon`).Expect(0, "hello", "for root alone", "airlock\n1\n")
	r.sh("touch /new").Expect(1, "Read-only")
	r.lacks("/gone", "/.wh.gone", "/dir/old", "/disk")
	if info, err := os.Stat(img.Root + "/root/tool"); err != nil || info.Mode()&fs.ModeSetuid != 0 {
		t.Errorf("the store holds %v, %v", info, err)
	}
}

func TestPackageStoresMoveHomeUnlessTheImageFillsThem(t *testing.T) {
	config := v1.Config{Env: []string{"GOPATH=/go", "CARGO_HOME=/cargo", "PATH=/go/bin"}}
	stock := layer{{Header: tar.Header{Typeflag: tar.TypeDir, Name: "go/bin/", Mode: 0o777}}, ocitest.File("cargo/bin/cargo", "", 0o755)}
	if img := resolve(t, saveLayout(t, ocitest.Image(t, config, ocitest.Busybox(t))), image.Options{Store: t.TempDir()}); !slices.Equal(img.Env, config.Env) {
		t.Errorf("folders that are not the image's are left as %q", img.Env)
	}
	for file, kept := range map[string][]string{"other": nil, "go/bin/tool": {"GOPATH=/go"}, "go/pkg/mod/x": {"GOPATH=/go"}, "cargo/registry/x": {"CARGO_HOME=/cargo"}} {
		img := resolve(t, saveLayout(t, ocitest.Image(t, config, stock, layer{ocitest.File(file, "", 0o644)})), image.Options{Store: t.TempDir()})
		if !slices.Equal(img.Env, append(kept, "PATH=/go/bin")) {
			t.Errorf("with %s the variables are %q", file, img.Env)
		}
	}
}

func TestWritableRootLeavesTheStoreAlone(t *testing.T) {
	img := resolve(t, saveLayout(t, ocitest.Image(t, v1.Config{}, ocitest.Busybox(t), layer{ocitest.File("data/label", "old", 0o600)})), image.Options{Store: t.TempDir()})
	r := mount(t, img, image.MountOptions{Writable: t.TempDir()})
	r.sh("echo -n new > /data/label; mkdir /data/more /top /etc/more").Expect(0)
	r.holds("data/label", "new")
	root{t: t, dir: img.Root}.holds("data/label", "old")
}

func TestEscapingLayersWriteNothingOutside(t *testing.T) {
	outside := t.TempDir()
	up := strings.Repeat("../", 20) + outside
	hard := func(target string) ocitest.Entry {
		return ocitest.Entry{Header: tar.Header{Typeflag: tar.TypeLink, Name: "hard", Linkname: target, Mode: 0o777}}
	}
	file := func(name string) ocitest.Entry { return ocitest.File(name, "written", 0o777) }
	for name, entries := range map[string]layer{
		"dots":               {file(up + "/marker"), file(up + "/new")},
		"absolute name":      {file(outside + "/new")},
		"absolute link":      {ocitest.Link("out", outside), file("out/marker"), file("out/new")},
		"relative link":      {ocitest.Link("out", up), file("out/new")},
		"file over link":     {ocitest.Link("out", outside+"/marker"), file("out")},
		"folder over link":   {ocitest.Link("out", outside), {Header: tar.Header{Typeflag: tar.TypeDir, Name: "out/"}}},
		"hard link":          {hard(up + "/marker"), file("hard")},
		"hard link by link":  {ocitest.Link("out", outside), hard("out/marker")},
		"hard link to link":  {ocitest.Link("out", outside+"/marker"), hard("out")},
		"whiteout":           {ocitest.Link("out", outside), file("out/.wh.marker"), file(up + "/.wh.marker")},
		"opaque whiteout":    {ocitest.Link("out", outside), file("out/.wh..wh..opq")},
		"whiteout of parent": {file(".wh...")},
		"mount points":       {ocitest.Link("etc", outside), ocitest.Link("home", up), ocitest.Link("tmp", outside+"/new")},
		"account files":      {ocitest.Link("etc/passwd", outside+"/marker"), ocitest.Link("etc/hosts", outside+"/marker")},
	} {
		t.Run(name, func(t *testing.T) {
			testkit.Must(t, os.WriteFile(outside+"/marker", []byte(secret), 0o600))
			img, err := image.Resolve(t.Context(), saveLayout(t, ocitest.Image(t, v1.Config{}, entries)), image.Options{Store: t.TempDir()})
			if err == nil {
				r := mount(t, img, image.MountOptions{Dirs: []string{"/tmp"}, Files: map[string][]byte{"/etc/hosts": []byte("written")}})
				r.holdsNoSecret("/")
			}
			root{t: t, dir: outside}.holds("marker", secret)
			left, _ := os.ReadDir(outside)
			if info, err := os.Stat(outside + "/marker"); len(left) != 1 || err != nil || info.Mode() != 0o600 {
				t.Errorf("outside holds %v; the marker is %v, %v", left, info, err)
			}
		})
	}
}

func TestOversizedLayerIsRefusedAtItsHeader(t *testing.T) {
	huge := ocitest.Entry{Header: tar.Header{Typeflag: tar.TypeReg, Name: "huge", Size: 1 << 40}}
	o := image.Options{Store: t.TempDir()}
	expectFault(t, saveLayout(t, ocitest.Image(t, v1.Config{}, layer{huge})), o, fault.Misuse, "more than")
	if left, _ := filepath.Glob(o.Store + "/*/*/*"); len(left) > 0 {
		t.Errorf("the store keeps %v", left)
	}
}

func TestLayoutChoosesByTagAndPlatform(t *testing.T) {
	foreign, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: "s390x"})
	testkit.Must(t, err)
	dir := saveLayout(t, labelled(t, "first"), labelled(t, "second"), foreign)
	o := image.Options{Store: t.TempDir(), Checkout: filepath.Dir(dir)}
	expectLabel(t, resolve(t, "oci:"+dir+":a", o), "first")
	expectLabel(t, resolve(t, "./"+filepath.Base(dir)+":b", o), "second")
	expectFault(t, dir, o, fault.Misuse, "holds 3 images")
	expectFault(t, dir+":c", o, fault.Misuse, "s390x")
	expectFault(t, dir+":z", o, fault.Misuse, "no such image")
	expectFault(t, "./missing", o, fault.Misuse, "not an OCI layout")
	endless := t.TempDir()
	write(t, endless, map[string]string{"index.json": "->/dev/zero"})
	expectFault(t, endless, o, fault.Misuse, "not a plain file")
}

func TestAlteredBlobIsRefused(t *testing.T) {
	source := labelled(t, "true")
	manifest, _ := source.Manifest()
	for _, blob := range []v1.Descriptor{manifest.Config, manifest.Layers[0]} {
		dir := saveLayout(t, source)
		testkit.Must(t, os.WriteFile(filepath.Join(dir, "blobs/sha256", blob.Digest.Hex), []byte("{}"), 0o644))
		expectFault(t, dir, image.Options{Store: t.TempDir()}, fault.Failure, "has the digest")
	}
}

func TestPullNeedsTheLoginAndHappensOnce(t *testing.T) {
	registry, o := loggedIn(t)
	ref := registry.Push("app:1", labelled(t, "one"))
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	expectFault(t, ref, o, fault.Misuse, "docker login "+registry.Host)
	write(t, os.Getenv("DOCKER_CONFIG"), map[string]string{"config.json": `{"credsStore": "not-installed"}`})
	expectFault(t, ref, o, fault.Failure, "credential helper")
	t.Setenv("DOCKER_CONFIG", registry.DockerConfig)
	expectFault(t, registry.Host+"/app:2", o, fault.Misuse, "no such image")
	expectFault(t, registry.Host+"/permitted/../app:1", o, fault.Misuse, `".."`)
	expectFault(t, "Not A Reference", o, fault.Misuse, "oci:PATH")

	var unpacked atomic.Int64
	o.Progress = func(line string) {
		if strings.HasPrefix(line, "unpacking") {
			unpacked.Add(1)
		}
	}
	var together errgroup.Group
	for range 4 {
		together.Go(func() error { _, err := image.Resolve(t.Context(), ref, o); return err })
	}
	testkit.Must(t, together.Wait())
	registry.Requests.Store(0)
	expectLabel(t, resolve(t, ref, o), "one")
	if unpacked.Load() != 1 || registry.Requests.Load() != 0 {
		t.Errorf("unpacked %d times, then made %d requests", unpacked.Load(), registry.Requests.Load())
	}
}

func TestOldTagIsCheckedAgain(t *testing.T) {
	registry, o := loggedIn(t)
	age := func() {
		refs, _ := filepath.Glob(o.Store + "/*/refs/*")
		testkit.Must(t, os.Chtimes(refs[0], time.Time{}, time.Now().Add(-2*time.Hour)))
	}
	ref := registry.Push("app:latest", labelled(t, "one"))
	resolve(t, ref, o)
	registry.Push("app:latest", labelled(t, "two"))
	age()
	expectLabel(t, resolve(t, ref, o), "two")

	answer := func(status int) {
		registry.Intercept.Store(new(func(w http.ResponseWriter, _ *http.Request) bool { w.WriteHeader(status); return true }))
	}
	age()
	answer(http.StatusNotImplemented)
	if img := resolve(t, ref, o); len(img.Notes) != 1 {
		t.Errorf("an unchecked tag has the notes %q", img.Notes)
	}
	answer(http.StatusForbidden)
	expectFault(t, ref, o, fault.Misuse, "refused")
}

func TestBrokenDownloadIsTriedAgainAndStalledOneEnds(t *testing.T) {
	registry, o := loggedIn(t)
	source := labelled(t, "whole")
	ref := registry.Push("app:1", source)
	layers, _ := source.Layers()
	digest, _ := layers[0].Digest()
	onLayer := func(act func(http.ResponseWriter, *http.Request) bool) {
		registry.Intercept.Store(new(func(w http.ResponseWriter, r *http.Request) bool {
			return strings.HasSuffix(r.URL.Path, digest.Hex) && act(w, r)
		}))
	}
	onLayer(func(w http.ResponseWriter, r *http.Request) bool {
		w.(http.Flusher).Flush()
		<-r.Context().Done()
		return true
	})
	expectFault(t, ref, image.Options{Store: o.Store, Timeout: time.Second}, fault.Failure, "not ready after 1s")

	var tries atomic.Int64
	onLayer(func(w http.ResponseWriter, _ *http.Request) bool {
		if tries.Add(1) > 1 {
			return false
		}
		w.Write([]byte("half"))
		w.(http.Flusher).Flush()
		panic(http.ErrAbortHandler)
	})
	expectLabel(t, resolve(t, ref, o), "whole")
}
