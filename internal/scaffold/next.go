package scaffold

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
)

// The private keys' files, in the folder Setup.Keys.
const (
	SealKeyFile    = "seal.key"
	ReceiptKeyFile = "receipt.key"
)

// Setup is what the steps after init depend on.
type Setup struct {
	// Branch is the default branch. Keys is the folder of the new keys, if any were made.
	Branch, Keys string
}

// Steps returns what is left for the user to do, with the commands that do it.
func (s Setup) Steps(o Options) (steps []string) {
	add := func(when bool, lines ...string) {
		if when {
			steps = append(steps, strings.Join(lines, "\n"))
		}
	}
	_, ref, _ := strings.Cut(o.Action, "@")
	gated := o.Trigger != "tests"
	add(o.Action == Placeholder, "In .github/workflows, replace "+Placeholder+" with the repository and commit of the Action.")
	add(o.Action != Placeholder && !parcel.IsObjectID(ref), "In .github/workflows, pin "+o.Action+" to a commit: a tag can be moved.")
	add(gated, "Store the model provider's key where only "+s.Branch+" can use it. (A private repository on the Free plan",
		"has no environments: run only the `gh secret` lines, without --env.)", s.store("airlock-run", "AIRLOCK_MODEL_KEY"))
	add(s.Keys != "", "Store the signing keys likewise, then delete their folder:",
		s.store("airlock-seal", "AIRLOCK_SEAL_KEY")+" < "+quote(filepath.Join(s.Keys, SealKeyFile)),
		s.store("airlock-release", "AIRLOCK_RECEIPT_KEY")+" < "+quote(filepath.Join(s.Keys, ReceiptKeyFile)))
	add(gated && o.Environment, "Under Settings > Environments, give airlock-release its required reviewers. Without any, release refuses.")
	add(gated, `Under Settings > Actions > General, turn on "Allow GitHub Actions to create and approve pull requests".`)
	add(true, "Read .github/airlock.yml, check it with `airlock plan`, and bring the files onto "+s.Branch+".")
	add(gated, "Require the check:", "airlock enforce")
	add(o.Trigger == "issue", "Make the label, and put it on an issue:", "gh label create airlock")
	add(o.Trigger == "review", "Comment `/airlock review` on a pull request.")
	add(o.Trigger == "dispatch", "Start a run:", `gh workflow run airlock.yml -f prompt="..."`)
	return steps
}

func (s Setup) store(environment, secret string) string {
	path := "'repos/{owner}/{repo}/environments/" + environment
	return fmt.Sprintf("gh api --silent -X PUT %s' -F 'deployment_branch_policy[protected_branches]=false' -F 'deployment_branch_policy[custom_branch_policies]=true'\n"+
		"gh api --silent %[1]s/deployment-branch-policies' -f name=%s\ngh secret set %s --env %s",
		path, quote(s.Branch), secret, environment)
}

func quote(word string) string { return "'" + strings.ReplaceAll(word, "'", `'\''`) + "'" }
