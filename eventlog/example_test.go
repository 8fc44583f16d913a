package eventlog_test

import (
	"fmt"
	"log"
	"time"

	"github.com/cueline-go/cueline/eventlog"
)

func ExampleHead_Next() {
	event, err := eventlog.Head{}.Next(time.Date(2026, 1, 2, 3, 4, 5, 0, time.UTC), "notice", "<hello>")
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s\n", event.Bytes())
	// Output: {"sequence":1,"timestamp":"2026-01-02T03:04:05.000Z","type":"notice","payload":"<hello>","prev":""}
}
