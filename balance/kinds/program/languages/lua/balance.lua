-- Lets `balance` play a game in LÖVE. It speaks version 1 of the protocol, and needs nothing else.
--
-- At the end of conf.lua, so that no window opens:   require("balance").headless()
-- At the end of main.lua:
--   local balance = require("balance")
--   if balance.active then balance.serve{
--     describe = { params = { speed = 1 }, actions = { "none", "jump" }, observation = 2, step_seconds = 1 / 60 },
--     reset = function(values) ... end,   -- begin a game; math.random and love.math.random have been seeded
--     step = function(action) ... end,    -- actions count from 0
--     state = function() return { observation = { y, gap }, score = score, over = over } end,
--   } end
--
-- Optional: save() returns plain tables, restore(saved, seat) takes them back, and frame() returns shapes.
local balance = { active = os.getenv("BALANCE") ~= nil }

local MODULUS = 2147483647
local dice = 1

-- A number from 0 up to 1. The JavaScript and C# files give the same ones for the same seed.
function balance.random()
  dice = dice * 48271 % MODULUS
  return (dice - 1) / (MODULUS - 1)
end

function balance.seed(number)
  dice = number % (MODULUS - 1) + 1
  -- Without this mixing, neighbouring seeds would give related games.
  for _ = 1, 4 do
    balance.random()
    dice = (dice % 65536 * (math.floor(dice / 65536) + 40503) + dice) % (MODULUS - 1) + 1
  end
end

-- Stands in for math.random, whose own state could not be saved.
local function random(low, high)
  if not low then return balance.random() end
  if not high then low, high = 1, low end
  return low + math.floor(balance.random() * (high - low + 1))
end

local function encode(value)
  local kind = type(value)
  if kind == "number" then
    return value - value == 0 and string.format("%.17g", value) or "null"
  elseif kind == "string" then
    return '"' .. value:gsub('[%c"\\]', function(mark) return string.format("\\u%04x", mark:byte()) end) .. '"'
  elseif kind == "boolean" then
    return tostring(value)
  end
  assert(kind == "table", "a reply cannot hold a " .. kind)
  local parts, count = {}, 0
  for _ in pairs(value) do count = count + 1 end
  if count == #value then
    for at = 1, count do parts[at] = encode(value[at]) end
    return "[" .. table.concat(parts, ",") .. "]"
  end
  for key, item in pairs(value) do
    assert(type(key) == "string", "a table in a reply is a list from 1 with no gaps, or has names as its keys")
    parts[#parts + 1] = encode(key) .. ":" .. encode(item)
  end
  return "{" .. table.concat(parts, ",") .. "}"
end

local ESCAPES = { b = "\b", f = "\f", n = "\n", r = "\r", t = "\t" }

-- Returns the value that starts at `at`, and where the next one does. Requests have no spaces between values.
local function decode(text, at)
  local mark = text:sub(at, at)
  if mark == "{" or mark == "[" then
    local result, key = {}, 0
    if text:find("^[]}]", at + 1) then return result, at + 2 end
    repeat
      if mark == "{" then key, at = decode(text, at + 1) else key = key + 1 end
      result[key], at = decode(text, at + 1)
    until text:sub(at, at) ~= ","
    return result, at + 1
  elseif mark == '"' then
    local parts = {}
    while true do
      local plain, stop, escaped, after = text:match('^([^"\\]*)(.)(.)()', at + 1)
      parts[#parts + 1] = plain
      if stop == '"' then return table.concat(parts), after - 1 end
      if escaped == "u" then -- only for a control character
        parts[#parts + 1], at = string.char(tonumber(text:sub(after, after + 3), 16)), after + 3
      else
        parts[#parts + 1], at = ESCAPES[escaped] or escaped, after - 1
      end
    end
  end
  local word, after = text:match("^([^],}]+)()", at)
  if word == "true" or word == "false" then return word == "true", after end
  return tonumber(word), after
end

-- Returns the reply as JSON.
local function answer(game, request)
  local op = request.op
  if op == "describe" then
    local reply = { protocol = 1, features = { "batch" } }
    for _, name in ipairs { "save", "frame" } do
      if game[name] then table.insert(reply.features, name) end
    end
    for key, value in pairs(game.describe) do reply[key] = value end
    return encode(reply)
  elseif op == "reset" then
    balance.seed(request.seed)
    game.reset(request.values, request.seed)
    return encode(game.state())
  elseif op == "step" then
    game.step(request.action)
    return encode(game.state())
  elseif op == "save" then
    return encode { state = { dice = dice, game = game.save() } }
  elseif op == "restore" then
    if request.seed then balance.seed(request.seed) else dice = request.state.dice end
    game.restore(request.state.game, request.seat)
    return '{"restored":true}'
  elseif op == "frame" then
    return encode(game.frame())
  end
  assert(op == "batch", "unknown op")
  local replies = {}
  for at, each in ipairs(request.requests) do replies[at] = answer(game, each) end
  return '{"replies":[' .. table.concat(replies, ",") .. "]}"
end

-- Under `balance`, turns off the window, graphics and sound, whatever love.conf says.
function balance.headless()
  local configure = love.conf or function() end
  function love.conf(settings)
    configure(settings)
    for _, name in ipairs(balance.active and { "window", "graphics", "audio", "joystick" } or {}) do
      settings.modules[name] = false
    end
  end
end

-- Answers requests until it is told to close, and then ends the process.
function balance.serve(game)
  local function ignore() end
  math.random, math.randomseed = random, ignore
  if love and love.math then love.math.random, love.math.setRandomSeed = random, ignore end
  for line in io.stdin:lines() do
    local request = decode(line, 1)
    if request.op == "close" then break end
    local ok, reply = pcall(answer, game, request)
    if ok and reply:sub(1, 1) ~= "{" then ok, reply = false, "a reply is a table with names as its keys" end
    reply = ok and reply or encode { error = tostring(reply) }
    io.stdout:write(string.format('{"reply_to":%d,', request.id), reply:sub(2), "\n")
    io.stdout:flush()
  end
  os.exit(0)
end

return balance
