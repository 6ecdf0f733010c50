package config

import (
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/fault"
)

// Under refuses a plan that asks for more than a policy's `tasks` allow. A default limit is lowered to fit.
func (p Plan) Under(policy gate.Policy) (Plan, error) {
	for _, rules := range policy.Tasks {
		var excess []string
		for key, items := range p.reach() {
			for _, item := range items {
				if !rules.Permits(key, item) {
					excess = append(excess, fmt.Sprintf("%s is not under tasks.%s", item, key))
				}
			}
		}
		l, most, defaults := &p.Limits, rules.Limits, DefaultLimits()
		excess = slices.Concat(excess,
			lower("time", &l.Time, defaults.Time, most.Time), lower("memory", &l.Memory, defaults.Memory, most.Memory),
			lower("cpus", &l.CPUs, defaults.CPUs, most.CPUs), lower("processes", &l.Processes, defaults.Processes, most.Processes),
			lower("storage", &l.Storage, defaults.Storage, most.Storage), lower("output", &l.Output, defaults.Output, most.Output))
		if len(excess) > 0 {
			slices.Sort(excess)
			return Plan{}, fault.Refusef("the task asks for more than %s allows: %s", rules.From, strings.Join(slices.Compact(excess), "; ")).
				WithFix("narrow the task, or have that policy changed; `airlock plan --explain` lists its rules")
		}
	}
	return p, nil
}

func lower[T ~int64 | ~float64](key string, limit *T, byDefault, most T) []string {
	switch {
	case most == 0:
	case *limit > most:
		return []string{fmt.Sprintf("limits.%s is above tasks.limits.%s", key, key)}
	case *limit == 0 && byDefault > most:
		*limit = most
	}
	return nil
}

// reach lists all that the plan takes from outside, by the keys of gate.TaskRules.
func (p Plan) reach() map[string][]string {
	reach := map[string][]string{"images": {p.Image}}
	add := func(key string, items ...string) {
		reach[key] = append(reach[key], slices.DeleteFunc(slices.Clone(items), func(item string) bool { return item == "" })...)
	}
	addNetwork := func(network Network) {
		add("allow", network.Presets...)
		for _, host := range network.Hosts {
			add("allow", net.JoinHostPort(host.Name, strconv.Itoa(int(host.Port))), host.To)
		}
	}
	for _, entry := range p.Entries {
		addNetwork(entry.Network)
		for _, mount := range entry.Mounts.Read {
			add("read", mount.From)
		}
	}
	if p.Setup != nil {
		addNetwork(p.Setup.Network)
	}
	for _, service := range p.Services {
		add("images", service.Image)
	}
	for _, remote := range p.Remotes {
		add("upstreams", remote.Upstream)
	}
	for _, step := range p.Steps {
		if step.Agent != nil {
			add("agents", step.Agent.Preset)
			add("upstreams", step.Agent.Upstream)
		}
	}
	return reach
}
