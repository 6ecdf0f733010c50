package e2e

import (
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/airlock-action/airlock/internal/testkit"
	"github.com/airlock-action/airlock/internal/testkit/ocitest"
)

func imageRepo(t *testing.T, task string) *testkit.Repo {
	return testkit.NewRepo(t, map[string]string{".github/airlock.yml": "version: 1\n" + task})
}

// imageRecords runs the boundary tests, which must pass, and returns the records that they left.
func imageRecords(t *testing.T, repo *testkit.Repo) string {
	t.Helper()
	out := t.TempDir()
	repo.Airlock("test", "--json", "--out", out).Expect(0, `"passed"`)
	files, err := filepath.Glob(out + "/*")
	testkit.Must(t, err)
	return testkit.Run(t, repo.Command("cat", files...)).Expect(0).Stdout
}

func TestTaskRunsInAPulledImage(t *testing.T) {
	registry, outside := ocitest.NewRegistry(t), t.TempDir()
	source := ocitest.Image(t, v1.Config{Env: []string{"FROM_IMAGE=image", "BOTH=image"}}, ocitest.Busybox(t),
		[]ocitest.Entry{ocitest.File("data/gone", "", 0o644), ocitest.File("data/kept", "", 0o600), ocitest.Link("out", outside)},
		[]ocitest.Entry{ocitest.File("data/.wh.gone", "", 0), ocitest.File("out/escaped", "", 0o644), ocitest.File(strings.Repeat("../", 20)+outside+"/dots", "", 0o644)})
	repo := imageRepo(t, "image: "+registry.Push("tools:1", source)+`
env: {BOTH: task}
steps:
  - run: echo "$FROM_IMAGE $BOTH $(id -un)" /data/* > seen.txt; cat seen.txt
`)
	repo.Env = []string{"DOCKER_CONFIG=" + t.TempDir()}
	if refused := repo.Airlock("run"); refused.Status == 0 || !strings.Contains(refused.Stdout+refused.Stderr, "docker login") {
		t.Fatalf("with no login: %+v", refused)
	}
	repo.Env = []string{"DOCKER_CONFIG=" + registry.DockerConfig}
	repo.Airlock("run", "--json").Expect(0, `"changed"`, "image task airlock /data/kept\n")
	if left, _ := os.ReadDir(outside); len(left) > 0 {
		t.Errorf("a layer wrote %v outside its folder", left)
	}

	registry.Requests.Store(0)
	repo.Airlock("exec", "--", "cat", registry.DockerConfig+"/config.json").Expect(1, "No such file")
	digest, err := source.Digest()
	testkit.Must(t, err)
	if !strings.Contains(imageRecords(t, repo), digest.String()) {
		t.Errorf("the record lacks the digest %s", digest)
	}
	if asked := registry.Requests.Load(); asked > 0 {
		t.Errorf("a pulled image cost %d more requests", asked)
	}
}

func TestImageWhoseHomeIsALinkRuns(t *testing.T) {
	registry := ocitest.NewRegistry(t)
	links := []ocitest.Entry{ocitest.File("var/home/keep", "", 0o644), ocitest.Link("home", "var/home"), ocitest.File("var/tmp/keep", "", 0o644), ocitest.Link("tmp", "/var/tmp")}
	repo := imageRepo(t, "image: "+registry.Push("linked:1", ocitest.Image(t, v1.Config{}, ocitest.Busybox(t), links))+"\nsteps: [{run: 'echo >~/x; echo >/tmp/x'}]\n")
	repo.Env = []string{"DOCKER_CONFIG=" + registry.DockerConfig}
	repo.Airlock("run").Expect(0)
}

func TestImageWithNoShellIsTested(t *testing.T) {
	registry := ocitest.NewRegistry(t)
	only := ocitest.File("bin/echo", ocitest.Busybox(t)[0].Content, 0o755)
	repo := imageRepo(t, "image: "+registry.Push("bare:1", ocitest.Image(t, v1.Config{}, []ocitest.Entry{only}))+"\nsteps: [{run: echo}]\n")
	repo.Env = []string{"DOCKER_CONFIG=" + registry.DockerConfig}
	imageRecords(t, repo)
	repo.Airlock("exec", "--", "echo", "with no", "shell").Expect(0, "with no shell")
	if ran := repo.Airlock("run"); ran.Status == 0 || !strings.Contains(ran.Stdout+ran.Stderr, "sh") {
		t.Errorf("a shell step with no shell: %+v", ran)
	}
}

func TestToolchainInAnUnusualFolderIsTheOneThatRuns(t *testing.T) {
	repo := imageRepo(t, "")
	node := strings.TrimSpace(testkit.Run(t, repo.Command("node", "-p", "process.execPath")).Expect(0).Stdout)
	for _, parent := range []string{"/tmp", "/var/tmp"} {
		home, err := os.MkdirTemp(parent, "closed home") //nolint:usetesting // The sandbox treats the two places differently.
		testkit.Must(t, err)
		defer os.RemoveAll(home)
		prefix := home + "/_tool/node/77.1.2/x64"
		testkit.Run(t, repo.Command("install", "-D", node, prefix+"/bin/node")).Expect(0)
		testkit.Run(t, repo.Command("install", "-Dm644", "/dev/null", prefix+"/etc/npmrc")).Expect(0)
		repo.Env = []string{"HOME=" + home, "PATH=" + prefix + "/bin:" + os.Getenv("PATH")}
		repo.Airlock("exec", "--", "node", "-p", `process.execPath + " " + fs.readdirSync(path.resolve(process.execPath, "../.."))`).
			Expect(0, prefix+"/bin/node bin\n")
		if !strings.Contains(imageRecords(t, repo), "node 77.1.2") {
			t.Error("the record lacks node's version")
		}
	}
}

func TestBuildHasAHomeCachesAnAccountAndAnExecutableTmp(t *testing.T) {
	repo := imageRepo(t, `steps:
  - run: |
      test "$(getent passwd "$(id -u)" | cut -d: -f6)" = "$HOME"
      touch ~/left
      printf 'package main\nfunc main() { println("built and ran") }\n' > /tmp/hello.go
      go build -o /tmp/hello /tmp/hello.go
      /tmp/hello
      node -p '"node runs as " + os.userInfo().username'
      python3 -c 'import getpass, ssl; print("python runs as", getpass.getuser())'
      java -XshowSettings:properties -version 2>&1 | grep -F "user.home = $HOME"
`)
	repo.Airlock("run", "--json").Expect(0, `"unchanged"`, "built and ran", "node runs as airlock", "python runs as airlock")
	repo.Airlock("exec", "--", "sh", "-c", "test ! -e ~/left && test ! -e /tmp/hello").Expect(0)
}

func TestABinaryThatLinksToLibcRunsInAnImageWithNone(t *testing.T) {
	t.Parallel()
	linked := filepath.Join(t.TempDir(), "airlock")
	build := exec.Command("go", "build", "-C", testkit.ModuleRoot(t), "-buildvcs=false", "-o", linked, "./cmd/airlock")
	build.Env = append(os.Environ(), "CGO_ENABLED=1")
	testkit.Run(t, build).Expect(0)
	testkit.Run(t, exec.Command("ldd", linked)).Expect(0, "libc")
	registry := ocitest.NewRegistry(t)
	repo := imageRepo(t, "image: "+registry.Push("static:1", ocitest.Image(t, v1.Config{}, ocitest.Busybox(t)))+"\n")
	repo.Env = []string{"DOCKER_CONFIG=" + registry.DockerConfig}
	testkit.Run(t, repo.Command(linked, "test")).Expect(0, "passed")
}
