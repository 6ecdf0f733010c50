//go:build linux

package image_test

import (
	"errors"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/image"
	"github.com/airlock-action/airlock/internal/run/overlay"
	"github.com/airlock-action/airlock/internal/testkit"
)

const secret = "made-up-credential"

// newHome gives the caller a closed home, and a PATH of these folders under it before the system's.
func newHome(t *testing.T, files map[string]string, path ...string) string {
	t.Helper()
	home := filepath.Join(place(t, "/mnt"), "me")
	testkit.Must(t, os.Mkdir(home, 0o700))
	write(t, home, files)
	for i := range path {
		path[i] = filepath.Join(home, path[i])
	}
	t.Setenv("HOME", home)
	t.Setenv("PATH", strings.Join(append(path, "/usr/bin", "/bin"), ":"))
	for _, name := range []string{"GOROOT", "GOPATH", "JAVA_HOME", "RUSTUP_HOME", "RUSTUP_TOOLCHAIN", "PYENV_VERSION", "AIRLOCK_HOME", "XDG_CONFIG_HOME"} {
		t.Setenv(name, "")
	}
	return home
}

// scribbleOn lets a test write in a system folder, through an overlay that only this process sees.
func scribbleOn(t *testing.T, dir string) {
	t.Helper()
	scratch := place(t, "/srv")
	write(t, scratch, map[string]string{"upper/.keep": "", "work/.keep": ""})
	testkit.Must(t, overlay.Mount([]string{dir}, scratch+"/upper", scratch+"/work", dir))
	t.Cleanup(func() { testkit.Must(t, overlay.Unmount(dir)) })
}

func (r root) holdsNoSecret(dir string) {
	r.t.Helper()
	testkit.Must(r.t, filepath.WalkDir(filepath.Join(r.dir, dir), func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			if content, _ := os.ReadFile(path); string(content) == secret {
				r.t.Errorf("the credential %s shows", strings.TrimPrefix(path, r.dir))
			}
		}
		return err
	}))
}

func TestHostShowsTheSystemAndNoMore(t *testing.T) {
	home := newHome(t, map[string]string{"notes": secret})
	r := mountHost(t, t.TempDir())
	r.sh("awk \"BEGIN { print 6*7 }\"; id -un; id -gn; ls /etc/ssl/certs/ca-certificates.crt").Expect(0, "42\nairlock\nairlock\n")
	r.lacks("/run", "/var", "/root", home, "/etc/shadow", "/etc/ssl/private", "/etc/gitconfig", "/etc/sudoers", "/etc/machine-id")
	if err := os.WriteFile(r.dir+"/usr/new", nil, 0o644); !errors.Is(err, syscall.EROFS) {
		t.Errorf("a write to /usr gave %v", err)
	}
}

func TestToolchainsRunWithoutTheCredentialsBesideThem(t *testing.T) {
	const nvm, cached = ".nvm/versions/node/v22.3.0", "work/_tool/Python/3.12.4/x64"
	home := newHome(t, map[string]string{
		nvm + "/bin/node":                   script("echo nvm-node"),
		nvm + "/bin/npm":                    "->../lib/node_modules/npm/cli",
		nvm + "/lib/node_modules/npm/cli":   script("echo nvm-npm"),
		nvm + "/lib/node_modules/npm/npmrc": secret,
		nvm + "/etc/npmrc":                  secret,
		cached + "/bin/python3.12":          script("echo cached-python"),
		cached + "/bin/python3":             "->python3.12",
		cached + "/pip.conf":                secret,
		"odd place/sdk/bin/go":              script("echo odd-go"),
		"odd place/sdk/VERSION":             "go1.99.1\ntime now",
		"odd place/sdk/notes":               secret,
		"jdks/21/bin/java":                  script(`echo "java at $JAVA_HOME"`),
		"jdks/21/release":                   `JAVA_VERSION="21.0.4"`,
		"jdks/current":                      "->21",
		".cargo/bin/rustup":                 script(`test -d "$RUSTUP_HOME/update-hashes" && cat "$RUSTUP_HOME/toolchains/stable-x/name"`),
		".cargo/bin/cargo":                  "->rustup",
		".cargo/credentials.toml":           secret,
		".rustup/update-hashes/stable-x":    "",
		".rustup/settings.toml":             `default_toolchain = "stable-x"`,
		".rustup/toolchains/stable-x/name":  "rustup-cargo",
		"go/bin/linter":                     script("echo installed-linter"),
		"go/src/private/main.go":            secret,
		"bin/deploy":                        secret,
		"maven/bin/mvn":                     script(`cat "${0%/*}/../conf/logging/level"`),
		"maven/conf/logging/level":          "maven-logging",
		"maven/conf/settings.xml.bak":       secret,
		"maven/conf/settings-security.xml":  secret,
		"venv/pyvenv.cfg":                   "",
		"venv/bin/pytest":                   script("echo venv-pytest"),
		"venv/bin/activate":                 secret,
		"venv/bin/postactivate":             secret,
		".npmrc":                            secret,
	}, nvm+"/bin", cached, cached+"/bin", "odd place/sdk/bin", "jdks/current/bin", ".cargo/bin", "go/bin", "bin", "maven/bin", "venv/bin", ".")
	t.Setenv("RUNNER_TOOL_CACHE", home+"/work/_tool")
	t.Setenv("JAVA_HOME", home+"/jdks/current")
	r := mountHost(t, t.TempDir())
	r.sh("node; npm; python3; go; java; cargo; linter; mvn; . "+home+"/venv/bin/activate && pytest").
		Expect(0, "nvm-node", "nvm-npm", "cached-python", "odd-go", "java at "+home+"/jdks/21", "rustup-cargo", "installed-linter", "maven-logging", "venv-pytest")
	r.holdsNoSecret(home)
	want := []string{"node 22.3.0", "python 3.12", "go 1.99.1", "java 21.0.4", "rust stable-x"}
	if !slices.Equal(r.img.Toolchains, want) {
		t.Errorf("toolchains %q, want %q", r.img.Toolchains, want)
	}
	write(t, home, map[string]string{nvm + "/later": secret, ".rustup/later": secret})
	r.holdsNoSecret(home)
}

func TestShimsReachTheirManager(t *testing.T) {
	home := newHome(t, map[string]string{
		"data/pyenv/libexec/pyenv":              script(`exec "${0%/*}/../versions/$PYENV_VERSION/bin/$2"`),
		"data/pyenv/versions/3.9.1/bin/python3": script("echo chosen-python"),
		"data/pyenv/versions/3.9.1/pip.conf":    secret,
		"data/pyenv/.git/config":                secret,
		".pyenv":                                "->data/pyenv",
	}, ".pyenv/shims")
	write(t, home, map[string]string{".pyenv/shims/python3": script("exec " + home + "/.pyenv/libexec/pyenv exec python3")})
	t.Setenv("PYENV_VERSION", "3.9.1")
	r := mountHost(t, t.TempDir())
	r.sh("python3").Expect(0, "chosen-python")
	r.holdsNoSecret(home)
	if r.img.Toolchains[0] != "python 3.9.1" {
		t.Errorf("toolchains %q", r.img.Toolchains)
	}
}

func TestProgramInASharedFolderEntersAlone(t *testing.T) {
	home := newHome(t, map[string]string{
		".local/bin/node":         script("echo local-node\nexit\n" + strings.Repeat("#", 1<<20)),
		".local/bin/deploy":       secret,
		".local/share/keyrings/k": secret,
		"bin/go":                  "->../sdk/go/bin/go",
		"bin/backup":              secret,
		"sdk/go/bin/go":           script("echo linked-go"),
		"sdk/go/bin/gofmt":        script("echo its-gofmt"),
	}, ".local/bin", "bin")
	r := mountHost(t, t.TempDir())
	r.sh("node; go; gofmt").Expect(0, "local-node", "linked-go", "its-gofmt")
	r.holdsNoSecret(home)
}

func TestToolchainOfAClosedUmaskRuns(t *testing.T) {
	home := newHome(t, nil, "node/bin")
	// Before Linux 6.3 a tmpfs cannot be id-mapped.
	disk, err := os.MkdirTemp("/var/tmp", "home") //nolint:usetesting // TMPDIR may be a tmpfs.
	testkit.Must(t, err)
	defer os.RemoveAll(disk)
	testkit.Must(t, syscall.Mount(disk, home, "", syscall.MS_BIND, ""))
	install := func() {
		write(t, home, map[string]string{"node/bin/node": script("echo closed-node")})
		for _, name := range []string{"node", "node/bin", "node/bin/node"} {
			testkit.Must(t, errors.Join(os.Chmod(filepath.Join(home, name), 0o700), os.Chown(filepath.Join(home, name), 4321, 4321)))
		}
	}
	install()
	mountHost(t, t.TempDir()).sh("node").Expect(0, "closed-node")

	// A ramfs never can, and the system's node must not stand in unnoticed.
	testkit.Must(t, syscall.Mount("ramfs", home, "ramfs", 0, ""))
	install()
	img, err := image.Resolve(t.Context(), "host", image.Options{})
	testkit.Must(t, err)
	if _, fix := fault.Classify(image.Mount(img, t.TempDir(), image.MountOptions{UID: stepID})); !strings.Contains(fix, "chmod") {
		t.Errorf("the fix is %q", fix)
	}
}

func TestToolchainUnderTmpMovesOutOfTheWay(t *testing.T) {
	dir, err := os.MkdirTemp("/tmp", "toolchain") //nolint:usetesting // It must be /tmp, whatever TMPDIR says.
	testkit.Must(t, err)
	defer os.RemoveAll(dir)
	write(t, dir, map[string]string{"bin/node": script("echo moved-node")})
	t.Setenv("PATH", dir+"/bin:/usr/bin")
	r := mountHost(t, t.TempDir())
	r.sh("node").Expect(0, "moved-node")
	r.lacks(dir)
}

func TestPrivateFoldersAmongTheSystemsStayOut(t *testing.T) {
	scribbleOn(t, "/usr/local")
	write(t, "/usr/local", map[string]string{
		"t/checkout/.env": secret, "t/checkout/.venv/bin/python3": script("echo from-the-checkout"),
		"t/state/keys/seal": secret, "t/home/.netrc": secret, "t/home/.nvm/v1/bin/node": script("echo home-node"),
		"t/cargo/bin/rustup": script(""), "t/cargo/credentials.toml": secret,
		"t/runner/.runner": "", "t/runner/.credentials": secret, "t/runner/_work/_temp/token": secret, "t/runner/_work/other/.env": secret,
		"t/closed/plain": secret, "t/closed/go/bin/go": script("echo closed-go"), "t/control": "visible", "etc/npmrc": secret,
	})
	testkit.Must(t, os.Chmod("/usr/local/t/closed", 0o700))
	t.Setenv("HOME", "/usr/local/t/home")
	t.Setenv("AIRLOCK_HOME", "/usr/local/t/state")
	t.Setenv("RUNNER_TEMP", "/usr/local/t/runner/_work/_temp")
	t.Setenv("PATH", "/usr/local/t/checkout/.venv/bin:/usr/local/t/home/.nvm/v1/bin:/usr/local/t/cargo/bin:/usr/local/t/closed/go/bin:/usr/bin")
	r := mountHost(t, "/usr/local/t/checkout")
	r.sh("cat /usr/local/t/control; node; go").Expect(0, "visible", "home-node", "closed-go")
	r.holdsNoSecret("/usr/local/t")
	r.lacks("/usr/local/t/checkout", "/usr/local/t/state", "/usr/local/etc")
}

func TestToolchainThatIsMountedUnderUsrShows(t *testing.T) {
	local := place(t, "/usr/local")
	write(t, local, map[string]string{"real/bin/go": script("echo mounted-go"), "go/.keep": ""})
	testkit.Must(t, syscall.Mount(local+"/real", local+"/go", "", syscall.MS_BIND, ""))
	t.Setenv("PATH", local+"/go/bin:/usr/bin")
	mountHost(t, t.TempDir()).sh("go").Expect(0, "mounted-go")
}

func TestSocketInAToolchainLeadsNowhere(t *testing.T) {
	home := newHome(t, map[string]string{"node/bin/node": script("")}, "node/bin")
	socket := home + "/node/bin/socket"
	listener, err := net.Listen("unix", socket)
	testkit.Must(t, err)
	defer listener.Close()
	control, err := net.Dial("unix", socket)
	testkit.Must(t, err)
	control.Close()
	t.Chdir(filepath.Dir(mountHost(t, t.TempDir()).dir + socket))
	if _, err := net.Dial("unix", "socket"); !errors.Is(err, syscall.ECONNREFUSED) {
		t.Errorf("connecting gave %v", err)
	}
}

func TestMountAddsFilesAndMountPointsAnywhere(t *testing.T) {
	img, err := image.Resolve(t.Context(), "host", image.Options{})
	testkit.Must(t, err)
	scratch := t.TempDir()
	const bundle = "/etc/ssl/certs/ca-certificates.crt"
	r := mount(t, img, image.MountOptions{
		Scratch: scratch,
		Dirs:    []string{"/workspace", "/usr/share/fixtures/deep", "/lib/fixtures"},
		Files:   map[string][]byte{"/etc/hosts": []byte("hosts"), bundle: []byte("bundle"), "/etc/os-release": []byte("release")},
	})
	r.sh("ls /workspace /usr/share/fixtures/deep /lib/fixtures /home/airlock").Expect(0)
	r.holds("/etc/hosts", "hosts")
	r.holds("/etc/os-release", "release")
	r.holds(bundle, "bundle")
	if left, _ := os.ReadDir(scratch); len(left) > 0 {
		t.Errorf("Mount left %v", left)
	}
}
