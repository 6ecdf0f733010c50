//go:build linux

package workspace

import (
	"bytes"
	"cmp"
	"compress/zlib"
	"encoding/hex"
	"errors"
	"fmt"
	"io/fs"
	"strconv"
	"strings"
)

// cachedTrees returns the raw id of each folder's tree by its prefix, such as
// "" and "src/", or nil if any is out of date.
func (x *index) cachedTrees() map[string]string {
	ids, in := map[string]string{}, cursor{rest: x.trees}
	type parent struct {
		prefix string
		left   int
	}
	for open := []parent{{left: 1}}; len(open) > 0; {
		last := &open[len(open)-1]
		if last.left--; last.left < 0 {
			open = open[:len(open)-1]
			continue
		}
		prefix := strings.TrimPrefix(last.prefix+in.until(0)+"/", "/")
		files, subfolders := in.until(' '), in.until('\n')
		count, err := strconv.Atoi(subfolders)
		if ids[prefix] = in.take(x.hash.Size()); err != nil || in.short || strings.HasPrefix(files, "-") {
			return nil
		}
		open = append(open, parent{prefix, count})
	}
	return ids
}

// treeWriter does the work of `git write-tree` for the changed folders alone.
// Git would read and rewrite the whole index, which in a large checkout is most of an export.
type treeWriter struct {
	*index
	objects *folder
	// unchanged holds the ids of the trees that need no writing.
	unchanged map[string]string
	deflate   *zlib.Writer
	err       error
}

// storeTree writes the tree of staged, which differs from the base only at the changed paths.
func (w *Workspace) storeTree(objects string, staged *index, changed []string) (string, error) {
	out, err := openFolder(objects, w.user())
	if err != nil {
		return "", err
	}
	defer out.Close()
	t := treeWriter{index: staged, objects: out, unchanged: w.base.cachedTrees()}
	t.deflate, t.err = zlib.NewWriterLevel(nil, zlib.NoCompression)
	for _, name := range changed {
		for end := len(name); end >= 0; {
			end = strings.LastIndexByte(name[:end], '/')
			delete(t.unchanged, name[:end+1])
		}
	}
	id := t.tree("", staged.entries)
	return hex.EncodeToString([]byte(id)), t.err
}

// tree relies on an index's order being that of a tree's entries.
func (t *treeWriter) tree(prefix string, inside entries) string {
	if id, ok := t.unchanged[prefix]; ok {
		return id
	}
	var body []byte
	for len(inside) > 0 {
		name, own, nested := inside.first(prefix)
		mode, id := own[0].mode, own[0].id
		if nested {
			mode, id = modeFolder, t.tree(prefix+name+"/", own)
		}
		body, inside = fmt.Appendf(body, "%o %s\x00%s", mode, name, id), inside[len(own):]
	}
	object, id := t.object("tree", body)
	var stored bytes.Buffer
	t.deflate.Reset(&stored)
	_, err := t.deflate.Write(object)
	name := hex.EncodeToString([]byte(id))
	if err = cmp.Or(err, t.deflate.Close(), t.objects.write(name[:2]+"/"+name[2:], 0o444, &stored)); !errors.Is(err, fs.ErrExist) {
		t.err = cmp.Or(t.err, err)
	}
	return id
}
