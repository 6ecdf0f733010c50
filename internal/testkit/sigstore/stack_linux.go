// Package sigstore gives tests a private Sigstore made of the real servers:
// Fulcio, a certificate log, the timestamp authority and Rekor.
package sigstore

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
	"time"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/testkit"
)

// RootPath is where Policy says that a repository keeps the trust root.
const RootPath = ".github/sigstore-root.json"

// The ports are fixed, as the stack has its network namespace to itself.
const (
	fulcioURL    = "http://127.0.0.1:5550"
	ctURL        = "http://127.0.0.1:5560"
	timestampURL = "http://127.0.0.1:5570/api/v1/timestamp"
	rekorURL     = "http://127.0.0.1:5580"
	logOrigin    = "127.0.0.1"
)

// Stack is a running instance.
type Stack struct {
	// Issuer is the one that Policy trusts. Fulcio also serves Stranger.
	Issuer, Stranger *Issuer
	// Root is the trust root, on one line, and RootFile holds it.
	Root     []byte
	RootFile string

	t   *testing.T
	dir string
}

// Start runs the servers until the test ends. The test must be testkit.Offline.
func Start(t *testing.T) *Stack {
	t.Helper()
	if interfaces, _ := net.Interfaces(); countUp(interfaces) != 1 {
		t.Fatal("the Sigstore servers bind every interface; start the test with testkit.Offline")
	}
	s := &Stack{t: t, dir: t.TempDir(), Issuer: newIssuer(t), Stranger: newIssuer(t)}
	keys := s.writeKeys()
	s.write("fulcio.json", s.fulcioConfig())
	s.serve("tesseract", "--http_endpoint=127.0.0.1:5560", "--origin="+logOrigin, "--storage_dir=ct", "--private_key=ct.key",
		"--roots_pem_file=ca.pem", "--enable_publication_awaiter=false", "--batch_max_age=10ms")
	s.serve("fulcio", "serve", "--host=127.0.0.1", "--port=5550", "--grpc-host=127.0.0.1", "--grpc-port=5551", "--metrics-port=5552",
		"--legacy-unix-domain-socket=@fulcio-test", "--config-path=fulcio.json", "--ct-log-url="+ctURL, "--ct-log-public-key-path=ct.pub",
		"--ca=fileca", "--fileca-cert=ca.pem", "--fileca-key=ca.key", "--fileca-key-passwd=none", "--fileca-watch=false")
	s.serve("timestamp-server", "serve", "--host=127.0.0.1", "--port=5570", "--timestamp-signer=memory", "--disable-ntp-monitoring")
	s.serve("rekor-server", "serve", "--http-port=5580", "--grpc-port=5581", "--http-metrics-port=5582", "--storage-dir=rekor",
		"--signer-filepath=rekor.key", "--hostname="+logOrigin, "--checkpoint-interval=100ms", "--batch-max-age=10ms")
	s.await(ctURL + "/ct/v1/get-roots")
	s.await(fulcioURL + "/api/v2/trustBundle")
	s.await(rekorURL + "/healthz")
	s.Root = s.trustedRoot(keys, s.await(timestampURL+"/certchain"))
	s.RootFile = s.write("root.json", s.Root)
	return s
}

func countUp(interfaces []net.Interface) (up int) {
	for _, i := range interfaces {
		if i.Flags&net.FlagUp != 0 {
			up++
		}
	}
	return up
}

// Config returns the instance as a loaded policy has it.
func (s *Stack) Config() gate.Sigstore {
	return gate.Sigstore{Issuer: s.Issuer.URL, TrustedRoot: RootPath, Root: s.Root, Fulcio: fulcioURL, Timestamp: timestampURL, Rekor: rekorURL}
}

// Policy returns the line of a gate policy that selects the instance. Commit Root at RootPath beside it.
func (s *Stack) Policy() string {
	return fmt.Sprintf("sigstore: {issuer: %q, trusted-root: %q, fulcio: %q, timestamp: %q, rekor: %q}\n", s.Issuer.URL, RootPath, fulcioURL, timestampURL, rekorURL)
}

// Command prepares a third-party program with no variable of the test's and a home of its own.
func Command(t *testing.T, program string, args ...string) *exec.Cmd {
	cmd := exec.Command(program, args...)
	cmd.Dir = t.TempDir()
	cmd.Env = []string{"HOME=" + cmd.Dir}
	cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	return cmd
}

func (s *Stack) serve(program string, args ...string) {
	log, err := os.Create(filepath.Join(s.dir, program+".log"))
	testkit.Must(s.t, err)
	cmd := Command(s.t, program, args...)
	cmd.Dir, cmd.Stdout, cmd.Stderr = s.dir, log, log
	if err := cmd.Start(); err != nil {
		s.t.Fatalf("%v; `make test` installs it", err)
	}
	s.t.Cleanup(func() {
		_, _, _ = cmd.Process.Kill(), cmd.Wait(), log.Close()
		if said, _ := os.ReadFile(log.Name()); s.t.Failed() {
			s.t.Logf("%s said:\n%s", program, said[max(0, len(said)-1500):])
		}
	})
}

func (s *Stack) await(url string) []byte {
	for deadline := time.Now().Add(time.Minute); time.Now().Before(deadline); time.Sleep(20 * time.Millisecond) {
		if response, err := http.Get(url); err == nil {
			body, err := io.ReadAll(response.Body)
			if response.Body.Close(); err == nil && response.StatusCode == http.StatusOK {
				return body
			}
		}
	}
	s.t.Fatalf("%s does not answer", url)
	return nil
}

func (s *Stack) write(name string, content []byte) string {
	path := filepath.Join(s.dir, name)
	testkit.Must(s.t, os.WriteFile(path, content, 0o600))
	return path
}

// fulcioConfig maps a job's claims to a certificate as the public instance does for GitHub.
func (s *Stack) fulcioConfig() []byte {
	issuers := map[string]map[string]string{}
	for _, url := range []string{s.Issuer.URL, s.Stranger.URL} {
		issuers[url] = map[string]string{"issuer-url": url, "client-id": "sigstore", "type": "ci-provider", "ci-provider": "github-workflow"}
	}
	listed, err := json.Marshal(issuers)
	testkit.Must(s.t, err)
	return fmt.Appendf(nil, `oidc-issuers: %s
ci-issuer-metadata:
  github-workflow:
    default-template-values: {url: "https://github.com", environment: ""}
    subject-alternative-name-template: "{{.url}}/{{.job_workflow_ref}}"
    extension-templates:
      build-signer-uri: "{{.url}}/{{.job_workflow_ref}}"
      build-config-uri: "{{.url}}/{{.job_workflow_ref}}"
      source-repository-uri: "{{.url}}/{{.repository}}"
      source-repository-owner-uri: "{{.url}}/{{.repository_owner}}"
      source-repository-identifier: repository_id
      source-repository-ref: ref
      deployment-environment: environment
`, listed)
}
