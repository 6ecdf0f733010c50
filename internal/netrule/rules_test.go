package netrule

import (
	"net/netip"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	_ "github.com/airlock-action/airlock/internal/testkit" // seeds rapid
)

func TestClassify(t *testing.T) {
	for class, addresses := range map[Class]string{
		Forbidden: "169.254.169.254 169.254.0.1 ::ffff:169.254.169.254 64:ff9b::a9fe:a9fe 2002:a9fe:a9fe:: fe80::1%eth0 fd00:ec2::254 168.63.129.16 100.100.100.200 224.0.0.1",
		Private:   "127.0.0.1 0.0.0.0 :: ::1 10.1.2.3 172.31.0.1 192.168.1.1 100.64.0.1 198.19.0.1 fc00::1 ::ffff:10.0.0.1 64:ff9b::a00:1 ::10.0.0.1",
		Public:    "1.2.3.4 172.32.0.1 100.128.0.1 2606:4700::1 ::ffff:1.2.3.4 64:ff9b::102:304",
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := Classify(netip.MustParseAddr(address)); got != class {
				t.Errorf("%s has class %d, want %d", address, got, class)
			}
		}
	}
}

func TestWildcardMatchesWholeLabelsOnly(t *testing.T) {
	labels := rapid.SliceOfN(rapid.StringMatching(`[ab]{1,2}`), 1, 4)
	rapid.Check(t, func(t *rapid.T) {
		base, asked := labels.Draw(t, "base"), labels.Draw(t, "asked")
		typed := strings.ToUpper(strings.Join(asked, ".")) + rapid.SampledFrom([]string{"", "."}).Draw(t, "end")
		name, err := Normalize(typed)
		if err != nil {
			t.Fatal(err)
		}
		below := len(asked) > len(base) && slices.Equal(asked[len(asked)-len(base):], base)
		if pattern := strings.Join(base, "."); Matches("*."+pattern, name) != below || Matches(pattern, name) != slices.Equal(base, asked) {
			t.Fatalf("%s against %s", typed, pattern)
		}
	})
}

func TestRoutesAgreeWithRegularExpressions(t *testing.T) {
	patterns := rapid.SliceOfN(rapid.SampledFrom([]string{"a", "b", "ab", "*", "**", "a*", "*b", "a*b", "*a*"}), 1, 4)
	paths := rapid.SliceOfN(rapid.StringMatching(`[ab]{1,3}`), 1, 5)
	rapid.Check(t, func(t *rapid.T) {
		pattern, segments := "/"+strings.Join(patterns.Draw(t, "pattern"), "/"), paths.Draw(t, "path")
		route, err := ParseRoute("get " + pattern)
		if err != nil {
			t.Fatal(err)
		}
		oracle := regexp.MustCompile("^" + strings.NewReplacer("/**", "(/[^/]+)*", "*", "[^/]*").Replace(pattern) + "$")
		if route.Matches("GET", segments) != oracle.MatchString(JoinPath(segments)) || route.Matches("POST", segments) {
			t.Fatalf("%s against %v", pattern, segments)
		}
	})
}

// However a server decodes and tidies what is sent, an allowed path stays one segment below its route.
func FuzzAllowedPathStaysWithinItsRoute(f *testing.F) {
	for _, rest := range []string{"a", "../admin", "%2e%2e", "a%2f..%2f..%2fadmin", "%252e%252e", "..;", "a/b", `..\admin`, "a%00", "", "%c3%a9 x"} {
		f.Add("/v1/services/" + rest)
	}
	route, _ := ParseRoute("GET /v1/services/*")
	f.Fuzz(func(t *testing.T, asked string) {
		segments, err := SplitPath(asked)
		if err != nil || !route.Matches("GET", segments) {
			return
		}
		read := JoinPath(segments)
		for range 3 {
			tidied, _, _ := strings.Cut(strings.ReplaceAll(read, `\`, "/"), ";")
			if path.Dir(path.Clean(tidied)) != "/v1/services" {
				t.Fatalf("%q may be read as %q", asked, tidied)
			}
			if read, err = url.PathUnescape(read); err != nil {
				return
			}
		}
	})
}

func FuzzNormalize(f *testing.F) {
	for _, name := range []string{"Example.COM.", "a..b", ".example.com", "evil.test\x00.example.com", "\u212a.example.com", "a.example.com.."} {
		f.Add(name)
	}
	plain := regexp.MustCompile(`^[a-z0-9_-]+(\.[a-z0-9_-]+)*$`)
	f.Fuzz(func(t *testing.T, typed string) {
		name, err := Normalize(typed)
		if again, _ := Normalize(name); err == nil && (again != name || !plain.MatchString(name) || len(typed)-len(name) > 1) {
			t.Fatalf("%q became %q, then %q", typed, name, again)
		}
	})
}
