//go:build linux

package agent

import (
	"cmp"
	"fmt"
	"os"
	"strings"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/remote"
)

// sharedKeyVariable holds the Action's model-key.
const sharedKeyVariable = "AIRLOCK_MODEL_KEY"

// Account is where one agent step's model calls go, and with which key.
type Account struct {
	// Name is the preset's, with a number from its second step on.
	Name       string            `json:"name"`
	Upstream   string            `json:"upstream"`
	Credential remote.Credential `json:"credential"`
}

// Host is the name under which the sandbox reaches the account's remote.
func (a Account) Host() string { return a.Name + ".model." + remote.Domain }

// Accounts finds each step's upstream and key. Read returns a variable's value, or "" if it has none.
func Accounts(steps []config.Agent, read func(variable string) (string, error), dummy bool) ([]Account, error) {
	var accounts []Account
	uses, sharedWith := map[string]int{}, ""
	for _, step := range steps {
		p, err := lookUp(step.Preset)
		if err != nil {
			return nil, err
		}
		account := Account{Name: step.Preset, Upstream: p.upstreamFor(step)}
		if uses[step.Preset]++; uses[step.Preset] > 1 {
			account.Name = fmt.Sprintf("%s-%d", step.Preset, uses[step.Preset])
		}
		key, err := p.findKey(step, read)
		if err != nil {
			return nil, err
		}
		if key.variable == sharedKeyVariable && !dummy {
			if sharedWith = cmp.Or(sharedWith, account.Upstream); sharedWith != account.Upstream {
				return nil, fault.Misusef("%s would be sent to both %s and %s", sharedKeyVariable, sharedWith, account.Upstream).
					WithFix("Give each agent step its own `key-env`.")
			}
		}
		account.Credential = key.sentAs
		accounts = append(accounts, account)
	}
	return accounts, nil
}

// upstreamFor honours the variable that sends the caller's own CLI to a gateway, since the key is then the gateway's.
func (p preset) upstreamFor(step config.Agent) string {
	upstream := strings.TrimRight(cmp.Or(step.Upstream, os.Getenv(p.upstreamVariable), config.DefaultUpstream(step.Preset)), "/")
	// Gateways publish their address with or without the version that every route starts with.
	return strings.TrimSuffix(upstream, "/"+strings.Split(p.routes[0], "/")[1])
}

func (p preset) findKey(step config.Agent, read func(string) (string, error)) (keySource, error) {
	sources := append([]keySource{{sharedKeyVariable, p.keys[0].sentAs}}, p.keys...)
	if step.KeyEnv != "" {
		sources = []keySource{{step.KeyEnv, p.keys[0].sentAs}}
		for _, usual := range p.keys {
			if usual.variable == step.KeyEnv {
				sources[0] = usual
			}
		}
	}
	for _, source := range sources {
		var err error
		if source.sentAs.Value, err = read(source.variable); err != nil || source.sentAs.Value != "" {
			return source, err
		}
	}
	variable := cmp.Or(step.KeyEnv, p.keys[0].variable)
	missing := fault.Misusef("the agent %s needs a model key, and %s is not set", step.Preset, variable)
	if step.KeyEnv != "" {
		return keySource{}, missing.WithFix("Set %s where Airlock runs. It never enters the sandbox.", variable)
	}
	return keySource{}, missing.WithFix("Set %s or %s; in a workflow, give the Action a `model-key`. The key never enters the sandbox.", variable, sharedKeyVariable)
}
