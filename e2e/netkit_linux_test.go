package e2e

import (
	"archive/tar"
	"archive/zip"
	"bytes"
	"compress/gzip"
	"encoding/json"
	"encoding/pem"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

// netRepo is a repository whose caller has a fresh home and none of the machine's keys, proxies or registries.
func netRepo(t *testing.T, task string, files map[string]string) *testkit.Repo {
	all := map[string]string{".github/airlock.yml": "version: 1\n" + task}
	maps.Copy(all, files)
	repo := testkit.NewRepo(t, all)
	repo.Env = []string{"HOME=" + t.TempDir(), "GOENV=off"}
	return repo
}

// netRun is one `airlock run` with its parcel unpacked.
type netRun struct {
	testkit.Outcome
	record  parcel.Record
	members map[string]string
	path    string
}

func runClean(t *testing.T, repo *testkit.Repo, args ...string) testkit.Outcome {
	t.Helper()
	cmd := repo.Command(testkit.Binary(t), args...)
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "AIRLOCK_HOME=" + repo.Home}, repo.Env...)
	return testkit.Run(t, cmd)
}

func runToParcel(t *testing.T, repo *testkit.Repo, status int, args ...string) netRun {
	t.Helper()
	run := netRun{Outcome: runClean(t, repo, append([]string{"run", "--json"}, args...)...).Expect(status), members: map[string]string{}}
	var printed struct{ Entries []struct{ Parcel string } }
	if err := json.Unmarshal([]byte(run.Stdout), &printed); err != nil {
		t.Fatal(err, run.Stderr)
	}
	run.path = printed.Entries[0].Parcel
	opened, err := parcel.Open(run.path)
	testkit.Must(t, err)
	defer opened.Close()
	run.record = opened.Record
	for _, member := range opened.Under("") {
		content, err := io.ReadAll(member.Reader())
		testkit.Must(t, err)
		run.members[member.Name] = string(content)
	}
	return run
}

func (r netRun) mustNotHold(t *testing.T, secret string) {
	t.Helper()
	record, _ := json.Marshal(r.record)
	r.members["the record"], r.members["the output"] = string(record), r.Stdout+r.Stderr
	for name, content := range r.members {
		if strings.Contains(content, secret) {
			t.Errorf("%s holds the secret", name)
		}
	}
}

func (r netRun) mustHaveNoDenial(t *testing.T) {
	t.Helper()
	for _, line := range r.record.Activity.Connections {
		if !line.Allowed {
			t.Errorf("denied: %+v", line)
		}
	}
	for _, call := range r.record.Activity.Calls {
		if call.Outcome != "answered" {
			t.Errorf("not answered: %+v", call)
		}
	}
}

// searchFor is a script that reports where a secret shows inside, without naming the secret itself.
// The variable CONTROL must hold the secret's first half and "control", to show that the search works.
func searchFor(secret string) string {
	half := len(secret) / 2
	return `printf '%s' '` + secret[:half] + `' "${1:-` + secret[half:] + `}" >/dev/shm/sought
grep -rlsaF -D skip -f /dev/shm/sought /proc/[0-9]*/environ /proc/[0-9]*/cmdline /etc /home /tmp /workspace /reports /inputs || true
`
}

// mustFindNothing wraps searchFor with its control.
func mustFindNothing(t *testing.T, run netRun) {
	t.Helper()
	if found, searched := run.members["reports/found.txt"]; !searched || found != "" || !strings.Contains(run.members["reports/control.txt"], "/environ") {
		t.Errorf("the search found %q, and its control %q", found, run.members["reports/control.txt"])
	}
}

const searchCommand = `sh search.sh control >/reports/control.txt; sh search.sh >/reports/found.txt`

func searchControl(secret string) string {
	return "env: {CONTROL: " + secret[:len(secret)/2] + "control}\n"
}

// privateServer serves TLS for example.com and 127.0.0.1 under a CA that only AIRLOCK_CA_FILE names.
func privateServer(t *testing.T, handler http.Handler) (server *httptest.Server, setting string) {
	server = httptest.NewTLSServer(handler)
	t.Cleanup(server.Close)
	file := filepath.Join(t.TempDir(), "ca.pem")
	testkit.Must(t, os.WriteFile(file, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw}), 0o644))
	return server, "AIRLOCK_CA_FILE=" + file
}

func tarballOf(files map[string]string) []byte {
	var packed bytes.Buffer
	compressed := gzip.NewWriter(&packed)
	archive := tar.NewWriter(compressed)
	for name, content := range files {
		archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: int64(len(content))})
		io.WriteString(archive, content)
	}
	archive.Close()
	compressed.Close()
	return packed.Bytes()
}

func zipOf(files map[string]string) []byte {
	var packed bytes.Buffer
	archive := zip.NewWriter(&packed)
	for name, content := range files {
		file, _ := archive.Create(name)
		io.WriteString(file, content)
	}
	archive.Close()
	return packed.Bytes()
}
