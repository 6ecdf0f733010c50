package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit/ocitest"
)

// postgresService is Debian's server, with a cluster name by which its processes can be found.
func postgresService(t *testing.T, cluster string) string {
	t.Helper()
	servers, _ := filepath.Glob("/usr/lib/postgresql/*/bin/postgres")
	if len(servers) == 0 {
		t.Fatal("PostgreSQL is not installed; `make test` installs it")
	}
	return fmt.Sprintf(`
env: {PGHOST: db, PGUSER: airlock, PGDATABASE: postgres}
services:
  db:
    image: host
    port: 5432
    run: %[1]s/initdb -A trust --no-sync ~/data && exec %[1]s/postgres -D ~/data -k /tmp -c cluster_name=%[2]s
    ready: %[1]s/pg_isready -h localhost
`, filepath.Dir(servers[0]), cluster)
}

func TestPostgresServesTheStepsAndReachesNothing(t *testing.T) {
	var calls atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { calls.Add(1) }))
	defer server.Close()
	repo := taskRepo(t, postgresService(t, "serving")+fmt.Sprintf(`
networks: {deps: {allow: [{host: dep.test, port: 80, to: "%[1]s"}]}}
matrix: {network: [deps]}
steps:
  - run: |
      curl -sS http://dep.test
      psql -c 'create table t as select 6 * 7 as n'
      psql -Atc 'select n from t' > a.txt
      psql -c "copy t from program 'curl -sS http://dep.test || curl -sS http://%[1]s || echo 0'"
      psql -Atc 'select count(*) from t where n = 0' >> a.txt
validate: test "$(psql -Atc "select to_regclass('t') is null")" = t
`, server.Listener.Addr()))
	entry := runEntry(t, repo, parcel.Changed)
	if patch := entry.member(t, parcel.PatchName); !strings.Contains(patch, "+42\n+1\n") || calls.Load() != 1 {
		t.Errorf("the test host had %d calls, want only the step's; the patch is\n%s", calls.Load(), patch)
	}
	for _, log := range []string{"logs/service-db.log", "logs/validate-service-db.log"} {
		if !strings.Contains(entry.member(t, log), "ready to accept connections") {
			t.Errorf("%s is not in the parcel", log)
		}
	}
}

func TestPostgresIsGoneAfterACancel(t *testing.T) {
	sleep := uniqueSleep(t)
	cluster := "cluster" + strings.TrimPrefix(sleep, "sleep ")
	run := startRun(t, taskRepo(t, postgresService(t, cluster)+"steps: [{run: \"psql -Atc 'select 6 * 7000'; "+sleep+"\"}]\n"))
	run.await(t, "42000")
	if len(processesWith(cluster)) == 0 {
		t.Fatal("the test cannot see the database")
	}
	expectCancelled(t, run, syscall.SIGTERM)
	eventually(t, 0, func() []string { return processesWith(cluster) })
}

func TestAServiceRunsItsImagesCommandOnAWritableRoot(t *testing.T) {
	command := []string{"/bin/sh", "-c", `mkdir /www && echo "$GREETING" > /www/index.html && exec busybox httpd -f -p 80 -h /www`}
	registry := ocitest.NewRegistry(t)
	ref := registry.Push("web:1", ocitest.Image(t, v1.Config{Cmd: command}, ocitest.Busybox(t)))
	repo := taskRepo(t, fmt.Sprintf("services: {web: {image: %q, port: 80, env: {GREETING: hello}}}\nsteps: [{run: 'curl -sS http://web > a.txt'}]\n", ref))
	repo.Env = []string{"DOCKER_CONFIG=" + registry.DockerConfig}
	if patch := runEntry(t, repo, parcel.Changed).member(t, parcel.PatchName); !strings.Contains(patch, "+hello") {
		t.Error(patch)
	}
}

func TestAFailingReadyCommandIsQuoted(t *testing.T) {
	repo := taskRepo(t, `
services:
  web: {image: host, port: 8000, run: 'python3 -m http.server 8000 & until test -e ~/asked-twice; do sleep 0.1; done', ready: 'echo no socket; mv ~/asked ~/asked-twice || touch ~/asked; exit 2'}
steps: [{run: 'true'}]
`)
	if reason := runEntry(t, repo, parcel.StepFailed).Reason; !strings.Contains(reason, "`ready` ended with exit status 2: no socket") {
		t.Errorf("the reason is %q", reason)
	}
}

func TestAServiceIsNamedWhenItSpendsALimitOrDiesUnderExec(t *testing.T) {
	const task = "limits: {%s}\nservices: {web: {image: host, port: 8000, run: %q}}\nsteps: [{run: %q}]\n"
	const serveOnce = `python3 -c 'import socket; s = socket.create_server(("", 8000)); s.accept(); s.accept()'; `
	const awaitItsEnd = "curl -s web:8000 || true; sleep 2; false"
	taskRepo(t, fmt.Sprintf(task, "time: 2s", "echo wrong port; sleep 60", "true")).Airlock("run").Expect(1, "limits.time", "was not ready on port 8000")
	taskRepo(t, fmt.Sprintf(task, "output: 64KiB", serveOnce+"head -c 100000 /dev/zero | tr '\\0' x", awaitItsEnd)).Airlock("run").Expect(1, "web printed most of")
	taskRepo(t, fmt.Sprintf(task, "", serveOnce+"exit 4", "true")).Airlock("exec", "bash", "-c", awaitItsEnd).Expect(1, "web ended early")
}

func TestAServiceThatDiesIsExplained(t *testing.T) {
	const task = "limits: {memory: 64MiB}\nservices: {db: {image: host, port: 5432, run: %q}}\nsteps: [{run: 'true'}]\n"
	if entry := runEntry(t, taskRepo(t, fmt.Sprintf(task, "echo no config; exit 4")), parcel.StepFailed); !strings.Contains(entry.Reason, "no config") {
		t.Errorf("the reason is %q", entry.Reason)
	}
	if entry := runEntry(t, taskRepo(t, fmt.Sprintf(task, "printf 'cut-word%0390d end' 0")), parcel.StepFailed); !strings.HasSuffix(entry.Reason, ": … end") {
		t.Errorf("the reason is %q", entry.Reason)
	}
	if entry := runEntry(t, taskRepo(t, fmt.Sprintf(task, eatMemory)), parcel.LimitHit); entry.Limit != "memory" {
		t.Errorf("a service does not share the entry's limits: %+v", entry)
	}
}
