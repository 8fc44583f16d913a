package chatgpt

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/page"
)

// selectModel makes the picker show the model that was asked for, if one was.
func (v *visit) selectModel(ctx context.Context) error {
	want, limit := v.options.Model, v.modelLimit()
	if want == "" && limit != "" {
		return needsPerson(CodeModelUnavailable, fmt.Sprintf("the site says %q", limit),
			"continue the run once the limit has reset, or name a model that is still offered")
	}
	// Under a limit the picker keeps its label, and only its menu tells.
	if want == "" || v.modelSelected() && limit == "" {
		return nil
	}
	shown, err := v.until(ctx, v.options.LoadTimeout, func() bool { return v.Model != "" })
	if err != nil {
		return err
	}
	if !shown {
		return needsPerson(CodeModelUnavailable, "the page has no model picker of a known layout", fixSelectors)
	}
	wanted := parseModel(want)
	picked, offered, err := v.Pick(ctx, page.Choice{
		Named:      wanted.names,
		Other:      wanted.otherLevel,
		Step:       wanted.step,
		Translated: v.Language != "" && !strings.HasPrefix(v.Language, "en"),
		Open:       v.options.LoadTimeout,
		React:      v.clickTimeout(),
	})
	if err == nil && picked == "" {
		return v.modelUnavailable(offered)
	}
	v.pickedModel, v.pickedButton = picked, v.Model
	return err
}

func (v *visit) modelLimit() string {
	if v.Notices.ModelLimit != "" {
		return v.Notices.ModelLimit
	}
	return v.LastNotices.ModelLimit
}

func (v *visit) modelSelected() bool {
	return v.options.Model == "" || parseModel(v.options.Model).names(v.Model) || v.pickedModel != "" && v.Model == v.pickedButton
}

// modelLabel returns the site's name for the selected model.
func (v *visit) modelLabel() string {
	if v.pickedModel != "" && !parseModel(v.options.Model).names(v.Model) {
		return v.pickedModel
	}
	return v.Model
}

func (v *visit) modelUnavailable(offered []string) error {
	message := fmt.Sprintf("the model %q cannot be selected, and the picker shows %q", v.options.Model, v.Model)
	if len(offered) > 0 {
		message += " (it offers " + strings.Join(offered, ", ") + ")"
	}
	return needsPerson(CodeModelUnavailable, message, "continue the run with a model that is offered, or once a limit has reset")
}

// A model is a label or a slug, taken apart: "5.6 Pro" and "gpt-5-6-pro" are alike.
type model struct{ version, words []string }

func parseModel(name string) (m model) {
	separates := func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) }
	for _, word := range strings.FieldsFunc(strings.ToLower(name), separates) {
		switch {
		case word == "gpt" || word == "chatgpt":
		case word[0] >= '0' && word[0] <= '9':
			m.version = append(m.version, word)
		default:
			m.words = append(m.words, word)
		}
	}
	return m
}

// names reports whether a label of the picker is this model. "Pro" names
// "5.6 Pro" and "Pro Extended", but "High" does not name "Extra High".
func (m model) names(label string) bool {
	shown := parseModel(label)
	if !slices.Contains(m.words, "extended") {
		shown.words = slices.DeleteFunc(shown.words, func(word string) bool { return word == "extended" })
	}
	return label != "" && slices.Equal(m.words, shown.words) && (m.version == nil || slices.Equal(m.version, shown.version))
}

// level returns the model's place among the site's levels of effort, or -1.
func (m model) level() int {
	return slices.Index([]string{"instant", "medium", "high", "extra high", "pro"}, strings.Join(m.words, " "))
}

// otherLevel reports whether the model and a label are different levels of effort.
func (m model) otherLevel(label string) bool {
	shown := parseModel(label).level()
	return m.level() >= 0 && shown >= 0 && shown != m.level()
}

// step returns where the model is on a slider with so many steps, or -1 if that
// is not known. A smaller plan has only the first three levels.
func (m model) step(steps int) int {
	if m.version == nil && (steps == 5 || steps >= 3 && m.level() < 3) {
		return m.level()
	}
	return -1
}

// contradicts reports whether a reply's slug is certainly of another model.
// A slug does not tell levels of effort apart, and a missing one tells nothing.
func (m model) contradicts(slug string) bool {
	replied := parseModel(slug)
	differs := func(word string) bool { return slices.Contains(m.words, word) != slices.Contains(replied.words, word) }
	// A label in another script may be the site's word for Pro.
	latin := !strings.ContainsFunc(strings.Join(m.words, ""), func(r rune) bool { return !unicode.Is(unicode.Latin, r) })
	return slug != "" && (differs("pro") && latin || differs("mini") ||
		m.version != nil && replied.version != nil && !slices.Equal(m.version, replied.version))
}
