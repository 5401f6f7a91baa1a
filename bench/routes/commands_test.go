package routes

import (
	"bytes"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"
)

// BenchmarkCommands runs the command line's binary against the local gateway. The sale has as many orders
// as the queue has entries, and a tenth of those win. Beside the time to its end, it reports the
// command's own processor time and the service's calls to DynamoDB, which do not depend on the engine.
func BenchmarkCommands(b *testing.B) {
	binary := filepath.Join(b.TempDir(), "oneper")
	if output, err := exec.CommandContext(b.Context(), "go", "-C", "../..", "build", "-o", binary, "./cmd/oneper").CombinedOutput(); err != nil {
		b.Fatalf("%v\n%s", err, output)
	}
	for _, size := range []int{usualOrders, 10 * usualOrders} {
		b.Run(fmt.Sprint("orders=", size), func(b *testing.B) {
			shop := &shop{Shop: startShop(b)}
			shop.fill(size)
			shop.holdDraw(b, size)
			server := httptest.NewServer(shop.Stack)
			defer server.Close()
			for _, c := range shop.commands(b, size) {
				b.Run(c.name, func(b *testing.B) { shop.timeCommand(b, binary, server.URL, c) })
			}
		})
	}
}

// command is a command's name, with a word on the case if it has several.
type command struct {
	name string
	// arguments does what must come first, untimed, and returns what follows `oneper`.
	arguments func() string
}

func (s *shop) timeCommand(b *testing.B, binary, url string, c command) {
	var own time.Duration
	calls := 0
	for b.Loop() {
		b.StopTimer()
		var complaints bytes.Buffer
		run := exec.CommandContext(b.Context(), binary, strings.Fields(c.arguments())...)
		run.Env, run.Stderr = []string{"ONEPER_URL=" + url, "AWS_EC2_METADATA_DISABLED=true"}, &complaints
		s.Calls()
		b.StartTimer()
		if err := run.Run(); err != nil {
			b.Fatalf("%s: %v\n%s", run, err, &complaints)
		}
		own += run.ProcessState.UserTime() + run.ProcessState.SystemTime()
		calls += len(s.Calls())
	}
	b.ReportMetric(float64(own.Microseconds())/1000/float64(b.N), "own-ms/op")
	b.ReportMetric(float64(calls)/float64(b.N), "calls/op")
}

// holdDraw fills the queue "draw", and serves it.
func (s *shop) holdDraw(b *testing.B, entries int) {
	s.Open("draw", object{"stock": entries / 10, "allocation": "queue", "starts_at": s.Now().Add(time.Hour), "pay_within_seconds": 86_400})
	for i := range entries {
		buyer := s.Buyer(fmt.Sprint("entrant-", i))
		buyer.Post("/entries", object{"order_token": buyer.Token("draw")}).Want(http.StatusCreated)
		s.Calls()
	}
	s.Advance(time.Hour + time.Minute)
	must(b, s.ServeQueues(b.Context()))
	s.WantBooks("draw", entries/10)
	s.Advance(time.Minute) // verify leaves out the last seconds
}

// commands lists those that only read first, since the others grow the table.
func (s *shop) commands(b *testing.B, size int) []command {
	always := func(name, rest string) command { return command{name, func() string { return name + " " + rest }} }
	return []command{
		always("activity show", "sale"),
		always("activity list", "--limit 0"),
		always("orders show", s.sn),
		always("orders list", "sale"),
		always("orders list --user", "regular"),
		always("orders export", "sale"),
		always("audit", "sale"),
		always("report", "sale"),
		always("buyers show", "draw entrant-7"),
		always("queue export", "draw"),
		always("queue verify", "draw"),
		{"activity create", func() string { return "activity create " + s.newName() + " --price 1 --currency USD --stock 1000" }},
		{"activity update, lowering 100 lanes", func() string {
			s.writtenOff += 1000
			return fmt.Sprint("activity update wide --stock ", 100_000_000-s.writtenOff)
		}},
		{"orders cancel", func() string { return "orders cancel " + s.newOrder() }},
		{"queue withdraw", func() string { return "queue withdraw raffle " + s.newEntry() }},
		{"buyers erase", func() string { return "buyers erase --yes " + s.newEntry() }},
		{"buyers import", func() string { return "buyers import members " + s.newList(b, 5*size) }},
	}
}

// newList writes a file of so many new ids, and returns its path.
func (s *shop) newList(b *testing.B, ids int) string {
	list := []byte("user_id\n")
	for range ids {
		list = fmt.Appendln(list, s.newName())
	}
	path := filepath.Join(b.TempDir(), "buyers.csv")
	must(b, os.WriteFile(path, list, 0o600))
	return path
}
