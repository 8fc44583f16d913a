package cueline

import (
	"reflect"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/adapters/fake"
)

func TestEveryOptionReachesTheController(t *testing.T) {
	is := is.New(t)
	opts := Options{Browser: fake.NewBrowser(), Runner: &fake.Runner{}, Store: &fake.Store{}, Policy: Policy{MaxRounds: 1}}
	for _, value := range reflect.ValueOf(&opts).Elem().Fields() {
		switch value.Kind() {
		case reflect.String:
			value.SetString("x")
		case reflect.Bool:
			value.SetBool(true)
		case reflect.Pointer:
			value.Set(reflect.New(value.Type().Elem()))
		case reflect.Map:
			value.Set(reflect.MakeMap(value.Type()))
		case reflect.Slice:
			value.Set(reflect.MakeSlice(value.Type(), 0, 0))
		case reflect.Func:
			value.Set(reflect.MakeFunc(value.Type(), nil))
		}
	}
	config, err := opts.config()
	is.NoErr(err)
	for field := range reflect.TypeFor[Options]().Fields() {
		if copied := reflect.ValueOf(config).FieldByName(field.Name); !copied.IsValid() || copied.IsZero() {
			t.Errorf("Options.%s is not passed on", field.Name)
		}
	}
}
