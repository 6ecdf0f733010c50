package check

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/trust/release"
	"github.com/airlock-action/airlock/internal/trust/seal"
)

const viaAirlock = "run the task through Airlock, and approve its parcel"

// Vouch returns the receipt that lets a commit into a branch, or the reason why none does.
func (k Checker) Vouch(ctx context.Context, commit Commit, branch string) (none seal.Verified, _ *gate.Reason, _ error) {
	digest := commit.Digest()
	if digest == "" {
		return none, problem("missing", viaAirlock+"; keep your own work off branches under "+release.BranchPrefix, "it names no parcel, so it has no receipt"), nil
	}
	bundle, err := k.Host.Receipt(ctx, digest)
	if err != nil || bundle == nil {
		return none, problem("missing", viaAirlock, "there is no receipt at %s", release.ReceiptRef(digest)), err
	}
	trust, err := k.Host.Trust(ctx)
	if err != nil {
		return none, nil, err
	}
	receipt, err := trust.Verify(bundle, digest, seal.KindReceipt, seal.KindRejection)
	if invalid, ok := errors.AsType[*seal.InvalidError](err); ok {
		return none, problem("forged", viaAirlock, "its receipt does not count: %s", invalid.Detail), nil
	}
	if err != nil {
		return none, nil, err
	}
	if reason := k.compare(receipt, commit, branch); reason != nil {
		return none, reason, nil
	}
	return receipt, nil, nil
}

func (k Checker) compare(receipt seal.Verified, commit Commit, branch string) *gate.Reason {
	const restore = "restore the released commit, then add your changes on top and merge the base branch in; or run the task again"
	switch {
	case receipt.Kind == seal.KindRejection:
		return problem("rejected", viaAirlock, "%s rejected its parcel", receipt.Word.By)
	case !k.Owns(receipt.RepositoryID):
		return problem("replayed", viaAirlock, "its receipt is for the repository %s", receipt.Repository)
	case receipt.Target != branch:
		return problem("replayed", "run the task on "+branch, "its receipt is for the branch %s, and this pull request goes into %s", receipt.Target, branch)
	case len(commit.Parents) != 1 || commit.Parents[0] != receipt.Base:
		return problem("outdated", restore, "it was rebased or copied after approval: its parent is %s, and the receipt is for %s", strings.Join(commit.Parents, " and "), receipt.Base)
	case commit.Tree != receipt.Tree:
		return problem("outdated", restore, "it was amended after approval: its tree is %s, and the receipt is for %s", commit.Tree, receipt.Tree)
	case k.OrgPolicy != "" && receipt.OrgPolicy != k.OrgPolicy:
		return problem("outside-policy", "give every Airlock step the input org-policy: "+k.OrgPolicy, "it was not released under the organisation's policy")
	}
	return nil
}

func problem(code, fix, format string, args ...any) *gate.Reason {
	return &gate.Reason{Code: code, Message: fmt.Sprintf(format, args...), Fix: fix}
}

// Lines says the verdict in words: one line for each agent commit, then one for the rest.
func (v Verdict) Lines() (lines []string) {
	for _, j := range v.Agent {
		if j.Problem == nil {
			lines = append(lines, fmt.Sprintf("pass  %.12s is an agent's commit, and %s approved exactly this change", j.Commit, j.ApprovedBy))
			continue
		}
		lines = append(lines, fmt.Sprintf("FAIL  %.12s is an agent's commit (%s), and %s\n      fix: %s", j.Commit, j.Why, j.Problem.Message, j.Problem.Fix))
	}
	return append(lines, fmt.Sprintf("Commits by people, left to ordinary review: %d", v.People))
}
