package cli_test

import (
	"bytes"
	"strings"
	"testing"

	"oneper/internal/cli"
)

func TestPlan(t *testing.T) {
	for flags, want := range map[string]struct {
		code    int
		phrases []string
	}{
		"--buyers 200000 --stock 1000": {0, []string{
			"at the peak 20000", "Lanes 20 oneper activity create --peak 20000", "RushRateLimit 25000", "executions 7710 raise it from 1000", "Total 127.39",
			"write units a table 32000 the default is enough", "--quota-code L-B99A9384 --desired-value 7710", "some regions start at 2500",
			"Preflights 600000", "PutEvents calls a second 464 the default is enough; some regions start at 400",
		}},
		"--buyers 20000 --stock 9000 --units-per-order 3 --variants-per-order 2": {0, []string{"Orders 3000", "Lanes 20 oneper activity create --peak 4000"}},
		"--buyers 50 --unlimited --replacements-per-order 0.1 --json":            {0, []string{`"replacements":5`}},

		"--buyers 5 --unlimited --json":                       {0, []string{`"orders":5,"peak_orders_per_second":1,"peak_draws_per_second":1,"replacements":0,"lanes":1`}},
		"--buyers 200000 --stock 1000 --queue --open-for 24h": {0, []string{"create --peak 20000 --queue", "WarmWriteUnits 68000", "Queue worker 2.32"}},
		"--buyers 200000 --stock 12000 --queue":               {0, []string{"LookupRateLimit 500 deploy with this", "requests a second 106000 raise it"}},
		"--buyers 5 --unlimited --queue":                      {2, []string{"a queue needs a stock"}},
		"--buyers 5 --stock 5 --open-for 1h":                  {2, []string{"needs --queue"}},
		"--buyers 20000 --stock 5":                            {0, []string{"RushRateLimit 2500 the default is enough", "second 10000 the default is enough"}},
		"--buyers 24000 --stock 5":                            {0, []string{"RushRateLimit 3000 deploy with this", "second 14000 raise it"}},
		"--stock 5":                                           {2, []string{"buyers"}},
		"--buyers 5":                                          {2, []string{"stock unlimited"}},
		"--buyers 5 --stock 0":                                {2, []string{"--stock must be 1 or more"}},
		"--buyers 5 --stock 5 --peak 6":                       {2, []string{"only 5 buyers"}},
		"--buyers 5 --stock 5 --warm-for -1h":                 {2, []string{"-1h"}},
	} {
		var out bytes.Buffer
		if code := cli.Run(t.Context(), strings.Fields("plan "+flags), nil, &out, &out); code != want.code {
			t.Errorf("plan %s exited %d, want %d:\n%s", flags, code, want.code, &out)
		}
		wantPhrases(t, out.String(), want.phrases...)
	}
}
