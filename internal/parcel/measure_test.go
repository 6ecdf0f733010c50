package parcel

import (
	"bytes"
	"encoding/json"
	"math/rand/v2"
	"strconv"
	"strings"
	"testing"
)

func randomJSON(r *rand.Rand, levels int) string {
	pick := func(from ...string) string { return from[r.IntN(len(from))] }
	text := func() string { return `"` + pick("", `\\`, `\"`, `[{`, "é") + pick("", `\\`, `\"`, `,:]}`, " ") + `"` }
	parts := make([]string, r.IntN(4))
	kind := r.IntN(4)
	if kind > 1 || levels == 0 {
		return pick("null", "true", "-1.5e+3", strconv.Itoa(r.Int()), text(), text())
	}
	for i := range parts {
		parts[i] = []string{"", text() + pick(":", " : ")}[kind] + randomJSON(r, levels-1) + pick("", " ", "\r\n\t")
	}
	return "[{"[kind:kind+1] + strings.Join(parts, ",") + "]}"[kind:kind+1]
}

func TestJSONIsMeasuredAsTheDecoderReadsIt(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		content := []byte(randomJSON(r, 6))
		tokens, depth, deepest := 0, 0, 0
		decoder := json.NewDecoder(bytes.NewReader(content))
		for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
			switch tokens++; token {
			case json.Delim('['), json.Delim('{'):
				depth++
			case json.Delim(']'), json.Delim('}'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		if values, levels := measureJSON(content); !json.Valid(content) || values != tokens || levels != deepest {
			t.Fatalf("%s has %d tokens in %d levels, not %d in %d", content, tokens, deepest, values, levels)
		}
	}
}
