// Package crowd makes the buyers that the benchmarks send straight at an order
// function, and reads what they are told. When they come and how they retry is
// each benchmark's own.
package crowd

import (
	"context"
	"fmt"
	"net/netip"
	"os"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/go-json-experiment/json"

	"oneper/bench/sales"
	"oneper/internal/service/app"
	"oneper/internal/service/problem"
	"oneper/internal/service/secret"
	"oneper/internal/service/token"
)

// Buyers is a source of new buyers. It is not safe for concurrent use.
type Buyers struct {
	signer  *token.Signer
	event   *events.APIGatewayV2HTTPRequest
	count   int
	address netip.Addr
}

// Like returns buyers whose events are copies of one in a file, with all the
// headers and claims that a function has to decode on AWS.
func Like(eventPath string, keys secret.Source) (*Buyers, error) {
	text, err := os.ReadFile(eventPath)
	if err != nil {
		return nil, err
	}
	b := &Buyers{signer: token.NewSigner(keys, time.Now), event: new(events.APIGatewayV2HTTPRequest), address: netip.MustParseAddr("10.0.0.0")}
	return b, json.Unmarshal(text, b.event)
}

// Next returns a new buyer's id, and their request on a route that takes a token. The buyer and the
// price are filled in. Each has a token signed beforehand, and an address of their own.
func (b *Buyers) Next(ctx context.Context, route string, t token.Token) (buyer string, event []byte, err error) {
	b.count++
	b.address = b.address.Next()
	buyer = fmt.Sprintf("6f1c2d34-a0b1-70c2-9d3e-%012x", b.count) // as long as one from Cognito
	t.UserID, t.Amount, t.Currency = buyer, sales.Price.Amount, sales.Price.Currency
	text, _, err := b.signer.Issue(ctx, t)
	if err != nil {
		return "", nil, err
	}
	b.event.RouteKey = route
	b.event.Body = fmt.Sprintf(`{"order_token":%q}`, text)
	b.event.RequestContext.Authorizer.JWT.Claims[app.DefaultUserClaim] = buyer
	b.event.RequestContext.HTTP.SourceIP = b.address.String()
	event, err = json.Marshal(b.event)
	return buyer, event, err
}

// Answer is what a buyer was told.
type Answer struct {
	Status     int           `json:"-"`
	RetryAfter time.Duration `json:"-"`
	Code       problem.Code  `json:"code"`
	OrderSN    string        `json:"order_sn"`
}

// Send invokes the order function once.
func Send(ctx context.Context, orders lambda.Handler, event []byte) (Answer, error) {
	payload, err := orders.Invoke(ctx, event)
	if err != nil {
		return Answer{}, err
	}
	var response events.APIGatewayV2HTTPResponse
	var answer Answer
	if json.Unmarshal(payload, &response) != nil || json.Unmarshal([]byte(response.Body), &answer) != nil {
		return Answer{}, fmt.Errorf("the function answered %s", payload)
	}
	seconds, _ := strconv.Atoi(response.Headers["Retry-After"]) // none is zero
	answer.Status, answer.RetryAfter = response.StatusCode, time.Duration(seconds)*time.Second
	return answer, nil
}
