// Package e2e tests the built command and the library from outside, with real
// processes, Chromium and PostgreSQL.
package e2e
