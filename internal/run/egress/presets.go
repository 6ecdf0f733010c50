//go:build linux

package egress

import (
	"context"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/remote"
)

// Preset is where one ecosystem's packages come from on this machine, and how its clients are told.
type Preset struct {
	Registries []remote.Registry `json:"registries"`
	Env        []string          `json:"env,omitempty"`
	Files      map[string][]byte `json:"files,omitempty"`
}

func (o *Outside) surveyPresets(_ context.Context, networks []config.Network, _ bool) error {
	for _, network := range networks {
		for _, name := range network.Presets {
			return fault.Misusef("there is no preset %q", name)
		}
	}
	return nil
}
