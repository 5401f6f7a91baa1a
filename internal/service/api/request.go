package api

import (
	"bytes"
	"cmp"
	"encoding/base64"
	"errors"
	"log/slog"
	"reflect"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"oneper/internal/service/clock"
	"oneper/internal/service/ident"
	"oneper/internal/service/problem"
	"oneper/internal/service/wire"
)

// MaxBody is the largest request body, in bytes.
const MaxBody = 64 << 10

type request struct {
	*Event
	// At most one of these is set, once the caller has been admitted.
	buyer  string
	isShop bool
	// logged are attributes for the request's log line.
	logged []slog.Attr
}

// mayActFor reports whether the caller is the shop or that very buyer.
func (r *request) mayActFor(buyer string) bool { return r.isShop || r.buyer != "" && r.buyer == buyer }

func (r *request) log(name, value string) { r.logged = append(r.logged, slog.String(name, value)) }

// id returns a checked path parameter.
func (r *request) id(name string) (string, error) {
	return r.PathParameters[name], ident.Check(name, r.PathParameters[name])
}

// decode reads the body into a struct. No body is an empty object.
func (r *request) decode(into any) (err error) {
	body := []byte(r.Body)
	if r.IsBase64Encoded {
		if body, err = base64.StdEncoding.DecodeString(r.Body); err != nil {
			return problem.Invalid("the body is not valid base64")
		}
	}
	return Decode(body, into)
}

// Decode reads a JSON object strictly, and says what is wrong with it in the API's terms.
func Decode(body []byte, into any) error {
	if len(body) > MaxBody {
		return problem.New(problem.TooLarge, "the body is over the limit of %d KB", MaxBody>>10)
	}
	if body = bytes.TrimSpace(bytes.TrimPrefix(body, []byte("\ufeff"))); len(body) == 0 {
		return nil
	}
	err := json.Unmarshal(body, into, json.RejectUnknownMembers(true))
	if mismatch, ok := errors.AsType[*json.SemanticError](err); ok {
		if errors.Is(err, json.ErrUnknownName) {
			return problem.Invalid("unknown field %q", fieldName(mismatch.JSONPointer))
		}
		return problem.Invalid("%s must be %s", fieldName(mismatch.JSONPointer), describe(mismatch.GoType))
	}
	if malformed, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		if errors.Is(err, jsontext.ErrDuplicateName) {
			return problem.Invalid("the field %q is given twice", fieldName(malformed.JSONPointer))
		}
		return problem.Invalid("the body is not valid JSON at byte %d: %.60s", malformed.ByteOffset, malformed.Err)
	}
	return err
}

// longestEcho keeps a token sent as a name from coming back in an answer.
const longestEcho = 48

func shortened(name string) string {
	if len(name) <= longestEcho {
		return name
	}
	return strings.ToValidUTF8(name[:longestEcho], "") + "…"
}

// fieldName spells a place in the body as the API's other messages do, such as items[1].quantity.
func fieldName(pointer jsontext.Pointer) string {
	var path strings.Builder
	for name := range pointer.Tokens() {
		if _, err := strconv.ParseUint(name, 10, 16); err == nil && path.Len() > 0 {
			path.WriteString("[" + name + "]")
		} else {
			path.WriteString("." + name)
		}
	}
	return cmp.Or(shortened(strings.TrimPrefix(path.String(), ".")), "the body")
}

func describe(t reflect.Type) string {
	switch t {
	case nil:
		return "of another type"
	case reflect.TypeFor[clock.Instant](), reflect.TypeFor[wire.OptionalTime]():
		return `an RFC 3339 time with an offset, after 1970, such as "2030-01-02T10:00:00+08:00"`
	case reflect.TypeFor[wire.UserID]():
		return "a string or a whole number"
	case reflect.TypeFor[wire.Amount]():
		return `a decimal such as "99.00"`
	}
	switch t.Kind() {
	case reflect.String:
		return "a string"
	case reflect.Bool:
		return "true or false"
	case reflect.Int, reflect.Int64:
		return "a whole number within its limit"
	case reflect.Slice:
		return "an array"
	default:
		return "a JSON object"
	}
}
