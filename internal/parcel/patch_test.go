package parcel_test

import (
	"bytes"
	"compress/zlib"
	"encoding/ascii85"
	"encoding/binary"
	"fmt"
	"strings"
	"testing"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

// deltaPatch is a few bytes that tell git to make a file of that size.
func deltaPatch(size uint64) string {
	const alphabet = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;<=>?@^_`{|}~"
	delta := binary.AppendUvarint([]byte{1}, size)
	var packed bytes.Buffer
	writer := zlib.NewWriter(&packed)
	writer.Write(delta)
	writer.Close()
	line := []byte{alphabet[9+packed.Len()]}
	encoded := make([]byte, 100)
	padded := append(packed.Bytes(), 1, 1, 1)
	for _, c := range bytes.ReplaceAll(encoded[:ascii85.Encode(encoded, padded[:len(padded)/4*4])], []byte("z"), []byte("!!!!!")) {
		line = append(line, alphabet[c-'!'])
	}
	return fmt.Sprintf("diff --git a/a b/a\nGIT binary patch\ndelta %d\n%s\n\nliteral 0\nHcmV?d00001\n\n", len(delta), line)
}

func TestADeltaCountsAtTheSizeThatItMakes(t *testing.T) {
	limit := parcel.Extent{Files: 10, Size: 1 << 40}
	extent, err := parcel.Measure(strings.NewReader(deltaPatch(5<<20)), limit)
	if testkit.Must(t, err); extent.Files != 1 || extent.Size < 5<<20 || extent.Size > 5<<20+200 {
		t.Fatalf("got %+v", extent)
	}
	if _, err := parcel.Measure(strings.NewReader(deltaPatch(1<<35)), limit); err == nil || !strings.Contains(err.Error(), "unpacks to more than") {
		t.Fatalf("got %v", err)
	}
}

func TestMeasuringStopsAtTheLimit(t *testing.T) {
	for _, text := range []string{patch[:len(patch)-1] + strings.Repeat("x", 8<<20) + "\n", patch + strings.Repeat(strings.ReplaceAll(patch, "/a", "/b"), 50_000)} {
		reader, limit := strings.NewReader(text), parcel.Extent{Files: 1, Size: 1 << 20}
		if extent, err := parcel.Measure(reader, limit); err != nil || !extent.Over(limit) || reader.Len() == 0 {
			t.Errorf("got %+v and %v, with %d bytes unread", extent, err, reader.Len())
		}
	}
}
