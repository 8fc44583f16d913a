package secret_test

import (
	"strings"
	"testing"

	"github.com/matryer/is"

	"github.com/cueline-go/cueline/internal/secret"
)

func TestNoPartOfASecretShowsWhileItIsWritten(t *testing.T) {
	body := "Zq7" + random(seeded(), alnum, 40)
	key := armoured("PRIVATE KEY", 200)
	masker := secret.NewMasker([]string{"DB_PASSWORD=Zq7 horse battery Zq7"}, nil)
	for text, start := range map[string]string{
		"password: Zq7 horse battery Zq7 and more": "Zq7",
		"token=ghp_" + body + "\n":                 "Zq7",
		"密钥sk-" + body + "。":                       "Zq7",
		"postgres://app:Zq7p@ss@db/shop":           "Zq7",
		key:                                        strings.Split(key, "\n")[1][:4],
	} {
		for n := range len(text) + 1 {
			if shown := masker.MaskUnfinished(text[:n]); strings.Contains(shown, start) || strings.Contains(shown, "horse") {
				t.Fatalf("%q shows as %q", text[:n], shown)
			}
		}
	}
}

func TestOrdinaryOutputShowsAsItIsWritten(t *testing.T) {
	masker := secret.NewMasker([]string{"DB_PASSWORD=correct-horse"}, nil)
	for _, text := range []string{"Testing....", "....F..s", "正在编译第三个模块", "see https://example.com/a", "task-runner", ""} {
		is.New(t).Equal(masker.MaskUnfinished(text), text)
	}
}
