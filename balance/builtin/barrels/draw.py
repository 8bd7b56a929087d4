from balance.builtin.platformer.draw import CONTROLS, PALETTE, draw

__all__ = ["CONTROLS", "PALETTE", "draw"]
