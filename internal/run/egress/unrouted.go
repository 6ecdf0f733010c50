//go:build linux

package egress

import (
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/airlock-action/airlock/internal/parcel"
)

// routeCounter reads how often the kernel found no IPv4 route in a namespace.
// Such an attempt makes no packet, so its number is all that can be known of it.
type routeCounter struct {
	mu    sync.Mutex
	file  *os.File
	taken int
}

// openRouteCounter stays with the calling thread's namespace.
func openRouteCounter() (*routeCounter, error) {
	file, err := os.Open("/proc/thread-self/net/snmp")
	if err != nil {
		return nil, err
	}
	return &routeCounter{file: file}, nil
}

// take returns the attempts since the last call, and none once the file is closed.
func (c *routeCounter) take() int {
	c.mu.Lock()
	defer c.mu.Unlock()
	// The file starts with a line of IP's counters' names, and a line of their values.
	table, _ := io.ReadAll(io.NewSectionReader(c.file, 0, 1024))
	names, rest, _ := strings.Cut(string(table), "\n")
	at, values := slices.Index(strings.Fields(names), "OutNoRoutes"), strings.Fields(rest)
	if at < 0 || at >= len(values) {
		return 0
	}
	total, _ := strconv.Atoi(values[at])
	fresh := total - c.taken
	c.taken = total
	return fresh
}

// noteUnrouted charges the attempts on outside addresses to the regime in force.
func (n *Network) noteUnrouted() {
	if attempts := n.unrouted.take(); attempts > 0 {
		decisions := n.regime.Load().decisions
		decisions.add(parcel.Connection{
			Host: "(a raw address)", Reason: "a sandbox reaches only names",
			Fix: "use a name, and " + decisions.fix(`{host: NAME, port: PORT, to: "ADDRESS:PORT"}`),
		}, attempts)
	}
}
