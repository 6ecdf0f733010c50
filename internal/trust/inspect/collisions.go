package inspect

import (
	"path"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
)

// collisions finds new paths that a disk which ignores case would take for their neighbours.
func (in *inspector) collisions() error {
	spellings, reported := map[string]map[string][]string{}, map[string]bool{}
	for _, change := range in.Changes {
		if change.Old.Exists() {
			continue
		}
		tree, walked := in.Manifest.Tree, ""
		for part := range strings.SplitSeq(change.Path, "/") {
			entries, err := in.objects.Folder(tree)
			if err != nil {
				return err
			}
			if spellings[tree] == nil {
				spellings[tree] = byFold(entries)
			}
			walked = path.Join(walked, part)
			if same := spellings[tree][gate.Fold(part)]; len(same) > 1 && !reported[walked] {
				reported[walked] = true
				in.add(flag("case-collision", walked, "%q are one name on macOS or Windows", same[:min(len(same), 3)]))
			}
			tree = entries[part].Object
		}
	}
	return nil
}

func byFold(entries map[string]quarantine.Side) map[string][]string {
	spellings := make(map[string][]string, len(entries))
	for name := range entries {
		folded := gate.Fold(name)
		spellings[folded] = append(spellings[folded], name)
	}
	for _, names := range spellings {
		slices.Sort(names)
	}
	return spellings
}
