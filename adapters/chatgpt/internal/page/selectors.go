package page

import (
	"bytes"
	_ "embed"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

//go:embed selectors.json
var bundled []byte

const maxSelectorsSize = 1 << 20

// Selectors is all that is known of the site's markup and wording.
type Selectors struct {
	// Layouts maps a layout's name to the CSS selector of each of its parts.
	Layouts map[string]map[string]string `json:"layouts"`
	// Common holds the selectors that all layouts share.
	Common map[string]string `json:"common"`
	// Phrases maps a kind of notice to the ways in which it begins.
	Phrases map[string][]string `json:"phrases"`
}

// Load returns the bundled selectors, with the fixes in the file at path if there
// is one. The file's selectors replace the bundled ones, and its phrases add to them.
func Load(path string) (*Selectors, error) {
	s, err := decode(bundled)
	if err != nil || path == "" {
		return s, err
	}
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	text := transform.NewReader(file, unicode.BOMOverride(unicode.UTF8.NewDecoder()))
	content, err := io.ReadAll(io.LimitReader(text, maxSelectorsSize+1))
	if err != nil {
		return nil, err
	}
	if len(content) > maxSelectorsSize {
		return nil, fmt.Errorf("%s is larger than 1 MiB", path)
	}
	fixes, err := decode(content)
	if err == nil {
		err = s.apply(fixes)
	}
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return s, nil
}

func decode(content []byte) (*Selectors, error) {
	var s Selectors
	// Unmarshal finds trailing text and says where a fault is; only a Decoder
	// refuses unknown keys.
	if syntax := new(json.SyntaxError); errors.As(json.Unmarshal(content, &s), &syntax) {
		return nil, fmt.Errorf("line %d: %w", 1+bytes.Count(content[:syntax.Offset], []byte("\n")), syntax)
	}
	decoder := json.NewDecoder(bytes.NewReader(content))
	decoder.DisallowUnknownFields()
	return &s, decoder.Decode(&s)
}

func (s *Selectors) apply(fixes *Selectors) error {
	required, allowed := maps.Clone(s.Layouts["B"]), maps.Clone(s.Layouts["C"])
	for _, name := range slices.Sorted(maps.Keys(fixes.Layouts)) {
		if err := knownKeys("layouts."+name, fixes.Layouts[name], allowed); err != nil {
			return err
		}
		if s.Layouts[name] == nil {
			s.Layouts[name] = map[string]string{}
		}
		maps.Copy(s.Layouts[name], fixes.Layouts[name])
		for _, part := range slices.Sorted(maps.Keys(required)) {
			if s.Layouts[name][part] == "" {
				return fmt.Errorf("layouts.%s needs a selector for %q", name, part)
			}
		}
	}
	if err := errors.Join(knownKeys("common", fixes.Common, s.Common), knownKeys("phrases", fixes.Phrases, s.Phrases)); err != nil {
		return err
	}
	maps.Copy(s.Common, fixes.Common)
	for kind, phrases := range fixes.Phrases {
		if slices.ContainsFunc(phrases, func(phrase string) bool { return strings.TrimSpace(phrase) == "" }) {
			return fmt.Errorf("phrases.%s has an empty phrase, which would match any text", kind)
		}
		s.Phrases[kind] = append(s.Phrases[kind], phrases...)
	}
	return nil
}

func knownKeys[V any](place string, given, known map[string]V) error {
	for _, key := range slices.Sorted(maps.Keys(given)) {
		if _, ok := known[key]; !ok {
			return fmt.Errorf("%s has no key %q (it has %s)", place, key, strings.Join(slices.Sorted(maps.Keys(known)), ", "))
		}
	}
	return nil
}
