//go:build linux

package workspace

import (
	"cmp"
	"context"
	"encoding/hex"
	"os"
	"path/filepath"
	"slices"
)

// loadBase sets w.base to the base commit's index. Entries that the host's
// index shares keep what it knows of their files, and nothing else of it stays.
func (w *Workspace) loadBase(ctx context.Context, reader plumbing) error {
	w.base = w.hostIndex()
	if trees := w.base.treeIDs(); len(trees) == 0 || hex.EncodeToString([]byte(trees[0])) != w.Source.Tree {
		w.base.trees = ""
		if err := reader.writeIndex(w.base); err != nil {
			return err
		}
		if err := reader.Stream(ctx, nil, nil, "read-tree", "-m", "-i", w.Source.Tree); err != nil {
			return w.explainMissing(err)
		}
		var err error
		if w.base, _, err = readIndex(reader.indexPath(), w.base.hash); err != nil {
			return err
		}
	}
	for i := range w.base.entries {
		// So git in the sandbox knows the files without reading them.
		w.base.entries[i].uid, w.base.entries[i].gid = uint32(w.UID), uint32(w.GID)
	}
	return nil
}

// hostIndex returns the part of the host's index that can be relied on. It only saves work, so none is no error.
func (w *Workspace) hostIndex() *index {
	hash := objectHash(w.Source.Repo.ObjectFormat)
	host, written, err := readIndex(filepath.Join(w.Source.Repo.GitDir, "index"), hash)
	if err != nil {
		return &index{hash: hash}
	}
	count := len(host.entries)
	host.entries = slices.DeleteFunc(host.entries, func(e entry) bool {
		w.sparse = w.sparse || e.sparse
		return e.unmerged || e.assumed || e.sparse || e.intended
	})
	if len(host.entries) != count {
		host.trees = ""
	}
	for i := range host.entries {
		// A file as new as the index may have changed again within one tick of the clock.
		if e := &host.entries[i]; e.changed.unixNano() >= written.UnixNano() {
			e.forget()
		}
	}
	return host
}

// fill writes the tracked files at the sorted paths from git's objects, and then the sandbox's index.
func (w *Workspace) fill(ctx context.Context, paths []string) error {
	writer, err := w.unprivileged(w.files, w.history)
	if err != nil {
		return err
	}
	// Git reads and rewrites the whole index, so it gets only the part that it needs.
	part := &index{hash: w.base.hash}
	for _, e := range w.base.entries {
		if _, wanted := slices.BinarySearch(paths, e.path); wanted || e.isAttributes() {
			part.entries = append(part.entries, e)
		}
	}
	if err := writer.writeIndex(part); err != nil {
		return err
	}
	if _, err := writer.feed(ctx, paths, "checkout-index", "--index"); err != nil {
		return w.explainMissing(err)
	}
	if part, _, err = readIndex(writer.indexPath(), part.hash); err != nil {
		return err
	}
	whole := &index{hash: w.base.hash, entries: slices.Clone(w.base.entries), trees: w.base.trees}
	for _, e := range part.entries {
		if i, ok := whole.entries.search(e.path); ok {
			whole.entries[i].fileStat = e.fileStat
		}
	}
	w.baseIndex = filepath.Join(w.files, ".git", "index")
	return cmp.Or(os.WriteFile(w.baseIndex, whole.encode(), 0o644), os.Chown(w.baseIndex, w.UID, w.GID))
}
