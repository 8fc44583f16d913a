// Package shop is the project of the guide. Its test fails.
package shop

// Discounted takes a percentage off a price in cents.
func Discounted(cents, percent int) int {
	return cents * (100 - percent) / 100
}
