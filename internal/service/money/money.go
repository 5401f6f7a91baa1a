// Package money reads, compares and adds amounts exactly. No amount passes through a float.
package money

import (
	"math/big"
	"regexp"
	"strings"

	"oneper/internal/service/problem"
)

// Money is an amount spelled with exactly its currency's decimals, so equal
// values are ==. Its JSON names are part of an activity's stored fingerprint.
type Money struct {
	Amount   string `json:"total_amount" dynamodbav:"total_amount"`
	Currency string `json:"currency" dynamodbav:"currency"`
}

var (
	decimal = regexp.MustCompile(`^\d+(\.\d+)?([eE][+-]?\d\d?)?$`)
	tooMuch = big.NewRat(1e15, 1)
)

const longestSpelling = 40

// Parse reads a decimal amount of an ISO 4217 currency. Errors call the amount field.
func Parse(field, amount, code string) (Money, error) {
	code = strings.ToUpper(code)
	digits, known := decimalsByCode()[code]
	switch {
	case amount == "":
		return Money{}, problem.Invalid("%s is required", field)
	case code == "":
		return Money{}, problem.Invalid("currency is required")
	case !known:
		return Money{}, problem.Invalid("currency must be an ISO 4217 code such as USD")
	case len(amount) > longestSpelling || !decimal.MatchString(amount):
		return Money{}, problem.Invalid(`%s must be a decimal of zero or more, such as "99.00"`, field)
	}
	value := Money{Amount: amount}.value()
	// Spare zeros change no value: 705.00 is a whole number of yen.
	if needed, _ := value.FloatPrec(); needed > digits {
		return Money{}, problem.Invalid("%s has too many decimals: %s has %d", field, code, digits)
	}
	parsed := spell(value, code)
	if parsed.TooLarge() {
		return Money{}, problem.Invalid("%s must be below %s", field, tooMuch.RatString())
	}
	return parsed, nil
}

// Zero returns no money in a currency.
func Zero(code string) Money { return spell(new(big.Rat), code) }

func spell(value *big.Rat, code string) Money {
	return Money{Amount: value.FloatString(decimalsByCode()[code]), Currency: code}
}

func (m Money) value() *big.Rat {
	value, ok := new(big.Rat).SetString(m.Amount)
	if !ok {
		return new(big.Rat)
	}
	return value
}

func (m Money) String() string { return m.Amount + " " + m.Currency }

// IsZero reports whether there is nothing to pay.
func (m Money) IsZero() bool { return strings.Trim(m.Amount, "0.") == "" }

// TooLarge reports whether the amount is past the limit of what the API takes.
func (m Money) TooLarge() bool { return m.value().Cmp(tooMuch) >= 0 }

// The operations below take amounts of one currency.

// Plus returns m+other.
func (m Money) Plus(other Money) Money {
	return spell(new(big.Rat).Add(m.value(), other.value()), m.Currency)
}

// Minus returns m-other.
func (m Money) Minus(other Money) Money {
	return spell(new(big.Rat).Sub(m.value(), other.value()), m.Currency)
}

// Times returns n times m.
func (m Money) Times(n int) Money {
	if n == 1 {
		return m
	}
	return spell(new(big.Rat).Mul(m.value(), big.NewRat(int64(n), 1)), m.Currency)
}

// Exceeds reports whether m is more than other.
func (m Money) Exceeds(other Money) bool { return m != other && m.value().Cmp(other.value()) > 0 }
