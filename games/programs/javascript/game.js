// Orchard: catch each apple, as they fall faster and faster. The screen is 1 wide and 1 high.
const balance = require("./balance.cjs");

const SECONDS = 1 / 30, BASKET_SPEED = 1.2, FULL = 60;
let values, g;

function drop() {
  g.x = 0.05 + 0.9 * balance.random();
  g.y = 0;
  g.drift = 0.3 * (balance.random() - 0.5);
}

const fall = () => values.speed * (0.6 + 0.02 * g.apples);

balance.serve({
  describe: {
    name: "orchard",
    params: {
      speed: { default: 1, low: 0.2, high: 5, help: "how fast apples fall" },
      basket: { default: 0.24, low: 0.02, high: 1, unit: "screens", help: "the basket's width" },
    },
    presets: { easy: { speed: 0.7 }, hard: { speed: 1.4 } },
    actions: ["none", "left", "right"],
    controls: "hold",
    observation: 5,
    step_seconds: SECONDS,
    score_unit: "apples",
    causes: ["missed", "near miss"],
    wins: ["full basket"],
  },
  reset(given) {
    values = given;
    g = { basket: 0.5, apples: 0, cause: "" };
    drop();
  },
  step(action) {
    g.basket = Math.min(Math.max(g.basket + [0, -1, 1][action] * BASKET_SPEED * SECONDS, 0), 1);
    g.x = Math.min(Math.max(g.x + g.drift * SECONDS, 0), 1);
    g.y += fall() * SECONDS;
    if (g.y < 1) return;
    const off = Math.abs(g.x - g.basket);
    if (off > values.basket / 2) g.cause = off < values.basket ? "near miss" : "missed";
    else if (++g.apples === FULL) g.cause = "full basket";
    else drop();
  },
  state() {
    const state = { observation: [g.basket, g.x - g.basket, g.y, g.drift, fall()], score: g.apples };
    return g.cause ? { ...state, over: true, cause: g.cause, counters: { x: g.x, off: g.x - g.basket } } : state;
  },
  save: () => g,
  restore(saved) {
    g = saved;
  },
  frame: () => ({
    width: 400,
    height: 420,
    background: "#dff1fb",
    shapes: [
      ["rect", 400 * (g.basket - values.basket / 2), 400, 400 * values.basket, 16, "#8a5a2b"],
      ["circle", 400 * g.x, 392 * g.y, 9, "#d23c2e"],
      ["text", 10, 8, String(g.apples), "#1f2328"],
    ],
  }),
});
