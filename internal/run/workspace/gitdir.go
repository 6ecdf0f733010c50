//go:build linux

package workspace

import (
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/run/overlay"
)

// writeGitDir makes a repository with no objects whose one branch is at the
// base. All of its config is Airlock's.
func (w *Workspace) writeGitDir(dir string, owner overlay.Owner) error {
	s := w.Source
	files := map[string]string{
		"HEAD":                   "ref: refs/heads/" + s.Branch + "\n",
		"refs/heads/" + s.Branch: s.Base + "\n",
		"config":                 s.gitConfig(),
		"info/exclude":           string(s.Excludes) + w.includes.patterns(),
		"info/attributes":        string(s.InfoAttributes),
		userAttributes:           string(s.UserAttributes),
		"shallow":                string(s.Shallow),
	}
	tree, err := openFolder(dir, owner)
	if err != nil {
		return err
	}
	defer tree.Close()
	for _, folder := range []string{"objects/pack", "objects/info", "refs/tags", "info", "hooks"} {
		if err := tree.mkdirAll(folder); err != nil {
			return err
		}
	}
	for name, content := range files {
		if content == "" {
			continue
		}
		if err := tree.write(name, 0o644, strings.NewReader(content)); err != nil {
			return err
		}
	}
	return nil
}

const userAttributes = "info/user-attributes"

func (s Source) gitConfig() string {
	config := "[core]\n\trepositoryformatversion = 0\n"
	if s.Repo.ObjectFormat == "sha256" {
		config = "[extensions]\n\tobjectformat = sha256\n[core]\n\trepositoryformatversion = 1\n"
	}
	config += "\tfilemode = true\n\tbare = false\n\tlogallrefupdates = true\n\tsafecrlf = false\n"
	if s.AutoCRLF == "true" || s.AutoCRLF == "input" {
		config += "\tautocrlf = " + s.AutoCRLF + "\n"
	}
	if s.CRLF {
		config += "\teol = crlf\n"
	}
	if len(s.UserAttributes) > 0 {
		config += "\tattributesfile = .git/" + userAttributes + "\n"
	}
	return config + "[user]\n\tname = Airlock\n\temail = agent@airlock.invalid\n[gc]\n\tauto = 0\n[maintenance]\n\tauto = false\n"
}

// plumbing is git under a repository of Airlock's own, which no sandbox ever sees.
type plumbing struct {
	git.Runner
	gitDir string
}

// newPlumbing writes objects to the folder objects, and only reads alternate.
func (w *Workspace) newPlumbing(owner overlay.Owner, workTree, objects, alternate string) (plumbing, error) {
	dir := w.freshPath(w.scratch, "git")
	settings := [][2]string{
		{"core.attributesFile", filepath.Join(dir, userAttributes)},
		// These keep memory flat however large a file or a history is.
		{"core.bigFileThreshold", fmt.Sprint(streamedBytes)},
		{"core.packedGitWindowSize", "16m"},
		{"core.packedGitLimit", "64m"},
		{"core.compression", "1"},
		{"core.fsync", "none"},
		{"checkout.workers", "0"},
		{"checkout.thresholdForParallelism", "1000"},
	}
	env := []string{
		"GIT_DIR=" + dir, "GIT_WORK_TREE=" + workTree, "GIT_OBJECT_DIRECTORY=" + objects,
		`GIT_ALTERNATE_OBJECT_DIRECTORIES="` + strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(alternate) + `"`,
		"GIT_FLUSH=0", fmt.Sprint("GIT_CONFIG_COUNT=", len(settings)),
	}
	for i, setting := range settings {
		env = append(env, fmt.Sprintf("GIT_CONFIG_KEY_%d=%s", i, setting[0]), fmt.Sprintf("GIT_CONFIG_VALUE_%d=%s", i, setting[1]))
	}
	user := &syscall.Credential{Uid: uint32(owner.UID), Gid: uint32(owner.GID)}
	runner := git.Runner{Dir: workTree, Isolated: true, Env: env, Process: &syscall.SysProcAttr{Credential: user}}
	return plumbing{runner, dir}, w.writeGitDir(dir, owner)
}

// unprivileged returns the only git that touches a working tree.
func (w *Workspace) unprivileged(workTree, objects string) (plumbing, error) {
	return w.newPlumbing(w.user(), workTree, objects, w.history)
}

func (p plumbing) indexPath() string { return filepath.Join(p.gitDir, "index") }

func (p plumbing) writeIndex(x *index) error { return os.WriteFile(p.indexPath(), x.encode(), 0o644) }

// feed runs a command that takes paths on its standard input, unless there are none.
func (p plumbing) feed(ctx context.Context, paths []string, args ...string) ([]string, error) {
	if len(paths) == 0 {
		return nil, nil
	}
	list := io.MultiReader(strings.NewReader(strings.Join(paths, "\x00")), strings.NewReader("\x00"))
	return p.Fields(ctx, list, append(args, "-z", "--stdin")...)
}

// update runs such a command on an index, and returns the entries that it leaves.
func (p plumbing) update(ctx context.Context, x *index, paths []string, args ...string) (entries, error) {
	if err := p.writeIndex(x); err != nil {
		return nil, err
	}
	if _, err := p.feed(ctx, paths, args...); err != nil {
		return nil, err
	}
	x, _, err := readIndex(p.indexPath(), x.hash)
	if err != nil {
		return nil, err
	}
	return x.entries, nil
}
