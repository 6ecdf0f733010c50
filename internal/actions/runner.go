// Package actions speaks the GitHub Actions runner's protocol, and nothing else does.
package actions

import (
	"crypto/rand"
	"fmt"
	"io"
	"os"
	"strings"
)

// maxSummary is the runner's cap on one step's summary. It drops a larger one whole.
const maxSummary = 1 << 20

// Runner is the runner of the current step.
type Runner struct {
	// Log is the stream that the runner reads commands from.
	Log io.Writer
}

// Active reports whether this process is a step of a workflow.
func Active() bool { return os.Getenv("GITHUB_ACTIONS") == "true" }

// Input returns one of the Action's inputs, as action.yml passes it.
func Input(name string) string {
	return strings.TrimSpace(os.Getenv("INPUT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))))
}

// SetOutput sets an output of the step. No value can set another.
func (Runner) SetOutput(name, value string) error {
	delimiter := rand.Text()
	return appendTo("GITHUB_OUTPUT", fmt.Sprintf("%s<<%s\n%s\n%s\n", name, delimiter, value, delimiter))
}

// AddSummary adds Markdown to the job's page.
func (Runner) AddSummary(markdown string) error {
	if len(markdown) >= maxSummary {
		markdown = "This summary is larger than GitHub shows. `airlock review` shows all of it."
	}
	return appendTo("GITHUB_STEP_SUMMARY", markdown+"\n")
}

// Notice annotates the run. The message stays on its line, so it can start no other command.
func (r Runner) Notice(message string) { r.command("notice", message) }

// Warning is a notice that the run's page shows in yellow.
func (r Runner) Warning(message string) { r.command("warning", message) }

// Error annotates the run with a failure.
func (r Runner) Error(message string) { r.command("error", message) }

func (r Runner) command(name, data string) {
	fmt.Fprintf(r.Log, "::%s::%s\n", name, strings.NewReplacer("%", "%25", "\r", "%0D", "\n", "%0A").Replace(data))
}

func appendTo(variable, text string) error {
	path := os.Getenv(variable)
	if path == "" {
		return nil
	}
	file, err := os.OpenFile(path, os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return fmt.Errorf("open $%s: %w", variable, err)
	}
	if _, err := file.WriteString(text); err != nil {
		_ = file.Close()
		return fmt.Errorf("write $%s: %w", variable, err)
	}
	return file.Close()
}
