package e2e

import (
	"bufio"
	"fmt"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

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
	return testkit.Run(t, u.command(t, args...))
}

func (u userRig) command(t *testing.T, args ...string) *exec.Cmd {
	t.Helper()
	const become = `
layer=$0 rules=$1 uid=$2 home=$3; shift 3
mount -t tmpfs tmpfs "$layer"; mkdir "$layer/upper" "$layer/work"
mount -t overlay overlay -o "lowerdir=/etc,upperdir=$layer/upper,workdir=$layer/work" /etc
echo "tester:x:$uid:$uid::$home:/bin/sh" >> /etc/passwd; echo "tester:*:20000::::::" >> /etc/shadow
echo tester:made-up | chpasswd -c SHA512
printf 'Defaults !fqdn, !syslog, !lecture, use_pty, timestamp_timeout=0\n%s\n' "$rules" > /etc/sudoers
cd "$home/repo"; umask 077
exec setpriv --reuid "$uid" --regid "$uid" --clear-groups env -i HOME="$home" PATH=/usr/local/bin:/usr/bin:/bin "$home/airlock" "$@"`
	prefix := []string{"--mount", "--net", "sh", "-ec", "ip link set lo up" + become, t.TempDir(), u.rules, fmt.Sprint(unusualUID), u.home}
	return exec.Command("unshare", append(prefix, args...)...)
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

// converse waits for each phrase on a terminal, types what follows it, and returns the exit status and the rest of the screen.
func converse(t *testing.T, cmd *exec.Cmd, turns ...[2]string) (int, string) {
	t.Helper()
	terminal, err := pty.StartWithSize(cmd, &pty.Winsize{Rows: 31, Cols: 97})
	testkit.Must(t, err)
	defer terminal.Close()
	defer time.AfterFunc(time.Minute, func() { _ = cmd.Process.Kill() }).Stop()
	screen := bufio.NewReader(terminal)
	for _, turn := range turns {
		var shown strings.Builder
		for !strings.HasSuffix(shown.String(), turn[0]) {
			char, err := screen.ReadByte()
			if shown.WriteByte(char); err != nil {
				t.Fatalf("the screen never showed %q\n%s", turn[0], shown.String())
			}
		}
		_, err = io.WriteString(terminal, turn[1])
		testkit.Must(t, err)
	}
	rest, _ := io.ReadAll(screen)
	_ = cmd.Wait()
	return cmd.ProcessState.ExitCode(), string(rest)
}

func TestSudoAsksForAPasswordInATerminal(t *testing.T) {
	const interrupt = "\x03"
	user, password := newUserRig(t, "tester ALL=(ALL) ALL"), [2]string{"Password for tester: ", "made-up\n"}
	if status, rest := converse(t, user.command(t, "exec", "--bare"), password, [2]string{"$ ", "exit $((6 * 7))\n"}); status != 42 {
		t.Errorf("a shell ended with status %d\n%s", status, rest)
	}
	testkit.Must(t, os.WriteFile(filepath.Join(user.home, "slow.yml"), []byte("version: 1\nsteps: [{run: 'expr 6 \\* 7000; sleep 60'}]\n"), 0o644))
	status, rest := converse(t, user.command(t, "run", "--config", "../slow.yml"), password, [2]string{"42000", interrupt})
	if status != 1 || !strings.Contains(rest, "cancelled during step 1; stopped") {
		t.Errorf("Ctrl-C ended a run with status %d\n%s", status, rest)
	}
	if status, rest := converse(t, user.command(t, "run"), [2]string{password[0], interrupt}); status != 1 {
		t.Errorf("Ctrl-C at the prompt gave status %d\n%s", status, rest)
	}
}
