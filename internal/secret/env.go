package secret

import "strings"

// minValue is the length below which a value is too common to mask.
const minValue = 8

// LooksSecret says whether an environment variable of this name is likely to
// hold a secret, as API_KEY does and API_KEY_FILE and MAX_TOKENS do not.
func LooksSecret(envName string) bool {
	words := strings.FieldsFunc(strings.ToUpper(envName), func(r rune) bool { return r < 'A' || r > 'Z' })
	if len(words) == 0 || describesSecret(words[len(words)-1]) {
		return false
	}
	for i, word := range words {
		switch word {
		case "KEY", "KEYS":
			// GIT_CONFIG_KEY_0 holds the name of a setting.
			if i == 0 || words[i-1] != "PUBLIC" && words[i-1] != "CONFIG" {
				return true
			}
		case "PWD":
			if len(words) > 1 {
				return true
			}
		case "PASS", "PW", "PAT", "AUTH", "AUTHORIZATION", "CREDENTIAL", "CREDENTIALS", "CREDS", "SECRETS", "COOKIE", "JWT", "BEARER", "WEBHOOK":
			return true
		}
		for _, ending := range []string{"TOKEN", "SECRET", "PASSWORD", "PASSWD", "PASSPHRASE", "APIKEY", "ACCESSKEY", "SECRETKEY", "PRIVATEKEY", "AUTHKEY"} {
			if strings.HasSuffix(word, ending) {
				return true
			}
		}
	}
	return false
}

// describesSecret says whether a name that ends in word tells something about
// a secret, such as where it is kept, rather than holding it.
func describesSecret(word string) bool {
	switch word {
	case "FILE", "PATH", "DIR", "HOME", "SOCK", "SOCKET", "HOST", "PORT", "DOMAIN", "ENDPOINT",
		"NAME", "USER", "USERNAME", "TYPE", "MODE", "METHOD", "PROVIDER", "BACKEND", "HELPER", "COMMAND",
		"ENABLED", "DISABLED", "TTL", "TIMEOUT", "MS", "LIMIT", "LENGTH", "SIZE":
		return true
	}
	return false
}

func harmless(value string) bool {
	return len(value) < minValue || isCommonWord(value) || isPath(value)
}

// isCommonWord knows settings and the stand-in passwords of examples.
func isCommonWord(value string) bool {
	switch strings.ToLower(value) {
	case "disabled", "required", "optional", "undefined", "localhost", "password", "postgres", "changeme", "pass":
		return true
	}
	return false
}

// isPath asks for more than a leading slash, which one base64 key in 64 has.
func isPath(value string) bool {
	for _, root := range []string{"~/", "./", "../", "/home/", "/Users/", "/root/", "/etc/", "/run/", "/var/", "/tmp/", "/usr/", "/opt/", "/private/", `C:\`} {
		if strings.HasPrefix(value, root) {
			return true
		}
	}
	return value[0] == '/' && strings.Count(value, "/") > 1 && strings.Contains(value, ".")
}
