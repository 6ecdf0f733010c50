//go:build linux

package egress

import (
	"cmp"
	"errors"
	"fmt"
	"net"
	"slices"
	"sync"

	"github.com/airlock-action/airlock/internal/parcel"
)

// maxDecisions bounds the distinct lines of each kind, since the sandbox chooses the names.
const maxDecisions = 500

const learnedReason = "allowed only by --learn"

// decisions counts what was allowed and denied, one line for each destination and reason.
type decisions struct {
	// network names the allowlist that a fix would go in.
	network string

	mu     sync.Mutex
	counts map[parcel.Connection]int
	lines  map[bool]int
}

func newDecisions(network string) *decisions {
	return &decisions{network: network, counts: map[parcel.Connection]int{}, lines: map[bool]int{}}
}

func (d *decisions) count(line parcel.Connection) { d.add(line, 1) }

func (d *decisions) add(line parcel.Connection, times int) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.counts[line] == 0 {
		if d.lines[line.Allowed]++; d.lines[line.Allowed] > maxDecisions {
			line = parcel.Connection{Host: "(other hosts)", Allowed: line.Allowed, Reason: fmt.Sprintf("only the first %d are listed", maxDecisions)}
		}
	}
	d.counts[line] += times
}

func (d *decisions) allow(at endpoint, how action) {
	line := parcel.Connection{Host: at.name, Port: at.port, Allowed: true}
	if how.learned {
		line.Reason, line.Fix = learnedReason, d.fix(allowItem(at))
	}
	d.count(line)
}

// unreached counts a connection that was allowed and that the other side did not take.
func (d *decisions) unreached(at endpoint, err error) {
	// The outer error names an ephemeral port, which would make each line distinct.
	if failure, is := errors.AsType[*net.OpError](err); is && failure.Op != "dial" {
		err = failure.Err
	}
	d.count(parcel.Connection{Host: at.name, Port: at.port, Allowed: true, Reason: "not reached: " + err.Error()})
}

func (d *decisions) deny(at endpoint, reason, fix string) {
	d.count(parcel.Connection{Host: at.name, Port: at.port, Reason: reason, Fix: fix})
}

// unlisted denies a name, or a port of a name, that no rule allows.
func (d *decisions) unlisted(at endpoint, rules *policy, times int) {
	line := parcel.Connection{Host: at.name, Port: at.port}
	switch {
	case isOwn(at.name) && rules.knows(at.name):
		line.Reason, line.Fix = "a remote listens only on port 80", "call it as http://"+at.name
	case isOwn(at.name):
		line.Reason = "no remote has this name"
	case slices.Contains(rules.guarded, at.name):
		line.Reason = "this host is reached only through its remote"
	default:
		// A preset is the narrower way to allow a registry.
		line.Reason, line.Fix = "not in the allowlist", d.fix(cmp.Or(presetServing(at.name), allowItem(at)))
	}
	d.add(line, times)
}

func (d *decisions) fix(item string) string {
	if d.network == "" || d.network == "none" {
		return fmt.Sprintf("add `networks: {web: {allow: [%s]}}` and use that network", item)
	}
	return fmt.Sprintf("add `- %s` to networks.%s.allow", item, d.network)
}

func allowItem(at endpoint) string {
	if at.port == 0 || at.port == 443 {
		return at.name
	}
	return at.String()
}

func (d *decisions) list() []parcel.Connection {
	d.mu.Lock()
	defer d.mu.Unlock()
	var lines []parcel.Connection
	for line, count := range d.counts {
		line.Count = count
		lines = append(lines, line)
	}
	slices.SortFunc(lines, func(a, b parcel.Connection) int {
		return cmp.Or(cmp.Compare(a.Host, b.Host), cmp.Compare(a.Port, b.Port), cmp.Compare(a.Reason, b.Reason))
	})
	return lines
}

// Learned returns the `allow` items that a learning run used and its task file lacks.
func Learned(connections []parcel.Connection) []string {
	var items []string
	for _, line := range connections {
		if line.Allowed && line.Reason == learnedReason {
			items = append(items, allowItem(endpoint{line.Host, line.Port}))
		}
	}
	slices.Sort(items)
	return slices.Compact(items)
}
