package page

import (
	"context"
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/chrome"
)

// maxSteps bounds how many of a slider's steps are tried.
const maxSteps = 12

// A Choice says what to select in the model picker, and how long to wait for it.
type Choice struct {
	// Named reports whether a label names the wanted model.
	Named func(label string) bool
	// Other reports whether a label is certainly of another model.
	Other func(label string) bool
	// Step returns where the model is expected on a slider, or -1.
	Step func(steps int) int
	// Translated accepts the expected step under any label that is not Other.
	Translated bool
	// Open is how long the menu may take to open, and React how long it may take
	// to follow a key or a click.
	Open, React time.Duration
}

type point struct{ X, Y float64 }

type menu struct {
	Rows   []row
	Slider *slider
	// HasList says that a control switches from the slider to a list of models.
	HasList bool
}

type row struct {
	Label                   string
	Shown, Enabled, Checked bool
}

type slider struct {
	Step, Steps int
	Label       string
}

func (m menu) hasRows() bool { return slices.ContainsFunc(m.Rows, func(r row) bool { return r.Shown }) }
func (m menu) isOpen() bool  { return m.Slider != nil || m.hasRows() }

// selected reports whether the menu has the label as its level or as a checked row.
func (m menu) selected(label string) bool {
	return m.Slider != nil && m.Slider.Label == label ||
		slices.ContainsFunc(m.Rows, func(r row) bool { return r.Checked && r.Label == label })
}

// A picker is one use of the model picker.
type picker struct {
	*Page
	Choice
	menu    menu           // as last read
	levels  map[int]string // the slider's labels that were seen, by step
	offered []string       // the rows' labels that were seen
}

// Pick selects a model and closes the menu. It returns the label that it
// selected, or else the labels on offer. Unless it succeeds, it puts a slider
// back where it was, since the site keeps that setting for all of the person's chats.
func (p *Page) Pick(ctx context.Context, choice Choice) (picked string, offered []string, err error) {
	k := &picker{Page: p, Choice: choice, levels: map[int]string{}}
	if err := k.open(ctx); err != nil || !k.menu.isOpen() {
		return "", nil, err
	}
	before := k.menu.Slider
	if picked, err = k.choose(ctx); err == nil && picked != "" {
		var kept bool
		if kept, err = k.confirm(ctx, picked); kept && err == nil {
			return picked, nil, nil
		}
	}
	// This also has to happen when the call was cancelled.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), k.Open+maxSteps*k.React)
	defer cancel()
	err = errors.Join(err, k.restore(ctx, before))
	for _, step := range slices.Sorted(maps.Keys(k.levels)) {
		offered = append(offered, k.levels[step])
	}
	return "", append(offered, k.offered...), err
}

// choose tries the rows that show, then the slider, then the list behind the slider.
func (k *picker) choose(ctx context.Context) (picked string, err error) {
	if picked, err = k.chooseRow(ctx); picked != "" || err != nil {
		return picked, err
	}
	// The list's rows are mounted already, so it is opened only for one that is wanted.
	behind := func(r row) bool { return !r.Shown && r.Enabled && k.Named(r.Label) }
	if k.menu.HasList && slices.ContainsFunc(k.menu.Rows, behind) {
		if err := k.click(ctx, "listPoint"); err != nil {
			return "", err
		}
		if err := k.await(ctx, k.React, menu.hasRows); err != nil {
			return "", err
		}
		return k.chooseRow(ctx)
	}
	return k.chooseLevel(ctx)
}

func (k *picker) chooseRow(ctx context.Context) (picked string, err error) {
	k.offered = nil
	for i, r := range k.menu.Rows {
		if !r.Enabled || r.Label == "" || !r.Shown && !k.menu.HasList {
			continue
		}
		k.offered = append(k.offered, r.Label)
		if r.Shown && k.Named(r.Label) {
			if err := k.click(ctx, "rowPoint", i); err != nil {
				return "", err
			}
			return r.Label, k.await(ctx, k.React, func(m menu) bool { return !m.isOpen() || m.selected(r.Label) })
		}
	}
	return "", nil
}

// chooseLevel tries the step where the model is expected, and then every step.
func (k *picker) chooseLevel(ctx context.Context) (picked string, err error) {
	if k.menu.Slider == nil {
		return "", nil
	}
	steps := min(k.menu.Slider.Steps, maxSteps)
	expected := k.Step(steps)
	for i := -1; i < steps; i++ {
		step := i
		if i < 0 {
			step = expected
		}
		if step < 0 {
			continue
		}
		if err := k.slideTo(ctx, step); err != nil || k.menu.Slider == nil {
			return "", err
		}
		at := k.menu.Slider
		if k.Named(at.Label) || k.Translated && at.Step == expected && at.Label != "" && !k.Other(at.Label) {
			return at.Label, nil
		}
	}
	return "", nil
}

// slideTo moves the slider towards a step, as far as it goes.
func (k *picker) slideTo(ctx context.Context, step int) error {
	for range maxSteps {
		from := k.menu.Slider
		if from == nil {
			return nil
		}
		if k.levels[from.Step] = from.Label; from.Step == step {
			return nil
		}
		key := chrome.Right
		if step < from.Step {
			key = chrome.Left
		}
		if err := k.call(ctx, nil, "focusSlider"); err != nil {
			return err
		}
		if err := k.Press(ctx, key); err != nil {
			return err
		}
		err := k.await(ctx, k.React, func(m menu) bool {
			return m.Slider == nil || m.Slider.Step != from.Step && m.Slider.Label != from.Label
		})
		if err != nil || k.menu.Slider == nil || k.menu.Slider.Step == from.Step {
			return err
		}
	}
	return nil
}

// confirm closes the menu and reports whether the site kept the choice. If the
// button does not name it, the menu is opened once more to see.
func (k *picker) confirm(ctx context.Context, picked string) (bool, error) {
	if err := k.close(ctx); err != nil {
		return false, err
	}
	named, err := k.Until(ctx, k.React, func() bool { return k.Named(k.Model) || k.Model == picked })
	if named || err != nil || k.Other(k.Model) {
		return named, err
	}
	if err := k.open(ctx); err != nil {
		return false, err
	}
	kept := k.menu.selected(picked)
	return kept, k.close(ctx)
}

func (k *picker) restore(ctx context.Context, before *slider) error {
	if before != nil {
		if err := k.open(ctx); err != nil {
			return err
		}
		if err := k.slideTo(ctx, before.Step); err != nil {
			return err
		}
	}
	return k.close(ctx)
}

func (k *picker) open(ctx context.Context) error {
	if err := k.read(ctx); err != nil || k.menu.isOpen() {
		return err
	}
	if err := k.click(ctx, "pickerPoint"); err != nil {
		return err
	}
	return k.await(ctx, k.Open, menu.isOpen)
}

// close presses Escape only into an open menu. The first may only leave the list.
func (k *picker) close(ctx context.Context) error {
	err := k.read(ctx)
	for tries := 0; err == nil && k.menu.isOpen() && tries < 2; tries++ {
		if err = k.Press(ctx, chrome.Escape); err == nil {
			err = k.await(ctx, k.React, func(m menu) bool { return !m.isOpen() })
		}
	}
	if err != nil {
		return err
	}
	return k.Look(ctx)
}

// click uses the mouse, since the site's menus ignore a click event.
func (k *picker) click(ctx context.Context, function string, args ...any) error {
	var at *point
	if err := k.call(ctx, &at, function, args...); err != nil || at == nil {
		return err
	}
	return k.Click(ctx, at.X, at.Y)
}

func (k *picker) read(ctx context.Context) error {
	k.menu = menu{}
	return k.call(ctx, &k.menu, "menu")
}

// await reads the menu until it meets a condition or the limit has passed.
func (k *picker) await(ctx context.Context, limit time.Duration, condition func(menu) bool) error {
	for deadline := time.Now().Add(limit); ; {
		late := time.Now().After(deadline)
		if err := k.read(ctx); err != nil || late || condition(k.menu) {
			return err
		}
		if err := Sleep(ctx, frame); err != nil {
			return err
		}
	}
}
