//go:build linux

package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"
)

// editTask appends one line that no run has appended before, so that each has a patch of its own.
const editTask = "steps:\n  - run: date +%s%N >> notes.txt\n"

// taskFile writes a task outside any checkout.
func (l *lab) taskFile(name, body string) string { return l.write(name+".yml", "version: 1\n"+body) }

// repo returns a repository whose files a shell command made. It is made once.
func (l *lab) repo(name, fill string) string {
	if dir, made := l.repos[name]; made {
		return dir
	}
	dir := l.path(name)
	l.check(os.RemoveAll(dir))
	l.write(name+"/notes.txt", "notes\n")
	l.write(name+"/.github/airlock-gate.yml", "version: 1\npatch: {max-files: 100000, max-size: 1GiB}\n")
	// Objects go straight into one pack, as a clone has them.
	l.run(dir, "bash", "-ec", fill+"; git init -q -b main; git -c core.bigFileThreshold=1 -c core.compression=1 add -Af; git commit -qm Start")
	// Git distrusts its index for files as new as the index is.
	time.Sleep(time.Second)
	l.run(dir, "git", "status")
	l.repos[name] = dir
	return dir
}

func (l *lab) goTree(name, part string) string {
	root := strings.TrimSpace(l.run("", "go", "env", "GOROOT").stdout)
	return l.repo(name, fmt.Sprintf("cp -rL --no-preserve=mode '%s/.' .", filepath.Join(root, part)))
}

// small is Go's net/http, of about 100 files.
func (l *lab) small() string { return l.goTree("small", "src/net/http") }

// large is Go's whole tree, of about 15,000 files.
func (l *lab) large() string { return l.goTree("large", ".") }

// generated is a repository of short files that all differ, a hundred to a folder.
func (l *lab) generated(files int) string {
	return l.repo(fmt.Sprint("files-", files), fill(files))
}

func fill(files int) string {
	return fmt.Sprintf(`seq -f src/%%.0f 0 %d | xargs mkdir -p
		awk 'BEGIN { for (i = 0; i < %d; i++) { f = "src/" int(i / 100) "/" i ".txt"; print "file " i > f; close(f) } }'`, (files-1)/100, files)
}

// srt prefixes a command with the sandbox runtime, allowed to reach one address.
func (l *lab) srt(allowed string, args ...string) []string {
	settings := l.write("srt.json", fmt.Sprintf(`{"network": {"allowedDomains": [%q], "deniedDomains": []},
		"filesystem": {"denyRead": [], "allowWrite": ["."], "denyWrite": []}}`, allowed))
	return append([]string{"srt", "--settings", settings}, args...)
}

// exec prefixes a command with Airlock's sandbox.
func (l *lab) exec(config string, args ...string) []string {
	return append([]string{l.airlock, "exec", "--config", config, "--"}, args...)
}

// allowlist is the part of a task that lets steps reach bench.test, served at an address.
func allowlist(address string) string {
	return fmt.Sprintf("networks:\n  listed:\n    allow: [{host: bench.test, port: 80, to: %q}]\nmatrix: {network: [listed]}\n", address)
}
