//go:build linux

package main

import (
	"encoding/json"
	"fmt"
	"os"

	"github.com/airlock-action/airlock/internal/trust/seal"
)

// parcelOf returns the path of the one parcel that a run printed.
func (l *lab) parcelOf(run sample) string {
	var printed struct {
		Entries []struct{ Parcel, Result string }
	}
	l.check(json.Unmarshal([]byte(run.stdout), &printed))
	if len(printed.Entries) != 1 || printed.Entries[0].Result != "changed" {
		l.check(fmt.Errorf("the run did not make one patch: %s", run.stdout))
		return ""
	}
	return printed.Entries[0].Parcel
}

// The stages of a journey.
const (
	running = iota
	reviewing
	approving
	releasing
)

// journey takes the result of a step from run to release, and times each stage.
func (l *lab) journey(runs int, repo, step string) []sample {
	config := l.taskFile("journey", fmt.Sprintf("limits: {output: 1GiB}\nsteps:\n  - run: %q\n", step))
	var parcel string
	run := func() sample {
		s := l.run(repo, l.airlock, "run", "--json", "--config", config)
		parcel = l.parcelOf(s)
		return s
	}
	stage := func(command string) task { return func() sample { return l.run(repo, l.airlock, command, parcel) } }
	return inTurn(runs, run, stage("review"), stage("approve"), stage("release"))
}

// editFiles is a step that adds a new line to the first files of a generated repository.
func editFiles(count int) string {
	return fmt.Sprintf(`awk -v now=$(date +%%s%%N) 'BEGIN { for (i = 0; i < %d; i++) { f = "src/" int(i / 100) "/" i ".txt"; print now >> f; close(f) } }'`, count)
}

func verifyRow(l *lab) {
	repo, airlock, key := l.goTree("verified", "src/net/http"), l.installed(l.airlock), l.path("state/keys/seal.pub")
	parcel := l.parcelOf(l.wholeRun(repo)())
	l.run(repo, "bash", "-ec", `{ printf 'signers:\n  seal:\n  - key: |\n'; sed 's/^/      /' "$0"; } >>.github/airlock-gate.yml; git commit -qam Trust`, key)
	elsewhere := func() sample {
		cmd := l.command(repo, airlock, "verify", parcel)
		cmd.Env = append(cmd.Env, "AIRLOCK_HOME="+l.path("other-state"))
		return l.wait(cmd)
	}
	root := l.write("root.json", `{"mediaType": "application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`)
	got := l.compare(l.task(repo, airlock, "verify", parcel), elsewhere,
		l.task(l.dir, l.installed("cosign"), "verify-blob-attestation", "--bundle", parcel+seal.Suffix, "--type", string(seal.KindSeal),
			"--trusted-root", root, "--key", key, "--insecure-ignore-tlog", parcel))
	l.ratio("`verify`", got[0], "`cosign verify-blob-attestation`", got[2], 0.5)
	l.ratio("the same on another machine, which finds the key in the policy", got[1], "the same", got[2], 0)
}

func changesRow(l *lab) {
	repo := l.generated(10_000)
	few, many := l.journey(l.slowRuns(), repo, editFiles(1000)), l.journey(l.slowRuns(), repo, editFiles(10_000))
	l.ratio("`run` with export, 10,000 changed files", many[running], "1,000", few[running], 12)
	l.ratio("`review` of them", many[reviewing], "1,000", few[reviewing], 12)
	l.ratio("`release` of them", many[releasing], "1,000", few[releasing], 12)
}

func bigFileRow(l *lab) {
	repo := l.repo("big-file", "true")
	got := l.journey(1, repo, "head -c 500000000 /dev/urandom > big.bin")
	l.memory("`run` with export of a 500 MB file, peak memory", got[running], 150)
	l.memory("`review` of it", got[reviewing], 150)
	l.memory("`release` of it", got[releasing], 150)
	l.check(os.RemoveAll(repo))
	delete(l.repos, "big-file")
}

// commandsRow times the other commands at a usual size and at about ten times that.
func commandsRow(l *lab) {
	usual, tenfold := l.generated(1000), l.generated(10_000)
	plan := func(side int) task {
		return l.task(usual, l.airlock, "plan", "--config", l.taskFile(fmt.Sprint("matrix-", side), matrixTask(side)))
	}
	got := l.compare(plan(7), plan(2), l.task(tenfold, l.airlock, "doctor"), l.task(usual, l.airlock, "doctor"))
	l.ratio("`plan`, 49 entries", got[0], "4 entries", got[1], 0)
	l.ratio("`doctor`, 10,000 files", got[2], "1,000 files", got[3], 0)
	few, many := l.journey(l.runs, usual, editFiles(10)), l.journey(l.runs, tenfold, editFiles(100))
	for stage, command := range []string{reviewing: "review", approving: "approve", releasing: "release"} {
		if command != "" {
			l.ratio("`"+command+"`, 100 changes in 10,000 files", many[stage], "10 in 1,000", few[stage], 0)
		}
	}
}
