package consul

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"
	"strings"

	"github.com/sunder-harness/sunder/systems"
	"github.com/sunder-harness/sunder/workloads"
)

const (
	usersPrefix = "users/"
	// clientUser is whom the workloads' clients act as.
	clientUser  = "sunder-client"
	clientRules = `key_prefix "" { policy = "write" } session_prefix "" { policy = "write" }
service_prefix "" { policy = "write" } node_prefix "" { policy = "read" } node "` + leaseNode + `" { policy = "write" }`
	// basePolicy is every user's, so that a role decides even where the default policy is to allow.
	basePolicy = "sunder-base"
	baseRules  = `key_prefix "` + usersPrefix + `" { policy = "deny" }`
)

// link names a policy or a role.
type link struct{ Name string }

type aclPolicy struct{ Name, Rules string }

type aclRole struct {
	Name     string
	Policies []link
}

type aclToken struct {
	AccessorID, SecretID string
	Policies, Roles      []link
}

// tokenOf returns a user's token, without its role. The IDs follow from the run's own
// secret, so every connection knows them, and asking twice makes one token.
func (a *adapter) tokenOf(user string) aclToken {
	sum := sha256.Sum256([]byte(a.management + user))
	return aclToken{AccessorID: uuid([16]byte(sum[:16])), SecretID: uuid([16]byte(sum[16:])), Policies: []link{{basePolicy}}}
}

// Offers leaves users to secure runs.
func (c *conn) Offers(ability reflect.Type) bool {
	return c.authority != nil || ability != reflect.TypeFor[workloads.Gatekeeper]()
}

// putACL writes as the operator. A refusal that contains done means that the effect is there already.
func (c *conn) putACL(ctx context.Context, path string, object any, done string) error {
	body, err := json.Marshal(object)
	if err != nil {
		return workloads.Definite(err)
	}
	answer, err := c.api.With(tokenHeader, c.management).Do(ctx, http.MethodPut, "/v1/acl/"+path, nil, body)
	if err != nil && strings.Contains(string(answer), done) {
		return nil
	}
	return classify(err)
}

// addUser makes a token with a role that has the rules. Only its last request lets anybody in.
func (c *conn) addUser(ctx context.Context, user, rules string) error {
	if err := c.putACL(ctx, "policy", aclPolicy{user, rules}, "already exists"); err != nil {
		return workloads.Definite(err)
	}
	if err := c.putACL(ctx, "role", aclRole{user, []link{{user}}}, "already exists"); err != nil {
		return workloads.Definite(err)
	}
	token := c.tokenOf(user)
	token.Roles = []link{{user}}
	return c.putACL(ctx, "token", token, "already in use")
}

func (c *conn) AddUser(ctx context.Context, user string) error {
	return c.addUser(ctx, user, fmt.Sprintf(`key %q { policy = "write" }`, usersPrefix+user))
}

func (c *conn) RevokeRole(ctx context.Context, user string) error {
	token := c.tokenOf(user)
	return c.putACL(ctx, "token/"+token.AccessorID, token, "Cannot find token")
}

// ReadAs is a stale read, which a server decides by its own copy of the ACLs.
func (c *conn) ReadAs(ctx context.Context, user, owner string) (bool, error) {
	return c.try(ctx, user, http.MethodGet, owner+"?stale")
}

func (c *conn) WriteAs(ctx context.Context, user, owner string) (bool, error) {
	return c.try(ctx, user, http.MethodPut, owner)
}

func (c *conn) try(ctx context.Context, user, method, key string) (bool, error) {
	_, err := c.api.With(tokenHeader, c.tokenOf(user).SecretID).Do(ctx, method, "/v1/kv/"+usersPrefix+key, nil, nil)
	if _, denied := systems.Status(err, http.StatusForbidden); denied {
		return false, nil
	}
	if _, absent := systems.Status(err, http.StatusNotFound); absent {
		return true, nil
	}
	return err == nil, classify(err)
}
