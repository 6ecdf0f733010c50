package netrule

import (
	"errors"
	"fmt"
	"net/url"
	"slices"
	"strings"
	"unicode"
)

const maxPathBytes = 8 << 10

// Route is a method and a path pattern. In the pattern, * stands for any part
// of one segment, and a segment ** for any number of segments.
type Route struct {
	method   string
	segments []string
}

// ParseRoute reads a route such as "GET /v1/services/*".
func ParseRoute(text string) (Route, error) {
	fields := strings.Fields(text)
	if len(fields) != 2 {
		return Route{}, fmt.Errorf("the route %q is not a method and a path, such as \"GET /v1/services/*\"", text)
	}
	method := strings.ToUpper(fields[0])
	if !slices.Contains([]string{"GET", "HEAD", "POST", "PUT", "PATCH", "DELETE", "OPTIONS"}, method) {
		return Route{}, fmt.Errorf("the route %q starts with no method; use GET, HEAD, POST, PUT, PATCH, DELETE or OPTIONS", text)
	}
	segments, err := SplitPath(fields[1])
	if err != nil {
		return Route{}, fmt.Errorf("the route %q: %w", text, err)
	}
	return Route{method: method, segments: segments}, nil
}

// Matches reports whether the route permits a call, whose path SplitPath has read.
func (r Route) Matches(method string, segments []string) bool {
	return r.method == method && MatchPath(r.segments, segments)
}

// MatchPath matches segments against a route's. It keeps, for each prefix of the path,
// whether the pattern so far matches it, so that no path makes it backtrack.
func MatchPath(pattern, segments []string) bool {
	reached := make([]bool, len(segments)+1)
	reached[0] = true
	for _, want := range pattern {
		next := make([]bool, len(reached))
		for i := range next {
			if want == "**" {
				next[i] = reached[i] || i > 0 && next[i-1]
			} else {
				next[i] = i > 0 && reached[i-1] && matchSegment(want, segments[i-1])
			}
		}
		reached = next
	}
	return reached[len(segments)]
}

func matchSegment(pattern, segment string) bool {
	parts := strings.Split(pattern, "*")
	if len(parts) == 1 {
		return pattern == segment
	}
	// An upstream may take an escaped slash for a separator, so * never covers one.
	if segment == "" || strings.Count(segment, "/") != strings.Count(pattern, "/") {
		return false
	}
	rest, found := strings.CutPrefix(segment, parts[0])
	for _, part := range parts[1 : len(parts)-1] {
		if found {
			_, rest, found = strings.Cut(rest, part)
		}
	}
	return found && strings.HasSuffix(rest, parts[len(parts)-1])
}

// SplitPath decodes an escaped path into segments. It refuses every spelling
// that two servers might resolve to different resources.
func SplitPath(escaped string) ([]string, error) {
	rest, absolute := strings.CutPrefix(escaped, "/")
	if !absolute || len(escaped) > maxPathBytes {
		return nil, fmt.Errorf("a path starts with / and has at most %d bytes", maxPathBytes)
	}
	segments := strings.Split(rest, "/")
	for i, raw := range segments {
		segment, err := url.PathUnescape(raw)
		if err != nil {
			return nil, err
		}
		if last := i == len(segments)-1; ambiguous(segment) && (segment != "" || !last) {
			return nil, errors.New("the path is ambiguous: it holds a dot segment, an empty segment, a second layer of escapes, or one of \\ ; ? #")
		}
		segments[i] = segment
	}
	return segments, nil
}

func ambiguous(segment string) bool {
	if twice, err := url.PathUnescape(segment); err == nil && twice != segment {
		return true
	}
	lower := strings.ToLower(segment)
	escapes := []string{"%2e", "%2f", "%5c", "%25", "%u"}
	return strings.ContainsAny(segment, `\;?#`) || strings.ContainsFunc(segment, unicode.IsControl) ||
		slices.ContainsFunc(escapes, func(escape string) bool { return strings.Contains(lower, escape) }) ||
		slices.ContainsFunc(strings.Split(segment, "/"), func(part string) bool { return strings.Trim(part, ". ") == "" })
}

// JoinPath spells segments in the one way that is sent upstream.
func JoinPath(segments []string) string {
	var path strings.Builder
	for _, segment := range segments {
		path.WriteString("/" + url.PathEscape(segment))
	}
	return path.String()
}
