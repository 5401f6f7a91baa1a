package routes

import (
	"bytes"
	"context"
	"io"
	"runtime"
	"runtime/debug"
	"slices"
	"testing"
	"time"

	"oneper/bench/crowd"
	"oneper/internal/local/engine"
	"oneper/internal/service/app"
	"oneper/internal/service/token"
	"oneper/internal/testkit/testshop"
)

// BenchmarkOrderPath invokes the order function as Lambda does, with the runtime
// settings that it ships with. Only the function allocates in this process.
func BenchmarkOrderPath(b *testing.B) {
	b.Run("order", func(b *testing.B) { timePath(b, "POST /orders", token.Token{ActivityID: "sale", TermsVersion: 1}) })
	b.Run("checkout", func(b *testing.B) {
		timePath(b, "POST /orders", token.Token{Reference: "cart", PayWithinSeconds: 900, ByBackend: true})
	})
	b.Run("entry", func(b *testing.B) { timePath(b, "POST /entries", token.Token{ActivityID: "raffle", TermsVersion: 1}) })
}

// timePath has one new buyer after another send a token like this one.
func timePath(b *testing.B, route string, like token.Token) {
	shop := startShop(b)
	shop.Open("sale", testshop.Object{"stock": 100_000_000})
	shop.Open("raffle", testshop.Object{"stock": 1000, "allocation": "queue", "starts_at": shop.Now().Add(time.Hour)})
	function := app.Orders(app.Config{
		Stack: "bench", Log: io.Discard, Clock: time.Now, DynamoDB: engine.Client(shop.Endpoint, engine.Transport), Table: shop.Table,
		SigningKeys: shop.SigningKeys, UserClaim: app.DefaultUserClaim, IPLimit: app.DefaultIPLimit,
	})
	buyers, err := crowd.Like("../../events/place-order.json", shop.SigningKeys)
	must(b, err)

	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	defer debug.SetGCPercent(debug.SetGCPercent(100))
	app.TuneRuntime()
	var before, after debug.GCStats
	debug.ReadGCStats(&before)

	var waiting [][]byte
	for b.Loop() {
		if len(waiting) == 0 {
			b.StopTimer()
			for range 100 {
				_, event, err := buyers.Next(b.Context(), route, like)
				must(b, err)
				waiting = append(waiting, event)
			}
			b.StartTimer()
		}
		ctx, cancel := context.WithTimeout(b.Context(), 10*time.Second)
		answer, err := function.Invoke(ctx, waiting[0])
		if err != nil || !bytes.Contains(answer, []byte(`"statusCode":201`)) {
			b.Fatalf("got %s, %v; want status 201", answer, err)
		}
		cancel()
		waiting = waiting[1:]
	}

	debug.ReadGCStats(&after)
	collections := int(after.NumGC - before.NumGC)
	b.ReportMetric(1000*float64(collections)/float64(b.N), "GCs/1000op")
	if pauses := slices.Sorted(slices.Values(after.Pause[:min(collections, len(after.Pause))])); len(pauses) > 0 {
		b.ReportMetric(float64(pauses[len(pauses)/2].Microseconds()), "µs/median-pause")
		b.ReportMetric(float64(pauses[len(pauses)-1].Microseconds()), "µs/longest-pause")
	}
}
