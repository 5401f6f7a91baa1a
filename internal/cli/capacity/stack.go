package capacity

import (
	"context"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/cloudformation"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/lambda"
	"github.com/aws/aws-sdk-go-v2/service/servicequotas"
)

// Stack is a deployment of template.yaml.
type Stack struct {
	dynamodb *dynamodb.Client
	lambda   *lambda.Client
	quotas   *servicequotas.Client

	table                           string
	tokens, orders                  function
	rushRate, rushBurst, lookupRate int64
}

// function is one of the two Lambda functions that buyers call, with the stack's parameters for it.
type function struct {
	role        string // Tokens or Orders, as the parameters spell it
	name        string
	provisioned int64
	reserved    int64
}

// OpenStack finds the named stack.
func OpenStack(ctx context.Context, cfg aws.Config, name string) (*Stack, error) {
	settings, err := outputsAndParameters(ctx, cfg, name)
	if err != nil {
		return nil, err
	}
	var unusable []string
	text := func(key string) string {
		if settings[key] == "" {
			unusable = append(unusable, key)
		}
		return settings[key]
	}
	number := func(key string) int64 {
		n, err := strconv.ParseInt(settings[key], 10, 64)
		if err != nil {
			unusable = append(unusable, key)
		}
		return n
	}
	functionFor := func(role string) function {
		return function{role, text(role + "FunctionName"), number(role + "ProvisionedConcurrency"), number(role + "ReservedConcurrency")}
	}
	s := &Stack{
		dynamodb:   dynamodb.NewFromConfig(cfg),
		lambda:     lambda.NewFromConfig(cfg),
		quotas:     servicequotas.NewFromConfig(cfg),
		table:      text("TableName"),
		tokens:     functionFor("Tokens"),
		orders:     functionFor("Orders"),
		rushRate:   number("RushRateLimit"),
		rushBurst:  number("RushBurstLimit"),
		lookupRate: number("LookupRateLimit"),
	}
	if len(unusable) > 0 {
		return nil, fmt.Errorf("stack %q lacks the outputs or whole-number parameters %v: deploy this version's template", name, unusable)
	}
	return s, nil
}

func outputsAndParameters(ctx context.Context, cfg aws.Config, name string) (map[string]string, error) {
	found, err := cloudformation.NewFromConfig(cfg).DescribeStacks(ctx, &cloudformation.DescribeStacksInput{StackName: &name})
	if err != nil {
		return nil, fmt.Errorf("look up stack %q: %w", name, err)
	}
	settings := map[string]string{}
	for _, stack := range found.Stacks {
		for _, output := range stack.Outputs {
			settings[aws.ToString(output.OutputKey)] = aws.ToString(output.OutputValue)
		}
		for _, parameter := range stack.Parameters {
			settings[aws.ToString(parameter.ParameterKey)] = aws.ToString(parameter.ParameterValue)
		}
	}
	return settings, nil
}

// Obstacles lists the quotas and parameters that are too low for p, each with its remedy.
// Warming cannot change them.
func (s *Stack) Obstacles(ctx context.Context, p Plan) ([]string, error) {
	var obstacles []string
	rushRate := p.RushRateOn(s.rushRate, s.rushBurst)
	if rushRate > s.rushRate {
		obstacles = append(obstacles, fmt.Sprintf("buyer routes are throttled at %d requests a second: deploy with RushRateLimit=%d", s.rushRate, rushRate))
	}
	if p.LookupRate > s.lookupRate {
		obstacles = append(obstacles, fmt.Sprintf("winners' pages can fetch %d orders a second: deploy with LookupRateLimit=%d", s.lookupRate, p.LookupRate))
	}
	for _, need := range s.concurrencyFor(p) {
		if need.reserved != 0 && need.reserved < need.instances {
			obstacles = append(obstacles, fmt.Sprintf("%s is capped at %d instances: deploy with %sReservedConcurrency=%d", need.name, need.reserved, need.role, need.instances))
		}
	}
	for _, quota := range p.QuotasWith(rushRate, p.LookupRateOn(s.lookupRate)) {
		have, err := s.quotaInForce(ctx, quota)
		if err != nil {
			return nil, fmt.Errorf("read the quota for %s: %w", quota.Name, err)
		}
		if have < quota.Needed {
			obstacles = append(obstacles, fmt.Sprintf("the quota for %s is %d: %s", quota.Name, have, quota.Request()))
		}
	}
	return obstacles, nil
}
