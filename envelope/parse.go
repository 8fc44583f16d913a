package envelope

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/santhosh-tekuri/jsonschema/v5"
)

// maxEnvelope is the most characters that a command's JSON may have.
const maxEnvelope = 131_072

// A Fault is one reason why a reply cannot be accepted, in words for the
// controller.
type Fault struct {
	Code    string `json:"code"`
	Message string `json:"message"`
}

// The codes of the faults that [Parse] finds.
const (
	EnvelopeMissing = "CONTROL_ENVELOPE_MISSING"
	JSONInvalid     = "CONTROL_JSON_INVALID"
	CommandInvalid  = "CONTROL_COMMAND_INVALID"
	IDMismatch      = "CONTROL_ID_MISMATCH"
	DuplicateJobKey = "CONTROL_DUPLICATE_JOB_KEY"
)

// Parse returns the command in a reply's last envelope, or all the faults that
// it can find there. It tolerates wrapping and guesses at nothing. Each raw block
// becomes the task of the job that names it, and a job without a key is given one.
func Parse(reply string, want Identity) (Command, []Fault) {
	rest, blocks, faults := cutBlocks(strings.ReplaceAll(reply, "\r\n", "\n"), blockTag, want.RequestID)
	if len(faults) > 0 {
		return Command{}, faults
	}
	object, fault := extract(rest, plainSpaces)
	if fault != nil {
		return Command{}, []Fault{*fault}
	}
	command, faults := decode(object, want, commandSchema)
	if len(faults) > 0 {
		return Command{}, faults
	}

	var named struct {
		Jobs []struct {
			Block string `json:"task_block"`
		}
	}
	_ = json.Unmarshal([]byte(object), &named) // the schema has passed it
	var names []string
	for i := range command.Jobs {
		job := &command.Jobs[i]
		if names = append(names, named.Jobs[i].Block); names[i] != "" && job.Task != "" {
			faults = append(faults, Fault{CommandInvalid, fmt.Sprintf("jobs/%d: give task or task_block, not both", i)})
		}
		job.Key = cmp.Or(job.Key, fmt.Sprintf("r%d.%d", want.Round, i+1))
	}
	if faults = slices.Concat(faults, fillTasks(command.Jobs, names, blocks, want.RequestID), blankTexts(command), repeatedJobKeys(command.Jobs)); len(faults) > 0 {
		return Command{}, faults
	}
	return command, nil
}

// ParseFormat1 is Parse as release 1.0 had it, for runs that it started.
func ParseFormat1(reply string, want Identity) (Command, []Fault) {
	object, fault := extract(reply, func(text string) string { return text })
	if fault != nil {
		return Command{}, []Fault{*fault}
	}
	return decode(object, want, format1Schema)
}

// blankTexts finds the texts for the user that hold only invisible characters.
func blankTexts(c Command) (faults []Fault) {
	for _, field := range [][2]string{{"final_delivery_text", c.FinalDeliveryText}, {"question", c.Question}, {"reason", c.Reason}} {
		if field[1] != "" && isBlank(field[1]) && (c.Action != Blocked || field[0] == "reason") {
			faults = append(faults, Fault{CommandInvalid, field[0] + ": must not be blank, and this one is empty but for invisible characters"})
		}
	}
	return faults
}

func decode(object string, want Identity, schema func() (*jsonschema.Schema, error)) (Command, []Fault) {
	if n := utf8.RuneCountInString(object); n > maxEnvelope {
		return Command{}, []Fault{{CommandInvalid, fmt.Sprintf("the command has %d characters and the limit is %d: split the work over several rounds", n, maxEnvelope)}}
	}
	// Numbers become float64 here, which bounds them before the validator sees them.
	var value any
	if err := json.Unmarshal([]byte(object), &value); err != nil {
		return Command{}, []Fault{{JSONInvalid, "a number is out of range"}}
	}
	faults := duplicateKeys(json.NewDecoder(strings.NewReader(object)), nil)
	faults = append(faults, schemaFaults(schema, value)...)

	// A field of the wrong type is skipped, so the rest can still be checked.
	var command Command
	if err := json.Unmarshal([]byte(object), &command); err != nil && len(faults) == 0 {
		return Command{}, []Fault{{CommandInvalid, "write whole numbers without a decimal point or exponent"}}
	}
	faults = append(faults, identityFaults(command.Identity, want)...)
	faults = append(faults, repeatedJobKeys(command.Jobs)...)
	if len(faults) > 0 {
		return Command{}, faults
	}
	return command, nil
}

// duplicateKeys reads one value of valid JSON. encoding/json would silently
// keep the last of two keys.
func duplicateKeys(dec *json.Decoder, path []string) (faults []Fault) {
	opening, _ := dec.Token()
	if opening != json.Delim('{') && opening != json.Delim('[') {
		return nil
	}
	seen := map[string]bool{}
	for i := 0; dec.More(); i++ {
		name := strconv.Itoa(i)
		if opening == json.Delim('{') {
			key, _ := dec.Token()
			name, _ = key.(string)
			// The schema refuses all that lies deeper than a job.
			if seen[name] && len(path) <= 2 {
				faults = append(faults, Fault{JSONInvalid, fmt.Sprintf("%s: the key %q appears twice", place(strings.Join(path, "/")), name)})
			}
			seen[name] = true
		}
		faults = append(faults, duplicateKeys(dec, append(path, name))...)
	}
	_, _ = dec.Token()
	return faults
}

func identityFaults(got, want Identity) []Fault {
	if got.RunID == want.RunID && got.Round == want.Round && got.RequestID == want.RequestID {
		return nil
	}
	return []Fault{{IDMismatch, fmt.Sprintf("the command must echo run_id %q, round %d and request_id %q", want.RunID, want.Round, want.RequestID)}}
}

func repeatedJobKeys(jobs []JobSpec) (faults []Fault) {
	seen := map[string]int{}
	for _, job := range jobs {
		if seen[job.Key]++; seen[job.Key] == 2 && job.Key != "" {
			faults = append(faults, Fault{DuplicateJobKey, fmt.Sprintf("two jobs have the job_key %q", job.Key)})
		}
	}
	return faults
}
