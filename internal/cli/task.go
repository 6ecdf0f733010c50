package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/git"
)

// taskOptions say which task a command works on.
type taskOptions struct {
	config     string
	entries    []string
	promptFile string
	inline     config.Inline
	// read replaces the working tree as the source of the task's files.
	read func(path string) ([]byte, error)
}

// bind adds --config and --entry.
func (o *taskOptions) bind(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.config, "config", "", "read the task from `FILE` (default "+config.DefaultFile+")")
	cmd.Flags().StringSliceVar(&o.entries, "entry", nil, "take only the entry `NETWORK.MOUNTS`; may be repeated")
}

// noTaskArgument names the flags, since people type a task file or an entry as an argument.
func noTaskArgument(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no argument, and got %q; name a task file with --config, or an entry with --entry", cmd.Name(), args[0])
	}
	return nil
}

// bindPrompt adds --prompt-file.
func (o *taskOptions) bindPrompt(cmd *cobra.Command) {
	cmd.Flags().StringVar(&o.promptFile, "prompt-file", "", "give the prompt in `FILE` to the agent, and to all steps as /inputs/prompt.md; - is standard input")
}

// loadTask returns the plan with the selected entries.
func (a *app) loadTask(ctx context.Context, repo git.Repo, o taskOptions) (config.Plan, error) {
	prompt, err := readPrompt(o.promptFile)
	if err != nil {
		return config.Plan{}, err
	}
	name, read := o.config, o.read
	if read == nil {
		name, read = taskFileName(repo, o.config), workingTreeReader(ctx, repo)
	}
	plan, err := config.Load(name, read, config.Options{Prompt: prompt, Inline: o.inline})
	if err != nil {
		return config.Plan{}, err
	}
	return plan.Select(o.entries)
}

// taskFileName turns --config, which starts at the current folder, into a
// path from the repository's root, or an absolute one outside it.
func taskFileName(repo git.Repo, typed string) string {
	if typed == "" {
		return config.DefaultFile
	}
	name, err := filepath.Abs(typed)
	if err != nil {
		return typed
	}
	resolved, err := filepath.EvalSymlinks(name)
	if inside, _ := filepath.Rel(repo.Top, resolved); err == nil && filepath.IsLocal(inside) {
		return filepath.ToSlash(inside)
	}
	return name
}

// workingTreeReader reads a task's files. It follows no link in the checkout: one could
// carry a private file into a prompt, or leave its target open to the patch.
func workingTreeReader(ctx context.Context, repo git.Repo) func(string) ([]byte, error) {
	return func(name string) ([]byte, error) {
		if filepath.IsAbs(name) {
			return readBounded(name)
		}
		path := filepath.Join(repo.Top, filepath.FromSlash(name))
		for part := path; len(part) > len(repo.Top); part = filepath.Dir(part) {
			if info, err := os.Lstat(part); err == nil && info.Mode()&fs.ModeSymlink != 0 {
				return nil, fmt.Errorf("%s is reached through a symbolic link; name the file itself", name)
			}
		}
		content, err := readBounded(path)
		if errors.Is(err, fs.ErrNotExist) && outsideSparseCheckout(ctx, repo, name) {
			return nil, fault.Misusef("%s is committed, and your sparse checkout leaves it out", name).WithFix("git sparse-checkout add %s", filepath.Dir(name))
		}
		return content, err
	}
}

func outsideSparseCheckout(ctx context.Context, repo git.Repo, name string) bool {
	if _, err := os.Stat(filepath.Join(repo.GitDir, "info", "sparse-checkout")); err != nil {
		return false
	}
	listed, _ := repo.Git().Text(ctx, "ls-files", "-t", "--", ":(literal)"+name)
	return strings.HasPrefix(listed, "S ")
}

func readPrompt(name string) (prompt []byte, err error) {
	switch name {
	case "":
		return nil, nil
	case "-":
		prompt, err = io.ReadAll(io.LimitReader(os.Stdin, config.MaxPrompt+1))
	default:
		prompt, err = readBounded(name)
	}
	if err == nil {
		err = config.CheckPrompt(name, prompt)
	}
	if err != nil {
		return nil, fault.Misusef("--prompt-file: %w", err)
	}
	return prompt, nil
}

// readBounded stops just past the largest cap on a task's files, which config then reports.
func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	data, err := io.ReadAll(io.LimitReader(file, config.MaxPrompt+1))
	return data, errors.Join(err, file.Close())
}
