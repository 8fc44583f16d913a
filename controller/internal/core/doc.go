// Package core decides what a run does next. It does no I/O and reads no clock,
// so the same log always gives the same answer, before a crash and after one.
//
// A [Run] is the state that a log describes, and only [Run.Apply] changes it.
// [Run.Next] returns a [Plan]: events to record, and effects to start or stop.
// The driver, in package controller, carries the plan out, and brings each
// effect's result back as a new event.
//
// Read effect.go, next.go and event.go first. The files in testdata show whole
// runs, as events in and plans out.
package core
