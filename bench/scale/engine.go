package main

import (
	"bytes"
	"errors"
	"net/http"
	"net/http/httptest"
	"reflect"
	"sync"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/smithy-go/middleware"
	"github.com/sivchari/kumo"

	"oneper/internal/local/engine"
	"oneper/internal/testkit/awscall"
)

// endpoint is never dialled: every call goes to a handler in this process.
const endpoint = "http://127.0.0.1:0"

// embedded returns the engine's handler. It must first be called outside virtual time, where its background work belongs.
//
// A socket would double the processor time of a run, and kumo has no exported way past it before Go 1.27.
var embedded = sync.OnceValue(func() http.Handler {
	server := reflect.ValueOf(kumo.NewServer()).Elem().FieldByName("httpServer")
	return (*httptest.Server)(server.UnsafePointer()).Config.Handler
})

// inProcess calls a handler on the caller's goroutine, which takes no virtual time.
type inProcess struct{ http.Handler }

func (p inProcess) RoundTrip(request *http.Request) (*http.Response, error) {
	recorder := httptest.NewRecorder()
	p.ServeHTTP(recorder, request)
	return awscall.Reply{Status: recorder.Code, Body: recorder.Body.Bytes()}.Response(), nil
}

// newClient returns a client that keeps the SDK's encoding and retries, and leaves out the steps that only a network needs.
func newClient(transport http.RoundTripper) *dynamodb.Client {
	return dynamodb.New(engine.Client(endpoint, transport).Options(), func(o *dynamodb.Options) {
		o.HTTPClient = doer{transport}
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			retries, _ := stack.Finalize.Get("Retry")
			stack.Finalize.Clear()
			_, agentErr := stack.Build.Remove("UserAgent")
			_, idErr := stack.Build.Remove("ClientRequestID")
			return errors.Join(agentErr, idErr, stack.Finalize.Add(retries, middleware.After))
		})
	})
}

type doer struct{ http.RoundTripper }

func (d doer) Do(request *http.Request) (*http.Response, error) {
	request.URL.Path = "/"
	return d.RoundTrip(request)
}

// store is the engine, with two things that DynamoDB has and it lacks: the item behind
// a failed condition, and a query whose time does not grow with the whole table.
type store struct {
	engine http.RoundTripper
	client *dynamodb.Client

	mu sync.Mutex
	// lastRead holds items as the engine last gave them, and written the keys that a write has named since.
	lastRead map[awscall.Key]attributes
	written  map[awscall.Key]bool
	// entries are each item's present entries, and copies the state of the small tables.
	entries map[awscall.Key][]indexEntry
	copies  map[indexKey]*indexCopy
	// sortKeys are those that have been put in each partition of the table.
	sortKeys map[string][]string
	// images are what each item's last stream record left. They are nil if the system reads no stream.
	images   map[awscall.Key]image
	unread   []events.DynamoDBEventRecord
	sequence int
}

func newStore(engine http.RoundTripper) *store {
	return &store{
		engine: engine, client: newClient(engine), lastRead: map[awscall.Key]attributes{}, written: map[awscall.Key]bool{},
		entries: map[awscall.Key][]indexEntry{}, copies: map[indexKey]*indexCopy{}, sortKeys: map[string][]string{},
	}
}

// RoundTrip serves the calls that are free: those that set a sale up, and check it.
func (s *store) RoundTrip(request *http.Request) (*http.Response, error) {
	return answerWith(request, s.send)
}

func answerWith(request *http.Request, answer func(*awscall.Call) (awscall.Reply, error)) (*http.Response, error) {
	call, err := awscall.Read(request)
	if err != nil {
		return nil, err
	}
	reply, err := answer(call)
	if err != nil {
		return nil, err
	}
	return reply.Response(), nil
}

func (s *store) send(call *awscall.Call) (awscall.Reply, error) {
	if call.Operation == "Query" {
		return s.query(call)
	}
	if call.Operation == "CreateTable" {
		call.Body = bytes.Replace(call.Body, []byte(`"StreamEnabled":true`), []byte(`"StreamEnabled":false`), 1)
	}
	reply, err := call.Send(s.engine)
	if err != nil {
		return reply, err
	}
	if reply.OK() && call.Writes() {
		s.note(call, reply)
	}
	return call.WithFailedItems(reply, func(part awscall.Part) (awscall.Item, error) {
		return call.Current(s.engine, part.TableName, part.Attributes().Only("pk", "sk"))
	})
}

// note records a write that applied.
func (s *store) note(call *awscall.Call, reply awscall.Reply) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, part := range call.Input().Parts {
		s.written[part.Attributes().Key()] = true
		if part.Action == awscall.Put {
			s.noteEntries(part)
		}
		// The settler's filters pass nothing that a transaction writes in these sales.
		if s.images != nil && !call.IsTransaction() {
			s.record(part, reply)
		}
	}
}
