package gate

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock-action/airlock/internal/strict"
)

// Under returns the policy narrowed by an organisation's: of each two rules, the stricter.
// It fails where the two leave nobody who could approve or sign.
func (p Policy) Under(ceiling Policy) (Policy, error) {
	if !p.Approvals.Role.AtLeast(ceiling.Approvals.Role) {
		p.Approvals.Role = ceiling.Approvals.Role
	}
	p.Approvals.ByRequester = p.Approvals.ByRequester && ceiling.Approvals.ByRequester
	p.Approvals.Expire = min(p.Approvals.Expire, ceiling.Approvals.Expire)
	p.Patch = PatchLimits{min(p.Patch.MaxFiles, ceiling.Patch.MaxFiles), min(p.Patch.MaxSize, ceiling.Patch.MaxSize)}
	p.Paths = Paths{Deny: either(p.Paths.Deny, ceiling.Paths.Deny), Flag: either(p.Paths.Flag, ceiling.Paths.Flag), Permit: both(p.Paths.Permit, ceiling.Paths.Permit, same)}
	p.Waive = both(p.Waive, ceiling.Waive, same)
	p.AgentAccounts = either(p.AgentAccounts, ceiling.AgentAccounts)
	p.Tasks = slices.Concat(p.Tasks, ceiling.Tasks)
	if ceiling.FixesSigstore() {
		p.Sigstore = ceiling.Sigstore
	}
	p.Sigstore.PublicLog = p.Sigstore.PublicLog && ceiling.Sigstore.PublicLog
	p.Digest = digestOf([]byte(p.Digest + ceiling.Digest))
	err := errors.Join(
		narrow("approvals.users", &p.Approvals.Users, ceiling.Approvals.Users, strings.EqualFold),
		narrow("signers.seal", &p.Signers.Seal, ceiling.Signers.Seal, same),
		narrow("signers.receipt", &p.Signers.Receipt, ceiling.Signers.Receipt, same),
	)
	if err != nil {
		return Policy{}, err
	}
	return p, nil
}

// FixesSigstore reports whether, as a ceiling, the policy chooses the Sigstore instance.
// Listing signers would mean nothing if a repository could bring a trust root of its own.
func (p Policy) FixesSigstore() bool {
	return len(p.Signers.Seal)+len(p.Signers.Receipt) > 0 || p.Sigstore.TrustedRoot != "" || p.Sigstore.Issuer != GitHubIssuer
}

func same[T comparable](a, b T) bool { return a == b }

func either(a, b []string) []string {
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(a, b))))
}

func both[T any](a, b []T, equal func(T, T) bool) []T {
	return slices.DeleteFunc(slices.Clone(a), func(x T) bool { return !slices.ContainsFunc(b, func(y T) bool { return equal(x, y) }) })
}

// narrow is for lists in which empty means no choice was made.
func narrow[T any](key string, own *[]T, ceiling []T, equal func(T, T) bool) error {
	switch {
	case len(*own) == 0:
		*own = ceiling
	case len(ceiling) > 0:
		if *own = both(*own, ceiling, equal); len(*own) == 0 {
			return fmt.Errorf("%s in %s lists nobody whom the organisation's policy lists", key, PolicyPath)
		}
	}
	return nil
}

// Setting is one rule of a policy, and where it came from.
type Setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
	From  string `json:"from"`
}

// Explain lists the rules in force in p, which is the repository's own policy or that policy Under a ceiling.
func (p Policy) Explain(own Policy, ceilingName string) []Setting {
	settings, owns, defaults := p.settings(), own.settings(), DefaultPolicy().settings()
	for i, setting := range settings {
		switch {
		case !slices.Contains(owns, setting):
			settings[i].From = ceilingName
		case slices.Contains(defaults, setting):
			settings[i].From = "default"
		default:
			settings[i].From = PolicyPath
		}
	}
	for _, rules := range p.Tasks {
		settings = append(settings, rules.settings()...)
	}
	return settings
}

func (p Policy) settings() (settings []Setting) {
	add := func(key string, values ...string) {
		for _, value := range values {
			settings = append(settings, Setting{Key: key, Value: value})
		}
	}
	add("approvals.role", string(p.Approvals.Role))
	add("approvals.users", p.Approvals.Users...)
	add("approvals.by-requester", strconv.FormatBool(p.Approvals.ByRequester))
	add("approvals.expire", strict.Duration(p.Approvals.Expire).String())
	add("paths.deny", p.Paths.Deny...)
	add("paths.flag", p.Paths.Flag...)
	add("paths.permit", p.Paths.Permit...)
	add("patch.max-files", strconv.Itoa(p.Patch.MaxFiles))
	add("patch.max-size", strict.Size(p.Patch.MaxSize).String())
	add("waive", p.Waive...)
	add("signers.seal", signerNames(p.Signers.ForSeal())...)
	add("signers.receipt", signerNames(p.Signers.ForReceipt())...)
	add("sigstore.issuer", p.Sigstore.Issuer)
	add("sigstore.fulcio", strings.Fields(p.Sigstore.Fulcio)...)
	add("sigstore.public-log", strconv.FormatBool(p.Sigstore.PublicLog))
	add("agent-accounts", p.AgentAccounts...)
	return settings
}

func signerNames(signers []Signer) (names []string) {
	for _, signer := range signers {
		name := strings.TrimSuffix(signer.Workflow+" in "+signer.Environment, " in ")
		if signer.Key != "" {
			body := strings.Join(strings.Fields(strings.ReplaceAll(signer.Key, "-----END PUBLIC KEY-----", "")), "")
			name = "the key that ends in " + body[max(len(body)-16, 0):]
		}
		names = append(names, name)
	}
	return names
}
