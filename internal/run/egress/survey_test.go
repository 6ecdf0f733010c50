//go:build linux

package egress

import (
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/remote"
	"github.com/airlock-action/airlock/internal/testkit"
)

// asCaller replaces the whole environment, and makes a home with the given files and no toolchain.
func asCaller(t *testing.T, env, files map[string]string) {
	home := t.TempDir()
	for _, variable := range os.Environ() {
		if name, _, _ := strings.Cut(variable, "="); name != "" {
			t.Setenv(name, "")
		}
	}
	t.Setenv("HOME", home)
	for name, value := range env {
		t.Setenv(name, value)
	}
	for name, text := range files {
		testkit.Must(t, os.MkdirAll(filepath.Dir(filepath.Join(home, name)), 0o700))
		testkit.Must(t, os.WriteFile(filepath.Join(home, name), []byte("\ufeff"+strings.ReplaceAll(text, "\n", "\r\n")), 0o600))
	}
}

func planOn(network config.Network) config.Plan {
	return config.Plan{Entries: []config.Entry{{Network: network}}}
}

func TestPresetsKeepLoginsOutside(t *testing.T) {
	login := "Basic " + basic(url.UserPassword("ci", "made-up-password"))
	for name, c := range map[string]struct {
		env, files   map[string]string
		inside, sent string
	}{
		"go, in the address": {env: map[string]string{"GOPROXY": "https://ci:made-up-password@mirror.test/go/|file:///x,direct"}, inside: "GOPROXY=https://mirror.test/go|direct", sent: login},
		"go, in netrc": {
			env: map[string]string{"GOPROXY": "mirror.test"}, files: map[string]string{".netrc": "machine mirror.test\nlogin ci\npassword made-up-password\n"},
			inside: "GOPROXY=https://mirror.test", sent: login,
		},
		"npm, for a scope": {
			env:    map[string]string{"NPM_TOKEN": "made-up-token", "NPM_CONFIG_REGISTRY": "https://mirror.test"},
			files:  map[string]string{".npmrc": "@acme:registry = \"https://private.test/a/b/\" ; ours\n//private.test/a/:_authToken=${NPM_TOKEN}\n"},
			inside: "@acme:registry=https://private.test/a/b/", sent: "Bearer made-up-token",
		},
		"pypi, in the address": {env: map[string]string{"PIP_INDEX_URL": "https://ci:made-up-password@mirror.test/simple/"}, inside: "PIP_INDEX_URL=https://mirror.test/simple", sent: login},
		"cargo, in a variable": {
			env:    map[string]string{"CARGO_REGISTRIES_ACME_INDEX": "sparse+https://mirror.test/index/", "CARGO_REGISTRIES_ACME_TOKEN": "made-up-token"},
			inside: "CARGO_REGISTRIES_ACME_INDEX=sparse+https://mirror.test/index/", sent: "made-up-token",
		},
		"maven, for a mirror": {env: map[string]string{"PASSWORD": "made-up-password"}, sent: login, files: map[string]string{".m2/settings.xml": `<settings>
			<mirrors><mirror><id>m</id><mirrorOf>*</mirrorOf><url>https://mirror.test/m2</url></mirror></mirrors>
			<servers><server><id>m</id><username>ci</username><password>${env.PASSWORD}</password></server></servers></settings>`}},
	} {
		t.Run(name, func(t *testing.T) {
			asCaller(t, c.env, c.files)
			name, _, _ := strings.Cut(name, ",")
			plan := planOn(config.Network{Presets: []string{name}})
			outside, err := Survey(t.Context(), plan, SurveyOptions{})
			testkit.Must(t, err)
			preset := outside.Presets[name]
			visible := fmt.Sprintf("%s %s %s", preset.Env, preset.Files, outside.CredentialNames())
			at := slices.IndexFunc(preset.Registries, func(r remote.Registry) bool { return r.Credential.Value != "" })
			if got := preset.Registries[max(at, 0)].Credential; got.Prefix+got.Value != c.sent || !slices.Contains(outside.Secrets(), got.Value) {
				t.Errorf("the credential is %v", got)
			}
			if !strings.Contains(visible, c.inside) || strings.Contains(visible, "made-up") {
				t.Errorf("the sandbox would see %s", visible)
			}
			dummies, err := Survey(t.Context(), plan, SurveyOptions{Dummy: true})
			if sent, _ := json.Marshal(dummies); err != nil || strings.Contains(string(sent), strings.TrimPrefix(strings.TrimPrefix(c.sent, "Basic "), "Bearer ")) {
				t.Errorf("a dummy survey gave %s, %v", sent, err)
			}
		})
	}
}

func TestSurveyNamesWhatIsWrong(t *testing.T) {
	status := []config.Remote{{Name: "status", Upstream: "https://status.site.test", Credential: &config.Credential{Env: "TOKEN"}}}
	bypassed := planOn(config.Network{Name: "deps", Hosts: []config.Host{{Name: "*.site.test", Port: 443}}})
	bypassed.Steps = []config.Step{{Agent: &config.Agent{Preset: "codex"}}}
	two := config.Plan{Steps: []config.Step{{Agent: &config.Agent{Preset: "codex"}}, {Agent: &config.Agent{Preset: "gemini"}}}}
	for want, c := range map[string]struct {
		plan config.Plan
		env  map[string]string
	}{
		"needs TOKEN, which is not set": {config.Plan{Remotes: status}, map[string]string{"TOKEN": " \n"}},
		"TOKEN holds a line break":      {config.Plan{Remotes: status}, map[string]string{"TOKEN": "made-up\nmore"}},
		"holds no PEM certificate":      {config.Plan{Remotes: status}, map[string]string{caFileVariable: os.DevNull}},
		"no Go module proxy":            {planOn(config.Network{Presets: []string{"go"}}), map[string]string{"GOPROXY": "direct"}},
		"OPENAI_API_KEY is not set":     {two, nil},
		"would be sent to both":         {two, map[string]string{"AIRLOCK_MODEL_KEY": "made-up"}},
		"would bypass the checks":       {bypassed, map[string]string{"OPENAI_API_KEY": "made-up", "OPENAI_BASE_URL": "https://gateway.site.test/v1"}},
	} {
		t.Run(want, func(t *testing.T) {
			asCaller(t, c.env, nil)
			_, err := Survey(t.Context(), c.plan, SurveyOptions{})
			if status, fix := fault.Classify(err); status != fault.Misuse || fix == "" || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "made-up") {
				t.Fatal(err)
			}
		})
	}
}

func TestOnlyCertificatesOfACAFileEnter(t *testing.T) {
	ca, err := newAuthority()
	testkit.Must(t, err)
	asCaller(t, nil, map[string]string{"ca.pem": string(ca.pem()) + "-----BEGIN PRIVATE KEY-----\nbWFkZS11cA==\n-----END PRIVATE KEY-----\n"})
	t.Setenv(caFileVariable, inHome("ca.pem"))
	settings := allowing(config.Host{Name: "dep.test", Port: 443})
	settings.Outside, err = Survey(t.Context(), planOn(settings.Network), SurveyOptions{})
	testkit.Must(t, err)
	if bundle := string(open(t, settings).Files()[bundlePath]); !strings.Contains(bundle, string(ca.pem())) || strings.Contains(bundle, "PRIVATE KEY") {
		t.Fatal("the bundle lacks the CA, or holds its key")
	}
}
