package api

import (
	"context"
	"crypto/subtle"
	"net/netip"
	"strings"

	"oneper/internal/service/ident"
	"oneper/internal/service/problem"
)

// Caller is who a route is for.
type Caller int

// The callers.
const (
	Anyone Caller = iota
	// Buyer has passed the JWT authorizer.
	Buyer
	// Shop has passed the IAM authorizer.
	Shop
)

// admit identifies the caller from the request context alone, and refuses when
// the authorizer's verdict is missing, so a route wired without one stays closed.
func (api *API) admit(ctx context.Context, r *request, caller Caller) error {
	authorizer := r.RequestContext.Authorizer
	if caller == Shop {
		if authorizer.IAM.UserARN == "" {
			return problem.New(problem.Unauthenticated, "this route needs a request signed with AWS credentials")
		}
		r.isShop = true
		return nil
	}

	address, err := api.sourceAddress(ctx, r)
	if err != nil {
		return err
	}
	if wait := api.Limiter.Wait(ctx, address); wait > 0 {
		return &problem.Error{Code: problem.RateLimited, RetryAfter: wait, Detail: "too many requests from this address"}
	}
	if caller == Anyone {
		return nil
	}

	r.buyer = authorizer.JWT.Claims[api.UserClaim]
	if ident.User(api.UserClaim, r.buyer) != nil {
		return problem.New(problem.Unauthenticated, "this route needs a bearer token whose %s claim is 1 to %d bytes of text", api.UserClaim, ident.MaxUser)
	}
	return nil
}

// sourceAddress believes a forwarded address only from our own edge, and with
// an edge refuses whatever went around it.
func (api *API) sourceAddress(ctx context.Context, r *request) (netip.Addr, error) {
	direct, _ := netip.ParseAddr(r.RequestContext.HTTP.SourceIP)
	if api.EdgeSecret == nil {
		return direct, nil
	}
	secret, _, err := api.EdgeSecret.Get(ctx)
	if err != nil {
		return direct, err
	}
	if secret == "" || subtle.ConstantTimeCompare([]byte(r.Headers.EdgeSecret), []byte(secret)) != 1 {
		return direct, problem.New(problem.EdgeOnly, "call this API through its public address")
	}
	// CloudFront writes address:port, without brackets for IPv6.
	viewer := r.Headers.ViewerAddress
	if address, err := netip.ParseAddr(strings.Trim(viewer[:max(strings.LastIndex(viewer, ":"), 0)], "[]")); err == nil {
		return address, nil
	}
	return direct, nil
}
