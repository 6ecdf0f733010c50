package config

import (
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/airlock-action/airlock/internal/strict"
)

// MaxReadMounts caps the host folders of one entry.
const MaxReadMounts = 64

// systemPlaces are the sandbox's own. A mount may not be one, be in one or hold one.
func systemPlaces() []string {
	return []string{
		"/workspace", "/inputs", "/reports", "/opt/airlock", "/.airlock", "/home", "/root", "/tmp", "/run", "/var/run", "/var/tmp",
		"/proc", "/sys", "/dev", "/etc", "/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32",
	}
}

func (r *resolver) mounts() map[string]Mounts {
	all := map[string]Mounts{DefaultMounts: {Name: DefaultMounts}}
	for _, name := range keys(r.file.Mounts) {
		key, block := "mounts."+name, r.file.Mounts[name]
		r.axisName(key, name, DefaultMounts)
		all[name] = Mounts{
			Name:             name,
			ReadOnlyCheckout: block.Checkout == "read",
			Include:          r.paths(key+".include", block.Include, "the checkout"),
			Read:             r.readMounts(key+".read", block.Read),
		}
	}
	return all
}

func (r *resolver) readMounts(key string, blocks []readBlock) []ReadMount {
	if len(blocks) > MaxReadMounts {
		r.Addf(key, "%d folders are more than the cap of %d; mount a folder that holds several", len(blocks), MaxReadMounts)
		return nil
	}
	var mounts []ReadMount
	taken := systemPlaces()
	for i, block := range blocks {
		item := strict.Index(key, i)
		mount := ReadMount{From: r.absolute(item+".from", block.From), To: r.absolute(item+".to", block.To)}
		if mount.To == "" {
			continue
		}
		if i := slices.IndexFunc(taken, func(place string) bool { return holds(place, mount.To) || holds(mount.To, place) }); i >= 0 {
			r.Addf(item+".to", "%s overlaps %s in the sandbox; choose a place of its own, such as /fixtures", strict.Quote(block.To), taken[i])
		}
		mounts, taken = append(mounts, mount), append(taken, mount.To)
	}
	return mounts
}

func (r *resolver) absolute(key, written string) string {
	if !path.IsAbs(written) || hasControl(written) {
		r.Addf(key, "want an absolute path on one line, found %s; ~ and variables are not expanded", strict.Quote(written))
		return ""
	}
	return path.Clean(written)
}

// holds reports whether inner is outer or lies in it. Both are absolute and clean.
func holds(outer, inner string) bool {
	return outer == "/" || strings.HasPrefix(inner+"/", outer+"/")
}

// paths checks a list of paths that must lie in the folder called within.
func (r *resolver) paths(key string, written []string, within string) []string {
	var paths []string
	for i, text := range written {
		paths = append(paths, r.path(strict.Index(key, i), text, within))
	}
	return paths
}

// path returns the clean form of a relative path, or "" after saying what is wrong with it.
func (r *resolver) path(key, written, within string) string {
	if strings.Contains(written, "*") {
		r.Addf(key, "%s is a pattern; name each file or folder", strict.Quote(written))
		return ""
	}
	return r.pattern(key, written, within)
}

// pattern is path for a key that also takes wildcards.
func (r *resolver) pattern(key, written, within string) string {
	clean, typed := path.Clean(written), strict.Quote(written)
	switch {
	case strings.Contains(written, `\`) || hasControl(written):
		r.Addf(key, "%s holds a backslash or a control character; write the path on one line, with /", typed)
	case !isInside(clean) || strings.HasPrefix(written, "~") || strings.HasPrefix(written, "$"):
		r.Addf(key, "%s is not a path inside %s; write it relative to there", typed, within)
	case slices.Contains(strings.Split(strings.ToLower(clean), "/"), ".git"):
		r.Addf(key, "%s is in .git, which holds the job's token and never enters; remove it", typed)
	default:
		return clean
	}
	return ""
}

// isInside reports whether a clean path names something below its starting folder, on any system.
func isInside(clean string) bool {
	onDrive := len(clean) > 2 && clean[1] == ':' && (clean[2] == '/' || clean[2] == '\\')
	return clean != "." && !path.IsAbs(clean) && !onDrive && !strings.HasPrefix(clean+"/", "../")
}

func (r *resolver) mayChange() []string {
	r.notEmpty("may-change", len(r.file.MayChange), "list patterns, or forbid all changes with a mounts that has `checkout: read`")
	var patterns []string
	for i, written := range r.file.MayChange {
		pattern := strings.TrimPrefix(strings.TrimPrefix(written, "./"), "/")
		if strings.HasSuffix(pattern, "/") {
			pattern += "**"
		}
		if !doublestar.ValidatePattern(pattern) || !isInside(pattern) || path.Clean(pattern) != pattern || strings.HasPrefix(pattern, "!") {
			r.Addf(strict.Index("may-change", i), `%s is not a pattern such as "src/**" or "**/*.md"; to exclude paths, deny them in the gate policy`, strict.Quote(written))
		}
		patterns = append(patterns, pattern)
	}
	return patterns
}
