package e2e

import (
	"bufio"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

const javaFetch = `public class Fetch {
	public static void main(String[] args) throws Exception { new java.net.URL(args[0]).openStream().transferTo(System.out); }
}`

func allowAt(host string, port int, address net.Addr) string {
	return fmt.Sprintf("networks: {deps: {allow: [{host: %s, port: %d, to: %q}]}}\nmatrix: {network: [deps]}\n", host, port, address)
}

func runStep(script string) string { return "steps: [{run: " + quoted(script) + "}]\n" }

func TestRealClientsReachAnAllowedHostUnderAPrivateCA(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	library := testkit.NewRepo(t, map[string]string{"file": "git was here\n"})
	library.Git("update-server-info")
	routes := http.NewServeMux()
	routes.Handle("/.git/", http.FileServer(http.Dir(library.Dir)))
	routes.HandleFunc("/{client}", func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprintln(w, request.PathValue("client"), "was here")
	})
	server, ca := privateServer(t, routes)
	repo := netRepo(t, allowAt("example.com", 443, server.Listener.Addr())+runStep(`
		test -z "$(env | grep -i _proxy)"
		curl -fsS https://example.com/curl
		git clone -q https://example.com/.git /tmp/clone && cat /tmp/clone/file
		node -e 'fetch("https://example.com/node").then(r => r.text()).then(console.log)'
		/usr/bin/python3 -c 'import urllib.request as r; print(r.urlopen("https://example.com/python").read().decode())'
		java Fetch.java https://example.com/java`), map[string]string{"Fetch.java": javaFetch})
	repo.Env = append(repo.Env, ca)
	run := runToParcel(t, repo, 0)
	run.Expect(0, "curl was here", "git was here", "node was here", "python was here", "java was here")
	run.mustHaveNoDenial(t)
	if !slices.ContainsFunc(run.record.Limitations, func(line string) bool { return strings.Contains(line, "tunnels to example.com:443") }) {
		t.Error("the record does not say that the tunnel is opaque")
	}
}

func TestDenialsTeach(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	repo := netRepo(t, "networks: {deps: {allow: [docs.example.com]}}\nmatrix: {network: [deps]}\n"+runStep(`curl -s 'https://other.test/[1-200]' || true`), nil)
	run := runToParcel(t, repo, 0)
	want := parcel.Connection{Host: "other.test", Count: 200, Reason: "not in the allowlist", Fix: "add `- other.test` to networks.deps.allow"}
	if got := run.record.Activity.Connections; !slices.Equal(got, []parcel.Connection{want}) {
		t.Errorf("got %+v", got)
	}
	run.Expect(0, "200", "networks.deps.allow")
}

// newProxy carries every tunnel to one origin, and lists what it was asked for with the right password.
func newProxy(t *testing.T, password string, origin net.Addr) (setting string, asked chan string) {
	asked = make(chan string, 10)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if request.Header.Get("Proxy-Authorization") != "Basic "+base64.StdEncoding.EncodeToString([]byte("runner:"+password)) {
			w.WriteHeader(http.StatusProxyAuthRequired)
			return
		}
		asked <- request.Host
		upstream, _ := net.Dial("tcp", origin.String())
		client, _, _ := w.(http.Hijacker).Hijack()
		defer client.Close()
		defer upstream.Close()
		fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
		go io.Copy(client, upstream)
		io.Copy(upstream, client)
	}))
	t.Cleanup(proxy.Close)
	return "HTTPS_PROXY=http://runner:" + password + "@" + proxy.Listener.Addr().String(), asked
}

func TestCompanyProxyKeepsItsPasswordOutside(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	const password = "made-up-proxy-password-77"
	server, ca := privateServer(t, http.NotFoundHandler())
	proxy, asked := newProxy(t, password, server.Listener.Addr())
	repo := netRepo(t, searchControl(password)+"networks: {deps: {allow: [example.com]}}\nmatrix: {network: [deps]}\n"+
		runStep("curl -sS https://example.com; curl -s https://other.test || true; "+searchCommand), map[string]string{"search.sh": searchFor(password)})
	repo.Env = append(repo.Env, ca, proxy)
	run := runToParcel(t, repo, 0)
	run.Expect(0, "404 page not found")
	if first := <-asked; first != "example.com:443" || len(asked) > 0 {
		t.Errorf("the proxy was asked for %s and %d more", first, len(asked))
	}
	mustFindNothing(t, run)
	run.mustNotHold(t, password)
}

func TestLearningPrintsTheAllowlistAndCannotBeReleased(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	server, ca := privateServer(t, http.NotFoundHandler())
	proxy, _ := newProxy(t, "made-up-proxy-password", server.Listener.Addr())
	repo := netRepo(t, runStep("curl -sS https://example.com >fetched.txt"), nil)
	repo.Env = append(repo.Env, ca, proxy)
	run := runToParcel(t, repo, 0, "--learn")
	run.Expect(0, "allow:", "- example.com")
	runClean(t, repo, "approve", run.path)
	runClean(t, repo, "release", run.path).Expect(1, "learn")
}

func statusRemote(upstream string) string {
	return fmt.Sprintf(`remotes:
  status: {upstream: %q, credential: {env: STATUS_TOKEN, header: Authorization, prefix: "Bearer "}, allow: ["GET /v1/*", "POST /v1/notes"]}
`, upstream)
}

func TestRemoteActsWithACredentialThatStaysOutside(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	const token = "made-up-status-token-0042"
	server, ca := privateServer(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		fmt.Fprintln(w, request.Header.Get("Authorization") == "Bearer "+token, request.Header.Get("Authorization"))
	}))
	repo := netRepo(t, searchControl(token)+statusRemote(server.URL)+runStep(
		"curl -sS status.airlock.internal/v1/db | tee /tmp/answer; curl -sS -X DELETE status.airlock.internal/v1/db; "+searchCommand), map[string]string{"search.sh": searchFor(token)})
	runClean(t, repo, "run").Expect(2, "STATUS_TOKEN")
	runClean(t, repo, "test").Expect(0)
	repo.Env = append(repo.Env, ca, "STATUS_TOKEN="+token)
	run := runToParcel(t, repo, 0)
	run.Expect(0, "true Bearer ****", "no route for DELETE /v1/db")
	if calls := run.record.Activity.Calls; len(calls) != 2 || calls[0].Outcome != "answered" || calls[1].Outcome != "refused" {
		t.Errorf("the calls are %+v", calls)
	}
	mustFindNothing(t, run)
	run.mustNotHold(t, token)
}

func TestWriteInFlightIsUnknown(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	arrived := make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, request *http.Request) {
		arrived <- struct{}{}
		<-request.Context().Done()
	}))
	defer server.Close()
	repo := netRepo(t, statusRemote(server.URL)+runStep("curl -X POST -H 'Idempotency-Key: note-17' status.airlock.internal/v1/notes"), nil)
	repo.Env = append(repo.Env, "STATUS_TOKEN=made-up-status-token")
	for result, interrupt := range map[string]func(*backgroundRun) error{
		"cancelled": func(run *backgroundRun) error { return run.cmd.Process.Signal(syscall.SIGINT) },
		"error":     killItsSupervisor,
	} {
		var printed strings.Builder
		cmd := repo.Command(testkit.Binary(t), "run")
		cmd.Stdout, cmd.Stderr = &printed, &printed
		testkit.Must(t, cmd.Start())
		select {
		case <-arrived:
			testkit.Must(t, interrupt(&backgroundRun{cmd: cmd}))
		case <-time.After(2 * time.Minute):
			cmd.Process.Kill()
		}
		cmd.Wait()
		for _, phrase := range []string{result, "/v1/notes", "Idempotency-Key: note-17"} {
			if !strings.Contains(printed.String(), phrase) {
				t.Fatalf("the output lacks %q:\n%s", phrase, &printed)
			}
		}
	}
}

func killItsSupervisor(run *backgroundRun) error {
	pid := run.supervisor()
	if pid == 0 {
		return errors.New("the run has no supervisor")
	}
	return syscall.Kill(pid, syscall.SIGKILL)
}

func TestSupervisorStaysSmallWithAThousandConnections(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	testkit.Must(t, err)
	defer listener.Close()
	repo := netRepo(t, allowAt("many.test", 80, listener.Addr())+runStep(`node -e '
		for (let i = 0; i < 1000; i++) require("net").connect(80, "many.test").resume().write("GET / HTTP/1.1\r\nHost: many.test\r\n\r\n")'`), nil)
	cmd := repo.Command(testkit.Binary(t), "run")
	testkit.Must(t, cmd.Start())
	ended := make(chan error, 1)
	defer func() { <-ended }()
	go func() {
		defer listener.Close()
		ended <- cmd.Wait()
	}()
	for range 1000 {
		conn, err := listener.Accept()
		testkit.Must(t, err)
		defer conn.Close()
		_, err = http.ReadRequest(bufio.NewReader(conn))
		testkit.Must(t, err)
	}
	status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", (&backgroundRun{cmd: cmd}).supervisor()))
	testkit.Must(t, err)
	peak, _ := strconv.Atoi(string(regexp.MustCompile(`VmHWM:\s*(\d+)`).FindSubmatch(status)[1]))
	if t.Logf("the supervisor's peak is %d kB", peak); peak > 150_000 {
		t.Fail()
	}
}
