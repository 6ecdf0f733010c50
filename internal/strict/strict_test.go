package strict_test

import (
	"errors"
	"fmt"
	"reflect"
	"strings"
	"testing"
	"time"

	"golang.org/x/text/encoding/unicode"
	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/internal/strict"
)

type sample struct {
	Version int               `yaml:"version" jsonschema:"required,enum=1"`
	Role    string            `yaml:"role" jsonschema:"enum=write,enum=admin"`
	Run     string            `yaml:"run"`
	Solo    bool              `yaml:"solo"`
	Port    uint16            `yaml:"port" jsonschema:"minimum=1"`
	Size    strict.Size       `yaml:"size"`
	Expire  strict.Duration   `yaml:"expire"`
	Paths   []string          `yaml:"paths"`
	Env     map[string]string `yaml:"env"`
	Inner   *sample           `yaml:"inner"`
}

func decode(text string) (sample, error) {
	s := sample{Role: "write"}
	err := strict.Decode("f.yml", []byte(text), &s).Err()
	return s, err
}

func TestEveryWayOfSavingGivesTheSameValue(t *testing.T) {
	const clean = "version: 1\nrun: |\n  echo é\n  echo b\nsize: 2GiB\nexpire: 14d\nsolo: true\nenv: {GO: 1.10, A: no}\n"
	want := sample{Version: 1, Role: "write", Run: "echo é\necho b\n", Solo: true, Size: 2 << 30,
		Expire: strict.Duration(14 * 24 * time.Hour), Env: map[string]string{"GO": "1.10", "A": "no"}}
	little, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(clean)
	big, _ := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(clean)
	for name, text := range map[string]string{
		"clean": clean, "bom": "\ufeff" + clean, "utf-16le": little, "utf-16be": big,
		"crlf":    strings.ReplaceAll(clean, "\n", "\r\n"),
		"markers": "---\n" + clean + "---\n",
		"typed":   strings.NewReplacer("2GiB", "2 g", "14d", "2 weeks", "true", "Yes", ": 1\n", ": '1'\nrole: WRITE\n").Replace(clean),
	} {
		if got, err := decode(text); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %+v, %v", name, got, err)
		}
	}
}

func TestEveryMistakeIsReportedAtOnce(t *testing.T) {
	_, err := decode("verson: 1\nrole: admn\nsize: 512\nport: 70000\npaths: a\nrun: a\nrun: b\ninner:\n  solo: maybe\n")
	want := `8 mistakes:
  f.yml:1:1: unknown key "verson"; did you mean "version"?
  f.yml:2:7: role: unknown value "admn"; did you mean "admin"?
  f.yml:3:7: size: "512" has no unit; write a size such as 512MiB
  f.yml:4:7: port: "70000" is out of range
  f.yml:5:8: paths: want a list, found "a"; write it in [brackets], or start each item with "- "
  f.yml:7:1: the key "run" is already set on line 6; keep one
  f.yml:8:1: inner.version: this key is required
  f.yml:9:9: inner.solo: want true or false, found "maybe"`
	if err == nil || err.Error() != want {
		t.Fatalf("got:\n%v", err)
	}
}

func TestWhatYAMLWouldMisreadIsRefused(t *testing.T) {
	for text, want := range map[string]string{
		"run: ! grep x":            `2:6: run: YAML reads a leading "!"`,
		"run: !grep x":             `leading "!"`,
		"run: [ -f x ]":            "put it in quotes",
		"paths: [“a/**”]":          "curly quote",
		"paths: [a,\u00a0b]":       "invisible character",
		"run: Fix issue #12 now":   `reads "#12 now" as a comment`,
		"```":                      "Markdown fence",
		"run:\u00a0a\nsolo: true":  "no-break",
		"# note\u2028solo: true":   "2:7: here is a Unicode line separator",
		"run:":                     "no value is given",
		"run: echo a: b":           `holds ": " in quotes`,
		"paths: [*.go]":            `starts with "*"`,
		"paths:\n- *.go":           `starts with "*"`,
		"env:\n\tA: b":             "3:1: not valid YAML",
		"env: {<<: {A: b}}":        "merge keys",
		"run: a\n---\nrun: b":      "4:1: a second document",
		"run: caf\xe9 au lait":     "f.yml:2:",
		`run: "a\0"`:               "NUL",
		"inner: {port:1}":          "space after the colon",
		"port: 1.000":              "whole number",
		"expire: 30":               "with its unit",
		"expire: 1M":               "minutes or months",
		"expire: -1h":              "with its unit",
		"size: 1,5G":               "want a size",
		"size: 99999999999999999P": "out of range",
	} {
		if _, err := decode("version: 1\n" + text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", text, err, want)
		}
	}
}

func TestCapsRefuseHostileFiles(t *testing.T) {
	laughs := []byte("a0: &a0 [x, x, x, x, x, x, x, x]\n")
	for i := 1; i < 20; i++ {
		laughs = fmt.Appendf(laughs, "a%d: &a%[1]d [%s]\n", i, strings.Repeat(fmt.Sprintf("*a%d,", i-1), 8))
	}
	for name, c := range map[string][2]string{
		"size":    {strings.Repeat("#", strict.MaxBytes+1), "larger than the cap"},
		"depth":   {strings.Repeat("[", 100) + strings.Repeat("]", 100), "deeper than the cap"},
		"deeper":  {strings.Repeat("[", strict.MaxBytes), "depth"},
		"cycle":   {"inner: &a {inner: *a}", "deeper than the cap"},
		"aliases": {string(laughs), "aliases expanded"},
		"text":    {"run: &a " + strings.Repeat("x", 500_000) + "\npaths: [" + strings.Repeat("*a,", 100) + "]", "aliases expanded"},
		"errors":  {"paths: [" + strings.Repeat("[],", 90_000) + "]", "the first 50 mistakes"},
	} {
		if _, err := decode(c[0]); err == nil || !strings.Contains(err.Error(), c[1]) {
			t.Errorf("%s: got %.200v", name, err)
		}
	}
}

func TestDurationsReadBackAsWritten(t *testing.T) {
	for seed := range 500 {
		unit := rapid.SampledFrom([]time.Duration{time.Second, time.Minute, time.Hour, 24 * time.Hour}).Example(seed)
		want := strict.Duration(unit * time.Duration(rapid.IntRange(1, 5000).Example(seed+500)))
		var got strict.Duration
		if err := got.UnmarshalText([]byte(want.String())); err != nil || got != want {
			t.Fatalf("%s read back as %s, %v", want, got, err)
		}
	}
}

func FuzzDecode(f *testing.F) {
	f.Add("version: 1\nsize: 2G\nexpire: 1h30m\npaths: &p [a]\ninner: {paths: *p, env: {A: b}}\nrun: |\n  x\n")
	f.Fuzz(func(t *testing.T, text string) {
		got, err := decode(text)
		problems, _ := errors.AsType[strict.Errors](err)
		if err != nil && (len(problems) == 0 || len(problems) > strict.MaxProblems) {
			t.Fatalf("%d problems in %v", len(problems), err)
		}
		if err == nil && (got.Version != 1 || got.Size < 0 || got.Expire < 0) {
			t.Fatalf("accepted %+v", got)
		}
	})
}
