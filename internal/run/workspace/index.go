//go:build linux

package workspace

import (
	"crypto"
	_ "crypto/sha1" // Git names objects with these.
	_ "crypto/sha256"
	"encoding/binary"
	"fmt"
	"sort"
	"strings"
)

// index is git's list of tracked files (see gitformat-index). Airlock reads it
// itself because it must compare it with a checkout faster than a call to git
// allows, and because the copy that steps leave is hostile input.
type index struct {
	hash    crypto.Hash
	entries entries
	// trees is the extension that caches the id of each folder's tree.
	trees string
}

type entry struct {
	path string
	// id is the object's id in raw bytes.
	id string
	fileStat
	// unmerged and the flags after it mark an entry that says nothing sure about its file.
	unmerged, assumed, sparse, intended bool
}

func (e entry) isAttributes() bool { return strings.HasSuffix(e.path, ".gitattributes") }

// fileStat is how git knows a file again without reading it.
type fileStat struct {
	changed, modified                   timestamp
	device, inode, mode, uid, gid, size uint32
}

type timestamp struct{ seconds, nanos uint32 }

func (t timestamp) unixNano() int64 { return int64(t.seconds)*1e9 + int64(t.nanos) }

func (s *fileStat) fields() [10]*uint32 {
	return [...]*uint32{&s.changed.seconds, &s.changed.nanos, &s.modified.seconds, &s.modified.nanos, &s.device, &s.inode, &s.mode, &s.uid, &s.gid, &s.size}
}

// forget makes git read the file again.
func (s *fileStat) forget() { *s = fileStat{mode: s.mode} }

const (
	modeFolder    = 0o40000
	modeLink      = 0o120000
	modeSubmodule = 0o160000
)

// entries are sorted by path.
type entries []entry

func (all entries) search(path string) (int, bool) {
	// Unlike slices.BinarySearchFunc, this copies no entry.
	return sort.Find(len(all), func(i int) int { return strings.Compare(path, all[i].path) })
}

func (all entries) find(path string) (entry, bool) {
	if i, ok := all.search(path); ok {
		return all[i], true
	}
	return entry{}, false
}

func (all entries) has(path string) bool {
	_, ok := all.search(path)
	return ok
}

// under returns the entries inside a folder.
func (all entries) under(folder string) entries {
	from, _ := all.search(folder + "/")
	to, _ := all.search(folder + "0") // The byte after the slash.
	return all[from:to]
}

// first returns the first name in the folder whose paths start with prefix, and the entries that it stands for.
func (all entries) first(prefix string) (name string, own entries, isFolder bool) {
	if name, _, isFolder = strings.Cut(all[0].path[len(prefix):], "/"); isFolder {
		return name, all.under(prefix + name), true
	}
	return name, all[:1], false
}

func objectHash(format string) crypto.Hash {
	if format == "sha256" {
		return crypto.SHA256
	}
	return crypto.SHA1
}

// encode writes version 2, with no flags.
func (x *index) encode() []byte {
	out := make([]byte, 0, len(x.entries)*128+len(x.trees)+64)
	out = binary.BigEndian.AppendUint32(append(out, "DIRC\x00\x00\x00\x02"...), uint32(len(x.entries)))
	var padding [8]byte
	for i := range x.entries {
		e, start := &x.entries[i], len(out)
		for _, field := range e.fields() {
			out = binary.BigEndian.AppendUint32(out, *field)
		}
		out = binary.BigEndian.AppendUint16(append(out, e.id...), uint16(min(len(e.path), 0xfff)))
		out = append(out, e.path...)
		out = append(out, padding[(len(out)-start)%8:]...)
	}
	if x.trees != "" {
		out = append(binary.BigEndian.AppendUint32(append(out, "TREE"...), uint32(len(x.trees))), x.trees...)
	}
	sum := x.hash.New()
	sum.Write(out)
	return sum.Sum(out)
}

// object returns content as git stores it, and its raw id.
func (x *index) object(kind string, content []byte) (object []byte, id string) {
	object = fmt.Appendf(nil, "%s %d\x00%s", kind, len(content), content)
	sum := x.hash.New()
	sum.Write(object)
	return object, string(sum.Sum(nil))
}

func (x *index) blobID(content []byte) string {
	_, id := x.object("blob", content)
	return id
}

// part returns an index of the entries at the paths, with all the attributes files. Git
// reads and rewrites a whole index, so it is given only the part that it needs.
func (x *index) part(paths map[string]bool) *index {
	part := &index{hash: x.hash}
	for i := range x.entries {
		if e := &x.entries[i]; paths[e.path] || e.isAttributes() {
			part.entries = append(part.entries, *e)
		}
	}
	return part
}

// with returns a copy that has the newer entries, and none of its own at the removed paths.
func (x *index) with(newer entries, removed map[string]bool) *index {
	merged := make(entries, 0, len(x.entries)+len(newer))
	for i := range x.entries {
		e, replaced := &x.entries[i], false
		for len(newer) > 0 && newer[0].path <= e.path {
			merged, replaced, newer = append(merged, newer[0]), newer[0].path == e.path, newer[1:]
		}
		if !replaced && !removed[e.path] {
			merged = append(merged, *e)
		}
	}
	return &index{hash: x.hash, entries: append(merged, newer...)}
}
