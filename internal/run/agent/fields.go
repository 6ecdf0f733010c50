//go:build linux

package agent

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strings"
)

const maxDepth = 200

// field is one member of a JSON document.
type field struct {
	// path holds the keys from the top, in lower case and without underscores, since providers
	// accept several spellings. Arrays add nothing to it, since some accept a lone item for a list.
	path []string
	// text is the value of a string, a number or a boolean.
	text string
}

func (f field) is(path ...string) bool { return slices.Equal(f.path, path) }

func (f field) endsWith(path ...string) bool {
	return len(f.path) >= len(path) && slices.Equal(f.path[len(f.path)-len(path):], path)
}

func (f field) under(keys ...string) bool {
	return slices.ContainsFunc(f.path[:len(f.path)-1], func(key string) bool { return slices.Contains(keys, key) })
}

func (f field) startsWithAny(prefixes ...string) bool {
	return slices.ContainsFunc(prefixes, func(prefix string) bool { return strings.HasPrefix(f.text, prefix) })
}

// walk visits every object and scalar that has a key, except null. It sees both of two
// members with the same key, where decoding into a value would hide one from the check.
func walk(document []byte, visit func(field)) error {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	if err := walkValue(decoder, nil, 0, visit); err != nil {
		return err
	}
	if _, err := decoder.Token(); !errors.Is(err, io.EOF) {
		return errors.New("more follows the JSON document")
	}
	return nil
}

func walkValue(decoder *json.Decoder, path []string, depth int, visit func(field)) error {
	token, err := decoder.Token()
	if err != nil {
		return err
	}
	if depth > maxDepth {
		return errors.New("the JSON document is nested too deeply")
	}
	if len(path) > 0 && token != nil && token != json.Delim('[') {
		visit(field{path: path, text: scalarText(token)})
	}
	if _, container := token.(json.Delim); !container {
		return nil
	}
	for decoder.More() {
		inner := path
		if token == json.Delim('{') {
			key, err := decoder.Token()
			if err != nil {
				return err
			}
			inner = append(path, fold(scalarText(key))) //nolint:gocritic // siblings may share the array
		}
		if err := walkValue(decoder, inner, depth+1, visit); err != nil {
			return err
		}
	}
	_, err = decoder.Token()
	return err
}

// fold goes by way of upper case, since a gateway written in Go reads the long s, U+017F, as an s.
func fold(key string) string {
	return strings.ReplaceAll(strings.ToLower(strings.ToUpper(key)), "_", "")
}

func scalarText(token json.Token) string {
	switch value := token.(type) {
	case string:
		return value
	case json.Number:
		return value.String()
	case bool:
		if value {
			return "true"
		}
		return "false"
	}
	return ""
}
