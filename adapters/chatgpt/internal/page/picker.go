package page

import (
	"context"
	"time"

	"github.com/cueline-go/cueline/adapters/chatgpt/internal/chrome"
)

type point struct{ X, Y float64 }

type menu struct {
	Slider bool
	Rows   []struct {
		point
		Label   string
		Enabled bool
	}
}

// Pick chooses the model whose label is wanted. It reports whether the picker
// then shows it, and the labels that were on offer.
func (p *Page) Pick(ctx context.Context, limit time.Duration, wanted func(label string) bool) (picked bool, offered []string, err error) {
	m, err := p.openMenu(ctx, limit)
	if err != nil {
		return false, nil, err
	}
	for _, row := range m.Rows {
		if !row.Enabled {
			continue
		}
		offered = append(offered, row.Label)
		if wanted(row.Label) {
			if err := p.Click(ctx, row.X, row.Y); err != nil {
				return false, nil, err
			}
			picked, err = p.Until(ctx, limit, func() bool { return wanted(p.Model) })
			break
		}
	}
	if m.Slider && !picked && err == nil {
		picked, offered, err = p.slide(ctx, wanted)
	}
	if err == nil {
		err = p.closeMenu(ctx)
	}
	return picked, offered, err
}

// openMenu uses the mouse, since the site's menus ignore a click event.
func (p *Page) openMenu(ctx context.Context, limit time.Duration) (m menu, err error) {
	var at *point
	if err := p.call(ctx, &at, "pickerPoint"); err != nil || at == nil {
		return m, err
	}
	err = p.Click(ctx, at.X, at.Y)
	for deadline := time.Now().Add(limit); err == nil && time.Now().Before(deadline); err = Sleep(ctx, frame) {
		if err := p.call(ctx, &m, "menu"); err != nil || m.Slider || len(m.Rows) > 0 {
			return m, err
		}
	}
	return m, err
}

// closeMenu presses Escape only into an open menu.
func (p *Page) closeMenu(ctx context.Context) error {
	var m menu
	if err := p.call(ctx, &m, "menu"); err != nil {
		return err
	}
	if m.Slider || len(m.Rows) > 0 {
		if err := p.Press(ctx, chrome.Escape); err != nil {
			return err
		}
	}
	return p.Look(ctx)
}

// slide steps a slider to one end and then to the other, reading the picker's
// label at each step. If none is wanted, it goes back to where it began.
func (p *Page) slide(ctx context.Context, wanted func(string) bool) (picked bool, offered []string, err error) {
	began := p.Model
	sweep := func(key chrome.Key, stop func(string) bool) {
		offered = []string{p.Model}
		for moved := true; moved && err == nil && !stop(p.Model) && len(offered) < 10; {
			last := p.Model
			if err = p.Press(ctx, key); err == nil {
				moved, err = p.Until(ctx, time.Second, func() bool { return p.Model != last })
			}
			if moved {
				offered = append(offered, p.Model)
			}
		}
	}
	sweep(chrome.Left, wanted)
	sweep(chrome.Right, wanted)
	picked, all := wanted(p.Model), offered
	if !picked {
		sweep(chrome.Left, func(label string) bool { return label == began })
	}
	return picked, all, err
}
