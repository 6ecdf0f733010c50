package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/git"
	"github.com/airlock-action/airlock/internal/home"
	"github.com/airlock-action/airlock/internal/scaffold"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

const visibilityTimeout = 5 * time.Second

func (a *app) initCommand() *cobra.Command {
	var o scaffold.Options
	var public bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Write a task, a gate policy and the workflows for this project",
		Long: `Init looks at the project and writes the files under .github that are missing. It never
overwrites one. A public repository signs as its workflows. A private one gets two keys,
so that its name stays out of Sigstore's public log; so does one that init cannot look up.`,
		Example: `  airlock init --action OWNER/airlock@SHA
  airlock init --solo --on schedule --agent codex
  airlock init --on tests`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error { return a.initialise(cmd.Context(), o, public) },
	}
	flags := cmd.Flags()
	flags.StringVar(&o.Action, "action", scaffold.Placeholder, "use the Action at `OWNER/REPO@REF`")
	flags.StringVar(&o.Trigger, "on", "issue", "`WHAT` starts the task: "+strings.Join(scaffold.Triggers(), ", "))
	flags.StringVar(&o.Agent, "agent", "claude-code", "the `AGENT`: claude-code, codex or gemini")
	flags.StringVar(&o.OrgPolicy, "org-policy", "", "work under the organisation's policy at `OWNER/REPO/PATH@REF`")
	flags.BoolVar(&o.Solo, "solo", false, "let whoever starts a run approve it")
	flags.BoolVar(&o.Environment, "environment", false, "take approvals from an environment's reviewers, not from comments")
	flags.BoolVar(&o.Private, "private", false, "sign with keys, without asking GitHub")
	flags.BoolVar(&public, "public", false, "sign as the workflows, without asking GitHub")
	cmd.MarkFlagsMutuallyExclusive("private", "public")
	return cmd
}

func (a *app) initialise(ctx context.Context, o scaffold.Options, public bool) error {
	if err := o.Check(); err != nil {
		return err
	}
	repo, err := git.Open(ctx, ".")
	if err != nil {
		return err
	}
	root, err := os.OpenRoot(repo.Top)
	if err != nil {
		return err
	}
	defer root.Close()
	o.Project = scaffold.Detect(root.FS())
	setup := scaffold.Setup{Branch: "main"}
	if branch, err := repo.Git().Text(ctx, "symbolic-ref", "--short", "refs/remotes/origin/HEAD"); err == nil {
		setup.Branch = strings.TrimPrefix(branch, "origin/")
	} else if branch, err := repo.Git().Text(ctx, "symbolic-ref", "--short", "HEAD"); err == nil {
		setup.Branch = branch
	}
	if o.Trigger != "tests" && !public && !o.Private {
		o.Private = !a.isPublic(ctx, &setup)
	}
	if _, err := root.Lstat(gate.PolicyPath); o.Private && o.Trigger != "tests" && errors.Is(err, fs.ErrNotExist) {
		if setup.Keys, err = makeKeys(&o, filepath.Base(repo.Top)); err != nil {
			return err
		}
	}
	files, err := scaffold.Write(root, o)
	for _, file := range files {
		a.sayf("%s %s", map[bool]string{true: "Wrote", false: "Kept "}[file.Written], file.Path)
	}
	if err != nil {
		return err
	}
	next := setup.Steps(o)
	a.sayf("\nNext:")
	for i, step := range next {
		a.sayf("%d. %s", i+1, strings.ReplaceAll(step, "\n", "\n     "))
	}
	if !a.json {
		return nil
	}
	return printJSON(a.stdout, struct {
		Files []scaffold.File `json:"files"`
		Keys  string          `json:"keys,omitempty"`
		Next  []string        `json:"next"`
	}{files, setup.Keys, next})
}

// isPublic says no when it cannot tell: a wrong yes would publish a private repository's name.
func (a *app) isPublic(ctx context.Context, setup *scaffold.Setup) bool {
	ctx, cancel := context.WithTimeout(ctx, visibilityTimeout)
	defer cancel()
	if repo, err := a.githubRepo(ctx, ""); err == nil {
		if facts, err := repo.Facts(ctx); err == nil {
			setup.Branch = facts.DefaultBranch
			return facts.Public
		}
	}
	a.sayf("GitHub did not say that this repository is public, so it will sign with keys. If it is public, --public needs none.")
	return false
}

// makeKeys writes both private keys to a new folder outside the checkout, and gives the options their public halves.
func makeKeys(o *scaffold.Options, project string) (dir string, err error) {
	if dir, err = home.Make("keys"); err != nil {
		return "", err
	}
	if dir, err = os.MkdirTemp(dir, project+"-"); err != nil {
		return "", err
	}
	for name, public := range map[string]*string{scaffold.SealKeyFile: &o.SealKey, scaffold.ReceiptKeyFile: &o.ReceiptKey} {
		pem, err := seal.GenerateKey()
		if err != nil {
			return "", err
		}
		key, err := seal.ParseKey(pem, "")
		if err := errors.Join(err, home.Create(filepath.Join(dir, name), pem)); err != nil {
			return "", fmt.Errorf("cannot make a key: %w", err)
		}
		*public = key.Public()
	}
	return dir, nil
}
