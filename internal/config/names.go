package config

import (
	"cmp"
	"path"
	"strings"
	"unicode"

	"github.com/airlock-action/airlock/internal/strict"
)

const (
	lowerAndDigits = "abcdefghijklmnopqrstuvwxyz0123456789"
	upper          = "ABCDEFGHIJKLMNOPQRSTUVWXYZ"
	maxName        = 63
	maxTitle       = 200
	// maxArgument is just under what Linux lets one argument or variable hold.
	maxArgument = 120 << 10
)

// slug returns the nearest name made of the alphabet, with a letter or digit at each end.
func slug(text, alphabet string) string {
	if !strings.Contains(alphabet, upper) {
		text = strings.ToLower(text)
	}
	joined := strings.Join(strings.FieldsFunc(text, func(r rune) bool { return !strings.ContainsRune(alphabet, r) }), "-")
	return strings.Trim(joined[:min(len(joined), maxName)], "-_.")
}

// taskName returns a name that is safe in a file name and in a git ref.
func (r *resolver) taskName(file string) string {
	written := r.file.Name
	if !r.Has("name") {
		base := path.Base(strings.ReplaceAll(file, `\`, "/"))
		written = strings.TrimSuffix(base, path.Ext(base))
	}
	name := slug(written, lowerAndDigits+upper+"-_.")
	if strings.Contains(name, "..") || strings.HasSuffix(name, ".lock") {
		name = strings.ReplaceAll(name, ".", "-")
	}
	name = cmp.Or(name, "task")
	if r.Has("name") && name != written {
		r.Addf("name", "%s cannot be part of a branch's name; use letters, digits, - and _, as in %s", strict.Quote(written), strict.Quote(name))
	}
	return name
}

// axisName checks the name of a network or a mounts, which becomes half of an entry's.
func (r *resolver) axisName(path, name, builtIn string) {
	if name == builtIn {
		r.Addf(path, "%s is built in and cannot be changed; choose another name, and list it in the matrix", strict.Quote(name))
	}
	r.name(path, name, lowerAndDigits+"-_")
}

// hostLabel checks the name of a remote or a service, which steps look up in DNS.
func (r *resolver) hostLabel(path, name string) {
	if name == "localhost" || name != "" && strings.Trim(name, "0123456789") == "" {
		r.Addf(path, "%s already means an address; choose another name", strict.Quote(name))
	}
	r.name(path, name, lowerAndDigits+"-")
}

func (r *resolver) name(path, name, alphabet string) {
	if nearest := cmp.Or(slug(name, alphabet), "name"); nearest != name {
		r.Addf(path, "%s is not a usable name; use up to %d lower-case letters, digits and hyphens, as in %s", strict.Quote(name), maxName, strict.Quote(nearest))
	}
}

// title checks a short line of text.
func (r *resolver) title(path, text string) string {
	if text = strings.TrimSpace(r.command(path, text)); len(text) > maxTitle || hasControl(text) {
		r.Addf(path, "want one line of up to %d characters, found %s", maxTitle, strict.Quote(text))
	}
	return text
}

// command checks text that, where it is set, must say something.
func (r *resolver) command(path, text string) string {
	if r.Has(path) && strings.TrimSpace(text) == "" {
		r.Addf(path, "the value is empty; give one, or remove the key")
	}
	if len(text) > maxArgument && !strings.HasSuffix(path, ".prompt") {
		r.Addf(path, "the value is longer than the cap of %s; put it in a file of the repository", strict.Size(maxArgument))
	}
	return text
}

// notEmpty refuses a list that is set and empty, where that could mean all or none.
func (r *resolver) notEmpty(path string, length int, fix string) {
	if r.Has(path) && length == 0 {
		r.Addf(path, "the list is empty; %s", fix)
	}
}

func (r *resolver) stepEnv() map[string]string {
	for _, name := range keys(r.file.Env) {
		if name == "HOME" || name == "PATH" {
			r.Addf("env."+name, "Airlock sets %s itself; export it in the step that needs another", name)
		}
	}
	return r.env("env", r.file.Env)
}

func (r *resolver) env(path string, env map[string]string) map[string]string {
	for _, name := range keys(env) {
		switch key := path + "." + name; {
		case !isEnvName(name):
			r.Addf(key, "%s is not a variable's name; use letters, digits and _", strict.Quote(name))
		case strings.HasPrefix(name, "AIRLOCK_"):
			r.Addf(key, "names that start with AIRLOCK_ are Airlock's own; choose another")
		case strings.Contains(env[name], "${{"):
			r.Addf(key, "${{ }} is not expanded in a task file; write the value itself, or give a secret to a remote, which keeps it outside")
		case len(env[name]) > maxArgument:
			r.command(key, env[name])
		}
	}
	return env
}

func isEnvName(name string) bool {
	return name != "" && strings.Trim(name, lowerAndDigits+upper+"_") == "" && (name[0] < '0' || name[0] > '9')
}

func hasControl(text string) bool { return strings.ContainsFunc(text, unicode.IsControl) }
