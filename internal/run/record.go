//go:build linux

package run

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/run/boundary"
	"github.com/airlock-action/airlock/internal/run/remote"
)

// newRecord has every boundary untested, which is how it stays unless a probe says otherwise.
func newRecord(plan config.Plan, cell config.Entry) parcel.Record {
	record := parcel.Record{
		Version: parcel.Version, Task: plan.Name, Entry: cell.Name, Started: time.Now().UTC().Truncate(time.Second), Result: parcel.Error,
		Boundaries: boundary.Verdicts(nil, "the entry ended before it was tested"),
	}
	if cell.Unsupported != "" {
		record.Result, record.Reason = parcel.Unsupported, cell.Unsupported
		record.Boundaries = boundary.Verdicts(nil, "declared unsupported: "+cell.Unsupported)
	}
	return record
}

// describe records what a container was given. The steps' container is the last to be described.
func (e *entry) describe(c *chamber) {
	permitted := &e.Record.Permitted
	permitted.Mounts, permitted.Env, permitted.Credentials = c.mounts, c.envNames, e.Outside.CredentialNames()
	for _, path := range e.Mounts.Include {
		permitted.Mounts = append(permitted.Mounts, parcel.Mount{Path: checkoutPath + "/" + path, Source: "the host's untracked files", Writable: !c.readOnlyCheckout})
	}
	permitted.Network, permitted.Remotes = c.net.Permitted()
	permitted.Network = append(permitted.Network, e.setupNetwork...)
	permitted.Services, permitted.MaxCalls = nil, map[string]int{}
	for _, r := range c.network.Remotes {
		permitted.MaxCalls[r.Name] = cmp.Or(r.MaxCalls, remote.DefaultMaxCalls)
	}
	for _, s := range e.Plan.Services {
		permitted.Services = append(permitted.Services, fmt.Sprintf("%s:%d (%s)", s.Name, s.Port, imageName(e.Images[s.Image].Ref, e.Images[s.Image].Digest)))
	}
	runtime := &e.Record.Runtime
	runtime.Image, runtime.ImageDigest, runtime.Toolchains = c.image.Ref, c.image.Digest, c.image.Toolchains
	runtime.Cgroup, runtime.Spec = e.group.Version(), c.box.Spec
	e.Record.Activity.Inputs = nil
	for _, name := range slices.Sorted(maps.Keys(e.Inputs)) {
		e.Record.Activity.Inputs = append(e.Record.Activity.Inputs, parcel.Input{Name: name, Digest: fmt.Sprintf("%x", sha256.Sum256(e.Inputs[name]))})
	}
	e.Record.Notes = addNew(e.Record.Notes, c.image.Notes)
	e.Record.Limitations = addNew(e.Record.Limitations, slices.Concat(e.limitations(c), e.unmarked, c.net.Limitations()))
}

func imageName(ref, digest string) string {
	if digest == "" {
		return ref
	}
	return ref + ", " + digest
}

func (e *entry) describeSetup(c *chamber) {
	rules, _ := c.net.Permitted()
	for _, rule := range rules {
		e.setupNetwork = append(e.setupNetwork, "setup: "+rule)
	}
}

// limitations are what this configuration leaves open, apart from its network and its checkout.
func (e *entry) limitations(c *chamber) []string {
	open := []string{"The sandbox shares the host's kernel. No probe tests for a flaw in the kernel or in runc."}
	if c.image.Root == "" {
		open = append(open, "Steps can read the host's system folders and toolchains, as listed under mounts.")
	}
	for _, mount := range e.Mounts.Read {
		open = append(open, fmt.Sprintf("Steps can read all of %s, and copy it into the patch or a report.", mount.From))
	}
	if !e.Options.Full {
		open = append(open, "The limits were read back from the kernel, and the fixtures ran against scaled-down ones. `airlock test --full` runs them at the configured size.")
	}
	if len(e.Plan.Services) > 0 || e.Plan.Validate != "" {
		open = append(open, "The containers of services and of validation are built as the steps' is, but no probe runs in them.")
	}
	return open
}

func addNew(list, more []string) []string {
	for _, item := range more {
		if !slices.Contains(list, item) {
			list = append(list, item)
		}
	}
	return list
}
