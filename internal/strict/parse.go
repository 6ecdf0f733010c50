package strict

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// Text returns a file's text as UTF-8 with LF line ends, whichever way an
// editor saved it. Bytes that are not UTF-8 stay as they are.
func Text(data []byte) string {
	// The decoders replace what they cannot read, and never fail.
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(data))
	return strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
}

// parse returns the file's one document, or nil after recording why not.
func (d *Document) parse(data []byte) *yaml.Node {
	if len(data) > MaxBytes {
		d.add(place{}, "", fmt.Sprintf("the file is larger than the cap of %s", Size(MaxBytes)))
		return nil
	}
	d.source = Text(data)
	// YAML ends a comment at these and an editor does not, so a key could pass for a part of one.
	if i := strings.IndexAny(d.source, "\u0085\u2028\u2029"); i >= 0 {
		d.add(d.placeOf(i), "", "here is a Unicode line separator, which editors do not show; remove it")
		return nil
	}
	decoder := yaml.NewDecoder(strings.NewReader(d.source))
	root := &yaml.Node{Kind: yaml.MappingNode, Line: 1, Column: 1}
	for found := false; ; {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return d.vetted(root)
		case err != nil:
			d.syntaxError(err)
			return nil
		case len(document.Content) == 0 || isNull(document.Content[0]):
		case found:
			d.add(at(document.Content[0]), "", "a second document starts here; keep one document in each file")
			return nil
		default:
			root, found = document.Content[0], true
		}
	}
}

func (d *Document) syntaxError(err error) {
	failure, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		d.add(place{}, "", "not valid YAML: "+err.Error())
		return
	}
	where, message := place{failure.Mark.Line, failure.Mark.Column}, failure.Message
	if failure.Stage == yaml.ReaderStage {
		where = d.placeOf(failure.Mark.Index)
		message += "; save the file as plain UTF-8 text"
	}
	if start := failure.ContextMark.Line; start > 0 && start != where.line {
		message += fmt.Sprintf(" (%s from line %d)", failure.ContextMsg, start)
	}
	hint := cmp.Or(syntaxHint(d.line(where.line), failure), syntaxHint(d.line(failure.ContextMark.Line), failure))
	// A key with such a space after its colon runs on into the next line, where the parser gives up.
	for number := max(1, where.line-1); number <= where.line; number++ {
		if strings.ContainsAny(d.line(number), "\u00a0\u202f\u3000") {
			hint = fmt.Sprintf("; line %d holds a no-break or wide space, so type its spaces again", number)
		}
	}
	d.add(where, "", "not valid YAML: "+message+hint)
}

func (d *Document) placeOf(offset int) place {
	before := d.source[:min(len(d.source), max(0, offset))]
	return place{strings.Count(before, "\n") + 1, utf8.RuneCountInString(before[strings.LastIndex(before, "\n")+1:]) + 1}
}

// syntaxHint names the usual cause of the parser's complaints.
func syntaxHint(line string, failure *yaml.LoadError) string {
	indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]
	switch {
	case strings.Contains(indent, "\t"):
		return "; indent with spaces, not tabs"
	case strings.HasPrefix(line[len(indent):], "```"):
		return "; remove the Markdown fence (```) around the text"
	case strings.Contains(failure.ContextMsg, "alias"), strings.Contains(failure.Message, "anchor"):
		return `; put a value that starts with "*" or "&" in quotes`
	case strings.Contains(failure.Message, "mapping values are not allowed"):
		return `; check the indentation, and put a value that holds ": " in quotes`
	}
	return ""
}

func (d *Document) line(number int) string {
	if number < 1 || number > len(d.lines()) {
		return ""
	}
	return d.lines()[number-1]
}

func (d *Document) lines() []string {
	if d.split == nil {
		d.split = strings.Split(d.source, "\n")
	}
	return d.split
}

// vetted returns root if it is within the caps with its aliases expanded.
func (d *Document) vetted(root *yaml.Node) *yaml.Node {
	var values, text int
	var walk func(node *yaml.Node, depth int) bool
	walk = func(node *yaml.Node, depth int) bool {
		values, text = values+1, text+len(resolve(node).Value)
		switch {
		case depth > MaxDepth:
			d.add(at(node), "", fmt.Sprintf("nested deeper than the cap of %d levels", MaxDepth))
			return false
		case values > MaxValues || text > MaxText:
			d.add(at(node), "", fmt.Sprintf("with its aliases expanded, the file passes the cap of %d values or %s", MaxValues, Size(MaxText)))
			return false
		}
		for _, inner := range resolve(node).Content {
			if !walk(inner, depth+1) {
				return false
			}
		}
		return true
	}
	if !walk(root, 0) {
		return nil
	}
	return root
}

func resolve(node *yaml.Node) *yaml.Node {
	if node.Kind == yaml.AliasNode && node.Alias != nil {
		return node.Alias
	}
	return node
}

func isNull(node *yaml.Node) bool {
	return node.Kind == yaml.ScalarNode && node.ShortTag() == "!!null"
}

func at(node *yaml.Node) place { return place{node.Line, node.Column} }
