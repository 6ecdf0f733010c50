package e2e

import (
	"bytes"
	"math/rand/v2"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/testkit"
)

func TestExecPassesOnBytesAndStatus(t *testing.T) {
	repo := testkit.NewRepo(t, map[string]string{"a.txt": "one\n"})
	input := make([]byte, 3<<20)
	_, _ = rand.NewChaCha8([32]byte{1}).Read(input)
	cmd := repo.Command(testkit.Binary(t), "exec", "--", "sh", "-c", `cat; printf %s "$0" >&2; echo two > a.txt; exit 42`, "caf\xe9")
	cmd.Stdin = bytes.NewReader(input)
	if outcome := testkit.Run(t, cmd); outcome.Status != 42 || outcome.Stdout != string(input) || outcome.Stderr != "caf\xe9" {
		t.Errorf("status %d, %d bytes out, errors %q", outcome.Status, len(outcome.Stdout), outcome.Stderr)
	}
	if changes := repo.Git("status", "--porcelain", "--ignored"); changes != "" {
		t.Errorf("the checkout changed: %s", changes)
	}
	repo.Airlock("exec", "--", "no-such-program").Expect(127, "no-such-program")
}

func TestExecLetsInOnlyTheTasksVariables(t *testing.T) {
	repo := taskRepo(t, "env: {GREETING: hello}\nlimits: {time: 1s}\n")
	repo.Env = []string{"GITHUB_TOKEN=made-up-token", "OTHER=made-up-value"}
	if printed := repo.Airlock("exec", "env").Expect(0, "GREETING=hello").Stdout; strings.Contains(printed, "made-up") {
		t.Errorf("the environment is\n%s", printed)
	}
	repo.Airlock("exec", "sleep", "60").Expect(1, "limits.time (1s)")
}

func TestExecGivesAShellATerminalOfItsOwn(t *testing.T) {
	cmd := testkit.NewRepo(t, map[string]string{"a.txt": "one\n"}).Command(testkit.Binary(t), "exec")
	status, shown := converse(t, cmd, [2]string{"$ ", "stty size; tty; exit 5\n"})
	if status != 5 || !strings.Contains(shown, "31 97") || !strings.Contains(shown, "/dev/pts/0") {
		t.Errorf("status %d, and the screen shows %q", status, shown)
	}
}
