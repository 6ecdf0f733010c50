package config_test

import (
	"encoding/json"
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"regexp"
	"strings"
	"testing"

	"github.com/invopop/jsonschema"

	"github.com/airlock-action/airlock/gate"
	"github.com/airlock-action/airlock/internal/config"
	"github.com/airlock-action/airlock/internal/strict"
	"github.com/airlock-action/airlock/internal/testkit"
)

var update = flag.Bool("update", false, "write docs/schema again")

const (
	taskSchema   = "../../docs/schema/airlock.schema.json"
	policySchema = "../../docs/schema/airlock-gate.schema.json"
)

// schemaOf describes a type as package strict reads it.
func schemaOf(t reflect.Type) *jsonschema.Schema {
	reflector := jsonschema.Reflector{
		FieldNameTag: "yaml", Anonymous: true, DoNotReference: true, RequiredFromJSONSchemaTags: true,
		Mapper: func(inner reflect.Type) *jsonschema.Schema {
			switch {
			case inner == reflect.TypeFor[strict.Size]():
				return &jsonschema.Schema{Type: "string", Pattern: `^[0-9.]+ ?([kKmMgGtTpP][iI]?[bB]?|[bB])$`}
			case inner == reflect.TypeFor[strict.Duration]():
				return &jsonschema.Schema{Type: "string", Pattern: `^([0-9.]+ ?[a-zA-Z]+ ?)+$`}
			case inner == reflect.TypeFor[map[string]string]():
				scalars := []*jsonschema.Schema{{Type: "string"}, {Type: "number"}, {Type: "boolean"}}
				return &jsonschema.Schema{Type: "object", AdditionalProperties: &jsonschema.Schema{AnyOf: scalars}}
			case inner != t && reflect.PointerTo(inner).Implements(reflect.TypeFor[strict.Shorthand]()):
				long := schemaOf(inner)
				long.Version = ""
				return &jsonschema.Schema{AnyOf: []*jsonschema.Schema{{Type: "string"}, long}}
			}
			return nil
		},
	}
	return reflector.ReflectFromType(t)
}

func TestSchemasAreCurrent(t *testing.T) {
	task, policy := schemaOf(reflect.TypeFor[config.TaskFile]()), schemaOf(reflect.TypeFor[gate.File]())
	task.Title, policy.Title = "Airlock task file", "Airlock gate policy"
	for path, schema := range map[string]*jsonschema.Schema{taskSchema: task, policySchema: policy} {
		want, err := json.MarshalIndent(schema, "", "  ")
		testkit.Must(t, err)
		if want = append(want, '\n'); *update {
			testkit.Must(t, os.WriteFile(path, want, 0o644))
		}
		if got, _ := os.ReadFile(path); string(got) != string(want) {
			t.Errorf("%s is out of date; run `go test ./internal/config -run SchemasAreCurrent -update`", filepath.Base(path))
		}
	}
}

// schemaErrors asks a validator that shares no code with Airlock, and returns its complaint about each document.
func schemaErrors(t *testing.T, schema string, documents []string) (complaints []string) {
	const validator = `
import json, sys, jsonschema, yaml
schema = json.load(open(sys.argv[1]))
jsonschema.Draft202012Validator.check_schema(schema)
check = jsonschema.Draft202012Validator(schema)
json.dump(["; ".join(e.message for e in check.iter_errors(yaml.safe_load(d))) for d in json.load(sys.stdin)], sys.stdout)`
	input, err := json.Marshal(documents)
	testkit.Must(t, err)
	cmd := exec.Command("/usr/bin/python3", "-c", validator, schema)
	cmd.Stdin = strings.NewReader(string(input))
	testkit.Must(t, json.Unmarshal([]byte(testkit.Run(t, cmd).Expect(0).Stdout), &complaints))
	return complaints
}

func TestTheSchemaRefusesWhatTheLoaderDoes(t *testing.T) {
	bad := []string{
		"name: x", "version: 2", "version: 1\nstep: []", "version: 1\nlimits: {memory: 512}", "version: 1\nlimits: {time: soon}",
		"version: 1\nsteps: [{agent: cursor}]", "version: 1\nsteps: [{agent: codex, provider-tools: [all]}]",
		"version: 1\nnetworks: {n: {allow: [{host: a.test, port: 0}]}}", "version: 1\nservices: {db: {image: a}}",
	}
	for i, complaint := range schemaErrors(t, taskSchema, bad) {
		if _, err := load(bad[i], config.Options{}); complaint == "" || err == nil {
			t.Errorf("%q: the schema says %q and the loader %v", bad[i], complaint, err)
		}
	}
}

// topKeys returns the keys at the margin of a YAML example.
func topKeys(text string) (keys []string) {
	for _, match := range regexp.MustCompile(`(?m)^([a-z-]+):`).FindAllStringSubmatch(text, -1) {
		keys = append(keys, match[1])
	}
	return keys
}

// Each YAML block in the manual is a workflow, a part of one, a task file or a policy. The last two may leave out `version`.
func TestEveryExampleInTheManualLoads(t *testing.T) {
	pages, err := filepath.Glob("../../docs/*.md")
	testkit.Must(t, err)
	readme, err := filepath.Glob("../../README.md")
	testkit.Must(t, err)
	policyKeys := schemaOf(reflect.TypeFor[gate.File]()).Properties
	examples := map[string][]string{taskSchema: {example(t)}}
	for _, page := range append(pages, readme...) {
		text, err := os.ReadFile(page)
		testkit.Must(t, err)
		for _, block := range regexp.MustCompile("(?ms)^( *)```ya?ml\n(.*?)^ *```$").FindAllStringSubmatch(string(text), -1) {
			document := regexp.MustCompile("(?m)^"+block[1]).ReplaceAllString(block[2], "")
			keys, schema := topKeys(document), taskSchema
			if len(keys) == 0 || regexp.MustCompile(`(?m)^(on|jobs|permissions):|\buses:`).MatchString(document) {
				continue
			}
			if _, isPolicy := policyKeys.Get(keys[len(keys)-1]); isPolicy && keys[len(keys)-1] != "version" {
				schema = policySchema
			}
			if !strings.Contains("\n"+document, "\nversion:") {
				document = "version: 1\n" + document
			}
			examples[schema] = append(examples[schema], document)
			if err := loadExample(schema, document); err != nil {
				t.Errorf("%s: %v\n%s", filepath.Base(page), err, document)
			}
		}
	}
	if len(examples[taskSchema]) < 5 {
		t.Fatalf("only %d examples were found", len(examples[taskSchema]))
	}
	for schema, documents := range examples {
		for i, complaint := range schemaErrors(t, schema, documents) {
			if complaint != "" {
				t.Errorf("%s refuses an example: %s\n%s", filepath.Base(schema), complaint, documents[i])
			}
		}
	}
}

func loadExample(schema, document string) (err error) {
	if schema == policySchema {
		_, err = gate.ParsePolicy("example", []byte(document))
		return err
	}
	_, err = config.Load("example", func(path string) ([]byte, error) {
		if path == "example" {
			return []byte(document), nil
		}
		return []byte("A prompt."), nil
	}, config.Options{})
	return err
}

func TestTheReferenceNamesEveryKey(t *testing.T) {
	page, err := os.ReadFile("../../docs/task-file.md")
	testkit.Must(t, err)
	var visit func(*jsonschema.Schema)
	visit = func(s *jsonschema.Schema) {
		if s == nil {
			return
		}
		for pair := s.Properties.Oldest(); pair != nil; pair = pair.Next() {
			if !regexp.MustCompile("[`.]" + pair.Key + "[`.]").Match(page) {
				t.Errorf("docs/task-file.md does not describe %s", pair.Key)
			}
			visit(pair.Value)
		}
		for _, inner := range append(s.AnyOf, s.Items, s.AdditionalProperties) {
			visit(inner)
		}
	}
	visit(schemaOf(reflect.TypeFor[config.TaskFile]()))
}
