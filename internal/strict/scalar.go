package strict

import (
	"encoding"
	"errors"
	"fmt"
	"math"
	"reflect"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

// rules are what a field's `jsonschema` tag demands.
type rules struct {
	required         bool
	enum             []string
	minimum, maximum string
}

func rulesOf(field reflect.StructField) (r rules) {
	for rule := range strings.SplitSeq(field.Tag.Get("jsonschema"), ",") {
		switch name, value, _ := strings.Cut(rule, "="); name {
		case "required":
			r.required = true
		case "enum":
			r.enum = append(r.enum, value)
		case "minimum":
			r.minimum = value
		case "maximum":
			r.maximum = value
		}
	}
	return r
}

// scalar converts the text as it was typed, so that 1.10 and "no" stay text where text is wanted.
func (d *Document) scalar(node *yaml.Node, target reflect.Value, path string, r rules) {
	var err error
	switch {
	case node.Kind != yaml.ScalarNode:
		err = fmt.Errorf("want one value, found %s; if that is text, put it in quotes", describe(node))
	case isNull(node):
		err = errors.New("no value is given; give one, or remove the line")
	case strings.ContainsRune(node.Value, 0):
		err = errors.New("the value holds a NUL character; remove it")
	default:
		if err = misread(node); err == nil {
			err = r.set(target, node.Value)
		}
	}
	if err != nil {
		d.reject(path, err.Error())
	}
}

// misread finds an unquoted value that is valid YAML and not what its writer sees.
// A deny pattern in curly quotes, for one, would never match.
func misread(node *yaml.Node) error {
	text := node.Value
	unseen := func(r rune) bool { return unicode.In(r, unicode.Zs, unicode.Cf) }
	switch comment := node.LineComment; {
	case node.Style != 0:
		return nil
	case strings.IndexAny(text, "“”„‘’«") == 0:
		return fmt.Errorf(`%s starts with a curly quote, which YAML takes as text; use a straight " or '`, Quote(text))
	case strings.TrimFunc(text, unseen) != text:
		return fmt.Errorf("%s starts or ends with an invisible character; type it again", Quote(text))
	case len(comment) > 1 && '0' <= comment[1] && comment[1] <= '9':
		return fmt.Errorf("YAML reads %s as a comment and drops it; put the whole value in quotes, or a space after the #", Quote(comment))
	}
	return nil
}

func (r rules) set(target reflect.Value, text string) error {
	text, err := r.choose(text)
	if err != nil {
		return err
	}
	if custom, ok := reflect.TypeAssert[encoding.TextUnmarshaler](target.Addr()); ok {
		return custom.UnmarshalText([]byte(text))
	}
	switch target.Kind() {
	case reflect.String:
		target.SetString(text)
		return nil
	case reflect.Bool:
		return setBool(target, text)
	default:
		return r.setNumber(target, text)
	}
}

func (r rules) choose(text string) (string, error) {
	for _, choice := range r.enum {
		if strings.EqualFold(strings.TrimSpace(text), choice) {
			return choice, nil
		}
	}
	if r.enum != nil {
		return "", fmt.Errorf("unknown value %s; %s", Quote(text), Suggest(text, r.enum))
	}
	return text, nil
}

func setBool(target reflect.Value, text string) error {
	switch strings.ToLower(text) {
	case "true", "yes", "on":
		target.SetBool(true)
	case "false", "no", "off":
		target.SetBool(false)
	default:
		return fmt.Errorf("want true or false, found %s", Quote(text))
	}
	return nil
}

func (r rules) setNumber(target reflect.Value, text string) error {
	number, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || math.IsNaN(number) || math.Abs(number) > 1<<53 {
		return fmt.Errorf("want a plain number such as 100, found %s", Quote(text))
	}
	if least, err := strconv.ParseFloat(r.minimum, 64); err == nil && number < least {
		return fmt.Errorf("%s is too small; the least is %s", Quote(text), r.minimum)
	}
	if most, err := strconv.ParseFloat(r.maximum, 64); err == nil && number > most {
		return fmt.Errorf("%s is too large; the most is %s", Quote(text), r.maximum)
	}
	switch {
	case target.CanFloat():
		target.SetFloat(number)
	// 1.000 is one here and a thousand elsewhere.
	case number != math.Trunc(number) || strings.Contains(text, "."):
		return fmt.Errorf("want a whole number with no point in it, found %s", Quote(text))
	case target.CanInt() && !target.OverflowInt(int64(number)):
		target.SetInt(int64(number))
	case target.CanUint() && number >= 0 && !target.OverflowUint(uint64(number)):
		target.SetUint(uint64(number))
	default:
		return fmt.Errorf("%s is out of range", Quote(text))
	}
	return nil
}
