package strict

import (
	"cmp"
	"encoding"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v4"
)

// Shorthand is a struct that may also be written as one piece of text.
type Shorthand interface {
	SetShorthand(text string) error
}

func (d *Document) value(node *yaml.Node, target reflect.Value, path string, r rules) {
	if !d.Has(path) {
		d.places[path] = at(node)
	}
	node = resolve(node)
	if target.Kind() == reflect.Pointer {
		target.Set(reflect.New(target.Type().Elem()))
		target = target.Elem()
	}
	_, textual := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr())
	short, hasShorthand := reflect.TypeAssert[Shorthand](target.Addr())
	switch kind := target.Kind(); {
	case node.Style&yaml.TaggedStyle != 0 || node.Tag == "!":
		d.reject(path, `YAML reads a leading "!" as a tag and drops it; put the value in quotes`)
	case hasShorthand && node.Kind == yaml.ScalarNode && !isNull(node):
		if err := cmp.Or(misread(node), short.SetShorthand(node.Value)); err != nil {
			d.reject(path, err.Error())
		}
	case textual:
		d.scalar(node, target, path, r)
	case kind == reflect.Struct:
		d.structure(node, target, path)
	case kind == reflect.Map:
		d.mapping(node, target, path, r)
	case kind == reflect.Slice:
		d.list(node, target, path, r)
	default:
		d.scalar(node, target, path, r)
	}
}

// reject records that a value could not be decoded.
func (d *Document) reject(path, message string) {
	d.Addf(path, "%s", message)
	d.broken[path] = true
}

func (d *Document) list(node *yaml.Node, target reflect.Value, path string, r rules) {
	if node.Kind != yaml.SequenceNode && !isNull(node) {
		d.reject(path, fmt.Sprintf(`want a list, found %s; write it in [brackets], or start each item with "- "`, describe(node)))
		return
	}
	target.Set(reflect.MakeSlice(target.Type(), len(node.Content), len(node.Content)))
	for i, item := range node.Content {
		d.value(item, target.Index(i), Index(path, i), r)
	}
}

func (d *Document) mapping(node *yaml.Node, target reflect.Value, path string, r rules) {
	target.Set(reflect.MakeMap(target.Type()))
	for _, p := range d.pairs(node, path) {
		item := reflect.New(target.Type().Elem()).Elem()
		d.places[child(path, p.key)] = p.place
		d.value(p.value, item, child(path, p.key), r)
		target.SetMapIndex(reflect.ValueOf(p.key).Convert(target.Type().Key()), item)
	}
}

func (d *Document) structure(node *yaml.Node, target reflect.Value, path string) {
	fields, keys := fieldsOf(target.Type())
	for _, p := range d.pairs(node, path) {
		i := slices.Index(keys, p.key)
		if i < 0 {
			d.unknownKey(p, path, keys)
			continue
		}
		if kind := resolve(p.value).Kind; kind != yaml.ScalarNode {
			d.places[child(path, p.key)] = p.place
		}
		d.value(p.value, target.FieldByIndex(fields[i].Index), child(path, p.key), rulesOf(fields[i]))
	}
	for i, key := range keys {
		if rulesOf(fields[i]).required && !d.Has(child(path, key)) {
			d.reject(child(path, key), "this key is required")
		}
	}
}

func (d *Document) unknownKey(p pair, path string, keys []string) {
	if len(d.problems) >= MaxProblems {
		return
	}
	hint := Suggest(p.key, keys)
	if word, _, glued := strings.Cut(p.key, ":"); glued && slices.Contains(keys, word) {
		hint = "put a space after the colon"
	}
	d.add(p.place, path, fmt.Sprintf("unknown key %s; %s", Quote(p.key), hint))
	if meant := Nearest(p.key, keys); meant != "" && !d.Has(child(path, meant)) {
		d.broken[child(path, meant)] = true
	}
}

type pair struct {
	key   string
	place place
	value *yaml.Node
}

// pairs returns a mapping's sound pairs. A key with nothing under it is an empty mapping.
func (d *Document) pairs(node *yaml.Node, path string) []pair {
	if node.Kind != yaml.MappingNode && !isNull(node) {
		d.reject(path, fmt.Sprintf(`want "key: value" pairs, found %s`, describe(node)))
		return nil
	}
	var pairs []pair
	seen := map[string]int{}
	for both := range slices.Chunk(node.Content, 2) {
		key, where := resolve(both[0]), at(both[0])
		switch {
		case key.Kind != yaml.ScalarNode:
			d.add(where, path, "a key must be text, found "+describe(key))
		case key.Value == "<<":
			d.add(where, path, `merge keys ("<<") are not supported; write the keys out, or alias the whole value`)
		case seen[key.Value] > 0:
			d.add(where, path, fmt.Sprintf("the key %s is already set on line %d; keep one", Quote(key.Value), seen[key.Value]))
		default:
			seen[key.Value] = where.line
			pairs = append(pairs, pair{key.Value, where, both[1]})
		}
	}
	return pairs
}

func fieldsOf(t reflect.Type) (fields []reflect.StructField, keys []string) {
	for _, field := range reflect.VisibleFields(t) {
		if key, _, _ := strings.Cut(field.Tag.Get("yaml"), ","); key != "" && key != "-" {
			fields, keys = append(fields, field), append(keys, key)
		}
	}
	return fields, keys
}

func describe(node *yaml.Node) string {
	switch node.Kind {
	case yaml.MappingNode:
		return `"key: value" pairs`
	case yaml.SequenceNode:
		return "a list"
	default:
		return Quote(node.Value)
	}
}
