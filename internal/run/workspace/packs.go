//go:build linux

package workspace

import (
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
)

// sortPacks names the host's packs that hold nothing but the base commit, its
// trees and its files, as that of a shallow clone does. It also reports whether there are others.
func (w *Workspace) sortPacks() (own []string, others bool) {
	files, err := readNames(w.hostPacks())
	ids := sync.OnceValue(w.baseObjects)
	for _, file := range files {
		name, isIndex := strings.CutSuffix(file, ".idx")
		if isIndex && w.holdsOnly(filepath.Join(w.hostPacks(), name), ids()) {
			own = append(own, name)
		} else if isIndex {
			others = true
		}
	}
	return own, others || err != nil
}

func (w *Workspace) baseObjects() map[string]bool {
	trees := w.base.cachedTrees()
	ids := make(map[string]bool, len(w.base.entries)+len(trees)+1)
	commit, _ := hex.DecodeString(w.Source.Base)
	ids[string(commit)] = true
	for _, id := range trees {
		ids[id] = true
	}
	for i := range w.base.entries {
		if e := &w.base.entries[i]; e.mode != modeSubmodule {
			ids[e.id] = true
		}
	}
	return ids
}

// holdsOnly reports whether each object in a pack is among the ids. See gitformat-pack for the version 2 index.
func (w *Workspace) holdsOnly(pack string, ids map[string]bool) bool {
	const indexHeader, counts, packHeader = "\xfftOc\x00\x00\x00\x02", 256 * 4, 12
	size := w.base.hash.Size()
	in := cursor{rest: readStart(pack+".idx", len(indexHeader)+counts+len(ids)*size)}
	if in.take(len(indexHeader)) != indexHeader {
		return false
	}
	in.take(counts - 4)
	count := in.number(4)
	for range count {
		if !ids[in.take(size)] {
			return false
		}
	}
	header := cursor{rest: readStart(pack+".pack", packHeader)}
	header.take(packHeader - 4)
	return header.number(4) == count && !header.short && !in.short
}

// readStart returns as many of a plain file's first bytes as can be read.
func readStart(path string, size int) string {
	file, _, err := regular(os.OpenFile(path, readFlags, 0))
	if err != nil {
		return ""
	}
	defer file.Close()
	start := make([]byte, size)
	size, _ = io.ReadFull(file, start)
	return string(start[:size])
}

// linkFiles puts files that never change, such as packs, in a second folder for all to read.
// They stay there whatever becomes of the first.
func linkFiles(from, to string, names ...string) error {
	for _, name := range names {
		if err := linkOrCopy(filepath.Join(from, name), filepath.Join(to, name)); err != nil {
			return err
		}
	}
	return nil
}

func linkOrCopy(from, to string) error {
	in, info, err := regular(os.OpenFile(from, readFlags, 0))
	if err != nil {
		return err
	}
	defer in.Close()
	if info.Mode()&0o444 == 0o444 && os.Link(from, to) == nil {
		return nil
	}
	out, err := os.OpenFile(to, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o444)
	if err != nil {
		return err
	}
	_, err = io.Copy(out, in)
	return errors.Join(err, out.Close())
}

func folderBytes(dir string) int64 {
	names, _ := readNames(dir)
	return fileBytes(dir, names)
}

func fileBytes(dir string, names []string) (total int64) {
	for _, name := range names {
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil {
			total += info.Size()
		}
	}
	return total
}
