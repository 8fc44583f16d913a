package shop

import "testing"

func TestDiscountedRoundsToTheNearestCent(t *testing.T) {
	if got := Discounted(999, 25); got != 749 {
		t.Errorf("25%% off 999 is %d, want 749", got)
	}
	if got := Discounted(999, 10); got != 899 {
		t.Errorf("10%% off 999 is %d, want 899", got)
	}
	if got := Discounted(1995, 15); got != 1696 {
		t.Errorf("15%% off 1995 is %d, want 1696", got)
	}
}
