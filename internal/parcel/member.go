package parcel

import (
	"crypto/sha256"
	"encoding/hex"
	"io"
	"strings"
)

// Member is one file in a parcel.
type Member struct {
	Name string
	Size int64
	// Digest is the SHA-256, in hex, of its content.
	Digest string

	source io.ReaderAt
	offset int64
}

// Member finds a member by its whole name.
func (p *Parcel) Member(name string) (Member, bool) {
	member, ok := p.byName[name]
	return member, ok
}

// Under returns the members of ReportsDir, LogsDir or BlobsDir, in the archive's order.
func (p *Parcel) Under(dir string) (members []Member) {
	for _, member := range p.members {
		if strings.HasPrefix(member.Name, dir) {
			members = append(members, member)
		}
	}
	return members
}

// Reader streams the content unchecked. Use it only where the result is checked in another way.
func (m Member) Reader() io.Reader { return io.NewSectionReader(m.source, m.offset, m.Size) }

// Copy streams the content, and fails if the file no longer holds the bytes that the digest covers.
func (m Member) Copy(w io.Writer) error {
	hash := sha256.New()
	if _, err := io.Copy(io.MultiWriter(w, hash), m.Reader()); err != nil {
		return err
	}
	if hex.EncodeToString(hash.Sum(nil)) != m.Digest {
		return malformed(BadArchive, "%q changed while it was being read", m.Name)
	}
	return nil
}
