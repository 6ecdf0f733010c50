//go:build linux

package image

import (
	"bytes"
	"cmp"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
)

// Versions come from files, since starting each toolchain would cost more than the whole sandbox.

const maxVersionFile = 4 << 20

func goVersion(prefix, _ string) string { return valueIn(filepath.Join(prefix, "VERSION"), "go") }

func javaVersion(prefix, _ string) string {
	return valueIn(filepath.Join(prefix, "release"), "JAVA_VERSION=")
}

func nodeVersion(prefix, _ string) string {
	var numbers []string
	for _, part := range []string{"MAJOR", "MINOR", "PATCH"} {
		number := valueIn(filepath.Join(prefix, "include/node/node_version.h"), "#define NODE_"+part+"_VERSION")
		if number == "" {
			return ""
		}
		numbers = append(numbers, number)
	}
	return strings.Join(numbers, ".")
}

func pythonVersion(prefix, program string) string {
	header := filepath.Join(prefix, "include", filepath.Base(program), "patchlevel.h")
	return cmp.Or(valueIn(header, "#define PY_VERSION "), valueIn(filepath.Join(prefix, "pyvenv.cfg"), "version = "))
}

func rustVersion(prefix, _ string) string {
	return valueIn(filepath.Join(prefix, "lib/rustlib/multirust-channel-manifest.toml"), "[pkg.rustc]\nversion = ")
}

// versionIn returns the last dotted number in a path.
func versionIn(path string) string {
	found := regexp.MustCompile(`\d+(\.\d+)+`).FindAllString(path, -1)
	if len(found) == 0 {
		return ""
	}
	return found[len(found)-1]
}

// valueIn returns the word that follows the first label in a file, without its quotes.
func valueIn(file, label string) string {
	content, _ := readSmall(file, maxVersionFile)
	_, rest, _ := bytes.Cut(content, []byte(label))
	for word := range bytes.FieldsSeq(rest) {
		return strings.Trim(string(word), `"`)
	}
	return ""
}

// readSmall returns the first limit bytes of a file.
func readSmall(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	content := make([]byte, min(info.Size(), limit))
	_, err = io.ReadFull(file, content)
	return content, err
}
