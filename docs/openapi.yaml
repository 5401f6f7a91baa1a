openapi: 3.1.0
info:
  title: oneper
  version: "1"
  summary: One order per buyer, exactly once, never oversold.
  description: |
    Ordering takes two calls: get a token, then send it. One token makes at most one order, so
    after a lost reply, a 429, a 503 or `in_progress`, send the same token again. Every other
    route is safe to repeat too.

    Bodies are JSON, of at most 64 KB. An unknown or repeated field is refused by name, and so is
    an unknown query parameter of a list. Limits on the length of text count bytes of UTF-8.
    Ids are percent-encoded in paths.

    Errors are RFC 9457 problems with a stable `code`. API Gateway's own answers have only a
    `message`: treat its 429 or 5xx like `unavailable`. It also answers 404 to a path or method
    that is not listed here.

    Every answer from oneper has `X-Content-Type-Options: nosniff` and, except for the public
    read of a sale, `Cache-Control: no-store`. On AWS, `Apigw-Requestid` names the request in the logs.
  license: {name: MIT, identifier: MIT}
servers:
  - url: http://127.0.0.1:3000
    description: oneper dev
  - url: https://{api}.execute-api.{region}.amazonaws.com
    description: A deployed stack
    variables:
      api: {default: API_ID}
      region: {default: us-east-1}
tags:
  - {name: Buyers, description: "Called from the buyer's browser or app."}
  - {name: Activities, description: Called by the shop's backend and operators.}
  - {name: Orders, description: Called by the shop's backend and operators.}
  - {name: Queues, description: Called by the shop's backend and operators.}

paths:
  /activities/{activity_id}:
    parameters: [$ref: "#/components/parameters/ActivityId"]
    get:
      operationId: getActivity
      tags: [Buyers]
      summary: Read a sale
      security: []
      responses:
        "200":
          description: The sale, up to about a second old.
          headers:
            Cache-Control:
              description: A shared cache, such as the edge, may keep the answer for a second.
              required: true
              schema: {type: string, enum: ["public, max-age=0, s-maxage=1"]}
          content: {application/json: {schema: {$ref: "#/components/schemas/Activity"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/EdgeOnly"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /tokens:
    post:
      operationId: issueToken
      tags: [Buyers]
      summary: Get an order token
      description: |
        It reserves nothing, and works before the sale opens and when it is sold out. The order
        will never cost more than the `total_amount` in the answer. An item that the sale cannot
        take is refused as `invalid_request`, and `detail` names it.
      security: [buyer: []]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/TokenRequest"}}}
      responses:
        "201": {$ref: "#/components/responses/Token"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/NotEligible"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /orders:
    post:
      operationId: placeOrder
      tags: [Buyers]
      summary: Place an order
      description: |
        If the token made an order, the answer is that order, even after the sale has sold out,
        paused or ended and after the token has expired. A refusal is not remembered: a token that
        met `sold_out` may succeed once stock comes back.

        An order gets all of its units or none. A token with `replaces` cancels that order and makes
        the new one in a single step. If it is refused, the old order stays as it was.
      security: [buyer: []]
      requestBody: {$ref: "#/components/requestBodies/Placement"}
      responses:
        "200": {$ref: "#/components/responses/Replayed"}
        "201": {$ref: "#/components/responses/Order"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/NotEligible"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotPlaced"}
        "410": {$ref: "#/components/responses/TokenExpired"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: listOrders
      tags: [Buyers]
      summary: List the buyer's own orders
      security: [buyer: []]
      parameters:
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200": {$ref: "#/components/responses/Orders"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/EdgeOnly"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /orders/{order_sn}:
    parameters: [$ref: "#/components/parameters/OrderSn"]
    get:
      operationId: getOrder
      tags: [Buyers]
      summary: Read an order
      description: Another buyer's order is `not_found`.
      security: [buyer: []]
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/EdgeOnly"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /orders/{order_sn}/cancel:
    parameters: [$ref: "#/components/parameters/OrderSn"]
    post:
      operationId: cancelOrder
      tags: [Buyers]
      summary: Cancel an unpaid order
      description: Its units go back on sale, and the buyer may order again with a new token.
      security: [buyer: []]
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/EdgeOnly"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/OrderPaid"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /entries:
    post:
      operationId: enter
      tags: [Buyers]
      summary: Enter a sale's queue, or change the entry
      description: |
        For a sale whose `allocation` is `queue`. oneper places the order when the entry's turn comes.
        The token is for one variant, without `replaces`. The entry outlives it, and keeps its price if
        the sale's price rises. A sale takes entries before it opens, and while it is paused or sold out.

        A buyer has one entry, and only a token that was issued later changes it: a retry undoes no
        change and no withdrawal. Asking for the same items keeps the place. Once the sale has opened,
        asking for others goes to the back. A buyer whose entry was withdrawn or closed, or whose order
        has closed, enters again with a new token.
      security: [buyer: []]
      requestBody: {$ref: "#/components/requestBodies/Placement"}
      responses:
        "200": {$ref: "#/components/responses/EntryAsItStands"}
        "201": {$ref: "#/components/responses/Entry"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/NotEligible"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotEntered"}
        "410": {$ref: "#/components/responses/TokenExpired"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /entries/{activity_id}:
    parameters: [$ref: "#/components/parameters/ActivityId"]
    get:
      operationId: getEntry
      tags: [Buyers]
      summary: Read the buyer's own entry
      description: Do not poll this. Read the sale, which is cached, and ask here once its `reached` is at or past the entry's `place`.
      security: [buyer: []]
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/EdgeOnly"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /entries/{activity_id}/withdraw:
    parameters: [$ref: "#/components/parameters/ActivityId"]
    post:
      operationId: withdrawEntry
      tags: [Buyers]
      summary: Leave a queue
      description: Once the answer says `withdrawn`, no order comes of the entry. If it says `served`, the order came first, and can be cancelled.
      security: [buyer: []]
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        "400": {$ref: "#/components/responses/Invalid"}
        "401": {$ref: "#/components/responses/Unauthenticated"}
        "403": {$ref: "#/components/responses/EdgeOnly"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/BeingServed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/RateLimited"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/activities:
    get:
      operationId: adminListActivities
      tags: [Activities]
      summary: List sales
      security: [shop: []]
      parameters:
        - {name: test, in: query, description: List the test sales in place of the real ones., schema: {type: boolean, enum: [true]}}
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200":
          description: A page of sales.
          content: {application/json: {schema: {$ref: "#/components/schemas/ActivityPage"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/activities/{activity_id}:
    parameters: [$ref: "#/components/parameters/ActivityId"]
    put:
      operationId: adminPutActivity
      tags: [Activities]
      summary: Create a sale
      description: |
        The same terms again answer 200. Different terms replace the sale until shortly before it
        opens or its queue has an entry, and are then `activity_exists`.

        A new sale's id cannot contain `/`, `?`, `#` or `%`, or be `.` or `..`. API Gateway decodes
        a path before it routes it, so such a sale could not be reached.
      security: [shop: []]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Terms"}}}
      responses:
        "200": {$ref: "#/components/responses/AdminActivity"}
        "201": {$ref: "#/components/responses/AdminActivity"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "409": {$ref: "#/components/responses/ActivityExists"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}
    patch:
      operationId: adminChangeActivity
      tags: [Activities]
      summary: Change a sale, also while it is open
      description: |
        The change is in force on every instance within 2 seconds. Orders keep the price and the
        time to pay that they were placed with.
      security: [shop: []]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/ActivityChange"}}}
      responses:
        "200": {$ref: "#/components/responses/AdminActivity"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/StockHeld"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: adminGetActivity
      tags: [Activities]
      summary: Read a sale and its stock
      security: [shop: []]
      responses:
        "200": {$ref: "#/components/responses/AdminActivity"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/activities/{activity_id}/buyers:
    parameters: [$ref: "#/components/parameters/ActivityId"]
    post:
      operationId: adminEditBuyers
      tags: [Activities]
      summary: Edit the list of who may buy
      description: Only a sale whose `eligibility` is `listed` has a list. It takes 10,000,000 buyers, counting those since removed.
      security: [shop: []]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/BuyersEdit"}}}
      responses:
        "200":
          description: The list was edited.
          content: {application/json: {schema: {$ref: "#/components/schemas/BuyersEdited"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/tokens:
    post:
      operationId: adminIssueToken
      tags: [Orders]
      summary: Get an order token for a buyer, in a sale or for a plain checkout
      security: [shop: []]
      requestBody:
        required: true
        content:
          application/json:
            schema:
              oneOf:
                - $ref: "#/components/schemas/SaleTokenRequest"
                - $ref: "#/components/schemas/CheckoutTokenRequest"
      responses:
        "201": {$ref: "#/components/responses/Token"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/ForbiddenOrNotEligible"}
        "404": {$ref: "#/components/responses/NotFound"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/orders:
    post:
      operationId: adminPlaceOrder
      tags: [Orders]
      summary: Place an order for the token's buyer
      description: As `POST /orders`, for a shop that keeps its own sessions.
      security: [shop: []]
      requestBody: {$ref: "#/components/requestBodies/Placement"}
      responses:
        "200": {$ref: "#/components/responses/Replayed"}
        "201": {$ref: "#/components/responses/Order"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/ForbiddenOrNotEligible"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotPlaced"}
        "410": {$ref: "#/components/responses/TokenExpired"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: adminListOrders
      tags: [Orders]
      summary: List orders by sale, by buyer, with a refund due, or the plain checkouts
      description: |
        Give exactly one of `activity_id`, `user_id`, `refund_due` and `checkouts`. A list may trail the
        newest orders by a moment. `since`, `until` and `sorted` go with `activity_id` or `checkouts`.
      security: [shop: []]
      parameters:
        - {name: activity_id, in: query, schema: {$ref: "#/components/schemas/Id"}}
        - {name: user_id, in: query, schema: {$ref: "#/components/schemas/UserId"}}
        - {name: refund_due, in: query, schema: {type: boolean, enum: [true]}}
        - {name: checkouts, in: query, schema: {type: boolean, enum: [true]}}
        - {name: since, in: query, description: Only orders whose `created_at` is this or later., schema: {$ref: "#/components/schemas/Time"}}
        - {name: until, in: query, description: Only orders whose `created_at` is earlier., schema: {$ref: "#/components/schemas/Time"}}
        - name: sorted
          in: query
          description: With `false` the orders come in no particular order, and a long list takes fewer reads. Otherwise the newest come first.
          schema: {type: boolean, default: true}
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200": {$ref: "#/components/responses/Orders"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/orders/{order_sn}:
    parameters: [$ref: "#/components/parameters/OrderSn"]
    get:
      operationId: adminGetOrder
      tags: [Orders]
      summary: Read any order
      security: [shop: []]
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}
    patch:
      operationId: adminChangeOrder
      tags: [Orders]
      summary: Change how long a pending order can be paid
      description: For a slow way to pay, such as a bank transfer. The order keeps its units until then.
      security: [shop: []]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/OrderChange"}}}
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotPending"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/orders/{order_sn}/pay:
    parameters: [$ref: "#/components/parameters/OrderSn"]
    post:
      operationId: adminReportPayment
      tags: [Orders]
      summary: Report a payment
      description: |
        One payment applies. A late, second or wrong-amount one is recorded as a refund due, and
        still answers 200, so that a provider stops retrying. The same report again has the same
        outcome. The same `payment_id` with another amount, currency or order is `payment_conflict`.
        An order takes 500 payments, and refuses more as `invalid_request`.
      security: [shop: []]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/PaymentReport"}}}
      responses:
        "200":
          description: The payment is recorded.
          content: {application/json: {schema: {$ref: "#/components/schemas/PaymentResult"}}}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/PaymentConflict"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/orders/{order_sn}/refunds:
    parameters: [$ref: "#/components/parameters/OrderSn"]
    post:
      operationId: adminReportRefund
      tags: [Orders]
      summary: Report a refund, or that one has failed
      description: |
        oneper moves no money. Refund through your provider, then report it here. A refund never
        changes the order's status. One that exceeds what is left of its payment is refused as
        `invalid_request`, and so are more than 500 on one order.
      security: [shop: []]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/RefundReport"}}}
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotRefunded"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/orders/{order_sn}/cancel:
    parameters: [$ref: "#/components/parameters/OrderSn"]
    post:
      operationId: adminCancelOrder
      tags: [Orders]
      summary: Cancel any order
      security: [shop: []]
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Cancellation"}}}
      responses:
        "200": {$ref: "#/components/responses/Order"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotCancelled"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/entries:
    post:
      operationId: adminEnter
      tags: [Queues]
      summary: Enter the token's buyer in a queue
      description: As `POST /entries`, for a shop that keeps its own sessions.
      security: [shop: []]
      requestBody: {$ref: "#/components/requestBodies/Placement"}
      responses:
        "200": {$ref: "#/components/responses/EntryAsItStands"}
        "201": {$ref: "#/components/responses/Entry"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/ForbiddenOrNotEligible"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/NotEntered"}
        "410": {$ref: "#/components/responses/TokenExpired"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}
    get:
      operationId: adminListEntries
      tags: [Queues]
      summary: List a queue's entries, or find one buyer's
      description: |
        The entries are in queue order, those of all variants together. A list may trail the newest
        changes by a moment. Before the seed is public, it already shows the shop that order.
      security: [shop: []]
      parameters:
        - {name: activity_id, in: query, required: true, schema: {$ref: "#/components/schemas/Id"}}
        - name: waiting
          in: query
          description: With false, the entries that no longer wait, because they were served, withdrawn or closed.
          schema: {type: boolean, default: true}
        - name: sorted
          in: query
          description: With `false` the entries come in no particular order, and a long list takes fewer reads.
          schema: {type: boolean, default: true}
        - name: user_id
          in: query
          description: This buyer's entry alone, whatever its status, and up to date. It does not go with `waiting` or `sorted`.
          schema: {$ref: "#/components/schemas/UserId"}
        - $ref: "#/components/parameters/Cursor"
        - $ref: "#/components/parameters/Limit"
      responses:
        "200": {$ref: "#/components/responses/Entries"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

  /admin/entries/{activity_id}/withdraw:
    parameters: [$ref: "#/components/parameters/ActivityId"]
    post:
      operationId: adminWithdrawEntry
      tags: [Queues]
      summary: Take a buyer out of a queue
      description: As `POST /entries/{activity_id}/withdraw`. It does not stop the buyer from entering again with a new token.
      security: [shop: []]
      requestBody:
        required: true
        content: {application/json: {schema: {$ref: "#/components/schemas/Withdrawal"}}}
      responses:
        "200": {$ref: "#/components/responses/Entry"}
        "400": {$ref: "#/components/responses/Invalid"}
        "403": {$ref: "#/components/responses/Forbidden"}
        "404": {$ref: "#/components/responses/NotFound"}
        "409": {$ref: "#/components/responses/BeingServed"}
        "413": {$ref: "#/components/responses/TooLarge"}
        "429": {$ref: "#/components/responses/Throttled"}
        "500": {$ref: "#/components/responses/GatewayFailure"}
        "503": {$ref: "#/components/responses/Unavailable"}

components:
  securitySchemes:
    buyer:
      type: http
      scheme: bearer
      bearerFormat: JWT
      description: A JWT from the stack's OIDC issuer. The buyer is its `sub`, or the claim that the stack names.
    shop:
      type: apiKey
      in: header
      name: Authorization
      description: AWS Signature Version 4, for the service `execute-api`.
      x-amazon-apigateway-authtype: awsSigv4

  parameters:
    ActivityId: {name: activity_id, in: path, required: true, schema: {$ref: "#/components/schemas/Id"}}
    OrderSn: {name: order_sn, in: path, required: true, schema: {$ref: "#/components/schemas/OrderSn"}}
    Cursor:
      name: cursor
      in: query
      description: The `next_cursor` of the page before, with the same filter.
      schema: {type: string}
    Limit:
      name: limit
      in: query
      description: The most items on a page. A page may hold fewer and still have a `next_cursor`, so read until there is none.
      schema: {type: integer, minimum: 1, maximum: 1000, default: 50}

  requestBodies:
    Placement:
      required: true
      content:
        application/json:
          schema:
            type: object
            required: [order_token]
            additionalProperties: false
            properties:
              order_token: {type: string}

  responses:
    Token:
      description: A token, good for 15 minutes.
      content: {application/json: {schema: {$ref: "#/components/schemas/Token"}}}
    Order:
      description: The order.
      content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    Replayed:
      description: The order that this token made before, as it now stands.
      headers:
        Idempotent-Replayed: {required: true, schema: {type: boolean, enum: [true]}}
      content: {application/json: {schema: {$ref: "#/components/schemas/Order"}}}
    Orders:
      description: A page of orders.
      content: {application/json: {schema: {$ref: "#/components/schemas/OrderPage"}}}
    Entry:
      description: The entry.
      content: {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}
    EntryAsItStands:
      description: The buyer had an entry already. This is it now, changed or not. It need not be `waiting`.
      content: {application/json: {schema: {$ref: "#/components/schemas/Entry"}}}
    Entries:
      description: A page of entries.
      content: {application/json: {schema: {$ref: "#/components/schemas/EntryPage"}}}
    AdminActivity:
      description: The sale and its stock.
      content: {application/json: {schema: {$ref: "#/components/schemas/AdminActivity"}}}

    Invalid:
      description: The request is malformed, or its token is forged or another buyer's. Nothing was written.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [invalid_request, invalid_token]}}
    Unauthenticated:
      description: The JWT is missing, invalid or expired, or names no buyer.
      content:
        application/json: {schema: {$ref: "#/components/schemas/GatewayRefusal"}}
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [unauthenticated]}}
    Forbidden:
      description: The signature is missing or wrong, or IAM does not allow the caller this route.
      content:
        application/json: {schema: {$ref: "#/components/schemas/GatewayRefusal"}}
    ForbiddenOrNotEligible:
      description: API Gateway refused the caller, or the buyer is not on the sale's list.
      content:
        application/json: {schema: {$ref: "#/components/schemas/GatewayRefusal"}}
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [not_eligible]}}
    EdgeOnly:
      description: The stack serves buyers only through its CloudFront edge.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [edge_only]}}
    NotEligible:
      description: This buyer may not take part in the sale, or the request went round the stack's edge.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [not_eligible, edge_only]}}
    NotFound:
      description: There is no such sale, order, entry or payment, or the buyer has no order here that `replaces` names.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [not_found]}}
    NotPlaced:
      description: |
        This token has made no order. `already_ordered` gives the `order_sn` of the buyer's live
        order. With `in_progress`, an earlier send may still succeed: send the same token again.
        `price_changed` means that the order would cost more than its token said, or be in another
        currency: show the buyer the new price, and order with a new token only if they agree.

        `sold_out` means that nothing is left of what was asked for, and `not_enough_stock` that
        some of it is. `detail` names a variant that fell short.

        A token with `replaces` meets `order_paid` if that order has been paid, `order_closed` if it
        was cancelled or has expired, and `already_ordered` if another order has taken its place.
        It meets `too_many_rounds` once the buyer has made 20 replacements.

        `queue_only` means that the sale's units go to its queue: send the token to `POST /entries`.
        In such a sale, `replaces` can only make an order smaller.
      headers:
        Retry-After: {description: "Seconds to wait, with `in_progress`.", schema: {type: integer, minimum: 1}}
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties:
              code:
                enum: [already_ordered, sold_out, not_enough_stock, not_started, paused, ended, too_many_rounds, price_changed, order_paid, order_closed, queue_only, in_progress]
    NotEntered:
      description: |
        The sale has `ended`, or `price_changed` as for an order, and the token changed nothing. With
        `in_progress`, the entry was being served as it was changed: send the same token again.
      headers:
        Retry-After: {description: "Seconds to wait, with `in_progress`.", schema: {type: integer, minimum: 1}}
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [ended, price_changed, in_progress]}}
    BeingServed:
      description: An order is being placed for the buyer right now. Send the request again to learn which came first.
      headers:
        Retry-After: {description: Seconds to wait., required: true, schema: {type: integer, minimum: 1}}
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [in_progress]}}
    OrderPaid:
      description: The order is paid. Only the shop can undo that, by cancelling with `refund`.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [order_paid]}}
    NotCancelled:
      description: |
        With `order_paid`, the order is paid and `refund` was not given. With `order_closed`,
        `restock: false` came too late: the order had closed, and its units went back on sale.
        Lower the sale's `stock` instead.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [order_paid, order_closed]}}
    StockHeld:
      description: A new `stock` is below what is `held`. `detail` names the field. Cancel orders first.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [stock_held]}}
    NotPending:
      description: The order is paid (`order_paid`), or is cancelled or expired (`order_closed`).
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [order_paid, order_closed]}}
    PaymentConflict:
      description: |
        This `payment_id` was reported before with another amount, currency or order, and this
        report is not recorded. `detail` names what was, and `order_sn` is the order that has it.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            required: [order_sn]
            properties: {code: {enum: [payment_conflict]}}
    NotRefunded:
      description: |
        With `order_paid`, the payment pays for the order: give `total_amount`, or first cancel the
        order with `refund`. With `payment_conflict`, the `refund_id` was reported before with another
        amount, payment or order. `detail` names what was recorded, and `order_sn` is the order that has it.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [order_paid, payment_conflict]}}
    ActivityExists:
      description: The sale has other terms, and is open, is about to open or has entries.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [activity_exists]}}
    TokenExpired:
      description: The token expired without making an order or an entry. Get another.
      content:
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [token_expired]}}
    TooLarge:
      description: The body is over 64 KB. Over Lambda's 6 MB, API Gateway gives the answer.
      content:
        application/json: {schema: {$ref: "#/components/schemas/GatewayRefusal"}}
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [too_large]}}
    RateLimited:
      description: Too many requests came from this address, or API Gateway throttled the route.
      headers:
        Retry-After: {description: Seconds to wait. API Gateway sends none., schema: {type: integer, minimum: 1}}
      content:
        application/json: {schema: {$ref: "#/components/schemas/GatewayRefusal"}}
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [rate_limited]}}
    Throttled:
      description: API Gateway throttled the route or the account. Wait a random moment, and send the same request again.
      content:
        application/json: {schema: {$ref: "#/components/schemas/GatewayRefusal"}}
    GatewayFailure:
      description: The function crashed or timed out, so the outcome is unknown. Send the same request again.
      content:
        application/json: {schema: {$ref: "#/components/schemas/GatewayRefusal"}}
    Unavailable:
      description: The outcome is unknown. Send the same request again.
      headers:
        Retry-After: {description: Seconds to wait. Only API Gateway's own 503 comes without it., schema: {type: integer, minimum: 1}}
      content:
        application/json: {schema: {$ref: "#/components/schemas/GatewayRefusal"}}
        application/problem+json:
          schema:
            $ref: "#/components/schemas/Problem"
            properties: {code: {enum: [unavailable]}}

  schemas:
    Id:
      description: Up to 128 bytes of UTF-8, without control characters.
      type: string
      minLength: 1
      maxLength: 128
    UserId:
      description: Up to 255 bytes of UTF-8, without control characters.
      type: string
      minLength: 1
      maxLength: 255
    UserIdOrErased:
      description: The buyer's id, which is empty once they have been erased.
      type: string
      maxLength: 255
    UserIdInput:
      description: A JSON integer means its exact digits.
      oneOf: [$ref: "#/components/schemas/UserId", type: integer]
    OrderSn:
      type: string
      pattern: ^[A-Za-z0-9]{1,32}$
    Amount:
      description: A decimal below 10^15. In an answer it has exactly as many places as its currency.
      type: string
      pattern: ^[0-9]+(\.[0-9]+)?$
      examples: ["99.00"]
    AmountInput:
      description: |
        Spare zeros are accepted, so `"705.00"` is 705 JPY. A finer amount than the currency has,
        such as `"705.50"`, is refused. A JSON number is read exactly, never through a float.
      oneOf: [$ref: "#/components/schemas/Amount", {type: number, minimum: 0, exclusiveMaximum: 1000000000000000}]
    Currency:
      description: An ISO 4217 code. A request may give it in lower case.
      type: string
      pattern: ^[A-Z]{3}$
      examples: [USD]
    Time:
      description: RFC 3339, with an offset, after 1970. It is kept to the millisecond, and answered in UTC.
      type: string
      format: date-time
    TimeOrNull: {type: [string, "null"], format: date-time}
    Units: {type: integer, minimum: 0, maximum: 1000000000}
    UnitsOrNull: {type: [integer, "null"], minimum: 0}
    PayWithinSeconds: {type: integer, minimum: 1, maximum: 7776000, default: 1800}
    Metadata:
      description: Short strings that are signed into the token and reach the order.
      type: object
      maxProperties: 10
      propertyNames: {minLength: 1, maxLength: 40}
      additionalProperties: {type: string, maxLength: 256}
    Eligibility:
      description: Who gets a token. `listed` is the buyers on the sale's list; `backend` is only `/admin/tokens`.
      type: string
      enum: [everyone, listed, backend]
    Allocation:
      description: With `first_come`, a unit goes to whoever orders it first. With `queue`, buyers enter, and their orders are placed for them in a fair order.
      type: string
      enum: [first_come, queue]
    Place:
      description: |
        Places sort as text in the order of the queue. An early entry's is `0` and the first 16 hex digits of
        HMAC-SHA256, with the seed's text as key and `user_id` as message. A later entry's is `1` and its time.
      type: string
      pattern: ^(0[0-9a-f]{16}|1[0-9]{16})$
    Release:
      description: Units added to the stock at a time.
      type: object
      required: [at, stock]
      additionalProperties: false
      properties:
        at: {$ref: "#/components/schemas/Time"}
        stock: {$ref: "#/components/schemas/Units", minimum: 1}
    Releases: {type: array, minItems: 1, maxItems: 100, items: {$ref: "#/components/schemas/Release"}}
    Quantity: {type: integer, minimum: 1, maximum: 20}
    WantedItems:
      description: |
        What to order, with each variant once and at most `max_quantity` units in all. A sale with
        variants needs it. Without it, the order is for one unit.
      type: array
      minItems: 1
      maxItems: 20
      items:
        type: object
        additionalProperties: false
        properties:
          variant_id: {$ref: "#/components/schemas/Id", description: Left out in a sale without variants.}
          quantity: {$ref: "#/components/schemas/Quantity", default: 1}
    Replaces:
      description: |
        The `order_sn` of the buyer's pending order, which the new one takes the place of. The new order
        keeps its `pay_by`. A buyer may do this 20 times in a sale, a limit group or a checkout.
      type: string
      pattern: ^[A-Za-z0-9]{32}$

    Terms:
      description: Give one of `stock`, `releases`, `variants` and `unlimited`. A sale may have 1,000,000,000 units in all.
      type: object
      required: [name, price, currency]
      oneOf: [required: [stock], required: [releases], required: [variants], {required: [unlimited], properties: {unlimited: {const: true}}}]
      additionalProperties: false
      properties:
        name: {type: string, minLength: 1, maxLength: 256}
        price: {$ref: "#/components/schemas/AmountInput"}
        currency: {$ref: "#/components/schemas/Currency"}
        stock: {$ref: "#/components/schemas/Units"}
        releases: {$ref: "#/components/schemas/Releases"}
        variants:
          description: None can be added or removed once the sale is about to open.
          type: array
          minItems: 1
          maxItems: 100
          items: {$ref: "#/components/schemas/VariantTerms"}
        unlimited: {type: boolean}
        max_quantity:
          $ref: "#/components/schemas/Quantity"
          description: The most units in an order, across variants. It cannot change once the sale is about to open.
          default: 1
        starts_at: {$ref: "#/components/schemas/Time", description: "By default now, or the first release."}
        ends_at: {$ref: "#/components/schemas/Time", description: After `starts_at` and the last release. By default the sale has no end.}
        pay_within_seconds: {$ref: "#/components/schemas/PayWithinSeconds"}
        max_rounds:
          description: How many orders a buyer may make in all, counting cancelled and expired ones but not replaced ones.
          type: integer
          minimum: 1
          maximum: 100
          default: 3
        peak_orders_per_second:
          description: The busiest second that the sale is built for. It cannot change once the sale opens.
          type: integer
          minimum: 1
          maximum: 1000000
          default: 2000
        eligibility: {$ref: "#/components/schemas/Eligibility", default: everyone}
        limit_group: {$ref: "#/components/schemas/Id", description: A buyer has one live order across a group's sales.}
        allocation: {$ref: "#/components/schemas/Allocation", description: "`queue` does not go with `unlimited`.", default: first_come}
        test: {type: boolean, default: false, description: "Marks the sale, its orders and their events as tests, and keeps them out of reports."}
    VariantTerms:
      description: A size, a colour or a class of seat. Give one of `stock` and `releases`.
      type: object
      required: [variant_id]
      oneOf: [required: [stock], required: [releases]]
      additionalProperties: false
      properties:
        variant_id: {$ref: "#/components/schemas/Id"}
        name: {type: string, maxLength: 256, description: By default the id.}
        price: {$ref: "#/components/schemas/AmountInput", description: "By default the sale's, also when that changes."}
        stock: {$ref: "#/components/schemas/Units"}
        releases: {$ref: "#/components/schemas/Releases"}
    NewStock:
      description: |
        The new total, released or not. An increase is released now. It can fall as far as `held`.
        Once the sale is about to open, a fall comes out of what is on sale now before later releases.
      type: integer
      minimum: 0
      maximum: 1000000000
    ActivityChange:
      type: object
      additionalProperties: false
      properties:
        name: {type: string, minLength: 1, maxLength: 256}
        stock: {$ref: "#/components/schemas/NewStock", description: Only for a sale without variants.}
        price: {$ref: "#/components/schemas/AmountInput", description: A variant with a price of its own keeps it.}
        pay_within_seconds: {type: integer, minimum: 1, maximum: 7776000}
        variants:
          description: The variants to change, each once. The others stay as they are.
          type: array
          maxItems: 100
          items:
            type: object
            required: [variant_id]
            additionalProperties: false
            properties:
              variant_id: {$ref: "#/components/schemas/Id"}
              stock: {$ref: "#/components/schemas/NewStock"}
              price: {$ref: "#/components/schemas/AmountInput"}
        paused: {type: boolean}
        hold_expiry: {type: boolean, description: "While true, unpaid orders do not expire."}
        ends_at: {$ref: "#/components/schemas/TimeOrNull", description: "After `starts_at`. Null removes the end."}
    BuyersEdit:
      description: Up to 5,000 ids in all, within the limit on a body. No id may be in both lists.
      type: object
      minProperties: 1
      additionalProperties: false
      properties:
        user_ids: {type: array, maxItems: 5000, items: {$ref: "#/components/schemas/UserIdInput"}}
        remove_user_ids: {type: array, maxItems: 5000, items: {$ref: "#/components/schemas/UserIdInput"}}
    TokenRequest:
      type: object
      required: [activity_id]
      additionalProperties: false
      properties:
        activity_id: {$ref: "#/components/schemas/Id"}
        items: {$ref: "#/components/schemas/WantedItems"}
        replaces: {$ref: "#/components/schemas/Replaces"}
        metadata: {$ref: "#/components/schemas/Metadata"}
    SaleTokenRequest:
      type: object
      required: [user_id, activity_id]
      additionalProperties: false
      properties:
        user_id: {$ref: "#/components/schemas/UserIdInput"}
        activity_id: {$ref: "#/components/schemas/Id"}
        items: {$ref: "#/components/schemas/WantedItems"}
        replaces: {$ref: "#/components/schemas/Replaces"}
        metadata: {$ref: "#/components/schemas/Metadata"}
    CheckoutTokenRequest:
      type: object
      required: [user_id, reference, total_amount, currency]
      additionalProperties: false
      properties:
        user_id: {$ref: "#/components/schemas/UserIdInput"}
        reference: {$ref: "#/components/schemas/Id", description: "The shop's id for the cart. It has one live order, and 20 in all besides those replaced."}
        total_amount: {$ref: "#/components/schemas/AmountInput"}
        currency: {$ref: "#/components/schemas/Currency"}
        pay_within_seconds: {$ref: "#/components/schemas/PayWithinSeconds"}
        replaces: {$ref: "#/components/schemas/Replaces"}
        metadata: {$ref: "#/components/schemas/Metadata"}
    Withdrawal:
      type: object
      required: [user_id]
      additionalProperties: false
      properties:
        user_id: {$ref: "#/components/schemas/UserIdInput"}
    PaymentReport:
      type: object
      required: [payment_id, total_amount, currency]
      additionalProperties: false
      properties:
        payment_id: {$ref: "#/components/schemas/Id"}
        total_amount: {$ref: "#/components/schemas/AmountInput"}
        currency: {$ref: "#/components/schemas/Currency"}
    RefundReport:
      type: object
      required: [payment_id, refund_id]
      additionalProperties: false
      properties:
        payment_id: {$ref: "#/components/schemas/Id"}
        refund_id: {$ref: "#/components/schemas/Id"}
        total_amount:
          $ref: "#/components/schemas/AmountInput"
          description: In the payment's currency. By default, all that is left of a payment that is due a refund.
        failed: {type: boolean, description: "The provider could not make this refund, so it no longer counts. Make it again under a new `refund_id`."}
    OrderChange:
      type: object
      required: [pay_by]
      additionalProperties: false
      properties:
        pay_by: {$ref: "#/components/schemas/Time", description: Within the next 90 days.}
    Cancellation:
      type: object
      additionalProperties: false
      properties:
        refund: {type: boolean, description: "Needed for a paid order, whose payment becomes a refund due."}
        restock:
          description: With false, the order's units stay off sale and the sale's `stock` falls by as many. Use it for what is broken or has shipped.
          type: boolean
          default: true

    ActivitySummary:
      description: What buyers and the shop both see. In a sale with variants, each count is the sum of theirs.
      type: object
      required: [activity_id, name, price, currency, state, unlimited, remaining, max_quantity, max_rounds, starts_at, ends_at, next_release_at, server_time, allocation, queue]
      properties:
        activity_id: {$ref: "#/components/schemas/Id"}
        name: {type: string}
        price: {$ref: "#/components/schemas/Amount"}
        currency: {$ref: "#/components/schemas/Currency"}
        state: {type: string, enum: [scheduled, open, sold_out, paused, ended]}
        unlimited: {type: boolean, description: "If true, every count of units is null."}
        remaining: {$ref: "#/components/schemas/UnitsOrNull", description: Approximate for buyers.}
        max_quantity: {$ref: "#/components/schemas/Quantity"}
        max_rounds: {type: integer, description: "How often a buyer may order, counting orders that were cancelled or expired."}
        starts_at: {$ref: "#/components/schemas/Time"}
        ends_at: {$ref: "#/components/schemas/TimeOrNull"}
        next_release_at: {$ref: "#/components/schemas/TimeOrNull"}
        server_time: {$ref: "#/components/schemas/Time", description: Count down from this and not the device's clock.}
        allocation: {$ref: "#/components/schemas/Allocation"}
        queue: {$ref: "#/components/schemas/Queue"}
    Queue:
      description: What a page needs to follow the queue. Null unless `allocation` is `queue`.
      type: [object, "null"]
      required: [seed_sha256, seed, serves_at, reached, moved_at]
      properties:
        seed_sha256: {type: string, pattern: "^[0-9a-f]{64}$", description: "The SHA-256 of the seed's text, public from the moment that the sale is created."}
        seed: {type: [string, "null"], description: It decides the order of those who enter before the opening. Null until `serves_at`.}
        serves_at: {$ref: "#/components/schemas/Time", description: "When the first orders can be placed, 8 seconds after the opening."}
        reached:
          description: The furthest place whose turn has come. Null until the first turn, and in a sale with variants, which have their own.
          oneOf: [$ref: "#/components/schemas/Place", type: "null"]
        moved_at: {$ref: "#/components/schemas/TimeOrNull", description: When the last turn began.}
        test: {const: true, description: Present when the sale is a test.}
    Activity:
      allOf: [$ref: "#/components/schemas/ActivitySummary"]
      required: [variants]
      properties:
        variants: {type: array, items: {$ref: "#/components/schemas/Variant"}, description: "In the shop's order, and empty if the sale has none."}
    Variant:
      type: object
      required: [variant_id, name, price, remaining]
      properties:
        variant_id: {$ref: "#/components/schemas/Id"}
        name: {type: string}
        price: {$ref: "#/components/schemas/Amount"}
        remaining: {$ref: "#/components/schemas/Units", description: Approximate for buyers.}
        reached: {$ref: "#/components/schemas/Place", description: "The furthest place whose turn has come in this variant's queue, once there is one."}
    Books:
      description: Where the units of a sale or a variant are.
      type: object
      required: [stock, released, held, written_off, releases]
      properties:
        stock: {$ref: "#/components/schemas/UnitsOrNull", description: "All units, released or not, without those written off."}
        released: {$ref: "#/components/schemas/UnitsOrNull", description: "Units of the stock that have gone on sale: `held` and `remaining` together."}
        held: {$ref: "#/components/schemas/UnitsOrNull", description: "Units in live orders, or on their way back."}
        written_off:
          $ref: "#/components/schemas/UnitsOrNull"
          description: Units that left a live sale, because `stock` was lowered or an order was cancelled without restocking.
        releases: {type: array, items: {$ref: "#/components/schemas/Release"}}
    AdminVariant:
      allOf: [$ref: "#/components/schemas/Variant", $ref: "#/components/schemas/Books"]
    AdminActivity:
      allOf: [$ref: "#/components/schemas/ActivitySummary", $ref: "#/components/schemas/Books"]
      required: [variants, lanes, paused, hold_expiry, pay_within_seconds, peak_orders_per_second, eligibility]
      properties:
        variants: {type: array, items: {$ref: "#/components/schemas/AdminVariant"}}
        lanes: {type: integer, minimum: 0, maximum: 100, description: "How many counters share the stock, so that orders need not queue for one."}
        paused: {type: boolean}
        hold_expiry: {type: boolean}
        pay_within_seconds: {type: integer}
        peak_orders_per_second: {type: integer}
        eligibility: {$ref: "#/components/schemas/Eligibility"}
        limit_group: {$ref: "#/components/schemas/Id"}
    ActivityPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/AdminActivity"}}
        next_cursor: {type: string, description: Absent on the last page.}
    BuyersEdited:
      type: object
      required: [added, removed]
      properties:
        added: {type: integer}
        removed: {type: integer}
    Token:
      type: object
      required: [order_token, expires_at, total_amount, currency]
      properties:
        order_token: {type: string}
        expires_at: {$ref: "#/components/schemas/Time"}
        total_amount: {$ref: "#/components/schemas/Amount", description: The most that the order will cost.}
        currency: {$ref: "#/components/schemas/Currency"}
    Order:
      type: object
      required: [order_sn, user_id, items, total_amount, currency, status, payments, refund_due, metadata, created_at, pay_by, version]
      oneOf: [required: [activity_id], required: [reference]]
      properties:
        order_sn: {$ref: "#/components/schemas/OrderSn"}
        user_id: {$ref: "#/components/schemas/UserIdOrErased"}
        erased_at: {$ref: "#/components/schemas/Time", description: When the buyer's id and metadata were erased.}
        activity_id: {$ref: "#/components/schemas/Id"}
        reference: {$ref: "#/components/schemas/Id"}
        items: {type: array, maxItems: 20, items: {$ref: "#/components/schemas/Item"}, description: Empty for a plain checkout.}
        total_amount: {$ref: "#/components/schemas/Amount"}
        currency: {$ref: "#/components/schemas/Currency"}
        status: {type: string, enum: [pending, paid, cancelled, expired], description: A free order is paid from the start.}
        payments: {type: array, maxItems: 500, items: {$ref: "#/components/schemas/Payment"}}
        refund_due: {type: boolean, description: True while any payment awaits its refund.}
        metadata: {$ref: "#/components/schemas/Metadata"}
        created_at: {$ref: "#/components/schemas/Time"}
        pay_by: {$ref: "#/components/schemas/Time"}
        closed_at: {$ref: "#/components/schemas/Time", description: When it was cancelled or expired.}
        closed_by:
          description: Absent, like `closed_at`, on a live order and on one that closed before oneper recorded this.
          type: string
          enum: [buyer, shop, expiry, replacement]
        restock: {type: boolean, enum: [false], description: Present only if the order's units were kept off sale.}
        replaces: {$ref: "#/components/schemas/OrderSn", description: The order that this one took the place of.}
        replaced_by: {$ref: "#/components/schemas/OrderSn", description: The order that took this one's place.}
        from_entry: {type: boolean, enum: [true], description: "Present if the order was placed from a queue, so that its buyer may not know of it yet."}
        test: {const: true, description: "Present when the sale is a test, so there is nothing to charge or ship."}
        version: {type: integer, minimum: 1, description: Rises with every change.}
    Item:
      type: object
      required: [quantity, price]
      properties:
        variant_id: {$ref: "#/components/schemas/Id", description: Absent in a sale without variants.}
        quantity: {$ref: "#/components/schemas/Quantity"}
        price: {$ref: "#/components/schemas/Amount", description: "Of one unit, when the order was placed or the entry made."}
    OrderPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Order"}}
        incomplete:
          description: With `checkouts`, on a stack from the first release. The checkouts that it stored are missing until `oneper migrate` has run.
          const: true
        next_cursor: {type: string, description: Absent on the last page.}
    Entry:
      type: object
      required: [activity_id, user_id, items, total_amount, currency, metadata, status, early, entered_at]
      properties:
        activity_id: {$ref: "#/components/schemas/Id"}
        user_id: {$ref: "#/components/schemas/UserIdOrErased"}
        erased_at: {$ref: "#/components/schemas/Time", description: When the buyer's id and metadata were erased.}
        items: {type: array, minItems: 1, maxItems: 1, items: {$ref: "#/components/schemas/Item"}}
        total_amount: {$ref: "#/components/schemas/Amount", description: The most that the order will cost.}
        currency: {$ref: "#/components/schemas/Currency"}
        metadata: {$ref: "#/components/schemas/Metadata"}
        status: {type: string, enum: [waiting, served, withdrawn, closed]}
        order_sn: {$ref: "#/components/schemas/OrderSn", description: Once served.}
        reason:
          description: Once closed. It is `ended`, or else the code that an order was refused with on the entry's turn.
          type: string
          enum: [ended, not_eligible, already_ordered, too_many_rounds, invalid_request]
        early: {type: boolean, description: "Made before the opening, so the seed decides its place."}
        place: {$ref: "#/components/schemas/Place", description: Absent from an early entry until the seed is public.}
        entered_at: {$ref: "#/components/schemas/Time", description: "When it was made, or last asked for other items."}
        left_at: {$ref: "#/components/schemas/Time", description: When it stopped waiting. Entries that were served in one turn share it.}
    EntryPage:
      type: object
      required: [items]
      properties:
        items: {type: array, items: {$ref: "#/components/schemas/Entry"}}
        next_cursor: {type: string, description: Absent on the last page.}
    PaymentOutcome:
      description: What became of a payment when it arrived.
      type: object
      required: [outcome]
      properties:
        outcome: {type: string, enum: [applied, refund_due]}
        reason: {type: string, enum: [order_closed, already_paid, amount_mismatch]}
    Payment:
      allOf: [$ref: "#/components/schemas/PaymentOutcome"]
      required: [payment_id, total_amount, currency, status, received_at, refunds, refunded_amount]
      properties:
        payment_id: {$ref: "#/components/schemas/Id"}
        total_amount: {$ref: "#/components/schemas/Amount"}
        currency: {$ref: "#/components/schemas/Currency"}
        status: {type: string, enum: [applied, refund_due, refunded], description: Where it stands now.}
        received_at: {$ref: "#/components/schemas/Time"}
        refunds: {type: array, items: {$ref: "#/components/schemas/Refund"}, description: "In the order reported, failed ones included."}
        refunded_amount: {$ref: "#/components/schemas/Amount", description: The sum of the refunds that have not failed.}
        refund_id: {$ref: "#/components/schemas/Id", description: "The last refund, once the whole payment is refunded."}
        refunded_at: {$ref: "#/components/schemas/Time", description: When that refund was reported.}
    Refund:
      type: object
      required: [refund_id, reported_at, failed]
      properties:
        refund_id: {$ref: "#/components/schemas/Id"}
        total_amount: {$ref: "#/components/schemas/Amount", description: "Absent if only the refund's failure was reported, without an amount."}
        reported_at: {$ref: "#/components/schemas/Time"}
        failed: {type: boolean}
        failed_at: {$ref: "#/components/schemas/Time"}
    PaymentResult:
      allOf: [$ref: "#/components/schemas/Order", $ref: "#/components/schemas/PaymentOutcome"]
    Problem:
      type: object
      required: [type, title, status, code, detail]
      properties:
        type: {type: string}
        title: {type: string}
        status: {type: integer}
        code: {type: string, description: Stable; branch on this.}
        detail: {type: string, description: Names the cause and the field.}
        order_sn: {$ref: "#/components/schemas/OrderSn", description: With `already_ordered` and `payment_conflict`.}
    GatewayRefusal:
      type: object
      required: [message]
      properties:
        message: {type: string}
