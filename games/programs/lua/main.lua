-- Orchard: catch each apple, as they fall faster and faster. The screen is 1 wide and 1 high.
-- To play it yourself, run `love .` here, and use the arrow keys.
local balance = require("balance")

local SECONDS, BASKET_SPEED, FULL = 1 / 30, 1.2, 60
local PARAMS = {
  speed = { default = 1, low = 0.2, high = 5, help = "how fast apples fall" },
  basket = { default = 0.24, low = 0.02, high = 1, unit = "screens", help = "the basket's width" },
}
local values, g

local function drop()
  g.x = 0.05 + 0.9 * balance.random()
  g.y = 0
  g.drift = 0.3 * (balance.random() - 0.5)
end

local function fall() return values.speed * (0.6 + 0.02 * g.apples) end

local function reset(given)
  values, g = given, { basket = 0.5, apples = 0 }
  drop()
end

local function step(action)
  g.basket = math.min(math.max(g.basket + ({ 0, -1, 1 })[action + 1] * BASKET_SPEED * SECONDS, 0), 1)
  g.x = math.min(math.max(g.x + g.drift * SECONDS, 0), 1)
  g.y = g.y + fall() * SECONDS
  if g.y < 1 then return end
  local off = math.abs(g.x - g.basket)
  if off > values.basket / 2 then
    g.cause = off < values.basket and "near miss" or "missed"
    return
  end
  g.apples = g.apples + 1
  if g.apples == FULL then g.cause = "full basket" else drop() end
end

local function frame()
  return {
    width = 400,
    height = 420,
    background = "#dff1fb",
    shapes = {
      { "rect", 400 * (g.basket - values.basket / 2), 400, 400 * values.basket, 16, "#8a5a2b" },
      { "circle", 400 * g.x, 392 * g.y, 9, "#d23c2e" },
      { "text", 10, 8, tostring(g.apples), "#1f2328" },
    },
  }
end

if balance.active then
  balance.serve {
    describe = {
      name = "orchard",
      params = PARAMS,
      presets = { easy = { speed = 0.7 }, hard = { speed = 1.4 } },
      actions = { "none", "left", "right" },
      controls = "hold",
      observation = 5,
      step_seconds = SECONDS,
      score_unit = "apples",
      causes = { "missed", "near miss" },
      wins = { "full basket" },
    },
    reset = reset,
    step = step,
    state = function()
      local state = { observation = { g.basket, g.x - g.basket, g.y, g.drift, fall() }, score = g.apples }
      if g.cause then state.over, state.cause, state.counters = true, g.cause, { x = g.x, off = g.x - g.basket } end
      return state
    end,
    save = function() return g end,
    restore = function(saved) g = saved end,
    frame = frame,
  }
end

-- The rest is for a person.
local due = 0

local function colour(hex)
  local function part(at) return tonumber(hex:sub(at, at + 1), 16) / 255 end
  return part(2), part(4), part(6)
end

function love.load()
  balance.seed(os.time())
  love.graphics.setNewFont(16)
  reset { speed = PARAMS.speed.default, basket = PARAMS.basket.default }
end

function love.update(seconds)
  due = math.min(due + seconds, 0.25)
  while due >= SECONDS and not g.cause do
    step(love.keyboard.isDown("left") and 1 or love.keyboard.isDown("right") and 2 or 0)
    due = due - SECONDS
  end
end

function love.keypressed(key)
  if key == "escape" then love.event.quit() end
  if key == "space" and g.cause then
    due = 0
    reset(values)
  end
end

function love.draw()
  local picture = frame()
  love.graphics.clear(colour(picture.background))
  for _, shape in ipairs(picture.shapes) do
    love.graphics.setColor(colour(shape[#shape]))
    if shape[1] == "rect" then love.graphics.rectangle("fill", unpack(shape, 2, 5)) end
    if shape[1] == "circle" then love.graphics.circle("fill", unpack(shape, 2, 4)) end
    if shape[1] == "text" then love.graphics.print(shape[4], shape[2], shape[3]) end
  end
  if g.cause then love.graphics.printf(g.cause:upper() .. "\nSpace plays again", 0, 180, 400, "center") end
end
