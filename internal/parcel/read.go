package parcel

import (
	"archive/tar"
	"bufio"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"os"
	"path"
	"strings"
)

// Parcel is an archive that has been read once, whole, and found well formed.
// That says nothing about who made it or whether its claims are true.
type Parcel struct {
	// Digest is the SHA-256, in hex, of all of its bytes.
	Digest   string
	Manifest Manifest
	Record   Record
	Large    []Large

	members []Member
	byName  map[string]Member
	file    *os.File
}

// Open reads a parcel as hostile input. A malformed one gives a *FormatError.
func Open(name string) (*Parcel, error) {
	// A pipe would block the open call itself.
	info, err := os.Stat(name)
	if err != nil {
		return nil, err
	}
	if !info.Mode().IsRegular() {
		return nil, malformed(BadArchive, "it is not a plain file")
	}
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	p, err := Read(file, info.Size())
	if err != nil {
		return nil, errors.Join(err, file.Close())
	}
	p.file = file
	return p, nil
}

// Close releases the file that Open opened.
func (p *Parcel) Close() error { return p.file.Close() }

// Read is Open for bytes that are already at hand.
func Read(source io.ReaderAt, size int64) (*Parcel, error) {
	if size > MaxSize {
		return nil, malformed(OverCap, "it is larger than %d bytes", int64(MaxSize))
	}
	p := &Parcel{byName: map[string]Member{}}
	if err := p.index(source, size); err != nil {
		return nil, err
	}
	if err := p.decode(); err != nil {
		return nil, err
	}
	return p, p.checkClaims()
}

// index takes the parcel's digest and each member's from the same single pass.
func (p *Parcel) index(source io.ReaderAt, size int64) error {
	whole := sha256.New()
	stream := &counter{Reader: bufio.NewReaderSize(io.TeeReader(io.NewSectionReader(source, 0, size), whole), 64<<10)}
	archive, buffer := tar.NewReader(stream), make([]byte, 64<<10)
	for end := int64(0); ; end = (stream.count + blockSize - 1) / blockSize * blockSize {
		stream.limit = end + maxHeaderSize
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			if stream.count != size || size != end+2*blockSize {
				return malformed(BadArchive, "it does not end with exactly the archive's two closing blocks")
			}
			p.Digest = hex.EncodeToString(whole.Sum(nil))
			return nil
		}
		if err != nil {
			return malformed(BadArchive, "%v", err)
		}
		if err := p.admit(header, size-stream.count); err != nil {
			return err
		}
		member := Member{Name: header.Name, Size: header.Size, source: source, offset: stream.count}
		stream.limit = size
		hash := sha256.New()
		if _, err := io.CopyBuffer(hash, archive, buffer); err != nil {
			return malformed(BadArchive, "%q: %v", header.Name, err)
		}
		member.Digest = hex.EncodeToString(hash.Sum(nil))
		p.members, p.byName[member.Name] = append(p.members, member), member
	}
}

func (p *Parcel) admit(header *tar.Header, remaining int64) error {
	name := header.Name
	if err := CheckName(name); err != nil {
		return err
	}
	_, taken := p.byName[name]
	switch {
	case len(p.members) == MaxMembers:
		return malformed(OverCap, "it has more than %d members", MaxMembers)
	case header.Typeflag != tar.TypeReg || hasForeignRecord(header):
		return malformed(BadMember, "%q is not a plain file", name)
	case header.Size > remaining:
		return malformed(BadArchive, "%q is cut short", name)
	case !isKnown(name):
		return malformed(BadName, "%q has no place in a parcel", name)
	case taken:
		return malformed(Duplicate, "%q appears twice", name)
	case path.Dir(name) == "." && name != PatchName && header.Size > MaxJSONSize:
		return malformed(OverCap, "%s is larger than %d bytes", name, MaxJSONSize)
	}
	return nil
}

// hasForeignRecord finds sparse files, whose few bytes stand for any number, and all other extensions.
func hasForeignRecord(header *tar.Header) bool {
	for key := range header.PAXRecords {
		if key != "path" && key != "size" {
			return true
		}
	}
	return false
}

func isKnown(name string) bool {
	if object, ok := strings.CutPrefix(name, BlobsDir); ok {
		return IsObjectID(object)
	}
	return name == manifestName || name == recordName || name == largeName || name == PatchName ||
		strings.HasPrefix(name, ReportsDir) || strings.HasPrefix(name, LogsDir)
}

const (
	blockSize = 512
	// maxHeaderSize holds one header with the longest name. It ends a chain of extension headers.
	maxHeaderSize = 8 * blockSize
)

// counter tells where in the archive the reader is, and stops it at a limit.
type counter struct {
	io.Reader
	count, limit int64
}

func (c *counter) Read(b []byte) (int, error) {
	if c.count > c.limit {
		return 0, errors.New("a member's header is too long")
	}
	n, err := c.Reader.Read(b)
	c.count += int64(n)
	return n, err
}
