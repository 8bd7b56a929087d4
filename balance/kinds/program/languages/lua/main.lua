-- A game to start from: stay on a path while the wind blows. Put your own in its place.
local balance = require("balance")

local wind, x, score

balance.serve {
  describe = { params = { wind = 0.3 }, actions = { "none", "left", "right" }, observation = 1, step_seconds = 0.1 },
  reset = function(values) wind, x, score = values.wind, 0, 0 end,
  step = function(action)
    x = x + (({ 0, -0.1, 0.1 })[action + 1] + wind * (2 * math.random() - 1))
    score = score + 1
  end,
  state = function() return { observation = { x }, score = score, over = math.abs(x) > 1 } end,
}
