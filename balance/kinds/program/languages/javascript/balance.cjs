// Lets `balance` play a game on Node. It speaks version 1 of the protocol, and needs nothing else.
//
//   const balance = require("./balance.cjs");   // or: import balance from "./balance.cjs"
//   balance.serve({
//     describe: { params: { speed: 1 }, actions: ["none", "jump"], observation: 2, step_seconds: 1 / 60 },
//     reset(values) { ... },                    // begin a game; Math.random has been seeded
//     step(action) { ... },                     // actions count from 0
//     state() { return { observation: [y, gap], score, over }; },
//   });
//
// Optional: save() returns plain data, restore(saved, seat) takes it back, and frame() returns shapes.
"use strict";
const fs = require("fs");

const MODULUS = 2147483647;
let dice = 1;

// A number from 0 up to 1. The Lua and C# files give the same ones for the same seed.
function random() {
  dice = (dice * 48271) % MODULUS;
  return (dice - 1) / (MODULUS - 1);
}

function seed(number) {
  dice = (number % (MODULUS - 1)) + 1;
  // Without this mixing, neighbouring seeds would give related games.
  for (let round = 0; round < 4; round++) {
    random();
    dice = (((dice % 65536) * (Math.floor(dice / 65536) + 40503) + dice) % (MODULUS - 1)) + 1;
  }
}

function answer(game, request) {
  switch (request.op) {
    case "describe": {
      const features = ["batch", ...["save", "frame"].filter((name) => game[name])];
      return { protocol: 1, features, ...game.describe };
    }
    case "reset":
      seed(request.seed);
      game.reset(request.values, request.seed);
      return game.state();
    case "step":
      game.step(request.action);
      return game.state();
    case "save":
      return { state: { dice, game: game.save() } };
    case "restore":
      if (request.seed === undefined) dice = request.state.dice;
      else seed(request.seed);
      game.restore(request.state.game, request.seat);
      return {};
    case "frame":
      return game.frame();
    case "batch": // each is copied at once, since the next step may write on the same arrays
      return { replies: request.requests.map((each) => JSON.parse(toJson(answer(game, each)))) };
    default:
      throw new Error(`unknown op ${request.op}`);
  }
}

function toJson(reply) {
  const seen = reply.observation;
  return JSON.stringify(ArrayBuffer.isView(seen) ? { ...reply, observation: Array.from(seen) } : reply);
}

// Waiting in the call is several times quicker than waiting in the event loop.
function patiently(call, ...parts) {
  for (;;) {
    try {
      return call(...parts);
    } catch (error) {
      if (error.code === "EOF") return 0;
      if (error.code !== "EAGAIN") throw error;
    }
  }
}

function write(stream, text) {
  let done = patiently(fs.writeSync, stream, text);
  if (done === Buffer.byteLength(text)) return;
  for (const bytes = Buffer.from(text); done < bytes.length; ) done += patiently(fs.writeSync, stream, bytes, done);
}

// Answers requests until it is told to close, and then ends the process.
function serve(game) {
  Math.random = random;
  const print = (...parts) => write(2, require("util").format(...parts) + "\n");
  Object.assign(console, { log: print, info: print, debug: print, warn: print, error: print });
  const buffer = Buffer.alloc(65536);
  let pieces = [];
  for (let size; (size = patiently(fs.readSync, 0, buffer, 0, buffer.length, null)); ) {
    if (buffer[size - 1] !== 10) {
      pieces.push(Buffer.from(buffer.subarray(0, size))); // of a long request; they come one at a time
      continue;
    }
    const line = pieces.length ? Buffer.concat([...pieces, buffer.subarray(0, size)]) : buffer.toString("utf8", 0, size);
    const request = JSON.parse(line);
    pieces = [];
    if (request.op === "close") break;
    let reply;
    try {
      reply = toJson(answer(game, request)).slice(1);
    } catch (error) {
      reply = JSON.stringify({ error: String(error?.stack ?? error).split("\n", 2).join("") }).slice(1);
    }
    write(1, `{"reply_to":${request.id}${reply === "}" ? "" : ","}${reply}\n`);
  }
  process.exit(0);
}

module.exports = { serve, random, seed, active: Boolean(process.env.BALANCE) };
