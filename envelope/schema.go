package envelope

import (
	"embed"
	"errors"
	"fmt"
	"io/fs"
	"slices"
	"strings"
	"sync"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

//go:embed schema/*.json
var schemas embed.FS

// Schemas returns the protocol's JSON Schemas: schema/command.json, which
// [Parse] validates against, and schema/observation.json.
func Schemas() fs.FS { return schemas }

// format1 holds the schema and the briefing of release 1.0. Runs that it started
// keep them, so that their old replies mean what they meant.
var (
	//go:embed format1/command.json
	format1Source string
	//go:embed format1/briefing.md
	format1Rules string
)

var commandSchema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	source, err := schemas.ReadFile("schema/command.json")
	if err != nil {
		return nil, err
	}
	return jsonschema.CompileString("cueline:///command.json", string(source))
})

var format1Schema = sync.OnceValues(func() (*jsonschema.Schema, error) {
	return jsonschema.CompileString("cueline:///command.json", format1Source)
})

// schemaFaults lists all that is wrong with a decoded command, in a fixed order.
func schemaFaults(compile func() (*jsonschema.Schema, error), command any) []Fault {
	schema, err := compile()
	if err == nil {
		err = schema.Validate(command)
	}
	if err == nil {
		return nil
	}
	invalid, ok := errors.AsType[*jsonschema.ValidationError](err)
	if !ok {
		return []Fault{{CommandInvalid, err.Error()}}
	}
	messages := leaves(invalid)
	slices.Sort(messages)
	var faults []Fault
	for _, message := range slices.Compact(messages) {
		faults = append(faults, Fault{CommandInvalid, message})
	}
	return faults
}

func leaves(e *jsonschema.ValidationError) []string {
	var messages []string
	for _, cause := range e.Causes {
		messages = append(messages, leaves(cause)...)
	}
	if len(messages) > 0 {
		return messages
	}
	message := e.Message
	switch {
	case strings.HasSuffix(e.AbsoluteKeywordLocation, "/text/pattern"):
		message = "must not be blank"
	case strings.HasSuffix(e.AbsoluteKeywordLocation, "/key/pattern"):
		message = "must be 1 to 64 letters, digits, dots, dashes or underscores, beginning with a letter or digit"
	case strings.HasSuffix(e.KeywordLocation, "/additionalProperties"):
		// The library lists the keys in map order.
		keys := strings.Split(strings.TrimSuffix(strings.TrimPrefix(message, "additionalProperties "), " not allowed"), ", ")
		slices.Sort(keys)
		message = "unknown key " + strings.Join(keys, ", ")
	}
	return []string{fmt.Sprintf("%s: %s", place(e.InstanceLocation), message)}
}

// place words a JSON pointer for a fault.
func place(pointer string) string {
	if pointer == "" {
		return "the command"
	}
	return strings.TrimPrefix(pointer, "/")
}
