package main

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/aws/aws-sdk-go-v2/service/eventbridge"
	"github.com/aws/aws-sdk-go-v2/service/eventbridge/types"
)

// bus is EventBridge. It accepts every event, and counts.
type bus struct {
	mu            sync.Mutex
	events        int64
	callsBySecond map[int64]int64
}

func newBus() *bus { return &bus{callsBySecond: map[int64]int64{}} }

// PutEvents implements publish.Bus.
func (b *bus) PutEvents(_ context.Context, in *eventbridge.PutEventsInput, _ ...func(*eventbridge.Options)) (*eventbridge.PutEventsOutput, error) {
	defer travel(logNormal(putEventsTime))()
	b.mu.Lock()
	defer b.mu.Unlock()
	b.events += int64(len(in.Entries))
	b.callsBySecond[time.Now().Unix()]++
	return &eventbridge.PutEventsOutput{Entries: make([]types.PutEventsResultEntry, len(in.Entries))}, nil
}

func (b *bus) peakCalls() int64 {
	return slices.Max(append(slices.Collect(maps.Values(b.callsBySecond)), 0))
}
