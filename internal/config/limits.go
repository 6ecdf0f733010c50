package config

import "time"

// Below these a sandbox cannot start, or its probes cannot run.
const (
	leastMemory    = 8 << 20
	leastProcesses = 10
	leastStorage   = 4 << 20
)

func (r *resolver) limits() Limits {
	asked := r.file.Limits
	limits := Limits{
		Time: time.Duration(asked.Time), Memory: int64(asked.Memory), CPUs: asked.CPUs,
		Processes: asked.Processes, Storage: int64(asked.Storage), Output: int64(asked.Output),
	}
	if limits.Memory > 0 && limits.Memory < leastMemory {
		r.Addf("limits.memory", "a sandbox needs at least %dMiB", leastMemory>>20)
	}
	if limits.Processes > 0 && limits.Processes < leastProcesses {
		r.Addf("limits.processes", "a sandbox needs at least %d, since threads count too", leastProcesses)
	}
	if limits.Storage > 0 && limits.Storage < leastStorage {
		r.Addf("limits.storage", "a sandbox needs at least %dMiB", leastStorage>>20)
	}
	return limits
}
