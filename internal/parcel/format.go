package parcel

import (
	"fmt"
	"io/fs"
	"strings"
	"unicode"
	"unicode/utf8"
)

// The members of a parcel. docs/formats.md specifies them.
const (
	manifestName = "manifest.json"
	recordName   = "record.json"
	largeName    = "large.json"
	PatchName    = "patch.diff"
	BlobsDir     = "blobs/"
	ReportsDir   = "reports/"
	LogsDir      = "logs/"
)

// The caps on any parcel, whatever the policy says.
const (
	MaxSize      = 16 << 30
	MaxMembers   = 20_000
	MaxNameBytes = 1024
	MaxNameDepth = 32
	MaxJSONSize  = 8 << 20
	MaxJSONDepth = 32
	// MaxJSONValues bounds memory: an empty object costs 3 bytes to write and a hundred to hold.
	MaxJSONValues = 250_000
	// LargeBlob is the size above which a file travels outside the patch.
	LargeBlob = 16 << 20
)

// Class names the way in which a parcel is malformed.
type Class string

// The failure classes of the reader.
const (
	BadArchive Class = "archive"
	BadMember  Class = "member"
	BadName    Class = "name"
	Duplicate  Class = "duplicate"
	OverCap    Class = "cap"
	BadJSON    Class = "json"
	BadVersion Class = "version"
	BadContent Class = "content"
	BadPatch   Class = "patch"
)

// FormatError says why bytes are not a parcel.
type FormatError struct {
	Class  Class
	Detail string
}

func (e *FormatError) Error() string {
	return fmt.Sprintf("not a valid parcel (%s): %s", e.Class, e.Detail)
}

func malformed(class Class, format string, args ...any) error {
	return &FormatError{Class: class, Detail: fmt.Sprintf(format, args...)}
}

// Large is a change that travels outside the patch, because one of its sides is over LargeBlob.
type Large struct {
	// Path is bytes, as git's paths need not be UTF-8.
	Path []byte `json:"path"`
	// Mode and Object are empty for a deletion. The content is the member BlobsDir+Object.
	Mode   string `json:"mode,omitempty"`
	Object string `json:"object,omitempty"`
}

// CheckName refuses a name that a report or a log cannot have in a parcel.
func CheckName(name string) error {
	switch {
	case len(name) > MaxNameBytes:
		return malformed(OverCap, "a name is longer than %d bytes", MaxNameBytes)
	case strings.Count(name, "/") >= MaxNameDepth:
		return malformed(OverCap, "a name is more than %d folders deep", MaxNameDepth)
	case !utf8.ValidString(name) || strings.ContainsFunc(name, unicode.IsControl) || strings.Contains(name, `\`):
		return malformed(BadName, "the name %q has a backslash, a control character or bytes that are not UTF-8", name)
	case !fs.ValidPath(name):
		return malformed(BadName, "the name %q is not a plain relative path", name)
	}
	return nil
}

// IsDigest reports whether s is a whole SHA-256 in lower-case hex.
func IsDigest(s string) bool { return len(s) == 64 && isHex(s) }

// IsObjectID reports whether s is a whole git object id.
func IsObjectID(s string) bool { return (len(s) == 40 || len(s) == 64) && isHex(s) }

func isHex(s string) bool { return strings.Trim(s, "0123456789abcdef") == "" }
