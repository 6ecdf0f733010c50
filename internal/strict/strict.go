// Package strict reads YAML into structs and reports every mistake at once,
// each with its place and its fix. It does no I/O.
//
// A field's `yaml` tag names its key. Its `jsonschema` tag may hold required,
// enum=VALUE (repeated), minimum=N and maximum=N; the published schemas are
// made from the same tags. A field whose key is absent keeps its value, so
// defaults are set before decoding.
package strict

import (
	"cmp"
	"fmt"
	"reflect"
	"slices"
	"strings"
)

// Caps on a document. Values and text count again each time an alias repeats them.
const (
	MaxBytes    = 1 << 20
	MaxDepth    = 32
	MaxValues   = 100_000
	MaxText     = 4 << 20
	MaxProblems = 50
)

// Error is one mistake. Line is 0 where it has no place in the file.
type Error struct {
	File         string
	Line, Column int
	// Path is the key, such as "networks.deps.allow[0]".
	Path    string
	Message string
}

func (p Error) Error() string {
	where := p.File
	if p.Line > 0 {
		where += fmt.Sprintf(":%d:%d", p.Line, p.Column)
	}
	if p.Path != "" {
		where += ": " + p.Path
	}
	return where + ": " + p.Message
}

// Errors is the error that lists a file's mistakes, in the file's order.
type Errors []Error

func (ps Errors) Error() string {
	if len(ps) == 1 {
		return ps[0].Error()
	}
	lines := []string{fmt.Sprintf("%d mistakes:", len(ps))}
	if len(ps) >= MaxProblems {
		lines[0] = fmt.Sprintf("the first %d mistakes:", len(ps))
	}
	for _, p := range ps {
		lines = append(lines, p.Error())
	}
	return strings.Join(lines, "\n  ")
}

type place struct{ line, column int }

// Document is a decoded file. Callers add what their own checks find, then ask for Err.
type Document struct {
	name     string
	source   string
	split    []string
	places   map[string]place
	problems Errors
	// broken holds the paths that could not be decoded; checking them would only echo that.
	broken map[string]bool
}

// Decode fills target from data, as far as the mistakes in it allow.
func Decode[T any](name string, data []byte, target *T) *Document {
	d := &Document{name: name, places: map[string]place{}, broken: map[string]bool{}}
	if root := d.parse(data); root != nil {
		d.value(root, reflect.ValueOf(target).Elem(), "", rules{})
	} else {
		d.broken[""] = true
	}
	return d
}

// Has reports whether the file sets the path, such as "limits.time" or "steps[0].run".
func (d *Document) Has(path string) bool {
	_, found := d.places[path]
	return found
}

// Broken reports whether the path, or one that holds it, could not be decoded.
func (d *Document) Broken(path string) bool {
	for ; path != ""; path = parent(path) {
		if d.broken[path] {
			return true
		}
	}
	return d.broken[""]
}

// Addf records a mistake at the path, or at the closest key around it that the file sets.
func (d *Document) Addf(path, format string, args ...any) {
	if d.Broken(path) {
		return
	}
	known := path
	for known != "" && !d.Has(known) {
		known = parent(known)
	}
	d.add(d.places[known], path, fmt.Sprintf(format, args...))
}

// Err returns nil or Errors.
func (d *Document) Err() error {
	if len(d.problems) == 0 {
		return nil
	}
	slices.SortStableFunc(d.problems, func(a, b Error) int {
		return cmp.Or(a.Line-b.Line, a.Column-b.Column)
	})
	return d.problems
}

func (d *Document) add(at place, path, message string) {
	problem := Error{File: d.name, Line: at.line, Column: at.column, Path: shorten(path, 200), Message: message}
	if len(d.problems) < MaxProblems && !slices.Contains(d.problems, problem) {
		d.problems = append(d.problems, problem)
	}
}

// Index returns the path of a list's item.
func Index(path string, i int) string { return fmt.Sprintf("%s[%d]", path, i) }

func child(path, key string) string {
	if path == "" {
		return key
	}
	return path + "." + key
}

func parent(path string) string {
	return path[:max(0, strings.LastIndexAny(path, ".["))]
}
