//go:build linux

package egress

import (
	"context"
	"encoding/xml"
	"io"
	"net/url"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/airlock-action/airlock/internal/fault"
	"github.com/airlock-action/airlock/internal/run/remote"
)

const (
	central      = "https://repo.maven.apache.org/maven2"
	centralAlias = "https://repo1.maven.org/maven2"
)

type mavenSettings struct {
	Mirrors []struct {
		ID  string `xml:"id"`
		Of  string `xml:"mirrorOf"`
		URL string `xml:"url"`
	} `xml:"mirrors>mirror"`
	Servers []struct {
		ID       string `xml:"id"`
		Username string `xml:"username"`
		Password string `xml:"password"`
	} `xml:"servers>server"`
}

// mavenPreset serves Maven Central under its own names, from the caller's mirror of it if there is one.
func mavenPreset(context.Context) (Preset, error) {
	mirror, err := centralMirror(inHome(".m2/settings.xml"))
	var preset Preset
	for _, address := range []string{central, centralAlias} {
		preset.Registries = append(preset.Registries, remote.Registry{URL: address, Mirror: mirror.URL, Credential: mirror.Credential})
	}
	return preset, err
}

func centralMirror(path string) (mirror remote.Registry, err error) {
	text, err := readOptional(path)
	if text == "" {
		return mirror, err
	}
	var settings mavenSettings
	decoder := xml.NewDecoder(strings.NewReader(text))
	decoder.CharsetReader = func(_ string, decoded io.Reader) (io.Reader, error) { return decoded, nil }
	if err := decoder.Decode(&settings); err != nil {
		return mirror, fault.Misusef("%s: %w", path, err)
	}
	for _, candidate := range settings.Mirrors {
		of := strings.Split(strings.Join(strings.Fields(candidate.Of), ""), ",")
		if slices.Contains(of, "!central") || !slices.ContainsFunc(of, func(id string) bool { return id == "central" || id == "*" || id == "external:*" }) {
			continue
		}
		mirror, err = registryAt(expandMaven(candidate.URL))
		for _, server := range settings.Servers {
			if server.ID == candidate.ID && server.Password != "" {
				mirror.Credential = basicCredential(url.UserPassword(expandMaven(server.Username), expandMaven(server.Password)))
			}
		}
		break
	}
	return mirror, err
}

func expandMaven(text string) string {
	return regexp.MustCompile(`\$\{env\.\w+\}`).ReplaceAllStringFunc(strings.TrimSpace(text), func(use string) string {
		return os.Getenv(use[len("${env.") : len(use)-1])
	})
}
