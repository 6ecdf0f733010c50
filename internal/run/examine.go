//go:build linux

package run

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/run/egress"
	"github.com/airlock-action/airlock/internal/run/limit"
	"github.com/airlock-action/airlock/internal/run/supervisor"
)

// Finding is one need of a run's: what was found, or what is wrong.
type Finding struct {
	Name, Found string
	Err         error
}

// Examine checks all that a run needs. A task with no repository stands for the defaults.
func Examine(ctx context.Context, t Task) []Finding {
	_, runcErr := findRunc()
	findings := []Finding{
		{"kernel", kernelVersion(), checkKernel()},
		{"runc", runcVersion(ctx), runcErr},
		{"sandbox uid", "unused", checkUnusedID()},
		examineLimits(t.Plan.Limits),
	}
	if t.Repo.Top != "" {
		findings = append(findings, examineTask(ctx, t)...)
	}
	if checkMachine() != nil {
		return findings
	}
	found, err := trial(ctx)
	return append(findings, Finding{"sandbox", found, err})
}

func examineLimits(asked config.Limits) Finding {
	machine, err := limit.Measure(supervisor.Disk)
	if err != nil {
		return Finding{Name: "limits", Err: err}
	}
	set, err := limit.Fit(asked, machine)
	var settings []string
	for _, l := range set.Record() {
		settings = append(settings, l.Key+" "+l.Setting)
	}
	return Finding{"limits", strings.Join(settings, ", "), err}
}

func examineTask(ctx context.Context, t Task) []Finding {
	outside, surveyErr := egress.Survey(ctx, t.Plan, egress.SurveyOptions{})
	images, imageErr := resolveImages(ctx, t, func(string) {})
	found := slices.Concat(slices.Sorted(maps.Keys(images)), images[t.Plan.Image].Toolchains)
	findings := []Finding{
		{"credentials", cmp.Or(strings.Join(outside.CredentialNames(), ", "), "none needed"), surveyErr},
		{"mounts", "may be shown", checkReadMounts(t)},
		{"images", strings.Join(found, ", "), imageErr},
	}
	if setup := t.Plan.Setup; setup != nil && len(setup.CacheKey) > 0 {
		findings = append(findings, Finding{"setup cache", "keyed on " + strings.Join(setup.CacheKey, ", "), checkCacheKey(ctx, t)})
	}
	return append(findings, examineAgents(t, images[t.Plan.Image].Root)...)
}

// trial runs the boundary tests on an empty repository, which shows that root, cgroups, loop devices and overlays all work.
func trial(ctx context.Context) (string, error) {
	dir, err := os.MkdirTemp("", "airlock-doctor")
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(dir)
	t, err := emptyTask(ctx, dir)
	if err != nil {
		return "", err
	}
	runner := Start(ctx)
	results, err := runner.Run(ctx, t, silence{})
	if err = cmp.Or(err, runner.Close()); err != nil {
		return "", err
	}
	record := results[0].Record
	if !record.Result.Good() {
		return "", fault.Failf("%s", record.Reason)
	}
	return fmt.Sprintf("starts under cgroup %s, and all six boundaries hold", record.Runtime.Cgroup), nil
}

func emptyTask(ctx context.Context, dir string) (t Task, err error) {
	g := git.Runner{Dir: dir, Isolated: true}.With("GIT_AUTHOR_NAME=airlock", "GIT_COMMITTER_NAME=airlock", "EMAIL=airlock@localhost")
	if err := cmp.Or(g.Stream(ctx, nil, io.Discard, "init"), g.Stream(ctx, nil, io.Discard, "commit", "--allow-empty", "-m", "Try the sandbox")); err != nil {
		return t, err
	}
	t.TestOnly = true
	if t.Repo, err = git.Open(ctx, dir); err != nil {
		return t, err
	}
	t.Plan, err = config.Load(config.DefaultFile, func(string) ([]byte, error) { return nil, os.ErrNotExist }, config.Options{})
	return t, err
}

type silence struct{}

func (silence) Phase(string, string)         {}
func (silence) Output(string, []byte)        {}
func (silence) Note(string)                  {}
func (silence) Withhold(func(string) string) {}
