// Package ocitest makes small OCI images and serves them from a registry on loopback.
package ocitest

import (
	"archive/tar"
	"bytes"
	"encoding/base64"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"runtime"
	"sync/atomic"
	"testing"

	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/name"
	"github.com/google/go-containerregistry/pkg/registry"
	v1 "github.com/google/go-containerregistry/pkg/v1"
	"github.com/google/go-containerregistry/pkg/v1/empty"
	"github.com/google/go-containerregistry/pkg/v1/mutate"
	"github.com/google/go-containerregistry/pkg/v1/remote"
	"github.com/google/go-containerregistry/pkg/v1/tarball"

	"github.com/airlock-action/airlock/internal/testkit"
)

// Entry is one member of a layer.
type Entry struct {
	tar.Header
	Content string
}

// File is a plain file.
func File(path, content string, mode int64) Entry {
	return Entry{tar.Header{Typeflag: tar.TypeReg, Name: path, Mode: mode, Size: int64(len(content))}, content}
}

// Link is a symbolic link.
func Link(path, target string) Entry {
	return Entry{Header: tar.Header{Typeflag: tar.TypeSymlink, Name: path, Linkname: target}}
}

// Busybox is a layer with a shell and the usual programs, made of Debian's static build.
func Busybox(t testing.TB) []Entry {
	t.Helper()
	program, err := os.ReadFile("/bin/busybox")
	testkit.Must(t, err)
	layer := []Entry{File("bin/busybox", string(program), 0o755)}
	for _, applet := range []string{"sh", "cat", "ls", "id", "true", "touch", "mkdir", "nc", "httpd", "wget"} {
		layer = append(layer, Link("bin/"+applet, "busybox"))
	}
	return layer
}

// Image stacks layers into an image for this machine.
func Image(t testing.TB, config v1.Config, layers ...[]Entry) v1.Image {
	t.Helper()
	image, err := mutate.ConfigFile(empty.Image, &v1.ConfigFile{OS: "linux", Architecture: runtime.GOARCH, Config: config})
	testkit.Must(t, err)
	for _, entries := range layers {
		var archive bytes.Buffer
		writer := tar.NewWriter(&archive)
		for _, entry := range entries {
			testkit.Must(t, writer.WriteHeader(&entry.Header))
			_, err := io.WriteString(writer, entry.Content)
			testkit.Must(t, err)
		}
		// Flush fails where a header claims more than there is, which a test may want.
		_ = writer.Close()
		layer, err := tarball.LayerFromOpener(func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(archive.Bytes())), nil })
		testkit.Must(t, err)
		image, err = mutate.AppendLayers(image, layer)
		testkit.Must(t, err)
	}
	return image
}

// The registry's one account.
const (
	User     = "puller"
	Password = "made-up-registry-password"
)

// Registry is a registry that needs a login.
type Registry struct {
	t    testing.TB
	Host string
	// DockerConfig is a folder for $DOCKER_CONFIG that holds the login.
	DockerConfig string
	// Requests counts all requests.
	Requests atomic.Int64
	// Intercept, if set, sees each request first and reports whether it has answered.
	Intercept atomic.Pointer[func(http.ResponseWriter, *http.Request) bool]
}

// NewRegistry serves until the test ends.
func NewRegistry(t testing.TB) *Registry {
	t.Helper()
	r := &Registry{t: t, DockerConfig: t.TempDir()}
	store := registry.New(registry.Logger(log.New(io.Discard, "", 0)))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.Requests.Add(1)
		if intercept := r.Intercept.Load(); intercept != nil && (*intercept)(w, request) {
			return
		}
		if user, password, _ := request.BasicAuth(); user != User || password != Password {
			w.Header().Set("WWW-Authenticate", `Basic realm="test"`)
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		store.ServeHTTP(w, request)
	}))
	t.Cleanup(server.Close)
	r.Host = server.Listener.Addr().String()
	login := fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, r.Host, base64.StdEncoding.EncodeToString([]byte(User+":"+Password)))
	testkit.Must(t, os.WriteFile(filepath.Join(r.DockerConfig, "config.json"), []byte(login), 0o600))
	return r
}

// Push stores an image under NAME:TAG and returns its full reference.
func (r *Registry) Push(tag string, image v1.Image) string {
	r.t.Helper()
	ref, err := name.ParseReference(r.Host + "/" + tag)
	testkit.Must(r.t, err)
	testkit.Must(r.t, remote.Write(ref, image, remote.WithAuth(&authn.Basic{Username: User, Password: Password})))
	return ref.String()
}
