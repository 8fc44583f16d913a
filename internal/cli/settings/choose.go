package settings

import (
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/pflag"
)

// A Source says where a value came from.
type Source string

// The sources, strongest first.
const (
	FromFlag    Source = "flag"
	FromRun     Source = "run"
	FromEnv     Source = "environment"
	FromProject Source = "project"
	FromUser    Source = "user"
	FromDefault Source = "default"
)

// A Choice is a setting's value, and where it came from.
type Choice struct {
	Value  string `json:"value"`
	Source Source `json:"source"`
	// Project is the folder for which the value was saved, if it was.
	Project string `json:"project,omitempty"`
	// Items holds each value of a list, weakest source first. Value then has one on
	// each line, and Source is the strongest.
	Items []Choice `json:"items,omitempty"`
}

// IsSaved reports whether the value is from a project's settings or the user's.
func (c Choice) IsSaved() bool { return c.Source == FromProject || c.Source == FromUser }

// Choices holds every setting by its name.
type Choices map[string]Choice

// Value returns a setting's value, which is empty if it has none.
func (c Choices) Value(name string) string { return c[name].Value }

// On reports whether a switch is on.
func (c Choices) On(name string) bool { return c[name].Value == "true" }

// Values returns the values of a list.
func (c Choices) Values(name string) (values []string) {
	for _, item := range c[name].Items {
		if !slices.Contains(values, item.Value) {
			values = append(values, item.Value)
		}
	}
	return values
}

// Keep removes from a list the items that keep refuses, and returns those.
func (c Choices) Keep(name string, keep func(Choice) bool) (removed []Choice) {
	var kept []Choice
	for _, item := range c[name].Items {
		if keep(item) {
			kept = append(kept, item)
		} else {
			removed = append(removed, item)
		}
	}
	c[name] = listOf(kept)
	return removed
}

func listOf(items []Choice) Choice {
	list := Choice{Source: FromDefault, Items: items}
	for _, item := range items {
		list.Value, list.Source = list.Value+"\n"+item.Value, item.Source
	}
	list.Value = strings.TrimPrefix(list.Value, "\n")
	return list
}

// An InvalidError reports a value that its setting does not take.
type InvalidError struct {
	Source Source
	// Place is the flag, the variable or the file that holds the value.
	Place string
	Err   error
}

func (e *InvalidError) Error() string { return e.Place + ": " + e.Err.Error() }

// Choose returns every setting as it holds for the project in dir.
func Choose(flags *pflag.FlagSet, home, dir string) (Choices, error) {
	projects, chosen := projectsAround(home, dir), Choices{}
	for _, s := range All() {
		offers, err := s.offers(flags, projects, OfUser(home))
		if err != nil {
			return nil, err
		}
		if s.Kind != List && len(offers) > 1 {
			offers = offers[:1]
		}
		var items []Choice
		for _, o := range slices.Backward(offers) {
			for _, value := range o.values {
				if value != "" || s.Kind == List {
					if value, err = s.Clean(value); err != nil {
						return nil, &InvalidError{o.source, o.place, err}
					}
				}
				items = append(items, Choice{Value: value, Source: o.source, Project: o.project})
			}
		}
		switch {
		case s.Kind == List:
			chosen[s.Name] = listOf(items)
		case len(items) > 0:
			chosen[s.Name] = items[0]
		default:
			chosen[s.Name] = Choice{Value: s.fallback, Source: FromDefault}
		}
	}
	return chosen, nil
}

// An offer is what one source says of a setting.
type offer struct {
	source         Source
	place, project string
	values         []string
}

// offers returns what each source says, strongest first. Of the projects, only the
// nearest one that has the setting counts.
func (s Setting) offers(flags *pflag.FlagSet, projects []Saved, user Saved) (offers []offer, _ error) {
	if flags.Changed(s.Name) {
		given := flags.Lookup(s.Name).Value
		values := []string{given.String()}
		if list, ok := given.(pflag.SliceValue); ok {
			values = list.GetSlice()
		}
		offers = append(offers, offer{source: FromFlag, place: "--" + s.Name, values: values})
	}
	if text := strings.TrimSpace(os.Getenv(s.Variable())); text != "" {
		offers = append(offers, offer{source: FromEnv, place: s.Variable(), values: s.split(text)})
	}
	for _, group := range [][]Saved{projects, {user}} {
		for _, saved := range group {
			values, err := saved.Get(s)
			if err != nil {
				return nil, fmt.Errorf("cannot read a saved setting: %w", err)
			} else if values != nil {
				offers = append(offers, offer{saved.Source(), saved.path(s), saved.project, values})
				break
			}
		}
	}
	return offers, nil
}

// InferController lets a flag that only one controller reads stand for --controller.
func (c Choices) InferController() {
	for _, s := range All() {
		if c[s.Name].Source == FromFlag && len(s.Controllers) == 1 && c["controller"].Source != FromFlag {
			c["controller"] = Choice{Value: s.Controllers[0], Source: FromFlag}
		}
	}
}

// CheckAllRead refuses a flag that the controller would ignore. A script may give --model
// whichever controller the user has set up, so that is refused only beside another flag.
func (c Choices) CheckAllRead() error {
	controller := c["controller"]
	for _, s := range All() {
		if c[s.Name].Source == FromFlag && !s.Serves(controller.Value) && (s.Name != "model" || controller.Source == FromFlag) {
			return fmt.Errorf("--%s is for the %s controller, not for %s", s.Name, strings.Join(s.Controllers, " or "), controller.Value)
		}
	}
	return nil
}
