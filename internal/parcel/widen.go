package parcel

import (
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/netrule"
)

// Fingerprint digests what an entry was given and what enforced it: mounts,
// network, credential names and runtime. It leaves out all that differs between
// two runs of one configuration, such as times, evidence and the container's id.
func Fingerprint(r Record) string {
	hash := sha256.New()
	set := func(name string, values ...string) {
		fmt.Fprintf(hash, "%s %q\n", name, slices.Compact(slices.Sorted(slices.Values(values))))
	}
	var mounts []string
	for _, m := range r.Permitted.Mounts {
		mounts = append(mounts, fmt.Sprintf("%q %q %t", m.Path, m.Source, m.Writable))
	}
	set("mounts", mounts...)
	set("network", r.Permitted.Network...)
	set("remotes", r.Permitted.Remotes...)
	set("services", r.Permitted.Services...)
	set("credentials", r.Permitted.Credentials...)
	set("toolchains", r.Runtime.Toolchains...)
	rt := r.Runtime
	fmt.Fprintf(hash, "runtime %q\n", []string{rt.Airlock, rt.BuildKit, rt.Runc, rt.Kernel, rt.Cgroup, rt.Image, rt.ImageDigest})
	return fmt.Sprintf("%x", hash.Sum(nil))
}

// Widened says, in one sentence each, what after permits or leaves unproven that before did not.
func Widened(before, after Record) []string {
	if after.Result == Unsupported {
		return nil
	}
	was, now := before.Permitted, after.Permitted
	changes := slices.Concat(
		widerMounts(was.Mounts, now.Mounts),
		added("the network now allows %s", was.Network, now.Network, ruleCovers),
		added("a remote now allows %s", was.Remotes, now.Remotes, routeCovers),
		added("the service %s is new", was.Services, now.Services, same),
		added("the credential %s is now used", was.Credentials, now.Credentials, same),
		added("the variable %s now enters", was.Env, now.Env, same),
		raisedLimits(was.Limits, now.Limits),
		added("the probe %s no longer runs", ownProbes(after), ownProbes(before), same),
	)
	for _, name := range slices.Sorted(maps.Keys(was.MaxCalls)) {
		if now.MaxCalls[name] > was.MaxCalls[name] {
			changes = append(changes, fmt.Sprintf("the remote %s now takes %d calls, and took %d", name, now.MaxCalls[name], was.MaxCalls[name]))
		}
	}
	if old := before.Runtime.Image; old != after.Runtime.Image && old != "" {
		changes = append(changes, fmt.Sprintf("the image is now %s, and was %s", after.Runtime.Image, old))
	}
	for _, b := range before.Boundaries {
		passes := func(now Boundary) bool { return now.Name == b.Name && now.Status == Pass }
		if b.Status == Pass && !slices.ContainsFunc(after.Boundaries, passes) {
			changes = append(changes, fmt.Sprintf("the %s boundary no longer passes", b.Name))
		}
	}
	return changes
}

func added(format string, was, now []string, covers func(earlier, later string) bool) (changes []string) {
	for _, value := range now {
		if !slices.ContainsFunc(was, func(old string) bool { return covers(old, value) }) {
			changes = append(changes, fmt.Sprintf(format, value))
		}
	}
	return changes
}

func same(a, b string) bool { return a == b }

// ruleCovers knows that a wildcard takes in a narrower rule with the same port and target.
func ruleCovers(old, rule string) bool {
	oldHost, oldRest, _ := strings.Cut(old, ":")
	host, rest, _ := strings.Cut(rule, ":")
	return oldRest == rest && netrule.Matches(oldHost, host)
}

// routeCovers knows that a wildcard takes in a narrower route. A single star must not be taken to cover a double one.
func routeCovers(old, route string) bool {
	return old == route || !strings.Contains(route, "**") && netrule.MatchPath(strings.Split(old, "/"), strings.Split(route, "/"))
}

// ownProbes names the probes that came from the task file.
func ownProbes(r Record) (names []string) {
	for _, b := range r.Boundaries {
		for _, p := range b.Probes {
			if strings.HasPrefix(p.Name, b.Name+".own.") {
				names = append(names, p.Name)
			}
		}
	}
	return names
}

func widerMounts(was, now []Mount) (changes []string) {
	for _, m := range now {
		switch i := slices.IndexFunc(was, func(old Mount) bool { return old.Path == m.Path }); {
		case slices.Contains(was, m):
		case i < 0 && m.Writable:
			changes = append(changes, fmt.Sprintf("%s is now mounted writable, from %s", m.Path, m.Source))
		case i < 0:
			changes = append(changes, fmt.Sprintf("%s is now mounted, from %s", m.Path, m.Source))
		case m.Writable && !was[i].Writable:
			changes = append(changes, m.Path+" is now writable")
		case m.Source != was[i].Source:
			changes = append(changes, fmt.Sprintf("%s now shows %s, and showed %s", m.Path, m.Source, was[i].Source))
		}
	}
	return changes
}

// raisedLimits passes over a default that only follows the machine's size.
func raisedLimits(was, now []Limit) (changes []string) {
	for _, old := range was {
		switch i := slices.IndexFunc(now, func(l Limit) bool { return l.Key == old.Key }); {
		case i < 0:
			changes = append(changes, fmt.Sprintf("the %s limit of %s is gone", old.Key, old.Setting))
		case now[i].Value > old.Value && (!old.Shrunk || !now[i].Shrunk):
			changes = append(changes, fmt.Sprintf("the %s limit rose from %s to %s", old.Key, old.Setting, now[i].Setting))
		}
	}
	return changes
}
