package cli

import (
	"fmt"
	"runtime"
	"slices"

	"github.com/spf13/cobra"

	"github.com/airlock-action/airlock/internal/version"
)

// describe gives the root command its version, its overview and its completion. It runs after all commands are added.
func describe(root *cobra.Command) {
	root.Version = fmt.Sprintf("%s %s/%s", version.String(), runtime.GOOS, runtime.GOARCH)
	root.SetVersionTemplate(`{{if .Flags.GetBool "json"}}{"version": {{printf "%q" .Version}}}{{else}}airlock {{.Version}}{{end}}` + "\n")
	root.Long = `Airlock runs an agent's steps in a sandbox, shows by test what that sandbox allowed,
and keeps what comes out in signed quarantine until a person approves those exact bytes.

Exit status: 0 good; 1 failed or refused; 2 bad usage or config; 3 Airlock or the machine failed.`
	root.Example = `  airlock exec -- sh        # look around in the sandbox
  airlock run               # run .github/airlock.yml and seal the result
  airlock review DIGEST
  airlock approve DIGEST
  airlock release DIGEST    # make a branch of it`
	group(root, "Run:", "run", "test", "exec", "plan")
	group(root, "Review and release:", "review", "seal", "verify", "approve", "reject", "release")
	group(root, "Set up:", "init", "doctor", "check", "enforce", "clean")

	root.AddCommand(&cobra.Command{
		Use: "version", Short: "The same as --version", Example: "  airlock version", Hidden: true, Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			root.SetArgs([]string{"--version"})
			return root.Execute()
		},
	})
	root.InitDefaultCompletionCmd()
	root.InitDefaultHelpCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.Example = "  source <(airlock completion bash)\n  airlock completion fish > ~/.config/fish/completions/airlock.fish"
		case "help":
			cmd.Example = "  airlock help run"
		}
	}
}

func group(root *cobra.Command, title string, names ...string) {
	root.AddGroup(&cobra.Group{ID: title, Title: title})
	for _, cmd := range root.Commands() {
		if slices.Contains(names, cmd.Name()) {
			cmd.GroupID = title
		}
	}
}
