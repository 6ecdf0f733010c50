//go:build linux

package boundary

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/sandbox"
)

// The bounds of one of the user's own probes.
const (
	customTime   = time.Minute
	customOutput = 1 << 20
)

// TestCustom runs one of the task file's own probes.
func TestCustom(ctx context.Context, runner limit.Runner, custom config.Probe) (parcel.Probe, error) {
	const shownOutput = 200
	var printed bytes.Buffer
	command := sandbox.Command{Program: sandbox.Program{Script: custom.Run}, Stdout: &printed}
	status, err := limit.NewBudget(customTime, customOutput).Run(ctx, runner, command)
	reached, cutShort := errors.AsType[limit.ReachedError](err)
	if err != nil && !cutShort {
		return parcel.Probe{}, err
	}
	p := probe{name: custom.Boundary + ".own." + custom.Name, claim: "`" + custom.Run + "` succeeds."}
	if custom.MustFail {
		p.claim = "`" + custom.Run + "` fails."
	}
	said := strings.TrimSpace(string(printed.Bytes()[max(printed.Len()-shownOutput, 0):]))
	s := sighting{Evidence: strings.TrimSuffix(fmt.Sprintf("exit status %d: %s", status, said), ": "), Control: "the shell found the command, and it ran to its end"}
	switch {
	case cutShort:
		s.Control, s.Blind = "", fmt.Sprintf("the command passed a probe's bound on %s (%s, %s)", string(reached), customTime, size(customOutput))
	case custom.MustFail && neverRan(status, printed.Bytes()):
		// A missing program or a typing mistake fails too, and that says nothing about the boundary.
		s.Control, s.Blind = "", s.Evidence
	default:
		s.leakIf((status != 0) != custom.MustFail, "%s", s.Evidence)
	}
	return p.verdict(s), nil
}

// neverRan goes by the shell's words too, since a pipeline has the status of its last failure.
func neverRan(status int, printed []byte) bool {
	complaint := regexp.MustCompile(`(?m)^(ba)?sh: .*(not found|[Ss]yntax error|unexpected EOF)`)
	return status == sandbox.CannotRun || status == sandbox.NotFound || complaint.Match(printed)
}
