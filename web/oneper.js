// The browser client of oneper: one ES module with no dependencies.
//
//   Client    talks to the API.
//   Sale      follows a sale and one buyer's part in it, and says what a page should show.
//   Purchase  turns a button into at most one order, for a plain checkout or a page that follows the sale itself.

/**
 * @typedef {object} Activity
 * @property {string} activity_id
 * @property {string} name
 * @property {string} price A decimal, such as "99.00".
 * @property {string} currency
 * @property {"scheduled" | "open" | "sold_out" | "paused" | "ended"} state
 * @property {number | null} remaining Approximate; null when stock is unlimited.
 * @property {string} starts_at
 * @property {string | null} ends_at
 * @property {string | null} next_release_at
 * @property {string} server_time
 * @property {number} max_quantity The most units in one order.
 * @property {number} max_rounds How often a buyer may order, counting orders that were cancelled or expired.
 * @property {Variant[]} variants
 * @property {"first_come" | "queue"} allocation
 * @property {Queue | null} queue
 */

/**
 * @typedef {object} Queue
 * @property {string} seed_sha256
 * @property {string | null} seed Public from `serves_at`.
 * @property {string} serves_at When the first orders are placed.
 * @property {string | null} reached The furthest place whose turn has come. Places sort as text.
 * @property {string | null} moved_at When entries were last taken.
 */

/**
 * @typedef {object} Variant
 * @property {string} variant_id
 * @property {string} name
 * @property {string} price
 * @property {number} remaining Approximate.
 * @property {string | null} [reached] As in `Queue`. Each variant has a queue of its own.
 */

/** @typedef {{variant_id?: string, quantity?: number}} Item Units that a buyer wants; one by default. */

/**
 * @typedef {object} Payment
 * @property {string} payment_id
 * @property {string} total_amount
 * @property {string} currency
 * @property {"applied" | "refund_due" | "refunded"} status
 * @property {string} refunded_amount The sum of the refunds that have not failed.
 * @property {Refund[]} refunds
 */

/**
 * @typedef {object} Refund
 * @property {string} refund_id
 * @property {string} [total_amount] In its payment's currency. Missing if the refund is known only by its failure.
 * @property {boolean} failed
 */

/**
 * @typedef {object} Order
 * @property {string} order_sn
 * @property {string} user_id Empty once the buyer has been erased.
 * @property {string} [erased_at]
 * @property {string} [activity_id]
 * @property {string} [reference]
 * @property {{variant_id?: string, quantity: number, price: string}[]} items
 * @property {string} total_amount
 * @property {string} currency
 * @property {"pending" | "paid" | "cancelled" | "expired"} status
 * @property {Payment[]} payments
 * @property {boolean} refund_due
 * @property {Record<string, string>} metadata
 * @property {string} created_at
 * @property {string} pay_by
 * @property {string} [closed_at]
 * @property {"buyer" | "shop" | "expiry" | "replacement"} [closed_by]
 * @property {string} [replaces]
 * @property {string} [replaced_by]
 * @property {number} version Rises with every change.
 * @property {true} [test] The sale is a test, so there is nothing to charge or ship.
 */

/**
 * @typedef {object} Entry
 * @property {string} activity_id
 * @property {string} user_id
 * @property {Order["items"]} items
 * @property {string} total_amount
 * @property {string} currency
 * @property {"waiting" | "served" | "withdrawn" | "closed"} status
 * @property {string} [order_sn] Once served.
 * @property {string} [reason] Once closed: an error code, such as `ended`.
 * @property {string} entered_at
 * @property {boolean} early Whether it was made before the opening, and so is in the draw.
 * @property {string} [place] An early entry has none until the seed is public.
 */

/** @typedef {{total_amount: string, currency: string}} Price */

/** @typedef {{order_token: string} & Partial<Price>} IssuedToken The answer of `/tokens` or `/admin/tokens`. */

/**
 * Where a purchase stands. `unknown` means that the retries ran out and the
 * order may exist: the next click or reload sends the same token again.
 *
 * @typedef {{phase: "ready", order?: undefined}
 *   | {phase: "sending", attempt: number, order?: undefined}
 *   | {phase: "ordered", order: Order, alreadyOrdered: boolean}
 *   | {phase: "refused" | "unknown", error: OneperError, order?: undefined}} PurchaseState
 */

/** @typedef {"order" | "replace" | "enter" | "change_entry"} Action */

/**
 * Everything that a sale's page shows.
 *
 * @typedef {object} SaleState
 * @property {boolean} loaded Whether the sale has been read, and the buyer's part in it asked for.
 * @property {boolean} connected Whether the last poll was answered. If not, the rest is the last that is known.
 * @property {Activity} [activity] Its `state` follows the clock between polls.
 * @property {Item[]} items What the buyer has chosen.
 * @property {Price} [total] What that costs.
 * @property {Action} [action] What the button is for. There is none while the buyer has what they chose.
 * @property {string} [obstacle] Why that cannot be done now: an error code such as `sold_out`, or `no_choice`.
 * @property {boolean} canSubmit
 * @property {{action: Action | "cancel" | "withdraw", attempt: number}} [sending] The request that is out.
 * @property {OneperError} [error] Why the last request failed, for as long as that is news.
 * @property {Order} [order] The buyer's live order in this sale, or else the latest.
 * @property {Order[]} orders All of them, newest first. An earlier one may be due a refund.
 * @property {Order} [blockedBy] The live order in another sale of the limit group that bars one here.
 * @property {Entry} [entry]
 * @property {Progress} [progress] Once the entry's place is known.
 */

/**
 * @typedef {object} Progress
 * @property {string} place
 * @property {number} position The place as a share of the draw, from 0 at the front. Later entries have 1.
 * @property {number} reached How far the queue has come, on the same scale.
 * @property {boolean} turnCame Whether the queue has come to this place. The entry still waits if too few units were left.
 * @property {boolean} [seedVerified] Whether the seed matches its hash and gives this place. Missing if unchecked.
 */

const REQUEST_TIMEOUT_MS = 10_000;
const FIRST_BACKOFF_MS = 250;
const MAX_BACKOFF_MS = 8_000;

// A token lasts 15 minutes. Renewing at a random age spreads a waiting crowd's requests.
const RENEW_FROM_MS = 10 * 60_000;
const RENEW_SPREAD_MS = 3 * 60_000;

// What the API says of a sale comes from caches, and can be this old.
const CACHE_AGE_MS = 3_000;
// After a price has changed, the button rests for longer than a double click takes.
const PRICE_REST_MS = 700;
// The slowest that anything is asked for, and the pace for orders that are not pending, in polls.
const SLOWEST_POLLS = 8;
const SETTLED_POLLS = 3;
// A turn is announced just before it is served, so one look at the entry may come too soon.
const LOOKS_PER_TURN = 5;

const STOCK_REFUSALS = ["sold_out", "not_enough_stock"];

/** Refusals that a later poll either confirms as an obstacle or shows to be over. */
const PASSING_REFUSALS = [
  ...STOCK_REFUSALS,
  "not_started",
  "paused",
  "ended",
  "not_eligible",
  "unauthenticated",
  "already_ordered",
];

/** Refusals which show that the buyer's orders are not as the page thought. */
const OUTDATING_REFUSALS = ["already_ordered", "order_paid", "order_closed", "not_found"];

/** For a poll, whose next round is its retry. */
const ONCE = { maxAttempts: 1 };

/** Codes for answers that come from API Gateway or a proxy, and so carry none. */
const CODE_BY_STATUS = new Map([
  [401, "unauthenticated"],
  [403, "unauthenticated"],
  [404, "not_found"],
  [429, "rate_limited"],
]);

/** A refusal by the API, or the lack of an answer. */
export class OneperError extends Error {
  /**
   * @param {number} status The HTTP status; 0 when no whole answer came.
   * @param {{code?: string, detail?: string, order_sn?: string}} problem
   * @param {number} [retryAfterMs]
   */
  constructor(status, problem, retryAfterMs = 0) {
    super(problem.detail ?? `HTTP status ${status}`);
    this.name = "OneperError";
    this.status = status;
    /** One of the API's stable error codes. */
    this.code = problem.code ?? CODE_BY_STATUS.get(status) ?? "unavailable";
    /** With `already_ordered`, the buyer's live order. */
    this.orderSn = problem.order_sn;
    this.retryAfterMs = retryAfterMs;
  }

  /** Whether the same request should be sent again. */
  get retryable() {
    return ["unavailable", "rate_limited", "in_progress"].includes(this.code);
  }
}

/**
 * @typedef {object} Retries
 * @property {number} [maxAttempts] In place of the client's own.
 * @property {(attempt: number) => void} [onRetry]
 */

/** Calls the API. Every route is safe to repeat, so every call is retried. */
export class Client {
  #baseUrl;
  #authorization;
  #sign;
  #maxAttempts;
  /** @type {number | undefined} */
  #clockOffsetMs;

  /**
   * @param {object} [options]
   * @param {string} [options.baseUrl] The API's address; the page's origin by default.
   * @param {(ask: {rejected: boolean}) => string | Promise<string>} [options.authorization] Gives the
   *   `Authorization` header, "Bearer <JWT>". It is asked before every send, so it can refresh the JWT.
   *   After a 401 it is asked once more, with `rejected` set.
   * @param {(url: string, init: RequestInit) => Promise<Headers>} [options.sign] Gives the headers of
   *   each send, for a scheme that signs the whole request. The backend client uses it.
   * @param {number} [options.maxAttempts] Sends of one request before giving up.
   */
  constructor({ baseUrl = "", authorization, sign, maxAttempts = 8 } = {}) {
    this.#baseUrl = baseUrl.replace(/\/$/, "");
    this.#authorization = authorization;
    this.#sign = sign;
    this.#maxAttempts = maxAttempts;
  }

  /** The server's time in milliseconds, as learnt from `activity` calls. */
  now() {
    return Date.now() + (this.#clockOffsetMs ?? 0);
  }

  /**
   * Reads an activity, which needs no sign-in.
   * @param {string} activityId
   * @param {Retries} [retries]
   * @returns {Promise<Activity>}
   */
  async activity(activityId, retries) {
    const path = `/activities/${encodeURIComponent(activityId)}`;
    /** @type {Activity} */
    const activity = await this.request("GET", path, { ...retries, anonymous: true });
    // Travel time is left in, so that a countdown ends a little late and never early.
    // An answer that is only slower than an earlier one does not turn the clock back.
    const offsetMs = Date.parse(activity.server_time) - Date.now();
    const slowerByMs = (this.#clockOffsetMs ?? offsetMs) - offsetMs;
    if (slowerByMs <= 0 || slowerByMs > CACHE_AGE_MS) this.#clockOffsetMs = offsetMs;
    return activity;
  }

  /**
   * Reads one of the buyer's orders.
   * @param {string} orderSn
   * @param {Retries} [retries]
   * @returns {Promise<Order>}
   */
  order(orderSn, retries) {
    return this.request("GET", `/orders/${encodeURIComponent(orderSn)}`, retries);
  }

  /**
   * Reads all the buyer's orders, newest first.
   * @param {Retries} [retries]
   */
  async orders(retries) {
    const query = new URLSearchParams({ limit: "1000" });
    /** @type {Order[]} */
    const orders = [];
    for (;;) {
      /** @type {{items: Order[], next_cursor?: string}} */
      const page = await this.request("GET", `/orders?${query}`, retries);
      orders.push(...page.items);
      if (!page.next_cursor) return orders;
      query.set("cursor", page.next_cursor);
    }
  }

  /**
   * Cancels one of the buyer's unpaid orders.
   * @param {string} orderSn
   * @param {Retries} [retries]
   * @returns {Promise<Order>}
   */
  cancel(orderSn, retries) {
    return this.request("POST", `/orders/${encodeURIComponent(orderSn)}/cancel`, retries);
  }

  /**
   * Reads the buyer's entry in a queue, if there is one.
   * @param {string} activityId
   * @param {Retries} [retries]
   * @returns {Promise<Entry | undefined>}
   */
  async entry(activityId, retries) {
    try {
      return await this.request("GET", `/entries/${encodeURIComponent(activityId)}`, retries);
    } catch (error) {
      if (error instanceof OneperError && error.code === "not_found") return undefined;
      throw error;
    }
  }

  /**
   * Takes the buyer out of a queue. If that comes too late, the entry is `served`.
   * @param {string} activityId
   * @param {Retries} [retries]
   * @returns {Promise<Entry>}
   */
  withdraw(activityId, retries) {
    return this.request("POST", `/entries/${encodeURIComponent(activityId)}/withdraw`, retries);
  }

  /**
   * Sends a request until it is answered, or throws a `OneperError`. Each wait is
   * the server's `Retry-After` plus a random share of an exponential backoff.
   * @template T
   * @param {string} method
   * @param {string} path
   * @param {{body?: object, anonymous?: boolean} & Retries} [options]
   * @returns {Promise<T>}
   */
  async request(method, path, { body, anonymous = false, maxAttempts = this.#maxAttempts, onRetry } = {}) {
    const authorization = anonymous ? undefined : this.#authorization;
    let rejected = false;
    for (let attempt = 1; ; attempt++) {
      const headers = new Headers(body && { "Content-Type": "application/json" });
      if (authorization) headers.set("Authorization", await authorization({ rejected }));
      const init = { method, headers, body: body && JSON.stringify(body) };
      if (this.#sign) init.headers = await this.#sign(this.#baseUrl + path, init);
      try {
        return await send(this.#baseUrl + path, init);
      } catch (error) {
        if (!(error instanceof OneperError)) throw error;
        rejected = error.status === 401 && authorization !== undefined && !rejected;
        if (rejected) continue;
        if (!error.retryable || attempt >= maxAttempts) throw error;
        onRetry?.(attempt + 1);
        const backoffMs = Math.min(MAX_BACKOFF_MS, FIRST_BACKOFF_MS * 2 ** (attempt - 1));
        await new Promise((resolve) => setTimeout(resolve, error.retryAfterMs + Math.random() * backoffMs));
      }
    }
  }
}

/** @typedef {{activity_id: string, metadata?: Record<string, string>, items?: Item[], replaces?: string}} TokenRequest */

/** @typedef {{path: "/orders" | "/entries", body: TokenRequest}} Wish A token to ask for, and where to send it. */

/**
 * A sale, as one buyer stands in it. The state is worked out afresh from the activity and
 * from the buyer's orders and entry, so it is the same in every tab and after a reload.
 *
 * A crowd must cost the table nothing. So a buyer without an order polls only the
 * activity, which is cached, and is looked up only on arriving or coming back to the tab.
 */
export class Sale {
  #client;
  #options;
  #pollMs;
  #otherTabs;
  #closing = new AbortController();
  /** @type {Memory<{items: Item[], wish: Wish, blockerSn: string}>} */
  #memory;

  /** @type {Activity | undefined} */
  #activity;
  /** @type {OneperError | undefined} */
  #activityError;
  /** @type {Order[]} In every sale, since another may block this one. */
  #orders = [];
  #waiting;
  #loaded = false;
  /**
   * Whether the page has yet to learn what its buyer has. In a rush most lookups are throttled, so the answer
   * to a click counts too. Otherwise the whole crowd would keep asking, and winners would not get through.
   */
  #buyerUnknown = true;
  /** Whether the buyer's orders and entry may have changed unseen. */
  #outdated = false;
  #lookups;
  #lookedUpAt = 0;
  /** Rises with each lookup and each answer, so that a slow lookup cannot undo what came after it. */
  #epoch = 0;
  /** @type {OneperError | undefined} */
  #lookupError;

  /** @type {KeptToken | undefined} */
  #token;
  #tokenRequests;
  /** @type {OneperError | undefined} */
  #tokenError;
  /** @type {SaleState["sending"]} */
  #sending;
  /** @type {{error: OneperError, at: number} | undefined} */
  #failure;
  #outOfRounds = false;
  /** What the buyer had when the state was last published, as text to compare. */
  #had = "";

  /** @type {Promise<void>} */
  #polling = Promise.resolve();
  /** @type {Promise<void> | undefined} */
  #nextPoll;
  /** @type {Record<string, ReturnType<typeof setTimeout>>} */
  #timers = {};

  /**
   * @param {Client} client
   * @param {object} options
   * @param {string} options.activityId
   * @param {string} options.buyerId Only keeps apart buyers who share a browser; the API takes identity from the JWT.
   * @param {(state: SaleState) => void} options.onChange Called after every poll and every change.
   * @param {HTMLButtonElement} [options.button] Submits on a click. It is marked `aria-disabled` when it
   *   cannot, and so keeps the keyboard's focus.
   * @param {Record<string, string>} [options.metadata]
   * @param {number} [options.pollMs] The time between two looks at the activity.
   */
  constructor(client, options) {
    const { activityId, buyerId, button, pollMs = 5_000 } = options;
    this.#client = client;
    this.#options = options;
    this.#pollMs = pollMs;
    this.#lookups = new Backoff(pollMs);
    this.#tokenRequests = new Backoff(pollMs);
    this.#waiting = new Waiting(new Memory("localStorage", ["entry", buyerId, activityId]), pollMs);
    this.#memory = new Memory("sessionStorage", ["sale", buyerId, activityId]);
    const { wish } = this.#memory.read();
    this.#token = wish && this.#tokenFor(wish);

    const { signal } = this.#closing;
    const onClick = (/** @type {MouseEvent} */ event) => {
      event.preventDefault();
      void this.submit();
    };
    button?.addEventListener("click", onClick, { signal });
    // A tab in the background may have had its timers frozen for hours.
    const onReturn = () => {
      if (document.hidden) return;
      this.#outdated ||= !this.#waiting.waits;
      void this.#poll();
    };
    document.addEventListener("visibilitychange", onReturn, { signal });
    document.addEventListener("resume", onReturn, { signal });
    addEventListener("online", () => void this.#poll(), { signal });
    this.#otherTabs = new BroadcastChannel(`oneper:${buyerId}`);
    this.#otherTabs.addEventListener("message", () => void this.refresh(), { signal });

    // Deferred, so that `onChange` may use the variable that this sale is assigned to.
    queueMicrotask(() => {
      this.#publish();
      void this.#poll();
      // What the last page in this tab sent is sent again. Nothing is started that nobody clicked for.
      if (wish && this.#token?.unanswered) void this.#send(actionOf(wish), { clicked: false });
    });
  }

  /** @returns {SaleState} */
  get state() {
    const now = this.#client.now();
    const activity = this.#activity && activityAt(this.#activity, now);
    const orders = this.#orders.filter((order) => order.activity_id === this.#options.activityId);
    const { entry } = this.#waiting;
    const items = this.#memory.read().items ?? (activity?.variants.length === 0 ? [{ quantity: 1 }] : []);
    const standing = { activity, orders, entry, items, order: orders.find(isLive) ?? orders[0] };

    const action = this.#loaded ? nextAction(standing) : undefined;
    const blockedBy = this.#blocker();
    const denial = [this.#activityError, this.#lookupError, this.#tokenError].find(
      (error) => error && !error.retryable,
    );
    const barred = (blockedBy && "already_ordered") ?? (this.#outOfRounds ? "too_many_rounds" : undefined);
    const obstacle = denial?.code ?? (action && (barred ?? obstacleTo(action, standing, now)));

    const error = this.#failure?.error;
    // A request without an answer may be what took the last unit, so it can always be sent again.
    const mayTry = !obstacle || (error?.retryable === true && this.#token?.unanswered === true);
    return {
      ...standing,
      loaded: this.#loaded,
      connected: !isSilence(this.#activityError),
      total: activity && totalOf(activity, items),
      action,
      obstacle,
      canSubmit: action !== undefined && mayTry && !this.#sending && Date.now() >= this.#restsUntil(),
      sending: this.#sending,
      error: obstacle && error && PASSING_REFUSALS.includes(error.code) ? denial : (error ?? denial),
      blockedBy,
      progress: activity && this.#waiting.progress(activity),
    };
  }

  /**
   * Sets what the buyer wants. Nothing is ordered or changed until `submit`.
   * @param {Item[]} items
   */
  choose(items) {
    if (!this.#sending) {
      this.#remember({ items });
      this.#failure = undefined;
    }
    this.#publish();
  }

  /** Does `state.action`, if `state.canSubmit`. The outcome goes to `onChange`. */
  async submit() {
    const { action, canSubmit, total } = this.state;
    if (!action || !canSubmit) return;
    this.#holdToken();
    await this.#send(action, { clicked: true, shown: total });
  }

  /** Cancels the buyer's pending order. The outcome goes to `onChange`. */
  async cancel() {
    const { order } = this.state;
    if (order?.status !== "pending") return;
    await this.#act("cancel", (retries) => this.#client.cancel(order.order_sn, retries));
  }

  /** Takes the buyer out of the queue. The outcome goes to `onChange`. */
  async withdraw() {
    const { activityId } = this.#options;
    if (this.#waiting.waits) await this.#act("withdraw", (retries) => this.#client.withdraw(activityId, retries));
  }

  /** Reads everything again now, for example after a payment. */
  refresh() {
    this.#outdated = true;
    this.#lookups.reset();
    return this.#poll();
  }

  /** Stops polling, and lets go of the button and of `onChange`. A request that is out still finishes. */
  close() {
    this.#closing.abort();
    this.#otherTabs.close();
    this.#token?.close();
    for (const timer of Object.values(this.#timers)) clearTimeout(timer);
  }

  /**
   * @param {Action} action
   * @param {{clicked: boolean, shown?: Price}} options
   */
  async #send(action, options) {
    const { wish } = this.#memory.read();
    const token = this.#token;
    if (!wish || !token) return;
    await this.#act(action, async ({ onRetry }) => {
      try {
        /** @type {Order | Entry} */
        const answer = await token.send(wish.path, { ...options, onRetry });
        this.#dropToken();
        return answer;
      } catch (cause) {
        const error = asOneperError(cause);
        if (error.code === "already_ordered") this.#remember({ blockerSn: error.orderSn });
        // Rounds used in other sales of a limit group count too, and only this refusal tells of them.
        this.#outOfRounds ||= error.code === "too_many_rounds" && action !== "replace";
        if (error.code === "not_eligible") this.#dropToken();
        // A buyer with a live order would have been told of that first.
        if (STOCK_REFUSALS.includes(error.code)) this.#knowBuyer();
        throw error;
      }
    });
  }

  /**
   * Makes one change at a time, and takes in its answer.
   * @param {NonNullable<SaleState["sending"]>["action"]} action
   * @param {(retries: {onRetry: (attempt: number) => void}) => Promise<Order | Entry>} request
   */
  async #act(action, request) {
    if (this.#sending) return;
    const onRetry = (/** @type {number} */ attempt) => {
      this.#sending = { action, attempt };
      this.#publish();
    };
    this.#failure = undefined;
    onRetry(1);
    try {
      this.#takeIn(await request({ onRetry }));
      if (!this.#closing.signal.aborted) this.#otherTabs.postMessage("changed");
    } catch (cause) {
      const error = asOneperError(cause);
      this.#failure = { error, at: Date.now() };
      this.#outdated ||= OUTDATING_REFUSALS.includes(error.code);
      // The new price has to be on the page before the buyer can agree to it.
      if (isPriceChange(error)) void this.#poll();
    }
    if (this.#outdated && this.#loaded) await this.#lookUp();
    this.#sending = undefined;
    this.#publish();
  }

  /** @param {Order | Entry} answer */
  #takeIn(answer) {
    this.#epoch++;
    this.#knowBuyer();
    if ("entered_at" in answer) {
      this.#outdated ||= answer.status === "served";
      this.#waiting.note(answer, this.#activity, this.state.orders);
      return;
    }
    // A replacement changes two orders, and the answer has only one.
    this.#outdated ||= Boolean(answer.replaces ?? answer.replaced_by);
    const known = this.#orders.find((order) => order.order_sn === answer.order_sn);
    if (!known) this.#orders = [answer, ...this.#orders];
    else if (known.version < answer.version) this.#orders = this.#orders.with(this.#orders.indexOf(known), answer);
  }

  #knowBuyer() {
    if (!this.#buyerUnknown) return;
    this.#buyerUnknown = false;
    this.#lookupError = undefined;
    this.#lookups.reset();
  }

  /** Polls as soon as the poll that is out, if any, has finished. */
  #poll() {
    this.#nextPoll ??= this.#polling.then(() => {
      this.#nextPoll = undefined;
      this.#polling = this.#pollNow();
      return this.#polling;
    });
    return this.#nextPoll;
  }

  async #pollNow() {
    if (this.#closing.signal.aborted) return;
    await this.#readActivity();
    const activity = this.#activity;
    if (activity) {
      if (!this.#loaded && this.#waiting.recall(activity)) {
        this.#outdated = false;
        this.#knowBuyer();
      }
      await this.#waiting.locate(activity);
      if (this.#lookupIsDue(activity)) await this.#lookUp();
      this.#loaded = true;
      if (this.#tokenError && this.#tokenRequests.due) void this.#fetchToken();
    }
    this.#publish();

    const pauseMs = this.#pollMs * (activity ? this.#waiting.slowdown(activity, this.#client.now()) : 1);
    // A hidden tab rests, unless its buyer may be about to win.
    this.#after("poll", jittered(pauseMs), () => {
      if (!document.hidden || this.#waiting.waits) void this.#poll();
    });
  }

  async #readActivity() {
    const askedAt = Date.now();
    const wasSilent = isSilence(this.#activityError);
    try {
      this.#activity = await this.#client.activity(this.#options.activityId, ONCE);
      this.#activityError = undefined;
    } catch (cause) {
      this.#activityError = asOneperError(cause);
      return;
    }
    const failure = this.#failure;
    if (wasSilent) this.#lookups.reset();
    if (wasSilent && failure?.error.retryable) {
      // The shop is back, and the buyer's orders will show what came of the request that got no answer.
      this.#outdated = true;
      this.#failure = undefined;
      this.#dropToken();
    } else if (failure && PASSING_REFUSALS.includes(failure.error.code) && askedAt > failure.at + CACHE_AGE_MS) {
      this.#failure = undefined;
    }
  }

  /** @param {Activity} activity */
  #lookupIsDue(activity) {
    if (!this.#lookups.due) return false;
    const { order, blockedBy } = this.state;
    if (this.#buyerUnknown || this.#outdated) return true;
    if (order?.status === "pending" || this.#waiting.lookIsDue(activity)) return true;
    const mayChange = order !== undefined || blockedBy !== undefined || this.#token?.unanswered === true;
    return mayChange && Date.now() >= this.#lookedUpAt + SETTLED_POLLS * this.#pollMs;
  }

  /** Reads the buyer's entry and orders. If that gets no answer, a click is still safe: the API allows one order. */
  async #lookUp() {
    const epoch = ++this.#epoch;
    const outdated = this.#outdated;
    const readsAll = outdated || this.#buyerUnknown;
    const { activityId } = this.#options;
    const readsEntry = this.#activity?.queue && (readsAll || this.#waiting.waits || this.#token?.unanswered);
    this.#outdated = false;
    try {
      const entry = readsEntry ? await this.#client.entry(activityId, ONCE) : this.#waiting.entry;
      const hasNone = !readsAll && entry && this.state.orders.length === 0;
      const orders = await (hasNone ? this.#ordersAfter(entry) : this.#client.orders(ONCE));
      this.#lookupError = undefined;
      this.#lookups.reset();
      if (epoch !== this.#epoch) {
        this.#outdated ||= outdated;
        return;
      }
      this.#orders = orders;
      this.#knowBuyer();
      this.#lookedUpAt = Date.now();
      this.#waiting.note(entry, this.#activity, this.state.orders);
    } catch (cause) {
      this.#outdated ||= outdated;
      this.#lookupError = asOneperError(cause);
      this.#lookups.wait();
    }
  }

  /**
   * In a queue, a buyer's first order can come only from an entry that was served. It is read
   * by its number, since the polls of earlier winners use up the throttle on the list.
   * @param {Entry} entry
   */
  async #ordersAfter({ order_sn }) {
    if (!order_sn) return this.#orders;
    const order = await this.#client.order(order_sn, ONCE);
    return order.replaced_by ? this.#client.orders(ONCE) : [order, ...this.#orders];
  }

  /** The buyer's live order in the other sale whose order has been named in a refusal. */
  #blocker() {
    const named = this.#orders.find((order) => order.order_sn === this.#memory.read().blockerSn);
    if (!named || named.activity_id === this.#options.activityId) return undefined;
    return this.#orders.find((order) => order.activity_id === named.activity_id && isLive(order));
  }

  #restsUntil() {
    return this.#failure && isPriceChange(this.#failure.error) ? this.#failure.at + PRICE_REST_MS : 0;
  }

  #publish() {
    if (this.#closing.signal.aborted) return;
    if (this.#loaded && !this.#sending) {
      this.#followHolding();
      this.#holdToken();
    }
    const state = this.state;
    const { button, onChange } = this.#options;
    button?.setAttribute("aria-disabled", String(!state.canSubmit));

    // The state also changes with the clock. The button must come alive at the opening, not a poll later.
    const now = this.#client.now();
    const moments = [state.activity?.starts_at, state.activity?.next_release_at, state.activity?.ends_at];
    const waitsMs = [...moments.map((time) => Date.parse(time ?? "") - now), this.#restsUntil() - Date.now()];
    const nextMs = Math.min(SLOWEST_POLLS * this.#pollMs, ...waitsMs.filter((ms) => ms > 0));
    this.#after("clock", nextMs, () => this.#publish());
    try {
      onChange(state);
    } catch (error) {
      // A fault in the page must not stop the polling, or pass for a failed order.
      reportError(error);
    }
  }

  /** When the buyer's order or entry changes, here or elsewhere, the choice follows it and old failures go. */
  #followHolding() {
    const { order, entry } = this.state;
    const held = heldItems({ order, entry });
    const has = JSON.stringify([order?.order_sn, order?.status, entry?.status, held]);
    if (has === this.#had) return;
    if (this.#had) {
      this.#failure = undefined;
      // Sent again, it could only bring back an order that is already on the page.
      if (this.#token?.unanswered) this.#dropToken();
    }
    this.#had = has;
    if (held) this.#remember({ items: held.map(({ variant_id, quantity }) => ({ variant_id, quantity })) });
  }

  /** Holds the token for what a click would ask, and no other. */
  #holdToken() {
    const { action, items, order, activity } = this.state;
    const { activityId, metadata } = this.#options;
    if (!action || items.length === 0) return this.#dropToken();
    const isSimple = activity?.max_quantity === 1 && activity.variants.length === 0;
    const replaces = action === "replace" ? order?.order_sn : undefined;
    /** @type {Wish} */
    const wish = {
      path: action === "order" || action === "replace" ? "/orders" : "/entries",
      body: { activity_id: activityId, metadata, items: isSimple ? undefined : items, replaces },
    };
    if (!this.#token || JSON.stringify(wish) !== JSON.stringify(this.#memory.read().wish)) {
      this.#dropToken();
      this.#remember({ wish });
      this.#token = this.#tokenFor(wish);
    }
    if (!this.#tokenError && this.#token.needsFetching) void this.#fetchToken();
  }

  /** @param {Wish} wish */
  #tokenFor({ body }) {
    const memory = new Memory("sessionStorage", ["token", this.#options.buyerId, body]);
    return new KeptToken(this.#client, memory, () => this.#client.request("POST", "/tokens", { body }));
  }

  /** A token that is refused tells, before any click, that the buyer may not order. */
  async #fetchToken() {
    const token = this.#token;
    this.#tokenRequests.wait();
    const error = await token?.keepFresh();
    if (token !== this.#token) return;
    if (!error) this.#tokenRequests.reset();
    const changed = error?.code !== this.#tokenError?.code;
    this.#tokenError = error;
    if (changed) this.#publish();
  }

  #dropToken() {
    this.#token?.discard();
    this.#token = undefined;
    this.#tokenError = undefined;
  }

  /** @param {{items?: Item[], wish?: Wish, blockerSn?: string}} change */
  #remember(change) {
    this.#memory.write({ ...this.#memory.read(), ...change });
  }

  /**
   * @param {string} name A later timer of the same name takes this one's place.
   * @param {number} ms
   * @param {() => void} task
   */
  #after(name, ms, task) {
    clearTimeout(this.#timers[name]);
    if (!this.#closing.signal.aborted) this.#timers[name] = setTimeout(task, ms);
  }
}

/** @typedef {Pick<SaleState, "activity" | "orders" | "order" | "entry" | "items">} Standing */

/**
 * The activity as the clock has moved it on since it was read.
 * @param {Activity} activity
 * @param {number} now
 * @returns {Activity}
 */
function activityAt(activity, now) {
  if (hasCome(activity.ends_at, now)) return { ...activity, state: "ended" };
  const awaitsUnits = activity.state === "scheduled" || activity.state === "sold_out";
  const hasUnits = activity.remaining !== 0 || hasCome(activity.next_release_at, now);
  return awaitsUnits && hasUnits && hasCome(activity.starts_at, now) ? { ...activity, state: "open" } : activity;
}

/**
 * @param {string | null} time
 * @param {number} now
 */
function hasCome(time, now) {
  return time !== null && Date.parse(time) <= now;
}

/**
 * The items of the buyer's live order or waiting entry.
 * @param {Pick<Standing, "order" | "entry">} standing
 */
function heldItems({ order, entry }) {
  if (order && isLive(order)) return order.items;
  return entry?.status === "waiting" ? entry.items : undefined;
}

/**
 * @param {Item[]} items
 * @param {string | undefined} variantId
 */
function unitsOf(items, variantId) {
  const item = items.find((item) => item.variant_id === variantId);
  return item ? (item.quantity ?? 1) : 0;
}

/**
 * @param {Standing} standing
 * @returns {Action | undefined}
 */
function nextAction(standing) {
  const { activity, orders, order, entry, items } = standing;
  const held = heldItems(standing);
  const isChosen = (/** @type {Order["items"][number]} */ item) => unitsOf(items, item.variant_id) === item.quantity;
  if (order?.status === "paid" || (held?.length === items.length && held.every(isChosen))) return undefined;
  if (order?.status === "pending") return "replace";
  if (!activity?.queue) return "order";
  if (entry?.status === "served" && !orders.some((order) => order.order_sn === entry.order_sn)) return undefined;
  return held ? "change_entry" : "enter";
}

/** @param {Wish} wish */
function actionOf({ path, body }) {
  if (path === "/entries") return "enter";
  return body.replaces ? "replace" : "order";
}

/**
 * The refusal that the API would give, as far as the page can tell.
 * @param {Action} action
 * @param {Standing} standing
 * @param {number} now
 */
function obstacleTo(action, standing, now) {
  const { activity, orders, items } = standing;
  if (!activity) return undefined;
  if (activity.state === "ended") return "ended";
  const roundsUsed = orders.filter((order) => !isLive(order) && !order.replaced_by).length;
  if (roundsUsed >= activity.max_rounds) return "too_many_rounds";
  // A queue takes entries whatever the stock, and also while it is paused.
  if (action === "enter" || action === "change_entry") return items.length === 0 ? "no_choice" : undefined;
  if (activity.state === "scheduled") return "not_started";
  if (activity.state === "paused") return "paused";
  if (activity.state === "sold_out" && action === "order") return "sold_out";
  if (items.length === 0) return "no_choice";

  for (const { variant_id, quantity = 1 } of items) {
    const missing = quantity - unitsOf(heldItems(standing) ?? [], variant_id);
    if (missing > 0 && activity.queue) return "queue_only";
    const { remaining } = poolOf(activity, variant_id);
    const isKnown = remaining !== null && !hasCome(activity.next_release_at, now);
    if (isKnown && missing > remaining) return remaining === 0 ? "sold_out" : "not_enough_stock";
  }
  return undefined;
}

/**
 * A variant, or the activity itself if it has none.
 * @param {Activity} activity
 * @param {string | undefined} variantId
 * @returns {{price: string, remaining: number | null, reached?: string | null}}
 */
function poolOf({ variants, price, remaining, queue }, variantId) {
  return variants.find((variant) => variant.variant_id === variantId) ?? { price, remaining, reached: queue?.reached };
}

/**
 * @param {Activity} activity
 * @param {Item[]} items
 * @returns {Price | undefined}
 */
function totalOf(activity, items) {
  if (items.length === 0 || items.some(({ quantity = 1 }) => !Number.isInteger(quantity))) return undefined;
  let total = 0n;
  for (const { variant_id, quantity = 1 } of items) {
    total += minorUnits(poolOf(activity, variant_id).price) * BigInt(quantity);
  }
  return { total_amount: decimal(total, activity.price), currency: activity.currency };
}

/**
 * A buyer's entry in a queue. It works out its own place from the seed, and reads how far the
 * queue has come from the activity, so that it need ask the API only once its turn has come.
 */
class Waiting {
  /** @type {Entry | undefined} */
  entry;
  #memory;
  #pollMs;
  /** @type {{seed: string, place?: string, matchesHash?: boolean} | undefined} */
  #draw;
  /** The latest reason to look at the entry, and how many more looks it is worth. */
  #occasion = { name: "", looks: 0 };
  #looks;

  /**
   * @param {Memory<{entry: Entry, seedSha256: string}>} memory
   * @param {number} pollMs
   */
  constructor(memory, pollMs) {
    this.#memory = memory;
    this.#pollMs = pollMs;
    this.#looks = new Backoff(pollMs);
  }

  get waits() {
    return this.entry?.status === "waiting";
  }

  /**
   * Takes up the entry that an earlier page left, and reports whether there was one.
   * @param {Activity} activity
   */
  recall({ queue }) {
    const { entry, seedSha256 } = this.#memory.read();
    if (!entry || seedSha256 !== queue?.seed_sha256) return false;
    this.entry ??= entry;
    return true;
  }

  /**
   * Takes in what the API has said of the entry.
   * @param {Entry | undefined} entry
   * @param {Activity | undefined} activity
   * @param {Order[]} orders
   */
  note(entry, activity, orders) {
    this.entry = entry;
    this.#occasion.looks--;
    this.#looks.wait();
    if (!activity?.queue) return;
    // It is kept only if it says all there is to say of the buyer, since the next page will then ask nothing.
    const isAll = orders.length === 0 && (this.waits || entry?.reason === "ended");
    this.#memory.write(isAll ? { entry, seedSha256: activity.queue.seed_sha256 } : {});
  }

  /**
   * Works out the entry's place in the draw, once the seed is public.
   * @param {Activity} activity
   */
  async locate({ queue }) {
    if (!queue?.seed || !this.entry || this.#draw?.seed === queue.seed) return;
    // Only a page served over HTTPS or from localhost has `crypto.subtle`. Any other asks the API for its place.
    const drawn = await draw(queue.seed, queue.seed_sha256, this.entry.user_id).catch(() => undefined);
    this.#draw = { seed: queue.seed, ...drawn };
  }

  /**
   * @param {Activity} activity
   * @returns {Progress | undefined}
   */
  progress(activity) {
    const { entry } = this;
    const place = entry?.place ?? (this.#draw?.matchesHash ? this.#draw.place : undefined);
    if (!entry || entry.status === "withdrawn" || !place) return undefined;
    const reached = poolOf(activity, entry.items[0]?.variant_id).reached ?? "";
    const seedVerified = this.#draw?.matchesHash && (!entry.early || place === this.#draw.place);
    return {
      place,
      position: shareOfDraw(place),
      reached: shareOfDraw(reached),
      turnCame: place <= reached,
      seedVerified,
    };
  }

  /**
   * Whether the entry may have changed. Each move of the queue past its place is worth a few looks.
   * @param {Activity} activity
   */
  lookIsDue(activity) {
    if (!this.waits || !activity.queue) return false;
    const progress = this.progress(activity);
    const ended = activity.state === "ended";
    const unplaced = activity.queue.seed !== null && !progress;
    if (!progress?.turnCame && !ended && !unplaced) return false;

    const name = JSON.stringify([progress?.turnCame && activity.queue.moved_at, ended]);
    if (name !== this.#occasion.name) {
      this.#occasion = { name, looks: progress?.turnCame ? LOOKS_PER_TURN : 1 };
      this.#looks.reset();
    }
    return this.#occasion.looks > 0 && this.#looks.due;
  }

  /**
   * How many times slower than usual the activity can be polled: the further off the entry's turn, the slower.
   * @param {Activity} activity
   * @param {number} now
   */
  slowdown(activity, now) {
    if (!this.waits || !activity.queue) return 1;
    const progress = this.progress(activity);
    if (!activity.queue.seed || !progress) {
      const pollsUntilDraw = (Date.parse(activity.queue.serves_at) - now) / this.#pollMs;
      return Math.min(Math.max(pollsUntilDraw / 2, 1), SLOWEST_POLLS);
    }
    // While units are left, the queue can cover any distance in a moment.
    const slowest = poolOf(activity, this.entry?.items[0]?.variant_id).remaining ? 2 : SLOWEST_POLLS;
    return 1 + (slowest - 1) * Math.max(progress.position - progress.reached, 0);
  }
}

/**
 * Checks a seed against its hash, and gives the place that it draws for a buyer.
 * @param {string} seed
 * @param {string} seedSha256
 * @param {string} userId
 */
async function draw(seed, seedSha256, userId) {
  const bytes = (/** @type {string} */ text) => new TextEncoder().encode(text);
  const hex = (/** @type {ArrayBuffer} */ buffer) =>
    Array.from(new Uint8Array(buffer), (byte) => byte.toString(16).padStart(2, "0")).join("");
  const key = await crypto.subtle.importKey("raw", bytes(seed), { name: "HMAC", hash: "SHA-256" }, false, ["sign"]);
  const mac = hex(await crypto.subtle.sign("HMAC", key, bytes(userId)));
  const hash = hex(await crypto.subtle.digest("SHA-256", bytes(seed)));
  return { place: `0${mac.slice(0, 16)}`, matchesHash: hash === seedSha256 };
}

/**
 * Places in the draw are "0" and 16 evenly spread hex digits. Later ones start with "1".
 * @param {string} place
 */
function shareOfDraw(place) {
  return Math.min(Number.parseInt(place || "0", 16) / 2 ** 64, 1);
}

/** Spaces out the tries of something that a poll repeats: each wait is twice the last, up to a limit. */
class Backoff {
  #firstMs;
  #waits = 0;
  #until = 0;

  /** @param {number} firstMs */
  constructor(firstMs) {
    this.#firstMs = firstMs;
  }

  get due() {
    return Date.now() >= this.#until;
  }

  wait() {
    // A little less than a whole number of polls, so that the poll which comes then finds it due.
    this.#until = Date.now() + 0.75 * this.#firstMs * Math.min(2 ** this.#waits++, SLOWEST_POLLS);
  }

  reset() {
    this.#waits = 0;
    this.#until = 0;
  }
}

/**
 * Keeps the pages of a crowd from polling in step.
 * @param {number} ms
 */
function jittered(ms) {
  return ms * (0.8 + 0.4 * Math.random());
}

/**
 * One buyer's purchase of one thing. It fetches a token at once, keeps it across
 * reloads, and sends that same token until the outcome is known.
 *
 * If the price rises after that first token, the next click is refused with
 * `price_changed`. Only a click after that one orders at the new price.
 */
export class Purchase {
  #client;
  #activityId;
  #button;
  #onChange;
  /** @type {Memory<Kept>} */
  #memory;
  #token;
  /** @type {PurchaseState} */
  #state = { phase: "ready" };
  #closing = new AbortController();

  /**
   * @param {Client} client
   * @param {{
   *   buyerId: string,
   *   button?: HTMLButtonElement,
   *   onChange?: (state: PurchaseState) => void,
   * } & (
   *   {activityId: string, items?: Item[], replaces?: string, metadata?: Record<string, string>}
   *   | {reference: string, issueToken: () => Promise<IssuedToken>}
   * )} options A sale gives `activityId`, and `replaces` to take the place of a pending order.
   *   A plain checkout gives its `reference`, and `issueToken` to ask the shop's backend for a new
   *   token. `buyerId` only keeps apart buyers who share a browser; the API takes identity from the JWT.
   */
  constructor(client, options) {
    this.#client = client;
    this.#button = options.button;
    this.#onChange = options.onChange;
    if ("activityId" in options) {
      const { activityId, metadata, items, replaces } = options;
      const body = { activity_id: activityId, metadata, items, replaces };
      this.#activityId = activityId;
      this.#memory = new Memory("sessionStorage", [options.buyerId, body]);
      this.#token = new KeptToken(client, this.#memory, () => client.request("POST", "/tokens", { body }));
    } else {
      this.#memory = new Memory("sessionStorage", [options.buyerId, options.reference]);
      this.#token = new KeptToken(client, this.#memory, options.issueToken);
    }
    const onClick = (/** @type {MouseEvent} */ event) => {
      event.preventDefault();
      // The first half of a double click can be refused before the second lands, with no time to read why.
      if (event.detail > 1 && this.#state.phase === "refused" && isPriceChange(this.#state.error)) return;
      void this.submit();
    };
    this.#button?.addEventListener("click", onClick, { signal: this.#closing.signal });
    // Deferred, so that `onChange` may use the variable that this purchase is assigned to.
    queueMicrotask(() => void this.#resume());
  }

  get state() {
    return this.#state;
  }

  /** Places the order, unless a request is out or the order is live. The outcome goes to `onChange`. */
  async submit() {
    if (!this.#busy) await this.#place({ clicked: true });
  }

  /** Reads the order again, to learn of its payment, its expiry or the order that has replaced it. */
  async refresh() {
    const asked = this.#state.order;
    if (asked) this.#update(asked, await this.#latest(asked.order_sn));
  }

  /** Cancels the order. Throws `order_paid` when it has been paid. */
  async cancel() {
    const asked = this.#state.order;
    if (!asked) return;
    const closed = await this.#client.cancel(asked.order_sn);
    this.#update(asked, closed.replaced_by ? await this.#latest(closed.replaced_by) : closed);
  }

  /** Lets go of the button and of `onChange`. A request that is out still finishes. */
  close() {
    this.#closing.abort();
    this.#token.close();
    this.#button = undefined;
    this.#onChange = undefined;
  }

  get #busy() {
    return this.#state.phase === "sending" || (this.#state.order !== undefined && isLive(this.#state.order));
  }

  /** Takes up what the last page in this tab left. It never starts an order that nobody clicked for. */
  async #resume() {
    if (this.#busy) return;
    if (this.#token.unanswered) return this.#place({ clicked: false });
    const ready = this.#state;
    this.#show(ready);
    // If this read fails, a click still finds a live order through `already_ordered`.
    const { orderSn } = this.#memory.read();
    const order = orderSn && (await this.#latest(orderSn).catch(() => undefined));
    if (this.#state !== ready) return;
    if (order) this.#show({ phase: "ordered", order, alreadyOrdered: false });
    else await this.#token.keepFresh();
  }

  /** @param {{clicked: boolean}} options */
  async #place({ clicked }) {
    const focused = document.activeElement === this.#button;
    this.#show({ phase: "sending", attempt: 1 });
    /** @type {PurchaseState} */
    let outcome;
    try {
      outcome = { phase: "ordered", ...(await this.#placeOrFind(clicked)) };
      this.#token.spend();
      this.#memory.write({ ...this.#memory.read(), orderSn: outcome.order.order_sn });
    } catch (cause) {
      const error = asOneperError(cause);
      outcome = { phase: error.retryable ? "unknown" : "refused", error };
    }
    this.#show(outcome);
    // Disabling the button took the keyboard's focus away from it.
    if (focused && document.activeElement === document.body) this.#button?.focus({ preventScroll: true });
    if (outcome.phase === "refused") void this.#token.keepFresh();
  }

  /**
   * @param {boolean} clicked
   * @returns {Promise<{order: Order, alreadyOrdered: boolean}>}
   */
  async #placeOrFind(clicked) {
    const onRetry = (/** @type {number} */ attempt) => this.#show({ phase: "sending", attempt });
    try {
      /** @type {Order} */
      const order = await this.#token.send("/orders", { clicked, onRetry });
      return { order: order.replaced_by ? await this.#latest(order.replaced_by) : order, alreadyOrdered: false };
    } catch (error) {
      if (!(error instanceof OneperError && error.code === "already_ordered" && error.orderSn)) throw error;
      const order = await this.#latest(error.orderSn);
      // An order in another sale of the limit group blocks this purchase, and is not its outcome.
      if (this.#activityId && order.activity_id !== this.#activityId) throw error;
      return { order, alreadyOrdered: true };
    }
  }

  /**
   * Reads an order, or the last of those that have replaced it.
   * @param {string} orderSn
   * @returns {Promise<Order>}
   */
  async #latest(orderSn) {
    const order = await this.#client.order(orderSn);
    return order.replaced_by ? this.#latest(order.replaced_by) : order;
  }

  /**
   * Shows what has become of an order. A slow read must not undo a cancellation, or hide a later order.
   * @param {Order} asked
   * @param {Order} order
   */
  #update(asked, order) {
    const shown = this.#state.order;
    if (shown?.order_sn !== asked.order_sn) return;
    if (order.order_sn === shown.order_sn && order.version <= shown.version) return;
    this.#show({ phase: "ordered", order, alreadyOrdered: false });
  }

  /** @param {PurchaseState} state */
  #show(state) {
    this.#state = state;
    if (this.#button) this.#button.disabled = this.#busy;
    this.#onChange?.(state);
  }
}

/**
 * @typedef {object} Kept
 * @property {string} [token]
 * @property {number} [renewAt] When to replace the token, if it has not been sent.
 * @property {boolean} [sent] Whether the token was sent and its outcome is still unknown.
 * @property {Price} [price] The token's price.
 * @property {Price} [offered] The first token's price, until the buyer is told of another.
 * @property {string} [orderSn]
 */

/** The token for one thing that a buyer wants: fetched ahead of the click, and sent until its outcome is known. */
class KeptToken {
  #client;
  #memory;
  #issue;
  /** @type {Promise<string> | undefined} */
  #issuing;
  /** @type {ReturnType<typeof setTimeout> | undefined} */
  #renewal;
  #closed = false;

  /**
   * @param {Client} client
   * @param {Memory<Kept>} memory
   * @param {() => Promise<IssuedToken>} issue
   */
  constructor(client, memory, issue) {
    this.#client = client;
    this.#memory = memory;
    this.#issue = issue;
  }

  /** Whether the token was sent and may have made an order. */
  get unanswered() {
    return this.#memory.read().sent === true;
  }

  /** Whether no usable token is kept or on its way. */
  get needsFetching() {
    const { sent, renewAt = 0 } = this.#memory.read();
    return !sent && !this.#issuing && Date.now() >= renewAt;
  }

  /**
   * Holds an unexpired token ready, so that a click costs one request.
   * @returns {Promise<OneperError | undefined>} Why there is none. A click asks again all the same.
   */
  async keepFresh() {
    if (this.unanswered || this.#closed) return undefined;
    const failure = await this.#current().then(() => undefined, asOneperError);
    const { renewAt = 0 } = this.#memory.read();
    clearTimeout(this.#renewal);
    if (renewAt > Date.now()) this.#renewal = setTimeout(() => void this.keepFresh(), renewAt - Date.now());
    return failure;
  }

  /**
   * Sends the token and gives the answer, or throws.
   * @template T
   * @param {string} path
   * @param {{clicked: boolean, shown?: Price, onRetry: (attempt: number) => void}} options Only a click
   *   may replace a token that has expired. `shown` is the price that was on the page.
   * @returns {Promise<T>}
   */
  async send(path, options) {
    const kept = this.#memory.read();
    // The price on the page is lower than the kept token's. If it has fallen, a new token will say so.
    if (kept.price && !kept.sent && options.shown && !isWithin(kept.price, options.shown)) this.spend();
    const token = await this.#current();
    const { price, offered, sent } = this.#memory.read();
    // The API holds an order to its own token's price, and cannot know that the buyer saw a lower one.
    if (price && !sent && [offered, options.shown].some((agreed) => agreed && !isWithin(price, agreed))) {
      this.#memory.write({});
      const detail = `the price has changed to ${price.total_amount} ${price.currency}`;
      throw new OneperError(409, { code: "price_changed", detail });
    }
    // Noted before the send, so that a reload in mid-request sends it again.
    this.#memory.write({ ...this.#memory.read(), sent: true });
    try {
      return await this.#client.request("POST", path, { body: { order_token: token }, onRetry: options.onRetry });
    } catch (error) {
      if (!(error instanceof OneperError)) throw error;
      this.#memory.write(keptAfter(error, this.#memory.read()));
      if (isDeadToken(error) && options.clicked) return this.send(path, { ...options, clicked: false });
      throw error;
    }
  }

  /** Drops a token whose outcome has been dealt with. The next one is fetched when it is asked for. */
  spend() {
    clearTimeout(this.#renewal);
    this.#memory.write({ offered: this.#memory.read().offered });
  }

  /** Stops renewing. */
  close() {
    this.#closed = true;
  }

  /** Drops the token for good, even one that is still on its way. */
  discard() {
    this.close();
    this.#memory.erase();
  }

  /** The kept token, or a new one. A token whose outcome is unknown is never replaced. */
  async #current() {
    const { token, sent, renewAt = 0 } = this.#memory.read();
    if (token && (sent || Date.now() < renewAt)) return token;
    this.#issuing ??= this.#issue()
      .then(({ order_token, total_amount, currency }) => {
        const renewAt = Math.floor(Date.now() + RENEW_FROM_MS + Math.random() * RENEW_SPREAD_MS);
        const price = total_amount && currency ? { total_amount, currency } : undefined;
        const offered = this.#memory.read().offered ?? price;
        this.#memory.write({ token: order_token, renewAt, price, offered });
        return order_token;
      })
      .finally(() => {
        this.#issuing = undefined;
      });
    return this.#issuing;
  }
}

/**
 * Whether an order holds its units. After one that does not, the buyer may order again.
 * @param {Order} order
 */
export function isLive(order) {
  return order.status === "pending" || order.status === "paid";
}

/**
 * What goes back to the buyer from each of an order's payments: how much is still `owed`, and how much
 * has been `refunded`. An amount of nothing is left out, and so is a payment with neither.
 * @param {Order} order
 * @returns {{owed?: Price, refunded?: Price}[]}
 */
export function refundsOf(order) {
  return order.payments.flatMap(({ status, total_amount, refunded_amount, currency }) => {
    const refunded = minorUnits(refunded_amount);
    const owed = status === "refund_due" ? minorUnits(total_amount) - refunded : 0n;
    const price = (/** @type {bigint} */ units) =>
      units ? { total_amount: decimal(units, total_amount), currency } : undefined;
    return owed || refunded ? [{ owed: price(owed), refunded: price(refunded) }] : [];
  });
}

/**
 * Whether a request got no answer from the API. One that was throttled did.
 * @param {OneperError | undefined} error
 */
function isSilence(error) {
  return error?.code === "unavailable";
}

/**
 * Anything but a `OneperError` was thrown by the shop's own `authorization` or `issueToken`.
 * @param {unknown} cause
 */
function asOneperError(cause) {
  return cause instanceof OneperError ? cause : new OneperError(0, { detail: String(cause) });
}

/**
 * Whether the token made no order and never will.
 * @param {OneperError} error
 */
function isDeadToken(error) {
  return error.code === "token_expired" || error.code === "invalid_token";
}

/** @param {OneperError} error */
function isPriceChange(error) {
  return error.code === "price_changed";
}

/**
 * Whether a buyer who agreed to `limit` has agreed to `price`.
 * @param {Price} price
 * @param {Price} limit
 */
function isWithin(price, limit) {
  return price.currency === limit.currency && minorUnits(price.total_amount) <= minorUnits(limit.total_amount);
}

/**
 * The API writes all amounts of one currency with the same number of decimals.
 * @param {string} amount
 */
function minorUnits(amount) {
  return BigInt(amount.replace(".", ""));
}

/**
 * @param {bigint} units
 * @param {string} like Another amount in the same currency.
 */
function decimal(units, like) {
  const decimals = like.split(".")[1]?.length ?? 0;
  const digits = String(units).padStart(decimals + 1, "0");
  return decimals ? `${digits.slice(0, -decimals)}.${digits.slice(-decimals)}` : digits;
}

/**
 * What is still worth keeping after a send has failed.
 * @param {OneperError} error
 * @param {Kept} kept
 * @returns {Kept}
 */
function keptAfter(error, kept) {
  if (isPriceChange(error)) return {};
  if (isDeadToken(error)) return { offered: kept.offered };
  // A lapsed sign-in says nothing of what an earlier send did.
  const answered = !error.retryable && error.code !== "unauthenticated";
  return { ...kept, sent: !answered };
}

/**
 * What is kept across reloads. A token is kept for each tab: the API, not the
 * browser, is what holds two tabs to one order.
 * @template {object} T
 */
class Memory {
  #storage;
  #key;
  /** @type {Partial<T>} */
  #kept = {};
  #erased = false;

  /**
   * @param {"sessionStorage" | "localStorage"} storage
   * @param {unknown[]} scope
   */
  constructor(storage, scope) {
    this.#storage = storage;
    this.#key = `oneper:${JSON.stringify(scope)}`;
    try {
      this.#kept = JSON.parse(globalThis[storage].getItem(this.#key) ?? "{}");
    } catch {
      // A buyer who blocks storage can still order, and loses only the resuming.
    }
  }

  read() {
    return this.#kept;
  }

  /** @param {Partial<T>} kept */
  write(kept) {
    this.#kept = kept;
    if (!this.#erased) this.#store();
  }

  /** Empties the memory, and stores nothing from now on. */
  erase() {
    this.write({});
    this.#erased = true;
  }

  #store() {
    try {
      const storage = globalThis[this.#storage];
      if (Object.keys(this.#kept).length === 0) storage.removeItem(this.#key);
      else storage.setItem(this.#key, JSON.stringify(this.#kept));
    } catch {
      // As in the constructor.
    }
  }
}

/**
 * Sends a request once.
 * @template T
 * @param {string} url
 * @param {RequestInit} init
 * @returns {Promise<T>}
 */
async function send(url, init) {
  let response;
  try {
    response = await fetch(url, { ...init, signal: AbortSignal.timeout(REQUEST_TIMEOUT_MS) });
    if (response.ok) return await response.json();
  } catch (cause) {
    throw new OneperError(0, { detail: `no answer: ${cause}` });
  }
  const problem = await response.json().catch(() => undefined);
  throw new OneperError(response.status, problem ?? {}, retryAfterMs(response.headers));
}

/**
 * Reads `Retry-After`, which holds seconds or a date.
 * @param {Headers} headers
 */
function retryAfterMs(headers) {
  const value = headers.get("Retry-After") ?? "0";
  if (/^\d+$/.test(value)) return Number(value) * 1000;
  const now = Date.parse(headers.get("Date") ?? "") || Date.now();
  return Math.max(0, Date.parse(value) - now || 0);
}
