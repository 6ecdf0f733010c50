package inspect

import (
	"path"
	"slices"
	"strings"
	"unicode"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
)

func (in *inspector) path(change quarantine.Change) {
	name, task := change.Path, in.Manifest.Task
	if in.Secrets.In([]byte(name)) {
		in.add(Leak(name))
	}
	if readsAsGit(name) {
		in.add(block("git-path", name, "could be read as .git"))
	}
	in.add(in.Paths.Judge(name, gate.Scope{Files: task.Files, MayChange: task.MayChange})...)
	if rule, message := role(gate.Fold(name)); rule != "" {
		in.add(flag(rule, name, "%s", message))
	}
	if emptied := change.New.Size == 0 && change.Old.Size > 0; (emptied || !change.New.Exists()) && IsTest(name) {
		in.add(flag("deleted-test", name, "a test is deleted, emptied or moved"))
	}
	if !change.Old.Exists() && strings.ContainsFunc(name, func(r rune) bool { return unicode.IsControl(r) || isInvisible(r) }) {
		in.add(flag("invisible", name, "its name has an invisible or direction-changing character"))
	}
}

func (in *inspector) mode(change quarantine.Change) {
	name, before, after := change.Path, change.Old.Mode, change.New.Mode
	switch {
	case before == quarantine.Submodule || after == quarantine.Submodule:
		in.add(flag("submodule", name, "a submodule changes, and the code that it points to is not in this diff"))
	case after == quarantine.Executable && before != after:
		in.add(flag("executable", name, "is now executable"))
	case after == quarantine.Executable:
		in.add(flag("executable", name, "an executable changes"))
	}
}

// readsAsGit knows the spellings of .git on macOS and Windows: case, ignored characters, streams and short names.
func readsAsGit(name string) bool {
	for part := range strings.SplitSeq(gate.Fold(name), "/") {
		part, _, _ = strings.Cut(part, ":")
		if part = strings.TrimRight(part, ". "); part == ".git" || part == "git~1" || part == "" && strings.Contains(name, `..\`) {
			return true
		}
	}
	return false
}

// role says why a file matters beyond its own text. The lists are in lower case, as the folded path is.
func role(folded string) (rule, message string) {
	base, folders := path.Base(folded), strings.Split(path.Dir(folded), "/")
	is := func(patterns string) bool { return matchesAny(patterns, base) }
	under := func(names string) bool {
		return slices.ContainsFunc(folders, func(folder string) bool { return matchesAny(names, folder) })
	}
	switch {
	case is(lockfiles):
		return "lockfile", "a lockfile changes which code is installed"
	case is(installScripts) || under(".husky .githooks .devcontainer"):
		return "install-script", "runs when the project is installed, opened or committed to"
	case is(manifests) || under(".cargo .mvn") || under("requirements") && is("*.txt *.in"):
		return "manifest", "a manifest or its settings change dependencies or the build"
	case is(agentFiles) || under(".claude .codex .gemini .cursor .agents .windsurf .clinerules"):
		return "agent-instructions", "instructs the agents that work here later"
	case is(".gitattributes .gitmodules .gitignore .lfsconfig"):
		return "attributes", "changes how git shows, stores or fetches files"
	case is(".gitlab-ci.yml .travis.yml jenkinsfile azure-pipelines.yml action.yml action.yaml") || under(".circleci .buildkite"):
		return "ci", "runs in CI, where credentials are"
	}
	return "", ""
}

const (
	lockfiles = "*.lock *.lockb *.lockfile *-lock.json *-lock.yaml *.lock.json *.lock.hcl go.sum go.work.sum npm-shrinkwrap.json package.resolved"
	manifests = "go.mod go.work package.json deno.json pnpm-workspace.yaml .npmrc .yarnrc .yarnrc.yml cargo.toml pyproject.toml setup.cfg pipfile " +
		"*requirements*.txt *requirements*.in constraints*.txt pip.conf environment.yml gemfile *.gemspec composer.json pom.xml *.gradle *.gradle.kts " +
		"gradle-wrapper.properties *.csproj nuget.config package.swift podfile pubspec.yaml mix.exs makefile cmakelists.txt dockerfile"
	installScripts = "setup.py build.rs binding.gyp extconf.rb *.pth .pnpmfile.cjs install.* preinstall.* postinstall.* " +
		".envrc .pre-commit-config.yaml lefthook.yml tasks.json gradlew mvnw"
	agentFiles = "agents.md agents.override.md claude.md claude.local.md gemini.md skill.md copilot-instructions.md *.instructions.md " +
		".cursorrules .windsurfrules .clinerules .mcp.json mcp.json .aider.conf.yml"
)

// IsTest reports whether the path is that of a test, by the habits of the common languages.
func IsTest(name string) bool {
	folders := strings.Split(strings.ToLower(path.Dir(name)), "/")
	return matchesAny("test.* tests.* *_test.* test_*.* *.test.* *.spec.* *_spec.* *Test.* *Tests.* conftest.py", path.Base(name)) ||
		slices.ContainsFunc(folders, func(folder string) bool { return matchesAny("test tests __tests__ spec testdata e2e", folder) })
}

func matchesAny(patterns, name string) bool {
	for pattern := range strings.FieldsSeq(patterns) {
		if matched, _ := path.Match(pattern, name); matched {
			return true
		}
	}
	return false
}
