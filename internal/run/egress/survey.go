//go:build linux

package egress

import (
	"context"
	"crypto/rand"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/net/http/httpguts"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/agent"
)

// Outside is what only the caller's environment knows. It holds secrets, so it crosses to the supervisor by pipe.
type Outside struct {
	// Credentials maps the variables that remotes name to their values.
	Credentials map[string]string `json:"credentials,omitempty"`
	// Models holds one account for each agent step, in order.
	Models  []agent.Account   `json:"models,omitempty"`
	Presets map[string]Preset `json:"presets,omitempty"`
	Proxy   Proxy             `json:"proxy,omitzero"`
	// MachineCAs are those that the caller's tools already trust; ExtraCAs were added for Airlock. Both are PEM.
	MachineCAs []byte `json:"machine-cas,omitempty"`
	ExtraCAs   []byte `json:"extra-cas,omitempty"`
}

// SurveyOptions adapt a survey to the command.
type SurveyOptions struct {
	// Dummy makes up every credential, for a run that only tests boundaries.
	Dummy bool
	// Learn prepares for connections that the plan does not list.
	Learn bool
}

// Survey gathers what a plan needs from the caller's environment and toolchains.
func Survey(ctx context.Context, plan config.Plan, options SurveyOptions) (Outside, error) {
	outside := Outside{Credentials: map[string]string{}, Presets: map[string]Preset{}}
	networks, agents := networksOf(plan), agent.Steps(plan)
	if len(networks)+len(agents)+len(plan.Remotes) == 0 && !options.Learn {
		return outside, nil
	}
	outside.Proxy = callerProxy()
	err := outside.surveyCAs()
	if err != nil {
		return Outside{}, err
	}
	credential := readCredential
	if options.Dummy {
		credential = func(string) (string, error) { return dummy(), nil }
	}
	if err := outside.surveyRemotes(plan.Remotes, credential); err != nil {
		return Outside{}, err
	}
	if outside.Models, err = agent.Accounts(agents, credential, options.Dummy); err != nil {
		return Outside{}, err
	}
	if err := outside.surveyPresets(ctx, networks, options.Dummy); err != nil {
		return Outside{}, err
	}
	return outside, outside.refuseBypasses(plan, networks)
}

func dummy() string { return "airlock-dummy-" + rand.Text() }

// networksOf returns the networks in use that allow anything.
func networksOf(plan config.Plan) (networks []config.Network) {
	for _, entry := range plan.Entries {
		if entry.Unsupported == "" {
			networks = append(networks, entry.Network)
		}
	}
	if plan.Setup != nil {
		networks = append(networks, plan.Setup.Network)
	}
	return slices.DeleteFunc(networks, func(network config.Network) bool { return len(network.Hosts)+len(network.Presets) == 0 })
}

// readCredential returns "" for a variable that is not set. Space around a pasted secret is not part of it.
func readCredential(variable string) (string, error) {
	value := strings.TrimSpace(os.Getenv(variable))
	if !httpguts.ValidHeaderFieldValue(value) {
		return "", fault.Misusef("%s holds a line break or a control character, so it cannot be sent in a header", variable).
			WithFix("Set it to the credential alone, on one line.")
	}
	return value, nil
}

func (o *Outside) surveyRemotes(remotes []config.Remote, credential func(string) (string, error)) error {
	for _, declared := range remotes {
		if declared.Credential == nil {
			continue
		}
		variable := declared.Credential.Env
		value, err := credential(variable)
		if err != nil {
			return err
		}
		if value == "" {
			return fault.Misusef("the remote %s needs %s, which is not set", declared.Name, variable).
				WithFix("Set %s where Airlock runs; in a workflow, under the step's `env`. It never enters the sandbox.", variable)
		}
		o.Credentials[variable] = value
	}
	return nil
}

// refuseBypasses finds a plain tunnel to a host whose requests a remote is meant to check.
func (o *Outside) refuseBypasses(plan config.Plan, networks []config.Network) error {
	upstreams := map[string]string{}
	for _, declared := range plan.Remotes {
		upstreams[declared.Upstream] = declared.Name
	}
	for _, account := range o.Models {
		upstreams[account.Upstream] = account.Name
	}
	for _, upstream := range slices.Sorted(maps.Keys(upstreams)) {
		at, _, err := endpointOf(upstream)
		if err != nil {
			return fault.Misusef("the upstream of %s: %w", upstreams[upstream], err)
		}
		for _, network := range networks {
			for _, host := range network.Hosts {
				if host.To == "" && covers(host.Name, at.name) || strings.EqualFold(host.To, at.String()) {
					return fault.Misusef("the network %s allows %s, which would bypass the checks of the remote %s", network.Name, host.Name, upstreams[upstream]).
						WithFix("Remove %s from networks.%s.allow; the remote needs no rule.", host.Name, network.Name)
				}
			}
		}
	}
	return nil
}

// readText reads a file that a person saved, with or without a byte order mark.
func readText(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", err
	}
	text, _, err := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	return text, err
}
