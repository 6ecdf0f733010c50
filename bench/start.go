//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"time"

	"go.yaml.in/yaml/v4"
)

// unused is an address on an allowlist that nothing dials.
const unused = "127.0.0.1:9"

func (l *lab) srtTrue(repo string) task { return l.task(repo, l.srt(unused, "true")...) }

func (l *lab) wholeRun(repo string) task {
	return l.task(repo, l.airlock, "run", "--json", "--config", l.taskFile("edit", allowlist(unused)+editTask))
}

func execRow(l *lab) {
	command := l.exec(l.taskFile("listed", allowlist(unused)), "true")
	got := l.compare(l.task(l.small(), command...), l.srtTrue(l.small()), l.task(l.large(), command...), l.srtTrue(l.large()))
	l.ratio("`exec -- true`, 100 files", got[0], "`srt true`", got[1], 0.33)
	l.ratio("`exec -- true`, 15,000 files", got[2], "`srt true`", got[3], 0.5)
}

func smallRunRow(l *lab) {
	got := l.compare(l.wholeRun(l.small()), l.srtTrue(l.small()))
	l.ratio("whole `run`, 100 files", got[0], "`srt true`", got[1], 1)
}

func largeRunRow(l *lab) {
	got := l.compare(l.wholeRun(l.large()), l.srtTrue(l.large()))
	l.ratio("whole `run`, 15,000 files", got[0], "`srt true`", got[1], 1.5)
}

func hugeRunRow(l *lab) {
	huge := l.generated(200_000)
	got := l.compare(l.wholeRun(huge), l.wholeRun(l.large()), l.task(huge, "git", "status"))
	l.within("whole `run`, 200,000 files", got[0].time, max(2*time.Second, 10*got[1].time))
	l.ratio("the same", got[0], "`git status`", got[2], 0)
	l.memory("the same, peak memory", got[0], 300)
}

// buildctlRow makes the same edit through a warm daemon with a cold cache, copying the checkout in and out.
func buildctlRow(l *lab) {
	repo, address := l.large(), "unix://"+l.path("buildkit.sock")
	recipe := filepath.Dir(l.write("recipe/Dockerfile", `FROM scratch AS work
COPY --from=shell busybox /busybox
COPY . /workspace
RUN --network=none ["/busybox", "sh", "-c", "echo edit >> /workspace/notes.txt"]
FROM scratch
COPY --from=work /workspace /
`))
	l.write("recipe/Dockerfile.dockerignore", ".git\n")
	l.run(recipe, "cp", "/bin/busybox", ".")
	daemon := l.command(l.dir, "buildkitd", "--root", l.path("buildkit"), "--addr", address, "--config", l.write("buildkitd.toml", ""),
		"--otel-socket-path", l.path("otel.sock"), "--containerd-worker=false", "--oci-worker-net=host")
	if l.check(daemon.Start()); daemon.Process == nil {
		return
	}
	defer func() {
		_ = daemon.Process.Signal(syscall.SIGTERM)
		_ = daemon.Wait()
	}()
	l.run(l.dir, "buildctl", "--addr", address, "--wait", "--timeout", "30", "debug", "workers")
	build := func() sample {
		l.run(l.dir, "buildctl", "--addr", address, "prune", "--all")
		l.check(os.RemoveAll(l.path("exported")))
		return l.run(repo, "buildctl", "--addr", address, "build", "--frontend", "dockerfile.v0", "--local", "context=.", "--local", "dockerfile="+recipe,
			"--local", "shell="+recipe, "--opt", "context:shell=local:shell", "--output", "type=local,dest="+l.path("exported"))
	}
	// The build leaves the disk busy for long, so the two do not take turns.
	own := l.compare(l.wholeRun(repo))[0]
	l.ratio("whole `run`, 15,000 files", own, "`buildctl build`", inTurn(l.slowRuns(), build)[0], 0.05)
}

// matrixTask has side × side entries, each with an allowlist.
func matrixTask(side int) string {
	var networks, mounts, names []string
	for i := range side {
		name := fmt.Sprint("n", i)
		names = append(names, name)
		networks = append(networks, fmt.Sprintf("%s: {allow: [%s.example.com]}", name, name))
		mounts = append(mounts, name+": {checkout: write}")
	}
	all := strings.Join(names, ", ")
	return fmt.Sprintf("networks: {%s}\nmounts: {%s}\nmatrix: {network: [%s], mounts: [%s]}\n", strings.Join(networks, ", "), strings.Join(mounts, ", "), all, all)
}

func matrixRow(l *lab) {
	test := func(side int) task {
		return l.task(l.small(), l.airlock, "test", "--config", l.taskFile(fmt.Sprint("matrix-", side), matrixTask(side)))
	}
	got := l.compare(test(4), test(1))
	l.ratio("`test`, 16 entries", got[0], "one entry", got[1], 8)
}

// actionRow runs the script of the Action's step as a runner would, beside the binary alone.
func actionRow(l *lab) {
	var action struct {
		Runs struct{ Steps []struct{ Run string } }
	}
	content, err := os.ReadFile("action.yml")
	l.check(err)
	l.check(yaml.Unmarshal(content, &action))
	source, err := os.Getwd()
	if l.check(err); l.err != nil {
		return
	}
	repo := l.small()
	onRunner := func(args ...string) task {
		return func() sample {
			cmd := l.command(repo, args...)
			cmd.Env = append(cmd.Env, l.runnerEnv(repo, "workflow_dispatch", "{}")...)
			cmd.Env = append(cmd.Env, "GITHUB_ACTION_PATH="+source, "INPUT_BINARY_PATH="+l.airlock, "INPUT_COMMAND=plan", "INPUT_RUN=true")
			return l.wait(cmd)
		}
	}
	got := l.compare(onRunner("bash", "--noprofile", "--norc", "-eo", "pipefail", l.write("step.sh", action.Runs.Steps[0].Run)), onRunner(l.airlock, "action"))
	l.within("Action step, beyond the binary's own time", got[0].time-got[1].time, 200*time.Millisecond)
}

// runnerEnv is what a runner sets for a job on a repository's head.
func (l *lab) runnerEnv(repo, event, payload string) []string {
	head := strings.TrimSpace(l.run(repo, "git", "rev-parse", "HEAD").stdout)
	return []string{
		"GITHUB_ACTIONS=true", "GITHUB_WORKSPACE=" + repo, "GITHUB_SHA=" + head, "GITHUB_WORKFLOW_SHA=" + head, "GITHUB_REF=refs/heads/main",
		"GITHUB_REF_NAME=main", "GITHUB_REPOSITORY=bench/project", "GITHUB_REPOSITORY_ID=1", "GITHUB_RUN_ID=1", "GITHUB_RUN_ATTEMPT=1",
		"GITHUB_ACTOR=bench", "GITHUB_EVENT_NAME=" + event, "GITHUB_EVENT_PATH=" + l.write("runner/event.json", payload), "RUNNER_TEMP=" + l.path("runner"),
		"GITHUB_OUTPUT=" + l.write("runner/output", ""), "GITHUB_STEP_SUMMARY=" + l.write("runner/summary", ""),
	}
}
