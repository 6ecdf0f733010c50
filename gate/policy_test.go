package gate_test

import (
	"os"
	"reflect"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/testkit"
)

func sample(t testing.TB) string {
	data, err := os.ReadFile("testdata/policy-v1.yml")
	testkit.Must(t, err)
	return string(data)
}

func parse(t *testing.T, text string) gate.Policy {
	t.Helper()
	policy, err := gate.ParsePolicy("policy.yml", []byte(text))
	testkit.Must(t, err)
	policy.Digest = gate.DefaultPolicy().Digest
	return policy
}

func TestSamplePolicyOpens(t *testing.T) {
	p := parse(t, sample(t))
	want := gate.Approvals{Role: gate.Maintain, Users: []string{"ana", "bo"}, ByRequester: true, Expire: 48 * time.Hour}
	if !reflect.DeepEqual(p.Approvals, want) || p.Patch != (gate.PatchLimits{MaxFiles: 50, MaxSize: 2 << 20}) || p.Signers.Receipt[0].Environment != "release" {
		t.Fatalf("got %+v", p)
	}
	if windows := parse(t, "\ufeff"+strings.ReplaceAll(sample(t), "\n", "\r\n")); !reflect.DeepEqual(windows, p) {
		t.Errorf("as Windows saves it: %+v", windows)
	}
	if folded := parse(t, strings.Replace(sample(t), "key: |", "", 1)); !reflect.DeepEqual(folded, p) {
		t.Errorf("with the key pasted bare: %+v", folded)
	}
	if least := parse(t, "version: 1"); !reflect.DeepEqual(least, gate.DefaultPolicy()) {
		t.Errorf("with only a version: %+v", least)
	}
}

func TestPolicyMistakesAreNamed(t *testing.T) {
	key := strings.ReplaceAll(parse(t, sample(t)).Signers.Seal[0].Key, "\n", " ")
	for text, want := range map[string]string{
		"path: {deny: [a]}":            `policy.yml:2:1: unknown key "path"`,
		"approvals: {role: read}":      "approvals.role",
		"approvals: {users: [org/a]}":  "teams",
		"approvals: {expire: 0s}":      "approvals.expire",
		"patch: {max-size: 0}":         "patch.max-size",
		"waive: [netwrk]":              "network",
		`paths: {deny: ['a\b']}`:       "backslash",
		"paths: {deny: ['!a']}":        "negated",
		"paths: {deny: ['../a']}":      "inside the repository",
		"paths: {deny: ['[a']}":        "inside the repository",
		"signers: {seal: [key.pub]}":   "not a public key",
		"signers: {seal: [ci.yml]}":    "not a workflow's path",
		"signers: {seal: [{}]}":        "either a key or a workflow",
		"sigstore: {trusted-root: a}":  "under .github/",
		"sigstore: {issuer: http://a}": "https",

		"sigstore: {fulcio: https://a.example}":                       "together",
		"signers: {receipt: [" + gate.SealWorkflow + "]}":             "may also seal",
		"signers: {seal: ['" + key + "'], receipt: [' " + key + "']}": "may also seal",
		"signers: {seal: ['-----BEGIN PRIVATE KEY-----']}":            "now exposed",
	} {
		if _, err := gate.ParsePolicy("policy.yml", []byte("version: 1\n"+text)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %q", text, err, want)
		}
	}
}

func TestAPinnedRootMustExist(t *testing.T) {
	files := map[string][]byte{gate.PolicyPath: []byte(sample(t))}
	read := func(path string) ([]byte, error) { return files[path], nil }
	if _, err := gate.LoadPolicy(gate.PolicyPath, read); err == nil {
		t.Fatal("the policy loads without its root")
	}
	files[".github/sigstore-root.json"] = []byte("{}")
	if policy, err := gate.LoadPolicy(gate.PolicyPath, read); err != nil || string(policy.Sigstore.Root) != "{}" {
		t.Fatalf("got %+v, %v", policy.Sigstore, err)
	}
}

func ruleFor(paths gate.Paths, scope gate.Scope, name string) (rule string) {
	for _, finding := range paths.Judge(name, scope) {
		rule += finding.Rule
	}
	return rule
}

func TestPathRules(t *testing.T) {
	paths := gate.Paths{Deny: []string{"*.pem", "secrets/", "/vendor", "café/**", ".github/own.yml", "app/[id]/**"}, Flag: []string{"db/**"}, Permit: []string{".github/*.yml"}}
	for name, want := range map[string]string{
		".github/workflows/ci.yml": "denied-path", ".github": "denied-path", ".GitHub/x": "denied-path", ".git\u200chub./x": "denied-path", `.github\x`: "denied-path",
		"docs/CODEOWNERS": "denied-path", "tasks/fix.md": "denied-path", "tasks": "denied-path", "tasks/other.md": "",
		"a/b/KEY.PEM": "denied-path", "a/secrets/b": "denied-path", "vendor/a": "denied-path", "a/vendor/b": "", "cafe\u0301/a": "denied-path",
		".github/dependabot.yml": "permitted-path", ".github/own.yml": "denied-path", ".github/a.yml/b": "denied-path",
		"db/1.sql": "flagged-path", "src/main.go": "", ".githubx": "", "app/[id]/page.ts": "denied-path", "app/i/x": "denied-path", "app/id/x": "",
	} {
		if got := ruleFor(paths, gate.Scope{Files: []string{"tasks/fix.md"}}, name); got != want {
			t.Errorf("%q: got %q, want %q", name, got, want)
		}
	}
	scope := gate.Scope{MayChange: []string{"src/**", "./docs", "*.md", "*/gen/", "app/[id]/page.tsx"}}
	for name, inside := range map[string]bool{"src/a/b": true, "docs/a": true, "a.md": true, "a/gen/b": true, "SRC/a": false, "lib/a.md": false, "a.md/b": false, "srcs": false, "app/[id]/page.tsx": true} {
		if got := ruleFor(gate.Paths{}, scope, name); (got == "") != inside {
			t.Errorf("%q under may-change: got %q", name, got)
		}
	}
}

func TestAListWrittenAsOnePatternIsRefused(t *testing.T) {
	for _, pattern := range []string{"{docs, src}", "docs, src"} {
		if _, err := gate.ParsePolicy(gate.PolicyPath, []byte("version: 1\npaths: {deny: ['"+pattern+"']}")); err == nil || !strings.Contains(err.Error(), "space after a comma") {
			t.Errorf("%s gave %v", pattern, err)
		}
	}
}

func TestNoSpellingEscapesTheDenyList(t *testing.T) {
	spelling := rapid.StringMatching(`\.[gG]\x{200d}?[iI][tT]\x{feff}?[hH][uU][bB][. ]{0,2}[/\\][a-z/]{1,9}`)
	for seed := range 200 {
		if name := spelling.Example(seed); ruleFor(gate.Paths{}, gate.Scope{MayChange: []string{"**"}}, name) != "denied-path" {
			t.Fatalf("%q is not denied", name)
		}
	}
}

func FuzzParsePolicy(f *testing.F) {
	f.Add([]byte(sample(f)))
	f.Add([]byte("version: 1\npaths: {deny: &a ['{a,b}/**', '[a-z]*'], flag: *a}\nsigners: {seal: [.github/workflows/a.yml]}"))
	f.Fuzz(func(t *testing.T, data []byte) {
		policy, err := gate.ParsePolicy("policy.yml", data)
		if err != nil {
			return
		}
		if policy.Approvals.Expire <= 0 || policy.Patch.MaxFiles <= 0 || policy.Patch.MaxSize <= 0 || !gate.Admin.AtLeast(policy.Approvals.Role) {
			t.Fatalf("accepted %+v", policy)
		}
		if len(policy.Paths.Permit) == 0 && ruleFor(policy.Paths, gate.Scope{}, gate.PolicyPath) != "denied-path" {
			t.Fatal("the policy file may be changed, with nothing permitted")
		}
	})
}
