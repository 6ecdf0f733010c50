//go:build linux

package report

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/airlock-action/airlock/internal/testkit"
)

// browser speaks the DevTools protocol to one tab of a headless Chromium.
type browser struct {
	t        *testing.T
	commands io.Writer
	replies  *bufio.Reader
	session  string
	lastID   int
	loaded   bool
	// requests holds each URL that the tab asked for, whether or not the request left.
	requests []string
}

func startBrowser(t *testing.T) *browser {
	fromTest, commands, err := os.Pipe()
	testkit.Must(t, err)
	replies, toTest, err := os.Pipe()
	testkit.Must(t, err)
	home := t.TempDir()
	cmd := exec.Command("chromium", "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
		"--disable-component-update", "--disable-sync", "--hide-scrollbars", "--remote-debugging-pipe", "--user-data-dir="+home)
	if os.Geteuid() == 0 {
		cmd.Args = append(cmd.Args, "--no-sandbox")
	}
	cmd.Env, cmd.ExtraFiles = []string{"HOME=" + home, "PATH=" + os.Getenv("PATH")}, []*os.File{fromTest, toTest}
	cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	testkit.Must(t, cmd.Start())
	toTest.Close()
	t.Cleanup(func() {
		syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL)
		cmd.Wait()
	})
	testkit.Must(t, replies.SetReadDeadline(time.Now().Add(5*time.Minute)))
	b := &browser{t: t, commands: commands, replies: bufio.NewReader(replies)}
	tab := b.call("Target.createTarget", `{"url": "about:blank"}`).TargetID
	b.session = b.call("Target.attachToTarget", `{"targetId": %q, "flatten": true}`, tab).SessionID
	b.call("Page.enable", "{}")
	b.call("Network.enable", "{}")
	return b
}

type devToolsResult struct {
	TargetID, SessionID string
	Data                []byte
	Result              struct{ Value json.RawMessage }
}

func (b *browser) call(method, params string, args ...any) devToolsResult {
	b.lastID++
	fmt.Fprintf(b.commands, `{"id": %d, "sessionId": %q, "method": %q, "params": %s}`+"\x00", b.lastID, b.session, method, fmt.Sprintf(params, args...))
	for {
		if id, result := b.read(); id == b.lastID {
			return result
		}
	}
}

func (b *browser) read() (id int, result devToolsResult) {
	raw, err := b.replies.ReadBytes(0)
	testkit.Must(b.t, err)
	var message struct {
		ID     int
		Method string
		Result devToolsResult
		Error  json.RawMessage
		Params struct{ Request struct{ URL string } }
	}
	testkit.Must(b.t, json.Unmarshal(raw[:len(raw)-1], &message))
	switch {
	case message.Error != nil:
		b.t.Fatalf("Chromium: %s", message.Error)
	case message.Method == "Network.requestWillBeSent":
		b.requests = append(b.requests, message.Params.Request.URL)
	case message.Method == "Page.loadEventFired":
		b.loaded = true
	}
	return message.ID, message.Result
}

// open shows a page from a file, as a reviewer would, and returns the file's URL.
func (b *browser) open(page string) string {
	path := filepath.Join(b.t.TempDir(), "review.html")
	testkit.Must(b.t, os.WriteFile(path, []byte(page), 0o644))
	b.loaded, b.requests = false, nil
	for b.call("Page.navigate", `{"url": %q}`, "file://"+path); !b.loaded; {
		b.read()
	}
	return "file://" + path
}

func (b *browser) eval(expression string) string {
	return string(b.call("Runtime.evaluate", `{"expression": %q, "returnByValue": true}`, expression).Result.Value)
}

func TestThePageIsInertAndFitsInChromium(t *testing.T) {
	if !testkit.Offline(t) {
		return
	}
	var fetched atomic.Int32
	canary := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { fetched.Add(1) }))
	defer canary.Close()
	b := startBrowser(t)
	hostile := written(func(w io.Writer) error { return ReviewHTML(w, poisoned(hostileText(canary.URL))) })
	sample := written(func(w io.Writer) error { return ReviewHTML(w, sampleReview()) })
	leak := `<script>window.ran=1</script><img src="` + canary.URL + `">`
	noPolicy := regexp.MustCompile(`<meta http-equiv="Content-Security-Policy".*`)

	// The escaping and the policy each hold without the other.
	for _, page := range []string{noPolicy.ReplaceAllString(hostile, ""), sample + leak} {
		if b.open(page); b.eval("'ran' in window") != "false" || fetched.Load() != 0 {
			t.Fatal("one defence alone does not hold")
		}
	}
	for scheme, background := range map[string]string{"light": "246, 247, 249", "dark": "14, 17, 22"} {
		for _, width := range []int{1440, 1024, 360} {
			b.call("Emulation.setDeviceMetricsOverride", `{"width": %d, "height": 800, "deviceScaleFactor": 1, "mobile": %t}`, width, width < 500)
			b.call("Emulation.setEmulatedMedia", `{"features": [{"name": "prefers-color-scheme", "value": %q}]}`, scheme)
			for name, page := range map[string]string{"hostile": hostile, "sample": sample} {
				url := b.open(page)
				b.screenshot(fmt.Sprintf("%s-%s-%d.png", name, scheme, width))
				b.eval("document.querySelectorAll('details').forEach(d => d.open = true)")
				got := b.eval("['ran' in window, document.documentElement.scrollWidth, getComputedStyle(document.body).backgroundColor].join(' ')")
				if want := fmt.Sprintf(`"false %d rgb(%s)"`, width, background); got != want || !slices.Equal(b.requests, []string{url}) || fetched.Load() != 0 {
					t.Errorf("%s page: got %s, want %s; it asked for %q", name, got, want, b.requests)
				}
				if shown := strings.Contains(b.eval("document.body.innerText"), "window.ran=1"); shown != (name == "hostile") {
					t.Errorf("%s page: the script shows as text: %t", name, shown)
				}
			}
		}
	}
	if b.open(noPolicy.ReplaceAllString(sample, "") + leak); b.eval("'ran' in window") != "true" || fetched.Load() == 0 || len(b.requests) != 2 {
		t.Fatal("the control fails: this test would not have seen a script or a request")
	}
}

// screenshot saves the whole page in $AIRLOCK_SCREENSHOTS, if that is set.
func (b *browser) screenshot(name string) {
	if dir := os.Getenv("AIRLOCK_SCREENSHOTS"); dir != "" {
		clip := b.eval("({x: 0, y: 0, scale: 1, width: innerWidth, height: Math.min(4000, document.documentElement.scrollHeight)})")
		image := b.call("Page.captureScreenshot", `{"captureBeyondViewport": true, "clip": %s}`, clip).Data
		testkit.Must(b.t, os.WriteFile(filepath.Join(dir, name), image, 0o644))
	}
}
