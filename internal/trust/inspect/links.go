package inspect

import (
	"context"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
)

// links judges every link of the new tree once any link changes, as one link can move where another leads.
func (in *inspector) links(ctx context.Context) error {
	changed := map[string]bool{}
	for _, change := range in.Changes {
		if change.Old.Mode == quarantine.Link || change.New.Mode == quarantine.Link {
			changed[change.Path] = true
		}
	}
	if len(changed) == 0 {
		return nil
	}
	after, err := in.linksOf(ctx, in.Manifest.Tree)
	if err != nil {
		return err
	}
	before, err := in.linksOf(ctx, in.Manifest.Origin.Base)
	if err != nil {
		return err
	}
	for _, link := range after.all {
		switch leaves := after.leaves(link); {
		case leaves && (changed[link.path] || !before.leaves(link)):
			in.add(block("escaping-link", link.path, "is a link to %.200q, which is outside the tree or inside .git", link.target))
		case changed[link.path]:
			in.add(flag("link", link.path, "is a link to %.200q", link.target))
		}
	}
	return nil
}

type link struct{ path, target string }

// linkSet holds the links of one tree.
type linkSet struct {
	all []link
	// exact and folded hold the links as Linux and as macOS would look them up.
	exact, folded *node
}

func (in *inspector) linksOf(ctx context.Context, tree string) (linkSet, error) {
	set := linkSet{exact: &node{}, folded: &node{}}
	entries, err := in.Store.Git.Fields(ctx, nil, "ls-tree", "-r", "-z", tree)
	if err != nil {
		return set, err
	}
	for _, entry := range entries {
		rest, isLink := strings.CutPrefix(entry, quarantine.Link+" blob ")
		if !isLink {
			continue
		}
		object, name, _ := strings.Cut(rest, "\t")
		target := &Head{Limit: parcel.MaxPathBytes}
		if err := in.objects.Copy(target, object); err != nil {
			return set, err
		}
		// The kernel reads a target only as far as its first NUL.
		text, _, _ := strings.Cut(string(target.Bytes), "\x00")
		set.all = append(set.all, link{name, text})
		set.exact.reach(name).target = text
		set.folded.reach(gate.Fold(name)).target = gate.Fold(text)
	}
	return set, nil
}

// leaves judges a link, which need not be one of the set, by where its target leads here.
func (s linkSet) leaves(l link) bool {
	return s.exact.reach(l.path).parent.walk(l.target).outside || s.folded.reach(gate.Fold(l.path)).parent.walk(gate.Fold(l.target)).outside
}
