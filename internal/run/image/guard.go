//go:build linux

package image

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/moby/sys/user"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/run/fspath"
)

// guard is a host path that must stay out of every sandbox, and its parents with it.
type guard struct {
	path, what string
	// open is set where a folder below the path may still enter.
	open bool
}

// CheckReadMount refuses a `read` mount that would reveal credentials or the machine's state.
// Any checkouts named have their git folders guarded.
func CheckReadMount(from string, checkouts ...string) error {
	resolved := canonical(from)
	guards, err := readGuards(checkouts)
	if err != nil {
		return err
	}
	for _, g := range guards {
		var relation string
		switch {
		case resolved == g.path:
			relation = "is"
		case fspath.Within(g.path, resolved):
			relation = "holds " + g.path + ","
		case fspath.Within(resolved, g.path) && !g.open:
			relation = "lies in " + g.path + ","
		default:
			continue
		}
		return fault.Misusef("cannot mount %s: it %s %s, and a read-only mount still reveals", describe(from, resolved), relation, g.what).
			WithFix("mount a folder that holds only what the steps need")
	}
	if info, err := os.Stat(resolved); err != nil {
		return fault.Misusef("cannot mount %s: %w", from, err).WithFix("create the folder, or correct `from`")
	} else if !info.IsDir() {
		return fault.Misusef("cannot mount %s: it is not a folder", from).WithFix("put the file in a folder of its own, and mount that")
	}
	return nil
}

func describe(from, resolved string) string {
	if filepath.Clean(from) == resolved {
		return from
	}
	return from + " (a link to " + resolved + ")"
}

func readGuards(checkouts []string) ([]guard, error) {
	state, err := home.Dir()
	if err != nil {
		return nil, err
	}
	var guards []guard
	add := func(what string, open bool, paths ...string) {
		for _, path := range paths {
			guards = append(guards, guard{canonical(path), what, open})
		}
	}
	add("a home folder", true, homes()...)
	add("where Airlock keeps its keys", false, state)
	add("a part of the running system", false, "/proc", "/sys", "/dev", "/run", "/var/run")
	add("a folder of the Actions runner", true, runnerFolders()...)
	add("a place for credentials", false, credentialPlaces()...)
	for _, checkout := range checkouts {
		add("the checkout's git folder, whose config may hold a token", false, gitFolders(checkout)...)
	}
	return guards, nil
}

// homes returns the home folder of the caller and of every person with an account.
func homes() []string {
	found, _ := filepath.Glob("/home/*")
	found = append(append(found, "/root"), fromEnv("HOME")...)
	const firstPerson = 1000
	people, _ := user.ParsePasswdFileFilter("/etc/passwd", func(u user.User) bool { return u.Uid >= firstPerson || u.Uid == os.Getuid() })
	for _, person := range people {
		found = append(found, person.Home)
	}
	found = slices.DeleteFunc(found, func(dir string) bool { return !filepath.IsAbs(dir) || !fspath.Exists(dir) })
	for i, dir := range found {
		found[i] = canonical(dir)
	}
	slices.Sort(found)
	return slices.Compact(found)
}

func runnerFolders() []string {
	var folders []string
	for _, temp := range fromEnv("RUNNER_TEMP") {
		// It is RUNNER/_work/_temp. The runner keeps its own key at the top, and other jobs' checkouts in _work.
		if work := filepath.Dir(temp); fspath.Exists(filepath.Join(work, "..", ".runner")) {
			folders = append(folders, filepath.Dir(work), work)
		}
		folders = append(folders, temp)
	}
	for _, file := range fromEnv("GITHUB_ENV", "GITHUB_EVENT_PATH") {
		folders = append(folders, filepath.Dir(file))
	}
	return folders
}

func credentialPlaces() []string {
	const underHome = `.ssh .gnupg .aws .azure .docker .kube .oci .terraform.d .password-store .pki .sigstore .mozilla
		.claude .codex .gemini .config/gh .config/gcloud .config/git .config/containers .config/op .config/pip .config/rclone
		.config/airlock .config/google-chrome .config/chromium .local/share/keyrings .pip .gem/credentials .cargo/credentials
		.cargo/credentials.toml .m2/settings.xml .gradle/gradle.properties .cache/huggingface/token`
	places := fromEnv("DOCKER_CONFIG", "GNUPGHOME", "GH_CONFIG_DIR", "CLOUDSDK_CONFIG", "AZURE_CONFIG_DIR", "KUBECONFIG",
		"AWS_SHARED_CREDENTIALS_FILE", "GOOGLE_APPLICATION_CREDENTIALS", "NPM_CONFIG_USERCONFIG", "XDG_RUNTIME_DIR")
	for _, dir := range homes() {
		for name := range strings.FieldsSeq(underHome) {
			if place := filepath.Join(dir, name); fspath.Exists(place) {
				places = append(places, place)
			}
		}
	}
	return append(places, "/etc/shadow", "/etc/ssh", "/etc/ssl/private", "/etc/pki/tls/private", "/etc/kubernetes", "/var/lib/docker", "/var/lib/kubelet")
}

// gitFolders follows a linked worktree's pointers to the repository that holds its config.
func gitFolders(checkout string) []string {
	folders := []string{filepath.Join(checkout, ".git")}
	follow := func(file, base string) {
		if content, err := os.ReadFile(file); err == nil {
			target := strings.TrimSpace(strings.TrimPrefix(string(content), "gitdir:"))
			if !filepath.IsAbs(target) {
				target = filepath.Join(base, target)
			}
			folders = append(folders, target)
		}
	}
	follow(folders[0], checkout)
	gitDir := folders[len(folders)-1]
	follow(filepath.Join(gitDir, "commondir"), gitDir)
	return folders
}

// fromEnv returns the absolute paths that the variables list.
func fromEnv(names ...string) []string {
	var paths []string
	for _, name := range names {
		for _, path := range filepath.SplitList(os.Getenv(name)) {
			if filepath.IsAbs(path) {
				paths = append(paths, filepath.Clean(path))
			}
		}
	}
	return paths
}
