package github

import "github.com/airlock-action/airlock/internal/fault"

// Level is how hard the check is to get around.
type Level string

// The levels of enforce.
const (
	Basic    Level = "basic"
	App      Level = "app"
	Workflow Level = "workflow"
)

// Check refuses a level that lacks what it needs, and an option that it would ignore.
func (e Enforcement) Check() error {
	switch {
	case e.Level != Basic && e.Level != App && e.Level != Workflow:
		return fault.Misusef("--level %q is not one of basic, app and workflow", e.Level)
	case e.Org != "" && !plainName(e.Org):
		return fault.Misusef("--org %q is not an organisation's name", e.Org)
	case (e.Level == App) != (e.AppID > 0):
		return fault.Misusef("--level app and --app-id go together").WithFix("the id is on the App's settings page")
	case (e.Level == Workflow) != (e.Workflow != ""):
		return fault.Misusef("--level workflow and --workflow go together").WithFix("name the file as OWNER/REPO/PATH@REF")
	case e.Level == Workflow && e.Org == "":
		return fault.Misusef("GitHub has required workflows only for organisations").WithFix("add --org, or use --level app")
	}
	return nil
}

// Stops says what the level stops, and what it does not.
func (e Enforcement) Stops() string {
	said := map[Level]string{
		Basic: "It stops agents and accidents. It does not stop a pull request that edits the check's workflow: review .github/ with care, or use --level app.",
		App:   "It stops agents, accidents, and a pull request that edits the check. Whoever can use the App's key can pass it.",
		Workflow: "It stops agents, accidents, and a pull request that edits the check. GitHub does not start a required workflow on a pull request " +
			"that GITHUB_TOKEN opened: give release an App's token, or close and reopen the pull request.",
	}[e.Level] + "\nNo level can tell when a person copies an unapproved patch into a commit of their own."
	if e.Org != "" && e.Level != Workflow {
		said += "\nA repository without " + GateWorkflow + " can merge only a pull request that adds it."
	}
	return said
}
