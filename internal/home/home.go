// Package home finds the folder that holds a user's keys and local state.
package home

import (
	"os"
	"path/filepath"

	"github.com/airlock-action/airlock/internal/fault"
)

// Variable names the environment variable that moves the folder.
const Variable = "AIRLOCK_HOME"

// Dir returns the folder as an absolute path. It may not exist yet.
func Dir() (string, error) {
	if dir := os.Getenv(Variable); dir != "" {
		return filepath.Abs(dir)
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return "", fault.Misusef("no place for keys and parcels: %w", err).WithFix("set %s to a folder of your own", Variable)
	}
	return filepath.Join(config, "airlock"), nil
}

// Make returns a folder under Dir, and creates it for the user alone if it is missing.
func Make(name string) (string, error) {
	dir, err := Dir()
	if err != nil {
		return "", err
	}
	dir = filepath.Join(dir, name)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", fault.Failf("cannot keep local state: %w", err).WithFix("set %s to a folder that you can write", Variable)
	}
	return dir, nil
}
