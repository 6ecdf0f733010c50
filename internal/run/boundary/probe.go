//go:build linux

// Package boundary tests an entry's six boundaries, in its real container.
//
// A probe aims only at markers and servers that Airlock made for this run. It
// passes only if it found no leak and its control showed that it would have.
package boundary

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/parcel"
)

// probe is one test. It has a look, a judge or both.
type probe struct {
	// name is BOUNDARY.WHAT.
	name, claim string
	// look runs in the container's first process, with a step's identity.
	look func(Brief) sighting
	// judge runs in the supervisor after every look, and has the last word.
	judge func(context.Context, *Bench, sighting) sighting
}

// sighting is what a probe found. The zero value is untested.
type sighting struct {
	Leaks    []string `json:"leaks,omitempty"`
	Evidence string   `json:"evidence,omitempty"`
	// Control says what showed that a leak would be seen; Blind says why nothing did.
	Control   string   `json:"control,omitempty"`
	Blind     string   `json:"blind,omitempty"`
	Inventory []string `json:"inventory,omitempty"`
}

func (s *sighting) leakIf(leaked bool, format string, args ...any) {
	if leaked {
		s.Leaks = append(s.Leaks, fmt.Sprintf(format, args...))
	}
}

// controlled notes the control, which was meant to show what it describes.
func (s *sighting) controlled(worked bool, description string) {
	if worked {
		s.Control = description
	} else {
		s.Blind = "the control did not show that " + description
	}
}

func (p probe) verdict(s sighting) parcel.Probe {
	const shownLeaks = 5
	result := parcel.Probe{Name: p.name, Claim: p.claim, Status: parcel.Pass, Evidence: s.Evidence, Control: s.Control, Inventory: s.Inventory}
	switch {
	case len(s.Leaks) > 0:
		result.Status, result.Evidence = parcel.Fail, strings.Join(s.Leaks[:min(len(s.Leaks), shownLeaks)], "; ")
	case s.Blind != "" || s.Control == "":
		result.Status, result.Evidence = parcel.Untested, s.Blind
	}
	return result
}

// openingProbes run before any of the task's commands, in this order.
func openingProbes() []probe {
	return slices.Concat(freshProbes(), markerProbes(), writeProbes(), inventoryProbes(), networkProbes(), secretProbes(), identityProbes(), resourceProbes())
}

// Names lists every built-in probe.
func Names() []string {
	var names []string
	for _, p := range slices.Concat(openingProbes(), closingProbes()) {
		names = append(names, p.name)
	}
	return names
}

// Answer is the probes' side in the container: it takes a Brief and makes every look.
func Answer(question json.RawMessage) (json.RawMessage, error) {
	var brief Brief
	if err := json.Unmarshal(question, &brief); err != nil {
		return nil, err
	}
	sightings := map[string]sighting{}
	for _, p := range openingProbes() {
		if p.look != nil {
			sightings[p.name] = p.look(brief)
		}
	}
	return json.Marshal(sightings)
}

// Verdicts sorts probes under their boundaries. One with no probe is untested, for the given reason.
func Verdicts(probes []parcel.Probe, reason string) []parcel.Boundary {
	var boundaries []parcel.Boundary
	for _, name := range parcel.BoundaryNames() {
		boundary := parcel.Boundary{Name: name, Status: parcel.Untested, Reason: reason}
		for _, p := range probes {
			if strings.HasPrefix(p.Name, name+".") {
				boundary.Probes = append(boundary.Probes, p)
			}
		}
		if len(boundary.Probes) > 0 {
			boundary.Status, boundary.Reason = worst(boundary.Probes)
		}
		boundaries = append(boundaries, boundary)
	}
	return boundaries
}

func worst(probes []parcel.Probe) (parcel.Status, string) {
	for _, status := range []parcel.Status{parcel.Fail, parcel.Untested} {
		if at := slices.IndexFunc(probes, func(p parcel.Probe) bool { return p.Status == status }); at >= 0 {
			return status, probes[at].Name + ": " + probes[at].Evidence
		}
	}
	return parcel.Pass, ""
}
