package main

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strconv"
	"testing"
	"testing/synctest"

	"github.com/go-json-experiment/json"
)

// Each scenario has a process of its own, so that it starts with an empty engine and a small heap.
const scenarioVariable = "ONEPER_SIMULATE_SCENARIO"

// inChild runs the scenario in a copy of this process, with the same flags but for the seed.
func (s scenario) inChild(ctx context.Context, seed int) (result Result, err error) {
	self, err := os.Executable()
	if err != nil {
		return result, err
	}
	child := exec.CommandContext(ctx, self, append(os.Args[1:], "-seed", strconv.Itoa(seed))...)
	// Virtual time runs one thing at a time, so a second thread would only spin.
	child.Env = append(os.Environ(), scenarioVariable+"="+s.id(), "GOMAXPROCS=1", "GOGC=300", "GOMEMLIMIT=9GiB", "GODEBUG=madvdontneed=0", "AWS_EC2_METADATA_DISABLED=true")
	child.Stderr = os.Stderr
	output, err := child.Output()
	if err != nil {
		return result, fmt.Errorf("%s: %w\n%s", s.id(), err, output)
	}
	line, _, _ := bytes.Cut(output, []byte("\n"))
	return result, json.Unmarshal(line, &result)
}

// runAsChild prints the scenario's result as a line of JSON, and exits. Only a
// test can have virtual time, so it runs as one.
func runAsChild(name string, o options) {
	all := scenarios()
	s := all[slices.IndexFunc(all, func(s scenario) bool { return s.id() == name })]
	handler := embedded()
	simulate := func(t *testing.T) {
		result, err := s.run(t.Context(), handler, o)
		if err != nil {
			t.Fatal(err)
		}
		line, err := json.Marshal(result)
		if err != nil {
			t.Fatal(err)
		}
		fmt.Printf("%s\n", line)
	}
	testing.Main(nil, []testing.InternalTest{{Name: name, F: func(t *testing.T) { synctest.Test(t, simulate) }}}, nil, nil)
}
