package actions_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/internal/actions"
	"github.com/airlock-action/airlock/internal/testkit"
)

func hostile() *rapid.Generator[string] {
	parts := rapid.SliceOf(rapid.SampledFrom([]string{"\n", "\r", "EOF", "other=1", "other<<EOF", "::error::", "##[", "%0A", "x"}))
	return rapid.Map(parts, func(parts []string) string { return strings.Join(parts, "") })
}

func TestNoValueSetsAnotherOutput(t *testing.T) {
	path := filepath.Join(t.TempDir(), "output")
	t.Setenv("GITHUB_OUTPUT", path)
	previous := "EOF"
	for seed := range 200 {
		// The last delimiter stands for one that an attacker has seen.
		value := hostile().Example(seed) + "\n" + previous + "\nother=1"
		testkit.Must(t, os.WriteFile(path, nil, 0o600))
		testkit.Must(t, actions.Runner{}.SetOutput("name", value))
		written, err := os.ReadFile(path)
		testkit.Must(t, err)
		head, rest, _ := strings.Cut(string(written), "\n")
		previous = strings.TrimPrefix(head, "name<<")
		if read, after, _ := strings.Cut(rest, "\n"+previous+"\n"); read != value || after != "" {
			t.Fatalf("the runner would read %q and then %q from %q", read, after, value)
		}
	}
}

func TestAnAnnotationStaysOnItsLine(t *testing.T) {
	for seed := range 200 {
		var log strings.Builder
		message := hostile().Example(seed)
		actions.Runner{Log: &log}.Error(message)
		data := strings.TrimSuffix(strings.TrimPrefix(log.String(), "::error::"), "\n")
		if strings.ContainsAny(data, "\r\n") || strings.NewReplacer("%0D", "\r", "%0A", "\n", "%25", "%").Replace(data) != message {
			t.Fatalf("%q was written as %q", message, log.String())
		}
	}
}
