// Package cueline lets a ChatGPT conversation direct durable work on the user's
// machine.
//
// Each round the conversation, called the controller, emits one text command.
// cueline validates it, runs registered local workers, records everything in an
// event log, and hands back the evidence. The controller decides what, the
// local side decides whether, and the log proves it.
//
// [Start] begins a run and [Continue] takes it up again, after a pause or a
// crash. [LoadState] reads a run and [Signal] reaches it, from any process.
// Most programs import this package and one adapter, and call [Keeper] first
// thing in main.
//
// Every function is safe for concurrent use, and every error that one returns
// is an [*Error] with a stable code and the next step.
package cueline
