package report

import (
	"crypto/sha256"
	_ "embed"
	"encoding/base64"
	"fmt"
	"html"
	"strings"
)

//go:embed review.css
var stylesheet string

// webPage renders a page as HTML. Text reaches it only through text and line,
// and never stands in an attribute.
type webPage struct {
	out strings.Builder
	// coloured counts the bytes of the diff that were searched for tokens.
	coloured int
}

func renderHTML(title string, p page) string {
	style := "\n" + strings.ReplaceAll(stylesheet, "\r", "")
	sum := sha256.Sum256([]byte(style))
	h := &webPage{}
	h.printf(`<!doctype html>
<html lang="en">
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-%s'; base-uri 'none'; form-action 'none'">
<meta name="viewport" content="width=device-width, initial-scale=1">
<title>%s</title>
<style>%s</style>
<nav><a href="#top" class="brand">Airlock</a>`, base64.StdEncoding.EncodeToString(sum[:]), html.EscapeString(Line(clip(title, 200))), style)
	for i, b := range p {
		if title, ok := b.(heading); ok {
			first, _, _ := strings.Cut(string(title), " ")
			h.printf(`<a href="#part-%d">%s</a>`, i, html.EscapeString(first))
		}
	}
	h.printf("</nav>\n<main>\n<div>\n<section id=\"top\">\n")
	h.page(p)
	h.printf("</section>\n</div>\n</main>\n</html>\n")
	return h.out.String()
}

func (h *webPage) printf(format string, args ...any) { fmt.Fprintf(&h.out, format, args...) }

// text writes untrusted text, with each hidden character spelled out and marked.
func (h *webPage) text(text string) {
	reveal(text, func(plain string) { h.out.WriteString(html.EscapeString(plain)) }, func(spelled string) {
		h.printf(`<span class="spelled">%s</span>`, html.EscapeString(spelled))
	})
}

func (h *webPage) element(tag, class, text string) {
	h.out.WriteString("<" + tag)
	if class != "" {
		h.out.WriteString(` class="` + class + `"`)
	}
	h.out.WriteString(">")
	h.text(text)
	h.out.WriteString("</" + tag + ">")
}

func (h *webPage) line(open string, l line, end string) {
	h.out.WriteString(open)
	for _, s := range l {
		switch text := oneLine(s.text); {
		case text == "":
		case s.literal:
			h.element("code", string(s.tone), text)
		case s.tone != plain:
			h.element("span", string(s.tone), text)
		default:
			h.text(text)
		}
	}
	h.out.WriteString(end + "\n")
}

func (h *webPage) page(p page) {
	for i, b := range p {
		if title, ok := b.(heading); ok {
			h.printf("</section>\n")
			if title == changesTitle {
				// On a wide screen the rest stands in a second column.
				h.printf("</div>\n<div>\n")
			}
			h.printf(`<section id="part-%d">`, i)
			h.element("h2", "", string(title))
		} else {
			h.block(b)
		}
	}
}

func (h *webPage) block(b block) {
	switch b := b.(type) {
	case banner:
		h.printf(`<header class="is-%s">`, b.tone)
		h.element("h1", "", b.title)
		for _, detail := range b.details {
			h.line("<p>", detail, "</p>")
		}
		h.printf("</header>\n")
	case paragraph:
		h.line("<p>", line(b), "</p>")
	case list:
		h.list(b)
	case facts:
		h.facts(b)
	case table:
		h.table(b)
	case verbatim:
		h.element("pre", "", b.text)
		h.note(b.note)
	case commands:
		for _, c := range b {
			h.element("p", "purpose", capital(c.Purpose))
			h.element("pre", "command", oneLine(c.Line))
		}
	case fold:
		h.line(map[bool]string{true: "<details open>", false: "<details>"}[b.open]+"<summary>", b.title, "</summary>")
		h.page(b.body)
		h.printf("</details>\n")
	case hunks:
		h.hunks(b)
	}
}

func (h *webPage) note(text string) {
	if text != "" {
		h.element("p", "cut", text)
	}
}

func (h *webPage) list(items list) {
	h.printf("<ul>\n")
	for _, it := range items {
		h.line(`<li class="is-`+string(it.tone)+`">`, it.line, "")
		for _, under := range it.under {
			h.line("<small>", under, "</small>")
		}
	}
	h.printf("</ul>\n")
}

func (h *webPage) facts(f facts) {
	h.printf("<dl>\n")
	for _, one := range f {
		h.element("dt", "", one.label)
		for _, value := range one.values {
			h.line("<dd>", value, "</dd>")
		}
	}
	h.printf("</dl>\n")
}

// table writes each row as labelled cells, which wrap on a phone where columns could not.
func (h *webPage) table(t table) {
	for _, row := range t.rows {
		h.printf("<dl class=\"cells\">\n")
		for i, cell := range row {
			h.printf(`<div class="is-%s">`, cell[0].tone)
			h.element("dt", "", t.header[i])
			h.line("<dd>", cell, "</dd></div>")
		}
		h.printf("</dl>\n")
	}
}
