package report

import (
	"encoding/json"
	"encoding/xml"
	"io"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"
	"unicode"
	"unicode/utf8"

	"golang.org/x/net/html"
	"pgregory.net/rapid"

	"github.com/airlock-action/airlock/internal/parcel"
	"github.com/airlock-action/airlock/internal/testkit"
)

type reporter interface {
	Fatalf(format string, args ...any)
}

func written(write func(io.Writer) error) string {
	var out strings.Builder
	if err := write(&out); err != nil {
		panic(err)
	}
	return out.String()
}

// checkLog reads text as a terminal and as the Actions runner would.
func checkLog(t reporter, text string) {
	if i := strings.IndexFunc(text, func(r rune) bool {
		return r != '\n' && r != '\t' && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Zl, unicode.Zp)
	}); i >= 0 || !utf8.ValidString(text) {
		t.Fatalf("a control character or a bad byte at %d of %q", i, text)
	}
	for line := range strings.Lines(text) {
		ascii := strings.Map(func(r rune) rune { return map[bool]rune{true: r, false: -1}[r < utf8.RuneSelf] }, line)
		if strings.HasPrefix(strings.TrimSpace(ascii), "::") || strings.Contains(ascii, "##[") {
			t.Fatalf("a workflow command in %q", line)
		}
	}
}

var (
	liveInProse = regexp.MustCompile(`@\w|#\d|(?i:gh-\d)|://|:[\w+-]+:|\$`)
	closes      = regexp.MustCompile(`(?i)\b(close[sd]?|fix(e[sd])?|resolve[sd]?):?\s+#\d`)
)

// checkMarkdown renders with GitHub's own parser, raw HTML let through, and looks at what came of it.
func checkMarkdown(t *testing.T, r reporter, text string) {
	checkLog(r, text)
	cmd := exec.Command("cmark-gfm", "--unsafe", "-e", "table", "-e", "autolink", "-e", "strikethrough", "-e", "tasklist", "-e", "footnotes")
	cmd.Stdin = strings.NewReader(text)
	allowed := "h2 h3 p ul li strong b code pre table thead tbody tr th td details summary"
	walkHTML(r, testkit.Run(t, cmd).Expect(0).Stdout, allowed, "class open", func(node *html.Node) {
		if node.Parent.Data != "code" && liveInProse.MatchString(node.Data) {
			r.Fatalf("GitHub would act on %q", node.Data)
		}
	})
	if closes.MatchString(text) {
		r.Fatalf("a closing keyword: %q", closes.FindString(text))
	}
}

func checkPage(t reporter, text string) {
	allowed := "meta title style nav a main section header h1 h2 p ul li small dl dt dd div span code pre details summary i mark"
	walkHTML(t, text, allowed, "lang charset http-equiv content name class id href open", func(*html.Node) {})
	if strings.Count(text, "<meta") != 3 || strings.Count(text, "<style") != 1 || strings.Count(text, "<a ") != strings.Count(text, `<a href="#`) || strings.ContainsAny(text, "\x1b\u202e") {
		t.Fatalf("the page gained a tag or a control character:\n%s", text)
	}
}

func walkHTML(t reporter, text, tags, attributes string, onText func(*html.Node)) {
	root, _ := html.Parse(strings.NewReader(text))
	for node := range root.Descendants() {
		switch node.Type {
		case html.TextNode:
			onText(node)
		case html.CommentNode:
			t.Fatalf("a comment hides %q", node.Data)
		case html.ElementNode:
			if !slices.Contains(strings.Fields("html head body "+tags), node.Data) {
				t.Fatalf("the element <%s> in:\n%s", node.Data, text)
			}
			for _, attribute := range node.Attr {
				if !slices.Contains(strings.Fields(attributes), attribute.Key) {
					t.Fatalf("the attribute %s on <%s>", attribute.Key, node.Data)
				}
			}
		}
	}
}

// checkViews shows text in every field of every view, and returns the Markdown ones.
func checkViews(t reporter, text string) string {
	r := poisoned(text)
	entries := []Entry{{Record: r.Record, Parcel: text, Digest: text, Findings: r.Findings}}
	checkLog(t, written(func(w io.Writer) error { return ReviewTerminal(w, r) }))
	checkLog(t, written(func(w io.Writer) error { return Results(w, entries) }))
	coloured := renderTerminal(screen{colour: true, width: 60}, reviewPage(r, fullRoom()))
	if plain := regexp.MustCompile("\x1b\\[(0|1|2|3[1236](;7)?)m").ReplaceAllString(coloured, ""); strings.ContainsAny(plain, "\x1b\a\r\u009b\u202e") {
		t.Fatalf("an escape sequence in %q", plain)
	}
	checkPage(t, written(func(w io.Writer) error { return ReviewHTML(w, r) }))
	if err := xml.Unmarshal([]byte(written(func(w io.Writer) error { return JUnit(w, []parcel.Record{r.Record}) })), new(junitSuites)); err != nil {
		t.Fatalf("JUnit: %v", err)
	}
	return ReviewMarkdown(r, 0) + "\n" + written(func(w io.Writer) error { return Summary(w, entries) }) + "\n" + written(func(w io.Writer) error { return Record(w, r.Record) })
}

func TestHostileTextIsInertInEveryView(t *testing.T) {
	text := hostileText("http://canary.test")
	markdown := checkViews(t, text)
	checkMarkdown(t, t, markdown)
	checkMarkdown(t, t, checkViews(t, "www.`<hr>` (www.`@octocat`"))
	for _, backticks := range []int{100, 300} {
		checkMarkdown(t, t, checkViews(t, "<hr>\n"+strings.Repeat("`", backticks)+"\n<hr>"))
	}
	if strings.Count(markdown, "octocat") < 50 {
		t.Fatal("the hostile text was dropped, not shown")
	}
}

func trickyText() *rapid.Generator[string] {
	pieces := append(strings.Fields("` `` ``` * _ ~ | \\ ( ) [ ] < > ! # ## : :: - + = & ; . , ' \" $ @ a b 1 12 www. http://a.b &#64; <b> fixes é ✔ \ufe0f \u200b \u0591 \x1b \x1b[ m \xff"),
		" ", "    ", "\n", "\r", "\t", "\u00a0", "\u2028", "\u0085")
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 12), func(parts []string) string { return strings.Join(parts, "") })
}

func TestAnyTextIsInertInEveryView(t *testing.T) {
	for seed := range 300 {
		text := trickyText().Example(seed)
		t.Run("", func(t *testing.T) {
			t.Logf("%q", text)
			checkMarkdown(t, t, checkViews(t, text))
		})
	}
}

func checkText(t reporter, text string) {
	safe := Text(text)
	checkLog(t, safe)
	if Text(safe) != safe || strings.Count(safe, "\n") != strings.Count(text, "\n") || strings.Contains(Line(text), "\n") {
		t.Fatalf("%q became %q, then %q", text, safe, Text(safe))
	}
	document := written(func(w io.Writer) error { return JSON(w, text) })
	checkLog(t, document)
	var back string
	if err := json.Unmarshal([]byte(document), &back); err != nil || utf8.ValidString(text) && back != text {
		t.Fatalf("%q came back from JSON as %q, %v", text, back, err)
	}
}

func TestTextIsInertAndStable(t *testing.T) {
	for seed := range 5000 {
		checkText(t, trickyText().Example(seed))
	}
}

func TestOrdinaryTextIsUntouched(t *testing.T) {
	for _, text := range []string{"std::vector<int> a[2]; // ## note", "naïve 日本語 עברית ✔\ufe0f 🎉", "a\tb\n\nc ::1"} {
		if got := Text(text); got != text {
			t.Errorf("%q became %q", text, got)
		}
	}
	if got := Text("a\x1b[2J\u202eb\r\n::set-output"); got != "a\\x1b[2J<U+202E>b\\r\n:\\:set-output" {
		t.Errorf("got %q", got)
	}
}

func FuzzText(f *testing.F) {
	f.Add(hostileText("http://canary.test"))
	f.Fuzz(func(t *testing.T, text string) { checkText(t, text) })
}

func FuzzViews(f *testing.F) {
	f.Add("@@ -1 +1 @@\n-`a` @b\n+<i>é #1\n")
	f.Fuzz(func(t *testing.T, text string) { checkMarkdown(t, t, checkViews(t, text)) })
}
