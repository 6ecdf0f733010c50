package inspect

import (
	"context"
	"path"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/trust/quarantine"
)

// maxHops is where Linux gives up on a chain of links.
const maxHops = 40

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
	// exact and folded give a link's target by its path, as Linux and as macOS would look it up.
	exact, folded map[string]string
}

func (in *inspector) linksOf(ctx context.Context, tree string) (linkSet, error) {
	set := linkSet{exact: map[string]string{}, folded: map[string]string{}}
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
		set.exact[name], set.folded[gate.Fold(name)] = text, gate.Fold(text)
	}
	return set, nil
}

func (s linkSet) leaves(l link) bool {
	return leaves(s.exact, l) || leaves(s.folded, link{gate.Fold(l.path), gate.Fold(l.target)})
}

// leaves follows a link as the kernel would, and takes every name that is not a link for a folder.
func leaves(targets map[string]string, l link) bool {
	if isAbsolute(l.target) {
		return true
	}
	at, pending := path.Dir(l.path), strings.Split(l.target, "/")
	for hops := 0; len(pending) > 0 && hops < maxHops; {
		part := pending[0]
		next := path.Join(at, part)
		target, isLink := targets[next]
		switch pending = pending[1:]; {
		case next == ".." || readsAsGit(part) || isLink && isAbsolute(target):
			return true
		case isLink:
			hops, pending = hops+1, slices.Concat(strings.Split(target, "/"), pending)
		default:
			at = next
		}
	}
	return false
}

func isAbsolute(target string) bool {
	return strings.HasPrefix(target, "/") || len(target) > 2 && target[1:3] == ":/"
}
