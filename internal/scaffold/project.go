package scaffold

import (
	"encoding/json"
	"io/fs"
	"slices"
	"strings"
)

// Project is what a project's own files say about how it is built.
type Project struct {
	Presets, Setup, Validate []string
}

// Detect looks at the manifests in a project's root.
func Detect(root fs.FS) (p Project) {
	has := func(names ...string) bool {
		return slices.ContainsFunc(names, func(name string) bool {
			_, err := fs.Stat(root, name)
			return err == nil
		})
	}
	if has("go.mod") {
		p.add("go", "go mod download", "go test ./...")
	}
	switch {
	case has("package-lock.json", "npm-shrinkwrap.json"):
		p.add("npm", "npm ci", npmTest(root))
	case has("yarn.lock", "pnpm-lock.yaml", "bun.lock", "bun.lockb"):
		p.add("npm", "", "")
	case has("package.json"):
		p.add("npm", "npm install --no-package-lock", npmTest(root))
	}
	if has("pyproject.toml", "requirements.txt", "setup.py") {
		p.add("pypi", "", "")
	}
	if has("Cargo.toml") {
		p.add("cargo", "", "cargo test")
	}
	if has("pom.xml") {
		p.add("maven", "", "mvn --batch-mode --quiet test")
	}
	return p
}

func (p *Project) add(preset, setup, validate string) {
	p.Presets = append(p.Presets, preset)
	if setup != "" {
		p.Setup = append(p.Setup, setup)
	}
	if validate != "" {
		p.Validate = append(p.Validate, validate)
	}
}

// npmTest leaves out the script that `npm init` writes, which always fails.
func npmTest(root fs.FS) string {
	var manifest struct{ Scripts struct{ Test string } }
	data, _ := fs.ReadFile(root, "package.json")
	if json.Unmarshal([]byte(strings.TrimPrefix(string(data), "\ufeff")), &manifest) != nil || manifest.Scripts.Test == "" || strings.Contains(manifest.Scripts.Test, "no test specified") {
		return ""
	}
	return "npm test"
}
