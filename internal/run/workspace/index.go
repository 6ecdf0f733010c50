//go:build linux

package workspace

import (
	"crypto"
	_ "crypto/sha1" // Git names objects with these.
	_ "crypto/sha256"
	"encoding/binary"
	"fmt"
	"slices"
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
	modeLink      = 0o120000
	modeSubmodule = 0o160000
)

// entries are sorted by path.
type entries []entry

func (all entries) search(path string) (int, bool) {
	return slices.BinarySearchFunc(all, path, func(e entry, path string) int { return strings.Compare(e.path, path) })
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

// treeIDs returns the raw ids of the cached trees, the top one first, or nil if any is out of date.
func (x *index) treeIDs() []string {
	var ids []string
	for in := (cursor{rest: x.trees}); in.rest != ""; {
		in.until(0)
		if counts := in.until('\n'); strings.HasPrefix(counts, "-") {
			return nil
		}
		if ids = append(ids, in.take(x.hash.Size())); in.short {
			return nil
		}
	}
	return ids
}

// blobID returns the raw id that git gives this content.
func (x *index) blobID(content []byte) string {
	sum := x.hash.New()
	_, _ = fmt.Fprintf(sum, "blob %d\x00%s", len(content), content)
	return string(sum.Sum(nil))
}
