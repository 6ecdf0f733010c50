package fakehub

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"os"
	"regexp"
	"slices"
	"strconv"
	"sync"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"github.com/airlock-action/airlock/internal/testkit"
)

// description is the part of GitHub's OpenAPI description that the routes use.
type description struct{ doc *openapi3.T }

var loaded struct {
	sync.Mutex
	*description
}

func loadDescription(t testing.TB) *description {
	t.Helper()
	loaded.Lock()
	defer loaded.Unlock()
	if loaded.description == nil {
		whole, err := os.ReadFile(packageFile(t, "openapi/generated/api.github.com.json"))
		testkit.Must(t, err)
		doc, err := openapi3.NewLoader().LoadFromData(prune(t, whole))
		testkit.Must(t, err)
		loaded.description = &description{doc}
	}
	return loaded.description
}

// prune drops the operations that no route serves: loading them all takes many seconds.
func prune(t testing.TB, whole []byte) []byte {
	var all, kept struct {
		OpenAPI    string                                `json:"openapi"`
		Paths      map[string]json.RawMessage            `json:"paths"`
		Components map[string]map[string]json.RawMessage `json:"components"`
	}
	testkit.Must(t, json.Unmarshal(whole, &all))
	kept.OpenAPI, kept.Paths, kept.Components = all.OpenAPI, map[string]json.RawMessage{}, map[string]map[string]json.RawMessage{}
	for kind := range all.Components {
		kept.Components[kind] = map[string]json.RawMessage{}
	}
	reference := regexp.MustCompile(`"#/components/(\w+)/([^"/]+)`)
	var follow func(json.RawMessage)
	follow = func(part json.RawMessage) {
		for _, match := range reference.FindAllSubmatch(part, -1) {
			if kind, name := string(match[1]), string(match[2]); kept.Components[kind][name] == nil {
				kept.Components[kind][name] = all.Components[kind][name]
				follow(all.Components[kind][name])
			}
		}
	}
	for _, r := range routes() {
		_, template := r.split()
		kept.Paths[template] = all.Paths[template]
		follow(all.Paths[template])
	}
	pruned, err := json.Marshal(kept)
	testkit.Must(t, err)
	return pruned
}

func (d *description) operation(r route) *openapi3.Operation {
	method, template := r.split()
	return d.doc.Paths.Value(template).GetOperation(method)
}

func (d *description) checkRequest(r route, x *exchange) error {
	operation := d.operation(r)
	for name, values := range x.URL.Query() {
		parameter := operation.Parameters.GetByInAndName("query", name)
		if parameter == nil {
			return fmt.Errorf("there is no query parameter %q", name)
		}
		var value any = values[0]
		if !parameter.Schema.Value.Type.Includes("string") {
			_ = json.Unmarshal([]byte(values[0]), &value)
		}
		if err := parameter.Schema.Value.VisitJSON(value); err != nil {
			return fmt.Errorf("query parameter %s: %w", name, err)
		}
	}
	if operation.RequestBody == nil {
		return nil
	}
	var body any
	schema := operation.RequestBody.Value.Content.Get("application/json").Schema.Value
	return errors.Join(json.Unmarshal(x.body, &body), schema.VisitJSON(body), knownFields(schema, body))
}

// encodeAnswer fills in the required fields that a handler left out, and checks the whole.
func (d *description) encodeAnswer(r route, a answer) ([]byte, error) {
	response := d.operation(r).Responses.Value(strconv.Itoa(a.status))
	// GitHub lists few of the errors that any call can get.
	schema := d.doc.Components.Schemas["basic-error"].Value
	switch {
	case response == nil && a.status < http.StatusBadRequest:
		return nil, fmt.Errorf("the status %d is not listed", a.status)
	case a.body == nil:
		return nil, nil
	case response != nil && response.Value.Content.Get("application/json") != nil:
		schema = response.Value.Content.Get("application/json").Schema.Value
	}
	body := complete(schema, generic(a.body))
	encoded, err := json.Marshal(body)
	return encoded, errors.Join(err, schema.VisitJSON(body))
}

func generic[T any](value T) (decoded any) {
	encoded, _ := json.Marshal(value)
	_ = json.Unmarshal(encoded, &decoded)
	return decoded
}

// knownFields refuses a misspelt field, which the description's open objects would let through.
func knownFields(schema *openapi3.Schema, value any) (err error) {
	switch value := value.(type) {
	case []any:
		for _, item := range value {
			if schema.Items != nil {
				err = errors.Join(err, knownFields(schema.Items.Value, item))
			}
		}
	case map[string]any:
		for _, option := range schema.OneOf {
			if option.Value.VisitJSON(value) == nil {
				return knownFields(option.Value, value)
			}
		}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			if field := schema.Properties[name]; field != nil {
				err = errors.Join(err, knownFields(field.Value, value[name]))
			} else if len(schema.Properties) > 0 {
				err = errors.Join(err, fmt.Errorf("there is no field %q", name))
			}
		}
	}
	return err
}

func complete(schema *openapi3.Schema, value any) any {
	if value == nil && schema.Nullable {
		return nil
	}
	for _, option := range slices.Concat(schema.OneOf, schema.AnyOf) {
		if filled := complete(option.Value, generic(value)); option.Value.VisitJSON(filled) == nil {
			return filled
		}
	}
	if value == nil {
		value = blank(schema)
	}
	switch value := value.(type) {
	case []any:
		for i := 0; i < len(value) && schema.Items != nil; i++ {
			value[i] = complete(schema.Items.Value, value[i])
		}
	case map[string]any:
		for name, field := range schema.Properties {
			if value[name] != nil || slices.Contains(schema.Required, name) {
				value[name] = complete(field.Value, value[name])
			}
		}
	}
	return value
}

func blank(schema *openapi3.Schema) any {
	switch {
	case len(schema.Enum) > 0:
		return schema.Enum[0]
	case schema.Format == "date-time":
		return "2020-01-01T00:00:00Z"
	case schema.Type.Includes("string"):
		return "x"
	case schema.Type.Includes("integer"):
		return 1.0
	case schema.Type.Includes("boolean"):
		return false
	case schema.Type.Includes("array"):
		return []any{}
	}
	return map[string]any{}
}
