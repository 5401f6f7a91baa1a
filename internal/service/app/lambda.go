package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"os"
	"runtime"
	"runtime/debug"
	"strconv"
	"time"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/smithy-go/middleware"

	"oneper/internal/service/secret"
)

// Defaults of the buyers' functions.
const (
	DefaultUserClaim = "sub"
	DefaultIPLimit   = 100
)

const (
	warmTimeout   = 2 * time.Second
	secretTimeout = 2 * time.Second
	// idleConnections covers the sweeper's parallel writes.
	idleConnections = 64
	// gcPercent halves the collections of a very small heap. Lambda bills their
	// time, and the few megabytes that this takes are paid for anyway.
	gcPercent = 200
)

// Setting reads part of a Config from Lambda's environment.
type Setting func(*Config, aws.Config) error

// Start builds the function from its settings and serves Lambda's invocations. It does not return.
func Start(build func(Config) Function, settings ...Setting) {
	TuneRuntime()
	c, err := fromEnvironment(settings)
	if err != nil {
		slog.New(slog.NewJSONHandler(os.Stdout, nil)).Error("cannot start", "error", err)
		os.Exit(1)
	}
	f := build(c)
	ctx, cancel := context.WithTimeout(context.Background(), warmTimeout)
	f.Warm(ctx)
	cancel()
	lambda.Start(f)
}

// TuneRuntime suits Go's runtime to an instance that serves one request at a time.
func TuneRuntime() {
	// Below 1,769 MB Lambda shows two processors and grants less than one, so a
	// second thread only spends the allowance on waking and spinning.
	runtime.GOMAXPROCS(1)
	debug.SetGCPercent(gcPercent)
}

func fromEnvironment(settings []Setting) (Config, error) {
	c := Config{Stack: os.Getenv("ONEPER_STACK"), Log: os.Stdout, Clock: time.Now}
	sdk, err := config.LoadDefaultConfig(context.Background(), config.WithHTTPClient(
		awshttp.NewBuildableClient().WithTransportOptions(func(t *http.Transport) { t.MaxIdleConnsPerHost = idleConnections }),
	))
	for _, read := range settings {
		if err == nil {
			err = read(&c, sdk)
		}
	}
	return c, err
}

// Required returns an environment variable that must be set.
func Required(name string) (string, error) {
	if value := os.Getenv(name); value != "" {
		return value, nil
	}
	return "", fmt.Errorf("%s is not set", name)
}

// WithTable connects the function to the table.
func WithTable(c *Config, sdk aws.Config) (err error) {
	c.DynamoDB = dynamodb.NewFromConfig(sdk, withoutRetrySteps)
	c.Table, err = Required("ONEPER_TABLE")
	return err
}

// withoutRetrySteps drops what the SDK does on each call so that it could retry it, or correct for
// a wrong clock. Package table does the retrying, and AWS sets Lambda's clock.
func withoutRetrySteps(o *dynamodb.Options) {
	o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
		_, idErr := stack.Build.Remove("ClientRequestID")
		_, retryErr := stack.Finalize.Remove("Retry")
		_, timingErr := stack.Deserialize.Remove("RecordResponseTiming")
		return errors.Join(idErr, retryErr, timingErr)
	})
}

// WithSigningKeys lets the function sign and verify tokens and cursors.
func WithSigningKeys(c *Config, sdk aws.Config) error {
	id, err := Required("ONEPER_SIGNING_SECRET")
	c.SigningKeys = SecretSource(sdk, id)
	return err
}

// WithBuyers says how buyers are identified and limited.
func WithBuyers(c *Config, sdk aws.Config) (err error) {
	c.UserClaim, c.IPLimit = DefaultUserClaim, DefaultIPLimit
	if claim := os.Getenv("ONEPER_USER_CLAIM"); claim != "" {
		c.UserClaim = claim
	}
	if id := os.Getenv("ONEPER_EDGE_SECRET"); id != "" {
		c.EdgeSecret = SecretSource(sdk, id)
	}
	if limit := os.Getenv("ONEPER_IP_LIMIT"); limit != "" {
		if c.IPLimit, err = strconv.Atoi(limit); err != nil || c.IPLimit < 0 {
			return errors.New("ONEPER_IP_LIMIT must be a whole number of zero or more")
		}
	}
	return nil
}

// SecretSource reads a secret from Secrets Manager.
func SecretSource(sdk aws.Config, id string) secret.Source {
	client := secretsmanager.NewFromConfig(sdk)
	return func(ctx context.Context) (string, error) {
		ctx, cancel := context.WithTimeout(ctx, secretTimeout)
		defer cancel()
		out, err := client.GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &id})
		if err != nil {
			return "", fmt.Errorf("read a secret: %w", err)
		}
		return aws.ToString(out.SecretString), nil
	}
}
