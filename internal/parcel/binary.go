package parcel

import (
	"bufio"
	"bytes"
	"compress/zlib"
	"encoding/ascii85"
	"encoding/binary"
	"strconv"
	"strings"
)

const (
	gitBase85 = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	// deltaHead is enough of a compressed delta to unpack the two sizes that start it.
	deltaHead = 2048
)

// binaryHunk counts a compressed hunk at the size that git would hold in memory.
func (s *patchScanner) binaryHunk() {
	start := s.Size
	method, written, _ := strings.Cut(string(s.line), " ")
	size, err := strconv.ParseUint(written, 10, 62)
	if err != nil || method != "literal" && method != "delta" {
		s.fail(BadPatch, "does not start a binary hunk")
		return
	}
	var head []byte
	for s.next(); s.more() && len(s.line) > 0; s.next() {
		if method == "delta" && len(head) < deltaHead {
			head = append(head, decodeBase85(s.line)...)
		}
	}
	if method == "delta" {
		size = max(size, s.deltaResult(head))
	}
	if size > LargeBlob {
		s.fail(OverCap, "ends a binary hunk that unpacks to more than %d bytes", LargeBlob)
		return
	}
	s.Size = max(s.Size, start+int64(size))
	s.next()
}

// deltaResult returns the size of the file that a delta makes: a few bytes can ask for gigabytes.
func (s *patchScanner) deltaResult(head []byte) (size uint64) {
	unpacked, err := zlib.NewReader(bytes.NewReader(head))
	if err == nil {
		sizes := bufio.NewReader(unpacked)
		if _, err = binary.ReadUvarint(sizes); err == nil {
			size, err = binary.ReadUvarint(sizes)
		}
	}
	if err != nil {
		s.fail(BadPatch, "ends a delta that cannot be read")
	}
	return size
}

// decodeBase85 decodes one line: a letter for its length, then Ascii85 in git's own alphabet.
func decodeBase85(line []byte) []byte {
	length := strings.IndexByte(gitBase85[10:62], line[0]) + 1
	standard := make([]byte, len(line)-1)
	for i, c := range line[1:] {
		standard[i] = byte('!' + strings.IndexByte(gitBase85, c))
	}
	decoded := make([]byte, len(standard)+4)
	n, _, _ := ascii85.Decode(decoded, standard, true)
	return decoded[:min(n, length)]
}
