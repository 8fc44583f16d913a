package core

import (
	"fmt"
	"reflect"
	"strings"
	"testing"

	"github.com/matryer/is"
)

// A snapshot from before a field was added would load without it. If this test
// fails, raise snapshotLayout and put both new values here.
func TestSnapshotLayoutFollowsTheFields(t *testing.T) {
	var fields strings.Builder
	var walk func(reflect.Type)
	walk = func(t reflect.Type) {
		fields.WriteString(t.Kind().String())
		switch t.Kind() {
		case reflect.Pointer, reflect.Slice, reflect.Map:
			walk(t.Elem())
		case reflect.Struct:
			for f := range t.Fields() {
				if f.IsExported() || f.Anonymous {
					fmt.Fprintln(&fields, f.Name, f.Tag)
					walk(f.Type)
				}
			}
		}
	}
	walk(reflect.TypeFor[run]())
	is.New(t).Equal(fmt.Sprint(snapshotLayout, " ", Digest(fields.String())[:12]), "2 cdb2db9c9132")
}
