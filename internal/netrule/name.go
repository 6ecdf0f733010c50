package netrule

import (
	"errors"
	"strings"
)

const maxNameBytes = 253

// Normalize returns the one spelling of a host name.
func Normalize(name string) (string, error) {
	name = strings.TrimSuffix(name, ".")
	for label := range strings.SplitSeq(name, ".") {
		if label == "" || len(label) > 63 || len(name) > maxNameBytes || strings.ContainsFunc(label, outsideHostNames) {
			return "", errors.New("use ASCII letters, digits and hyphens between dots, and the xn-- form of an international name")
		}
	}
	return strings.ToLower(name), nil
}

func outsideHostNames(r rune) bool {
	return (r < 'a' || r > 'z') && (r < 'A' || r > 'Z') && (r < '0' || r > '9') && r != '-' && r != '_'
}

// Matches reports whether a rule's name takes in a normalised name. "*.example.com"
// takes in subdomains at any depth, and not example.com itself.
func Matches(pattern, name string) bool {
	suffix, wild := strings.CutPrefix(pattern, "*")
	if !wild {
		return pattern == name
	}
	return strings.HasPrefix(suffix, ".") && strings.HasSuffix(name, suffix)
}
