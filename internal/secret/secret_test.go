package secret_test

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sunder-harness/sunder/internal/secret"
)

func TestSecretsAreFoundByTheirKeyOrTheirShape(t *testing.T) {
	const key = "-----BEGIN EC PRIVATE KEY-----\nMHcCAQEE\n-----END EC PRIVATE KEY-----"
	for _, c := range []struct{ key, value, want string }{
		{"initial-cluster-token", "s3cret", "s3cret"},
		{"acl.tokens.agent", "s3cret", "s3cret"},
		{"connect.ca_config.PrivateKey", "s3cret", "s3cret"},
		{"encrypt", "s3cret", "s3cret"},
		{"acl", `{"tokens": [{"agent": "s3cret"}], "token_ttl": "30s"}`, "s3cret"},
		{"", `{"password": 123456}`, "123456"},
		{"retry_join", "provider=none secret_access_key=s3cret region=r", "s3cret"},
		{"url", "https://user:s3cret@host.invalid/", "s3cret"},
		{"", "size 1\n" + key + "\n", key},
		{"header", "Authorization: Bearer s3cret", "s3cret"},
		{"auto_config.authorization.static.bound_issuer", "vault", ""},
		{"num_tokens", "16", ""},
		{"initial_token", "12345", ""},
		{"auth-token", "simple", ""},
		{"auth-token-ttl", "300", ""},
		{"key_file", "/etc/key.pem", ""},
		{"encrypt_verify_incoming", "true", ""},
	} {
		if got := strings.Join(secret.In(c.key, c.value), "|"); got != c.want {
			t.Errorf("%s=%s: found %q, want %q", c.key, c.value, got, c.want)
		}
	}
}

func TestNoSecretSurvivesTheEscapingOfALog(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		// The capitals are in no other text, so any that remains is part of a secret.
		secrets := rapid.SliceOfN(rapid.StringMatching(`X[Y<"\\/+= é]{2,8}Z`), 1, 3).Draw(t, "secrets")
		var log strings.Builder
		for _, s := range secrets {
			inJSON, _ := json.Marshal(s)
			fmt.Fprintf(&log, "a %s b %q c %s d %q\n", s, s, inJSON, fmt.Sprintf("%q", s))
		}
		var out strings.Builder
		if _, err := secret.NewRedactor(secrets...).Writer(&out).Write([]byte(log.String())); err != nil {
			t.Fatal(err)
		}
		if got := out.String(); strings.ContainsAny(got, "XYZ") || strings.Count(got, secret.Mark) != 4*len(secrets) {
			t.Fatalf("%s became %s", &log, got)
		}
	})
}

func TestAShortSecretDoesNotShredOtherText(t *testing.T) {
	got := strings.Fields(secret.NewRedactor("1").String(`n1 token:"1"`))
	if !slices.Equal(got, []string{"n1", `token:"[redacted]"`}) {
		t.Errorf("got %q", got)
	}
}
