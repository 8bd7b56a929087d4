function love.conf(settings)
  settings.window.title, settings.window.width, settings.window.height = "Orchard", 400, 420
  settings.modules.audio = false
end

require("balance").headless()
