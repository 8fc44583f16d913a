package secret

import (
	"regexp"
	"slices"
	"strings"

	"github.com/joho/godotenv"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// IsEnvFile reports whether a file of this name holds real settings, as .env,
// .env.local, prod.env and .envrc do. A template such as .env.example does not.
func IsEnvFile(name string) bool {
	name = strings.TrimSuffix(strings.ToLower(name), "~")
	if !strings.HasSuffix(name, ".env") && name != ".envrc" && name != ".flaskenv" &&
		!strings.HasPrefix(name, ".env.") && !strings.HasPrefix(name, ".env-") && !strings.HasPrefix(name, ".env_") {
		return false
	}
	words := strings.FieldsFunc(name, func(r rune) bool { return r < 'a' || r > 'z' })
	return !slices.ContainsFunc(words, func(word string) bool {
		return slices.Contains([]string{"example", "examples", "sample", "template", "tmpl", "tpl", "dist", "schema"}, word)
	})
}

var (
	// assignment finds NAME=value, also in a comment: an old key may still work.
	assignment = regexp.MustCompile(`(?m)^(?:[ \t]*#+[ \t]*(?:export[ \t]+)?([\w.-]+)=|[ \t]*(?:export[ \t]+)?([\w.-]+)[ \t]*[=:])[ \t]*`)
	// reference is a value that only names another, such as ${DB_PASSWORD}.
	reference = regexp.MustCompile(`^\$(\{.*\}|\(.*\)|[A-Z_]+)$`)
)

// maxEnvValue is the most that a quoted value of several lines may take up.
const maxEnvValue = 16 << 10

// envSecrets returns the secret values in a .env file. The parser gets one value
// at a time, since it gives up at the first line that it does not understand.
func envSecrets(data []byte) (values []string) {
	text, _, _ := transform.String(unicode.BOMOverride(encoding.Nop.NewDecoder()), string(data))
	text = strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text)
	for _, at := range assignment.FindAllStringSubmatchIndex(text, -1) {
		if name := text[max(at[2], at[4]):max(at[3], at[5])]; !LooksSecret(name) {
			continue
		}
		rest := text[at[1]:min(at[1]+maxEnvValue, len(text))]
		// Programs disagree on what $ and \ mean, so the value is read both with
		// escapes and as it is written. Private-use characters hide them from the parser.
		for _, hide := range []*strings.Replacer{strings.NewReplacer("$", "\uf000"), strings.NewReplacer("$", "\uf000", `\`, "\uf001")} {
			value := strings.NewReplacer("\uf000", "$", "\uf001", `\`).Replace(firstEnvValue(hide.Replace(rest)))
			if value = strings.TrimSpace(value); !harmless(value) && !reference.MatchString(value) {
				values = append(values, value)
			}
		}
	}
	return values
}

// firstEnvValue parses the value that text begins with.
func firstEnvValue(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	for _, source := range []string{line, text} {
		// An error may be about a later line, and leaves the values before it.
		parsed, _ := godotenv.Unmarshal("cuelineValue=" + source)
		if value, ok := parsed["cuelineValue"]; ok {
			return strings.Trim(value, "`")
		}
	}
	return strings.TrimLeft(line, `"'`) // the quote is never closed
}
