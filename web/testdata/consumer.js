// A shop's first program. A test copies it to an empty folder, installs the packed package there, checks it
// against the package's types, and runs it with the addresses of the API and of its own receiver.

import assert from "node:assert/strict";
import { EventEmitter, on, once } from "node:events";
import { createServer } from "node:http";
import { buffer } from "node:stream/consumers";
import { Client } from "oneper";
import { Backend, OneperError } from "oneper/backend";
import { verifyEvent, WebhookVerificationError } from "oneper/webhooks";
import { Webhook } from "standardwebhooks";

const [baseUrl = "", port = "", secret = ""] = process.argv.slice(2);

const inbox = new EventEmitter();
const posts = on(inbox, "post", { signal: AbortSignal.timeout(120_000) });
const receiver = createServer(async (request, response) => {
  inbox.emit("post", await buffer(request), request.headers);
  response.end();
});
await once(receiver.listen(Number(port), "127.0.0.1"), "listening");

const oneper = new Backend({
  baseUrl,
  region: "eu-west-1",
  credentials: async () => ({ accessKeyId: "shop", secretAccessKey: "shop's key", sessionToken: "shop/session=" }),
});
await oneper.putActivity("first", { name: "First", price: "180.00", currency: "EUR", stock: 5 });
assert.equal((await oneper.patchActivity("first", { stock: 6 })).stock, 6);
assert.equal((await new Client({ baseUrl }).activity("first")).price, "180.00");

// Place, pay and refund.
const user_id = "ann +ü&a=b*";
const token = await oneper.issueToken({ user_id, activity_id: "first", metadata: { colour: "红" } });
const { order_sn, total_amount, currency } = await oneper.placeOrder(token);
const pay_by = new Date(Date.now() + 86_400_000).toISOString();
assert.equal(Date.parse((await oneper.patchOrder(order_sn, { pay_by })).pay_by), Date.parse(pay_by));
assert.equal((await oneper.reportPayment(order_sn, { payment_id: "p1", total_amount, currency })).outcome, "applied");
await oneper.reportRefund(order_sn, { payment_id: "p1", refund_id: "r1", total_amount: "10.00" });
await assert.rejects(oneper.cancel(order_sn), (error) => error instanceof OneperError && error.code === "order_paid");
await oneper.cancel(order_sn, { refund: true });
await oneper.reportRefund(order_sn, { payment_id: "p1", refund_id: "r2" });
const [payment] = (await oneper.order(order_sn)).payments;
assert.deepEqual([payment?.status, payment?.refunded_amount], ["refunded", "180.00"]);

// Three orders, one to a page.
const placed = [order_sn];
for (const reference of ["cart-1", "cart-2"]) {
  const order = await oneper.placeOrder(await oneper.issueToken({ user_id, reference, total_amount, currency }));
  placed.push(order.order_sn);
}
const listed = [];
for await (const order of oneper.orders({ user_id, limit: 1 })) listed.push(order.order_sn);
assert.deepEqual(listed.sort(), placed.sort());

// Variants, a change of mind, and a unit that stays off sale.
const variants = [{ variant_id: "S", stock: 3 }];
await oneper.putActivity("sizes", { name: "Sizes", price: "10.00", currency, variants, max_quantity: 2 });
const inSizes = { user_id: "bo", activity_id: "sizes" };
const two = await oneper.placeOrder(await oneper.issueToken({ ...inSizes, items: [{ variant_id: "S", quantity: 2 }] }));
const change = await oneper.issueToken({ ...inSizes, items: [{ variant_id: "S" }], replaces: two.order_sn });
const one = await oneper.placeOrder(change);
assert.deepEqual([two.total_amount, one.total_amount], ["20.00", "10.00"]);
assert.equal((await oneper.cancel(one.order_sn, { restock: false })).status, "cancelled");
assert.equal((await oneper.activity("sizes")).variants[0]?.variant_id, "S");

// A queue that opens tomorrow.
const queue = { name: "Queue", price: "10.00", currency, stock: 1, starts_at: pay_by };
assert.equal((await oneper.putActivity("queue", { ...queue, allocation: "queue" })).queue?.seed, null);
assert.equal((await oneper.enter(await oneper.issueToken({ user_id, activity_id: "queue" }))).status, "waiting");
assert.equal((await oneper.withdraw("queue", { user_id })).status, "withdrawn");
assert.equal((await oneper.entries({ activity_id: "queue", user_id }).next()).value?.status, "withdrawn");

// Every event of the first order arrives, verifies, and stops verifying when it is changed.
// Version 3 has none: it is the PATCH that was sent again, after the test's gateway lost the first reply.
const awaited = new Set(
  ["1-created", "2-pay_by_changed", "4-paid", "5-refunded", "6-cancelled", "6-refund_due", "7-refunded"].map(
    (name) => `${order_sn}-${name}`,
  ),
);
for await (const [body, headers] of posts) {
  const event = verifyEvent(body, headers, secret);
  assert.deepEqual(new Webhook(secret).verify(body, headers), event);
  assert.deepEqual(verifyEvent(String(body), new Headers(headers), secret), event);
  const changed = String(body).replace("EUR", "USD");
  assert.throws(() => new Webhook(secret).verify(changed, headers), WebhookVerificationError);
  assert.throws(() => verifyEvent(changed, headers, secret), WebhookVerificationError);
  assert.throws(() => verifyEvent(JSON.parse(body), headers, secret), /before any JSON parser/);
  awaited.delete(event.id);
  if (awaited.size === 0) break;
}
receiver.close();
receiver.closeAllConnections();

// None of these sends anything.
const credentials = { accessKeyId: "a", secretAccessKey: "b" };
assert.throws(() => new Backend({ baseUrl: "http://api.example.com", credentials }), /must be https/);
assert.throws(() => new Backend({ baseUrl: "https://api.example.com", credentials }), /region is needed/);
assert.throws(() => new Backend({ baseUrl: "https://a.execute-api.eu-west-1.example.com" }), /credentials are needed/);

// @ts-expect-error The packed types must be real ones: an amount is a string, never minor units.
await assert.rejects(oneper.reportPayment(order_sn, { payment_id: "p1", total_amount: 18000, currency }), OneperError);

console.log("placed, paid and refunded");
