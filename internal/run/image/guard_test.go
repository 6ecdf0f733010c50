//go:build linux

package image_test

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/image"
)

func TestCheckReadMount(t *testing.T) {
	home := newHome(t, map[string]string{
		".aws/cli/cache": "", "dotfiles/ssh/key": "", ".ssh": "->dotfiles/ssh", ".config/gh/hosts.yml": "", "state/keys/seal": "",
		".m2/settings.xml": "", ".m2/repository/jar": "", "fixtures/data": "", "innocent": "->.aws", "temp/fixtures/data": "",
		"main/.git/worktrees/w/commondir": "../..\n", "main/.git/config": "", "work/.git": "gitdir: ../main/.git/worktrees/w\n", "work/data/a": "",
	})
	t.Setenv("AIRLOCK_HOME", home+"/state")
	t.Setenv("RUNNER_TEMP", home+"/temp")
	for from, want := range map[string]string{
		"/": "holds", "/mnt": "a home folder", ".": "is a home folder", "/root": "is a home folder",
		".aws": "credentials", ".aws/cli": "lies in", "innocent": "a link to", "dotfiles": "credentials", ".config": "holds", ".m2": "settings.xml",
		"state": "keys", "state/keys": "keys", "temp": "runner", "/etc": "credentials",
		"/proc/self": "running system", "/sys": "running system", "/dev/shm": "running system", "/var/run": "running system",
		"work": "git folder", "main/.git": "git folder", "main": "git folder",
		"missing": "no such file", "fixtures/data": "not a folder",
		"fixtures": "", ".m2/repository": "", "work/data": "", "temp/fixtures": "", "/usr/share": "",
	} {
		if !filepath.IsAbs(from) {
			from = filepath.Join(home, from)
		}
		err := image.CheckReadMount(from, home+"/work")
		status, fix := fault.Classify(err)
		switch {
		case want == "" && err != nil:
			t.Errorf("%s: %v", from, err)
		case want != "" && (status != fault.Misuse || fix == "" || !strings.Contains(err.Error(), want)):
			t.Errorf("%s: got %v, want a refusal with %q", from, err, want)
		}
	}
}
