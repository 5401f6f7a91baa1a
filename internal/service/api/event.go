package api

// Event is what the API reads of an HTTP API's event, in payload format 2.0. The rest, the
// buyer's bearer token among it, is never decoded, which saves processor time on every request.
type Event struct {
	RouteKey              string            `json:"routeKey"`
	PathParameters        map[string]string `json:"pathParameters"`
	QueryStringParameters map[string]string `json:"queryStringParameters"`
	Body                  string            `json:"body"`
	IsBase64Encoded       bool              `json:"isBase64Encoded"`

	// API Gateway gives the names of headers in lower case.
	Headers struct {
		EdgeSecret    string `json:"x-oneper-edge"`
		ViewerAddress string `json:"cloudfront-viewer-address"`
	} `json:"headers"`

	RequestContext struct {
		RequestID string `json:"requestId"`
		HTTP      struct {
			SourceIP string `json:"sourceIp"`
		} `json:"http"`
		// Authorizer is empty on a route that has none.
		Authorizer struct {
			JWT struct {
				Claims map[string]string `json:"claims"`
			} `json:"jwt"`
			IAM struct {
				UserARN string `json:"userArn"`
			} `json:"iam"`
		} `json:"authorizer"`
	} `json:"requestContext"`
}
