//go:build linux

package workspace

import (
	"crypto"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"time"

	"golang.org/x/sys/unix"
)

// maxIndexBytes holds about two million files. It also bounds the paths that a compressed index expands to.
const maxIndexBytes = 256 << 20

var errDamagedIndex = errors.New("it is damaged")

// readIndex also returns when the file was written.
func readIndex(path string, hash crypto.Hash) (*index, time.Time, error) {
	file, info, err := regular(os.OpenFile(path, readFlags, 0))
	if err != nil {
		return nil, time.Time{}, err
	}
	defer file.Close()
	if info.Size() > maxIndexBytes {
		return nil, time.Time{}, fmt.Errorf("it is larger than %d MiB", maxIndexBytes>>20)
	}
	var data strings.Builder
	data.Grow(int(info.Size()))
	if _, err := io.CopyN(&data, file, info.Size()); err != nil {
		return nil, time.Time{}, err
	}
	x, err := parseIndex(data.String(), hash)
	return x, info.ModTime(), err
}

// readFlags open a file without following a link or waiting on a pipe.
const readFlags = os.O_RDONLY | unix.O_NOFOLLOW | unix.O_NONBLOCK

// regular passes on the result of an open if it is a plain file.
func regular(file *os.File, err error) (*os.File, os.FileInfo, error) {
	if err != nil {
		return nil, nil, err
	}
	info, err := file.Stat()
	if err == nil && !info.Mode().IsRegular() {
		err = errors.New("it is not a plain file")
	}
	if err != nil {
		return nil, nil, errors.Join(err, file.Close())
	}
	return file, info, nil
}

func parseIndex(data string, hash crypto.Hash) (*index, error) {
	in := &cursor{rest: data}
	magic, version, count := in.take(4), in.number(4), int(in.number(4))
	const smallestEntry = 64
	if magic != "DIRC" || version < 2 || version > 4 || count > len(data)/smallestEntry {
		return nil, errDamagedIndex
	}
	x := &index{hash: hash, entries: make(entries, count)}
	previous, pathBytes := "", 0
	for i := range x.entries {
		e := &x.entries[i]
		in.entry(e, previous, version, hash)
		if pathBytes += len(e.path); in.short || e.path < previous || pathBytes > maxIndexBytes {
			return nil, errDamagedIndex
		}
		previous = e.path
	}
	for len(in.rest) > hash.Size() {
		switch name, body := in.take(4), in.take(int(in.number(4))); name {
		case "TREE":
			x.trees = body
		case "link":
			return nil, errors.New("it is a split index")
		}
	}
	if in.short {
		return nil, errDamagedIndex
	}
	return x, nil
}

// cursor reads from the front of a string. Reading past the end sets short.
type cursor struct {
	rest  string
	short bool
}

func (c *cursor) entry(e *entry, previous string, version uint32, hash crypto.Hash) {
	start := len(c.rest)
	for _, field := range e.fields() {
		*field = c.number(4)
	}
	e.id = c.take(hash.Size())
	flags := c.number(2)
	e.assumed, e.unmerged = flags&0x8000 != 0, flags&0x3000 != 0
	if flags&0x4000 != 0 {
		more := c.number(2)
		e.sparse, e.intended = more&0x4000 != 0, more&0x2000 != 0
	}
	if version == 4 {
		shared := cursor{rest: previous}
		e.path = shared.take(len(previous)-c.varint()) + c.until(0)
		c.short = c.short || shared.short
		return
	}
	e.path = c.until(0)
	c.take((len(c.rest) - start) & 7)
}

func (c *cursor) take(n int) string {
	if n < 0 || n > len(c.rest) {
		c.rest, c.short = "", true
		return ""
	}
	taken := c.rest[:n]
	c.rest = c.rest[n:]
	return taken
}

func (c *cursor) until(end byte) string {
	taken := c.take(strings.IndexByte(c.rest, end))
	c.take(1)
	return taken
}

func (c *cursor) number(size int) (n uint32) {
	for _, b := range []byte(c.take(size)) {
		n = n<<8 | uint32(b)
	}
	return n
}

// varint reads git's own kind, in which each further byte also adds one.
func (c *cursor) varint() int {
	b := c.number(1)
	n := int(b & 0x7f)
	for b&0x80 != 0 && n < maxIndexBytes {
		b = c.number(1)
		n = (n+1)<<7 | int(b&0x7f)
	}
	return n
}
