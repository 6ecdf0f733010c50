package config

import (
	"maps"
	"slices"

	"github.com/airlock-action/airlock/internal/strict"
)

// The network and the mounts that every task has.
const (
	NoNetwork     = "none"
	DefaultMounts = "default"
)

// MaxEntries is the most jobs that one Actions matrix may have.
const MaxEntries = 256

func (r *resolver) matrix(networks map[string]Network, mounts map[string]Mounts) []Entry {
	rows := r.axis("network", "networks", r.file.Matrix.Network, NoNetwork, keys(networks))
	columns := r.axis("mounts", "mounts", r.file.Matrix.Mounts, DefaultMounts, keys(mounts))
	if count := len(rows) * len(columns); count > MaxEntries {
		r.Addf("matrix", "%d entries are more than the cap of %d; split the task", count, MaxEntries)
		return nil
	}
	var entries []Entry
	for _, row := range rows {
		for _, column := range columns {
			entries = append(entries, Entry{Name: row + "." + column, Network: networks[row], Mounts: mounts[column]})
		}
	}
	if len(entries) > 0 {
		r.markUnsupported(entries, rows, columns)
		r.markRunning(entries)
	}
	return entries
}

// axis returns the names along one side of the matrix. section is the key that defines them.
func (r *resolver) axis(key, section string, written []string, builtIn string, defined []string) []string {
	path := "matrix." + key
	if r.Broken(path) || r.Broken(section) {
		return nil
	}
	if !r.Has(path) {
		written = []string{builtIn}
	}
	r.notEmpty(path, len(written), "name at least one, or remove the key")
	var names []string
	used := map[string]bool{builtIn: true}
	for i, name := range written {
		switch _, known := slices.BinarySearch(defined, name); {
		case !known:
			r.Addf(strict.Index(path, i), "%s is not a key of %s; %s", strict.Quote(name), section, r.Suggest(name, defined))
			name = r.Nearest(name, defined)
		case slices.Contains(names, name):
			r.Addf(strict.Index(path, i), "%s is listed twice; keep one", strict.Quote(name))
		}
		if used[name] = true; name != "" && !slices.Contains(names, name) && len(names) <= MaxEntries {
			names = append(names, name)
		}
	}
	if section == "networks" && r.file.Setup != nil {
		used[r.Nearest(r.file.Setup.Network, defined)], used[r.file.Setup.Network] = true, true
	}
	for _, name := range defined {
		if !used[name] {
			r.Addf(section+"."+name, "nothing uses it; add %s to %s, or remove it", strict.Quote(name), path)
		}
	}
	return names
}

func (r *resolver) markUnsupported(entries []Entry, rows, columns []string) {
	for i, cell := range r.file.Matrix.Unsupported {
		path := strict.Index("matrix.unsupported", i)
		row := r.find(path+".network", cell.Network, rows, "in matrix.network")
		column := r.find(path+".mounts", cell.Mounts, columns, "in matrix.mounts")
		reason := r.command(path+".reason", cell.Reason)
		if row < 0 || column < 0 {
			continue
		}
		entry := &entries[row*len(columns)+column]
		if entry.Unsupported != "" {
			r.Addf(path, "%s is listed twice; keep one", entry.Name)
		}
		entry.Unsupported = reason
	}
}

func (r *resolver) markRunning(entries []Entry) {
	for i := range entries {
		entries[i].RunsSteps = !r.Has("matrix.run") && entries[i].Unsupported == ""
	}
	r.notEmpty("matrix.run", len(r.file.Matrix.Run), "remove the key to run the steps in every entry")
	names := Plan{Entries: entries}.EntryNames()
	for i, name := range r.file.Matrix.Run {
		path := strict.Index("matrix.run", i)
		switch found := r.find(path, name, names, "an entry (NETWORK.MOUNTS)"); {
		case found < 0:
		case entries[found].Unsupported != "":
			r.Addf(path, "%s is declared unsupported; take it out of one of the two lists", name)
		default:
			entries[found].RunsSteps = true
		}
	}
}

// find returns the name's index among the valid ones, or -1 after saying that it is not what.
func (r *resolver) find(path, name string, valid []string, what string) int {
	found := slices.Index(valid, name)
	if found < 0 {
		r.Addf(path, "%s is not %s; %s", strict.Quote(name), what, r.Suggest(name, valid))
	}
	return found
}

func keys[T any](m map[string]T) []string { return slices.Sorted(maps.Keys(m)) }
