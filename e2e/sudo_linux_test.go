package e2e

import (
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

// unusualUID has no account on the machine. The tests give it one in a mount namespace of their own.
const unusualUID = 1234567

// userRig is an ordinary user with a home, a checkout and a copy of the binary that only that user may run.
type userRig struct{ home, rules string }

func newUserRig(t *testing.T, rules string) userRig {
	t.Helper()
	rig := userRig{home: t.TempDir(), rules: rules}
	testkit.Must(t, os.Chmod(filepath.Dir(rig.home), 0o755))
	repo := taskRepo(t, "setup: {run: mkdir ~/deps, cache: {key: [a.txt], paths: [~/deps]}}\nsteps: [{run: 'echo two > a.txt; id > $AIRLOCK_REPORTS/id'}]\n")
	testkit.Run(t, exec.Command("sh", "-ec", `cp -a "$1" "$0/repo"; cp "$2" "$0/airlock"; chown -R "$3:$3" "$0"; chmod -R go= "$0"`,
		rig.home, repo.Dir, testkit.Binary(t), fmt.Sprint(unusualUID))).Expect(0)
	return rig
}

func (u userRig) airlock(t *testing.T, args ...string) testkit.Outcome {
	t.Helper()
	const become = `
layer=$0 rules=$1 uid=$2 home=$3; shift 3
mount -t tmpfs tmpfs "$layer"; mkdir "$layer/upper" "$layer/work"
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$layer/upper,workdir=$layer/work" /etc
echo "tester:x:$uid:$uid::$home:/bin/sh" >> /etc/passwd; echo "tester:*:20000::::::" >> /etc/shadow
printf 'Defaults !fqdn, !syslog\n%s\n' "$rules" > /etc/sudoers
cd "$home/repo"; umask 077
exec setpriv --reuid "$uid" --regid "$uid" --clear-groups env -i HOME="$home" PATH=/usr/local/bin:/usr/bin:/bin "$home/airlock" "$@"`
	prefix := []string{"--mount", "--net", "sh", "-ec", "ip link set lo up" + become, t.TempDir(), u.rules, fmt.Sprint(unusualUID), u.home}
	return testkit.Run(t, exec.Command("unshare", append(prefix, args...)...))
}

func TestAnOrdinaryUserRunsThroughSudoAndOwnsAllOutput(t *testing.T) {
	user := newUserRig(t, "tester ALL=(ALL) NOPASSWD: ALL")
	entry := printedEntries(t, user.airlock(t, "run", "--json").Expect(0).Stdout)[0]
	if entry.Result != parcel.Changed {
		t.Fatalf("%+v", entry)
	}
	user.airlock(t, "approve", entry.Digest).Expect(0)
	user.airlock(t, "release", entry.Digest, "--reports", "../reports").Expect(0)
	user.airlock(t, "test", "--out", "../records").Expect(0)
	user.airlock(t, "exec", "cat", "a.txt").Expect(0, "one")
	testkit.Must(t, filepath.Walk(user.home, func(path string, info fs.FileInfo, err error) error {
		if stat, ok := info.Sys().(*syscall.Stat_t); err == nil && (!ok || stat.Uid != unusualUID) {
			t.Errorf("%s is not the caller's", path)
		}
		return err
	}))
}

func TestWithoutSudoNothingRuns(t *testing.T) {
	user := newUserRig(t, "tester ALL=(ALL) ALL")
	user.airlock(t, "run").Expect(3, "needs root", "fix:")
	user.airlock(t, "exec", "true").Expect(3, "needs root", "fix:")
}
