import assert from "node:assert/strict";
import { test } from "node:test";
import { parseJSON, stringifyJSON } from "toolsift";

test("only integers that a number cannot hold become bigints", () => {
  const text = '[9007199254740991,9007199254740993,-9007199254740993,0.12345678901234567,1e21,"9007199254740993"]';
  assert.deepEqual(parseJSON(text), [
    9007199254740991,
    9007199254740993n,
    -9007199254740993n,
    0.12345678901234566,
    1e21,
    "9007199254740993",
  ]);
});

test("broken JSON is refused as JSON.parse refuses it", () => {
  for (const text of ["", "{9007199254740993:1}", "09007199254740993", '"9007199254740993']) {
    assert.throws(() => parseJSON(text), SyntaxError);
  }
});

test("a string of 10 MB of escapes beside a large integer is read whole", () => {
  const value = { text: '\\"'.repeat(2_500_000), id: 2n ** 64n };
  assert.deepEqual(parseJSON(stringifyJSON(value)), value);
});

test("seeded random values survive a round trip", () => {
  let state = 1;
  const below = (bound) => {
    state = (state * 48271) % 2147483647;
    return state % bound;
  };
  const several = (make) => Array.from({ length: below(4) }, make);
  const pieces = ['"', "\\", "9007199254740993", ":", "{", "截", "\n", "__proto__", "$1"];
  const string = () => several(() => pieces[below(pieces.length)]).join("");
  const makers = [
    string,
    () => below(1000) / 8,
    () => (2n ** 53n + BigInt(below(1e9))) * BigInt(below(2) ? 1 : -1000),
    () => [null, true, false][below(3)],
    (depth) => several(() => value(depth + 1)),
    (depth) => Object.fromEntries(several(() => [string(), value(depth + 1)])),
  ];
  const value = (depth) => makers[below(depth < 4 ? 6 : 4)](depth);
  for (let round = 0; round < 2000; round++) {
    const original = value(0);
    assert.deepEqual(parseJSON(stringifyJSON(original)), original);
  }
});
