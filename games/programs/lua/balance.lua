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
-- A fixed seed gives the engine's own numbers. No seed, or one from a clock, gives those of the episode's seed.
local balance = { active = os.getenv("BALANCE") ~= nil }

local MODULUS = 2147483647
local shared = 1 -- the state of the generator that each episode seeds

local function advance(state)
  state = state * 48271 % MODULUS
  return state, (state - 1) / (MODULUS - 1)
end

local function state_of(seed)
  local state = seed % (MODULUS - 1) + 1
  -- Without this mixing, neighbouring seeds would give related games.
  for _ = 1, 4 do
    state = advance(state)
    state = (state % 65536 * (math.floor(state / 65536) + 40503) + state) % (MODULUS - 1) + 1
  end
  return state
end

-- A number from 0 up to 1. The JavaScript and C# files give the same ones for the same seed.
function balance.random()
  local number
  shared, number = advance(shared)
  return number
end

function balance.seed(number) shared = state_of(number) end

-- The clocks. Under `balance` they start at a time that follows the episode's seed, and go on with its steps.

local LOADED = 1831457873.6180339 -- the time while the game loads
local episode = { seed = 0, start = LOADED, seconds = 0, made = 0 } -- `made` counts generators
local is_loading, reads, just_read = true, 0, false
local load_seeds = {} -- numbers from loading that would differ in each plain run
local loaded -- a snapshot from the end of loading, from which each episode begins

local function reading(time)
  episode.reading, just_read = time, true
  return time
end

local function clock()
  reads = reads + 1 -- so that a loop that waits for the clock ends
  return reading(episode.start + episode.seconds + reads / 1e5)
end

-- Whether the number is in the text of a module that has been loaded.
local function is_written(number)
  for module in pairs(love and package.loaded or {}) do
    local text = not module:find("balance$") and love.filesystem.read(module:gsub("%.", "/") .. ".lua")
    for word in (text or ""):gmatch("%w+") do
      if tonumber(word) == number then return true end
    end
  end
end

local function is_multiple(seed, time)
  return time and seed > time / 2 and math.abs((seed / time + 0.5) % 1 - 0.5) < 5e-4
end

-- A seed that is mistaken for a fixed one still varies with an episode's clock. One that is set while
-- loading would not, so there any seed counts that comes just after a reading, unless the game spells it out.
local function is_from_clock(seed)
  if is_loading and just_read and not is_written(seed) then load_seeds[seed] = true end
  return load_seeds[seed] or is_multiple(seed, episode.reading)
    or is_multiple(seed, loaded and loaded.episode.reading)
end

-- The generators. One with a fixed seed is left to the engine. Any other follows the episode's seed: it draws
-- from a `state` of its own, or else from the shared one.

local engine = { math_random = math.random, math_randomseed = math.randomseed }
local plain = {} -- math.random's record
local records = setmetatable({}, { __mode = "k" }) -- one for each of LÖVE's generators
-- The generators by id. One that is being collected stays a weak key for a while, but not a weak value.
local living = setmetatable({}, { __mode = "v" })
local default -- the generator behind love.math.random
local restoring -- during the game's own restore: "same", or "anew" with a new seed
local MARK = "0xba1a9ce0" -- begins the text of a state that is not the engine's

local function state_for(number) return state_of(episode.seed + math.floor(math.fmod(number * 1000003, MODULUS))) end

local function draw(record, low, high)
  local number
  if record.state then record.state, number = advance(record.state) else number = balance.random() end
  if not low then return number end
  if not high then low, high = 1, low end
  number = low + math.floor(number * (high - low + 1))
  if is_loading and number > 1e4 then load_seeds[number] = true end -- it may become another generator's seed
  return number
end

local function follow(generator, state)
  records[generator].fixed, records[generator].spare = nil, nil
  if generator ~= default then
    records[generator].state = state
  elseif state ~= shared then
    plain.state = plain.state or state_for(-shared) -- or math.random would be wound back too
    shared = state
  end
end

local methods = {}

function methods:random(low, high)
  if records[self].fixed then return engine.random(self, low, high) end
  return draw(records[self], low, high)
end

-- The engine's own formula, written out since its spare number could not be saved.
function methods:randomNormal(deviation, mean)
  local record = records[self]
  local number = record.spare
  record.spare = nil
  if not number then
    local radius, angle = math.sqrt(-2 * math.log(1 - self:random())), 2 * math.pi * (1 - self:random())
    number, record.spare = radius * math.sin(angle), record.fixed and radius * math.cos(angle)
  end
  return number * (deviation or 1) + (mean or 0)
end

function methods:setSeed(low, high)
  engine.setSeed(self, low, high)
  local seed = low + (high or 0) * 2 ^ 32
  if is_from_clock(tonumber(low)) or high and (is_from_clock(tonumber(high)) or is_from_clock(seed)) then
    -- The default generator began with the episode's first second, so that seed gives its first numbers again.
    follow(self, state_for(math.floor(seed) - (self == default and math.floor(episode.start) or 0)))
  else
    records[self].fixed, records[self].spare = true, nil
  end
  just_read = false
end

function methods:getSeed()
  local low, high = engine.getSeed(self)
  if not records[self].fixed then reading(low + high * 2 ^ 32) end
  return low, high
end

function methods:getState()
  if records[self].fixed then return engine.getState(self) end
  return MARK .. string.format("%08x", records[self].state or shared)
end

function methods:setState(text)
  if restoring and text == self:getState() then return end -- keeps the spare number
  if text:sub(1, #MARK) ~= MARK then
    engine.setState(self, text)
    records[self].fixed, records[self].spare = true, nil
  elseif restoring == "anew" then -- or search would see the future
    follow(self, self == default and shared or state_for(tonumber(text:sub(#MARK + 1), 16)))
  else
    follow(self, tonumber(text:sub(#MARK + 1), 16))
  end
end

function methods:release()
  for id, generator in pairs(living) do
    if rawequal(generator, self) then living[id] = nil end
  end
  return engine.release(self)
end

local function copy(record)
  local result = {}
  for key, value in pairs(record) do result[key] = value end
  return result
end

local function snapshot()
  local generators = {}
  for id, generator in pairs(living) do
    local low, high = engine.getSeed(generator)
    generators[id] = { record = copy(records[generator]), low = low, high = high, text = engine.getState(generator) }
  end
  return { shared = shared, episode = copy(episode), plain = copy(plain), generators = generators }
end

-- Goes back to a snapshot. With a seed, every generator that is not fixed takes a new course.
local function rewind(saved, seed)
  shared, episode, plain = seed and state_of(seed) or saved.shared, copy(saved.episode), copy(saved.plain)
  if seed then episode.seed, plain.state = seed, nil end
  if plain.seed then -- the engine gives no access to this state, so it is reached by drawing again
    engine.math_randomseed(plain.seed)
    for _ = 1, plain.draws do engine.math_random() end
  end
  for id, generator in pairs(living) do
    local kept = saved.generators[id]
    if kept then
      local record = copy(kept.record)
      if seed and record.state then record.state = state_for(record.state) end
      records[generator] = record
      engine.setSeed(generator, kept.low, kept.high)
      engine.setState(generator, kept.text)
    end
  end
end

-- This is done as early as it can be, since a game may keep these functions in locals.
local function take_over()
  local time, date = os.time, os.date
  function os.time(day) return day and time(day) or reading(math.floor(clock())) end
  function os.date(format, at) return date(format or "%c", at or os.time()) end
  os.clock = clock

  function math.random(...)
    if plain.seed then plain.draws = plain.draws + 1 end
    if plain.seed or is_loading and not plain.state then return engine.math_random(...) end
    return draw(plain, ...)
  end
  function math.randomseed(seed)
    engine.math_randomseed(seed)
    seed = tonumber(seed)
    plain = is_from_clock(seed) and { state = state_for(-seed) } or { seed = seed, draws = 0 }
    just_read = false
  end

  if not love then return end
  require("love.timer").getTime, require("socket").gettime = clock, clock
  default = require("love.math")._getRandomGenerator() -- love.math.random and the like call its methods
  records[default], living.default = {}, default
  default:setSeed(LOADED)
  local class, new = getmetatable(default), love.math.newRandomGenerator
  for name, method in pairs(methods) do engine[name], class[name] = class[name], method end
  function love.math.newRandomGenerator(...)
    local generator = new(...)
    episode.made = episode.made + 1
    living[tostring(episode.made)] = generator
    records[generator] = { fixed = true } -- with no seed, LÖVE uses a constant
    if ... then generator:setSeed(...) end
    return generator
  end
end

if balance.active then take_over() end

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
      local run, stop, escaped, after = text:match('^([^"\\]*)(.)(.)()', at + 1)
      parts[#parts + 1] = run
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
  reads, restoring = 0, nil
  if op == "describe" then
    local reply = { protocol = 1, features = { "batch" } }
    for _, name in ipairs { "save", "frame" } do
      if game[name] then table.insert(reply.features, name) end
    end
    for key, value in pairs(game.describe) do reply[key] = value end
    return encode(reply)
  elseif op == "reset" then
    rewind(loaded, request.seed)
    episode.start, episode.reading = LOADED + 1 + shared / 211, nil
    if default and not records[default].fixed then engine.setSeed(default, episode.start) end
    game.reset(request.values, request.seed)
    return encode(game.state())
  elseif op == "step" then
    episode.seconds = episode.seconds + (game.describe.step_seconds or 1)
    game.step(request.action)
    return encode(game.state())
  elseif op == "save" then
    return encode { state = { random = snapshot(), game = game.save() } }
  elseif op == "restore" then
    rewind(request.state.random, request.seed)
    restoring = request.seed and "anew" or "same"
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
  if not balance.active then take_over() end
  is_loading, loaded = false, snapshot()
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
